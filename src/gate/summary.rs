//! A run's figures. None of them decides the gate.

use super::Tally;
use crate::record::{
    CaseResult, Outcome, Paid, Run, Spending, Summary, Trial, Triggering, UnreadKeys, Usage,
};
use crate::stats::{self, Latency, Rate};

pub fn summarise(run: &Run) -> Summary {
    let scored =
        || run.tasks.iter().filter(|task| task.pass_rate.is_some() && task.outcome != Outcome::Skipped);
    let cases = scored().count();
    let counts: Vec<(usize, usize)> =
        scored().map(Tally::of).map(|tally| (tally.passed + tally.failed, tally.passed)).collect();
    // These estimators need a fixed number of trials. Stopping when the result is known would bias them.
    let is_unbiased = !run.tasks.iter().any(|task| task.stopped_early || task.has_extra_trials());
    let fewest_trials = counts.iter().map(|(trials, _)| *trials).min().unwrap_or(0);
    let most_k = if is_unbiased { fewest_trials } else { 0 };
    let by_k = |estimate: fn(usize, usize, usize) -> f64| {
        (1..=most_k)
            .filter_map(|k| stats::mean(counts.iter().map(|(trials, passes)| estimate(*trials, *passes, k))))
            .collect()
    };
    let flaky_task_ids: Vec<String> =
        scored().filter(|task| task.flaky).map(|task| task.id.clone()).collect();
    let rates: Vec<f64> = scored().filter_map(counted_rate).collect();
    let spent = run.spent();
    let agent = |trial: &Trial| {
        let evidence = trial.evidence.as_ref()?;
        Some(Work { usage: evidence.usage, duration_ms: evidence.duration_ms, reused: trial.reused })
    };
    let judge = |trial: &Trial| {
        let judge = trial.judge.as_ref()?;
        Some(Work { usage: judge.usage, duration_ms: judge.duration_ms, reused: judge.reused })
    };
    let user = |trial: &Trial| {
        Some(Work { usage: trial.evidence.as_ref()?.user_usage?, duration_ms: 0, reused: trial.reused })
    };
    let user = Spending { latency_ms: None, ..spending(run, spent.user, user) };
    Summary {
        user: run.tasks.iter().any(|task| task.simulated_user).then_some(user),
        pass_rate: stats::mean(rates.iter().copied()).and_then(|mean| Rate::wilson(mean, rates.len())),
        pass_at_k: by_k(stats::pass_at_k),
        pass_all_k: by_k(stats::pass_all_k),
        flaky_rate: (cases > 0).then(|| flaky_task_ids.len() as f64 / cases as f64),
        flaky_task_ids,
        triggering: triggering(run),
        unread_key_count: UnreadKeys::of([run]).count(),
        reused_trials: run.all_trials().filter(|trial| trial.reused).count(),
        agent: spending(run, spent.agent, agent),
        judge: spending(run, spent.judge, judge),
        spent,
    }
}

/// A case's rate as the gate counts it.
fn counted_rate(task: &CaseResult) -> Option<f64> {
    match Tally::of(task).confirmed {
        Some(Outcome::Passed) => Some(1.0),
        Some(Outcome::Failed) => Some(0.0),
        Some(Outcome::NotScored | Outcome::Skipped) => None,
        None => task.pass_rate.map(|rate| rate.value),
    }
}

fn triggering(run: &Run) -> Option<Triggering> {
    let count = |wanted: bool, outcome| -> usize {
        let tasks = run.tasks.iter().filter(|task| task.trigger_only && task.should_trigger == wanted);
        tasks.flat_map(CaseResult::planned_trials).filter(|trial| trial.outcome == outcome).count()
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

/// The agent's or the judge's part in a trial.
struct Work {
    usage: Usage,
    duration_ms: u64,
    reused: bool,
}

fn spending(run: &Run, paid: Paid, work: fn(&Trial) -> Option<Work>) -> Spending {
    let reused = run.all_trials().filter_map(work).filter(|work| work.reused);
    let usage = reused.map(|work| work.usage).fold(paid.usage, Usage::plus);
    let millis = run.trials().filter_map(work).map(|work| work.duration_ms).collect();
    Spending {
        usage,
        spent_usd: usage.cost_usd.map(|_| paid.usage.cost_usd.unwrap_or(0.0)),
        latency_ms: Latency::of(millis),
    }
}
