//! A serde deserializer that reports an error, uses an empty value instead, and continues.
//!
//! The types that it fills have a default for every field; what is required is checked afterwards.

use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use serde::de::value::Error;
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};

use super::node::{Node, Value};
use crate::diagnostic::Source;
use crate::text::near_miss;

/// A warning lists the known keys only if there are at most this many.
const MAX_KEYS_LISTED: usize = 8;
/// The newtype name by which [`strict`] tells the reader to refuse unknown keys.
const STRICT: &str = "$strict";

/// Fills a `T` from `node`. The value is only valid if `source` has no errors afterwards.
pub fn read<T: DeserializeOwned>(source: &mut Source, node: &Node) -> Option<T> {
    let shared = RefCell::new(source);
    let value =
        T::deserialize(Reader { node, key: "", source: Some(&shared), strict: false, replaces_list: false });
    let source = shared.into_inner();
    value
        .map_err(|cause| {
            source.error(
                "invalid",
                &node.span,
                cause.to_string(),
                "these keys mean the same, so keep only one of them",
            )
        })
        .ok()
}

/// For `deserialize_with`: anywhere inside this value, an unknown key is an error and not a warning.
pub fn strict<'de, D: de::Deserializer<'de>, T: de::Deserialize<'de>>(reader: D) -> Result<T, D::Error> {
    struct Inner<T>(PhantomData<T>);

    impl<'de, T: de::Deserialize<'de>> Visitor<'de> for Inner<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a value with only known keys")
        }

        fn visit_newtype_struct<D: de::Deserializer<'de>>(self, reader: D) -> Result<T, D::Error> {
            T::deserialize(reader)
        }
    }

    reader.deserialize_newtype_struct(STRICT, Inner(PhantomData))
}

#[derive(Clone, Copy)]
struct Reader<'a, 's> {
    node: &'a Node,
    /// The key that this value belongs to, for messages. It is empty at the top of the file.
    key: &'a str,
    /// `None` while reading the empty value that replaces one whose error is already reported.
    source: Option<&'a RefCell<&'s mut Source>>,
    /// Inside a variant, such as a check, ignoring a key would change what it means.
    strict: bool,
    /// The value was written in place of a list, and is read as its only item.
    replaces_list: bool,
}

impl<'a> Reader<'a, '_> {
    fn at(self, node: &'a Node) -> Self {
        Reader { node, replaces_list: false, ..self }
    }

    fn error(self, code: &str, message: String, fix: String) {
        if let Some(source) = self.source {
            source.borrow_mut().error(code, &self.node.span, message, fix);
        }
    }

    fn mismatch(self, wanted: &str, fix: &str) {
        let found = match &self.node.value {
            Value::Null(_) => "empty".to_owned(),
            Value::Text(text) => format!("`{}`", crate::text::one_line(text, 40)),
            Value::List(_) => "a list".to_owned(),
            Value::Map(_) => "a mapping".to_owned(),
        };
        let key = if self.key.is_empty() { "the file".to_owned() } else { format!("`{}`", self.key) };
        self.error("wrong-type", format!("{key} must be {wanted}, but this is {found}"), fix.to_owned());
    }

    fn number<T: FromStr + From<u8>>(self, wanted: &str, example: &str) -> T {
        let digits = self.node.text().unwrap_or_default().trim().replace('_', "");
        if let Ok(number) = digits.parse() {
            return number;
        }
        self.mismatch(wanted, &format!("write a number such as {example}"));
        // 1 is in range for every setting, so that one mistake gives only one error.
        T::from(1)
    }

    fn unknown_key(self, name: &str, fields: &[&str]) {
        let is_private = name.starts_with("x-") || self.node.is_ignored;
        if is_private {
            return;
        }
        let Some(source) = self.source else { return };
        if let Some(meant) = near_miss(name, fields.iter().copied()) {
            self.error("misspelt-key", format!("`{name}` is not a key"), format!("did you mean `{meant}`?"));
        } else if self.strict {
            self.error(
                "invalid",
                format!("`{name}` is not a key of `{}`", self.key),
                format!("the keys here are {}", fields.join(", ")),
            );
        } else {
            let mut fix = format!("remove it, or call it `x-{name}` if it is yours");
            if fields.len() <= MAX_KEYS_LISTED {
                fix = format!("{fix}; the keys here are {}", fields.join(", "));
            }
            source.borrow_mut().unread_keys.push((name.to_owned(), self.node.span.clone()));
            source.borrow_mut().warn(
                "unknown-key",
                &self.node.span,
                format!("`{name}` is not a key and is ignored"),
                fix,
            );
        }
    }
}

