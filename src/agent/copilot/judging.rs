//! How Copilot is asked a question.

use std::fs;
use std::path::Path;

use tokio::process::Command;

use super::{Copilot, log, own_home};
use crate::agent::Trace;
use crate::agent::answering::{Judging, Query};
use crate::error::{Error, Result};
use crate::workspace::{Environment, Workspace};

impl Judging for Copilot {
    fn command(
        &self,
        program: &Path,
        environment: &Environment,
        workspace: &Workspace,
        query: &Query,
    ) -> Result<Command> {
        let mut command = Copilot::command(self, program, environment, workspace, &[])?;
        // It has no flag for a role or for the form of a reply, so both are added to its own instructions.
        let Query { role, schema, .. } = query;
        let instructions =
            format!("{role}\n\nReply with nothing but a JSON object that fits this schema:\n{schema}\n");
        let file = own_home(workspace).join("copilot-instructions.md");
        fs::write(&file, instructions).map_err(Error::writing(&file))?;
        // An empty list would mean every tool. No tool has this name.
        command.args(["--output-format", "json", "--disable-builtin-mcps", "--available-tools=none"]);
        Ok(command)
    }

    fn complete(&self, workspace: &Workspace, trace: &mut Trace) {
        log::complete(&own_home(workspace), trace);
    }
}
