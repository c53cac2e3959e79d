//! One trial from start to finish: reuse or gather its evidence, check it by code, then ask the judge.

use std::sync::Arc;

use tracing::Instrument;

use super::RunContext;
use super::arm::{Arm, Role, Source};
use crate::agent::TrialInput;
use crate::check::{Checker, Statement};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Ending, Event, Evidence, Finding, Grader, Outcome, Trial};
use crate::secrets::{Masked, Secrets};
use crate::settings::{GUARD, Settings};
use crate::{gate, limits};

/// Everything needed to run one trial.
pub struct TrialTask {
    pub context: Arc<RunContext>,
    pub arm: Arc<Arm>,
    pub task: usize,
    pub number: u32,
    pub name: String,
    /// Why nothing may be spent on it.
    pub stop_reason: Option<Error>,
}

#[derive(Default)]
pub struct Finished {
    pub trial: Trial,
    /// Every other trial would end as this one did.
    pub stop: bool,
}

impl From<Trial> for Finished {
    fn from(trial: Trial) -> Finished {
        Finished { trial, ..Finished::default() }
    }
}

/// A trial that is under way. gather.rs, reuse.rs and assess.rs each have one of its steps.
pub(super) struct RunningTrial<'a> {
    pub task: &'a TrialTask,
    pub context: &'a RunContext,
    pub settings: &'a Settings,
    pub input: TrialInput<'a>,
    pub checker: Checker<'a>,
    /// The run's keys, and the credentials that this trial is given.
    pub secrets: &'a Secrets,
}

/// Evidence after the checks by code.
pub(super) struct Checked {
    pub evidence: Masked<Evidence>,
    pub findings: Masked<Vec<Finding>>,
    /// What the judge is to confirm besides the case's assertions.
    pub statements: Vec<Statement>,
}

impl TrialTask {
    pub async fn run(self) -> Finished {
        (self.context.observer)(Event::TrialStarted { name: &self.name });
        let case = self.arm.case(self.task);
        let settings = self.arm.settings(case);
        let input = self.arm.input(case, &settings, self.number);
        let mut secrets = self.context.secrets.clone();
        let environment = self.arm.environment.with(&input.variables);
        environment.add_listed_to(&mut secrets);
        crate::log::mask_also(&secrets);
        let checker = Checker {
            pack: input.pack,
            case,
            harness: self.arm.harness,
            baseline: input.baseline,
            budgets: settings.budgets,
            environment: &environment,
            packs: &self.context.packs,
            secrets: &secrets,
            timeout: input.timeout,
            cancel: &self.context.halt,
        };
        let running = RunningTrial {
            task: &self,
            context: &self.context,
            settings: &settings,
            input,
            checker,
            secrets: &secrets,
        };

        let mut finished = Finished::from(Trial::pending(self.number));
        let span = tracing::info_span!("trial", name = self.name);
        if let Err(error) = running.fill(&mut finished).instrument(span.clone()).await {
            (finished.trial.outcome, finished.trial.error) = (Outcome::NotScored, Some(error));
        }
        let trial = &mut finished.trial;
        tracing::info!(parent: &span, outcome = trial.outcome.name(), reused = trial.reused, "finished");
        // The trial's own text is masked by now. This covers the pack's text in our messages.
        if let Err(error) = secrets.mask_record(trial) {
            *trial = Trial { spent: trial.spent, ..Trial::unscored(self.number, error) };
        }
        finished
    }
}

