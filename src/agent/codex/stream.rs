//! Reads the events of `codex exec --json`.

use serde_json::Value;

use crate::agent::json::{content_text, first_of, items, string, total};
use crate::agent::outage::Cause;
use crate::agent::trace::{Subagent, Trace};
use crate::record::{Tool, Usage};
use crate::settings::Harness;

pub fn read(line: &str, trace: &mut Trace) {
    let Some(event) = trace.event(line) else { return };
    match string(&event["type"]) {
        "thread.started" => trace.note_session(Harness::Codex, string(&event["thread_id"])),
        "item.started" => read_item(&event["item"], false, trace),
        "item.completed" => read_item(&event["item"], true, trace),
        "turn.completed" => {
            trace.usage = usage(&event["usage"]);
            trace.completed = true;
        }
        // Events of the type "error" include retries. Only this one is final.
        "turn.failed" => {
            let said = string(&event["error"]["message"]);
            trace.outage = Some(Cause::of_message(said).outage(Harness::Codex, said));
        }
        _ => {}
    }
}

pub fn usage(counts: &Value) -> Usage {
    Usage {
        input_tokens: total(counts, &["input_tokens"]),
        output_tokens: total(counts, &["output_tokens"]),
        cost_usd: None,
    }
}

pub fn read_item(item: &Value, completed: bool, trace: &mut Trace) {
    let (id, kind) = (string(&item["id"]), string(&item["type"]));
    match kind {
        "agent_message" if completed => return trace.say(string(&item["text"])),
        "command_execution" => {
            let input = serde_json::json!({"command": item["command"]});
            trace.start(id, Tool::Shell, kind, string(&item["command"]), &input);
        }
        "file_change" => {
            let paths = super::patches::paths(items(&item["changes"]));
            trace.start(id, Tool::Write, kind, &paths, &item["changes"]);
        }
        // Only the logs have this.
        "view_image" => {
            let input = serde_json::json!({"path": item["path"]});
            trace.start(id, Tool::Read, kind, string(&item["path"]), &input);
        }
        "mcp_tool_call" => {
            let (server, tool) = (string(&item["server"]), string(&item["tool"]));
            trace.start(id, Tool::Other, &format!("mcp__{server}__{tool}"), tool, &item["arguments"]);
        }
        "collab_tool_call" if item["tool"] == "spawn_agent" => {
            trace.start(id, Tool::Other, "spawn_agent", "", &item["prompt"]);
            if completed {
                for thread in items(&item["receiver_thread_ids"]) {
                    let (call, id) = (trace.place_of(id), string(thread).to_owned());
                    trace.subagents.push(Subagent { id, call, ..Subagent::default() });
                }
            }
        }
        "web_search" | "collab_tool_call" => {
            trace.start(id, Tool::Other, kind, first_of(item, &["tool", "query"]), &item["arguments"]);
        }
        _ => return,
    }
    if completed {
        let output = match item["aggregated_output"].as_str() {
            Some(output) => output.to_owned(),
            None => content_text(&item["result"]["content"]),
        };
        let failed = matches!(string(&item["status"]), "failed" | "declined")
            || item["exit_code"].as_i64().is_some_and(|code| code != 0);
        trace.finish(id, output, !failed);
    }
}
