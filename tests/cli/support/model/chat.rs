//! OpenAI's chat completions. Several agents speak it, so the tools' names are taken from the request.

use serde_json::{Value, json};

use super::{Request, Step};
use crate::support::ballot::choose;

/// What GitHub offers to a Copilot that is signed in.
pub fn copilot_models() -> Value {
    let limits = json!({"max_prompt_tokens": 128_000, "max_context_window_tokens": 128_000});
    let supports = json!({"tool_calls": true, "streaming": true});
    json!({"data": [{
        "id": "gpt-5.4", "name": "GPT", "model_picker_enabled": true, "policy": {"state": "enabled"},
        "supported_endpoints": ["/chat/completions"],
        "capabilities": {"type": "chat", "family": "gpt-5.4", "supports": supports, "limits": limits},
    }]})
}

/// Every turn takes 100 tokens in and 10 out.
pub fn chunks(request: &Request, step: Step) -> Vec<Value> {
    let delta = match step {
        Step::Load => call(request, &["skill"], json!({"skill": "greeter", "name": "greeter"})),
        Step::Run(command) => call(request, &["bash"], json!({"command": command, "description": "Run"})),
        Step::Wait => return chunks(request, Step::Run("true")),
        Step::Open(path) => call(request, &["view", "read"], json!({"path": path, "filePath": path})),
        Step::Delegate(task) => {
            let arguments = json!({
                "description": "Help", "prompt": task, "name": "helper",
                "agent_type": "general-purpose", "subagent_type": "general",
            });
            call(request, &["task"], arguments)
        }
        Step::Call(name) => return chunks(request, Step::CallWith(name, "{}")),
        Step::CallWith(name, input) => tool_call(request, &own_name(request, name), input),
        Step::Say(text) => json!({"role": "assistant", "content": text}),
        Step::Choose(wanted) => {
            let instructions = request.body["messages"][0]["content"].as_str().unwrap();
            let (_, rest) = instructions.split_once("this schema:\n").unwrap();
            let schema: Value = rest.lines().next().unwrap().parse().unwrap();
            json!({"role": "assistant", "content": choose(&schema, wanted).to_string()})
        }
        Step::SayAnd(..) | Step::Refuse(_) | Step::Hang => unreachable!(),
    };
    let finish_reason = if delta["tool_calls"].is_array() { "tool_calls" } else { "stop" };
    let chunk = |choices: Value, usage: Value| {
        json!({
            "id": format!("chat_{}", id(request)), "object": "chat.completion.chunk", "created": 0,
            "model": request.body["model"], "choices": choices, "usage": usage,
        })
    };
    let usage = json!({
        "prompt_tokens": 100, "prompt_tokens_details": {"cached_tokens": 40},
        "completion_tokens": 10, "total_tokens": 110,
    });
    vec![
        chunk(json!([{"index": 0, "delta": delta, "finish_reason": null}]), Value::Null),
        chunk(json!([{"index": 0, "delta": {}, "finish_reason": finish_reason}]), Value::Null),
        chunk(json!([]), usage),
        "[DONE]".into(),
    ]
}

/// A subagent's ids must differ from its parent's.
fn id(request: &Request) -> String {
    format!("{}_{}", request.results(), request.body["messages"].to_string().len())
}

fn offered(request: &Request) -> impl Iterator<Item = &Value> {
    request.body["tools"].as_array().into_iter().flatten().map(|tool| &tool["function"])
}

/// Calls the first of these tools that is on offer, with those of the arguments that it takes.
fn call(request: &Request, names: &[&str], mut arguments: Value) -> Value {
    let Some(tool) = offered(request).find(|tool| names.iter().any(|name| tool["name"] == *name)) else {
        return tool_call(request, names[0], &arguments.to_string());
    };
    arguments.as_object_mut().unwrap().retain(|key, _| tool["parameters"]["properties"].get(key).is_some());
    tool_call(request, tool["name"].as_str().unwrap(), &arguments.to_string())
}

/// This agent's name for `mcp__SERVER__TOOL`. Any other name stays as it is.
fn own_name(request: &Request, name: &str) -> String {
    let plain = name.trim_start_matches("mcp__");
    let mut spellings = ["-", "_"].into_iter().map(|joint| plain.replace("__", joint));
    let found = spellings.find(|spelling| offered(request).any(|tool| tool["name"] == **spelling));
    found.unwrap_or_else(|| name.to_owned())
}

fn tool_call(request: &Request, name: &str, arguments: &str) -> Value {
    let function = json!({"name": name, "arguments": arguments});
    let call =
        json!({"index": 0, "id": format!("call_{}", id(request)), "type": "function", "function": function});
    json!({"role": "assistant", "tool_calls": [call]})
}
