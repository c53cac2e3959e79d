use std::collections::BTreeSet;

use clap::{Arg, Command};

/// Every command that is shown, parents first, each with the words that lead to it.
pub fn commands() -> Vec<(String, Command)> {
    let mut root = crate::cli::command();
    root.build();
    let (mut all, mut pending) = (Vec::new(), vec![("skillgate".to_owned(), root)]);
    while let Some((path, command)) = pending.pop() {
        let shown = command.get_subcommands().filter(|one| !one.is_hide_set() && one.get_name() != "help");
        let below: Vec<_> = shown.map(|one| (format!("{path} {}", one.get_name()), one.clone())).collect();
        pending.extend(below.into_iter().rev());
        all.push((path, command));
    }
    all
}

pub fn arguments(command: &Command) -> impl Iterator<Item = &Arg> {
    command
        .get_arguments()
        .filter(|arg| !arg.is_hide_set() && !["help", "version"].contains(&arg.get_id().as_str()))
}

/// What is wrong with a line of help. Its default value does not count towards `max_length`.
fn style_error(help: &str, max_length: usize) -> Option<&'static str> {
    let words = help.split(" [default: ").next().unwrap_or_default();
    let is_about_json = words.starts_with("Print") && words.contains("JSON") && !words.contains("Schema");
    if !words.starts_with(char::is_uppercase) {
        Some("does not start with a capital")
    } else if words.ends_with('.') || words.contains(". ") {
        Some("has a full stop")
    } else if words.chars().count() > max_length {
        Some("is too long")
    } else if words.contains("by default") {
        Some("should give its default as [default: X]")
    } else if is_about_json && help != JSON {
        Some("is not what other commands say of --json")
    } else {
        None
    }
}

pub const JSON: &str = "Print the result as JSON, also when the command fails";

#[test]
fn help_keeps_to_one_style() {
    let mut errors = Vec::new();
    for (path, command) in commands() {
        let about = command.get_about().unwrap_or_default().to_string();
        errors.extend(style_error(&about, 65).map(|error| format!("{path}: {error}")));
        // The manual and `-h` show only the first paragraph.
        errors.extend(
            command.get_long_about().map(|_| format!("{path}: has a second paragraph; use help::after")),
        );
        for arg in arguments(&command) {
            let help = arg.get_help().unwrap_or_default().to_string();
            errors.extend(style_error(&help, 110).map(|error| format!("{path} {arg}: {error}")));
        }
    }
    assert!(errors.is_empty(), "{errors:#?}");
}

#[test]
fn every_example_is_accepted() {
    let mut tried = 0;
    for (_, command) in commands() {
        let after = command.get_after_help().unwrap_or_default().to_string();
        for example in after.lines().filter(|line| line.starts_with("  skillgate ")) {
            let parsed = crate::cli::command().try_get_matches_from(shlex::split(example).unwrap());
            assert!(parsed.is_ok(), "{example}: {}", parsed.unwrap_err());
            assert!(example.len() <= 100, "this would be wrapped: {example}");
            tried += 1;
        }
    }
    assert!(tried > 20, "the examples were not found");
}

#[test]
fn short_help_shows_ten_flags_and_long_help_shows_all() {
    let flag_line = regex::Regex::new(r"(?m)^ {2,6}(?:-[A-Za-z], )?--([a-z-]+)").unwrap();
    let flags_on = |page: &str| -> BTreeSet<String> {
        let flags = flag_line.captures_iter(page).map(|found| found[1].to_owned());
        flags.filter(|flag| flag != "help" && flag != "version").collect()
    };
    for (path, mut command) in commands() {
        let all: BTreeSet<String> =
            arguments(&command).filter_map(Arg::get_long).map(str::to_owned).collect();
        let short_page = command.render_help().to_string();
        let short = flags_on(&short_page);
        assert_eq!(short.len(), all.len().min(10), "{path}: fix COMMON_FLAGS; -h shows {short:?}");
        assert_eq!(flags_on(&command.render_long_help().to_string()), all, "{path}");
        if all.len() > 10 {
            assert!(short_page.contains("--help'"), "{path}: -h does not mention --help");
        }
        for required in arguments(&command).filter(|arg| arg.is_required_set()).filter_map(Arg::get_long) {
            assert!(short.contains(required), "{path}: -h hides --{required}");
        }
    }
}
