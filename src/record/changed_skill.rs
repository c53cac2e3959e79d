//! A skill that a change touched, whether or not it has evals.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::diagnostic::Diagnostic;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ChangedSkill {
    /// Its folder, from the project's root.
    pub pack: String,
    pub change: SkillChange,
    /// Where it was, if `--against` found that it has moved.
    pub moved_from: Option<String>,
    pub has_evals: bool,
    /// The lint warnings, if the skill has no run. A run has its own `warnings`.
    pub warnings: Vec<Diagnostic>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SkillChange {
    Added,
    Edited,
    Moved,
    Removed,
}

impl SkillChange {
    pub fn name(self) -> &'static str {
        match self {
            SkillChange::Added => "added",
            SkillChange::Edited => "edited",
            SkillChange::Moved => "moved",
            SkillChange::Removed => "removed",
        }
    }
}
