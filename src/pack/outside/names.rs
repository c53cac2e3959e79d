//! The names by which evals and settings may call a skill, and the skill that an eval file names.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rayon::prelude::*;

use crate::pack::formats::Recognised;
use crate::pack::{Skill, folder_name, plugin};

pub struct Names {
    pub folder: PathBuf,
    /// Its folder's name, and the name in its SKILL.md if that differs.
    pub skill: Vec<String>,
    plugin: OnceLock<Vec<String>>,
}

impl Names {
    pub fn of(folder: &Path) -> Names {
        let mut skill = vec![folder_name(folder), Skill::name_in(folder)];
        skill.dedup();
        Names { folder: folder.to_owned(), skill, plugin: OnceLock::new() }
    }

    /// Its plugin's folder and name. With no manifest, the folder that holds it or its `skills`.
    pub fn plugin(&self) -> &[String] {
        self.plugin.get_or_init(|| {
            let above = self.folder.ancestors().skip(1).find(|folder| !folder.ends_with("skills"));
            let mut names: Vec<String> = above.map(folder_name).into_iter().collect();
            names.extend(plugin::names_of(&self.folder));
            names.sort();
            names.dedup();
            names
        })
    }
}

/// Some skills, to be looked up by name.
#[derive(Default)]
pub struct Skills {
    pub all: Vec<Names>,
    by_name: HashMap<String, Vec<usize>>,
}

impl Skills {
    pub fn of(folders: &[PathBuf]) -> Skills {
        let all: Vec<Names> = folders.par_iter().map(|folder| Names::of(folder)).collect();
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for (at, names) in all.iter().enumerate() {
            for name in &names.skill {
                by_name.entry(name.clone()).or_default().push(at);
            }
        }
        Skills { all, by_name }
    }

    pub fn called<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Vec<&Names> {
        let positions = names.into_iter().filter_map(|name| self.by_name.get(name));
        let mut positions: Vec<usize> = positions.flatten().copied().collect();
        positions.sort_unstable();
        positions.dedup();
        positions.into_iter().map(|at| &self.all[at]).collect()
    }

    /// The skills that the eval file at `path` names: by its keys, or else by its name or its nearest folder.
    pub fn named_by(&self, path: &str, file: &Recognised) -> Vec<&Names> {
        let steps = steps(path);
        let by_keys = file.names.iter().map(|names| self.called(names.iter().map(String::as_str)));
        let by_path = steps.iter().rev().map(|step| self.called([*step]));
        let mut named = by_keys.chain(by_path).find(|named| !named.is_empty()).unwrap_or_default();
        // Where that leaves several, the path may have the name of one, or of its plugin.
        for names_of in [|names: &Names| names.skill.clone(), |names: &Names| names.plugin().to_vec()] {
            let is_in_path = |names: &&Names| names_of(names).iter().any(|name| steps.contains(&&**name));
            if named.len() > 1 && named.iter().any(is_in_path) {
                named.retain(is_in_path);
            }
        }
        named
    }
}

/// The folders of a path, and its file's name up to the first dot.
pub fn steps(path: &str) -> Vec<&str> {
    let mut steps: Vec<&str> = path.split('/').collect();
    if let Some(name) = steps.last_mut() {
        *name = name.split('.').next().unwrap_or_default();
    }
    steps
}
