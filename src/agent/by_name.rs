//! Helps agents that find a skill only by the `name` in its front matter, and that treat `/NAME` as a
//! command only in their own terminal. In a trial, the adapter has to invoke the skill in another way.

use std::path::{Path, PathBuf};

use super::{Agent, TrialInput, plugin};
use crate::error::Error;
use crate::harness::Harness;
use crate::pack::Skill;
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

/// The first prompt, after the instructions of the skill that the trial forces or that the prompt invokes.
pub fn first_with_instructions(agent: &Agent, trial: &TrialInput, workspace: &Workspace) -> String {
    let prompt = &trial.case.prompt;
    let text = with_instructions(prompt, agent, trial, workspace);
    if trial.forced
        && let Some((skill, folder)) = trial.skill.zip(agent.skill_folder(trial, workspace))
        && !plugin::is_invoked(&*agent.adapter, trial, &[prompt], &skill.name)
    {
        return format!("{}\n\n{text}", instructions(skill, &folder));
    }
    text
}

/// A prompt, after the instructions of the staged skill that it invokes.
pub fn with_instructions(prompt: &str, agent: &Agent, trial: &TrialInput, workspace: &Workspace) -> String {
    for (skill, folder) in staged_skills(agent, trial, workspace) {
        if plugin::is_invoked(&*agent.adapter, trial, &[prompt], &skill.name) {
            return format!("{}\n\n{prompt}", instructions(skill, &folder));
        }
    }
    prompt.to_owned()
}

/// This is the form in which Copilot's own tool gives a skill to the model.
fn instructions(skill: &Skill, folder: &Path) -> String {
    let (name, folder, body) = (&skill.name, folder.display(), skill.body.trim());
    format!(
        "<skill-context name=\"{name}\">\nBase directory for this skill: {folder}\n\n{body}\n</skill-context>"
    )
}

/// Each skill of the trial, with its folder.
fn staged_skills<'a>(
    agent: &Agent,
    trial: &'a TrialInput,
    workspace: &Workspace,
) -> Vec<(&'a Skill, PathBuf)> {
    let mut skills = Vec::from_iter(trial.skill.zip(agent.skill_folder(trial, workspace)));
    if let Some(plugin) = trial.plugin {
        let root = agent.adapter.plugin_folder(plugin, workspace);
        skills.extend(plugin.skills.iter().map(|(folder, skill)| (skill.as_ref(), root.join(folder))));
    }
    let root = workspace.path.join(agent.adapter.skills_folder());
    let others = trial.case.surroundings.skills.values().chain(trial.neighbours);
    skills.extend(others.map(|skill| (skill.as_ref(), root.join(&skill.name))));
    skills
}
