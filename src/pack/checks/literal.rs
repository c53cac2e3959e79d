//! A JSON value written in YAML.
//!
//! The YAML reader gives every scalar as text, so whether `1` had quotes is told from the source.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::yaml::Spanned;

#[derive(Debug)]
pub enum Literal {
    Null,
    Scalar(String),
    List(Vec<Spanned<Literal>>),
    Map(Vec<(String, Spanned<Literal>)>),
}

/// `source` is the text of the file.
pub fn json(literal: &Spanned<Literal>, source: &str) -> Value {
    match &literal.value {
        Literal::Null => Value::Null,
        Literal::Scalar(text) => {
            let is_plain = source.get(literal.span.clone()) == Some(text);
            let typed = serde_json::from_str::<Value>(&text.to_lowercase()).ok();
            typed
                .filter(|value| is_plain && (value.is_number() || value.is_boolean()))
                .unwrap_or_else(|| text.as_str().into())
        }
        Literal::List(items) => items.iter().map(|item| json(item, source)).collect(),
        Literal::Map(entries) => {
            entries.iter().map(|(key, value)| (key.clone(), json(value, source))).collect()
        }
    }
}

impl<'de> Deserialize<'de> for Literal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Literal, D::Error> {
        deserializer.deserialize_any(Literal::Null)
    }
}

impl<'de> Visitor<'de> for Literal {
    type Value = Literal;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Literal, E> {
        Ok(Literal::Null)
    }

    fn visit_str<E>(self, text: &str) -> Result<Literal, E> {
        Ok(Literal::Scalar(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Literal, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Literal::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Literal, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Literal::Map)
    }
}
