//! Temporary folders that are always removed, even if skillgate is killed.
//!
//! Each has a lock file beside it, which is made first, held throughout, and removed last. So a lock
//! that nobody holds marks what a killed skillgate left, and a folder without one was kept on purpose.

use std::fs::{self, File};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use tempfile::NamedTempFile;
use tokio_util::sync::CancellationToken;

use super::disk_full::DiskFullProbe;
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::process::{self, CleanupGuard, PreexistingPids};

const PREFIX: &str = "skillgate-trial-";
const LOCK: &str = ".lock";

/// A folder that only its owner can enter. Dropping it removes it.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    lock: NamedTempFile,
    disk_full: DiskFullProbe,
    kept: bool,
    _guard: CleanupGuard,
}

impl Scratch {
    pub fn new() -> Result<Scratch> {
        Scratch::create().map_err(Error::writing(&env::temp_dir()))
    }

    fn create() -> io::Result<Scratch> {
        let temp = files::real(&env::temp_dir())?;
        loop {
            let lock =
                tempfile::Builder::new().prefix(PREFIX).rand_bytes(8).suffix(LOCK).tempfile_in(&temp)?;
            if let Some(scratch) = Scratch::beside(lock)? {
                return Ok(scratch);
            }
        }
    }

    /// The folder that an earlier trial had. This waits while another run is using it.
    /// `None` if it is not available: it was kept, or the temporary folder is a different one now.
    pub async fn at(path: &Path, cancel: &CancellationToken) -> Result<Option<Scratch>> {
        let temp = files::real(&env::temp_dir()).map_err(Error::writing(&env::temp_dir()))?;
        let name = name(path);
        let is_ours = name.strip_prefix(PREFIX).is_some_and(|id| id.chars().all(char::is_alphanumeric));
        if !is_ours || path != temp.join(&name) {
            return Ok(None);
        }
        loop {
            let lock = tempfile::Builder::new().prefix(&name).rand_bytes(0).suffix(LOCK).tempfile_in(&temp);
            if let Ok(lock) = lock {
                return Ok(Scratch::beside(lock).ok().flatten());
            }
            let in_use =
                File::open(temp.join(format!("{name}{LOCK}"))).is_ok_and(|lock| lock.try_lock().is_err());
            if !in_use {
                return Ok(None);
            }
            let pause = tokio::time::sleep(Duration::from_millis(50));
            cancel
                .run_until_cancelled(pause)
                .await
                .ok_or_else(|| Error::new(ErrorKind::Cancelled, "it was stopped"))?;
        }
    }

    /// Creates the folder for a lock file. `None` if `sweep` removed that file before it was locked.
    fn beside(lock: NamedTempFile) -> io::Result<Option<Scratch>> {
        // Where there are no locks, a sweep cannot take one either.
        let _ = lock.as_file().lock();
        if !lock.path().exists() {
            return Ok(None);
        }
        let path = lock.path().with_extension("");
        // The guard would remove a folder that was kept on purpose.
        if path.symlink_metadata().is_ok() {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        let guard = CleanupGuard::marked(&name(&path));
        files::create_private_folder(&path)?;
        Ok(Some(Scratch { path, lock, disk_full: DiskFullProbe::from_now(), kept: false, _guard: guard }))
    }

    /// Also the mark of the processes that run in it.
    pub fn name(&self) -> String {
        name(&self.path)
    }

    /// An error if the disk has been full at any time that we know of since this was made.
    pub fn check_disk(&self) -> Result<()> {
        self.disk_full.check(&self.path)
    }

    pub fn keep(mut self) {
        self.kept = true;
    }
}

impl Deref for Scratch {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // A full disk must be recorded for the other trials before this frees space on it.
        let _ = self.check_disk();
        if !self.kept && files::remove_folder(&self.path).is_err() {
            // The next sweep tries again.
            self.lock.disable_cleanup(true);
        }
    }
}

fn name(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Ends the agents and removes the folders of a skillgate that was killed along with its reaper.
pub fn sweep() {
    for entry in files::entries(&env::temp_dir()) {
        if !is_own_lock(&entry) {
            continue;
        }
        let Ok(lock) = File::open(entry.path()) else { continue };
        // A folder that was kept meanwhile has lost its lock file by the time the lock is free.
        if lock.try_lock().is_ok() && entry.path().exists() {
            let folder = entry.path().with_extension("");
            process::kill_marked(&name(&folder), &PreexistingPids::default());
            let _ = files::remove_folder(&folder).and_then(|()| fs::remove_file(entry.path()));
        }
    }
}

fn is_own_lock(entry: &fs::DirEntry) -> bool {
    let name = entry.file_name();
    let has_lock_name = name.to_str().is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(LOCK));
    has_lock_name && entry.metadata().is_ok_and(|lock| lock.is_file() && files::is_own(&lock))
}

/// Refuses a temporary folder that is missing, or in the project or the pack. Their goldens and their
/// instructions for agents would be just above the workspace.
pub fn check_place(config: &Config, pack: &Path) -> Result<()> {
    let given = env::temp_dir();
    let hint = "set TMPDIR to a folder outside the project";
    let temp = files::real(&given).map_err(|cause| {
        let message = format!("cannot use the temporary folder {}: {cause}", given.display());
        Error::new(ErrorKind::Storage, message).hint(hint)
    })?;
    let mut hidden = project(config).map(|root| ("project", root)).into_iter().chain([("pack", pack)]);
    if let Some((what, root)) = hidden.find(|(_, root)| temp.starts_with(root)) {
        let (temp, root) = (temp.display(), root.display());
        let message = format!(
            "the temporary folder {temp} is inside the {what} {root}, so the agent could read the evals"
        );
        return Err(Error::invalid(message).hint(hint));
    }
    Ok(())
}

/// The project's root. `None` if it contains the home or is the temporary folder, since a trial cannot be
/// kept out of such a folder.
pub(super) fn project(config: &Config) -> Option<&Path> {
    let home = files::real(&config.home).unwrap_or_else(|_| config.home.clone());
    let is_temp = files::real(&env::temp_dir()).is_ok_and(|temp| temp == config.root);
    if home.starts_with(&config.root) || is_temp { None } else { Some(&config.root) }
}
