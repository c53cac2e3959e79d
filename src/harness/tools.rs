//! The names by which a check can mean a tool.

use super::{Ability, agents};

/// What a tool is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolKind {
    Shell,
    Read,
    Write,
    Search,
    Web,
    Skill,
    /// Starts a subagent.
    Subagent,
}

/// The names that mean the same on every agent.
const COMMON: &[(&str, ToolKind)] = &[
    ("shell", ToolKind::Shell),
    ("read", ToolKind::Read),
    ("write", ToolKind::Write),
    ("search", ToolKind::Search),
    ("web", ToolKind::Web),
    ("skill", ToolKind::Skill),
    ("subagent", ToolKind::Subagent),
];

fn known() -> impl Iterator<Item = &'static (&'static str, ToolKind)> {
    COMMON.iter().chain(agents().flat_map(|agent| agent.tools))
}

impl ToolKind {
    /// The kind of the tool with this name, in upper or lower case, on whichever agent has it.
    pub fn of(name: &str) -> Option<ToolKind> {
        known().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, kind)| *kind)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        known().map(|(name, _)| *name)
    }

    /// Whether this is the common name of a kind, and not one agent's.
    pub fn is_common(name: &str) -> bool {
        COMMON.iter().any(|(common, _)| *common == name)
    }

    /// Whether one agent has both, as different tools. A check for one then does not match the other.
    pub fn are_distinct_tools(a: &str, b: &str) -> bool {
        let mut distinct = agents().filter(|agent| agent.harness.has(Ability::DistinctTools));
        a != b && distinct.any(|agent| agent.tool_kind(a).is_some() && agent.tool_kind(b).is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_has_the_same_job_on_every_agent() {
        for (name, kind) in known() {
            assert_eq!(ToolKind::of(name), Some(*kind), "{name}");
        }
    }
}
