//! report.md: the eval report, and the rule of its verdict.

use super::export::{Eval, Export};
use super::grading;
use crate::record::{CaseResult, Comparison, Gate, Movement, Outcome, Partial, Run, Trial};
use crate::report::markdown_blocks::{bullets, escape, finish, table};
use crate::report::{comparison, markdown, words};
use crate::text::{count, shell_word};

/// Something that keeps the verdict from PASS, and what to do about it.
struct Issue {
    what: String,
    fix: String,
}

fn issue(what: impl Into<String>, fix: impl Into<String>) -> Issue {
    Issue { what: what.into(), fix: fix.into() }
}

pub fn gate(export: &Export) -> Gate {
    if export.incomplete.is_some() { Gate::NotScored } else { export.run.gate }
}

pub fn verdict(export: &Export) -> &'static str {
    match gate(export) {
        Gate::Red => "FAIL",
        Gate::Green if issues(export).is_empty() => "PASS",
        Gate::Green | Gate::NotScored => "NEEDS_WORK",
    }
}

pub fn headline(export: &Export) -> String {
    format!("The gate is {}. {}.", gate(export).name(), words::run_verdict(export.run))
}

/// A sentence for each trial that has no grade.
pub fn unscored(export: &Export) -> Vec<String> {
    let mut lines = Vec::new();
    for Eval { task, arms, .. } in &export.evals {
        for (arm, trials) in arms {
            for (number, graded) in (1..).zip(trials) {
                if !graded.is_scored() {
                    let cause = grading::cause(graded.trial);
                    lines.push(format!("{}, {arm} trial {number}, has no grade: {cause}", task.id));
                }
            }
        }
    }
    lines
}

/// The most urgent come first.
fn issues(export: &Export) -> Vec<Issue> {
    let run = export.run;
    let mut issues: Vec<Issue> = run.tasks.iter().filter_map(|task| failure(run, task)).collect();
    let broken_rule = |reason: &String| {
        issue(reason, "Fix the failed cases, or make the skill do something that the model cannot do alone.")
    };
    issues.extend(run.reasons.iter().map(broken_rule));
    for against in comparisons(export) {
        let old = against.arms.first().map_or("", |arm| &arm.label);
        issues.extend(against.cases.iter().filter(|case| case.change == Movement::Regressed).map(|case| {
            issue(
                format!("{} regressed against {old}", case.id),
                format!("Compare the outputs of {} in the two arms.", case.id),
            )
        }));
    }
    if let Some(baseline) = run.baseline.as_ref().filter(|baseline| baseline.error.is_none()) {
        issues.extend((baseline.count(Movement::Improved) == 0).then(|| {
            issue(
                "No case does better with the skill than without it",
                "Add a case that the model fails without the skill.",
            )
        }));
    }
    let run_error = if run.gate == Gate::NotScored { run.error.as_ref() } else { None };
    let comparison_errors = comparisons(export).filter_map(|against| against.error.as_ref());
    for error in export.incomplete.into_iter().chain(run_error).chain(comparison_errors) {
        issues.push(issue(&error.message, error.hint.as_deref().unwrap_or("Run skillgate check again.")));
    }
    for line in unscored(export) {
        issues.push(issue(line, "Run skillgate check again, so that every trial is scored."));
    }
    issues.extend(run.tasks.iter().filter(|task| task.trials.is_empty()).map(|task| {
        let cause = task.cause.as_deref().unwrap_or_default();
        issue(format!("{} is skipped: {cause}", task.id), "Make the skipped cases runnable, or remove them.")
    }));
    // An arm of a comparison does not count for deploy, but it measures the skill as well as any other run.
    let partial = run.partial().into_iter().filter(|way| !matches!(way, Partial::Arm(_)));
    let mut shortfalls: Vec<String> = partial.map(Partial::in_sentence).collect();
    shortfalls.dedup();
    issues.extend(shortfalls.into_iter().map(|shortfall| {
        issue(
            format!("The run {shortfall}"),
            "Run all cases with the pack's own settings, an agent and a judge.",
        )
    }));
    let diagnostics = run.error.iter().flat_map(|error| &error.diagnostics).chain(&run.warnings);
    issues.extend(diagnostics.map(|diagnostic| {
        issue(format!("{}:{}: {}", diagnostic.file, diagnostic.line, diagnostic.message), &diagnostic.fix)
    }));
    issues
}

