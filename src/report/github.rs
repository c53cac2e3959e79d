//! Workflow commands that annotate the lines with problems in a pull request.

use super::words;
use crate::diagnostic::{Diagnostic, Severity};
use crate::record::{Library, UnreadKeys};
use crate::{files, text};

pub fn render(library: &Library) -> String {
    let mut commands = Vec::new();
    let problems = if library.passed { Vec::new() } else { words::problems(library) };
    for problem in &problems {
        let title = format!("skillgate: {} {}", problem.name(), problem.outcome.name());
        let message =
            problem.detail.map_or(problem.message.clone(), |detail| format!("{}\n{detail}", problem.message));
        commands.push(command("error", place(problem), &title, &message));
    }
    for flaky in &words::flaky_cases(library) {
        let title = format!("skillgate: {} flaky", flaky.name());
        commands.push(command("warning", place(flaky), &title, &flaky.message));
    }
    if library.runs.iter().flat_map(|run| &run.setup).any(|setup| setup.uncalibrated) {
        let title = format!("skillgate: {}", words::UNCALIBRATED);
        commands.push(command("notice", None, &title, &words::verdict(library)));
    }
    for unrun in library.all_unrun_evals() {
        let place = Some((unrun.file.clone(), 1));
        commands.push(command("warning", place, "skillgate: not run", &words::why_unrun(unrun)));
    }
    if let Some(unread) = UnreadKeys::of(&library.runs).in_verdict() {
        commands.push(command("warning", None, "skillgate: keys not read", &unread));
    }
    let errors = library.runs.iter().filter_map(|run| run.error.as_ref()).chain(&library.error);
    let warnings = library.warnings();
    commands.extend(errors.flat_map(|error| &error.diagnostics).chain(warnings).map(annotation));
    commands.concat()
}

/// The file and line of a problem's case.
fn place(problem: &words::Problem) -> Option<(String, usize)> {
    let (run, task) = problem.run.zip(problem.task)?;
    let pack = if run.pack == "." { "" } else { &run.pack };
    let file = files::join(pack, task.file.as_ref().or(run.cases_file.as_ref())?);
    Some((files::confine(&file).unwrap_or(file), task.line))
}

pub fn annotation(diagnostic: &Diagnostic) -> String {
    let level = if diagnostic.severity == Severity::Note { "notice" } else { diagnostic.severity.name() };
    let (title, message) =
        (format!("skillgate: {}", diagnostic.code), format!("{}; {}", diagnostic.message, diagnostic.fix));
    command(level, Some((diagnostic.file.clone(), diagnostic.line)), &title, &message)
}

pub fn command(level: &str, place: Option<(String, usize)>, title: &str, message: &str) -> String {
    let data = |text: &str| text::inert(&text::printable(text)).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let place =
        place.map(|(file, line)| format!("file={},line={line},", property(&file))).unwrap_or_default();
    format!("::{level} {place}title={}::{}\n", property(title), data(&text::shorten(message, 3000)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_end_a_property_or_a_command() {
        let place = Some(("a,b.yaml".to_owned(), 3));
        assert_eq!(
            command("error", place, "x: y", "50%\nnext"),
            "::error file=a%2Cb.yaml,line=3,title=x%3A y::50%25%0Anext\n"
        );
        assert_eq!(command("notice", None, "x", "y"), "::notice title=x::y\n");
    }
}