impl<'de> de::Deserializer<'de> for Reader<'_, '_> {
    type Error = Error;

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 i128 u8 u16 u128 f32 char bytes byte_buf unit_struct tuple tuple_struct
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.node.value {
            Value::Null(_) => visitor.visit_unit(),
            Value::Text(_) => self.node.json().deserialize_any(visitor).map_err(de::Error::custom),
            Value::List(_) => self.deserialize_seq(visitor),
            Value::Map(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let flag = self.node.flag();
        if flag.is_none() {
            self.mismatch("true or false", "write `true` or `false`");
        }
        visitor.visit_bool(flag.unwrap_or(false))
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_u32(self.number("a whole number, not negative", "3"))
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_u64(self.number("a whole number, not negative", "20"))
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_f64(self.number("a number", "0.8"))
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if let Value::Text(text) | Value::Null(text) = &self.node.value {
            return visitor.visit_str(text);
        }
        self.mismatch("text", "if it is text that contains `: `, brackets or braces, put quotes around it");
        visitor.visit_str("")
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if matches!(self.node.value, Value::Null(_)) || self.node.text() == Some("") {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        if name != super::spanned::SPANNED {
            return visitor.visit_newtype_struct(Reader { strict: self.strict || name == STRICT, ..self });
        }
        let position = vec![self.node.span.start, self.node.span.end];
        visitor.visit_map(de::value::MapDeserializer::new([(position, self)].into_iter()))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let replaces_list = !matches!(self.node.value, Value::List(_));
        let items = self.node.items().iter().map(|item| Reader { replaces_list, ..self.at(item) });
        visitor.visit_seq(de::value::SeqDeserializer::new(items))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_struct("", &[], visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        // A type renamed to `Type/field` may be written as that field's value alone, and one
        // renamed to `Type/[field]` as that field's list.
        let short = name.split_once('/').map(|(_, field)| field);
        let list = short.and_then(|field| field.strip_prefix('[')?.strip_suffix(']'));
        let alone = match &self.node.value {
            Value::Text(_) | Value::Null(_) => list.or(short),
            Value::List(_) => list,
            Value::Map(_) => None,
        };
        if let Some(field) = alone {
            return visitor.visit_map(de::value::MapDeserializer::new([(field, self)].into_iter()));
        }
        let entries: &[(Node, Node)] = match &self.node.value {
            Value::Map(entries) => entries,
            Value::Null(_) => &[],
            Value::Text(_) | Value::List(_) => {
                let keys = if fields.is_empty() { "" } else { "; the keys here are " };
                self.mismatch("a mapping", &format!("write `key: value` pairs{keys}{}", fields.join(", ")));
                &[]
            }
        };
        let known = entries.iter().filter_map(|(key, value)| {
            let name = key.text().unwrap_or_default();
            if !fields.is_empty() && !fields.contains(&name) {
                self.at(key).unknown_key(name, fields);
                return None;
            }
            Some((self.at(key), Reader { key: name, ..self.at(value) }))
        });
        visitor.visit_map(de::value::MapDeserializer::new(known))
    }

    /// A variant is a word, or a mapping with one key.
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let blank = Node::null(self.node.span.clone());
        let (name, content) = match &self.node.value {
            Value::Map(entries) if entries.len() == 1 => (&entries[0].0, &entries[0].1),
            _ => (self.node, &blank),
        };
        let word = name.text().unwrap_or_default().trim();
        if let Some(variant) = variants.iter().find(|variant| variant.eq_ignore_ascii_case(word)) {
            return visitor.visit_enum(Reader { key: variant, strict: true, ..self.at(content) });
        }
        let choices = format!("use one of {}", variants.join(", "));
        if name.text().is_some() {
            let meant =
                near_miss(word, variants.iter().copied()).map(|meant| format!("did you mean `{meant}`?"));
            self.at(name).error(
                "wrong-type",
                format!("`{word}` is not a choice for `{}`", self.key),
                meant.unwrap_or(choices),
            );
        } else if self.replaces_list {
            self.mismatch("a list", "write a list in which each item has one key");
        } else {
            self.mismatch("one word, or one key with its value", &choices);
        }
        visitor.visit_enum(Reader {
            node: &blank,
            key: variants[0],
            source: None,
            strict: false,
            replaces_list: false,
        })
    }
}

impl<'de> de::EnumAccess<'de> for Reader<'_, '_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((seed.deserialize(de::value::StrDeserializer::new(self.key))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Reader<'_, '_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        // Ignoring the value would read `{draft: false}` as `draft`.
        if !self.node.is_null() && self.node.flag() != Some(true) {
            let fix = format!("write only the word `{}`, or choose another word", self.key);
            self.error("wrong-type", format!("`{}` takes no value", self.key), fix);
        }
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        de::Deserializer::deserialize_seq(self, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        de::Deserializer::deserialize_struct(self, "", fields, visitor)
    }
}

impl IntoDeserializer<'_, Error> for Reader<'_, '_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
