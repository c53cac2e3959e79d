//! evals/cases.yaml as it is written. The comments on the fields go into its JSON Schema.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Match;
use super::checks::written::{Check, Command};
use super::mocks::written::Mocks;
use super::services::Services;
use crate::settings::{Activation, Budgets, JudgeRules, Settings};
use crate::yaml::{self, Spanned};

/// The keys of [`CasesFile`]. The rest of the file's top level is [`Settings`].
pub const OWN_KEYS: [&str; 10] =
    ["schema", "skill", "entry", "mocks", "requires", "env", "skills", "services", "input", "cases"];

pub fn schema() -> schemars::Schema {
    /// The cases of a skillgate pack, with the pack's settings.
    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "only its schema is used")]
    struct Cases {
        #[serde(flatten)]
        file: CasesFile,
        #[serde(flatten)]
        settings: Settings,
    }
    let mut schema = yaml::schema::<Cases>();
    if let Some(keys) = schema.pointer_mut("/properties").and_then(|keys| keys.as_object_mut()) {
        keys.shift_remove("evals");
    }
    if let Some(kinds) = schema.pointer_mut("/$defs").and_then(|kinds| kinds.as_object_mut()) {
        kinds.shift_remove("WrittenEvalPath");
    }
    // In this file `env` takes values too, which the setting of that name does not.
    if let Some(env) = schema.pointer_mut("/properties/env") {
        *env = serde_json::json!({"$ref": "#/$defs/Env"});
    }
    schema
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CasesFile {
    /// The version of this format: 1.
    pub schema: Option<Spanned<u32>>,
    /// The name of the skill that these cases test.
    pub skill: Option<Spanned<String>>,
    /// The command that the script harness runs. The default is scripts/agent_entry.py.
    pub entry: Option<String>,
    /// Programs and MCP servers to replace in every case.
    #[serde(deserialize_with = "yaml::strict")]
    pub mocks: Mocks,
    /// Programs that every case needs. If one is missing, the cases are not scored.
    pub requires: Vec<Spanned<String>>,
    env: Env,
    /// The folders of other skills to stage in every case, from the pack's folder.
    pub skills: Vec<Spanned<String>>,
    /// Programs to run on a loopback port during every trial, by their names.
    pub services: Services,
    pub input: SharedInput,
    pub cases: Vec<Spanned<Case>>,
}

/// A placeholder for `env`. Its items have several shapes, so `surroundings` reads it from the YAML tree.
#[derive(Debug, Default, Deserialize)]
#[serde(transparent)]
struct Env(IgnoredAny);

impl JsonSchema for Env {
    fn schema_name() -> Cow<'static, str> {
        "Env".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let values = serde_json::json!({"type": ["string", "number", "boolean"]});
        schemars::json_schema!({
            "description": "Variables for the agent, `setup` and verifiers: names to pass on, or names with values.",
            "type": ["array", "null"],
            "items": {"type": ["string", "object"], "additionalProperties": values},
        })
    }
}

