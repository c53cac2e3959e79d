//! The scripts that replace the mocked programs. They come first on PATH.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tokio::process::Command;

use super::relay::COMMAND;
use crate::error::Result;
use crate::workspace::{self, Environment, Workspace};
use crate::{files, text};

/// Where this variable is not empty, a mocked name starts the real program. An agent's own process has it
/// and its commands do not, so that what the agent does for itself, such as `git status`, is not logged.
pub const OWN_CALLS: &str = "SKILLGATE_OWN_CALLS";

/// What `sh`, bash and zsh read after the machine's own start-up files, which may set another PATH.
/// The bash that Codex starts reads `.bashrc`, and not `BASH_ENV`.
const START_UP_FILES: [&str; 4] = [".profile", ".bashrc", ".zshenv", ".zlogin"];
/// bash reads one of these in place of `.profile`, if it is there.
const BASH_FILES: [&str; 2] = [".bash_profile", ".bash_login"];

#[derive(Default)]
pub struct Programs {
    /// Each script's path and text.
    scripts: Vec<(PathBuf, String)>,
}

pub fn folder(workspace: &Workspace) -> PathBuf {
    workspace.own("bin")
}

/// A script for a shell to read as it starts. Version managers and login shells put other folders first on PATH.
fn path_script(workspace: &Workspace) -> PathBuf {
    workspace.own("path.sh")
}

/// A line of `sh` that puts the mocks first on PATH again.
pub fn path_line(workspace: &Workspace) -> String {
    format!(". {}", quoted(&path_script(workspace)))
}

impl Programs {
    pub fn write<'a>(
        names: impl Iterator<Item = &'a String>,
        (skillgate, mailbox): (&Path, &Path),
        workspace: &Workspace,
        environment: &Environment,
    ) -> io::Result<Programs> {
        let mut programs = Programs::default();
        let usual_path = environment.get("PATH").unwrap_or_default();
        for name in names {
            let script = format!(
                r#"#!/bin/sh
[ -z "${OWN_CALLS}" ] || {{ export PATH={usual}; exec {name} "$@"; }}
exec {skillgate} {COMMAND} {mailbox} {name} "$@"
"#,
                usual = quoted(usual_path.as_ref()),
                name = text::shell_word(name),
                skillgate = quoted(skillgate),
                mailbox = quoted(mailbox),
            );
            let path = folder(workspace).join(name);
            fs::create_dir_all(folder(workspace))?;
            fs::write(&path, &script)?;
            files::set_mode(&path, 0o755)?;
            programs.scripts.push((path, script));
        }
        if !programs.scripts.is_empty() {
            keep_first_in_new_shells(workspace)?;
        }
        Ok(programs)
    }

    /// Puts them first on the command's PATH. Call this once the command has its PATH.
    pub fn apply(&self, command: &mut Command, workspace: &Workspace) -> Result<()> {
        if self.scripts.is_empty() {
            return Ok(());
        }
        command.env("BASH_ENV", path_script(workspace));
        workspace::put_first_on_path(command, &folder(workspace))
    }

    /// A script that is no longer as it was written. Only an agent without a sandbox can do that.
    pub fn changed(&self) -> Option<&Path> {
        let is_intact = |path: &Path, script: &str| {
            let is_program = path.metadata().is_ok_and(|file| file.is_file() && files::is_executable(&file));
            is_program && fs::read(path).is_ok_and(|bytes| bytes == script.as_bytes())
        };
        self.scripts.iter().find(|(path, script)| !is_intact(path, script)).map(|(path, _)| path.as_path())
    }
}

fn keep_first_in_new_shells(workspace: &Workspace) -> io::Result<()> {
    let script =
        format!("[ -n \"${{{OWN_CALLS}-}}\" ] || export PATH={}:\"$PATH\"\n", quoted(&folder(workspace)));
    fs::write(path_script(workspace), script)?;
    let home = workspace.home();
    let of_bash = BASH_FILES.into_iter().filter(|name| home.join(name).exists());
    for name in START_UP_FILES.into_iter().chain(of_bash) {
        let mut file = OpenOptions::new().create(true).append(true).open(home.join(name))?;
        writeln!(file, "\n{}", path_line(workspace))?;
    }
    Ok(())
}

fn quoted(path: &Path) -> String {
    text::shell_word(&path.to_string_lossy()).into_owned()
}
