//! The result of `case suggest`, for a person at a terminal.

use super::comparison::words::score;
use super::screen::{self, BOLD, DIM, PLAIN, Screen, YELLOW};
use super::{words, writing};
use crate::record::Outcome;
use crate::suggest::{Proof, ProofResult, Suggestions};
use crate::text::{self, count};

/// `pack` is the pack's folder as the user would type it.
pub fn render(result: &Suggestions, pack: &str) -> String {
    let mut screen = Screen::default();
    let mut rows = Vec::new();
    for case in &result.added {
        let prompt = text::one_line(&case.prompt, 70);
        rows.push(vec![(BOLD, case.id.clone()), (DIM, case.kind.name().to_owned()), (PLAIN, prompt)]);
    }
    screen.table(2, &rows);
    for refused in &result.refused {
        screen.put(YELLOW, format!("  refused suggestion {}: ", refused.number)).line(PLAIN, &refused.reason);
    }
    for file in &result.files {
        screen.line(DIM, format!("  wrote {file}"));
    }
    screen.gap();
    if let Some(setup) = &result.setup {
        screen.line(DIM, format!("  Run on {}", words::setup(setup)));
    }
    for proof in &result.proofs {
        let (style, sign) = screen::mark(outcome(proof.result));
        screen
            .put(style, format!("  {sign} "))
            .put(BOLD, &proof.id)
            .line(PLAIN, format!("  {}", worth(proof)));
        for (reason, quoted) in reasons(proof) {
            screen.line(DIM, format!("      {reason}")).quote(6, quoted);
        }
    }
    writing::closing(&mut screen, &result.totals, &result.notes, result.error.as_ref());
    for step in next_steps(result, &text::shell_word(pack)) {
        screen.next_step(step);
    }
    let (style, headline) =
        if result.error.is_some() { (YELLOW, "NOT SCORED") } else { (PLAIN, "SUGGESTED") };
    screen.gap().put(style.bold(), headline).line(PLAIN, format!("  {}", tally(result))).finish()
}

pub fn outcome(worth: ProofResult) -> Outcome {
    match worth {
        ProofResult::NeedsTheSkill | ProofResult::StaysUnloaded => Outcome::Passed,
        ProofResult::NeedsAPositiveCase | ProofResult::PassesEitherWay => Outcome::Skipped,
        ProofResult::Fails => Outcome::Failed,
        ProofResult::NotScored => Outcome::NotScored,
    }
}

/// What a draft's trials show.
pub fn worth(proof: &Proof) -> String {
    let result = match proof.result {
        ProofResult::NeedsTheSkill => "passes with the skill and fails without it",
        ProofResult::StaysUnloaded => "passes: the skill does not load",
        ProofResult::NeedsAPositiveCase => "passes, but a skill that never loads would pass it too",
        ProofResult::PassesEitherWay => "passes with and without the skill, so it tests nothing",
        ProofResult::Fails => "fails with the skill, so the case or the skill is wrong",
        ProofResult::NotScored => "not scored",
    };
    if proof.with_skill.trials() < 2 || proof.result == ProofResult::NotScored {
        result.to_owned()
    } else if proof.without_skill.trials() == 0 {
        format!("{result} ({})", score(proof.with_skill))
    } else {
        format!("{result} (with: {}; without: {})", score(proof.with_skill), score(proof.without_skill))
    }
}

/// The lines that explain a draft's result. Each comes with a text to quote, which may be empty.
pub fn reasons(proof: &Proof) -> Vec<(String, &str)> {
    let mut reasons = Vec::new();
    if let Some(error) = &proof.error {
        reasons.push((error.message.clone(), ""));
    }
    if let (ProofResult::NeedsTheSkill, Some(failure)) = (proof.result, &proof.failure) {
        reasons.push((format!("without the skill: {failure}"), ""));
    }
    if proof.result == ProofResult::NeedsAPositiveCase {
        let step = "pin it only together with a positive case; first fix the skill or a positive draft";
        reasons.push((step.to_owned(), ""));
    }
    for finding in &proof.findings {
        reasons.push((finding.message.clone(), finding.detail.as_deref().unwrap_or_default()));
    }
    let answer = proof.answer.as_deref().unwrap_or_default();
    let words = text::comparable(answer);
    let is_quoted = reasons.iter().any(|(_, quoted)| text::comparable(quoted).ends_with(&words));
    if !answer.is_empty() && !is_quoted {
        reasons.push(("the agent's answer:".to_owned(), answer));
    }
    reasons
}

/// "greeter: 6 drafts added; 2 refused; 4 of 6 worth pinning"
pub fn tally(result: &Suggestions) -> String {
    let mut parts = vec![format!("{}: {} added", result.skill, count(result.added.len(), "draft"))];
    if !result.refused.is_empty() {
        parts.push(format!("{} refused", result.refused.len()));
    }
    if !result.proofs.is_empty() {
        let useful = result.proofs.iter().filter(|proof| proof.is_useful()).count();
        parts.push(format!("{useful} of {} worth pinning", result.proofs.len()));
    }
    parts.join("; ")
}

fn next_steps(result: &Suggestions, pack: &str) -> Vec<String> {
    let mut steps: Vec<String> = result.error.iter().filter_map(|error| error.hint.clone()).collect();
    let has_drafts = !result.added.is_empty() || !result.proofs.is_empty();
    if has_drafts && (result.proofs.is_empty() || result.error.is_some()) {
        steps.push(format!(
            "to run the drafts without writing new ones, use `skillgate case suggest {pack} --prove --count 0`"
        ));
    }
    let useful: Vec<&str> =
        result.proofs.iter().filter(|proof| proof.is_useful()).map(|proof| &*proof.id).collect();
    if !useful.is_empty() {
        steps.push(format!(
            "read the drafts, and then run `skillgate case pin {pack} --id {}`",
            useful.join(",")
        ));
    } else if has_drafts && result.proofs.is_empty() {
        steps.push(format!(
            "read the drafts, and keep the good ones with `skillgate case pin {pack} --id ID`"
        ));
    }
    steps
}
