//! How a check selects tool calls.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Pattern;

/// Selects tool calls. Each part that is given must match, so the default matches every call.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Call {
    /// `shell`, `read`, `write`, `search`, `web` or `skill`, which mean the same on every agent; or an
    /// agent's own name, such as `Bash`, which on another agent means the equivalent tool.
    pub tool: Option<String>,
    /// Searched for in the command, path, query or skill that the call was about.
    pub target: Option<Pattern>,
    /// Searched for in the call's arguments, as JSON text.
    pub input: Option<Pattern>,
    /// Arguments that it must have. Objects may have more keys; lists and plain values must be equal.
    pub args: Option<serde_json::Value>,
}

impl Call {
    pub fn to(tool: &str) -> Result<Call, String> {
        if tool.trim().is_empty() {
            return Err("the tool's name is empty".to_owned());
        }
        Ok(Call { tool: Some(tool.trim().to_owned()), ..Call::default() })
    }
}

/// What it means for calls to be in order. Other calls may always come between.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Each is called at some time after the one before it.
    #[default]
    Sequence,
    /// Each is called, and their first calls are in order.
    FirstCalls,
    /// The first calls of those that are called at all are in order.
    IfCalled,
}
