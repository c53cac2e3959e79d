//! Searches what a document holds outside its main text. This happens only if that text has no match, so
//! counts and patterns of whole rows keep their meaning.

use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::Ordering;

use regex::Regex;

use super::context::{CheckContext, Keys, TargetContent};
use super::observation::Observation;
use crate::document::{Extra, ExtraKind, Extras};
use crate::{text, workspace};

const ERROR_VALUES: [&str; 7] = ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"];

fn regex(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

static FORMULA_SYNTAX: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^=|\w\(|[A-Z]\$?[0-9]+[:*+^]\$?\w|[!$][A-Z]+\$?[0-9]"));
static NUMBER: LazyLock<Regex> = LazyLock::new(|| regex(r"^[-+(\p{Sc}]*([0-9][0-9.,]*)[%)\p{Sc}x]*$"));
static DATE: LazyLock<Regex> = LazyLock::new(|| {
    let month = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*";
    regex(&format!(r"(?i)\b(\d\d?[/.-]\d\d?[/.-]\d\d|\d{{4}}/\d|\d\d?[ -]{month}\b|{month}[ -]\d)"))
});

/// The matches that end in the extras of a document. `find` gives all the matches in a text, and `wanted` is
/// what the user wrote. It is an error if there is none, but a cell may still show one.
pub async fn search(
    context: CheckContext<'_>,
    reading: &TargetContent<'_>,
    main_text: &str,
    wanted: &str,
    find: impl Fn(&str) -> Result<Vec<Range<usize>>, Observation>,
) -> Result<Vec<String>, Observation> {
    // A masked document has no bytes, and the search with the keys has decided the outcome.
    let Keys::Seen(saw_key) = context.keys else { return Ok(Vec::new()) };
    let label = reading.label;
    let Some(extras) = workspace::read_extras(label, &reading.content).await else {
        return Err(Observation::unknown(format!(
            "the comments, form values or formulas of {label} cannot be read; use a `command` check"
        )));
    };
    // The main text comes first, because a pattern may require that something is absent from it.
    let mut whole = main_text.to_owned();
    let mut places: Vec<(usize, &Extra)> = Vec::new();
    for extra in extras.items.iter().filter(|extra| extra.kind != ExtraKind::Markup) {
        whole.push('\n');
        places.push((whole.len(), extra));
        whole.push_str(&extra.text);
    }
    saw_key.fetch_or(context.checker.secrets.are_in(whole.as_bytes()), Ordering::Relaxed);
    let mut lines = Vec::new();
    for found in find(&whole)? {
        let started = places.partition_point(|(start, _)| *start < found.end);
        let Some((_, extra)) = places[..started].last() else { continue };
        if extra.kind != ExtraKind::Formula || is_formula_syntax(&whole, found) {
            lines.push(text::one_line(&format!("{}: {}", extra.label, extra.text), 240));
        }
    }
    if !lines.is_empty() {
        return Ok(lines);
    }
    // One sign that all the error values share, such as `!`, does not ask for an error.
    let mut asks_for_error = false;
    for value in ERROR_VALUES {
        asks_for_error |= wanted.contains(value) || find(value)?.iter().any(|found| found.start == 0);
    }
    let numbers = missing_numbers(wanted, main_text);
    if extras.has_uncalculated && (asks_for_error || !numbers.is_empty()) {
        return Err(Observation::unknown(format!(
            "{label} has formulas that were never calculated, so it is not known whether a cell shows {wanted:?}; make the skill recalculate the file, or use a `command` check"
        )));
    }
    let may_be_number = !numbers.is_empty() && numbers.iter().all(|number| may_show(&extras, number, wanted));
    if may_be_number || (extras.has_dates && DATE.is_match(wanted)) {
        return Err(Observation::unknown(format!(
            "skillgate does not apply the number formats of {label}, so it is not known whether a cell shows {wanted:?}; look for the stored value, such as 0.125 for 12.5% or 2026-03-14 for a date"
        )));
    }
    Ok(lines)
}

/// A plain word or number in a formula is not a result: `=IF(A1>100,"Q4","")` may show neither of them.
fn is_formula_syntax(text: &str, found: Range<usize>) -> bool {
    FORMULA_SYNTAX.is_match(&text[found.clone()]) || text[found.end..].starts_with('(')
}

/// The numbers in `wanted`. There are none if one of its other words is not in the text either.
fn missing_numbers<'a>(wanted: &'a str, text: &str) -> Vec<&'a str> {
    let text = text.to_lowercase();
    let is_sign = |word: &str| !word.contains(char::is_alphanumeric);
    let mut numbers = Vec::new();
    for word in wanted.split_whitespace() {
        if let Some(digits) = NUMBER.captures(word).and_then(|parts| parts.get(1)) {
            numbers.push(digits.as_str());
        } else if !is_sign(word) && !text.contains(&word.to_lowercase()) {
            return Vec::new();
        }
    }
    numbers
}

/// Whether a format could show one of the stored numbers as `number`. Its last comma or point may start the
/// decimals, or may separate thousands.
fn may_show(extras: &Extras, number: &str, wanted: &str) -> bool {
    let Ok(digits) = number.replace([',', '.'], "").parse::<f64>() else { return false };
    let decimals = number.rsplit_once([',', '.']).map_or("", |(_, decimals)| decimals);
    let shift: f64 = decimals.chars().map(|_| 10.0).product();
    let percent = if wanted.contains('%') { 100.0 } else { 1.0 };
    let scales = [1.0, shift, percent, percent * shift];
    let rounds_to_it =
        |stored: &f64| scales.iter().any(|scale| (stored.abs() * scale - digits).abs() < 0.501);
    extras.formatted_numbers.iter().any(rounds_to_it)
}
