//! What a draft's trials with the skill and without it show about the draft.

use serde::Serialize;

use crate::error::Error;
use crate::gate;
use crate::record::{CaseResult, Outcome, Score, Trial};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ProofResult {
    /// It passes with the skill, and fails without it.
    NeedsTheSkill,
    /// It is a negative case, and passes. Such a case has no trial without the skill.
    StaysUnloaded,
    PassesEitherWay,
    /// It fails with the skill.
    Fails,
    NotScored,
}

#[derive(Debug, Serialize)]
pub struct Proof {
    pub id: String,
    pub result: ProofResult,
    pub with_skill: Score,
    pub without_skill: Score,
    /// What failed, with the skill or else without it.
    pub failure: Option<String>,
    /// Why it is not scored.
    pub error: Option<Error>,
}

impl Proof {
    pub fn of(task: &CaseResult) -> Proof {
        let (with_skill, without_skill) = (score(&task.trials), score(&task.baseline));
        let result = if with_skill.failed > 0 {
            ProofResult::Fails
        } else if with_skill.passed == 0 || with_skill.not_scored + without_skill.not_scored > 0 {
            ProofResult::NotScored
        } else if !task.should_trigger {
            ProofResult::StaysUnloaded
        } else if without_skill.failed > 0 {
            ProofResult::NeedsTheSkill
        } else {
            ProofResult::PassesEitherWay
        };
        let trials = || task.trials.iter().chain(&task.baseline);
        let (mut failure, mut error) = (None, None);
        if result == ProofResult::NotScored {
            error = Some(gate::root_error(trials()).unwrap_or_else(needs_a_judge));
        } else {
            failure = trials().flat_map(Trial::failures).next().map(|finding| finding.message.clone());
        }
        Proof { id: task.id.clone(), result, with_skill, without_skill, failure, error }
    }

    /// Whether its trials show that it is worth pinning.
    pub fn is_useful(&self) -> bool {
        matches!(self.result, ProofResult::NeedsTheSkill | ProofResult::StaysUnloaded)
    }
}

/// A trial that is skipped counts as not scored.
fn score(trials: &[Trial]) -> Score {
    let count = |outcome: Outcome| trials.iter().filter(|trial| trial.outcome == outcome).count();
    let (passed, failed) = (count(Outcome::Passed), count(Outcome::Failed));
    Score { passed, failed, not_scored: trials.len() - passed - failed }
}

fn needs_a_judge() -> Error {
    Error::invalid("only a judge can grade this draft")
        .hint("run the command again without --no-judge")
        .ui_hint("run the drafts with the judge")
}
