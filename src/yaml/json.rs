//! Parses JSON into the same nodes as YAML. A YAML parser would refuse some JSON, such as an escaped emoji.

use std::fmt;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::{self, Deserializer};
use serde_json::value::RawValue;

use super::limits::{MAX_DEPTH, json_value_past_limit, too_deep, too_many_values};
use super::node::{Node, Value};
use super::parse::mapping;
use crate::diagnostic::{Source, Span};

// Both patterns match strings too, so that nothing inside a string is taken for a comment or a comma.
static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(?:[^"\\]|\\.)*"|(//[^\n]*|/\*(?s:.*?)\*/)"#).expect("the pattern is valid")
});
static LAST_COMMA: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|(,\s*)[\]}]"#).expect("the pattern is valid"));

/// Parses all of `source`: one value, or several in a row, as in JSON Lines, which then make a list.
/// `None` if it is not JSON, which is then reported.
pub fn parse_json(source: &mut Source) -> Option<Node> {
    let text = source.text.clone();
    parse_values(source, &text)
}

/// Like [`parse_json`], but it allows comments, and a comma after the last item.
pub fn parse_jsonc(source: &mut Source) -> Option<Node> {
    let without_comments = blank_out(&source.text, &COMMENT);
    parse_values(source, &blank_out(&without_comments, &LAST_COMMA))
}

/// Puts spaces in place of the group at the start of each match. Every position and line stays the same.
fn blank_out(text: &str, pattern: &Regex) -> String {
    let blanked = pattern.replace_all(text, |found: &Captures| {
        let unwanted = found.get(1).map_or("", |group| group.as_str());
        let spaces: String = unwanted.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
        spaces + &found[0][unwanted.len()..]
    });
    blanked.into_owned()
}

/// `text` has the same positions as the text of `source`.
fn parse_values(source: &mut Source, text: &str) -> Option<Node> {
    if let Some(at) = json_value_past_limit(text) {
        return too_many_values(source, &(at..at + 1));
    }
    let mut values = Vec::new();
    for raw in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let raw = raw.map_err(|cause| syntax_error(source, 0, &cause)).ok()?;
        values.push(convert(source, text, raw, 1)?);
    }
    if values.len() == 1 { values.pop() } else { Some(Node::new(Value::List(values.into()), 0..text.len())) }
}

fn convert(source: &mut Source, text: &str, raw: &RawValue, depth: usize) -> Option<Node> {
    let raw = raw.get();
    let start = raw.as_ptr().addr() - text.as_ptr().addr();
    let span: Span = start..start + raw.len();
    let value = if raw.starts_with(['[', '{']) {
        if depth > MAX_DEPTH {
            return too_deep(source, &span);
        }
        let parts = serde_json::Deserializer::from_str(raw).deserialize_any(Parts);
        let parts = parts.map_err(|cause| syntax_error(source, start, &cause)).ok()?;
        let children = parts.into_iter().map(|part| convert(source, text, part, depth + 1));
        let children: Vec<Node> = children.collect::<Option<_>>()?;
        if raw.starts_with('[') {
            Value::List(children.into())
        } else {
            Value::Map(mapping(source, children).into())
        }
    } else if raw.starts_with('"') {
        let string = serde_json::from_str::<String>(raw);
        Value::Text(string.map_err(|cause| syntax_error(source, start, &cause)).ok()?.into())
    } else if raw == "null" {
        Value::Null(raw.into())
    } else {
        Value::Text(raw.into())
    };
    Some(Node { bare: !raw.starts_with(['"', '[', '{']), ..Node::new(value, span) })
}

/// The items of a list, or the keys and values of an object in turn.
struct Parts;

impl<'de> de::Visitor<'de> for Parts {
    type Value = Vec<&'de RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list or an object")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect()
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut parts = Vec::new();
        while let Some((key, value)) = entries.next_entry()? {
            parts.extend::<[&RawValue; 2]>([key, value]);
        }
        Ok(parts)
    }
}

/// The position in `cause` is relative to `start`.
fn syntax_error(source: &mut Source, start: usize, cause: &serde_json::Error) {
    let lines = source.text[start..].split_inclusive('\n').take(cause.line().saturating_sub(1));
    let at = start + lines.map(str::len).sum::<usize>() + cause.column().saturating_sub(1);
    let at = source.text.floor_char_boundary(at);
    let (before, after) = source.text.split_at(at);
    let fix = if cause.is_eof() {
        "close the open quotes and brackets; the file may be incomplete"
    } else if after.starts_with([']', '}']) && before.trim_end().ends_with(',') {
        "remove the comma before this bracket"
    } else if after.starts_with(['/', '#']) {
        "remove the comment, which JSON does not allow"
    } else if after.starts_with('`') {
        "remove the ``` lines around the JSON"
    } else if after.starts_with(['\'', '“', '”']) {
        "use plain double quotes"
    } else {
        "check the quotes, commas and brackets on this line and the one before it"
    };
    let cause = cause.to_string();
    let cause = cause.split(" at line ").next().unwrap_or_default();
    source.error("syntax", &(at..at + 1), format!("this is not valid JSON: {cause}"), fix);
}
