//! The layout of the help pages. Their text comes from the doc comments of each command and flag.

use std::fmt::Write as _;

use clap::Command;
use clap::builder::{StyledStr, Styles};

/// The headings of the first help page. Each is given with the first command under it.
const GROUPS: [(&str, &str); 6] = [
    ("check", "Gate"),
    ("compare", "Experiment"),
    ("history", "Stored runs"),
    ("init", "Write"),
    ("doctor", "Set up"),
    ("ui", "More"),
];

/// The flags that `-h` shows, for each command that has more than ten. `--help` shows all flags.
#[rustfmt::skip]
const COMMON_FLAGS: [(&str, [&str; 10]); 9] = [
    ("check", ["harness", "model", "offline", "no-judge", "dry-run", "case", "against", "confirm", "output", "json"]),
    ("compare versions", ["git", "run", "fail-on-regression", "harness", "model", "no-judge", "dry-run", "case", "runs", "json"]),
    ("compare models", ["arm", "fail-on-regression", "no-judge", "dry-run", "case", "runs", "jobs", "max-spend-usd", "format", "json"]),
    ("mutate", ["list", "min-score", "max-mutants", "changed-since", "harness", "model", "no-judge", "dry-run", "max-spend-usd", "json"]),
    ("tune", ["write", "candidates", "neighbours", "writer-model", "harness", "model", "dry-run", "runs", "max-spend-usd", "json"]),
    ("case add", ["id", "prompt", "contains", "not-contains", "outcome", "assert", "input", "output", "golden", "no-trigger"]),
    ("case edit", ["id", "prompt", "contains", "not-contains", "outcome", "assert", "input", "output", "golden", "no-trigger"]),
    ("case suggest", ["count", "prove", "writer-harness", "writer-model", "harness", "model", "no-judge", "dry-run", "max-spend-usd", "json"]),
    ("ui", ["port", "open", "harness", "model", "timeout", "sandbox", "confirm", "runs", "jobs", "max-spend-usd"]),
];

/// Hides the less common flags of every command from `-h`.
pub fn with_short_pages(root: Command) -> Command {
    root.mut_subcommands(|command| hide_uncommon_flags(command, ""))
}

/// `parent` is the name of the command above this one, followed by a space. It is empty at the top.
fn hide_uncommon_flags(command: Command, parent: &str) -> Command {
    let path = format!("{parent}{}", command.get_name());
    let Some((_, common)) = COMMON_FLAGS.iter().find(|(name, _)| *name == path) else {
        let parent = format!("{path} ");
        return command.mut_subcommands(|subcommand| hide_uncommon_flags(subcommand, &parent));
    };
    command.mut_args(|arg| {
        let is_uncommon = arg.get_long().is_some_and(|flag| !common.contains(&flag));
        arg.hide_short_help(is_uncommon)
    })
}

/// clap lists all commands under one heading, so the first page has a template of its own.
pub fn grouped(root: Command) -> Command {
    let styles = Styles::default();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let mut page = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for command in root.get_subcommands().filter(|command| !command.is_hide_set()) {
        let name = command.get_name();
        if let Some((_, heading)) = GROUPS.iter().find(|(first, _)| *first == name) {
            let _ = write!(page, "\n{header}{heading}:{header:#}\n");
        }
        let about = command.get_about().unwrap_or_default();
        let _ = writeln!(page, "  {literal}{name:13}{literal:#}{about}");
    }
    root.help_template(format!("{page}\n{header}Options:{header:#}\n{{options}}{{after-help}}"))
}

/// The end of a help page: a remark, which may be empty, and example commands.
pub fn after(remark: &str, examples: &[&str]) -> StyledStr {
    let header = *Styles::default().get_header();
    let gap = if remark.is_empty() { "" } else { "\n\n" };
    format!("{remark}{gap}{header}Examples:{header:#}\n  {}", examples.join("\n  ")).into()
}

#[cfg(test)]
mod reference;
#[cfg(test)]
mod tests;
