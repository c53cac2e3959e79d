//! Works out what a run will do, before anything is spent.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::against::{Base, BaseArms, Compared};
use super::arm::{self, Arm, Role, Source};
use super::configured_pack::ConfiguredPack;
use super::neighbours::Neighbourhood;
use super::selection::{Candidate, Selection};
use super::shards::Split;
use super::simulated_user::UserModel;
use crate::agent::{Agent, Agents};
use crate::config::{Config, JudgeRole, Keys, Provider};
use crate::error::{Error, Result};
use crate::judge::Judge;
use crate::record::{Library, Run, SCHEMA, Setup};
use crate::secrets::Secrets;
use crate::settings::{Harness, Settings};
use crate::workspace::{self, Environment};
use crate::{files, pack, text};

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub flags: Settings,
    pub no_judge: bool,
    pub fresh: bool,
    pub early_stop: bool,
    pub fail_fast: bool,
    pub baseline: bool,
    pub min_lift: Option<f64>,
    pub diagnose: bool,
    /// Under `--against`, a case as it was at the base does not block.
    pub accept_case_changes: bool,
    pub require_evals: bool,
    /// A library whose skills are staged too.
    pub neighbours: Option<PathBuf>,
    pub keep_workspaces: bool,
    pub verbose: bool,
    /// A missing agent or judge is then noted, and is no error.
    pub dry_run: bool,
    /// What the command has used before this plan. It counts towards the limits.
    pub earlier: Option<super::Totals>,
}

pub struct Plan {
    /// The result so far: for each selected pack, a run with trials that have not started, or with its error.
    pub(super) library: Library,
    /// Each arm, with the position of its run.
    pub(super) arms: Vec<(usize, Arm)>,
    pub(super) candidates: Vec<Candidate>,
    /// The copy of the base under `--against`. The files of `base_arms` exist as long as this does.
    pub(super) base: Option<Arc<Base>>,
    pub(super) base_arms: Vec<BaseArms>,
    pub(super) judge: Option<Judge>,
    pub(super) secrets: Secrets,
    /// The settings that apply across packs: jobs, and the limits on spending and time.
    pub(super) settings: Settings,
    pub(super) options: Options,
    /// If this is false, only the evidence of the runs is stored.
    pub(super) stores_runs: bool,
}

impl Plan {
    /// Plans a run of the pack or library at `path`. An error in one pack is recorded in the run of that
    /// pack.
    pub async fn check(
        config: &Config,
        path: &Path,
        selection: &Selection,
        options: Options,
    ) -> Result<Plan> {
        options.flags.check_flags()?;
        let keys = Keys::load(config)?;
        let mut found = selection.find(config, path, &options.flags).await?;
        if let Some(neighbours) = &options.neighbours {
            found.select_all_if_a_neighbour_changed(neighbours);
        }
        let base = Base::copy(config, selection, &mut found, &options).await?.map(Arc::new);
        let mut plan = Plan { base: base.clone(), ..Plan::new(&keys, options) };
        plan.record_changed_skills(config, &found).await?;
        plan.candidates = found.candidates;
        plan.library.path = config.pack_path(&found.root);
        plan.library.selection = found.scope;

        let chosen = plan.candidates.iter().filter(|candidate| candidate.selected);
        let load = |folder| match &base {
            Some(base) => base.load_current(config, folder),
            None => ConfiguredPack::with_cases(config, folder, found.eval_file.as_deref()),
        };
        let configured_packs: Vec<_> =
            chosen.map(|candidate| (candidate.clone(), load(&candidate.folder))).collect();
        selection.check_names(config, &plan.candidates, &configured_packs)?;
        let shared = match &configured_packs[..] {
            [(_, Ok(configured))] if found.single => Ok(configured.settings.clone()),
            _ => config.settings(&found.root).map(|(settings, _)| settings),
        };
        plan.settings = plan.options.flags.clone().or(&shared.unwrap_or_default());

        let neighbourhood = plan.options.neighbours.as_deref().map(Neighbourhood::read).transpose()?;
        let mut agents = Agents::new(config, &keys);
        let mut split = Split::new(selection.shard);
        if let Some(base) = &base {
            split.include(format!("{} {}", base.changes.base, plan.options.accept_case_changes));
        }
        for (candidate, configured) in configured_packs {
            let name = match &configured {
                Ok(configured) => configured.pack.skill.name.clone(),
                Err(_) => pack::folder_name(&candidate.folder),
            };
            let added = match configured {
                Ok(configured) => {
                    Box::pin(plan.add(configured, selection, neighbourhood.as_ref(), &mut split, &mut agents))
                        .await
                }
                Err(error) => Err(error),
            };
            match added {
                Ok(None) => {}
                Ok(Some(reason)) => plan.leave_out(&candidate.pack, reason),
                Err(error) => plan.library.runs.push(Run::refused(&name, &candidate.pack, error)),
            }
        }
        let names = |keep: fn(&Candidate) -> bool| {
            plan.candidates.iter().filter(|one| keep(one)).map(|one| one.pack.clone()).collect()
        };
        let mut without_evals: Vec<String> = names(|candidate| !candidate.has_evals);
        without_evals.retain(|pack| plan.library.runs.iter().all(|run| run.pack != *pack));
        plan.library = Library {
            without_evals,
            not_selected: names(|candidate| candidate.has_evals && !candidate.selected),
            nothing_selected: selection.shard.is_some() || selection.is_by_change(),
            shard: selection.shard,
            split_digest: split.digest()?,
            ..plan.library
        };
        for run in &mut plan.library.runs {
            run.scope.split_digest.clone_from(&plan.library.split_digest);
        }
        // The document of one pack is its run.
        match &mut plan.library.runs[..] {
            [run] if found.single => run.unrun_evals = found.unrun_evals,
            _ => plan.library.unrun_evals = found.unrun_evals,
        }
        plan.record_conditions(&split.settings, &keys)?;
        if plan.candidates.iter().all(|candidate| !candidate.has_evals) {
            let (root, found) = (files::shown(&found.root), plan.library.without_evals.join(", "));
            let message = format!("no pack below {root} has evals (found {})", text::one_line(&found, 300));
            let hint =
                "add evals/cases.yaml to a skill; to get an example, run `skillgate example json-response`";
            plan.library = Library { error: Some(Error::invalid(message).hint(hint)), ..plan.library };
            return Ok(plan);
        }
        if plan.library.runs.is_empty() && !plan.library.nothing_selected {
            return Err(
                Error::invalid("no case has both that id and that tag").hint("leave out --case or --tag")
            );
        }
        Ok(plan)
    }

