//! Adds the calls that only the logs show: those of subagents, and each look at an image.
//!
//! The logs are read after the turn. So a subagent's calls cannot stop a trial early, and a command that it
//! leaves running is missing.

use serde_json::Value;

use super::log::Log;
use super::{patches, stream};
use crate::agent::json::{items, string};
use crate::agent::outage::Cause;
use crate::agent::trace::{Subagent, Trace};
use crate::harness::Harness;
use crate::record::ToolCall;
use crate::text;

/// What one log shows.
#[derive(Default)]
struct Thread {
    /// Its calls, each with its start time.
    calls: Vec<(u64, ToolCall)>,
    /// The last thing that it said.
    report: String,
    /// Why its last turn failed.
    error: Option<String>,
}

pub fn add(logs: &[Log], trace: &mut Trace) {
    let is_logged = |started: &Subagent| logs.iter().any(|log| log.thread == started.id && has_items(log));
    if !trace.subagents.iter().all(is_logged) {
        trace.note_hidden_subagent(Harness::Codex);
    }
    let mut calls = Vec::new();
    for log in logs {
        let Some(name) = &log.subagent else { continue };
        let thread = Thread::read(log);
        trace.usage = trace.usage.plus(log.usage().unwrap_or_default());
        if let Some(said) = &thread.error {
            // The agent goes on without that work, and reports success.
            trace.note_outage(Cause::of_message(said).outage(Harness::Codex, said));
        }
        let started = trace.subagents.iter().find(|started| started.id == log.thread);
        if let Some(spawn) = started.and_then(|started| trace.calls.get_mut(started.call?)) {
            spawn.target.clone_from(name);
            spawn.output = thread.report;
        }
        calls.extend(thread.calls);
    }
    let mut own = logs.iter().find(|log| log.subagent.is_none()).map(Thread::read).unwrap_or_default();
    calls.extend(own.calls.extract_if(.., |(_, call)| call.name == "view_image"));
    insert_by_time(calls, &own, trace);
}

/// Older versions log only what passed between the agent and its model.
fn has_items(log: &Log) -> bool {
    let has_calls = log.payloads().any(|payload| !payload["call_id"].is_null());
    !has_calls || log.payloads().any(|payload| payload["type"] == "item_completed")
}

/// Puts each call before the first of the agent's own that started later.
fn insert_by_time(mut calls: Vec<(u64, ToolCall)>, own: &Thread, trace: &mut Trace) {
    let is_logged = |call: &ToolCall| call.name != "collab_tool_call";
    let places: Vec<usize> =
        (trace.calls_before_turn()..trace.calls.len()).filter(|at| is_logged(&trace.calls[*at])).collect();
    let end = trace.calls.len();
    calls.sort_by_key(|(time, _)| *time);
    for (inserted, (time, call)) in calls.into_iter().enumerate() {
        let earlier = own.calls.iter().filter(|(started, _)| *started <= time).count();
        trace.insert(places.get(earlier).unwrap_or(&end) + inserted, call);
    }
}

impl Thread {
    fn read(log: &Log) -> Thread {
        let mut thread = Thread::default();
        for payload in log.payloads() {
            if payload["type"] == "task_complete" {
                string(&payload["last_agent_message"]).clone_into(&mut thread.report);
                thread.error = payload["error"]["message"].as_str().map(str::to_owned);
            } else if payload["type"] == "item_completed"
                && let Some(call) = call(&payload["item"])
            {
                let time = payload["started_at_ms"].as_u64().unwrap_or(u64::MAX);
                thread.calls.push((time, ToolCall { subagent: log.subagent.clone(), ..call }));
            }
        }
        thread
    }
}

fn call(logged: &Value) -> Option<ToolCall> {
    let mut trace = Trace::default();
    stream::read_item(&as_in_stream(logged)?, true, &mut trace);
    trace.calls.pop()
}

/// An item of the log, in the form that the stream uses. `None` if it is not a tool call.
fn as_in_stream(logged: &Value) -> Option<Value> {
    let mut item = logged.as_object()?.clone();
    let kind = match string(&logged["type"]) {
        "CommandExecution" => {
            let words: Vec<_> = items(&logged["command"]).iter().map(string).map(text::shell_word).collect();
            item.insert("command".to_owned(), words.join(" ").into());
            "command_execution"
        }
        "FileChange" => {
            item.insert("changes".to_owned(), patches::changes(logged).into());
            "file_change"
        }
        "ImageView" => {
            let address = reqwest::Url::parse(string(&logged["path"]));
            if let Some(path) = address.ok().and_then(|address| address.to_file_path().ok()) {
                item.insert("path".to_owned(), path.to_string_lossy().into());
            }
            "view_image"
        }
        "SubAgentActivity" if logged["kind"] == "started" => {
            item.insert("tool".to_owned(), "spawn_agent".into());
            "collab_tool_call"
        }
        "McpToolCall" => "mcp_tool_call",
        "WebSearch" => "web_search",
        _ => return None,
    };
    item.insert("type".to_owned(), kind.into());
    Some(item.into())
}
