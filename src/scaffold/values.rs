//! Changes the data of a cases file, which is held as JSON values.

use serde_json::{Map, Value, json};

pub use crate::sheet::items;

/// Turns a value into a list. Null becomes an empty list, and any other value a list of one.
pub fn list(value: &mut Value) -> &mut Vec<Value> {
    if let Value::Array(items) = value {
        return items;
    }
    *value = items(value).into();
    list(value)
}

/// Turns a value into a mapping. A value of another type becomes an empty mapping.
pub fn mapping(value: &mut Value) -> &mut Map<String, Value> {
    if let Value::Object(entries) = value {
        return entries;
    }
    *value = json!({});
    mapping(value)
}

/// Sets the value at a path of keys. Null removes it, and with it the mappings that it leaves empty.
/// A value that is in the place of a mapping is never lost: it stays, and validation then reports it.
pub fn set(entries: &mut Map<String, Value>, path: &[&str], mut value: Value) {
    let [key, rest @ ..] = path else { return };
    if !rest.is_empty() {
        let mut inner = entries.get(*key).cloned().unwrap_or_default();
        if value.is_null() && inner.get(rest[0]).is_none() {
            return;
        }
        let is_replaceable = inner.is_object() || inner.is_null() || inner == "" || inner == value;
        if !is_replaceable {
            return;
        }
        set(mapping(&mut inner), rest, value);
        value = if inner == json!({}) { Value::Null } else { inner };
    }
    if value.is_null() {
        entries.shift_remove(*key);
    } else {
        entries.insert((*key).to_owned(), value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn set_creates_and_removes_the_mappings_on_its_path() {
        for (mut before, value, after) in [
            (json!({}), json!(1), json!({"a": {"b": 1}})),
            (json!({"a": "text"}), json!(1), json!({"a": "text"})),
            (json!({"a": "text"}), json!("text"), json!({"a": {"b": "text"}})),
            (json!({"a": {"b": 1}}), Value::Null, json!({})),
            (json!({"a": {"b": 1, "c": 2}}), Value::Null, json!({"a": {"c": 2}})),
            (json!({"a": "text"}), Value::Null, json!({"a": "text"})),
        ] {
            set(mapping(&mut before), &["a", "b"], value);
            assert_eq!(before, after);
        }
    }
}
