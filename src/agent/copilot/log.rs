//! The log of a session, which has the tokens and the text that Copilot leaves out of its stream.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::stream;
use crate::agent::agent_files::{check_log_size, log_entries};
use crate::agent::json::{string, total};
use crate::agent::outage::Cause;
use crate::agent::trace::Trace;
use crate::harness::Harness;
use crate::record::Usage;

/// In the stream, this replaces anything that looks like a key, such as `password=x`.
/// Checks need the real text.
/// What a command printed stays hidden, from the model too.
const HIDDEN: &str = "******";

pub fn complete(copilot_home: &Path, trace: &mut Trace) {
    let sessions = fs::read_dir(copilot_home.join("session-state")).into_iter().flatten().flatten();
    // The log is of the whole session, and `logged` of this turn.
    let (mut usage, mut logged) = (Usage::default(), Trace::default());
    let mut is_cut_off = false;
    for file in sessions.map(|session| session.path().join("events.jsonl")) {
        check_log_size(&file, trace);
        let earlier = trace.session.entries_read.get(&file).copied().unwrap_or(0);
        let mut count = 0;
        for entry in log_entries(&file) {
            count += 1;
            let reply = &entry["data"]["usage"];
            if entry["type"] == "session.usage_record" {
                usage = usage.plus(usage_of(reply));
            }
            // On a busy machine, the event with the list can come before the stream begins.
            if entry["type"] == "system.message" && trace.listed.is_none() {
                trace.listed = Some(offered_skills(string(&entry["data"]["content"])));
            }
            if count > earlier {
                stream::read(&entry, &mut logged);
                // It tells the model to continue, and then reports only the rest of the reply.
                is_cut_off |= matches!(string(&reply["finishReason"]), "length" | "content_filter");
            }
        }
        trace.session.entries_read.insert(file, count);
    }
    trace.usage = usage;
    let is_restored = trace.restore_hidden(HIDDEN, logged);
    if !trace.completed || trace.outage.is_some() {
        return;
    }
    if is_cut_off {
        trace.outage = Some(Cause::Other.outage(Harness::Copilot, "its model's reply was cut off"));
    } else if !is_restored {
        let said = "it hid text that looks like a key, and its log does not have that text";
        trace.outage = Some(Cause::Other.outage(Harness::Copilot, said));
    }
}

/// The names in the list of skills in its instructions to the model.
fn offered_skills(instructions: &str) -> Vec<String> {
    let entries = instructions.split("<skill>").skip(1);
    let names = entries.filter_map(|entry| entry.trim_start().strip_prefix("<name>")?.split_once("</name>"));
    names.map(|(name, _)| name.to_owned()).collect()
}

fn usage_of(reply: &Value) -> Usage {
    Usage {
        input_tokens: total(reply, &["inputTokens"]),
        output_tokens: total(reply, &["outputTokens"]),
        cost_usd: None,
    }
}
