//! A run's figures. None of them decides the gate.

use super::Tally;
use crate::record::{Outcome, Run, Spending, Summary, Triggering, Usage};
use crate::stats::{self, Latency, Rate};

pub fn summarise(run: &Run) -> Summary {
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
