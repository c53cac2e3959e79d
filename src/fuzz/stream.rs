//! What an agent writes to stdout, as each adapter reads it.
//!
//! A stream reads as finished only if it has its protocol's normal ending. The evidence can be stored and read back.

use serde_json::Value;

use crate::agent::{Adapter, Program, Trace, conclude, readers};
use crate::process::{Exit, Finished};
use crate::record::{Ending, Evidence};
use crate::settings::Harness;

pub fn check(bytes: &[u8]) {
    let mut adapters = readers();
    adapters.push((Box::new(Program::default()), has_no_error));
    let (text, windows) = (String::from_utf8_lossy(bytes), super::as_on_windows(bytes));
    for (adapter, ends_normally) in adapters {
        let (harness, adapter) = (adapter.harness(), &*adapter);
        // A command's indented line is a part of its answer, which may be JSON.
        let lines = text.lines().filter(|line| {
            harness != Harness::Command || line.trim_start_matches('\u{feff}').starts_with('{')
        });
        let events: Vec<Value> = lines.filter_map(event).collect();
        let (finished, evidence) = read(harness, adapter, &text);
        assert!(!finished || ends_normally(&events), "{harness:?} is said to have finished");
        assert!(evidence.usage.cost_usd.is_none_or(f64::is_finite));
        let stored = serde_json::to_string(&evidence).unwrap();
        let back: Evidence = serde_json::from_str(&stored).unwrap();
        assert_eq!(serde_json::to_string(&back).unwrap(), stored);

        if let Some(windows) = &windows {
            let (alike, other) = read(harness, adapter, &String::from_utf8_lossy(windows));
            let essentials = |evidence: &Evidence| {
                let Evidence { answer, tool_calls, usage, traced, .. } = evidence;
                format!("{:?}", (answer.replace(['\r', '\u{feff}'], ""), tool_calls, usage, traced))
            };
            assert_eq!((finished, essentials(&evidence)), (alike, essentials(&other)), "{harness:?}");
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

/// The adapters accept half of a surrogate pair, and serde_json does not. So such escapes are replaced.
fn event(line: &str) -> Option<Value> {
    let line = line.trim_start_matches('\u{feff}').trim();
    serde_json::from_str(&line.replace("\\ud", "\\u0").replace("\\uD", "\\u0")).ok()
}

fn has_no_error(events: &[Value]) -> bool {
    !events.iter().any(|event| event["event"] == "error")
}
