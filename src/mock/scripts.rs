//! Finds a script that would start the real program. No trace shows what happens inside a script.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::error::{Error, ErrorKind};
use crate::pack::{Case, Mocks, Skill};
use crate::record::ToolCall;
use crate::shell::{self, Command, Parsed, Role};
use crate::text;
use crate::tree::Blob;
use crate::workspace::{Sources, Workspace};

const MAX_SCRIPT: u64 = 1 << 20;
/// The starts of the names of programs that take code in an argument or a here-document.
const INTERPRETERS: [&str; 4] = ["python", "node", "ruby", "perl"];

/// Matches an assignment to PATH in a shell, or a plain string for that key in Python or JavaScript.
static NEW_PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)\bPATH(?:=([^\s;&]*)|["'\]]*\s*[:=]\s*(["'][^"'\n]*["'])\s*(?:[,;})]|$))"#)
        .expect("the pattern is valid")
});

/// Matches a shell command that runs without PATH, up to the end of its line.
static NO_PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(?:env +(?:-i?|--ignore-environment|-u *PATH) |unset +PATH\b|command +-p ).*")
        .expect("the pattern is valid")
});

/// It looks at the scripts that SKILL.md or the case names, and at those that they name in turn.
pub fn script_that_avoids_a_mock(skill: &Skill, case: &Case) -> Option<Error> {
    let programs = &case.surroundings.mocks.commands;
    if programs.is_empty() {
        return None;
    }
    let naming = [&skill.text, &case.prompt].into_iter().chain(&case.entry);
    let naming = naming.map(String::as_str).collect::<Vec<_>>().join("\n");
    let sources = Sources::of(&naming, [&skill.files, &case.fixtures]);
    sources.scripts().iter().find_map(|(path, script)| {
        let code = without_comments(script);
        let how = programs.keys().find_map(|program| how_it_avoids(&code, program))?;
        let error = Error::new(ErrorKind::AgentUnavailable, format!("{} {how}", text::one_line(path, 200)));
        Some(error.hint(
            "make the script call the program by its name only, and add folders only to the end of PATH",
        ))
    })
}

/// How a command line of the agent's, or the code that it ran, may have started a real program.
pub fn line_that_avoids_a_mock(
    mocks: &Mocks,
    (line, parsed): (&str, &Parsed),
    trace: &[&ToolCall],
    workspace: &Workspace,
) -> Option<String> {
    let code: Vec<String> =
        parsed.commands.iter().flat_map(|command| code_of(command, trace, workspace)).collect();
    let code = without_comments(&code.join("\n"));
    mocks.commands.keys().find_map(|program| {
        // The line may only list or print the real program's path, so it is read for PATH alone.
        let may_call = parsed.commands.iter().any(|command| command.name() == program)
            || paths_of(program, &code).next().is_some();
        if !may_call {
            return None;
        }
        how_it_avoids(&code, program).or_else(|| how_path_avoids(&without_comments(line), program))
    })
}

/// The scripts that a command runs, and the code that it gives to an interpreter.
fn code_of(command: &Command, trace: &[&ToolCall], workspace: &Workspace) -> Vec<String> {
    let is_interpreter = INTERPRETERS.iter().any(|start| command.name().starts_with(start));
    let mut code = Vec::new();
    for (word, role) in command.words() {
        let is_script = role == Role::Script || (role == Role::Program && word.text.contains('/'));
        if is_script {
            code.push(script_text(&command.locate(&word.text), trace, workspace));
        } else if is_interpreter && role == Role::Argument {
            code.push(word.text.clone());
        }
    }
    code
}

/// A script of the trial's. If it is gone, the calls that name it may show what was written to it.
fn script_text(path: &str, trace: &[&ToolCall], workspace: &Workspace) -> String {
    let place = workspace.path.join(path);
    let Ok(blob) = Blob::at(&place) else {
        let name = path.rsplit('/').next().unwrap_or(path);
        let naming = trace.iter().filter(|call| call.target.contains(name));
        // The input is JSON, in which line ends and quotes are escaped.
        return naming.map(|call| call.input.replace(r"\n", "\n").replace(r#"\""#, "\"")).collect();
    };
    let is_installed = !place.starts_with(std::env::temp_dir()) && !place.starts_with(&*workspace.scratch);
    let is_mock = place.starts_with(super::programs::folder(workspace));
    if is_installed || is_mock || blob.size > MAX_SCRIPT {
        return String::new();
    }
    text::decode(&blob.read().unwrap_or_default()).unwrap_or_default()
}

fn without_comments(script: &str) -> String {
    script.lines().filter(|line| !text::is_comment(line)).collect::<Vec<_>>().join("\n")
}

/// The words of `code` that are the program's name, or a path that ends in it.
fn paths_of<'a>(program: &'a str, code: &'a str) -> impl Iterator<Item = &'a Path> {
    shell::mentions(code).map(Path::new).filter(move |word| word.ends_with(program))
}

fn is_real(path: &Path) -> bool {
    path.is_absolute() && path.is_file()
}

fn how_it_avoids(code: &str, program: &str) -> Option<String> {
    paths_of(program, code).next()?;
    if let Some(real) = paths_of(program, code).find(|word| is_real(word)) {
        return Some(format!("names the real {}, which no mock can replace", real.display()));
    }
    how_path_avoids(code, program)
}

fn how_path_avoids(code: &str, program: &str) -> Option<String> {
    let hides_mock = |value: &str| {
        let value = value.replace(['"', '\''], "");
        let before_old = value.split_once("$PATH").or(value.split_once("${PATH")).map(|(before, _)| before);
        match before_old {
            Some(before) => before.split(':').any(|folder| is_real(&Path::new(folder).join(program))),
            // Another variable may hold the old value.
            None => !value.contains('$'),
        }
    };
    let is_hidden = NEW_PATH.captures_iter(code).any(|found| hides_mock(found.extract::<1>().1[0]));
    let is_dropped = NO_PATH.find_iter(code).any(|found| !NEW_PATH.is_match(found.as_str()));
    (is_hidden || is_dropped).then(|| format!("sets a PATH on which the mock of `{program}` is not first"))
}
