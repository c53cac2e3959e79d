//! The text of a command line, and of the scripts that it may run.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::Shell;
use crate::error::{Error, Result};
use crate::files;
use crate::shell::{self, Command, Parsed, Role, UNKNOWN};
use crate::snapshot::parent;
use crate::tree::{Blob, Tree};

const MAX_SCRIPT: u64 = 1 << 20;
const MAX_POSSIBLE_PROGRAMS: usize = 200;

pub struct Sources {
    line: String,
    /// Each with its path.
    scripts: Vec<(String, String)>,
}

impl Sources {
    /// The scripts of `trees` that the line names, and in turn those that a script names.
    pub fn of(line: &str, trees: [&Tree; 2]) -> Sources {
        let parsed = shell::parse(line).unwrap_or_default();
        let paths = parsed.paths().into_iter().map(|named| named.path);
        let folders: Vec<String> = paths.filter(|path| path.starts_with("evals/")).collect();
        let is_on_line = |path: &str| {
            line.contains(path) || folders.iter().any(|folder| files::below(path, folder).is_some())
        };
        let all = trees.into_iter().flat_map(Tree::iter).filter(|(path, blob)| is_script(path, blob));
        let (mut waiting, mut others): (Vec<_>, Vec<_>) = all.partition(|(path, _)| is_on_line(path));
        let mut scripts = Vec::new();
        while let Some((path, blob)) = waiting.pop() {
            let text = String::from_utf8_lossy(&blob.read().unwrap_or_default()).into_owned();
            let words: HashSet<&str> =
                text.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).collect();
            waiting.extend(others.extract_if(.., |(other, _)| may_be_used_by(other, path, &words)));
            scripts.push((path.to_owned(), text));
        }
        Sources { line: line.to_owned(), scripts }
    }

    /// Each script's path and text.
    pub fn scripts(&self) -> &[(String, String)] {
        &self.scripts
    }

    /// The digests of the scripts that the line runs by their whole paths.
    pub fn outside_pack(&self) -> Vec<String> {
        let parsed = shell::parse(&self.line).unwrap_or_default();
        let words = parsed.commands.iter().flat_map(Command::words).filter(|(_, role)| role.is_run());
        let paths =
            words.filter_map(|(word, _)| word.literal()).map(Path::new).filter(|path| path.is_absolute());
        let texts = paths.filter_map(|path| Blob::at(path).ok()).filter(|blob| blob.size <= MAX_SCRIPT);
        // A compiled program differs from one machine to the next.
        let scripts = texts.filter_map(|blob| blob.read().ok()).filter(|bytes| !bytes.contains(&0));
        scripts.map(|bytes| files::digest(&bytes)).collect()
    }

    pub fn mentions_file(&self, path: &str) -> bool {
        self.mentions(path.rsplit('/').next().unwrap_or(path))
    }

    /// Whether any of them has these words in it, outside a line of comment.
    pub fn mentions(&self, words: &str) -> bool {
        let mut lines = self.line.lines().chain(self.scripts.iter().flat_map(|(_, text)| text.lines()));
        lines.any(|line| line.contains(words) && !crate::text::is_comment(line))
    }

    /// The line, and the texts of the scripts that are not among `fixtures`.
    pub fn own_texts(&self, fixtures: &Tree) -> Vec<&str> {
        let own = self.scripts.iter().filter(|(path, _)| fixtures.get(path).is_none());
        [self.line.as_str()].into_iter().chain(own.map(|(_, text)| text.as_str())).collect()
    }

    /// An error if a shell script has the line ends of a checkout made on Windows. Only Git's `sh` reads those.
    pub fn check_line_ends(&self) -> Result<()> {
        for (path, text) in &self.scripts {
            let has_crlf = text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
            if cfg!(unix) && has_crlf && is_for_shell(path, text) {
                let error = Error::invalid(format!("{path} has CRLF line ends, which sh cannot read"));
                return Err(
                    error.hint("save it with LF line ends, and put `* -text` in the pack's .gitattributes")
                );
            }
        }
        Ok(())
    }

    /// The line, and those of the scripts that are for a shell.
    pub fn parse(&self) -> Vec<Parsed> {
        let scripts =
            self.scripts.iter().filter(|(path, text)| is_for_shell(path, text)).map(|(_, text)| text);
        [&self.line].into_iter().chain(scripts).filter_map(|text| shell::parse(text).ok()).collect()
    }

    /// The programs that they may start, except those that they first look for, as with `command -v`.
    pub fn programs(&self) -> Vec<String> {
        let parsed = self.parse();
        let probed: Vec<&str> = parsed.iter().flat_map(Parsed::probed).collect();
        let mut names: BTreeSet<&str> = parsed.iter().flat_map(Parsed::programs).collect();
        let commands = || parsed.iter().flat_map(|parsed| &parsed.commands);
        // Where a variable names the program, it may be any of the values that a variable is given.
        let mut programs = commands().filter_map(|command| command.program.as_ref());
        if programs.any(|program| program.text.starts_with(UNKNOWN)) {
            let values = commands().flat_map(Command::words).filter(|(_, role)| *role == Role::Value);
            let possible = values.flat_map(|(word, _)| shell::mentions(&word.text));
            names.extend(possible.take(MAX_POSSIBLE_PROGRAMS));
        }
        names.into_iter().filter(|name| !probed.contains(name)).map(str::to_owned).collect()
    }
}

fn is_script(path: &str, blob: &Blob) -> bool {
    blob.size <= MAX_SCRIPT && (blob.executable || Shell::is_script(path))
}

fn is_for_shell(path: &str, text: &str) -> bool {
    match text.strip_prefix("#!").and_then(|rest| rest.lines().next()) {
        Some(first) => first.split(['/', ' ']).any(|word| ["sh", "bash", "dash"].contains(&word)),
        None => path.rsplit('.').next() == Some("sh"),
    }
}

/// Whether the script at `from`, which has these words, may import or run `other`.
fn may_be_used_by(other: &str, from: &str, words: &HashSet<&str>) -> bool {
    let mut names = other.rsplit('/');
    let stem = names.next().and_then(|name| name.split('.').next()).unwrap_or_default();
    let is_near = files::below(from, parent(other)).is_some();
    words.contains(stem) && (is_near || names.next().is_some_and(|folder| words.contains(folder)))
}
