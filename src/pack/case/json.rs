//! The parts of a check that are about JSON: schemas, paths and expected values.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use crate::text;

/// A JSON Schema that refers to nothing outside itself.
#[derive(Debug, Clone, Serialize)]
pub struct Schema {
    document: Value,
    #[serde(skip)]
    pub validator: Arc<jsonschema::Validator>,
}

impl Schema {
    pub fn new(document: Value) -> Result<Schema, String> {
        if document.as_object().is_none_or(serde_json::Map::is_empty) {
            return Err("the schema must be a mapping with at least one keyword".to_owned());
        }
        if let Some((key, meant)) = misspelt_keyword(&document) {
            return Err(format!("the schema would ignore `{key}`, which looks like a typo of `{meant}`"));
        }
        let validator = jsonschema::options().offline().should_validate_formats(true).build(&document);
        let validator = validator.map_err(|cause| {
            format!("this schema cannot be used: {}", text::one_line(&cause.to_string(), 240))
        })?;
        Ok(Schema { document, validator: Arc::new(validator) })
    }
}

/// A schema ignores the keywords that it does not know, so with a typo in one it would accept everything.
fn misspelt_keyword(schema: &Value) -> Option<(&str, &'static str)> {
    const KEYWORDS: &str = "type enum const required properties patternProperties additionalProperties \
        minProperties maxProperties items prefixItems uniqueItems minItems maxItems contains minimum maximum \
        exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength pattern format allOf anyOf oneOf $ref";
    let fields = match schema {
        Value::Array(schemas) => return schemas.iter().find_map(misspelt_keyword),
        schema => schema.as_object()?,
    };
    fields.iter().find_map(|(key, value)| match &**key {
        "properties" | "patternProperties" | "$defs" | "definitions" => {
            value.as_object()?.values().find_map(misspelt_keyword)
        }
        "items"
        | "prefixItems"
        | "contains"
        | "additionalProperties"
        | "allOf"
        | "anyOf"
        | "oneOf"
        | "not"
        | "if"
        | "then"
        | "else" => misspelt_keyword(value),
        key => {
            let meant = text::near_miss(key, KEYWORDS.split_whitespace())?;
            (meant != key).then_some((key, meant))
        }
    })
}

/// The path of one value in a JSON document: `$.rows[0].total`, `rows[-1]["a.b"]`, or the pointer `/rows/0`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct JsonPath {
    pub text: String,
    /// Keys, or positions where the value is a list.
    pub steps: Vec<String>,
}

impl JsonPath {
    pub fn new(written: &str) -> Result<JsonPath, String> {
        let text = written.trim();
        let steps = match text.strip_prefix('/') {
            Some(pointer) => {
                Some(pointer.split('/').map(|step| step.replace("~1", "/").replace("~0", "~")).collect())
            }
            None => steps(text),
        };
        let steps = steps.ok_or_else(|| {
            format!("`{text}` is not the path of one value, such as `$.rows[0].total` or `$[\"a key\"]`")
        })?;
        Ok(JsonPath { text: text.to_owned(), steps })
    }

    pub fn find<'a>(&self, document: &'a Value) -> Option<&'a Value> {
        self.steps.iter().try_fold(document, |parent, step| JsonPath::child(parent, step))
    }

    /// A negative position counts from the end.
    pub fn child<'a>(parent: &'a Value, step: &str) -> Option<&'a Value> {
        let Value::Array(items) = parent else { return parent.get(step) };
        match step.strip_prefix('-') {
            Some(back) => items.get(items.len().checked_sub(back.parse().ok()?)?),
            None => items.get(step.parse::<usize>().ok()?),
        }
    }
}

/// Whether `found` has all that `wanted` has. Only objects may have more.
pub fn includes(found: &Value, wanted: &Value) -> bool {
    match (found, wanted) {
        (Value::Object(found), Value::Object(wanted)) => {
            wanted.iter().all(|(key, wanted)| found.get(key).is_some_and(|found| includes(found, wanted)))
        }
        (Value::Array(found), Value::Array(wanted)) => {
            found.len() == wanted.len()
                && found.iter().zip(wanted).all(|(found, wanted)| includes(found, wanted))
        }
        // 7 and 7.0 are the same number.
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        _ => found == wanted,
    }
}

