//! The layout of the help pages. Their words are the comments on each command and flag.

use std::fmt::Write as _;

use clap::Command;
use clap::builder::{StyledStr, Styles};

/// Each heading of the first page, by the command that comes first under it.
const GROUPS: [(&str, &str); 6] = [
    ("check", "Gate"),
    ("compare", "Experiment"),
    ("history", "Stored runs"),
    ("init", "Write"),
    ("doctor", "Set up"),
    ("ui", "More"),
];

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

/// The end of a page: what else there is to know, which may be nothing, and commands to try.
pub fn after(remark: &str, examples: &[&str]) -> StyledStr {
    let header = *Styles::default().get_header();
    let gap = if remark.is_empty() { "" } else { "\n\n" };
    format!("{remark}{gap}{header}Examples:{header:#}\n  {}", examples.join("\n  ")).into()
}

#[cfg(test)]
mod reference;
#[cfg(test)]
mod tests;
