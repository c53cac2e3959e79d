//! Plans a control and broken copies of its skill, and says which trial a copy needs next.
//!
//! The judge reads the mutant's SKILL.md, as it would after a real edit. So its general question about
//! following the instructions catches no mutant. Only a code check, a golden file or an assertion does.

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
                trials: vec![Trial::pending(1)],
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
    /// Whether this kind of change can affect a case. The agent reads no description when the skill is
    /// forced, and only the description in a case that tests triggering.
    fn is_affected_by(&self, case: usize, kind: Mutator) -> bool {
        let case = &self.configured.pack.cases[case];
        if kind.is_of_description() {
            !self.input(case, &self.settings(case), 1).forced
        } else {
            case.should_trigger && !case.trigger_only
        }
    }
}

/// Removes from a mutant's run the trials of the cases that were not reliable in the control. If no case is
/// left, the mutant is not scored, because one of those cases might have caught it.
pub fn keep_reliable_cases(run: &mut Run, control: &Run) {
    let reliable_tasks = control.tasks.iter().filter(|task| is_reliable(task));
    let reliable: HashSet<&String> = reliable_tasks.map(|task| &task.id).collect();
    let has_reliable_case = run.tasks.iter().any(|task| reliable.contains(&task.id));
    let error = Error::invalid(
        "every case that could catch it is flaky or is allowed to fail on the unchanged skill",
    )
    .hint("add a case that passes every time");
    for task in run.tasks.iter_mut().filter(|task| !reliable.contains(&task.id)) {
        task.trials = if has_reliable_case { Vec::new() } else { vec![Trial::unscored(1, error.clone())] };
    }
}

/// What a mutant's run needs after a trial of one of its tasks.
#[derive(Debug, PartialEq, Eq)]
pub enum Next {
    /// A second trial of that task, which has been added to it.
    Confirm,
    Continue,
    Stop,
}

pub fn next(task: &mut CaseResult, kind: Mutator) -> Next {
    if matches!(&task.trials[..], [only] if only.outcome == Outcome::Failed) {
        task.trials.push(Trial::pending(2));
        Next::Confirm
    } else if catches(task, kind) {
        Next::Stop
    } else {
        Next::Continue
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Outcome::{Failed, NotScored, Passed};

    fn task(id: &str, outcomes: &[Outcome]) -> CaseResult {
        let trials = outcomes.iter().map(|&outcome| Trial { outcome, ..Trial::default() }).collect();
        CaseResult { id: id.to_owned(), trials, min_pass_rate: 1.0, ..CaseResult::default() }
    }

    #[test]
    fn a_mutant_is_caught_only_by_two_failures_of_one_case() {
        for (outcomes, expected, trials) in [
            (&[Passed][..], Next::Continue, 1),
            (&[NotScored], Next::Continue, 1),
            (&[Failed], Next::Confirm, 2),
            (&[Failed, Passed], Next::Continue, 2),
            (&[Failed, NotScored], Next::Continue, 2),
            (&[Failed, Failed], Next::Stop, 2),
        ] {
            let mut task = task("a", outcomes);
            assert_eq!(next(&mut task, Mutator::Negate), expected, "{outcomes:?}");
            assert_eq!(task.trials.len(), trials, "{outcomes:?}");
        }
    }

    #[test]
    fn a_flaky_case_is_not_tried_and_alone_leaves_the_mutant_not_scored() {
        let run_of = |tasks| Run { tasks, ..Run::default() };
        let control = run_of(vec![task("steady", &[Passed]), task("flaky", &[Failed, Passed])]);

        let mut both = run_of(vec![task("steady", &[NotScored]), task("flaky", &[NotScored])]);
        keep_reliable_cases(&mut both, &control);
        assert!(both.tasks[0].trials[0].error.is_none());
        assert!(both.tasks[1].trials.is_empty());

        let mut alone = run_of(vec![task("flaky", &[NotScored])]);
        keep_reliable_cases(&mut alone, &control);
        assert!(alone.tasks[0].trials[0].error.is_some());
    }
}
