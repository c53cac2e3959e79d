//! Writes the help pages as docs/cli.md. Flags that several commands share are listed only once.

use std::fmt::Write as _;

use clap::builder::PossibleValue;
use clap::{Arg, Args, Command};

use super::tests::{JSON, arguments, commands};
use crate::cli::{case, console, running, selecting};
use crate::settings::Settings;

/// Each set of shared flags with its lines. The flags of one set are left out of the later ones.
fn shared() -> Vec<(&'static str, Vec<String>)> {
    fn lines_of<T: Args>() -> Vec<String> {
        let mut command = T::augment_args(Command::new("shared"));
        command.build();
        lines(&command)
    }
    let settings = lines_of::<Settings>();
    let mut trials = lines_of::<running::Running>();
    trials.retain(|line| !settings.contains(line));
    vec![
        ("Settings", settings),
        ("Trial flags", trials),
        ("Selection", lines_of::<selecting::Cases>()),
        ("Format", lines_of::<console::Printing>()),
        ("Case fields", lines_of::<case::Fields>()),
    ]
}

fn is_json(arg: &Arg) -> bool {
    arg.get_help().is_some_and(|help| help.to_string() == JSON)
}

fn lines(command: &Command) -> Vec<String> {
    arguments(command).filter(|arg| !is_json(arg)).map(line).collect()
}

fn line(arg: &Arg) -> String {
    let mut names = vec![arg.to_string()];
    names.extend(arg.get_short().map(|short| format!("-{short}")));
    names.extend(arg.get_visible_aliases().into_iter().flatten().map(|alias| format!("--{alias}")));
    names.extend(arg.get_env().map(|variable| variable.to_string_lossy().into_owned()));
    let mut line = format!("- `{}`: {}", names.join("`, `"), arg.get_help().unwrap_or_default());
    if arg.get_action().takes_values() {
        for default in arg.get_default_values() {
            let _ = write!(line, " [default: {}]", default.to_string_lossy());
        }
        let values = arg.get_possible_values();
        let values: Vec<&str> =
            values.iter().filter(|one| !one.is_hide_set()).map(PossibleValue::get_name).collect();
        if !values.is_empty() && !arg.is_hide_possible_values_set() {
            let _ = write!(line, ". One of `{}`", values.join("`, `"));
        }
    }
    line
}

fn section(path: &str, command: &Command, shared: &[(&str, Vec<String>)]) -> String {
    let (mut own, mut also) = (lines(command), Vec::new());
    for (title, lines) in shared {
        if lines.iter().all(|line| own.contains(line)) {
            own.retain(|line| !lines.contains(line));
            let title = title.to_lowercase();
            also.push(format!("[{title}](#{})", title.replace(' ', "-")));
        }
    }
    also.extend(arguments(command).any(is_json).then(|| "`--json`".to_owned()));
    let mut about = vec![format!("{}.", command.get_about().unwrap_or_default())];
    let after = command.get_after_help().unwrap_or_default().to_string();
    about.extend(after.lines().next().filter(|line| line.ends_with('.')).map(str::to_owned));
    about.extend((!also.is_empty()).then(|| format!("Takes {}.", also.join(", "))));
    let list = if own.is_empty() { String::new() } else { format!("\n{}\n", own.join("\n")) };
    format!("\n### {}\n{}\n{list}", path.trim_start_matches("skillgate "), about.join(" "))
}

#[test]
fn the_manual_lists_the_commands() {
    let (shared, mut page) = (shared(), String::new());
    for (path, command) in commands().iter().filter(|(_, command)| !command.is_subcommand_required_set()) {
        page += &section(path, command, &shared);
    }
    let mut groups = String::new();
    for (title, lines) in &shared {
        let _ = write!(groups, "\n### {title}\n\n{}\n", lines.join("\n"));
    }
    let page = format!("\n## Commands\n{page}\n## Shared flags\n{groups}");
    crate::generated::assert_page("docs/cli.md", "src/cli/", &page);
}
