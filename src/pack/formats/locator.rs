//! Finds the files that an eval file names, in the pack or around it.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::find;
use crate::error::Result;
use crate::files;
use crate::pack::{GOLDENS, OutsideEvals};
use crate::tree::{Blob, Tree};

/// Where an eval file's paths may lead.
pub struct Locator<'a> {
    pub root: &'a Path,
    pub tree: &'a Tree,
    pub external_links: &'a [String],
    pub outside: &'a OutsideEvals,
    /// The real paths of the eval files, which no agent is given.
    pub answers: HashSet<PathBuf>,
}

/// The files at a path, each with its path from there. A lone file has the empty path.
pub struct Found {
    pub place: PathBuf,
    pub files: Vec<(String, Arc<Blob>)>,
}

impl Locator<'_> {
    /// The folder in which an eval file really is.
    pub fn folder_of(&self, eval_file: &str) -> PathBuf {
        match self.tree.get(eval_file).filter(|blob| find::is_from_outside(self.root, blob)) {
            Some(blob) => blob.path.parent().unwrap_or(&blob.path).to_owned(),
            None => normal(&self.root.join(find::folder(eval_file))),
        }
    }

    /// Looks for a path from the pack, from the eval file's folder, and from each folder up to the
    /// repository's root. The error lists the places that were tried.
    pub fn locate(&self, written: &str, eval_file: &str) -> Result<Found, Vec<PathBuf>> {
        let beside = self.folder_of(eval_file);
        let mut bounds = vec![repository(self.root)];
        bounds.extend((!beside.starts_with(self.root)).then(|| repository(&beside)));
        let above = self.root.ancestors().skip(1).take_while(|folder| folder.starts_with(bounds[0]));
        let mut bases = vec![self.root, &beside];
        // The eval file's folder comes first if it is outside the pack, or if the path starts with a dot.
        if bounds.len() > 1 || written.starts_with('.') {
            bases.reverse();
        }
        let mut tried = Vec::new();
        for base in bases.into_iter().chain(above).chain(bounds.last().copied()) {
            let place = normal(&base.join(written.trim().replace('\\', "/")));
            if tried.contains(&place) {
                continue;
            }
            let mounted = self.outside.path_of(&place).map(|path| self.root.join(path));
            for place in mounted.into_iter().chain([place.clone()]) {
                let files = self.files_at(&place, &bounds);
                if !files.is_empty() {
                    return Ok(Found { place, files });
                }
            }
            tried.push(place);
        }
        self.in_own_mount(written, &beside).ok_or(tried)
    }

    /// In an outside eval file, `evals/` means that file's folder, also where the skill has an evals/ too.
    fn in_own_mount(&self, written: &str, beside: &Path) -> Option<Found> {
        let written = files::confine(written.trim())?;
        let mount = self.outside.mounts.iter().find(|mount| beside.starts_with(&mount.folder))?;
        let path = mount.path_of(&mount.folder.join(files::below(&written, "evals")?))?;
        let place = self.root.join(path);
        let files = self.files_at(&place, &[]);
        (!files.is_empty()).then_some(Found { place, files })
    }

    /// Returns no files if a link there is broken or points outside, because the input would be incomplete.
    fn files_at(&self, place: &Path, bounds: &[&Path]) -> Vec<(String, Arc<Blob>)> {
        let list = |tree: &Tree, external_links: &[String], path: &str| match tree.get(path) {
            Some(blob) => vec![(String::new(), Arc::clone(blob))],
            None if external_links.iter().any(|link| files::below(link, path).is_some()) => Vec::new(),
            None => tree.within(path).map(|(path, blob)| (path.to_owned(), Arc::clone(blob))).collect(),
        };
        if let Some(path) = files::relative(place, self.root) {
            return list(self.tree, self.external_links, &path);
        }
        let within = bounds.iter().find_map(|bound| Some((bound, files::relative(place, bound)?)));
        // Hidden files outside a pack often hold credentials, so they are never inputs.
        let is_open = |path: &str| !path.split('/').any(|name| name.starts_with('.'));
        let Some((bound, path)) = within.filter(|(_, path)| is_open(path) && place.exists()) else {
            return Vec::new();
        };
        let wanted = |other: &str| {
            files::below(other, &path).or(files::below(&path, other)).is_some()
                && !other.split('/').any(crate::pack::is_private)
        };
        Tree::read(bound, wanted)
            .map(|(tree, external_links)| list(&tree, &external_links, &path))
            .unwrap_or_default()
    }

    pub fn reveals_answer(&self, blob: &Blob) -> bool {
        let in_pack = files::relative(&blob.path, self.root).unwrap_or_default();
        self.answers.contains(&blob.path) || files::below(&in_pack, GOLDENS).is_some()
    }
}

/// The repository or project that a folder is in. Without one, the folder above it.
fn repository(folder: &Path) -> &Path {
    let is_top = |folder: &&Path| [".git", "skillgate.yaml"].iter().any(|mark| folder.join(mark).exists());
    folder.ancestors().find(is_top).or(folder.parent()).unwrap_or(folder)
}

/// An absolute path without `.` and `..`.
pub fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(part);
        }
    }
    normal
}

/// The path from a pack's folder to one of its files, which may be mounted from elsewhere.
pub fn place_of(root: &Path, path: &str, blob: &Blob) -> String {
    if find::is_from_outside(root, blob) { from_pack(root, &blob.path) } else { path.to_owned() }
}

/// Reads an eval file that need not be among the files of the pack at `root`.
pub fn open_file(root: &Path, file: &Path) -> Result<find::Document> {
    let blob = Blob::at(file)?;
    find::Document::open(root, from_pack(root, &blob.path), &blob)
}

/// The path from a pack's folder to any file, with `..` where it is outside.
pub fn from_pack(root: &Path, file: &Path) -> String {
    for (up, above) in root.ancestors().enumerate() {
        if let Some(rest) = files::relative(file, above) {
            return "../".repeat(up) + &rest;
        }
    }
    file.display().to_string()
}
