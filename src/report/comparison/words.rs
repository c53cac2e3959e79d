//! The sentences about a comparison that all formats share.

use std::time::Duration;

use crate::record::{self, Comparison, Conclusion, Difference, Experiment, Movement, Pairing, Score, Side};
use crate::report::words::{UNCALIBRATED, rate, spent, trials};
use crate::text::{self, count};

pub fn headline(comparison: &Comparison) -> &'static str {
    if comparison.error.is_some() { "not scored" } else { "compared" }
}

/// "greeter, main → working tree"
pub fn title(comparison: &Comparison) -> String {
    let labels: Vec<&str> = comparison.arms.iter().map(|arm| &*arm.label).collect();
    let arms = labels.join(if comparison.kind == Experiment::Models { " vs " } else { " → " });
    if comparison.first_pack.is_some() { arms } else { format!("{}, {arms}", comparison.skill) }
}

/// "2 regressed, 4 same, of 6 cases; 1 left out"
pub fn tally(comparison: &Comparison) -> String {
    let mut counts = Vec::new();
    for change in [Movement::Regressed, Movement::Improved, Movement::NotScored, Movement::Same] {
        let cases = comparison.count(change);
        if cases > 0 {
            counts.push(format!("{cases} {}", change.name()));
        }
    }
    let all = count(comparison.cases.len(), "case");
    let mut parts = vec![if counts.is_empty() { all } else { format!("{}, of {all}", counts.join(", ")) }];
    if !comparison.left_out.is_empty() {
        parts.push(format!("{} left out", comparison.left_out.len()));
    }
    if comparison.arms.iter().flat_map(|arm| &arm.setup).any(|setup| setup.uncalibrated) {
        parts.push(UNCALIBRATED.to_owned());
    }
    parts.join("; ")
}

/// "2/3", with the unscored trials after it.
pub fn score(score: Score) -> String {
    match (score.passed.saturating_add(score.failed), score.not_scored) {
        (0, _) => "not scored".to_owned(),
        (scored, 0) => format!("{}/{scored}", score.passed),
        (scored, unscored) => format!("{}/{scored}, {unscored} not scored", score.passed),
    }
}

/// The cases that are not the same in every arm, the most urgent first.
pub fn moved(comparison: &Comparison) -> Vec<&Pairing> {
    let mut moved: Vec<&Pairing> =
        comparison.cases.iter().filter(|case| case.change != Movement::Same).collect();
    moved.sort_by_key(|case| case.change);
    moved
}

pub const ARM_COLUMNS: [&str; 5] = ["Arm", "Pass rate", "Tokens", "Cost", "Time"];

/// An arm's figures for one trial, under [`ARM_COLUMNS`].
pub fn arm(side: &Side) -> [String; 5] {
    let [tokens, cost, time] = usage([side.tokens, side.cost_usd, side.duration_ms]);
    [Some(side.label.clone()), side.pass_rate.map(rate), tokens, cost, time]
        .map(|cell| cell.unwrap_or_else(|| "-".to_owned()))
}

fn usage([tokens, cost, millis]: [Option<f64>; 3]) -> [Option<String>; 3] {
    [tokens.map(|tokens| format!("{tokens:.0}")), cost.map(text::dollars), millis.map(time)]
}

fn time(millis: f64) -> String {
    text::duration(record::millis(Duration::try_from_secs_f64(millis / 1000.0).unwrap_or(Duration::MAX)))
}

/// "+400 tokens, same cost, -1.2 s"
fn changes(difference: &Difference) -> Option<String> {
    let change = |value: Option<f64>, least: f64, name: &str, show: fn(f64) -> String| {
        let value = value?;
        if value.abs() < least {
            return Some(format!("same {name}"));
        }
        let sign = if value < 0.0 { '-' } else { '+' };
        Some(format!("{sign}{}", show(value.abs())))
    };
    let changes = [
        change(difference.tokens, 1.0, "tokens", |tokens| format!("{tokens:.0} tokens")),
        change(difference.cost_usd, 0.0001, "cost", text::dollars),
        change(difference.duration_ms, 1.0, "time", time),
    ];
    changes.into_iter().flatten().reduce(|all, one| format!("{all}, {one}"))
}

