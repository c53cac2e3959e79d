//! Differences between what was expected and what an agent produced.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::text;

const MAX_LINES: usize = 80;
const MAX_WIDTH: usize = 400;

/// A unified diff, cut to a length that a person will read.
pub fn unified(expected: (&str, &str), actual: (&str, &str)) -> String {
    let diff =
        similar::TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(expected.1, actual.1);
    let whole = diff.unified_diff().context_radius(2).header(expected.0, actual.0).to_string();
    let mut lines: Vec<_> =
        whole.lines().take(MAX_LINES).map(|line| text::shorten(line, MAX_WIDTH)).collect();
    if let more @ 1.. = whole.lines().count() - lines.len() {
        lines.push(format!("[… {} cut …]", text::count(more, "line")).into());
    }
    lines.extend(difference_in_long_line(expected.1, actual.1).map(Into::into));
    lines.join("\n")
}

/// The lines of `new` that `old` does not have, counted from 1. Line endings are ignored.
pub fn edited_lines(old: &str, new: &str) -> BTreeSet<usize> {
    let (old, new): (Vec<&str>, Vec<&str>) = (old.lines().collect(), new.lines().collect());
    let diff = similar::TextDiff::configure().timeout(Duration::from_secs(1)).diff_slices(&old, &new);
    let edits = diff.ops().iter().filter(|op| op.tag() != similar::DiffTag::Equal);
    edits.flat_map(similar::DiffOp::new_range).map(|at| at + 1).collect()
}

/// The first difference, if it is in a line so long that the diff may have cut it out.
fn difference_in_long_line(expected: &str, actual: &str) -> Option<String> {
    let (number, (wanted, got)) =
        (1..).zip(expected.lines().zip(actual.lines())).find(|(_, (a, b))| a != b)?;
    let same = wanted.chars().zip(got.chars()).take_while(|(a, b)| a == b).count();
    let around = |line: &str| line.chars().skip(same.saturating_sub(30)).take(70).collect::<String>();
    (wanted.len().max(got.len()) >= MAX_WIDTH)
        .then(|| format!("line {number}, around column {}:\n-{}\n+{}", same + 1, around(wanted), around(got)))
}

/// The start of a text, to show beside a finding.
pub fn excerpt(name: &str, content: &str) -> String {
    let content = content.trim();
    if content.is_empty() {
        return format!("{name} is empty");
    }
    let mut lines = content.lines().filter(|line| !line.trim().is_empty());
    let start: Vec<_> =
        lines.by_ref().take(8).map(|line| format!("  {}", text::shorten(line, 300))).collect();
    let rest = match lines.count() {
        0 => String::new(),
        more => format!("\n  [… {} cut …]", text::count(more, "line")),
    };
    format!("{name} reads:\n{}{rest}", start.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edited_lines_are_those_of_the_new_text() {
        for (old, new, expected) in [
            ("a\nb\n", "a\r\nb\r\n", &[][..]),
            ("a\nb\nc\n", "a\nx\nc\nd\n", &[2, 4]),
            ("a\nb\n", "a\n", &[]),
        ] {
            assert_eq!(Vec::from_iter(edited_lines(old, new)), expected, "{new:?}");
        }
    }
}
