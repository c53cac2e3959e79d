//! Hides an agent's own variables from its commands, for agents that pass all their variables to `bash -c`.

use tokio::process::Command;

use super::{Agent, TrialInput};
use crate::error::{Error, Result};
use crate::harness::Harness;
use crate::mock::OWN_CALLS;
use crate::workspace::{Workspace, Wrapper};

/// A mock of one of these would take the wrapper's place on PATH, and the commands would reach no mock.
const NEEDED_TO_START: [&str; 2] = ["bash", "node"];

/// Sets `own` for the agent alone, and hides its keys too. Call this once the command has its PATH.
pub fn set_for_agent_only(
    command: &mut Command,
    own: &[(&str, String)],
    agent: &Agent,
    trial: &TrialInput,
    workspace: &Workspace,
) -> Result<()> {
    command.envs(own.iter().cloned());
    if !can_hide(agent) {
        return Ok(());
    }
    let mut hidden = agent.environment.hidden();
    hidden.extend(own.iter().map(|(name, _)| (*name).to_owned()));
    if !trial.case.surroundings.mocks.commands.is_empty() {
        command.env(OWN_CALLS, "1");
        hidden.push(OWN_CALLS.to_owned());
    }
    // A shell stops at a name that it cannot unset.
    hidden.retain(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));
    hidden.retain(|name| !trial.variables.contains_key(name));
    command.env("SKILLGATE_HIDDEN", hidden.join(" "));
    Wrapper::Bash.apply(command, workspace)
}

pub fn can_hide(agent: &Agent) -> bool {
    cfg!(unix) && agent.environment.finds("bash")
}

pub fn unsupported_mock(harness: Harness, trial: &TrialInput) -> Option<Error> {
    let mocked = &trial.case.surroundings.mocks.commands;
    let program = NEEDED_TO_START.into_iter().find(|name| mocked.contains_key(*name))?;
    let message = format!("`{program}` cannot be mocked, because {} needs to run it", harness.name());
    Some(Error::invalid(message).hint("run this case with another --harness"))
}
