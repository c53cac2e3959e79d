//! Grades a trial with a file that the judge cannot read: a result such as an archive, or a given picture.
//!
//! The judge has the file's name, type and size, and the calls that made it. It is asked only what those can show.

use super::{Grade, Judge, State, explanation};
use crate::error::{Error, ErrorKind};
use crate::record::{Finding, Outcome, Vote};
use crate::settings::{Policy, Question};

/// The built-in questions that are about the contents of the result.
const ABOUT_CONTENTS: [&str; 2] = ["correctness", "result_quality"];
/// The least probability of a clear yes.
const CLEAR_YES: f64 = 0.75;

impl Judge {
    /// The part of `policy` that can be asked. `grade` gets a finding for each question that cannot.
    pub(super) async fn answerable(&self, state: &State, policy: &Policy, grade: &mut Grade) -> Policy {
        let mut policy = policy.clone();
        let files = [&state.unreadable[..], &state.unseen_images].concat().join(", ");
        if files.is_empty() {
            return policy;
        }
        let has_no_result = !state.unreadable.is_empty() && !state.shows_result;
        let is_about_contents =
            |question: &mut Question| has_no_result && ABOUT_CONTENTS.contains(&question.id.as_str());
        for question in policy.questions.extract_if(.., is_about_contents) {
            let finding = explanation::finding(
                &question,
                Outcome::Skipped,
                &format!("not asked, because the judge cannot read {files}"),
            );
            grade.findings.push(Finding { blocking: false, ..finding });
        }

        // Only the judge can tell whether a user's own question is about the contents.
        let is_own = |question: &&Question| {
            !question.is_guard() && Question::built_in().iter().all(|built_in| built_in.id != question.id)
        };
        let own: Vec<Question> = policy.questions.iter().filter(is_own).cloned().collect();
        if own.is_empty() {
            return policy;
        }
        let probes: Vec<Question> = own.iter().map(probe).collect();
        let votes = self.ask(state, &probes.iter().collect::<Vec<_>>(), 0, &mut grade.judgement).await;
        for (question, vote) in own.iter().zip(votes) {
            let error = match vote {
                Ok(vote) if is_clear_yes(&vote) => continue,
                Ok(_) => Error::new(
                    ErrorKind::JudgeUnavailable,
                    format!("the judge cannot answer this without reading {files}"),
                )
                .hint("replace that assertion or question with a `command` check"),
                Err(error) => error,
            };
            grade.miss(question, &error);
            policy.questions.retain(|other| other.id != question.id);
        }
        policy
    }
}

fn probe(question: &Question) -> Question {
    let ask = format!(
        "The contents of some of `files_produced` or `input_files` are not shown. Can the following be decided without them, from the rest of the state alone? {}",
        question.wordings.first().unwrap_or(&question.label)
    );
    Question::yes_no(&format!("answerable_{}", question.id), &ask)
}

fn is_clear_yes(vote: &Vote) -> bool {
    vote.passed && vote.p.is_none_or(|p| p >= CLEAR_YES)
}
