//! A run's figures.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Spent, Usage};
use crate::stats::{Latency, Rate};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    /// The mean of the cases' pass rates. The interval counts each case once, however often it ran.
    pub pass_rate: Option<Rate>,
    /// For k from 1: the mean over cases of the chance that one or more of k trials pass.
    pub pass_at_k: Vec<f64>,
    /// For k from 1: the mean over cases of the chance that all k trials pass.
    pub pass_all_k: Vec<f64>,
    pub flaky_task_ids: Vec<String>,
    /// The share of scored cases that are flaky.
    pub flaky_rate: Option<f64>,
    /// Null unless cases that test triggering alone were scored.
    pub triggering: Option<Triggering>,
    /// How many different keys of its cases were not read. Each task names its own.
    #[serde(default)]
    pub unread_key_count: usize,
    /// The number of reused trials, including those of the baseline and the diagnosis.
    pub reused_trials: usize,
    pub agent: Spending,
    pub judge: Spending,
    /// What the simulated user used. Absent if there was none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<Spending>,
    #[serde(default)]
    pub spent: Spent,
}

/// The scored trials of the cases that test triggering alone.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct Triggering {
    /// The skill was wanted, and loaded.
    pub true_positives: usize,
    /// It was not wanted, and loaded.
    pub false_positives: usize,
    /// It was wanted, and did not load.
    pub false_negatives: usize,
    pub true_negatives: usize,
    /// The share of loads that were wanted. Null if it never loaded.
    pub precision: Option<f64>,
    /// The share of wanted loads that happened. Null if none was wanted.
    pub recall: Option<f64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Spending {
    /// What every attempt in every arm used, including reused ones.
    pub usage: Usage,
    /// What this run itself paid.
    pub spent_usd: Option<f64>,
    /// The latency of the skill's own trials.
    pub latency_ms: Option<Latency>,
}