    pub(super) fn new(keys: &Keys, options: Options) -> Plan {
        Plan {
            library: Library { schema: SCHEMA, ..Library::default() },
            arms: Vec::new(),
            candidates: Vec::new(),
            base: None,
            base_arms: Vec::new(),
            judge: None,
            secrets: keys.secrets(),
            settings: Settings::default(),
            options,
            stores_runs: true,
        }
    }

    /// The keys to mask, those of its agents too.
    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// The result before any trial has started, for telling the user what is about to happen.
    pub fn outline(&self) -> &Library {
        &self.library
    }

    /// Adds an arm for a pack, or gives the reason why none of its cases is selected.
    async fn add(
        &mut self,
        configured: ConfiguredPack,
        selection: &Selection,
        neighbourhood: Option<&Neighbourhood>,
        split: &mut Split,
        agents: &mut Agents<'_>,
    ) -> Result<Option<&'static str>> {
        let flags = self.options.flags.clone();
        let wanted = flags.harness.or(configured.settings.harness).unwrap_or_default();
        let mut cases = configured.select(&selection.cases, &selection.tags);
        let compared = self.base.as_ref().map(|base| base.compare(&configured, selection, &self.options));
        let compared = compared.transpose()?;
        let has_none = cases.is_empty() && compared.as_ref().is_none_or(Compared::is_empty);
        if has_none && !(selection.cases.is_empty() && selection.tags.is_empty()) {
            return Ok(Some("none of its cases has that id or tag"));
        }
        let runnable = |at: &usize| arm::skip_cause(&configured.pack.cases[*at], wanted).is_none();
        let has_first = split.owns_next();
        if !split.keep(&configured, &mut cases, runnable)? {
            return Ok(Some("its cases belong to other shards"));
        }
        let (mut run, mut arm) = self.arm(configured, flags, cases, selection, agents).await?;
        let has_model = arm.harness != Harness::Script;
        if !has_model && (self.options.diagnose || neighbourhood.is_some()) {
            run.notes.push("This run uses no model, so --diagnose and --neighbours do nothing.".to_owned());
        } else if let Some(neighbourhood) = neighbourhood {
            arm.neighbours = neighbourhood.of(&arm.configured.pack, &mut run.notes);
            run.scope.neighbours = arm.neighbours.iter().map(|skill| skill.name.clone()).collect();
        }
        if let Some(compared) = compared {
            Box::pin(self.add_base_arms(compared, has_first, &mut run, &arm, agents)).await?;
        }
        let forced = (self.options.diagnose && has_model).then(|| Arm { role: Role::Forced, ..arm.clone() });
        if forced.is_some() && self.options.dry_run {
            run.notes.push(
                "--diagnose would run each failed positive case again, which is not counted here.".to_owned(),
            );
        }
        let baseline = self.options.baseline.then(|| arm.without_skill(&mut run)).transpose()?;
        run.rules.min_lift = self.options.min_lift;
        self.push(run, [arm].into_iter().chain(baseline).chain(forced).collect());
        Ok(None)
    }

    /// An arm for these cases of a pack, with its agent and judge ready, and the run that it is to fill.
    pub(super) async fn arm(
        &mut self,
        configured: ConfiguredPack,
        flags: Settings,
        cases: Vec<usize>,
        selection: &Selection,
        agents: &mut Agents<'_>,
    ) -> Result<(Run, Arm)> {
        let settings = flags.clone().or(&configured.settings);
        let wanted = settings.harness.unwrap_or_default();
        let (config, keys) = (agents.config, agents.keys);
        config.check_listed(keys, &flags, &configured.with_all_listed(&settings))?;
        let mut notes = Vec::new();
        let mut source = Source::Missing;
        // With nothing to run, that is the error to report, not a missing agent.
        if cases.iter().any(|at| arm::skip_cause(&configured.pack.cases[*at], wanted).is_none()) {
            self.note_in_dry_run(workspace::check_place(config, &configured.pack.root), &mut notes)?;
            let triggers_only = cases.iter().all(|at| configured.pack.cases[*at].trigger_only);
            let loaded = self.load_judge(agents, wanted != Harness::Script && !triggers_only).await;
            self.note_in_dry_run(loaded, &mut notes)?;
            let agent = Agent::new(agents, &configured.pack, &settings, &mut self.secrets).await;
            if let Some(agent) = self.note_in_dry_run(agent, &mut notes)? {
                source = Source::Agent(Arc::new(agent));
            }
        }
        let agent = if let Source::Agent(agent) = &source { Some(agent) } else { None };
        notes.extend(agent.iter().flat_map(|agent| agent.notes.clone()));
        let command = settings.command.as_deref().map(crate::gate::clearance::command_digest);
        let setup = agent.map(|agent| {
            self.with_judge(Setup {
                harness: agent.harness,
                agent_version: agent.version.clone(),
                model: agent.model.clone(),
                reasoning_effort: agent.effort.clone(),
                sandbox: agent.sandbox,
                seed: settings.seed.unwrap_or(0),
                judge: None,
                second_judge: None,
                uncalibrated: false,
                command_digest: if agent.harness == Harness::Command { command } else { None },
            })
        });
        let harness = agent.map_or(wanted, |agent| agent.harness);
        let mut user_model = None;
        if agent.is_some() && cases.iter().any(|at| configured.pack.cases[*at].user.is_some()) {
            let chosen = Box::pin(UserModel::choose(&settings, harness, self.judge.as_ref(), agents)).await;
            user_model = Some(chosen.map(Arc::new));
        }
        let arm = Arm {
            user_model,
            environment: Environment::new(config, keys, &settings.env),
            keys: Arc::new(keys.clone()),
            judge_budget: self.judge.as_ref().map(Judge::budget),
            configured: Arc::new(configured),
            role: Role::Own,
            has_separate_evidence: false,
            neighbours: Vec::new(),
            flags,
            source,
            harness,
            cases,
        };
        notes.extend(arm.notes_on_surroundings());
        for case in arm.configured.pack.cases.iter().filter(|case| !case.surroundings.env.is_empty()) {
            arm.environment.with(&arm.variables(case)).add_secrets_to(&mut self.secrets);
        }
        let mut run = Run { setup, notes, ..arm.blank_run()? };
        run.scope.cases.clone_from(&selection.cases);
        run.scope.tags.clone_from(&selection.tags);
        run.scope.shard = selection.shard;
        Ok((run, arm))
    }

    /// Adds a run, and the arms that fill it.
    pub(super) fn push(&mut self, mut run: Run, arms: Vec<Arm>) {
        for arm in arms {
            arm.mark_obstructed_trials(&mut run);
            self.arms.push((self.library.runs.len(), arm));
        }
        self.library.runs.push(run);
    }

    /// In a dry run, turns an error into a note.
    fn note_in_dry_run<T>(&self, result: Result<T>, notes: &mut Vec<String>) -> Result<Option<T>> {
        match result {
            Err(error) if self.options.dry_run => {
                notes.push(format!("A real run would stop here: {error}."));
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    pub(super) async fn load_judge(&mut self, agents: &mut Agents<'_>, required: bool) -> Result<()> {
        let (config, keys) = (agents.config, agents.keys);
        if self.judge.is_some() || self.options.no_judge {
            return Ok(());
        }
        match Provider::selected(config, keys, JudgeRole::First)? {
            Some(first) => {
                let second = Provider::selected(config, keys, JudgeRole::Second)?;
                self.judge = Some(Judge::new(first, second, self.options.verbose, agents).await?)
            }
            None if required => return Err(Provider::none_selected()),
            None => {}
        }
        Ok(())
    }

    pub(super) fn with_judge(&self, setup: Setup) -> Setup {
        let judge = self.judge.as_ref();
        Setup {
            judge: judge.map(|judge| judge.first.label()),
            second_judge: judge.and_then(|judge| judge.second.as_ref()).map(Provider::label),
            uncalibrated: judge.is_some_and(Judge::is_uncalibrated),
            ..setup
        }
    }

    fn leave_out(&mut self, pack: &str, reason: &str) {
        for candidate in self.candidates.iter_mut().filter(|candidate| candidate.pack == pack) {
            (candidate.selected, candidate.reason) = (false, reason.to_owned());
        }
    }
}
