//! The statements that code checks leave for the judge to confirm. Only `grounded` has any.

use super::context::{CheckContext, Keys};
use super::observe::document;
use super::{Checker, Verifications, grounding};
use crate::pack::Check;
use crate::record::Evidence;
use crate::secrets::Masked;
use crate::snapshot::Moment;
use crate::workspace::TrialFiles;

/// The judge is asked about this in the same way as about an assertion.
pub struct Statement {
    /// `None` if it is about the end of the trial.
    pub turn: Option<u32>,
    pub text: String,
}

impl Checker<'_> {
    /// The statements about the end of the trial, and then those about each turn.
    pub async fn statements(
        &self,
        evidence: &Masked<Evidence>,
        files: &TrialFiles,
        verifications: &Verifications,
    ) -> Vec<Statement> {
        let mut statements = self.statements_at(None, evidence, files, verifications).await;
        for (number, case) in self.case.graded_turns() {
            if case.checks.is_empty() {
                continue;
            }
            let Some(so_far) = evidence.at_turn(number) else { continue };
            let files = files.at_turn(number, evidence.ends_with_turn(number), &so_far).await;
            let checker = Checker { case: &case, ..*self };
            statements.extend(checker.statements_at(Some(number), &so_far, &files, verifications).await);
        }
        statements
    }

    async fn statements_at(
        &self,
        turn: Option<u32>,
        evidence: &Masked<Evidence>,
        files: &TrialFiles,
        verifications: &Verifications,
    ) -> Vec<Statement> {
        let context = CheckContext {
            checker: self,
            evidence,
            files,
            verifications,
            moment: Moment::End,
            keys: Keys::Masked,
        };
        let mut statements = Vec::new();
        for check in &self.case.checks {
            if let Check::Grounded(target, _) = check
                && let Ok(document) = document(context, target).await
            {
                let texts = grounding::statements(context, &document).await;
                statements.extend(texts.into_iter().map(|text| Statement { turn, text }));
            }
        }
        statements
    }
}
