//! The stored trial that an output is taken from, and the warnings about that output.

use crate::config::Config;
use crate::error::{Error, Result};
use crate::pack::Pack;
use crate::record::{CaseResult, Evidence, Outcome, Run, Trial};
use crate::store::Store;
use crate::text;
use crate::tree::{self, Manifest};

/// Which output to accept.
#[derive(Debug, Clone, Default)]
pub struct OutputChoice {
    pub case: String,
    /// A run's id, or its start. By default, the pack's newest run in which the case ran.
    pub run: Option<String>,
    /// Counted from 1. By default, the first trial that ended as the case did.
    pub trial: Option<u32>,
}

pub struct Source {
    pub run: Run,
    pub trial: Trial,
    /// The complete evidence. The copy inside the run is shortened.
    pub evidence: Evidence,
    /// The numbers of the case's trials that passed in that run.
    passed: Vec<u32>,
}

impl Source {
    pub fn find(config: &Config, pack: &Pack, pick: &OutputChoice) -> Result<Source> {
        let (pack, id) = (config.pack_path(&pack.root), &pick.case);
        let not_found = || {
            let trial = pick.trial.map_or(String::new(), |number| format!("trial {number} of "));
            let runs = pick.run.as_ref().map_or("no stored run".to_owned(), |run| format!("no run `{run}`"));
            Error::invalid(format!("{runs} of {pack} has an output for {trial}`{id}`"))
        };
        let store = Store::existing(&config.state())?.ok_or_else(not_found)?;
        let recent = store.checks(&pack, 200)?;
        let ids: Vec<String> = match &pick.run {
            Some(run) => vec![run.clone()],
            None => recent.into_iter().map(|run| run.run_id).collect(),
        };
        for run_id in ids {
            let run = store.run(&run_id)?;
            let ran = |trial: &Trial| trial.evidence.is_some() || (trial.error.is_some() && !trial.dropped);
            let task = run
                .tasks
                .iter()
                .find(|task| run.pack == pack && task.id == *id && task.trials.iter().any(ran));
            let Some(task) = task else { continue };
            let trial = match pick.trial {
                Some(number) => task.trials.iter().find(|trial| trial.number == number),
                None => default_trial(task),
            };
            let trial = trial.cloned().ok_or_else(not_found)?;
            let evidence = match &trial.evidence {
                Some(shortened) => store.evidence(&shortened.id)?,
                None => None,
            };
            let evidence = evidence.ok_or_else(|| match &trial.error {
                Some(error) => Error::invalid(format!(
                    "`{id}` did not finish normally in run {}: {}",
                    run.run_id, error.message
                )),
                None => not_found(),
            })?;
            let passed = task.trials.iter().filter(|trial| trial.outcome == Outcome::Passed);
            let passed: Vec<u32> = passed.map(|trial| trial.number).collect();
            return Ok(Source { run, trial, evidence, passed });
        }
        Err(not_found())
    }

    /// The reasons why this output may be a bad golden file for the current version of the pack.
    pub fn warnings(&self, pack: &Pack) -> Result<Vec<String>> {
        let (trial, mut warnings) = (&self.trial, Vec::new());
        if trial.outcome != Outcome::Passed && !self.passed.is_empty() {
            let numbers: Vec<String> = self.passed.iter().map(u32::to_string).collect();
            warnings.push(format!(
                "trial {} did not pass, while {} did ({}); with this golden file, outputs like theirs may fail",
                trial.number,
                text::count(numbers.len(), "other trial"),
                numbers.join(", ")
            ));
        }
        if trial.outcome == Outcome::NotScored {
            warnings.push("this output was not scored, so it may not have been fully graded".to_owned());
        }
        for finding in trial.failures().filter(|finding| finding.check != "golden") {
            warnings.push(format!("this output also failed: {}", finding.message));
        }
        // Evals are ignored here, because `output` refuses any change to them that affects the output.
        let evals = pack.evals();
        let of_skill = |mut files: Manifest| {
            files.retain(|path, _| {
                evals.get(path).is_none() && !path.starts_with("evals/") && !path.starts_with("plugin:")
            });
            files
        };
        let changes = tree::changes(&of_skill(self.run.files.clone()), &of_skill(pack.manifest()?));
        if !changes.is_empty() {
            let changes = text::one_line(&changes.join(", "), 200);
            warnings.push(format!("this output is from another version of the skill ({changes})"));
        }
        Ok(warnings)
    }
}

/// The trial to use by default. A report may show a passed case by a failed trial, which would be a bad
/// golden file, so a passed trial is preferred.
fn default_trial(task: &CaseResult) -> Option<&Trial> {
    if task.outcome == Outcome::Passed {
        let passed = task.trials.iter().find(|trial| trial.outcome == Outcome::Passed);
        return passed.or(task.representative_trial());
    }
    task.representative_trial()
}
