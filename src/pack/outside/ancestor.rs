//! What each folder above a pack says about evals.
//!
//! The packs of a library share those folders, so each is looked at once in a command.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

use super::index::{self, EvalIndex};
use super::names::Skills;
use crate::diagnostic::Source;
use crate::pack::plugin;
use crate::settings::EvalPath;
use crate::{files, yaml};

static KNOWN: LazyLock<Mutex<HashMap<PathBuf, Arc<Ancestor>>>> = LazyLock::new(Mutex::default);

fn known() -> MutexGuard<'static, HashMap<PathBuf, Arc<Ancestor>>> {
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes the next pack that is read look at the folders again. It is for a program that keeps running.
pub fn forget() {
    known().clear();
}

pub struct Ancestor {
    pub folder: PathBuf,
    /// From its skillgate.yaml.
    pub eval_paths: Vec<EvalPath>,
    has_settings: bool,
    is_repository: bool,
    is_plugin: OnceLock<bool>,
    index: OnceLock<EvalIndex>,
    skills: OnceLock<Skills>,
}

/// A pack's folder and those above it, the nearest first.
pub struct Ancestors {
    pub all: Vec<Arc<Ancestor>>,
    /// The position of the project's top.
    top: usize,
}

impl Ancestors {
    /// Those above the pack that are in its project. Folders further up may belong to another project.
    pub fn in_project(&self) -> impl Iterator<Item = &Ancestor> {
        self.all.iter().take(self.top + 1).skip(1).map(Arc::as_ref)
    }
}

impl Ancestor {
    pub fn at(folder: &Path) -> Arc<Ancestor> {
        if let Some(ancestor) = known().get(folder) {
            return Arc::clone(ancestor);
        }
        let ancestor = Arc::new(Ancestor::read(folder));
        Arc::clone(known().entry(folder.to_owned()).or_insert(ancestor))
    }

    pub fn above(pack: &Path) -> Ancestors {
        let all: Vec<Arc<Ancestor>> = pack.ancestors().map(Ancestor::at).collect();
        let repository = all.iter().position(|ancestor| ancestor.is_repository);
        let marked = || all.iter().rposition(|ancestor| ancestor.has_settings || ancestor.is_plugin());
        let usual = if pack.parent().is_some_and(|above| above.ends_with("skills")) { 2 } else { 0 };
        let top = repository.or_else(marked).unwrap_or(usual);
        Ancestors { all, top }
    }

    /// Errors in the settings file are reported when the settings are read.
    fn read(folder: &Path) -> Ancestor {
        let bytes = files::read_optional(&folder.join("skillgate.yaml")).ok().flatten();
        let eval_paths = bytes.as_ref().and_then(|bytes| {
            let mut source = Source::decode("", bytes);
            let settings = yaml::parse_yaml(&mut source)?;
            Some(EvalPath::read_all(&mut source, &settings))
        });
        Ancestor {
            folder: folder.to_owned(),
            eval_paths: eval_paths.unwrap_or_default(),
            has_settings: bytes.is_some(),
            is_repository: folder.join(".git").exists(),
            is_plugin: OnceLock::new(),
            index: OnceLock::new(),
            skills: OnceLock::new(),
        }
    }

    pub fn is_plugin(&self) -> bool {
        *self.is_plugin.get_or_init(|| plugin::is_declared_in(&self.folder))
    }

    pub fn index(&self) -> &EvalIndex {
        computed_once(&self.index, || EvalIndex::of(self))
    }

    /// The skills in and below the folder.
    pub fn skills(&self) -> &Skills {
        computed_once(&self.skills, || index::skills_below(&self.folder))
    }
}

/// The value is computed outside `get_or_init`. Inside it, a rayon thread could steal a job that needs the
/// same cell, and would then wait for itself.
fn computed_once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = make();
        cell.get_or_init(|| value)
    })
}
