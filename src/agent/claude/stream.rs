//! Reads Claude Code's `stream-json` events.

use serde_json::{Map, Value};

use super::requests;
use crate::agent::json::{content_text, first_of, items, string, total};
use crate::agent::outage::{Cause, Outage, unavailable};
use crate::agent::trace::{Subagent, Trace};
use crate::harness::{CLAUDE, Harness};
use crate::record::{LimitKind, Tool, Usage};

/// The values of `terminal_reason` that mean a normal end. The hooks are the skill's own, or a fixture's.
const NORMAL_ENDS: [&str; 4] = ["", "completed", "hook_stopped", "stop_hook_prevented"];

/// The arguments that say what a call is about. The first that it has is its target.
const TARGETS: [&str; 8] =
    ["skill", "command", "file_path", "notebook_path", "pattern", "url", "query", "subagent_type"];

pub fn read(line: &str, trace: &mut Trace) {
    let Some(event) = trace.event(line) else { return };
    match (string(&event["type"]), string(&event["subtype"])) {
        ("system", "init") => {
            trace.model = event["model"].as_str().map(str::to_owned);
            trace.listed = serde_json::from_value(event["skills"].clone()).ok();
            let failed = items(&event["mcp_servers"]).iter().filter(|server| is_down(server));
            let mut names = failed.map(|server| string(&server["name"]));
            let failed = names.find(|name| name.starts_with("plugin:")).map(str::to_owned);
            trace.failed_server = trace.failed_server.take().or(failed);
        }
        // It may move to another model when one fails or refuses.
        ("system", "model_fallback" | "model_refusal_fallback") if event["scope"] != "local" => {
            trace.model = event["fallback_model"].as_str().map(str::to_owned);
        }
        ("system", "permission_denied") => {
            note_refusal(&event, string(&event["message"]), trace);
        }
        ("control_request", _) if requests::is_question(&event) => {
            // A subagent's outage is noted now, because the result event may never come.
            trace.outage = trace.outage.take().or(subagent_outage(trace, ""));
            requests::ask(event, trace);
        }
        ("control_request", _) => {
            let said = requests::refuse(&event, trace);
            note_refusal(&event["request"], &said, trace);
        }
        ("system", "task_started") if event["task_type"] == "local_agent" => {
            let task = string(&event["description"]).to_owned();
            // A second try at the same task replaces a failed one.
            trace.subagents.retain(|earlier| !(earlier.has_failed && earlier.task == task));
            let call = trace.place_of(string(&event["tool_use_id"]));
            let id = string(&event["task_id"]).to_owned();
            trace.subagents.push(Subagent { id, task, call, has_failed: false });
        }
        ("system", "task_notification") => {
            if let Some(subagent) = trace.subagents.iter_mut().find(|known| event["task_id"] == *known.id) {
                subagent.has_failed = event["status"] != "completed";
            }
        }
        ("rate_limit_event", _) => {
            let limit = &event["rate_limit_info"];
            // With extra usage switched on, a plan's limit is reported and the run goes on.
            let overage =
                limit["isUsingOverage"] == true || string(&limit["overageStatus"]).starts_with("allowed");
            if limit["status"] == "rejected" && !overage {
                trace.outage =
                    Some(Cause::Quota.outage(Harness::Claude, "the plan's usage limit is reached"));
            }
        }
        ("assistant", _) => read_assistant(&event, trace),
        ("user", _) => read_tool_results(&event, trace),
        ("result", _) => read_result(&event, trace),
        _ => {}
    }
}

fn is_down(server: &Value) -> bool {
    matches!(string(&server["status"]), "failed" | "needs-auth")
}

fn note_refusal(denial: &Value, said: &str, trace: &mut Trace) {
    if let Some(kind) = wanted_approval(denial, said) {
        trace.add_refusal(string(&denial["tool_use_id"]), kind, said);
    }
}

/// No setting approves a write to a path that it protects, such as `.npmrc`, `.vscode/` or `.claude/`.
/// A refused dangerous `rm` is the model's own error, and is not a limit.
fn wanted_approval(denial: &Value, said: &str) -> Option<LimitKind> {
    let is_question =
        ["requested permissions to", "Approve only if"].iter().any(|words| said.contains(words));
    match string(&denial["decision_reason_type"]) {
        // A rule can also deny a call outright, which it would do for a user too.
        "safetyCheck" | "rule" => is_question.then_some(LimitKind::Approval),
        // It does not say why it refused several parts of one command. All else in Bash is allowed.
        "subcommandResults" => (is_question || said.contains("approval")).then_some(LimitKind::Approval),
        // `allowManagedPermissionRulesOnly` cancels our permission to run commands, and it then asks
        // about each.
        "other" if denial["tool_name"] == "Bash" => Some(LimitKind::Approval),
        "workingDir" => Some(LimitKind::Outside),
        _ => None,
    }
}

/// `code` is the `error` field of an assistant event.
fn cause_of_error(code: &str, event: &Value) -> Cause {
    match code {
        "authentication_failed"
        | "oauth_org_not_allowed"
        | "verification_required"
        | "cloud_credential_error" => Cause::Login,
        "billing_error" | "account_on_hold" => Cause::Quota,
        "model_not_found" => Cause::Model,
        "rate_limit" => Cause::RateLimit,
        "server_error" | "overloaded" => Cause::Unreachable,
        _ => match event["api_error_status"].as_u64() {
            Some(402) => Cause::Quota,
            // A monthly limit that is used up has no code of its own.
            Some(400) => Cause::of_message(&content_text(&event["message"]["content"])),
            _ => Cause::Other,
        },
    }
}

