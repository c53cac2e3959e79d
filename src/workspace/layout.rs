//! Empty folders and links, which a verifier's copy of a workspace needs beside the files.

use std::fs;
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use super::Workspace;
use super::changes::BULK;
use crate::files;
use crate::record::Layout;

impl Workspace {
    /// Adds an entry to `layout`. A folder must come before what it holds.
    pub(super) fn note(&self, layout: &mut Layout, path: &str, entry: &DirEntry) {
        if let Some((folder, _)) = path.rsplit_once('/') {
            layout.empty_folders.remove(folder);
        }
        let is_ours =
            || path == "output" || self.staged.iter().any(|skill| files::below(skill, path).is_some());
        if entry.file_type().is_dir() && !is_ours() {
            layout.empty_folders.insert(path.to_owned());
        } else if entry.path_is_symlink()
            && self.holds(entry.path())
            && let Some(target) = fs::read_link(entry.path()).ok().filter(|target| target.is_relative())
        {
            layout.links.insert(path.to_owned(), target.to_string_lossy().into_owned());
        }
    }

    /// Whether a path leads to something in the workspace.
    fn holds(&self, path: &Path) -> bool {
        files::real(path).is_ok_and(|real| real.starts_with(&self.path))
    }

    /// Makes the empty folders those of `layout`, and adds its links where their targets are.
    /// It comes after the files, so that none is written through a link.
    pub fn arrange(&self, layout: &Layout) -> std::io::Result<()> {
        let is_recorded = |entry: &DirEntry| {
            entry.file_type().is_dir() && !BULK.iter().chain(&[".git"]).any(|name| entry.file_name() == *name)
        };
        let folders: Vec<_> =
            WalkDir::new(&self.path).min_depth(1).into_iter().filter_entry(is_recorded).collect();
        for folder in
            folders.iter().flatten().rev().filter(|folder| folder.path() != self.path.join("output"))
        {
            // This fails on any that holds something.
            let _ = fs::remove_dir(folder.path());
        }
        for folder in layout.empty_folders.iter().filter_map(|folder| files::confine(folder)) {
            fs::create_dir_all(self.path.join(folder))?;
        }
        #[cfg(unix)]
        for (path, target) in &layout.links {
            let Some(link) = files::confine(path).map(|path| self.path.join(path)) else { continue };
            let folder = link.parent().unwrap_or(&self.path);
            fs::create_dir_all(folder)?;
            if self.holds(&folder.join(target)) {
                // A link to a file has been written as a copy of it.
                let _ = fs::remove_file(&link);
                std::os::unix::fs::symlink(target, &link)?;
            }
        }
        Ok(())
    }
}
