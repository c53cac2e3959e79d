//! How often a gate would be red by chance alone.

use std::collections::BTreeMap;

use super::reaches;
use crate::record::Rules;
use crate::stats;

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
