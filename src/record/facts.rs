//! The facts about a run that the rule for deploy uses. They are kept after the run is pruned.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CaseResult, Gate, Outcome, Partial, Rules, Run, Time, Trial};
use crate::error::ErrorKind;
use crate::settings::Harness;
use crate::{files, text, tree};

/// What ran the cases.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RunAgent {
    pub harness: Harness,
    /// Null means the agent's default.
    pub model: Option<String>,
    pub reasoning_effort: Option<String>,
    pub command_digest: Option<String>,
}

impl RunAgent {
    pub fn is_same(&self, other: &RunAgent) -> bool {
        self.harness == other.harness
            && self.model == other.model
            && self.reasoning_effort == other.reasoning_effort
            && self.may_be_command(other.command_digest.as_deref())
    }

    /// skillgate 0.1 did not record the command, so its runs may be of any.
    pub fn may_be_command(&self, digest: Option<&str>) -> bool {
        self.command_digest.as_deref().zip(digest).is_none_or(|(own, other)| own == other)
    }
}

/// "claude (haiku, low effort)"
impl fmt::Display for RunAgent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let effort = self.reasoning_effort.as_ref().map(|level| format!("{level} effort"));
        let details: Vec<String> = self.model.clone().into_iter().chain(effort).collect();
        f.write_str(self.harness.name())?;
        if details.is_empty() { Ok(()) } else { write!(f, " ({})", details.join(", ")) }
    }
}

/// How strictly a case was tested.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tested {
    /// Its scored trials. In a green run, 0 for a case that did not pass.
    pub trials: usize,
    pub min_pass_rate: f64,
}

/// The facts about a run that matter for a deploy.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct RunFacts {
    pub run_id: String,
    #[schemars(with = "String")]
    pub ended_at: Time,
    pub agent: RunAgent,
    pub rules: Rules,
    /// Green only for a full run. Red for any run in which a case failed.
    pub gate: Gate,
    /// Each failed case, with the pass rate that it needed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub failed: BTreeMap<String, f64>,
    /// How a green run tested its cases, except those in `exceptions`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tested: Option<Tested>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub exceptions: BTreeMap<String, Tested>,
    /// When the oldest trial that it reused began. Null if it reused none.
    #[schemars(with = "Option<String>")]
    pub oldest_reused: Option<Time>,
    /// It ran the agent on only some of the cases, or was stopped before it could.
    pub is_selective: bool,
    /// How many of its trials the agent did not finish in time.
    pub timeouts: usize,
    /// The files that were executable. A pack's digest does not include that.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub executables: Vec<String>,
}

/// `--cases` may name the same file that a run without it uses.
fn names_own_cases(run: &Run, way: Partial) -> bool {
    let Partial::EvalFile(file) = way else { return false };
    let in_pack = if run.pack == "." { Some(file) } else { files::below(file, &run.pack) };
    in_pack.is_some_and(|path| [crate::pack::CASE_FILES[0], crate::pack::EVALS_JSON].contains(&path))
}

impl RunFacts {
    /// `None` for a run that is not evidence about the pack that its digest names.
    pub fn of(run: &Run) -> Option<RunFacts> {
        let agent = run.setup.as_ref()?.agent();
        let scope = &run.scope;
        let is_of_other_skill = scope.rescored_from.is_some() && !scope.same_skill;
        let counts_failures_for_deploy =
            |way: Partial| way.counts_failures_for_deploy() || names_own_cases(run, way);
        if is_of_other_skill || !run.partial().into_iter().all(counts_failures_for_deploy) {
            return None;
        }
        let failed = run.tasks.iter().filter(|task| task.outcome == Outcome::Failed);
        let has_all_cases = scope.cases.is_empty() && scope.tags.is_empty() && scope.shard.is_none();
        let reused = run.trials().filter(|trial| trial.reused).filter_map(|trial| trial.evidence.as_ref());
        // A trial that never started counts too, because a fresh run has already withdrawn its old evidence.
        let is_new = |trial: &Trial| !trial.reused;
        let mut facts = RunFacts {
            run_id: run.run_id.clone(),
            ended_at: run.started_at.checked_add(Duration::from_millis(run.duration_ms)).unwrap_or(Time::MAX),
            agent,
            rules: run.rules,
            failed: failed.map(|task| (task.id.clone(), task.min_pass_rate)).collect(),
            oldest_reused: reused.map(|evidence| evidence.started_at).min(),
            is_selective: !has_all_cases && run.trials().any(is_new),
            timeouts: run.trials().filter(|trial| has_timed_out(trial)).count(),
            ..RunFacts::default()
        };
        // A rate over some of the cases does not show the rate over all of them.
        if !facts.failed.is_empty() || (run.is_red_by_own_cases() && has_all_cases) {
            facts.gate = Gate::Red;
        } else if run.gate == Gate::Green && run.shortfall().is_none() {
            facts.add_green(run);
        }
        Some(facts)
    }

