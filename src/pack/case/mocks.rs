//! Programs and MCP servers that a case replaces, and the rules by which they answer.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::{JsonPath, Pattern};

/// A digest of this is stored with evidence, so a field that is added later must be written only when it is set.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Mocks {
    /// Each program's rules. The first that fits a call answers it.
    pub commands: BTreeMap<String, Vec<MockRule>>,
    /// Each MCP server's tools.
    pub servers: BTreeMap<String, BTreeMap<String, MockTool>>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct MockTool {
    pub description: Option<String>,
    /// Without it, one is made from the rules.
    pub input_schema: Option<Value>,
    pub rules: Vec<MockRule>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct MockRule {
    pub when: MockFilter,
    pub reply: MockReply,
    /// How many calls it answers. `None` is any number.
    pub times: Option<u64>,
}

/// Selects calls, for a rule or for a check. Each part that is given must match, so the default matches all.
#[derive(Debug, Clone, Default, Serialize)]
pub struct MockFilter {
    /// Searched for in a program's arguments, joined by spaces.
    pub args: Option<Pattern>,
    /// Searched for in a program's standard input.
    pub stdin: Option<Pattern>,
    /// Arguments that a tool's call must have. Objects may have more keys.
    pub input: Option<Value>,
    /// Each pattern is searched for in one of a tool's arguments. One that is not text is read as JSON text.
    pub fields: Vec<(JsonPath, Pattern)>,
    /// One of a tool's arguments must be missing, or must break this requirement.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unless: Option<(JsonPath, Expected)>,
}

/// A requirement on one argument.
#[derive(Debug, Clone, Serialize)]
pub enum Expected {
    /// One of JSON's types, by its name.
    Type(&'static str),
    Matches(Pattern),
    /// They are compared as text.
    OneOf(Vec<String>),
}

impl std::fmt::Display for Expected {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Expected::Type(name) => write!(f, "the type {name}"),
            Expected::Matches(pattern) => pattern.fmt(f),
            Expected::OneOf(values) => f.write_str(&crate::text::one_line(&values.join(" or "), 200)),
        }
    }
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct MockReply {
    /// A program's stdout, or a tool's result or error. For a tool, `{{input.FIELD}}` in a text is filled in.
    /// What is not text is sent as JSON text.
    pub output: Value,
    pub stderr: String,
    /// For a tool, anything but 0 is an error.
    pub exit_code: u8,
}

impl MockTool {
    /// A schema that accepts any arguments.
    pub(in crate::pack) fn open_schema() -> Value {
        serde_json::json!({"type": "object", "additionalProperties": true})
    }
}

impl Mocks {
    pub fn is_empty(&self) -> bool {
        self.commands.is_empty() && self.servers.is_empty()
    }

    /// Adds the pack's mocks. Its rules are tried after these.
    pub fn inherit(&mut self, shared: Mocks) {
        for (name, rules) in shared.commands {
            self.commands.entry(name).or_default().extend(rules);
        }
        for (server, tools) in shared.servers {
            let own_tools = self.servers.entry(server).or_default();
            for (name, tool) in tools {
                let own = own_tools.entry(name).or_default();
                own.description = own.description.take().or(tool.description);
                own.input_schema = own.input_schema.take().or(tool.input_schema);
                own.rules.extend(tool.rules);
            }
        }
    }

    /// Each tool as `(SERVER, TOOL)`.
    pub fn tools(&self) -> impl Iterator<Item = (&str, &str)> {
        let servers = self.servers.iter();
        servers.flat_map(|(server, tools)| tools.keys().map(move |tool| (server.as_str(), tool.as_str())))
    }

    /// The tool that is named `SERVER.TOOL`.
    pub fn tool(&self, name: &str) -> Option<&MockTool> {
        let (server, tool) = name.split_once('.')?;
        self.servers.get(server)?.get(tool)
    }

    /// Why no program of this name can be mocked.
    pub fn program_name_error(name: &str) -> Option<String> {
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_.+".contains(c));
        if !is_plain || name.len() > 100 || !name.starts_with(char::is_alphanumeric) {
            return Some(format!(
                "`{}` is not a program name without a path or arguments",
                crate::text::one_line(name, 40)
            ));
        }
        if ["sh", "bash", "zsh", "dash", "env"].contains(&name) {
            return Some(format!("`{name}` cannot be mocked, because the agent uses it to start commands"));
        }
        let is_builtin = crate::shell::parse(name).is_ok_and(|parsed| parsed.programs().is_empty());
        is_builtin.then(|| format!("`{name}` cannot be mocked, because it is built into the shell"))
    }

    /// Why no server or tool of this name can be mocked. The agents rewrite other characters, each in its own way.
    pub fn mcp_name_error(name: &str) -> Option<String> {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let is_valid = is_plain && (1..=64).contains(&name.len());
        let shown = crate::text::one_line(name, 40);
        (!is_valid).then(|| format!("`{shown}` is not a name of up to 64 letters, digits, `-` and `_`"))
    }
}

impl MockFilter {
    pub fn matches_all(&self) -> bool {
        let has_input = self.input.as_ref().is_some_and(|input| *input != serde_json::json!({}));
        self.args.is_none()
            && self.stdin.is_none()
            && !has_input
            && self.fields.is_empty()
            && self.unless.is_none()
    }
}
