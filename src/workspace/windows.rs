//! How Windows starts a program, and a line that a user wrote.
//!
//! A line runs in the `sh` of Git for Windows. Without one, a line can run only if it is one program with
//! plain arguments.

#[path = "windows/python.rs"]
mod python;
#[path = "windows/shim.rs"]
mod shim;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use super::{Environment, Shell, Sources, Workspace, not_installed, put_first_on_path};
use crate::error::{Error, ErrorKind, Result};
use crate::tree::Tree;
use crate::{config, files, shell, text};

/// Git's `bin/sh.exe` would put Git's folders before a trial's own on PATH, so this one is used.
const SH_IN_GIT: &str = r"usr\bin\sh.exe";

/// Where Git installs itself, for all users and for one.
const GIT_FOLDERS: [(&str, &str); 2] = [("ProgramFiles", "Git"), ("LOCALAPPDATA", r"Programs\Git")];

pub fn program(program: &OsStr, environment: &Environment) -> Command {
    shim::command(Path::new(program), environment).unwrap_or_else(|| Command::new(program))
}

/// `options` are for `sh`.
pub fn line(
    options: &[&str],
    line: &str,
    workspace: &Workspace,
    environment: &Environment,
) -> Result<Command> {
    let mut command = match sh(environment) {
        Some(sh) => with_sh(&sh, options, line, workspace, environment)?,
        None if options.is_empty() => without_sh(line, workspace, environment)?,
        None => return Err(needs_sh(line)),
    };
    // Python would read and write pipes and files in the machine's old code page.
    if environment.get("PYTHONUTF8").is_none() {
        command.env("PYTHONUTF8", "1");
    }
    Ok(command)
}

/// An error if this machine cannot start the line. `trees` hold the scripts that it may run.
pub fn check_line(line: &str, trees: [&Tree; 2], environment: &Environment) -> Result<()> {
    // This puts an interpreter before a script that has none.
    let shell = Shell::new(line, |named| Some(PathBuf::from(&named.path)));
    let mut programs = [Sources::of(line, trees).programs(), shell.interpreters].concat();
    if sh(environment).is_some() {
        // Any other missing program is seen when it is called.
        programs.retain(|name| python::NAMES.contains(&name.as_str()));
    } else if shell::plain_command(&shell.line).is_none() {
        return Err(needs_sh(line));
    }
    match programs.iter().find(|name| find(name, environment).is_none()) {
        Some(name) => Err(missing(name)),
        None => Ok(()),
    }
}

/// The program that a line gets for this name.
pub fn find(name: &str, environment: &Environment) -> Option<PathBuf> {
    if python::NAMES.contains(&name) {
        return python::find(environment);
    }
    environment.on_path(name).or_else(|| {
        let sh = sh(environment)?;
        which::which_in_global(name, sh.parent()).ok()?.next()
    })
}

/// Git's installer puts only the folder of `git` on PATH.
fn sh(environment: &Environment) -> Option<PathBuf> {
    let bash = config::variable("CLAUDE_CODE_GIT_BASH_PATH").map(PathBuf::from);
    let programs = [environment.on_path("sh"), bash, environment.on_path("git")];
    // Each of these is in a folder such as `cmd` or `mingw64/bin`.
    let near = programs.iter().flatten().flat_map(|program| program.ancestors().skip(2).take(2));
    let usual =
        GIT_FOLDERS.iter().filter_map(|(name, git)| Some(Path::new(&config::variable(name)?).join(git)));
    let mut places = near.map(Path::to_owned).chain(usual).map(|git| git.join(SH_IN_GIT));
    places.find(|sh| sh.is_file()).or_else(|| environment.on_path("sh"))
}

/// The line goes in a file, since this `sh` splits its arguments by its own rules.
fn with_sh(
    sh: &Path,
    options: &[&str],
    line: &str,
    workspace: &Workspace,
    environment: &Environment,
) -> Result<Command> {
    let script = workspace.own("line.sh");
    fs::write(&script, line).map_err(Error::writing(&script))?;
    let mut command = workspace.command(sh, environment);
    command.args(options).raw_arg(format!("\"{}\"", files::with_slashes(&script)));
    // Windows has a `find`, a `sort` and a `bash` of its own, which do other things.
    put_first_on_path(&mut command, sh.parent().unwrap_or(sh))?;
    python::put_on_path(&mut command, workspace, environment)?;
    Ok(command)
}

fn without_sh(line: &str, workspace: &Workspace, environment: &Environment) -> Result<Command> {
    let (name, arguments) = shell::plain_command(line).ok_or_else(|| needs_sh(line))?;
    let program = if name.contains(['/', '\\']) {
        which::which(workspace.path.join(&name)).map_err(|_| needs_sh(line))?
    } else {
        find(&name, environment).ok_or_else(|| missing(&name))?
    };
    let mut command = workspace.command(program, environment);
    command.args(arguments);
    Ok(command)
}

fn needs_sh(line: &str) -> Error {
    let message = format!("`{}` needs `sh`, which this machine does not have", text::one_line(line, 120));
    Error::new(ErrorKind::AgentUnavailable, message).hint("install Git for Windows, which includes `sh`")
}

fn missing(program: &str) -> Error {
    if python::NAMES.contains(&program) {
        return not_installed(program).hint("install Python 3; it may be on PATH as `python` or `py`");
    }
    not_installed(program).hint("install it; Git for Windows has `sh`, `grep` and the other usual programs")
}
