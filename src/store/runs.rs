//! Stored runs.

use std::mem::take;

use rusqlite::{TransactionBehavior, params, params_from_iter};
use serde::{Deserialize, Serialize};

use super::{Store, facts, outcomes, to_json};
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::record::{CaseResult, Gate, Library, Run, RunFacts, RunOutcomes, Scope, Time};
use crate::settings::Harness;

/// The column of headings. An older heading has no model, which is then read from its run.
const HEADING: &str = "CASE WHEN json_type(heading, '$.model') IS NULL
    THEN json_set(heading, '$.model', document ->> '$.setup.model') ELSE heading END";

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
    /// The cases that have both passes and failures.
    #[serde(default)]
    pub flaky_count: usize,
    pub harness: Option<Harness>,
    /// The model that was asked for, or else the one that the agent reported.
    #[serde(default)]
    pub model: Option<String>,
    pub judge: Option<String>,
    #[serde(default)]
    pub uncalibrated: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cancelled: bool,
    pub scope: Scope,
    pub pass_rate: Option<f64>,
    /// The pack's executable files. The digest does not record which files are executable.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub executables: Vec<String>,
}

impl Heading {
    /// ", 2 flaky", to follow the count of cases that passed.
    pub fn flaky(&self) -> String {
        if self.flaky_count == 0 { String::new() } else { format!(", {} flaky", self.flaky_count) }
    }

    /// "claude (haiku), no judge"
    pub fn how(&self) -> String {
        let model = self.model.as_ref().map(|model| format!(" ({model})")).unwrap_or_default();
        let agent = self.harness.map(|harness| format!("{}{model}", harness.name()));
        let mut how: Vec<&str> = agent.as_deref().into_iter().collect();
        how.extend(self.cancelled.then_some("cancelled"));
        how.extend(self.uncalibrated.then_some("uncalibrated judge"));
        how.extend(self.scope.partial(self.harness, self.judge.is_some()).iter().map(|way| way.label()));
        how.dedup();
        how.join(", ")
    }
}

