//! The one case type, whatever file it was read from.

#![allow(dead_code, unused_imports)]

mod matchers;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::files;
use crate::settings::{self, Activation, Budgets, JudgeRules, Settings};
use crate::tree::{Blob, Tree};

pub use matchers::{Count, Glob, JsonValue, Pattern, Schema};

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
    /// Commands that run in the workspace before the agent does. What they make is not its change.
    pub setup: Vec<Setup>,
    /// What must hold after `setup`. If one does not, the trial is not scored and no agent runs.
    /// Only checks that [read the workspace](Check::reads_workspace) can hold.
    pub preconditions: Vec<Check>,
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
    /// The agent's last message.
    Answer,
    /// A file of the workspace, by its confined path. [`Subject::file`] makes one.
    File(String),
    /// All that the agent said, called and was told, in order.
    Trace,
    /// The paths of the files that the agent created, one to a line.
    CreatedPaths,
}

impl Subject {
    pub fn file(path: &str) -> Result<Subject, String> {
        match files::confine(path.trim()) {
            None => Err(format!("`{path}` leaves the workspace")),
            Some(file) if file.is_empty() || path.ends_with('/') => {
                Err(format!("`{path}` is not a file's path"))
            }
            Some(file) => Ok(Subject::File(file)),
        }
    }
}

/// Something that code can tell from the evidence.
#[derive(Debug, Clone, Serialize)]
pub enum Check {
    /// The agent wrote this file, and it is not empty.
    Output(String),
    /// Plain, case-sensitive text. For any case, use `Matches` with [`Pattern::literal`].
    Contains(Subject, String),
    /// The pattern occurs this many times.
    Matches(Subject, Pattern, Count),
    MinPages(String, u64),
    Golden(Subject, Match),
    /// The subject is JSON that the schema accepts.
    JsonSchema(Subject, Schema),
    /// The subject is JSON with this value at a path.
    JsonValue(Subject, JsonValue),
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
    /// A verifier, run in a copy of the workspace. The agent can edit one that is among the fixtures,
    /// so pair such a one with `FileUnchanged`.
    Command(Script),
    /// This many of the agent's tool calls match.
    ToolCalled(Call, Count),
    /// The calls came in this order. [`Check::tool_order`] makes one.
    ToolOrder(Vec<Call>, Order),
    /// The skill of this name, which need not be the one under test, was loaded or invoked.
    SkillLoaded(String),
    /// The agent took in at most this many tokens, cached ones included.
    MaxInputTokens(u64),
    MaxOutputTokens(u64),
    /// The subject is an answer whose claims its citations bear out.
    Grounded(Subject, Grounding),
    /// At least one of these holds. [`Check::any_of`] makes one.
    AnyOf(Vec<Check>),
    /// The check does not hold. What is not scored stays so, and a missing or broken subject still fails.
    Not(Box<Check>),
    /// A check that skillgate cannot make. It is reported by name, and its trial is not scored.
    Unknown {
        name: String,
        cause: String,
    },
}

impl Check {
    pub fn contains(subject: Subject, text: &str) -> Result<Check, String> {
        if text.is_empty() {
            return Err("there is no text to look for".to_owned());
        }
        Ok(Check::Contains(subject, text.to_owned()))
    }

    pub fn changes_within(paths: &[String]) -> Result<Check, String> {
        let confined = paths.iter().map(|path| match files::confine(path.trim()) {
            _ if path.contains('*') => Err("`changes_within` takes no patterns".to_owned()),
            confined => confined.ok_or_else(|| format!("`{path}` leaves the workspace")),
        });
        confined.collect::<Result<_, _>>().map(Check::ChangesWithin)
    }

    pub fn tool_order(calls: Vec<Call>, order: Order) -> Result<Check, String> {
        if calls.len() < 2 {
            return Err("an order needs two calls or more".to_owned());
        }
        Ok(Check::ToolOrder(calls, order))
    }

    pub fn any_of(checks: Vec<Check>) -> Result<Check, String> {
        if checks.is_empty() {
            return Err("there is no check to choose from".to_owned());
        }
        Ok(Check::AnyOf(checks))
    }

    /// `name` is the check's name in the file, and `cause` says why it cannot be made.
    pub fn unknown(name: impl Into<String>, cause: impl Into<String>) -> Check {
        Check::Unknown { name: name.into(), cause: cause.into() }
    }

