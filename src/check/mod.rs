//! The checks that code makes of a trial's evidence.

mod after_limits;
mod budgets;
mod calls;
mod command;
mod context;
mod golden;
mod grounding;
mod json;
mod listing;
mod masking;
mod missing;
mod mocks;
mod observation;
mod paths;
mod search;
mod turns;
mod verifications;
mod verifier;
mod word_overlap;

use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::error::Result;
use crate::pack::{Case, Check, CheckTarget, Pack, Reads, ToolKind};
use crate::record::{Content, Ending, Evidence, Finding, Outcome, Trigger};
use crate::secrets::{Masked, Secrets};
use crate::settings::{Budgets, Harness};
use crate::snapshot::Moment;
use crate::text;
use crate::workspace::{Environment, PackCopies, TrialFiles, Workspace};
use context::{CheckContext, Keys};
use json::Document;
use observation::{Observation, Truth};

pub use verifications::Verifications;

/// Something that a check leaves for a judge to confirm.
pub struct Statement {
    /// `None` if it is about the end of the trial.
    pub turn: Option<u32>,
    pub text: String,
}

/// A case, and all else that its checks need.
pub struct Checker<'a> {
    pub pack: &'a Pack,
    pub case: &'a Case,
    pub harness: Harness,
    /// The agent did not have the skill, so it could not trigger.
    pub baseline: bool,
    pub budgets: Budgets,
    /// For verifiers.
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
        let workspace = tokio::task::block_in_place(|| Workspace::new(&self.case.fixtures))?;
        tokio::task::block_in_place(|| workspace.add_to_home(&self.case.surroundings.home))?;
        command::set_up(self, &workspace).await?;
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
        of_end.zip(of_turns).map(turns::in_order)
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

    /// A precondition says nothing of the skill, so one that holds counts for nothing, and one that does
    /// not is not scored.
    async fn check_start(&self, context: CheckContext<'_>) -> Vec<Finding> {
        let mut findings = Vec::new();
        for check in &self.case.preconditions {
            let mut observation =
                if check.reads_only(Reads::is_workspace) || matches!(check, Check::Unknown { .. }) {
                    observe(context, check).await
                } else {
                    Observation::unknown(format!("`{}` needs an agent's run", check.name()))
                };
            let blocking = observation.truth != Truth::Holds;
            let how = match observation.truth {
                Truth::Holds => "holds",
                Truth::Unknown => "cannot be checked",
                Truth::Fails | Truth::Broken => "does not hold",
            };
            observation.message = format!("a precondition {how}: {}", observation.message);
            observation.truth = observation.truth.min(Truth::Unknown);
            findings.push(Finding { blocking, ..observation.finding("precondition") });
        }
        findings
    }

    async fn statements_of_end(
        &self,
        evidence: &Masked<Evidence>,
        files: &TrialFiles,
        verifications: &Verifications,
    ) -> Vec<String> {
        let context = CheckContext {
            checker: self,
            evidence,
            files,
            verifications,
            moment: Moment::End,
            keys: Keys::Masked,
        };
        let mut statements = Vec::new();
        for check in &self.case.checks {
            if let Check::Grounded(target, _) = check
                && let Ok(document) = document(context, target).await
            {
                statements.extend(grounding::statements(context, &document).await);
            }
        }
        statements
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
            // It was cut short, so what it left says nothing about the other checks.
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
            findings.extend(self.trigger(evidence).filter(|_| !self.baseline));
            for budget in &Check::of_budgets(self.budgets) {
                findings.push(after_limits::finding(context, budget).await);
            }
        }
        // A missing file is one fault, however many checks would have read it, or none if it is optional.
        let is_unwritten = match &self.case.output {
            Some(path) if self.case.output_optional => {
                let observation = paths::optional_output(context, path).await;
                let is_sound =
                    observation.as_ref().is_some_and(|observation| observation.truth == Truth::Holds);
                if let (Some(observation), false) = (observation, is_sound) {
                    findings.push(observation.finding("output").after(&evidence.limits));
                }
                !is_sound
            }
            Some(path) => {
                let is_reported =
                    self.case.checks.iter().any(|check| matches!(check, Check::Output(own) if own == path));
                is_reported && paths::output(context, path).await.truth != Truth::Holds
            }
            None => false,
        };
        let unwritten = self.case.output.clone().filter(|_| is_unwritten).map(CheckTarget::File);
        for check in
            self.case.checks.iter().filter(|check| unwritten.is_none() || check.target() != unwritten)
        {
            let name = check.name();
            findings.push(match self.exemption(check) {
                Some(why) => Finding {
                    blocking: false,
                    ..Finding::by_code(&name, Outcome::Skipped, format!("`{name}` {why}"))
                },
                None => after_limits::finding(context, check).await,
            });
        }
        findings
    }

    /// Whether a finding is of a budget. Passing only those does not pass a trial.
    pub fn is_budget(&self, finding: &Finding) -> bool {
        let budgets = Check::of_budgets(self.budgets);
        let mut checks = budgets.iter().chain(&self.case.checks);
        checks.any(|check| check.reads_only(Reads::is_budget) && check.name() == finding.check)
    }

    /// Why a check has no meaning in this arm.
    fn exemption(&self, check: &Check) -> Option<&'static str> {
        let is_of_skill = |leaf: &&Check| match leaf {
            Check::ToolCalled(call, _) => {
                call.tool.as_deref().and_then(ToolKind::of) == Some(ToolKind::Skill)
            }
            _ => matches!(leaf, Check::SkillLoaded(_)),
        };
        if !self.has_model() && check.reads_only(Reads::is_conduct) {
            Some("is not checked, since no model ran")
        } else if self.baseline && check.leaves().iter().all(is_of_skill) {
            Some("is not checked in the baseline, which has no skill")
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
                (Outcome::Failed, "the skill never loaded; its description may not cover this prompt")
            }
            (Trigger::Loaded, false) => (
                Outcome::Failed,
                "the skill loaded on a prompt that is not for it; its description may be too broad",
            ),
            (Trigger::Unobserved, _) if evidence.traced => (
                Outcome::NotScored,
                "the agent read a SKILL.md, but the result does not show whether it got this skill's text; see docs/agents.md",
            ),
            (Trigger::Unobserved, _) => (
                Outcome::NotScored,
                "the command printed no events, so there is no telling whether the skill loaded; see docs/agents.md",
            ),
        };
        let finding = Finding::by_code("trigger", outcome, message);
        let needs_trace = outcome != Outcome::Passed && evidence.traced;
        Some(if needs_trace { finding.detail(calls::overview(evidence)) } else { finding })
    }
}

