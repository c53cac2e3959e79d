//! Removes old runs and what only they needed. It has to work on a full disk, where it is needed most.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use rusqlite::{Transaction, TransactionBehavior, params};
use serde::Serialize;

use super::{FILE, Journal, Store};
use crate::error::Result;
use crate::files;
use crate::record::Time;
use crate::snapshot::Snapshots;

/// What stays. Results of `mutate` are kept by the same count and age as runs.
#[derive(Debug, Clone, Copy)]
pub struct Keep {
    /// How many of each pack's newest runs. A run that `deploy` needs for the same digest stays too.
    pub newest: u32,
    /// Also every run since then.
    pub since: Option<Time>,
    /// Evidence that no run holds stays only if it is newer than this, and would be the one to be reused.
    pub reusable_since: Time,
}

#[derive(Debug, Default, Serialize)]
pub struct Pruned {
    pub runs: usize,
    pub trials: usize,
}

pub fn prune(folder: &Path, keep: Keep, dry_run: bool) -> Result<Pruned> {
    if !folder.join(FILE).exists() {
        return Ok(Pruned::default());
    }
    let pruned = even_if_full(folder, |store| store.remove(keep, dry_run))?;
    if !dry_run {
        let compact = "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)";
        even_if_full(folder, |store| store.with(|connection| connection.execute_batch(compact)))?;
    }
    Ok(pruned)
}

/// SQLite needs room on disk even to delete. So work that fails is tried again without a journal there.
fn even_if_full<T>(folder: &Path, work: impl Fn(&Store) -> Result<T>) -> Result<T> {
    let attempt = |journal| work(&Store::open_with(folder, journal)?);
    let result = attempt(Journal::OnDisk);
    if result.is_err() && is_short_of_space(folder) { attempt(Journal::InMemory) } else { result }
}

/// Whether the disk has no space for a second copy of the store, which is what SQLite needs at most.
fn is_short_of_space(folder: &Path) -> bool {
    let size = folder.join(FILE).metadata().map_or(0, |file| file.len());
    let copy = tempfile::tempfile_in(folder)
        .and_then(|mut file| io::copy(&mut io::repeat(0).take(size + (1 << 20)), &mut file));
    copy.is_err_and(|cause| files::is_disk_full(&cause))
}

impl Store {
    /// While this is held, `prune` leaves the objects alone. A trial adds them before its evidence names them.
    pub fn hold_objects(&self) -> Option<File> {
        let lock = self.objects_lock().ok()?;
        lock.lock_shared().ok()?;
        Some(lock)
    }

    fn objects_lock(&self) -> io::Result<File> {
        File::options().append(true).create(true).open(self.path.with_file_name("files.lock"))
    }

    fn remove(&self, keep: Keep, dry_run: bool) -> Result<Pruned> {
        let lock = self.objects_lock();
        let is_in_use = lock.as_ref().is_ok_and(|lock| lock.try_lock().is_err());
        self.with(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let pruned = delete_rows(&transaction, keep)?;
            if dry_run {
                return Ok(pruned);
            }
            let wanted = named_objects(&transaction)?;
            // The commit comes first, so that a kill cannot leave a run without its files.
            transaction.commit()?;
            if !is_in_use {
                for file in self.objects().unwanted(&wanted) {
                    let _ = fs::remove_file(file);
                }
            }
            Ok(pruned)
        })
    }
}

fn delete_rows(transaction: &Transaction, keep: Keep) -> rusqlite::Result<Pruned> {
    let ages = params![keep.newest, keep.since.map(Time::as_millisecond)];
    // For the digest of a kept run, each agent's latest green and red stay, since `deploy` names them.
    // The runs of skillgate 0.1 may have no facts yet, so there every red stays beside a kept green.
    let delete = "WITH kept AS (
            SELECT sequence FROM (
                SELECT sequence, started_at, row_number() OVER (PARTITION BY pack ORDER BY sequence DESC) AS age FROM runs
            ) WHERE age <= ?1 OR started_at >= ?2
            UNION SELECT max(sequence) FROM runs WHERE decides IS NOT NULL GROUP BY pack
        ), decided AS (
            SELECT decides FROM runs WHERE sequence IN kept AND decides IS NOT NULL
        ), named AS (
            SELECT run, max(sequence) FROM run_facts WHERE gate != 'not scored' AND digest IN (
                SELECT digest FROM run_facts WHERE run IN (SELECT id FROM runs WHERE sequence IN kept)
            ) GROUP BY digest, gate, document ->> 'agent'
        ) DELETE FROM runs WHERE sequence NOT IN kept
            AND id NOT IN (SELECT run FROM named)
            AND sequence NOT IN (SELECT max(sequence) FROM runs WHERE decides IN decided GROUP BY decides, heading ->> 'harness')
            AND (id IN (SELECT run FROM run_versions) OR heading ->> 'gate' != 'red' OR document ->> 'digest' NOT IN decided)";
    let runs = transaction.execute(delete, ages)?;
    // Where there was a red, the facts stay: passing evidence can outlast any run, and be reused.
    let delete = "DELETE FROM run_facts WHERE run NOT IN (SELECT id FROM runs)
        AND digest NOT IN (SELECT digest FROM run_facts WHERE gate = 'red')";
    transaction.execute(delete, [])?;
    let delete = "DELETE FROM mutations WHERE sequence NOT IN (
            SELECT sequence FROM (
                SELECT sequence, started_at, row_number() OVER (PARTITION BY pack ORDER BY sequence DESC) AS age FROM mutations
            ) WHERE age <= ?1 OR started_at >= ?2)";
    transaction.execute(delete, ages)?;
    let delete = "DELETE FROM evidence WHERE id NOT IN (SELECT evidence FROM run_evidence) AND (
            started_at < ? OR sequence NOT IN (SELECT max(sequence) FROM evidence WHERE key IS NOT NULL GROUP BY key))";
    let trials = transaction.execute(delete, [keep.reusable_since.as_millisecond()])?;
    transaction.execute_batch(
        "DELETE FROM grades WHERE evidence NOT IN (SELECT id FROM evidence);
        DELETE FROM snapshots WHERE evidence NOT IN (SELECT id FROM evidence);
        DELETE FROM verifications WHERE evidence NOT IN (SELECT id FROM evidence);
        DELETE FROM run_outcomes WHERE run NOT IN (SELECT id FROM runs);
        DELETE FROM run_versions WHERE run NOT IN (SELECT id FROM runs);
        DELETE FROM pack_versions WHERE digest NOT IN (SELECT version FROM run_versions)",
    )?;
    Ok(Pruned { runs, trials })
}

/// The digests that a snapshot or a list of changed files has.
fn named_objects(transaction: &Transaction) -> rusqlite::Result<HashSet<String>> {
    let query = "SELECT value ->> 'digest' AS digest FROM evidence, json_each(document, '$.files') WHERE digest NOT NULL
        UNION SELECT value ->> 'digest' AS digest FROM evidence, json_each(document, '$.prepared') WHERE digest NOT NULL
        UNION SELECT file.value ->> 'digest' AS digest
        FROM evidence, json_each(document, '$.turns') AS turn, json_each(turn.value, '$.state.files') AS file
        WHERE digest NOT NULL";
    let mut digests: HashSet<String> =
        transaction.prepare(query)?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    let mut statement = transaction.prepare("SELECT document FROM snapshots")?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let snapshots = Snapshots::decompress(row.get_ref(0)?.as_blob()?).unwrap_or_default();
        digests.extend(snapshots.digests().map(str::to_owned));
    }
    Ok(digests)
}
