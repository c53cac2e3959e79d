//! Checks stored evidence again, so that editing a check does not run the agent again.

use std::time::Duration;

use super::arm::{Arm, Source};
use super::trial::{Checked, RunningTrial};
use crate::agent::TrialInput;
use crate::check::{Checker, Verifications};
use crate::error::{Error, Result};
use crate::record::{self, Ending, Evidence, Finding, Outcome, Run, Trial};
use crate::secrets::Masked;
use crate::settings::Settings;
use crate::store::Store;
use crate::workspace::TrialFiles;
use crate::{files, gate};

const RUN_AGENT_AGAIN: &str = "run `skillgate check` to record new evidence";

/// Stored evidence after the current checks.
struct Rechecked {
    preconditions: Masked<Vec<Finding>>,
    checked: Checked,
    /// Something that grading needs was not stored, so the agent has to run again.
    needs_new_evidence: bool,
}

impl RunningTrial<'_> {
    /// `None` if the agent has to run.
    pub(super) async fn reuse(&self, trial: &mut Trial) -> Result<Option<Checked>> {
        let fresh = self.context.options.fresh;
        let stored =
            self.context.stored(|store| find(store, &self.task.arm, &self.input, self.settings, fresh));
        let Some(evidence) = stored.flatten() else {
            tracing::debug!("no stored evidence fits");
            return Ok(None);
        };
        match self.recheck(evidence).await {
            Ok(rechecked) if !rechecked.needs_new_evidence => self.accept(rechecked, trial).map(Some),
            _ => {
                tracing::debug!("the stored evidence is not enough for the current checks");
                Ok(None)
            }
        }
    }

    pub(super) async fn rescore(&self, run: &Run, trial: &mut Trial) -> Result<Checked> {
        trial.reused = true;
        let rechecked = self.recheck(self.earlier(run)?).await?;
        self.accept(rechecked, trial)
    }

    fn accept(&self, rechecked: Rechecked, trial: &mut Trial) -> Result<Checked> {
        trial.reused = true;
        self.record_preconditions(rechecked.preconditions, trial)?;
        Ok(rechecked.checked)
    }

    async fn recheck(&self, evidence: Evidence) -> Result<Rechecked> {
        let store =
            self.context.store.as_ref().ok_or_else(|| Error::bug("there is evidence without a store"))?;
        let fixtures = &self.input.case.fixtures;
        let files = match store.snapshots(&evidence.id)? {
            Some(snapshots) => TrialFiles::stored(snapshots, &evidence, fixtures, store.objects()),
            None => TrialFiles::rebuilt(&evidence, fixtures),
        };
        let verifications = Verifications::new(&evidence.id, store.verifications(&evidence.id)?);
        let preconditions = self.checker.preconditions(&files, &verifications).await;

        let masked = self.secrets.masked(evidence.clone());
        let findings = if evidence.masked {
            // Masking changed what the agent wrote, so only the stored results of the same checks can be
            // used.
            store.grade(&checks_key(&evidence, &self.checker)?)?.ok_or_else(|| {
                Error::invalid(
                    "a key was masked in this evidence, so changed code checks cannot be run on it",
                )
                .hint(RUN_AGENT_AGAIN)
            })?
        } else {
            self.checker.findings(&evidence, &masked, &files, &verifications).await
        };
        let statements = self.checker.statements(&masked, &files, &verifications).await;
        self.context.stored(|store| store.save_verifications(&evidence.id, &verifications.to_store()));
        if evidence.masked && files.needed_missing_data() {
            return Err(Error::invalid("a key was masked in this evidence, so not all its files were kept")
                .hint(RUN_AGENT_AGAIN));
        }

        let is_unscored = preconditions.iter().any(|finding| finding.blocking)
            || gate::outcome(findings.iter()) == Outcome::NotScored;
        let (evidence, is_complete) = self.with_shown_bytes(evidence);
        let is_failed = gate::outcome(findings.iter()) == Outcome::Failed;
        let needs_new_evidence = (is_unscored && files.needed_missing_data()) || (!is_complete && !is_failed);
        Ok(Rechecked {
            preconditions,
            checked: Checked { evidence, findings, statements },
            needs_new_evidence,
        })
    }

    /// Evidence as the judge and the reports need it, and whether the store still had all of that.
    pub(super) fn with_shown_bytes(&self, mut evidence: Evidence) -> (Masked<Evidence>, bool) {
        let add = |store: &Store| tokio::task::block_in_place(|| store.add_shown_bytes(&mut evidence));
        let is_complete = self.context.store.as_ref().is_none_or(add);
        (self.secrets.masked(evidence), is_complete)
    }

    fn earlier(&self, run: &Run) -> Result<Evidence> {
        let case = self.input.case;
        let task = run.tasks.iter().find(|task| task.id == case.id);
        let trials = task.map(|task| self.task.arm.trials(task)).unwrap_or_default();
        let trial = trials.iter().find(|trial| trial.number == self.task.number);
        let id = trial.and_then(|trial| trial.evidence.as_ref()).map(|known| &known.id);
        let held = id.and_then(|id| self.context.stored(|store| store.evidence_without_bytes(id))?);
        let Some(evidence) = held else {
            let error = trial.and_then(|trial| trial.error.clone());
            return Err(error.unwrap_or_else(|| {
                Error::invalid("this trial has no stored evidence").hint(RUN_AGENT_AGAIN)
            }));
        };
        if evidence.input != case.input_digest()? {
            let message = "the prompt, the fixtures, `setup` or the surroundings have changed since this evidence was recorded";
            return Err(Error::invalid(message).hint(RUN_AGENT_AGAIN));
        }
        Ok(evidence)
    }
}

