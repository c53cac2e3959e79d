//! The part of MCP that a server of fixed tools needs: four methods, as lines of JSON-RPC.
//!
//! The crate `rmcp` is not used, because it takes about 24 seconds to build and we need so little of it.
//! A client that cannot fall back from `server/discover` to `initialize` would need more.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::log::{self, Log, MockError};
use crate::pack::MockTool;
use crate::record::MockKind;

/// The protocol versions that begin with `initialize`. A newer client falls back to these when
/// `server/discover` is refused.
const VERSIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

pub struct Server<'a> {
    pub name: &'a str,
    pub tools: &'a BTreeMap<String, MockTool>,
}

impl Server<'_> {
    /// `None` for a notification, which gets no reply.
    pub fn respond(&self, message: &Value, log: &mut Log) -> Result<Option<Value>, MockError> {
        let Some(method) = message["method"].as_str() else {
            return Err(format!("the server `{}` got a line that is not a request", self.name));
        };
        let Some(id) = message.get("id") else { return Ok(None) };
        let parameters = &message["params"];
        let result = match method {
            "initialize" => self.introduce(&parameters["protocolVersion"]),
            "ping" => json!({}),
            "tools/list" => json!({"tools": self.tools.iter().map(describe).collect::<Value>()}),
            "tools/call" => self.call(parameters, log)?,
            _ => {
                let error = json!({"code": -32601, "message": "Method not found"});
                return Ok(Some(json!({"jsonrpc": "2.0", "id": id, "error": error})));
            }
        };
        Ok(Some(json!({"jsonrpc": "2.0", "id": id, "result": result})))
    }

    fn introduce(&self, wanted: &Value) -> Value {
        let version = VERSIONS.into_iter().find(|version| wanted == version).unwrap_or(VERSIONS[0]);
        json!({
            "protocolVersion": version,
            "capabilities": {"tools": {}},
            "serverInfo": {"name": self.name, "version": "1"},
        })
    }

    fn call(&self, parameters: &Value, log: &mut Log) -> Result<Value, MockError> {
        let tool = parameters["name"].as_str().unwrap_or_default();
        let input = match &parameters["arguments"] {
            Value::Null => "{}".to_owned(),
            arguments => arguments.to_string(),
        };
        let place = log.add(MockKind::Mcp, &format!("{}.{tool}", self.name), input)?;
        let rules = self.tools.get(tool).map_or(&[][..], |tool| &tool.rules);
        let reply = log.answer(place, rules)?.ok_or("a rule of a tool asks for stdin")?;
        Ok(json!({"content": [{"type": "text", "text": reply.output}], "isError": reply.exit_code != 0}))
    }
}

fn describe((name, tool): (&String, &MockTool)) -> Value {
    let description = tool.description.clone().unwrap_or_else(|| name.replace(['_', '-'], " "));
    let schema = tool.input_schema.clone().unwrap_or_else(|| schema_from_rules(tool));
    json!({"name": name, "description": description, "inputSchema": schema})
}

/// The schema has the names and the types of the arguments. It has none of their values, which would show the
/// rules to the agent.
fn schema_from_rules(tool: &MockTool) -> Value {
    let mut properties = Map::new();
    for (name, value) in tool.rules.iter().filter_map(|rule| rule.when.input.as_ref()?.as_object()).flatten()
    {
        let schema = type_of(value);
        let known = properties.entry(name).or_insert_with(|| schema.clone());
        if *known != schema {
            *known = json!({});
        }
    }
    for rule in &tool.rules {
        let matched = rule.when.fields.iter().map(|(path, _)| path.clone());
        for path in matched.chain(log::template_fields(&rule.reply)) {
            if let Some(name) = path.steps.first() {
                properties.entry(name).or_insert_with(|| json!({}));
            }
        }
    }
    json!({"type": "object", "properties": properties, "additionalProperties": true})
}

fn type_of(value: &Value) -> Value {
    match value {
        Value::Null => json!({}),
        Value::Bool(_) => json!({"type": "boolean"}),
        Value::Number(_) => json!({"type": "number"}),
        Value::String(_) => json!({"type": "string"}),
        Value::Array(items) => json!({"type": "array", "items": items.first().map_or(json!({}), type_of)}),
        Value::Object(fields) => {
            let properties: Value =
                fields.iter().map(|(name, value)| (name.clone(), type_of(value))).collect();
            json!({"type": "object", "properties": properties, "additionalProperties": true})
        }
    }
}
