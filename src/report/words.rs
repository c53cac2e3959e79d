//! The sentences that all formats share, so that they cannot disagree.

use crate::record::{
    self, Diagnosis, Gate, Library, Outcome, Run, Setup, Spending, Task, Trial, Trigger, Triggering,
};
use crate::settings::Harness;
use crate::stats::Rate;
use crate::text::{self, count, percent};

pub const UNCALIBRATED: &str = "uncalibrated judge";

/// The verdict in a word or two.
pub fn headline(library: &Library) -> &'static str {
    if library.nothing_selected { "nothing checked" } else { library.gate.name() }
}

/// What the verdict is about and what it rests on. It follows the headline.
pub fn verdict(library: &Library) -> String {
    if let Some(run) = library.pack().filter(|_| !library.nothing_selected) {
        return run_verdict(run);
    }
    let packs = |gate| library.runs.iter().filter(|run| run.gate == gate).count();
    let mut parts = Vec::new();
    if library.nothing_selected {
        let why = if library.shard.is_some() {
            "no case that can be checked falls to this shard"
        } else if library.without_evals.is_empty() {
            "no pack is affected"
        } else {
            "no pack with evals is affected"
        };
        parts.push(format!("{why}, so nothing was checked"));
    } else if library.runs.is_empty() {
        parts.push("nothing was checked".to_owned());
    } else {
        let others = [Gate::Red, Gate::NotScored].into_iter().filter(|gate| packs(*gate) > 0);
        let others: Vec<String> = others.map(|gate| format!(", {} {}", packs(gate), gate.name())).collect();
        parts.push(format!(
            "{} of {} green{}",
            packs(Gate::Green),
            count(library.runs.len(), "pack"),
            others.concat()
        ));
        parts.push(tally(&library.runs.iter().flat_map(|run| &run.tasks)));
    }
    parts
        .extend(library.error.iter().filter(|_| !library.runs.is_empty()).map(|error| error.message.clone()));
    if !library.without_evals.is_empty() {
        parts.push(format!("{} without evals, not checked", count(library.without_evals.len(), "pack")));
    }
    if !library.not_selected.is_empty() {
        parts.push(format!("{} not selected", count(library.not_selected.len(), "pack")));
    }
    parts.extend(library.selection.iter().map(|selection| format!("only {selection}")));
    for limit in library
        .shard
        .map(|shard| format!("shard {shard}"))
        .into_iter()
        .chain(library.runs.iter().flat_map(limits))
    {
        if !parts.contains(&limit) {
            parts.push(limit);
        }
    }
    named(&library.path, &parts)
}

pub fn run_verdict(run: &Run) -> String {
    let nothing = (run.count(Outcome::Skipped) == run.tasks.len()).then(|| "nothing was checked".to_owned());
    let cases = (!run.tasks.is_empty()).then(|| tally(&run.tasks.iter()));
    let parts: Vec<String> =
        nothing.into_iter().chain(cases).chain(run.reasons.clone()).chain(limits(run)).collect();
    named(&run.skill, &parts)
}

fn named(name: &str, parts: &[String]) -> String {
    format!("{name}{}{}", if name.is_empty() { "" } else { ": " }, parts.join("; "))
}

/// "2 of 4 cases passed, 1 failed, 1 skipped (1 draft)"
pub fn tally<'a>(tasks: &(impl Iterator<Item = &'a Task> + Clone)) -> String {
    let with = |outcome| tasks.clone().filter(|task| task.outcome == outcome).count();
    let mut parts =
        vec![format!("{} of {} passed", with(Outcome::Passed), count(tasks.clone().count(), "case"))];
    for outcome in [Outcome::Failed, Outcome::NotScored, Outcome::Skipped]
        .into_iter()
        .filter(|outcome| with(*outcome) > 0)
    {
        parts.push(format!("{} {}", with(outcome), outcome.name()));
    }
    let mut tally = parts.join(", ");
    if let drafts @ 1.. = tasks.clone().filter(|task| task.draft).count() {
        tally = format!("{tally} ({})", count(drafts, "draft"));
    }
    match tasks.clone().filter(|task| task.flaky).count() {
        0 => tally,
        flaky => format!("{tally}; {flaky} flaky"),
    }
}

