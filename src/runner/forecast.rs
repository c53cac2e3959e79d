//! What a plan would run, reuse and cost.

mod errors;

use std::time::Duration;

use serde::Serialize;

use super::arm::{Arm, Role};
use super::obstacles::ObstacleKind;
use super::selection::Candidate;
use super::{Plan, reuse};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::gate::CaseRule;
use crate::pack::UnrunEvals;
use crate::record::{self, CaseResult, Rules, Run, SCHEMA, Setup};
use crate::store::{Label, Store, Typical};
use crate::{gate, stats};

use errors::{ErrorRates, PackGate};
pub use errors::{FALSE_RED_LIMIT, POOR_RELIABILITY, RELIABILITY, Suggestion};

/// It has no number in it, so that a library shows it once for all its packs.
const NEEDS_JUDGE: &str = "Only a judge can grade some of the cases. With --no-judge they run, but cannot pass. Leave out --no-judge, or give them a code check.";

#[derive(Debug, Serialize)]
pub struct Forecast {
    pub schema: u32,
    pub dry_run: bool,
    pub trials_to_run: usize,
    pub trials_to_reuse: usize,
    /// The agent's cost, estimated from past trials. Null unless every pack with trials to run has some.
    pub cost_usd: Option<f64>,
    /// The same cost, if nothing were reused.
    #[serde(skip)]
    pub fresh_cost_usd: Option<f64>,
    /// The cost of simulated users. Absent if it is not known, or if no such case will run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_cost_usd: Option<f64>,
    /// How many of the trials to run have a simulated user. Absent if none has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trials_with_simulated_user: Option<usize>,
    pub duration_ms: Option<u64>,
    /// Includes the extra trials of `confirm` that are expected if the skill passes 95% of its trials.
    pub expected_trials: f64,
    pub expected_cost_usd: Option<f64>,
    /// Includes every extra trial that `confirm` allows.
    pub most_trials: usize,
    pub most_cost_usd: Option<f64>,
    #[serde(flatten)]
    pub rates: ErrorRates,
    pub suggestion: Option<Suggestion>,
    pub selection: Vec<Candidate>,
    /// Files that look like evals, and would not be run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unrun_evals: Vec<UnrunEvals>,
    pub packs: Vec<PackForecast>,
}

#[derive(Debug, Serialize)]
pub struct PackForecast {
    pub pack: String,
    pub arm: Option<String>,
    pub setup: Option<Setup>,
    pub rules: Rules,
    #[serde(flatten)]
    pub rates: ErrorRates,
    pub error: Option<Error>,
    pub notes: Vec<String>,
    pub cases: Vec<CaseForecast>,
}

#[derive(Debug, Default, Serialize)]
pub struct CaseForecast {
    pub id: String,
    /// These are its trials without the skill.
    pub baseline: bool,
    /// Under `--against`, these are its trials as it was at the base, on the current skill.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub as_it_was: bool,
    pub run: usize,
    pub reuse: usize,
    pub skipped: Option<String>,
    /// Why it would be left not scored, without an agent running.
    pub not_scored: Option<String>,
    /// The kind of that cause.
    pub obstacle: Option<ObstacleKind>,
    /// What would let it be scored.
    pub hint: Option<String>,
    #[serde(skip)]
    typical: Option<Typical>,
    #[serde(skip)]
    simulated_user: bool,
    #[serde(skip)]
    typical_user_cost: Option<f64>,
    /// For each extra trial of `confirm` that is not stored, the chance that it is run.
    #[serde(skip)]
    extra: Vec<f64>,
}

impl CaseForecast {
    fn expected_trials(&self) -> f64 {
        self.run as f64 + self.extra.iter().sum::<f64>()
    }

    fn most_trials(&self) -> usize {
        self.run + self.extra.len()
    }
}

impl Plan {
    pub fn forecast(mut self, config: &Config) -> Result<Forecast> {
        let store = Store::existing(&config.state())?;
        let unrun_evals = self.library.all_unrun_evals().into_iter().cloned().collect();
        let (mut packs, mut gates) = (Vec::new(), Vec::new());
        for (at, run) in self.library.runs.iter_mut().enumerate() {
            let mut cases = Vec::new();
            let first_gate = gates.len();
            for (_, arm) in self.arms.iter().filter(|(own, _)| *own == at) {
                cases.extend(case_forecasts(arm, run, store.as_ref(), self.options.fresh)?);
                gates.extend(pack_gate(arm, run));
                if self.options.no_judge && runs_a_case_that_needs_a_judge(arm, run) {
                    run.notes.push(NEEDS_JUDGE.to_owned());
                }
            }
            for arms in self.base_arms.iter().filter(|arms| arms.run == at) {
                let Some(waiting) = &arms.as_it_was else { continue };
                let (earlier, arm) = arms.narrow(waiting, &arms.weakened(run));
                cases.extend(case_forecasts(&arm, &earlier, store.as_ref(), self.options.fresh)?);
            }
            if run.trials().next().is_none() && !cases.iter().any(|case| case.as_it_was) {
                gate::conclude(run);
            }
            let rates = ErrorRates::of(&gates[first_gate..]);
            let unread = record::UnreadKeys::of([&*run]).in_verdict();
            run.notes.extend(unread.map(|words| format!("{words}.")));
            self.secrets.mask_record(run)?;
            let Run { pack, scope, setup, rules, error, notes, .. } = std::mem::take(run);
            packs.push(PackForecast { pack, arm: scope.arm, setup, rules, rates, error, notes, cases });
        }
        let all = || packs.iter().flat_map(|pack| &pack.cases);
        let to_run = || all().filter(|case| case.run > 0);
        let longest = to_run().filter_map(|case| Some(case.typical?.duration_ms)).fold(0.0, f64::max);
        let total_millis: Option<f64> =
            to_run().try_fold(0.0, |sum, case| Some(sum + case.typical?.duration_ms * case.run as f64));
        let millis = total_millis.map(|total| longest.max(total / self.settings.jobs() as f64));
        let duration = millis.and_then(|millis| Duration::try_from_secs_f64(millis / 1000.0).ok());
        let simulated = || to_run().filter(|case| case.simulated_user);
        let trials_with_simulated_user = simulated().map(|case| case.run).reduce(usize::saturating_add);
        let user_costs = simulated().map(|case| Some(case.typical_user_cost? * case.run as f64));
        let cost = |trials: fn(&CaseForecast) -> f64| {
            let mut paid = all().filter(|case| trials(case) > 0.0);
            paid.try_fold(0.0, |sum, case| Some(sum + case.typical?.cost_usd? * trials(case)))
        };
        let rates = ErrorRates::of(&gates);
        Ok(Forecast {
            user_cost_usd: trials_with_simulated_user.and(user_costs.sum()),
            trials_with_simulated_user,
            schema: SCHEMA,
            dry_run: true,
            trials_to_run: all().map(|case| case.run).sum(),
            trials_to_reuse: all().map(|case| case.reuse).sum(),
            cost_usd: cost(|case| case.run as f64),
            fresh_cost_usd: cost(|case| (case.run + case.reuse) as f64),
            duration_ms: duration.map(record::millis),
            expected_trials: all().map(CaseForecast::expected_trials).fold(0.0, |sum, trials| sum + trials),
            expected_cost_usd: cost(CaseForecast::expected_trials),
            most_trials: all().map(CaseForecast::most_trials).sum(),
            most_cost_usd: cost(|case| case.most_trials() as f64),
            rates,
            suggestion: errors::suggest(&gates, rates),
            selection: self.candidates,
            unrun_evals,
            packs,
        })
    }
}

