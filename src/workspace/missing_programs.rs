//! Detects whether a command calls a program that is not installed.
//!
//! An exit status cannot show this: in `absent | grep x` the status is grep's. So each such program
//! gets a stub, last on PATH, which records that it was called and then fails as the shell would.

use std::path::PathBuf;
use std::{env, fs, io};

use tokio::process::Command;

use super::{Environment, Workspace};
use crate::error::{Error, Result};
use crate::{files, text};

pub struct MissingPrograms {
    folder: PathBuf,
    names: Vec<String>,
}

impl MissingPrograms {
    /// `programs` are the bare names that `command` may start.
    pub fn watch(
        programs: impl IntoIterator<Item = String>,
        command: &mut Command,
        workspace: &Workspace,
        environment: &Environment,
    ) -> Result<MissingPrograms> {
        let path = environment.get("PATH").unwrap_or_default();
        let is_missing = |name: &String| {
            files::confine(name).as_ref() == Some(name)
                && !name.contains('/')
                && name.len() < 200
                && which::which_in(name, Some(path), &workspace.path).is_err()
        };
        let names = programs.into_iter().filter(is_missing).collect();
        let missing = MissingPrograms { folder: workspace.own("missing"), names };
        if !missing.names.is_empty() {
            missing.create().map_err(Error::writing(&missing.folder))?;
            let own_path = super::wrappers::path_of(command);
            let folders = env::split_paths(&own_path).chain([missing.folder.join("bin")]);
            command.env("PATH", env::join_paths(folders).map_err(Error::writing(&missing.folder))?);
        }
        Ok(missing)
    }

    fn create(&self) -> io::Result<()> {
        files::remove_folder(&self.folder)?;
        fs::create_dir_all(self.folder.join("bin"))?;
        fs::create_dir_all(self.folder.join("called"))?;
        for name in &self.names {
            let note = self.folder.join("called").join(name);
            let note = note.to_string_lossy();
            let (note, word) = (text::shell_word(&note), text::shell_word(name));
            let script = format!("#!/bin/sh\n: >{note}\necho {word}: not found >&2\nexit 127\n");
            let stub = self.folder.join("bin").join(name);
            fs::write(&stub, script)?;
            files::set_mode(&stub, 0o755)?;
        }
        Ok(())
    }

    /// The first of them that was called.
    pub fn called(&self) -> Option<&str> {
        self.names.iter().map(String::as_str).find(|name| self.folder.join("called").join(name).exists())
    }
}
