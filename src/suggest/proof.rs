//! What a draft's trials with the skill and without it show about the draft.

use serde::Serialize;

use crate::error::Error;
use crate::gate;
use crate::record::{CaseResult, Finding, Gate, Outcome, Rules, Score, Trial};
use crate::text;

/// The bytes of an answer that are shown.
const MAX_ANSWER: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ProofResult {
    /// It passes with the skill, and fails without it.
    NeedsTheSkill,
    /// It is a negative case, and passes. Such a case has no trial without the skill.
    StaysUnloaded,
    /// It is a negative case, and passes, but no positive case is pinned or worth pinning. If it were pinned
    /// alone, a skill that never loads would be green.
    NeedsAPositiveCase,
    PassesEitherWay,
    /// It fails with the skill.
    Fails,
    NotScored,
}

#[derive(Debug, Serialize)]
pub struct Proof {
    pub id: String,
    pub prompt: String,
    pub result: ProofResult,
    pub with_skill: Score,
    pub without_skill: Score,
    /// What failed first, in the arm that fails.
    pub failure: Option<String>,
    /// If it fails with the skill, all that failed in one such trial. The run is not stored, so it cannot
    /// be replayed.
    pub findings: Vec<Finding>,
    /// The agent's answer in that trial, shortened.
    pub answer: Option<String>,
    /// Why it is not scored.
    pub error: Option<Error>,
}

impl Proof {
    /// One for each draft. `has_positive_case` says whether the pack has a positive case that is pinned.
    pub fn all(drafts: &[CaseResult], has_positive_case: bool) -> Vec<Proof> {
        let mut proofs: Vec<Proof> = drafts.iter().map(Proof::of).collect();
        let has_positive_draft = proofs.iter().any(|proof| proof.result == ProofResult::NeedsTheSkill);
        if !has_positive_case && !has_positive_draft {
            for proof in proofs.iter_mut().filter(|proof| proof.result == ProofResult::StaysUnloaded) {
                proof.result = ProofResult::NeedsAPositiveCase;
            }
        }
        proofs
    }

    fn of(task: &CaseResult) -> Proof {
        let mut proof = Proof {
            id: task.id.clone(),
            prompt: task.prompt.clone(),
            result: result(task),
            with_skill: score(&task.trials),
            without_skill: score(&task.baseline),
            failure: None,
            findings: Vec::new(),
            answer: None,
            error: None,
        };
        match proof.result {
            ProofResult::Fails => {
                proof.failure = first_failure(&task.trials);
                if let Some(trial) = task.trials.iter().find(|trial| trial.outcome == Outcome::Failed) {
                    proof.findings = trial.failures().cloned().collect();
                    let answer = trial.evidence.as_ref().map(|evidence| evidence.answer.trim());
                    proof.answer = answer.map(|answer| text::shorten(answer, MAX_ANSWER).into_owned());
                }
            }
            ProofResult::NeedsTheSkill => proof.failure = first_failure(&task.baseline),
            ProofResult::NotScored => {
                let trials = task.trials.iter().chain(&task.baseline);
                proof.error = Some(gate::root_error(trials).unwrap_or_else(needs_a_judge));
            }
            ProofResult::StaysUnloaded | ProofResult::NeedsAPositiveCase | ProofResult::PassesEitherWay => {}
        }
        proof
    }

    /// Whether its trials show that it is worth pinning.
    pub fn is_useful(&self) -> bool {
        matches!(self.result, ProofResult::NeedsTheSkill | ProofResult::StaysUnloaded)
    }
}

fn result(task: &CaseResult) -> ProofResult {
    match gate_of(&task.trials, task.min_pass_rate) {
        Gate::Red => return ProofResult::Fails,
        Gate::NotScored => return ProofResult::NotScored,
        Gate::Green => {}
    }
    if !task.should_trigger {
        return ProofResult::StaysUnloaded;
    }
    // Such a case has no trial without the skill, because a skill that is absent cannot load.
    if task.trigger_only {
        return ProofResult::NeedsTheSkill;
    }
    match gate_of(&task.baseline, task.min_pass_rate) {
        Gate::Red => ProofResult::NeedsTheSkill,
        Gate::NotScored => ProofResult::NotScored,
        Gate::Green => ProofResult::PassesEitherWay,
    }
}

/// What the gate says of one case that has these trials and needs this pass rate.
fn gate_of(trials: &[Trial], min_pass_rate: f64) -> Gate {
    let case = CaseResult { trials: trials.to_vec(), min_pass_rate, ..CaseResult::default() };
    gate::decide(&[case], Rules { threshold: min_pass_rate, ..Rules::default() }).0
}

fn first_failure(trials: &[Trial]) -> Option<String> {
    trials.iter().flat_map(Trial::failures).next().map(|finding| finding.message.clone())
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
