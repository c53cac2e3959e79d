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
    let all = count(comparison.cases.len(), "case");
    let left_out = if comparison.left_out.is_empty() {
        String::new()
    } else {
        format!("; {} left out", comparison.left_out.len())
    };
    let uncalibrated = comparison.arms.iter().flat_map(|arm| &arm.setup).any(|setup| setup.uncalibrated);
    let caveat = if uncalibrated { format!("; {UNCALIBRATED}") } else { String::new() };
    let changes = [Movement::Regressed, Movement::Improved, Movement::NotScored, Movement::Same];
    let counts = changes
        .into_iter()
        .filter(|change| comparison.count(*change) > 0)
        .map(|change| format!("{} {}", comparison.count(change), change.name()));
    counts
        .reduce(|so_far, next| format!("{so_far}, {next}"))
        .map_or(all.clone(), |counts| format!("{counts}, of {all}"))
        + &left_out
        + &caveat
}

/// "2/3", with the unscored trials after it.
pub fn score(score: Score) -> String {
    match (score.passed.saturating_add(score.failed), score.not_scored) {
        (0, _) => "not scored".to_owned(),
        (scored, 0) => format!("{}/{scored}", score.passed),
        (scored, open) => format!("{}/{scored}, {open} not scored", score.passed),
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
        value.map(|value| match value {
            _ if value.abs() < least => format!("same {name}"),
            ..0.0 => format!("-{}", show(-value)),
            _ => format!("+{}", show(value)),
        })
    };
    let changes = [
        change(difference.tokens, 1.0, "tokens", |tokens| format!("{tokens:.0} tokens")),
        change(difference.cost_usd, 0.0001, "cost", text::dollars),
        change(difference.duration_ms, 1.0, "time", time),
    ];
    changes.into_iter().flatten().reduce(|all, one| format!("{all}, {one}"))
}

/// What one arm differs from the first by, each figure with its label.
pub fn figures(comparison: &Comparison, difference: &Difference) -> Vec<(&'static str, String)> {
    let points = |share: f64| format!("{:+.0}", (share * 100.0).round() + 0.0);
    let name = if comparison.kind == Experiment::Baseline { "Lift" } else { "Difference" };
    let step = difference.pass_rate.map(|step| {
        (
            name,
            format!(
                "{} points (95% interval {} to {})",
                points(step.value),
                points(step.low),
                points(step.high)
            ),
        )
    });
    step.into_iter()
        .chain([("Conclusion", conclusion(difference))])
        .chain(changes(difference).map(|each| ("Each trial", each)))
        .collect()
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
        format!(" ({improved} up, {regressed} down; exact sign test {p})")
    });
    match (difference.conclusion, difference.cases_needed) {
        (Conclusion::Better, _) => format!("better{test}"),
        (Conclusion::Worse, _) => format!("worse{test}"),
        (Conclusion::TooFewCases, Some(needed)) if improved == regressed => {
            format!("too few cases to tell{test}; it takes {needed} or more")
        }
        (Conclusion::TooFewCases, Some(needed)) => {
            format!("too few cases to tell{test}; about {needed} like these would do")
        }
        (Conclusion::TooFewCases | Conclusion::NoDifference, _) => format!("no difference found{test}"),
    }
}

/// Things to know, each a sentence.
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

pub const PASS_IN_BOTH: &str =
    "These pass without the skill too, so they measure the model and not the skill";

pub fn pass_in_both(comparison: &Comparison) -> Vec<String> {
    let line = |found: &record::Indifferent| {
        found
            .assertion
            .as_ref()
            .map_or(format!("the case {}", found.case), |assertion| format!("in {}: {assertion}", found.case))
    };
    comparison.pass_in_both.iter().map(line).collect()
}
