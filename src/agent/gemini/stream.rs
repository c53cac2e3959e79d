//! Reads Gemini CLI's `stream-json` events.

use serde_json::Value;

use crate::agent::json::{first_of, string};
use crate::agent::outage::Cause;
use crate::agent::trace::Trace;
use crate::harness::{GEMINI, Harness, ToolKind};
use crate::record::{LimitKind, Tool, ToolCall, Usage};

const TARGETS: [&str; 8] =
    ["command", "file_path", "pattern", "dir_path", "query", "agent_name", "url", "prompt"];

pub fn read(line: &str, trace: &mut Trace) {
    let Some(event) = trace.event(line) else { return };
    match string(&event["type"]) {
        "init" => {
            trace.model = event["model"].as_str().map(str::to_owned);
            trace.note_session(Harness::Gemini, string(&event["session_id"]));
        }
        "message" if event["role"] == "assistant" => trace.say_more(string(&event["content"])),
        "tool_use" => {
            start(string(&event["tool_id"]), string(&event["tool_name"]), &event["parameters"], trace)
        }
        "tool_result" => read_tool_result(&event, trace),
        "error" => {
            let said = string(&event["message"]);
            // A loop is only a warning to it, but it ends the turn there and reports success.
            if event["severity"] != "warning" || said.starts_with("Loop detected") {
                trace.note_outage(Cause::Other.outage(Harness::Gemini, said));
            }
        }
        "result" => {
            // The figures are for this turn, subagents included.
            let used = usage(&event["stats"], ["input_tokens", "output_tokens", "total_tokens"]);
            trace.usage = trace.usage.plus(used);
            trace.completed = event["status"] == "success";
            if !trace.completed {
                let said = string(&event["error"]["message"]);
                trace.note_outage(cause(said).outage(Harness::Gemini, said));
            }
        }
        _ => {}
    }
}

pub fn start(id: &str, name: &str, input: &Value, trace: &mut Trace) {
    let kind = GEMINI.tool_kind(name);
    let target = match kind {
        Some(ToolKind::Skill) => string(&input["name"]),
        Some(_) => first_of(input, &TARGETS),
        None => "",
    };
    trace.start(id, kind.map_or(Tool::Other, Tool::from), name, target, input);
}

/// The stream reports "success" for a command or a subagent that failed, and leaves out what a read showed.
/// Such a call stays open until the session's log has been read.
pub fn needs_log(call: &ToolCall) -> bool {
    use ToolKind::{Read, Search, Shell, Subagent};
    matches!(GEMINI.tool_kind(&call.name), Some(Shell | Read | Search | Subagent))
}

fn read_tool_result(event: &Value, trace: &mut Trace) {
    let id = string(&event["tool_id"]);
    if event["status"] != "success" || event["error"].is_object() {
        fail(id, string(&event["error"]["message"]), trace);
    } else if !trace.call(id).is_some_and(needs_log) {
        succeed(id, string(&event["output"]), trace);
    }
}

pub fn succeed(id: &str, output: &str, trace: &mut Trace) {
    if trace.call(id).is_some_and(|call| call.tool == Tool::Skill) {
        let folder = output.split_once("loaded from `").and_then(|(_, rest)| rest.split_once("`:"));
        trace.skill_folders.extend(folder.map(|(folder, _)| folder.to_owned()));
    }
    trace.finish(id, output.to_owned(), true);
}

pub fn fail(id: &str, said: &str, trace: &mut Trace) {
    trace.finish(id, said.to_owned(), false);
    // Even in this mode it wants approval for some things, such as a change to package.json.
    let wants_approval = said.starts_with("Tool execution denied by policy")
        || said.starts_with("Command injection detected")
        || (said.starts_with("Tool execution for") && said.contains("requires user confirmation"));
    if wants_approval {
        trace.add_refusal(id, LimitKind::Approval, said);
    } else if said.starts_with("Path not in workspace") {
        // It says the same of the files that it protects inside the workspace, such as `.env`.
        let is_inside = said.split('"').nth(1).is_some_and(|path| path.replace('\\', "/").contains("/work/"));
        trace.add_refusal(id, if is_inside { LimitKind::Approval } else { LimitKind::Outside }, said);
    }
}

/// `names` are those of the input, the output and the total. Only the total includes thinking tokens.
pub fn usage(counts: &Value, names: [&str; 3]) -> Usage {
    let [input, output, total] = names.map(|name| counts[name].as_u64().unwrap_or(0));
    // A gateway may give no counts, and those then show as zero.
    if input == 0 {
        return Usage::default();
    }
    let output = total.saturating_sub(input).max(output);
    Usage { input_tokens: Some(input), output_tokens: Some(output), cost_usd: None }
}

/// The cause for the text of an error. Never call this on an answer.
pub fn cause(said: &str) -> Cause {
    let has = |signs: &[&str]| signs.iter().any(|sign| said.contains(sign));
    // Google also uses the word "quota" for a limit that ends within the minute.
    if has(&["daily quota", "limit: 0", "spending cap", "quota will reset"]) {
        Cause::Quota
    } else if has(&["Please wait and try again later", "Possible quota limitations", "Please retry in"]) {
        Cause::RateLimit
    } else if has(&["fetch failed"]) {
        Cause::Unreachable
    } else {
        Cause::of_message(said)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quota_that_ends_soon_is_a_rate_limit() {
        for (said, expected) in [
            ("You exceeded your quota. Please retry in 9s", Cause::RateLimit),
            ("Quota exceeded, limit: 0. Please retry in 9s", Cause::Quota),
            ("TypeError: fetch failed", Cause::Unreachable),
            ("API key not valid", Cause::Login),
        ] {
            assert_eq!(cause(said), expected, "{said}");
        }
    }
}
