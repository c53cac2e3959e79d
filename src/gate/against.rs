//! The verdict under `--against`: only what the change broke blocks.
//!
//! The current skill has to pass two sets of cases: its own, and those of the base. In each set, a failure that
//! the base has too is left out before the usual rules are applied.

mod standing;

use std::collections::{HashMap, HashSet};

use super::conclusion::{conclude_task, root_error};
use super::{Tally, decide, reaches, task_outcome};
use crate::error::Error;
use crate::record::{
    Against, CaseEdit, CaseResult, ComparedCase, Gate, Outcome, Rules, Run, Standing, WITH_EARLIER_CASES,
};

/// A case's result on the current skill, and what there is to compare it with.
#[derive(Clone, Copy)]
struct Pair<'a> {
    now: &'a CaseResult,
    is_new: bool,
    at_base: Option<&'a CaseResult>,
}

struct Verdict {
    gate: Gate,
    reasons: Vec<String>,
    forgiven: Vec<String>,
}

/// Replaces the gate of a run whose tasks are concluded.
pub(super) fn conclude(run: &mut Run) {
    run.scope.forgiven.clear();
    let Some(against) = &mut run.against else { return };
    set_standings(&mut run.tasks, &mut against.cases);
    let asks_no_more = reaches(against.rules.threshold, run.rules.threshold)
        && reaches(run.rules.max_flaky_rate.unwrap_or(1.0), against.rules.max_flaky_rate.unwrap_or(1.0));
    let mut verdict = decide_set(&current_set(&run.tasks, against), run.rules, asks_no_more);

    if against.earlier_forms().any(|result| result.outcome != Outcome::Skipped) {
        if run.tasks.is_empty() && against.earlier_forms().any(|result| result.outcome.is_scored()) {
            verdict.gate = Gate::Green;
        }
        if !against.accepts_case_changes {
            let earlier = decide_set(&earlier_set(&run.tasks, against), against.rules, true);
            verdict.add(earlier, &against.reference);
        }
    }
    if verdict.gate == Gate::NotScored && run.error.is_none() {
        let own = run.tasks.iter().flat_map(|task| &task.trials);
        run.error = root_error(own)
            .or_else(|| why_not_scored(against))
            .or_else(|| not_comparable(&run.tasks, against));
    }
    run.gate = verdict.gate;
    run.reasons = verdict.reasons;
    run.scope.forgiven = verdict.forgiven;
}

impl Verdict {
    /// Adds the verdict on the cases of the base.
    fn add(&mut self, earlier: Verdict, reference: &str) {
        if self.gate != Gate::Red && earlier.gate != Gate::Green {
            self.gate = earlier.gate;
        }
        for reason in earlier.reasons {
            if !self.reasons.contains(&reason) {
                self.reasons.push(format!("{WITH_EARLIER_CASES} {reference}, {reason}"));
            }
        }
    }
}

fn set_standings(tasks: &mut [CaseResult], cases: &mut [ComparedCase]) {
    let positions: HashMap<String, usize> =
        tasks.iter().enumerate().map(|(at, task)| (task.id.clone(), at)).collect();
    for case in cases {
        case.at_base.iter_mut().for_each(conclude_task);
        if let Some(result) = &mut case.as_it_was {
            conclude_task(result);
            (result.standing, result.standing_reason) = standing::of_same_case(result, case.at_base.as_ref());
        }
        if let Some(at) = case.id.as_ref().and_then(|id| positions.get(id)) {
            let task = &mut tasks[*at];
            (task.standing, task.standing_reason) = standing::of_task(task, case);
        }
    }
}

fn current_set<'a>(tasks: &'a [CaseResult], against: &'a Against) -> Vec<Pair<'a>> {
    let cases: HashMap<&str, &ComparedCase> =
        against.cases.iter().filter_map(|case| Some((case.id.as_deref()?, case))).collect();
    let pair = |now: &'a CaseResult| {
        let case = cases.get(&*now.id).copied().filter(|case| case.edit != CaseEdit::New);
        Pair { now, is_new: case.is_none(), at_base: case.and_then(|case| case.at_base.as_ref()) }
    };
    tasks.iter().map(pair).collect()
}

/// If a case has not become easier, its current result is used for its earlier form too.
fn earlier_set<'a>(tasks: &'a [CaseResult], against: &'a Against) -> Vec<Pair<'a>> {
    let tasks: HashMap<&str, &CaseResult> = tasks.iter().map(|task| (&*task.id, task)).collect();
    let pair = |case: &'a ComparedCase| {
        let current = || tasks.get(case.id.as_deref()?).copied();
        let now = case.as_it_was.as_ref().or_else(current)?;
        Some(Pair { now, is_new: false, at_base: case.at_base.as_ref() })
    };
    against.cases.iter().filter(|case| case.edit != CaseEdit::New).filter_map(pair).collect()
}