/// How a run falls short of a whole, live, judged check.
fn limits(run: &Run) -> Vec<String> {
    let scope = &run.scope;
    let listed =
        |lead: &str, names: &[String]| (!names.is_empty()).then(|| format!("{lead} {}", names.join(", ")));
    let unseen = run.setup.as_ref().and_then(|setup| match (setup.harness, &setup.judge) {
        (Harness::Script, None) => Some("offline: scripts only, no model read SKILL.md"),
        (Harness::Script, Some(_)) => Some("scripts only, no model acted on SKILL.md"),
        (_, None) => Some("no judge: code checks only"),
        (_, Some(_)) => None,
    });
    let limits = [
        scope.eval_file.as_ref().map(|file| format!("the cases of {file}")),
        listed("only case", &scope.cases),
        listed("only tag", &scope.tags),
        scope.shard.map(|shard| format!("shard {shard}")),
        (!scope.neighbours.is_empty())
            .then(|| format!("beside {}", count(scope.neighbours.len(), "other skill"))),
        listed("made easier by", &scope.lowered),
        scope.rescored_from.as_ref().map(|earlier| format!("run {earlier} graded again")),
        scope.arm.as_ref().map(|label| format!("the arm {label} of a comparison")),
        run.baseline
            .as_ref()
            .and_then(|baseline| baseline.error.as_ref())
            .map(|_| "the baseline is not fully scored".to_owned()),
        unseen.map(str::to_owned),
        run.setup.as_ref().filter(|setup| setup.uncalibrated).map(|_| UNCALIBRATED.to_owned()),
    ];
    limits.into_iter().flatten().collect()
}

/// "claude 2.1.358 (sonnet), sandboxed, judged by jev (typesafe/jev-1.14)"
pub fn setup(setup: &Setup) -> String {
    let version = setup.agent_version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
    let model = setup.model.as_ref().map(|model| format!(" ({model})")).unwrap_or_default();
    let judge = match (&setup.judge, &setup.second_judge) {
        (Some(first), Some(second)) => format!("judged by {first}, then {second}"),
        (Some(first), None) => format!("judged by {first}"),
        (None, _) => "no judge".to_owned(),
    };
    format!(
        "{}{version}{model}{}, {judge}{}",
        setup.harness.name(),
        if setup.sandbox { ", sandboxed" } else { "" },
        if setup.uncalibrated { ", uncalibrated" } else { "" }
    )
}

/// "80% (95% interval 49% to 94%)"
pub fn rate(rate: Rate) -> String {
    format!("{} (95% interval {} to {})", percent(rate.value), percent(rate.low), percent(rate.high))
}

/// What there is to say of a case beside its outcome.
pub fn remarks(task: &Task) -> Vec<String> {
    let mut remarks = Vec::new();
    if let Some(pass_rate) = task.pass_rate.filter(|_| task.trials.len() > 1) {
        let (passed, failed) = (task.count(Outcome::Passed), task.count(Outcome::Failed));
        remarks.push(format!("{passed}/{}, {}", passed + failed, rate(pass_rate)));
        remarks.extend((task.min_pass_rate < 1.0).then(|| needs(pass_rate.value, task.min_pass_rate)));
        let unscored =
            task.trials.iter().filter(|trial| trial.outcome == Outcome::NotScored && !trial.dropped).count();
        remarks.extend((unscored > 0).then(|| format!("{unscored} not scored")));
    } else if task.passed && task.count(Outcome::Failed) > 0 {
        remarks.push("its trial failed, but its floor is 0%".to_owned());
    }
    let judgements = task.trials.iter().filter_map(|trial| trial.judge.as_ref());
    let close_call = judgements.flat_map(|judge| judge.answers.values()).any(|answer| answer.close_call);
    for (holds, remark) in [
        (task.flaky, "flaky"),
        (task.stopped_early, "stopped early, so the rate is biased"),
        (close_call, "close call"),
    ] {
        remarks.extend(holds.then(|| remark.to_owned()));
    }
    remarks.extend(
        task.earlier_outcome.filter(|was| *was != task.outcome).map(|was| format!("was {}", was.name())),
    );
    // A failed case has this with its failures.
    remarks.extend(takers(task).filter(|_| task.outcome != Outcome::Failed));
    remarks
}

/// What `--neighbours` and `--diagnose` add to the failures of a case.
pub fn explanations(task: &Task) -> Vec<String> {
    takers(task).into_iter().chain(diagnosis(task)).filter(|_| task.outcome == Outcome::Failed).collect()
}

