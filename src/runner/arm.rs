//! An arm: one pack under one set of conditions. Each arm of a plan becomes one run.

use std::sync::Arc;
use std::time::Duration;

use super::configured_pack::{ConfiguredPack, rules};
use super::simulated_user::UserModel;
use crate::agent::{self, Agent, TrialInput};
use crate::config::Keys;
use crate::error::{Error, Result};
use crate::judge::ContextBudget;
use crate::pack::{Case, Skill};
use crate::record::{CaseResult, Mutator, Run, Trial};
use crate::settings::{Harness, MAX_QUESTIONS, Question, Settings};
use crate::store::Store;
use crate::workspace::Environment;
use crate::{files, gate, text};

const MAX_SKILL_TEXT: usize = 128 << 10;

/// Where an arm's evidence comes from.
#[derive(Clone)]
pub enum Source {
    Agent(Arc<Agent>),
    /// An earlier run, whose evidence is graded again.
    Stored(Arc<Run>),
    /// The agent cannot be used. Only a dry run gets this far.
    Missing,
}

/// What an arm is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It runs the skill as it is, and fills each task's `trials`.
    Own,
    /// It runs without the skill, and fills each task's `baseline`.
    Baseline,
    /// After the verdict, it runs the failed cases with the skill forced, and fills each task's `forced`.
    Forced,
    /// If the control is green, it runs one trial at a time until the mutant is caught.
    Mutant(Mutator),
    /// For `--against`: it runs cases as they were at the base on the current skill, in a run that is not stored.
    AsItWas,
    /// For `--against`: it runs those cases on the skill as it was at the base.
    AtBase,
}

#[derive(Clone)]
pub struct Arm {
    pub configured: Arc<ConfiguredPack>,
    pub role: Role,
    /// It shares no evidence with `skillgate check`. See [`super::Plan::apart_from_gate`].
    pub has_separate_evidence: bool,
    /// Other skills to stage.
    pub neighbours: Vec<Arc<Skill>>,
    pub flags: Settings,
    pub source: Source,
    pub harness: Harness,
    /// For each task of the run, the position of its case in the pack.
    pub cases: Vec<usize>,
    /// The environment of verifiers, which get none of the agent's variables.
    pub environment: Environment,
    /// The source of the values of the variables that a case names.
    pub keys: Arc<Keys>,
    /// What the judge can be shown, if there is one.
    pub judge_budget: Option<ContextBudget>,
    /// The simulated user, or why there is none. `None` if no case needs one, or no agent will run.
    pub user_model: Option<Result<Arc<UserModel>>>,
}

impl Arm {
    pub fn case(&self, task: usize) -> &Case {
        &self.configured.pack.cases[self.cases[task]]
    }

    pub fn selected_cases(&self) -> impl Iterator<Item = &Case> {
        self.cases.iter().map(|at| &self.configured.pack.cases[*at])
    }

    /// False when stored evidence is graded again.
    pub fn starts_agent(&self) -> bool {
        !matches!(self.source, Source::Stored(_))
    }

    /// The settings of the pack, with the flags applied.
    pub fn pack_settings(&self) -> Settings {
        self.flags.clone().or(&self.configured.settings)
    }

