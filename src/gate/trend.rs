//! What a pack's recent runs say of each case. Only a pass or a failure counts: a case that was not scored
//! or was skipped is neither flaky nor failing.

use std::collections::{HashMap, HashSet};

use crate::record::{CaseOutcome, Outcome, RunOutcomes};

/// The most urgent first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Concern {
    /// It fails now, and an earlier run with the same set-up passed it.
    NewlyFailing,
    /// It both passed and failed in one run, or it failed and then passed when nothing had changed.
    Flaky,
    /// It fails now, and none of these runs passed it with that set-up.
    Failing,
}

/// One case over the runs.
pub struct Trend<'a> {
    pub id: &'a str,
    /// For each run that has the case, its position in that run and how it ended.
    pub results: Vec<Option<(usize, &'a CaseOutcome)>>,
    pub concerns: Vec<Concern>,
}

/// `runs` are oldest first. A case that has since been removed is left out.
pub fn of<'a>(runs: &[&'a RunOutcomes]) -> Vec<Trend<'a>> {
    let by_id = |run: &&'a RunOutcomes| -> HashMap<&'a str, (usize, &'a CaseOutcome)> {
        run.cases.iter().enumerate().map(|(at, case)| (case.id.as_str(), (at, case))).collect()
    };
    let columns: Vec<_> = runs.iter().map(by_id).collect();
    let last_whole = runs.iter().rposition(|run| run.has_all_cases).unwrap_or(0);
    let mut seen = HashSet::new();
    let mut trends = Vec::new();
    for run in runs.iter().copied().skip(last_whole) {
        for id in run.cases.iter().map(|case| case.id.as_str()) {
            if seen.insert(id) {
                let results: Vec<_> = columns.iter().map(|column| column.get(id).copied()).collect();
                trends.push(Trend { id, concerns: concerns(runs, &results), results });
            }
        }
    }
    trends
}

/// A pass or a failure.
struct Scored<'a> {
    run: &'a RunOutcomes,
    passed: bool,
    flaky: bool,
}

fn concerns(runs: &[&RunOutcomes], results: &[Option<(usize, &CaseOutcome)>]) -> Vec<Concern> {
    let mut scored = Vec::new();
    for (run, result) in runs.iter().copied().zip(results) {
        if let Some((_, case)) = result
            && case.outcome.is_scored()
        {
            scored.push(Scored { run, passed: case.outcome == Outcome::Passed, flaky: case.flaky });
        }
    }
    let Some(latest) = scored.last() else { return Vec::new() };
    let mut concerns = Vec::new();
    for (at, one) in scored.iter().enumerate() {
        let (earlier, later) = (&scored[..at], &scored[at + 1..]);
        let recovered = later.iter().any(|other| other.passed && other.run.conditions == one.run.conditions);
        if one.flaky || (!one.passed && recovered) {
            concerns.push(Concern::Flaky);
        }
        // A pass with another set-up, such as an offline one, does not end a failure of the same files.
        let is_current =
            one.run.digest == latest.run.digest && later.iter().all(|other| other.run.setup != one.run.setup);
        if !one.passed && is_current {
            let passed_before = earlier.iter().any(|other| other.passed && other.run.setup == one.run.setup);
            concerns.push(if passed_before { Concern::NewlyFailing } else { Concern::Failing });
        }
    }
    concerns.sort_unstable();
    concerns.dedup();
    if concerns.contains(&Concern::NewlyFailing) {
        concerns.retain(|concern| *concern != Concern::Failing);
    }
    concerns
}
