//! One run of one pack.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Against, Comparison, EarlierFailures, Judgement, Outcome, Partial, PartlyReused, RunAgent, SCHEMA, Scope,
    Spent, Standing, Summary, Time, Trial, WITH_EARLIER_CASES,
};
use crate::diagnostic::Diagnostic;
use crate::error::Error;
use crate::pack::UnrunEvals;
use crate::settings::Harness;
use crate::stats::Rate;
use crate::tree::Manifest;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Gate {
    Green,
    Red,
    #[default]
    #[serde(rename = "not scored")]
    NotScored,
}

impl Gate {
    pub fn name(self) -> &'static str {
        match self {
            Gate::Green => "green",
            Gate::Red => "red",
            Gate::NotScored => "not scored",
        }
    }
}

/// One run of one pack.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[expect(clippy::struct_field_names, reason = "`run_id` is its name in the JSON")]
pub struct Run {
    pub schema: u32,
    pub run_id: String,
    pub skill: String,
    pub gate: Gate,
    /// The gate is green.
    pub passed: bool,
    pub passed_count: usize,
    /// The number of cases, including skipped ones.
    pub task_count: usize,
    pub failed_task_ids: Vec<String>,
    /// Why the run, or a part of it, is not scored.
    pub error: Option<Error>,
    /// The user stopped it before all its trials had finished. Left out if not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cancelled: bool,
    /// Why the gate is red, beyond its failed cases.
    pub reasons: Vec<String>,
    /// Under `--against`, how each case compares with the merge base.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub against: Option<Against>,
    /// The pack's folder, from the project's root.
    pub pack: String,
    /// The first of its eval files, from the pack's folder. Each task names its own.
    pub cases_file: Option<String>,
    #[schemars(with = "String")]
    pub started_at: Time,
    pub duration_ms: u64,
    /// The version of skillgate.
    pub version: String,
    /// Null if the run stopped before an agent was chosen.
    pub setup: Option<Setup>,
    pub rules: Rules,
    pub scope: Scope,
    pub summary: Summary,
    /// Warnings about the pack and the settings.
    pub warnings: Vec<Diagnostic>,
    /// Things to know about how it ran.
    pub notes: Vec<String>,
    /// Files in or for the pack that look like evals, and were not run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unrun_evals: Vec<UnrunEvals>,
    /// The digest of each file of the pack.
    pub files: Manifest,
    /// A digest of those files, and of what skillgate.yaml requires of the pack.
    pub digest: Option<String>,
    /// SKILL.md, shortened if it is over 128 KiB.
    pub skill_text: String,
    /// Under `--baseline`, the comparison of the run with its trials without the skill.
    pub baseline: Option<Comparison>,
    /// For a green run, the failures and timeouts of earlier runs of the same files. Left out if there are
    /// none.
    #[serde(default, skip_serializing_if = "EarlierFailures::is_empty")]
    pub passed_over: EarlierFailures,
    pub tasks: Vec<CaseResult>,
}

impl Run {
    pub fn new(skill: &str, pack: &str) -> Run {
        Run {
            schema: SCHEMA,
            run_id: super::new_id(),
            skill: skill.to_owned(),
            pack: pack.to_owned(),
            started_at: Time::now(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            ..Run::default()
        }
    }

    /// A run that could not start.
    pub fn refused(skill: &str, pack: &str, error: Error) -> Run {
        Run { error: Some(error), ..Run::new(skill, pack) }
    }

    /// Every way in which this is not a full run.
    pub fn partial(&self) -> Vec<Partial<'_>> {
        let setup = self.setup.as_ref();
        self.scope.partial(setup.map(|setup| setup.harness), setup.is_some_and(|setup| setup.judge.is_some()))
    }

    /// Why this run cannot allow a deploy. `None` for a full run, green or red.
    pub fn shortfall(&self) -> Option<String> {
        if self.setup.is_none() {
            return Some("could not start".to_owned());
        }
        let partial = self.partial();
        // The list ends with the most important way. For example, using no model matters more than being a
        // shard.
        let largest = partial.iter().rfind(|way| !matches!(way, Partial::Lowered(_) | Partial::Forgiven(_)));
        match (largest, self.gate) {
            (Some(way), _) => Some(way.in_sentence()),
            (None, Gate::NotScored) => Some("was not scored".to_owned()),
            (None, Gate::Green) if self.passed_no_positive_case() => {
                Some("passed no positive case".to_owned())
            }
            (None, Gate::Green) => match partial.first() {
                Some(way) => Some(way.in_sentence()),
                None => self.passed_over.partly_reused.as_ref().map(PartlyReused::in_sentence),
            },
            (None, Gate::Red) if self.is_red_by_own_cases() => None,
            (None, Gate::Red) => Some("was red only because of the earlier version of a case".to_owned()),
        }
    }

