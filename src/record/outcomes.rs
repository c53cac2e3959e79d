//! How each case of a run ended, without its trials. It is small, so that many runs can be read at once.

use serde::{Deserialize, Serialize};

use super::{CaseResult, Outcome, Run, Scope};
use crate::error::Result;
use crate::files;

#[derive(Debug, Serialize, Deserialize)]
pub struct RunOutcomes {
    /// The pack's digest.
    pub digest: Option<String>,
    /// Equal for runs with the same agent, model and judge, and the same flags that make a run easier.
    pub setup: String,
    /// Equal for runs between which nothing is known to have changed.
    pub conditions: String,
    /// It names every case that the pack had.
    pub has_all_cases: bool,
    pub cases: Vec<CaseOutcome>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CaseOutcome {
    pub id: String,
    pub outcome: Outcome,
    /// It has both passes and failures.
    pub flaky: bool,
}

impl RunOutcomes {
    pub fn of(run: &Run) -> Result<RunOutcomes> {
        let Scope { cases, tags, eval_file, shard, lowered, neighbours, rescored_from, same_skill, .. } =
            &run.scope;
        let graders = run.setup.as_ref().map(|setup| (setup.agent(), &setup.judge, &setup.second_judge));
        let setup = files::digest_of(&(graders, lowered, neighbours, eval_file))?;
        let details = run.setup.as_ref().map(|setup| (&setup.agent_version, setup.seed, setup.sandbox));
        let other_skill = if *same_skill { None } else { rescored_from.as_ref() };
        let outcome =
            |task: &CaseResult| CaseOutcome { id: task.id.clone(), outcome: task.outcome, flaky: task.flaky };
        Ok(RunOutcomes {
            digest: run.digest.clone(),
            conditions: files::digest_of(&(&setup, &run.digest, details, other_skill))?,
            setup,
            has_all_cases: cases.is_empty() && tags.is_empty() && eval_file.is_none() && shard.is_none(),
            cases: run.tasks.iter().map(outcome).collect(),
        })
    }
}
