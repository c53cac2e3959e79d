//! The one report for every kind of comparison.

pub mod library;
pub mod markdown;
pub mod terminal;
pub mod words;

use super::Format;
use super::screen::{self, PLAIN, Screen};
use crate::error::{Error, Result};
use crate::record::{Comparison, Movement};

/// Refuses the formats that report a gate, because a comparison has no gate.
pub fn check_format(format: Format) -> Result<()> {
    if matches!(format, Format::Junit | Format::Github) {
        return Err(Error::invalid("a comparison has no report in that format")
            .hint("set --format to terminal, brief, json, markdown or html"));
    }
    Ok(())
}

pub fn render(comparison: &Comparison, format: Format) -> Result<String> {
    check_format(format)?;
    match format {
        Format::Json => super::json(comparison),
        Format::Markdown => Ok(markdown::render(comparison)),
        Format::Brief => Ok(brief(comparison)),
        Format::Html => super::html::PageContent::of_comparison(comparison)?.into_document(),
        _ => Ok(terminal::render(comparison)),
    }
}

fn brief(comparison: &Comparison) -> String {
    let mut screen = Screen::default();
    screen.line(
        PLAIN,
        format!(
            "{} {}: {}",
            words::headline(comparison).to_uppercase(),
            words::title(comparison),
            words::tally(comparison)
        ),
    );
    for case in comparison.cases.iter().filter(|case| case.change != Movement::Same) {
        screen.line(
            PLAIN,
            format!("{} {}: {}", case.change.name(), case.id, case.reason.as_deref().unwrap_or_default()),
        );
    }
    for difference in &comparison.differences {
        screen.line(PLAIN, format!("{}: {}", difference.label, words::conclusion(difference)));
    }
    screen::plain(&screen.finish())
}