    fn add_green(&mut self, run: &Run) {
        let usual = run.tasks.iter().find(|task| task.passed).map(tested);
        let exceptions = run.tasks.iter().filter(|task| Some(tested(task)) != usual);
        self.gate = Gate::Green;
        self.tested = usual;
        self.exceptions = exceptions.map(|task| (task.id.clone(), tested(task))).collect();
        self.executables = tree::executables(&run.files);
    }

    /// Whether the rule for deploy can ever need these facts.
    pub fn matters(&self) -> bool {
        self.gate != Gate::NotScored || self.is_selective || self.timeouts > 0
    }

    pub fn tested(&self, case: &str) -> Tested {
        self.exceptions.get(case).copied().or(self.tested).unwrap_or_default()
    }

    /// "`one`, `two` failed in run 1a2b"
    pub fn failure(&self) -> String {
        if self.failed.is_empty() {
            return format!("run {} was red overall", self.run_id);
        }
        let mut cases: Vec<String> = self.failed.keys().take(5).map(|id| format!("`{id}`")).collect();
        if self.failed.len() > cases.len() {
            cases.push(format!("and {}", text::count(self.failed.len() - cases.len(), "other case")));
        }
        format!("{} failed in run {}", cases.join(", "), self.run_id)
    }
}

fn tested(task: &CaseResult) -> Tested {
    let scored = task.count(Outcome::Passed) + task.count(Outcome::Failed);
    Tested { trials: if task.passed { scored } else { 0 }, min_pass_rate: task.min_pass_rate }
}

fn has_timed_out(trial: &Trial) -> bool {
    let error = trial.evidence.as_ref().and_then(|evidence| evidence.error());
    error.is_some_and(|error| error.kind == ErrorKind::Timeout)
}

/// The failures and timeouts that earlier runs of the same files had, and this green run did not.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct EarlierFailures {
    /// The red runs that no green had cleared before this run, oldest first.
    pub reds: Vec<RunFacts>,
    /// The trials that timed out on this agent since its last fresh green.
    pub timeouts: usize,
    /// If this is set, the run does not allow a deploy. Left out if there is no such case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partly_reused: Option<PartlyReused>,
}

/// A case that failed before an edit of the pack. This run reused some of those trials, and left out the rest.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PartlyReused {
    pub case: String,
    /// The run in which it failed.
    pub run_id: String,
    /// How many trials it had there.
    pub trials: usize,
}

impl PartlyReused {
    /// Ends a sentence that starts with "the run".
    pub fn in_sentence(&self) -> String {
        let PartlyReused { case, run_id, trials } = self;
        format!(
            "reused only some of the {trials} trials with which `{case}` failed in run {run_id}; add --runs {trials} to grade them all"
        )
    }
}

impl EarlierFailures {
    pub fn is_empty(&self) -> bool {
        self.reds.is_empty() && self.timeouts == 0 && self.partly_reused.is_none()
    }

    /// Adds the earlier failures that another shard of the run recorded.
    pub fn merge(&mut self, other: EarlierFailures) {
        self.timeouts = self.timeouts.max(other.timeouts);
        self.partly_reused = self.partly_reused.take().or(other.partly_reused);
        for red in other.reds {
            if self.reds.iter().all(|known| known.run_id != red.run_id) {
                self.reds.push(red);
            }
        }
    }
}