    pub fn negated(self) -> Check {
        match self {
            Check::Not(check) => *check,
            check => Check::Not(Box::new(check)),
        }
    }

    /// Its key in cases.yaml, and the `check` of its finding.
    pub fn name(&self) -> String {
        match self {
            Check::Output(_) => "output",
            Check::Contains(..) => "contains",
            Check::Matches(..) => "matches",
            Check::MinPages(..) => "min_pages",
            Check::Golden(..) => "golden",
            Check::JsonSchema(..) => "json_schema",
            Check::JsonValue(..) => "json_value",
            Check::FileExists(_) => "file_exists",
            Check::FileCreated(_) => "file_created",
            Check::FileUnchanged(_) => "file_unchanged",
            Check::ChangesWithin(_) => "changes_within",
            Check::FilesMatch(..) => "files_match",
            Check::Command(_) => "command",
            Check::ToolCalled(..) => "tool_called",
            Check::ToolOrder(..) => "tool_order",
            Check::SkillLoaded(_) => "skill_loaded",
            Check::MaxInputTokens(_) => "max_input_tokens",
            Check::MaxOutputTokens(_) => "max_output_tokens",
            Check::Grounded(..) => "grounded",
            Check::AnyOf(_) => "any_of",
            Check::Not(check) => return format!("not_{}", check.name()),
            Check::Unknown { .. } => "unknown",
        }
        .to_owned()
    }

    /// The checks that it is made of, without `Not` and `AnyOf`.
    pub fn leaves(&self) -> Vec<&Check> {
        match self {
            Check::Not(check) => check.leaves(),
            Check::AnyOf(checks) => checks.iter().flat_map(Check::leaves).collect(),
            leaf => vec![leaf],
        }
    }

    /// The one text that it reads, if it is that kind of check.
    pub fn subject(&self) -> Option<Subject> {
        match self {
            Check::Contains(subject, _)
            | Check::Matches(subject, ..)
            | Check::Golden(subject, _)
            | Check::JsonSchema(subject, _)
            | Check::JsonValue(subject, _)
            | Check::Grounded(subject, _) => Some(subject.clone()),
            Check::MinPages(path, _) => Some(Subject::File(path.clone())),
            Check::Not(check) => check.subject(),
            _ => None,
        }
    }

    /// Whether it needs nothing but files, so that it can be a precondition.
    pub fn reads_workspace(&self) -> bool {
        self.leaves().iter().all(|leaf| {
            matches!(leaf, Check::FileExists(_) | Check::FilesMatch(..) | Check::Command(_))
                || matches!(leaf.subject(), Some(Subject::File(_)))
        })
    }
}

/// A line for `sh`. A word in it that is the path of a file of the pack is pointed at a copy of that file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Script {
    pub line: String,
    /// In seconds. The default is the case's.
    pub timeout: Option<u64>,
    /// The status with which it succeeds.
    pub exit_code: u8,
}

impl Script {
    pub fn new(line: &str, timeout: Option<u64>) -> Result<Script, String> {
        if line.trim().is_empty() || line.contains('\0') {
            return Err("there is no command to run".to_owned());
        }
        if timeout.is_some_and(|seconds| !settings::is_timeout(seconds)) {
            return Err("`timeout` must be from 1 second to a week".to_owned());
        }
        Ok(Script { line: line.to_owned(), timeout, exit_code: 0 })
    }
}

/// A command that prepares the workspace.
#[derive(Debug, Clone)]
pub struct Setup {
    pub script: Script,
    /// All of the pack that it can read. These are part of the trial's input.
    pub files: Tree,
}

impl Setup {
    /// `pack` is the pack's files. The command gets evals/fixtures/, the paths that it names and the
    /// files beside those, so that editing a golden or a verifier costs no agent run.
    pub fn new(script: Script, pack: &Tree) -> Setup {
        let words = script.line.split(|c: char| c.is_whitespace() || ";&|<>()=".contains(c));
        let bare =
            words.map(|word| word.replace(['"', '\'', '{', '}'], "").replace("$SKILLGATE_PACK_DIR/", ""));
        let spaced = shlex::split(&script.line).unwrap_or_default();
        let named = bare.chain(spaced).filter_map(|word| files::confine(&word));
        let is_wide = |folder: &str| folder.is_empty() || folder == "evals";
        let mut reach: Vec<String> = named
            .filter(|path| !is_wide(path))
            .map(|path| match path.rsplit_once('/') {
                Some((folder, _)) if pack.get(&path).is_some() && !is_wide(folder) => folder.to_owned(),
                _ => path,
            })
            .collect();
        reach.push("evals/fixtures".to_owned());
        let files = pack.filter(|path, _| {
            files::below(path, super::GOLDENS).is_none()
                && reach.iter().any(|place| files::below(path, place).is_some())
        });
        Setup { script, files }
    }
}

