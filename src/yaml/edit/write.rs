//! Writes new values as a person would, with `\n` for line breaks.

use std::fmt::Write as _;

use serde_json::Value;

/// A list of scalars that is longer than this gets a line for each.
const MAX_INLINE: usize = 70;

#[derive(Debug, Clone, Copy)]
pub struct Style {
    /// Text of several lines may be a `|` block.
    pub blocks: bool,
}

impl Style {
    /// An entry of a block collection whose key or dash is at `column`.
    pub fn entry(self, key: Option<&str>, value: &Value, column: usize) -> String {
        let head = key.map_or("-".to_owned(), |key| format!("{}:", scalar(key, false)));
        head + &self.after(key.is_none(), value, column)
    }

    /// All that follows the colon or the dash of such an entry.
    pub fn after(self, dash: bool, value: &Value, column: usize) -> String {
        let below = format!("\n{}", " ".repeat(column + 2));
        let short = |items: &[Value]| {
            items.iter().all(|item| !item.is_object() && !item.is_array()) && flow(value).len() <= MAX_INLINE
        };
        let entries: Vec<String> = match value {
            Value::String(text) if self.blocks && fits_block(text) => {
                let mut block = if text.ends_with('\n') { " |" } else { " |-" }.to_owned();
                for line in text.lines() {
                    block += if line.is_empty() { "\n" } else { &below };
                    block += line;
                }
                return block;
            }
            Value::String(text) => return format!(" {}", scalar(text, false)),
            Value::Array(items) if !short(items) => {
                items.iter().map(|item| self.entry(None, item, column + 2)).collect()
            }
            Value::Object(map) if !map.is_empty() => {
                map.iter().map(|(key, value)| self.entry(Some(key), value, column + 2)).collect()
            }
            _ => return format!(" {}", flow(value)),
        };
        format!("{}{}", if dash { " " } else { &below }, entries.join(&below))
    }
}

pub fn flow(value: &Value) -> String {
    match value {
        Value::String(text) => scalar(text, true),
        Value::Array(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Object(map) => {
            let entries: Vec<_> = map.iter().map(|(key, value)| flow_entry(Some(key), value)).collect();
            format!("{{{}}}", entries.join(", "))
        }
        other => other.to_string(),
    }
}

pub fn flow_entry(key: Option<&str>, value: &Value) -> String {
    key.map_or_else(|| flow(value), |key| format!("{}: {}", scalar(key, true), flow(value)))
}

/// Adds quotes if some YAML parser might read the text as another value.
fn scalar(text: &str, in_flow: bool) -> String {
    let words = ["true", "false", "yes", "no", "y", "n", "on", "off", "null"];
    let signs: &[char] = if in_flow { &[',', '[', ']', '{', '}', ':', '?'] } else { &[] };
    let plain = text.starts_with(char::is_alphabetic)
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && !text.contains(needs_escape)
        && !text.contains(signs)
        && !words.contains(&&*text.to_lowercase())
        && text.parse::<f64>().is_err();
    if plain {
        return text.to_owned();
    }
    let mut quoted = String::from('"');
    for c in text.chars() {
        if matches!(c, '"' | '\\' | '\n' | '\r' | '\t') {
            quoted.extend(c.escape_default());
        } else if needs_escape(c) {
            let _ = write!(quoted, "\\u{:04x}", u32::from(c));
        } else {
            quoted.push(c);
        }
    }
    quoted + "\""
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn fits_block(text: &str) -> bool {
    text.trim_end().contains('\n')
        && !text.starts_with(char::is_whitespace)
        && !text.ends_with("\n\n")
        && text.split('\n').all(|line| !line.ends_with(' ') && !line.contains(needs_escape))
}
