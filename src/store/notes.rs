//! A reviewer's notes. They go when their run is pruned.

use std::collections::BTreeMap;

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

    /// Replaces the notes on these cases, and leaves the others.
    pub fn save_notes(&self, run_id: &str, notes: &Notes) -> Result<()> {
        self.with(|connection| {
            let transaction = connection.transaction()?;
            for (case, note) in notes {
                transaction.execute("REPLACE INTO notes VALUES (?, ?, ?)", [run_id, case, note])?;
            }
            transaction.commit()
        })
    }
}
