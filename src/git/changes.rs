//! Which files have changed in a checkout.

use std::path::{Path, PathBuf};

use super::program::{command, git, git_bytes};
use super::refs::{resolve, whole_repository};
use crate::error::{Error, Result};
use crate::files;

/// The files that differ between the working tree and a merge base, untracked ones included.
#[derive(Debug, Clone)]
pub struct Changes {
    /// The ref whose merge base with HEAD was used.
    pub since: String,
    /// The id of that merge base.
    pub base: String,
    pub repository: PathBuf,
    pub files: Vec<PathBuf>,
    /// The files and folders that git ignores. It is not known whether they have changed.
    pub ignored: Vec<PathBuf>,
}

/// `since` defaults to the pull request's base branch, or else the repository's main branch.
pub async fn changes(project: &Path, folder: &Path, since: Option<&str>) -> Result<Changes> {
    let folder = &superproject(project, folder).await?;
    let repository = whole_repository(folder).await?;
    let (since, commit) = resolve(folder, since).await?;
    let base = git(folder, &["merge-base", &commit, "HEAD"]).await?.map_err(|_| {
        Error::invalid(format!("`{since}` and HEAD have no commit in common"))
            .hint("name the branch or commit that this branch was started from")
    })?;
    // Without --no-renames, a file moved out of a pack would be listed only where it went.
    let diff = ["diff", "--name-only", "--no-renames", "--no-relative", "--ignore-submodules=none", "-z"];
    let others = ["ls-files", "--others", "--exclude-standard", "-z"];
    let mut files = paths(&repository, &diff, &[base.trim(), "--"]).await?;
    files.extend(paths(&repository, &others, &[]).await?);
    let ignored = paths(&repository, &others, &["--ignored", "--directory"]).await?;
    Ok(Changes { since, base: base.trim().to_owned(), repository, files, ignored })
}

impl Changes {
    /// A path from the top of the repository.
    pub fn name(&self, file: &Path) -> String {
        files::relative(file, &self.repository).unwrap_or_else(|| files::shown(file))
    }

    pub fn ignores(&self, file: &Path) -> bool {
        self.ignored.iter().any(|ignored| file.starts_with(ignored))
    }

    /// A file as it was at the merge base, if that commit holds it.
    pub async fn before(&self, file: &Path) -> Result<Option<Vec<u8>>> {
        let Some(path) = files::relative(file, &self.repository) else { return Ok(None) };
        let object = format!("{}:{path}", self.base);
        Ok(git_bytes(&self.repository, &["cat-file", "blob", &object], b"").await?.ok())
    }
}

async fn paths(repository: &Path, command: &[&str], more: &[&str]) -> Result<Vec<PathBuf>> {
    let listing = git(repository, &[command, more].concat()).await?.map_err(|cause| {
        Error::invalid(format!("git cannot list the changes: {cause}"))
            .hint("run `git status` to see the problem")
    })?;
    Ok(listing.split_terminator('\0').map(|path| repository.join(path)).collect())
}

/// Goes up from a submodule to the project's own repository. Only that one shows that a branch has moved
/// the submodule to another commit.
async fn superproject(project: &Path, folder: &Path) -> Result<PathBuf> {
    let mut folder = folder.to_owned();
    while let Ok(top) = git(&folder, &["rev-parse", "--show-toplevel"]).await?
        && files::real(Path::new(top.trim_end_matches('\n'))).is_ok_and(|top| !project.starts_with(top))
        && let Ok(above) = git(&folder, &["rev-parse", "--show-superproject-working-tree"]).await?
        && !above.is_empty()
    {
        folder = PathBuf::from(above.trim_end_matches('\n'));
    }
    Ok(folder)
}

/// Whether git tracks anything at or below `path`. If git cannot answer, this is true.
pub fn may_track(folder: &Path, path: &str) -> bool {
    let is_in_repository = folder.ancestors().any(|above| above.join(".git").exists());
    if !is_in_repository {
        return false;
    }
    // Some file systems ignore the case of names.
    let listed = command(folder).args(["ls-files", "--", &format!(":(icase){path}")]).output();
    let tracks_nothing = listed.is_ok_and(|listed| listed.status.success() && listed.stdout.is_empty());
    !tracks_nothing
}
