//! The acts of a command line. Codex reads and searches through its shell, where other agents have tools.

use std::collections::BTreeSet;

use super::{Act, Acts, Certainty, Shown, any_kind, local, path};
use crate::harness::ToolKind;
use crate::shell::{self, Command, Purpose, Redirection, Role, Runs, UNKNOWN, Word};
use crate::text;

/// `folder` is where the line starts. It is empty if the call does not say.
pub fn acts(written: &str, folder: &str, succeeded: bool) -> Acts {
    let script = shell::script_of(written);
    let line = script.as_deref().unwrap_or(written);
    let mut list = vec![Act::new(ToolKind::Shell, local(line), Certainty::Sure)];
    let parsed = shell::parse(line);
    let commands = parsed.as_ref().map_or(&[][..], |parsed| &parsed.commands);
    // The part that was cut may have closed a quote or a here-document, so what follows can be misread.
    let cut = text::CUT.find(line).map(|mark| mark.start());
    let last_unknown = commands.iter().rposition(|command| command.purpose() == Purpose::Unknown);
    for (index, command) in commands.iter().enumerate() {
        let has_run = command.runs == Runs::Always || (command.runs == Runs::IfAllSucceeds && succeeded);
        let is_sure = has_run && cut.is_none_or(|cut| starts_before(command, cut));
        let certainty = if is_sure { Certainty::Sure } else { Certainty::Possible };
        // As in `echo 'cat a' | sh`, or with a script that is written and then run.
        let feeds_unknown = command.is_captured && last_unknown.is_some_and(|last| index < last);
        if cut.is_none() {
            list.extend(super::commands::act(command, line, has_run));
        }
        list.extend(of_command(command, folder, certainty, feeds_unknown));
    }
    if parsed.is_err() || cut.is_some() {
        list.extend(any_kind(&UNKNOWN.to_string(), Certainty::Possible));
    }
    let is_one_command = commands.iter().filter(|command| !command.is_wrapper).count() == 1;
    if !is_one_command {
        // The line's status does not say whether an earlier `cat` found its file.
        for act in list.iter_mut().filter(|act| act.shown == Shown::Whole) {
            act.shown = Shown::Part;
        }
    }
    Acts { list, is_one_command }
}

fn starts_before(command: &Command, place: usize) -> bool {
    let span = command.program.as_ref().and_then(|program| program.span.as_ref());
    span.is_some_and(|span| span.start < place)
}

/// `feeds_unknown` says that a program that we do not know may get what this command prints.
fn of_command(command: &Command, folder: &str, certainty: Certainty, feeds_unknown: bool) -> Vec<Act> {
    let purpose = command.purpose();
    let mut acts = match purpose {
        Purpose::Search => vec![Act::new(ToolKind::Search, operands(command), certainty)],
        Purpose::Fetch => vec![Act::new(ToolKind::Web, operands(command), certainty)],
        Purpose::Copy | Purpose::Other | Purpose::Unknown => Vec::new(),
    };
    for (word, role) in command.words() {
        let on_file = |kind, certainty| {
            let file = locate(command, folder, &word.text);
            let act = Act { is_glob: word.is_glob, ..Act::new(kind, file, certainty) };
            let is_device = act.target.starts_with("/dev/");
            (!is_device).then_some(act)
        };
        match role {
            // A search shows some of a file's lines, and a copy may be read later.
            Role::Read if matches!(purpose, Purpose::Search | Purpose::Copy) => {
                acts.extend(on_file(ToolKind::Read, Certainty::Named));
            }
            Role::Read => {
                let read = on_file(ToolKind::Read, certainty);
                acts.extend(read.map(|act| Act { shown: shown(command, word), ..act }));
            }
            Role::Written => {
                acts.extend(on_file(ToolKind::Write, certainty));
                // What was moved may be read under its new name.
                if command.name() == "mv" {
                    acts.extend(on_file(ToolKind::Read, Certainty::Named));
                }
            }
            // Any file can be given to `source`, and its lines then show in the errors.
            Role::Script if ["source", "."].contains(&command.name()) => {
                acts.extend(on_file(ToolKind::Read, Certainty::Named))
            }
            Role::Argument | Role::Value => acts.extend(named(command, folder, word)),
            Role::Text if feeds_unknown => acts.extend(named(command, folder, word)),
            Role::Program | Role::Script | Role::Tested | Role::Text => {}
        }
    }
    acts
}

