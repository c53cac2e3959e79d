//! The files that a repository ignores, and so does not ship.

use std::collections::HashSet;
use std::path::Path;

use git2::{ErrorCode, Index, Repository};

use super::program::command;
use crate::files;

/// What is known about the ignored files below a folder.
enum Ignored {
    Nothing,
    /// git2 answers for each path. `inside` is the folder, from the top of the repository.
    ByRules {
        repository: Repository,
        index: Index,
        inside: String,
    },
    /// The files and folders that the git program has listed.
    Listed(HashSet<String>),
}

/// Returns a test of whether git ignores a path and does not track it. The path is relative to `folder`.
/// Nothing is ignored outside a repository, or where git ignores `folder` itself.
pub fn ignored_below(folder: &Path) -> impl Fn(&str) -> bool + use<> {
    let ignored = match read_with_library(folder) {
        Ok(ignored) => ignored,
        Err(cause) if cause.code() == ErrorCode::NotFound => Ignored::Nothing,
        Err(_) => list_with_program(folder),
    };
    move |path| match &ignored {
        Ignored::Nothing => false,
        Ignored::ByRules { repository, index, inside } => {
            let path = files::join(inside, path);
            repository.is_path_ignored(&path).unwrap_or(false) && !is_tracked(index, &path)
        }
        Ignored::Listed(listed) => {
            let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
            listed.contains(path) || folders.any(|above| listed.contains(above))
        }
    }
}

fn read_with_library(folder: &Path) -> Result<Ignored, git2::Error> {
    let repository = Repository::discover(folder)?;
    let top = repository.workdir().and_then(|top| files::real(top).ok());
    let Some(inside) = top.and_then(|top| files::relative(folder, &top)) else { return Ok(Ignored::Nothing) };
    if !inside.is_empty() && repository.is_path_ignored(&inside)? {
        return Ok(Ignored::Nothing);
    }
    Ok(Ignored::ByRules { index: repository.index()?, repository, inside })
}

/// For a repository that git2 cannot read, such as one that uses reftable or SHA-256.
fn list_with_program(folder: &Path) -> Ignored {
    let output_of = |arguments: &[&str]| {
        // A downloaded repository could name any program as its file monitor.
        let output = command(folder).args(["-c", "core.fsmonitor=false"]).args(arguments).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    };
    // At the top of a repository, a rule such as `*` would match `.` itself.
    let is_top = folder.join(".git").exists();
    if !is_top && output_of(&["check-ignore", "--no-index", "."]).is_some() {
        return Ignored::Nothing;
    }
    let listing =
        output_of(&["ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"]);
    let Some(listing) = listing else { return Ignored::Nothing };
    Ignored::Listed(
        listing.split_terminator('\0').map(|path| path.trim_end_matches('/').to_owned()).collect(),
    )
}

/// Whether the index has this file, or any file in this folder.
fn is_tracked(index: &Index, path: &str) -> bool {
    if index.find_prefix(format!("{path}/")).is_ok() {
        return true;
    }
    let Ok(position) = index.find_prefix(path) else { return false };
    index.get(position).is_some_and(|entry| entry.path == path.as_bytes())
}
