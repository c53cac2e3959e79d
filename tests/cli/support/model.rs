//! A scripted model on loopback, for the real agents. It speaks each of `APIS`.
//!
//! It keeps no state: the prompt picks the script, and the number of tool results so far picks the step.

mod chat;
mod gemini;

use std::sync::{Arc, Mutex};

use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, Method, Uri};
use axum::response::Response;
use regex::Regex;
use serde_json::{Value, json};

use super::ballot::choose;

/// What the model's stand-in for a login server gives for a refresh token.
pub const RENEWED_TOKEN: &str = "made-up-renewed-token";

/// Gives the events of the reply in which the model takes a step.
type Api = fn(&Request, Step) -> Vec<Value>;

/// By how the path of a request ends.
const APIS: &[(&str, Api)] = &[
    ("/messages", messages),
    ("/responses", responses),
    ("/chat/completions", chat::chunks),
    (":streamGenerateContent", gemini::chunks),
];

#[derive(Debug, Clone, Copy)]
pub enum Step<'a> {
    /// Loads the skill `greeter` as that agent's models do.
    Load,
    Run(&'a str),
    /// Reads a file with the agent's own tool for that.
    Open(&'a str),
    /// Calls the tool with this name, with no arguments.
    Call(&'a str),
    /// Starts a subagent with this task. The task picks the subagent's script, so that must come first.
    Delegate(&'a str),
    /// Waits for Codex's subagent. Claude Code has waited already, and runs an empty command.
    Wait,
    /// Calls a tool by its name, with this JSON.
    CallWith(&'a str, &'a str),
    Say(&'a str),
    /// Says this, and takes the other step in the same message. Only for Claude Code.
    SayAnd(&'a str, &'a Step<'a>),
    /// Answers a judge's questions, each with the first of these options that it has.
    Choose(&'a [&'a str]),
    /// Fails with this status.
    Refuse(u16),
    Hang,
}

#[derive(Debug, Clone)]
pub struct Request {
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Request {
    pub fn has(&self, text: &str) -> bool {
        self.body.to_string().contains(text)
    }

    /// Like `has`, but a task that this agent gave to a subagent does not count.
    fn was_told(&self, text: &str) -> bool {
        let given = [
            format!(r#""prompt":"{text}""#),
            format!(r#"\"prompt\":\"{text}\""#),
            format!(r#"\"message\":\"{text}\""#),
        ];
        let body = self.body.to_string();
        body.contains(text) && !given.iter().any(|task| body.contains(task))
    }

    pub fn key(&self) -> &str {
        let header =
            ["x-api-key", "x-goog-api-key", "authorization"].iter().find_map(|name| self.headers.get(*name));
        header.map_or("", |value| value.to_str().unwrap().trim_start_matches("Bearer "))
    }

    fn api(&self) -> Option<Api> {
        APIS.iter().find(|(end, _)| self.path.ends_with(end)).map(|(_, api)| *api)
    }

    fn results(&self) -> usize {
        let text = self.body.to_string();
        let marks = [
            r#""type":"tool_result""#,
            r#""type":"function_call_output""#,
            r#""type":"custom_tool_call_output""#,
            r#""role":"tool""#,
            r#""functionResponse":"#,
        ];
        marks.iter().map(|mark| text.matches(mark).count()).sum()
    }
}

pub struct Model {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    _runtime: tokio::runtime::Runtime,
}

impl Model {
    /// Each script goes with the text of a prompt. Its last step repeats.
    pub fn new(scripts: &'static [(&'static str, &'static [Step<'static>])]) -> Model {
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let seen = Arc::clone(&requests);
        let handle = async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
            let body = serde_json::from_str(&body).unwrap_or_default();
            let request = Request { path: uri.path().to_owned(), headers, body };
            match &*request.path {
                "/ping" => return reply(200, "text/plain", "pong".to_owned()),
                "/token" => return as_json(200, &json!({"access_token": RENEWED_TOKEN})),
                "/copilot_internal/user" => {
                    return as_json(200, &json!({"login": "ada", "chat_enabled": true}));
                }
                "/models" => return as_json(200, &chat::copilot_models()),
                // Codex tries a WebSocket first, and on this status falls back at once.
                _ if request.headers.contains_key("upgrade") => return as_json(426, &json!({})),
                _ if method != Method::POST || request.api().is_none() => return as_json(404, &json!({})),
                _ => seen.lock().unwrap().push(request.clone()),
            }
            let script = scripts.iter().find(|(prompt, _)| request.was_told(prompt));
            let steps = script.map_or(&[Step::Say("No script fits.")][..], |(_, steps)| steps);
            match steps[request.results().min(steps.len() - 1)] {
                Step::Hang => std::future::pending().await,
                Step::Refuse(status) => refusal(status),
                step => stream(&request.api().unwrap()(&request, step)),
            }
        };
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let router = axum::Router::new().fallback(handle).layer(DefaultBodyLimit::disable());
        runtime.spawn(axum::serve(listener, router).into_future());
        Model { url, requests, _runtime: runtime }
    }

    /// The requests for a turn since this was last called.
    pub fn take(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

fn reply(status: u16, kind: &str, body: String) -> Response<String> {
    Response::builder().status(status).header("content-type", kind).body(body).unwrap()
}

fn as_json(status: u16, body: &Value) -> Response<String> {
    reply(status, "application/json", body.to_string())
}

fn refusal(status: u16) -> Response<String> {
    let mut refusal = as_json(status, &json!({"type": "error", "error": {"message": "Refused."}}));
    // Some agents would otherwise wait for a minute in all.
    refusal.headers_mut().insert("retry-after", 1.into());
    refusal
}

fn stream(events: &[Value]) -> Response<String> {
    let frame = |event: &Value| match (event.as_str(), event["type"].as_str()) {
        (Some(text), _) => format!("data: {text}\n\n"),
        (None, Some(kind)) => format!("event: {kind}\ndata: {event}\n\n"),
        (None, None) => format!("data: {event}\n\n"),
    };
    reply(200, "text/event-stream", events.iter().map(frame).collect())
}

/// Every turn takes 100 tokens in and 10 out.
fn messages(request: &Request, step: Step) -> Vec<Value> {
    // A subagent's ids must differ from its parent's, and those of a turn from the last turn's.
    let said = request.body["messages"].as_array().map_or(0, Vec::len);
    let turn = format!("{}_{said}_{}", request.results(), request.body["system"].to_string().len());
    let call = |name: &str, input: Value| {
        let block = json!({"type": "tool_use", "id": format!("toolu_{turn}"), "name": name, "input": {}});
        (block, json!({"type": "input_json_delta", "partial_json": input.to_string()}), "tool_use")
    };
    let (block, delta, stop) = match step {
        Step::SayAnd(text, next) => {
            let mut events = messages(request, Step::Say(text));
            events.truncate(4);
            for mut event in messages(request, *next).into_iter().skip(1) {
                if let Some(index) = event.get_mut("index") {
                    *index = 1.into();
                }
                events.push(event);
            }
            return events;
        }
        Step::Load => call("Skill", json!({"skill": "greeter"})),
        Step::Open(path) => call("Read", json!({"file_path": path})),
        Step::Choose(wanted) => {
            call("StructuredOutput", choose(&request.body["tools"][0]["input_schema"], wanted))
        }
        Step::Call(name) => call(name, json!({})),
        Step::Delegate(task) => {
            call("Agent", json!({"description": "Help", "prompt": task, "subagent_type": "general-purpose"}))
        }
        Step::Wait => call("Bash", json!({"command": "true"})),
        Step::CallWith(name, input) => call(name, input.parse().unwrap()),
        Step::Run(command) => call("Bash", json!({"command": command})),
        Step::Say(text) => {
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), "end_turn")
        }
        Step::Refuse(_) | Step::Hang => unreachable!(),
    };
    let message = json!({
        "id": format!("msg_{turn}"), "type": "message", "role": "assistant", "model": request.body["model"],
        "content": [], "usage": {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 1},
    });
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 10}}),
        json!({"type": "message_stop"}),
    ]
}

