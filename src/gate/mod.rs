//! The rules of the verdict. Everything here is a pure function of a run's trials.

mod diagnosis;
mod difference;
pub mod mutation;
mod pairing;

use std::collections::BTreeMap;

use crate::error::{Error, ErrorKind};
use crate::record::{
    Comparison, Finding, Gate, Library, Outcome, Rules, Run, Score, Spending, Summary, Task, Trial,
    Triggering, Usage,
};
use crate::stats::{self, Latency, Rate};
use crate::text::percents_apart;

pub use diagnosis::{diagnose, needs_diagnosis};
pub use pairing::compare;

/// Lets 8 of 10 reach a floor of 0.8, whatever floating point makes of the two.
const SLACK: f64 = 1e-9;

/// A trial fails if a blocking finding failed; else it is not scored if one was not; else it passes.
pub fn outcome<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Outcome {
    let blocking: Vec<Outcome> =
        findings.into_iter().filter(|finding| finding.blocking).map(|finding| finding.outcome).collect();
    [Outcome::Failed, Outcome::NotScored, Outcome::Skipped, Outcome::Passed]
        .into_iter()
        .find(|outcome| blocking.contains(outcome))
        .unwrap_or(Outcome::NotScored)
}

/// One case's trials, counted. Those not yet run, not scored or skipped are open: they could go either way.
#[derive(Debug, Clone, Copy)]
struct Tally {
    passed: usize,
    failed: usize,
    open: usize,
    floor: f64,
}

impl Tally {
    fn of(task: &Task) -> Tally {
        let (passed, failed) = (task.count(Outcome::Passed), task.count(Outcome::Failed));
        Tally { passed, failed, open: task.trials.len() - passed - failed, floor: task.min_pass_rate }
    }

    fn worst(self) -> f64 {
        self.passed as f64 / (self.passed + self.failed + self.open) as f64
    }

    fn best(self) -> f64 {
        (self.passed + self.open) as f64 / (self.passed + self.failed + self.open) as f64
    }

    fn may_be_flaky(self) -> bool {
        self.passed + self.open > 0
            && self.failed + self.open > 0
            && self.passed + self.failed + self.open > 1
    }

    /// With failures behind it, a case can only reach a floor above zero by becoming flaky.
    fn must_be_flaky(self) -> bool {
        self.failed > 0 && (self.passed > 0 || (self.open > 0 && self.floor > 0.0))
    }
}

fn reaches(rate: f64, floor: f64) -> bool {
    rate + SLACK >= floor
}

fn task_outcome(task: &Task) -> Outcome {
    let tally = Tally::of(task);
    let scored = tally.passed + tally.failed;
    let only_skips_are_open = task.count(Outcome::Skipped) == tally.open;
    if !task.trials.is_empty() && !reaches(tally.best(), tally.floor) {
        Outcome::Failed
    } else if scored > 0 && reaches(tally.worst(), tally.floor) {
        Outcome::Passed
    } else if only_skips_are_open {
        Outcome::Skipped
    } else {
        Outcome::NotScored
    }
}

