//! Runs the arms of `--against`, after each pack's own trials have finished.

use std::collections::HashSet;
use std::sync::Arc;

use super::{ScheduledArm, Scheduler};
use crate::gate::against::{has_failed, to_run_at_base};
use crate::record::{CaseEdit, CaseResult, ComparedCase, Confirmation, Outcome, Run};
use crate::runner::against::{BaseArms, WaitingArm};
use crate::runner::arm::Role;

/// Some of a run's compared cases, by their positions, and the arm that is to run them.
struct Batch<'a> {
    arms: &'a BaseArms,
    waiting: &'a WaitingArm,
    cases: Vec<usize>,
    /// The extra trials for a failing case, if the rules of the base give it none.
    confirmation: Option<Confirmation>,
}

impl Scheduler {
    pub(super) async fn run_against(&mut self, all: &[BaseArms]) {
        let mut batches = Vec::new();
        for arms in all {
            let Some(waiting) = &arms.as_it_was else { continue };
            let run = &self.runs[arms.run];
            let cases = [arms.weakened(run), stricter_and_failed(run)].concat();
            batches.push(Batch { arms, waiting, cases, confirmation: None });
        }
        self.run_batches(batches, |case, result| case.as_it_was = Some(result)).await;

        let mut batches = Vec::new();
        for arms in all {
            let cases = to_run_at_base(&self.runs[arms.run]);
            batches.push(Batch { confirmation: arms.confirmation, ..at_base(arms, cases) });
        }
        self.run_batches(batches, |case, result| case.at_base = Some(result)).await;

        // Fixed cases do not affect the verdict, so they are looked for only where that costs nothing.
        let changed = || all.iter().filter(|arms| arms.as_it_was.is_some());
        for is_reuse_only in [false, true] {
            let arms = changed().filter(|arms| arms.at_base.is_free() != is_reuse_only);
            let batches = arms.map(|arms| at_base(arms, may_be_fixed(&self.runs[arms.run]))).collect();
            self.is_reuse_only = is_reuse_only;
            self.run_batches(batches, |case, result| case.at_base = Some(result).filter(has_failed)).await;
        }
        self.is_reuse_only = false;
    }

    /// Each batch gets a temporary run, so that its trials are repeated by the rules of the base.
    async fn run_batches(&mut self, mut batches: Vec<Batch<'_>>, keep: fn(&mut ComparedCase, CaseResult)) {
        batches.retain(|batch| !batch.cases.is_empty());
        if batches.is_empty() {
            return;
        }
        let (own_runs, own_arms) = (self.runs.len(), self.arms.len());
        for Batch { arms, waiting, cases, confirmation } in &batches {
            let (mut run, arm) = arms.narrow(waiting, cases);
            for task in &mut run.tasks {
                task.confirmation = task.confirmation.or(*confirmation);
            }
            self.arms.push(ScheduledArm { arm: Arc::new(arm), run: self.runs.len(), lowest_floor: 1.0 });
            self.runs.push(run);
        }
        self.waiting = self.indices(|role| matches!(role, Role::AsItWas | Role::AtBase)).into();
        self.announce(self.waiting.iter());
        self.drain().await;

        self.arms.truncate(own_arms);
        for (batch, finished) in batches.iter().zip(self.runs.split_off(own_runs)) {
            let Some(against) = &mut self.runs[batch.arms.run].against else { continue };
            for (at, result) in batch.cases.iter().zip(finished.tasks) {
                keep(&mut against.cases[*at], result);
            }
        }
    }
}

fn at_base(arms: &BaseArms, cases: Vec<usize>) -> Batch<'_> {
    Batch { arms, waiting: &arms.at_base, cases, confirmation: None }
}

/// The earlier form of such a case tells whether the skill made it fail, or what was added to it.
fn stricter_and_failed(run: &Run) -> Vec<usize> {
    positions(run, has_failed, |case| case.edit == CaseEdit::Stricter)
}

fn may_be_fixed(run: &Run) -> Vec<usize> {
    let has_passed = |task: &CaseResult| task.count(Outcome::Passed) > 0 && !has_failed(task);
    positions(run, has_passed, |case| {
        case.at_base.is_none() && matches!(case.edit, CaseEdit::Same | CaseEdit::Stricter)
    })
}

/// The positions of the compared cases that pass `by_case`, and whose tasks pass `by_task`.
fn positions(
    run: &Run,
    by_task: impl Fn(&CaseResult) -> bool,
    by_case: fn(&ComparedCase) -> bool,
) -> Vec<usize> {
    let ids: HashSet<&str> = run.tasks.iter().filter(|task| by_task(task)).map(|task| &*task.id).collect();
    let cases = run.against.iter().flat_map(|against| &against.cases).enumerate();
    let wanted =
        cases.filter(|(_, case)| by_case(case) && case.id.as_deref().is_some_and(|id| ids.contains(id)));
    wanted.map(|(at, _)| at).collect()
}
