//! Keys of the front matter that act in a trial in a way that its user may not expect.

use crate::pack::Skill;
use crate::yaml::Node;

const BUILT_IN_AGENTS: [&str; 5] = ["general-purpose", "Explore", "Plan", "claude", "statusline-setup"];

pub fn notes(skill: &Skill) -> Vec<String> {
    let Some((front, _)) = skill.front_matter() else { return Vec::new() };
    let mut notes = Vec::new();
    if front.get("hooks").is_some_and(Node::is_map) {
        notes
            .push("The `hooks` in SKILL.md run outside the sandbox, and can see the agent's key.".to_owned());
    }
    let is_forked = front.get("context").and_then(Node::text) == Some("fork");
    if let Some(agent) = front.get("agent").and_then(Node::text)
        && is_forked
        && !BUILT_IN_AGENTS.contains(&agent)
    {
        notes.push(format!(
            "The skill runs in the agent `{agent}`. If neither its plugin nor a fixture in .claude/agents/ \
             has that agent, Claude Code uses its general-purpose agent."
        ));
    }
    notes
}
