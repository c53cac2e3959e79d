//! How the cases of a pack's recent runs ended.

use rusqlite::Connection;

use super::{Heading, Store};
use crate::error::Result;
use crate::record::RunOutcomes;

impl Store {
    /// A pack's newest runs that had cases and were not arms of a comparison, oldest first.
    pub fn recent_outcomes(&self, pack: &str, limit: usize) -> Result<Vec<(Heading, RunOutcomes)>> {
        let is_wanted = |run: &Heading| run.scope.arm.is_none() && run.task_count > 0;
        let mut recent = Vec::new();
        for heading in self.find_headings(Some(pack), limit, is_wanted)?.into_iter().rev() {
            let outcomes = self.outcomes(&heading.run_id)?;
            recent.push((heading, outcomes));
        }
        Ok(recent)
    }

    fn outcomes(&self, run_id: &str) -> Result<RunOutcomes> {
        if let Some(stored) = self.document("SELECT document FROM run_outcomes WHERE run = ?", [run_id])? {
            return Ok(stored);
        }
        let outcomes = RunOutcomes::of(&self.run(run_id)?)?;
        let document = serde_json::to_string(&outcomes)?;
        // Storing it only saves time, so a store that cannot be written is no error.
        let _ = self.with(|connection| insert(connection, run_id, &document));
        Ok(outcomes)
    }
}

pub(super) fn insert(connection: &Connection, run_id: &str, document: &str) -> rusqlite::Result<()> {
    let insert = "INSERT OR IGNORE INTO run_outcomes VALUES (?, ?)";
    connection.prepare_cached(insert)?.execute([run_id, document]).map(drop)
}
