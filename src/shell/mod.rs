//! The one reader of shell text: an agent's commands, and the lines that users write in a pack.
//!
//! [`parse`] turns a line or a whole script into its simple commands. Nothing is run or expanded, so
//! what only the running shell knows is marked as unknown.

mod options;
mod programs;
mod syntax;
#[cfg(test)]
mod tests;
mod walk;
mod word;
mod wrappers;

use std::ops::Range;

pub use programs::{Purpose, Role};
pub use word::{UNKNOWN, Word, mentions};

use crate::files;

/// The text is not valid shell, or is past a limit on size or nesting.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Unreadable;

#[derive(Debug, Default)]
pub struct Parsed {
    /// In the order in which they start. A wrapper such as `timeout 5` comes just before what it runs.
    pub commands: Vec<Command>,
    /// The names of the functions that the text defines.
    functions: Vec<String>,
}

/// A simple command.
#[derive(Debug, Clone, Default)]
pub struct Command {
    /// `None` where there are only assignments or redirections, as around a loop.
    pub program: Option<Word>,
    pub arguments: Vec<Word>,
    /// Assignments, and the values that a `for` or a `case` goes through.
    pub values: Vec<Word>,
    pub redirections: Vec<Redirection>,
    /// Its input is the output of the command before it.
    pub reads_pipe: bool,
    /// Its output goes to a pipe, a file or a substitution, and not to whoever ran the text.
    pub is_captured: bool,
    /// It only starts other commands, which follow it in the list.
    pub is_wrapper: bool,
    /// Where `cd` has led. It is empty at the start, and may hold [`UNKNOWN`].
    pub folder: String,
    pub runs: Runs,
}

#[derive(Debug, Clone)]
pub enum Redirection {
    From(Word),
    To(Word),
    /// A here-document or a here-string.
    Text(Word),
}

/// How sure it is that a command runs, from most to least.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Runs {
    #[default]
    Always,
    /// It has run if the whole text ended with status 0, as `b` has in `a && b`.
    IfAllSucceeds,
    Maybe,
}

/// A literal relative path in a command.
#[derive(Debug, Clone)]
pub struct NamedPath<'a> {
    /// The path as it was written, normalized so that it stays inside its folder.
    pub path: String,
    pub role: Role,
    pub word: &'a Word,
    pub command: &'a Command,
}

impl NamedPath<'_> {
    /// The path from the folder in which the text started. `None` if `cd` has led out of it, or to a
    /// place that cannot be known.
    pub fn after_cd(&self) -> Option<String> {
        let path = self.command.locate(&self.path);
        if path.contains(UNKNOWN) {
            return None;
        }
        files::confine(&path)
    }
}

pub fn parse(text: &str) -> Result<Parsed, Unreadable> {
    syntax::on_own_thread(|| walk::commands(text))
}

/// The commands in an agent's call of its shell. There are none if the line cannot be read.
pub fn parse_call(text: &str) -> Parsed {
    parse(script_of(text).as_deref().unwrap_or(text)).unwrap_or_default()
}

/// The script, if the whole text is one call such as `bash -lc SCRIPT`. Codex reports every command so.
/// The script itself need not be readable.
pub fn script_of(text: &str) -> Option<String> {
    let words = syntax::on_own_thread(|| word::only_words(text)).ok()?;
    let [program, option, script] = &words[..] else { return None };
    let name = program.text.rsplit('/').next()?;
    if !wrappers::is_shell(name) || !["-c", "-lc"].contains(&option.text.as_str()) {
        return None;
    }
    script.literal().map(str::to_owned)
}

/// The program and its arguments, if the text is one command that means the same without a shell.
#[cfg(any(windows, test))]
pub fn plain_command(text: &str) -> Option<(String, Vec<String>)> {
    let words = syntax::on_own_thread(|| word::only_words(text)).ok()?;
    if words.iter().any(|word| word.literal().is_none() || word.text.starts_with('~')) {
        return None;
    }
    let mut words = words.into_iter().map(|word| word.text);
    let program = words.next()?;
    let is_for_shell = programs::is_builtin(&program) || program == "!" || program.contains('=');
    (!is_for_shell).then(|| (program, words.collect()))
}

