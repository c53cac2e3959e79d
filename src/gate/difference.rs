//! What paired cases can and cannot show. The case is the unit, however often it ran.

use crate::record::{Conclusion, Difference, Movement, Score, Side};
use crate::stats::{self, Rate};

const SIGNIFICANCE: f64 = 0.05;
/// If a difference would need more than this many times the cases to be significant, none is reported.
const MAX_GROWTH: usize = 20;

/// A case has improved or regressed only if that is true for every possible result of its unscored trials.
pub fn movement(before: Score, after: Score) -> Movement {
    if before.rate().is_none() || after.rate().is_none() {
        Movement::NotScored
    } else if after.best() < before.worst() {
        Movement::Regressed
    } else if after.worst() > before.best() {
        Movement::Improved
    } else if before.not_scored + after.not_scored == 0 {
        Movement::Same
    } else {
        Movement::NotScored
    }
}

/// `tests` is how many arms are tested against the first, each of which could differ by chance.
pub fn difference(first: &Side, other: &Side, pairs: &[(Score, Score)], tests: usize) -> Difference {
    // Outages in one arm make it easier for a case to move one way than the other.
    let scored = pairs.iter().filter(|(before, after)| before.not_scored + after.not_scored == 0);
    let steps: Vec<f64> = scored.filter_map(|(before, after)| Some(after.rate()? - before.rate()?)).collect();
    let improved = steps.iter().filter(|step| **step > 0.0).count();
    let regressed = steps.iter().filter(|step| **step < 0.0).count();
    let pass_rate = Rate::paired(&steps);
    let p_value = |ups, downs| (stats::sign_test(ups, downs) * tests as f64).min(1.0);
    let is_significant = |ups, downs| p_value(ups, downs) <= SIGNIFICANCE;
    let (cases, mean) = (steps.len(), pass_rate.map_or(0.0, |rate| rate.value));
    let mut needed = None;
    let conclusion = if !is_significant(improved, regressed) {
        needed = cases_needed(improved, regressed, cases, is_significant);
        if needed.is_some() { Conclusion::TooFewCases } else { Conclusion::NoDifference }
    } else if improved > regressed && mean > 0.0 {
        Conclusion::Better
    } else if improved < regressed && mean < 0.0 {
        Conclusion::Worse
    } else {
        // There are many small steps one way, and a few large ones the other way.
        Conclusion::NoDifference
    };
    let subtract = |figure: fn(&Side) -> Option<f64>| Some(figure(other)? - figure(first)?);
    Difference {
        label: other.label.clone(),
        pass_rate,
        improved,
        regressed,
        same: cases - improved - regressed,
        p_value: pass_rate.map(|_| p_value(improved, regressed)),
        conclusion,
        cases_needed: needed,
        tokens: subtract(|side| side.tokens),
        cost_usd: subtract(|side| side.cost_usd),
        duration_ms: subtract(|side| side.duration_ms),
    }
}

