//! Errors, and faults in the user's files with the lines at fault.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::screen::{BOLD, PLAIN, RED, Screen};
use crate::diagnostic::{Diagnostic, Severity};
use crate::error::Error;
use crate::record::Library;
use crate::text::{self, printable};

/// Past this many, one slip has been repeated all through a file.
const MAX_SHOWN: usize = 100;
/// A check is read for its verdict, which warnings must not bury.
const MAX_BESIDE_VERDICT: usize = 3;

/// The warnings, and the errors that kept something from starting.
pub fn of_library(library: &Library) -> String {
    let mut warnings: Vec<&Diagnostic> = library.warnings().collect();
    // Each pack repeats those of skillgate.yaml.
    warnings.sort_by_key(|diagnostic| (&diagnostic.file, diagnostic.line, &diagnostic.message));
    warnings.dedup();
    let refusals =
        library.runs.iter().filter(|run| run.tasks.is_empty()).filter_map(|run| run.error.as_ref());
    let mut errors: Vec<&Error> = refusals.chain(&library.error).collect();
    errors.sort_by_key(|error| &error.message);
    errors.dedup();
    let mut shown = diagnostics(&warnings[..warnings.len().min(MAX_BESIDE_VERDICT)]);
    if let more @ 1.. = warnings.len().saturating_sub(MAX_BESIDE_VERDICT) {
        shown.extend(["… and ", &text::count(more, "more warning"), "; `skillgate lint` shows them\n\n"]);
    }
    shown + &errors.into_iter().map(error).collect::<String>()
}

pub fn error(error: &Error) -> String {
    let mut screen = Screen::default();
    let errors: Vec<_> =
        error.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error).collect();
    if !matches!(errors[..], [only] if error.message.ends_with(&only.message)) {
        screen.put(RED.bold(), "error: ").line(BOLD, &error.message);
    }
    if let Some(upstream) = &error.upstream {
        screen.quote(2, upstream);
    }
    if let Some(hint) = &error.hint {
        screen.put(BOLD, " next: ").line(PLAIN, hint);
    }
    diagnostics(&error.diagnostics.iter().collect::<Vec<_>>()) + &screen.finish()
}

pub fn diagnostics(diagnostics: &[&Diagnostic]) -> String {
    let mut diagnostics = diagnostics.to_vec();
    if diagnostics.len() > MAX_SHOWN {
        // Warnings must not crowd out the errors.
        diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
    }
    let mut shown: String =
        diagnostics.iter().take(MAX_SHOWN).map(|diagnostic| snippet(diagnostic) + "\n\n").collect();
    if let more @ 1.. = diagnostics.len().saturating_sub(MAX_SHOWN) {
        shown.extend(["… and ", &text::count(more, "more fault"), "; --json lists them all\n\n"]);
    }
    shown
}

fn snippet(diagnostic: &Diagnostic) -> String {
    let safe = |text: &str| text::inert(&printable(text).replace('\n', " ")).into_owned();
    let moved = |at: usize| safe(&diagnostic.text[..fault.text.floor_char_boundary(at)]).len();
    let (line, file) = (safe(&diagnostic.text), safe(&diagnostic.file));
    let start = line.floor_char_boundary(moved(diagnostic.mark.start));
    let mark =
        AnnotationKind::Primary.span(start..line.floor_char_boundary(moved(diagnostic.mark.end)).max(start));
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let group = level
        .primary_title(safe(&diagnostic.message))
        .id(safe(&diagnostic.code))
        .element(
            Snippet::source(&line)
                .line_start(diagnostic.line.min(u32::MAX as usize))
                .path(&file)
                .annotation(mark),
        )
        .element(Level::HELP.with_name("fix").message(safe(&diagnostic.fix)));
    Renderer::styled().render(&[group])
}
