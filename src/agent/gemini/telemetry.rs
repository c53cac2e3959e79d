//! Reads why the model's last reply ended. Gemini CLI records that only in its telemetry, which a trial
//! sends to a local file.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use serde_json::{Value, json};

use crate::agent::json::{items, string};
use crate::agent::outage::Cause;
use crate::agent::trace::{self, Trace};
use crate::harness::Harness;

const FILE: &str = "telemetry.log";
const REPLY_EVENT: &str = "gemini_cli.api_response";

/// `folder` is the trial's `~/.gemini`.
pub fn settings(folder: &Path) -> Value {
    let file = folder.join(FILE);
    json!({"enabled": true, "target": "local", "outfile": file.to_string_lossy(), "logPrompts": false})
}

/// It reports success for a reply that was cut off, as long as the reply has some text.
pub fn note_cut_reply(folder: &Path, trace: &mut Trace) {
    let reply = last_reply(&folder.join(FILE)).unwrap_or_default();
    let mut reasons = items(&reply["finish_reasons"]).iter().map(string);
    if trace.completed
        && let Some(reason) = reasons.find(|reason| ["length", "content_filter"].contains(reason))
    {
        trace.note_outage(Cause::Other.outage(Harness::Gemini, &format!("its reply was cut off: {reason}")));
    }
}

/// The attributes of the last reply to the agent itself. Subagents and summaries have other roles.
fn last_reply(file: &Path) -> Option<Value> {
    let lines = BufReader::new(File::open(file).ok()?).lines().map_while(io::Result::ok);
    let (mut record, mut last) = (String::new(), None);
    for line in lines {
        record.push_str(&line);
        // Each record is indented JSON, so only its last line is a brace alone.
        if line != "}" {
            continue;
        }
        if record.contains(REPLY_EVENT) {
            let attributes = trace::parse_line(&record).unwrap_or_default()["attributes"].clone();
            if attributes["event.name"] == REPLY_EVENT && attributes["role"] == "main" {
                last = Some(attributes);
            }
        }
        record.clear();
    }
    last
}
