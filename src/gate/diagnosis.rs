//! Uses the forced trials of a failed case to decide which part of the skill to fix.

use super::task_outcome;
use crate::record::{CaseResult, Diagnosis, Outcome, Trigger};

pub fn needs_diagnosis(task: &CaseResult) -> bool {
    task.should_trigger && task_outcome(task) == Outcome::Failed
}

/// A case has no forced trials if it was forced already, or if it asks only that the skill loads.
pub fn diagnose(task: &CaseResult) -> Diagnosis {
    let failed = task.trials.iter().filter(|trial| trial.outcome == Outcome::Failed);
    let mut triggers = failed.filter_map(|trial| trial.evidence.as_ref()).map(|evidence| evidence.trigger);
    let always_loaded = triggers.all(|trigger| matches!(trigger, Trigger::Loaded | Trigger::Forced));
    if task.forced.is_empty() {
        return if always_loaded { Diagnosis::Body } else { Diagnosis::Description };
    }
    let forced = CaseResult {
        trials: task.forced.clone(),
        min_pass_rate: task.min_pass_rate,
        ..CaseResult::default()
    };
    match (task_outcome(&forced), always_loaded) {
        (Outcome::NotScored, _) => Diagnosis::NotScored,
        (Outcome::Failed, true) => Diagnosis::Body,
        (Outcome::Failed, false) => Diagnosis::EitherWay,
        (Outcome::Passed | Outcome::Skipped, true) => Diagnosis::Unsteady,
        (Outcome::Passed | Outcome::Skipped, false) => Diagnosis::Description,
    }
}
