//! Plans a control and broken copies of its skill, and says which trial a copy needs next.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::arm::{Arm, Role};
use super::configured_pack::ConfiguredPack;
use super::{Options, Plan, Selection, Variant};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::gate::mutation::{catches, is_reliable};
use crate::pack::Skill;
use crate::record::{CaseResult, Mutator, Outcome, Rules, Run, Trial};
use crate::settings::Settings;

/// A skill with one thing broken.
pub struct MutantSkill {
    pub label: String,
    pub kind: Mutator,
    pub skill: Skill,
    /// The positions of the pack's cases, in the order in which to try them.
    pub cases: Vec<usize>,
}

impl Plan {
    /// The first run is the control's, and the rest are the mutants' in order. None is stored.
    pub async fn mutation(
        config: &Config,
        configured: ConfiguredPack,
        mutants: Vec<MutantSkill>,
        selection: &Selection,
        options: Options,
    ) -> Result<Plan> {
        let confirm = options.flags.clone().or(&configured.settings).confirm();
        let control = Variant {
            label: "control".to_owned(),
            // A case that recovers keeps the control green, though it may catch no mutant.
            flags: Settings { confirm: Some(confirm), ..Settings::default() },
            configured,
            notes: Vec::new(),
        };
        let mut plan = Box::pin(Plan::experiment(config, vec![control], selection, options)).await?;
        plan.stores_runs = false;
        let (control, whole) = (plan.arms[0].1.clone(), plan.library.runs[0].clone());
        let tasks: HashMap<usize, &CaseResult> = control.cases.iter().copied().zip(&whole.tasks).collect();
        for MutantSkill { label, kind, skill, mut cases } in mutants {
            cases.retain(|at| {
                tasks.get(at).is_some_and(|task| !task.trials.is_empty()) && control.is_affected_by(*at, kind)
            });
            let first = |at| CaseResult {
                trials: vec![Trial { number: 1, ..Trial::default() }],
                confirmation: None,
                ..CaseResult::clone(tasks[at])
            };
            let mut run = Run {
                rules: Rules { runs: 2, ..Rules::default() },
                tasks: cases.iter().map(first).collect(),
                ..Run::new(&whole.skill, &whole.pack)
            };
            run.scope.arm = Some(label);
            let mut configured = ConfiguredPack::clone(&control.configured);
            configured.pack.skill = skill;
            let arm =
                Arm { configured: Arc::new(configured), role: Role::Mutant(kind), cases, ..control.clone() };
            plan.push(run, vec![arm]);
        }
        Ok(plan)
    }
}

impl Arm {
    /// Whether the agent would come upon this kind of change in a case. It reads no description when the
    /// skill is forced, and nothing else in a case that is only about triggering.
    fn is_affected_by(&self, case: usize, kind: Mutator) -> bool {
        let case = &self.configured.pack.cases[case];
        if kind.is_of_description() {
            !self.input(case, &self.settings(case), 1).forced
        } else {
            case.should_trigger && !case.trigger_only
        }
    }
}

/// Takes from a mutant's run the cases that the control showed to be unfit. If that leaves it none, a
/// case that did not run might have caught it, so it is not scored.
pub fn keep_reliable_cases(run: &mut Run, control: &Run) {
    let fit: HashSet<&String> =
        control.tasks.iter().filter(|task| is_reliable(task)).map(|task| &task.id).collect();
    let none_fit = run.tasks.iter().all(|task| !fit.contains(&task.id));
    for task in run.tasks.iter_mut().filter(|task| !fit.contains(&task.id)) {
        let error = Error::invalid("every case that could catch it is free to fail on the unchanged skill")
            .hint("add a case that passes every time");
        task.trials = none_fit.then(|| Trial::unscored(1, error)).into_iter().collect();
    }
}

/// What a mutant's run needs after a trial of one of its tasks.
pub enum Next {
    /// A second trial of that task, which has been opened.
    Confirm,
    Continue,
    Stop,
}

pub fn next(task: &mut CaseResult, kind: Mutator) -> Next {
    if matches!(&task.trials[..], [only] if only.outcome == Outcome::Failed) {
        task.trials.push(Trial { number: 2, ..Trial::default() });
        Next::Confirm
    } else if catches(task, kind) {
        Next::Stop
    } else {
        Next::Continue
    }
}
