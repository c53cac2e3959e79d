//! The stored results of earlier runs of the same pack files.

use super::ConfiguredPack;
use crate::error::Result;
use crate::gate::clearance;
use crate::record::{Run, RunFacts};
use crate::store::Store;
use crate::text::count;

impl ConfiguredPack {
    /// The stored runs of the current pack, oldest first.
    pub fn earlier_runs(&self, store: &Store) -> Result<Vec<RunFacts>> {
        let digests = self.digests()?;
        let mut runs = self.released_runs(store, &digests)?;
        runs.extend(store.facts(&digests[0])?);
        Ok(runs)
    }

    /// Saves the runs of skillgate 0.1 under the current digest, before a new run is added.
    pub(super) fn update_stored_digests(&self, store: &Store) -> Result<()> {
        let digests = self.digests()?;
        store.save_facts(&digests[0], &self.released_runs(store, &digests)?)
    }

    fn released_runs(&self, store: &Store, digests: &[String]) -> Result<Vec<RunFacts>> {
        let [_, released] = digests else { return Ok(Vec::new()) };
        store.legacy_facts(&self.pack.skill.name, released)
    }
}

/// Adds to a green run the failures and timeouts that earlier runs of the same files had.
pub(super) fn note_earlier_failures(run: &mut Run, store: &Store) -> Result<()> {
    let Some(digest) = &run.digest else { return Ok(()) };
    if !run.passed || run.scope.arm.is_some() {
        return Ok(());
    }
    run.passed_over = clearance::earlier_failures(&store.facts(digest)?, run);
    run.passed_over.partly_reused = clearance::partly_reused(run, &store.longer_runs(run)?);
    let (skill, passed_over) = (&run.skill, &run.passed_over);
    if let Some(red) = passed_over.reds.last() {
        run.notes.push(format!("With the same files, {skill} was red on {}: {}.", red.agent, red.failure()));
    }
    if let Some(reused) = &passed_over.partly_reused {
        run.notes.push(format!("This run does not allow a deploy of {skill}. It {}.", reused.in_sentence()));
    }
    if passed_over.timeouts > 0 {
        let trials = count(passed_over.timeouts, "earlier trial");
        run.notes.push(format!("With the same files, {trials} of {skill} timed out."));
    }
    Ok(())
}
