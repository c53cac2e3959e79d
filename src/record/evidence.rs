//! What one trial left. Grading reads nothing else of the trial.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Change, ChangedFile, Layout, Limit, MockCall, Time, Turn};
use crate::error::Error;
use crate::harness::ToolKind;
use crate::text;

/// Longer texts of a tool call are cut in the middle.
pub const MAX_CALL_TEXT: usize = 64 << 10;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    /// The id of the full evidence in the store. A run holds a copy with long texts shortened.
    pub id: String,
    /// A digest of the prompt and the fixtures that it came from.
    pub input: String,
    #[schemars(with = "String")]
    pub started_at: Time,
    pub duration_ms: u64,
    pub ending: Ending,
    pub trigger: Trigger,
    /// The other staged skills that loaded, such as those of `--neighbours` or of the plugin.
    #[serde(default)]
    pub neighbours: Vec<String>,
    /// The agent's final reply, or a script's stdout. If the agent gave no final reply, it is all that it said.
    pub answer: String,
    /// All that the agent said to the user, the final reply too. Empty if the harness shows only an answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transcript: Vec<Message>,
    /// The turns of a conversation. Absent for a case of one turn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub turns: Vec<Turn>,
    /// False if the harness does not report tool calls. An empty `tool_calls` then means "unknown".
    pub traced: bool,
    pub tool_calls: Vec<ToolCall>,
    /// The calls that the mocks got, in order. Those that a script made are among them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mock_calls: Vec<MockCall>,
    /// What was missing or refused in the trial, in the order in which it happened.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub limits: Vec<Limit>,
    /// What the case's services printed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub services: Vec<ServiceOutput>,
    /// What the case's `setup` changed before the agent started. A run holds only the paths.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub prepared: Vec<ChangedFile>,
    /// The layout after `setup`. It is only in the store, and only for evidence that has no snapshot.
    #[serde(default, skip_serializing_if = "Layout::is_empty")]
    pub prepared_layout: Layout,
    pub files: Vec<ChangedFile>,
    /// The layout after the agent. It is only in the store, and only for evidence that has no snapshot.
    #[serde(default, skip_serializing_if = "Layout::is_empty")]
    pub layout: Layout,
    /// Some changed files are missing from `files`, because there were too many.
    pub files_cut: bool,
    /// The paths that changed in the trial's home folder. They are only in the store.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub home_changes: Vec<String>,
    /// What the agent used, in all its turns.
    pub usage: Usage,
    /// What the simulated user used. Absent if there was none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user_usage: Option<Usage>,
    /// The model, as the agent reported it.
    pub model: Option<String>,
    /// A key was masked somewhere in this evidence.
    pub masked: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ServiceOutput {
    pub name: String,
    /// Its stdout and its stderr.
    pub output: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    pub text: String,
    /// How many tool calls came before it.
    pub calls_before: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", tag = "kind")]
pub enum Ending {
    #[default]
    Finished,
    /// The skill's own script exited with an error.
    ScriptFailed { status: String, stderr: String },
    /// skillgate stopped the agent when it went past its step budget.
    OverBudget,
    /// skillgate stopped the agent once the skill had loaded, which was all that its case asked.
    Triggered,
    /// The agent did not finish normally, or its trial cannot be trusted.
    Broken { error: Error },
}

/// What the trace shows of the skill under test.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    Loaded,
    NotLoaded,
    /// It was invoked by name.
    Forced,
    /// The harness gives no trace.
    #[default]
    Unobserved,
}

/// What a tool does, in words that mean the same on every agent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tool {
    Shell,
    Read,
    /// Creates, edits or deletes a file.
    Write,
    Search,
    Skill,
    #[default]
    Other,
}

