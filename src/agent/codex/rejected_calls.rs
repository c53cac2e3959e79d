//! Finds the calls that Codex rejected without running them. Only the session's log shows those.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::log::Log;
use crate::agent::json::{content_text, first_of, string};
use crate::agent::patch::changes_of;
use crate::agent::trace::Trace;
use crate::limits;
use crate::record::{Limit, LimitKind};

/// The tools of Codex that a trial may disable.
const WITHHELD: [&str; 4] = ["web__run", "web_search", "spawn_agent", "request_user_input"];

/// These start a result, or follow the heading of a script that failed. A command's output never does.
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    let heading = r"(?:Script failed\n(?:.*\n)*?Script error:\n)?";
    let tool = r"(?:TypeError: tools\.|unsupported call: )(?<tool>\w+)|(?<mode>\w+) is unavailable in";
    let approval = "(?<approval>approval policy is Never.*)|(?<patch>patch rejected: .*)";
    Regex::new(&format!("^{heading}(?:{tool}|{approval})")).expect("the pattern is valid")
});

pub fn note(log: &Log, trace: &mut Trace) {
    let mut calls = trace.calls_before_turn();
    let mut inputs = HashMap::new();
    for payload in log.payloads() {
        let id = string(&payload["call_id"]);
        match string(&payload["type"]) {
            "function_call" | "custom_tool_call" => {
                inputs.insert(id.to_owned(), first_of(&payload, &["input", "arguments"]).to_owned());
                continue;
            }
            "function_call_output" | "custom_tool_call_output" => {}
            _ => continue,
        }
        let input = inputs.remove(id).unwrap_or_default();
        // These calls are not in the trace, so each is placed after the last call that ran.
        match refusal(&input, &content_text(&payload["output"]), trace.calls.len().min(calls)) {
            Some(limit) => trace.observed.limits.push(limit),
            None => calls += 1,
        }
    }
}

fn refusal(input: &str, output: &str, calls: usize) -> Option<Limit> {
    let found = REFUSAL.captures(output)?;
    let part = |name| found.name(name).map(|part| part.as_str());
    if let Some(said) = part("approval").or(part("patch")) {
        // Its words name no file, and a check that forbids changes must know what the call was about.
        return Some(Limit::new(LimitKind::Sandbox, format!("{said}: {}", target(input)), calls));
    }
    let tool = part("tool").or(part("mode"))?;
    // Any other name is one that the model made up.
    let exists = tool.starts_with("mcp__") || WITHHELD.contains(&tool);
    exists.then(|| limits::of_tool(tool, calls))
}

/// The files of a patch, or else the whole call. A patch may be a string in a script or in JSON.
fn target(input: &str) -> String {
    let input = input.replace("\\n", "\n");
    let (paths, _) = changes_of(&input);
    if paths.is_empty() { input } else { paths.join(" ") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_rejection_by_codex_is_a_limit() {
        for (output, kind) in [
            ("unsupported call: spawn_agent", Some(LimitKind::Tool)),
            (
                "Script failed\nScript error:\nTypeError: tools.web__run is not a function",
                Some(LimitKind::Network),
            ),
            ("patch rejected: writing outside of the project", Some(LimitKind::Sandbox)),
            ("unsupported call: made_up", None),
            ("Output:\npatch rejected: printed by a command", None),
        ] {
            assert_eq!(refusal("", output, 0).map(|limit| limit.kind), kind, "{output}");
        }
    }
}