/// What every case is given.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SharedInput {
    /// Files for the trial's home folder.
    pub home: Vec<Spanned<Fixture>>,
    /// Images to attach to the first prompt, from the pack's folder.
    pub images: Vec<Spanned<String>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Case {
    /// Letters, digits, `-`, `_` and `.`; unique in the pack.
    pub id: Option<Spanned<String>>,
    /// A note for people.
    pub description: Option<String>,
    /// A draft is listed as skipped and does not run.
    pub status: Option<Status>,
    /// What the user says to the agent.
    pub prompt: Option<Spanned<String>>,
    /// A conversation: what the user says, turn by turn. Use it instead of `prompt`, or after it.
    pub turns: Option<Spanned<Vec<Spanned<Turn>>>>,
    /// A model plays the user, and continues after the written turns.
    pub user: Option<Spanned<User>>,
    pub tags: Vec<String>,
    /// False for a prompt on which the skill must not load.
    pub should_trigger: Option<bool>,
    pub activation: Option<Activation>,
    /// If false, the agent cannot start subagents.
    pub subagents: Option<bool>,
    /// True means `activation: observed`.
    pub trigger_mode: Option<bool>,
    pub input: Input,
    /// Whether sandboxed commands may reach the network in this case.
    pub network: Option<bool>,
    /// Programs and MCP servers to replace. These rules are tried before the pack's.
    #[serde(deserialize_with = "yaml::strict")]
    pub mocks: Mocks,
    /// Programs that this case needs. If one is missing, the case is not scored.
    pub requires: Vec<Spanned<String>>,
    env: Env,
    /// The folders of other skills to stage, from the pack's folder.
    pub skills: Vec<Spanned<String>>,
    /// The command that the script harness runs for this case.
    pub entry: Option<String>,
    pub golden: Option<Spanned<Golden>>,
    /// The output file may be missing, and `contains` is only a hint for the judge.
    pub output_optional: Option<bool>,
    /// Text that must be in the file that `golden.output_path` names, or else in the final answer.
    pub contains: Vec<Spanned<String>>,
    /// Text that must not be in the output.
    pub not_contains: Vec<Spanned<String>>,
    /// The minimum number of pages in the output PDF.
    pub min_pages: Option<Spanned<u64>>,
    /// Programs to run on a loopback port during each trial, by their names.
    pub services: Services,
    /// Commands that prepare the workspace before the agent starts.
    pub setup: Vec<Spanned<Command>>,
    /// Code checks that must pass before the agent starts. If one fails, the case is not scored.
    pub preconditions: Vec<Spanned<Check>>,
    /// Code checks. Each item is a mapping with one key, such as `contains`.
    pub checks: Vec<Spanned<Check>>,
    /// A description of a good result, for the judge.
    pub expected: Option<String>,
    /// Statements that the judge must find true.
    pub assertions: Vec<Spanned<String>>,
    pub budgets: Spanned<Budgets>,
    /// Seconds that one trial may take.
    pub timeout: Option<Spanned<u64>>,
    /// The share of this case's trials that must pass. The default is the threshold.
    pub min_pass_rate: Option<Spanned<f64>>,
    pub judge: JudgeRules,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename = "Turn/prompt")]
#[schemars(rename = "Turn", transform = yaml::or_text)]
pub struct Turn {
    /// What the user says in this turn.
    pub prompt: Option<String>,
    /// Code checks of the answer, the calls and the files as they were when this turn ended.
    pub checks: Vec<Spanned<Check>>,
    /// Statements that the judge must find true of the conversation up to the end of this turn.
    pub assertions: Vec<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct User {
    /// What the user wants, with the facts that they know.
    pub goal: Option<String>,
    /// Who the user is, and how they write.
    pub persona: Option<String>,
    /// The maximum number of turns, including the written ones. The default is five more than are written.
    pub max_turns: Option<Spanned<u32>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pinned,
    Draft,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Input {
    pub files: Vec<Spanned<Fixture>>,
    /// Files for the trial's home folder.
    pub home: Vec<Spanned<Fixture>>,
    /// Images to attach to the first prompt, from the pack's folder.
    pub images: Vec<Spanned<String>>,
    /// A missing fixture leaves the case not scored, rather than making the pack invalid.
    pub needs_upload: Option<bool>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename = "Fixture/src")]
#[schemars(rename = "Fixture", transform = yaml::or_text)]
pub struct Fixture {
    /// A file or folder, from the pack's folder.
    pub src: Option<Spanned<String>>,
    /// Where it goes in the workspace, or in the home. The default is its own name. A folder's contents go into `dest`, so `.` unpacks it at the top. A file goes into a `dest` that ends in `/`.
    pub dest: Option<Spanned<String>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Golden {
    /// The file that the agent must write. Without it, the final answer is the output.
    pub output_path: Option<Spanned<String>>,
    /// The expected output, under evals/goldens/.
    pub path: Option<Spanned<String>>,
    /// Accepted for packs of skillgate-ai, and not used.
    pub kind: Option<Kind>,
    /// Compares the output by code. Without it, the golden file is an example for the judge.
    #[serde(rename = "match")]
    pub compare: Option<Match>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Text,
    Json,
    Bytes,
}
