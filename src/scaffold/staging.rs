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

/// Packs on their way into a library. Dropping it removes those that have not landed.
pub struct Staging {
    pub library: PathBuf,
    /// Locked, so that one that is not marks what a killed skillgate left.
    _tag: File,
    staging: TempDir,
}

impl Staging {
    pub fn new(library: &Path) -> Result<Staging> {
        let prepare = || {
            fs::create_dir_all(library)?;
            remove_leftovers(library)?;
            // On the library's own disk, so that staged is a rename.
            let staging = tempfile::Builder::new().prefix(PREFIX).tempdir_in(library)?;
            let tag = NamedTempFile::new_in(&staging)?;
            // Where there are no locks, a sweep cannot take one either.
            let _ = tag.as_file().lock();
            let tag = tag.persist(staging.path().join(TAG))?;
            io::Result::Ok(Staging { library: files::real(library)?, _tag: tag, staging })
        };
        prepare().map_err(Error::writing(library))
    }

    /// Where to write the pack whose folder is to have this name.
    pub fn staged(&self, name: &str) -> PathBuf {
        // No search enters a folder of this name, even if a kill has left it without the tag.
        self.staging.path().join(".skillgate").join(name)
    }

    /// Whether the library has exactly this pack under this folder name.
    pub fn has_copy(&self, name: &str, pack: &Pack) -> bool {
        let there = Pack::read(&self.library.join(name)).and_then(|there| there.files.digest());
        there.is_ok() && there == pack.files.digest()
    }

    /// For each folder name with its skill's name: what has either already, in the library or earlier in the list.
    pub fn clashes(&self, names: &[(&str, &str)]) -> Result<Vec<Option<String>>> {
        let mut skills = HashMap::new();
        for pack in pack::find_packs(&self.library)?.iter().filter_map(|folder| Pack::read(folder).ok()) {
            skills.insert(pack.skill.name, files::shown(&pack.root));
        }
        let mut earlier: Vec<String> = Vec::new();
        let clashes = names.iter().map(|(folder, skill)| {
            let target = self.library.join(folder);
            // Some file systems take any spelling for the same name.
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

/// Removes the packs that a killed skillgate did not land.
fn remove_leftovers(library: &Path) -> io::Result<()> {
    for entry in fs::read_dir(library)?.flatten() {
        // One without a tag may be about to get it.
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        let is_left = || match File::open(entry.path().join(TAG)) {
            Ok(tag) => tag.try_lock().is_ok(),
            Err(_) => age().is_some_and(|age| age.as_secs() > 60),
        };
        if entry.file_name().to_string_lossy().starts_with(PREFIX) && is_left() {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    Ok(())
}
