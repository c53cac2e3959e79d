//! The arguments of the macros in templates/parts.html.

use crate::diagnostic::{Diagnostic, Severity};
use crate::error::Error;
use crate::record::{Gate, Movement, Outcome};
use crate::report::{screen, words};
use crate::stats::Rate;
use crate::text;

/// More diagnostics than this usually mean that one mistake is repeated through a file.
const MAX_DIAGNOSTICS: usize = 100;

/// How a status is shown. It always has a sign and a word, so that no reader depends on the colour.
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

/// A share as a position in a drawing, from 0 to 100.
pub fn place(share: f64) -> String {
    format!("{:.1}", share.clamp(0.0, 1.0) * 100.0)
}

/// A rate and its interval, as positions on a line, with a tick at the rate that is needed.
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
        let mut diff = Vec::new();
        if text.starts_with("--- ") {
            diff.extend(text.lines().enumerate().map(|(index, line)| (diff_class(index, line), line)));
        }
        Quote { text, diff }
    }
}

fn diff_class(index: usize, line: &str) -> &'static str {
    // The first two lines name the files.
    if index < 2 {
        return "head";
    }
    match line.chars().next() {
        Some('+') => "add",
        Some('-') => "del",
        Some(' ') => "same",
        _ => "hunk",
    }
}

/// An error, with its diagnostics and its hint.
pub struct ErrorView<'a> {
    pub error: &'a Error,
    /// The message says the same as the only diagnostic, so it is not shown.
    pub repeats_its_diagnostic: bool,
    pub diagnostics: DiagnosticList<'a>,
    pub hint: Option<&'a str>,
}

impl<'a> ErrorView<'a> {
    pub fn of(error: &'a Error) -> ErrorView<'a> {
        let repeats_its_diagnostic =
            matches!(&*error.diagnostics, [only] if only.severity == Severity::Error);
        let diagnostics = DiagnosticList::of(error.diagnostics.iter().collect());
        ErrorView { error, repeats_its_diagnostic, diagnostics, hint: error.hint.as_deref() }
    }

    /// Prefers the hint that names the UI's buttons to the hint that names flags.
    pub fn in_ui(error: &'a Error) -> ErrorView<'a> {
        ErrorView { hint: error.ui_hint.as_deref().or(error.hint.as_deref()), ..ErrorView::of(error) }
    }
}

pub struct DiagnosticList<'a> {
    pub shown: Vec<DiagnosticView<'a>>,
    /// "3 more problems"
    pub more: Option<String>,
}

impl<'a> DiagnosticList<'a> {
    pub fn of(all: Vec<&'a Diagnostic>) -> DiagnosticList<'a> {
        let more =
            (all.len() > MAX_DIAGNOSTICS).then(|| text::count(all.len() - MAX_DIAGNOSTICS, "more problem"));
        DiagnosticList {
            shown: all.into_iter().take(MAX_DIAGNOSTICS).map(DiagnosticView::of).collect(),
            more,
        }
    }
}

/// A diagnostic, with its line split around the marked text.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_diff_gets_classes() {
        let classes = |text| Quote::of(text).diff.into_iter().map(|(class, _)| class).collect::<Vec<_>>();
        assert_eq!(classes("--- a\n+++ b\n@@\n x\n-y\n+z"), ["head", "head", "hunk", "same", "del", "add"]);
        assert!(classes("- one\n- two").is_empty());
    }

    #[test]
    fn a_position_stays_inside_the_drawing() {
        assert_eq!([-0.5, 0.25, 7.0].map(place), ["0.0", "25.0", "100.0"]);
    }
}
