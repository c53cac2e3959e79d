//! Command lines that users write: a pack's `entry`, a verifier, the command harness.
//!
//! They run in the workspace but name files that are elsewhere, so those words are replaced by the full paths.

use std::path::{Path, PathBuf};

use tokio::process::Command;

use super::{Environment, Workspace, platform};
use crate::error::{Error, ErrorKind, Result};
use crate::shell::{self, NamedPath, Purpose, Role, Runs};
use crate::tree::Tree;
use crate::{files, text};

const INTERPRETERS: [(&str, &str); 6] =
    [("py", "python3"), ("sh", "sh"), ("js", "node"), ("mjs", "node"), ("rb", "ruby"), ("pl", "perl")];

pub struct Shell {
    pub line: String,
    /// The programs that run its scripts, by their `#!` lines or their names.
    pub interpreters: Vec<String>,
    /// The paths in it that were pointed at files outside the workspace.
    pub pointed: Vec<String>,
}

/// A script that a command line starts.
pub struct Invocation {
    pub written: String,
    /// The same path, confined.
    pub path: String,
    /// It is the program itself, and not an interpreter's argument.
    pub direct: bool,
    /// Another program runs before it, and may make it.
    pub follows_program: bool,
}

/// The pack's files, for a line that runs beside the case's fixtures.
#[derive(Clone, Copy)]
pub struct PackCopy<'a> {
    pub files: &'a Tree,
    /// The folder to which they have been written.
    pub folder: &'a Path,
    /// A path that is among these always means the workspace's own file.
    pub fixtures: &'a Tree,
}

impl PackCopy<'_> {
    fn find(self, path: &str) -> Option<PathBuf> {
        let has = |tree: &Tree| tree.get(path).is_some() || tree.within(path).next().is_some();
        // Elsewhere a folder such as `scripts/` is more likely the agent's.
        let is_own = self.files.get(path).is_some() || (is_in_evals(path) && has(self.files));
        (is_own && !has(self.fixtures)).then(|| self.folder.join(path))
    }
}

impl Shell {
    /// A `setup` line prepares the workspace, so it may name any file of the pack.
    pub fn for_setup(line: &str, pack: PackCopy) -> Shell {
        Shell::new(line, |named| pack.find(&named.path))
    }

    /// A verifier tests the agent's work, so the skill's own files must not be mistaken for that work. A
    /// word means the pack's file only if it is under `evals/`, or if it is run and is not in `workspace`.
    pub fn for_verifier(line: &str, pack: PackCopy, workspace: &Path) -> Shell {
        Shell::new(line, |named| {
            let is_pattern = named.role == Role::Text && named.command.purpose() == Purpose::Search;
            if is_in_evals(&named.path) && !is_pattern {
                return pack.find(&named.path);
            }
            let own = workspace.join(named.after_cd().as_ref().unwrap_or(&named.path));
            if named.role.is_run() && own.symlink_metadata().is_err() {
                return pack.find(&named.path);
            }
            None
        })
    }

    /// The scripts that a line is sure to start by a relative path. What depends on the shell is left out.
    pub fn invocations(line: &str) -> Vec<Invocation> {
        let parsed = shell::parse(line).unwrap_or_default();
        let first = parsed.commands.iter().find(|command| command.program.is_some() && !command.is_wrapper);
        let mut found = Vec::new();
        for NamedPath { path, role, word, command } in parsed.paths() {
            let is_script = match role {
                Role::Program => looks_like_path(&word.text),
                // Other programs, such as test runners, are as often given the agent's files.
                Role::Script => is_interpreter(command.name()),
                _ => false,
            };
            if is_script && word.span.is_some() && command.folder.is_empty() && command.runs != Runs::Maybe {
                found.push(Invocation {
                    written: word.text.clone(),
                    path,
                    direct: role == Role::Program,
                    follows_program: first.is_some_and(|first| !std::ptr::eq(first, command)),
                });
            }
        }
        found
    }

