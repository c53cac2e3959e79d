//! Finds a file or a program that a verifier needed and did not have. Its exit status then does not show
//! whether the agent's work is right.

use std::path::Path;

use super::command::CommandResult;
use super::context::CheckContext;
use super::listing::Listing;
use crate::files;
use crate::pack::Glob;
use crate::shell::{Command, NamedPath, Parsed, Role, Runs, UNKNOWN};
use crate::snapshot::{Found, Moment};
use crate::workspace::Shell;

pub enum Missing {
    /// A file that should have been in the pack's evals/.
    FromPack(String),
    /// A file that only the pack has, at a place in the line that means the workspace.
    PackFile(String),
    /// A program that is named by its whole path.
    Program(String),
    /// A file that the agent should have written or kept.
    Work(String),
}

pub struct VerifierInputs<'a> {
    pub context: CheckContext<'a>,
    pub shell: &'a Shell,
    /// As the verifier left it.
    pub workspace: &'a Path,
    pub line: &'a Parsed,
    /// The line, and the shell scripts that it may run.
    pub sources: &'a [Parsed],
}

impl VerifierInputs<'_> {
    /// An error in the pack or on the machine counts with any exit status, because `!` or a pipe can hide the
    /// status.
    pub fn missing(&self, finished: &CommandResult) -> Option<Missing> {
        let mut named = self.line.paths();
        if finished.is_not_found() {
            // A script may have started a program that the agent should have built.
            named.extend(
                self.sources.iter().flat_map(Parsed::paths).filter(|named| named.role == Role::Program),
            );
        }
        let has_failed = finished.code != Some(0);
        let mut work = None;
        for named_path in
            named.iter().filter(|named_path| has_failed || named_path.command.runs != Runs::Maybe)
        {
            let Some(path) = self.absent_path(named_path, &named) else { continue };
            let is_used = named_path.role.is_run() || matches!(named_path.role, Role::Read | Role::Argument);
            if is_used && path.contains('/') && self.context.checker.pack.files.get(&path).is_some() {
                return Some(Missing::PackFile(path));
            }
            if is_used && path.starts_with("evals/") {
                return Some(Missing::FromPack(path));
            }
            if self.is_work(named_path, &path) {
                work.get_or_insert(path);
            }
        }
        let mut commands = self.sources.iter().flat_map(|parsed| &parsed.commands);
        if let Some(program) = commands.find_map(absent_program) {
            return Some(Missing::Program(program));
        }
        if !has_failed {
            return None;
        }
        work.or_else(|| self.unmatched_glob()).map(Missing::Work)
    }

    /// The word's path in the workspace, if the line needs a file there and none exists.
    fn absent_path(&self, named_path: &NamedPath, all: &[NamedPath]) -> Option<String> {
        let path = named_path.after_cd()?;
        let is_in_pack_copy = named_path.word.span.is_some()
            && self.shell.pointed.contains(&named_path.path)
            && (named_path.role.is_run() || path.starts_with("evals/"));
        let is_there = is_in_pack_copy
            || self.context.snapshot().find(&path) != Found::Absent
            || self.workspace.join(&path).exists();
        // The line may make a file itself, or ask whether it is there.
        let is_optional = all
            .iter()
            .any(|other| other.path == named_path.path && matches!(other.role, Role::Written | Role::Tested));
        (!is_there && !is_optional).then_some(path)
    }

    fn is_work(&self, named: &NamedPath, path: &str) -> bool {
        let CheckContext { checker, files, moment, .. } = self.context;
        match named.role {
            Role::Program | Role::Script => named.word.text.contains('/') || Shell::is_script(path),
            // Before the agent runs, its outputs are meant to be missing.
            Role::Read | Role::Argument if moment == Moment::Start => false,
            Role::Read => true,
            // The word is known to be a path only if the case uses it as one.
            Role::Argument => {
                path.starts_with("output/")
                    || checker.case.output.as_deref() == Some(path)
                    || files.snapshots.start.entries.contains_key(path)
            }
            Role::Written | Role::Tested | Role::Value | Role::Text => false,
        }
    }

    /// A pattern such as `src/*.py` that a program is to read, and that matches no file.
    fn unmatched_glob(&self) -> Option<String> {
        let CheckContext { files, moment, .. } = self.context;
        if moment == Moment::Start {
            return None;
        }
        for command in &self.line.commands {
            for (word, role) in command.words() {
                let pattern = command.locate(&word.text);
                let is_input =
                    role == Role::Read || (role == Role::Argument && pattern.starts_with("output/"));
                if !word.is_glob || !is_input || pattern.contains(UNKNOWN) {
                    continue;
                }
                // The second is for a pattern that matches folders.
                let matches = |pattern: &str| {
                    Glob::new(pattern).map_or(true, |glob| !Listing::of(files, moment, &glob).is_empty())
                };
                if !matches(&pattern) && !matches(&files::join(&pattern, "**")) {
                    return Some(pattern);
                }
            }
        }
        None
    }
}

/// A program that surely runs, is named by an absolute path, and does not exist.
fn absent_program(command: &Command) -> Option<String> {
    let path = command.literal_program()?;
    let is_absent = command.runs != Runs::Maybe && Path::new(path).is_absolute() && !Path::new(path).exists();
    is_absent.then(|| path.to_owned())
}