fn locate(command: &Command, folder: &str, written: &str) -> String {
    let located = command.locate(written);
    let is_relative = !located.starts_with(['/', '~', UNKNOWN]);
    if is_relative && !folder.is_empty() { path(&format!("{folder}/{located}")) } else { path(&located) }
}

/// The arguments that are not options, such as a pattern and the folders to search.
fn operands(command: &Command) -> String {
    let words = command.arguments.iter().map(|word| word.text.as_str());
    let mut operands: Vec<&str> = words.filter(|word| !word.is_empty() && !word.starts_with('-')).collect();
    if command.name() == "git"
        && let Some(action) = operands.iter().position(|word| *word == "grep")
    {
        operands.drain(..=action);
    }
    local(&operands.join(" "))
}

fn shown(command: &Command, file: &Word) -> Shown {
    let is_input = |from: &Redirection| matches!(from, Redirection::From(word) if word.text == file.text);
    if command.is_captured {
        Shown::Nothing
    } else if command.name() == "cat" {
        Shown::Whole
    } else if command.redirections.iter().any(is_input) {
        // Examples are `read line < a`, and the input of a loop.
        Shown::Nothing
    } else {
        Shown::Part
    }
}

/// All that a word could name: the whole of it, and each part that may be a path or an address.
fn named(command: &Command, folder: &str, word: &Word) -> Vec<Act> {
    let mut targets = BTreeSet::from([local(&word.text)]);
    for part in shell::mentions(&word.text).chain([word.text.as_str()]) {
        // As in `git show HEAD:a.md` and `curl -d @a.md`.
        let file = part.rsplit([':', '@']).next().unwrap_or(part);
        targets.extend([local(part), locate(command, folder, file)]);
    }
    let acts = targets.iter().flat_map(|target| any_kind(target, Certainty::Named));
    let acts = acts.filter(|act| act.kind != ToolKind::Write || !command.only_reads_history());
    acts.map(|act| Act { is_glob: word.is_glob, ..act }).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn sure_acts(line: &str) -> Vec<String> {
        let inner =
            acts(line, "", true).list.into_iter().filter(|act| act.is_sure() && act.kind != ToolKind::Shell);
        inner.map(|act| format!("{:?} {}", act.kind, act.target)).collect()
    }

    #[test]
    fn a_command_line_is_read_for_what_it_does() {
        for (line, acts) in [
            (
                "/bin/bash -lc \"sed -n '1,9p' ./a.md && rg -n tide src\"",
                &["Read a.md", "Search tide src"][..],
            ),
            ("head -n 5 'a b.md' 2>/dev/null | tee out 2>&1", &["Read a b.md", "Write out"]),
            ("cat > a.sh <<'END'\nrm -r b\nEND\nX=1 cp a.sh c", &["Write a.sh", "Write c"]),
            ("echo 'cat a > b'; python3 x.py | head -3", &[]),
            ("git -C a grep -n b; curl -s http://c/d", &["Search b", "Web http://c/d"]),
            ("cd /t/skillgate-trial-a1/work && cat a/../b", &["Read b"]),
            ("cd a && cat b /t/skillgate-trial-a1/work/c /d", &["Read a/b", "Read c", "Read /d"]),
        ] {
            assert_eq!(sure_acts(line), acts, "{line}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_line_is_read_and_quoting_hides_it(line in r#"(cat |rm |<<|[a2é'"\\;&|<>()\n -]){0,20}"#) {
            prop_assert_eq!(acts(&line, "", true).list[0].kind, ToolKind::Shell);
            let quoted = format!("echo '{}'", line.replace('\'', ""));
            prop_assert_eq!(acts(&quoted, "", true).list.len(), 2);
        }
    }
}
