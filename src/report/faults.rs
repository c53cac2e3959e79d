//! Shows errors, and diagnostics with the lines of the user's files that they point to.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use super::screen::{BOLD, PLAIN, RED, Screen};
use crate::diagnostic::{Diagnostic, Severity};
use crate::error::Error;
use crate::record::Library;
use crate::text::{self, printable};

/// More diagnostics than this usually mean that one mistake is repeated through a file.
const MAX_SHOWN: usize = 100;
/// A run shows only a few warnings, so that its verdict is easy to find.
const MAX_BESIDE_VERDICT: usize = 3;

/// The warnings, and the errors that kept something from starting.
pub fn of_library(library: &Library) -> String {
    let warnings = distinct_warnings(library);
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

/// The warnings of all packs, each once. Every pack repeats the warnings about skillgate.yaml.
pub(super) fn distinct_warnings(library: &Library) -> Vec<&Diagnostic> {
    let mut warnings: Vec<&Diagnostic> = library.warnings().collect();
    warnings.sort_by_key(|warning| (&warning.file, warning.line, &warning.message));
    warnings.dedup();
    warnings
}

pub fn error(error: &Error) -> String {
    let mut screen = Screen::default();
    let errors: Vec<_> =
        error.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error).collect();
    let repeats_its_diagnostic = matches!(errors[..], [only] if error.message.ends_with(&only.message));
    if !repeats_its_diagnostic {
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
        // Errors come first, so that the limit leaves out warnings.
        diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
    }
    let mut shown: String =
        diagnostics.iter().take(MAX_SHOWN).map(|diagnostic| snippet(diagnostic) + "\n\n").collect();
    if let more @ 1.. = diagnostics.len().saturating_sub(MAX_SHOWN) {
        shown.extend(["… and ", &text::count(more, "more problem"), "; --json lists them all\n\n"]);
    }
    shown
}

fn snippet(diagnostic: &Diagnostic) -> String {
    let safe = |text: &str| text::inert(&printable(text).replace('\n', " ")).into_owned();
    // Escaping changes the length of the line, so the positions of the mark change too.
    let moved = |at: usize| safe(&diagnostic.text[..diagnostic.text.floor_char_boundary(at)]).len();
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
