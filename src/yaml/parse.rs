//! Parses YAML text into a tree of nodes, and resolves its aliases and merges.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_saphyr::granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError};

use super::limits::{MAX_DEPTH, MAX_VALUES, MAX_WEIGHT, too_deep, too_heavy, too_many_values};
use super::node::{Node, Value};
use crate::diagnostic::{Source, Span};

const CLOSE_QUOTES: &str =
    "close the quotes, or write a text that contains quotes as a `>-` block on the lines below";

/// A list or a mapping that has not ended yet.
struct Open {
    start: usize,
    anchor: usize,
    /// How many values came before it.
    values_before: usize,
    children: Vec<Node>,
}

/// Parses all of `source`. `None` if it has an error already or is not YAML, which is then reported.
pub fn parse_yaml(source: &mut Source) -> Option<Node> {
    if source.has_errors() { None } else { parse(source, 0..source.text.len()) }
}

/// Parses part of `source`. `None` if it is not YAML, which is then reported.
pub fn parse(source: &mut Source, part: Span) -> Option<Node> {
    parse_with_literals(source, part, &[])
}

/// Like [`parse`], but each of `literals`, which are in order, is read as plain text.
pub fn parse_with_literals(source: &mut Source, part: Span, literals: &[Span]) -> Option<Node> {
    let mut text = source.text[part.clone()].to_owned();
    // A placeholder of the same length keeps all positions correct.
    for literal in literals {
        text.replace_range(literal.start - part.start..literal.end - part.start, &"x".repeat(literal.len()));
    }
    let (mut open, mut root) = (Vec::<Open>::new(), None);
    // Each anchor's node, and the number of values in it.
    let mut anchors = HashMap::<usize, (Node, usize)>::new();
    // An alias counts as all the values in its anchor, because they are read again for each use.
    let mut values = 0;
    for event in Parser::new_from_str(&text) {
        let (event, span) = match event {
            Ok((event, span)) => (event, span.byte_range().unwrap_or_default()),
            Err(cause) => {
                let at = position(&text, &cause);
                if let Some(quote) = unclosed_quote(&text, at) {
                    let line = source.line(part.start + at);
                    let cause = format!("this quote is not closed, so its text continues to line {line}");
                    return syntax_error(source, part.start + quote, &cause, CLOSE_QUOTES);
                }
                return scan_error(source, part.start + at, &cause);
            }
        };
        let span = part.start + span.start..part.start + span.end;
        let event_start = span.start;
        let (node, anchor, values_before) = match event {
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                open.push(Open {
                    start: span.start,
                    anchor: anchor_id,
                    values_before: values,
                    children: Vec::new(),
                });
                values += 1;
                if open.len() > MAX_DEPTH {
                    return too_deep(source, &span);
                }
                continue;
            }
            Event::Scalar { value, style, anchor_id, .. } => {
                let literal = literals.binary_search_by_key(&span.start, |literal| literal.start).is_ok();
                let value: Arc<str> = if literal { source.text[span.clone()].into() } else { value.into() };
                values += 1;
                (
                    scalar(source, value, span, matches!(style, ScalarStyle::Plain { .. })),
                    anchor_id,
                    values - 1,
                )
            }
            Event::Alias { anchor_id, .. } => {
                let Some((node, count)) = anchors.get(&anchor_id) else {
                    let cause = "an alias is used inside its own anchor";
                    return syntax_error(source, span.start, cause, "replace the alias with the value");
                };
                values += count;
                (node.clone(), 0, values - count)
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Open { start, anchor, values_before, children } = open.pop()?;
                let weight = children.iter().fold(2, |sum, child| child.weight.saturating_add(sum));
                let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
                let span = start..span.end;
                if depth > MAX_DEPTH {
                    return too_deep(source, &span);
                } else if weight > MAX_WEIGHT {
                    return too_heavy(source, &span);
                }
                let value = match event {
                    Event::SequenceEnd { .. } => Value::List(children.into()),
                    _ => Value::Map(mapping(source, children).into()),
                };
                (Node { weight, depth, ..Node::new(value, span) }, anchor, values_before)
            }
            _ => continue,
        };
        if values > MAX_VALUES {
            return too_many_values(source, &(event_start..event_start + 1));
        }
        if anchor != 0 {
            anchors.insert(anchor, (node.clone(), values - values_before));
        }
        match (open.last_mut(), &root, &node.value) {
            (Some(parent), ..) => parent.children.push(node),
            (None, None, _) => root = Some(node),
            (None, Some(_), Value::Null(_)) => {}
            (None, Some(_), _) => {
                source.error(
                    "syntax",
                    &node.span,
                    "a second YAML document starts here",
                    "remove the `---` line above it",
                );
                return None;
            }
        }
    }
    Some(root.unwrap_or(Node::null(part.start..part.start)))
}

fn scalar(source: &mut Source, text: Arc<str>, span: Span, plain: bool) -> Node {
    // `Invoice #1042` is read as `Invoice`. A comment that was meant has more space around its `#`.
    let after = source.text.get(span.end..).and_then(|rest| rest.strip_prefix(" #"));
    if plain && !span.is_empty() && after.is_some_and(|rest| rest.starts_with(char::is_alphanumeric)) {
        let fix = "put quotes around the value, or a space after `#` if it is a comment";
        source.warn(
            "cut-by-comment",
            &(span.end + 1..span.end + 2),
            "YAML reads this `#` as a comment, and ignores the rest of the line",
            fix,
        );
    }
    let weight = text.len() + 2;
    let is_null = plain && matches!(&*text, "" | "~" | "null" | "Null" | "NULL");
    let value = if !is_null {
        Value::Text(text)
    } else if span.is_empty() {
        Value::Null("".into())
    } else {
        Value::Null(text)
    };
    Node { bare: plain, weight, ..Node::new(value, span) }
}

