//! Adds the calls and the usage of OpenCode's subagents, which only its database of sessions has.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};

use super::stream;
use crate::agent::trace::Trace;
use crate::harness::Harness;

pub fn add(database: &Path, trace: &mut Trace) {
    // Each is added once, and the places of those that are left move as calls are added.
    while !trace.subagents.is_empty() {
        let subagent = trace.subagents.remove(0);
        let parts = parts(database, &subagent.id).unwrap_or_default();
        let start = match subagent.call {
            Some(start) if !parts.is_empty() => start,
            Some(_) | None => {
                trace.note_hidden_subagent(Harness::Opencode);
                continue;
            }
        };
        // The agent can give a subagent a second task, in the same session.
        let known = trace.session.entries_read.insert(PathBuf::from(&subagent.id), parts.len());
        let mut inner = Trace::default();
        for (id, data) in parts.iter().skip(known.unwrap_or(0)) {
            match inner.event(data) {
                Some(part) => stream::read_part(id, &part, &mut inner),
                None => inner.note_hidden_subagent(Harness::Opencode),
            }
        }
        inner.session.entries_read = std::mem::take(&mut trace.session.entries_read);
        add(database, &mut inner);
        trace.session.entries_read = std::mem::take(&mut inner.session.entries_read);
        trace.add_subagent(start, inner);
    }
}

/// The id and the JSON of each part of a session's messages, in order.
fn parts(database: &Path, session: &str) -> rusqlite::Result<Vec<(String, String)>> {
    let connection = Connection::open_with_flags(database, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let mut query =
        connection.prepare("SELECT id, data FROM part WHERE session_id = ?1 ORDER BY time_created, id")?;
    query.query_map([session], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
}
