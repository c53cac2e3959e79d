//! Pairs the cases of several arms.

use std::collections::{HashMap, HashSet};

use super::conclusion::root_error;
use super::difference::{difference, movement};
use crate::error::Error;
use crate::record::{
    CaseResult, Comparison, Evidence, Experiment, Finding, LeftOut, Movement, Outcome, Pairing, PassesInBoth,
    Run, SCHEMA, Score, Side, Spent, Trial,
};
use crate::stats::{self, Rate};
use crate::{diff, tree};

/// One arm's trials, by case.
struct Column<'a> {
    label: &'a str,
    run: &'a Run,
    trials: HashMap<&'a str, (&'a CaseResult, &'a [Trial])>,
}

impl<'a> Column<'a> {
    fn new(label: &'a str, run: &'a Run, trials: fn(&CaseResult) -> &[Trial]) -> Column<'a> {
        Column {
            label,
            run,
            trials: run.tasks.iter().map(|task| (&*task.id, (task, trials(task)))).collect(),
        }
    }
}

/// Compares runs. `None` if there are fewer than two.
pub fn compare(kind: Experiment, id: String, runs: &[Run]) -> Option<Comparison> {
    let [first, .., last] = runs else { return None };
    let has_two_packs = first.pack != last.pack;
    let label = |run: &'_ Run| {
        if has_two_packs {
            return format!("{} ({})", run.pack, run.run_id);
        }
        if kind == Experiment::Runs {
            return run.run_id.clone();
        }
        run.scope.arm.clone().unwrap_or(run.run_id.clone())
    };
    let labels: Vec<String> = runs.iter().map(label).collect();
    let columns: Vec<Column> = runs
        .iter()
        .zip(&labels)
        .map(|(run, label)| Column::new(label, run, CaseResult::planned_trials))
        .collect();
    let (old, new) = (format!("SKILL.md in {}", label(first)), format!("SKILL.md in {}", label(last)));
    // A checkout may convert the line endings, which would hide an edit among all the other lines.
    let [before, after] = [first, last].map(|run| run.skill_text.replace("\r\n", "\n"));
    let mut comparison = Comparison {
        first_pack: has_two_packs.then(|| first.pack.clone()),
        changed_files: tree::changes(&first.files, &last.files),
        skill_diff: (before != after).then(|| diff::unified((&old, &before), (&new, &after))),
        ..pair(kind, id, &columns)?
    };
    let judge = |run: &Run| run.setup.as_ref().map(|setup| setup.judge.clone());
    let agent = |run: &Run| {
        run.setup.as_ref().map(|setup| (setup.harness, setup.agent_version.clone(), setup.model.clone()))
    };
    let cautions = [
        (has_two_packs, "These runs are of different packs."),
        (
            comparison.changed_files.iter().any(|change| change.starts_with("evals/")),
            "The evals differ between these runs, so the result of a case may differ because its checks changed.",
        ),
        (judge(first) != judge(last), "These runs had different judges."),
        (
            kind == Experiment::Runs && agent(first) != agent(last),
            "These runs had different agents, versions or models.",
        ),
        (
            kind == Experiment::Versions && comparison.changed_files.is_empty(),
            "The skill is the same on both sides, so any difference is noise.",
        ),
    ];
    let cautions = cautions.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note);
    let notes_of_runs = runs.iter().flat_map(|run| &run.notes).map(String::as_str);
    for note in cautions.chain(notes_of_runs) {
        if !comparison.notes.iter().any(|known| known == note) {
            comparison.notes.push(note.to_owned());
        }
    }
    Some(comparison)
}

/// Compares a run with its own trials without the skill.
pub fn against_baseline(run: &Run) -> Option<Comparison> {
    let columns = [
        Column::new("without skill", run, |task| &task.baseline),
        Column::new("with skill", run, CaseResult::planned_trials),
    ];
    let mut comparison = pair(Experiment::Baseline, run.run_id.clone(), &columns)?;
    for case in &comparison.cases {
        let (task, _) = columns[0].trials[&*case.id];
        let found = |assertion| PassesInBoth { case: case.id.clone(), assertion };
        if case.results.iter().all(|score| score.passed == score.trials()) {
            comparison.pass_in_both.push(found(None));
        }
        comparison.pass_in_both.extend(always_passing(task).into_iter().map(Some).map(found));
    }
    Some(comparison)
}

/// The assertions, and the checks of content, that passed in every trial of both arms.
fn always_passing(task: &CaseResult) -> Vec<String> {
    let mut trials = task.trials.iter().chain(&task.baseline);
    let mut common = trials.next().map(passed_content).unwrap_or_default();
    for trial in trials {
        let passed = passed_content(trial);
        common.retain(|name| passed.contains(name));
    }
    common
}

