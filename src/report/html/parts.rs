//! What the macros of templates/parts.html draw.

use crate::diagnostic::{Diagnostic, Severity};
use crate::error::Error;
use crate::record::{Gate, Movement, Outcome};
use crate::report::{screen, words};
use crate::stats::Rate;
use crate::text;

/// Past this many, one slip has been repeated all through a file.
const MAX_DIAGNOSTICS: usize = 100;

/// A colour never comes without its sign and its word.
#[derive(Clone, Copy)]
pub struct Look {
    pub class: &'static str,
    pub sign: &'static str,
    pub word: &'static str,
}

impl Look {
    pub const WARNING: Look = Look { class: "open", sign: "!", word: "warning" };
    pub const DROPPED: Look = Look { class: "idle", sign: "·", word: "not run" };

    pub fn of(outcome: Outcome) -> Look {
        let class = match outcome {
            Outcome::Passed => "good",
            Outcome::Failed => "bad",
            Outcome::NotScored => "open",
            Outcome::Skipped => "idle",
        };
        Look { class, sign: screen::mark(outcome).1, word: outcome.name() }
    }

    pub fn of_change(change: Movement) -> Look {
        let (outcome, sign) = match change {
            Movement::Regressed => (Outcome::Failed, "↓"),
            Movement::NotScored => (Outcome::NotScored, "?"),
            Movement::Improved => (Outcome::Passed, "↑"),
            Movement::Same => (Outcome::Skipped, "="),
        };
        Look { sign, word: change.name(), ..Look::of(outcome) }
    }

    pub fn of_gate(gate: Gate) -> Look {
        let outcome = match gate {
            Gate::Green => Outcome::Passed,
            Gate::Red => Outcome::Failed,
            Gate::NotScored => Outcome::NotScored,
        };
        Look { word: gate.name(), ..Look::of(outcome) }
    }
}

/// A share as a place in a drawing, from 0 to 100.
pub fn place(share: f64) -> String {
    format!("{:.1}", share.clamp(0.0, 1.0) * 100.0)
}

/// A rate and its interval, as places on a line, with a tick at what it is held against.
pub struct Interval {
    pub value: String,
    pub low: String,
    pub high: String,
    pub needs: Option<String>,
    pub label: String,
}

impl Interval {
    pub fn of(rate: Rate, needs: f64) -> Interval {
        let label = format!("{}; needs {}", words::rate(rate), text::percent(needs));
        Interval { needs: Some(place(needs)), label, ..Interval::plain(rate) }
    }

    pub fn plain(rate: Rate) -> Interval {
        let [value, low, high] = [rate.value, rate.low, rate.high].map(place);
        Interval { value, low, high, needs: None, label: words::rate(rate) }
    }

    /// A difference, on a line from -1 to 1.
    pub fn around_zero(step: Rate, label: String) -> Interval {
        let [value, low, high, zero] =
            [step.value, step.low, step.high, 0.0].map(|at| place(at.midpoint(1.0)));
        Interval { value, low, high, needs: Some(zero), label }
    }
}

/// The evidence beside a finding.
pub struct Quote<'a> {
    pub text: &'a str,
    /// If it is a unified diff, its lines, each with its class.
    pub diff: Vec<(&'static str, &'a str)>,
}

impl<'a> Quote<'a> {
    pub fn of(text: &'a str) -> Quote<'a> {
        let classed = |(at, line): (usize, &'a str)| match line.chars().next() {
            _ if at < 2 => ("head", line),
            Some('+') => ("add", line),
            Some('-') => ("del", line),
            Some(' ') => ("same", line),
            _ => ("hunk", line),
        };
        let is_diff = text.starts_with("--- ");
        Quote {
            text,
            diff: if is_diff { text.lines().enumerate().map(classed).collect() } else { Vec::new() },
        }
    }
}

/// An error, with all that helps to mend it.
pub struct ErrorView<'a> {
    pub error: &'a Error,
    /// Its message only repeats its one fault.
    pub repeats_its_diagnostic: bool,
    pub diagnostics: DiagnosticList<'a>,
    pub hint: Option<&'a str>,
}

impl<'a> ErrorView<'a> {
    pub fn of(error: &'a Error) -> ErrorView<'a> {
        let repeats_its_diagnostic =
            matches!(&*error.diagnostics, [fault] if fault.severity == Severity::Error);
        let diagnostics = DiagnosticList::of(error.diagnostics.iter().collect());
        ErrorView { error, repeats_its_diagnostic, diagnostics, hint: error.hint.as_deref() }
    }

    /// With the next step as the UI offers it.
    pub fn in_ui(error: &'a Error) -> ErrorView<'a> {
        ErrorView { hint: error.ui_hint.as_deref().or(error.hint.as_deref()), ..ErrorView::of(error) }
    }
}

pub struct DiagnosticList<'a> {
    pub shown: Vec<DiagnosticView<'a>>,
    /// "3 more faults"
    pub more: Option<String>,
}

impl<'a> DiagnosticList<'a> {
    pub fn of(all: Vec<&'a Diagnostic>) -> DiagnosticList<'a> {
        let more =
            (all.len() > MAX_DIAGNOSTICS).then(|| text::count(all.len() - MAX_DIAGNOSTICS, "more fault"));
        DiagnosticList {
            shown: all.into_iter().take(MAX_DIAGNOSTICS).map(DiagnosticView::of).collect(),
            more,
        }
    }
}

/// A diagnostic, with its line split around the text at fault.
pub struct DiagnosticView<'a> {
    pub diagnostic: &'a Diagnostic,
    pub look: Look,
    pub before: &'a str,
    pub marked: &'a str,
    pub after: &'a str,
}

impl<'a> DiagnosticView<'a> {
    fn of(diagnostic: &'a Diagnostic) -> DiagnosticView<'a> {
        let (line, mark) = (&diagnostic.text, &diagnostic.mark);
        let (start, after) = line.split_at(line.floor_char_boundary(mark.end));
        let (before, marked) = start.split_at(start.floor_char_boundary(mark.start));
        let look = if diagnostic.severity == Severity::Note { Look::DROPPED } else { Look::WARNING };
        DiagnosticView {
            diagnostic,
            look: Look { word: diagnostic.severity.name(), ..look },
            before,
            marked,
            after,
        }
    }
}
