//! What keeps a result from being green.

use super::against::blocking_earlier_forms;
use super::case::explanations;
use crate::record::{AS_IT_WAS, CaseResult, Library, Outcome, Run, Standing};
use crate::text;

/// One thing that keeps a result from being green.
pub struct Problem<'a> {
    pub run: Option<&'a Run>,
    pub task: Option<&'a CaseResult>,
    /// Failed or not scored, unless it is one of the [`flaky_cases`].
    pub outcome: Outcome,
    pub message: String,
    /// Evidence from the run.
    pub detail: Option<&'a str>,
}

impl Problem<'_> {
    /// The message on one line. The failures and their explanations are shortened separately, so that long
    /// failures do not hide the explanations.
    pub fn line(&self, limit: usize) -> String {
        if let Some(task) = self.task {
            let explanations = explanations(task);
            if !explanations.is_empty() {
                let failures = text::one_line(&task.failures.join("; "), limit);
                return format!("{failures}; {}", text::one_line(&explanations.join("; "), limit));
            }
        }
        text::one_line(&self.message, limit)
    }

    /// "json-response/flatten-orders", or the name of the command if the problem belongs to no pack.
    pub fn name(&self) -> String {
        let name = match (self.run, self.task) {
            (Some(run), Some(task)) => {
                let version = if run.is_earlier_form(task) { AS_IT_WAS } else { "" };
                format!("{}/{}{version}", run.skill, task.id)
            }
            (Some(run), None) => run.skill.clone(),
            (None, Some(task)) => task.id.clone(),
            (None, None) => String::new(),
        };
        if name.is_empty() { "check".to_owned() } else { name }
    }
}

/// Failures come first.
pub fn problems(library: &Library) -> Vec<Problem<'_>> {
    let whole = library.error.iter().map(|error| Problem {
        run: None,
        task: None,
        outcome: Outcome::NotScored,
        message: error.to_string(),
        detail: None,
    });
    let mut problems: Vec<Problem> = whole.collect();
    for pack in &library.lacking_evals {
        let message = format!("{pack} has no evals, but --require-evals needs them");
        problems.push(Problem { run: None, task: None, outcome: Outcome::Failed, message, detail: None });
    }
    for run in library.runs.iter().filter(|run| !library.is_idle(run)) {
        let of_run =
            |outcome, message| Problem { run: Some(run), task: None, outcome, message, detail: None };
        let before = problems.len();
        let tasks = run.tasks.iter().chain(blocking_earlier_forms(run));
        problems.extend(tasks.filter_map(|task| problem(run, task)));
        problems.extend(run.reasons.iter().map(|reason| of_run(Outcome::Failed, reason.clone())));
        if problems.len() == before && !run.passed {
            problems.push(of_run(
                Outcome::NotScored,
                run.error.as_ref().map(ToString::to_string).unwrap_or_default(),
            ));
        }
    }
    problems.sort_by_key(|problem| problem.outcome != Outcome::Failed);
    problems
}

/// The cases that passed only in their extra trials. They block nothing, but a reader should know about them.
pub fn flaky_cases(library: &Library) -> Vec<Problem<'_>> {
    let mut flaky_cases = Vec::new();
    for run in &library.runs {
        for task in run.tasks.iter().filter(|task| task.has_recovered()) {
            let (failed, trials) = (task.count(Outcome::Failed), task.trials.len());
            let message = format!("failed {failed} of {trials} trials: {}", task.failures.join("; "));
            flaky_cases.push(Problem {
                run: Some(run),
                task: Some(task),
                outcome: task.outcome,
                message,
                detail: None,
            });
        }
    }
    flaky_cases
}

pub fn problem<'a>(run: &'a Run, task: &'a CaseResult) -> Option<Problem<'a>> {
    let trial = task.representative_trial()?;
    let (message, detail) = match task.outcome {
        Outcome::Failed => (
            [task.failures.clone(), explanations(task)].concat().join("; "),
            trial.failures().find_map(|finding| finding.detail.as_deref()),
        ),
        Outcome::NotScored => {
            (trial.error.as_ref().map(ToString::to_string).or(task.cause.clone()).unwrap_or_default(), None)
        }
        Outcome::Passed | Outcome::Skipped => return None,
    };
    let outcome = match task.standing {
        Some(Standing::AlreadyFailing) => return None,
        Some(Standing::BaseNotScored) => Outcome::NotScored,
        Some(Standing::Regressed | Standing::NewlyFailing | Standing::Fixed) | None => task.outcome,
    };
    Some(Problem { run: Some(run), task: Some(task), outcome, message, detail })
}