fn steps(path: &str) -> Option<Vec<String>> {
    let rooted = path.strip_prefix('$').filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']));
    let dotted = if path.starts_with(['.', '[']) { path.to_owned() } else { format!(".{path}") };
    let (mut rest, mut steps) = (rooted.unwrap_or(&dotted), Vec::new());
    while !rest.is_empty() {
        let (step, after) = if let Some(quoted) = rest.strip_prefix("[\"") {
            quoted.split_once("\"]")?
        } else if let Some(quoted) = rest.strip_prefix("['") {
            quoted.split_once("']")?
        } else if let Some(index) = rest.strip_prefix('[') {
            index.split_once(']').filter(|(index, _)| index.parse::<i64>().is_ok())?
        } else {
            let key = rest.strip_prefix('.')?;
            let (key, after) = key.split_at(key.find(['.', '[']).unwrap_or(key.len()));
            if key.is_empty() || key.contains(['*', ']', '(']) {
                return None;
            }
            (key, after)
        };
        steps.push(step.to_owned());
        rest = after;
    }
    Some(steps)
}

/// What must be at one place in a JSON document.
#[derive(Debug, Clone, Serialize)]
pub struct JsonValue {
    pub path: JsonPath,
    /// `None` asks only that something is there.
    pub equals: Option<Value>,
    /// How far each number may be from the one in `equals`.
    pub tolerance: f64,
}

impl JsonValue {
    pub fn new(path: &str, equals: Option<Value>, tolerance: Option<f64>) -> Result<JsonValue, String> {
        if tolerance.is_some_and(|tolerance| !tolerance.is_finite() || tolerance < 0.0) {
            return Err("`tolerance` must be a number, 0 or more".to_owned());
        }
        if tolerance.is_some() && !equals.as_ref().is_some_and(has_number) {
            return Err("`tolerance` needs a number in `equals`".to_owned());
        }
        Ok(JsonValue { path: JsonPath::new(path)?, equals, tolerance: tolerance.unwrap_or(0.0) })
    }
}

fn has_number(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_number),
        Value::Object(fields) => fields.values().any(has_number),
        _ => value.is_number(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_json_path_has_several_spellings() {
        for path in ["$.a[0].b", "a[0].b", ".a.0.b", "$['a'][0][\"b\"]", "/a/0/b"] {
            assert_eq!(JsonPath::new(path).unwrap().steps, ["a", "0", "b"], "{path}");
        }
        assert_eq!(JsonPath::new("$ref").unwrap().steps, ["$ref"]);
        for path in ["", "$..a", "a[*]", "a.*", "a[?(@.b)]", "a[0", "a[0]b", "a.length()"] {
            assert!(JsonPath::new(path).is_err(), "{path}");
        }
    }

    #[test]
    fn only_an_object_may_have_more_than_is_wanted() {
        for (found, wanted, expected) in [
            (json!({"a": 1, "b": 2}), json!({"a": 1}), true),
            (json!({"a": 1}), json!({"a": 1, "b": 2}), false),
            (json!([{"a": 1, "b": 2}]), json!([{"a": 1}]), true),
            (json!([1, 2]), json!([1]), false),
            (json!(7), json!(7.0), true),
            (json!("7"), json!(7), false),
        ] {
            assert_eq!(includes(&found, &wanted), expected, "{found} {wanted}");
        }
    }

    #[test]
    fn a_typo_in_a_keyword_is_found_but_a_property_may_have_any_name() {
        for (schema, expected) in [
            (json!({"type": "object", "required": ["a"]}), None),
            (json!({"requierd": ["a"]}), Some(("requierd", "required"))),
            (json!({"properties": {"requierd": {"type": "string"}}}), None),
            (json!({"anyOf": [{"items": {"minimun": 1}}]}), Some(("minimun", "minimum"))),
        ] {
            assert_eq!(misspelt_keyword(&schema), expected, "{schema}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn quoted_keys_come_back_as_they_were(keys in prop::collection::vec(r"[a-c.\[*é $']{0,4}", 0..4)) {
            let steps: Vec<String> = keys.iter().map(|key| format!("[\"{key}\"]")).collect();
            prop_assert_eq!(JsonPath::new(&format!("${}", steps.concat())).unwrap().steps, keys);
        }
    }
}
