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

/// What is wrong with a line of help that may be this long, not counting its default.
fn slip(help: &str, longest: usize) -> Option<&'static str> {
    let words = help.split(" [default: ").next().unwrap_or_default();
    [
        (!words.starts_with(char::is_uppercase), "does not start with a capital"),
        (words.ends_with('.') || words.contains(". "), "has a full stop"),
        (words.chars().count() > longest, "is too long"),
        (words.contains("by default"), "should give its default as [default: X]"),
        (
            words.contains("JSON") && words.starts_with("Print") && !words.contains("Schema") && help != JSON,
            "is not what other commands say of --json",
        ),
    ]
    .into_iter()
    .find_map(|(holds, slip)| holds.then_some(slip))
}

pub const JSON: &str = "Print one JSON document, whatever the exit code";

#[test]
fn help_keeps_to_one_style() {
    let mut slips = Vec::new();
    for (path, command) in commands() {
        let about = command.get_about().unwrap_or_default().to_string();
        slips.extend(slip(&about, 65).map(|slip| format!("{path}: {slip}")));
        // It would make --help put every flag on four lines.
        slips.extend(
            command.get_long_about().map(|_| format!("{path}: has a second paragraph; use help::after")),
        );
        for arg in arguments(&command) {
            let help = arg.get_help().unwrap_or_default().to_string();
            slips.extend(slip(&help, 90).map(|slip| format!("{path} {arg}: {slip}")));
        }
    }
    assert!(slips.is_empty(), "{slips:#?}");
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
