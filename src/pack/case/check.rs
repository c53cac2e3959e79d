//! The code checks, which are computed from a trial's evidence.

use schemars::JsonSchema;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::path_error::{PathError, in_workspace};
use super::{Call, Count, Glob, Grounding, JsonValue, MockFilter, Order, Pattern, Schema, Script};
use crate::settings::Budgets;

/// How an output is compared with its golden file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Match {
    /// Byte for byte.
    Exact,
    /// Line by line, ignoring line endings, spaces at the ends of lines and blank lines at the end.
    Lines,
    /// As JSON values, ignoring layout and the order of keys.
    Json,
}

/// The text that a check reads.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub enum CheckTarget {
    /// The agent's last message.
    Answer,
    /// A file of the workspace, by its confined path. [`CheckTarget::file`] makes one.
    File(String),
    /// All that the agent said, called and was told, in order.
    Trace,
    /// The paths of the files that the agent created, one to a line.
    CreatedPaths,
    /// What the service of this name printed.
    Service(String),
    /// All that the agent said in the last turn.
    Reply,
    /// The calls to mocked tools, as `claude plugin eval` writes them. This has the full names of a plugin's servers.
    MockCalls(BTreeMap<String, String>),
}

impl CheckTarget {
    pub fn file(path: &str) -> Result<CheckTarget, PathError> {
        let file = in_workspace(path)?;
        if file.is_empty() || path.ends_with('/') {
            return Err(PathError::Invalid(format!("`{path}` is not the path of a file")));
        }
        Ok(CheckTarget::File(file))
    }
}

/// A code check.
#[derive(Debug, Clone, Serialize)]
pub enum Check {
    /// The agent wrote this file, and it is not empty.
    Output(String),
    /// Plain, case-sensitive text. For any case, use `Matches` with [`Pattern::literal`].
    Contains(CheckTarget, String),
    /// The pattern occurs this many times.
    Matches(CheckTarget, Pattern, Count),
    MinPages(String, u64),
    Golden(CheckTarget, Match),
    /// The subject is JSON that the schema accepts.
    JsonSchema(CheckTarget, Schema),
    /// The subject is JSON with this value at a path.
    JsonValue(CheckTarget, JsonValue),
    /// A matching file is there at the end, whoever made it.
    FileExists(Glob),
    /// The agent made a matching file.
    FileCreated(Glob),
    /// Matching files were there at the start, and the agent changed, deleted and added none.
    FileUnchanged(Glob),
    /// Nothing changed outside these confined paths, each a file or a folder.
    ChangesWithin(Vec<String>),
    /// The pattern occurs in a matching file. With no matching file it fails, negated or not.
    FilesMatch(Glob, Pattern),
    /// A verifier, run in the workspace. The agent can edit one that is among the fixtures,
    /// so use it together with `FileUnchanged`.
    Command(Script),
    /// This many of the agent's tool calls match.
    ToolCalled(Call, Count),
    /// The calls came in this order. [`Check::tool_order`] makes one.
    ToolOrder(Vec<Call>, Order),
    /// This many of the calls to a mock match. It is a program, or `SERVER.TOOL`, and the case must have it.
    MockCalled(String, MockFilter, Count),
    /// The skill of this name, which need not be the one under test, was loaded or invoked.
    SkillLoaded(String),
    /// The agent read at most this many tokens, cached ones included.
    MaxInputTokens(u64),
    MaxOutputTokens(u64),
    TokensTotal(u64),
    /// The agent made at most this many tool calls.
    MaxSteps(u64),
    /// The subject is an answer whose citations support its claims.
    Grounded(CheckTarget, Grounding),
    /// At least one of these holds. [`Check::any_of`] makes one.
    AnyOf(Vec<Check>),
    /// The check does not hold. What is not scored stays so, and a missing or broken subject still fails.
    Not(Box<Check>),
    /// A check that skillgate does not support. It is reported by name, and its trial is not scored.
    Unknown {
        name: String,
        cause: String,
    },
}

impl Check {
    pub fn contains(target: CheckTarget, text: &str) -> Result<Check, String> {
        if text.is_empty() {
            return Err("there is no text to look for".to_owned());
        }
        Ok(Check::Contains(target, text.to_owned()))
    }

    pub fn changes_within(paths: &[String]) -> Result<Check, PathError> {
        if paths.iter().any(|path| path.contains('*')) {
            return Err(PathError::Invalid("`changes_within` does not support `*`".to_owned()));
        }
        paths.iter().map(|path| in_workspace(path)).collect::<Result<_, _>>().map(Check::ChangesWithin)
    }

    pub fn tool_order(calls: Vec<Call>, order: Order) -> Result<Check, String> {
        if calls.len() < 2 {
            return Err("`tool_order` needs at least two calls".to_owned());
        }
        Ok(Check::ToolOrder(calls, order))
    }

    pub fn any_of(checks: Vec<Check>) -> Result<Check, String> {
        if checks.is_empty() {
            return Err("the list of checks is empty".to_owned());
        }
        Ok(Check::AnyOf(checks))
    }

    /// `name` is the check's name in the file, and `cause` says why it is not supported.
    pub fn unknown(name: impl Into<String>, cause: impl Into<String>) -> Check {
        Check::Unknown { name: name.into(), cause: cause.into() }
    }

    pub fn negated(self) -> Check {
        match self {
            Check::Not(check) => *check,
            check => Check::Not(Box::new(check)),
        }
    }

    /// The checks that enforce these budgets.
    pub fn of_budgets(budgets: Budgets) -> Vec<Check> {
        let Budgets { tokens_total, max_steps, max_input_tokens, max_output_tokens } = budgets;
        let checks = [
            tokens_total.map(Check::TokensTotal),
            max_steps.map(Check::MaxSteps),
            max_input_tokens.map(Check::MaxInputTokens),
            max_output_tokens.map(Check::MaxOutputTokens),
        ];
        checks.into_iter().flatten().collect()
    }
}
