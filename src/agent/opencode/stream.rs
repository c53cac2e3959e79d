//! Reads the events of `opencode run --format json`. Each but an error holds one part of a message.

use serde_json::Value;

use crate::agent::json::{first_of, string, total};
use crate::agent::outage::{Cause, unavailable};
use crate::agent::patch::changes_of;
use crate::agent::trace::{Subagent, Trace};
use crate::agent::{Outage, Recovery};
use crate::harness::{Harness, OPENCODE, ToolKind};
use crate::record::{Tool, Usage};

const TARGETS: [&str; 7] = ["command", "filePath", "pattern", "url", "query", "subagent_type", "name"];

pub fn read(line: &str, trace: &mut Trace) {
    let Some(event) = trace.event(line) else { return };
    if let Some(id) = event["sessionID"].as_str() {
        trace.note_session(Harness::Opencode, id);
    }
    if event["type"] == "error" {
        let error = &event["error"];
        let said = error["data"]["message"].as_str().map_or_else(|| error.to_string(), str::to_owned);
        let outage = cause(error, &said).outage(Harness::Opencode, &said);
        // It may follow the real error with one that says only that something went wrong.
        if trace.outage.as_ref().is_none_or(|earlier| earlier.recovery == Recovery::Continue) {
            trace.outage = Some(outage);
        }
    } else {
        read_part(string(&event["part"]["id"]), &event["part"], trace);
    }
}

/// For an error in its set-up, such as an unknown model, the stream only points to the log.
/// This adds the cause.
pub fn explain_error(log: &str, trace: &mut Trace) {
    let lacks_details =
        trace.outage.as_ref().is_some_and(|outage| outage.error.message.contains("Check server logs"));
    let failure = log.lines().find(|line| line.contains(" message=failed "));
    let Some((_, rest)) = failure.and_then(|line| line.split_once(" error=\"")) else { return };
    let said = rest.split_once("\" cause=").map_or(rest, |(said, _)| said);
    if lacks_details {
        trace.outage = Some(cause(&Value::Null, said).outage(Harness::Opencode, said));
    }
}

pub fn read_part(id: &str, part: &Value, trace: &mut Trace) {
    match string(&part["type"]) {
        "step-start" => {
            trace.session.had_answered = trace.completed;
            trace.completed = false;
            // The text of a step can come after its calls, and is then not part of the next step's answer.
            trace.answer.clear();
        }
        "text" => read_text(part, trace),
        "tool" => read_call(id, part, trace),
        "step-finish" => {
            trace.usage = trace.usage.plus(usage(part));
            let reason = string(&part["reason"]);
            // There is no closing event. After a refused permission it exits 0 with "tool-calls" as the last.
            trace.completed = reason == "stop";
            if trace.completed && !trace.partial_reply.is_empty() {
                let answer = std::mem::take(&mut trace.partial_reply);
                trace.say(&answer);
            }
            if ["length", "content-filter", "error"].contains(&reason) {
                let said = format!("its reply was cut off: {reason}");
                trace.note_outage(Cause::Other.outage(Harness::Opencode, &said));
            }
        }
        _ => {}
    }
}

/// When its context is full, it has its model write a summary, and then tells the model to continue.
/// It does that even after the final answer. That answer is kept, unless the model then calls a tool.
fn read_text(part: &Value, trace: &mut Trace) {
    let text = string(&part["text"]);
    if part["metadata"]["compaction_continue"] == true {
        // The summary is not addressed to the user.
        if !trace.answer.trim().is_empty() {
            trace.take_latest_message();
        }
        trace.answer.clear();
        trace.completed = false;
        if trace.session.had_answered {
            trace.resume();
        }
        return;
    }
    let is_answer_held = !trace.partial_reply.is_empty();
    if is_answer_held {
        return;
    }
    if trace.answer.is_empty() {
        trace.say(text);
    } else {
        trace.say_more(&format!("\n\n{text}"));
    }
}

