//! The code checks of a trial's evidence.

mod after_limits;
mod budgets;
mod calls;
mod canonical_json;
mod command;
mod context;
mod extras;
mod golden;
mod grounding;
mod json;
mod listing;
mod masking;
mod missing;
mod mocks;
mod observation;
mod observe;
mod paths;
mod search;
mod statements;
mod turns;
mod verifications;
mod verifier;
mod word_overlap;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::error::Result;
use crate::pack::{Case, Check, CheckTarget, Pack, Reads, ToolKind};
use crate::record::{Ending, Evidence, Finding, Outcome, Trigger};
use crate::secrets::{Masked, Secrets};
use crate::settings::{Budgets, Harness};
use crate::snapshot::Moment;
use crate::workspace::{Environment, PackCopies, TrialFiles, Workspace};
use context::{CheckContext, Keys};
use observation::{Observation, Truth};
use observe::observe;

pub use statements::Statement;
pub use verifications::Verifications;

/// A case, and everything else that its checks need.
pub struct Checker<'a> {
    pub pack: &'a Pack,
    pub case: &'a Case,
    pub harness: Harness,
    /// The agent did not have the skill, so it could not trigger.
    pub baseline: bool,
    pub budgets: Budgets,
    /// The variables that verifiers get.
    pub environment: &'a Environment,
    pub packs: &'a PackCopies,
    pub secrets: &'a Secrets,
    pub timeout: Duration,
    pub cancel: &'a CancellationToken,
}

