//! Errors and warnings in files that users write, each with its place in the file.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::OnceLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Enough for a warning on each case of the largest pack, and few enough to fit in memory.
const MAX_DIAGNOSTICS: usize = 200_000;

/// A range of bytes in a [`Source`].
pub type Span = Range<usize>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        }
    }
}

/// One error, warning or note in one file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Diagnostic {
    /// Names the kind of problem. Codes do not change between releases.
    pub code: String,
    pub severity: Severity,
    pub message: String,
    /// What to do about it.
    pub fix: String,
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// The line with the problem. Of a long line, only the part around the problem.
    pub text: String,
    /// The bytes of `text` that have the problem.
    pub mark: Span,
}

/// A file's text, and the problems found in it so far.
#[derive(Debug)]
pub struct Source {
    pub file: String,
    pub text: String,
    /// The keys that nothing read, until they are assigned to the cases that they affect.
    pub unread_keys: Vec<(String, Span)>,
    line_starts: OnceLock<Vec<usize>>,
    diagnostics: Vec<Diagnostic>,
}

impl Source {
    pub fn new(file: impl Into<String>, text: impl Into<String>) -> Source {
        Source {
            file: file.into(),
            text: text.into(),
            unread_keys: Vec::new(),
            line_starts: OnceLock::new(),
            diagnostics: Vec::new(),
        }
    }

    /// Decodes a file. Bytes that are not text are reported, and leave the source empty.
    pub fn decode(file: impl Into<String>, bytes: &[u8]) -> Source {
        // UTF-16 without its mark is valid UTF-8, with a NUL in every other byte.
        if let Some(text) = crate::text::decode(bytes).filter(|text| !text.contains('\0')) {
            return Source::new(file, text);
        }
        let mut source = Source::new(file, String::from_utf8_lossy(bytes));
        let at = source.text.find([char::REPLACEMENT_CHARACTER, '\0']).unwrap_or(0);
        source.error(
            "encoding",
            &(at..source.text.ceil_char_boundary(at + 1)),
            "this file is not UTF-8 text",
            "save it as UTF-8",
        );
        source.text.clear();
        source
    }

    fn line_starts(&self) -> &[usize] {
        let breaks = self.text.match_indices('\n').map(|(at, _)| at + 1);
        self.line_starts.get_or_init(|| [0].into_iter().chain(breaks).collect())
    }

    /// The line that holds this byte, counted from 1.
    pub fn line(&self, at: usize) -> usize {
        self.line_starts().partition_point(|start| *start <= at)
    }

    /// The text of a line, counted from 1, without the space around it.
    pub fn span_of_line(&self, line: usize) -> Span {
        let start_of =
            |index: usize| self.line_starts().get(index).copied().unwrap_or(usize::MAX).min(self.text.len());
        let start = start_of(line.saturating_sub(1));
        let text = self.text[start..start_of(line).max(start)].trim_end();
        start + text.len() - text.trim_start().len()..start + text.len()
    }

    /// Reports a fatal error: the result of a run could not be trusted. Each code is listed in `rule`.
    pub fn error(&mut self, code: &str, span: &Span, message: impl Into<String>, fix: impl Into<String>) {
        self.report(Severity::Error, code, span, &message.into(), fix.into());
    }

    /// Reports any other problem. `lint` gives it the level of its rule.
    pub fn warn(&mut self, code: &str, span: &Span, message: impl Into<String>, fix: impl Into<String>) {
        self.report(Severity::Warning, code, span, &message.into(), fix.into());
    }

    fn report(&mut self, severity: Severity, code: &str, span: &Span, message: &str, fix: String) {
        match self.diagnostics.len().cmp(&MAX_DIAGNOSTICS) {
            Ordering::Less => self.record(severity, code, span, message, fix),
            // This is an error, because the problems that are left out may be errors. It is put at the top
            // of the file, so that it is shown first.
            Ordering::Equal => {
                let message =
                    "this file has more than 200,000 errors and warnings, and the rest are not listed";
                self.record(
                    Severity::Error,
                    "limit",
                    &(0..0),
                    message,
                    "fix those that are listed".to_owned(),
                );
            }
            Ordering::Greater => {}
        }
    }

    fn record(&mut self, severity: Severity, code: &str, span: &Span, message: &str, fix: String) {
        // A minified file is one long line, so only the text around the problem is quoted.
        const MARGIN: usize = 100;
        let boundary = |at: usize| self.text.floor_char_boundary(at);
        let start = boundary(span.start);
        let line = self.line(start);
        let from = boundary(self.line_starts()[line - 1].max(start.saturating_sub(MARGIN)));
        let text = self.text[from..boundary(start + MARGIN)].lines().next().unwrap_or_default();
        let within = |at: usize| text.floor_char_boundary(at.max(start) - from);
        self.diagnostics.push(Diagnostic {
            code: code.to_owned(),
            severity,
            message: crate::text::shorten(message, 600).into_owned(),
            fix,
            file: self.file.clone(),
            line,
            mark: within(start)..within(span.end),
            text: text.to_owned(),
        });
    }

    pub fn faults(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    pub fn has_errors(&self) -> bool {
        has_errors(&self.diagnostics)
    }

    /// The problems in the order of their lines.
    pub fn finish(mut self) -> Vec<Diagnostic> {
        self.diagnostics.sort_by_key(|diagnostic| (diagnostic.line, diagnostic.mark.start));
        // One mistake can be reported several times: at each alias of an anchor, as a wrong type and then
        // as an empty value, or as a misplaced key and then as an unknown key. The first report is the useful one.
        self.diagnostics.dedup_by(|later, first| {
            (later.line, later.mark.start, &later.text) == (first.line, first.mark.start, &first.text)
                && (later.message == first.message || ["wrong-type", "misplaced-key"].contains(&&*first.code))
        });
        self.diagnostics
    }
}

pub fn has_errors(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
}