/// Pairs keys with values and applies `<<` merges.
pub(super) fn mapping(source: &mut Source, children: Vec<Node>) -> Vec<(Node, Node)> {
    let (mut entries, mut merged, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    let mut children = children.into_iter();
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        match (key.text(), &value.value) {
            (Some("<<"), Value::List(bases)) if key.bare => merged.extend(bases.iter().cloned()),
            (Some("<<"), _) if key.bare => merged.push(value),
            // Keeping only the last one could silently remove a code check.
            (Some(name), _) if !seen.insert(name.to_owned()) => {
                source.error(
                    "duplicate-key",
                    &key.span,
                    format!("`{name}` is given twice"),
                    "merge the two, or remove one",
                );
            }
            _ => entries.push((key, value)),
        }
    }
    for base in merged {
        let Value::Map(inherited) = &base.value else {
            source.error(
                "wrong-type",
                &base.span,
                "`<<` can only merge a mapping",
                "use the alias of a mapping, as in `<<: *defaults`",
            );
            continue;
        };
        for (key, value) in inherited.iter() {
            if seen.insert(key.text().unwrap_or_default().to_owned()) {
                entries.push((key.clone(), value.clone()));
            }
        }
    }
    entries
}

fn position(text: &str, cause: &ScanError) -> usize {
    let at = text.char_indices().nth(cause.marker().index());
    at.map_or(text.trim_end().len(), |(at, _)| at)
}

/// The position of an unclosed quote that continues over other entries to the line of `at`. The parser ends
/// the text at the next quote in the file, and so it reports an error on a line that is correct.
fn unclosed_quote(text: &str, at: usize) -> Option<usize> {
    let above = &text[..=text[..at].rfind('\n')?];
    let cause = Parser::new_from_str(above).find_map(Result::err)?;
    if !matches!(cause.kind(), ErrorKind::UnclosedQuotedScalar) {
        return None;
    }
    let quote = position(above, &cause);
    let line_end = text[at..].find('\n').map_or(text.len(), |length| at + length);
    let mut first_words =
        text[quote..line_end].lines().skip(1).filter_map(|line| line.split_whitespace().next());
    let passes_an_entry =
        first_words.any(|word| word.ends_with(':') || word.starts_with(['-', '{', '"', '\'']));
    passes_an_entry.then_some(quote)
}

fn scan_error(source: &mut Source, at: usize, cause: &ScanError) -> Option<Node> {
    let fix = match cause.kind() {
        ErrorKind::RecursionLimitExceeded => return too_deep(source, &(at..at + 1)),
        ErrorKind::TabNotAllowed
        | ErrorKind::TabInBlockIndentation
        | ErrorKind::TabAtBlockScalarStart
        | ErrorKind::TabInIndentation
        | ErrorKind::TabInPlainScalar => "indent with spaces",
        other => fix_for_pasted_text(source, at).unwrap_or_else(|| fix_for(other)),
    };
    syntax_error(source, at, &cause.info(), fix)
}

fn fix_for(kind: &ErrorKind) -> &'static str {
    match kind {
        ErrorKind::MappingValueNotAllowed => {
            "put quotes around a value that contains `: `, or check the indentation"
        }
        ErrorKind::UnclosedQuotedScalar
        | ErrorKind::DocumentIndicatorInQuotedScalar
        | ErrorKind::InvalidQuotedScalarIndent
        | ErrorKind::InvalidTrailingSingleQuotedScalar
        | ErrorKind::InvalidTrailingDoubleQuotedScalar => CLOSE_QUOTES,
        ErrorKind::UnknownQuotedScalarEscape
        | ErrorKind::InvalidQuotedScalarHexEscape
        | ErrorKind::InvalidLowSurrogateHexEscape
        | ErrorKind::InvalidLowSurrogate
        | ErrorKind::MissingLowSurrogate
        | ErrorKind::UnpairedLowSurrogate
        | ErrorKind::InvalidUnicodeEscape => {
            "use single quotes, in which a backslash is an ordinary character"
        }
        _ => "check the indentation, quotes and brackets on this line and the ones before it",
    }
}

/// The fix for what copying from a chat or a web page leaves in a file, if there is any near `at`.
fn fix_for_pasted_text(source: &Source, at: usize) -> Option<&'static str> {
    // The parser often reports the line after the one with the error.
    let near: String = source.text.lines().skip(source.line(at).saturating_sub(2)).take(2).collect();
    if source.text.starts_with("```") {
        Some("remove the ``` lines around the YAML")
    } else if near.contains('\u{a0}') {
        Some("replace the no-break spaces on this line or the one before with ordinary spaces")
    } else if near.contains(|c: char| c.is_control() && c != '\t') {
        Some("remove the control character")
    } else {
        None
    }
}

fn syntax_error(source: &mut Source, at: usize, cause: &str, fix: &str) -> Option<Node> {
    source.error("syntax", &(at..at + 1), format!("this is not valid YAML: {cause}"), fix);
    None
}
