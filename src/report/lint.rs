//! What `lint` found.

use super::screen::{DIM, GREEN, PLAIN, RED, Screen};
use super::{faults, github, sarif};
use crate::diagnostic::Severity;
use crate::error::Result;
use crate::lint::Review;
use crate::text::count;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Terminal,
    Json,
    Github,
    Sarif,
}

/// JSON and SARIF always include the notes, whatever `notes` says.
pub fn render(review: &Review, format: Format, notes: bool) -> Result<String> {
    let mut shown: Vec<_> =
        review.all().filter(|diagnostic| notes || diagnostic.severity != Severity::Note).collect();
    Ok(match format {
        Format::Terminal => faults::diagnostics(&shown) + &summary(review, notes),
        Format::Json => super::json(review)?,
        Format::Github => {
            // GitHub shows only the first few.
            shown.sort_by_key(|diagnostic| diagnostic.severity);
            shown.into_iter().map(github::annotation).collect()
        }
        Format::Sarif => super::json(&sarif::log(review))?,
    })
}

fn summary(review: &Review, notes: bool) -> String {
    let found = [Severity::Error, Severity::Warning, Severity::Note]
        .map(|severity| (review.count(severity), severity.name()));
    let [(errors, _), _, (note_count, _)] = found;
    let found: Vec<_> = found.iter().filter(|(n, _)| *n > 0).map(|(n, name)| count(*n, name)).collect();
    let found = if found.is_empty() { "nothing found".to_owned() } else { found.join(", ") };
    let cases = count(review.packs.iter().map(|pack| pack.cases).sum(), "case");
    let (style, word) = if review.passed { (GREEN, "OK") } else { (RED, "FAILED") };
    let mut screen = Screen::default();
    screen
        .put(style.bold(), word)
        .put(PLAIN, format!("  {}, {cases}: {found}", count(review.packs.len(), "pack")));
    if !review.passed && errors == 0 {
        screen.put(DIM, "; --strict fails on warnings");
    }
    if !notes && note_count > 0 {
        screen.put(DIM, "; --notes shows the notes");
    }
    screen.end().finish()
}
