//! The results of a run, as plain versioned data. Field comments go into the JSON Schemas.
//!
//! Stored runs must open in every later release: add fields with a default, and never rename one.

mod against;
mod changed_skill;
mod comparison;
mod evidence;
mod facts;
mod file;
mod library;
mod limit;
mod masking;
mod mock_call;
mod mutation;
mod outcomes;
mod run;
mod scope;
mod shortening;
mod spent;
mod summary;
mod trial;
mod turn;
mod unread_keys;

use std::time::Duration;

pub use against::{AS_IT_WAS, AT_BASE, Against, CaseEdit, ComparedCase, Standing, WITH_EARLIER_CASES};
pub use changed_skill::{ChangedSkill, SkillChange};
pub use comparison::{
    Comparison, Conclusion, Difference, Experiment, LeftOut, LibraryComparison, Movement, Pairing,
    PassesInBoth, Score, Side,
};
pub use evidence::{Ending, Evidence, MAX_CALL_TEXT, Message, ServiceOutput, Tool, ToolCall, Trigger, Usage};
#[cfg(test)]
pub use facts::Tested;
pub use facts::{EarlierFailures, PartlyReused, RunAgent, RunFacts};
pub use file::{Change, ChangedFile, Content, Layout};
pub use library::{Library, Shard};
pub use limit::{Limit, LimitKind};
pub use mock_call::{MockCall, MockKind};
pub use mutation::{Mutant, MutantOutcome, Mutation, Mutator, Untried};
pub use outcomes::{CaseOutcome, RunOutcomes};
pub use run::{CaseResult, Confirmation, Diagnosis, Gate, Rules, Run, Setup};
pub use scope::{Partial, Scope};
pub use spent::{Paid, Spent};
pub use summary::{Spending, Summary, Triggering};
pub use trial::{Answer, Finding, Grader, Judgement, Outcome, Trial, Vote};
pub use turn::{Turn, TurnState};
pub use unread_keys::UnreadKeys;

/// The version of the JSON documents.
pub const SCHEMA: u32 = 1;

/// The progress of a run, for progress displays.
#[derive(Debug)]
pub enum Event<'a> {
    /// These trials were added to those that will be run or reused.
    Planned {
        names: &'a [String],
    },
    TrialStarted {
        name: &'a str,
    },
    TrialRetrying {
        name: &'a str,
        cause: &'a str,
    },
    TrialFinished {
        name: &'a str,
        trial: &'a Trial,
    },
}

/// A new id of 12 hex digits, for a run or a comparison.
pub fn new_id() -> String {
    let mut id = uuid::Uuid::new_v4().simple().to_string();
    id.truncate(12);
    id
}

/// How many trials of these runs have evidence, and how many of those are reused.
pub fn count_trials(runs: &[Run]) -> (usize, usize) {
    let trials = || runs.iter().flat_map(Run::all_trials).filter(|trial| trial.evidence.is_some());
    (trials().count(), trials().filter(|trial| trial.reused).count())
}

/// A moment, in RFC 3339.
pub type Time = jiff::Timestamp;

pub fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

pub fn millis_between(earlier: Time, later: Time) -> u64 {
    u64::try_from(later.duration_since(earlier).as_millis()).unwrap_or(0)
}

/// The moment so many days ago, or the earliest there is.
pub fn days_ago(days: f64) -> Time {
    let span = Duration::try_from_secs_f64(days * 86_400.0).ok();
    span.and_then(|span| Time::now().checked_sub(span).ok()).unwrap_or(Time::MIN)
}