fn rule(task: &CaseResult) -> CaseRule {
    CaseRule { floor: task.min_pass_rate, confirmation: task.confirmation }
}

fn runs_a_case_that_needs_a_judge(arm: &Arm, run: &Run) -> bool {
    let will_run = |task: &CaseResult| task.trials.iter().any(|trial| trial.error.is_none());
    let mut tasks = run.tasks.iter().enumerate();
    arm.role == Role::Own && tasks.any(|(at, task)| will_run(task) && arm.case(at).needs_judge())
}

/// `None` if this arm cannot make the gate red.
fn pack_gate(arm: &Arm, run: &Run) -> Option<PackGate> {
    if arm.role != Role::Own || run.scope.arm.is_some() {
        return None;
    }
    // A case that meets an obstacle has its error already.
    let mut cases = Vec::new();
    for (at, task) in run.tasks.iter().enumerate() {
        if task.trials.iter().any(|trial| trial.error.is_none()) {
            cases.push((rule(task), arm.case(at).min_pass_rate));
        }
    }
    (!cases.is_empty()).then_some(PackGate { rules: run.rules, cases })
}

fn case_forecasts(arm: &Arm, run: &Run, store: Option<&Store>, fresh: bool) -> Result<Vec<CaseForecast>> {
    let history = store.map(|store| store.typical(&run.pack, arm.harness)).transpose()?.unwrap_or_default();
    // A case that has never run gets the mean of the pack's other cases.
    let usual = stats::mean(history.values().map(|typical| typical.duration_ms)).map(|duration_ms| Typical {
        duration_ms,
        cost_usd: stats::mean(history.values().filter_map(|typical| typical.cost_usd)),
    });
    let forecast = |(at, task): (usize, &CaseResult)| {
        let (case, mut reused) = (arm.case(at), 0);
        let settings = arm.settings(case);
        let obstacle = if task.trials.is_empty() { None } else { arm.obstacle(case) };
        let trials = if obstacle.is_some() { &[] } else { arm.trials(task) };
        let is_stored = |number: u32| -> Result<bool> {
            let Some(store) = store else { return Ok(false) };
            Ok(reuse::find(store, arm, &arm.input(case, &settings, number), &settings, fresh)?.is_some())
        };
        for trial in trials {
            reused += usize::from(is_stored(trial.number)?);
        }
        let mut extra = Vec::new();
        if matches!(arm.role, Role::Own | Role::AsItWas) && !trials.is_empty() {
            let chances = (1..).zip(gate::chances_to_run(rule(task), run.rules, RELIABILITY));
            for (number, chance) in chances.skip(trials.len()) {
                if !is_stored(number)? {
                    extra.push(chance);
                }
            }
        }
        let typical = history.get(&arm.cost_label(case)).copied().or(usual);
        let mut typical_user_cost = None;
        if task.simulated_user
            && let Some(store) = store
        {
            typical_user_cost =
                store.typical_user_cost(Label { pack: &run.pack, case: &task.id, harness: arm.harness })?;
        }
        Ok(CaseForecast {
            simulated_user: task.simulated_user,
            typical_user_cost,
            id: task.id.clone(),
            baseline: arm.role == Role::Baseline,
            as_it_was: arm.role == Role::AsItWas,
            run: trials.len() - reused,
            reuse: reused,
            skipped: task.cause.clone(),
            obstacle: obstacle.as_ref().map(|obstacle| obstacle.kind),
            hint: obstacle.as_ref().and_then(|obstacle| obstacle.error.hint.clone()),
            not_scored: obstacle.map(|obstacle| obstacle.error.message),
            typical,
            extra,
        })
    };
    run.tasks
        .iter()
        .enumerate()
        .filter(|(_, task)| arm.role == Role::Own || !arm.trials(task).is_empty())
        .map(forecast)
        .collect()
}
