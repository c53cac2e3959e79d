//! Stored evidence and grades, each under a key made from all that could change it.

use std::collections::HashMap;

use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;
use crate::error::Result;
use crate::record::{Evidence, Time};
use crate::settings::Harness;

/// Whose evidence it is, for estimates of later runs.
#[derive(Debug, Clone, Copy)]
pub struct Label<'a> {
    pub pack: &'a str,
    pub case: &'a str,
    pub harness: Harness,
}

/// The mean of a case's past trials.
#[derive(Debug, Clone, Copy)]
pub struct Typical {
    pub duration_ms: f64,
    pub cost_usd: Option<f64>,
}

impl Store {
    pub fn save_evidence(&self, key: Option<&str>, label: Label, evidence: &Evidence) -> Result<()> {
        let document = serde_json::to_string(evidence)?;
        let duration = i64::try_from(evidence.duration_ms).unwrap_or(i64::MAX);
        self.with(|connection| {
            let insert = "INSERT INTO evidence (id, key, started_at, pack, case_id, harness, duration_ms, cost_usd, document)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
            let (started_at, cost) = (evidence.started_at.as_millisecond(), evidence.usage.cost_usd);
            let row = params![evidence.id, key, started_at, label.pack, label.case, label.harness.name(), duration, cost, document];
            connection.prepare_cached(insert)?.execute(row).map(drop)
        })
    }

    pub fn evidence(&self, id: &str) -> Result<Option<Evidence>> {
        self.document("SELECT document FROM evidence WHERE id = ?", [id])
    }

    /// The newest evidence under this key, unless it is older than `since`.
    pub fn reusable(&self, key: &str, since: Time) -> Result<Option<Evidence>> {
        self.document(
            "SELECT document FROM evidence WHERE key = ? AND started_at > ? ORDER BY sequence DESC LIMIT 1",
            params![key, since.as_millisecond()],
        )
    }

    pub fn save_grade(&self, key: &str, evidence: &Evidence, grade: &impl Serialize) -> Result<()> {
        let document = serde_json::to_string(grade)?;
        self.with(|connection| {
            connection
                .prepare_cached("INSERT OR REPLACE INTO grades VALUES (?, ?, ?)")?
                .execute([key, &evidence.id, &document])
                .map(drop)
        })
    }

    pub fn grade<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.document("SELECT document FROM grades WHERE key = ?", [key])
    }

    /// By case id.
    pub fn typical(&self, pack: &str, harness: Harness) -> Result<HashMap<String, Typical>> {
        self.with(|connection| {
            let query = "SELECT case_id, avg(duration_ms), avg(cost_usd) FROM evidence WHERE pack = ? AND harness = ? GROUP BY case_id";
            let read = |row: &rusqlite::Row| Ok((row.get(0)?, Typical { duration_ms: row.get(1)?, cost_usd: row.get(2)? }));
            connection.prepare(query)?.query_map([pack, harness.name()], read)?.collect()
        })
    }
}