    /// False if it is red only because of the cases of the base, which are not among the pack's files.
    pub fn is_red_by_own_cases(&self) -> bool {
        let has_own_reason = self.reasons.iter().any(|reason| !reason.starts_with(WITH_EARLIER_CASES));
        let is_own = self.against.is_none() || self.count(Outcome::Failed) > 0 || has_own_reason;
        self.gate == Gate::Red && is_own
    }

    /// A skill that never loads passes every negative case, so those alone prove nothing.
    fn passed_no_positive_case(&self) -> bool {
        let positive = || self.tasks.iter().filter(|task| task.should_trigger);
        positive().next().is_some() && !positive().any(|task| task.passed && task.count(Outcome::Passed) > 0)
    }

    pub fn trials(&self) -> impl Iterator<Item = &Trial> + Clone {
        self.tasks.iter().flat_map(|task| &task.trials)
    }

    /// All trials, including those of the baseline, the diagnosis and `--against`.
    pub fn all_trials(&self) -> impl Iterator<Item = &Trial> {
        let others = self.tasks.iter().flat_map(|task| task.baseline.iter().chain(&task.forced));
        self.trials().chain(others).chain(self.against.iter().flat_map(Against::trials))
    }

    /// Makes its errors read as they should on a page of the UI.
    pub fn use_ui_hints(&mut self) {
        let tasks = self.tasks.iter_mut();
        let trials =
            tasks.flat_map(|task| task.trials.iter_mut().chain(&mut task.baseline).chain(&mut task.forced));
        let of_trials = trials.filter_map(|trial| trial.error.as_mut());
        let of_baseline = self.baseline.as_mut().and_then(|baseline| baseline.error.as_mut());
        of_trials.chain(of_baseline).chain(self.error.as_mut()).for_each(Error::use_ui_hint);
    }

    /// Whether a result is of a case as it was at the base, and not one of `tasks`.
    pub fn is_earlier_form(&self, result: &CaseResult) -> bool {
        self.against.iter().flat_map(Against::earlier_forms).any(|earlier| std::ptr::eq(earlier, result))
    }

    /// What it paid for, in all its arms.
    pub fn spent(&self) -> Spent {
        self.all_trials().map(Trial::spent).sum()
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        self.tasks.iter().filter(|task| task.outcome == outcome).count()
    }
}

/// What ran the cases and what judged them.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Setup {
    pub harness: Harness,
    pub agent_version: Option<String>,
    /// The model that was asked for. Null means the agent's default.
    pub model: Option<String>,
    pub reasoning_effort: Option<String>,
    pub sandbox: bool,
    pub seed: u64,
    /// Null if there was none.
    pub judge: Option<String>,
    pub second_judge: Option<String>,
    /// One of the judges is a chat model or an agent, and not a decision model.
    #[serde(default)]
    pub uncalibrated: bool,
    /// On the command harness, the SHA-256 of its command line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command_digest: Option<String>,
}

impl Setup {
    pub fn agent(&self) -> RunAgent {
        RunAgent {
            harness: self.harness,
            model: self.model.clone(),
            reasoning_effort: self.reasoning_effort.clone(),
            command_digest: self.command_digest.clone(),
        }
    }
}

/// What green needs.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rules {
    pub runs: u32,
    /// The most extra trials for a case that fails its first. Left out if it is 0.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub confirm: u32,
    pub threshold: f64,
    pub max_flaky_rate: Option<f64>,
    /// Each positive case also runs without the skill.
    pub baseline: bool,
    /// By how much the pass rate must beat that baseline's.
    pub min_lift: Option<f64>,
}

impl Default for Rules {
    fn default() -> Rules {
        Rules { runs: 1, confirm: 0, threshold: 1.0, max_flaky_rate: None, baseline: false, min_lift: None }
    }
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn is_zero(number: &u32) -> bool {
    *number == 0
}

/// What a case needs in order to pass after its first trial has failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Confirmation {
    /// The most trials that the case can get, including the first.
    pub max_trials: usize,
    pub passes_needed: usize,
}

