//! Answers for a judge that is asked through a JSON schema.

use serde_json::Value;

pub const GOOD: [&str; 7] = [
    "Fully completed",
    "Correct",
    "Fully followed",
    "Fully supported",
    "Clear and complete",
    "Efficient",
    "yes",
];
pub const BAD: [&str; 7] = ["Not completed", "Incorrect", "Violated", "Unsupported", "Poor", "Looping", "no"];

/// For each question of a schema, the first of its options that is among `wanted`.
pub fn choose(schema: &Value, wanted: &[&str]) -> Value {
    let pick = |field: &Value| {
        field["enum"]
            .as_array()
            .unwrap()
            .iter()
            .find(|option| wanted.contains(&option.as_str().unwrap()))
            .cloned()
    };
    schema["properties"].as_object().unwrap().iter().map(|(id, field)| (id, pick(field).unwrap())).collect()
}
