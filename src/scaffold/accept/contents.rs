//! The new contents of a golden file, and how they differ from the old ones.

use crate::document::Format;
use crate::pack::{Case, Check, Match};
use crate::record::Content;
use crate::{diff, files, text};

const MARKS: &str = "at the end of a line in the diff, · is a space, → a tab and ␍ a carriage return";

/// An output in the format of its golden file.
pub struct Contents {
    pub bytes: Vec<u8>,
    /// The text that a diff shows for these bytes.
    shown: String,
    pub notes: Vec<String>,
}

impl Contents {
    /// A golden file's extension decides how it is read, so a text file gets only the text of a document.
    pub fn of(output: &Content, golden: &str, case: &Case) -> Result<Contents, String> {
        let output_format = case.output.as_deref().and_then(Format::of);
        let is_compared = |how: Match| {
            case.checks.iter().any(|check| matches!(check, Check::Golden(_, own) if *own == how))
        };
        if let Some(format) = Format::of(golden) {
            if output_format != Some(format) {
                return Err(format!("{golden} must be a {} file, and the output is not", format.name()));
            }
            let bytes = output.bytes().unwrap_or_default().into_owned();
            let shown = size(&bytes) + output.text().unwrap_or_default();
            let note = format!("the {} file itself is saved, and the diff shows its text", format.name());
            return Ok(Contents { bytes, shown, notes: vec![note] });
        }
        if let Content::Document { text, .. } = output {
            if text.trim().is_empty() {
                return Err(format!("{golden} is a text file, and the output has no text"));
            }
            let mut notes = vec![format!("{golden} is a text file, so only the document's text is saved")];
            if is_compared(Match::Exact) {
                notes.push(
                    "with `match: exact`, a document never equals a text file; use `match: lines`".to_owned(),
                );
            }
            return Ok(Contents { bytes: text.clone().into_bytes(), shown: text.clone(), notes });
        }
        let bytes = output.bytes().unwrap_or_default().into_owned();
        if is_compared(Match::Lines) && text::decode(&bytes).is_none() {
            return Err("it is not text, which `match: lines` needs".to_owned());
        }
        if let Some(text) = output.text() {
            return Ok(Contents { shown: text.to_owned(), bytes, notes: Vec::new() });
        }
        let note = "the output is not text, so the diff shows only its size".to_owned();
        Ok(Contents { shown: size(&bytes), bytes, notes: vec![note] })
    }

    /// The diff from the `old` golden to these contents, and the notes that explain it.
    pub fn difference(&self, golden: &str, old: Option<&[u8]>, label: &str) -> (String, Vec<String>) {
        let before = match old {
            None => String::new(),
            Some(old) if Format::of(golden).is_some() => size(old),
            Some(old) => text::decode(old).unwrap_or_else(|| size(old)),
        };
        let mut notes = Vec::new();
        if before == self.shown {
            notes.push("the text is the same, and only its encoding differs".to_owned());
            let (before, after) = (size(old.unwrap_or_default()), size(&self.bytes));
            return (diff::unified((golden, &before), (label, &after)), notes);
        }
        let (mut before, mut after) = (before, self.shown.clone());
        if let (Some(was), Some(now)) = (line_end(&before), line_end(&after))
            && was != now
        {
            notes.push(format!("the golden file's lines end in {was}, and the output's in {now}"));
        }
        // Different line endings would mark every line as changed, and hide the real differences.
        let (plain_before, plain_after) = (before.replace("\r\n", "\n"), after.replace("\r\n", "\n"));
        if plain_before != plain_after {
            (before, after) = (plain_before, plain_after);
        }
        let (marked_before, marked_after) = (mark_line_ends(&before), mark_line_ends(&after));
        let diff = diff::unified((golden, &marked_before), (label, &marked_after));
        let has_marks = marked_before != before || marked_after != after;
        if has_marks && diff.lines().any(|line| line.ends_with(['·', '→', '␍'])) {
            notes.push(MARKS.to_owned());
        }
        (diff, notes)
    }
}

fn size(bytes: &[u8]) -> String {
    format!("[{}, sha256 {}]\n", text::count(bytes.len(), "byte"), files::digest(bytes))
}

/// The name of the line endings in `text`, or `None` if it has no line break.
fn line_end(text: &str) -> Option<&'static str> {
    match (text.matches('\n').count(), text.matches("\r\n").count()) {
        (0, _) => None,
        (_, 0) => Some("LF"),
        (all, crlf) if all == crlf => Some("CRLF"),
        _ => Some("both LF and CRLF"),
    }
}

/// Shows the white space at the end of each line.
fn mark_line_ends(text: &str) -> String {
    let mark = |line: &str| {
        let mut marked = line.trim_end().to_owned();
        for space in line[marked.len()..].chars() {
            match space {
                ' ' => marked.push('·'),
                '\t' => marked.push('→'),
                '\r' => marked.push('␍'),
                other => marked.extend(other.escape_unicode()),
            }
        }
        marked
    };
    text.split('\n').map(mark).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_endings_are_named() {
        for (text, name) in [
            ("a", None),
            ("a\nb", Some("LF")),
            ("a\r\n", Some("CRLF")),
            ("a\r\nb\n", Some("both LF and CRLF")),
        ] {
            assert_eq!(line_end(text), name, "{text:?}");
        }
    }

    #[test]
    fn only_white_space_at_the_end_of_a_line_is_marked() {
        for (text, marked) in [(" a b\n", " a b\n"), ("a \t\r\nb ", "a·→␍\nb·"), ("a\u{a0}", "a\\u{a0}")]
        {
            assert_eq!(mark_line_ends(text), marked);
        }
    }
}
