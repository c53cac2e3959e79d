//! How Claude Code is asked a question.

use std::path::Path;

use tokio::process::Command;

use super::Claude;
use crate::agent::answering::{Judging, Query};
use crate::error::Result;
use crate::record::ToolCall;
use crate::workspace::{Environment, Workspace};

/// The tool through which the model returns a structured answer. It has no other effect.
const ANSWER_TOOL: &str = "StructuredOutput";

impl Judging for Claude {
    fn command(
        &self,
        program: &Path,
        environment: &Environment,
        workspace: &Workspace,
        query: &Query,
    ) -> Result<Command> {
        let mut command = Claude::command(program, environment, workspace);
        // It would otherwise read any file that the prompt names after an `@`.
        command.env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1").env("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1");
        command
            .args(["--tools", "", "--disable-slash-commands", "--max-turns", "4"])
            .args(["--settings", &self.carried_settings().to_string()])
            .args(["--system-prompt", query.role, "--json-schema", &query.schema.to_string()]);
        Ok(command)
    }

    /// A refused call is in the stream too. It did nothing, and the model may still answer.
    fn is_action(&self, call: &ToolCall) -> bool {
        call.name != ANSWER_TOOL && call.ok == Some(true)
    }
}