/// Picks out tool calls. Each part that is given must match, so the default matches every call.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Call {
    /// `shell`, `read`, `write`, `search`, `web` or `skill`, which mean the same on every agent; or an
    /// agent's own name, such as `Bash`, which on another agent stands for the tool that does that job.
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

/// The rules for an answer of the form
/// `{"status", "answer", "claims": [{"text", "citations": [{"file", "line"}]}]}`.
/// The skill or the prompt must ask for that form. Cited paths start at the workspace.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Grounding {
    pub status: AnswerStatus,
    /// Each must be on a cited line, in any case, if the status is `answered`.
    pub required_symbols: Vec<String>,
    /// Each must be cited, if the status is `answered`.
    pub required_files: Vec<String>,
    /// Neither the answer nor a claim may hold any of these, in any case.
    pub forbidden_claims: Vec<String>,
}

impl Grounding {
    /// Blank symbols and claims are dropped.
    pub fn new(
        status: AnswerStatus,
        required_symbols: &[String],
        required_files: &[String],
        forbidden_claims: &[String],
    ) -> Result<Grounding, String> {
        let filled = |texts: &[String]| -> Vec<String> {
            texts.iter().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()).collect()
        };
        let confined = filled(required_files)
            .into_iter()
            .map(|path| files::confine(&path).ok_or_else(|| format!("`{path}` leaves the workspace")));
        Ok(Grounding {
            status,
            required_symbols: filled(required_symbols),
            required_files: confined.collect::<Result<_, _>>()?,
            forbidden_claims: filled(forbidden_claims),
        })
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AnswerStatus {
    #[default]
    Answered,
    InsufficientEvidence,
    Refused,
}

impl AnswerStatus {
    pub fn new(name: &str) -> Result<AnswerStatus, String> {
        [AnswerStatus::Answered, AnswerStatus::InsufficientEvidence, AnswerStatus::Refused]
            .into_iter()
            .find(|status| status.name() == name)
            .ok_or_else(|| format!("`{name}` is not answered, insufficient_evidence or refused"))
    }

    pub fn name(self) -> &'static str {
        match self {
            AnswerStatus::Answered => "answered",
            AnswerStatus::InsufficientEvidence => "insufficient_evidence",
            AnswerStatus::Refused => "refused",
        }
    }
}

impl Case {
    /// The settings that it gives for itself.
    pub fn settings(&self) -> Settings {
        let Case { activation, budgets, timeout, .. } = *self;
        Settings { activation, budgets, timeout, judge: self.judge.on_case(), ..Settings::default() }
    }

    /// A digest of all that the case puts in front of an agent. Preconditions look at a copy of the
    /// workspace, so they are no part of it.
    pub fn input_digest(&self) -> Result<String> {
        let given = files::digest_of(&(&self.prompt, self.fixtures.manifest()?));
        self.setup.iter().try_fold(given?, |before, Setup { script, files }| {
            files::digest_of(&(before, &script.line, script.exit_code, files.manifest()?))
        })
    }

    /// Whether code looks at what the agent produced, and not only at whether it produced something.
    /// Checks of an optional file do not count, since there may be nothing for them to read.
    pub fn code_reads_content(&self) -> bool {
        let reads = |leaf: &&Check| match leaf.subject() {
            Some(Subject::File(path)) => !(self.output_optional && self.output.as_ref() == Some(&path)),
            Some(subject) => subject == Subject::Answer,
            None => matches!(leaf, Check::Command(_) | Check::FilesMatch(..) | Check::Unknown { .. }),
        };
        self.checks.iter().any(|check| check.leaves().iter().all(reads))
    }

    /// Whether the case says what the content should be in a way that only a judge can assess.
    pub fn needs_judge(&self) -> bool {
        let described = self.output.is_some() || self.golden.is_some() || !self.expected.is_empty();
        (described || !self.assertions.is_empty() || self.judge.extra_count() > 0)
            && !self.code_reads_content()
    }
}
