//! Decides whether the change caused a failure.

use crate::record::{CaseEdit, CaseResult, Change, ComparedCase, Finding, Outcome, Standing, Trial};
use crate::stats::Rate;

/// A standing, and the reason for it where the outcomes alone do not show that.
type Answer = (Option<Standing>, Option<String>);

/// For one of the current cases. The standing of its earlier form is set already.
pub fn of_task(task: &CaseResult, case: &ComparedCase) -> Answer {
    let at_base = case.at_base.as_ref();
    match (case.edit, task.outcome) {
        (CaseEdit::Same, _) | (CaseEdit::Stricter, Outcome::Passed) => of_same_case(task, at_base),
        (CaseEdit::New, Outcome::Failed) => newly_failing("the case is new"),
        (CaseEdit::Stricter | CaseEdit::Changed, Outcome::Failed) => of_edited_case(task, case),
        _ => (None, None),
    }
}

/// For two results of the very same case.
pub fn of_same_case(now: &CaseResult, at_base: Option<&CaseResult>) -> Answer {
    match (now.outcome, at_base.map(|before| (before, before.outcome))) {
        (Outcome::Passed, Some((_, Outcome::Failed))) => (Some(Standing::Fixed), None),
        // A skipped case has passed every check that could be made.
        (Outcome::Failed, Some((_, Outcome::Passed | Outcome::Skipped))) => (Some(Standing::Regressed), None),
        (Outcome::Failed, Some((before, Outcome::Failed))) => by_checks(now, before),
        (Outcome::Failed, _) => base_not_scored(at_base),
        (Outcome::Passed, Some((before, Outcome::Passed))) => (None, lower_rate(now, before)),
        _ => (None, None),
    }
}

/// Describes a clear fall in the pass rate of a case that still reaches its floor. That does not block.
fn lower_rate(now: &CaseResult, before: &CaseResult) -> Option<String> {
    let share = |result| Share::of(result, |trial| trial.outcome);
    let passes =
        |result: &CaseResult| format!("{} of {}", result.count(Outcome::Passed), result.trials.len());
    let is_lower = has_dropped(share(before), share(now))?;
    is_lower.then(|| format!("{} passed at the base, and {} now", passes(before), passes(now)))
}

/// Whether a case passes clearly less often than it would have at a perfect base.
pub fn may_have_dropped(result: &CaseResult) -> bool {
    let now = Share::of(result, |trial| trial.outcome);
    has_dropped(Share { least: 1.0, most: 1.0, ..now }, now) == Some(true)
}

/// The failure of an edited case is ignored only if its earlier form was already failing, and it fails no
/// more often or in no more checks than that.
fn of_edited_case(task: &CaseResult, case: &ComparedCase) -> Answer {
    // The earlier form is not run on a skill that is the same as at the base.
    let Some(earlier) = case.as_it_was.as_ref().or(case.at_base.as_ref()) else {
        return base_not_scored(None);
    };
    let passed_at_base = case.at_base.as_ref().is_some_and(|before| before.passed);
    match (earlier.outcome, earlier.standing) {
        (Outcome::Passed | Outcome::Skipped, _) => {
            newly_failing("the base's version of this case still passes")
        }
        (Outcome::NotScored, _) if passed_at_base => newly_failing("it passed at the base, before its edit"),
        (Outcome::NotScored, _) => base_not_scored(Some(earlier)),
        (Outcome::Failed, Some(Standing::Regressed)) => (earlier.standing, earlier.standing_reason.clone()),
        (Outcome::Failed, _) if is_rewritten(case) => newly_failing("its prompt and its checks are new"),
        (Outcome::Failed, _) if fails_more(task, earlier) => {
            newly_failing("it fails more than before its edit")
        }
        (Outcome::Failed, Some(Standing::BaseNotScored)) => {
            (earlier.standing, earlier.standing_reason.clone())
        }
        (Outcome::Failed, _) => (Some(Standing::AlreadyFailing), None),
    }
}

/// Whether it has only its id in common with the case at the base.
fn is_rewritten(case: &ComparedCase) -> bool {
    let differs = |part: &str| case.differences.iter().any(|name| name == part);
    differs("prompt") && ["checks", "assertions", "expected", "golden"].into_iter().any(differs)
}

fn newly_failing(reason: &str) -> Answer {
    (Some(Standing::NewlyFailing), Some(reason.to_owned()))
}

fn base_not_scored(result: Option<&CaseResult>) -> Answer {
    let cause = result.and_then(|result| result.cause.clone());
    (Some(Standing::BaseNotScored), Some(cause.unwrap_or_else(|| "it was not run".to_owned())))
}

/// The checks of two forms of a case cannot be paired, so they are counted.
fn fails_more(now: &CaseResult, before: &CaseResult) -> bool {
    let failed_checks = |trial: &Trial| trial.failures().count();
    let fewest = now.trials.iter().map(failed_checks).filter(|count| *count > 0).min();
    let share = |result| Share::of(result, |trial| trial.outcome);
    fewest > before.trials.iter().map(failed_checks).max()
        || has_dropped(share(before), share(now)) == Some(true)
}

