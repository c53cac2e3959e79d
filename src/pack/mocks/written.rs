//! `mocks` and `mock_called` as they are written. The comments go into the JSON Schema of cases.yaml.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::yaml::{self, Spanned};

pub type ByName<T> = BTreeMap<Spanned<String>, T>;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Mocks {
    /// Programs to replace, each with its rules. The first rule that matches a call answers it.
    pub commands: ByName<Vec<Spanned<CommandRule>>>,
    /// MCP servers to replace, each with its tools.
    pub mcp: ByName<ByName<Tool>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CommandRule {
    /// A regular expression for the arguments, joined by spaces.
    pub args: Option<Spanned<String>>,
    /// A regular expression for the standard input.
    pub stdin: Option<Spanned<String>>,
    pub stdout: String,
    pub stderr: String,
    pub exit_code: Option<Spanned<u64>>,
    /// How many calls this rule answers. The default is any number.
    pub times: Option<Spanned<u64>>,
}

/// A list of rules, or a mapping with `rules`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename = "Tool/[rules]")]
#[schemars(rename = "MockTool", transform = or_rules)]
pub struct Tool {
    /// The tool's description, which the model sees.
    pub description: Option<String>,
    /// The JSON Schema of its arguments. The default is made from the rules.
    pub input_schema: Option<Spanned<Value>>,
    /// The first rule that matches a call answers it.
    pub rules: Vec<Spanned<ToolRule>>,
}

fn or_rules(schema: &mut schemars::Schema) {
    let mapping = std::mem::take(schema);
    let rules = serde_json::json!({"type": ["array", "null"]});
    *schema = schemars::json_schema!({
        "anyOf": [mapping, {"allOf": [rules, {"items": {"$ref": "#/$defs/ToolRule"}}]}],
    });
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ToolRule {
    /// Arguments that the call must have.
    pub input: Option<Spanned<Value>>,
    /// Names of arguments, each with a regular expression that it must match.
    pub matches: ByName<Spanned<String>>,
    /// Text or JSON. `{{input.FIELD}}` is replaced with an argument of the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Value>,
    /// The tool fails with this text.
    pub error: Option<Spanned<String>>,
    /// How many calls this rule answers. The default is any number.
    pub times: Option<Spanned<u64>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename = "MockCall/name")]
#[schemars(rename = "MockCall", transform = yaml::or_text)]
pub struct MockCall {
    /// A mocked program, or SERVER.TOOL.
    pub name: Spanned<String>,
    /// A regular expression for a program's arguments, joined by spaces.
    pub args: Option<Spanned<String>>,
    /// A regular expression for a program's standard input.
    pub stdin: Option<Spanned<String>>,
    /// Arguments that a tool's call must have.
    pub input: Option<Spanned<Value>>,
    /// Names of a tool's arguments, each with a regular expression that it must match.
    pub matches: ByName<Spanned<String>>,
    /// The minimum number of calls.
    pub min: Option<u64>,
    /// The maximum number of calls.
    pub max: Option<u64>,
}
