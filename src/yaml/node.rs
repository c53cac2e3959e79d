//! YAML as a tree with positions.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

use crate::diagnostic::{Source, Span};

pub(super) const MAX_DEPTH: usize = 64;
/// Aliases may not make a document heavier than twice the largest file that we read.
const MAX_WEIGHT: usize = 64 << 20;

#[derive(Debug, Clone)]
pub struct Node {
    pub value: Value,
    pub span: Span,
    /// About how many bytes this would take with its aliases written out.
    weight: usize,
    depth: usize,
}

#[derive(Debug, Clone)]
pub enum Value {
    /// Holds its spelling, since `not_contains: null` may well mean the word.
    Null(Rc<str>),
    Text(Rc<str>),
    List(Rc<[Node]>),
    Map(Rc<[(Node, Node)]>),
}

impl Node {
    pub(super) fn null(span: Span) -> Node {
        Node { value: Value::Null("".into()), span, weight: 1, depth: 0 }
    }

    /// For a format without aliases, where weight and depth need no tracking.
    pub(super) fn new(value: Value, span: Span) -> Node {
        Node { value, span, weight: 1, depth: 0 }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null(_))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    /// `None` unless it is a word for yes or no.
    pub fn flag(&self) -> Option<bool> {
        match &*self.text()?.trim().to_lowercase() {
            "true" | "yes" | "y" | "on" | "1" => Some(true),
            "false" | "no" | "n" | "off" | "0" => Some(false),
            _ => None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().iter().find(|(name, _)| name.text() == Some(key)).map(|(_, value)| value)
    }

    pub fn entries(&self) -> &[(Node, Node)] {
        if let Value::Map(entries) = &self.value { entries } else { &[] }
    }

    /// The items of a list. Anything else but null stands for a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::Null(_) => &[],
            Value::List(items) => items,
            Value::Text(_) | Value::Map(_) => std::slice::from_ref(self),
        }
    }

    /// Parts a mapping in two: the entries with these keys or slips for them, and the rest.
    pub fn split(&self, keys: &[&str]) -> (Node, Node) {
        let Value::Map(entries) = &self.value else { return (self.clone(), Node::null(self.span.clone())) };
        let (named, rest): (Vec<_>, Vec<_>) = entries.iter().cloned().partition(|(key, _)| {
            key.text().is_some_and(|key| crate::text::near_miss(key, keys.iter().copied()).is_some())
        });
        let mapping = |entries: Vec<_>| Node { value: Value::Map(entries.into()), ..self.clone() };
        (mapping(named), mapping(rest))
    }
}

/// A list or a mapping that has not ended yet.
struct Open {
    start: usize,
    anchor: usize,
    children: Vec<Node>,
}

/// Parses part of `source`. `None` if it is not YAML, which is then reported.
pub fn parse(source: &mut Source, part: Span) -> Option<Node> {
    parse_with_literals(source, part, &[])
}

/// Like [`parse`], but each of `literals`, which are in order, is one text whatever it holds.
pub fn parse_with_literals(source: &mut Source, part: Span, literals: &[Span]) -> Option<Node> {
    let mut text = source.text[part.clone()].to_owned();
    // A stand-in of the same length keeps every position true.
    for literal in literals {
        text.replace_range(literal.start - part.start..literal.end - part.start, &"x".repeat(literal.len()));
    }
    let (mut open, mut anchors, mut root) = (Vec::<Open>::new(), HashMap::<usize, Node>::new(), None);
    for event in Parser::new_from_str(&text) {
        let (event, span) = match event {
            Ok((event, span)) => (event, span.byte_range().unwrap_or_default()),
            Err(cause) => {
                let at = text.char_indices().nth(cause.marker().index());
                return syntax_error(
                    source,
                    part.start + at.map_or(text.trim_end().len(), |(at, _)| at),
                    &cause.info(),
                );
            }
        };
        let span = part.start + span.start..part.start + span.end;
        let (node, anchor) = match event {
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                open.push(Open { start: span.start, anchor: anchor_id, children: Vec::new() });
                if open.len() > MAX_DEPTH {
                    return too_deep(source, &span);
                }
                continue;
            }
            Event::Scalar { value, style, anchor_id, .. } => {
                let literal = literals.binary_search_by_key(&span.start, |literal| literal.start).is_ok();
                let value: Rc<str> = if literal { source.text[span.clone()].into() } else { value.into() };
                (scalar(source, value, span, matches!(style, ScalarStyle::Plain { .. })), anchor_id)
            }
            Event::Alias { anchor_id, .. } => match anchors.get(&anchor_id) {
                Some(node) => (node.clone(), 0),
                None => return syntax_error(source, span.start, "an alias is used inside its own anchor"),
            },
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Open { start, anchor, children } = open.pop()?;
                let weight = children.iter().fold(2, |sum, child| child.weight.saturating_add(sum));
                let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
                let span = start..span.end;
                if depth > MAX_DEPTH {
                    return too_deep(source, &span);
                } else if weight > MAX_WEIGHT {
                    source.error(
                        "limit",
                        &span,
                        "aliases expand this past the limit of 64 MiB",
                        "use fewer aliases",
                    );
                    return None;
                }
                let value = match event {
                    Event::SequenceEnd { .. } => Value::List(children.into()),
                    _ => Value::Map(mapping(source, children).into()),
                };
                (Node { value, span, weight, depth }, anchor)
            }
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, node.clone());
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

