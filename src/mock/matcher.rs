//! Whether a call matches a mock's rule or a check.

use serde_json::Value;

use crate::pack::{self, Expected, MockFilter, Pattern};
use crate::record::MockCall;

/// `None` if it cannot be known, because the call's stdin was not read or a pattern backtracked too much.
pub fn fits(filter: &MockFilter, call: &MockCall) -> Option<bool> {
    let mut parts = Vec::new();
    if let Some(pattern) = &filter.args {
        parts.push(search(pattern, &call.input));
    }
    if let Some(pattern) = &filter.stdin {
        parts.push(call.stdin.as_ref().and_then(|stdin| search(pattern, stdin)));
    }
    if filter.input.is_some() || !filter.fields.is_empty() {
        let input: Value = serde_json::from_str(&call.input).ok()?;
        parts.extend(filter.input.iter().map(|wanted| Some(pack::includes(&input, wanted))));
        for (path, pattern) in &filter.fields {
            parts.push(path.find(&input).map_or(Some(false), |value| search(pattern, &as_text(value))));
        }
    }
    if let Some((path, expected)) = &filter.unless {
        let input: Value = serde_json::from_str(&call.input).ok()?;
        parts.push(match path.find(&input) {
            Some(value) => is_as_expected(value, expected).map(|is_expected| !is_expected),
            None => Some(true),
        });
    }
    if parts.contains(&Some(false)) {
        return Some(false);
    }
    parts.iter().all(Option::is_some).then_some(true)
}

fn is_as_expected(value: &Value, expected: &Expected) -> Option<bool> {
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    match expected {
        Expected::Type(name) => Some(*name == kind),
        Expected::Matches(pattern) => search(pattern, &as_text(value)),
        Expected::OneOf(values) => Some(values.contains(&as_text(value))),
    }
}

fn search(pattern: &Pattern, text: &str) -> Option<bool> {
    pattern.regex.is_match(text).ok()
}

/// Gives text unchanged, null as an empty text, and anything else as JSON.
pub fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