fn failure(run: &Run, task: &CaseResult) -> Option<Issue> {
    let failed = task.count(Outcome::Failed);
    if failed == 0 {
        return None;
    }
    let part = if task.trials.iter().flat_map(Trial::failures).any(|finding| finding.check == "trigger") {
        "the skill's description"
    } else {
        "the skill's instructions"
    };
    Some(issue(
        format!(
            "{}{} failed {failed} of {}: {}",
            task.id,
            if task.has_recovered() { " is flaky, and" } else { "" },
            count(task.trials.len(), "trial"),
            task.failures.join("; ")
        ),
        format!(
            "Revise {part}, after reading: skillgate replay {} --case {} --failed",
            run.run_id,
            shell_word(&task.id)
        ),
    ))
}

fn comparisons<'a>(export: &Export<'a>) -> impl Iterator<Item = &'a Comparison> + use<'a> {
    export.earlier.map(|earlier| &earlier.comparison).into_iter().chain(&export.run.baseline)
}

/// `gaps` are the output files that are cut or missing.
pub fn render(export: &Export, gaps: &[String]) -> String {
    let (run, issues) = (export.run, issues(export));
    let fixes = issues.iter().map(|issue| issue.fix.clone()).collect();
    let list = |mut items: Vec<String>| {
        items.dedup();
        vec![bullets(items).unwrap_or_else(|| "None.".to_owned())]
    };
    let sections = [
        ("Structure", list(structure(run))),
        ("Live run", live_run(run)),
        ("Baseline", baseline(export)),
        ("Assertion results", assertions(export)),
        ("Issues", list(issues.into_iter().map(|issue| issue.what).collect())),
        ("Next fixes", list(fixes)),
        ("Incomplete outputs", bullets(gaps.to_vec()).into_iter().collect()),
    ];
    let mut blocks = vec![
        format!("# Eval report: {}", escape(&run.skill)),
        format!("**Verdict: {}**", verdict(export)),
        escape(&headline(export)),
    ];
    for (heading, body) in sections.into_iter().filter(|(_, body)| !body.is_empty()) {
        blocks.push(format!("## {heading}"));
        blocks.extend(body);
    }
    finish(&blocks)
}

fn structure(run: &Run) -> Vec<String> {
    if run.digest.is_none() {
        return vec![format!("{} could not be checked; see the issues", run.pack)];
    }
    let negative = run.tasks.iter().filter(|task| !task.should_trigger).count();
    vec![
        format!("{} is a valid pack of {}", run.pack, count(run.files.len(), "file")),
        format!("{}, {negative} of them negative", count(run.tasks.len(), "case")),
        count(run.warnings.len(), "warning"),
    ]
}

fn live_run(run: &Run) -> Vec<String> {
    let row = |task: &CaseResult| {
        vec![task.id.clone(), task.outcome.name().to_owned(), words::remarks(task).join("; ")]
    };
    let mut blocks = table(&["Case", "Outcome", "Remarks"], &run.tasks.iter().map(row).collect::<Vec<_>>());
    blocks.extend(bullets([markdown::figure_lines(run), run.notes.clone()].concat()));
    blocks
}

fn baseline(export: &Export) -> Vec<String> {
    let mut blocks = Vec::new();
    for against in comparisons(export) {
        blocks.push(format!("### {}", escape(&comparison::words::title(against))));
        blocks.extend(comparison::markdown::details(against));
    }
    if export.earlier.is_some_and(|earlier| earlier.run.is_none()) {
        blocks.push("The old version's run is no longer stored, so its trials are not exported.".to_owned());
    } else if blocks.is_empty() {
        blocks
            .push("No baseline was run. `skillgate check --baseline` shows what the skill adds.".to_owned());
    }
    blocks
}

/// Each statement's passes in each arm, with the evidence for a failure if there is one.
fn assertions(export: &Export) -> Vec<String> {
    let (arms, mut rows) = (export.arms(), Vec::new());
    for eval in &export.evals {
        for text in eval.statements() {
            let results = |arm: &str| -> Vec<_> {
                eval.scored(arm)
                    .flat_map(|graded| &graded.statements)
                    .filter(|one| one.text == text)
                    .collect()
            };
            let cell = |arm: &&str| match results(arm) {
                all if all.is_empty() => "-".to_owned(),
                all => format!("{}/{}", all.iter().filter(|one| one.passed).count(), all.len()),
            };
            let example = arms.iter().find_map(|arm| results(arm).into_iter().min_by_key(|one| one.passed));
            let cells = [eval.task.id.clone(), text.to_owned()].into_iter().chain(arms.iter().map(cell));
            rows.push(cells.chain(example.map(|one| one.evidence.clone())).collect());
        }
    }
    if rows.is_empty() {
        return vec!["Nothing was graded.".to_owned()];
    }
    table(&[&["Case", "Assertion"][..], &arms, &["Evidence"]].concat(), &rows)
}
