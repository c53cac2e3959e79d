//! Stored runs.

use rusqlite::{TransactionBehavior, params};
use serde::{Deserialize, Serialize};

use super::Store;
use crate::error::{Error, Result};
use crate::record::{Gate, Run, Scope, Time};
use crate::settings::Harness;

/// A run as `history` lists it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Heading {
    pub run_id: String,
    pub started_at: Time,
    pub skill: String,
    pub pack: String,
    pub gate: Gate,
    pub passed: bool,
    pub passed_count: usize,
    pub task_count: usize,
    pub harness: Option<Harness>,
    pub judge: Option<String>,
    pub scope: Scope,
}

#[derive(Debug, Default, Serialize)]
pub struct Pruned {
    pub runs: usize,
    pub trials: usize,
}

impl Store {
    pub fn save_run(&self, run: &Run) -> Result<()> {
        let heading = Heading {
            run_id: run.run_id.clone(),
            started_at: run.started_at,
            skill: run.skill.clone(),
            pack: run.pack.clone(),
            gate: run.gate,
            passed: run.passed,
            passed_count: run.passed_count,
            task_count: run.task_count,
            harness: run.setup.as_ref().map(|setup| setup.harness),
            judge: run.setup.as_ref().and_then(|setup| setup.judge.clone()),
            scope: run.scope.clone(),
        };
        let decides = run.digest.as_ref().filter(|_| run.shortfall().is_none());
        let (heading, document) = (serde_json::to_string(&heading)?, serde_json::to_string(run)?);
        self.with(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            transaction.execute(
                "INSERT INTO runs (id, started_at, skill, pack, decides, heading, document) VALUES (?, ?, ?, ?, ?, ?, ?)",
                params![run.run_id, run.started_at.as_millisecond(), run.skill, run.pack, decides, heading, document],
            )?;
            for evidence in run.all_trials().filter_map(|trial| trial.evidence.as_ref()) {
                transaction.prepare_cached("INSERT OR IGNORE INTO run_evidence VALUES (?, ?)")?.execute([&run.run_id, &evidence.id])?;
            }
            transaction.commit()
        })
    }

    /// The run with this id, or with an id that starts so, or for `latest` the newest.
    pub fn run(&self, id: &str) -> Result<Run> {
        let hint = "`skillgate history` lists the runs";
        self.by_id("runs", id, hint)?
            .ok_or_else(|| Error::invalid(format!("there is no run `{id}`")).hint(hint))
    }

    /// The newest runs first. `only` is a pack's path and a skill's name, either of which may match.
    pub fn headings(&self, only: Option<(&str, &str)>, limit: u32) -> Result<Vec<Heading>> {
        match only {
            Some((pack, skill)) => self.documents(
                "SELECT heading FROM runs WHERE pack = ? OR skill = ? ORDER BY sequence DESC LIMIT ?",
                params![pack, skill, limit],
            ),
            None => self.documents("SELECT heading FROM runs ORDER BY sequence DESC LIMIT ?", [limit]),
        }
    }

    /// For each harness, its newest run that decides on the pack with this digest. Newest first.
    pub fn deciding_runs(&self, digest: &str) -> Result<Vec<Heading>> {
        self.documents(
            "SELECT heading, max(sequence) FROM runs WHERE decides = ? GROUP BY heading ->> 'harness' ORDER BY 2 DESC",
            [digest],
        )
    }

    /// The newest green that could once have unlocked a deploy of this pack.
    pub fn last_green(&self, pack: &str) -> Result<Option<Run>> {
        self.document(
            "SELECT document FROM runs WHERE pack = ? AND decides IS NOT NULL AND heading ->> 'passed' ORDER BY sequence DESC LIMIT 1",
            [pack],
        )
    }

    /// Keeps each pack's newest `keep` runs, any since `since`, and the one that last decided on it.
    /// Evidence goes when no run holds it and it is older than `reusable_since`.
    pub fn prune(
        &self,
        keep: u32,
        since: Option<Time>,
        reusable_since: Time,
        dry_run: bool,
    ) -> Result<Pruned> {
        self.with(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let doomed = "SELECT sequence FROM (
                    SELECT sequence, started_at, row_number() OVER (PARTITION BY pack ORDER BY sequence DESC) AS age FROM runs
                ) WHERE age > ?1 AND (?2 IS NULL OR started_at < ?2)
                EXCEPT SELECT max(sequence) FROM runs WHERE decides IS NOT NULL GROUP BY pack";
            // An older green must never come to decide because the red after it was pruned.
            let outvoted = format!(
                "UPDATE runs SET decides = NULL WHERE EXISTS (
                    SELECT 1 FROM runs AS later WHERE later.decides = runs.decides AND later.sequence > runs.sequence
                    AND later.sequence IN ({doomed}))"
            );
            let limits = params![keep, since.map(Time::as_millisecond)];
            transaction.execute(&outvoted, limits)?;
            let runs = transaction.execute(&format!("DELETE FROM runs WHERE sequence IN ({doomed})"), limits)?;
            let trials = transaction.execute(
                "DELETE FROM evidence WHERE (key IS NULL OR started_at < ?) AND id NOT IN (SELECT evidence FROM run_evidence)",
                [reusable_since.as_millisecond()],
            )?;
            transaction.execute("DELETE FROM grades WHERE evidence NOT IN (SELECT id FROM evidence)", [])?;
            if !dry_run {
                transaction.commit()?;
                connection.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")?;
            }
            Ok(Pruned { runs, trials })
        })
    }
}
