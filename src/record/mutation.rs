//! The result of running a pack's cases on broken copies of its skill.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Gate, Setup, Spent, Time};
use crate::error::Error;

/// The result of running a pack's cases on broken copies of its skill.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[expect(clippy::struct_field_names, reason = "`mutation_id` is its name in the JSON")]
pub struct Mutation {
    pub schema: u32,
    pub mutation_id: String,
    pub skill: String,
    /// The pack's folder, from the project's root.
    pub pack: String,
    /// The share of the scored mutants that were caught.
    pub score: Option<f64>,
    pub min_score: Option<f64>,
    /// Whether the score reaches `min_score`. Null without one.
    pub gate: Option<Gate>,
    /// The gate of the unchanged skill. Null if that was not run.
    pub control: Option<Gate>,
    /// Why the result, or a part of it, is not scored.
    pub error: Option<Error>,
    #[schemars(with = "String")]
    pub started_at: Time,
    pub duration_ms: u64,
    /// The version of skillgate.
    pub version: String,
    pub setup: Option<Setup>,
    /// Only these cases were asked for.
    pub cases: Vec<String>,
    /// Only the cases with one of these tags were asked for.
    pub tags: Vec<String>,
    /// Only what was edited since this ref was mutated.
    pub changed_since: Option<String>,
    pub untried: Untried,
    /// The number of trials, including those of the control.
    pub trials: usize,
    pub reused_trials: usize,
    /// What was paid to the agent and the judge, as far as they reported it.
    pub spent_usd: Option<f64>,
    #[serde(default)]
    pub spent: Spent,
    pub notes: Vec<String>,
    /// The digest of the pack's files and settings, as in a run.
    pub digest: String,
    /// SKILL.md, unchanged.
    pub skill_text: String,
    pub mutants: Vec<Mutant>,
}

impl Mutation {
    pub fn count(&self, outcome: MutantOutcome) -> usize {
        self.mutants.iter().filter(|mutant| mutant.outcome == outcome).count()
    }

    /// Whether no case was left out. A case that was left out might catch a mutant that is shown as missed.
    pub fn has_all_cases(&self) -> bool {
        self.cases.is_empty() && self.tags.is_empty()
    }

    /// Whether every mutant of the skill was scored, with no case left out.
    pub fn is_whole(&self) -> bool {
        self.has_all_cases() && self.untried.count() == 0 && self.count(MutantOutcome::NotScored) == 0
    }

    /// Picks the most informative of several results for the same files, which are given oldest first.
    /// That is the newest complete one. If none is complete, it is the one with the most missed mutants.
    pub fn most_informative(results: Vec<Mutation>) -> Option<Mutation> {
        results.into_iter().max_by_key(|result| {
            let gaps = if result.is_whole() { 0 } else { result.count(MutantOutcome::Missed) };
            (result.is_whole(), result.has_all_cases(), gaps)
        })
    }
}

/// How many mutants are not in `mutants`, by reason.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct Untried {
    /// They are outside the lines of `--changed-since`.
    pub unchanged: usize,
    /// They change what only a model reads, and none ran.
    pub need_model: usize,
    /// They are over the limit of `--max-mutants`.
    pub over_limit: usize,
    /// They change a script, and the harness runs none.
    #[serde(default)]
    pub need_scripts: usize,
}

impl Untried {
    pub fn count(self) -> usize {
        let Untried { unchanged, need_model, over_limit, need_scripts } = self;
        [unchanged, need_model, over_limit, need_scripts].into_iter().fold(0, usize::saturating_add)
    }
}

/// The skill with one thing broken.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Mutant {
    /// The file, relative to the pack's folder.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    pub end_line: usize,
    pub kind: Mutator,
    pub outcome: MutantOutcome,
    /// What was broken, in words.
    pub change: String,
    pub diff: String,
    /// The case that failed twice.
    pub caught_by: Option<String>,
    /// How that case failed, or why the mutant is not scored.
    pub reason: Option<String>,
    /// The cases that it was tried on, in order.
    pub tried: Vec<String>,
    /// The tried cases that failed once and then passed.
    pub unconfirmed: Vec<String>,
}

impl Mutant {
    /// "SKILL.md:12"
    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Mutator {
    BlankDescription,
    TrimDescription,
    DropSection,
    DropInstruction,
    Negate,
    ChangeNumber,
    ChangeLiteral,
    RemoveReference,
    StubScript,
}

impl Mutator {
    pub fn name(self) -> &'static str {
        match self {
            Mutator::BlankDescription => "blank-description",
            Mutator::TrimDescription => "trim-description",
            Mutator::DropSection => "drop-section",
            Mutator::DropInstruction => "drop-instruction",
            Mutator::Negate => "negate",
            Mutator::ChangeNumber => "change-number",
            Mutator::ChangeLiteral => "change-literal",
            Mutator::RemoveReference => "remove-reference",
            Mutator::StubScript => "stub-script",
        }
    }

    /// It changes what an agent reads before it chooses a skill. The others change what comes after.
    pub fn is_of_description(self) -> bool {
        matches!(self, Mutator::BlankDescription | Mutator::TrimDescription)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum MutantOutcome {
    Caught,
    Missed,
    #[serde(rename = "not scored")]
    NotScored,
}

impl MutantOutcome {
    pub fn name(self) -> &'static str {
        match self {
            MutantOutcome::Caught => "caught",
            MutantOutcome::Missed => "missed",
            MutantOutcome::NotScored => "not scored",
        }
    }
}
