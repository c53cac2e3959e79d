//! The files that a repository ignores, and so does not ship.

use std::path::Path;

use git2::{Index, Repository};

use crate::files;

/// Returns a test of whether git ignores a path and does not track it. The path is relative to `folder`.
/// Nothing is ignored outside a repository, or where git ignores `folder` itself.
pub fn ignored_below(folder: &Path) -> impl Fn(&str) -> bool + use<> {
    let open = || {
        let repository = Repository::discover(folder).ok()?;
        let inside = files::relative(folder, &files::real(repository.workdir()?).ok()?)?;
        if !inside.is_empty() && repository.is_path_ignored(&inside).ok()? {
            return None;
        }
        Some((repository.index().ok()?, repository, inside))
    };
    let opened = open();
    move |path| {
        let Some((index, repository, inside)) = &opened else { return false };
        let path = files::join(inside, path);
        repository.is_path_ignored(&path).unwrap_or(false) && !is_tracked(index, &path)
    }
}

/// Whether the index has this file, or any file in this folder.
fn is_tracked(index: &Index, path: &str) -> bool {
    if index.find_prefix(format!("{path}/")).is_ok() {
        return true;
    }
    let Ok(position) = index.find_prefix(path) else { return false };
    index.get(position).is_some_and(|entry| entry.path == path.as_bytes())
}
