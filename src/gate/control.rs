//! A control that passed shows that the surroundings suffice. A changed skill that then meets a limit has
//! brought that on itself.

use super::mutation::is_reliable;
use super::outcome;
use crate::record::{Outcome, Run, Trial};

/// Counts the failures that a limit had put in doubt.
pub fn count_failures(trial: &mut Trial) {
    let mut is_changed = false;
    for finding in trial.findings.iter_mut().filter(|finding| finding.failed_after_limit) {
        (finding.outcome, finding.failed_after_limit) = (Outcome::Failed, false);
        is_changed = true;
    }
    if is_changed {
        (trial.outcome, trial.error) = (outcome(&trial.findings), None);
    }
}

/// Holds each later arm of an experiment to the first of its pack.
pub fn apply_controls(runs: &mut [Run]) {
    runs.chunk_by_mut(|a, b| a.pack == b.pack).for_each(apply_control);
}

/// Another agent has other limits, so it is not held.
fn apply_control(runs: &mut [Run]) {
    let [control, others @ ..] = runs else { return };
    let agent = |run: &Run| run.setup.as_ref().map(|setup| (setup.harness, setup.sandbox));
    for run in others.iter_mut().filter(|run| run.scope.arm.is_some() && agent(run) == agent(control)) {
        for task in &mut run.tasks {
            if control.tasks.iter().any(|own| own.id == task.id && is_reliable(own)) {
                task.trials.iter_mut().for_each(count_failures);
            }
        }
    }
}
