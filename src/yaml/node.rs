//! YAML or JSON as a tree with positions.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value as Json;

use crate::diagnostic::Span;

#[derive(Debug, Clone)]
pub struct Node {
    pub value: Value,
    pub span: Span,
    /// It is a scalar without quotes, and so may be a number or a flag.
    pub(super) bare: bool,
    /// About how many bytes this would take with its aliases written out.
    pub(super) weight: usize,
    pub(super) depth: usize,
    /// It is a key that the user has listed under `ignore_keys`.
    pub is_ignored: bool,
}

#[derive(Debug, Clone)]
pub enum Value {
    /// The written text is kept, because `not_contains: null` may mean the word "null".
    Null(Arc<str>),
    Text(Arc<str>),
    List(Arc<[Node]>),
    Map(Arc<[(Node, Node)]>),
}

/// Reads a word for yes or no, such as `true`, `on` or `0`. Any other text gives `None`.
pub fn flag(text: &str) -> Option<bool> {
    match &*text.trim().to_lowercase() {
        "true" | "yes" | "y" | "on" | "1" => Some(true),
        "false" | "no" | "n" | "off" | "0" => Some(false),
        _ => None,
    }
}

impl Node {
    pub(super) fn null(span: Span) -> Node {
        Node::new(Value::Null("".into()), span)
    }

    pub(super) fn new(value: Value, span: Span) -> Node {
        Node { value, span, bare: false, weight: 1, depth: 0, is_ignored: false }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null(_))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    /// `None` unless it is a word for yes or no.
    pub fn flag(&self) -> Option<bool> {
        flag(self.text()?)
    }

    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    /// As data, in which a bare number, `true` or `false` has its type.
    pub fn json(&self) -> Json {
        self.data(&Node::typed)
    }

    /// As data, with each scalar as text unless `typed` gives it another value.
    pub(super) fn data(&self, typed: &dyn Fn(&Node) -> Option<Json>) -> Json {
        match &self.value {
            Value::Null(_) => Json::Null,
            Value::Text(text) => typed(self).unwrap_or_else(|| Json::from(&**text)),
            Value::List(items) => items.iter().map(|item| item.data(typed)).collect(),
            Value::Map(entries) => {
                entries.iter().map(|(key, value)| (key.as_key(), value.data(typed))).collect()
            }
        }
    }

    /// A key may be a list or a mapping too. Nothing is quoted, since escapes would double at each level.
    fn as_key(&self) -> String {
        let parts: Vec<String> = match &self.value {
            Value::Text(text) | Value::Null(text) => return text.to_string(),
            Value::List(items) => items.iter().map(Node::as_key).collect(),
            Value::Map(entries) => {
                entries.iter().map(|(key, value)| format!("{}: {}", key.as_key(), value.as_key())).collect()
            }
        };
        format!("[{}]", parts.join(", "))
    }

    fn typed(&self) -> Option<Json> {
        if !self.bare {
            return None;
        }
        let value: Json = self.text()?.to_lowercase().parse().ok()?;
        (value.is_number() || value.is_boolean()).then_some(value)
    }

    /// Like [`Node::json`], for data that is to be written elsewhere: `1.10` stays text, to keep its spelling.
    pub fn json_as_spelt(&self) -> Json {
        self.data(&|node| node.typed().filter(|value| node.text() == Some(&value.to_string())))
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().iter().find(|(name, _)| name.text() == Some(key)).map(|(_, value)| value)
    }

    pub fn entries(&self) -> &[(Node, Node)] {
        if let Value::Map(entries) = &self.value { entries } else { &[] }
    }

    /// The items of a list. Null is an empty list, and any other value is a list of one.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::Null(_) => &[],
            Value::List(items) => items,
            Value::Text(_) | Value::Map(_) => std::slice::from_ref(self),
        }
    }

    /// A copy in which these keys, at any depth, are marked as ignored. `keys` have been through `text::plain`.
    pub fn ignoring(&self, keys: &BTreeSet<String>) -> Node {
        let mark = |(key, value): &(Node, Node)| {
            let is_ignored = key.text().is_some_and(|name| keys.contains(&crate::text::plain(name)));
            (Node { is_ignored, ..key.clone() }, value.ignoring(keys))
        };
        let value = match &self.value {
            Value::List(items) if !keys.is_empty() => {
                Value::List(items.iter().map(|item| item.ignoring(keys)).collect())
            }
            Value::Map(entries) if !keys.is_empty() => Value::Map(entries.iter().map(mark).collect()),
            value => value.clone(),
        };
        Node { value, ..self.clone() }
    }

    /// Splits a mapping in two: the entries with these keys or with typos of them, and the rest.
    pub fn split(&self, keys: &[&str]) -> (Node, Node) {
        let Value::Map(entries) = &self.value else { return (self.clone(), Node::null(self.span.clone())) };
        let (named, rest): (Vec<_>, Vec<_>) = entries.iter().cloned().partition(|(key, _)| {
            key.text().is_some_and(|key| crate::text::near_miss(key, keys.iter().copied()).is_some())
        });
        let mapping = |entries: Vec<_>| Node { value: Value::Map(entries.into()), ..self.clone() };
        (mapping(named), mapping(rest))
    }
}
