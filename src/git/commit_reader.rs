//! Reads the files of a commit with git2, so that `compare versions` works where git is not installed.

use std::path::Path;

use git2::{ObjectType, Oid, Repository, Tree, TreeWalkMode, TreeWalkResult};

use super::export::{Entry, SUBMODULE};
use crate::{files, tree};

/// `None` if git2 cannot read all of the folder at that ref, or if the folder is over the size limits.
pub(super) fn read(folder: &Path, reference: &str) -> Option<Vec<Entry>> {
    let repository = Repository::discover(folder).ok()?;
    if repository.is_shallow() {
        return None;
    }
    let root = folder_at(&repository, folder, reference)?;
    let mut entries = list(&repository, &root, folder)?;
    for entry in entries.iter_mut().filter(|entry| entry.mode != SUBMODULE) {
        let id = Oid::from_str(&entry.id).ok()?;
        entry.bytes = repository.find_blob(id).ok()?.content().to_vec();
    }
    Some(entries)
}

fn folder_at<'a>(repository: &'a Repository, folder: &Path, reference: &str) -> Option<Tree<'a>> {
    let top = files::real(repository.workdir()?).ok()?;
    let path = files::relative(folder, &top)?;
    let whole = repository.revparse_single(reference).ok()?.peel_to_commit().ok()?.tree().ok()?;
    if path.is_empty() {
        return Some(whole);
    }
    let id = whole.get_path(Path::new(&path)).ok()?.id();
    repository.find_tree(id).ok()
}

/// The files without their contents, so that a folder that is too large is never read.
fn list(repository: &Repository, root: &Tree, folder: &Path) -> Option<Vec<Entry>> {
    let objects = repository.odb().ok()?;
    let mut entries = Vec::new();
    let mut folders = 0;
    let mut total_size = 0;
    let mut fits = true;
    let visit = |parent: &str, item: &git2::TreeEntry| {
        if item.kind() == Some(ObjectType::Tree) {
            folders += 1;
        } else {
            let path = format!("{parent}{}", String::from_utf8_lossy(item.name_bytes()));
            let size = objects.read_header(item.id()).map_or(0, |(size, _)| size as u64);
            total_size += size;
            entries.push(Entry {
                path,
                mode: item.filemode(),
                id: item.id().to_string(),
                size,
                bytes: Vec::new(),
            });
        }
        fits = tree::check_size(folder, entries.len(), folders, total_size).is_ok();
        if fits { TreeWalkResult::Ok } else { TreeWalkResult::Abort }
    };
    root.walk(TreeWalkMode::PreOrder, visit).ok()?;
    fits.then_some(entries)
}
