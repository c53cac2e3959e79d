//! What the rule for deploy needs of each run, by the digest of its pack.

use rusqlite::{Connection, TransactionBehavior, params};

use super::{Store, to_json};
use crate::error::Result;
use crate::record::RunFacts;

impl Store {
    /// Oldest first.
    pub fn facts(&self, digest: &str) -> Result<Vec<RunFacts>> {
        self.documents("SELECT document FROM run_facts WHERE digest = ? ORDER BY sequence", [digest])
    }

    /// The red and green runs that skillgate 0.1 stored under this digest, and that have no facts here yet.
    /// Oldest first.
    pub fn legacy_facts(&self, skill: &str, digest: &str) -> Result<Vec<RunFacts>> {
        let query = "SELECT json_quote(id) FROM runs WHERE skill = ?1 AND CASE
                WHEN id IN (SELECT run FROM run_versions) OR id IN (SELECT run FROM run_facts) THEN false
                ELSE decides = ?2 OR (heading ->> 'gate' = 'red' AND document ->> 'digest' = ?2)
            END ORDER BY sequence";
        let mut facts = Vec::new();
        for id in self.documents::<String>(query, [skill, digest])? {
            facts.extend(RunFacts::of(&self.run(&id)?));
        }
        Ok(facts)
    }

    pub fn save_facts(&self, digest: &str, runs: &[RunFacts]) -> Result<()> {
        if runs.is_empty() {
            return Ok(());
        }
        self.with(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for facts in runs {
                insert(&transaction, digest, facts)?;
            }
            transaction.commit()
        })
    }
}

pub(super) fn insert(connection: &Connection, digest: &str, facts: &RunFacts) -> rusqlite::Result<()> {
    let document = to_json(facts)?;
    let insert = "INSERT OR IGNORE INTO run_facts (run, digest, gate, document) VALUES (?, ?, ?, ?)";
    let row = params![facts.run_id, digest, facts.gate.name(), document];
    connection.prepare_cached(insert)?.execute(row).map(drop)
}