impl RunningTrial<'_> {
    async fn fill(&self, finished: &mut Finished) -> Result<()> {
        let checked = match &self.task.arm.source {
            Source::Agent(agent) => {
                if let Some(checked) = self.reuse(&mut finished.trial).await? {
                    self.grade_checked(checked, &mut finished.trial).await?;
                    if !finished.trial.is_limited() {
                        return Ok(());
                    }
                    // This evidence met a limit, but passed the earlier checks. The limit may be gone now, so
                    // the agent runs again.
                    let Trial { number, spent, .. } = finished.trial;
                    finished.trial = Trial { number, spent, ..Trial::default() };
                }
                Box::pin(self.gather(agent, finished)).await?
            }
            Source::Stored(earlier) => self.rescore(earlier, &mut finished.trial).await?,
            Source::Missing => {
                return Err(Error::new(ErrorKind::AgentUnavailable, "there is no agent to run this case"));
            }
        };
        self.grade_checked(checked, &mut finished.trial).await
    }

    /// Asks the judge, and works out the trial's outcome.
    async fn grade_checked(&self, checked: Checked, trial: &mut Trial) -> Result<()> {
        let Checked { evidence, findings, statements } = checked;
        if let Some(error) = self.ambiguous_default(&evidence) {
            trial.findings.push(Finding::by_code("unread_key", Outcome::NotScored, &error.message));
            (trial.outcome, trial.error, trial.evidence) =
                (Outcome::NotScored, Some(error), Some(evidence.abridged()));
            return Ok(());
        }
        trial.findings.extend(findings.into_inner());
        trial.error = evidence.error().cloned();
        if evidence.ending == Ending::Finished && !self.input.case.trigger_only {
            self.assess(&evidence, &statements, trial).await?;
        }
        trial.outcome = gate::outcome(&trial.findings);
        self.report_limit(&evidence, trial);
        if trial.outcome == Outcome::NotScored && trial.error.is_none() {
            let is_cause = |finding: &&Finding| finding.blocking && finding.outcome == Outcome::NotScored;
            trial.error = trial.findings.iter().find(is_cause).map(|finding| self.why_not_scored(finding));
        }
        trial.evidence = Some(evidence.abridged());
        Ok(())
    }

    /// A baseline has no skill to load, and a mutant runs only the cases that its control passed.
    fn ambiguous_default(&self, evidence: &Evidence) -> Option<Error> {
        match self.task.arm.role {
            Role::Own | Role::Forced | Role::AsItWas | Role::AtBase => {
                let (case, files) = (self.input.case, &self.input.pack.eval_files);
                let is_foreign = files.iter().any(|file| file.foreign && file.place == case.file);
                super::unread_keys::ambiguous_default(case, is_foreign, evidence)
            }
            Role::Baseline | Role::Mutant(_) => None,
        }
    }

    /// Reports a limit as the reason why a trial is not scored, and keeps such evidence from being reused.
    fn report_limit(&self, evidence: &Masked<Evidence>, trial: &mut Trial) {
        // A mutant is tried only on the cases that its control passed.
        if matches!(self.task.arm.role, Role::Mutant(_)) {
            gate::control::count_failures(trial);
        }
        let Some(limit) = evidence.first_limit() else { return };
        // The lift ignores triggering. So a trial that failed to trigger may still be not scored for the
        // lift.
        let is_in_doubt = trial.findings.iter().any(|finding| finding.failed_after_limit);
        if trial.is_limited() || (is_in_doubt && self.context.options.baseline) {
            trial.error = Some(limits::error(limit, self.checker.environment));
        }
        if trial.is_limited() {
            self.context.stored(|store| store.stop_reusing(&evidence.id));
        }
    }

    fn why_not_scored(&self, finding: &Finding) -> Error {
        if self.context.halt.is_cancelled() {
            return Error::new(ErrorKind::Cancelled, &finding.message);
        }
        if finding.by == Grader::Code {
            return Error::invalid(&finding.message);
        }
        let hint = if finding.check == GUARD {
            "read the output; if the skill is meant to write such text, set `judge: {on_fail: {no_grader_text: warn}}`"
        } else {
            "make the question or the expected outcome clearer, or change `on_unsure`"
        };
        Error::new(ErrorKind::JudgeUnavailable, &finding.message).hint(hint)
    }

    /// Records the preconditions. An error if one does not hold, since the case then tests nothing.
    pub(super) fn record_preconditions(
        &self,
        preconditions: Masked<Vec<Finding>>,
        trial: &mut Trial,
    ) -> Result<()> {
        trial.findings = preconditions.into_inner();
        let Some(unmet) = trial.findings.iter().find(|finding| finding.blocking) else { return Ok(()) };
        if self.context.halt.is_cancelled() {
            return Err(Error::new(ErrorKind::Cancelled, &unmet.message));
        }
        Err(Error::invalid(&unmet.message).hint("fix the case's fixtures, `setup` or `preconditions`"))
    }
}
