//! Small helpers for text that people read.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// Decodes a text file: UTF-8, unless a byte order mark says otherwise. `None` if it is not valid.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    (!malformed).then(|| text.into_owned())
}

/// Keeps about `limit` bytes from the two ends of `text` and marks the cut.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let head = text.floor_char_boundary(limit - limit / 3);
    let tail = text.ceil_char_boundary(text.len() - limit / 3);
    format!("{}[… {} bytes cut …]{}", &text[..head], tail - head, &text[tail..]).into()
}

/// The mark that [`shorten`] leaves.
pub static CUT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[… \d+ bytes cut …\]").expect("the pattern is valid"));

/// The start of `text` on one line of at most `limit` characters.
pub fn one_line(text: &str, limit: usize) -> String {
    let mut chars = text.split_whitespace().flat_map(|word| word.chars().chain([' ']));
    let mut line: String = chars.by_ref().take(limit).collect();
    line.truncate(line.trim_end().len());
    if chars.any(|c| c != ' ') {
        line.push('…');
    }
    line
}

/// The text in lower case with single spaces, for finding duplicates.
pub fn comparable(text: &str) -> String {
    one_line(text, usize::MAX).to_lowercase()
}

/// "a, b or c"
pub fn or_list(items: &[&str]) -> String {
    match items {
        [others @ .., last] if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// Escapes the characters that would control a terminal, or that XML forbids.
pub fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if (c.is_control() && c != '\n' && c != '\t') || reorders || matches!(c, '\u{fffe}' | '\u{ffff}') {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
    out
}

/// What comes before `[` in a command that a CI runner obeys anywhere in a line: `##` for GitHub, `##vso` for
/// Azure Pipelines, `##teamcity` for TeamCity, and other names for other runners.
const BEFORE_BRACKET: &str = "##[A-Za-z]*";

/// Keeps a CI runner from taking any line of `text` for one of its own commands.
pub fn inert(text: &str) -> Cow<'_, str> {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"(?m)^([^\S\n]*:)(:)|({BEFORE_BRACKET})(\[)")).expect("the pattern is valid")
    });
    COMMAND.replace_all(text, "$1$3 $2$4")
}

/// Like [`inert`], for JSON, whose meaning must not change. A command can only be in a string, where an escape
/// means the same as the bracket. No line of JSON starts with `::`.
pub fn inert_json(json: &str) -> Cow<'_, str> {
    static COMMAND: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r"({BEFORE_BRACKET})\[")).expect("the pattern is valid"));
    COMMAND.replace_all(json, r"${1}\u005b")
}

/// "1 case", "2 cases".
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// A key in one spelling, so that `expectedOutput` and `expected-output` are `expected_output`.
pub fn plain(key: &str) -> String {
    let mut plain = key.to_lowercase();
    plain.retain(|c| !matches!(c, '-' | '_' | ' '));
    plain
}

/// The known word that `word` is probably a typo of.
pub fn near_miss<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.len() > 100 {
        return None;
    }
    let word = plain(word);
    let measure = |candidate: &'a str| {
        let other = plain(candidate);
        let max_edits = (candidate.len() + 1).div_euclid(4).min(2);
        // Each letter that is missing from the other word needs one edit. Counting them is much faster than the distance.
        let may_be_near = word.chars().count().abs_diff(other.chars().count()) <= max_edits
            && word.chars().filter(|letter| !other.contains(*letter)).nth(max_edits).is_none();
        let distance = may_be_near.then(|| strsim::osa_distance(&word, &other))?;
        (distance <= max_edits).then_some((distance, candidate))
    };
    known
        .into_iter()
        .filter_map(measure)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// A share as a whole percentage. Only none and all read as 0% and 100%.
pub fn percent(share: f64) -> String {
    let whole = (share * 100.0).round();
    let inside = share > 1e-9 && share < 1.0 - 1e-9;
    format!("{}%", if inside { whole.clamp(1.0, 99.0) } else { whole.abs() })
}

/// Two shares as percentages, with enough decimals to show that they differ.
pub fn percents_apart(a: f64, b: f64) -> (String, String) {
    let whole = (percent(a), percent(b));
    let finer =
        (1..=4).map(|places| (format!("{:.places$}%", a * 100.0), format!("{:.places$}%", b * 100.0)));
    std::iter::once(whole.clone()).chain(finer).find(|(a, b)| a != b).unwrap_or(whole)
}

/// A span of time in its largest useful unit.
pub fn duration(millis: u64) -> String {
    match millis / 1000 {
        0 => format!("{millis} ms"),
        1..120 => format!("{:.1} s", millis as f64 / 1000.0),
        seconds @ 120..7200 => format!("{} min", seconds / 60),
        seconds @ 7200..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

pub fn dollars(usd: f64) -> String {
    if usd == 0.0 {
        return "$0".to_owned();
    }
    match usd {
        ..0.0001 => "<$0.0001".to_owned(),
        ..0.1 => format!("${usd:.4}"),
        _ => format!("${usd:.2}"),
    }
}

/// `word` as it must be typed in a shell.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or(word.into())
}

/// Whether a line of a script is a comment that starts with `#` or `//`.
pub fn is_comment(line: &str) -> bool {
    ["#", "//"].iter().any(|mark| line.trim_start().starts_with(mark))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typos_are_told_from_other_words() {
        let known = ["id", "contains", "tags", "should_trigger", "prompt"];
        for (word, meant) in [
            ("contians", Some("contains")),
            ("Contains", Some("contains")),
            ("shouldTrigger", Some("should_trigger")),
            ("tag", Some("tags")),
            ("ID", Some("id")),
            ("owner", None),
            ("if", None),
            ("comments", None),
        ] {
            assert_eq!(near_miss(word, known), meant, "{word}");
        }
    }

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!(shorten("ééééééé", 7), "éé[… 8 bytes cut …]é");
        assert_eq!(one_line("  a\n b  cd", 4), "a b…");
        assert_eq!(one_line("a b\n", 3), "a b");
    }

    #[test]
    fn amounts_and_times_use_a_readable_unit() {
        assert_eq!([0.0, 0.00001, 0.0123, 1.5].map(dollars), ["$0", "<$0.0001", "$0.0123", "$1.50"]);
        let millis = [999, 1500, 120_000, 7_200_000, 172_800_000];
        assert_eq!(millis.map(duration), ["999 ms", "1.5 s", "2 min", "2 h", "2 days"]);
    }

    #[test]
    fn rounding_never_reaches_all_or_none() {
        assert_eq!([0.0, 0.001, 0.999, 1.0].map(percent), ["0%", "1%", "99%", "100%"]);
    }
}
