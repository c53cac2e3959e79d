//! Helps agents that find a skill only by the `name` in its front matter, and that treat `/NAME` as a
//! command only in their own terminal. In a trial, the adapter has to invoke the skill in another way.

use super::TrialInput;
use crate::error::Error;
use crate::harness::Harness;
use crate::workspace::Workspace;
use crate::yaml::Node;

/// An error if `name` is missing or different.
/// The agent would silently skip the skill, or list it under another name.
pub fn refusal(harness: Harness, trial: &TrialInput) -> Option<Error> {
    let skill = trial.skill?;
    let (front_matter, _) = skill.front_matter()?;
    if front_matter.get("name").and_then(Node::text) == Some(skill.name.as_str()) {
        return None;
    }
    let (agent, name) = (harness.name(), &skill.name);
    let message = format!(
        "{agent} cannot find the skill `{name}`, because `name` in its front matter is missing or different"
    );
    Some(Error::invalid(message).hint(format!("add `name: {name}` to SKILL.md")))
}

/// The skill that the first turn invokes, and the rest of its prompt.
pub fn first_turn<'a>(trial: &'a TrialInput, workspace: &Workspace) -> (Option<&'a str>, &'a str) {
    let own_name = trial.pack.skill.name.as_str();
    let (invoked, rest) = split(&trial.case.prompt, workspace);
    if trial.forced && invoked != Some(own_name) {
        return (Some(own_name), &trial.case.prompt);
    }
    (invoked, rest)
}

/// The staged skill that a prompt starts with as `/NAME`, and the rest of the prompt.
pub fn split<'a>(prompt: &'a str, workspace: &Workspace) -> (Option<&'a str>, &'a str) {
    let Some(command) = prompt.trim_start().strip_prefix('/') else { return (None, prompt) };
    let (name, rest) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
    if is_staged(name, workspace) { (Some(name), rest) } else { (None, prompt) }
}

pub fn is_staged(name: &str, workspace: &Workspace) -> bool {
    workspace.staged.iter().any(|folder| folder.rsplit('/').next() == Some(name))
}
