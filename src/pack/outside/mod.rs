//! Evals that are kept outside their skill's folder.
//!
//! They are mounted in the pack's files, under `evals/`. From there on they are hashed, kept from
//! the agent and given to verifiers like any other evals.

mod ancestor;
mod assignment;
mod index;
mod mapped;
mod mount;
mod names;
mod unrun;

use std::path::{Path, PathBuf};

use super::formats::{self, Area, Kind};
use crate::error::Result;
use crate::files;
use crate::tree::Tree;
use ancestor::Ancestor;
pub use ancestor::forget;
use assignment::Assignment;
use mount::Mount;
pub use unrun::{UnrunEvals, unrun};

/// The evals of one pack that are not in the usual places.
#[derive(Debug, Clone, Default)]
pub struct OutsideEvals {
    pub mounts: Vec<Mount>,
    /// The eval files, by their paths among the pack's files.
    pub documents: Vec<String>,
}

impl OutsideEvals {
    /// Adds the evals of the pack at `root` to its files. `named` is an eval file that was asked for.
    pub fn mount(
        root: &Path,
        named: Option<&Path>,
        tree: &mut Tree,
        external_links: &mut Vec<String>,
    ) -> Result<OutsideEvals> {
        let (inside, mut assignments): (Vec<_>, Vec<_>) =
            assignments(root).into_iter().partition(|assignment| assignment.file.starts_with(root));
        leave_out_evals_of_nested_skills(root, &inside, tree);
        assignments.extend(named.and_then(|file| whole_case(root, file)));
        let mut documents: Vec<String> =
            inside.iter().filter_map(|assignment| files::relative(&assignment.file, root)).collect();
        let mut mounts = Mount::group(&assignments);
        for mount in &mut mounts {
            mount.add_to(tree, external_links)?;
            documents.extend(mount.documents());
        }
        if !mounts.is_empty() {
            let bytes = tree.iter().map(|(_, blob)| blob.size).sum();
            crate::tree::check_size(root, tree.iter().count(), 0, bytes)?;
        }
        Ok(OutsideEvals { mounts, documents })
    }

    /// The path among the pack's files of a real file or folder that is mounted.
    pub fn path_of(&self, place: &Path) -> Option<String> {
        self.mounts.iter().find_map(|mount| mount.path_of(place))
    }

    /// The real files and folders that are mounted.
    pub fn places(&self) -> impl Iterator<Item = PathBuf> {
        self.mounts.iter().flat_map(Mount::places)
    }

    /// Whether some are cases of `claude plugin eval` for the whole plugin.
    pub fn has_plugin_cases(&self) -> bool {
        self.mounts.iter().any(|mount| mount.is_for_plugin)
    }
}

/// The real eval files of the pack at `root` that are not in the usual places.
pub fn files_of(root: &Path) -> Vec<PathBuf> {
    assignments(root).into_iter().map(|assignment| assignment.file).collect()
}

/// The packs to which an eval file belongs by the names that it gives, or by its folder.
pub fn owners_of(file: &Path) -> Vec<PathBuf> {
    let ancestors = Ancestor::above(file.parent().unwrap_or(file));
    let mut skills: Vec<PathBuf> =
        ancestors.in_project().flat_map(|ancestor| ancestor.index().owners_of(file)).collect();
    skills.retain(|skill| files_of(skill).iter().any(|own| own == file));
    skills.sort();
    skills.dedup();
    skills
}

/// The first of these changed files that is, or may have been, among the outside evals of the pack at `root`.
pub fn changed_evals<'a>(root: &Path, changed: &'a [PathBuf]) -> Option<&'a PathBuf> {
    let mounts = Mount::group(&assignments(root));
    let ancestors = Ancestor::above(root);
    let names = names::Names::of(root);
    let was_its_own = |file: &Path| {
        ancestors.all.iter().any(|ancestor| mapped::may_name(ancestor, &names, file))
            || ancestors.in_project().any(|ancestor| index::may_have_owned(ancestor, &names, file))
    };
    changed.iter().find(|file| {
        mounts.iter().any(|mount| mount.path_of(file).is_some()) || (!file.exists() && was_its_own(file))
    })
}

fn assignments(root: &Path) -> Vec<Assignment> {
    let ancestors = Ancestor::above(root);
    let mut assignments = Vec::new();
    if ancestors.all.iter().any(|ancestor| !ancestor.eval_paths.is_empty()) {
        let names = names::Names::of(root);
        assignments.extend(ancestors.all.iter().flat_map(|ancestor| mapped::assignments(ancestor, &names)));
    }
    for ancestor in ancestors.in_project() {
        assignments.extend(ancestor.index().assignments_of(root).iter().cloned());
    }
    assignments.retain(|assignment| !mapped::is_excluded(&assignment.file));
    assignments
}

/// A case of several files is read from the pack's files, so one that is named must be mounted too.
fn whole_case(root: &Path, named: &Path) -> Option<Assignment> {
    let file = formats::main_file(&files::real(named).ok()?);
    let kind = formats::recognise(&file, Area::Evals)?.kind;
    (kind == Kind::CaseFolder && !file.starts_with(root)).then(|| Assignment::new(root, &file, kind, None))
}

/// A pack that holds other skills may hold their evals too, and must not ship them.
fn leave_out_evals_of_nested_skills(root: &Path, own: &[Assignment], tree: &mut Tree) {
    let nested = tree.iter().filter_map(|(path, _)| path.strip_suffix("/SKILL.md"));
    let mut assignments: Vec<Assignment> =
        nested.flat_map(|folder| assignments(&root.join(folder))).collect();
    assignments.retain(|assignment| own.iter().all(|own| !own.file.starts_with(&assignment.own)));
    let mounts = Mount::group(&assignments);
    if !mounts.is_empty() {
        *tree = tree.filter(|_, blob| mounts.iter().all(|mount| !mount.is_for_one_skill(&blob.path)));
    }
}
