//! A folder of evals, placed among a pack's files.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::assignment::Assignment;
use crate::error::{Error, Result};
use crate::files;
use crate::ignored::Ignored;
use crate::pack::formats::Kind;
use crate::pack::{is_part_of_pack, results, walk};
use crate::tree::{Blob, Tree};

#[derive(Debug, Clone, Default)]
pub struct Mount {
    /// With links resolved.
    pub folder: PathBuf,
    /// Its path among the pack's files.
    at: String,
    /// The files and folders that are mounted, by their paths from `folder`.
    parts: BTreeSet<String>,
    /// The eval files in those that are not this skill's.
    without: BTreeSet<String>,
    documents: BTreeSet<String>,
    /// The files and folders that belong to this skill alone.
    own: BTreeSet<PathBuf>,
    has_own_format: bool,
    pub(super) is_for_plugin: bool,
}

impl Mount {
    /// One for each folder. Those with skillgate's own format come first, as they must be at `evals/`.
    pub(super) fn group(assignments: &[Assignment]) -> Vec<Mount> {
        let bases: BTreeSet<&PathBuf> = assignments.iter().map(|assignment| &assignment.base).collect();
        let mut mounts: Vec<Mount> = bases.into_iter().map(|base| Mount::of(base, assignments)).collect();
        mounts.sort_by_key(|mount| !mount.has_own_format);
        mounts
    }

    fn of(folder: &Path, assignments: &[Assignment]) -> Mount {
        let mut mount = Mount { folder: folder.to_owned(), at: "evals".to_owned(), ..Mount::default() };
        let relative = |path: &PathBuf| files::relative(path, folder);
        let assignments: Vec<&Assignment> =
            assignments.iter().filter(|assignment| assignment.base == folder).collect();
        let assigned: HashSet<&Path> = assignments
            .iter()
            .map(|assignment| Assignment::extent(&assignment.file, assignment.kind))
            .collect();
        for assignment in &assignments {
            mount.parts.extend(assignment.parts.iter().filter_map(relative));
            mount.documents.extend(relative(&assignment.file));
            mount.own.insert(assignment.own.clone());
            mount.has_own_format |= assignment.kind == Kind::Own;
            mount.is_for_plugin |= assignment.is_for_plugin;
            for part in &assignment.parts {
                let inside =
                    assignment.around.range(part.clone()..).take_while(|other| other.starts_with(part));
                let others = inside.filter(|other| {
                    !assigned.contains(other.as_path()) && !assignment.file.starts_with(other)
                });
                mount.without.extend(others.filter_map(relative));
            }
        }
        mount
    }

    pub(super) fn add_to(&mut self, tree: &mut Tree, external_links: &mut Vec<String>) -> Result<()> {
        let is_free = |folder: &String| tree.within(folder).next().is_none();
        if !self.has_own_format && !is_free(&self.at) {
            let mut spare = (1..=usize::MAX).map(|number| format!("evals/outside-{number}"));
            self.at = spare.find(is_free).unwrap_or_default();
        }
        let (mounted, links) = self.read(&self.folder)?;
        external_links.extend(links);
        if let Some(lost) =
            self.documents.iter().find(|path| mounted.get(&files::join(&self.at, path)).is_none())
        {
            let file = files::shown(&self.folder.join(lost));
            return Err(Error::invalid(format!(
                "the eval file {file} is missing, or is a link that points outside its folder"
            ))
            .hint("put a real file there"));
        }
        for (path, blob) in mounted.iter() {
            let Some(other) = tree.insert(path.to_owned(), Arc::clone(blob)) else { continue };
            if other.digest()? != blob.digest()? {
                let (first, second) = (files::shown(&other.path), files::shown(&blob.path));
                return Err(Error::invalid(format!(
                    "{first} and {second} would both have the path {path} in the same pack"
                ))
                .hint("rename one of them, or keep the skill's evals in one folder"));
            }
        }
        Ok(())
    }

    /// The files and the external links in `folder`, which is this one or another version of it.
    pub fn read(&self, folder: &Path) -> Result<(Tree, Vec<String>)> {
        let (mut tree, mut links) = (Tree::default(), Vec::new());
        for part in &self.parts {
            let Ok(real) = files::real(&folder.join(part)) else { continue };
            let at = files::join(&self.at, part);
            if !real.starts_with(folder) {
                links.push(at);
            } else if real.is_file() {
                tree.insert(at, Blob::at(&real)?);
            } else {
                let (found, external_links) =
                    Tree::read_real(&real, |path| self.wants(folder, &files::join(part, path)))?;
                for (path, blob) in results::without_reports(None, found).iter() {
                    tree.insert(files::join(&at, path), Arc::clone(blob));
                }
                links.extend(external_links.iter().map(|link| files::join(&at, link)));
            }
        }
        Ok((tree, links))
    }

    /// As in evals/, a fixture may well be a repository or have its packages.
    fn wants(&self, folder: &Path, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        let is_leftover = Ignored::of(name).is_none() && walk::is_generated_folder(&folder.join(path), name);
        self.has(path) && is_part_of_pack(&files::join("evals", path)) && !is_leftover
    }

    fn has(&self, path: &str) -> bool {
        let mut prefixes = path.match_indices('/').map(|(end, _)| &path[..end]).chain(["", path]);
        let is_in_a_part = prefixes.clone().any(|prefix| self.parts.contains(prefix));
        is_in_a_part && !prefixes.any(|prefix| self.without.contains(prefix))
    }

    pub(super) fn documents(&self) -> impl Iterator<Item = String> {
        self.documents.iter().map(|path| files::join(&self.at, path))
    }

    /// The path among the pack's files of a real file or folder, if it is mounted.
    pub fn path_of(&self, place: &Path) -> Option<String> {
        let path = files::relative(place, &self.folder).filter(|path| self.has(path))?;
        Some(files::join(&self.at, &path))
    }

    /// Where a file of the pack really is, if it is from here.
    pub fn place_of(&self, path: &str) -> Option<PathBuf> {
        files::below(path, &self.at).filter(|rest| self.has(rest)).map(|rest| self.folder.join(rest))
    }

    pub(super) fn places(&self) -> impl Iterator<Item = PathBuf> {
        self.parts
            .iter()
            .map(|part| if part.is_empty() { self.folder.clone() } else { self.folder.join(part) })
    }

    pub(super) fn is_for_one_skill(&self, file: &Path) -> bool {
        file.ancestors().any(|place| self.own.contains(place))
    }
}