impl From<ToolKind> for Tool {
    fn from(kind: ToolKind) -> Tool {
        match kind {
            ToolKind::Shell => Tool::Shell,
            ToolKind::Read => Tool::Read,
            ToolKind::Write => Tool::Write,
            ToolKind::Search => Tool::Search,
            ToolKind::Skill => Tool::Skill,
            ToolKind::Web | ToolKind::Subagent => Tool::Other,
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ToolCall {
    pub tool: Tool,
    /// The agent's own name for the tool.
    pub name: String,
    /// What the agent said just before the call.
    pub said: Option<String>,
    /// The command, path, pattern or skill that the call was about.
    pub target: String,
    /// All its arguments, as JSON text.
    pub input: String,
    pub output: String,
    /// Null if the call never finished.
    pub ok: Option<bool>,
    /// The type or the name of the subagent that made the call. Absent for the agent's own calls.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subagent: Option<String>,
}

impl ToolCall {
    /// Claude Code puts a plugin's name before its server's. Older evidence of Codex has no server.
    pub fn is_to_mcp_tool(&self, server: &str, tool: &str) -> bool {
        let start = self.name.strip_suffix(&format!("_{server}__{tool}"));
        let is_named = start.is_some_and(|start| start == "mcp_" || start.starts_with("mcp__plugin_"));
        is_named || (self.name == "mcp_tool_call" && self.target == tool)
    }

    pub fn summary(&self) -> String {
        let ending = if self.ok == Some(false) { " (failed)" } else { "" };
        let by = if self.subagent.is_some() { " (by a subagent)" } else { "" };
        format!("{} {}{by}{ending}", self.name, text::one_line(&self.target, 160))
    }
}

/// Null means not measured.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    /// This includes cached tokens.
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

impl Usage {
    /// From the `usage` of a chat completion. Of the servers that we know, only OpenRouter gives a cost.
    pub fn of_chat(usage: &serde_json::Value) -> Usage {
        Usage {
            input_tokens: usage["prompt_tokens"].as_u64(),
            output_tokens: usage["completion_tokens"].as_u64(),
            cost_usd: usage["cost"].as_f64().filter(|cost| *cost >= 0.0),
        }
    }

    pub fn tokens(self) -> Option<u64> {
        Some(self.input_tokens?.saturating_add(self.output_tokens.unwrap_or(0)))
    }

    pub fn plus(self, other: Usage) -> Usage {
        fn sum<T: Copy>(a: Option<T>, b: Option<T>, add: fn(T, T) -> T) -> Option<T> {
            a.into_iter().chain(b).reduce(add)
        }
        Usage {
            input_tokens: sum(self.input_tokens, other.input_tokens, u64::saturating_add),
            output_tokens: sum(self.output_tokens, other.output_tokens, u64::saturating_add),
            cost_usd: sum(self.cost_usd, other.cost_usd, |a, b| (a + b).min(f64::MAX)),
        }
    }
}

impl Evidence {
    pub fn file(&self, path: &str) -> Option<&ChangedFile> {
        self.files.iter().find(|file| file.path == path)
    }

    /// The agent's files, then those of `setup`, and then the agent's as they were after each turn.
    pub fn all_files_mut(&mut self) -> impl Iterator<Item = &mut ChangedFile> {
        let of_turns =
            self.turns.iter_mut().flat_map(|turn| &mut turn.state).flat_map(|state| &mut state.files);
        self.files.iter_mut().chain(&mut self.prepared).chain(of_turns)
    }

    /// The files that the agent changed, except those in `.git/`.
    pub fn work(&self) -> impl Iterator<Item = &ChangedFile> {
        self.files.iter().filter(|file| file.change != Change::Answer && !file.path.starts_with(".git/"))
    }

    /// Whether it has no answer, no tool call and no changed file. A new empty file does not count, because
    /// `| tee log` leaves one.
    pub fn is_blank(&self) -> bool {
        let is_empty_file = |file: &ChangedFile| file.change == Change::Created && file.size == 0;
        let mut changed = self.files.iter().filter(|file| file.change != Change::Answer);
        let has_calls = !self.tool_calls.is_empty() || !self.mock_calls.is_empty();
        self.answer.trim().is_empty() && !has_calls && changed.all(is_empty_file)
    }

    pub fn error(&self) -> Option<&Error> {
        match &self.ending {
            Ending::Broken { error } => Some(error),
            _ => None,
        }
    }

    /// The transcript. Where there is none, it is made from what the calls and the answer show.
    pub fn messages(&self) -> Cow<'_, [Message]> {
        if !self.transcript.is_empty() {
            return self.transcript.as_slice().into();
        }
        let said = self.tool_calls.iter().map(|call| call.said.as_deref().unwrap_or_default());
        let spoken = said.chain([self.answer.as_str()]).enumerate().filter(|(_, text)| !text.is_empty());
        spoken.map(|(calls_before, text)| Message { text: text.to_owned(), calls_before }).collect()
    }
}

impl Message {
    /// Messages as one text, with a blank line between them.
    pub fn join(messages: &[Message]) -> String {
        messages.iter().map(|message| message.text.as_str()).collect::<Vec<_>>().join("\n\n")
    }
}
