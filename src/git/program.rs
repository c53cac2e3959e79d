//! Runs the git program.

use std::path::Path;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::process::{self, Exit};
use crate::text;

pub fn command(folder: &Path) -> std::process::Command {
    let mut command = std::process::Command::new("git");
    command.arg("-C").arg(folder).env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0");
    // A hook in a linked worktree sets only GIT_DIR, and git would then treat `folder` as the top of the checkout.
    if std::env::var_os("GIT_WORK_TREE").is_none() {
        command.env_remove("GIT_DIR");
    }
    command
}

pub async fn git(folder: &Path, arguments: &[&str]) -> Result<Result<String, String>> {
    let output = git_bytes(folder, arguments, b"").await?;
    Ok(output.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

/// Git's output, or its error message. The outer error means that git could not be run.
pub async fn git_bytes(folder: &Path, arguments: &[&str], input: &[u8]) -> Result<Result<Vec<u8>, String>> {
    let mut command = tokio::process::Command::from(command(folder));
    command.args(arguments);
    let (finished, stdout) = process::capture_bytes(command, input, Duration::from_mins(2))
        .await
        .map_err(|cause| Error::invalid(format!("cannot run git: {cause}")).hint("install git"))?;
    if finished.exit.success() {
        return Ok(Ok(stdout));
    }
    Ok(Err(match finished.exit {
        Exit::TimedOut => "it did not finish in 2 minutes".to_owned(),
        Exit::Flooded => "its output is over the limit of 256 MiB".to_owned(),
        Exit::Status(_) | Exit::Cancelled | Exit::Stopped => text::one_line(&finished.stderr, 300),
    }))
}
