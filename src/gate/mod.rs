//! The rules of the verdict. Everything here is a pure function of a run's trials.

pub mod against;
pub mod clearance;
mod conclusion;
mod confirm;
pub mod control;
mod diagnosis;
mod difference;
pub mod mutation;
mod odds;
mod pairing;
mod summary;
pub mod trend;

use crate::record::{CaseResult, Finding, Gate, Outcome, Rules};
use crate::stats;
use crate::text::percents_apart;

pub use conclusion::{conclude, conclude_library, root_error};
pub use confirm::{confirmation, needs_another_trial};
pub use diagnosis::{diagnose, needs_diagnosis};
pub use odds::{CaseRule, chance_of_red, chances_to_run};
pub use pairing::compare;

/// This lets 8 of 10 reach a floor of 0.8 in spite of floating-point rounding.
const TOLERANCE: f64 = 1e-9;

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
    /// Under `confirm`, the one result that takes the place of its rate.
    confirmed: Option<Outcome>,
}

impl Tally {
    fn of(task: &CaseResult) -> Tally {
        let (passed, failed) = (task.count(Outcome::Passed), task.count(Outcome::Failed));
        let confirmed = task.confirmation.map(|confirmation| confirmation.result(task));
        let trials = match (task.confirmation, confirmed) {
            (Some(confirmation), Some(Outcome::NotScored)) => confirmation.max_trials.max(task.trials.len()),
            _ => task.trials.len(),
        };
        Tally { passed, failed, open: trials - passed - failed, floor: task.min_pass_rate, confirmed }
    }

    fn worst(self) -> f64 {
        match self.confirmed {
            Some(result) => f64::from(result == Outcome::Passed),
            None => self.passed as f64 / (self.passed + self.failed + self.open) as f64,
        }
    }

    fn best(self) -> f64 {
        match self.confirmed {
            Some(result) => f64::from(result != Outcome::Failed),
            None => (self.passed + self.open) as f64 / (self.passed + self.failed + self.open) as f64,
        }
    }

    fn may_be_flaky(self) -> bool {
        self.passed + self.open > 0
            && self.failed + self.open > 0
            && self.passed + self.failed + self.open > 1
    }

    /// A case that has failures can reach a floor above zero only by becoming flaky.
    fn must_be_flaky(self) -> bool {
        self.failed > 0 && (self.passed > 0 || (self.open > 0 && self.floor > 0.0))
    }
}

fn reaches(rate: f64, floor: f64) -> bool {
    rate + TOLERANCE >= floor
}

fn task_outcome(task: &CaseResult) -> Outcome {
    let tally = Tally::of(task);
    let scored = tally.passed + tally.failed;
    let only_skips_are_open = match tally.confirmed {
        Some(result) => result == Outcome::Skipped,
        None => task.count(Outcome::Skipped) == tally.open,
    };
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
pub fn decide(tasks: &[CaseResult], rules: Rules) -> (Gate, Vec<String>) {
    let tallies_of =
        |counts: fn(&&CaseResult) -> bool| tasks.iter().filter(counts).map(Tally::of).collect::<Vec<_>>();
    let tallies = tallies_of(|task| task_outcome(task) != Outcome::Skipped);
    // A case that is skipped because there is no judge may have failed a code check. That failure still
    // counts.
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
    // If every trial must pass, a failed case already explains the red.
    let is_explained = failed && rules.threshold >= 1.0;
    let best = mean(&tallies, Tally::best).min(mean(&with_failures, Tally::best));
    if !reaches(best, rules.threshold) && !is_explained {
        let at_most = if with_failures.iter().any(|tally| tally.open > 0) { "at most " } else { "" };
        let (rate, threshold) = percents_apart(best, rules.threshold);
        reasons.push(format!("the pass rate is {at_most}{rate}, under the threshold of {threshold}"));
    }
    if !reaches(ceiling, share(Tally::must_be_flaky)) {
        let (flaky, limit) = percents_apart(share(Tally::must_be_flaky), ceiling);
        reasons.push(format!("{flaky} of the cases are flaky, over the limit of {limit}"));
    }
    let passes_in_worst_case = tallies.iter().all(|tally| reaches(tally.worst(), tally.floor))
        && reaches(mean(&tallies, Tally::worst), rules.threshold)
        && reaches(ceiling, share(Tally::may_be_flaky));
    let gate = if failed || !reasons.is_empty() {
        Gate::Red
    } else if passes_in_worst_case {
        Gate::Green
    } else {
        Gate::NotScored
    };
    (gate, reasons)
}

/// Whether a case's open trials can change neither its own outcome nor the gate.
/// `lowest_floor` is that of any case in the run.
pub fn is_settled(task: &CaseResult, rules: Rules, lowest_floor: f64) -> bool {
    let tally = Tally::of(task);
    // A case that may fall short of the threshold needs every pass that the others can get.
    let no_other_case_needs_it = reaches(lowest_floor, rules.threshold);
    let flakiness_is_known = rules.max_flaky_rate.is_none() || (tally.passed > 0 && tally.failed > 0);
    match task_outcome(task) {
        Outcome::Failed => true,
        Outcome::Passed => no_other_case_needs_it && flakiness_is_known,
        Outcome::NotScored | Outcome::Skipped => false,
    }
}

#[cfg(test)]
mod tests;
