//! Checks of a file or an answer that is JSON.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Number, Value};

use super::canonical_json;
use super::context::TargetContent;
use super::observation::{Observation, Truth};
use super::search::SearchText;
use crate::pack::{CheckTarget, JsonPath, JsonValue, Schema};
use crate::{diff, text};

static FENCED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?ms)^[ \t]*```([\w-]*)[ \t]*\n(.*?)^[ \t]*```[ \t]*$").expect("the pattern is valid")
});

pub struct Document<'a> {
    pub label: &'a str,
    pub value: Value,
    /// What the answer says around its JSON.
    pub prose: String,
}

impl<'a> Document<'a> {
    pub fn parse(target: &CheckTarget, reading: &TargetContent<'a>) -> Result<Document<'a>, Observation> {
        let (label, whole) = (reading.label, SearchText::new(reading).text);
        let (json, prose) = json_and_prose(target, &whole);
        let json = json.trim_start_matches('\u{feff}');
        // `serde_json` accepts a repeated key, so `canonical_json` reads the text first.
        match canonical_json::of(json).and_then(|_| serde_json::from_str(json)) {
            Ok(value) => Ok(Document { label, value, prose }),
            Err(cause) => Err(Observation::broken(format!("{label} is not valid JSON: {cause}"))
                .detail(diff::excerpt(label, &whole))),
        }
    }
}

/// A file must be JSON and nothing else. An answer may also hold it as its one JSON code block.
pub fn json_and_prose(target: &CheckTarget, whole: &str) -> (String, String) {
    let blocks =
        FENCED.captures_iter(whole).filter(|block| ["", "json"].contains(&&*block[1].to_lowercase()));
    match &blocks.take(2).collect::<Vec<_>>()[..] {
        [block] if *target == CheckTarget::Answer => (block[2].to_owned(), whole.replace(&block[0], "")),
        _ => (whole.to_owned(), String::new()),
    }
}

fn shown(value: &Value) -> String {
    text::shorten(&value.to_string(), 240).into_owned()
}

pub fn schema(Document { label, value, .. }: &Document, schema: &Schema) -> Observation {
    let errors = schema.validator.iter_errors(value).take(1000);
    let errors = errors.map(|error| {
        let place = error.instance_path().to_string();
        let place = if place.is_empty() { "the top level" } else { &place };
        format!("at {place}: {}", text::shorten(&error.to_string(), 240))
    });
    match &errors.collect::<Vec<_>>()[..] {
        [] => Observation::new(Truth::Holds, format!("{label} matches the schema")).detail(shown(value)),
        errors => Observation::new(Truth::Fails, format!("{label} does not match the schema")).list(errors),
    }
}

pub fn value(Document { label, value, .. }: &Document, wanted: &JsonValue) -> Observation {
    let path = &wanted.path.text;
    let mut found = value;
    for step in &wanted.path.steps {
        let Some(next) = JsonPath::child(found, step) else {
            // `not` with `equals` still expects a value at the path, so a missing value fails it too.
            let truth = if wanted.equals.is_some() { Truth::Broken } else { Truth::Fails };
            return Observation::new(truth, format!("{label} has nothing at {path}"))
                .detail(format!("there is no `{step}` in {}", shown(found)));
        };
        found = next;
    }
    let Some(expected) = &wanted.equals else {
        return Observation::new(Truth::Holds, format!("{label} has a value at {path}")).detail(shown(found));
    };
    let within = if wanted.tolerance > 0.0 { format!(" ± {}", wanted.tolerance) } else { String::new() };
    let (truth, goal) = (compare(found, expected, wanted.tolerance), format!("{}{within}", shown(expected)));
    let message = match truth {
        Truth::Holds => format!("{path} in {label} is {goal}"),
        Truth::Unknown => format!("{path} in {label} has too many digits to compare; add a `tolerance`"),
        _ => format!("{path} in {label} is not {goal}"),
    };
    Observation::new(truth, message).detail(format!("it is {}", shown(found)))
}

fn compare(found: &Value, expected: &Value, tolerance: f64) -> Truth {
    let parts = match (found, expected) {
        (Value::Number(a), Value::Number(b)) => return compare_numbers(a, b, tolerance),
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).map(|(a, b)| compare(a, b, tolerance)).max()
        }
        (Value::Object(a), Value::Object(b)) if a.len() == b.len() => {
            b.iter().map(|(key, b)| a.get(key).map_or(Truth::Fails, |a| compare(a, b, tolerance))).max()
        }
        _ => return Truth::of(found == expected),
    };
    parts.unwrap_or(Truth::Holds)
}

fn compare_numbers(a: &Number, b: &Number, tolerance: f64) -> Truth {
    /// From here on, a float cannot tell one whole number from the next.
    const EXACT: f64 = 9_007_199_254_740_992.0;
    if let (Some(a), Some(b)) = (a.as_i128(), b.as_i128()) {
        return Truth::of(a.abs_diff(b) as f64 <= tolerance);
    }
    let Some((a, b)) = a.as_f64().zip(b.as_f64()) else { return Truth::Unknown };
    // As floats, 1.1 and 1.0 are a little over 0.1 apart.
    let rounding = if tolerance > 0.0 { a.abs().max(b.abs()) * f64::EPSILON } else { 0.0 };
    match Truth::of((a - b).abs() <= tolerance + rounding) {
        Truth::Holds if tolerance == 0.0 && a.abs() >= EXACT => Truth::Unknown,
        truth => truth,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_compared_within_the_tolerance() {
        for (found, expected, tolerance, truth) in [
            ("1.1", "1.0", 0.1, Truth::Holds),
            ("1.2", "1.0", 0.1, Truth::Fails),
            ("2", "2.0", 0.0, Truth::Holds),
            ("9007199254740993", "9007199254740992", 0.0, Truth::Fails),
            ("1e20", "1e20", 0.0, Truth::Unknown),
            ("\"7\"", "7", 0.0, Truth::Fails),
            ("[1, 2.04]", "[1, 2]", 0.05, Truth::Holds),
            ("[1, 2]", "[1]", 0.0, Truth::Fails),
            (r#"{"a": 1}"#, r#"{"b": 1}"#, 0.0, Truth::Fails),
        ] {
            let [a, b] = [found, expected].map(|text| serde_json::from_str::<Value>(text).unwrap());
            assert_eq!(compare(&a, &b, tolerance), truth, "{found} and {expected}");
        }
    }
}
