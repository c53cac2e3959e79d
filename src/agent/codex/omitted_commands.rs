//! Recovers the commands that Codex leaves out of its stream.
//!
//! If a sandboxed command fails with certain words, Codex assumes that the sandbox refused it, and emits no
//! event for it. The command did run and the model did see its output, which the session's log shows.
//! A command can be recovered only if the model wrote it as a double-quoted string.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::log::Log;
use crate::agent::json::{content_text, items, string};
use crate::agent::trace::Trace;
use crate::record::{Tool, ToolCall};
use crate::shell;

static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    let words =
        "not permitted|permission denied|read-only file system|seccomp|sandbox|landlock|failed to write file";
    Regex::new(&format!("(?i){words}")).expect("the pattern is valid")
});

/// A command in a call's JSON, or in the JavaScript from which most of Codex's models call their tools.
static COMMAND: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\bcmd"?\s*:\s*("(?:[^"\\]|\\.)*")"#).expect("the pattern is valid"));

/// Inserts the omitted commands into the trace as failed calls, in the order in which they ran.
pub fn recover(log: &Log, trace: &mut Trace) {
    let (mut asked, mut ran, mut shells) = (HashMap::new(), Vec::new(), 0);
    for payload in log.payloads() {
        let id = string(&payload["call_id"]);
        match string(&payload["type"]) {
            "function_call" | "custom_tool_call" => {
                asked.insert(id.to_owned(), (commands(&payload), ran.len()));
            }
            "item_completed" if payload["item"]["type"] == "CommandExecution" => {
                ran.push(items(&payload["item"]["command"]).last().map_or("", string).to_owned());
                shells += 1;
            }
            "function_call_output" | "custom_tool_call_output" => {
                let output = output(&payload["output"]);
                let Some((commands, before)) = asked.remove(id) else { continue };
                if !REFUSAL.is_match(&output) {
                    continue;
                }
                for command in commands.into_iter().filter(|command| !ran[before..].contains(command)) {
                    // One that is still running has been announced, and ends later.
                    if !is_announced(log, trace, shells, &command) {
                        insert(log, trace, shells, command, &output);
                        shells += 1;
                    }
                }
            }
            _ => {}
        }
    }
}

fn commands(call: &Value) -> Vec<String> {
    let code = call["arguments"].as_str().unwrap_or(string(&call["input"]));
    COMMAND.captures_iter(code).filter_map(|found| serde_json::from_str(&found[1]).ok()).collect()
}

/// What the command printed, without the heading and the JSON that Codex may put around it.
fn output(content: &Value) -> String {
    let whole = content_text(content);
    let body = whole.split_once("Output:\n").map_or(&*whole, |(_, body)| body);
    let result: Value = serde_json::from_str(body).unwrap_or_default();
    result["output"].as_str().unwrap_or(body).to_owned()
}

fn is_announced(log: &Log, trace: &Trace, finished: usize, command: &str) -> bool {
    let Some(next) = log.place_of_call(trace, Tool::Shell, finished) else { return false };
    shell::script_of(&trace.calls[next].target).is_some_and(|script| script == command)
}

fn insert(log: &Log, trace: &mut Trace, after: usize, command: String, output: &str) {
    let at = log.place_of_call(trace, Tool::Shell, after).unwrap_or(trace.calls.len());
    let call = ToolCall {
        tool: Tool::Shell,
        name: "command_execution".to_owned(),
        input: json!({"command": command}).to_string(),
        target: command,
        output: output.to_owned(),
        ok: Some(false),
        subagent: log.subagent.clone(),
        ..ToolCall::default()
    };
    trace.insert(at, call);
}