impl Checker<'_> {
    /// False for the script harness, where nothing triggers and nothing is spent.
    fn has_model(&self) -> bool {
        self.harness != Harness::Script
    }

    /// A workspace with the case's fixtures in it and its `setup` done.
    pub async fn workspace(&self) -> Result<Workspace> {
        let mut workspace = tokio::task::block_in_place(|| Workspace::new(&self.case.fixtures))?;
        tokio::task::block_in_place(|| workspace.add_to_home(&self.case.surroundings.home))?;
        if !self.case.setup.is_empty() {
            let home_before = workspace.home_entries();
            command::set_up(self, &workspace).await?;
            workspace.setup_home_changes = workspace.home_changes(home_before);
        }
        Ok(workspace)
    }

    /// Checks the workspace as `setup` left it.
    pub async fn preconditions(
        &self,
        files: &TrialFiles,
        verifications: &Verifications,
    ) -> Masked<Vec<Finding>> {
        let nothing = self.secrets.masked(Evidence::default());
        self.findings_at(Moment::Start, &nothing, &nothing, files, verifications).await
    }

    /// Checks what the agent left. `real` is the evidence before it was masked.
    pub async fn findings(
        &self,
        real: &Evidence,
        masked: &Masked<Evidence>,
        files: &TrialFiles,
        verifications: &Verifications,
    ) -> Masked<Vec<Finding>> {
        // The end comes first, since its verifier can then run in the agent's own folder.
        let of_end = self.findings_at(Moment::End, real, masked, files, verifications).await;
        let of_turns = self.findings_of_turns(real, masked, files, verifications).await;
        of_end.zip(of_turns).map(|(of_end, of_turns)| turns::in_order(of_end, of_turns))
    }

    async fn findings_at(
        &self,
        moment: Moment,
        real: &Evidence,
        masked: &Masked<Evidence>,
        files: &TrialFiles,
        verifications: &Verifications,
    ) -> Masked<Vec<Finding>> {
        let saw_key = AtomicBool::new(masked.masked);
        let keys = Keys::Seen(&saw_key);
        let context = CheckContext { checker: self, evidence: real, files, verifications, moment, keys };
        let mut findings = self.check_all(context).await;
        if saw_key.load(Ordering::Relaxed) {
            let again =
                self.check_all(CheckContext { evidence: masked, keys: Keys::Masked, ..context }).await;
            findings = masking::merge(findings, again);
        }
        self.secrets.masked(findings)
    }

    async fn check_all(&self, context: CheckContext<'_>) -> Vec<Finding> {
        match context.moment {
            Moment::Start => self.check_start(context).await,
            // The warnings are about the whole conversation.
            Moment::End if context.files.turn.is_some() => self.check_end(context).await,
            Moment::End => [self.check_end(context).await, mocks::warnings(context)].concat(),
        }
    }

    /// A precondition does not test the skill. So one that holds does not count toward a pass, and one that
    /// fails leaves the trial not scored.
    async fn check_start(&self, context: CheckContext<'_>) -> Vec<Finding> {
        let mut findings = Vec::new();
        for check in &self.case.preconditions {
            let mut observation =
                if check.reads_only(Reads::is_workspace) || matches!(check, Check::Unknown { .. }) {
                    observe(context, check).await
                } else {
                    Observation::unknown(format!(
                        "`{}` can be used only after the agent has run; move it to `checks`",
                        check.name()
                    ))
                };
            let blocking = observation.truth != Truth::Holds;
            let how = match observation.truth {
                Truth::Holds => "is met",
                Truth::Unknown => "cannot be checked",
                Truth::Fails | Truth::Broken => "is not met",
            };
            observation.message = format!("a precondition {how}: {}", observation.message);
            observation.truth = observation.truth.min(Truth::Unknown);
            findings.push(Finding { blocking, ..observation.finding("precondition") });
        }
        findings
    }

    async fn check_end(&self, context: CheckContext<'_>) -> Vec<Finding> {
        let evidence = context.evidence;
        match &evidence.ending {
            Ending::Broken { .. } => return Vec::new(),
            Ending::ScriptFailed { status, stderr } => {
                return vec![
                    Finding::by_code("script", Outcome::Failed, format!("the script failed {status}"))
                        .detail(stderr)
                        .after(&evidence.limits),
                ];
            }
            // The agent was stopped early, so the other checks would be unfair to it.
            Ending::OverBudget => {
                let finding = budgets::steps(self.budgets.max_steps, evidence).finding("max_steps");
                return vec![finding.after(&evidence.limits)];
            }
            Ending::Triggered => return self.trigger(evidence).into_iter().collect(),
            Ending::Finished => {}
        }
        let mut findings = Vec::new();
        // Triggering and budgets are about the whole conversation.
        if self.has_model() && context.files.turn.is_none() {
            if !self.baseline {
                findings.extend(self.trigger(evidence));
            }
            for budget in &Check::of_budgets(self.budgets) {
                findings.push(after_limits::finding(context, budget).await);
            }
        }
        // A missing output file is reported once, so the checks that would read it are left out.
        let (unusable_output, finding) = self.unusable_output(context).await;
        findings.extend(finding);
        for check in &self.case.checks {
            if unusable_output.is_some() && check.target() == unusable_output {
                continue;
            }
            let name = check.name();
            findings.push(match self.why_skipped(check) {
                Some(why) => Finding {
                    blocking: false,
                    ..Finding::by_code(&name, Outcome::Skipped, format!("`{name}` {why}"))
                },
                None => after_limits::finding(context, check).await,
            });
        }
        findings
    }

    /// The case's output file, if the other checks must not read it. A broken optional file also gets a
    /// finding here, because it has no `output` check that would report it.
    async fn unusable_output(&self, context: CheckContext<'_>) -> (Option<CheckTarget>, Option<Finding>) {
        let Some(path) = &self.case.output else { return (None, None) };
        let target = CheckTarget::File(path.clone());
        if self.case.output_optional {
            return match paths::optional_output(context, path).await {
                None => (Some(target), None),
                Some(observation) if observation.truth == Truth::Holds => (None, None),
                Some(observation) => {
                    (Some(target), Some(observation.finding("output").after(&context.evidence.limits)))
                }
            };
        }
        let is_reported =
            self.case.checks.iter().any(|check| matches!(check, Check::Output(own) if own == path));
        let is_unusable = is_reported && paths::output(context, path).await.truth != Truth::Holds;
        (is_unusable.then_some(target), None)
    }

    /// Whether a finding is about a budget. Passing only these does not pass a trial.
    pub fn is_budget(&self, finding: &Finding) -> bool {
        let budgets = Check::of_budgets(self.budgets);
        let mut checks = budgets.iter().chain(&self.case.checks);
        checks.any(|check| check.reads_only(Reads::is_budget) && check.name() == finding.check)
    }

    /// Why a check has no meaning in this arm.
    fn why_skipped(&self, check: &Check) -> Option<&'static str> {
        let is_of_skill = |leaf: &&Check| match leaf {
            Check::ToolCalled(call, _) => {
                call.tool.as_deref().and_then(ToolKind::of) == Some(ToolKind::Skill)
            }
            _ => matches!(leaf, Check::SkillLoaded(_)),
        };
        if !self.has_model() && check.reads_only(Reads::is_conduct) {
            Some("is skipped, because no model ran")
        } else if self.baseline && check.leaves().iter().all(is_of_skill) {
            Some("is skipped in the baseline, which has no skill")
        } else {
            None
        }
    }

    /// `None` when the skill was invoked by name, which proves nothing about its description.
    fn trigger(&self, evidence: &Evidence) -> Option<Finding> {
        let (outcome, message) = match (evidence.trigger, self.case.should_trigger) {
            (Trigger::Forced, _) => return None,
            (Trigger::Loaded, true) => (Outcome::Passed, "the skill loaded"),
            (Trigger::NotLoaded, false) => (Outcome::Passed, "the skill did not load, as intended"),
            (Trigger::NotLoaded, true) => {
                (Outcome::Failed, "the skill did not load; its description may not cover this prompt")
            }
            (Trigger::Loaded, false) => (
                Outcome::Failed,
                "the skill loaded on a prompt that is not for it; its description may be too broad",
            ),
            (Trigger::Unobserved, _) if evidence.traced => (
                Outcome::NotScored,
                "the agent read a SKILL.md, but the result does not show whether it got this skill's text; if the agent is your own command, make it print a JSON line with `\"event\": \"skill\"` when it loads the skill",
            ),
            (Trigger::Unobserved, _) => (
                Outcome::NotScored,
                "the command printed no events, so it is not known whether the skill loaded; make it print a JSON line with `\"event\": \"start\"`, and one with `\"event\": \"skill\"` when it loads the skill",
            ),
        };
        let finding = Finding::by_code("trigger", outcome, message);
        let needs_trace = outcome != Outcome::Passed && evidence.traced;
        Some(if needs_trace { finding.detail(calls::overview(evidence)) } else { finding })
    }
}
