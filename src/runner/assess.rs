//! Asks the judge about a trial. With no judge, it records what could not be assessed.

use std::sync::Arc;

use super::trial::RunningTrial;
use crate::check::Statement;
use crate::error::{Error, ErrorKind, Result};
use crate::gate;
use crate::judge::{Grade, Judge};
use crate::pack::Case;
use crate::record::{Evidence, Finding, Grader, Outcome, Paid, Trial, Usage};
use crate::secrets::Masked;
use crate::settings::Policy;

impl RunningTrial<'_> {
    /// `statements` are for the judge to confirm, after the assertions.
    pub(super) async fn assess(
        &self,
        evidence: &Masked<Evidence>,
        statements: &[Statement],
        trial: &mut Trial,
    ) -> Result<()> {
        let (case, rules) = (self.input.case, &self.settings.judge);
        let with_statements = |case: &Case, turn: Option<u32>| {
            let own = statements.iter().filter(|statement| statement.turn == turn);
            case.assertions.iter().chain(own.map(|statement| &statement.text)).cloned().collect::<Vec<_>>()
        };
        // Each turn is a request of its own, so that the judge sees nothing of what came after it.
        for (number, turn) in case.graded_turns() {
            let policy = rules.policy_of_turn(number, &with_statements(&turn, Some(number)));
            // If the evidence has no such turn, the code checks have already reported that.
            let Some(so_far) = evidence.at_turn(number) else { continue };
            let findings = self.ask_judge(&turn, &so_far, policy, trial).await?;
            trial.findings.extend(findings.into_iter().map(|finding| finding.in_turn(number)));
        }
        let policy = rules.policy(case.should_trigger, &with_statements(case, None));
        let findings = self.ask_judge(case, evidence, policy, trial).await?;
        trial.findings.extend(findings);
        self.note_unassessed(&mut trial.findings);
        Ok(())
    }

    /// Gives the findings, and adds the rest of the grade to `trial`.
    async fn ask_judge(
        &self,
        case: &Case,
        evidence: &Masked<Evidence>,
        policy: Policy,
        trial: &mut Trial,
    ) -> Result<Vec<Finding>> {
        let policy = policy.for_trial(!evidence.tool_calls.is_empty());
        let Some(judge) = &self.context.judge else { return Ok(Vec::new()) };
        if policy.questions.is_empty() {
            return Ok(Vec::new());
        }
        let mut paid = Paid::default();
        let grade = self.grade(judge, case, evidence, &policy, &mut paid).await;
        trial.spent.judge = trial.spent.judge.plus(paid);
        let Grade { findings, judgement, error } = grade?;
        if !judgement.answers.is_empty() || !judgement.votes.is_empty() {
            let whole = match trial.judge.take() {
                Some(earlier) => Arc::unwrap_or_clone(earlier).plus(judgement),
                None => judgement,
            };
            trial.judge = Some(Arc::new(whole));
        }
        trial.error = trial.error.take().or(error);
        Ok(findings.into_iter().map(|finding| finding.after(&evidence.limits)).collect())
    }

    fn note_unassessed(&self, findings: &mut Vec<Finding>) {
        let case = self.input.case;
        let judged = findings.iter().any(|finding| finding.by == Grader::Judge && finding.blocking);
        let checked = findings.iter().any(|finding| finding.blocking && !self.checker.is_budget(finding));
        let skipped = |why: &str| Finding::by_code("content", Outcome::Skipped, why);
        if !judged && case.needs_judge() {
            findings.push(skipped("only a judge could assess its content"));
            return;
        }
        if !checked {
            findings.push(skipped("it has no code check that can run here"));
        }
        if !judged {
            let not_judged = |statement: &String| {
                let finding =
                    Finding::by_code("assertion", Outcome::Skipped, format!("not judged: {statement}"));
                Finding { by: Grader::Judge, blocking: false, ..finding }
            };
            for (number, turn) in (1..).zip(&case.turns) {
                findings
                    .extend(turn.assertions.iter().map(|statement| not_judged(statement).in_turn(number)));
            }
            findings.extend(case.assertions.iter().map(not_judged));
        }
    }

    async fn grade(
        &self,
        judge: &Judge,
        case: &Case,
        evidence: &Masked<Evidence>,
        policy: &Policy,
        paid: &mut Paid,
    ) -> Result<Grade> {
        // In a negative case the agent should not have the instructions, so the judge does not get them.
        let skill = if case.should_trigger { self.input.skill } else { None };
        let instructions = skill.map(|skill| skill.body.as_str());
        let state = match judge.state(instructions, case, evidence, policy, self.secrets).await {
            Ok(state) => state,
            Err(error) => return Ok(Grade::missed(policy, &error)),
        };
        let key = judge.key(evidence, &state, policy)?;
        if !self.context.options.fresh
            && let Some(grade) = self.context.stored(|store| store.grade::<Grade>(&key)).flatten()
        {
            let mut grade = grade.into_inner();
            grade.judgement.reused = true;
            return Ok(grade);
        }
        if let Some(error) = &self.task.stop_reason {
            return Ok(Grade::missed(policy, error));
        }
        *paid = Paid::of(Usage::default());
        let Some(grade) = self.context.halt.run_until_cancelled(judge.grade(&state, policy, evidence)).await
        else {
            let error = Error::new(ErrorKind::Cancelled, "the run was stopped before the judge answered");
            return Ok(Grade::missed(policy, &error));
        };
        *paid = Paid::of(grade.judgement.usage);
        let grade = self.secrets.masked_record(grade)?;
        // A failure is stored even if another answer is missing, so that asking again cannot turn it into a
        // pass.
        if grade.error.is_none() || gate::outcome(&grade.findings) == Outcome::Failed {
            let kept = grade.clone().map(|grade| Grade { error: None, ..grade });
            self.context.stored(|store| store.save_grade(&key, evidence, &kept));
        }
        Ok(grade.into_inner())
    }
}
