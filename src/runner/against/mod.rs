//! Plans the arms of `--against`. They run after the pack's own trials, whose results decide which of their
//! cases are needed.
//!
//! The base's cases run on the current skill and on the base's skill, so a deleted case still counts.

mod base;
mod definition;
mod moves;
mod pairing;

use std::sync::Arc;

use super::arm::{Arm, Role, Source};
use super::{ConfiguredPack, Plan, Selection};
use crate::agent::Agents;
use crate::error::{Error, Result};
use crate::pack::{Plugin, Skill};
use crate::record::{CaseEdit, Confirmation, Run, Setup, Trial};
use crate::settings::Harness;
use crate::{files, gate};

use base::Earlier;
pub use base::{Base, Compared};

/// The value of `confirm` for a failure at a base whose own settings give each case only one trial.
pub const BASE_CONFIRM: u32 = 2;

/// The arms that fill one run's `against`.
pub struct BaseArms {
    /// The position of that run.
    pub run: usize,
    /// For each of its compared cases, the position of the task in the two arms below.
    tasks: Vec<Option<usize>>,
    pub at_base: WaitingArm,
    /// `None` if the skill is as it was at the base, since `at_base` would then be the same arm.
    pub as_it_was: Option<WaitingArm>,
    /// The extra trials for a case that fails at the base. A failure by chance must not excuse a real one.
    pub confirmation: Option<Confirmation>,
}

/// An arm for the cases of the base, and a run in which none of their trials has started.
pub struct WaitingArm {
    run: Run,
    arm: Arm,
}

impl WaitingArm {
    /// Whether it runs with no model and no judge.
    pub fn is_free(&self) -> bool {
        self.arm.harness == Harness::Script && self.arm.judge_budget.is_none()
    }
}

impl BaseArms {
    pub fn arms(&self) -> impl Iterator<Item = &Arm> {
        self.as_it_was.iter().chain([&self.at_base]).map(|waiting| &waiting.arm)
    }

    /// `waiting`, narrowed to the compared cases at these positions. None of those may be new.
    pub fn narrow(&self, waiting: &WaitingArm, cases: &[usize]) -> (Run, Arm) {
        let positions: Vec<usize> = cases.iter().filter_map(|at| self.tasks[*at]).collect();
        let tasks = positions.iter().map(|at| waiting.run.tasks[*at].clone()).collect();
        let cases = positions.iter().map(|at| waiting.arm.cases[*at]).collect();
        (Run { tasks, ..waiting.run.clone() }, Arm { cases, ..waiting.arm.clone() })
    }

    /// The positions of the compared cases that may have become easier. Their old versions always run.
    pub fn weakened(&self, run: &Run) -> Vec<usize> {
        if self.as_it_was.is_none() {
            return Vec::new();
        }
        let cases = run.against.iter().flat_map(|against| &against.cases).enumerate();
        cases.filter(|(_, case)| case.edit.may_weaken()).map(|(at, _)| at).collect()
    }
}

