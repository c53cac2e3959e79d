//! One attempt at one case, graded.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Evidence, Limit, Spent, Usage};
use crate::error::Error;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Passed,
    Failed,
    #[default]
    #[serde(rename = "not scored")]
    NotScored,
    Skipped,
}

impl Outcome {
    pub fn of(passed: bool) -> Outcome {
        if passed { Outcome::Passed } else { Outcome::Failed }
    }

    pub fn is_scored(self) -> bool {
        matches!(self, Outcome::Passed | Outcome::Failed)
    }

    pub fn name(self) -> &'static str {
        match self {
            Outcome::Passed => "passed",
            Outcome::Failed => "failed",
            Outcome::NotScored => "not scored",
            Outcome::Skipped => "skipped",
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Trial {
    /// Counted from 1.
    pub number: u32,
    pub outcome: Outcome,
    /// Why it is not scored.
    pub error: Option<Error>,
    /// It was not run, because it could not have changed the verdict.
    pub dropped: bool,
    /// Its evidence comes from an earlier run.
    pub reused: bool,
    pub findings: Vec<Finding>,
    pub judge: Option<Arc<Judgement>>,
    /// Null if it never ran.
    pub evidence: Option<Evidence>,
    /// The folder of its workspace, under `--keep-workspaces`.
    pub workspace: Option<String>,
    /// What was paid for it. Left out if nothing was paid.
    #[serde(default, skip_serializing_if = "Spent::is_nothing")]
    pub spent: Spent,
}

impl Trial {
    /// A trial that has not run yet.
    pub fn pending(number: u32) -> Trial {
        Trial { number, ..Trial::default() }
    }

    pub fn unscored(number: u32, error: Error) -> Trial {
        Trial { number, error: Some(error), ..Trial::default() }
    }

    /// What this run paid for it. Runs from before the field `spent` have only the evidence and the grade.
    pub fn spent(&self) -> Spent {
        if !self.spent.is_nothing() {
            return self.spent;
        }
        let mut spent = Spent::default();
        if !self.reused
            && let Some(evidence) = &self.evidence
        {
            spent.agent.usage = evidence.usage;
        }
        if let Some(judge) = self.judge.as_ref().filter(|judge| !judge.reused) {
            spent.judge.usage = judge.usage;
        }
        spent
    }

    /// Whether it would have failed, but is not scored because of a limit that it met.
    pub fn is_limited(&self) -> bool {
        self.outcome == Outcome::NotScored && self.findings.iter().any(|finding| finding.failed_after_limit)
    }

    /// The blocking findings that failed.
    pub fn failures(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.blocking && finding.outcome == Outcome::Failed)
    }

    /// The findings that failed but only warn.
    pub fn warnings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| !finding.blocking && finding.outcome == Outcome::Failed)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Grader {
    Code,
    Judge,
}

/// The result of one code check or one question to the judge.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// The kind of check, or the question's id.
    pub check: String,
    pub by: Grader,
    pub outcome: Outcome,
    /// False if it only warns.
    pub blocking: bool,
    pub message: String,
    /// Evidence from this trial: a diff, an excerpt, a tool call.
    pub detail: Option<String>,
    /// It failed, but is not scored, because a limit of the trial may be the cause.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failed_after_limit: bool,
    /// The turn that it is about, counted from 1. Absent if it is about the whole trial.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<u32>,
}

impl Finding {
    pub fn by_code(check: &str, outcome: Outcome, message: impl Into<String>) -> Finding {
        Finding {
            check: check.to_owned(),
            by: Grader::Code,
            outcome,
            blocking: true,
            message: message.into(),
            detail: None,
            failed_after_limit: false,
            turn: None,
        }
    }

    /// This finding, as one about a turn.
    pub fn in_turn(self, number: u32) -> Finding {
        Finding { turn: Some(number), message: format!("turn {number}: {}", self.message), ..self }
    }

    /// This finding, in a trial that met these limits.
    pub fn after(self, limits: &[Limit]) -> Finding {
        if limits.is_empty() || !self.blocking || self.outcome != Outcome::Failed {
            return self;
        }
        Finding { outcome: Outcome::NotScored, failed_after_limit: true, ..self }
    }

    pub fn detail(self, detail: impl Into<String>) -> Finding {
        Finding { detail: Some(detail.into()).filter(|detail| !detail.trim().is_empty()), ..self }
    }
}

/// What the judge said of one trial.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Judgement {
    /// By question id.
    pub answers: BTreeMap<String, Answer>,
    /// Every vote on the questions that were asked more than once.
    pub votes: Vec<Vote>,
    /// The model, as the provider reported it.
    pub model: Option<String>,
    pub usage: Usage,
    pub duration_ms: u64,
    /// It comes from an earlier run.
    pub reused: bool,
}

impl Judgement {
    /// Adds what the judge said in another request. Only the guard question is in both, and an answer that
    /// did not pass is kept.
    pub fn plus(mut self, other: Judgement) -> Judgement {
        for (id, answer) in other.answers {
            if answer.outcome != Outcome::Passed || !self.answers.contains_key(&id) {
                self.answers.insert(id, answer);
            }
        }
        self.votes.extend(other.votes);
        Judgement {
            model: self.model.or(other.model),
            usage: self.usage.plus(other.usage),
            duration_ms: self.duration_ms.saturating_add(other.duration_ms),
            reused: self.reused && other.reused,
            ..self
        }
    }
}

/// The decision on one question, after any voting.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    pub label: String,
    pub outcome: Outcome,
    pub choice: String,
    /// By option, from the vote that `choice` comes from.
    pub probabilities: BTreeMap<String, f64>,
    /// The probability on the passing options, as a mean over the votes.
    pub p: Option<f64>,
    /// |2p - 1|, or the provider's own figure if it sent no probabilities.
    pub confidence: Option<f64>,
    /// It was asked again, and not every vote was sure and on the winning side.
    pub close_call: bool,
    /// Voting left it unsure, so `on_unsure` decided.
    pub unsure: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Vote {
    pub question: String,
    /// Counted from 1.
    pub round: usize,
    pub judge: String,
    pub passed: bool,
    pub choice: String,
    pub probabilities: BTreeMap<String, f64>,
    pub p: Option<f64>,
    pub confidence: Option<f64>,
}