/// The checks of content and the assertions that passed in one trial.
fn passed_content(trial: &Trial) -> Vec<String> {
    const CONTENT_CHECKS: [&str; 8] =
        ["contains", "matches", "golden", "json_schema", "json_value", "files_match", "command", "grounded"];
    let mut passed = Vec::new();
    for finding in &trial.findings {
        if finding.outcome == Outcome::Passed && CONTENT_CHECKS.contains(&finding.check.as_str()) {
            passed.push(finding.message.clone());
        }
    }
    for (id, answer) in trial.judge.iter().flat_map(|judge| &judge.answers) {
        if answer.outcome == Outcome::Passed && id.starts_with("assertion_") {
            passed.push(answer.label.clone());
        }
    }
    passed
}

/// Without the skill nothing can trigger, so against a baseline that is left out of both arms.
fn counts(kind: Experiment, finding: &Finding) -> bool {
    kind != Experiment::Baseline || finding.check != "trigger"
}

fn outcome(kind: Experiment, trial: &Trial) -> Outcome {
    // An error may have cut an unscored trial's findings short, so they cannot make it a pass.
    if trial.outcome == Outcome::NotScored || trial.findings.iter().all(|finding| counts(kind, finding)) {
        return trial.outcome;
    }
    super::outcome(trial.findings.iter().filter(|finding| counts(kind, finding)))
}

fn pair(kind: Experiment, comparison_id: String, columns: &[Column]) -> Option<Comparison> {
    let last = columns.last()?.run;
    let (mut cases, mut left_out, mut scored) = (Vec::new(), Vec::new(), Vec::new());
    let mut error = None;
    let mut seen = HashSet::new();
    for task in columns.iter().rev().flat_map(|column| &column.run.tasks) {
        if !seen.insert(&task.id) {
            continue;
        }
        match trials_of(kind, task, columns) {
            Err(reason) => left_out.push(LeftOut { id: task.id.clone(), reason }),
            Ok(by_arm) => {
                let case = pairing(kind, &task.id, &by_arm);
                if case.results.iter().any(|score| movement(case.results[0], *score) == Movement::NotScored) {
                    error.get_or_insert_with(|| why_unscored(&task.id, &by_arm));
                } else {
                    scored.extend(equal_trials(kind, &by_arm));
                }
                cases.push(case);
            }
        }
    }
    let mut arms = Vec::new();
    for (at, column) in columns.iter().enumerate() {
        let own: Vec<_> = scored.iter().map(|(scores, by_arm)| (scores[at], by_arm[at])).collect();
        arms.push(side(column, &own));
    }
    let against_first = |at: usize| {
        let pairs: Vec<_> = scored.iter().map(|(scores, _)| (scores[0], scores[at])).collect();
        difference(&arms[0], &arms[at], &pairs, arms.len() - 1)
    };
    let nothing = || {
        Error::invalid("no case could be compared")
            .hint("make sure that the arms share a case, and that a code check or a judge grades its content")
    };
    let notes = notes_on_figures(&cases);
    Some(Comparison {
        schema: SCHEMA,
        comparison_id,
        kind,
        skill: last.skill.clone(),
        pack: last.pack.clone(),
        first_pack: None,
        started_at: last.started_at,
        error: error.or_else(|| cases.is_empty().then(nothing)),
        differences: (1..arms.len()).map(against_first).collect(),
        arms,
        cases,
        left_out,
        pass_in_both: Vec::new(),
        changed_files: Vec::new(),
        skill_diff: None,
        trials: 0,
        reused_trials: 0,
        spent: Spent::default(),
        notes,
    })
}

fn notes_on_figures(cases: &[Pairing]) -> Vec<String> {
    let has_unscored_trial = |case: &Pairing| case.results.iter().any(|score| score.not_scored > 0);
    let is_uneven =
        |case: &Pairing| case.results.iter().any(|score| score.trials() != case.results[0].trials());
    let mut notes = Vec::new();
    if cases.iter().any(|case| case.change != Movement::NotScored && has_unscored_trial(case)) {
        notes.push("A case that improved or regressed has unscored trials, so it is listed but is not in the figures.");
    }
    if cases.iter().any(is_uneven) {
        notes.push("The arms ran different numbers of trials. The figures use the same number from each.");
    }
    notes.into_iter().map(str::to_owned).collect()
}

/// The same number of trials from each arm, unless one is unscored. Where most trials pass, the arm with
/// more scored trials is the likelier to hold a failure, and the sign test would take that for a difference.
fn equal_trials<'a>(kind: Experiment, by_arm: &[&'a [Trial]]) -> Option<(Vec<Score>, Vec<&'a [Trial]>)> {
    let fewest = by_arm.iter().map(|trials| trials.len()).min()?;
    let even: Vec<&[Trial]> = by_arm.iter().map(|trials| &trials[..fewest]).collect();
    let whole = by_arm.iter().all(|trials| score(kind, trials).not_scored == 0);
    whole.then(|| (even.iter().map(|trials| score(kind, trials)).collect(), even))
}

