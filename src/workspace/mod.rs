//! The scratch folder in which one trial runs, and the files that the trial leaves there.

mod addresses;
mod changes;
mod content;
mod disk_full;
mod environment;
mod home;
mod keeping;
mod legacy;
mod missing_programs;
mod pack_copies;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
mod restoring;
mod scratch;
mod shell;
mod sources;
mod staging;
#[cfg(test)]
mod tests;
mod tool_settings;
mod trial_files;
mod turns;
mod wrappers;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tokio::process::Command;

use crate::error::{Error, Result};
use crate::tree::Tree;
use crate::{files, process};

pub use addresses::Address;
pub use changes::Origin;
pub use content::{MAX_FILE, of_answer, read, read_extras};
pub use disk_full::check_disk_full_message;
pub use environment::{Environment, Home, NETWORK};
pub use home::Listing;
pub use missing_programs::MissingPrograms;
pub use pack_copies::PackCopies;
pub use platform::check_line;
pub use scratch::{Scratch, check_place, sweep};
pub use shell::{Invocation, PackCopy, Shell, killed, not_installed};
pub use sources::Sources;
pub use trial_files::{ANSWER_FILE, TrialFiles};
pub use wrappers::{Wrapper, put_first_on_path};

const OWN_PREFIX: &str = ".skillgate-";
/// An agent's settings and plugins are put in these folders beside the workspace, even if `setup` made them first.
const AGENT_FOLDERS: [&str; 2] = ["codex", "plugins"];
/// An empty repository stops agents from looking for skills in the folders above.
const FOLDERS: [&str; 3] = ["output", ".git/objects", ".git/refs"];
/// If `.git/config` is missing, Claude Code's sandbox puts a file that git cannot read.
const REPOSITORY: [(&str, &str); 2] =
    [(".git/HEAD", "ref: refs/heads/main\n"), (".git/config", "[core]\n\trepositoryformatversion = 0\n")];

/// A workspace, with a home and a temporary folder beside it. Dropping it removes them all.
#[derive(Debug)]
pub struct Workspace {
    /// Holds the workspace and its neighbours.
    pub scratch: Scratch,
    /// The agent's working folder.
    pub path: PathBuf,
    /// Where copies of the skill are, from the workspace.
    pub staged: Vec<String>,
    /// The trial's services, while they run.
    pub services: Vec<Address>,
    /// A folder that comes first on PATH, while the agent works.
    pub programs: Option<PathBuf>,
    /// The folders that `setup` made beside the workspace. The agent may write in them.
    pub setup_folders: Vec<PathBuf>,
    /// The paths that `setup` changed in the home.
    pub setup_home_changes: Vec<String>,
    /// The names in `scratch` that are ours or the agent's own, and no part of anyone's work.
    reserved: BTreeSet<String>,
    /// Holds the home and the temporary folder that commands get.
    private: PathBuf,
}

impl Workspace {
    pub fn new(fixtures: &Tree) -> Result<Workspace> {
        let workspace = Workspace::in_scratch(Scratch::new()?);
        let create = || -> io::Result<()> {
            workspace.create_home()?;
            for folder in FOLDERS {
                fs::create_dir_all(workspace.path.join(folder))?;
            }
            REPOSITORY.iter().try_for_each(|(path, text)| fs::write(workspace.path.join(path), text))
        };
        create().map_err(Error::writing(&std::env::temp_dir()))?;
        fixtures.write_to(&workspace.path)?;
        Ok(workspace)
    }

    /// This only sets the paths, and creates no folder.
    fn in_scratch(scratch: Scratch) -> Workspace {
        Workspace {
            path: scratch.join("work"),
            private: scratch.to_owned(),
            scratch,
            staged: Vec::new(),
            services: Vec::new(),
            programs: None,
            setup_folders: Vec::new(),
            setup_home_changes: Vec::new(),
            reserved: ["work", "home", "tmp"].map(str::to_owned).into(),
        }
    }

    /// A place beside the workspace for something of ours.
    pub fn own(&self, name: &str) -> PathBuf {
        self.scratch.join(format!("{OWN_PREFIX}{name}"))
    }

