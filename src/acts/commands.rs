//! Each command of a line as an act of its own, so that `^git push` is found in `git commit && git push`.

use std::ops::Range;

use super::{Act, Certainty, Extent, local};
use crate::harness::ToolKind;
use crate::shell::{Command, Redirection, Role, UNKNOWN, Word};

/// Their arguments of several words are messages for people.
const TAKE_MESSAGES: [&str; 3] = ["git", "gh", "glab"];
/// The programs that a check of a command usually starts with.
const COMMON_PROGRAMS: &str = "aws bash bun cargo curl docker dotnet gh git go gradle jest kubectl make mvn node \
    npm npx pip pnpm pytest python python3 rm ruff sh sudo terraform tsc uv vitest wget yarn";

/// The act is sure because the agent asked for it. `has_run` is false if an earlier command may have kept it
/// from running.
pub fn act(command: &Command, line: &str, has_run: bool) -> Option<Act> {
    let program = command.program.as_ref()?;
    let roles = command.words();
    let is_prose = |word: &Word| {
        let is_text = roles.iter().any(|(other, role)| std::ptr::eq(*other, word) && *role == Role::Text);
        word.text.contains(char::is_whitespace) && (is_text || TAKE_MESSAGES.contains(&command.name()))
    };
    let documents = command.redirections.iter().filter_map(|redirection| match redirection {
        Redirection::Text(document) => Some(document),
        Redirection::From(_) | Redirection::To(_) => None,
    });
    let (mut text, mut prose) = (local(&program.text), Vec::new());
    for word in arguments(command).iter().chain(documents) {
        let start = text.len() + 1;
        text.push(' ');
        // A pattern's `.` stops at a line break, and a message often has some.
        text.push_str(&local(with_document(word, line)).replace('\n', " "));
        if is_prose(word) {
            prose.push(start..text.len());
        }
    }
    let extent = if command.is_wrapper { Extent::Wrapper } else { Extent::Command };
    let is_known = text != UNKNOWN.to_string();
    is_known.then(|| Act { extent, has_run, prose, ..Act::new(ToolKind::Shell, text, Certainty::Sure) })
}

/// The value of `"$(cat <<END … END)"` is unknown, but its written form has the text.
fn with_document<'a>(word: &'a Word, line: &'a str) -> &'a str {
    let written = word.span.clone().and_then(|span| line.get(span));
    written.filter(|written| word.text.contains(UNKNOWN) && written.contains("<<")).unwrap_or(&word.text)
}

/// Leaves out git's own options, so that `git -C app push` reads as `git push`.
fn arguments(command: &Command) -> &[Word] {
    let mut rest = command.arguments.as_slice();
    while command.name() == "git" {
        rest = match rest {
            [option, _, later @ ..] if ["-C", "-c"].contains(&option.text.as_str()) => later,
            [option, later @ ..] if option.text == "--no-pager" => later,
            _ => break,
        };
    }
    rest
}

impl Act {
    /// Whether this part of its target is a command that is only named in a text, as `npm test` is in a
    /// commit message. Other words there are what a check of the message looks for.
    pub fn only_mentions(&self, found: &Range<usize>) -> bool {
        let is_in_prose = self.prose.iter().any(|prose| prose.start <= found.start && found.end <= prose.end);
        let first_word = self.target[found.clone()].split_whitespace().next();
        is_in_prose && COMMON_PROGRAMS.split_whitespace().any(|program| Some(program) == first_word)
    }
}
