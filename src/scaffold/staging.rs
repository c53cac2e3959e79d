//! Puts new packs into a library: all of them, or none.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempDir};

use crate::error::{Error, Result};
use crate::files;
use crate::pack::{self, Pack};

const PREFIX: &str = ".skillgate-arrivals-";
/// Keeps the search for packs out of the folder that holds it.
const TAG: &str = "CACHEDIR.TAG";

/// A temporary folder for new packs. Dropping it removes the packs that were not moved into the library.
pub struct Staging {
    pub library: PathBuf,
    /// This file stays locked. An unlocked one marks a folder that a killed skillgate left behind.
    _tag: File,
    folder: TempDir,
}

impl Staging {
    pub fn new(library: &Path) -> Result<Staging> {
        let prepare = || {
            fs::create_dir_all(library)?;
            remove_leftovers(library)?;
            // It is on the library's own disk, so that moving a pack is one rename.
            let staging = tempfile::Builder::new().prefix(PREFIX).tempdir_in(library)?;
            let tag = NamedTempFile::new_in(&staging)?;
            // If this file system has no locks, `remove_leftovers` cannot lock the file either.
            let _ = tag.as_file().lock();
            let tag = tag.persist(staging.path().join(TAG))?;
            io::Result::Ok(Staging { library: files::real(library)?, _tag: tag, folder: staging })
        };
        prepare().map_err(Error::writing(library))
    }

    /// Where to write the pack whose folder will have this name.
    pub fn staged(&self, name: &str) -> PathBuf {
        // No search enters a folder of this name, even if a kill has left it without the tag.
        self.folder.path().join(".skillgate").join(name)
    }

    /// Whether the library has exactly this pack under this folder name.
    pub fn has_copy(&self, name: &str, pack: &Pack) -> bool {
        let there = Pack::read(&self.library.join(name)).and_then(|there| there.files.digest());
        there.is_ok() && there == pack.files.digest()
    }

    /// For each pair of a folder name and a skill name, a message if one of them is already used, either in
    /// the library or earlier in the list.
    pub fn clashes(&self, names: &[(&str, &str)]) -> Result<Vec<Option<String>>> {
        let mut skills = HashMap::new();
        for pack in pack::find_packs(&self.library)?.iter().filter_map(|folder| Pack::read(folder).ok()) {
            skills.insert(pack.skill.name, files::shown(&pack.root));
        }
        let mut earlier: Vec<String> = Vec::new();
        let clashes = names.iter().map(|(folder, skill)| {
            let target = self.library.join(folder);
            // Some file systems ignore the case of letters.
            let own = [folder.to_lowercase(), skill.to_lowercase()];
            let twice = own.iter().find(|name| earlier.contains(name)).cloned();
            earlier.extend(own);
            if target.symlink_metadata().is_ok() {
                Some(format!("{} already exists", files::shown(&target)))
            } else if let Some(holder) = skills.get(*skill) {
                Some(format!("{holder} is already called `{skill}`"))
            } else {
                twice.map(|name| format!("two of the skills are called `{name}`"))
            }
        });
        Ok(clashes.collect())
    }

    /// A rename does not replace a folder that holds anything, so a pack that appeared meanwhile is safe.
    pub fn move_into_library(self, names: &[&str]) -> Result<()> {
        for (done, name) in names.iter().enumerate() {
            let target = self.library.join(name);
            if let Err(cause) = fs::rename(self.staged(name), &target) {
                for name in &names[..done] {
                    let _ = fs::rename(self.library.join(name), self.staged(name));
                }
                return Err(Error::writing(&target)(cause));
            }
        }
        Ok(())
    }
}

/// Removes the temporary folders that a killed skillgate left behind.
fn remove_leftovers(library: &Path) -> io::Result<()> {
    for entry in fs::read_dir(library)?.flatten() {
        // A new folder may not have its tag yet, so only an old one without a tag is removed.
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        let is_abandoned = || match File::open(entry.path().join(TAG)) {
            Ok(tag) => tag.try_lock().is_ok(),
            Err(_) => age().is_some_and(|age| age.as_secs() > 60),
        };
        if entry.file_name().to_string_lossy().starts_with(PREFIX) && is_abandoned() {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    Ok(())
}