    /// The trials of a task that this arm fills.
    pub fn trials<'t>(&self, task: &'t CaseResult) -> &'t [Trial] {
        match self.role {
            Role::Own | Role::Mutant(_) | Role::AsItWas | Role::AtBase => &task.trials,
            Role::Baseline => &task.baseline,
            Role::Forced => &task.forced,
        }
    }

    pub fn trials_mut<'t>(&self, task: &'t mut CaseResult) -> &'t mut [Trial] {
        match self.role {
            Role::Own | Role::Mutant(_) | Role::AsItWas | Role::AtBase => &mut task.trials,
            Role::Baseline => &mut task.baseline,
            Role::Forced => &mut task.forced,
        }
    }

    pub fn settings(&self, case: &Case) -> Settings {
        self.configured.settings_of(case, &self.flags)
    }

    pub fn input<'a>(&'a self, case: &'a Case, settings: &Settings, number: u32) -> TrialInput<'a> {
        TrialInput {
            pack: &self.configured.pack,
            skill: (self.role != Role::Baseline).then_some(&self.configured.pack.skill),
            case,
            number,
            baseline: self.role == Role::Baseline,
            neighbours: &self.neighbours,
            plugin: agent::staged_plugin(self.harness, &self.configured.pack),
            forced: match self.role {
                Role::Own | Role::Mutant(_) | Role::AsItWas | Role::AtBase => {
                    self.configured.is_forced(case, settings)
                }
                Role::Baseline => false,
                Role::Forced => true,
            },
            network: settings.network.unwrap_or(false),
            variables: self.variables(case),
            subagents: settings.subagents.unwrap_or(true),
            user_model: self.user_model(case).map(UserModel::identity),
            timeout: Duration::from_secs(settings.timeout()),
            max_steps: settings.budgets.max_steps,
        }
    }

    /// The salt for the reuse keys of its evidence.
    pub fn salt(&self, store: &Store) -> Result<String> {
        Ok(self.with_suffix(store.salt()?))
    }

    /// The name under which the time and the cost of a case's trials are stored.
    pub fn cost_label(&self, case: &Case) -> String {
        self.with_suffix(case.id.clone())
    }

    fn with_suffix(&self, name: String) -> String {
        if self.has_separate_evidence { name + " apart" } else { name }
    }

    /// Marks the trials of each case that has an obstacle as not scored.
    pub fn mark_obstructed_trials(&self, run: &mut Run) {
        for (at, task) in run.tasks.iter_mut().enumerate() {
            let Some(obstacle) = self.obstacle(self.case(at)) else { continue };
            for trial in self.trials_mut(task) {
                *trial = Trial::unscored(trial.number, obstacle.error.clone());
            }
        }
    }

    /// The run before any of its trials has started.
    pub fn blank_run(&self) -> Result<Run> {
        let ConfiguredPack { pack, path, warnings, .. } = &*self.configured;
        let settings = self.pack_settings();
        let mut run = Run {
            cases_file: pack.eval_files.iter().find(|file| file.cases > 0).map(|file| file.place.clone()),
            rules: rules(&settings),
            warnings: warnings.clone(),
            files: pack.manifest()?,
            skill_text: text::shorten(&pack.skill.text, MAX_SKILL_TEXT).into_owned(),
            digest: Some(self.configured.digest()?),
            ..Run::new(&pack.skill.name, path)
        };
        run.scope.eval_file.clone_from(&self.configured.eval_file);
        run.scope.lowered = self.configured.lowered_by(&self.flags);
        for case in self.selected_cases() {
            let asked = case.all_assertions().count()
                + Question::built_in().len()
                + settings.judge.extra_count()
                + case.judge.extra_count();
            if asked > MAX_QUESTIONS {
                let at = format!("{}:{}", files::shown(&pack.root.join(&case.file)), case.line);
                return Err(Error::invalid(format!(
                    "{at}: this case has {asked} questions for the judge, over the limit of {MAX_QUESTIONS}"
                ))
                .hint("split it into two cases"));
            }
            let cause = skip_cause(case, self.harness).map(str::to_owned);
            let runs = if cause.is_some() { 0 } else { run.rules.runs };
            run.tasks.push(CaseResult {
                id: case.id.clone(),
                prompt: case.prompt.clone(),
                later_prompts: case.prompts().skip(1).map(str::to_owned).collect(),
                simulated_user: case.user.is_some(),
                cause,
                file: Some(case.file.clone()),
                line: case.line,
                tags: case.tags.clone(),
                should_trigger: case.should_trigger,
                trigger_only: case.trigger_only,
                draft: case.draft,
                unread_keys: case.unread_keys.iter().cloned().collect(),
                min_pass_rate: case.min_pass_rate.unwrap_or(settings.floor()),
                confirmation: gate::confirmation(run.rules.confirm, case.min_pass_rate),
                trials: (1..=runs).map(Trial::pending).collect(),
                ..CaseResult::default()
            });
        }
        Ok(run)
    }
}

/// Why a case is not run at all.
pub fn skip_cause(case: &Case, harness: Harness) -> Option<&'static str> {
    let has_model = harness != Harness::Script;
    if case.draft {
        Some("it is a draft")
    } else if !has_model && (!case.should_trigger || case.trigger_only) {
        Some("it tests triggering, which needs a model")
    } else if !has_model && case.entry.is_none() {
        Some("it has no `entry` script, so it needs a model")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drafts_and_cases_that_need_a_model_are_skipped() {
        let positive = || Case { should_trigger: true, ..Case::default() };
        let triggering = Some("it tests triggering, which needs a model");
        for (case, harness, expected) in [
            (positive(), Harness::Claude, None),
            (Case { should_trigger: false, ..positive() }, Harness::Claude, None),
            (Case { draft: true, ..positive() }, Harness::Claude, Some("it is a draft")),
            (Case { draft: true, ..positive() }, Harness::Script, Some("it is a draft")),
            (Case { should_trigger: false, ..positive() }, Harness::Script, triggering),
            (Case { trigger_only: true, ..positive() }, Harness::Script, triggering),
            (positive(), Harness::Script, Some("it has no `entry` script, so it needs a model")),
            (Case { entry: Some("run.sh".to_owned()), ..positive() }, Harness::Script, None),
        ] {
            assert_eq!(skip_cause(&case, harness), expected, "{case:?}");
        }
    }
}
