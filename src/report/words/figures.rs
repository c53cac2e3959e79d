//! A run's set-up and rates.

use super::spending;
use crate::record::{self, Outcome, Run, Setup, Trial, Triggering};
use crate::stats::Rate;
use crate::text::{self, count, percent};

/// "claude 2.1.358 (sonnet), sandboxed, judged by jev (typesafe/jev-1.14)"
pub fn setup(setup: &Setup) -> String {
    let version = setup.agent_version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
    let model = setup.model.as_ref().map(|model| format!(" ({model})")).unwrap_or_default();
    let judge = match (&setup.judge, &setup.second_judge) {
        (Some(first), Some(second)) => format!("judged by {first}, then {second}"),
        (Some(first), None) => format!("judged by {first}"),
        (None, _) => "no judge".to_owned(),
    };
    format!(
        "{}{version}{model}{}, {judge}{}",
        setup.harness.name(),
        if setup.sandbox { ", sandboxed" } else { "" },
        if setup.uncalibrated { ", uncalibrated" } else { "" }
    )
}

/// "80% (95% interval 49% to 94%)"
pub fn rate(rate: Rate) -> String {
    format!("{} (95% interval {} to {})", percent(rate.value), percent(rate.low), percent(rate.high))
}

/// "reused, 3 h old", counted to the start of the run that reused it.
pub fn reuse<'a>(run: &Run, trials: impl Iterator<Item = &'a Trial>) -> Option<String> {
    let oldest = trials
        .filter(|trial| trial.reused)
        .filter_map(|trial| Some(trial.evidence.as_ref()?.started_at))
        .min()?;
    Some(format!("reused, {} old", text::duration(record::millis_between(oldest, run.started_at))))
}

/// A run's figures, each with its label.
pub fn figures(run: &Run) -> Vec<(&'static str, String)> {
    let summary = &run.summary;
    let mut figures = Vec::new();
    if let Some(pass_rate) = summary.pass_rate {
        let needs = needs(pass_rate.value, run.rules.threshold);
        let biased = if run.tasks.iter().any(|task| task.stopped_early) { "; stopped early" } else { "" };
        let unscored = run.trials().any(|trial| trial.outcome == Outcome::NotScored && !trial.dropped);
        let of = if unscored { " of the scored trials" } else { "" };
        let extra = match run.tasks.iter().filter(|task| task.has_extra_trials()).count() {
            0 => String::new(),
            cases => format!("; after extra trials for {}", count(cases, "case")),
        };
        figures.push(("Pass rate", format!("{}{of}; {needs}{biased}{extra}", rate(pass_rate))));
    }
    let mut repeats = Vec::new();
    for (k, (any, all)) in (1..).zip(summary.pass_at_k.iter().zip(&summary.pass_all_k)) {
        let is_largest = k > 1 && k == summary.pass_at_k.len();
        if k == 3 || is_largest {
            repeats.push(format!("pass@{k} {}, pass^{k} {}", percent(*any), percent(*all)));
        }
    }
    if !repeats.is_empty() {
        figures.push(("Repeats", repeats.join("; ")));
    }
    figures.extend(summary.triggering.map(|counts| ("Triggers", triggering(counts))));
    figures.extend(spending::of_run(run));
    if let Some(age) = reuse(run, run.all_trials()) {
        let reused = run.all_trials().filter(|trial| trial.reused).count();
        let all = count(run.all_trials().count(), "trial");
        figures.push(("Evidence", format!("{reused} of {all} {age} at most")));
    }
    figures
}

/// "needs 67%", with the exact rate if rounding would hide that it is too low.
pub fn needs(rate: f64, floor: f64) -> String {
    match text::percents_apart(rate, floor) {
        (exact, floor_text) if rate < floor && exact != percent(rate) => {
            format!("needs {floor_text}, and has {exact}")
        }
        _ => format!("needs {}", percent(floor)),
    }
}

/// "precision 75% (3 of 4 loads expected); recall 100% (loaded in 3 of 3 positive trials)"
fn triggering(counts: Triggering) -> String {
    let hits = counts.true_positives;
    let (loads, wanted) = (hits + counts.false_positives, hits + counts.false_negatives);
    let precision = counts.precision.map_or("unknown (the skill did not load)".to_owned(), |share| {
        format!("{} ({hits} of {} expected)", percent(share), count(loads, "load"))
    });
    let recall = counts.recall.map_or("unknown (no trial expected the skill to load)".to_owned(), |share| {
        format!("{} (loaded in {hits} of {})", percent(share), count(wanted, "positive trial"))
    });
    format!("precision {precision}; recall {recall}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exact_rate_is_shown_only_when_rounding_hides_a_miss() {
        for (actual, minimum, expected) in [
            (0.5, 0.8, "needs 80%"),
            (0.9, 0.8, "needs 80%"),
            (2.0 / 3.0, 0.67, "needs 67.0%, and has 66.7%"),
        ] {
            assert_eq!(needs(actual, minimum), expected);
        }
    }
}
