//! Stored comparisons. Each goes when the run of its last arm is pruned.

use rusqlite::params;

use super::Store;
use crate::error::Result;
use crate::record::Comparison;

impl Store {
    pub fn save_comparison(&self, comparison: &Comparison) -> Result<()> {
        let (document, run) =
            (serde_json::to_string(comparison)?, comparison.arms.last().map(|arm| &arm.run_id));
        let insert = "INSERT INTO comparisons (id, run, document) VALUES (?, ?, ?)";
        self.with(|connection| {
            connection.execute(insert, params![comparison.comparison_id, run, document]).map(drop)
        })
    }

    /// The comparison with this id, or with an id that starts so, or for `latest` the newest.
    pub fn comparison(&self, id: &str) -> Result<Option<Comparison>> {
        self.by_id("comparisons", id, "`skillgate compare list` lists them")
    }

    /// The newest comparison in which this run is the last arm.
    pub fn comparison_ending_in(&self, run_id: &str) -> Result<Option<Comparison>> {
        self.document(
            "SELECT document FROM comparisons WHERE run = ? ORDER BY sequence DESC LIMIT 1",
            [run_id],
        )
    }

    /// Newest first.
    pub fn comparisons(&self, limit: u32) -> Result<Vec<Comparison>> {
        self.documents("SELECT document FROM comparisons ORDER BY sequence DESC LIMIT ?", [limit])
    }
}
