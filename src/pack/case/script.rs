//! The commands that a case runs by itself.

use serde::Serialize;

use crate::pack::GOLDENS;
use crate::tree::Tree;
use crate::{files, settings};

/// A line for `sh`. A word in it that is the path of a file of the pack is pointed at a copy of that file.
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
#[derive(Debug, Clone)]
pub struct Setup {
    pub script: Script,
    /// All of the pack that it can read. These are part of the trial's input.
    pub files: Tree,
}

impl Setup {
    /// `pack` is the pack's files. The command gets evals/fixtures/, the paths that it names and the
    /// files beside those, so that editing a golden or a verifier costs no agent run.
    pub fn new(script: Script, pack: &Tree) -> Setup {
        let words = script.line.split(|c: char| c.is_whitespace() || ";&|<>()=".contains(c));
        let bare =
            words.map(|word| word.replace(['"', '\'', '{', '}'], "").replace("$SKILLGATE_PACK_DIR/", ""));
        let spaced = shlex::split(&script.line).unwrap_or_default();
        let named = bare.chain(spaced).filter_map(|word| files::confine(&word));
        let is_wide = |folder: &str| folder.is_empty() || folder == "evals";
        let mut reach: Vec<String> = named
            .filter(|path| !is_wide(path))
            .map(|path| match path.rsplit_once('/') {
                Some((folder, _)) if pack.get(&path).is_some() && !is_wide(folder) => folder.to_owned(),
                _ => path,
            })
            .collect();
        reach.push("evals/fixtures".to_owned());
        let files = pack.filter(|path, _| {
            files::below(path, GOLDENS).is_none()
                && reach.iter().any(|place| files::below(path, place).is_some())
        });
        Setup { script, files }
    }
}
