//! The result of `tune`.

use serde::Serialize;

use super::candidates::Candidate;
use super::split::Parts;
use crate::error::Error;
use crate::record::{Comparison, LeftOut, Outcome, Run, SCHEMA, Setup};
use crate::runner::{ConfiguredPack, Totals};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Verdict {
    #[serde(rename = "gain")]
    Gain,
    #[serde(rename = "no evidence of a gain")]
    NoEvidence,
    #[serde(rename = "not scored")]
    NotScored,
}

#[derive(Debug, Serialize)]
pub struct Tuning {
    pub schema: u32,
    pub skill: String,
    /// The pack's folder, relative to the project's root.
    pub pack: String,
    pub result: Verdict,
    /// Why it is not scored, or why SKILL.md could not be written.
    pub error: Option<Error>,
    /// The winner is in SKILL.md now.
    pub written: bool,
    pub writer: String,
    pub setup: Option<Setup>,
    pub neighbours: Vec<String>,
    pub seed: u64,
    pub parts: Parts,
    pub left_out: Vec<LeftOut>,
    /// The description before tuning.
    pub current: String,
    /// The cases of the first part that failed with it.
    pub failures: Vec<String>,
    pub candidates: Vec<Candidate>,
    /// The label of the candidate that led on the second part.
    pub winner: Option<String>,
    /// The comparison of the current description and the winner, on the third part.
    pub comparison: Option<Comparison>,
    pub unscored_trials: usize,
    pub notes: Vec<String>,
    #[serde(flatten)]
    pub totals: Totals,
}

impl Tuning {
    pub(super) fn new(configured: &ConfiguredPack, writer: &str, seed: u64, parts: Parts) -> Tuning {
        Tuning {
            schema: SCHEMA,
            skill: configured.pack.skill.name.clone(),
            pack: configured.path.clone(),
            result: Verdict::NotScored,
            error: None,
            written: false,
            writer: writer.to_owned(),
            setup: None,
            neighbours: Vec::new(),
            seed,
            parts,
            left_out: Vec::new(),
            current: configured.pack.skill.description().unwrap_or_default(),
            failures: Vec::new(),
            candidates: Vec::new(),
            winner: None,
            comparison: None,
            unscored_trials: 0,
            notes: Vec::new(),
            totals: Totals::default(),
        }
    }

    pub(super) fn add_runs(&mut self, runs: &[Run]) {
        self.totals.add_runs(runs);
        for run in runs {
            self.unscored_trials += run.trials().filter(|trial| trial.outcome == Outcome::NotScored).count();
            self.setup.clone_from(&run.setup);
            self.neighbours.clone_from(&run.scope.neighbours);
            for note in &run.notes {
                if !self.notes.contains(note) {
                    self.notes.push(note.clone());
                }
            }
        }
    }
}