/// `text` with each of these byte ranges replaced. A range that overlaps an earlier one is left out.
pub fn rewrite(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(span, _)| span.start);
    let mut rewritten = String::new();
    let mut copied = 0;
    for (span, replacement) in edits {
        if span.start < copied {
            continue;
        }
        rewritten.push_str(&text[copied..span.start]);
        rewritten.push_str(&replacement);
        copied = span.end;
    }
    rewritten + &text[copied..]
}

impl Parsed {
    /// The programs that it may start by a bare name, without builtins and its own functions.
    pub fn programs(&self) -> Vec<&str> {
        let words = self.commands.iter().filter_map(|command| command.program.as_ref());
        self.names_on_path(words)
    }

    /// The programs whose presence it tests, as with `command -v jq`.
    pub fn probed(&self) -> Vec<&str> {
        self.names_on_path(self.commands.iter().flat_map(programs::probed))
    }

    fn names_on_path<'a>(&self, words: impl Iterator<Item = &'a Word>) -> Vec<&'a str> {
        let mut names = Vec::new();
        for name in words.filter_map(Word::literal) {
            let is_bare = !name.is_empty() && !name.contains('/');
            let is_function = self.functions.iter().any(|function| function == name);
            if is_bare && !is_function && !programs::is_builtin(name) && !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// Every literal word that could be a relative path, with what its command does with it. A bare
    /// program name is among them, although the shell looks for it on PATH.
    pub fn paths(&self) -> Vec<NamedPath<'_>> {
        let mut paths = Vec::new();
        for command in &self.commands {
            for (whole, role) in command.words() {
                let parts = whole.quoted_parts.iter().map(|part| (part, Role::Argument));
                for (word, role) in [(whole, role)].into_iter().chain(parts) {
                    let Some(path) = word.literal().and_then(files::confine) else { continue };
                    if !path.is_empty() {
                        paths.push(NamedPath { path, role, word, command });
                    }
                }
            }
        }
        paths
    }
}

impl Command {
    /// The program's name without its folder. It is empty if there is no program.
    pub fn name(&self) -> &str {
        let path = self.program.as_ref().map_or("", |program| &program.text);
        path.rsplit('/').next().unwrap_or(path)
    }

    /// The program as it was written, if that can be known without running anything.
    pub fn literal_program(&self) -> Option<&str> {
        self.program.as_ref()?.literal()
    }

    pub fn purpose(&self) -> Purpose {
        programs::describe(self).0
    }

    /// Whether it is a git command such as `git diff`, which changes no file.
    pub fn only_reads_history(&self) -> bool {
        self.name() == "git" && programs::is_git_reader(&self.arguments)
    }

    /// All its words, each with what the command does with it. What it reads comes before what it writes.
    pub fn words(&self) -> Vec<(&Word, Role)> {
        let (purpose, arguments) = programs::describe(self);
        let mut words: Vec<(&Word, Role)> = self.values.iter().map(|value| (value, Role::Value)).collect();
        words.extend(self.program.iter().map(|program| (program, Role::Program)));
        words.extend(arguments);
        for redirection in &self.redirections {
            words.push(match redirection {
                Redirection::From(file) => (file, Role::Read),
                Redirection::To(file) => (file, Role::Written),
                Redirection::Text(text) if purpose == Purpose::Unknown => (text, Role::Argument),
                Redirection::Text(text) => (text, Role::Text),
            });
        }
        words.sort_by_key(|(_, role)| *role == Role::Written);
        words
    }

    /// A path of this command, as seen from the folder in which the text started.
    pub fn locate(&self, path: &str) -> String {
        join(&self.folder, path)
    }
}

fn join(folder: &str, path: &str) -> String {
    if folder.is_empty() || path.starts_with(['/', '~', UNKNOWN]) {
        return path.to_owned();
    }
    format!("{folder}/{path}")
}
