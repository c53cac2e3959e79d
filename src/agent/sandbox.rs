//! Whether an agent's own sandbox works on this machine.

use tokio::process::Command;

use super::cli::Standalone;
use super::installed::{Installed, PROBE_TIME};
use crate::process;

/// How to find out whether an agent's sandbox works.
pub enum SandboxProbe {
    /// It works on every machine.
    Works,
    /// It does not work, for this reason.
    Obstacle(String),
    /// It works if the agent exits 0 with these arguments.
    AskAgent(&'static [&'static str]),
    /// It works if this exits 0.
    Run(Box<Command>),
}

/// Why the sandbox would not work, or `None` if it works.
pub async fn obstacle(installed: &Installed, agent: &Standalone) -> Option<String> {
    let answer = match agent.cli.sandbox_probe() {
        SandboxProbe::Works => return None,
        SandboxProbe::Obstacle(cause) => return Some(cause),
        SandboxProbe::AskAgent(arguments) => installed.ask(agent, arguments).await.ok().flatten(),
        SandboxProbe::Run(command) => process::capture(*command, b"", PROBE_TIME).await.ok(),
    };
    let Some((finished, _)) = answer else { return Some("the sandbox could not be started".to_owned()) };
    if finished.exit.success() {
        return None;
    }
    Some(format!("this system does not allow the sandbox ({})", agent.excerpt(&finished.stderr, 160)))
}
