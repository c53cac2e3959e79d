//! Text for a terminal or a log. Control characters and CI commands in the text are escaped.

use std::fmt::Write as _;

use anstyle::{AnsiColor, Style};

use crate::record::{Gate, Outcome};
use crate::text;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const RED: Style = AnsiColor::Red.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();

#[derive(Debug, Default)]
pub struct Screen {
    text: String,
}

impl Screen {
    /// Adds to the current line.
    pub fn put(&mut self, style: Style, piece: impl AsRef<str>) -> &mut Screen {
        let piece = text::printable(piece.as_ref()).replace('\n', " ");
        let _ = write!(self.text, "{style}{}{style:#}", text::inert(&piece));
        self
    }

    /// Adds to the current line, and ends it.
    pub fn line(&mut self, style: Style, piece: impl AsRef<str>) -> &mut Screen {
        self.put(style, piece).end()
    }

    pub fn note(&mut self, note: impl AsRef<str>) -> &mut Screen {
        self.put(YELLOW, "note: ").line(PLAIN, note)
    }

    pub fn next_step(&mut self, step: impl AsRef<str>) -> &mut Screen {
        self.put(BOLD, "next: ").line(PLAIN, step)
    }

    pub fn end(&mut self) -> &mut Screen {
        self.text.push('\n');
        self
    }

    /// Adds an empty line, unless the screen is empty or already ends with one.
    pub fn gap(&mut self) -> &mut Screen {
        if self.text.is_empty() || self.text.ends_with("\n\n") { self } else { self.end() }
    }

    /// Adds text from outside, behind a bar so that nobody mistakes it for skillgate's own. A diff is coloured.
    pub fn quote(&mut self, indent: usize, quoted: &str) -> &mut Screen {
        let is_diff = quoted.starts_with("--- ");
        for line in quoted.trim_end().lines() {
            let style = if is_diff { diff_style(line) } else { PLAIN };
            self.put(DIM, format!("{:indent$}│", "")).line(style, format!(" {line}").trim_end());
        }
        self
    }

    /// Adds rows in aligned columns.
    pub fn table(&mut self, indent: usize, rows: &[Vec<(Style, String)>]) -> &mut Screen {
        let width = |column: usize| {
            rows.iter().filter_map(|row| row.get(column)).map(|(_, cell)| cell.chars().count()).max()
        };
        let widths: Vec<usize> = (0..).map_while(width).collect();
        for row in rows {
            let mut padding = indent;
            let used = row.iter().rposition(|(_, cell)| !cell.is_empty()).map_or(0, |last| last + 1);
            for ((style, cell), width) in row[..used].iter().zip(&widths) {
                self.put(PLAIN, " ".repeat(padding)).put(*style, cell);
                padding = width - cell.chars().count() + 2;
            }
            self.end();
        }
        self
    }

    /// Adds a table with a label and a figure in each row.
    pub fn figures(&mut self, figures: Vec<(&str, String)>) -> &mut Screen {
        let row = |(label, figure): (&str, String)| vec![(DIM, label.to_owned()), (PLAIN, figure)];
        let rows: Vec<_> = figures.into_iter().map(row).collect();
        self.table(2, &rows)
    }

    pub fn finish(&mut self) -> String {
        std::mem::take(self).text
    }
}

fn diff_style(line: &str) -> Style {
    match line.chars().next() {
        Some('-') => RED,
        Some('+') => GREEN,
        Some('@') => DIM,
        _ => PLAIN,
    }
}

/// A finished screen without its colours.
pub fn plain(styled: &str) -> String {
    anstream::adapter::strip_str(styled).to_string()
}

pub fn gate_style(gate: Gate) -> Style {
    match gate {
        Gate::Green => GREEN,
        Gate::Red => RED,
        Gate::NotScored => YELLOW,
    }
}

/// The colour and the sign of an outcome.
pub fn mark(outcome: Outcome) -> (Style, &'static str) {
    match outcome {
        Outcome::Passed => (GREEN, "✓"),
        Outcome::Failed => (RED, "✗"),
        Outcome::NotScored => (YELLOW, "?"),
        Outcome::Skipped => (DIM, "-"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_and_no_line_ends_in_spaces() {
        let figures =
            vec![("Run", "one".to_owned()), ("Pass rate", "50%".to_owned()), ("None", String::new())];
        let text = Screen::default().figures(figures).finish();
        assert_eq!(plain(&text), "  Run        one\n  Pass rate  50%\n  None\n");
    }

    #[test]
    fn gaps_do_not_add_up_and_each_quoted_line_has_a_bar() {
        let text = Screen::default().gap().line(PLAIN, "a").gap().gap().quote(2, "b\n\nc\n").finish();
        assert_eq!(plain(&text), "a\n\n  │ b\n  │\n  │ c\n");
    }
}
