//! The setting `confirm`: a case that fails its first trial gets more, and all of them give it one result.
//!
//! This makes a false red rare for few extra trials. The cost is that a weak skill passes more often, and that
//! the extra trials cannot be used to estimate a pass rate.

use super::reaches;
use crate::record::{CaseResult, Confirmation, Outcome};

/// What a case needs in order to recover. `None` if `confirm` is off.
///
/// It needs most of its trials to pass. A floor that the case gives itself can ask for more.
pub fn confirmation(confirm: u32, own_floor: Option<f64>) -> Option<Confirmation> {
    if confirm == 0 {
        return None;
    }
    let max_trials = (confirm as usize).saturating_add(1);
    let meets_floor = |passes: &usize| reaches(*passes as f64 / max_trials as f64, own_floor.unwrap_or(0.0));
    let passes_needed = (max_trials / 2 + 1..max_trials).find(meets_floor).unwrap_or(max_trials);
    Some(Confirmation { max_trials, passes_needed })
}

/// Whether a case's first trial failed, and one more could help to settle it.
pub fn needs_another_trial(task: &CaseResult) -> bool {
    let Some(confirmation) = task.confirmation else { return false };
    let failed_first = task.trials.first().is_some_and(|trial| trial.outcome == Outcome::Failed);
    // With no judge, a skipped trial has passed every code check, so it counts as a pass here.
    let passed = task.count(Outcome::Passed) + task.count(Outcome::Skipped);
    let left = confirmation.max_trials.saturating_sub(task.trials.len());
    failed_first && confirmation.needs_more_trials(passed, task.count(Outcome::Failed), left)
}

impl Confirmation {
    fn is_passed(self, passed: usize) -> bool {
        passed >= self.passes_needed
    }

    fn is_failed(self, failed: usize) -> bool {
        self.max_trials.saturating_sub(failed) < self.passes_needed
    }

    /// Whether these counts leave a case undecided, and the trials that are `left` could decide it.
    pub(super) fn needs_more_trials(self, passed: usize, failed: usize, left: usize) -> bool {
        let is_settled = self.is_passed(passed) || self.is_failed(failed);
        !is_settled
            && (self.is_passed(passed.saturating_add(left)) || self.is_failed(failed.saturating_add(left)))
    }

    /// The case's one result. Trials that are not scored or not yet run could go either way.
    pub(super) fn result(self, task: &CaseResult) -> Outcome {
        let first = task.trials.first().map_or(Outcome::Skipped, |trial| trial.outcome);
        let passed = task.count(Outcome::Passed);
        if first == Outcome::Passed || self.is_passed(passed) {
            Outcome::Passed
        } else if first == Outcome::Failed && self.is_failed(task.count(Outcome::Failed)) {
            Outcome::Failed
        } else if first == Outcome::Skipped || self.is_passed(passed + task.count(Outcome::Skipped)) {
            Outcome::Skipped
        } else {
            Outcome::NotScored
        }
    }
}

#[cfg(test)]
mod tests;
