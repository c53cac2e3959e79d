//! A run, arranged as the files of a workspace show it.

use std::collections::HashSet;

use serde::Serialize;

use crate::error::Error;
use crate::record::{CaseResult, Comparison, Evidence, Run, Trial};

pub const WITH_SKILL: &str = "with_skill";
pub const OLD_SKILL: &str = "old_skill";
pub const WITHOUT_SKILL: &str = "without_skill";

/// The comparison with an older version, in which the exported run is the new side.
pub struct Earlier {
    pub comparison: Comparison,
    /// `None` if it has been pruned.
    pub run: Option<Run>,
}

/// One run, with the runs that it is compared with.
pub struct Export<'a> {
    pub run: &'a Run,
    pub earlier: Option<&'a Earlier>,
    /// Why the run's library is not scored, such as a missing shard.
    pub incomplete: Option<&'a Error>,
    pub evals: Vec<Eval<'a>>,
}

/// One case.
pub struct Eval<'a> {
    pub task: &'a CaseResult,
    /// skill-creator identifies a case by an integer.
    pub number: usize,
    pub folder: String,
    /// The arms that ran the case, with `with_skill` first.
    pub arms: Vec<(&'static str, Vec<Graded<'a>>)>,
}

pub struct Graded<'a> {
    pub trial: &'a Trial,
    /// Empty unless the trial passed or failed, because these formats have no "not scored".
    pub statements: Vec<Statement>,
}

#[derive(Serialize)]
pub struct Statement {
    /// It does not depend on the outcome, because viewers use it to match the statements of different arms.
    pub text: String,
    pub passed: bool,
    pub evidence: String,
}

impl Graded<'_> {
    pub fn is_scored(&self) -> bool {
        !self.statements.is_empty()
    }
}

impl<'a> Eval<'a> {
    pub fn scored(&self, arm: &str) -> impl Iterator<Item = &Graded<'a>> {
        let trials = self.arms.iter().find(|(name, _)| *name == arm).map(|(_, trials)| trials);
        trials.into_iter().flatten().filter(|graded| graded.is_scored())
    }

    /// The statements of all its trials, each once, in order.
    pub fn statements(&self) -> Vec<&str> {
        let all = self.arms.iter().flat_map(|(_, trials)| trials).flat_map(|graded| &graded.statements);
        let mut seen = HashSet::new();
        all.map(|statement| &*statement.text).filter(|text| seen.insert(*text)).collect()
    }
}

impl Export<'_> {
    /// The arms that ran any case. The first is measured against the second.
    pub fn arms(&self) -> Vec<&'static str> {
        let ran = |arm| self.evals.iter().flat_map(|eval| &eval.arms).any(|(name, _)| *name == arm);
        [WITH_SKILL, OLD_SKILL, WITHOUT_SKILL]
            .into_iter()
            .filter(|arm| *arm == WITH_SKILL || ran(*arm))
            .collect()
    }
}

pub fn seconds(evidence: &Evidence) -> f64 {
    evidence.duration_ms as f64 / 1000.0
}