/// A call appears when it has ended.
fn read_call(id: &str, part: &Value, trace: &mut Trace) {
    let state = &part["state"];
    // It appears again when its output is dropped from the context.
    if !state["time"]["compacted"].is_null() || (!id.is_empty() && trace.place_of(id).is_some()) {
        return;
    }
    let (name, input) = (string(&part["tool"]), &state["input"]);
    // It reports a call to an unknown tool as a successful call to the tool `invalid`.
    if name == "invalid" {
        trace.start(id, Tool::Other, string(&input["tool"]), "", &Value::Null);
        return trace.finish(id, string(&input["error"]).to_owned(), false);
    }
    let kind = OPENCODE.tool_kind(name);
    if name == "apply_patch" {
        let (paths, changes) = changes_of(string(&input["patchText"]));
        trace.start(id, Tool::Write, name, &paths.join(" "), &changes);
    } else {
        let target = if kind.is_some() { first_of(input, &TARGETS) } else { "" };
        trace.start(id, kind.map_or(Tool::Other, Tool::from), name, target, input);
    }
    let metadata = &state["metadata"];
    match string(&state["status"]) {
        "completed" if kind == Some(ToolKind::Shell) => {
            let output = string(&state["output"]);
            let output = if output == "(no output)" { "" } else { output };
            trace.finish(id, output.to_owned(), metadata["exit"] == 0);
        }
        "completed" => trace.finish(id, string(&state["output"]).to_owned(), true),
        "error" => fail(id, kind, state, trace),
        _ => {}
    }
    if kind == Some(ToolKind::Skill) {
        trace.skill_folders.extend(metadata["dir"].as_str().map(str::to_owned));
    }
    if kind == Some(ToolKind::Subagent)
        && (state["status"] == "completed" || metadata["sessionId"].is_string())
    {
        let (call, id) = (trace.place_of(id), string(&metadata["sessionId"]).to_owned());
        trace.subagents.push(Subagent { id, call, ..Subagent::default() });
    }
}

fn fail(id: &str, kind: Option<ToolKind>, state: &Value, trace: &mut Trace) {
    let said = string(&state["error"]);
    trace.finish(id, said.to_owned(), false);
    if kind.is_some() && said.starts_with("ripgrep execution failed") {
        let message = "opencode could not run ripgrep (rg), which it needs to load a skill and to search";
        trace.outage = Some(Outage::fatal(unavailable(message, "install ripgrep")));
    } else if said.starts_with("The user rejected permission") {
        let message = "opencode stopped because it needed a person's approval";
        trace.note_outage(
            unavailable(message, "upgrade OpenCode, or allow the action in its managed settings").into(),
        );
    } else if kind == Some(ToolKind::Subagent) && state["metadata"]["sessionId"].is_string() {
        // The agent goes on without that work, and reports success.
        trace.note_outage(Cause::of_message(said).outage(Harness::Opencode, said));
    }
}

/// It gives zero for a count or a price that it does not know.
fn usage(step: &Value) -> Usage {
    let tokens = &step["tokens"];
    let cached = total(&tokens["cache"], &["read", "write"]).unwrap_or(0);
    let input = total(tokens, &["input"]).unwrap_or(0).saturating_add(cached);
    if input == 0 {
        return Usage::default();
    }
    Usage {
        input_tokens: Some(input),
        output_tokens: total(tokens, &["output", "reasoning"]),
        cost_usd: step["cost"].as_f64().filter(|cost| *cost > 0.0),
    }
}

fn cause(error: &Value, said: &str) -> Cause {
    let data = &error["data"];
    let body = string(&data["responseBody"]);
    if ["insufficient_quota", "UsageLimitError", "usage_limit_reached"].iter().any(|code| body.contains(code))
    {
        return Cause::Quota;
    }
    if error["name"] == "ProviderAuthError" {
        return Cause::Login;
    }
    if said.contains("Model not found") {
        return Cause::Model;
    }
    let by_status = data["statusCode"].as_u64().map_or(Cause::Other, Cause::of_status);
    if by_status != Cause::Other {
        return by_status;
    }
    let by_message = Cause::of_message(said);
    if by_message == Cause::Other && data["isRetryable"] == true { Cause::Unreachable } else { by_message }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_error_is_read_by_its_code_then_its_status_then_its_text() {
        for (data, said, expected) in [
            (json!({"statusCode": 429, "responseBody": "insufficient_quota"}), "", Cause::Quota),
            (json!({"statusCode": 429}), "quota", Cause::RateLimit),
            (json!({"statusCode": 400, "isRetryable": true}), "bad API key", Cause::Login),
            (json!({"isRetryable": true}), "socket closed", Cause::Unreachable),
            (json!({}), "socket closed", Cause::Other),
        ] {
            assert_eq!(cause(&json!({"data": data}), said), expected, "{data}");
        }
    }
}