    /// The names of what was made beside the workspace, such as a `../origin.git` or a git worktree.
    pub fn siblings(&self) -> BTreeSet<String> {
        let entries = files::entries(&self.scratch);
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        names.filter(|name| !name.starts_with(OWN_PREFIX) && !self.reserved.contains(name)).collect()
    }

    /// Fills `setup_folders`, so it must be called before anything of the agent's is put beside the workspace.
    pub fn note_setup_folders(&mut self) {
        let names = self.siblings().into_iter().filter(|name| !AGENT_FOLDERS.contains(&name.as_str()));
        let paths = names.map(|name| self.scratch.join(name));
        self.setup_folders = paths.filter(|path| is_real_folder(path)).collect();
    }

    /// The `.git` folders of the workspace and of `setup_folders`.
    pub fn git_folders(&self) -> Vec<PathBuf> {
        let beside = self.setup_folders.iter().map(|folder| folder.join(".git"));
        let mut folders = vec![self.path.join(".git")];
        folders.extend(beside.filter(|path| is_real_folder(path)));
        folders
    }

    /// Marks everything beside the workspace as reserved, except for `siblings`.
    pub fn reserve_all_but(&mut self, siblings: &BTreeSet<String>) {
        self.reserved.extend(&self.siblings() - siblings);
    }

    fn create_home(&self) -> io::Result<()> {
        fs::create_dir_all(self.temp())?;
        fs::create_dir_all(self.home())?;
        tool_settings::copy_into(&self.home())?;
        let excludes = serde_json::to_string(&self.git_excludes())?;
        let identity = "[user]\n\tname = Test User\n\temail = user@example.com\n";
        fs::write(self.git_config(), format!("{identity}[core]\n\texcludesFile = {excludes}\n"))?;
        self.hide_skills_from_git()
    }

    /// Gives the commands that follow a new home and temporary folder, and leaves the agent's alone.
    fn renew_home(&mut self) -> io::Result<()> {
        self.private = self.own("verifier");
        files::remove_folder(&self.private)?;
        self.create_home()
    }

    /// A command that runs here and sees no variable but those of `environment`.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>, environment: &Environment) -> Command {
        let mut command = platform::program(program.as_ref(), environment);
        command.current_dir(&self.path).env_clear();
        // npm would ask for its newest version in every new home, which looks like a need for the network.
        command.env("npm_config_update_notifier", "false").envs(environment.variables());
        command.env("PWD", &self.path).env(process::MARK, self.scratch.name());
        for name in ["TMPDIR", "TEMP", "TMP"] {
            command.env(name, self.temp());
        }
        // zsh writes its here-documents here. Its default is in /tmp, which a sandbox keeps read-only.
        command.env("TMPPREFIX", self.temp().join("zsh"));
        if let Some(folder) = &self.programs {
            // `add_programs` has made sure that this works.
            let _ = wrappers::put_first_on_path(&mut command, folder);
        }
        addresses::set_variables(&self.services, &mut command, environment);
        match environment.home {
            Home::Scratch => command.env("HOME", self.home()).env("USERPROFILE", self.home()),
            Home::Real => command.env("GIT_CONFIG_GLOBAL", self.git_config()),
        };
        command
    }

    /// Puts these first on the PATH of the commands that follow.
    pub fn add_programs(&mut self, programs: &Tree) -> Result<()> {
        if programs.is_empty() {
            return Ok(());
        }
        let folder = self.own("given-programs");
        std::env::join_paths([&folder]).map_err(Error::writing(&folder))?;
        programs.write_to(&folder)?;
        for (name, _) in programs.iter() {
            files::set_mode(&folder.join(name), 0o755).map_err(Error::writing(&folder))?;
        }
        self.programs = Some(folder);
        Ok(())
    }

    /// The folder that the trial uses as its home.
    pub fn home(&self) -> PathBuf {
        self.private.join("home")
    }

    /// The trial's own temporary folder.
    pub fn temp(&self) -> PathBuf {
        self.private.join("tmp")
    }

    fn git_config(&self) -> PathBuf {
        self.home().join(".gitconfig")
    }

    /// The patterns that git ignores in this trial.
    pub fn git_excludes(&self) -> PathBuf {
        self.home().join(".gitignore_global")
    }
}

/// A link does not count, because it could open any folder on this machine to the agent.
fn is_real_folder(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir())
}