/// How one arm differs from the first arm, each figure with its label.
pub fn figures(comparison: &Comparison, difference: &Difference) -> Vec<(&'static str, String)> {
    // Adding zero turns -0 into 0.
    let points = |share: f64| format!("{:+.0}", (share * 100.0).round() + 0.0);
    let name = if comparison.kind == Experiment::Baseline { "Lift" } else { "Difference" };
    let mut figures = Vec::new();
    if let Some(step) = difference.pass_rate {
        let [value, low, high] = [step.value, step.low, step.high].map(points);
        figures.push((name, format!("{value} points (95% interval {low} to {high})")));
    }
    figures.push(("Conclusion", conclusion(difference)));
    figures.extend(changes(difference).map(|each| ("Each trial", each)));
    figures
}

/// What all the arms together ran and paid, each figure with its label.
pub fn totals(comparison: &Comparison) -> Vec<(&'static str, String)> {
    let trials = trials(comparison.trials, comparison.reused_trials).map(|trials| ("Trials", trials));
    let spent = spent(comparison.spent).map(|spent| ("Spent", spent));
    trials.into_iter().chain(spent).collect()
}

pub fn conclusion(difference: &Difference) -> String {
    let Difference { improved, regressed, .. } = difference;
    let test = difference.p_value.map_or(String::new(), |p| {
        let p = if p < 0.001 { "p < 0.001".to_owned() } else { format!("p = {p:.3}") };
        format!(" ({improved} improved, {regressed} regressed; exact sign test {p})")
    });
    match (difference.conclusion, difference.cases_needed) {
        (Conclusion::Better, _) => format!("better{test}"),
        (Conclusion::Worse, _) => format!("worse{test}"),
        (Conclusion::TooFewCases, Some(needed)) if improved == regressed => {
            format!("too few cases to tell{test}; at least {needed} cases are needed")
        }
        (Conclusion::TooFewCases, Some(needed)) => {
            format!("too few cases to tell{test}; about {needed} cases with similar results are needed")
        }
        (Conclusion::TooFewCases | Conclusion::NoDifference, _) => format!("no difference found{test}"),
    }
}

/// The notes below a comparison. Each is a sentence.
pub fn notes(comparison: &Comparison) -> Vec<String> {
    let mut notes = comparison.notes.clone();
    if !comparison.changed_files.is_empty() {
        notes.push(format!(
            "Files that differ: {}.",
            text::one_line(&comparison.changed_files.join(", "), 400)
        ));
    }
    notes.extend(comparison.left_out.iter().map(|case| format!("{} is left out: {}.", case.id, case.reason)));
    notes
}

pub const PASS_IN_BOTH: &str = "These also pass without the skill, so they test the model and not the skill";

pub fn pass_in_both(comparison: &Comparison) -> Vec<String> {
    let line = |found: &record::PassesInBoth| {
        found
            .assertion
            .as_ref()
            .map_or(format!("the case {}", found.case), |assertion| format!("in {}: {assertion}", found.case))
    };
    comparison.pass_in_both.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn difference(improved: usize, regressed: usize, conclusion: Conclusion) -> Difference {
        Difference {
            label: String::new(),
            pass_rate: None,
            improved,
            regressed,
            same: 0,
            p_value: None,
            conclusion,
            cases_needed: Some(6),
            tokens: Some(400.0),
            cost_usd: Some(0.0),
            duration_ms: Some(-1500.0),
        }
    }

    #[test]
    fn a_conclusion_says_how_many_cases_are_needed() {
        for (improved, regressed, found, expected) in [
            (6, 0, Conclusion::Better, "better"),
            (0, 6, Conclusion::Worse, "worse"),
            (9, 9, Conclusion::NoDifference, "no difference found"),
            (0, 0, Conclusion::TooFewCases, "too few cases to tell; at least 6 cases are needed"),
            (
                2,
                0,
                Conclusion::TooFewCases,
                "too few cases to tell; about 6 cases with similar results are needed",
            ),
        ] {
            assert_eq!(conclusion(&difference(improved, regressed, found)), expected);
        }
    }

    #[test]
    fn each_change_has_its_sign() {
        let shown = changes(&difference(0, 0, Conclusion::NoDifference));
        assert_eq!(shown.unwrap(), "+400 tokens, same cost, -1.5 s");
    }

    #[test]
    fn a_score_keeps_unscored_trials_apart() {
        for (passed, failed, not_scored, expected) in
            [(2, 1, 0, "2/3"), (1, 0, 2, "1/1, 2 not scored"), (0, 0, 3, "not scored")]
        {
            assert_eq!(score(Score { passed, failed, not_scored }), expected);
        }
    }
}
