//! The remarks about one case.

use super::figures::{needs, rate};
use crate::record::{CaseResult, Confirmation, Diagnosis, Outcome, Trial, Trigger};
use crate::text::count;

/// The short remarks that follow a case's outcome.
pub fn remarks(task: &CaseResult) -> Vec<String> {
    let mut remarks: Vec<String> = task.standing.iter().map(|standing| standing.name().to_owned()).collect();
    if let (Some(confirmation), 1..) = (task.confirmation, task.count(Outcome::Failed)) {
        remarks.extend(after_failure(task, confirmation));
    } else if let Some(pass_rate) = task.pass_rate
        && task.trials.len() > 1
    {
        let (passed, failed) = (task.count(Outcome::Passed), task.count(Outcome::Failed));
        remarks.push(format!("{passed}/{}, {}", passed + failed, rate(pass_rate)));
        remarks.extend((task.min_pass_rate < 1.0).then(|| needs(pass_rate.value, task.min_pass_rate)));
        remarks.extend(unscored(task));
    } else if task.passed && task.count(Outcome::Failed) > 0 {
        remarks.push("its trial failed, but its `min_pass_rate` is 0".to_owned());
    }
    let judgements = task.trials.iter().filter_map(|trial| trial.judge.as_ref());
    let close_call = judgements.flat_map(|judge| judge.answers.values()).any(|answer| answer.close_call);
    for (holds, remark) in [
        (task.simulated_user, "the user was simulated"),
        (task.flaky, "flaky"),
        (task.stopped_early, "stopped early, so the rate is biased"),
        (close_call, "close call"),
    ] {
        remarks.extend(holds.then(|| remark.to_owned()));
    }
    remarks.extend(
        task.earlier_outcome.filter(|was| *was != task.outcome).map(|was| format!("was {}", was.name())),
    );
    // A failed case shows this among its explanations.
    if task.outcome != Outcome::Failed {
        remarks.extend(neighbours_that_loaded(task));
    }
    remarks
}

/// The remarks, followed by the cause if the case was skipped.
pub fn remarks_with_skip_cause(task: &CaseResult) -> Vec<String> {
    let mut remarks = remarks(task);
    if task.outcome == Outcome::Skipped {
        remarks.extend(task.cause.clone());
    }
    remarks
}

/// How a case that failed at first did under `confirm`. Its rate would be biased, so only counts are given.
fn after_failure(task: &CaseResult, confirmation: Confirmation) -> Vec<String> {
    let Confirmation { max_trials, passes_needed } = confirmation;
    let (passed, failed) = (task.count(Outcome::Passed), task.count(Outcome::Failed));
    let ran = count(passed + failed + task.count(Outcome::Skipped), "trial");
    let mut remarks = Vec::new();
    if passed >= passes_needed {
        remarks.push(format!("failed at first, and passed {passed} of {ran}"));
    } else if task.passed {
        remarks.push(format!("failed {failed} of {ran}, but its `min_pass_rate` is 0"));
    } else {
        remarks.push(format!("failed {failed} of {ran}"));
    }
    if passes_needed > max_trials / 2 + 1 {
        remarks.push(format!("its own `min_pass_rate` needs {passes_needed} passes in {max_trials} trials"));
    }
    remarks.extend(unscored(task));
    remarks
}

fn unscored(task: &CaseResult) -> Option<String> {
    let unscored =
        task.trials.iter().filter(|trial| trial.outcome == Outcome::NotScored && !trial.dropped).count();
    (unscored > 0).then(|| format!("{unscored} not scored"))
}

/// What `--neighbours`, `--diagnose` and `--against` add to the failures of a case.
pub fn explanations(task: &CaseResult) -> Vec<String> {
    if task.outcome != Outcome::Failed {
        return Vec::new();
    }
    let mut explanations = Vec::new();
    explanations.extend(neighbours_that_loaded(task));
    explanations.extend(diagnosis(task));
    if let (Some(standing), Some(reason)) = (task.standing, &task.standing_reason) {
        explanations.push(format!("{}: {reason}", standing.name()));
    }
    explanations
}

/// "the agent loaded another skill: pdf (2 of 3 trials)"
pub fn neighbours_that_loaded(task: &CaseResult) -> Option<String> {
    let seen: Vec<_> = task.trials.iter().filter_map(|trial| trial.evidence.as_ref()).collect();
    let mut times = std::collections::BTreeMap::new();
    for name in seen.iter().flat_map(|evidence| &evidence.neighbours) {
        *times.entry(name).or_insert(0) += 1;
    }
    let named = |(name, times): (&String, usize)| {
        if seen.len() > 1 { format!("{name} ({times} of {} trials)", seen.len()) } else { name.clone() }
    };
    let names = times.into_iter().map(named).reduce(|all, next| format!("{all}, {next}"))?;
    let shared = seen.iter().all(|evidence| {
        evidence.neighbours.is_empty() || matches!(evidence.trigger, Trigger::Loaded | Trigger::Forced)
    });
    Some(format!("the agent {}loaded another skill: {names}", if shared { "also " } else { "" }))
}

fn diagnosis(task: &CaseResult) -> Option<String> {
    let failure = task.forced.iter().flat_map(Trial::failures).next().map(|finding| &*finding.message);
    let cause = task.forced.iter().find_map(|trial| Some(&*trial.error.as_ref()?.message));
    let advice = match (task.diagnosis?, task.forced.is_empty()) {
        (Diagnosis::Description, true) => {
            "fix the description (the case only tests that the skill loads)".to_owned()
        }
        (Diagnosis::Description, false) => {
            "fix the description (the case passes with the skill forced)".to_owned()
        }
        (Diagnosis::Body, true) => "fix the body of SKILL.md (the skill was already forced)".to_owned(),
        (Diagnosis::Body, false) => {
            "fix the body of SKILL.md (the skill loaded, and the case also fails with the skill forced)"
                .to_owned()
        }
        (Diagnosis::EitherWay, _) => format!(
            "the case fails either way (with the skill forced, {})",
            failure.unwrap_or("it fails too")
        ),
        (Diagnosis::Unsteady, _) => {
            "the case may be flaky (it failed although the skill loaded, but it passes with the skill forced)"
                .to_owned()
        }
        (Diagnosis::NotScored, _) => {
            format!("not scored ({})", cause.unwrap_or("the forced trials gave no answer"))
        }
    };
    Some(format!("diagnosis: {advice}"))
}
