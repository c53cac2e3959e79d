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
    /// The message on one line. Only its failures are cut to the limit, never what explains them.
    pub fn line(&self, limit: usize) -> String {
        match self.task.map(|task| (task, explanations(task))).filter(|(_, said)| !said.is_empty()) {
            Some((task, said)) => format!(
                "{}; {}",
                text::one_line(&task.failures.join("; "), limit),
                text::one_line(&said.join("; "), limit)
            ),
            None => text::one_line(&self.message, limit),
        }
    }

    /// "json-response/flatten-orders"
    pub fn name(&self) -> String {
        let names = self.run.map(|run| &*run.skill).into_iter().chain(self.task.map(|task| &*task.id));
        let is_earlier = self.run.zip(self.task).is_some_and(|(run, task)| run.is_earlier_form(task));
        Some(names.collect::<Vec<_>>().join("/") + if is_earlier { AS_IT_WAS } else { "" })
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| "check".to_owned())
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
        let message = format!("{pack} has no evals, which --require-evals asks for");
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

/// The cases that passed only in their extra trials. They block nothing, but a reader should know of them.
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
    let trial = task.telling_trial()?;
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
