//! benchmark.json: skill-creator's fields, with the differences as numbers, as agentskills.io has them.

use serde_json::{Map, Value, json};

use super::export::{Eval, Export, Graded, WITH_SKILL, seconds};
use super::review;
use crate::stats;

type Figure = fn(&Graded) -> Option<f64>;

const FIGURES: [(&str, Figure); 3] = [
    ("pass_rate", |graded| Some(graded.pass_rate())),
    ("time_seconds", |graded| graded.trial.evidence.as_ref().map(seconds)),
    ("tokens", |graded| Some(graded.trial.evidence.as_ref()?.usage.tokens()? as f64)),
];

/// skill-creator's `aggregate_benchmark.py` replaces this file unless it is given `--output`. Its own delta is not
/// paired by case, and for `old_skill` it has the opposite sign.
pub fn document(export: &Export, gaps: &[String]) -> Value {
    let (run, arms) = (export.run, export.arms());
    let mut summary = Map::new();
    for arm in &arms {
        let values =
            |figure: Figure| export.evals.iter().flat_map(|eval| eval.scored(arm)).map(figure).collect();
        let figures = FIGURES.into_iter().map(|(name, figure)| (name, spread(values(figure))));
        summary.insert((*arm).to_owned(), figures.collect());
    }
    let mut notes = vec![review::headline(export)];
    if let Some(other) = arms.get(1) {
        let figures = FIGURES.into_iter().map(|(name, figure)| (name, delta(&export.evals, other, figure)));
        summary.insert("delta".to_owned(), figures.collect());
        notes.push(format!(
            "The delta is {WITH_SKILL} minus {other}, over the cases whose trials are all scored in both."
        ));
    }
    notes.extend(review::unscored(export).into_iter().chain(gaps.iter().cloned()));
    let model = run.trials().find_map(|trial| trial.evidence.as_ref()?.model.clone());
    let setup = run.setup.as_ref();
    json!({
        "metadata": {
            "skill_name": run.skill,
            "skill_path": run.pack,
            "executor_model": model.or_else(|| setup?.model.clone()),
            "analyzer_model": setup.and_then(|setup| setup.judge.as_ref()),
            "timestamp": run.started_at,
            "evals_run": export.evals.iter().map(|eval| eval.number).collect::<Value>(),
            "runs_per_configuration": run.rules.runs,
            "run_id": run.run_id,
            "gate": review::gate(export),
            "verdict": review::verdict(export),
        },
        "runs": export.evals.iter().flat_map(runs).collect::<Value>(),
        "run_summary": summary,
        "notes": notes,
    })
}

fn runs(eval: &Eval) -> Vec<Value> {
    let mut runs = Vec::new();
    for (arm, trials) in &eval.arms {
        for (at, graded) in trials.iter().enumerate().filter(|(_, graded)| graded.is_scored()) {
            let (mut result, evidence) = (graded.summary(), graded.trial.evidence.as_ref());
            result["time_seconds"] = json!(evidence.map(seconds));
            result["tokens"] = json!(evidence.and_then(|evidence| evidence.usage.tokens()));
            result["tool_calls"] =
                json!(evidence.filter(|seen| seen.traced).map(|seen| seen.tool_calls.len()));
            runs.push(json!({
                "eval_id": eval.number, "eval_name": eval.task.id, "configuration": arm, "run_number": at + 1,
                "result": result, "expectations": graded.statements, "notes": graded.notes(),
            }));
        }
    }
    runs
}

/// Null unless there are trials, and each reported the figure.
fn spread(values: Option<Vec<f64>>) -> Value {
    let values = values.unwrap_or_default();
    let Some(mean) = stats::mean(values.iter().copied()) else { return Value::Null };
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    let stddev = (squares / (values.len() - 1).max(1) as f64).sqrt();
    let [min, max] = [f64::min, f64::max].map(|pick| values.iter().copied().fold(mean, pick));
    json!({"mean": round(mean), "stddev": round(stddev), "min": round(min), "max": round(max)})
}

/// Paired by case, so that neither a negative case nor an outage in one arm shows as a difference.
fn delta(evals: &[Eval], other: &str, figure: Figure) -> Option<f64> {
    let is_whole = |eval: &Eval, arm: &str| {
        eval.arms.iter().any(|(name, trials)| *name == arm && trials.iter().all(Graded::is_scored))
    };
    let mean =
        |eval: &Eval, arm: &str| stats::mean(eval.scored(arm).map(figure).collect::<Option<Vec<_>>>()?);
    let paired = evals.iter().filter(|eval| is_whole(eval, WITH_SKILL) && is_whole(eval, other));
    let steps = paired.map(|eval| Some(mean(eval, WITH_SKILL)? - mean(eval, other)?));
    stats::mean(steps.collect::<Option<Vec<_>>>()?).map(round)
}

/// Rounds to four decimals. Adding zero turns -0 into 0.
fn round(value: f64) -> f64 {
    (value * 1e4).round() / 1e4 + 0.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spread_needs_a_figure_from_every_trial() {
        assert_eq!(spread(None), Value::Null);
        assert_eq!(spread(Some(Vec::new())), Value::Null);
        assert_eq!(spread(Some(vec![2.0])), json!({"mean": 2.0, "stddev": 0.0, "min": 2.0, "max": 2.0}));
        assert_eq!(
            spread(Some(vec![1.0, 3.0, 5.0])),
            json!({"mean": 3.0, "stddev": 2.0, "min": 1.0, "max": 5.0})
        );
    }
}
