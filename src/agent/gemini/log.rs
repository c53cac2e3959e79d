//! Adds what Gemini CLI's stream leaves out and its session's log has: exit codes, what reads and
//! searches showed, attached files, and the calls of subagents.

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Value, json};
use walkdir::WalkDir;

use super::stream;
use crate::agent::agent_files::{check_log_size, log_entries};
use crate::agent::json::{items, string};
use crate::agent::outage::{Cause, unavailable};
use crate::agent::trace::Trace;
use crate::harness::{GEMINI, Harness, ToolKind};
use crate::record::{Tool, ToolCall, Usage};

/// The tool with which a subagent returns its report.
const REPORT_TOOL: &str = "complete_task";

/// One session. Its file gets a new line for a message each time that the message changes.
#[derive(Default)]
struct Log {
    /// Its calls in order, each as it was when it ended.
    calls: Vec<Value>,
    /// The files that were attached to its prompts.
    attached: Vec<Attachment>,
    model: Option<String>,
    /// What each reply of the model used, by its id.
    replies: HashMap<String, Usage>,
}

/// A file that a prompt named after an `@`.
#[derive(PartialEq)]
struct Attachment {
    /// The id of the prompt.
    message: String,
    path: String,
    text: String,
}

/// `folder` is the trial's `~/.gemini`.
pub fn complete(folder: &Path, trace: &mut Trace) {
    let (mut own, mut subagents) = (Vec::new(), HashMap::new());
    // They are tmp/PROJECT/chats/session-TIME.jsonl, and tmp/PROJECT/chats/SESSION/SUBAGENT.jsonl.
    let files = WalkDir::new(folder.join("tmp")).min_depth(3).max_depth(4).sort_by_file_name();
    for file in files.into_iter().flatten().filter(|file| file.file_type().is_file()) {
        let Some(name) = file.file_name().to_str().and_then(|name| name.strip_suffix(".jsonl")) else {
            continue;
        };
        check_log_size(file.path(), trace);
        let log = Log::read(file.path());
        // When it is stopped, it may not get to print its total.
        for (reply, usage) in &log.replies {
            trace.reply_usage.note(reply, *usage);
        }
        if name.starts_with("session-") {
            own.push(log);
        } else {
            subagents.insert(name.to_owned(), log);
        }
    }
    let mut attached = Vec::new();
    for log in own {
        trace.model = log.model.or(trace.model.take());
        for file in log.attached {
            if !attached.contains(&file) {
                attached.push(file);
            }
        }
        for call in &log.calls {
            finish(call, &mut subagents, trace);
        }
    }
    let earlier = trace.session.entries_read.insert(folder.to_owned(), attached.len());
    add_attached(attached.into_iter().skip(earlier.unwrap_or(0)), trace);
    let mut calls = trace.calls.iter().skip(trace.calls_before_turn());
    if trace.completed
        && let Some(call) = calls.find(|call| call.ok.is_none())
    {
        let message = format!("gemini wrote no log that shows how its call to {} ended", call.name);
        trace.note_outage(unavailable(message, "upgrade Gemini CLI").into());
    }
}

/// It reads the attached files before it asks its model, and reports no call for that.
fn add_attached(files: impl Iterator<Item = Attachment>, trace: &mut Trace) {
    let mut at = trace.calls_before_turn();
    for Attachment { path, text, .. } in files {
        let skill_folder = path.strip_suffix("/SKILL.md");
        trace.skill_folders.extend(skill_folder.map(str::to_owned));
        // That is how a prompt invokes a skill, which is no step of the agent's.
        if skill_folder.is_some_and(|folder| folder.starts_with(GEMINI.project_skills)) {
            continue;
        }
        let call = ToolCall {
            tool: Tool::Read,
            name: "read_many_files".to_owned(),
            input: json!({"file_path": path}).to_string(),
            target: path,
            output: text,
            ok: Some(true),
            ..ToolCall::default()
        };
        trace.insert(at, call);
        for limit in trace.observed.limits.iter_mut().filter(|limit| limit.calls > at) {
            limit.calls += 1;
        }
        at += 1;
    }
}

/// In a prompt, each attached file is a part with its name and then a part with its text.
fn attachments(message: &Value) -> Vec<Attachment> {
    let mut files: Vec<Attachment> = Vec::new();
    for part in items(&message["content"]) {
        let text = string(&part["text"]);
        let path = text.trim().strip_prefix("Content from @").and_then(|rest| rest.strip_suffix(':'));
        if let Some(path) = path {
            let message = string(&message["id"]).to_owned();
            files.push(Attachment { message, path: path.replace('\\', "/"), text: String::new() });
        } else if let Some(file) = files.last_mut()
            && text.trim() != "--- End of content ---"
        {
            file.text.push_str(text);
        }
    }
    files
}

