//! Adds where a patch moved a file to. Codex's stream names only the old path, and its log has both.

use serde_json::{Value, json};

use super::log::Log;
use crate::agent::trace::Trace;
use crate::record::Tool;

pub fn add(log: &Log, trace: &mut Trace) {
    let is_patch =
        |payload: &Value| payload["type"] == "item_completed" && payload["item"]["type"] == "FileChange";
    for (before, patch) in log.payloads().filter(is_patch).enumerate() {
        let changes = patch["item"]["changes"].as_object().into_iter().flatten();
        for new_path in changes.filter_map(|(_, change)| change["move_path"].as_str()) {
            let Some(at) = log.place_of_call(trace, Tool::Write, before) else { continue };
            let call = &mut trace.calls[at];
            let Ok(mut listed) = serde_json::from_str::<Vec<Value>>(&call.input) else { continue };
            listed.push(json!({"path": new_path, "kind": "add"}));
            call.input = Value::Array(listed).to_string();
            call.target = format!("{} {new_path}", call.target);
        }
    }
}
