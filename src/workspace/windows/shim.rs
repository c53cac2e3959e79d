//! Reads the `.cmd` file by which npm starts a program, so that the program can be started without it.
//!
//! A `.cmd` file runs in `cmd.exe`, which allows no line break in an argument and only 8,191 characters in all.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use tokio::process::Command;

use crate::workspace::Environment;

/// The file's last line, with an interpreter for a script and without one for an `.exe`.
static CALL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\n(?:endLocal & .* & "%_prog%" (?<options>[^"%]*))?"%dp0%\\(?<target>[^"%]+)" +%\*\s*$"#)
        .expect("the pattern is valid")
});
static INTERPRETER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"SET "_prog=([\w.-]+)""#).expect("the pattern is valid"));

/// `None` if the file is not one of npm's, or does more than start a program.
pub fn command(shim: &Path, environment: &Environment) -> Option<Command> {
    if !shim.extension()?.eq_ignore_ascii_case("cmd") {
        return None;
    }
    let text = fs::read_to_string(shim).ok()?;
    // npm writes `@SET` for the variables on a script's `#!` line.
    if !text.contains("CALL :find_dp0") || text.contains("@SET ") {
        return None;
    }
    let (folder, call) = (shim.parent()?, CALL.captures(&text)?);
    let target = std::path::absolute(folder.join(&call["target"])).ok()?;
    let Some(options) = call.name("options") else { return Some(Command::new(target)) };
    let name = INTERPRETER.captures(&text)?.get(1)?.as_str();
    let beside = folder.join(format!("{name}.exe"));
    let mut command = Command::new(if beside.is_file() { beside } else { environment.on_path(name)? });
    command.args(options.as_str().split_whitespace()).arg(target);
    Some(command)
}
