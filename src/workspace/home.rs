//! What a trial's home holds besides git's settings: a case's own files, links to the staged skills, and what
//! the agent changed there.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use walkdir::{DirEntry, WalkDir};

use super::Workspace;
use crate::error::{Error, Result};
use crate::files;
use crate::tree::Tree;

const MAX_CHANGES: usize = 1000;

/// The entries of a home at one moment. Each file has its size and the time of its last change.
pub struct HomeEntries(BTreeMap<PathBuf, Option<(u64, SystemTime)>>);

impl Workspace {
    pub fn home_entries(&self) -> HomeEntries {
        let entries = WalkDir::new(self.home()).min_depth(1).into_iter().flatten();
        HomeEntries(entries.map(|entry| (entry.path().to_owned(), size_and_time(&entry))).collect())
    }

    /// The paths in the home that are new, changed or gone. A new folder stands for all that it holds.
    pub fn home_changes(&self, HomeEntries(mut before): HomeEntries) -> Vec<String> {
        let home = self.home();
        let mut changed = Vec::new();
        let mut walk = WalkDir::new(&home).min_depth(1).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next() {
            let Ok(entry) = entry else { continue };
            if before.remove(entry.path()) == Some(size_and_time(&entry)) {
                continue;
            }
            if entry.file_type().is_dir() {
                walk.skip_current_dir();
            }
            changed.push(entry.into_path());
        }
        changed.extend(before.into_keys());
        changed.iter().take(MAX_CHANGES).filter_map(|path| files::relative(path, &home)).collect()
    }

    pub fn add_to_home(&self, given: &Tree) -> Result<()> {
        if given.is_empty() {
            return Ok(());
        }
        let (home, git_config) = (self.home(), self.git_config());
        let ours = fs::read(&git_config).map_err(Error::reading(&git_config))?;
        // The home has links to the user's own packages, and nothing may be written through those.
        let is_linked = |path: &str| Path::new(path).ancestors().any(|above| home.join(above).is_symlink());
        if let Some((path, _)) = given.iter().find(|(path, _)| is_linked(path)) {
            let message = format!(
                "`input.home` cannot create ~/{path}, because its folder is a link to your real home"
            );
            return Err(Error::invalid(message).hint("choose another `dest`"));
        }
        given.write_to(&home)?;
        for (path, blob) in given.iter() {
            // ssh, curl and psql refuse a file in the home that others can read.
            let mode = if blob.executable { 0o700 } else { 0o600 };
            files::set_mode(&home.join(path), mode).map_err(Error::writing(&home))?;
        }
        // git takes the last value of a key, so the case's settings replace ours and the others stay.
        if let Some(theirs) = given.get(".gitconfig") {
            fs::write(&git_config, [ours, theirs.read()?].concat()).map_err(Error::writing(&git_config))?;
        }
        Ok(())
    }

    /// Makes the skill that is staged in `folder` appear at `place` too.
    pub fn link_skill(&self, skill: &Tree, folder: &str, place: &Path, listing: Listing) -> Result<()> {
        if place.symlink_metadata().is_ok() {
            return Ok(());
        }
        let staged = self.path.join(folder);
        let unlisted = || skill.filter(|path, _| path != "SKILL.md");
        let linked = match listing {
            Listing::Once => link(&staged, place),
            Listing::MaybeTwice => {
                let unlisted = unlisted();
                let names: BTreeSet<&str> =
                    unlisted.iter().filter_map(|(path, _)| path.split('/').next()).collect();
                names.into_iter().try_for_each(|name| link(&staged.join(name), &place.join(name)))
            }
        };
        match linked {
            Err(cause) if cause.kind() == io::ErrorKind::Unsupported => unlisted().write_to(place),
            linked => linked.map_err(Error::writing(place)),
        }
    }
}

/// How often an agent lists a skill that it also finds through a link.
#[derive(Clone, Copy)]
pub enum Listing {
    Once,
    /// SKILL.md is then left out at the second place.
    MaybeTwice,
}

fn size_and_time(entry: &DirEntry) -> Option<(u64, SystemTime)> {
    if !entry.file_type().is_file() {
        return None;
    }
    let metadata = entry.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

fn link(target: &Path, link: &Path) -> io::Result<()> {
    fs::create_dir_all(link.parent().unwrap_or(link))?;
    files::symlink(target, link)
}
