//! Reads YAML into typed values, and reports every error in a file, not only the first.
//!
//! Text is parsed to a tree of [`Node`]s that keeps each scalar as it was written, so `1.10` and
//! `no` stay text where text is wanted. [`read`] then fills a serde type from the tree.

pub mod edit;
mod json;
mod limits;
mod node;
mod parse;
mod reader;
mod spanned;

use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;

use crate::diagnostic::Source;

pub use json::{parse_json, parse_jsonc};
pub use limits::{MAX_VALUES, OVER_MAX_VALUES, json_value_past_limit};
pub use node::{Node, flag};
pub use parse::{parse, parse_with_literals, parse_yaml};
pub use reader::{read, strict};
pub use spanned::Spanned;

/// Reads a whole file. What is wrong with it is reported to `source`.
pub fn load<T: DeserializeOwned>(source: &mut Source) -> Option<T> {
    let node = parse_yaml(source)?;
    read(source, &node)
}

/// The JSON Schema of a type that [`read`] fills, with the same rules: a single item counts as a
/// list of one, and null as an empty list.
pub fn schema<T: JsonSchema>() -> Schema {
    use schemars::transform::Transform;
    let mut schema = schemars::schema_for!(T);
    let mut loosen = |schema: &mut Schema| {
        if let Some(item) = schema.get("items").cloned()
            && schema.get("type").is_some()
        {
            schema.remove("type");
            let list = serde_json::json!([{"type": ["array", "null"]}, item]);
            schema.insert("anyOf".to_owned(), list);
        }
    };
    schemars::transform::RecursiveTransform(&mut loosen).transform(&mut schema);
    schema
}

/// Lets a schema accept plain text too, for a type that may be written as its one main field.
pub fn or_text(schema: &mut Schema) {
    schema.insert("type".to_owned(), serde_json::json!(["object", "string", "number"]));
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[derive(Debug, Default, Deserialize)]
    #[serde(default)]
    struct Sample {
        contains: Vec<Spanned<String>>,
        flag: Option<bool>,
        number: Option<u64>,
        items: Vec<Sample>,
    }

    fn load_sample(text: &str) -> (Option<Sample>, Vec<(usize, String)>) {
        let mut source = Source::new("sample.yaml", text);
        let sample = load(&mut source);
        (sample, source.finish().into_iter().map(|error| (error.line, error.code)).collect())
    }

    #[test]
    fn scalars_stay_as_they_were_written() {
        let (sample, errors) = load_sample("contains: [1.10, no, 007]\nflag: off\nnumber: 40_000");
        let sample = sample.unwrap();
        assert_eq!(
            sample.contains.iter().map(|text| text.as_str()).collect::<Vec<_>>(),
            ["1.10", "no", "007"]
        );
        assert_eq!((sample.flag, sample.number, errors), (Some(false), Some(40_000), vec![]));
    }

    #[test]
    fn every_error_is_reported_with_its_line() {
        let (_, errors) = load_sample("contians: x\nflag: maybe\nnumber: [1]\nowner: me\nflag: true\n");
        let codes = ["misspelt-key", "wrong-type", "wrong-type", "unknown-key", "duplicate-key"];
        assert_eq!(errors, (1..).zip(codes.map(String::from)).collect::<Vec<_>>());
    }

    #[test]
    fn anchors_and_merge_keys_work() {
        let (sample, errors) =
            load_sample("items:\n- &base {flag: yes, number: 1}\n- {number: 2, <<: *base}\n");
        let merged = &sample.unwrap().items[1];
        assert_eq!((merged.flag, merged.number, errors), (Some(true), Some(2), vec![]));
    }

    #[test]
    fn keys_within_keys_take_no_more_room_than_their_text() {
        let text = format!("{}a{}", "{".repeat(60), "}".repeat(60));
        assert!(edit::meaning(&mut Source::new("", text)).unwrap().to_string().len() < 500);
    }

    #[test]
    fn bombs_and_deep_nesting_are_refused() {
        let levels = (1..10).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)));
        let bomb = format!("a0: &a0 x\n{}", levels.collect::<String>());
        let chain = (1..100).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1));
        let chain = format!("a0: &a0 x\n{}", chain.collect::<String>());
        for text in [bomb, chain, format!("{}{}", "[".repeat(65), "]".repeat(65))] {
            let (sample, errors) = load_sample(&text);
            assert!(sample.is_none() && errors[0].1 == "limit", "{errors:?}");
        }
    }
}
