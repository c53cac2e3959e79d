//! A reviewer's notes. They are removed when their run is pruned.

use std::collections::BTreeMap;

use rusqlite::{OptionalExtension, TransactionBehavior};

use super::Store;
use crate::error::Result;

/// By the id of their case.
pub type Notes = BTreeMap<String, String>;

impl Store {
    pub fn notes(&self, run_id: &str) -> Result<Notes> {
        self.with(|connection| {
            let mut query = connection.prepare("SELECT case_id, note FROM notes WHERE run = ?")?;
            query.query_map([run_id], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
        })
    }

    /// Replaces a note with what `change` makes of it, in one step, and returns the new note.
    pub fn change_note(
        &self,
        run_id: &str,
        case: &str,
        change: impl FnOnce(&str) -> String,
    ) -> Result<String> {
        self.with(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let query = "SELECT note FROM notes WHERE run = ? AND case_id = ?";
            let old: Option<String> =
                transaction.query_row(query, [run_id, case], |row| row.get(0)).optional()?;
            let note = change(&old.unwrap_or_default());
            transaction.execute("REPLACE INTO notes VALUES (?, ?, ?)", [run_id, case, note.as_str()])?;
            transaction.commit()?;
            Ok(note)
        })
    }
}