impl Plan {
    /// Gives `run` its `against`, and plans the arms that fill it. The run is the next to be pushed.
    /// `has_first` is true in the shard that has the first case of the pack. It also gets the removed cases.
    pub(super) async fn add_base_arms(
        &mut self,
        compared: Compared,
        has_first: bool,
        run: &mut Run,
        own: &Arm,
        agents: &mut Agents<'_>,
    ) -> Result<()> {
        let Compared { mut against, mut pairs, earlier, note } = compared;
        pairs.retain(|pair| pair.now.map_or(has_first, |now| own.cases.binary_search(&now).is_ok()));
        let cases: Vec<usize> = pairs.iter().filter_map(|pair| pair.before).collect();
        let mut positions = 0..;
        let tasks = pairs.iter().map(|pair| pair.before.and_then(|_| positions.next())).collect();
        against.cases = pairs.into_iter().map(|pair| pair.case).collect();
        let has_old_case = against.cases.iter().any(|case| case.edit != CaseEdit::New);
        run.against = Some(against);
        run.notes.extend(note);
        if !has_old_case {
            return Ok(());
        }
        let Some(earlier) = earlier else { return Ok(()) };

        let (mixed, plugin_error) = with_current_skill(&earlier, &own.configured);
        let Earlier { configured, neighbours, rebuild_error, .. } = earlier;
        let is_same_skill = rebuild_error.is_none()
            && plugin_error.is_none()
            && staged_digest(&configured, &neighbours)? == staged_digest(&mixed, &own.neighbours)?;
        let mut as_it_was = None;
        // If every case was removed, the verdict depends on the old cases alone.
        if !is_same_skill || run.tasks.is_empty() {
            let (configured, cases) = (Arc::new(mixed), cases.clone());
            let arm = Arm { configured, role: Role::AsItWas, cases, ..own.clone() };
            as_it_was = Some(self.prepare(arm, plugin_error, agents).await?);
        }
        let arm =
            Arm { configured: Arc::new(configured), role: Role::AtBase, cases, neighbours, ..own.clone() };
        let at_base = self.prepare(arm, rebuild_error, agents).await?;

        // A pack whose cases are all gone has no agent of its own.
        if let (None, Some(waiting)) = (&run.setup, &as_it_was) {
            run.setup.clone_from(&waiting.run.setup);
        }
        if self.options.dry_run {
            run.notes.push(
                "--against would run each failing case at the base, which is not counted here.".to_owned(),
            );
        }
        let agent = |run: &Run| run.setup.as_ref().map(Setup::agent);
        // With the same skill and agent, extra trials could only blame the change for a failure by chance.
        let is_unchanged = is_same_skill && agent(run) == agent(&at_base.run);
        let mut confirmation = None;
        if at_base.run.rules.runs == 1 && !is_unchanged {
            confirmation = gate::confirmation(BASE_CONFIRM, None);
        }
        let run = self.library.runs.len();
        self.base_arms.push(BaseArms { run, tasks, at_base, as_it_was, confirmation });
        Ok(())
    }

    /// Gives an arm the agent that its own settings name. If it cannot start, its trials are not scored, and
    /// that matters only if the verdict needs them.
    async fn prepare(
        &mut self,
        arm: Arm,
        known_error: Option<Error>,
        agents: &mut Agents<'_>,
    ) -> Result<WaitingArm> {
        let (configured, selection) = (ConfiguredPack::clone(&arm.configured), Selection::default());
        let started = match known_error {
            Some(error) => Err(error),
            None => self.arm(configured, arm.flags.clone(), arm.cases.clone(), &selection, agents).await,
        };
        match started {
            Ok((mut run, started)) => {
                let arm = Arm { role: arm.role, neighbours: arm.neighbours, ..started };
                arm.mark_obstructed_trials(&mut run);
                Ok(WaitingArm { run, arm })
            }
            Err(error) => {
                let settings = arm.pack_settings();
                let arm =
                    Arm { source: Source::Missing, harness: settings.harness.unwrap_or_default(), ..arm };
                let mut run = arm.blank_run()?;
                for trial in run.tasks.iter_mut().flat_map(|task| &mut task.trials) {
                    *trial = Trial::unscored(trial.number, error.clone());
                }
                Ok(WaitingArm { run, arm })
            }
        }
    }
}

/// A digest of all that is under test: the skill, its plugin, and the skills beside it.
fn staged_digest(configured: &ConfiguredPack, neighbours: &[Arc<Skill>]) -> Result<String> {
    let pack = &configured.pack;
    let needed: Vec<_> = pack.cases.iter().map(|case| &case.surroundings.skills).collect();
    files::digest_of(&(&pack.skill, &pack.plugin, needed, neighbours))
}

/// Combines the current skill with the evals and settings of the base. The error says why its plugin cannot be
/// staged.
fn with_current_skill(earlier: &Earlier, current: &ConfiguredPack) -> (ConfiguredPack, Option<Error>) {
    let mut mixed = earlier.configured.clone();
    mixed.pack.root.clone_from(&current.pack.root);
    mixed.pack.skill = current.pack.skill.clone();
    // If the skill had to load by itself at the base, it still has to.
    mixed.pack.skill.manual_only &= earlier.configured.pack.skill.manual_only;
    for (name, skill) in mixed.pack.cases.iter_mut().flat_map(|case| &mut case.surroundings.skills) {
        if let Some(now) = earlier.needed_now.get(name) {
            *skill = Arc::clone(now);
        }
    }
    match Plugin::of(&current.pack, &mixed.settings) {
        Ok(plugin) => {
            mixed.pack.plugin = plugin.map(Arc::new);
            (mixed, None)
        }
        Err(error) => (mixed, Some(error)),
    }
}
