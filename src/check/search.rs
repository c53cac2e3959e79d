//! Looks for text and patterns.

use std::borrow::Cow;
use std::ops::Range;

use super::context::{CheckContext, TargetContent};
use super::extras;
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

    /// Where the pattern occurs in `text`. It is an error if the pattern backtracks too much.
    fn find(&self, text: &str, pattern: &Pattern, most: usize) -> Result<Vec<Range<usize>>, Observation> {
        let matches = pattern.regex.find_iter(text).take(most);
        let ranges: Result<Vec<_>, _> = matches.map(|found| found.map(|found| found.range())).collect();
        ranges.map_err(|_| {
            Observation::unknown(format!(
                "{pattern} backtracks too much on {}; simplify the pattern",
                self.label
            ))
        })
    }

    /// The number of matches, and the lines of the first few. The main text is searched for `most` of them.
    pub async fn find_lines(
        &self,
        context: CheckContext<'_>,
        reading: &TargetContent<'_>,
        pattern: &Pattern,
        most: usize,
    ) -> Result<(usize, Vec<String>), Observation> {
        let found = self.find(&self.text, pattern, most)?;
        if !found.is_empty() || !self.is_document {
            return Ok((found.len(), found.iter().take(8).map(|found| self.line(found.start)).collect()));
        }
        let find = |text: &str| self.find(text, pattern, usize::MAX);
        let lines = extras::search(context, reading, &self.text, &as_plain_text(pattern), find).await?;
        Ok((lines.len(), lines.into_iter().take(8).collect()))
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

/// The text that a simple pattern looks for.
fn as_plain_text(pattern: &Pattern) -> String {
    let spaces = [r"\s+", r"\s*", r"\s", r"\t+", r"\t", r"\b", "^"];
    let spaced =
        spaces.iter().fold(pattern.regex.as_str().to_owned(), |text, space| text.replace(space, " "));
    spaced.replace('\\', "")
}

pub async fn contains(
    context: CheckContext<'_>,
    reading: &TargetContent<'_>,
    needle: &str,
) -> Result<Observation, Observation> {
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
    let mut line = searched_text.text.find(&wanted).map(|at| searched_text.line(at));
    if line.is_none() && searched_text.is_document {
        let find =
            |text: &str| Ok(text.match_indices(&wanted).map(|(at, _)| at..at + wanted.len()).collect());
        line = extras::search(context, reading, &searched_text.text, &wanted, find).await?.into_iter().next();
    }
    Ok(match line {
        Some(line) => Observation::new(Truth::Holds, format!("{label} contains {quoted}")).detail(line),
        None if searched_text.gap.is_some() => searched_text.unsearchable(&quoted),
        None => Observation::new(Truth::Fails, format!("{label} does not contain {quoted}")).detail(excerpt),
    })
}

pub async fn matches(
    context: CheckContext<'_>,
    reading: &TargetContent<'_>,
    pattern: &Pattern,
    wanted: Count,
) -> Result<Observation, Observation> {
    let (searched_text, label) = (SearchText::new(reading), reading.label);
    let most = if wanted == Count::SOME { 1 } else { usize::MAX };
    let (found, lines) = searched_text.find_lines(context, reading, pattern, most).await?;
    let truth = Truth::of_count(wanted, found, searched_text.gap.is_some());
    if truth == Truth::Unknown {
        return Err(searched_text.unsearchable(&pattern.to_string()));
    }
    let message = if wanted != Count::SOME {
        format!("{label} matches {pattern} {}; the expected count is {wanted}", text::count(found, "time"))
    } else if found == 0 {
        format!("{label} does not match {pattern}")
    } else {
        format!("{label} matches {pattern}")
    };
    let observation = Observation::new(truth, message);
    Ok(if found == 0 {
        observation.detail(diff::excerpt(label, &searched_text.text))
    } else {
        observation.list(lines)
    })
}
