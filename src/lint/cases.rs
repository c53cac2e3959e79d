//! Whether a pack's cases can tell good work from bad.

use std::collections::HashMap;

use super::evals::Evals;
use super::{effects, pattern};
use crate::diagnostic::Severity;
use crate::pack::{Case, Check, CheckTarget, Count, Pattern};
use crate::settings::{Activation, Budgets};
use crate::text;

/// An expected outcome shorter than this, such as "yes", can be in a prompt by chance.
const MIN_ANSWER_BYTES: usize = 16;

pub fn review(evals: &mut Evals) {
    coverage(evals);
    let mut prompts = HashMap::new();
    for case in evals.cases() {
        let first: &Case = prompts.entry(case.prompt.trim()).or_insert(case);
        if first.should_trigger != case.should_trigger
            && first.input_digest().ok() == case.input_digest().ok()
        {
            let message =
                format!("the case `{}` has the same prompt, but the opposite `should_trigger`", first.id);
            evals.warn(
                "duplicate-prompt",
                case,
                &case.prompt,
                message,
                "change one of the two cases, because they cannot both pass",
            );
        }
        if let Some(answer) = answer_in_prompt(case) {
            let message =
                format!("the prompt contains the expected answer, `{}`", text::one_line(&answer, 60));
            let fix =
                "expect something that is not in the prompt; now an agent can pass by repeating the prompt";
            evals.warn("answer-in-prompt", case, &answer, message, fix);
        }
        for assertion in case.all_assertions().filter(|assertion| is_vague(assertion)) {
            let message = format!("the assertion `{assertion}` is too vague for a judge");
            evals.warn("vague-assertion", case, assertion, message, "state one fact about the result");
        }
        if let Some((words, message)) = cannot_fail(evals, case) {
            evals.warn("cannot-fail", case, words, message, "make it depend on what the agent does");
        }
        if case.all_checks().next().is_none()
            && case.all_assertions().next().is_none()
            && case.golden.is_none()
            && case.should_trigger
            && !case.expected.is_empty()
        {
            let message = format!(
                "the case `{}` has no code check or assertion, so only its expected outcome is graded",
                case.id
            );
            evals.warn("expected-only", case, "", message, "add an assertion for each fact that matters");
        }
        if !limits_tokens(case, case.budgets.or(evals.settings.budgets)) {
            let fix = "add `budgets: {tokens_total: N}` to the case, the pack or skillgate.yaml";
            evals.warn(
                "no-token-budget",
                case,
                "",
                format!("the case `{}` has no token budget", case.id),
                fix,
            );
        }
    }
}

/// Reports the kinds of case that the pack is missing.
fn coverage(evals: &mut Evals) {
    let pack = evals.pack;
    let Some(first) = evals.cases().next() else {
        // The loader may have said why already.
        let is_explained = pack
            .diagnostics
            .iter()
            .any(|diagnostic| diagnostic.severity == Severity::Error || diagnostic.code == "no-cases");
        if !is_explained && let Some(file) = pack.eval_files.first() {
            let state = if pack.cases.is_empty() { "has no cases" } else { "has only drafts" };
            let message = format!("this file {state}, so `check` has nothing to run");
            evals.source(&file.place).warn("no-cases", &(0..0), message, "add a case that is not a draft");
        }
        return;
    };
    if pack.cases.len() == 1 {
        evals.warn("single-case", first, "", "this is the only case", "add a case with a harder request");
    }
    if pack.skill.manual_only || evals.cases().any(|case| !case.should_trigger) {
        return;
    }
    let fix = "add a case with `should_trigger: false`, and say in the description what the skill is not for";
    match effects::first_use(evals, evals.settings.lint.risky_effects()) {
        Some((case, key)) => {
            let message = format!(
                "`{key}` shows that the skill makes changes, but no case tests when it must not load"
            );
            evals.warn("risky-without-negative", case, key, message, fix);
        }
        None => evals.warn("no-negative-case", first, "", "no case tests when the skill must not load", fix),
    }
}