fn read_assistant(event: &Value, trace: &mut Trace) {
    let message = &event["message"];
    let content = &message["content"];
    // Each block of a reply is an event, and repeats the reply's usage.
    trace.reply_usage.note(string(&message["id"]), api_usage(&message["usage"]));
    if let Some(error) = event["error"].as_str() {
        let cause = cause_of_error(error, event);
        trace.note_outage(cause.outage(Harness::Claude, &content_text(content)));
        return;
    }
    for block in items(content) {
        match string(&block["type"]) {
            "text" if event["parent_tool_use_id"].is_null() => trace.say(string(&block["text"])),
            "tool_use" => {
                let (name, input) = (string(&block["name"]), &block["input"]);
                let tool = CLAUDE.tool_kind(name).map_or(Tool::Other, Tool::from);
                let target = first_of(input, &TARGETS);
                trace.start(string(&block["id"]), tool, name, target, input);
                if event["parent_tool_use_id"].is_string()
                    && let Some(call) = trace.calls.last_mut()
                {
                    call.subagent = Some(event["subagent_type"].as_str().unwrap_or("subagent").to_owned());
                }
            }
            _ => {}
        }
    }
}

fn read_tool_results(event: &Value, trace: &mut Trace) {
    for block in items(&event["message"]["content"]) {
        if block["type"] == "tool_result" {
            trace.finish(
                string(&block["tool_use_id"]),
                content_text(&block["content"]),
                block["is_error"] != true,
            );
        } else if let Some(rest) = string(&block["text"]).strip_prefix("Base directory for this skill: ") {
            trace.skill_folders.extend(rest.lines().next().map(str::to_owned));
        } else if event["parent_tool_use_id"].is_null() && string(&block["text"]).contains("Resume directly")
        {
            // After a lost connection or the limit on output, its result holds only the rest of the reply.
            trace.resume();
        }
    }
}

fn usage(event: &Value) -> Usage {
    // `usage` leaves out subagents; `modelUsage` has them.
    let by_model = event["modelUsage"].as_object().into_iter().flat_map(Map::values).map(|usage| Usage {
        input_tokens: total(usage, &["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"]),
        output_tokens: total(usage, &["outputTokens"]),
        cost_usd: None,
    });
    let tokens = by_model.reduce(Usage::plus).unwrap_or_else(|| api_usage(&event["usage"]));
    Usage { cost_usd: event["total_cost_usd"].as_f64().filter(|cost| *cost >= 0.0), ..tokens }
}

fn api_usage(usage: &Value) -> Usage {
    Usage {
        input_tokens: total(
            usage,
            &["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"],
        ),
        output_tokens: total(usage, &["output_tokens"]),
        cost_usd: None,
    }
}

/// It passes on the error of a subagent's model as that subagent's result, and reports success.
fn subagent_outage(trace: &Trace, result: &str) -> Option<Outage> {
    let failed = trace.subagents.iter().find(|subagent| subagent.has_failed)?;
    let call = failed.call.and_then(|at| trace.calls.get(at));
    let said = call.map_or(result, |call| &call.output);
    let said = said.rsplit_once("\nResult:\n").map_or(said, |(_, error)| error);
    Some(Cause::of_message(said).outage(Harness::Claude, said))
}

fn read_result(event: &Value, trace: &mut Trace) {
    trace.session.is_waiting = true;
    // The figures are those of the whole session.
    let earlier = std::mem::replace(&mut trace.usage, usage(event));
    let end = string(&event["terminal_reason"]);
    // A failed call to the model comes with the subtype "success", and its error where the answer would be.
    trace.completed = event["is_error"] != true && event["subtype"] == "success";
    if trace.completed && !NORMAL_ENDS.contains(&end) {
        let cause = if end == "five_hour_line_reached" { Cause::Quota } else { Cause::Other };
        trace.outage = Some(cause.outage(Harness::Claude, &format!("its turn ended early: {end}")));
        return;
    }
    if trace.completed
        && let Some(outage) = subagent_outage(trace, string(&event["result"]))
    {
        trace.outage = Some(outage);
        return;
    }
    // It also reports success for its own reply to a built-in command, or to a skill that it could not
    // expand.
    let used_nothing = event["modelUsage"].as_object().is_some_and(Map::is_empty)
        || (trace.turns.len() > 1 && earlier.tokens() > Some(0) && earlier == trace.usage);
    if trace.completed && used_nothing {
        let said = string(&event["result"]).trim();
        let message = format!("claude replied without asking its model: {said}");
        let hint = "make sure that the prompt does not start with a built-in command, and that the front matter and commands of SKILL.md are valid";
        trace.outage = Some(unavailable(message, hint).into());
        return;
    }
    if trace.completed {
        trace.outage = None;
        trace.answer =
            format!("{}{}", trace.partial_reply, event["result"].as_str().unwrap_or(&trace.answer));
        if event["structured_output"].is_object() {
            trace.answer = event["structured_output"].to_string();
        }
        return;
    }
    let errors = items(&event["errors"]).iter().map(string).chain(event["result"].as_str());
    let said = errors.collect::<Vec<_>>().join(" ");
    let cause = match event["api_error_status"].as_u64() {
        Some(401) => Cause::Login,
        Some(429) => Cause::RateLimit,
        Some(500..) => Cause::Unreachable,
        None if event["subtype"] == "error_during_execution" && said.to_lowercase().contains("sandbox") => {
            Cause::Sandbox
        }
        None if event["startup_failure_reason"].is_string() => Cause::Start,
        _ => Cause::Other,
    };
    trace.note_outage(cause.outage(Harness::Claude, &said));
}
