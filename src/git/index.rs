//! The index of a repository that an agent could write to.
//!
//! Only the library is used here. The git program would run the hooks and filters that the agent set up.

use std::path::Path;

use git2::{DiffOptions, Index, Repository};

/// Whether the repository at the top of `folder` tracks anything in its folder `inner`.
pub fn tracks(folder: &Path, inner: &str) -> bool {
    let file = folder.join(".git/index");
    file.is_file() && Index::open(&file).is_ok_and(|index| index.find_prefix(format!("{inner}/")).is_ok())
}

/// Does what `git update-index --refresh` does. Returns whether `folder` has an index to refresh.
/// An index outside `workspace` is left alone.
pub fn refresh_index(workspace: &Path, folder: &Path) -> bool {
    let has_no_index = folder.join(".git").is_dir() && !folder.join(".git/index").is_file();
    if has_no_index {
        return false;
    }
    let Ok(repository) = Repository::open(folder) else { return false };
    // A `.git` file can name a repository anywhere, and we must not write to one of the user's own.
    repository.path().starts_with(workspace)
        && repository.diff_index_to_workdir(None, Some(DiffOptions::new().update_index(true))).is_ok()
}
