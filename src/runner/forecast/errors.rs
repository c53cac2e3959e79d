//! How often a gate would be wrong, and which setting would make false reds rare.

use serde::Serialize;

use crate::gate::{self, CaseRule};
use crate::record::Rules;
use crate::settings::MAX_CONFIRM;
use crate::stats;

/// A good skill passes this share of its trials, so a red for it is false.
pub const RELIABILITY: f64 = 0.95;
/// A broken skill passes this share of its trials, so a green for it is false.
pub const POOR_RELIABILITY: f64 = 0.5;
/// A gate is fair if its false reds are rarer than this.
pub const FALSE_RED_LIMIT: f64 = 0.05;

/// The gate of one pack.
#[derive(Clone)]
pub struct PackGate {
    pub rules: Rules,
    /// Each case that can fail, with its own `min_pass_rate` if it has one.
    pub cases: Vec<(CaseRule, Option<f64>)>,
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct ErrorRates {
    /// How often the gate would be red if each skill passed 95% of its trials.
    pub chance_of_red: Option<f64>,
    /// How often a pack would be green if its skill passed 50% of them. For a library, the mean over its packs.
    pub chance_of_green: Option<f64>,
}

/// The cheapest setting that makes the gate fair.
#[derive(Debug, Serialize)]
pub struct Suggestion {
    pub confirm: u32,
    #[serde(flatten)]
    pub rates: ErrorRates,
    /// On average, for a skill that passes 95% of its trials.
    pub trials_per_case: f64,
}

impl PackGate {
    fn chance_of_red(&self, reliability: f64) -> f64 {
        let cases: Vec<CaseRule> = self.cases.iter().map(|(rule, _)| *rule).collect();
        gate::chance_of_red(&cases, self.rules, reliability)
    }

    fn with_confirm(&self, confirm: u32) -> PackGate {
        let case = |&(rule, own_floor): &(CaseRule, Option<f64>)| {
            (CaseRule { confirmation: gate::confirmation(confirm, own_floor), ..rule }, own_floor)
        };
        PackGate {
            rules: Rules { runs: 1, confirm, ..self.rules },
            cases: self.cases.iter().map(case).collect(),
        }
    }

    fn expected_trials(&self) -> impl Iterator<Item = f64> {
        self.cases
            .iter()
            .map(|(rule, _)| gate::chances_to_run(*rule, self.rules, RELIABILITY).iter().sum::<f64>())
    }
}

impl ErrorRates {
    /// A library is red if any of its packs is.
    pub fn of(gates: &[PackGate]) -> ErrorRates {
        let greens = gates.iter().map(|pack| 1.0 - pack.chance_of_red(RELIABILITY));
        ErrorRates {
            chance_of_red: greens.reduce(|all, one| all * one).map(|green| 1.0 - green),
            chance_of_green: stats::mean(gates.iter().map(|pack| 1.0 - pack.chance_of_red(POOR_RELIABILITY))),
        }
    }

    pub fn is_fair(self) -> bool {
        self.chance_of_red.is_none_or(|chance| chance < FALSE_RED_LIMIT)
    }
}

/// `None` if no setting is fair, or if the gate is fair already and does not use `runs`.
///
/// Only `confirm` is tried, because even its highest value needs fewer trials on average than `runs: 2`.
pub fn suggest(gates: &[PackGate], now: ErrorRates) -> Option<Suggestion> {
    if now.is_fair() && gates.iter().all(|pack| pack.rules.runs == 1) {
        return None;
    }
    (0..=MAX_CONFIRM).step_by(2).find_map(|confirm| {
        let gates: Vec<PackGate> = gates.iter().map(|pack| pack.with_confirm(confirm)).collect();
        let rates = ErrorRates::of(&gates);
        if !rates.is_fair() {
            return None;
        }
        let trials_per_case = stats::mean(gates.iter().flat_map(PackGate::expected_trials))?;
        Some(Suggestion { confirm, rates, trials_per_case })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pack(cases: usize, runs: u32, confirm: u32) -> PackGate {
        let rule = CaseRule { floor: 1.0, confirmation: gate::confirmation(confirm, None) };
        PackGate { rules: Rules { runs, confirm, ..Rules::default() }, cases: vec![(rule, None); cases] }
    }

    #[test]
    fn a_library_is_red_if_any_pack_is_and_its_false_greens_are_a_mean() {
        let rates = ErrorRates::of(&[pack(1, 1, 0), pack(2, 1, 0)]);
        assert!((rates.chance_of_red.unwrap() - (1.0 - 0.95_f64.powi(3))).abs() < 1e-9);
        assert!((rates.chance_of_green.unwrap() - 0.375).abs() < 1e-9);
        assert_eq!(ErrorRates::of(&[]).chance_of_red, None);
    }

    #[test]
    fn the_suggestion_is_the_lowest_confirm_with_rare_false_reds() {
        for (cases, runs, confirm, expected) in [
            (6, 1, 0, Some(2)),
            (20, 1, 0, Some(4)),
            (20, 3, 0, Some(4)),
            (20, 1, 2, Some(4)),
            (20, 1, 4, None),
        ] {
            let gates = [pack(cases, runs, confirm)];
            let suggested = suggest(&gates, ErrorRates::of(&gates)).map(|suggestion| suggestion.confirm);
            assert_eq!(suggested, expected, "{cases} cases, runs {runs}, confirm {confirm}");
        }
    }
}
