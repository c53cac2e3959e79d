//! Finds a script of the skill that would start the real program. No trace shows what happens inside a script.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::error::{Error, ErrorKind};
use crate::pack::{Case, Skill};
use crate::workspace::Sources;
use crate::{shell, text};

/// Matches an assignment to PATH in a shell, or a plain string for that key in Python or JavaScript.
static NEW_PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)\bPATH(?:=([^\s;&]*)|["'\]]*\s*[:=]\s*(["'][^"'\n]*["'])\s*(?:[,;})]|$))"#)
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
        let code =
            script.lines().filter(|line| !crate::text::is_comment(line)).collect::<Vec<_>>().join("\n");
        let how = programs.keys().find_map(|program| how_it_avoids(&code, program))?;
        let error = Error::new(ErrorKind::AgentUnavailable, format!("{} {how}", text::one_line(path, 200)));
        Some(error.hint(
            "make the script call the program by its name only, and add folders only to the end of PATH",
        ))
    })
}

fn how_it_avoids(code: &str, program: &str) -> Option<String> {
    let is_real = |path: &Path| path.is_absolute() && path.is_file();
    let mut words = shell::mentions(code).map(Path::new).filter(|word| word.ends_with(program)).peekable();
    words.peek()?;
    if let Some(real) = words.find(|word| is_real(word)) {
        return Some(format!("names the real {}, which no mock can replace", real.display()));
    }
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
    is_hidden.then(|| format!("sets a PATH on which the mock of `{program}` is not first"))
}
