//! Stored results of `mutate`. The runs behind them are not stored, though their evidence is.

use super::Store;
use crate::error::Result;
use crate::record::Mutation;

impl Store {
    pub fn save_mutation(&self, mutation: &Mutation) -> Result<()> {
        let (document, started_at) = (serde_json::to_string(mutation)?, mutation.started_at.as_millisecond());
        let insert = "INSERT INTO mutations (id, started_at, pack, document) VALUES (?, ?, ?, ?)";
        self.with(|connection| {
            connection
                .execute(insert, (&mutation.mutation_id, started_at, &mutation.pack, document))
                .map(drop)
        })
    }

    /// The result whose id starts with `id`.
    pub fn mutation(&self, id: &str) -> Result<Option<Mutation>> {
        self.by_id("mutations", id, "type more characters of the id")
    }

    /// The most informative result for the version of the pack that was mutated last.
    pub fn latest_mutation(&self, pack: &str) -> Result<Option<Mutation>> {
        let query = "SELECT document FROM mutations WHERE pack = ?1 AND document ->> 'digest' = (
                SELECT document ->> 'digest' FROM mutations WHERE pack = ?1 ORDER BY sequence DESC LIMIT 1
            ) ORDER BY sequence";
        self.documents(query, [pack]).map(Mutation::most_informative)
    }

    /// A pack's newest results first.
    pub fn mutations(&self, pack: &str, limit: u32) -> Result<Vec<Mutation>> {
        let query = "SELECT document FROM mutations WHERE pack = ? ORDER BY sequence DESC LIMIT ?";
        self.documents(query, (pack, limit))
    }
}