/// Stored evidence that running this trial now could have produced.
pub fn find(
    store: &Store,
    arm: &Arm,
    input: &TrialInput,
    settings: &Settings,
    fresh: bool,
) -> Result<Option<Evidence>> {
    if fresh {
        return Ok(None);
    }
    let Source::Agent(agent) = &arm.source else { return Ok(None) };
    let Some(key) = agent.key(input, &arm.salt(store)?)? else { return Ok(None) };
    let stored = store.reusable(&key, record::days_ago(settings.evidence_days()))?;
    Ok(stored.filter(|evidence| fits_limits(evidence, input.timeout, input.max_steps)))
}

/// Whether the trial would have ended in the same way under this timeout and this step budget.
fn fits_limits(evidence: &Evidence, timeout: Duration, max_steps: Option<u64>) -> bool {
    if Duration::from_millis(evidence.duration_ms) > timeout {
        return false;
    }
    let is_still_over = max_steps.is_some_and(|most| evidence.tool_calls.len() as u64 > most);
    evidence.ending != Ending::OverBudget || is_still_over
}

/// A digest of the evidence and of all that its code checks depend on. Released stores have this form.
pub fn checks_key(evidence: &Evidence, checker: &Checker) -> Result<String> {
    let case = checker.case;
    let verifiers = checker.packs.digest_without_cases(checker.pack)?;
    let golden = case.golden.as_ref().map(|golden| &golden.path);
    let key = files::digest_of(&(
        "code",
        &evidence.id,
        &case.checks,
        golden,
        case.should_trigger,
        checker.budgets,
        verifiers,
    ))?;
    case.turns.iter().try_fold(key, |before, turn| files::digest_of(&(before, &turn.checks)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::ToolCall;

    #[test]
    fn evidence_is_reused_only_if_the_current_limits_would_end_it_in_the_same_way() {
        for (ending, seconds, max_steps, expected) in [
            (Ending::Finished, 10, None, true),
            (Ending::Finished, 9, None, false),
            (Ending::Finished, 10, Some(1), true),
            (Ending::OverBudget, 10, Some(2), true),
            (Ending::OverBudget, 10, Some(3), false),
            (Ending::OverBudget, 10, None, false),
        ] {
            let tool_calls = vec![ToolCall::default(); 3];
            let evidence = Evidence { ending, duration_ms: 10_000, tool_calls, ..Evidence::default() };
            let fits = fits_limits(&evidence, Duration::from_secs(seconds), max_steps);
            assert_eq!(fits, expected, "{:?}, {seconds} s, {max_steps:?} steps", evidence.ending);
        }
    }
}
