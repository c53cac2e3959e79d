//! Adds what a patch wrote, and where it moved a file to. Codex's stream has only the old paths.

use serde_json::{Value, json};

use super::log::Log;
use crate::agent::json::{first_of, string};
use crate::agent::trace::Trace;
use crate::record::Tool;

pub fn complete(log: &Log, trace: &mut Trace) {
    let is_patch =
        |payload: &Value| payload["type"] == "item_completed" && payload["item"]["type"] == "FileChange";
    for (before, patch) in log.payloads().filter(is_patch).enumerate() {
        let Some(at) = log.place_of_call(trace, Tool::Write, before) else { continue };
        let changes = changes(&patch["item"]);
        let call = &mut trace.calls[at];
        let is_same_patch =
            changes.first().is_some_and(|change| call.target.contains(string(&change["path"])));
        if is_same_patch {
            call.target = paths(&changes);
            call.input = Value::Array(changes).to_string();
        }
    }
}

/// The changes of a patch in the log. All the paths come first, because a long input is cut in its middle.
pub fn changes(logged: &Value) -> Vec<Value> {
    let (mut files, mut texts) = (Vec::new(), Vec::new());
    for (path, change) in logged["changes"].as_object().into_iter().flatten() {
        files.push(json!({"path": path, "kind": change["type"]}));
        files.extend(change["move_path"].as_str().map(|path| json!({"path": path, "kind": "add"})));
        if change["type"] != "delete" {
            texts.push(json!({"text": first_of(change, &["content", "unified_diff"])}));
        }
    }
    [files, texts].concat()
}

pub fn paths(changes: &[Value]) -> String {
    changes.iter().filter_map(|change| change["path"].as_str()).collect::<Vec<_>>().join(" ")
}
