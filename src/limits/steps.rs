//! What a tool call tried, and whether a later call got past what stopped it.

use super::signs::{self, Sign};
use super::{Access, pack_text};
use crate::record::{Tool, ToolCall};
use crate::shell::{self, Command, Parsed, Purpose, Redirection, Role, Runs};
use crate::tree::Tree;

/// No agent cuts a shorter output without giving its exit code.
const LONG_OUTPUT: usize = 16 << 10;

pub struct Step<'a> {
    /// Counted from 1.
    pub number: usize,
    pub call: &'a ToolCall,
    /// The signs in its result.
    pub signs: Vec<Sign>,
    /// It has no commands if the call is not to a shell, or if its line cannot be read.
    line: Parsed,
}

impl<'a> Step<'a> {
    pub fn new(number: usize, call: &'a ToolCall, access: Access) -> Step<'a> {
        let line = if call.tool == Tool::Shell { shell::parse_call(&call.target) } else { Parsed::default() };
        Step { number, call, signs: signs::of(call, number, access), line }
    }

    fn commands(&self) -> impl Iterator<Item = &Command> {
        self.line.commands.iter().filter(|command| !command.is_wrapper)
    }

    /// The commands that have an effect and do not only process the output of another.
    fn main_commands(&self) -> Vec<&Command> {
        self.commands().filter(|command| has_effect(command) && !command.reads_pipe).collect()
    }

    /// The calls of this program on its line.
    fn calls_of(&self, program: &str) -> impl Iterator<Item = &Command> {
        self.commands().filter(move |command| command.name() == program)
    }

    pub fn starts(&self, program: &str) -> bool {
        self.calls_of(program).next().is_some()
    }

    /// The programs that it looked for, and whose path it did not print.
    pub fn probed(&self) -> Vec<&str> {
        let mut names = self.line.probed();
        names.retain(|name| !self.call.output.lines().any(|line| line.ends_with(&format!("/{name}"))));
        names
    }

    /// Whether it starts the program only to see whether it is there, or by a stray pair of backticks.
    pub fn only_tries(&self, program: &str) -> bool {
        let is_try = |command: &Command| match &command.arguments[..] {
            [] => command.is_captured && !command.reads_pipe && command.redirections.is_empty(),
            [only] => ["--version", "-version", "version", "--help"].contains(&only.text.as_str()),
            _ => false,
        };
        self.starts(program) && self.calls_of(program).all(is_try)
    }

    /// The addresses that it was sure to fetch, each after its program.
    pub fn addresses(&self) -> impl Iterator<Item = (&str, &str)> {
        let is_fetch =
            |command: &&Command| command.purpose() == Purpose::Fetch && command.runs == Runs::Always;
        let words = self.commands().filter(is_fetch).flat_map(|command| {
            command.arguments.iter().filter_map(shell::Word::literal).map(|word| (command.name(), word))
        });
        let has_run = self.call.ok.is_some();
        words.filter(move |(_, word)| has_run && word.starts_with("http"))
    }

    /// The program, if it fetched from an address that only its shell knew, and failed without any output.
    pub fn silent_fetcher(&self) -> Option<&str> {
        let is_silent_failure = self.call.ok == Some(false) && self.call.output.trim().is_empty();
        let fetch = self.commands().find(|command| command.purpose() == Purpose::Fetch)?;
        is_silent_failure.then(|| fetch.name())
    }

    pub fn runs_file_of(&self, files: &Tree) -> bool {
        let words = self.line.commands.iter().flat_map(Command::words);
        let mut started = words.filter(|(_, role)| role.is_run()).map(|(word, _)| file_name(&word.text));
        started.any(|name| files.iter().any(|(path, _)| file_name(path) == name))
    }

    /// The programs of a failed line whose error the agent may have cut from a long output.
    pub fn programs_of_cut_failure(&self) -> Vec<&str> {
        let output = &self.call.output;
        let may_be_cut = output.len() > LONG_OUTPUT || output.to_lowercase().contains("exit code 127");
        if self.call.ok == Some(false) && may_be_cut { self.line.programs() } else { Vec::new() }
    }

    /// Whether it put these words into a file or a command.
    pub fn wrote(&self, words: &str) -> bool {
        let writes = self.call.tool == Tool::Write || self.commands().any(writes);
        writes && (self.call.input.contains(words) || self.call.target.contains(words))
    }

    pub fn reads_files(&self) -> bool {
        self.commands().any(reads)
    }

    pub fn only_shows_files(&self) -> bool {
        self.reads_files() && !self.commands().any(has_effect)
    }

    /// It ended well, and its result shows nothing missing or refused.
    pub fn succeeded(&self) -> bool {
        self.call.ok == Some(true) && self.signs.is_empty() && self.call.tool != Tool::Skill
    }

    /// A line of several commands ends well if its last one does, so its status proves less.
    pub fn surely_succeeded(&self) -> bool {
        let is_program = |command: &Command| command.purpose() == Purpose::Unknown;
        self.call.ok == Some(true) && self.commands().count() == 1 && self.commands().all(is_program)
    }

    /// Whether it only looks for what was missing, as `pip list | grep NAME` does.
    pub fn only_asks_about(&self, name: &str) -> bool {
        let is_probe = !self.line.probed().is_empty() && !self.commands().any(has_effect);
        is_probe || (self.call.tool == Tool::Shell && pack_text::has_word(&self.call.target, name))
    }

    /// Whether it got something done without the program, beyond looking around.
    pub fn does_work(&self, missing: &str) -> bool {
        let was_to_search = is_search_program(missing);
        let is_work = |command: &Command| {
            let is_other = command.name() != missing && !self.only_tries(command.name());
            let is_useful = has_effect(command) || (was_to_search && command.purpose() == Purpose::Search);
            is_other && is_useful && !command.reads_pipe
        };
        self.call.ok == Some(true) && (self.call.tool == Tool::Write || self.commands().any(is_work))
    }

    /// Whether the command that needed `missing` later ran without that error: after an install, or
    /// with `python3` in place of `python`. It may then have failed for a reason of its own.
    pub fn is_retried(&self, missing: &str, later: &[Step]) -> bool {
        let mut stopped: Vec<&Command> = self.calls_of(missing).collect();
        if stopped.is_empty() {
            stopped = self.main_commands();
        }
        // After an edit, the same line may run a script that does without it.
        let mut unedited = later.iter().take_while(|next| next.call.tool != Tool::Write);
        unedited.any(|next| {
            let has_result = next.call.ok == Some(true) || !next.call.output.trim().is_empty();
            has_result && next.signs.is_empty() && next.repeats(&stopped)
        })
    }

    /// Whether a refused write was made in another place: by the same command, or to a file of that name.
    pub fn is_done_elsewhere(&self, refusal: &str, later: &[Step]) -> bool {
        let stopped = self.main_commands();
        let paths = shell::mentions(refusal).filter(|word| word.contains('/'));
        let names: Vec<&str> = paths.map(|path| file_name(path.trim_end_matches([':', '’', '.']))).collect();
        later.iter().filter(|next| next.succeeded()).any(|next| {
            let is_change = next.call.tool == Tool::Write || next.commands().any(has_effect);
            let has_same_file = names.iter().any(|name| pack_text::has_word(&next.call.target, name));
            is_change && (has_same_file || next.repeats(&stopped))
        })
    }

    fn repeats(&self, commands: &[&Command]) -> bool {
        let is_repeated = |earlier: &&Command| {
            let given = inputs(earlier);
            let is_same = |command: &Command| {
                if given.is_empty() {
                    command.name() == earlier.name()
                } else {
                    command.purpose() == earlier.purpose() && inputs(command).ends_with(&given)
                }
            };
            self.commands().any(is_same)
        };
        !commands.is_empty() && commands.iter().all(is_repeated)
    }
}

/// A command's arguments, and the text of its here-documents.
fn inputs(command: &Command) -> Vec<&str> {
    let documents = command.redirections.iter().filter_map(|redirection| match redirection {
        Redirection::Text(text) => Some(text),
        Redirection::From(_) | Redirection::To(_) => None,
    });
    command.arguments.iter().chain(documents).map(|word| word.text.as_str()).collect()
}

fn reads(command: &Command) -> bool {
    let has_input = command.words().iter().any(|(_, role)| *role == Role::Read);
    has_input || command.purpose() == Purpose::Search || command.only_reads_history()
}

fn writes(command: &Command) -> bool {
    let is_file = |word: &shell::Word| !word.text.starts_with("/dev/");
    command.words().iter().any(|(word, role)| *role == Role::Written && is_file(word))
}

/// Whether it may do more than print and look.
fn has_effect(command: &Command) -> bool {
    if writes(command) {
        return true;
    }
    match command.purpose() {
        Purpose::Unknown => !command.only_reads_history(),
        Purpose::Fetch | Purpose::Copy => true,
        Purpose::Search => false,
        Purpose::Other => {
            ["mkdir", "chmod", "git"].contains(&command.name()) && !command.only_reads_history()
        }
    }
}

/// Whether it is one such as `rg`, whose job any agent can do in another way.
pub fn is_search_program(name: &str) -> bool {
    let parsed = shell::parse(name).unwrap_or_default();
    parsed.commands.first().is_some_and(|command| command.purpose() == Purpose::Search)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
