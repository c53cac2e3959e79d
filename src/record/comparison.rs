//! A comparison of runs of the same cases under different conditions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Setup, Spent, Time};
use crate::error::Error;
use crate::stats::Rate;

/// What differs between the arms.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Experiment {
    /// The skill, at two refs.
    Versions,
    /// Whatever differed between two stored runs.
    Runs,
    /// Whether the agent has the skill.
    Baseline,
    /// The agent or its model.
    Models,
}

/// Two or more arms. Each is measured against the first.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[expect(clippy::struct_field_names, reason = "`comparison_id` is its name in the JSON")]
pub struct Comparison {
    pub schema: u32,
    pub comparison_id: String,
    pub kind: Experiment,
    /// The skill of the last arm. `pack` is also that of the last arm.
    pub skill: String,
    pub pack: String,
    /// The first arm's pack, if it is another one. Each arm's label then names its pack.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_pack: Option<String>,
    #[schemars(with = "String")]
    pub started_at: Time,
    /// Why a case, or the whole, is not scored. Null if the comparison finished.
    pub error: Option<Error>,
    pub arms: Vec<Side>,
    /// One for each arm after the first.
    pub differences: Vec<Difference>,
    pub cases: Vec<Pairing>,
    /// The cases that are skipped, or that not every arm has.
    pub left_out: Vec<LeftOut>,
    /// Against a baseline: what passes every time in both arms, and so measures the model and not the skill.
    pub pass_in_both: Vec<PassesInBoth>,
    /// How the pack's files differ between the first arm and the last.
    pub changed_files: Vec<String>,
    /// How SKILL.md differs, as a unified diff.
    pub skill_diff: Option<String>,
    pub notes: Vec<String>,
    /// The number of trials in all arms. This, `reused_trials` and `spent` are empty for stored runs and for
    /// a baseline, because their runs have these figures.
    #[serde(default)]
    pub trials: usize,
    #[serde(default)]
    pub reused_trials: usize,
    #[serde(default)]
    pub spent: Spent,
}

/// One arm. Its figures are means for one trial, over the cases that are scored in every arm.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Side {
    pub label: String,
    pub run_id: String,
    pub setup: Option<Setup>,
    pub pass_rate: Option<Rate>,
    pub tokens: Option<f64>,
    /// The agent's cost.
    pub cost_usd: Option<f64>,
    pub duration_ms: Option<f64>,
}

/// The figures of one arm minus those of the first arm.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    pub label: String,
    /// The mean over paired cases, from -1 to 1, with its 95% interval.
    pub pass_rate: Option<Rate>,
    pub improved: usize,
    pub regressed: usize,
    pub same: usize,
    /// The p-value of the exact two-sided sign test, multiplied by the number of arms that are tested.
    pub p_value: Option<f64>,
    pub conclusion: Conclusion,
    /// About how many cases a significant result would need, if their results were in the same proportions.
    pub cases_needed: Option<usize>,
    pub tokens: Option<f64>,
    pub cost_usd: Option<f64>,
    pub duration_ms: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Conclusion {
    #[serde(rename = "better")]
    Better,
    #[serde(rename = "worse")]
    Worse,
    #[serde(rename = "too few cases to tell")]
    TooFewCases,
    #[serde(rename = "no difference found")]
    NoDifference,
}

/// How a case's pass rate changed. The most urgent comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Movement {
    Regressed,
    #[serde(rename = "not scored")]
    NotScored,
    Improved,
    Same,
}

impl Movement {
    pub fn name(self) -> &'static str {
        match self {
            Movement::Regressed => "regressed",
            Movement::NotScored => "not scored",
            Movement::Improved => "improved",
            Movement::Same => "same",
        }
    }
}

/// One case in every arm.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Pairing {
    pub id: String,
    /// With several arms, the first of regressed, not scored and improved that holds for any.
    pub change: Movement,
    /// In the order of the arms.
    pub results: Vec<Score>,
    /// What failed in the weakest arm, or why the case is not scored.
    pub reason: Option<String>,
    /// Evidence from that arm.
    pub detail: Option<String>,
}

/// One case's trials in one arm.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Score {
    pub passed: usize,
    pub failed: usize,
    pub not_scored: usize,
}

impl Score {
    /// The pass rate of the scored trials.
    pub fn rate(self) -> Option<f64> {
        (self.passed + self.failed > 0).then(|| self.passed as f64 / (self.passed + self.failed) as f64)
    }

    /// The pass rate if every unscored trial had failed.
    pub fn worst(self) -> f64 {
        self.passed as f64 / self.trials() as f64
    }

    /// The pass rate if every unscored trial had passed.
    pub fn best(self) -> f64 {
        (self.passed + self.not_scored) as f64 / self.trials() as f64
    }

    pub fn trials(self) -> usize {
        self.passed.saturating_add(self.failed).saturating_add(self.not_scored)
    }
}

/// The result of `compare versions` on a library.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct LibraryComparison {
    pub schema: u32,
    /// Why a pack could not be run, if one could not.
    pub error: Option<Error>,
    /// One for each pack whose skill differs.
    pub comparisons: Vec<Comparison>,
    /// The other packs, by their folders.
    pub left_out: Vec<LeftOut>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct LeftOut {
    pub id: String,
    pub reason: String,
}

/// A case or an assertion that passes every time, with and without the skill.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PassesInBoth {
    pub case: String,
    /// Null for the case as a whole.
    pub assertion: Option<String>,
}

impl Comparison {
    pub fn count(&self, change: Movement) -> usize {
        self.cases.iter().filter(|case| case.change == change).count()
    }
}
