//! Runs the agent, checks what it left, and stores that with its keys masked.

use std::collections::HashMap;
use std::time::Duration;

use super::conversation::UserSide;
use super::reuse;
use super::simulated_user::UserModel;
use super::trial::{Checked, Finished, RunningTrial};
use crate::agent::{self, Agent, Attempt, Recovery};
use crate::check::Verifications;
use crate::error::{Error, Result};
use crate::harness::Harness;
use crate::limits::{self, Given, Observed};
use crate::record::{ChangedFile, Ending, Event, Evidence, Limit, Outcome, Paid, Trial};
use crate::snapshot::Moment;
use crate::store::{Label, NewEvidence, Store};
use crate::workspace::{self, TrialFiles, Workspace};
use crate::{gate, text};

/// The waits before trying a rate-limited trial again. The agent has already retried by itself.
const RETRY_WAITS: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(6)];

/// A workspace as `setup` left it, which has met the case's preconditions.
struct Prepared {
    /// The id that the evidence will have.
    id: String,
    files: TrialFiles,
    /// What `setup` changed.
    changed: Vec<ChangedFile>,
    verifications: Verifications,
}

impl RunningTrial<'_> {
    pub(super) async fn gather(&self, agent: &Agent, finished: &mut Finished) -> Result<Checked> {
        let user_outage = self.task.arm.user_model(self.input.case).and_then(UserModel::down);
        if let Some(error) = self.task.stop_reason.as_ref().or(user_outage) {
            return Err(error.clone());
        }
        if let Err(error) = self.context.self_tests.check(agent, self.secrets, &self.context.halt).await {
            finished.stop = true;
            return Err(error);
        }
        let (prepared, attempt) = self.attempt_with_retries(agent, &mut finished.trial).await?;
        let Prepared { id, mut files, changed, verifications } = prepared;
        let Attempt { mut evidence, mut recovery, workspace, observed, .. } = attempt;
        if matches!(recovery, None | Some(Recovery::Continue))
            && let Err(error) = self.check_disk(&workspace, &evidence)
        {
            (evidence.ending, recovery) = (Ending::Broken { error }, Some(Recovery::Continue));
        }
        finished.stop = recovery == Some(Recovery::Stop);
        evidence.id = id;
        evidence.input = self.input.case.input_digest()?;

        let mut unmasked = evidence.clone();
        if recovery.is_none() {
            files.finish(workspace);
            evidence.prepared = changed;
            files.list_changed(self.input.case.output.as_deref(), self.secrets, &mut evidence).await;
            evidence.limits = self.find_limits(agent, &evidence, &observed, &files);
            if let Some(error) = self.blank_trial_error(agent, &evidence) {
                (evidence.ending, recovery) = (Ending::Broken { error }, Some(Recovery::Continue));
            }
            (unmasked.ending, unmasked.limits) = (evidence.ending.clone(), evidence.limits.clone());
        } else {
            files.abandon(workspace);
        }
        let unmasked = unmasked.shortened_unmasked();
        let evidence = self.secrets.masked(evidence).shortened();
        if recovery.is_none() && !evidence.masked {
            self.keep_all(&files, Moment::End);
        }
        let findings = self.checker.findings(&unmasked, &evidence, &files, &verifications).await;
        let statements = self.checker.statements(&evidence, &files, &verifications).await;
        if self.context.options.keep_workspaces {
            finished.trial.workspace = files.leave_on_disk();
        }

        let checked = Checked { evidence, findings, statements };
        if recovery.is_none() {
            self.context.stored(|store| self.save(store, agent, &checked, files, &verifications));
        }
        let (evidence, _) = self.with_shown_bytes(checked.evidence.into_inner());
        Ok(Checked { evidence, ..checked })
    }

    async fn attempt_with_retries(&self, agent: &Agent, trial: &mut Trial) -> Result<(Prepared, Attempt)> {
        let mut waits = RETRY_WAITS.into_iter();
        loop {
            let mut prepared = self.prepare(trial).await?;
            let workspace = prepared.files.for_agent()?;
            let mut user = UserSide { trial: self, agent, files: &mut prepared.files, paid: Paid::default() };
            let mut attempt = self.attempt_with_services(agent, workspace, &mut user).await?;
            attempt.evidence.user_usage = (!user.paid.is_nothing()).then_some(user.paid.usage);
            trial.spent.agent = trial.spent.agent.plus(attempt.paid);
            trial.spent.user = trial.spent.user.plus(user.paid);
            let (Some(Recovery::Retry), Some(error), Some(wait)) =
                (attempt.recovery, attempt.evidence.error(), waits.next())
            else {
                return Ok((prepared, attempt));
            };
            let cause = self.secrets.mask(&error.message);
            let cause = text::one_line(&cause, 400);
            (self.context.observer)(Event::TrialRetrying { name: &self.task.name, cause: &cause });
            if self.context.halt.run_until_cancelled(tokio::time::sleep(wait)).await.is_none() {
                return Ok((prepared, attempt));
            }
        }
    }

    async fn prepare(&self, trial: &mut Trial) -> Result<Prepared> {
        let case = self.input.case;
        let id = uuid::Uuid::new_v4().simple().to_string();
        let store = self.context.store.as_ref().map(Store::objects);
        let files = TrialFiles::at_start(self.checker.workspace().await?, &case.fixtures, store);
        let changed =
            if case.setup.is_empty() { Vec::new() } else { files.list_prepared(self.secrets).await };
        self.keep_all(&files, Moment::Start);
        let verifications = Verifications::new(&id, HashMap::new());
        self.record_preconditions(self.checker.preconditions(&files, &verifications).await, trial)?;
        Ok(Prepared { id, files, changed, verifications })
    }

    /// Limits must be found now, while the machine is still as the agent saw it.
    pub(super) fn find_limits(
        &self,
        agent: &Agent,
        evidence: &Evidence,
        observed: &Observed,
        files: &TrialFiles,
    ) -> Vec<Limit> {
        let given = Given {
            pack: self.input.pack,
            case: self.input.case,
            environment: self.checker.environment,
            workspace: &files.snapshots.end,
            access: agent.access(&self.input),
            mock_calls: &evidence.mock_calls,
        };
        tokio::task::block_in_place(|| limits::find(&given, &evidence.tool_calls, observed))
    }

    /// Why a trial that finished with no output is not scored. A script may have no output on purpose.
    fn blank_trial_error(&self, agent: &Agent, evidence: &Evidence) -> Option<Error> {
        if evidence.ending != Ending::Finished || !evidence.is_blank() {
            return None;
        }
        match evidence.limits.first() {
            Some(limit) => Some(limits::error(&self.secrets.masked(limit.clone()), self.checker.environment)),
            None => (agent.harness == Harness::Command).then(agent::no_output),
        }
    }

    /// If this fails, the only cost is that the agent must run again after a verifier is edited.
    fn keep_all(&self, files: &TrialFiles, moment: Moment) {
        if let Err(cause) = files.keep_all(moment, self.secrets) {
            tracing::warn!(%cause, "the workspace could not be kept");
        }
    }

    /// Fails if the disk may have been too full for the agent's work.
    fn check_disk(&self, workspace: &Workspace, evidence: &Evidence) -> Result<()> {
        workspace.scratch.check_disk()?;
        let mut failed = evidence.tool_calls.iter().filter(|call| call.ok == Some(false));
        failed.try_for_each(|call| workspace::check_disk_full_message(&call.output, &self.input.pack.files))
    }

    fn save(
        &self,
        store: &Store,
        agent: &Agent,
        checked: &Checked,
        files: TrialFiles,
        verifications: &Verifications,
    ) -> Result<()> {
        let Checked { evidence, findings, .. } = checked;
        if evidence.masked && gate::outcome(findings.iter()) != Outcome::NotScored {
            store.save_grade(&reuse::checks_key(evidence, &self.checker)?, evidence, findings)?;
        }
        let key =
            if files.reader_failed() { None } else { agent.key(&self.input, &self.task.arm.salt(store)?)? };
        store.save_evidence(&NewEvidence {
            key: key.as_deref(),
            label: Label {
                pack: &self.task.arm.configured.path,
                case: &self.task.arm.cost_label(self.input.case),
                harness: agent.harness,
            },
            evidence,
            snapshots: &self.secrets.masked(files.snapshots),
            verifications: &verifications.to_store(),
        })
    }
}
