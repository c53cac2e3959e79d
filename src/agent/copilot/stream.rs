//! Reads the events of `copilot --output-format json`.

use std::path::Path;

use serde_json::Value;

use crate::agent::json::{first_of, items, string};
use crate::agent::outage::{Cause, Outage, unavailable};
use crate::agent::patch::changes_of;
use crate::agent::trace::{Subagent, Trace};
use crate::harness::{COPILOT, Harness};
use crate::record::{Limit, LimitKind, Tool, ToolCall};

pub fn read(event: &Value, trace: &mut Trace) {
    let data = &event["data"];
    match string(&event["type"]) {
        "session.skills_loaded" => read_skills(items(&data["skills"]), trace),
        "session.mcp_servers_loaded" => {
            let mut of_plugin = items(&data["servers"]).iter().filter(|server| server["source"] == "plugin");
            if let Some(server) =
                of_plugin.find(|server| !matches!(string(&server["status"]), "connected" | "pending"))
            {
                trace.failed_server = Some(string(&server["name"]).to_owned());
            }
        }
        "session.mcp_server_status_changed"
            if data["configSource"] == "plugin" && data["status"] == "failed" =>
        {
            trace.failed_server = Some(string(&data["serverName"]).to_owned());
        }
        "assistant.message" if event["agentId"].is_null() => {
            trace.model = data["model"].as_str().map(str::to_owned).or(trace.model.take());
            trace.say(string(&data["content"]));
        }
        "tool.execution_start" => start_call(event, trace),
        "tool.execution_complete" => finish_call(data, trace),
        "subagent.started" => {
            let (id, task) = (string(&event["agentId"]).to_owned(), string(&data["agentName"]).to_owned());
            let call = trace.place_of(string(&data["toolCallId"]));
            trace.subagents.push(Subagent { id, task, call, has_failed: false });
        }
        // After an error in a subagent it goes on, and exits 0.
        "session.error" => trace.note_outage(cause(data).outage(Harness::Copilot, string(&data["message"]))),
        "subagent.failed" => trace.note_outage(Cause::Other.outage(Harness::Copilot, string(&data["error"]))),
        "abort" => trace.note_outage(Cause::Other.outage(Harness::Copilot, "its turn ended early")),
        "session.warning" if data["warningType"] == "background_task_wait_timeout" => end_waiting(trace),
        "result" => {
            trace.completed = event["exitCode"] == 0;
            if trace.outage.is_none() {
                trace.note_session(Harness::Copilot, string(&event["sessionId"]));
            }
        }
        _ => {}
    }
}

/// It has stopped waiting for its background work. A command that the model chose to leave running, such as
/// a server, does not make the answer unfinished. A subagent in the background does.
fn end_waiting(trace: &mut Trace) {
    let has_mode = |call: &ToolCall, mode: &str| {
        serde_json::from_str::<Value>(&call.input).is_ok_and(|input| input["mode"] == mode)
    };
    let has_subagent = trace.calls.iter().any(|call| has_mode(call, "background"));
    let command = trace.calls.iter().rfind(|call| call.tool == Tool::Shell && has_mode(call, "async"));
    if !has_subagent && let Some(command) = command {
        // It may also be a slow build, whose result the model was waiting for.
        let limit = Limit::new(LimitKind::Background, &command.target, trace.calls.len());
        trace.observed.limits.push(limit);
    } else {
        trace.note_outage(Cause::Other.outage(Harness::Copilot, "it left work unfinished in the background"));
    }
}

fn cause(error: &Value) -> Cause {
    match (string(&error["errorType"]), error["statusCode"].as_u64().map_or(Cause::Other, Cause::of_status)) {
        ("authentication" | "authorization", _) | (_, Cause::Login) => Cause::Login,
        ("quota", _) | (_, Cause::Quota) => Cause::Quota,
        ("rate_limit", _) => Cause::RateLimit,
        (_, Cause::Other) => Cause::of_message(string(&error["message"])),
        (_, cause) => cause,
    }
}