/// How many cases would give a significant result, if they improved and regressed in the same proportions.
fn cases_needed(
    improved: usize,
    regressed: usize,
    cases: usize,
    is_significant: impl Fn(usize, usize) -> bool,
) -> Option<usize> {
    let (larger, smaller) = (improved.max(regressed), improved.min(regressed));
    let mut size = cases + 1;
    while larger > smaller && size <= cases * MAX_GROWTH {
        // The larger share is rounded down and the smaller one up, so that the estimate is not too low.
        if is_significant(larger * size / cases, (smaller * size).div_ceil(cases)) {
            return Some(size);
        }
        size += 1 + size / 100;
    }
    let fewest = (1..64).find(|ups| is_significant(*ups, 0)).unwrap_or(64);
    (cases < fewest).then_some(fewest)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn score(passed: usize, failed: usize, not_scored: usize) -> Score {
        Score { passed, failed, not_scored }
    }

    fn judge(pairs: &[(Score, Score)]) -> Difference {
        let (label, run_id) = (String::new(), String::new());
        let side = Side {
            label,
            run_id,
            setup: None,
            pass_rate: None,
            tokens: None,
            cost_usd: None,
            duration_ms: None,
        };
        difference(&side, &side, pairs, 1)
    }

    #[test]
    fn it_says_how_many_cases_are_needed() {
        let (pass, fail) = (score(1, 0, 0), score(0, 1, 0));
        for (up, down, same, conclusion, needed) in [
            (6, 0, 0, Conclusion::Better, None),
            (0, 6, 20, Conclusion::Worse, None),
            (5, 0, 0, Conclusion::TooFewCases, Some(6)),
            (0, 2, 4, Conclusion::TooFewCases, Some(18)),
            (0, 0, 3, Conclusion::TooFewCases, Some(6)),
            (0, 0, 0, Conclusion::TooFewCases, Some(6)),
            (4, 4, 20, Conclusion::NoDifference, None),
        ] {
            let found =
                judge(&[vec![(fail, pass); up], vec![(pass, fail); down], vec![(pass, pass); same]].concat());
            assert_eq!((found.conclusion, found.cases_needed), (conclusion, needed), "{up} {down} {same}");
        }
    }

    /// The share of 2,000 seeded comparisons that claim a difference, and whose interval holds the true one.
    fn simulate(cases: usize, runs: usize, gain: f64, outages: f64) -> (f64, f64) {
        let mut draw = crate::seeded_shares();
        let (mut claims, mut covered) = (0, 0);
        for _ in 0..2000 {
            let pair = |_| {
                let own = 0.2 + 0.4 * draw();
                let mut arm = |chance: f64| {
                    let scored = (0..runs).map(|_| usize::from(draw() >= outages)).sum::<usize>();
                    let passed = (0..scored).map(|_| usize::from(draw() < chance)).sum::<usize>();
                    score(passed, scored - passed, runs - scored)
                };
                (arm(own), arm(own + gain))
            };
            let found = judge(&(0..cases).map(pair).collect::<Vec<_>>());
            claims += u32::from(matches!(found.conclusion, Conclusion::Better | Conclusion::Worse));
            covered += u32::from(found.pass_rate.is_none_or(|rate| (rate.low..=rate.high).contains(&gain)));
        }
        (f64::from(claims) / 2000.0, f64::from(covered) / 2000.0)
    }

    #[test]
    fn identical_flaky_arms_are_told_apart_at_most_5_percent_of_the_time() {
        for (cases, runs, outages) in [(6, 1, 0.0), (6, 5, 0.0), (20, 1, 0.0), (20, 3, 0.1), (50, 3, 0.0)] {
            let (claims, covered) = simulate(cases, runs, 0.0, outages);
            assert!(claims <= 0.05 && covered >= 0.94, "{cases} cases, {runs} runs: {claims}, {covered}");
        }
    }

    #[test]
    fn cases_with_unscored_trials_are_no_evidence_of_a_difference() {
        let found = judge(&[(score(3, 0, 0), score(1, 1, 1)); 10]);
        assert_eq!((found.conclusion, found.regressed), (Conclusion::TooFewCases, 0));
    }

    #[test]
    fn a_real_difference_is_found() {
        let (claims, covered) = simulate(20, 3, 0.4, 0.0);
        assert!(claims >= 0.85 && covered >= 0.94, "{claims}, {covered}");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_unscored_trial_never_makes_a_movement(passed in 0..4_usize, failed in 0..4_usize, open in 1..4_usize, other in 0..=3_usize) {
            let (before, after) = (score(other, 3 - other, 0), score(passed, failed, open));
            let claimed = movement(before, after);
            for passes in 0..=open {
                let truth = movement(before, score(passed + passes, failed + open - passes, 0));
                prop_assert!(claimed == Movement::NotScored || claimed == truth);
            }
        }
    }
}
