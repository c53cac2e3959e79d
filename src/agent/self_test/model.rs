//! A model on loopback that asks for some shell commands, one after another.
//!
//! It implements the API of each agent. The number of results in a request picks the command.

use std::io;

use axum::Json;
use axum::http::header::CONTENT_TYPE;
use axum::routing::post;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::agent::json::items;

/// No provider has a model of this name, so a request that reaches a real provider is refused and costs
/// nothing.
pub const NAME: &str = "skillgate-self-test";
const ANSWER: &str = "Done.";

/// Dropping it stops the server.
pub struct ScriptedModel {
    pub url: String,
    server: JoinHandle<io::Result<()>>,
}

impl ScriptedModel {
    pub async fn start(commands: Vec<&'static str>) -> io::Result<ScriptedModel> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let route = |reply: fn(&Value, &[&str]) -> Vec<Value>| {
            let commands = commands.clone();
            post(async move |Json(request): Json<Value>| {
                let frames: Vec<String> = reply(&request, &commands).iter().map(frame).collect();
                ([(CONTENT_TYPE, "text/event-stream")], frames.concat())
            })
        };
        let router = axum::Router::new()
            .route("/v1/messages", route(messages))
            .route("/v1/responses", route(responses))
            .route("/v1/chat/completions", route(chat))
            .route("/v1beta/models/{method}", route(gemini));
        Ok(ScriptedModel { url, server: tokio::spawn(axum::serve(listener, router).into_future()) })
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        self.server.abort();
    }
}

fn frame(event: &Value) -> String {
    match (event.as_str(), event["type"].as_str()) {
        (Some(text), _) => format!("data: {text}\n\n"),
        (None, Some(kind)) => format!("event: {kind}\ndata: {event}\n\n"),
        (None, None) => format!("data: {event}\n\n"),
    }
}

fn offers(request: &Value, tool: &str) -> bool {
    items(&request["tools"])
        .iter()
        .any(|offered| offered["name"] == tool || offered["function"]["name"] == tool)
}

fn messages(request: &Value, commands: &[&str]) -> Vec<Value> {
    let blocks = items(&request["messages"]).iter().flat_map(|message| items(&message["content"]));
    let done = blocks.filter(|block| block["type"] == "tool_result").count();
    let (block, delta, stop_reason) = match commands.get(done) {
        Some(command) if offers(request, "Bash") => (
            json!({"type": "tool_use", "id": format!("toolu_{done}"), "name": "Bash", "input": {}}),
            json!({"type": "input_json_delta", "partial_json": json!({"command": command}).to_string()}),
            "tool_use",
        ),
        _ => (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": ANSWER}), "end_turn"),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({
        "id": format!("msg_{done}"), "type": "message", "role": "assistant", "model": NAME,
        "content": [], "usage": usage,
    });
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn responses(request: &Value, commands: &[&str]) -> Vec<Value> {
    let done = items(&request["input"]).iter().filter(|item| item["type"] == "function_call_output").count();
    let id = format!("call_{done}");
    let item = match commands.get(done) {
        Some(command) if offers(request, "exec_command") => {
            // Left to its default, a command that is slow on a busy machine would be reported unfinished.
            let arguments = json!({"cmd": command, "yield_time_ms": 30_000}).to_string();
            json!({"type": "function_call", "call_id": id, "name": "exec_command", "arguments": arguments})
        }
        _ => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]})
        }
    };
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": {"id": id}}),
    ]
}

fn chat(request: &Value, commands: &[&str]) -> Vec<Value> {
    let done = items(&request["messages"]).iter().filter(|message| message["role"] == "tool").count();
    let (delta, finish_reason) = match commands.get(done) {
        Some(command) if offers(request, "bash") => {
            let arguments = json!({"command": command, "description": "Test"}).to_string();
            let function = json!({"name": "bash", "arguments": arguments});
            let call =
                json!({"index": 0, "id": format!("call_{done}"), "type": "function", "function": function});
            (json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
        }
        _ => (json!({"role": "assistant", "content": ANSWER}), "stop"),
    };
    let chunk = |choice: Value| {
        json!({
            "id": format!("chat_{done}"), "object": "chat.completion.chunk", "created": 0, "model": NAME,
            "choices": [choice],
        })
    };
    vec![
        chunk(json!({"index": 0, "delta": delta, "finish_reason": null})),
        chunk(json!({"index": 0, "delta": {}, "finish_reason": finish_reason})),
        "[DONE]".into(),
    ]
}

fn gemini(request: &Value, commands: &[&str]) -> Vec<Value> {
    let parts = items(&request["contents"]).iter().flat_map(|content| items(&content["parts"]));
    let done = parts.filter(|part| part["functionResponse"].is_object()).count();
    let part = match commands.get(done) {
        Some(command) => {
            let id = format!("call_{done}");
            json!({"functionCall": {"id": id, "name": "run_shell_command", "args": {"command": command}}})
        }
        None => json!({"text": ANSWER}),
    };
    vec![json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]})]
}