fn answer_in_prompt(case: &Case) -> Option<String> {
    let prompt = &case.prompts().collect::<Vec<_>>().join("\n");
    let golden = case.golden.iter().filter(|golden| golden.blob.size <= prompt.len() as u64);
    let golden = golden.filter_map(|golden| text::decode(&golden.blob.read().ok()?));
    let mut expected = case.expected.iter().cloned().chain(golden).map(|answer| answer.trim().to_owned());
    if let Some(answer) = expected.find(|answer| answer.len() >= MIN_ANSWER_BYTES && prompt.contains(answer))
    {
        return Some(answer);
    }
    // Some expected words may be in the prompt. It is a problem only if all of them are.
    let echoed = |check: &Check| match check {
        Check::Contains(CheckTarget::Answer, words) => prompt.contains(words).then(|| words.clone()),
        Check::Matches(CheckTarget::Answer, pattern, Count::SOME) => {
            let found = pattern.regex.find(prompt).ok()??.as_str();
            (!found.is_empty()).then(|| found.to_owned())
        }
        _ => None,
    };
    let is_judged =
        case.all_assertions().next().is_some() || !case.expected.is_empty() || case.golden.is_some();
    if is_judged {
        return None;
    }
    let required = case.all_checks().filter(|check| !effects::forbids(check));
    let all_echoed: Vec<String> = required.map(echoed).collect::<Option<_>>()?;
    all_echoed.into_iter().next()
}

/// Whether a statement is nothing but praise and filler.
fn is_vague(assertion: &str) -> bool {
    let praise = pattern!(
        r"^(good|great|fine|ok(ay)?|nice|correct(ly)?|right|accurate|helpful|useful|appropriate(ly)?|reasonable|",
        r"proper(ly)?|acceptable|satisfactory|quality|well|sense|works?|expected|successful(ly)?|clear)$",
    );
    let filler = pattern!(
        r"^(the|an?|it|everything|is|are|was|be|has|of|as|and|should|must|does|looks?|seems?|makes?|gives?|",
        r"provides?|produces?|very|high|written|done|job|overall|complete[sd]?|",
        r"output|answer|response|reply|results?|skill|agent|task)$",
    );
    let words =
        || assertion.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::as_bytes);
    words().all(|word| praise.is_match(word) || filler.is_match(word))
        && words().any(|word| praise.is_match(word))
}

/// If the case can never fail: the words to point at, and the reason.
fn cannot_fail<'a>(evals: &Evals, case: &'a Case) -> Option<(&'a str, String)> {
    let manual = evals.pack.skill.manual_only;
    let forced = manual || case.activation.or(evals.settings.activation) == Some(Activation::Forced);
    let tests_result = case.all_checks().next().is_some()
        || case.needs_judge()
        || evals.settings.judge.extra_count() > 0
        || case.obstacle.is_some();
    if case.min_pass_rate == Some(0.0) {
        return Some((
            "min_pass_rate",
            "with a pass rate of 0, this case passes when every trial fails".into(),
        ));
    }
    if case.should_trigger && forced && !tests_result {
        return Some(("", "the skill is invoked by name, and the case does not test the result".into()));
    }
    case.all_checks().find_map(|check| match check {
        Check::Command(script) if script.exit_code == 0 && always_succeeds(&script.line) => {
            Some((&*script.line, format!("`{}` always succeeds", text::one_line(&script.line, 60))))
        }
        Check::ChangesWithin(paths) if paths.iter().any(String::is_empty) => {
            Some(("changes_within", "`changes_within` allows the whole workspace".into()))
        }
        Check::Matches(_, pattern, Count::SOME) if always_matches(pattern) => {
            Some(("", format!("{pattern} matches even an empty text")))
        }
        _ => None,
    })
}

/// `^(?!.*sorry)` and `^[^!]*$` match an empty text too, but they can still fail.
fn always_matches(pattern: &Pattern) -> bool {
    let written = pattern.to_string();
    !["(?!", "(?<!", "[^"].iter().any(|negation| written.contains(negation))
        && ["", "x", "0 \n."].iter().all(|any| pattern.regex.is_match(any).unwrap_or(false))
}

fn always_succeeds(line: &str) -> bool {
    let ends_well = pattern!(r"(^|\|\||;)\s*(true|:|exit 0)\s*$").is_match(line.as_bytes());
    // `test -f x || exit 1; true` can still fail.
    ends_well && !pattern!(r"\bexit +[^0]|\bset -e").is_match(line.as_bytes())
}

fn limits_tokens(case: &Case, budgets: Budgets) -> bool {
    let on_tokens = Check::of_budgets(Budgets { max_steps: None, ..budgets });
    case.checks.iter().chain(&on_tokens).any(|check| check.traits().reads.is_budget())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_assertion_is_vague_if_it_only_praises() {
        for (assertion, expected) in [
            ("The output is good.", true),
            ("It works as expected", true),
            ("The total is correct", false),
            ("The answer", false),
        ] {
            assert_eq!(is_vague(assertion), expected, "{assertion}");
        }
    }

    #[test]
    fn a_command_that_hides_its_status_always_succeeds() {
        for (line, expected) in [
            ("true", true),
            ("pytest || true", true),
            ("pytest && true", false),
            ("test -f x || exit 1; true", false),
            ("set -e; pytest; true", false),
        ] {
            assert_eq!(always_succeeds(line), expected, "{line}");
        }
    }
}
