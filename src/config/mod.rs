//! Where the project and the user's own configuration are, and what they say.

mod choice;
mod endpoint;
mod keys;
mod layers;
mod listed;
mod preset;
mod provider;

use std::path::{Path, PathBuf};
use std::{env, fmt};

use etcetera::BaseStrategy;

use crate::diagnostic::{self, Diagnostic};
use crate::error::{Error, Result};
use crate::files;
use crate::settings::Settings;
use layers::Layer;

pub use choice::{JudgeChoice, JudgeRole};
pub use keys::{Keys, LLM_KEY};
pub use layers::schema;
pub use preset::{Preset, Wire};
pub use provider::Provider;

pub const SETTINGS_FILE: &str = "skillgate.yaml";

#[derive(Debug, Clone)]
pub struct Config {
    /// The project's root.
    pub root: PathBuf,
    pub home: PathBuf,
    /// The user's configuration folder.
    pub user: PathBuf,
}

impl Config {
    pub fn find() -> Result<Config> {
        let start = variable("SKILLGATE_ROOT").map_or_else(|| PathBuf::from("."), PathBuf::from);
        let start = files::real(&start).map_err(Error::reading(&start))?;
        let base = etcetera::choose_base_strategy()
            .map_err(|_| Error::invalid("cannot find your home folder").hint("set HOME"))?;
        Ok(Config {
            root: if variable("SKILLGATE_ROOT").is_some() { start } else { project_root(&start).to_owned() },
            home: base.home_dir().to_owned(),
            user: base.config_dir().join("skillgate"),
        })
    }

    /// The folder that holds the project's runs.
    pub fn state(&self) -> PathBuf {
        self.root.join(".skillgate")
    }

    /// The path that a command uses when the user gives none.
    pub fn default_path(&self) -> PathBuf {
        if Path::new("SKILL.md").exists() {
            return PathBuf::from(".");
        }
        let here = PathBuf::from("skills");
        if here.exists() { here } else { self.root.join("skills") }
    }

    /// How a run names a pack: from the project's root, so that the project can move.
    pub fn pack_path(&self, pack: &Path) -> String {
        match files::relative(pack, &self.root) {
            Some(path) if path.is_empty() => ".".to_owned(),
            Some(path) => path,
            None => pack.display().to_string(),
        }
    }

    /// The skillgate.yaml that applies to a folder: the nearest one above it, or else the project's.
    pub fn settings_file(&self, folder: &Path) -> PathBuf {
        let mut above = folder.ancestors().map(|ancestor| ancestor.join(SETTINGS_FILE));
        above.find(|file| file.is_file()).unwrap_or_else(|| self.root.join(SETTINGS_FILE))
    }

    /// Merges the nearest skillgate.yaml, the files that it inherits from, and the user's file. The nearest wins.
    pub fn settings(&self, folder: &Path) -> Result<(Settings, Vec<Diagnostic>)> {
        let (mut settings, mut diagnostics) = (Settings::default(), Vec::new());
        let user_layer = Layer::read(&self.user.join(SETTINGS_FILE))?;
        for layer in self.layers(folder)?.into_iter().chain([user_layer]) {
            settings = settings.or(&layer.settings);
            diagnostics.extend(layer.diagnostics());
        }
        if diagnostic::has_errors(&diagnostics) {
            return Err(Error::faults(SETTINGS_FILE, diagnostics));
        }
        Ok((settings, diagnostics))
    }
}

/// Where a key or the choice of a judge comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    Variable(String),
    User(PathBuf),
    /// A file in the project, which someone else may have written.
    Project(PathBuf),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Origin::Variable(name) => write!(f, "the variable {name}"),
            Origin::User(file) => write!(f, "{}", file.display()),
            Origin::Project(file) => f.write_str(&files::shown(file)),
        }
    }
}

fn project_root(start: &Path) -> &Path {
    let nearest_with =
        |names: &[&str]| start.ancestors().find(|folder| names.iter().any(|name| folder.join(name).exists()));
    nearest_with(&[SETTINGS_FILE, ".git", ".skillgate"]).unwrap_or_else(|| {
        // A run must write nothing into a pack, so inside a pack the root is a folder above it.
        match nearest_with(&["SKILL.md"]).and_then(Path::parent) {
            Some(above) if above.ends_with("skills") => above.parent().unwrap_or(above),
            Some(above) => above,
            None => start,
        }
    })
}

/// A variable's value, unless it is blank: CI sets a missing secret to the empty string.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
