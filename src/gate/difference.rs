//! What paired cases can and cannot show. The case is the unit, however often it ran.

use crate::record::{Conclusion, Difference, Movement, Score, Side};
use crate::stats::{self, Rate};

const SIGNIFICANCE: f64 = 0.05;
/// A lead that needs more than so many times the cases to show is no lead worth chasing.
const MAX_GROWTH: usize = 20;

/// A case has moved only if it has whichever way its unscored trials would have gone.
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
    let shows = |ups, downs| p_value(ups, downs) <= SIGNIFICANCE;
    let (cases, mean) = (steps.len(), pass_rate.map_or(0.0, |rate| rate.value));
    let fewest = (1..64).find(|ups| shows(*ups, 0)).unwrap_or(64);
    // The leader's share is rounded down and the other's up, so that the estimate errs high.
    let (lead, trail) = (improved.max(regressed), improved.min(regressed));
    let would_show = |all: &usize| shows(lead * all / cases, (trail * all).div_ceil(cases));
    let sizes = std::iter::successors(Some(cases + 1), |all| Some(all + 1 + all / 100));
    let (conclusion, cases_needed) = match shows(improved, regressed) {
        true if improved > regressed && mean > 0.0 => (Conclusion::Better, None),
        true if improved < regressed && mean < 0.0 => (Conclusion::Worse, None),
        // Many small steps one way and a few large ones the other.
        true => (Conclusion::NoDifference, None),
        false => {
            let enough = sizes.take_while(|all| lead > trail && *all <= cases * MAX_GROWTH).find(would_show);
            let needed = enough.or((cases < fewest).then_some(fewest));
            (needed.map_or(Conclusion::NoDifference, |_| Conclusion::TooFewCases), needed)
        }
    };
    let less = |figure: fn(&Side) -> Option<f64>| Some(figure(other)? - figure(first)?);
    Difference {
        label: other.label.clone(),
        pass_rate,
        improved,
        regressed,
        same: cases - improved - regressed,
        p_value: pass_rate.map(|_| p_value(improved, regressed)),
        conclusion,
        cases_needed,
        tokens: less(|side| side.tokens),
        cost_usd: less(|side| side.cost_usd),
        duration_ms: less(|side| side.duration_ms),
    }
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
    fn it_says_how_many_cases_would_do() {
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
                    let scored = (0..runs).filter(|_| draw() >= outages).count();
                    let passed = (0..scored).filter(|_| draw() < chance).count();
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
