//! Stored comparisons. Each is removed when the run of its last arm is pruned.

use std::cmp::Reverse;

use rusqlite::params;

use super::Store;
use crate::error::Result;
use crate::record::{Comparison, Run};

const HINT: &str = "run `skillgate compare list` to see the ids";

impl Store {
    pub fn save_comparison(&self, comparison: &Comparison) -> Result<()> {
        let document = serde_json::to_string(comparison)?;
        let run = comparison.arms.last().map(|arm| &arm.run_id);
        let insert = "INSERT INTO comparisons (id, run, document) VALUES (?, ?, ?)";
        self.with(|connection| {
            connection.execute(insert, params![comparison.comparison_id, run, document]).map(drop)
        })
    }

    /// The comparison whose id starts with `id`. The id `latest` means the newest.
    pub fn comparison(&self, id: &str) -> Result<Option<Comparison>> {
        self.by_id("comparisons", id, HINT)
    }

    /// The newest comparison in which this run is the last arm.
    pub fn comparison_ending_in(&self, run_id: &str) -> Result<Option<Comparison>> {
        self.document(
            "SELECT document FROM comparisons WHERE run = ? ORDER BY sequence DESC LIMIT 1",
            [run_id],
        )
    }

    /// Newest first, with the baselines, which are stored inside their runs and have their ids.
    pub fn comparisons(&self, limit: u32) -> Result<Vec<Comparison>> {
        let mut all: Vec<Comparison> =
            self.documents("SELECT document FROM comparisons ORDER BY sequence DESC LIMIT ?", [limit])?;
        let baselines =
            "SELECT document -> 'baseline' FROM runs WHERE json_type(document, '$.baseline') = 'object'
            ORDER BY sequence DESC LIMIT ?";
        all.extend(self.documents::<Comparison>(baselines, [limit])?);
        all.sort_by_key(|comparison| Reverse(comparison.started_at));
        all.truncate(limit as usize);
        Ok(all)
    }

    /// Like `comparison`, for any that `comparisons` lists.
    pub fn listed_comparison(&self, id: &str) -> Result<Option<Comparison>> {
        if id == "latest" {
            return Ok(self.comparisons(1)?.pop());
        }
        if let Some(comparison) = self.comparison(id)? {
            return Ok(Some(comparison));
        }
        let run: Option<Run> = self.by_id("runs", id, HINT)?;
        Ok(run.and_then(|run| run.baseline))
    }
}