/// Works the gate out with every open trial as a pass, and as a fail. Gives the reasons for a red.
pub fn decide(tasks: &[Task], rules: Rules) -> (Gate, Vec<String>) {
    let tallies_of =
        |counts: fn(&&Task) -> bool| tasks.iter().filter(counts).map(Tally::of).collect::<Vec<_>>();
    let tallies = tallies_of(|task| task_outcome(task) != Outcome::Skipped);
    // A case that is skipped for want of a judge may have failed a code check, and that still counts against.
    let with_failures =
        tallies_of(|task| task_outcome(task) != Outcome::Skipped || task.count(Outcome::Failed) > 0);
    let mean =
        |of: &[Tally], rate: fn(Tally) -> f64| stats::mean(of.iter().copied().map(rate)).unwrap_or(0.0);
    let share = |is: fn(Tally) -> bool| {
        tallies.iter().filter(|tally| is(**tally)).count() as f64 / tallies.len() as f64
    };
    let ceiling = rules.max_flaky_rate.unwrap_or(1.0);
    if tallies.iter().all(|tally| tally.passed + tally.failed == 0) {
        return (Gate::NotScored, Vec::new());
    }
    let failed = tallies.iter().any(|tally| !reaches(tally.best(), tally.floor));
    let mut reasons = Vec::new();
    // Where every trial must pass, a failed case says it all.
    let said_already = failed && rules.threshold >= 1.0;
    let best = mean(&tallies, Tally::best).min(mean(&with_failures, Tally::best));
    if !reaches(best, rules.threshold) && !said_already {
        let at_most = if with_failures.iter().any(|tally| tally.open > 0) { "at most " } else { "" };
        let (rate, threshold) = percents_apart(best, rules.threshold);
        reasons.push(format!("the pass rate is {at_most}{rate}, under the threshold of {threshold}"));
    }
    if !reaches(ceiling, share(Tally::must_be_flaky)) {
        let (flaky, limit) = percents_apart(share(Tally::must_be_flaky), ceiling);
        reasons.push(format!("{flaky} of the cases are flaky, over the limit of {limit}"));
    }
    let holds = tallies.iter().all(|tally| reaches(tally.worst(), tally.floor))
        && reaches(mean(&tallies, Tally::worst), rules.threshold)
        && reaches(ceiling, share(Tally::may_be_flaky));
    let gate = if failed || !reasons.is_empty() {
        Gate::Red
    } else if holds {
        Gate::Green
    } else {
        Gate::NotScored
    };
    (gate, reasons)
}

/// Whether a case's open trials can change neither its own outcome nor the gate.
/// `lowest_floor` is that of any case in the run.
pub fn is_settled(task: &Task, rules: Rules, lowest_floor: f64) -> bool {
    let tally = Tally::of(task);
    // A case that may fall short of the threshold needs every pass that the others can get.
    let carries_no_other = reaches(lowest_floor, rules.threshold);
    let flakiness_is_known = rules.max_flaky_rate.is_none() || (tally.passed > 0 && tally.failed > 0);
    match task_outcome(task) {
        Outcome::Failed => true,
        Outcome::Passed => carries_no_other && flakiness_is_known,
        Outcome::NotScored | Outcome::Skipped => false,
    }
}

/// Fills in all of a run that follows from its trials.
pub fn conclude(run: &mut Run) {
    run.tasks.iter_mut().for_each(conclude_task);
    (run.gate, run.reasons) = decide(&run.tasks, run.rules);
    let has_baseline = run.rules.baseline || run.rules.min_lift.is_some();
    run.baseline = has_baseline.then(|| pairing::against_baseline(run)).flatten();
    if let Some((baseline, least)) = run.baseline.as_ref().zip(run.rules.min_lift) {
        match decide_lift(baseline, least) {
            (Gate::Red, reason) => {
                run.gate = Gate::Red;
                run.reasons.extend(reason);
            }
            (Gate::NotScored, _) if run.gate == Gate::Green => {
                let error = baseline.error.clone().or_else(|| root_error(run.all_trials()));
                (run.gate, run.error) = (Gate::NotScored, error);
            }
            _ => {}
        }
    }
    run.passed = run.gate == Gate::Green;
    run.passed_count = run.count(Outcome::Passed);
    run.task_count = run.tasks.len();
    run.failed_task_ids =
        run.tasks.iter().filter(|task| task.outcome == Outcome::Failed).map(|task| task.id.clone()).collect();
    run.summary = summarise(run);
    if run.error.is_none() && !run.passed {
        run.error = root_error(run.trials());
    }
    if run.error.is_none() && run.gate == Gate::NotScored {
        run.error = Some(nothing_checked(run));
    }
}

/// A trial that was cancelled is usually the victim of another's error.
fn root_error<'a>(trials: impl Iterator<Item = &'a Trial>) -> Option<Error> {
    trials
        .filter_map(|trial| trial.error.as_ref())
        .min_by_key(|error| error.kind == ErrorKind::Cancelled)
        .cloned()
}