/// "the prompt was taken by pdf (2 of 3 trials)"
pub fn takers(task: &Task) -> Option<String> {
    let seen: Vec<_> = task.trials.iter().filter_map(|trial| trial.evidence.as_ref()).collect();
    let mut times = std::collections::BTreeMap::new();
    for name in seen.iter().flat_map(|evidence| &evidence.neighbours) {
        *times.entry(name).or_insert(0) += 1;
    }
    let named = |(name, times): (&String, usize)| {
        if seen.len() > 1 { format!("{name} ({times} of {} trials)", seen.len()) } else { name.clone() }
    };
    let names = times.into_iter().map(named).reduce(|all, next| format!("{all}, {next}"))?;
    let shared = seen.iter().all(|evidence| {
        evidence.neighbours.is_empty() || matches!(evidence.trigger, Trigger::Loaded | Trigger::Forced)
    });
    Some(format!("the prompt was {}taken by {names}", if shared { "also " } else { "" }))
}

fn diagnosis(task: &Task) -> Option<String> {
    let failure = task.forced.iter().flat_map(Trial::failures).next().map(|finding| &*finding.message);
    let cause = task.forced.iter().find_map(|trial| Some(&*trial.error.as_ref()?.message));
    let said = match (task.diagnosis?, task.forced.is_empty()) {
        (Diagnosis::Description, true) => {
            "fix the description (the case asks only that the skill loads)".to_owned()
        }
        (Diagnosis::Description, false) => {
            "fix the description (the case passes with the skill forced)".to_owned()
        }
        (Diagnosis::Body, true) => "fix the body (the skill was already forced)".to_owned(),
        (Diagnosis::Body, false) => {
            "fix the body (the skill loaded, and the case fails with it forced too)".to_owned()
        }
        (Diagnosis::EitherWay, _) => format!(
            "the case fails either way (with the skill forced, {})",
            failure.unwrap_or("it fails too")
        ),
        (Diagnosis::Unsteady, _) => {
            "the case may be flaky (the skill loaded, yet the case passes with it forced)".to_owned()
        }
        (Diagnosis::NotScored, _) => {
            format!("not scored ({})", cause.unwrap_or("the forced trials gave no answer"))
        }
    };
    Some(format!("diagnosis: {said}"))
}

/// "reused, 3 h old", counted to the start of the run that reused it.
pub fn reuse<'a>(run: &Run, trials: impl Iterator<Item = &'a Trial>) -> Option<String> {
    let oldest = trials
        .filter(|trial| trial.reused)
        .filter_map(|trial| Some(trial.evidence.as_ref()?.started_at))
        .min()?;
    Some(format!("reused, {} old", text::duration(record::millis_between(oldest, run.started_at))))
}

/// A run's figures, each with its label.
pub fn figures(run: &Run) -> Vec<(&'static str, String)> {
    let summary = &run.summary;
    let mut figures = Vec::new();
    if let Some(pass_rate) = summary.pass_rate {
        let needs = needs(pass_rate.value, run.rules.threshold);
        let biased = if run.tasks.iter().any(|task| task.stopped_early) { "; stopped early" } else { "" };
        let unscored = run.trials().any(|trial| trial.outcome == Outcome::NotScored && !trial.dropped);
        let of = if unscored { " of what was scored" } else { "" };
        figures.push(("Pass rate", format!("{}{of}; {needs}{biased}", rate(pass_rate))));
    }
    let by_k = (1..).zip(summary.pass_at_k.iter().zip(&summary.pass_all_k));
    let by_k = by_k.filter(|(k, _)| *k == 3 || (*k > 1 && *k == summary.pass_at_k.len()));
    let by_k = by_k.map(|(k, (any, all))| format!("pass@{k} {}, pass^{k} {}", percent(*any), percent(*all)));
    figures.extend(by_k.reduce(|both, last| format!("{both}; {last}")).map(|figure| ("Repeats", figure)));
    figures.extend(summary.triggering.map(|counts| ("Triggers", triggering(counts))));
    figures.extend(spending(&summary.agent).map(|spent| ("Agent", spent)));
    figures.extend(spending(&summary.judge).map(|spent| ("Judge", spent)));
    if let Some(age) = reuse(run, run.trials()) {
        figures.push((
            "Evidence",
            format!("{} of {} {age} at most", summary.reused_trials, count(run.trials().count(), "trial")),
        ));
    }
    figures
}

/// What a library's check itself paid, as far as that was reported.
pub fn spent(library: &Library) -> Option<String> {
    let total = |whom: &str, own: fn(&Run) -> Option<f64>| {
        let usd = library.runs.iter().filter_map(own).reduce(|sum, one| sum + one)?;
        Some(format!("{} on the {whom}", text::dollars(usd)))
    };
    let both = [
        total("agent", |run| run.summary.agent.spent_usd),
        total("judge", |run| run.summary.judge.spent_usd),
    ];
    both.into_iter().flatten().reduce(|agent, judge| format!("{agent}, {judge}"))
}

