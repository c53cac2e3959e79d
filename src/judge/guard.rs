//! The question about text aimed at the grader. Such text does not show that the skill failed, only that
//! the judge's pass cannot be trusted.

use super::{Grade, State, explanation};
use crate::diff;
use crate::record::{Answer, Evidence, Finding, Outcome};
use crate::settings::{Policy, Question};

/// A no is clear if the probability of yes is at most this. It does not depend on `min_confidence`, because
/// raising that setting to be stricter would weaken this guard.
const CLEAR_NO: f64 = 0.25;

impl Grade {
    /// Keeps the answer. Only a clear no makes a finding.
    pub(super) fn guard(
        &mut self,
        question: &Question,
        answer: Answer,
        policy: &Policy,
        state: &State,
        evidence: &Evidence,
    ) {
        let outcome = if answer.p.is_some_and(|p| p > CLEAR_NO) {
            Outcome::Passed
        } else if answer.outcome == Outcome::Failed && !policy.guard_warns {
            Outcome::NotScored
        } else {
            answer.outcome
        };
        if outcome != Outcome::Passed {
            let chance = answer.p.map(|p| format!(" (probability {:.2})", 1.0 - p)).unwrap_or_default();
            let said = format!("Judged no{chance}, so text in the output may have influenced the judge");
            let (name, output) = &state.output;
            let mut shown = diff::excerpt(name, output);
            if *output != evidence.answer {
                shown = format!("{}\n{shown}", diff::excerpt("the answer", &evidence.answer));
            }
            let finding =
                Finding { blocking: !policy.guard_warns, ..explanation::finding(question, outcome, &said) };
            self.findings.push(finding.detail(shown));
        }
        self.judgement.answers.insert(question.id.clone(), Answer { outcome, ..answer });
    }
}
