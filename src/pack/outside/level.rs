//! What each folder above a pack says about evals.
//!
//! The packs of a library share those folders, so each is looked at once in a command.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

use super::names::Skills;
use super::survey::{self, Survey};
use crate::diagnostic::Source;
use crate::pack::plugin;
use crate::settings::EvalPath;
use crate::{files, yaml};

static KNOWN: LazyLock<Mutex<HashMap<PathBuf, Arc<Level>>>> = LazyLock::new(Mutex::default);

fn known() -> MutexGuard<'static, HashMap<PathBuf, Arc<Level>>> {
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes the next pack that is read look at the folders again. It is for a program that keeps running.
pub fn forget() {
    known().clear();
}

pub struct Level {
    pub folder: PathBuf,
    /// From its skillgate.yaml.
    pub eval_paths: Vec<EvalPath>,
    has_settings: bool,
    is_repository: bool,
    is_plugin: OnceLock<bool>,
    survey: OnceLock<Survey>,
    skills: OnceLock<Skills>,
}

/// A pack's folder and those above it, the nearest first.
pub struct Levels {
    pub all: Vec<Arc<Level>>,
    /// The position of the project's top.
    top: usize,
}

impl Levels {
    /// Those above the pack that are in its project. Folders further up may belong to another project.
    pub fn in_project(&self) -> impl Iterator<Item = &Level> {
        self.all.iter().take(self.top + 1).skip(1).map(Arc::as_ref)
    }
}

impl Level {
    pub fn at(folder: &Path) -> Arc<Level> {
        if let Some(level) = known().get(folder) {
            return Arc::clone(level);
        }
        let level = Arc::new(Level::read(folder));
        Arc::clone(known().entry(folder.to_owned()).or_insert(level))
    }

    pub fn above(pack: &Path) -> Levels {
        let all: Vec<Arc<Level>> = pack.ancestors().map(Level::at).collect();
        let repository = all.iter().position(|level| level.is_repository);
        let marked = || all.iter().rposition(|level| level.has_settings || level.is_plugin());
        let usual = if pack.parent().is_some_and(|above| above.ends_with("skills")) { 2 } else { 0 };
        let top = repository.or_else(marked).unwrap_or(usual);
        Levels { all, top }
    }

    /// Errors in the settings file are reported when the settings are read.
    fn read(folder: &Path) -> Level {
        let bytes = files::read_optional(&folder.join("skillgate.yaml")).ok().flatten();
        let eval_paths = bytes.as_ref().and_then(|bytes| {
            let mut source = Source::decode("", bytes);
            let settings = yaml::parse_yaml(&mut source)?;
            Some(EvalPath::read_all(&mut source, &settings))
        });
        Level {
            folder: folder.to_owned(),
            eval_paths: eval_paths.unwrap_or_default(),
            has_settings: bytes.is_some(),
            is_repository: folder.join(".git").exists(),
            is_plugin: OnceLock::new(),
            survey: OnceLock::new(),
            skills: OnceLock::new(),
        }
    }

    pub fn is_plugin(&self) -> bool {
        *self.is_plugin.get_or_init(|| plugin::is_declared_in(&self.folder))
    }

    pub fn survey(&self) -> &Survey {
        made_once(&self.survey, || Survey::of(self))
    }

    /// The skills in and below the folder.
    pub fn skills(&self) -> &Skills {
        made_once(&self.skills, || survey::skills_below(&self.folder))
    }
}

/// The value is computed outside `get_or_init`. Inside it, a rayon thread could steal a job that needs the
/// same cell, and would then wait for itself.
fn made_once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = make();
        cell.get_or_init(|| value)
    })
}
