//! Stored evidence and grades, each under a digest of everything that could change it.

use std::collections::HashMap;

use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Store, to_json};
use crate::error::{Error, Result};
use crate::record::{ChangedFile, Content, Evidence, Time};
use crate::secrets::Masked;
use crate::settings::Harness;
use crate::snapshot::Snapshots;

/// The maximum size of the text, and of the images, that one trial holds in memory. No judge can read more than this.
const MAX_SHOWN: u64 = 16 << 20;

/// The pack, case and harness of some evidence. Estimates for later runs look it up by these.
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

/// Everything that one run of an agent produced.
pub struct NewEvidence<'a, V> {
    /// `None` if it is not to be reused.
    pub key: Option<&'a str>,
    pub label: Label<'a>,
    pub evidence: &'a Masked<Evidence>,
    pub snapshots: &'a Masked<Snapshots>,
    /// The results of its verifiers, by their digests.
    pub verifications: &'a HashMap<String, Masked<V>>,
}

impl Store {
    pub fn save_evidence(&self, new: &NewEvidence<impl Serialize>) -> Result<()> {
        let NewEvidence { key, label, evidence, .. } = new;
        let document = serde_json::to_string(evidence)?;
        let snapshots = new.snapshots.compress().map_err(Error::writing(&self.path))?;
        let duration = i64::try_from(evidence.duration_ms).unwrap_or(i64::MAX);
        self.with(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let insert = "INSERT INTO evidence (id, key, started_at, pack, case_id, harness, duration_ms, cost_usd, document)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
            let (started_at, cost) = (evidence.started_at.as_millisecond(), evidence.usage.cost_usd);
            let row = params![evidence.id, key, started_at, label.pack, label.case, label.harness.name(), duration, cost, document];
            transaction.prepare_cached(insert)?.execute(row)?;
            transaction.prepare_cached("INSERT INTO snapshots VALUES (?, ?)")?.execute(params![evidence.id, snapshots])?;
            insert_verifications(&transaction, &evidence.id, new.verifications)?;
            transaction.commit()
        })
    }

    pub fn save_verifications(
        &self,
        id: &str,
        results: &HashMap<String, Masked<impl Serialize>>,
    ) -> Result<()> {
        self.with(|connection| insert_verifications(connection, id, results))
    }

    pub fn verifications<V: DeserializeOwned>(&self, id: &str) -> Result<HashMap<String, Masked<V>>> {
        let query = "SELECT json_array(verifier, json(document)) FROM verifications WHERE evidence = ?";
        let results: Vec<(String, V)> = self.documents(query, [id])?;
        Ok(results.into_iter().map(|(digest, result)| (digest, Masked::from_store(result))).collect())
    }

    /// `None` for evidence from before snapshots were kept.
    pub fn snapshots(&self, id: &str) -> Result<Option<Snapshots>> {
        let bytes: Option<Vec<u8>> = self.with(|connection| {
            let query = "SELECT document FROM snapshots WHERE evidence = ?";
            connection.prepare_cached(query)?.query_row([id], |row| row.get(0)).optional()
        })?;
        let damaged = |_| Snapshots::absent("its snapshot in the store is damaged");
        Ok(bytes.map(|bytes| Snapshots::decompress(&bytes).unwrap_or_else(damaged)))
    }

    /// A random value that never changes in this store, and differs from that of every other store.
    pub fn salt(&self) -> Result<String> {
        self.with(|connection| {
            connection.prepare_cached("SELECT value FROM salt")?.query_row([], |row| row.get(0))
        })
    }

    /// Evidence with all the bytes of its files.
    pub fn evidence(&self, id: &str) -> Result<Option<Evidence>> {
        let mut evidence = self.evidence_without_bytes(id)?;
        for file in evidence.iter_mut().flat_map(Evidence::all_files_mut) {
            self.load_bytes(file);
        }
        Ok(evidence)
    }

    pub fn evidence_without_bytes(&self, id: &str) -> Result<Option<Evidence>> {
        self.document("SELECT document FROM evidence WHERE id = ?", [id])
    }

    /// Loads the texts, images and documents, up to the amount that a judge or a report could show.
    /// Returns false if one of them is missing from the store.
    pub fn add_shown_bytes(&self, evidence: &mut Evidence) -> bool {
        let [mut text_left, mut images_left, mut documents_left] = [MAX_SHOWN; 3];
        let mut is_complete = true;
        for file in evidence.all_files_mut().filter(|file| file.digest.is_some()) {
            let bytes_left = match file.content {
                Content::Text { .. } => &mut text_left,
                Content::Binary { .. } => &mut images_left,
                Content::Document { .. } => &mut documents_left,
                Content::Invalid { .. } | Content::Unread { .. } => continue,
            };
            if file.size > *bytes_left {
                // A document's main text is in the evidence, so it can be shown without its bytes.
                if matches!(file.content, Content::Document { .. }) {
                    continue;
                }
                let cause = "the trial's files are over the limit of 16 MiB that can be shown".to_owned();
                file.content = Content::Unread { cause };
                continue;
            }
            is_complete &= self.load_bytes(file);
            if file.content.text().is_some() || file.content.image().is_some() {
                *bytes_left -= file.size;
            } else {
                file.content.keep_start();
            }
        }
        is_complete
    }

    fn load_bytes(&self, file: &mut ChangedFile) -> bool {
        let Some(digest) = &file.digest else { return true };
        let Some(bytes) = self.objects().read(digest) else {
            file.content = Content::Unread { cause: "the store no longer has its contents".to_owned() };
            return false;
        };
        file.content.put_bytes(bytes);
        true
    }

    /// The newest evidence under this key, unless it is older than `since`.
    pub fn reusable(&self, key: &str, since: Time) -> Result<Option<Evidence>> {
        self.document(
            "SELECT document FROM evidence WHERE key = ? AND started_at > ? ORDER BY sequence DESC LIMIT 1",
            params![key, since.as_millisecond()],
        )
    }

    /// The evidence stays, for reports and for `rescore`.
    pub fn stop_reusing(&self, id: &str) -> Result<()> {
        self.with(|connection| {
            connection.execute("UPDATE evidence SET key = NULL WHERE id = ?", [id]).map(drop)
        })
    }

    /// The same, for all evidence under these keys.
    pub fn stop_reusing_keys(&self, keys: &[String]) -> Result<()> {
        if keys.is_empty() {
            return Ok(());
        }
        let keys = serde_json::to_string(keys)?;
        let update = "UPDATE evidence SET key = NULL WHERE key IN (SELECT value FROM json_each(?))";
        self.with(|connection| connection.execute(update, [keys]).map(drop))
    }

    pub fn save_grade(&self, key: &str, evidence: &Evidence, grade: &Masked<impl Serialize>) -> Result<()> {
        let document = serde_json::to_string(grade)?;
        self.with(|connection| {
            connection
                .prepare_cached("INSERT OR REPLACE INTO grades VALUES (?, ?, ?)")?
                .execute([key, &evidence.id, &document])
                .map(drop)
        })
    }

    pub fn grade<T: DeserializeOwned>(&self, key: &str) -> Result<Option<Masked<T>>> {
        Ok(self.document("SELECT document FROM grades WHERE key = ?", [key])?.map(Masked::from_store))
    }

    /// The mean cost of the simulated user in a case's past trials.
    pub fn typical_user_cost(&self, Label { pack, case, harness }: Label) -> Result<Option<f64>> {
        self.with(|connection| {
            let query = "SELECT avg(document ->> '$.user_usage.cost_usd') FROM evidence WHERE pack = ? AND case_id = ? AND harness = ?";
            connection.prepare_cached(query)?.query_row([pack, case, harness.name()], |row| row.get(0))
        })
    }

    /// The mean duration and cost of each case, by its id.
    pub fn typical(&self, pack: &str, harness: Harness) -> Result<HashMap<String, Typical>> {
        self.with(|connection| {
            let query = "SELECT case_id, avg(duration_ms), avg(cost_usd) FROM evidence WHERE pack = ? AND harness = ? GROUP BY case_id";
            let read = |row: &rusqlite::Row| Ok((row.get(0)?, Typical { duration_ms: row.get(1)?, cost_usd: row.get(2)? }));
            connection.prepare(query)?.query_map([pack, harness.name()], read)?.collect()
        })
    }
}

/// A result that is already stored is not replaced.
fn insert_verifications(
    connection: &Connection,
    id: &str,
    results: &HashMap<String, Masked<impl Serialize>>,
) -> rusqlite::Result<()> {
    for (digest, result) in results {
        let document = to_json(result)?;
        connection
            .prepare_cached("INSERT OR IGNORE INTO verifications VALUES (?, ?, ?)")?
            .execute([id, digest, &document])?;
    }
    Ok(())
}
