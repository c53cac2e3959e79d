//! The one case type, whatever file it was read from.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::files;
use crate::settings::{Activation, Budgets, JudgeRules, Settings};
use crate::tree::{Blob, Tree};

#[derive(Debug, Clone, Default)]
pub struct Case {
    pub id: String,
    /// The file that it was read from, from the pack's folder.
    pub file: String,
    /// Where it starts in that file.
    pub line: usize,
    pub prompt: String,
    pub tags: Vec<String>,
    pub draft: bool,
    /// Why it cannot be run or scored as it stands.
    pub obstacle: Option<String>,
    pub should_trigger: bool,
    pub activation: Option<Activation>,
    /// Files by their paths in the workspace.
    pub fixtures: Tree,
    /// The command that the script harness runs.
    pub entry: Option<String>,
    /// The file that the agent is to write.
    pub output: Option<String>,
    /// The agent may leave that file out, or empty.
    pub output_optional: bool,
    pub golden: Option<Golden>,
    pub checks: Vec<Check>,
    /// A good outcome in prose, for the judge.
    pub expected: Vec<String>,
    pub assertions: Vec<String>,
    pub budgets: Budgets,
    pub timeout: Option<u64>,
    pub min_pass_rate: Option<f64>,
    pub judge: JudgeRules,
}

#[derive(Debug, Clone)]
pub struct Golden {
    /// From the pack's folder.
    pub path: String,
    pub blob: Arc<Blob>,
}

/// How an output is compared with its golden.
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
pub enum Subject {
    Answer,
    File(String),
}

/// Something that code can tell from the evidence.
#[derive(Debug, Clone, Serialize)]
pub enum Check {
    /// The agent wrote this file, and it is not empty.
    Output(String),
    Contains(Subject, String),
    NotContains(Subject, String),
    MinPages(String, u64),
    Golden(Subject, Match),
    ChangesWithin(Vec<String>),
    /// A verifier, run in a copy of the workspace.
    Command(String),
}

impl Case {
    /// The settings that it gives for itself.
    pub fn settings(&self) -> Settings {
        let Case { activation, budgets, timeout, .. } = *self;
        Settings { activation, budgets, timeout, judge: self.judge.on_case(), ..Settings::default() }
    }

    /// A digest of all that the case puts in front of an agent.
    pub fn input_digest(&self) -> Result<String> {
        files::digest_of(&(&self.prompt, self.fixtures.manifest()?))
    }

    /// Whether code looks at what the agent produced, and not only at whether it produced something.
    /// Checks of an optional file do not count, since there may be nothing for them to read.
    pub fn code_reads_content(&self) -> bool {
        self.checks.iter().any(|check| match check {
            Check::Output(_) | Check::ChangesWithin(_) => false,
            Check::Command(_) => true,
            _ => !(self.output_optional && self.output.is_some()),
        })
    }

    /// Whether the case says what the content should be in a way that only a judge can assess.
    pub fn needs_judge(&self) -> bool {
        let described = self.output.is_some() || self.golden.is_some() || !self.expected.is_empty();
        (described || !self.assertions.is_empty() || self.judge.extra_count() > 0)
            && !self.code_reads_content()
    }
}