/// Works the lift out with the unscored trials going against the skill, and for it. Gives the reason for a red.
fn decide_lift(baseline: &Comparison, least: f64) -> (Gate, Option<String>) {
    let lift = |without: fn(Score) -> f64, with: fn(Score) -> f64| {
        stats::mean(baseline.cases.iter().map(|case| with(case.results[1]) - without(case.results[0])))
    };
    match lift(Score::best, Score::worst).zip(lift(Score::worst, Score::best)) {
        Some((worst, best)) if !reaches(best, least) => {
            let at_most = if worst < best { "at most " } else { "" };
            let points = |share: f64| (share * 1000.0).round() / 10.0 + 0.0;
            (
                Gate::Red,
                Some(format!(
                    "the lift is {at_most}{} points, under the minimum of {}",
                    points(best),
                    points(least)
                )),
            )
        }
        Some((worst, _)) if reaches(worst, least) => (Gate::Green, None),
        _ => (Gate::NotScored, None),
    }
}

fn nothing_checked(run: &Run) -> Error {
    if run.tasks.is_empty() {
        return Error::invalid("nothing was checked: the pack has no case")
            .hint("add one to evals/cases.yaml");
    }
    let hint = if run.tasks.iter().all(|task| task.draft) {
        "take `status: draft` off a case"
    } else if run.trials().next().is_none() {
        "check it with an agent, or give a case an `entry` script to run without one"
    } else {
        "check it with a judge, or give a case a check that code can make, such as `contains`"
    };
    Error::invalid("nothing was checked: every case is skipped").hint(hint)
}

fn conclude_task(task: &mut Task) {
    // A result may come from a file, so a pass is believed only as far as its findings bear it out.
    for trial in
        task.trials.iter_mut().chain(&mut task.baseline).filter(|trial| trial.outcome == Outcome::Passed)
    {
        trial.outcome = outcome(&trial.findings);
    }
    let tally = Tally::of(task);
    let scored = tally.passed + tally.failed;
    task.outcome = task_outcome(task);
    task.passed = task.outcome == Outcome::Passed;
    task.pass_rate = Rate::wilson(tally.passed as f64 / scored as f64, scored);
    task.flaky = tally.passed > 0 && tally.failed > 0;
    task.stopped_early = task.trials.iter().any(|trial| trial.dropped);
    task.failures.clear();
    for finding in task.trials.iter().flat_map(Trial::failures) {
        if !task.failures.contains(&finding.message) {
            task.failures.push(finding.message.clone());
        }
    }
    let Some(telling) = task.telling_trial() else { return };
    let skip =
        telling.findings.iter().find(|finding| finding.blocking && finding.outcome == Outcome::Skipped);
    let cause = telling.error.as_ref().map(|error| &error.message).or(skip.map(|finding| &finding.message));
    let cause = cause.filter(|_| matches!(task.outcome, Outcome::NotScored | Outcome::Skipped)).cloned();
    (task.judge, task.cause) = (telling.judge.clone().unwrap_or_default(), cause);
}

fn summarise(run: &Run) -> Summary {
    let scored =
        || run.tasks.iter().filter(|task| task.pass_rate.is_some() && task.outcome != Outcome::Skipped);
    let cases = scored().count();
    let counts: Vec<(usize, usize)> =
        scored().map(Tally::of).map(|tally| (tally.passed + tally.failed, tally.passed)).collect();
    // Stopping when the answer is known favours some outcomes, and these estimators assume that nothing did.
    let fair = !run.tasks.iter().any(|task| task.stopped_early);
    let most_k = counts.iter().map(|(trials, _)| *trials).min().filter(|_| fair).unwrap_or(0);
    let by_k = |estimate: fn(usize, usize, usize) -> f64| {
        (1..=most_k)
            .filter_map(|k| stats::mean(counts.iter().map(|(trials, passes)| estimate(*trials, *passes, k))))
            .collect()
    };
    let flaky_task_ids: Vec<String> =
        scored().filter(|task| task.flaky).map(|task| task.id.clone()).collect();
    let agent = run.trials().filter_map(|trial| {
        trial.evidence.as_ref().map(|evidence| (evidence.usage, evidence.duration_ms, trial.reused))
    });
    let judge = run
        .trials()
        .filter_map(|trial| trial.judge.as_ref().map(|judge| (judge.usage, judge.duration_ms, judge.reused)));
    Summary {
        pass_rate: stats::mean(scored().filter_map(|task| Some(task.pass_rate?.value)))
            .and_then(|mean| Rate::wilson(mean, cases)),
        pass_at_k: by_k(stats::pass_at_k),
        pass_all_k: by_k(stats::pass_all_k),
        flaky_rate: (cases > 0).then(|| flaky_task_ids.len() as f64 / cases as f64),
        flaky_task_ids,
        triggering: triggering(run),
        reused_trials: run.trials().filter(|trial| trial.reused).count(),
        agent: spending(agent),
        judge: spending(judge),
    }
}

