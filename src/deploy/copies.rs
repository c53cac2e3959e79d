//! Finds the other copies of a skill that an agent would load beside the deployed one.
//!
//! Plugins are not searched.

use std::collections::{BTreeSet, HashMap};
use std::env;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::installation::Installation;
use super::target::{resolve, skills_folder};
use crate::config::Config;
use crate::harness::{Ability, Description};
use crate::ignored::Ignored;
use crate::pack::{self, Pack, Skill};
use crate::{agent, files, yaml};

const MAX_DEPTH: usize = 6;

/// A skill in a folder that an agent reads.
struct InstalledSkill {
    path: PathBuf,
    /// The name in its front matter.
    name: Option<String>,
    /// The pack that it was deployed from.
    pack: Option<PathBuf>,
}

/// Each agent's folders are searched once, however many packs are deployed.
#[derive(Default)]
pub struct Copies {
    by_agent: HashMap<&'static str, Vec<InstalledSkill>>,
}

impl Copies {
    /// `own` is the copy for this agent, among `all` that this deploy makes.
    pub fn warning(
        &mut self,
        config: &Config,
        agent: &'static Description,
        pack: &Pack,
        own: &Installation,
        all: &[Installation],
    ) -> Option<String> {
        let (name, folders) = (&pack.skill.name, folders(config, agent));
        let search = || folders.iter().flat_map(|folder| skills_in(folder, agent)).collect();
        let is_copy = |found: &&InstalledSkill| {
            found.path.ends_with(name)
                || found.name.as_ref() == Some(name)
                || found.pack.as_ref() == Some(&pack.root)
        };
        let installed = self.by_agent.entry(agent.name()).or_insert_with(search).iter().filter(is_copy);
        let is_read = |path: &&PathBuf| path.parent().is_some_and(|folder| folders.contains(folder));
        let planned = all.iter().map(|installation| &installation.path).filter(is_read);
        // A link to the deployed copy does not count as another copy.
        let is_own = |path: &Path| path.starts_with(&own.path) || resolve(path) == own.path;
        let others = installed.map(|found| &found.path).chain(planned).filter(|path| !is_own(path));
        let others: BTreeSet<String> = others.map(|path| files::shown(path)).collect();
        if others.is_empty() {
            return None;
        }
        let (agent, others) = (agent.name(), Vec::from_iter(others).join(" and "));
        Some(format!("{agent} also finds this skill in {others}, and may load it from there"))
    }
}

/// The folders that it reads for this user, in this project.
fn folders(config: &Config, agent: &Description) -> BTreeSet<PathBuf> {
    let here = env::current_dir().unwrap_or_default();
    let projects = here.ancestors().filter(|folder| folder.starts_with(&config.root)).chain([&*config.root]);
    let in_projects = projects.flat_map(|project| agent.skill_folders.iter().map(|name| project.join(name)));
    let shared = agent.other_user_skills.iter().map(|name| config.home.join(name));
    let own = [agent::user_folder(config, agent).join("skills"), skills_folder(config, agent)];
    let all = in_projects.chain(shared).chain(own);
    all.map(|folder| resolve(&folder)).collect()
}

fn skills_in(folder: &Path, agent: &Description) -> Vec<InstalledSkill> {
    let depth = if agent.harness.has(Ability::FindsNestedSkills) { MAX_DEPTH } else { 1 };
    let walk = WalkDir::new(folder).min_depth(1).max_depth(depth).follow_links(true).into_iter();
    let folders = walk.filter_entry(|entry| {
        entry.file_type().is_dir() && entry.file_name().to_str().and_then(Ignored::of).is_none()
    });
    let skills = folders.flatten().filter(|entry| pack::is_pack(entry.path()));
    let found = skills.map(|entry| InstalledSkill {
        name: written_name(entry.path()),
        pack: deployed_from(entry.path()),
        path: entry.into_path(),
    });
    found.collect()
}

fn written_name(skill: &Path) -> Option<String> {
    let (front_matter, _) = Skill::staged(skill)?.front_matter()?;
    front_matter.get("name").and_then(yaml::Node::text).map(|name| name.trim().to_owned())
}

fn deployed_from(skill: &Path) -> Option<PathBuf> {
    let installation = Installation::new(skill.parent()?, &pack::folder_name(skill)).ok()?;
    installation.receipts().pop().map(|receipt| receipt.pack)
}
