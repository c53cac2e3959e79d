//! The other skills that a pack's cases need. Each is read once, however many cases name it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::formats::{from_pack, normal};
use super::{Listing, Skill, Surroundings, is_pack};
use crate::diagnostic::Severity;
use crate::files;
use crate::tree::Tree;

/// The skills by their folders. For a skill that cannot be staged, this holds the reason.
#[derive(Debug, Clone, Default)]
pub struct NeededSkills(BTreeMap<PathBuf, Result<Arc<Skill>, String>>);

/// The skill under test.
#[derive(Clone, Copy)]
pub struct Tested<'a> {
    pub root: &'a Path,
    pub name: &'a str,
}

impl NeededSkills {
    /// Adds the skill at `written`, a path from the folder `base`, to `surroundings`. The error says why not.
    pub(super) fn add(
        &mut self,
        tested: Tested,
        base: &Path,
        written: &str,
        surroundings: &mut Surroundings,
    ) -> Result<(), String> {
        let path = written.trim().replace('\\', "/");
        if path.starts_with(['/', '~']) || Path::new(&path).is_absolute() {
            return Err(format!("`{written}` is an absolute path, which would not work on another machine"));
        }
        let folder = normal(&base.join(path.strip_suffix("/SKILL.md").unwrap_or(&path)));
        let skill = self.0.entry(folder).or_insert_with_key(|folder| read(tested, folder).map(Arc::new));
        let skill = skill.as_ref().map_err(|cause| format!("the skill `{written}` {cause}"))?;
        match surroundings.skills.insert(skill.name.clone(), Arc::clone(skill)) {
            Some(other) if !Arc::ptr_eq(&other, skill) => {
                Err(format!("two of these skills are called `{}`", skill.name))
            }
            _ => Ok(()),
        }
    }

    /// The folders of all these skills. Missing folders are included, because removing a skill is a change.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(PathBuf::as_path)
    }

    /// Their files, by their paths from the pack at `root`.
    pub(super) fn files(&self, root: &Path) -> Tree {
        let mut all = Tree::default();
        for (folder, skill) in &self.0 {
            let folder = from_pack(root, folder);
            for (path, blob) in skill.iter().flat_map(|skill| skill.files.iter()) {
                all.insert(files::join(&folder, path), Arc::clone(blob));
            }
        }
        all
    }
}

/// Its own cases are not read, so an error in them does no harm, and two skills may need each other.
fn read(tested: Tested, folder: &Path) -> Result<Skill, String> {
    let root = files::real(folder).map_err(|_| "does not exist")?;
    if !is_pack(&root) {
        return Err("has no SKILL.md".to_owned());
    }
    // Either would bring the skill under test into the baseline.
    if tested.root.starts_with(&root) {
        return Err("is the skill under test, or contains it".to_owned());
    }
    let load = || {
        let listing = Listing::of(&root, None)?;
        Skill::load(&root, &listing.eval_files(&root, None)?.rest(), &listing.external_links)
    };
    let (skill, diagnostics) = load().map_err(|error| format!("cannot be read: {}", error.message))?;
    if let Some(error) = diagnostics.iter().find(|error| error.severity == Severity::Error) {
        return Err(format!("cannot be read: {}:{}: {}", error.file, error.line, error.message));
    }
    if skill.name == tested.name {
        return Err(format!("is called `{}`, like the skill under test", skill.name));
    }
    Ok(skill)
}
