//! One call to a mock, as skillgate itself received it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct MockCall {
    pub kind: MockKind,
    /// The program, or SERVER.TOOL.
    pub name: String,
    /// A program's arguments, joined by spaces, or a tool's arguments as JSON text.
    pub input: String,
    /// Absent if the mock did not read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stdin: Option<String>,
    /// What the mock replied. For a program, stdout and then stderr.
    pub output: String,
    /// False if the reply was an error, or if the caller ended before it.
    pub ok: bool,
    /// No rule matched it.
    pub unmatched: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MockKind {
    #[default]
    Command,
    Mcp,
}

impl MockCall {
    pub fn summary(&self) -> String {
        let ending = match (self.unmatched, self.ok) {
            (true, _) => " (no rule fits)",
            (false, false) => " (failed)",
            (false, true) => "",
        };
        format!("{}{ending}", text::one_line(&format!("{} {}", self.name, self.input), 200))
    }
}
