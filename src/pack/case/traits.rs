//! The properties of each kind of check, in exhaustive matches, so that no new kind can be forgotten.

use super::{Check, CheckTarget};

pub struct Properties {
    /// Its key in cases.yaml.
    pub name: &'static str,
    pub reads: Reads,
}

/// The part of the evidence that a check looks at.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reads {
    /// One text.
    Text(CheckTarget),
    /// What any of the workspace's files hold.
    Contents,
    /// Which files are there.
    Paths,
    /// Which files the agent changed.
    Changes,
    ToolCalls,
    /// What the mocks logged. A script calls them as a model does.
    MockCalls,
    /// The tokens and steps that the agent used. These are the budgets.
    Usage,
    /// Only its parts read anything.
    Parts,
    /// skillgate does not support this check.
    Unknown,
}

impl Check {
    pub fn traits(&self) -> Properties {
        let text = |target: &CheckTarget| Reads::Text(target.clone());
        let (name, reads) = match self {
            Check::Output(_) => ("output", Reads::Changes),
            Check::Contains(target, _) => ("contains", text(target)),
            Check::Matches(target, ..) => ("matches", text(target)),
            Check::MinPages(path, _) => ("min_pages", Reads::Text(CheckTarget::File(path.clone()))),
            Check::Golden(target, _) => ("golden", text(target)),
            Check::JsonSchema(target, _) => ("json_schema", text(target)),
            Check::JsonValue(target, _) => ("json_value", text(target)),
            Check::Grounded(target, _) => ("grounded", text(target)),
            Check::FileExists(_) => ("file_exists", Reads::Paths),
            Check::FileCreated(_) => ("file_created", Reads::Changes),
            Check::FileUnchanged(_) => ("file_unchanged", Reads::Changes),
            Check::ChangesWithin(_) => ("changes_within", Reads::Changes),
            Check::FilesMatch(..) => ("files_match", Reads::Contents),
            Check::Command(_) => ("command", Reads::Contents),
            Check::ToolCalled(..) => ("tool_called", Reads::ToolCalls),
            Check::ToolOrder(..) => ("tool_order", Reads::ToolCalls),
            Check::MockCalled(..) => ("mock_called", Reads::MockCalls),
            Check::SkillLoaded(_) => ("skill_loaded", Reads::ToolCalls),
            Check::MaxInputTokens(_) => ("max_input_tokens", Reads::Usage),
            Check::MaxOutputTokens(_) => ("max_output_tokens", Reads::Usage),
            Check::TokensTotal(_) => ("tokens_total", Reads::Usage),
            Check::MaxSteps(_) => ("max_steps", Reads::Usage),
            Check::AnyOf(_) => ("any_of", Reads::Parts),
            Check::Not(_) => ("not", Reads::Parts),
            Check::Unknown { .. } => ("unknown", Reads::Unknown),
        };
        Properties { name, reads }
    }

    /// The `check` of its finding.
    pub fn name(&self) -> String {
        let own = self.traits().name;
        if let Check::Not(inner) = self { format!("{own}_{}", inner.name()) } else { own.to_owned() }
    }

    /// The checks that it is made of, without `Not` and `AnyOf`.
    pub fn leaves(&self) -> Vec<&Check> {
        match self {
            Check::Not(check) => check.leaves(),
            Check::AnyOf(checks) => checks.iter().flat_map(Check::leaves).collect(),
            leaf => vec![leaf],
        }
    }

    /// The one text that it reads, if it is that kind of check.
    pub fn target(&self) -> Option<CheckTarget> {
        if let Check::Not(inner) = self {
            return inner.target();
        }
        if let Reads::Text(target) = self.traits().reads { Some(target) } else { None }
    }

    /// Whether `holds` is true of everything that the check reads.
    pub fn reads_only(&self, holds: impl Fn(&Reads) -> bool) -> bool {
        self.leaves().iter().all(|leaf| holds(&leaf.traits().reads))
    }
}

impl Reads {
    /// It is about how the agent worked, so it means nothing where no model ran.
    pub fn is_conduct(&self) -> bool {
        match self {
            Reads::ToolCalls | Reads::Usage | Reads::Text(CheckTarget::Trace) => true,
            Reads::Text(
                CheckTarget::Answer
                | CheckTarget::File(_)
                | CheckTarget::CreatedPaths
                | CheckTarget::Service(_)
                | CheckTarget::Reply
                | CheckTarget::MockCalls(_),
            )
            | Reads::Contents
            | Reads::Paths
            | Reads::Changes
            | Reads::MockCalls
            | Reads::Parts
            | Reads::Unknown => false,
        }
    }

    /// It is there before the agent runs, so a precondition can read it.
    pub fn is_workspace(&self) -> bool {
        match self {
            Reads::Contents | Reads::Paths | Reads::Text(CheckTarget::File(_)) => true,
            Reads::Text(
                CheckTarget::Answer
                | CheckTarget::Trace
                | CheckTarget::CreatedPaths
                | CheckTarget::Service(_)
                | CheckTarget::Reply
                | CheckTarget::MockCalls(_),
            )
            | Reads::Changes
            | Reads::MockCalls
            | Reads::ToolCalls
            | Reads::Usage
            | Reads::Parts
            | Reads::Unknown => false,
        }
    }

    /// It is what the agent produced, and not only whether it produced something.
    pub fn is_content(&self) -> bool {
        match self {
            Reads::Contents | Reads::Unknown | Reads::Text(CheckTarget::Answer | CheckTarget::File(_)) => {
                true
            }
            Reads::Text(
                CheckTarget::Trace
                | CheckTarget::CreatedPaths
                | CheckTarget::Service(_)
                | CheckTarget::Reply
                | CheckTarget::MockCalls(_),
            )
            | Reads::Paths
            | Reads::Changes
            | Reads::MockCalls
            | Reads::ToolCalls
            | Reads::Usage
            | Reads::Parts => false,
        }
    }

    /// Passing only budget checks does not pass a trial.
    pub fn is_budget(&self) -> bool {
        *self == Reads::Usage
    }
}
