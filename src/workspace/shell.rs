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

/// A comment or a line's continuation, which are no words; else a quoted string or a bare word.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)(?:^|[ \t\n])#[^\n]*|\\\n|'([^']*)'|"((?:[^"\\]|\\.)*)"|((?:\\.|[^\s'";&|<>()])+)"#)
        .expect("the pattern is valid")
});

pub struct Shell {
    pub line: String,
    /// The programs that it starts, as far as they can be told without running it.
    programs: Vec<String>,
    /// The interpreters that its scripts name after `#!`.
    interpreters: Vec<String>,
}

/// A script that a command line starts.
pub struct Invocation {
    pub written: String,
    /// Confined.
    pub path: String,
    /// It is the program itself, and not an interpreter's argument.
    pub direct: bool,
}

impl Shell {
    /// The scripts that a line is sure to start by a relative path. What depends on the shell is left out.
    pub fn invocations(line: &str) -> Vec<Invocation> {
        let mut found = Vec::new();
        for command in line.split([';', '&', '|', '\n']) {
            // A quote that is still open hides the ends of commands.
            let Some(words) = shlex::split(command).filter(|_| !command.contains("<<")) else { break };
            let words: Vec<&str> =
                words.iter().map(String::as_str).skip_while(|word| word.contains('=')).collect();
            let is_interpreter = |word| {
                ["bash", "python"].contains(&word) || INTERPRETERS.iter().any(|(_, known)| *known == word)
            };
            let (written, direct) = match words[..] {
                ["cd" | "(cd" | "pushd" | "if", ..] => break,
                [program, script, ..] if is_interpreter(program) && !script.starts_with('-') => {
                    (script, false)
                }
                [program, ..] if program.contains('/') || interpreter(program).is_some() => (program, true),
                _ => continue,
            };
            let is_plain = written.chars().all(|c| c.is_alphanumeric() || "/._- ".contains(c));
            let path = files::confine(written).filter(|_| is_plain);
            found.extend(path.map(|path| Invocation { written: written.to_owned(), path, direct }));
        }
        found
    }

    /// `find` gives the real place of a relative path, if it has one outside the workspace.
    pub fn new(line: &str, find: impl Fn(&str) -> Option<PathBuf>) -> Shell {
        let (written, mut programs, mut interpreters) = (line.trim(), Vec::new(), Vec::new());
        let (mut end, mut expects_program) = (0, true);
        let line = WORD.replace_all(written, |word: &Captures| {
            let span = word.get(0).map_or(end..end, |whole| whole.range());
            let gap = &written[end..span.start];
            let continues_word = gap.is_empty() && span.start > 0 && !written[..end].ends_with('\n');
            end = span.end;
            // The `&` of `2>&1` starts no command.
            expects_program |= gap.contains([';', '&', '|', '(', '\n']) && !gap.contains(['<', '>']);
            let Some(bare) = word.iter().skip(1).flatten().next().map(|part| part.as_str()) else {
                return word[0].to_owned();
            };
            let is_program = expects_program && !continues_word && !bare.contains('=');
            expects_program &= !is_program;
            // A plain word such as README.md is far more likely an output than a file of the pack.
            let candidate =
                files::confine(bare).filter(|_| bare.contains('/') || interpreter(bare).is_some());
            let Some(path) = candidate.and_then(|path| find(&path)) else {
                programs.extend(Some(bare.to_owned()).filter(|_| is_program && !bare.contains('/')));
                return word[0].to_owned();
            };
            // To `cp`, `a/.` is what the folder holds.
            let tail = ["/.", "/"].into_iter().find(|tail| bare.ends_with(tail)).unwrap_or_default();
            let quoted = text::shell_word(&format!("{}{tail}", path.to_string_lossy())).to_string();
            if is_program {
                if let Some(own) = own_interpreter(&path) {
                    interpreters.push(own);
                } else if let Some(usual) = interpreter(bare) {
                    programs.push(usual.to_owned());
                    return format!("{usual} {quoted}");
                }
            }
            quoted
        });
        Shell { line: line.into_owned(), programs, interpreters }
    }

    /// Whether a file of the pack is given an interpreter for its name.
    pub fn is_script(path: &str) -> bool {
        interpreter(path).is_some()
    }

    pub fn command(&self, workspace: &Workspace, environment: &Environment) -> Command {
        let mut command = workspace.command("sh", environment);
        command.arg("-c").arg(&self.line);
        command
    }

    /// Tells a machine that lacks the line's program from a line that ran and failed.
    pub fn missing_program(&self, finished: &Finished, environment: &Environment) -> Option<Error> {
        if !matches!(finished.exit, Exit::Status(status) if matches!(status.code(), Some(126 | 127))) {
            return None;
        }
        // `cd` and the like are not on PATH either, so the shell must have named it as not found.
        let is_blamed = |program: &&String| {
            let signs = [format!("{program}: not found"), format!("{program}: command not found")];
            signs.iter().any(|sign| finished.stderr.contains(sign))
        };
        let is_absent = |program: &&String| which::which_in(program, environment.get("PATH"), ".").is_err();
        let blamed = self.programs.iter().chain(&self.interpreters).find(is_blamed);
        blamed.or_else(|| self.interpreters.iter().find(is_absent)).map(|program| not_installed(program))
    }
}

pub fn not_installed(program: &str) -> Error {
    Error::new(ErrorKind::AgentUnavailable, format!("`{program}` is not installed, or is not on PATH"))
        .hint("install it, or correct the command")
}

/// For a line that a signal from outside ended, which says nothing of the skill.
pub fn killed(what: &str, signal: &str) -> Error {
    Error::new(ErrorKind::AgentUnavailable, format!("{what} was killed by {signal}"))
        .hint("see whether the machine ran out of memory or of another limit, then run this again")
}

fn interpreter(path: &str) -> Option<&'static str> {
    let extension = path.rsplit_once('.')?.1;
    INTERPRETERS.iter().find(|(known, _)| *known == extension).map(|(_, program)| *program)
}

/// The program on a script's `#!` line, if the script can start itself.
fn own_interpreter(script: &Path) -> Option<String> {
    script.metadata().ok().filter(files::is_executable)?;
    let bytes = std::fs::read(script).ok()?;
    let first = bytes.strip_prefix(b"#!")?.split(|byte| *byte == b'\n').next()?;
    let first = std::str::from_utf8(first).ok().filter(|line| !line.contains('\r'))?;
    let mut words = first.split_whitespace();
    words
        .find(|word| !word.ends_with("/env") && !word.starts_with('-') && !word.contains('='))
        .map(str::to_owned)
}