/// One case in a run.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Task")]
pub struct CaseResult {
    pub id: String,
    pub prompt: String,
    /// The written turns after the first, in a conversation.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub later_prompts: Vec<String>,
    /// A model plays the user after the written turns.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub simulated_user: bool,
    pub outcome: Outcome,
    pub passed: bool,
    /// Under `--against`, what its outcome means for the change. Left out if it means nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub standing: Option<Standing>,
    /// The reason for `standing`, if the outcomes alone do not show it. With no `standing`, it says that a
    /// case which still passes does so less often than at the base.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub standing_reason: Option<String>,
    /// One line for each finding that failed.
    pub failures: Vec<String>,
    /// Why it is skipped or not scored.
    pub cause: Option<String>,
    /// Its eval file, from the pack's folder. Null means the run's `cases_file`.
    pub file: Option<String>,
    /// Where it starts in that file.
    pub line: usize,
    pub tags: Vec<String>,
    pub should_trigger: bool,
    /// It is graded on whether the skill loads, and on nothing else.
    #[serde(default)]
    pub trigger_only: bool,
    pub draft: bool,
    /// Its keys that skillgate did not read, and those at the top of its file.
    #[serde(default)]
    pub unread_keys: Vec<String>,
    pub min_pass_rate: f64,
    /// Set under `confirm`. The trials then give one result, which the gate counts as a rate of 0 or 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirmation: Option<Confirmation>,
    /// The pass rate of its scored trials.
    pub pass_rate: Option<Rate>,
    /// It has both passes and failures.
    pub flaky: bool,
    /// Some repeats were not run, so its pass rate is biased.
    pub stopped_early: bool,
    /// Its outcome in the run that this one grades again.
    pub earlier_outcome: Option<Outcome>,
    /// What the judge said about the trial that best explains the outcome.
    pub judge: Arc<Judgement>,
    pub trials: Vec<Trial>,
    /// Its trials without the skill.
    pub baseline: Vec<Trial>,
    /// Under `--diagnose`, its trials with the skill forced. They do not affect its outcome.
    #[serde(default)]
    pub forced: Vec<Trial>,
    /// Under `--diagnose`, if it is a positive case and failed.
    pub diagnosis: Option<Diagnosis>,
}

/// What to fix for a positive case that failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Diagnosis {
    /// The skill did not load, and nothing else is seen to be wrong.
    Description,
    /// It loaded, and the case fails with it forced too.
    Body,
    /// It did not load, and the case fails with it forced too.
    #[serde(rename = "either way")]
    EitherWay,
    /// It loaded, and yet the case passes with it forced.
    Unsteady,
    #[serde(rename = "not scored")]
    NotScored,
}

impl CaseResult {
    pub fn count(&self, outcome: Outcome) -> usize {
        self.trials.iter().filter(|trial| trial.outcome == outcome).count()
    }

    pub fn evidence_ids(&self) -> impl Iterator<Item = &str> {
        self.trials.iter().filter_map(|trial| Some(trial.evidence.as_ref()?.id.as_str()))
    }

    /// Its trials without the extra ones of `confirm`. Those follow only a failure, so they would bias a rate.
    pub fn planned_trials(&self) -> &[Trial] {
        match self.trials.first() {
            Some(first) if self.confirmation.is_some() => std::slice::from_ref(first),
            _ => &self.trials,
        }
    }

    pub fn has_extra_trials(&self) -> bool {
        self.trials.len() > self.planned_trials().len()
    }

    /// Whether it failed at first and passed in its extra trials.
    pub fn has_recovered(&self) -> bool {
        self.has_extra_trials() && self.passed && self.flaky
    }

    /// The trial that best explains the outcome: the first to fail, or to go unscored, or just the first.
    pub fn representative_trial(&self) -> Option<&Trial> {
        let with = |outcome| self.trials.iter().find(|trial| trial.outcome == outcome && !trial.dropped);
        let unscored = if self.outcome == Outcome::NotScored { with(Outcome::NotScored) } else { None };
        unscored.or(with(Outcome::Failed)).or(with(self.outcome)).or(self.trials.first())
    }
}
