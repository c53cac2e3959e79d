//! One run of several packs.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ChangedSkill, Gate, Outcome, Run, Spent};
use crate::diagnostic::Diagnostic;
use crate::error::Error;
use crate::pack::UnrunEvals;

/// One run of the packs below a folder, or of one shard of a pack.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Library {
    pub schema: u32,
    pub gate: Gate,
    /// The gate is green.
    pub passed: bool,
    /// Why the library as a whole is not scored.
    pub error: Option<Error>,
    /// The folder, from the project's root.
    pub path: String,
    /// How the packs were selected by change, in words. Each run's `scope` says how its cases were.
    pub selection: Option<String>,
    /// The selection held no case. Nothing was checked, and the exit code is 0.
    pub nothing_selected: bool,
    pub shard: Option<Shard>,
    /// A digest of the packs and cases that were split into shards, so that only matching shards merge.
    pub split_digest: Option<String>,
    /// Packs that have no evals. They neither pass nor fail.
    pub without_evals: Vec<String>,
    /// Packs that the selection left out.
    pub not_selected: Vec<String>,
    /// Files in the library that look like evals, and were not run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unrun_evals: Vec<UnrunEvals>,
    /// Under a selection by change, each skill whose own files changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed_skills: Vec<ChangedSkill>,
    /// Under `--require-evals`, the packs that make the gate red because they have none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lacking_evals: Vec<String>,
    /// How many different keys of all the packs' cases were not read.
    #[serde(default)]
    pub unread_key_count: usize,
    pub runs: Vec<Run>,
    /// The arguments that open this result again, where its runs' ids would not.
    #[serde(skip)]
    pub sources: Option<String>,
}

impl Library {
    /// A run that could not start.
    pub fn refused(error: Error) -> Library {
        Library { schema: super::SCHEMA, error: Some(error), ..Library::default() }
    }

    /// The only run, if this result is for one pack and has no error of its own.
    pub fn pack(&self) -> Option<&Run> {
        let [run] = &self.runs[..] else { return None };
        let has_own_error = self.error.is_some() || !self.lacking_evals.is_empty();
        (run.pack == self.path && run.scope.shard == self.shard && !has_own_error).then_some(run)
    }

    /// The warnings of its runs, and of the changed skills that have no run.
    pub fn warnings(&self) -> impl Iterator<Item = &Diagnostic> {
        let of_skills = self.changed_skills.iter().flat_map(|skill| &skill.warnings);
        self.runs.iter().flat_map(|run| &run.warnings).chain(of_skills)
    }

    /// The eval files that were not run, from the library and from its runs.
    pub fn all_unrun_evals(&self) -> Vec<&UnrunEvals> {
        let mut all: Vec<_> =
            self.runs.iter().flat_map(|run| &run.unrun_evals).chain(&self.unrun_evals).collect();
        all.sort();
        all.dedup();
        all
    }

    pub fn spent(&self) -> Spent {
        self.runs.iter().map(Run::spent).sum()
    }

    /// Whether this shard got only skipped cases of a pack. That is no error, because other shards may run
    /// the rest.
    pub fn is_idle(&self, run: &Run) -> bool {
        self.shard.is_some()
            && run.trials().next().is_some()
            && run.count(Outcome::Skipped) == run.tasks.len()
    }
}

/// Part `index` of `count`, counted from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    pub fn is_valid(self) -> bool {
        (1..=self.count).contains(&self.index) && self.count <= 10_000
    }

    /// Whether the case at this position among all the runnable cases is this shard's.
    pub fn owns(self, position: usize) -> bool {
        position % self.count + 1 == self.index
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, &'static str> {
        const EXPECTED: &str = "write K/N with K from 1 to N, such as 1/4";
        let (index, count) = text.split_once('/').ok_or(EXPECTED)?;
        let (Ok(index), Ok(count)) = (index.parse(), count.parse()) else { return Err(EXPECTED) };
        let shard = Shard { index, count };
        if shard.is_valid() { Ok(shard) } else { Err(EXPECTED) }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}
