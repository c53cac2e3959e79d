//! The blocks of every Markdown report. They escape any text that they are given.

use crate::text;

// GitHub drops a job summary of over 1 MiB, so the length of each list is limited.
const MAX_BULLETS: usize = 40;
const MAX_ROWS: usize = 500;
const MAX_DETAIL: usize = 6000;

pub fn finish(blocks: &[String]) -> String {
    text::inert(&blocks.join("\n\n")).into_owned() + "\n"
}

/// A code block. Its fence is longer than any run of backticks inside, so the text cannot close it.
pub fn fenced(quoted: &str) -> String {
    let quoted = text::printable(&text::shorten(quoted, MAX_DETAIL));
    let longest_run = quoted.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    let language = if quoted.starts_with("--- ") { "diff" } else { "text" };
    format!("{fence}{language}\n{}\n{fence}", quoted.trim_end())
}

/// `None` if there is nothing to list.
pub fn bullets(items: impl IntoIterator<Item = String>) -> Option<String> {
    let items: Vec<String> = items.into_iter().collect();
    if items.is_empty() {
        return None;
    }
    let mut lines: Vec<String> = items.iter().take(MAX_BULLETS).map(|item| escape(item)).collect();
    lines.extend(rest(items.len(), MAX_BULLETS, "other"));
    Some(format!("- {}", lines.join("\n- ")))
}

/// Each figure as "Label: figure".
pub fn labelled(figures: Vec<(&str, String)>) -> Vec<String> {
    figures.into_iter().map(|(label, figure)| format!("{label}: {figure}")).collect()
}

pub fn table(headings: &[&str], rows: &[Vec<String>]) -> Vec<String> {
    fn line(cells: &[impl AsRef<str>]) -> String {
        format!("| {} |", cells.iter().map(|cell| escape(cell.as_ref())).collect::<Vec<_>>().join(" | "))
    }
    let lines: Vec<String> = rows.iter().take(MAX_ROWS).map(|row| line(row)).collect();
    let table = (!rows.is_empty())
        .then(|| format!("{}\n{}|\n{}", line(headings), "|---".repeat(headings.len()), lines.join("\n")));
    table.into_iter().chain(rest(rows.len(), MAX_ROWS, "more row")).collect()
}

/// The line that counts the items that a list leaves out.
pub fn rest(all: usize, shown: usize, noun: &str) -> Option<String> {
    (all > shown).then(|| format!("… and {}, which the HTML report shows.", text::count(all - shown, noun)))
}

/// Turns text into one line that GitHub does not read as markup, a link or a mention.
pub fn escape(line: &str) -> String {
    let mut escaped = String::new();
    for c in text::printable(&text::one_line(line, 1000)).chars() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            // GitHub finds mentions after it has undone any escape, so a word joiner separates `@` from the name.
            '@' => escaped.push_str("@&#8288;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped.replace("://", "&#8288;://").replace("www.", "www&#8288;.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaped_text_is_no_markup_link_or_mention() {
        for (line, expected) in [
            ("plain words", "plain words"),
            ("<b> & *x*", r"&lt;b&gt; &amp; \*x\*"),
            ("a | b", r"a \| b"),
            ("@team", "@&#8288;team"),
            ("https://www.example.com", "https&#8288;://www&#8288;.example.com"),
        ] {
            assert_eq!(escape(line), expected);
        }
    }

    #[test]
    fn text_cannot_close_its_code_block() {
        assert_eq!(fenced("a"), "```text\na\n```");
        assert_eq!(fenced("````"), "`````text\n````\n`````");
        assert_eq!(fenced("--- a\n"), "```diff\n--- a\n```");
    }

    #[test]
    fn a_long_list_counts_what_it_leaves_out() {
        let list = |length| bullets(vec!["a".to_owned(); length]);
        assert_eq!(list(0), None);
        assert_eq!(list(2).unwrap(), "- a\n- a");
        assert!(
            list(MAX_BULLETS + 2).unwrap().ends_with("- a\n- … and 2 others, which the HTML report shows.")
        );
    }
}
