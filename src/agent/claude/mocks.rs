//! Gives Claude Code a trial's mocks.

use std::fs;
use std::path::Path;

use tokio::process::Command;

use super::sandbox::ENV_FILE;
use super::{plugin, quoted};
use crate::agent::{TrialInput, mocks};
use crate::error::{Error, Result};
use crate::mock::{self, OWN_CALLS};
use crate::workspace::Workspace;

/// Call this once the command has its other variables.
pub fn attach(command: &mut Command, trial: &TrialInput, workspace: &Workspace) -> Result<()> {
    let mocks = &trial.case.surroundings.mocks;
    if !mocks.commands.is_empty() {
        mark_own_calls(command, workspace)?;
    }
    if mocks.servers.is_empty() {
        return Ok(());
    }
    let full_name = |server: &str| match trial.plugin.filter(|plugin| plugin.declares_server(server)) {
        Some(staged) => plugin::server_name(staged, server),
        None => server.to_owned(),
    };
    let file = workspace.own("mcp.json");
    mocks::write_servers(&file, trial, workspace, full_name)?;
    let rules = mocks.servers.keys().map(|server| plugin::rule_for_server(&full_name(server)));
    command.arg("--mcp-config").arg(file).arg("--allowedTools").args(rules);
    Ok(())
}

/// Only the model's commands read the script, and not the shells that Claude Code starts for itself.
fn mark_own_calls(command: &mut Command, workspace: &Workspace) -> Result<()> {
    let env_file = command.as_std().get_envs().find(|(name, _)| *name == ENV_FILE);
    let run_earlier_script = match env_file {
        Some((_, Some(path))) => format!(". {}\n", quoted(Path::new(path))),
        Some((_, None)) | None => String::new(),
    };
    let script = format!("{run_earlier_script}unset {OWN_CALLS}\n{}\n", mock::path_line(workspace));
    let file = workspace.own("commands.sh");
    fs::write(&file, script).map_err(Error::writing(&file))?;
    command.env(ENV_FILE, file).env(OWN_CALLS, "1");
    Ok(())
}
