//! Decides whether each mutant was caught, and the score and gate of the whole result.

use super::conclusion::root_error;
use super::reaches;
use crate::error::Error;
use crate::record::{
    CaseResult, Gate, Mutant, MutantOutcome, Mutation, Mutator, Outcome, Run, Trial, Trigger,
};

/// Whether a case passed every trial of the control and is required to pass. Only such a case may catch a
/// mutant, because a flaky one could fail twice by chance.
pub fn is_reliable(task: &CaseResult) -> bool {
    task.min_pass_rate > 0.0 && !task.trials.is_empty() && task.trials.iter().all(passed_or_skipped)
}

/// A trial that is skipped because there is no judge has still passed its code checks.
fn passed_or_skipped(trial: &Trial) -> bool {
    matches!(trial.outcome, Outcome::Passed | Outcome::Skipped)
}

/// Whether a case has failed twice in a way that this kind of mutant could have caused.
pub fn catches(task: &CaseResult, kind: Mutator) -> bool {
    let unloaded =
        |trial: &Trial| trial.evidence.as_ref().is_some_and(|seen| seen.trigger == Trigger::NotLoaded);
    let counts =
        |trial: &Trial| trial.outcome == Outcome::Failed && (kind.is_of_description() || !unloaded(trial));
    matches!(&task.trials[..], [first, second] if counts(first) && counts(second))
}

/// `runs` are those of the mutants, in order.
pub fn conclude(mutation: &mut Mutation, control: &Run, runs: &[Run]) {
    mutation.control = Some(control.gate);
    if control.passed {
        let errors: Vec<Error> =
            mutation.mutants.iter_mut().zip(runs).filter_map(|(mutant, run)| decide(mutant, run)).collect();
        mutation.error = errors.into_iter().next();
    } else {
        mutation.error = Some(not_green(control));
    }
    let caught = mutation.count(MutantOutcome::Caught) as f64;
    let missed = mutation.count(MutantOutcome::Missed) as f64;
    let all = mutation.mutants.len() as f64;
    mutation.score = (caught + missed > 0.0).then(|| caught / (caught + missed));
    mutation.gate = mutation.min_score.map(|least| match mutation.score {
        Some(_) if reaches(caught / all, least) => Gate::Green,
        Some(_) if !reaches((all - missed) / all, least) => Gate::Red,
        _ => Gate::NotScored,
    });
}

/// Gives the cause, if the mutant is not scored.
fn decide(mutant: &mut Mutant, run: &Run) -> Option<Error> {
    let tried = || run.tasks.iter().filter(|task| task.trials.iter().any(|trial| trial.evidence.is_some()));
    let survived = |task: &&CaseResult| task.trials.last().is_none_or(passed_or_skipped);
    mutant.tried = tried().map(|task| task.id.clone()).collect();
    mutant.unconfirmed =
        tried().filter(survived).filter(|task| task.trials.len() > 1).map(|task| task.id.clone()).collect();
    if let Some(task) = tried().find(|task| catches(task, mutant.kind)) {
        (mutant.outcome, mutant.caught_by) = (MutantOutcome::Caught, Some(task.id.clone()));
        mutant.reason = task.failures.first().cloned();
        return None;
    }
    let Some(open) = run.tasks.iter().find(|task| !survived(task)) else {
        (mutant.outcome, mutant.reason) = (MutantOutcome::Missed, None);
        return None;
    };
    let error = root_error(run.trials()).unwrap_or_else(|| {
        Error::invalid(format!("the skill did not load for `{}`, so the agent never saw the change", open.id))
            .hint("pass --activation forced, or make the description cover that prompt")
    });
    (mutant.outcome, mutant.reason) = (MutantOutcome::NotScored, Some(error.message.clone()));
    Some(error)
}

fn not_green(control: &Run) -> Error {
    let lead = format!("the unchanged skill is {}, so no mutant was tried", control.gate.name());
    if control.gate == Gate::NotScored
        && let Some(error) = &control.error
    {
        return Error { message: format!("{lead}: {}", error.message), ..error.clone() };
    }
    let failed = control.tasks.iter().find(|task| task.outcome == Outcome::Failed);
    let why = failed.map(|task| format!("`{}` failed: {}", task.id, task.failures.join("; ")));
    Error::invalid(format!("{lead}: {}", why.unwrap_or_else(|| control.reasons.join("; "))))
        .hint("make `skillgate check` green first")
        .ui_hint("run the pack, and make it green first")
}
