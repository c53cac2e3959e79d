//! What `--against` adds to a run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CaseResult, Rules, Trial};

/// These follow the name of a trial or a case.
pub const AS_IT_WAS: &str = " as it was at the base";
pub const AT_BASE: &str = " at the base";

/// This starts each of a run's `reasons` that is about the cases of the base, and not about its own.
pub const WITH_EARLIER_CASES: &str = "with the cases as they were at";

/// A pack compared with its version at the merge base.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Against {
    /// The ref, as the user wrote it.
    pub reference: String,
    /// The merge base of that ref and HEAD.
    pub commit: String,
    /// The pack's folder at the base, from the project's root. Null if there was none that could be checked.
    pub pack: Option<String>,
    /// What green needed at the base.
    pub rules: Rules,
    /// `--accept-case-changes` was given, so no result in `as_it_was` blocks.
    pub accepts_case_changes: bool,
    pub cases: Vec<ComparedCase>,
}

/// A case that can run now, that could at the base, or both.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ComparedCase {
    /// Its id among the run's tasks. Null if it was removed.
    pub id: Option<String>,
    /// Its id at the base. Null if it is new.
    pub base_id: Option<String>,
    pub edit: CaseEdit,
    /// The parts of it that differ, such as `checks` and `runs`.
    pub differences: Vec<String>,
    /// The case as it was at the base, on the skill as it is now. Null if that was not run.
    pub as_it_was: Option<CaseResult>,
    /// The case as it was at the base, on the skill as it was there. Null if that was not run.
    pub at_base: Option<CaseResult>,
}

/// What the change did to a case.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CaseEdit {
    /// At most its id, its tags or its place differ.
    Same,
    New,
    /// It is stricter than it was, and easier in no way.
    Stricter,
    /// It may be easier than it was.
    Changed,
    Drafted,
    Removed,
}

impl CaseEdit {
    /// Whether it could hide a failure.
    pub fn may_weaken(self) -> bool {
        match self {
            CaseEdit::Same | CaseEdit::New | CaseEdit::Stricter => false,
            CaseEdit::Changed | CaseEdit::Drafted | CaseEdit::Removed => true,
        }
    }
}

/// What a case's outcome means for the change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    /// It fails, and it or one of its checks passed at the base. This blocks.
    Regressed,
    /// It is new, or an edit of the case made it fail. This blocks.
    #[serde(rename = "newly failing")]
    NewlyFailing,
    /// It fails, as it did at the base. This does not block.
    #[serde(rename = "already failing")]
    AlreadyFailing,
    /// It fails, and what it did at the base is not known.
    #[serde(rename = "base not scored")]
    BaseNotScored,
    /// It passes, and it failed at the base.
    Fixed,
}

impl Standing {
    pub fn name(self) -> &'static str {
        match self {
            Standing::Regressed => "regressed",
            Standing::NewlyFailing => "newly failing",
            Standing::AlreadyFailing => "already failing",
            Standing::BaseNotScored => "base not scored",
            Standing::Fixed => "fixed",
        }
    }
}

impl Against {
    pub fn trials(&self) -> impl Iterator<Item = &Trial> {
        let results = self.cases.iter().flat_map(|case| case.as_it_was.iter().chain(&case.at_base));
        results.flat_map(|result| &result.trials)
    }

    /// The results of the cases that were run as they were at the base.
    pub fn earlier_forms(&self) -> impl Iterator<Item = &CaseResult> {
        self.cases.iter().filter_map(|case| case.as_it_was.as_ref())
    }
}
