//! Reads values from an agent's JSON. A missing value, or one of another type, reads as empty.

use serde_json::Value;

pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The first of these fields that is text.
pub fn first_of<'a>(object: &'a Value, fields: &[&str]) -> &'a str {
    fields.iter().find_map(|field| object[*field].as_str()).unwrap_or_default()
}

/// The text of a message's content: a string, or a list of blocks.
pub fn content_text(content: &Value) -> String {
    if let Some(text) = content.as_str() {
        return text.to_owned();
    }
    let texts: Vec<&str> = items(content).iter().filter_map(|block| block["text"].as_str()).collect();
    texts.join("\n")
}

/// The sum of those of these fields that are counts.
pub fn total(object: &Value, fields: &[&str]) -> Option<u64> {
    fields.iter().filter_map(|field| object[*field].as_u64()).reduce(u64::saturating_add)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn content_is_a_string_or_a_list_of_blocks() {
        for (content, text) in [
            (json!("a"), "a"),
            (json!([{"text": "a"}, {"type": "image"}, {"text": "b"}]), "a\nb"),
            (json!(null), ""),
        ] {
            assert_eq!(content_text(&content), text);
        }
    }

    #[test]
    fn a_total_is_unknown_if_no_field_is_a_count() {
        for (object, sum) in [
            (json!({"a": 1, "b": 2, "c": 4}), Some(3)),
            (json!({"a": 0}), Some(0)),
            (json!({"a": -1, "b": "2"}), None),
            (json!({"a": u64::MAX, "b": 1}), Some(u64::MAX)),
        ] {
            assert_eq!(total(&object, &["a", "b"]), sum, "{object}");
        }
    }
}
