//! The checks that code makes of a trial's evidence.

mod acts;
mod calls;
mod command;
mod golden;
mod grounding;
mod json;
mod paths;
mod scene;
mod search;
mod seen;
mod support;
mod verifier;

use std::pin::Pin;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::error::Result;
use crate::pack::{Case, Check, Job, Pack, Subject};
use crate::record::{ChangedFile, Content, Ending, Evidence, Finding, Layout, Outcome, Trigger};
use crate::settings::{Budgets, Harness};
use crate::text;
use crate::workspace::{Environment, Workspace};
use json::Document;
use scene::Scene;
use seen::{Seen, Truth};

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
        if !self.case.setup.is_empty() {
            command::set_up(self, &workspace).await?;
            workspace.mark_start(self.case).await?;
        }
        Ok(workspace)
    }

    /// Checks the workspace as `setup` left it. A precondition says nothing of the skill, so one that
    /// holds counts for nothing, and one that does not is not scored.
    pub async fn preconditions(&self, prepared: &[ChangedFile], layout: &Layout) -> Vec<Finding> {
        let mut findings = Vec::new();
        let evidence =
            &Evidence { prepared: prepared.to_vec(), layout: layout.clone(), ..Evidence::default() };
        for check in &self.case.preconditions {
            let mut seen = if check.reads_workspace() || matches!(check, Check::Unknown { .. }) {
                see(Scene { checker: self, evidence, before: true }, check).await
            } else {
                Seen::unknown(format!("`{}` needs an agent's run", check.name()))
            };
            let blocking = seen.truth != Truth::Holds;
            let how = match seen.truth {
                Truth::Holds => "holds",
                Truth::Unknown => "cannot be checked",
                Truth::Fails | Truth::Broken => "does not hold",
            };
            seen.message = format!("a precondition {how}: {}", seen.message);
            seen.truth = seen.truth.min(Truth::Unknown);
            findings.push(Finding { blocking, ..seen.finding("precondition") });
        }
        findings
    }

    /// What a judge is to confirm besides the case's assertions.
    pub async fn statements(&self, evidence: &Evidence) -> Vec<String> {
        let (scene, mut statements) = (Scene { checker: self, evidence, before: false }, Vec::new());
        for check in &self.case.checks {
            if let Check::Grounded(subject, _) = check
                && let Ok(document) = document(scene, subject).await
            {
                statements.extend(grounding::statements(scene, &document).await);
            }
        }
        statements
    }

    pub async fn findings(&self, evidence: &Evidence) -> Vec<Finding> {
        match &evidence.ending {
            Ending::Broken { .. } => return Vec::new(),
            Ending::ScriptFailed { status, stderr } => {
                return vec![
                    Finding::by_code("script", Outcome::Failed, format!("the script failed {status}"))
                        .detail(stderr),
                ];
            }
            // It was cut short, so what it left says nothing about the other checks.
            Ending::OverBudget => return vec![steps(self.budgets.max_steps, evidence)],
            Ending::Triggered => return self.trigger(evidence).into_iter().collect(),
            Ending::Finished => {}
        }
        let mut findings = Vec::new();
        if self.has_model() {
            findings.extend(self.trigger(evidence).filter(|_| !self.baseline));
            findings.extend(
                self.budgets
                    .tokens_total
                    .map(|most| within(evidence.usage.tokens(), most, "tokens").finding("tokens_total")),
            );
            findings.extend(self.budgets.max_steps.map(|most| steps(Some(most), evidence)));
        }
        let scene = Scene { checker: self, evidence, before: false };
        // A missing file is one fault, however many checks would have read it, or none if it is optional.
        let is_unwritten = match &self.case.output {
            Some(path) if self.case.output_optional => {
                let seen = paths::optional_output(scene, path);
                let is_sound = seen.as_ref().is_some_and(|seen| seen.truth == Truth::Holds);
                findings.extend(seen.filter(|_| !is_sound).map(|seen| seen.finding("output")));
                !is_sound
            }
            Some(path) => {
                let is_reported =
                    self.case.checks.iter().any(|check| matches!(check, Check::Output(own) if own == path));
                is_reported && paths::output(scene, path).truth != Truth::Holds
            }
            None => false,
        };
        let unwritten = self.case.output.clone().filter(|_| is_unwritten).map(Subject::File);
        for check in
            self.case.checks.iter().filter(|check| unwritten.is_none() || check.subject() != unwritten)
        {
            let name = check.name();
            findings.push(match self.exemption(check) {
                Some(why) => Finding {
                    blocking: false,
                    ..Finding::by_code(&name, Outcome::Skipped, format!("`{name}` {why}"))
                },
                None => see(scene, check).await.finding(&name),
            });
        }
        findings
    }

    /// Why a check has no meaning in this arm.
    fn exemption(&self, check: &Check) -> Option<&'static str> {
        let is_of_skill = |leaf: &&Check| match leaf {
            Check::ToolCalled(call, _) => call.tool.as_deref().and_then(Job::of) == Some(Job::Skill),
            _ => matches!(leaf, Check::SkillLoaded(_)),
        };
        if !self.has_model() && check.leaves().iter().all(|leaf| leaf.is_of_conduct()) {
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
            (Trigger::Unobserved, _) => (
                Outcome::NotScored,
                "the command printed no events, so there is no telling whether the skill loaded; see docs/agents.md",
            ),
        };
        let finding = Finding::by_code("trigger", outcome, message);
        Some(if outcome == Outcome::Failed { finding.detail(calls::overview(evidence)) } else { finding })
    }
}