/// "needs 67%", with the exact rate if rounding would hide that it falls short.
fn needs(rate: f64, floor: f64) -> String {
    match text::percents_apart(rate, floor) {
        (exact, floor_text) if rate < floor && exact != percent(rate) => {
            format!("needs {floor_text}, and has {exact}")
        }
        _ => format!("needs {}", percent(floor)),
    }
}

/// "precision 75% (3 of 4 loads wanted); recall 100% (loaded in 3 of 3 positive trials)"
fn triggering(counts: Triggering) -> String {
    let hits = counts.true_positives;
    let (loads, wanted) = (hits + counts.false_positives, hits + counts.false_negatives);
    let precision = counts.precision.map_or("unknown (it never loaded)".to_owned(), |share| {
        format!("{} ({hits} of {} wanted)", percent(share), count(loads, "load"))
    });
    let recall = counts.recall.map_or("unknown (no load was wanted)".to_owned(), |share| {
        format!("{} (loaded in {hits} of {})", percent(share), count(wanted, "positive trial"))
    });
    format!("precision {precision}; recall {recall}")
}

fn spending(spending: &Spending) -> Option<String> {
    let latency = spending.latency_ms?;
    let mut parts = vec![format!("p50 {}, p95 {}", text::duration(latency.p50), text::duration(latency.p95))];
    parts.extend(spending.usage.tokens().map(|tokens| format!("{tokens} tokens")));
    parts.extend(spending.usage.cost_usd.map(|cost| match spending.spent_usd.map(text::dollars) {
        Some(spent) if spent != text::dollars(cost) => {
            format!("{}, of which {spent} in this run", text::dollars(cost))
        }
        _ => text::dollars(cost),
    }));
    Some(parts.join("; "))
}

/// One thing that keeps a result from being green.
pub struct Problem<'a> {
    pub run: Option<&'a Run>,
    pub task: Option<&'a Task>,
    /// Failed or not scored.
    pub outcome: Outcome,
    pub message: String,
    /// Evidence from the run.
    pub detail: Option<&'a str>,
}

impl Problem<'_> {
    /// The message on one line. Only its failures are cut to the limit, never what explains them.
    pub fn line(&self, limit: usize) -> String {
        match self.task.map(|task| (task, explanations(task))).filter(|(_, said)| !said.is_empty()) {
            Some((task, said)) => format!(
                "{}; {}",
                text::one_line(&task.failures.join("; "), limit),
                text::one_line(&said.join("; "), limit)
            ),
            None => text::one_line(&self.message, limit),
        }
    }

    /// "json-response/flatten-orders"
    pub fn name(&self) -> String {
        let names = self.run.map(|run| &*run.skill).into_iter().chain(self.task.map(|task| &*task.id));
        Some(names.collect::<Vec<_>>().join("/"))
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| "check".to_owned())
    }
}

/// Failures come first.
pub fn problems(library: &Library) -> Vec<Problem<'_>> {
    let whole = library.error.iter().map(|error| Problem {
        run: None,
        task: None,
        outcome: Outcome::NotScored,
        message: error.to_string(),
        detail: None,
    });
    let mut problems: Vec<Problem> = whole.collect();
    for run in library.runs.iter().filter(|run| !library.is_idle(run)) {
        let of_run =
            |outcome, message| Problem { run: Some(run), task: None, outcome, message, detail: None };
        let before = problems.len();
        problems.extend(run.tasks.iter().filter_map(|task| problem(run, task)));
        problems.extend(run.reasons.iter().map(|reason| of_run(Outcome::Failed, reason.clone())));
        if problems.len() == before && !run.passed {
            problems.push(of_run(
                Outcome::NotScored,
                run.error.as_ref().map(ToString::to_string).unwrap_or_default(),
            ));
        }
    }
    problems.sort_by_key(|problem| problem.outcome != Outcome::Failed);
    problems
}

pub fn problem<'a>(run: &'a Run, task: &'a Task) -> Option<Problem<'a>> {
    let trial = task.telling_trial()?;
    let (message, detail) = match task.outcome {
        Outcome::Failed => (
            [task.failures.clone(), explanations(task)].concat().join("; "),
            trial.failures().find_map(|finding| finding.detail.as_deref()),
        ),
        Outcome::NotScored => {
            (trial.error.as_ref().map(ToString::to_string).or(task.cause.clone()).unwrap_or_default(), None)
        }
        Outcome::Passed | Outcome::Skipped => return None,
    };
    Some(Problem { run: Some(run), task: Some(task), outcome: task.outcome, message, detail })
}
