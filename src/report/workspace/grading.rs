//! A trial's findings, as statements that passed or failed.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::export::{Graded, Statement};
use crate::diff;
use crate::record::{CaseResult, Finding, Outcome, Trial};

/// The blocking findings that were scored. An unscored trial has none, because a list of only its passed findings
/// would look like a passed trial.
pub fn statements(task: &CaseResult, trial: &Trial) -> Vec<Statement> {
    let is_scored = |outcome| matches!(outcome, Outcome::Passed | Outcome::Failed);
    if !is_scored(trial.outcome) || (trial.outcome == Outcome::Failed && trial.failures().next().is_none()) {
        return Vec::new();
    }
    let mut findings: Vec<&Finding> =
        trial.findings.iter().filter(|finding| finding.blocking && is_scored(finding.outcome)).collect();
    // The skill cannot load in a baseline, so a passed trigger finding would inflate the lift. A failed one is kept.
    if !task.baseline.is_empty() && findings.len() > 1 {
        findings.retain(|finding| finding.check != "trigger" || finding.outcome == Outcome::Failed);
    }
    let mut seen = HashMap::new();
    let statement = |finding: &Finding| {
        let text = text(finding, trial);
        let times = *seen.entry(text.clone()).and_modify(|times| *times += 1).or_insert(1_usize);
        let answer = if finding.check.starts_with("assertion_") { trial.evidence.as_ref() } else { None };
        let detail =
            finding.detail.clone().or_else(|| answer.map(|seen| diff::excerpt("the answer", &seen.answer)));
        Statement {
            text: if times == 1 { text } else { format!("{text} ({times})") },
            passed: finding.outcome == Outcome::Passed,
            evidence: detail
                .map_or(finding.message.clone(), |detail| format!("{}\n{detail}", finding.message)),
        }
    };
    findings.into_iter().map(statement).collect()
}

/// The judge's question, or the kind of code check with the text that it looks for.
fn text(finding: &Finding, trial: &Trial) -> String {
    let Finding { check, message, .. } = finding;
    match (trial.judge.as_ref().and_then(|judge| judge.answers.get(check)), message.find('"')) {
        (Some(answer), _) => answer.label.clone(),
        (None, Some(quote)) if check.ends_with("contains") => format!("{check} {}", &message[quote..]),
        _ => check.clone(),
    }
}

/// Why a trial neither passed nor failed.
pub fn cause(trial: &Trial) -> String {
    let open = trial.findings.iter().find(|finding| finding.blocking && finding.outcome != Outcome::Passed);
    let cause = trial.error.as_ref().map(ToString::to_string).or(open.map(|finding| finding.message.clone()));
    cause.unwrap_or_else(|| "no finding shows that it passed or failed".to_owned())
}

impl Graded<'_> {
    fn passed(&self) -> usize {
        self.statements.iter().filter(|statement| statement.passed).count()
    }

    /// The share of its statements that passed.
    pub(super) fn pass_rate(&self) -> f64 {
        self.passed() as f64 / self.statements.len() as f64
    }

    pub(super) fn summary(&self) -> Value {
        let (passed, total) = (self.passed(), self.statements.len());
        json!({"passed": passed, "failed": total - passed, "total": total, "pass_rate": self.pass_rate()})
    }

    /// The findings that only warn, or that have no score.
    pub(super) fn notes(&self) -> Vec<String> {
        let open = self
            .trial
            .findings
            .iter()
            .filter(|finding| matches!(finding.outcome, Outcome::NotScored | Outcome::Skipped));
        let warnings = self.trial.warnings().map(|finding| format!("warning: {}", finding.message));
        open.map(|finding| format!("{}: {}", finding.outcome.name(), finding.message))
            .chain(warnings)
            .collect()
    }
}

/// grading.json. It has no `timing`, which would keep skill-creator from reading the tokens in timing.json.
pub fn document(graded: &Graded) -> Value {
    let traced = graded.trial.evidence.as_ref().filter(|evidence| evidence.traced);
    json!({
        "outcome": graded.trial.outcome,
        "assertion_results": graded.statements,
        "expectations": graded.statements,
        "summary": graded.summary(),
        "execution_metrics": {"total_tool_calls": traced.map(|evidence| evidence.tool_calls.len())},
        "user_notes_summary": {"needs_review": graded.notes()},
    })
}
