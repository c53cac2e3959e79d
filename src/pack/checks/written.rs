//! The items of `checks` as they are written. The comments go into the JSON Schema of cases.yaml.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::pack::mocks::written::MockCall;
use crate::pack::{AnswerStatus, Order};
use crate::yaml::{self, Spanned};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    /// The output contains each of these texts.
    Contains(Vec<Contains>),
    /// The output contains none of these texts.
    NotContains(Vec<Contains>),
    /// Each regular expression matches.
    Matches(Vec<Matches>),
    MinPages(u64),
    /// The output is JSON that matches a schema.
    JsonSchema(Schema),
    /// The output is JSON with a value at a path.
    JsonValue(Vec<JsonValue>),
    /// Each file, folder or glob matches a file at the end of the trial.
    FileExists(Vec<String>),
    /// Each file, folder or glob matches a file that the agent created.
    FileCreated(Vec<String>),
    /// Each file, folder or glob existed at the start, and did not change.
    FileUnchanged(Vec<String>),
    /// The only files and folders that the agent may change.
    ChangesWithin(Vec<String>),
    /// A regular expression matches in some file of a glob.
    FilesMatch(FilesMatch),
    /// A command that must exit with status 0 in a copy of the workspace.
    Command(Command),
    /// The agent made each of these calls.
    ToolCalled(Vec<Call>),
    /// The agent made these calls in order.
    ToolOrder(ToolOrder),
    /// The mocks got each of these calls.
    MockCalled(Vec<MockCall>),
    /// Each of these skills loaded.
    SkillLoaded(Vec<String>),
    MaxInputTokens(u64),
    MaxOutputTokens(u64),
    /// The output is an answer whose claims cite lines that support them.
    Grounded(Grounded),
    /// At least one of these checks passes.
    AnyOf(Vec<Spanned<Check>>),
    /// None of these checks passes.
    Not(Vec<Spanned<Check>>),
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename = "Contains/text")]
#[schemars(rename = "Contains", transform = yaml::or_text)]
pub struct Contains {
    pub text: String,
    pub ignore_case: bool,
    /// A file, or `answer`, `trace`, `created_paths` or `service:NAME`. The default is the output.
    #[serde(rename = "in")]
    pub within: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename = "Matches/pattern")]
#[schemars(rename = "Matches", transform = yaml::or_text)]
pub struct Matches {
    pub pattern: String,
    /// Any of i, m, s and x.
    pub flags: String,
    /// The minimum number of matches.
    pub min: Option<u64>,
    /// The maximum number of matches.
    pub max: Option<u64>,
    /// A file, or `answer`, `trace`, `created_paths` or `service:NAME`. The default is the output.
    #[serde(rename = "in")]
    pub within: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename = "Schema/schema")]
#[schemars(rename = "Schema", transform = yaml::or_text)]
pub struct Schema {
    /// The schema itself, or the path of a JSON file in the pack.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Value>,
    /// A file, or `answer`. The default is the output.
    #[serde(rename = "in")]
    pub within: Option<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename = "JsonValue/path")]
#[schemars(rename = "JsonValue", transform = yaml::or_text)]
pub struct JsonValue {
    /// Such as `$.rows[0].total`.
    pub path: String,
    /// Any JSON value. Without it, the path only has to exist.
    #[serde(deserialize_with = "even_if_null", skip_serializing_if = "Option::is_none")]
    pub equals: Option<Value>,
    /// How far each number may be from the one in `equals`.
    pub tolerance: Option<f64>,
    /// A file, or `answer`. The default is the output.
    #[serde(rename = "in")]
    pub within: Option<String>,
}

fn even_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FilesMatch {
    pub glob: String,
    pub pattern: String,
    /// Any of i, m, s and x.
    pub flags: String,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename = "Command/run")]
#[schemars(rename = "Command", transform = yaml::or_text)]
pub struct Command {
    /// A command line for sh.
    pub run: String,
    /// In seconds. The default is the case's.
    pub timeout: Option<u64>,
    /// The status with which it must exit.
    pub exit_code: u64,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename = "Call/tool")]
#[schemars(rename = "Call", transform = yaml::or_text)]
pub struct Call {
    /// shell, read, write, search, web, skill, or an agent's own name for a tool. The default is any tool.
    pub tool: Option<String>,
    /// A regular expression for the command, path, query or skill.
    pub target: Option<String>,
    /// A regular expression for the arguments, as JSON text.
    pub input: Option<String>,
    /// Arguments that the call must have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args: Option<Value>,
    /// The minimum number of calls.
    pub min: Option<u64>,
    /// The maximum number of calls.
    pub max: Option<u64>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ToolOrder {
    pub calls: Vec<Call>,
    pub rule: Option<Order>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename = "Grounded/status")]
#[schemars(rename = "Grounded", transform = yaml::or_text)]
pub struct Grounded {
    /// The status that the answer must have. The default is `answered`.
    pub status: Option<AnswerStatus>,
    /// Each of these texts must be on a cited line.
    pub required_symbols: Vec<String>,
    /// Each of these files must be cited.
    pub required_files: Vec<String>,
    /// The answer must not contain any of these texts.
    pub forbidden_claims: Vec<String>,
    /// A file, or `answer`. The default is the output.
    #[serde(rename = "in")]
    pub within: Option<String>,
}