/// `asks_no_more` says that the base had to meet these rules too.
fn decide_set(pairs: &[Pair], rules: Rules, asks_no_more: bool) -> Verdict {
    let with = |standing| pairs.iter().filter(move |pair| pair.now.standing == Some(standing));
    let is_left_out =
        |pair: &Pair| matches!(pair.now.standing, Some(Standing::AlreadyFailing | Standing::BaseNotScored));
    let rest: Vec<Pair> = pairs.iter().copied().filter(|pair| !is_left_out(pair)).collect();
    let has = |outcome| rest.iter().any(|pair| pair.now.outcome == outcome);

    let results: Vec<CaseResult> = rest.iter().map(|pair| pair.now.clone()).collect();
    let (mut gate, mut reasons) = decide(&results, rules);
    let mut forgiven: Vec<String> = with(Standing::AlreadyFailing).map(|pair| pair.now.id.clone()).collect();
    if !forgiven.is_empty() && rest.iter().all(|pair| pair.now.outcome == Outcome::Skipped) {
        gate = Gate::Green;
    }
    if gate == Gate::Red && !has(Outcome::Failed) && asks_no_more {
        let imperfect: Vec<Pair> = rest.iter().copied().filter(|pair| has_failures(pair.now)).collect();
        match are_rates_worse(&imperfect, rules) {
            Some(true) => {}
            Some(false) if !has(Outcome::NotScored) => {
                (gate, reasons) = (Gate::Green, Vec::new());
                forgiven.extend(imperfect.iter().map(|pair| pair.now.id.clone()));
            }
            _ => (gate, reasons) = (Gate::NotScored, Vec::new()),
        }
    }
    if gate == Gate::Green && with(Standing::BaseNotScored).next().is_some() {
        gate = Gate::NotScored;
    }
    Verdict { gate, reasons, forgiven }
}

fn has_failures(result: &CaseResult) -> bool {
    result.count(Outcome::Failed) > 0
}

/// Whether these cases pass less often than at the base, or more of them are flaky where that is limited.
/// `None` if unscored trials could make it go either way.
fn are_rates_worse(pairs: &[Pair], rules: Rules) -> Option<bool> {
    // The lower and upper bounds of two figures for a case: its pass rate, and 1 if it is not flaky.
    let figures = |result: &CaseResult| {
        let tally = Tally::of(result);
        let steady = (f64::from(!tally.may_be_flaky()), f64::from(!tally.must_be_flaky()));
        [(tally.worst(), tally.best()), steady]
    };
    let before = |pair: &Pair| {
        if pair.is_new {
            return [(1.0, 1.0); 2];
        }
        match pair.at_base {
            Some(result) if !result.trials.is_empty() => figures(result),
            _ => [(0.0, 1.0); 2],
        }
    };
    let add = |sum: (f64, f64), one: (f64, f64)| (sum.0 + one.0, sum.1 + one.1);
    let mut is_worse = Some(false);
    let figure_count = if rules.max_flaky_rate.is_some() { 2 } else { 1 };
    for figure in 0..figure_count {
        let (least, most) = pairs.iter().map(|pair| figures(pair.now)[figure]).fold((0.0, 0.0), add);
        let (least_before, most_before) = pairs.iter().map(|pair| before(pair)[figure]).fold((0.0, 0.0), add);
        if !reaches(most, least_before) {
            return Some(true);
        }
        if !reaches(least, most_before) {
            is_worse = None;
        }
    }
    is_worse
}

fn why_not_scored(against: &Against) -> Option<Error> {
    let reference = &against.reference;
    let unscored = against.cases.iter().filter_map(|case| case.at_base.as_ref());
    if let Some(error) = root_error(unscored.flat_map(|result| &result.trials)) {
        let message = format!("a failing case is not scored at {reference}: {}", error.message);
        return Some(Error { message, ..error });
    }
    if against.accepts_case_changes {
        return None;
    }
    let error = root_error(against.earlier_forms().flat_map(|result| &result.trials))?;
    let message = format!("a case as it was at {reference} is not scored: {}", error.message);
    let accept = "if you changed the cases on purpose, pass --accept-case-changes";
    let hint = error.hint.as_ref().map_or(accept.to_owned(), |hint| format!("{hint}; or, {accept}"));
    Some(Error { message, ..error }.hint(hint))
}

/// The error for a case that has an outcome on both sides, but has a finding that is not scored.
fn not_comparable(tasks: &[CaseResult], against: &Against) -> Option<Error> {
    let mut results = tasks.iter().chain(against.earlier_forms());
    let result = results.find(|result| result.standing == Some(Standing::BaseNotScored))?;
    let (reference, reason) = (&against.reference, result.standing_reason.as_ref()?);
    Some(
        Error::invalid(format!("{} cannot be compared with {reference}: {reason}", result.id))
            .hint("run this again"),
    )
}

/// The positions among `against.cases` of those that the verdict or its report needs to have run at the base.
pub fn to_run_at_base(run: &Run) -> Vec<usize> {
    let Some(against) = &run.against else { return Vec::new() };
    let are_rates_red = |pairs: Vec<Pair>, rules| {
        let passing = pairs.iter().map(|pair| pair.now).filter(|result| !has_failed(result));
        decide(&passing.cloned().collect::<Vec<_>>(), rules).0 == Gate::Red
    };
    // A shard cannot know whether the rates of the whole will be red.
    let rates_matter = run.scope.shard.is_some()
        || are_rates_red(current_set(&run.tasks, against), run.rules)
        || are_rates_red(earlier_set(&run.tasks, against), against.rules);
    let matters = |result: &CaseResult| {
        has_failed(result) || standing::may_have_dropped(result) || (rates_matter && has_failures(result))
    };
    let tasks: HashSet<&str> = run.tasks.iter().filter(|task| matters(task)).map(|task| &*task.id).collect();
    let is_needed = |case: &ComparedCase| {
        let is_needed_now = case.id.as_deref().is_some_and(|id| tasks.contains(id));
        case.edit != CaseEdit::New && (is_needed_now || case.as_it_was.as_ref().is_some_and(matters))
    };
    (0..against.cases.len()).filter(|at| is_needed(&against.cases[*at])).collect()
}

/// Whether a case has failed. Its `outcome` need not be filled in yet.
pub fn has_failed(result: &CaseResult) -> bool {
    task_outcome(result) == Outcome::Failed
}
