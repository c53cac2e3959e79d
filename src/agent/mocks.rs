//! Which mocks each harness can be given, and the settings that several of them take.

use std::fs;
use std::path::Path;

use serde_json::{Map, json};

use super::outage::unavailable;
use super::{Outage, Trace, TrialInput};
use crate::error::{Error, Result};
use crate::harness::{self, Ability, Harness, HarnessKind};
use crate::mock::{self, Host, ServerCommand};
use crate::pack::Mocks;
use crate::record::Ending;
use crate::workspace::Workspace;

/// Agents start these for themselves.
const AGENTS_OWN_PROGRAMS: [&str; 3] = ["git", "node", "rg"];

/// Why this harness cannot be given these mocks.
pub fn unsupported_mocks(harness: Harness, mocks: &Mocks) -> Option<Error> {
    if mocks.is_empty() {
        return None;
    }
    if !mock::IS_AVAILABLE {
        return Some(unavailable("mocks do not work on Windows", "run this case in WSL"));
    }
    let message = match harness.kind() {
        HarnessKind::Llm => "the llm harness runs no programs and no MCP servers".to_owned(),
        HarnessKind::Agent(_) => unsupported_by_agent(harness, mocks)?,
        HarnessKind::Command | HarnessKind::Script | HarnessKind::Auto => return None,
    };
    let others = harness::names_with(Ability::MarksOwnCalls);
    Some(unavailable(message, format!("run this case with --harness {others}")))
}

fn unsupported_by_agent(harness: Harness, mocks: &Mocks) -> Option<String> {
    let name = harness.name();
    if !mocks.servers.is_empty() && !harness.has(Ability::McpServers) {
        return Some(format!("{name} does not support `mocks.mcp`"));
    }
    if harness.has(Ability::MarksOwnCalls) {
        return None;
    }
    let program = AGENTS_OWN_PROGRAMS.into_iter().find(|own| mocks.commands.contains_key(*own))?;
    Some(format!("`{program}` cannot be mocked, because {name} needs to run it"))
}

/// Writes the mocked servers to `file`, in the usual form of mcp.json. `name` gives each its name there.
pub fn write_servers(
    file: &Path,
    trial: &TrialInput,
    workspace: &Workspace,
    name: impl Fn(&str) -> String,
) -> Result<()> {
    let mut servers = Map::new();
    for server in trial.case.surroundings.mocks.servers.keys() {
        servers.insert(name(server), json!(ServerCommand::new(server, workspace)?));
    }
    let write = || {
        fs::create_dir_all(file.parent().unwrap_or(file))?;
        fs::write(file, json!({"mcpServers": servers}).to_string())
    };
    write().map_err(Error::writing(file))
}

/// Gives the calls to mocked tools the names that checks use, `mcp__SERVER__TOOL`. The agent's own name is
/// `prefix`, then the server and the tool with one `_` between them.
pub fn use_common_names(trial: &TrialInput, trace: &mut Trace, prefix: &str) {
    // Each agent replaces some other characters with `_` too.
    let plain = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    for (server, tool) in trial.case.surroundings.mocks.tools() {
        let own = plain(&format!("{prefix}{server}_{tool}"));
        for call in trace.calls.iter_mut().filter(|call| plain(&call.name) == own) {
            call.name = format!("mcp__{server}__{tool}");
        }
    }
}

/// Stops the mocks. A trial that ended normally is not scored if they may have missed a call.
pub async fn finish(
    host: &mut Host,
    ending: Result<Ending, Outage>,
    trace: &Trace,
    workspace: &Workspace,
) -> Result<Ending, Outage> {
    let calls: Vec<_> = trace.calls.iter().chain(&trace.observed.script).collect();
    let finished = host.finish(&calls, workspace).await;
    match ending? {
        // The case only asks whether the skill loads, so a missed call does not matter.
        Ending::Triggered => Ok(Ending::Triggered),
        ending => {
            finished?;
            Ok(ending)
        }
    }
}
