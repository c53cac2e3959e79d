//! Applies the rules to a finished run or library, and writes what follows into it.

use super::summary::summarise;
use super::{Tally, decide, outcome, pairing, reaches, task_outcome};
use crate::error::{Error, ErrorKind};
use crate::record::{CaseResult, Comparison, Gate, Library, Outcome, Run, Score, Trial, UnreadKeys};
use crate::stats::{self, Rate};

/// Fills in all of a run that follows from its trials.
pub fn conclude(run: &mut Run) {
    run.tasks.iter_mut().for_each(conclude_task);
    (run.gate, run.reasons) = decide(&run.tasks, run.rules);
    super::against::conclude(run);
    let has_baseline = run.rules.baseline || run.rules.min_lift.is_some();
    run.baseline = has_baseline.then(|| pairing::against_baseline(run)).flatten();
    if let Some((baseline, least)) = run.baseline.as_ref().zip(run.rules.min_lift) {
        match decide_lift(baseline, least) {
            (Gate::Red, reason) => {
                run.gate = Gate::Red;
                run.reasons.extend(reason);
            }
            (Gate::NotScored, _) if run.gate == Gate::Green => {
                let error = baseline.error.clone().or_else(|| root_error(run.all_trials()));
                (run.gate, run.error) = (Gate::NotScored, error);
            }
            _ => {}
        }
    }
    run.passed = run.gate == Gate::Green;
    run.passed_count = run.count(Outcome::Passed);
    run.task_count = run.tasks.len();
    run.failed_task_ids =
        run.tasks.iter().filter(|task| task.outcome == Outcome::Failed).map(|task| task.id.clone()).collect();
    run.summary = summarise(run);
    if run.error.is_none() && !run.passed {
        run.error = root_error(run.trials());
    }
    if run.error.is_none() && run.gate == Gate::NotScored {
        run.error = Some(nothing_checked(run));
    }
}

/// The first error among these trials. A cancellation comes last, because another trial's error usually
/// caused it.
pub fn root_error<'a>(trials: impl Iterator<Item = &'a Trial>) -> Option<Error> {
    trials
        .filter_map(|trial| trial.error.as_ref())
        .min_by_key(|error| error.kind == ErrorKind::Cancelled)
        .cloned()
}

/// Decides the lift twice: with the unscored trials counted against the skill, and for it. Also gives the
/// reason for a red.
fn decide_lift(baseline: &Comparison, least: f64) -> (Gate, Option<String>) {
    let lift = |without: fn(Score) -> f64, with: fn(Score) -> f64| {
        stats::mean(baseline.cases.iter().map(|case| with(case.results[1]) - without(case.results[0])))
    };
    match lift(Score::best, Score::worst).zip(lift(Score::worst, Score::best)) {
        Some((worst, best)) if !reaches(best, least) => {
            let at_most = if worst < best { "at most " } else { "" };
            // Adding zero turns -0 into 0.
            let points = |share: f64| (share * 1000.0).round() / 10.0 + 0.0;
            let (best, least) = (points(best), points(least));
            let reason = format!("the lift is {at_most}{best} points, under the minimum of {least}");
            (Gate::Red, Some(reason))
        }
        Some((worst, _)) if reaches(worst, least) => (Gate::Green, None),
        _ => (Gate::NotScored, None),
    }
}

fn nothing_checked(run: &Run) -> Error {
    if run.tasks.is_empty() {
        return Error::invalid("nothing was checked: the pack has no case")
            .hint("add one to evals/cases.yaml");
    }
    let error = Error::invalid("nothing was checked: every case is skipped");
    if run.tasks.iter().all(|task| task.draft) {
        return error
            .hint("pin a draft with `skillgate case pin`, or remove its `status: draft`")
            .ui_hint("choose “Pin” beside a draft on the pack's page");
    }
    let hint = if run.trials().next().is_none() {
        "run it with an agent, or give a case an `entry` script so that it can run without one"
    } else {
        "run it with a judge, or give a case a code check, such as `contains`"
    };
    error.hint(hint)
}

pub(super) fn conclude_task(task: &mut CaseResult) {
    // A result may come from an edited file, so each pass is worked out again from its findings.
    for trial in
        task.trials.iter_mut().chain(&mut task.baseline).filter(|trial| trial.outcome == Outcome::Passed)
    {
        trial.outcome = outcome(&trial.findings);
    }
    let tally = Tally::of(task);
    let scored = tally.passed + tally.failed;
    task.outcome = task_outcome(task);
    task.passed = task.outcome == Outcome::Passed;
    task.pass_rate = Rate::wilson(tally.passed as f64 / scored as f64, scored);
    task.flaky = tally.passed > 0 && tally.failed > 0;
    task.stopped_early = task.trials.iter().any(|trial| trial.dropped);
    task.failures.clear();
    for finding in task.trials.iter().flat_map(Trial::failures) {
        if !task.failures.contains(&finding.message) {
            task.failures.push(finding.message.clone());
        }
    }
    let Some(trial) = task.representative_trial() else { return };
    let skip = trial.findings.iter().find(|finding| finding.blocking && finding.outcome == Outcome::Skipped);
    let cause = trial.error.as_ref().map(|error| &error.message).or(skip.map(|finding| &finding.message));
    let needs_cause = matches!(task.outcome, Outcome::NotScored | Outcome::Skipped);
    let cause = if needs_cause { cause.cloned() } else { None };
    task.judge = trial.judge.clone().unwrap_or_default();
    task.cause = cause;
}

/// A library is red if any pack is, green if every pack is, and otherwise not scored.
pub fn conclude_library(library: &mut Library) {
    let mut gates: Vec<Gate> =
        library.runs.iter().filter(|run| !library.is_idle(run)).map(|run| run.gate).collect();
    if !library.lacking_evals.is_empty() {
        gates.push(Gate::Red);
    }
    library.nothing_selected &= gates.is_empty() && library.error.is_none();
    library.gate = if gates.contains(&Gate::Red) {
        Gate::Red
    } else if gates.is_empty() || gates.contains(&Gate::NotScored) || library.error.is_some() {
        Gate::NotScored
    } else {
        Gate::Green
    };
    library.unread_key_count = UnreadKeys::of(&library.runs).count();
    library.passed = library.gate == Gate::Green;
}
