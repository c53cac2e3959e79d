//! The commands that a case runs by itself.

use serde::Serialize;

use crate::pack::GOLDENS;
use crate::shell::{self, Command, UNKNOWN};
use crate::tree::Tree;
use crate::{files, settings};

/// A command line for `sh`. The path of a pack's file in it is replaced with the path of a copy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Script {
    pub line: String,
    /// In seconds. The default is the case's.
    pub timeout: Option<u64>,
    /// The status with which it succeeds.
    pub exit_code: u8,
}

impl Script {
    pub fn new(line: &str, timeout: Option<u64>) -> Result<Script, String> {
        if line.trim().is_empty() || line.contains('\0') {
            return Err("there is no command to run".to_owned());
        }
        if timeout.is_some_and(|seconds| !settings::is_timeout(seconds)) {
            return Err("`timeout` must be from 1 second to a week".to_owned());
        }
        Ok(Script { line: line.to_owned(), timeout, exit_code: 0 })
    }
}

/// A command that prepares the workspace.
#[derive(Debug, Clone, Serialize)]
pub struct Setup {
    pub script: Script,
    /// The files of the pack that it can read. These are part of the trial's input.
    pub files: Tree,
}

impl Setup {
    /// `pack` is the pack's files. The command gets evals/fixtures/, the paths that it names and the
    /// files beside those, so that editing a golden or a verifier costs no agent run.
    pub fn new(script: Script, pack: &Tree) -> Setup {
        let is_too_wide = |folder: &str| folder.is_empty() || folder == "evals";
        let mut readable = vec!["evals/fixtures".to_owned()];
        for path in named_paths(&script.line) {
            let folder = path.rsplit_once('/').unwrap_or_default().0;
            if pack.get(&path).is_some() && !is_too_wide(folder) {
                readable.push(folder.to_owned());
            } else if !is_too_wide(&path) {
                readable.push(path);
            }
        }

        let files = pack.filter(|path, _| {
            files::below(path, GOLDENS).is_none()
                && readable.iter().any(|place| files::below(path, place).is_some())
        });
        Setup { script, files }
    }
}

/// Everything in a line that could be a path in the pack, even inside a quoted Python program.
fn named_paths(line: &str) -> Vec<String> {
    let parsed = shell::parse(line);
    let texts: Vec<&str> = match &parsed {
        Ok(parsed) => parsed.commands.iter().flat_map(Command::words).map(|(word, _)| &*word.text).collect(),
        Err(shell::Unreadable) => vec![line],
    };
    let mut paths = Vec::new();
    for text in texts {
        for part in shell::mentions(text).chain([text]) {
            // A variable before the path may be the pack's folder, as SKILLGATE_PACK_DIR is.
            let path = match part.split_once('/') {
                Some((folder, rest)) if folder.ends_with(UNKNOWN) || folder.starts_with('$') => rest,
                _ => part,
            };
            paths.extend(files::confine(path));
        }
    }
    paths
}
