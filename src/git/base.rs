//! Copies a repository as it was at the merge base.
//!
//! A file that has not changed comes from the checkout, and not from the commit. It then has the same line
//! endings as the current files, and its contents are there even if Git LFS or a submodule holds them.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::Changes;
use super::export::{self, Entry, LINK, SUBMODULE};
use crate::error::{Error, Result};
use crate::files;
use crate::ignored::Ignored;

const MAX_FILES: usize = 200_000;
const MAX_BYTES: u64 = 4 << 30;

impl Changes {
    /// Writes the repository into `to`. Returns the changed files whose old contents are not in the commit.
    pub async fn write_base(&self, to: &Path) -> Result<Vec<PathBuf>> {
        let entries = export::list(&self.repository, &self.since, &[&self.base]).await?;
        let changed: HashSet<&Path> = self.files.iter().map(PathBuf::as_path).collect();
        let (mut changed, unchanged): (Vec<Entry>, Vec<Entry>) =
            entries.into_iter().partition(|entry| changed.contains(&*self.repository.join(&entry.path)));
        self.check_size(&unchanged)?;
        export::read_contents(&self.repository, &self.since, &mut changed).await?;

        // A search of parent folders, for a plugin or an input, stops at the folder that has `.git`.
        fs::create_dir_all(to.join(".git")).map_err(Error::writing(to))?;
        for entry in &unchanged {
            self.copy(&self.repository.join(&entry.path), &entry.create_parent_folders(to)?)?;
        }
        // Links come last, so that nothing is written through one.
        changed.sort_by_key(|entry| entry.mode == LINK);
        for entry in changed.iter().filter(|entry| entry.mode != SUBMODULE) {
            entry.write(to)?;
        }
        let absent = changed.iter().filter(|entry| entry.is_absent());
        Ok(absent.map(|entry| self.repository.join(&entry.path)).collect())
    }

    fn check_size(&self, entries: &[Entry]) -> Result<()> {
        let mut count = 0;
        let mut bytes = 0;
        for entry in entries {
            if let Ok(file) = self.repository.join(&entry.path).symlink_metadata() {
                count += 1;
                bytes += file.len();
            }
        }
        if count <= MAX_FILES && bytes <= MAX_BYTES {
            return Ok(());
        }
        Err(Error::invalid(
            "--against copies the checkout, which is over the limit of 200,000 files or 4 GiB",
        )
        .hint("use a sparse checkout that has only the skills, or use --changed-since"))
    }

    /// Copies a file, a link or a submodule. What a sparse checkout leaves out is left out here too.
    fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        if from.symlink_metadata().is_err() {
            return Ok(());
        }
        let walk = WalkDir::new(from).follow_root_links(false).into_iter();
        let is_wanted = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || entry.file_name().to_str().and_then(Ignored::of).is_none()
        };
        for entry in walk.filter_entry(is_wanted) {
            let entry = entry.map_err(Error::reading(from))?;
            let target = match entry.path().strip_prefix(from) {
                Ok(inside) if entry.depth() > 0 => to.join(inside),
                _ => to.to_owned(),
            };
            let copied = if entry.path_is_symlink() {
                self.copy_link(entry.path(), &target)
            } else if entry.file_type().is_dir() {
                fs::create_dir_all(&target)
            } else {
                fs::copy(entry.path(), &target).map(drop)
            };
            copied.map_err(Error::writing(&target))?;
        }
        Ok(())
    }

    /// A link that leaves the repository must lead to the same place from the copy.
    fn copy_link(&self, link: &Path, to: &Path) -> std::io::Result<()> {
        let destination = match files::real(link) {
            Ok(real) if !real.starts_with(&self.repository) => real,
            _ => link.read_link()?,
        };
        match files::symlink(&destination, to) {
            Err(cause) if cause.kind() == std::io::ErrorKind::Unsupported => Ok(()),
            linked => linked,
        }
    }
}
