//! What an agent writes to stdout, as each adapter reads it.

use serde_json::Value;

use crate::agent::{Adapter, Claude, Codex, Cursor, Program, Trace, conclude};
use crate::process::{Exit, Finished};
use crate::record::{Ending, Evidence};
use crate::settings::Harness;

pub fn check(bytes: &[u8]) {
    let adapters: [(Harness, &dyn Adapter); 4] = [
        (Harness::Claude, &Claude::default()),
        (Harness::Codex, &Codex::default()),
        (Harness::Cursor, &Cursor),
        (Harness::Command, &Program::default()),
    ];
    let (text, windows) = (String::from_utf8_lossy(bytes), super::as_on_windows(bytes));
    for (harness, adapter) in adapters {
        // A command's indented line is a part of its answer, which may be JSON.
        let lines = text.lines().filter(|line| {
            harness != Harness::Command || line.trim_start_matches('\u{feff}').starts_with('{')
        });
        let events: Vec<Value> = lines.filter_map(event).collect();
        let (finished, evidence) = read(harness, adapter, &text);
        assert!(!finished || ends_normally(harness, &events), "{harness:?} is said to have finished");
        assert!(evidence.usage.cost_usd.is_none_or(f64::is_finite));
        let stored = serde_json::to_string(&evidence).unwrap();
        let back: Evidence = serde_json::from_str(&stored).unwrap();
        assert_eq!(serde_json::to_string(&back).unwrap(), stored);

        if let Some(windows) = &windows {
            let (alike, other) = read(harness, adapter, &String::from_utf8_lossy(windows));
            let gist = |evidence: &Evidence| {
                let Evidence { answer, tool_calls, usage, traced, .. } = evidence;
                format!("{:?}", (answer.replace(['\r', '\u{feff}'], ""), tool_calls, usage, traced))
            };
            assert_eq!((finished, gist(&evidence)), (alike, gist(&other)), "{harness:?}");
        }
    }
}

/// Whether a program that wrote this and exited 0 has finished, and what it did.
fn read(harness: Harness, adapter: &dyn Adapter, text: &str) -> (bool, Evidence) {
    let mut trace = Trace::default();
    text.split_inclusive('\n').for_each(|line| adapter.read(line, &mut trace));
    // A command needs no last event.
    trace.completed |= harness == Harness::Command;
    let exited = Finished { exit: Exit::Status(std::process::ExitStatus::default()), stderr: String::new() };
    (matches!(conclude(harness, &exited, &mut trace), Ok(Ending::Finished)), trace.into_evidence())
}

/// Half an emoji spoils no event, so escapes that may be one are taken out.
fn event(line: &str) -> Option<Value> {
    let line = line.trim_start_matches('\u{feff}').trim();
    serde_json::from_str(&line.replace("\\ud", "\\u0").replace("\\uD", "\\u0")).ok()
}

/// Each protocol's normal ending, stated apart from the adapters.
fn ends_normally(harness: Harness, events: &[Value]) -> bool {
    let last = |key: &str, kind: &str| events.iter().rfind(|event| event[key] == kind);
    match harness {
        Harness::Command => last("event", "error").is_none(),
        Harness::Codex => last("type", "turn.completed").is_some() && last("type", "turn.failed").is_none(),
        _ => last("type", "result").is_some_and(|end| end["subtype"] == "success" && end["is_error"] != true),
    }
}
