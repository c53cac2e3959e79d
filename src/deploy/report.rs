//! Takes the green run from a saved report, such as CI's. Its signature, if any, is not verified here.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::gate::clearance::strictest;
use crate::record::{CaseResult, Gate, Library, Run, RunFacts, Time};
use crate::runner::{self, ConfiguredPack};
use crate::{files, text};

const SUMMARY: &str = "summary.json";

/// A file that a green came from.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReportFile {
    pub path: PathBuf,
    pub sha256: String,
}

#[derive(Debug)]
pub struct Report {
    /// With its shards merged, and its gates computed again from the trials.
    library: Library,
    pub files: Vec<ReportFile>,
}

impl Report {
    /// Each path is a summary.json, a folder with one, or a folder of such folders. `read` opens one file.
    pub fn open(paths: &[PathBuf], read: fn(&Path) -> Result<Library>) -> Result<Report> {
        let (mut parts, mut sources) = (Vec::new(), Vec::new());
        for path in paths.iter().flat_map(|path| summaries(path)) {
            parts.push(read(&path)?);
            let digest = File::open(&path).and_then(|file| files::copy_with_digest(file, io::sink()));
            sources.push(ReportFile {
                sha256: digest.map_err(Error::reading(&path))?,
                path: files::real(&path).map_err(Error::reading(&path))?,
            });
        }
        let mut library = runner::merge(parts, false)?;
        library.runs.sort_by_key(|run| run.started_at);
        Ok(Report { library, files: sources })
    }

    /// Why the report as a whole is not scored, as when a shard is missing.
    pub(super) fn error(&self) -> Option<&Error> {
        self.library.error.as_ref()
    }

    /// Its runs of the current version of the pack, and the earlier reds that they recorded. Oldest first.
    pub(super) fn runs_of(&self, configured: &ConfiguredPack) -> Result<Vec<RunFacts>> {
        let mut runs = Vec::new();
        for run in self.with_digest(configured.digests()?) {
            runs.extend(run.passed_over.reds.iter().cloned());
            let Some(facts) = RunFacts::of(run) else { continue };
            if facts.gate != Gate::Green || covers(run, configured) {
                // A report does not say which runs its reused trials came from, so they clear no red.
                let oldest_reused = facts.oldest_reused.is_some().then_some(Time::MIN);
                runs.push(RunFacts { oldest_reused, ..facts });
            }
        }
        Ok(runs)
    }

    /// The run that best explains why the pack has no green here.
    pub(super) fn nearest_run(&self, configured: &ConfiguredPack) -> Result<Option<&Run>> {
        let runs = &self.library.runs;
        let by_path = runs.iter().rfind(|run| run.pack == configured.path);
        let by_name = runs.iter().rfind(|run| run.skill == configured.pack.skill.name);
        Ok(self.with_digest(configured.digests()?).next_back().or(by_path).or(by_name))
    }

    fn with_digest(&self, digests: Vec<String>) -> impl DoubleEndedIterator<Item = &Run> {
        let fits = move |run: &&Run| run.digest.as_ref().is_some_and(|digest| digests.contains(digest));
        self.library.runs.iter().filter(fits)
    }

    /// The arguments that make `skillgate report` show this run. `None` if it is not one of these.
    pub(super) fn arguments_for(&self, run_id: &str) -> Option<String> {
        let word = |file: &ReportFile| text::shell_word(&files::shown(&file.path)).into_owned();
        let is_here = self.library.runs.iter().any(|run| run.run_id == run_id);
        is_here.then(|| self.files.iter().map(word).collect::<Vec<_>>().join(" "))
    }
}

fn summaries(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.to_owned()];
    }
    let own = path.join(SUMMARY);
    let candidates = files::entries(path).map(|entry| entry.path().join(SUMMARY));
    let mut below: Vec<PathBuf> = candidates.filter(|file| file.is_file()).collect();
    below.sort();
    if own.exists() || below.is_empty() { vec![own] } else { below }
}

/// Whether a run has every case of the pack, and applied the pack's rules to each. A report may be incomplete.
fn covers(run: &Run, configured: &ConfiguredPack) -> bool {
    let tasks: HashMap<&str, &CaseResult> = run.tasks.iter().map(|task| (&*task.id, task)).collect();
    let has_every_case = configured.pack.cases.iter().all(|case| {
        tasks.get(&*case.id).is_some_and(|task| {
            let has_its_trials = case.draft || task.trials.len() >= run.rules.runs as usize;
            has_its_trials && task.min_pass_rate >= configured.floor(case)
        })
    });
    has_every_case && strictest(run.rules, configured.rules()) == run.rules
}