fn responses(request: &Request, step: Step) -> Vec<Value> {
    let id = format!("call_{}", request.results());
    let run = |command: &str| {
        // Left to its default, a command that is slow on a busy machine would be reported unfinished.
        let arguments = json!({"cmd": command, "yield_time_ms": 30_000});
        if request.body["tools"].is_array() {
            json!({"type": "function_call", "call_id": id, "name": "exec_command", "arguments": arguments.to_string()})
        } else {
            // Most of Codex's models call their tools from JavaScript.
            let code = format!("text(await tools.exec_command({arguments}))");
            json!({"type": "custom_tool_call", "call_id": id, "name": "exec", "input": code})
        }
    };
    let collaborate = |name: &str, arguments: Value| {
        json!({
            "type": "function_call", "call_id": id, "namespace": "collaboration", "name": name,
            "arguments": arguments.to_string(),
        })
    };
    let item = match step {
        Step::Delegate(task) => {
            collaborate("spawn_agent", json!({"task_name": "helper", "message": task, "fork_turns": "none"}))
        }
        Step::Wait => collaborate("wait_agent", json!({"timeout_ms": 120_000})),
        Step::CallWith(name, input) => {
            let code = format!("text(await tools.{name}({input}))");
            json!({"type": "custom_tool_call", "call_id": id, "name": "exec", "input": code})
        }
        Step::Load => run(&format!("cat {}", listed_skill(&request.body.to_string()))),
        Step::Open(path) => run(&format!("cat {path}")),
        Step::Run(command) => run(command),
        Step::Call(name) => json!({"type": "function_call", "call_id": id, "name": name, "arguments": "{}"}),
        Step::Choose(wanted) => {
            let chosen = choose(&request.body["text"]["format"]["schema"], wanted);
            return responses(request, Step::Say(&chosen.to_string()));
        }
        Step::Say(text) => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
        Step::SayAnd(..) | Step::Refuse(_) | Step::Hang => unreachable!(),
    };
    let usage = json!({"input_tokens": 100, "output_tokens": 10, "total_tokens": 110});
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]
}

/// The file of the first `greeter` that Codex lists. It may start at `rN`, from a table of roots.
fn listed_skill(request: &str) -> String {
    let first = |pattern: &str| Some(Regex::new(pattern).unwrap().captures(request)?[1].to_owned());
    let listed =
        first(r"file: ([^ ]*/greeter/SKILL.md)").unwrap_or("/not/listed/greeter/SKILL.md".to_owned());
    let (start, rest) = listed.split_once('/').unwrap();
    format!("{}/{rest}", first(&format!("`{start}` = `([^`]+)`")).unwrap_or_default())
}
