//! How often a gate would be red by chance alone, and how many trials it would take.

use std::collections::BTreeMap;

use super::reaches;
use crate::record::{Confirmation, Rules};
use crate::stats;

/// What is asked of one case.
#[derive(Debug, Clone, Copy)]
pub struct CaseRule {
    pub floor: f64,
    pub confirmation: Option<Confirmation>,
}

/// One way in which a case can end.
struct Ending {
    /// The passes as the gate counts them, out of `runs`. Under `confirm` this is 1 or 0.
    passes: usize,
    is_flaky: bool,
    trials: usize,
    chance: f64,
}

fn endings(case: CaseRule, rules: Rules, reliability: f64) -> Vec<Ending> {
    if let Some(confirmation) = case.confirmation {
        return confirmed_endings(confirmation, reliability);
    }
    let trials = rules.runs as usize;
    let ending =
        |(passes, chance)| Ending { passes, is_flaky: passes > 0 && passes < trials, trials, chance };
    stats::binomial(trials, reliability).into_iter().enumerate().map(ending).collect()
}

fn confirmed_endings(confirmation: Confirmation, reliability: f64) -> Vec<Ending> {
    let mut endings = vec![Ending { passes: 1, is_flaky: false, trials: 1, chance: reliability }];
    // The chance of each count of trials and of passes, after a first trial that failed.
    let mut open = BTreeMap::from([((1, 0), 1.0 - reliability)]);
    while let Some(((trials, passed), chance)) = open.pop_first() {
        if confirmation.needs_more_trials(passed, trials - passed, confirmation.max_trials - trials) {
            *open.entry((trials + 1, passed + 1)).or_insert(0.0) += chance * reliability;
            *open.entry((trials + 1, passed)).or_insert(0.0) += chance * (1.0 - reliability);
        } else {
            let passes = usize::from(passed >= confirmation.passes_needed);
            endings.push(Ending { passes, is_flaky: passed > 0, trials, chance });
        }
    }
    endings
}

/// For each trial that a case may get, the chance that it is run.
pub fn chances_to_run(case: CaseRule, rules: Rules, reliability: f64) -> Vec<f64> {
    if case.confirmation.is_none() {
        return vec![1.0; rules.runs as usize];
    }
    let endings = endings(case, rules, reliability);
    let most = endings.iter().map(|ending| ending.trials).max().unwrap_or(0);
    let chance =
        |number| endings.iter().filter(|ending| ending.trials >= number).map(|ending| ending.chance).sum();
    (1..=most).map(chance).collect()
}

/// The chance that these cases come out red, when each trial passes with chance `reliability`.
pub fn chance_of_red(cases: &[CaseRule], rules: Rules, reliability: f64) -> f64 {
    let runs = rules.runs as usize;
    let counts_failures = cases.iter().any(|case| !reaches(case.floor, rules.threshold));
    // Most cases are alike, and with many runs the endings take long to work out.
    let mut known = BTreeMap::new();
    // The chance of each total of failures and of flaky cases, among the ways that keep every floor.
    let mut ways = BTreeMap::from([((0, 0), 1.0)]);
    for case in cases {
        let endings = known.entry(case.confirmation).or_insert_with(|| endings(*case, rules, reliability));
        let mut next = BTreeMap::new();
        for ending in endings.iter().filter(|ending| reaches(ending.passes as f64 / runs as f64, case.floor))
        {
            let failed = if counts_failures { runs - ending.passes } else { 0 };
            let flaky = usize::from(rules.max_flaky_rate.is_some() && ending.is_flaky);
            for ((failures, flakes), so_far) in
                ways.iter().filter(|(_, so_far)| **so_far * ending.chance > 1e-12)
            {
                *next.entry((failures + failed, flakes + flaky)).or_insert(0.0) += so_far * ending.chance;
            }
        }
        ways = next;
    }
    let cases = cases.len() as f64;
    let green = ways.iter().filter(|((failures, flakes), _)| {
        reaches(1.0 - *failures as f64 / (cases * runs as f64), rules.threshold)
            && reaches(rules.max_flaky_rate.unwrap_or(1.0), *flakes as f64 / cases)
    });
    (1.0 - green.map(|(_, chance)| chance).sum::<f64>()).max(0.0)
}
