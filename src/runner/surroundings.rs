//! Whether this machine and this harness can give a case the surroundings that it describes.

use super::arm::{Arm, Role, Source};
use super::obstacles::{Obstacle, ObstacleKind};
use crate::agent;
use crate::error::{Error, ErrorKind};
use crate::harness::{self, Ability, Harness};
use crate::pack::{Case, Variables};
use crate::{mock, text};

impl Arm {
    /// The case's own variables, with the values of those that it only names. `None` if one is not set.
    pub fn variables(&self, case: &Case) -> Variables {
        let mut variables = case.surroundings.env.clone();
        for (name, value) in variables.iter_mut().filter(|(_, value)| value.is_none()) {
            *value = self.keys.get(name);
        }
        variables
    }

    /// Notes about surroundings that do not stop a case but may affect it.
    pub(super) fn notes_on_surroundings(&self) -> Vec<String> {
        let cases = || self.selected_cases().filter(|case| !case.draft);
        let mut notes = Vec::new();
        for group in self.configured.pack.skill.declared_programs() {
            let is_required = |name: &String| {
                let mut all = cases().map(|case| &case.surroundings);
                all.all(|own| own.requires.contains(name) || own.mocks.commands.contains_key(name))
            };
            if !group.iter().any(|name| self.environment.finds(name) || is_required(name)) {
                let names: Vec<&str> = group.iter().map(String::as_str).collect();
                notes.push(format!(
                    "SKILL.md says that it needs {}, which is not on the trials' PATH. List it under `requires` if the cases need it too.",
                    text::one_line(&text::or_list(&names), 100)
                ));
            }
        }
        let is_unenforced =
            matches!(&self.source, Source::Agent(agent) if !agent.sandbox && agent.harness != Harness::Llm);
        for case in cases() {
            let unset = self.variables(case).into_iter().filter(|(_, value)| value.is_none());
            let mut own: Vec<String> =
                unset.map(|(name, _)| format!("{name} is listed under `env`, but is not set.")).collect();
            if is_unenforced && self.settings(case).network == Some(false) {
                own.push("`network: false` is not enforced without a sandbox.".to_owned());
            }
            own.retain(|note| !notes.contains(note));
            notes.extend(own);
        }
        notes
    }
}

pub fn missing_program(arm: &Arm, case: &Case) -> Option<Obstacle> {
    if !arm.starts_agent() {
        return None;
    }
    let required = case.surroundings.requires.iter().map(String::as_str);
    let is_there =
        |name: &str| case.surroundings.mocks.commands.contains_key(name) || arm.environment.finds(name);
    let missing: Vec<&str> = required.filter(|name| !is_there(name)).collect();
    let first = missing.first()?;
    let message =
        format!("the case requires {}, which cannot be found on the trial's PATH", missing.join(" and "));
    let hint = if arm.environment.took_off_path(first) {
        format!("{first} is in a folder of the project; pass `--env PATH` to keep that folder on PATH")
    } else {
        "install what is missing, or remove it from `requires`".to_owned()
    };
    Some(Obstacle::unavailable(ObstacleKind::MissingProgram, message, hint))
}

/// Which variables are the agent's own depends on its provider, so the pack cannot be checked for all of them.
pub fn agents_variable(arm: &Arm, case: &Case) -> Option<Obstacle> {
    let Source::Agent(agent) = &arm.source else { return None };
    let name = case.surroundings.env.keys().find(|name| agent.uses_variable(name))?;
    let message = format!("`env` sets {name}, which {} uses here to reach its model", agent.harness.name());
    let hint = "use another variable name, or set the variable in the script that needs it".to_owned();
    Some(Obstacle::unavailable(ObstacleKind::AgentsVariable, message, hint))
}

pub fn mocks(arm: &Arm, case: &Case) -> Option<Obstacle> {
    if !arm.starts_agent() {
        return None;
    }
    let error = agent::unsupported_mocks(arm.harness, &case.surroundings.mocks)
        .or_else(|| mock::script_that_avoids_a_mock(&arm.configured.pack.skill, case))?;
    Some(Obstacle { kind: ObstacleKind::Mocks, error })
}

pub fn real_home(arm: &Arm, case: &Case) -> Option<Obstacle> {
    let Source::Agent(agent) = &arm.source else { return None };
    if agent.commands_have_scratch_home() {
        return None;
    }
    // Mocks need the home for the shells' start-up files, and for some agents' list of MCP servers.
    let key = if !case.surroundings.home.is_empty() {
        "input.home"
    } else if !case.surroundings.mocks.is_empty() {
        "mocks"
    } else {
        return None;
    };
    let description = agent.harness.description()?;
    let message =
        format!("{}'s login needs your real home folder, so `{key}` cannot be used", description.name());
    let hint = format!("run `skillgate keys set {}`", description.keys.first()?.name);
    Some(Obstacle::unavailable(ObstacleKind::RealHome, message, hint))
}

pub fn images(arm: &Arm, case: &Case) -> Option<Obstacle> {
    if case.surroundings.images.is_empty() || !arm.starts_agent() {
        return None;
    }
    // A dry run that found no agent cannot tell which it would be.
    if arm.harness != Harness::Auto && !arm.harness.has(Ability::TakesImages) {
        let message = format!("the {} harness cannot attach `input.images` to a prompt", arm.harness.name());
        let hint = format!("run this case with --harness {}", harness::names_with(Ability::TakesImages));
        return Some(Obstacle::unavailable(ObstacleKind::Images, message, hint));
    }
    let assertions: Vec<String> = case.all_assertions().cloned().collect();
    let policy = arm.settings(case).judge.policy(case.should_trigger, &assertions);
    let is_judged = !case.trigger_only && !policy.questions.is_empty();
    let sizes: Vec<u64> = case.surroundings.images.iter().map(|image| image.blob.size).collect();
    if is_judged && arm.judge_budget.is_some_and(|budget| !budget.takes_images(&sizes)) {
        let message = "the judge does not accept images, or `input.images` has too many or too large ones";
        let hint = "select a judge that accepts these images, or pass --no-judge to run only the code checks";
        let error = Error::new(ErrorKind::JudgeUnavailable, message).hint(hint);
        return Some(Obstacle { kind: ObstacleKind::Images, error });
    }
    None
}

pub fn history(arm: &Arm, case: &Case) -> Option<Obstacle> {
    if !arm.starts_agent() {
        return None;
    }
    let history = case.surroundings.history.as_ref()?;
    let (message, hint) = if arm.harness != Harness::Auto && !arm.harness.has(Ability::TakesHistory) {
        let message = format!("the {} harness cannot start from a `history_file`", arm.harness.name());
        let able = harness::names_with(Ability::TakesHistory);
        (message, format!("run this case with --harness {able}, or write its conversation as `turns`"))
    } else if arm.role == Role::Baseline && history.shows_skill(&arm.configured.pack.skill.name) {
        let message = "its history shows the skill, so it has no baseline".to_owned();
        (message, "remove the skill from the `history_file`".to_owned())
    } else {
        return None;
    };
    Some(Obstacle::unavailable(ObstacleKind::History, message, hint))
}
