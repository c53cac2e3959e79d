//! Command lines that users write: a pack's `entry`, a verifier, the command harness.
//!
//! They run in the workspace but name files that are elsewhere, so such words are pointed at them.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use tokio::process::Command;

use super::{Environment, Workspace};
use crate::error::{Error, ErrorKind};
use crate::process::{Exit, Finished};
use crate::{files, text};

const INTERPRETERS: [(&str, &str); 6] =
    [("py", "python3"), ("sh", "sh"), ("js", "node"), ("mjs", "node"), ("rb", "ruby"), ("pl", "perl")];

/// A quoted string or a bare word.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"'([^']*)'|"((?:[^"\\]|\\.)*)"|([^\s'";&|<>()]+)"#).expect("the pattern is valid")
});

pub struct Shell {
    line: String,
    /// The program that it starts with.
    program: String,
}

impl Shell {
    /// `find` gives the real place of a relative path, if it has one outside the workspace.
    pub fn new(line: &str, find: impl Fn(&str) -> Option<PathBuf>) -> Shell {
        let mut program = None;
        let line = WORD.replace_all(line.trim(), |word: &Captures| {
            let bare = word.iter().skip(1).flatten().next().map_or("", |part| part.as_str());
            // A plain word such as README.md is far more likely an output than a file of the pack.
            let candidate =
                files::confine(bare).filter(|_| bare.contains('/') || interpreter(bare).is_some());
            let found = candidate.and_then(|path| find(&path));
            let first = program.is_none();
            let run_with =
                found.as_deref().filter(|path| first && !starts_itself(path)).and_then(|_| interpreter(bare));
            program.get_or_insert_with(|| {
                run_with.unwrap_or(if found.is_some() { "sh" } else { bare }).to_owned()
            });
            match found {
                Some(path) => {
                    format!("{} {}", run_with.unwrap_or_default(), text::shell_word(&path.to_string_lossy()))
                }
                None => word[0].to_owned(),
            }
        });
        Shell { line: line.into_owned(), program: program.unwrap_or_default() }
    }

    pub fn command(&self, workspace: &Workspace, environment: &Environment) -> Command {
        let mut command = workspace.command("sh", environment);
        command.arg("-c").arg(&self.line);
        command
    }

    /// Tells a machine that lacks the line's program from a line that ran and failed.
    pub fn missing_program(&self, finished: &Finished, environment: &Environment) -> Option<Error> {
        let not_found = matches!(finished.exit, Exit::Status(status) if status.code() == Some(127));
        let program = &self.program;
        let absent =
            !program.contains(['/', '=']) && which::which_in(program, environment.get("PATH"), ".").is_err();
        (not_found && absent && finished.stderr.contains(program)).then(|| {
            Error::new(
                ErrorKind::AgentUnavailable,
                format!("`{program}` is not installed, or is not on PATH"),
            )
            .hint("install it, or correct the command")
        })
    }
}

fn interpreter(path: &str) -> Option<&'static str> {
    let extension = path.rsplit_once('.')?.1;
    INTERPRETERS.iter().find(|(known, _)| *known == extension).map(|(_, program)| *program)
}

fn starts_itself(script: &Path) -> bool {
    let executable = script.metadata().is_ok_and(|metadata| files::is_executable(&metadata));
    executable && std::fs::read(script).is_ok_and(|bytes| bytes.starts_with(b"#!") && !bytes.contains(&b'\r'))
}