fn triggering(run: &Run) -> Option<Triggering> {
    let count = |wanted: bool, outcome| -> usize {
        let tasks = run.tasks.iter().filter(|task| task.trigger_only && task.should_trigger == wanted);
        tasks.map(|task| task.count(outcome)).sum()
    };
    let (true_positives, false_negatives) = (count(true, Outcome::Passed), count(true, Outcome::Failed));
    let (true_negatives, false_positives) = (count(false, Outcome::Passed), count(false, Outcome::Failed));
    let share = |of: usize| (of > 0).then(|| true_positives as f64 / of as f64);
    (true_positives + false_negatives + true_negatives + false_positives > 0).then(|| Triggering {
        true_positives,
        false_positives,
        false_negatives,
        true_negatives,
        precision: share(true_positives + false_positives),
        recall: share(true_positives + false_negatives),
    })
}

/// From each call's usage, its milliseconds, and whether it was reused.
fn spending(calls: impl Iterator<Item = (Usage, u64, bool)>) -> Spending {
    let (mut usage, mut spent, mut millis) = (Usage::default(), 0.0, Vec::new());
    for (one, duration, reused) in calls {
        usage = usage.plus(one);
        spent += one.cost_usd.filter(|_| !reused).unwrap_or(0.0);
        millis.push(duration);
    }
    Spending { usage, spent_usd: usage.cost_usd.map(|all| all.min(spent)), latency_ms: Latency::of(millis) }
}

/// A library is red if any pack is, green if every pack is, and otherwise not scored.
pub fn conclude_library(library: &mut Library) {
    let gates: Vec<Gate> =
        library.runs.iter().filter(|run| !library.is_idle(run)).map(|run| run.gate).collect();
    library.nothing_selected &= gates.is_empty() && library.error.is_none();
    library.gate = if gates.contains(&Gate::Red) {
        Gate::Red
    } else if gates.is_empty() || gates.contains(&Gate::NotScored) || library.error.is_some() {
        Gate::NotScored
    } else {
        Gate::Green
    };
    library.passed = library.gate == Gate::Green;
}

/// The chance that cases with these floors come out red, when each trial passes with chance `reliability`.
pub fn chance_of_red(floors: &[f64], rules: Rules, reliability: f64) -> f64 {
    let runs = rules.runs as usize;
    let chances = stats::binomial(runs, reliability);
    let count_failures = floors.iter().any(|floor| !reaches(*floor, rules.threshold));
    // The chance of each total of failures and of flaky cases, among the ways that keep every floor.
    let mut ways = BTreeMap::from([((0, 0), 1.0)]);
    for floor in floors {
        let mut next = BTreeMap::new();
        for (passes, chance) in
            chances.iter().enumerate().filter(|(passes, _)| reaches(*passes as f64 / runs as f64, *floor))
        {
            let failed = if count_failures { runs - passes } else { 0 };
            let flaky = usize::from(rules.max_flaky_rate.is_some() && passes > 0 && passes < runs);
            for ((failures, flakes), so_far) in ways.iter().filter(|(_, so_far)| **so_far * chance > 1e-12) {
                *next.entry((failures + failed, flakes + flaky)).or_insert(0.0) += so_far * chance;
            }
        }
        ways = next;
    }
    let cases = floors.len() as f64;
    let green = ways.iter().filter(|((failures, flakes), _)| {
        reaches(1.0 - *failures as f64 / (cases * runs as f64), rules.threshold)
            && reaches(rules.max_flaky_rate.unwrap_or(1.0), *flakes as f64 / cases)
    });
    (1.0 - green.map(|(_, chance)| chance).sum::<f64>()).max(0.0)
}

#[cfg(test)]
mod tests;
