//! The rule for deploy. It is a pure function of the runs that have the same pack digest, oldest first.

use crate::files;
use crate::record::{CaseResult, EarlierFailures, Gate, PartlyReused, Rules, Run, RunAgent, RunFacts, Time};
use crate::settings::{Harness, Settings};

/// What the runs say about a deploy. It may go ahead with a green and no red. Each list is newest first.
#[derive(Debug, Default)]
pub struct Decision {
    /// The latest green of each agent that fits the pack's settings.
    pub greens: Vec<RunFacts>,
    /// The reds that block.
    pub reds: Vec<RunFacts>,
    /// The latest green of each other agent.
    pub other_greens: Vec<RunFacts>,
    /// The reds on an agent or a model that the settings rule out.
    pub other_reds: Vec<RunFacts>,
}

/// `targets` are the agents that are to get the skill.
pub fn decide(runs: &[RunFacts], settings: &Settings, targets: &[Harness]) -> Decision {
    let mut latest: Vec<RunFacts> = Vec::new();
    for green in runs.iter().rev().filter(|run| run.gate == Gate::Green) {
        if latest.iter().all(|newer| newer.agent != green.agent) {
            latest.push(green.clone());
        }
    }
    let (greens, other_greens): (Vec<_>, Vec<_>) =
        latest.into_iter().partition(|green| unmet_setting(settings, &green.agent).is_none());
    let blocks = |red: &RunFacts| {
        let harness = red.agent.harness;
        let has_green = greens.iter().any(|green| green.agent.harness == harness);
        // A script that fails does so whichever agent runs it.
        harness == Harness::Script
            || unmet_setting(settings, &red.agent).is_none()
            || (targets.contains(&harness) && !has_green)
    };
    let (reds, other_reds) = unresolved_reds(runs).into_iter().rev().cloned().partition(blocks);
    Decision { greens, reds, other_greens, other_reds }
}

/// The setting that names another agent than this one, such as "`model: haiku`".
pub fn unmet_setting(settings: &Settings, agent: &RunAgent) -> Option<String> {
    let harness = settings.harness.filter(|harness| *harness != Harness::Auto).map(Harness::name);
    for (key, named, used) in [
        ("harness", harness, Some(agent.harness.name())),
        ("model", settings.model.as_deref(), agent.model.as_deref()),
        ("reasoning_effort", settings.reasoning_effort.as_deref(), agent.reasoning_effort.as_deref()),
    ] {
        if let Some(named) = named.filter(|named| *named != used.unwrap_or_default()) {
            return Some(format!("`{key}: {named}`"));
        }
    }
    let command = settings.command.as_deref().map(command_digest);
    (!agent.may_be_command(command.as_deref())).then(|| "another `command`".to_owned())
}

/// A run records only this of the command harness's line, which may hold a secret.
pub fn command_digest(command: &str) -> String {
    files::digest(command.as_bytes())
}

/// The red runs that no later green has cleared, oldest first. Of reds with the same failures, only the
/// newest is kept.
fn unresolved_reds(runs: &[RunFacts]) -> Vec<&RunFacts> {
    let mut unresolved: Vec<&RunFacts> = Vec::new();
    for (at, run) in runs.iter().enumerate() {
        match run.gate {
            Gate::Red => {
                unresolved.retain(|red| {
                    (&red.agent, red.rules, &red.failed) != (&run.agent, run.rules, &run.failed)
                });
                unresolved.push(run);
            }
            Gate::Green => unresolved.retain(|red| !clears(run, red, &runs[..at])),
            Gate::NotScored => {}
        }
    }
    unresolved
}

/// Whether a green run clears a red one. `earlier` are the runs before the green.
fn clears(green: &RunFacts, red: &RunFacts, earlier: &[RunFacts]) -> bool {
    let has_passed_case = |(id, floor): (&String, &f64)| {
        let tested = green.tested(id);
        tested.trials >= red.rules.runs as usize && tested.min_pass_rate >= *floor
    };
    (green.agent.is_same(&red.agent) || red.agent.harness == Harness::Script)
        && strictest(green.rules, red.rules) == green.rules
        && red.failed.iter().all(has_passed_case)
        && is_fresh_since(green, red.ended_at, earlier)
}

/// A green may reuse the trials of a full run that was interrupted, but none from before the red, and none
/// that may have been picked by running single cases.
fn is_fresh_since(green: &RunFacts, time: Time, earlier: &[RunFacts]) -> bool {
    let Some(oldest) = green.oldest_reused else { return true };
    let is_retry =
        |run: &RunFacts| run.is_selective && run.ended_at >= oldest && run.agent.is_same(&green.agent);
    oldest > time && !earlier.iter().any(is_retry)
}

/// `own`, with each rule raised to that of `other` where that is stricter.
pub fn strictest(own: Rules, other: Rules) -> Rules {
    // Every field is named, so that a new one cannot be forgotten here.
    let Rules { runs, confirm, threshold, max_flaky_rate, baseline, min_lift } = own;
    Rules {
        runs: runs.max(other.runs),
        // Of two numbers of extra trials, each can pass a case that the other fails. None at all is strictest.
        confirm: if confirm == other.confirm { confirm } else { 0 },
        threshold: threshold.max(other.threshold),
        max_flaky_rate: max_flaky_rate.into_iter().chain(other.max_flaky_rate).reduce(f64::min),
        baseline,
        min_lift: min_lift.into_iter().chain(other.min_lift).reduce(f64::max),
    }
}

/// The failures and timeouts that earlier runs of the same files had in a green run's cases.
pub fn earlier_failures(earlier: &[RunFacts], run: &Run) -> EarlierFailures {
    let Some(own) = RunFacts::of(run) else { return EarlierFailures::default() };
    let is_about_its_cases = |red: &&RunFacts| {
        red.failed.is_empty() || run.tasks.iter().any(|task| red.failed.contains_key(&task.id))
    };
    let on_its_agent = earlier.iter().rev().filter(|other| other.agent.is_same(&own.agent));
    let recent = on_its_agent.take_while(|other| other.gate != Gate::Green || other.oldest_reused.is_some());
    EarlierFailures {
        reds: unresolved_reds(earlier).into_iter().filter(is_about_its_cases).cloned().collect(),
        timeouts: recent.map(|other| other.timeouts).sum(),
        partly_reused: None,
    }
}

/// Finds a case that passes on some trials of a longer run in which it failed. An edit that leaves those trials
/// reusable, such as a note in evals/, must not let the lucky trials count for all of them.
/// `longer` are the runs with more trials for each case, newest first.
pub fn partly_reused(run: &Run, longer: &[Run]) -> Option<PartlyReused> {
    for task in &run.tasks {
        let newest = longer.iter().find_map(|earlier| {
            let before = earlier.tasks.iter().find(|before| before.id == task.id)?;
            shares_evidence(task, before).then_some((earlier, before))
        });
        let Some((earlier, before)) = newest else { continue };
        // If every trial failed and one passes now, the checks were changed. That does lift a red.
        let was_lucky = before.flaky && !(before.passed && earlier.passed);
        // A red of the same files is in `reds` already.
        if was_lucky && earlier.digest != run.digest {
            let (case, run_id) = (task.id.clone(), earlier.run_id.clone());
            return Some(PartlyReused { case, run_id, trials: before.trials.len() });
        }
    }
    None
}

fn shares_evidence(one: &CaseResult, other: &CaseResult) -> bool {
    one.evidence_ids().any(|id| other.evidence_ids().any(|other| other == id))
}

#[cfg(test)]
mod tests;