fn read_skills(skills: &[Value], trace: &mut Trace) {
    let enabled = || skills.iter().filter(|skill| skill["enabled"] != false);
    trace.listed = Some(enabled().map(|skill| string(&skill["name"]).to_owned()).collect());
    let folders = enabled().filter_map(|skill| Path::new(skill["path"].as_str()?).parent());
    trace.skill_folders = folders.map(|folder| folder.to_string_lossy().into_owned()).collect();
}

fn start_call(event: &Value, trace: &mut Trace) {
    let data = &event["data"];
    let (id, arguments) = (string(&data["toolCallId"]), &data["arguments"]);
    let name = match (data["mcpServerName"].as_str(), data["mcpToolName"].as_str()) {
        // Checks name an MCP tool in this way on every agent.
        (Some(server), Some(tool)) => format!("mcp__{server}__{tool}"),
        _ => string(&data["toolName"]).to_owned(),
    };
    let tool = COPILOT.tool_kind(&name).map_or(Tool::Other, Tool::from);
    if name == "apply_patch" {
        let patch = arguments.as_str().unwrap_or_else(|| first_of(arguments, &["input", "patch"]));
        let (paths, changes) = changes_of(patch);
        trace.start(id, tool, &name, &paths.join(" "), &changes);
    } else {
        let target =
            first_of(arguments, &["skill", "command", "pattern", "path", "url", "query", "agent_type"]);
        trace.start(id, tool, &name, target, arguments);
    }
    if let Some(agent) = event["agentId"].as_str()
        && let Some(call) = trace.calls.last_mut()
    {
        let subagent = trace.subagents.iter().find(|subagent| subagent.id == agent);
        call.subagent = Some(subagent.map_or("subagent", |subagent| &subagent.task).to_owned());
    }
}

fn finish_call(data: &Value, trace: &mut Trace) {
    let id = string(&data["toolCallId"]);
    let mut output = data["result"]["content"].as_str().unwrap_or(string(&data["error"]["message"]));
    // A command that fails is still a success to it.
    let exit_code = data["shellExecution"]["exitCode"].as_i64();
    let ok = data["success"] == true && exit_code.is_none_or(|code| code == 0);
    if exit_code.is_some()
        && let Some((printed, _)) = output.rsplit_once("<shellId: ")
    {
        output = printed.trim_end();
    }
    // An organisation's policy can switch its sandbox on, and can remove the permissions that a trial gives.
    if !ok && output.starts_with("<error: ") && output.contains("Cannot start sandboxed command") {
        let message = format!("copilot could not start the sandbox that its settings ask for: {output}");
        let error = unavailable(message, "install what that error names, or ask your administrator");
        trace.note_outage(Outage::fatal(error));
    }
    // A plugin's hook would deny the call for a user too.
    if data["error"]["code"] == "denied" && !output.to_lowercase().contains("hook") {
        let message = format!("copilot denied a call that a person could have allowed: {output}");
        trace.note_outage(
            unavailable(message, "ask your administrator whether a policy forbids --allow-all").into(),
        );
    }
    trace.finish(id, output.to_owned(), ok);
    add_to_background_command(id, exit_code, trace);
}

/// A command that takes long goes on in the background, and a later call reads how it ended.
fn add_to_background_command(id: &str, exit_code: Option<i64>, trace: &mut Trace) {
    let Some(reader) = trace.place_of(id).and_then(|at| trace.calls.get(at)) else { return };
    if !matches!(reader.name.as_str(), "read_bash" | "read_powershell") || exit_code.is_none() {
        return;
    }
    let input: Value = serde_json::from_str(&reader.input).unwrap_or_default();
    let marks = [">", " "].map(|end| format!("shellId: {}{end}", string(&input["shellId"])));
    let output = reader.output.clone();
    let mut commands = trace.calls.iter_mut().rev().filter(|call| call.tool == Tool::Shell);
    if let Some(command) = commands.find(|call| marks.iter().any(|mark| call.output.contains(mark))) {
        command.output = format!("{}\n{output}", command.output);
        command.ok = Some(exit_code == Some(0));
    }
}
