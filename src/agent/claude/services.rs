//! Opens Claude Code's sandbox to the trial's services.

use serde_json::{Value, json};

use crate::agent::Agent;
use crate::workspace::{Address, Workspace};

/// Adds their ports to the settings of the sandbox.
pub fn allow(sandbox: &mut Value, workspace: &Workspace) {
    if workspace.services.is_empty() {
        return;
    }
    let domains = &mut sandbox["network"]["allowedDomains"];
    let mut allowed = domains.as_array().cloned().unwrap_or_default();
    allowed.extend(workspace.services.iter().map(|address| json!(Address::host_and_port(address))));
    *domains = allowed.into();
}

/// A line for the shell that runs each command. The sandbox has a loopback of its own, and tells commands
/// not to use its proxy for that.
/// Only `localhost` still skips the proxy, for the servers that a command starts itself.
pub fn use_proxy(agent: &Agent, workspace: &Workspace) -> &'static str {
    if agent.sandbox && !workspace.services.is_empty() {
        "export NO_PROXY=localhost no_proxy=localhost"
    } else {
        ""
    }
}
