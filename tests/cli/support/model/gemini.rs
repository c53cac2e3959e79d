//! The Gemini API.

use serde_json::{Value, json};

use super::{Request, Step};

/// Every turn takes 100 tokens in and 10 out, of which 4 are for thinking.
pub fn chunks(request: &Request, step: Step) -> Vec<Value> {
    let call = |name: &str, args: Value| {
        let id = format!("call_{}", request.results());
        vec![json!({"functionCall": {"id": id, "name": name, "args": args}})]
    };
    let parts = match step {
        Step::Load => call("activate_skill", json!({"name": "greeter"})),
        Step::Run(command) => call("run_shell_command", json!({"command": command})),
        Step::Wait => return chunks(request, Step::Run("true")),
        Step::Open(path) => call("read_file", json!({"file_path": path})),
        Step::Delegate(task) => call("invoke_agent", json!({"agent_name": "generalist", "prompt": task})),
        Step::Call(name) => call(name, json!({})),
        Step::CallWith(name, input) => call(&name.replace("__", "_"), input.parse().unwrap()),
        // A subagent can only end with this tool.
        Step::Say(text) if request.body["tools"].to_string().contains(r#""name":"complete_task""#) => {
            call("complete_task", json!({"result": {"response": text}}))
        }
        // Each word comes by itself, as from a real model.
        Step::Say(text) => text.split_inclusive(' ').map(|word| json!({"text": word})).collect(),
        Step::SayAnd(..) | Step::Choose(_) | Step::Refuse(_) | Step::Hang => unreachable!(),
    };
    let chunk = |part: &Value| json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]});
    let mut chunks: Vec<Value> = parts.iter().map(chunk).collect();
    let last = chunks.last_mut().unwrap();
    last["candidates"][0]["finishReason"] = "STOP".into();
    last["usageMetadata"] = json!({
        "promptTokenCount": 100, "cachedContentTokenCount": 40,
        "candidatesTokenCount": 6, "thoughtsTokenCount": 4, "totalTokenCount": 110,
    });
    chunks
}