fn score(kind: Experiment, trials: &[Trial]) -> Score {
    let with = |wanted| trials.iter().filter(|trial| outcome(kind, trial) == wanted).count();
    let (passed, failed) = (with(Outcome::Passed), with(Outcome::Failed));
    Score { passed, failed, not_scored: trials.len() - passed - failed }
}

/// A case's trials in each arm, or why it cannot be paired.
fn trials_of<'a>(
    kind: Experiment,
    task: &CaseResult,
    columns: &[Column<'a>],
) -> Result<Vec<&'a [Trial]>, String> {
    let mut by_arm = Vec::new();
    for column in columns {
        let (own, trials) =
            *column.trials.get(&*task.id).ok_or_else(|| format!("it is not in {}", column.label))?;
        if (&own.prompt, &own.later_prompts, own.simulated_user)
            != (&task.prompt, &task.later_prompts, task.simulated_user)
        {
            return Err("its prompt differs".to_owned());
        } else if kind == Experiment::Baseline && !task.should_trigger {
            return Err("it tests triggering".to_owned());
        } else if trials.is_empty() {
            return Err(own.cause.clone().unwrap_or_else(|| format!("it has no trial in {}", column.label)));
        }
        by_arm.push(trials);
    }
    let all = || by_arm.iter().copied().flatten();
    let inputs: HashSet<&str> = all().filter_map(|trial| Some(&*trial.evidence.as_ref()?.input)).collect();
    // Beside a failure, a skip may hide a regression. The case then stays in, as not scored.
    let failed = all().any(|trial| outcome(kind, trial) == Outcome::Failed);
    let skip = all()
        .filter(|trial| trial.outcome == Outcome::Skipped && !failed)
        .flat_map(|trial| &trial.findings)
        .find(|finding| finding.blocking && finding.outcome == Outcome::Skipped);
    if inputs.len() > 1 {
        return Err("its fixtures differ".to_owned());
    }
    match skip {
        Some(skip) => Err(skip.message.clone()),
        None => Ok(by_arm),
    }
}

fn pairing(kind: Experiment, id: &str, by_arm: &[&[Trial]]) -> Pairing {
    let results: Vec<Score> = by_arm.iter().map(|trials| score(kind, trials)).collect();
    let change =
        results[1..].iter().map(|after| movement(results[0], *after)).min().unwrap_or(Movement::Same);
    let weakest = results.iter().zip(by_arm).min_by(|(a, _), (b, _)| a.best().total_cmp(&b.best()));
    let failure = weakest
        .into_iter()
        .flat_map(|(_, trials)| trials.iter().flat_map(Trial::failures))
        .find(|finding| counts(kind, finding));
    let (reason, detail) = match (change, failure) {
        (Movement::NotScored, _) => (Some(why_unscored(id, by_arm).message), None),
        (Movement::Regressed | Movement::Improved, Some(failure)) => {
            (Some(failure.message.clone()), failure.detail.clone())
        }
        _ => (None, None),
    };
    Pairing { id: id.to_owned(), change, results, reason, detail }
}

fn why_unscored(id: &str, by_arm: &[&[Trial]]) -> Error {
    let all = || by_arm.iter().copied().flatten();
    // A trial that failed only to trigger may also be missing the judge's answer, which the lift needs.
    let error = root_error(all().filter(|trial| trial.outcome != Outcome::Failed));
    error.or_else(|| root_error(all())).unwrap_or_else(|| {
        if all().any(|trial| trial.dropped) {
            Error::invalid(format!("{id} stopped early, so some of its trials never ran"))
                .hint("compare runs that did not use --early-stop")
        } else {
            Error::invalid(format!("{id} needs a judge to be scored in every arm"))
                .hint("select a judge, and compare again")
        }
    })
}

fn side(column: &Column, cases: &[(Score, &[Trial])]) -> Side {
    // A mean over only the trials that reported a figure would compare unlike things.
    let mean = |figure: fn(&Evidence) -> Option<f64>| {
        let finished = cases
            .iter()
            .flat_map(|(_, trials)| *trials)
            .filter_map(|trial| trial.evidence.as_ref())
            .filter(|evidence| evidence.error().is_none());
        stats::mean(finished.map(figure).collect::<Option<Vec<_>>>()?)
    };
    Side {
        label: column.label.to_owned(),
        run_id: column.run.run_id.clone(),
        setup: column.run.setup.clone(),
        pass_rate: stats::mean(cases.iter().filter_map(|(score, _)| score.rate()))
            .and_then(|mean| Rate::wilson(mean, cases.len())),
        tokens: mean(|evidence| evidence.usage.tokens().map(|tokens| tokens as f64)),
        cost_usd: mean(|evidence| evidence.usage.cost_usd),
        duration_ms: mean(|evidence| Some(evidence.duration_ms as f64)),
    }
}
