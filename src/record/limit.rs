//! Something that was missing or refused in a trial, and that a user of the skill may have.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Limit {
    pub kind: LimitKind,
    /// The name of what was missing, or the words of the refusal.
    pub subject: String,
    /// How many tool calls had been made when it was seen, including the call that showed it.
    pub calls: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LimitKind {
    /// A program is not installed.
    Program,
    /// A package or a library is not installed.
    Package,
    /// The trial was given no network.
    Network,
    /// The machine has no network.
    Offline,
    /// A client could not reach a service, or the service could not answer.
    Service,
    /// The sandbox refused a command.
    Sandbox,
    /// The agent was not given a tool.
    Tool,
    /// Another skill was not staged.
    Skill,
    /// A person would have been asked about a change in the workspace.
    Approval,
    /// A person would have been asked about a file outside the workspace.
    Outside,
    /// No rule matched a call to a mocked program.
    CommandRule,
    /// No rule matched a call to a mocked MCP tool.
    ToolRule,
    /// The agent stopped waiting for a command that was still running.
    Background,
}

impl Limit {
    pub fn new(kind: LimitKind, subject: impl Into<String>, calls: usize) -> Limit {
        Limit { kind, subject: subject.into(), calls }
    }
}