impl Store {
    /// `run` is changed temporarily, and is the same again on return.
    pub fn save_run(&self, run: &mut Run) -> Result<()> {
        let asked = run.setup.as_ref().and_then(|setup| setup.model.clone());
        let reported = run.trials().find_map(|trial| trial.evidence.as_ref()?.model.clone());
        let heading = Heading {
            run_id: run.run_id.clone(),
            started_at: run.started_at,
            skill: run.skill.clone(),
            pack: run.pack.clone(),
            gate: run.gate,
            passed: run.passed,
            passed_count: run.passed_count,
            task_count: run.task_count,
            flaky_count: run.tasks.iter().filter(|task| task.flaky).count(),
            harness: run.setup.as_ref().map(|setup| setup.harness),
            model: asked.or(reported),
            judge: run.setup.as_ref().and_then(|setup| setup.judge.clone()),
            uncalibrated: run.setup.as_ref().is_some_and(|setup| setup.uncalibrated),
            cancelled: run.cancelled,
            scope: run.scope.clone(),
            pass_rate: run.summary.pass_rate.map(|rate| rate.value),
            executables: crate::tree::executables(&run.files),
        };
        let version = serde_json::to_string(&(&run.files, &run.skill_text))?;
        let version_digest = files::digest(version.as_bytes());
        // These have tables of their own.
        let parts = (take(&mut run.tasks), take(&mut run.files), take(&mut run.skill_text));
        let document = serde_json::to_string(run);
        (run.tasks, run.files, run.skill_text) = parts;
        let (heading, document) = (serde_json::to_string(&heading)?, document?);
        // This column holds the digest only for a complete run, which can allow or block a deploy.
        let decides = if run.shortfall().is_none() { run.digest.as_ref() } else { None };
        let facts = RunFacts::of(run).filter(RunFacts::matters);
        let endings = serde_json::to_string(&RunOutcomes::of(run)?)?;
        self.with(|connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            transaction.execute(
                "INSERT INTO runs (id, started_at, skill, pack, decides, heading, document) VALUES (?, ?, ?, ?, ?, ?, ?)",
                params![run.run_id, run.started_at.as_millisecond(), run.skill, run.pack, decides, heading, document],
            )?;
            transaction.execute("INSERT OR IGNORE INTO pack_versions VALUES (?, ?)", [&version_digest, &version])?;
            transaction.execute("INSERT INTO run_versions VALUES (?, ?)", [&run.run_id, &version_digest])?;
            outcomes::insert(&transaction, &run.run_id, &endings)?;
            for task in &run.tasks {
                let document = to_json(task)?;
                transaction.prepare_cached("INSERT INTO tasks (run, document) VALUES (?, ?)")?.execute([&run.run_id, &document])?;
            }
            for evidence in run.all_trials().filter_map(|trial| trial.evidence.as_ref()) {
                transaction.prepare_cached("INSERT OR IGNORE INTO run_evidence VALUES (?, ?)")?.execute([&run.run_id, &evidence.id])?;
            }
            if let Some((digest, facts)) = run.digest.as_ref().zip(facts.as_ref()) {
                facts::insert(&transaction, digest, facts)?;
            }
            transaction.execute("DELETE FROM latest_library", [])?;
            transaction.commit()
        })
    }

    /// Makes `latest` mean all of a library's stored runs, and not just the last of them.
    pub fn save_library(&self, outline: &Library, runs: &[Run]) -> Result<()> {
        let ids: Vec<&String> = runs.iter().map(|run| &run.run_id).collect();
        let row = [serde_json::to_string(&ids)?, serde_json::to_string(outline)?];
        self.with(|connection| {
            connection
                .execute("REPLACE INTO latest_library (rowid, runs, document) VALUES (1, ?, ?)", row)
                .map(drop)
        })
    }

    /// The newest result, if it was of a library. The caller must compute its gate.
    pub fn latest_library(&self) -> Result<Option<Library>> {
        let query = "SELECT json_array(json(runs), json(document)) FROM latest_library";
        let Some((ids, outline)) = self.document::<(Vec<String>, Library)>(query, [])? else {
            return Ok(None);
        };
        Ok(Some(Library { runs: ids.iter().map(|id| self.run(id)).collect::<Result<_>>()?, ..outline }))
    }

    /// The run whose id starts with `id`. The id `latest` means the newest.
    pub fn run(&self, id: &str) -> Result<Run> {
        let hint = "`skillgate history` lists the runs";
        let run = self.by_id("runs", id, hint)?;
        let missing = || {
            Error::invalid(format!("there is no run `{id}`"))
                .hint(hint)
                .ui_hint("it may have been pruned; the History page lists the runs that are kept")
        };
        self.with_parts(run.ok_or_else(missing)?)
    }

    /// The runs that have evidence in common with this one, and gave each case more trials. Newest first.
    pub fn longer_runs(&self, run: &Run) -> Result<Vec<Run>> {
        let evidence: Vec<&str> = run.tasks.iter().flat_map(CaseResult::evidence_ids).collect();
        let query = "SELECT document FROM runs WHERE skill = ? AND document ->> '$.rules.runs' > ? AND EXISTS (
                SELECT 1 FROM run_evidence WHERE run = runs.id AND evidence IN (SELECT value FROM json_each(?))
            ) ORDER BY sequence DESC";
        let found =
            self.documents(query, params![run.skill, run.rules.runs, serde_json::to_string(&evidence)?])?;
        found.into_iter().map(|longer| self.with_parts(longer)).collect()
    }

    fn with_parts(&self, mut run: Run) -> Result<Run> {
        if run.tasks.is_empty() {
            run.tasks =
                self.documents("SELECT document FROM tasks WHERE run = ? ORDER BY sequence", [&run.run_id])?;
        }
        let query = "SELECT document FROM pack_versions JOIN run_versions ON version = digest WHERE run = ?";
        if let Some(version) = self.document(query, [&run.run_id])? {
            (run.files, run.skill_text) = version;
        }
        // If a failed case were missing, the other cases could make the run look green.
        if run.tasks.len() != run.task_count {
            let message =
                format!("some cases of run {} are missing from {}", run.run_id, files::shown(&self.path));
            return Err(Error::new(ErrorKind::Storage, message)
                .hint("run `skillgate check` again")
                .ui_hint("run the pack again"));
        }
        Ok(run)
    }

    /// The newest runs first. `only` is a pack's path and a skill's name, either of which may match.
    pub fn headings(&self, only: Option<(&str, &str)>, limit: u32) -> Result<Vec<Heading>> {
        let Some((pack, skill)) = only else { return self.find_headings(None, limit as usize, |_| true) };
        // With OR, SQLite would sort all of a pack's runs to find the newest.
        let query = format!(
            "SELECT {HEADING} FROM runs WHERE sequence IN (
                SELECT sequence FROM runs WHERE pack = ?
                UNION SELECT sequence FROM runs WHERE skill = ? ORDER BY sequence DESC LIMIT ?
            ) ORDER BY sequence DESC"
        );
        self.documents(&query, params![pack, skill, limit])
    }

    /// The newest runs that are wanted, of one pack or of all. It reads no further than it must.
    pub fn find_headings(
        &self,
        pack: Option<&str>,
        limit: usize,
        is_wanted: impl Fn(&Heading) -> bool,
    ) -> Result<Vec<Heading>> {
        let condition = if pack.is_some() { "WHERE pack = ?" } else { "" };
        let query = format!("SELECT {HEADING} FROM runs {condition} ORDER BY sequence DESC");
        self.with(|connection| {
            let mut statement = connection.prepare_cached(&query)?;
            let mut rows = statement.query(params_from_iter(pack))?;
            let mut found = Vec::new();
            while found.len() < limit
                && let Some(row) = rows.next()?
            {
                match self.parse::<Heading>(row.get_ref(0)?.as_str()?) {
                    Ok(heading) if is_wanted(&heading) => found.push(heading),
                    Ok(_) => {}
                    Err(error) => return Ok(Err(error)),
                }
            }
            Ok(Ok(found))
        })?
    }

    /// A pack's newest runs first, without the arms of comparisons, which may be of another version.
    pub fn checks(&self, pack: &str, limit: u32) -> Result<Vec<Heading>> {
        self.find_headings(Some(pack), limit as usize, |heading| heading.scope.arm.is_none())
    }

    /// `None` if the run has been pruned.
    pub fn heading(&self, id: &str) -> Result<Option<Heading>> {
        self.document(&format!("SELECT {HEADING} FROM runs WHERE id = ?"), [id])
    }

    /// The newest green run that allowed a deploy of this pack.
    pub fn last_green(&self, pack: &str) -> Result<Option<Run>> {
        let query =
            "SELECT document FROM runs WHERE pack = ? AND decides IS NOT NULL AND heading ->> 'passed'
            ORDER BY sequence DESC LIMIT 1";
        self.document(query, [pack])?.map(|run| self.with_parts(run)).transpose()
    }
}
