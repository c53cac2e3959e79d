//! Puts a trial's skills where its agent finds them.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Agent, TrialInput, path_scope};
use crate::error::Result;
use crate::harness::{self, Ability};
use crate::pack::Skill;
use crate::workspace::{Listing, Workspace};

impl Agent {
    pub(super) fn stage(&self, trial: &TrialInput, mut workspace: Workspace) -> Result<Workspace> {
        if let Some(error) = path_scope::no_match_after_setup(self.harness, trial, &workspace) {
            return Err(error);
        }
        let invocable = self.invocable(trial);
        let mut own = invocable.as_ref().or(trial.skill);
        if let Some(plugin) = trial.plugin {
            plugin.with_skill(own).write_to(&self.adapter.plugin_folder(plugin, &workspace))?;
            // An agent would find the skill twice. The user's own program may look for it in either place.
            if self.harness.description().is_some() {
                own = None;
            }
        }
        let others = trial.case.surroundings.skills.values().chain(trial.neighbours).map(Arc::as_ref);
        for skill in own.into_iter().chain(others.filter(|skill| !trial.is_in_plugin(skill))) {
            let folder = format!("{}/{}", self.adapter.skills_folder(), skill.name);
            workspace.stage(&skill.files, folder.clone())?;
            self.put_at_installed_paths(skill, &folder, &workspace)?;
            if skill.names_own_folder() {
                workspace.stage(&skill.files, skill.own_folder())?;
            }
        }
        Ok(workspace)
    }

    /// Skills name their scripts by the place where they are installed, such as `~/.claude/skills/NAME`.
    fn put_at_installed_paths(&self, skill: &Skill, staged: &str, workspace: &Workspace) -> Result<()> {
        let in_home = harness::user_skill_folders().map(|folder| workspace.home().join(folder));
        let listing =
            if self.harness.has(Ability::ListsLinkedSkillOnce) { Listing::Once } else { Listing::MaybeTwice };
        for folder in in_home.chain(self.adapter.moved_skills_folder(workspace)) {
            workspace.link_skill(&skill.files, staged, &folder.join(&skill.name), listing)?;
        }
        Ok(())
    }

    /// Where the skill under test is staged. `None` in a baseline.
    pub(super) fn skill_folder(&self, trial: &TrialInput, workspace: &Workspace) -> Option<PathBuf> {
        let name = &trial.skill?.name;
        Some(match trial.plugin {
            Some(plugin) => self.adapter.plugin_folder(plugin, workspace).join(&plugin.folder),
            None => workspace.path.join(self.adapter.skills_folder()).join(name),
        })
    }

    /// The copy to stage of a forced skill whose name the agent would otherwise treat as plain text.
    fn invocable(&self, trial: &TrialInput) -> Option<Skill> {
        if trial.forced && self.harness.has(Ability::HidesSkills) {
            trial.skill?.made_invocable()
        } else {
            None
        }
    }
}

impl TrialInput<'_> {
    /// The other skills of the plugin.
    pub(super) fn skills_in_plugin(&self) -> impl Iterator<Item = &Skill> {
        self.plugin.iter().flat_map(|plugin| &plugin.skills).map(|(_, skill)| skill.as_ref())
    }

    /// The neighbours that are not already in the plugin.
    pub(super) fn standalone_neighbours(&self) -> impl Iterator<Item = &Skill> {
        let neighbours = self.neighbours.iter().map(Arc::as_ref);
        neighbours.filter(|skill| !self.is_in_plugin(skill))
    }

    fn is_in_plugin(&self, skill: &Skill) -> bool {
        self.skills_in_plugin().any(|other| other.name == skill.name)
    }
}
