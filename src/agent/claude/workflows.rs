//! Claude Code's `Workflow` tool, which a trial withholds. It runs many agents in the background, and a trial
//! can neither wait for that work nor see its calls.

use std::sync::LazyLock;

use regex::Regex;

use crate::agent::{Trace, TrialInput};
use crate::limits;
use crate::pack::Skill;
use crate::yaml::Node;

const TOOL: &str = "Workflow";

/// The word alone is a common heading.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"`Workflow`|\bWorkflow(?:\(|\*{0,2} tool\b)").expect("the pattern is valid")
});

/// An agent does not call a tool that it was not given, so its trace shows nothing of this limit.
pub fn note_limit(trial: &TrialInput, trace: &mut Trace) {
    if trial.case.should_trigger && trial.skill.is_some_and(names_tool) {
        trace.observed.limits.push(limits::of_tool(TOOL, trace.calls.len()));
    }
}

fn names_tool(skill: &Skill) -> bool {
    let has_tool = |list: &str| list.split([' ', ',', '(']).any(|name| name == TOOL);
    let front = skill.front_matter().map(|(front, _)| front);
    let allowed = front.as_ref().and_then(|front| front.get("allowed-tools"));
    let lists = allowed.into_iter().chain(allowed.into_iter().flat_map(Node::items));
    lists.filter_map(Node::text).any(has_tool) || MENTION.is_match(&skill.body)
}
