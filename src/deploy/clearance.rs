//! Applies the rule for deploy to a pack's stored runs, and to those of a report if one is given.

use super::refusal::{self, Refusal};
use super::report::Report;
use crate::error::Result;
use crate::gate::clearance::{Decision, decide};
use crate::record::{Gate, RunFacts};
use crate::runner::ConfiguredPack;
use crate::settings::Harness;
use crate::store::Store;

/// Where the runs come from.
#[derive(Clone, Copy)]
pub struct Runs<'a> {
    pub store: Option<&'a Store>,
    pub report: Option<&'a Report>,
}

impl<'a> Runs<'a> {
    pub fn stored(store: Option<&'a Store>) -> Runs<'a> {
        Runs { store, report: None }
    }

    /// `targets` are the agents that are to get the skill.
    pub fn decide(self, configured: &ConfiguredPack, targets: &[Harness]) -> Result<Decision> {
        let decide_on = |mut runs: Vec<RunFacts>| {
            // A skill can break when its script can no longer be run, though its bytes are the same.
            runs.retain(|run| run.gate != Gate::Green || !configured.lost_an_executable(&run.executables));
            decide(&runs, &configured.settings, targets)
        };
        let stored = self.store.map(|store| configured.earlier_runs(store)).transpose()?;
        let stored = decide_on(stored.unwrap_or_default());
        let Some(report) = self.report else { return Ok(stored) };
        // Two machines' runs have no common order, so a green on one side never clears a red on the other.
        let mut decision = decide_on(report.runs_of(configured)?);
        decision.reds.extend(stored.reds);
        decision.other_reds.extend(stored.other_reds);
        Ok(decision)
    }

    /// `None` if the decision allows a deploy.
    pub fn refusal(self, configured: &ConfiguredPack, decision: &Decision) -> Result<Option<Refusal>> {
        if !decision.reds.is_empty() {
            let source = |id: &str| self.report.and_then(|report| report.arguments_for(id));
            return Ok(Some(refusal::red(configured, decision, source)));
        }
        if !decision.greens.is_empty() {
            return Ok(None);
        }
        let refusal = match self.report {
            Some(report) => refusal::not_in_report(configured, report)?,
            None => refusal::no_green(configured, self.store)?,
        };
        Ok(Some(refusal))
    }
}
