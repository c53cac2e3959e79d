//! Looks for text and patterns.

use std::borrow::Cow;

use super::context::TargetContent;
use super::observation::{Observation, Truth};
use crate::pack::{Count, Pattern};
use crate::record::Content;
use crate::{diff, text};

/// The text of a check's target, with LF line ends.
pub struct SearchText<'a> {
    label: &'a str,
    pub text: String,
    is_document: bool,
    /// Why a text that is not found may still be in the target.
    pub gap: Option<&'static str>,
}

impl<'a> SearchText<'a> {
    pub fn new(reading: &TargetContent<'a>) -> SearchText<'a> {
        let content = &*reading.content;
        let bytes =
            if content.text().is_some() { Cow::default() } else { content.bytes().unwrap_or_default() };
        let decoded = || text::decode(&bytes).filter(|text| !text.contains('\0')).map(Cow::Owned);
        let readable = content.text().map(Cow::Borrowed).or_else(decoded);
        let gap = match readable {
            // It may be in there, compressed or in another encoding.
            None => Some("is not text that can be searched"),
            Some(_) => reading.cut.then_some("was not stored completely, so it cannot be searched"),
        };
        let text = readable.unwrap_or_else(|| String::from_utf8_lossy(&bytes)).replace("\r\n", "\n");
        SearchText {
            label: reading.label,
            text,
            is_document: matches!(content, Content::Document { .. }),
            gap,
        }
    }

    /// Where the pattern occurs. It is an error if the pattern backtracks too much.
    pub fn find(&self, pattern: &Pattern, most: usize) -> Result<Vec<usize>, Observation> {
        let matches = pattern.regex.find_iter(&*self.text).take(most);
        let starts: Result<Vec<usize>, _> = matches.map(|found| found.map(|found| found.start())).collect();
        starts.map_err(|_| {
            Observation::unknown(format!(
                "{pattern} backtracks too much on {}; simplify the pattern",
                self.label
            ))
        })
    }

    /// The line that holds the position `at`.
    pub fn line(&self, at: usize) -> String {
        let text = &self.text;
        let start = text[..at].rfind('\n').map_or(0, |end| end + 1);
        let from = start.max(text.floor_char_boundary(at.saturating_sub(80)));
        let line = text::one_line(text[from..].lines().next().unwrap_or_default(), 240);
        if self.is_document { line } else { format!("line {}: {line}", text[..at].split('\n').count()) }
    }

    fn unsearchable(&self, wanted: &str) -> Observation {
        let gap = self.gap.unwrap_or_default();
        Observation::unknown(format!("{} {gap} for {wanted}; use a `command` check", self.label))
    }
}

pub fn contains(reading: &TargetContent, needle: &str) -> Observation {
    let (mut searched_text, label) = (SearchText::new(reading), reading.label);
    let excerpt = diff::excerpt(label, &searched_text.text);
    let mut wanted = needle.replace("\r\n", "\n");
    if searched_text.is_document {
        // In a document the layout decides where lines break, so all white space counts as one space.
        for text in [&mut searched_text.text, &mut wanted] {
            *text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        }
    }
    let quoted = format!("{:?}", text::shorten(needle, 200));
    match searched_text.text.find(&wanted) {
        Some(at) => Observation::new(Truth::Holds, format!("{label} contains {quoted}"))
            .detail(searched_text.line(at)),
        None if searched_text.gap.is_some() => searched_text.unsearchable(&quoted),
        None => Observation::new(Truth::Fails, format!("{label} does not contain {quoted}")).detail(excerpt),
    }
}

pub fn matches(
    reading: &TargetContent,
    pattern: &Pattern,
    wanted: Count,
) -> Result<Observation, Observation> {
    let (searched_text, label) = (SearchText::new(reading), reading.label);
    let found = searched_text.find(pattern, if wanted == Count::SOME { 1 } else { usize::MAX })?;
    let truth = Truth::of_count(wanted, found.len(), searched_text.gap.is_some());
    if truth == Truth::Unknown {
        return Err(searched_text.unsearchable(&pattern.to_string()));
    }
    let message = if wanted != Count::SOME {
        format!(
            "{label} matches {pattern} {}; the expected count is {wanted}",
            text::count(found.len(), "time")
        )
    } else if found.is_empty() {
        format!("{label} does not match {pattern}")
    } else {
        format!("{label} matches {pattern}")
    };
    let observation = Observation::new(truth, message);
    Ok(if found.is_empty() {
        observation.detail(diff::excerpt(label, &searched_text.text))
    } else {
        observation.list(found.iter().take(8).map(|at| searched_text.line(*at)))
    })
}
