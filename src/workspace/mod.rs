//! The scratch folder in which one trial runs.

mod changes;
mod environment;
mod shell;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::error::{Error, Result};
use crate::record::{Change, ChangedFile, Content};
use crate::tree::Tree;
use crate::{files, process};

pub use changes::{is_litter, read};
pub use environment::{Environment, Home, NETWORK, fits};
pub use shell::{Invocation, Shell};

const PREFIX: &str = "skillgate-trial-";
const LOCK: &str = "lock";

/// A workspace, with a home and a temporary folder beside it. Dropping it removes them all.
#[derive(Debug)]
pub struct Workspace {
    /// Holds the workspace and its neighbours.
    pub scratch: PathBuf,
    /// The agent's working folder.
    pub path: PathBuf,
    /// Where copies of the skill are, from the workspace.
    pub staged: Vec<String>,
    /// What the case's `setup` changed.
    pub prepared: Vec<ChangedFile>,
    /// How it left each of those paths; `None` if it deleted it.
    stamps: HashMap<String, Option<String>>,
    /// Held while the trial lives, so that [`sweep`] can tell what a killed run left.
    lock: Option<File>,
    keep: bool,
}

impl Workspace {
    pub fn new(fixtures: &Tree) -> Result<Workspace> {
        let temp = std::env::temp_dir();
        let create = || -> io::Result<Workspace> {
            let scratch =
                tempfile::Builder::new().prefix(PREFIX).rand_bytes(8).tempdir_in(files::real(&temp)?)?.keep();
            let mut workspace = Workspace {
                path: scratch.join("work"),
                scratch,
                staged: Vec::new(),
                prepared: Vec::new(),
                stamps: HashMap::new(),
                lock: None,
                keep: false,
            };
            files::set_mode(&workspace.scratch, 0o700)?;
            // It gets its name only once it is held, or another run could sweep it in between.
            let lock = tempfile::NamedTempFile::new_in(&workspace.scratch)?;
            if lock.as_file().try_lock().is_ok() {
                workspace.lock = Some(lock.persist(workspace.scratch.join(LOCK))?);
            }
            // An empty repository stops agents from looking for skills in the folders above.
            for folder in ["home", "tmp", "work/output", "work/.git/objects", "work/.git/refs"] {
                fs::create_dir_all(workspace.scratch.join(folder))?;
            }
            fs::write(workspace.path.join(".git/HEAD"), "ref: refs/heads/main\n")?;
            // Where this is missing, Claude Code's sandbox puts a file that git cannot read.
            fs::write(workspace.path.join(".git/config"), "[core]\n\trepositoryformatversion = 0\n")?;
            Ok(workspace)
        };
        let workspace = create().map_err(Error::writing(&temp))?;
        fixtures.write_to(&workspace.path)?;
        Ok(workspace)
    }

    /// Makes these changes again, as far as the evidence holds their contents.
    pub fn apply(&self, mut changed: Vec<&ChangedFile>) -> Result<()> {
        // A link goes before the paths that would lead through it.
        changed.sort_by_key(|file| &file.path);
        for file in &changed {
            let Some(path) = files::confine(&file.path).filter(|path| !path.is_empty()) else { continue };
            let target = self.path.join(path);
            // Packages that the agent added to are better there as setup left them than not at all.
            if fs::remove_file(&target).is_err()
                && target.is_dir()
                && !matches!(file.content, Content::Unread { .. })
            {
                files::remove_folder(&target).map_err(Error::writing(&target))?;
            }
        }
        for file in changed.iter().filter(|file| file.change != Change::Deleted) {
            let Some((path, bytes)) = files::confine(&file.path).zip(Content::bytes(&file.content)) else {
                continue;
            };
            let target = self.path.join(path);
            fs::create_dir_all(target.parent().unwrap_or(&self.path))
                .and_then(|()| fs::write(&target, bytes))
                .and_then(|()| files::set_mode(&target, if file.executable { 0o755 } else { 0o644 }))
                .map_err(Error::writing(&target))?;
        }
        Ok(())
    }

    pub fn stage(&mut self, skill: &Tree, folder: String) -> Result<()> {
        if !self.staged.contains(&folder) {
            skill.write_to(&self.path.join(&folder))?;
            self.staged.push(folder);
        }
        Ok(())
    }

    /// A command that runs here and sees no variable but those of `environment`.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>, environment: &Environment) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.path).env_clear().envs(environment.variables());
        command.env("PWD", &self.path).env(process::MARK, mark(&self.scratch));
        for name in ["TMPDIR", "TEMP", "TMP"] {
            command.env(name, self.temp());
        }
        if environment.home == Home::Scratch {
            command.env("HOME", self.home()).env("USERPROFILE", self.home());
        }
        command
    }

    /// An empty folder that stands in for the user's home.
    pub fn home(&self) -> PathBuf {
        self.scratch.join("home")
    }

    /// The trial's own temporary folder.
    pub fn temp(&self) -> PathBuf {
        self.scratch.join("tmp")
    }

    /// Leaves the folder in place, and gives its path.
    pub fn keep(mut self) -> String {
        self.keep = true;
        self.path.display().to_string()
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.scratch.join(LOCK));
        self.lock = None;
        if !self.keep {
            let _ = files::remove_folder(&self.scratch);
        }
    }
}

fn mark(scratch: &Path) -> String {
    scratch.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Ends the agents and removes the workspaces that a killed skillgate left behind.
pub fn sweep() {
    let entries = fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
        let (scratch, lock) = (entry.path(), entry.path().join(LOCK));
        let plain = entry.file_type().is_ok_and(|kind| kind.is_dir()) && lock.is_file();
        // A workspace that was kept meanwhile has lost its lock file by the time the lock is free.
        if plain && File::open(&lock).is_ok_and(|file| file.try_lock().is_ok() && lock.exists()) {
            process::kill_marked(&mark(&scratch));
            let _ = files::remove_folder(&scratch);
        }
    }
}
