//! Programs that start another command, such as `timeout 5 …`, `xargs …` and `sh -c …`.

use super::options::{Arguments, is_among};
use super::{Command, Redirection, UNKNOWN, Word};

/// What a wrapper starts.
pub enum Inner {
    Command(Command),
    /// It runs once for each file that is found, which may be never.
    ForEachFile(Command),
    InFolder(String, Command),
    /// Text for a new shell.
    Script {
        text: String,
        stops_at_failure: bool,
    },
    /// Text for the same shell.
    Evaluated(String),
}

pub fn is_shell(name: &str) -> bool {
    is_among(name, "sh bash zsh dash ksh ash")
}

/// The options of a shell that take a value.
pub const SHELL_OPTIONS: &str = "-o -O --rcfile --init-file";

/// Takes out of `command` the words of what it starts. Most commands start nothing.
pub fn take_inner(command: &mut Command) -> Vec<Inner> {
    let inner = match command.name() {
        "find" => return take_find_actions(command),
        "eval" => {
            let words: Vec<&str> = command.arguments.iter().map(|word| word.text.as_str()).collect();
            Some(Inner::Evaluated(words.join(" ")))
        }
        name if is_shell(name) => script(command),
        _ => take_command(command),
    };
    command.is_wrapper = inner.is_some();
    inner.into_iter().collect()
}

/// The text that a shell is given with `-c`, or as a here-document.
fn script(command: &Command) -> Option<Inner> {
    let arguments = Arguments::split_leading(&command.arguments, SHELL_OPTIONS);
    let text = match (arguments.operands.first(), arguments.has("-c")) {
        (Some(script), true) => *script,
        (None, false) => command.redirections.iter().find_map(|redirection| match redirection {
            Redirection::Text(text) => Some(text),
            Redirection::From(_) | Redirection::To(_) => None,
        })?,
        _ => return None,
    };
    // With `-n` it only checks the syntax.
    if arguments.has("-n") {
        return None;
    }
    Some(Inner::Script { text: text.text.clone(), stops_at_failure: arguments.has("-e") })
}

fn take_command(command: &mut Command) -> Option<Inner> {
    let name = command.name().to_owned();
    // The options that take a value, the options with which it starts nothing, and its own operands.
    let (with_value, starts_nothing, own_operands) = match name.as_str() {
        "timeout" | "gtimeout" => ("-k -s --kill-after --signal", "", 1),
        "env" => ("-u -C -S --unset --chdir --split-string", "-S --split-string", 0),
        "sudo" | "doas" => ("-u -g -h -p -C -D -r -t -T -U --user --group --chdir", "-e -l -v", 0),
        "nice" => ("-n --adjustment", "", 0),
        "ionice" => ("-c -n", "-p", 0),
        "stdbuf" => ("-i -o -e", "", 0),
        "time" => ("-f -o --format --output", "", 0),
        "command" => ("", "-v -V", 0),
        "exec" => ("-a", "", 0),
        "nohup" | "setsid" | "builtin" | "busybox" => ("", "", 0),
        "xargs" => ("-d -E -I -L -n -P -s -a --delimiter --max-args --max-procs --arg-file", "", 0),
        _ => return None,
    };
    let arguments = Arguments::split_leading(&command.arguments, with_value);
    if arguments.has(starts_nothing) {
        return None;
    }
    let mut start = command.arguments.len() - arguments.operands.len() + own_operands;
    let first_assignment = start;
    while command.arguments.get(start)?.text.contains('=') {
        start += 1;
    }
    let changes_folder = is_among(&name, "env sudo") && arguments.has("-C -D --chdir");
    let folder = arguments.values("-C -D --chdir").next().and_then(Word::literal);
    let folder = folder.map_or(UNKNOWN.to_string(), str::to_owned);
    let mut inner = from_words(command.arguments.split_off(start));
    inner.values = command.arguments.split_off(first_assignment);
    if name == "xargs" {
        return Some(Inner::Command(with_input_words(inner, &command.arguments)));
    }
    // A here-document is input for the program inside.
    let is_text = |redirection: &mut Redirection| matches!(redirection, Redirection::Text(_));
    inner.redirections = command.redirections.extract_if(.., is_text).collect();
    Some(if changes_folder { Inner::InFolder(folder, inner) } else { Inner::Command(inner) })
}

/// What `xargs` reads goes in the place of the mark given with `-I`, or else at the end.
fn with_input_words(mut inner: Command, options: &[Word]) -> Command {
    let mut words = options.iter().map(|word| word.text.as_str()).skip_while(|word| !word.starts_with("-I"));
    let mark = match words.next() {
        Some("-I") => words.next(),
        attached => attached.and_then(|word| word.strip_prefix("-I")),
    };
    match mark {
        Some(mark) if !mark.is_empty() => replace_mark(&mut inner, mark),
        _ => inner.arguments.push(Word::unknown()),
    }
    inner
}

fn take_find_actions(command: &mut Command) -> Vec<Inner> {
    let mut actions = Vec::new();
    let mut words = std::mem::take(&mut command.arguments).into_iter();
    while let Some(word) = words.next() {
        if word.text == "-delete" {
            actions.push(Inner::ForEachFile(from_words(vec![Word::new("rm"), Word::unknown()])));
            continue;
        }
        if !is_among(&word.text, "-exec -execdir -ok -okdir") {
            command.arguments.push(word);
            continue;
        }
        let mut inner = from_words(words.by_ref().take_while(|word| !is_among(&word.text, "; +")).collect());
        replace_mark(&mut inner, "{}");
        actions.push(Inner::ForEachFile(inner));
    }
    actions
}

fn replace_mark(command: &mut Command, mark: &str) {
    for word in command.program.iter_mut().chain(&mut command.arguments) {
        word.text = word.text.replace(mark, &UNKNOWN.to_string());
    }
}

fn from_words(words: Vec<Word>) -> Command {
    let mut words = words.into_iter();
    Command { program: words.next(), arguments: words.collect(), ..Command::default() }
}
