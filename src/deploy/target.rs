//! The folders in which a skill is installed.

use std::path::{Path, PathBuf};

use super::report::Report;
use crate::config::{self, Config};
use crate::harness::{self, Description, Harness};
use crate::{agent, files};

#[derive(Debug, Default)]
pub struct Request {
    pub agents: Vec<Harness>,
    pub dest: Option<PathBuf>,
    /// The green must come from here, and not from the store.
    pub report: Option<Report>,
    pub force: bool,
    pub dry_run: bool,
}

impl Request {
    /// The agents that the user named, and those whose folder `dest` is.
    pub(super) fn receivers(&self, config: &Config) -> Vec<Harness> {
        let owns_dest = |agent| self.dest.as_ref().is_some_and(|dest| is_folder_of(config, agent, dest));
        let named =
            harness::agents().filter(|agent| self.agents.contains(&agent.harness) || owns_dest(agent));
        named.map(|agent| agent.harness).collect()
    }
}

/// A folder in which an agent finds skills.
#[derive(Debug, Clone)]
pub struct Target {
    /// `None` for a folder that the user named.
    pub agent: Option<Harness>,
    pub folder: PathBuf,
}

impl Target {
    /// What the user asked for, or else the folders of the `usual` agents.
    pub fn chosen(config: &Config, request: &Request, usual: &[Harness]) -> Vec<Target> {
        if let Some(folder) = &request.dest {
            return vec![Target { agent: request.agents.first().copied(), folder: folder.clone() }];
        }
        let agents = if request.agents.is_empty() { usual } else { &request.agents };
        let chosen = harness::agents().filter(|agent| agents.contains(&agent.harness));
        chosen
            .map(|agent| Target { agent: Some(agent.harness), folder: skills_folder(config, agent) })
            .collect()
    }

    /// The agent that it is for, also where the user named only the folder.
    pub fn reader(&self, config: &Config) -> Option<&'static Description> {
        match self.agent {
            Some(agent) => agent.description(),
            None => harness::agents().find(|agent| is_folder_of(config, agent, &self.folder)),
        }
    }
}

/// Where an agent finds the user's own skills.
pub fn skills_folder(config: &Config, agent: &Description) -> PathBuf {
    match config::variable(&format!("SKILLGATE_{}_SKILLS", agent.name().to_uppercase())) {
        Some(folder) => PathBuf::from(folder),
        None => agent::user_folder(config, agent).join("skills"),
    }
}

/// Whether this is where the agent keeps skills, for the user or for any project.
fn is_folder_of(config: &Config, agent: &Description, folder: &Path) -> bool {
    let real = resolve(folder);
    let names = [agent.project_skills.to_owned(), format!("{}/skills", agent.user_folder)];
    let has_its_name = names.iter().any(|name| folder.ends_with(name) || real.ends_with(name));
    has_its_name || real == resolve(&skills_folder(config, agent))
}

/// The absolute path with links resolved, as far as it exists.
pub fn resolve(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved = absolute
        .ancestors()
        .find_map(|above| Some(files::real(above).ok()?.join(absolute.strip_prefix(above).ok()?)));
    resolved.unwrap_or(absolute).components().collect()
}
