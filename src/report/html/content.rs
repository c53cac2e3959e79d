//! The content of a page: its verdict and its body.

use askama::Template;

use super::parts::Look;
use crate::record::{Library, Outcome};
use crate::report::words;

/// A verdict and the markup that follows it. A report wraps it in a file, and the UI in one of its pages.
pub struct PageContent {
    pub verdict: VerdictView,
    pub body: String,
}

#[derive(Template)]
#[template(path = "verdict.html")]
pub struct VerdictView {
    pub look: Look,
    pub sentence: String,
}

impl VerdictView {
    pub fn of(library: &Library) -> VerdictView {
        let look =
            if library.nothing_selected { Look::of(Outcome::Skipped) } else { Look::of_gate(library.gate) };
        VerdictView {
            look: Look { word: words::headline(library), ..look },
            sentence: words::verdict(library),
        }
    }
}
