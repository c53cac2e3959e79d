//! Finds Python 3. Its installer makes no `python3`, and Windows has programs of both names that only
//! offer to install it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Mutex, PoisonError};
use std::{env, fs, io};

use tokio::process::Command;

use crate::error::{Error, Result};
use crate::workspace::{Environment, Workspace, put_first_on_path};
use crate::{files, text};

/// The names by which a command line calls Python.
pub const NAMES: [&str; 2] = ["python3", "python"];

/// `python` comes first, because a virtual environment has only that name.
const CANDIDATES: [&str; 3] = ["python", "python3", "py"];

/// Python 2 refuses `-I`.
const ASK_FOR_PATH: [&str; 5] = ["-I", "-X", "utf8", "-c", "import sys; print(sys.executable)"];

pub fn find(environment: &Environment) -> Option<PathBuf> {
    static BY_PATH: Mutex<BTreeMap<String, Option<PathBuf>>> = Mutex::new(BTreeMap::new());
    let path = environment.get("PATH").unwrap_or_default().to_owned();
    let mut known = BY_PATH.lock().unwrap_or_else(PoisonError::into_inner);
    known.entry(path).or_insert_with(|| CANDIDATES.iter().find_map(|name| ask(name, environment))).clone()
}

fn ask(name: &str, environment: &Environment) -> Option<PathBuf> {
    let mut command = std::process::Command::new(environment.on_path(name)?);
    command.args(ASK_FOR_PATH).current_dir(env::temp_dir()).stdin(Stdio::null());
    let output = command.env_clear().envs(environment.variables()).output().ok()?;
    let program = PathBuf::from(String::from_utf8(output.stdout).ok()?.trim());
    tracing::debug!(name, status = %output.status, ?program, "asked for Python");
    (output.status.success() && program.is_file()).then_some(program)
}

/// Makes both names start it in a command's `sh`.
pub fn put_on_path(command: &mut Command, workspace: &Workspace, environment: &Environment) -> Result<()> {
    let Some(python) = find(environment) else { return Ok(()) };
    let script = format!("#!/bin/sh\nexec {} \"$@\"\n", text::shell_word(&files::with_slashes(&python)));
    let folder = workspace.own("python");
    let write = || -> io::Result<()> {
        fs::create_dir_all(&folder)?;
        NAMES.iter().try_for_each(|name| fs::write(folder.join(name), &script))
    };
    write().map_err(Error::writing(&folder))?;
    put_first_on_path(command, &folder)
}
