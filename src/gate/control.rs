//! If a control passed, the trial had everything that the skill needs. So when a changed skill then fails
//! after a limit, the change is the cause, and the failure counts.

use super::mutation::is_reliable;
use super::outcome;
use crate::record::{Outcome, Run, Trial};

/// Turns the findings that were not scored because of a limit back into failures.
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

/// Uses the first arm of each pack as the control for its later arms.
pub fn apply_controls(runs: &mut [Run]) {
    runs.chunk_by_mut(|a, b| a.pack == b.pack).for_each(apply_control);
}

/// An arm with another agent has other limits, so the control does not apply to it.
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