    /// `find` gives the real place of a relative path, if it has one outside the workspace. A line that
    /// cannot be parsed stays as it is.
    pub fn new(line: &str, find: impl Fn(&NamedPath) -> Option<PathBuf>) -> Shell {
        let line = line.trim();
        let parsed = shell::parse(line).unwrap_or_default();
        let mut interpreters = Vec::new();
        let mut edits = Vec::new();
        let mut pointed_paths = Vec::new();
        for named in parsed.paths() {
            let written = &named.word.text;
            let Some(span) = named.word.span.clone() else { continue };
            if !looks_like_path(written) {
                continue;
            }
            let Some(place) = find(&named) else { continue };
            // To `cp`, `a/.` is what the folder holds.
            let tail = ["/.", "/"].into_iter().find(|tail| written.ends_with(tail)).unwrap_or_default();
            let mut pointed = text::shell_word(&format!("{}{tail}", files::with_slashes(&place))).to_string();
            if named.role == Role::Program {
                if let Some(own) = own_interpreter(&place) {
                    interpreters.push(own);
                } else if let Some(usual) = interpreter(written) {
                    interpreters.push(usual.to_owned());
                    pointed = format!("{usual} {pointed}");
                }
            }
            edits.push((span, pointed));
            pointed_paths.push(named.path);
        }
        Shell { line: shell::rewrite(line, edits), interpreters, pointed: pointed_paths }
    }

    /// Whether a file of the pack is given an interpreter for its name.
    pub fn is_script(path: &str) -> bool {
        interpreter(path).is_some()
    }

    /// An error if the shell or the program that the line needs is missing.
    pub fn command(&self, workspace: &Workspace, environment: &Environment) -> Result<Command> {
        platform::line(&[], &self.line, workspace, environment)
    }

    /// Whether this machine's `sh` can read the line. Many cannot read all that bash does.
    pub async fn is_valid(&self, workspace: &Workspace, environment: &Environment) -> bool {
        // Where there is no `sh`, only a line that needs none has run.
        let Ok(command) = platform::line(&["-n"], &self.line, workspace, environment) else { return true };
        let checked = crate::process::capture(command, &[], std::time::Duration::from_secs(30)).await;
        checked.is_ok_and(|(finished, _)| finished.exit.success())
    }
}

pub fn not_installed(program: &str) -> Error {
    Error::new(ErrorKind::AgentUnavailable, format!("`{program}` is not installed, or is not on PATH"))
        .hint("install it, or correct the command")
}

/// The error for a line that was ended by a signal from outside. The trial is then not scored.
pub fn killed(what: &str, signal: &str) -> Error {
    Error::new(ErrorKind::AgentUnavailable, format!("{what} was killed by {signal}"))
        .hint("find out whether the machine ran out of memory or reached another limit, then run this again")
}

fn is_in_evals(path: &str) -> bool {
    path.starts_with("evals/")
}

/// A plain word such as README.md is far more likely an output than a file of the pack.
fn looks_like_path(word: &str) -> bool {
    word.contains('/') || interpreter(word).is_some()
}

fn is_interpreter(program: &str) -> bool {
    ["bash", "python"].contains(&program) || INTERPRETERS.iter().any(|(_, known)| *known == program)
}

fn interpreter(path: &str) -> Option<&'static str> {
    let extension = path.rsplit_once('.')?.1;
    INTERPRETERS.iter().find(|(known, _)| *known == extension).map(|(_, program)| *program)
}

/// The program on a script's `#!` line, if the script can start itself.
fn own_interpreter(script: &Path) -> Option<String> {
    if !files::is_executable(&script.metadata().ok()?) {
        return None;
    }
    let bytes = std::fs::read(script).ok()?;
    let first = bytes.strip_prefix(b"#!")?.split(|byte| *byte == b'\n').next()?;
    let first = std::str::from_utf8(first).ok().filter(|line| !line.contains('\r'))?;
    let mut words = first.split_whitespace();
    words
        .find(|word| !word.ends_with("/env") && !word.starts_with('-') && !word.contains('='))
        .map(str::to_owned)
}