/// A case that fails on both sides has regressed if a check that passed at the base now fails.
fn by_checks(now: &CaseResult, before: &CaseResult) -> Answer {
    let mut unscored_check = None;
    for (trial, finding) in distinct_findings(before) {
        let share = |result| Share::of(result, |other| outcome_in(other, trial, finding));
        match has_dropped(share(before), share(now)) {
            Some(true) => {
                let reason = format!(
                    "it failed at the base too, but this passed there and now fails: {}",
                    finding.message
                );
                return (Some(Standing::Regressed), Some(reason));
            }
            Some(false) => {}
            None => unscored_check = Some(&finding.check),
        }
    }
    if let Some(path) = newly_damaged(now, before) {
        let reason = format!("it failed at the base too, but {path} was left alone there and is now changed");
        return (Some(Standing::Regressed), Some(reason));
    }
    // A check that failed in each scored trial of the base may have passed in the others.
    let share = |result| Share::of(result, |trial| trial.outcome);
    match unscored_check {
        Some(check) => (
            Some(Standing::BaseNotScored),
            Some(format!("`{check}` is not scored at the base or in this run")),
        ),
        None if has_dropped(share(before), share(now)).is_none() => {
            (Some(Standing::BaseNotScored), Some("too few of its trials are scored".to_owned()))
        }
        None => (Some(Standing::AlreadyFailing), None),
    }
}

/// A given file that `changes_within` names in every failed trial, and that no trial changed at the base.
/// New files do not count, because their names may differ from one trial to the next.
fn newly_damaged<'a>(now: &'a CaseResult, before: &CaseResult) -> Option<&'a str> {
    let is_named = |trial: &Trial, path: &str| {
        let lists = trial.failures().filter(|finding| finding.check == "changes_within");
        lists.filter_map(|finding| finding.detail.as_ref()).any(|list| list.contains(path))
    };
    let was_changed = |path: &str| {
        before
            .trials
            .iter()
            .filter_map(|trial| trial.evidence.as_ref())
            .any(|evidence| evidence.file(path).is_some())
    };
    let failed = now.trials.iter().filter(|trial| trial.outcome == Outcome::Failed);
    let files = &failed.clone().next()?.evidence.as_ref()?.files;
    let mut given = files.iter().filter(|file| file.change != Change::Created).map(|file| file.path.as_str());
    given.find(|path| !was_changed(path) && failed.clone().all(|trial| is_named(trial, path)))
}

/// The blocking findings that did not fail, each with its trial. One that is in several trials comes once.
fn distinct_findings(result: &CaseResult) -> Vec<(&Trial, &Finding)> {
    let mut seen = std::collections::HashSet::new();
    let mut findings = Vec::new();
    for trial in &result.trials {
        for (position, finding) in trial.findings.iter().enumerate() {
            let may_have_passed = matches!(finding.outcome, Outcome::Passed | Outcome::NotScored);
            if finding.blocking
                && may_have_passed
                && seen.insert((trial.findings.len(), position, &finding.check))
            {
                findings.push((trial, finding));
            }
        }
    }
    findings
}

/// The outcome in `other` of the check that left `finding` in `trial`. A check that was not reached has failed.
fn outcome_in(other: &Trial, trial: &Trial, finding: &Finding) -> Outcome {
    let [own, theirs] = [trial, other]
        .map(|trial| trial.findings.iter().filter(|one| one.check == finding.check).collect::<Vec<_>>());
    let same = if own.len() == theirs.len() {
        own.iter().position(|one| std::ptr::eq(*one, finding)).and_then(|at| theirs.get(at))
    } else {
        theirs.iter().find(|one| one.message == finding.message)
    };
    match same {
        Some(same) => same.outcome,
        None if other.outcome == Outcome::NotScored || other.error.is_some() => Outcome::NotScored,
        None => Outcome::Failed,
    }
}

/// The share of trials that passed, with the unscored ones taken as failures and as passes.
#[derive(Clone, Copy)]
struct Share {
    least: f64,
    most: f64,
    trials: usize,
}

impl Share {
    fn of(result: &CaseResult, outcome: impl Fn(&Trial) -> Outcome) -> Share {
        let outcomes: Vec<Outcome> =
            result.trials.iter().filter(|trial| !trial.dropped).map(outcome).collect();
        let share = |wanted| {
            outcomes.iter().filter(|outcome| **outcome == wanted).count() as f64
                / outcomes.len().max(1) as f64
        };
        // A skipped trial has passed every check that could be made.
        Share {
            least: share(Outcome::Passed) + share(Outcome::Skipped),
            most: 1.0 - share(Outcome::Failed),
            trials: outcomes.len(),
        }
    }
}

/// Whether a pass rate has fallen from half or more to half or less, or so far that each rate is outside the
/// other's 95% interval.
/// `None` if that depends on the unscored trials.
fn has_dropped(before: Share, now: Share) -> Option<bool> {
    let is_drop = |earlier: f64, later: f64| {
        let crosses_half = earlier >= 0.5 && later <= 0.5 && later < earlier;
        let rates = Rate::wilson(earlier, before.trials).zip(Rate::wilson(later, now.trials));
        crosses_half || rates.is_some_and(|(high, low)| later < high.low && low.high < earlier)
    };
    let (surely, possibly) = (is_drop(before.least, now.most), is_drop(before.most, now.least));
    (surely == possibly).then_some(surely)
}
