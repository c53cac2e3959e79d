//! Whether a case's services can run here, and the agent's attempt while they do.

use super::arm::{Arm, Source};
use super::obstacles::{Obstacle, ObstacleKind};
use super::trial::RunningTrial;
use crate::agent::{Agent, Attempt, Recovery, User};
use crate::error::{Error, Result};
use crate::harness::Harness;
use crate::limits;
use crate::pack::Case;
use crate::record::Ending;
use crate::services::{Context, Services, Stopped};
use crate::shell::{self, Parsed};
use crate::workspace::Workspace;

/// A Codex without the proxy would allow every host. This is the oldest version that is known to have it.
const CODEX_WITH_PROXY: [u64; 2] = [0, 177];

impl RunningTrial<'_> {
    pub(super) async fn attempt_with_services(
        &self,
        agent: &Agent,
        mut workspace: Workspace,
        user: &mut dyn User,
    ) -> Result<Attempt> {
        let (pack, environment, cancel) = (self.input.pack, self.checker.environment, &self.context.halt);
        let context = Context { pack, environment, secrets: self.secrets, cancel };
        workspace.add_programs(&self.input.case.surroundings.programs)?;
        let services = Services::start(self.input.case, context).await?;
        workspace.services = services.addresses();
        let attempt = agent.attempt(&self.input, workspace, Some(user), cancel).await;
        let Stopped { outputs, fault } = services.stop().await;

        let mut attempt = attempt?;
        (attempt.workspace.services, attempt.workspace.programs) = (Vec::new(), None);
        attempt.evidence.services = outputs;
        // If the agent did not finish either, a stopped service may be why it ran out of time.
        let may_be_the_cause = matches!(attempt.recovery, None | Some(Recovery::Continue));
        if may_be_the_cause
            && !cancel.is_cancelled()
            && let Some(error) = fault
        {
            (attempt.evidence.ending, attempt.recovery) =
                (Ending::Broken { error }, Some(Recovery::Continue));
        }
        let crashes: Vec<_> = attempt.evidence.services.iter().filter_map(limits::of_service).collect();
        // Nothing shows in which turn of a conversation it happened.
        for state in attempt.evidence.turn_states_mut() {
            state.limits.extend_from_slice(&crashes);
        }
        attempt.observed.limits.extend(crashes);
        Ok(attempt)
    }
}

/// Only the first program of a line is sure to come from the trial's PATH.
pub fn missing_program(arm: &Arm, case: &Case) -> Option<Obstacle> {
    if !arm.starts_agent() {
        return None;
    }
    case.surroundings.services.iter().find_map(|(name, service)| {
        let mut line: Parsed = shell::parse(&service.line).ok()?;
        let first =
            line.commands.iter().position(|command| command.program.is_some() && !command.is_wrapper)?;
        line.commands.truncate(first + 1);
        let is_missing = |program: &&str| !arm.environment.finds(program) && !service.line.contains("PATH=");
        let program = line.programs().into_iter().find(is_missing)?;
        let error = limits::missing_program(program, &arm.environment);
        let message = format!("the service `{name}` cannot start: {}", error.message);
        Some(Obstacle { kind: ObstacleKind::MissingProgram, error: Error { message, ..error } })
    })
}

pub fn unreachable_service(arm: &Arm, case: &Case) -> Option<Obstacle> {
    let Source::Agent(agent) = &arm.source else { return None };
    let mut variables = case.surroundings.services.values().map(|service| &service.url_env);
    let has_services = !case.surroundings.services.is_empty();
    if !has_services && case.surroundings.programs.is_empty() {
        return None;
    }
    let has_no_network = has_services && agent.sandbox && arm.settings(case).network != Some(true);
    let (message, hint) = if agent.harness == Harness::Llm {
        (
            "the llm harness runs no commands, so it cannot reach a service or a program".to_owned(),
            "use another --harness",
        )
    } else if agent.harness == Harness::Codex
        && has_no_network
        && is_older(agent.version.as_deref(), CODEX_WITH_PROXY)
    {
        let [major, minor] = CODEX_WITH_PROXY;
        let message = format!("`services` with no network needs Codex {major}.{minor} or later");
        (message, "upgrade Codex, or set `network: true`")
    } else {
        let name = variables.find(|name| agent.uses_variable(name))?;
        let agent = agent.harness.name();
        (
            format!("`url_env` sets {name}, which {agent} uses here to reach its model"),
            "give `url_env` another variable name",
        )
    };
    Some(Obstacle::unavailable(ObstacleKind::Services, message, hint))
}

/// An unknown version counts as older.
fn is_older(version: Option<&str>, oldest: [u64; 2]) -> bool {
    let parts = version.unwrap_or_default().split(|c: char| !c.is_ascii_digit());
    parts.filter_map(|part| part.parse::<u64>().ok()).lt(oldest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_compared_as_numbers() {
        for (version, expected) in [
            (None, true),
            (Some("unknown"), true),
            (Some("0.99.0"), true),
            (Some("codex-cli 0.176.9"), true),
            (Some("codex-cli 0.177.0"), false),
            (Some("1.0.0"), false),
        ] {
            assert_eq!(is_older(version, [0, 177]), expected, "{version:?}");
        }
    }
}