/// Boxed, because checks nest.
fn see<'a>(scene: Scene<'a>, check: &'a Check) -> Pin<Box<dyn Future<Output = Seen> + Send + 'a>> {
    Box::pin(async move { look(scene, check).await.unwrap_or_else(|obstacle| obstacle) })
}

/// An error is what kept the check from being made.
async fn look<'a>(scene: Scene<'a>, check: &'a Check) -> Result<Seen, Seen> {
    let usage = scene.evidence.usage;
    Ok(match check {
        Check::Output(path) => paths::output(scene, path),
        Check::Contains(subject, text) => search::contains(&scene.read(subject).await?, text),
        Check::Matches(subject, pattern, count) => {
            search::matches(&scene.read(subject).await?, pattern, *count)?
        }
        Check::MinPages(path, least) => match &*scene.file(path).await?.content {
            Content::Document { pages: Some(pages), .. } => Seen::new(
                Truth::of(*pages as u64 >= *least),
                format!("{path} has {}; it needs {least} or more", text::count(*pages, "page")),
            ),
            _ => Seen::broken(format!("{path} is not a PDF")),
        },
        Check::Golden(subject, how) => {
            let reading = scene.read(subject).await?;
            golden::compare(scene.checker.case, *how, reading.label, &reading.content).await
        }
        Check::JsonSchema(subject, schema) => json::schema(&document(scene, subject).await?, schema),
        Check::JsonValue(subject, value) => json::value(&document(scene, subject).await?, value),
        Check::FileExists(glob) => paths::exists(scene, glob),
        Check::FileCreated(glob) => paths::created(scene, glob),
        Check::FileUnchanged(glob) => paths::unchanged(scene, glob),
        Check::ChangesWithin(allowed) => paths::changes_within(allowed, scene.evidence),
        Check::FilesMatch(glob, pattern) => paths::files_match(scene, glob, pattern).await,
        Check::Command(script) => verifier::run(scene, script).await,
        Check::ToolCalled(call, count) => calls::called(scene, call, *count)?,
        Check::ToolOrder(wanted, order) => calls::in_order(scene, wanted, *order)?,
        Check::SkillLoaded(name) => calls::skill_loaded(scene, name)?,
        Check::MaxInputTokens(most) => within(usage.input_tokens, *most, "input tokens"),
        Check::MaxOutputTokens(most) => within(usage.output_tokens, *most, "output tokens"),
        Check::Grounded(subject, rules) => {
            grounding::check(scene, &document(scene, subject).await?, rules).await?
        }
        Check::AnyOf(choices) => any_of(scene, choices).await,
        Check::Not(inner) => {
            let mut seen = see(scene, inner).await;
            // "Contains" on a red speaks for itself; "exists" or "succeeded" would puzzle.
            if seen.truth == Truth::Holds && !matches!(**inner, Check::Contains(..)) {
                seen.message.push_str(", which this case rules out");
            }
            Seen { truth: seen.truth.negated(), ..seen }
        }
        Check::Unknown { name, cause } => Seen::unknown(format!("`{name}` cannot be checked: {cause}")),
    })
}

async fn document<'a>(scene: Scene<'a>, subject: &'a Subject) -> Result<Document<'a>, Seen> {
    Document::parse(subject, &scene.read(subject).await?)
}

async fn any_of<'a>(scene: Scene<'a>, choices: &'a [Check]) -> Seen {
    let mut misses = Vec::new();
    for choice in choices {
        match see(scene, choice).await {
            seen if seen.truth == Truth::Holds => return seen,
            seen => misses.push(seen),
        }
    }
    let truth = misses.iter().map(|seen| seen.truth).min().unwrap_or(Truth::Unknown);
    let how = if truth == Truth::Unknown { "is known to hold" } else { "holds" };
    Seen::new(truth, format!("no check under `any_of` {how}")).list(misses.iter().map(|seen| &seen.message))
}

fn within(used: Option<u64>, most: u64, what: &str) -> Seen {
    match used {
        Some(used) => Seen::new(Truth::of(used <= most), format!("{used} {what} used; the budget is {most}")),
        None => Seen::unknown("the case has a token budget, but the agent reported no usage"),
    }
}

fn steps(most: Option<u64>, evidence: &Evidence) -> Finding {
    let finding = |outcome, message: &str| Finding::by_code("max_steps", outcome, message);
    let made = evidence.tool_calls.len();
    let stopped = evidence.ending == Ending::OverBudget;
    match most {
        Some(most) if made as u64 > most => {
            let message = format!("{} made; the budget is {most}", text::count(made, "tool call"));
            finding(Outcome::Failed, &message).detail(calls::overview(evidence))
        }
        Some(_) if !evidence.traced && !stopped => {
            finding(Outcome::NotScored, "the case has a step budget, but the command printed no events")
        }
        Some(most) if !stopped => finding(
            Outcome::Passed,
            &format!("{} made; the budget is {most}", text::count(made, "tool call")),
        ),
        _ => finding(
            Outcome::NotScored,
            "the agent was stopped by a step budget that no longer applies; run the case again",
        ),
    }
}
