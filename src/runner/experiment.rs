//! Plans arms that differ in one thing, so that they can be compared.

use super::arm::{Arm, Role};
use super::configured_pack::ConfiguredPack;
use super::neighbours::Neighbourhood;
use super::{Options, Plan, Selection};
use crate::agent::Agents;
use crate::config::{Config, Keys};
use crate::error::{Error, Result};
use crate::gate;
use crate::record::{Run, Trial};
use crate::settings::{Harness, Settings};

/// One arm of an experiment.
pub struct Variant {
    pub label: String,
    pub configured: ConfiguredPack,
    /// These override the user's flags. `confirm` is off unless it is set here, because arms are compared on
    /// the same number of trials.
    pub flags: Settings,
    pub notes: Vec<String>,
}

impl Plan {
    /// If any arm cannot start, none does, because the cost of the others would be wasted.
    pub async fn experiment(
        config: &Config,
        variants: Vec<Variant>,
        selection: &Selection,
        mut options: Options,
    ) -> Result<Plan> {
        options.flags.check_flags()?;
        selection.check_names_in(variants.iter().map(|variant| &variant.configured))?;
        let confirm = options.flags.confirm.take().unwrap_or(0);
        let keys = Keys::load(config)?;
        let neighbourhood = options.neighbours.as_deref().map(Neighbourhood::read).transpose()?;
        let (mut plan, mut agents) = (Plan::new(&keys, options), Agents::new(config, &keys));
        for Variant { label, configured, mut flags, mut notes } in variants {
            if flags.confirm.is_none() && confirm > 0 {
                notes.push(
                    "A comparison does not use --confirm. To repeat its trials, use --runs.".to_owned(),
                );
            }
            flags.confirm.get_or_insert(0);
            plan.settings = plan.options.flags.clone().or(&configured.settings);
            let flags = flags.or(&plan.options.flags);
            let cases = configured.select(&selection.cases, &selection.tags);
            let (mut run, mut arm) = plan.arm(configured, flags, cases, selection, &mut agents).await?;
            run.scope.arm = Some(label);
            run.notes.extend(notes);
            if let Some(neighbourhood) = &neighbourhood {
                arm.neighbours = neighbourhood.of(&arm.configured.pack, &mut run.notes);
                run.scope.neighbours = arm.neighbours.iter().map(|skill| skill.name.clone()).collect();
            }
            let baseline = plan.options.baseline.then(|| arm.without_skill(&mut run)).transpose()?;
            plan.push(run, [arm].into_iter().chain(baseline).collect());
        }
        Ok(plan)
    }

    /// Keeps this plan out of the gate. It is for trials from which the best cases or descriptions are
    /// picked. The runs are not stored, and `check` does not reuse the evidence, so they neither allow nor
    /// block a deploy.
    pub fn apart_from_gate(mut self) -> Plan {
        self.stores_runs = false;
        for (_, arm) in &mut self.arms {
            arm.has_separate_evidence = true;
        }
        self
    }
}

impl Arm {
    /// Adds forced trials to each failed case in which the skill was not forced already.
    pub(super) fn open_forced(&self, run: &mut Run) {
        for (at, task) in run.tasks.iter_mut().enumerate().filter(|(_, task)| gate::needs_diagnosis(task)) {
            let case = self.case(at);
            if !case.trigger_only && !self.configured.is_forced(case, &self.settings(case)) {
                task.forced = (1..=run.rules.runs).map(Trial::pending).collect();
            }
        }
    }

    /// The same arm without the skill. This adds its trials to `run`.
    ///
    /// Only the arm with the skill can fail for ignoring its instructions, so the lift may be too low.
    pub(super) fn without_skill(&self, run: &mut Run) -> Result<Arm> {
        if self.harness == Harness::Script {
            return Err(Error::invalid(
                "a baseline needs a model, since without the skill there is no script to run",
            )
            .hint("leave out --offline and --harness script, or leave out --baseline")
            .ui_hint("under “Run with”, choose an agent"));
        }
        for task in run.tasks.iter_mut().filter(|task| task.should_trigger && !task.trigger_only) {
            task.baseline = task.trials.iter().map(|trial| Trial::pending(trial.number)).collect();
        }
        run.rules.baseline = true;
        Ok(Arm { role: Role::Baseline, ..self.clone() })
    }
}