/// Boxed, because checks nest.
fn observe<'a>(
    context: CheckContext<'a>,
    check: &'a Check,
) -> Pin<Box<dyn Future<Output = Observation> + Send + 'a>> {
    Box::pin(async move { try_observe(context, check).await.unwrap_or_else(|obstacle| obstacle) })
}

/// An error is what kept the check from being made.
async fn try_observe<'a>(context: CheckContext<'a>, check: &'a Check) -> Result<Observation, Observation> {
    let usage = context.evidence.usage;
    Ok(match check {
        Check::Output(path) => paths::output(context, path).await,
        Check::Contains(target, text) => search::contains(&context.read(target).await?, text),
        Check::Matches(target, pattern, count) => {
            search::matches(&context.read(target).await?, pattern, *count)?
        }
        Check::MinPages(path, least) => match &*context.file(path).await?.content {
            Content::Document { pages: Some(pages), .. } => Observation::new(
                Truth::of(*pages as u64 >= *least),
                format!("{path} has {}; it needs {least} or more", text::count(*pages, "page")),
            ),
            _ => Observation::broken(format!("{path} is not a PDF")),
        },
        Check::Golden(target, how) => {
            let reading = context.read(target).await?;
            golden::compare(context.checker.case, *how, reading.label, &reading.content).await
        }
        Check::JsonSchema(target, schema) => json::schema(&document(context, target).await?, schema),
        Check::JsonValue(target, value) => json::value(&document(context, target).await?, value),
        Check::FileExists(glob) => paths::exists(context, glob).await,
        Check::FileCreated(glob) => paths::created(context, glob).await,
        Check::FileUnchanged(glob) => paths::unchanged(context, glob),
        Check::ChangesWithin(allowed) => paths::changes_within(context, allowed),
        Check::FilesMatch(glob, pattern) => paths::files_match(context, glob, pattern).await,
        Check::Command(script) => verifier::run(context, script).await,
        Check::ToolCalled(call, count) => calls::called(context, call, *count)?,
        Check::ToolOrder(wanted, order) => calls::in_order(context, wanted, *order)?,
        Check::MockCalled(name, filter, count) => mocks::called(context.evidence, name, filter, *count),
        Check::SkillLoaded(name) => calls::skill_loaded(context, name)?,
        Check::MaxInputTokens(most) => budgets::tokens(usage.input_tokens, *most, "input tokens"),
        Check::MaxOutputTokens(most) => budgets::tokens(usage.output_tokens, *most, "output tokens"),
        Check::TokensTotal(most) => budgets::tokens(usage.tokens(), *most, "tokens"),
        Check::MaxSteps(most) => budgets::steps(Some(*most), context.evidence),
        Check::Grounded(target, rules) => {
            grounding::check(context, &document(context, target).await?, rules).await?
        }
        Check::AnyOf(choices) => any_of(context, choices).await,
        Check::Not(inner) => {
            let mut observation = observe(context, inner).await;
            // "Contains" on a red speaks for itself; "exists" or "succeeded" would puzzle.
            if observation.truth == Truth::Holds && !matches!(**inner, Check::Contains(..)) {
                observation.message.push_str(", which this case rules out");
            }
            Observation { truth: observation.truth.negated(), ..observation }
        }
        Check::Unknown { name, cause } => {
            Observation::unknown(format!("`{name}` cannot be checked: {cause}"))
        }
    })
}

async fn document<'a>(
    context: CheckContext<'a>,
    target: &'a CheckTarget,
) -> Result<Document<'a>, Observation> {
    Document::parse(target, &context.read(target).await?)
}

async fn any_of<'a>(context: CheckContext<'a>, choices: &'a [Check]) -> Observation {
    let mut misses = Vec::new();
    for choice in choices {
        match observe(context, choice).await {
            observation if observation.truth == Truth::Holds => return observation,
            observation => misses.push(observation),
        }
    }
    let truth = misses.iter().map(|observation| observation.truth).min().unwrap_or(Truth::Unknown);
    let how = if truth == Truth::Unknown { "is known to hold" } else { "holds" };
    Observation::new(truth, format!("no check under `any_of` {how}"))
        .list(misses.iter().map(|observation| &observation.message))
}
