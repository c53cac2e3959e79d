//! The logs of a session and of its subagents, which hold what Codex leaves out of its stream.

use std::path::{Path, PathBuf};

use serde_json::Value;
use walkdir::WalkDir;

use super::stream;
use crate::agent::agent_files::{check_log_size, log_entries};
use crate::agent::json::string;
use crate::agent::trace::Trace;
use crate::record::{Tool, ToolCall, Usage};

pub struct Log {
    file: PathBuf,
    pub thread: String,
    /// The subagent's name, or `None` for the session's own log.
    pub subagent: Option<String>,
    /// A subagent's log starts with a copy of its parent's. This is the number of its own first entry.
    start: u64,
    /// How many of its entries belong to earlier turns.
    earlier: usize,
}

/// Returns the logs in the order in which they began, and notes for the next turn how far each was read.
pub fn read(codex_home: &Path, trace: &mut Trace) -> Vec<Log> {
    let found = WalkDir::new(codex_home.join("sessions")).sort_by_file_name().into_iter().flatten();
    let files = found.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path);
    let open = |file: PathBuf| {
        check_log_size(&file, trace);
        let earlier = trace.session.entries_read.insert(file.clone(), log_entries(&file).count());
        Log::at(file, earlier.unwrap_or(0))
    };
    files.map(open).collect()
}

impl Log {
    fn at(file: PathBuf, earlier: usize) -> Log {
        let first = log_entries(&file).next().unwrap_or_default();
        let heading = &first["payload"];
        let thread = string(&heading["id"]).to_owned();
        let name = heading["agent_path"].as_str().unwrap_or(&thread).trim_start_matches("/root/");
        let is_subagent = heading["source"].get("subagent").is_some();
        Log {
            subagent: is_subagent.then(|| name.to_owned()),
            start: heading["subagent_history_start_ordinal"].as_u64().unwrap_or(0),
            thread,
            file,
            earlier,
        }
    }

    /// What each of the thread's own entries of this turn holds, in order.
    pub fn payloads(&self) -> impl Iterator<Item = Value> {
        self.payloads_after(self.earlier)
    }

    fn payloads_after(&self, skipped: usize) -> impl Iterator<Item = Value> {
        let is_own = |entry: &Value| entry["ordinal"].as_u64().is_none_or(|number| number >= self.start);
        log_entries(&self.file)
            .skip(skipped)
            .filter(is_own)
            .filter_map(|mut entry| entry.get_mut("payload").map(Value::take))
    }

    /// The place in the trace of the call of this tool that the thread made after `before` others in this turn.
    pub fn place_of_call(&self, trace: &Trace, tool: Tool, before: usize) -> Option<usize> {
        let is_own = |call: &ToolCall| call.tool == tool && call.subagent == self.subagent;
        (trace.calls_before_turn()..trace.calls.len()).filter(|at| is_own(&trace.calls[*at])).nth(before)
    }

    /// The tokens that the thread has used in all turns.
    /// The stream gives them only when a turn has ended normally.
    pub fn usage(&self) -> Option<Usage> {
        let running_total = |payload: Value| {
            // The first is written as soon as the model has replied. Older versions have only the second.
            let totals = [&payload["thread_token_usage"], &payload["info"]["total_token_usage"]];
            totals.into_iter().find(|total| total.is_object()).map(stream::usage)
        };
        self.payloads_after(0).filter_map(running_total).max_by_key(|usage| usage.tokens())
    }
}