/// Ends a call that is open in the trace.
fn finish(call: &Value, subagents: &mut HashMap<String, Log>, trace: &mut Trace) {
    let id = string(&call["id"]);
    if trace.call(id).is_none_or(|known| known.ok.is_some()) {
        return;
    }
    let response = &call["result"][0]["functionResponse"]["response"];
    if let Some(said) = response["error"].as_str() {
        return stream::fail(id, said, trace);
    }
    let Some(output) = response["output"].as_str() else { return };
    let shown = string(&call["resultDisplay"]);
    match GEMINI.tool_kind(string(&call["name"])) {
        Some(ToolKind::Shell) => finish_command(id, output, shown, trace),
        Some(ToolKind::Skill) => stream::succeed(id, shown, trace),
        Some(ToolKind::Subagent) => finish_subagent(call, output, subagents, trace),
        _ => stream::succeed(id, output, trace),
    }
}

/// `told` is what the model got: the output, and after it some lines on how the command ended.
fn finish_command(id: &str, told: &str, shown: &str, trace: &mut Trace) {
    if told.starts_with("Command injection detected") {
        return stream::fail(id, told, trace);
    }
    let remarks = ["</untrusted_context>", "Process Group PGID: ", "Background PIDs: "];
    let is_remark = |line: &&str| remarks.iter().any(|start| line.starts_with(start));
    let last = told.lines().rev().find(|line| !is_remark(line)).unwrap_or_default();
    // The command may have printed such a line itself.
    let is_status = (last.starts_with("Exit Code: ") || last.starts_with("Signal: "))
        && !shown.trim_end().ends_with(last);
    let was_cancelled =
        shown.starts_with("Command was automatically cancelled") || shown.starts_with("Command cancelled");
    let is_silent = is_status && shown.starts_with("Command exited with code: ");
    let output = if is_silent { "" } else { shown };
    trace.finish(id, output.to_owned(), !is_status && !was_cancelled);
}

fn finish_subagent(call: &Value, told: &str, subagents: &mut HashMap<String, Log>, trace: &mut Trace) {
    let (id, progress) = (string(&call["id"]), &call["resultDisplay"]);
    // A subagent that runs out of turns has not met an outage.
    let has_ended = progress["state"] == "completed"
        && !matches!(string(&progress["terminateReason"]), "ERROR" | "TIMEOUT");
    trace.finish(id, told.to_owned(), has_ended);
    if !has_ended {
        // The agent goes on without that work, and reports success.
        trace.note_outage(cause_of_subagent(told).outage(Harness::Gemini, told));
    }
    let (Some(start), Some(log)) = (trace.place_of(id), subagents.remove(string(&call["agentId"]))) else {
        return trace.note_hidden_subagent(Harness::Gemini);
    };
    let mut inner = Trace::default();
    for call in log.calls.iter().filter(|call| call["name"] != REPORT_TOOL) {
        stream::start(string(&call["id"]), string(&call["name"]), &call["args"], &mut inner);
        finish(call, subagents, &mut inner);
    }
    trace.add_subagent(start, inner);
}

/// Its error holds the body of the reply that failed.
fn cause_of_subagent(told: &str) -> Cause {
    let body = told.find('{').and_then(|start| serde_json::from_str::<Value>(&told[start..]).ok());
    match (stream::cause(told), body.and_then(|body| body["error"]["code"].as_u64())) {
        (Cause::Other, Some(status)) => Cause::of_status(status),
        (cause, _) => cause,
    }
}

impl Log {
    fn read(path: &Path) -> Log {
        let mut log = Log::default();
        let mut places: HashMap<(String, String), usize> = HashMap::new();
        for message in log_entries(path) {
            if message["type"] == "user" {
                log.attached.extend(attachments(&message));
            } else if let Some(model) = message["model"].as_str() {
                log.model = Some(model.to_owned());
                let usage = stream::usage(&message["tokens"], ["input", "output", "total"]);
                log.replies.insert(string(&message["id"]).to_owned(), usage);
            }
            for call in items(&message["toolCalls"]) {
                let key = (string(&message["id"]).to_owned(), string(&call["id"]).to_owned());
                let place = *places.entry(key).or_insert(log.calls.len());
                match log.calls.get_mut(place) {
                    None => log.calls.push(call.clone()),
                    // Later it may shorten a result, to save space in its context.
                    Some(known) if known["result"].is_null() => *known = call.clone(),
                    Some(_) => {}
                }
            }
        }
        log
    }
}
