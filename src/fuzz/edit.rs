//! Edits any YAML text. An edit is either refused or reads back as requested, and adding loses no comment.

use serde_json::{Value, json};

use crate::diagnostic::Source;
use crate::yaml::edit::{meaning, rewrite};

/// The number of places at which a text is edited.
const PLACES: usize = 4;

pub fn check(bytes: &[u8]) {
    let mut source = Source::decode("", bytes);
    let Some(old) = meaning(&mut source) else { return assert!(source.has_errors()) };
    let text = &source.text;
    assert_eq!(rewrite(text, &old, &old).as_ref(), Some(text));
    let mut all = Vec::new();
    pointers(&old, String::new(), &mut all);
    // The end of the file serves as a value that is hard to quote.
    let value = Value::from(&text[text.floor_char_boundary(text.len().saturating_sub(24))..]);
    for turn in 0..PLACES {
        let (mut new, at) = (old.clone(), &all[(bytes.len() + turn * all.len() / PLACES) % all.len()]);
        let adds = match (turn % 2, new.pointer_mut(at).unwrap()) {
            (0, Value::Array(items)) => {
                items.push(json!({"added": value}));
                true
            }
            (0, Value::Object(map)) => map.insert("added".to_owned(), json!([value])).is_none(),
            (_, Value::Array(items)) => {
                items.pop();
                false
            }
            (_, Value::Object(map)) => {
                let first = map.keys().next().cloned().unwrap_or_default();
                map.shift_remove(&first);
                false
            }
            (_, scalar) => {
                scalar.clone_from(&value);
                false
            }
        };
        let Some(edited) = rewrite(text, &old, &new) else { continue };
        assert_eq!(meaning(&mut Source::new("", &edited)).as_ref(), Some(&new), "{edited}");
        let marks = |text: &str| text.matches('#').count();
        let wanted = marks(text) + marks(&value.to_string());
        assert!(!adds || marks(&edited) >= wanted, "a comment is lost in {edited:?}");
        assert!(text.contains('\r') || !edited.contains('\r'), "{edited:?}");
    }
}

/// The JSON pointer of each value.
fn pointers(value: &Value, at: String, all: &mut Vec<String>) {
    for (number, item) in value.as_array().into_iter().flatten().enumerate() {
        pointers(item, format!("{at}/{number}"), all);
    }
    for (key, item) in value.as_object().into_iter().flatten() {
        pointers(item, format!("{at}/{}", key.replace('~', "~0").replace('/', "~1")), all);
    }
    all.push(at);
}
