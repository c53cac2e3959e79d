//! How Unix starts a program, and a line that a user wrote.

use std::ffi::OsStr;
use std::path::PathBuf;

use tokio::process::Command;

use super::{Environment, Workspace};
use crate::error::Result;
use crate::tree::Tree;

pub fn program(program: &OsStr, _: &Environment) -> Command {
    Command::new(program)
}

/// `options` are for `sh`.
#[expect(clippy::unnecessary_wraps, reason = "Windows may have no sh")]
pub fn line(
    options: &[&str],
    line: &str,
    workspace: &Workspace,
    environment: &Environment,
) -> Result<Command> {
    let mut command = workspace.command("sh", environment);
    command.args(options).arg("-c").arg(line);
    Ok(command)
}

/// Any line can be started here.
#[expect(clippy::unnecessary_wraps, reason = "Windows may have no sh")]
pub fn check_line(_: &str, _: [&Tree; 2], _: &Environment) -> Result<()> {
    Ok(())
}

/// The program that a line gets for this name.
pub fn find(name: &str, environment: &Environment) -> Option<PathBuf> {
    environment.on_path(name)
}