fn scalar(source: &mut Source, text: Rc<str>, span: Span, plain: bool) -> Node {
    // `Invoice #1042` is read as `Invoice`. A comment that was meant has more space around its `#`.
    let after = source.text.get(span.end..).and_then(|rest| rest.strip_prefix(" #"));
    if plain && !span.is_empty() && after.is_some_and(|rest| rest.starts_with(char::is_alphanumeric)) {
        let fix = "put quotes around the value, or a space after `#` if it is a comment";
        source.warn("cut-by-comment", &(span.end + 1..span.end + 2), "YAML drops all from this `#` on", fix);
    }
    let weight = text.len() + 2;
    let value = match plain && matches!(&*text, "" | "~" | "null" | "Null" | "NULL") {
        true if span.is_empty() => Value::Null("".into()),
        true => Value::Null(text),
        false => Value::Text(text),
    };
    Node { value, span, weight, depth: 0 }
}

/// Pairs keys with values and applies `<<` merges.
pub(super) fn mapping(source: &mut Source, children: Vec<Node>) -> Vec<(Node, Node)> {
    let (mut entries, mut merged, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    let mut children = children.into_iter();
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        match (key.text(), &value.value) {
            (Some("<<"), Value::List(bases)) => merged.extend(bases.iter().cloned()),
            (Some("<<"), _) => merged.push(value),
            // Letting the last one win would drop a check without a word.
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
                "point it at a mapping's anchor",
            );
            continue;
        };
        entries.extend(
            inherited
                .iter()
                .filter(|(key, _)| seen.insert(key.text().unwrap_or_default().to_owned()))
                .cloned(),
        );
    }
    entries
}

fn syntax_error(source: &mut Source, at: usize, cause: &str) -> Option<Node> {
    let line = source.line(at);
    // The parser often notices a line after the one at fault.
    let near = source.text.lines().skip(line.saturating_sub(2)).take(2).collect::<String>();
    if cause.contains("recursion limit") {
        return too_deep(source, &(at..at + 1));
    }
    let fix = if cause.contains("tab") {
        "indent with spaces"
    } else if source.text.starts_with("```") {
        "remove the ``` lines around the YAML"
    } else if near.contains('\u{a0}') {
        "replace the no-break spaces on this line or the one before with plain ones"
    } else if near.contains(|c: char| c.is_control() && c != '\t') {
        "remove the control character"
    } else if cause.contains("mapping values") {
        "put quotes around a value that holds `: `, or check the indentation"
    } else if cause.contains("quoted") {
        "close the quotes, or write a text that holds quotes as a `>-` block on the lines below"
    } else {
        "check the indentation, quotes and brackets on this line and the ones before it"
    };
    source.error("syntax", &(at..at + 1), format!("this is not valid YAML: {cause}"), fix);
    None
}

pub(super) fn too_deep(source: &mut Source, span: &Span) -> Option<Node> {
    source.error("limit", span, "this is past the limit of 64 levels of nesting", "flatten it");
    None
}
