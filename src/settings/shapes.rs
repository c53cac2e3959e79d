//! Finds a setting with the wrong shape, such as a mapping instead of a list, and shows the right shape.
//!
//! The YAML reader knows only types, so it cannot give an example. Its messages are enough for numbers
//! and booleans, so those settings are not listed here.

use crate::diagnostic::Source;
use crate::yaml::Node;

#[derive(Clone, Copy)]
enum Shape {
    OneValue,
    ListOfNames,
    Mapping,
    ListOfMappings,
}

/// Each key, with a dot between nested keys, its shape, and how to write it.
#[rustfmt::skip]
const SHAPES: [(&str, Shape, &str); 21] = [
    ("harness", Shape::OneValue, "`harness: claude`; give the model in the separate key `model`"),
    ("model", Shape::OneValue, "`model: sonnet`; to try several models, use `skillgate compare models`"),
    ("reasoning_effort", Shape::OneValue, "`reasoning_effort: low`"),
    ("sandbox", Shape::OneValue, "`sandbox: auto`; the other values are on and off"),
    ("activation", Shape::OneValue, "`activation: forced`"),
    ("command", Shape::OneValue, "`command: 'python3 agent.py --fast'`, as one line in quotes"),
    ("command_version", Shape::OneValue, "`command_version: v2`"),
    ("user_harness", Shape::OneValue, "`user_harness: claude`"),
    ("user_model", Shape::OneValue, "`user_model: haiku`"),
    ("plugin", Shape::OneValue, "`plugin: true`; the other values are false and auto"),
    ("env", Shape::ListOfNames, "`env: [GH_TOKEN]`; values go under `env` in a pack's cases.yaml"),
    ("ignore_keys", Shape::ListOfNames, "`ignore_keys: [owner, ticket]`"),
    ("budgets", Shape::Mapping, "`budgets: {tokens_total: 50000, max_steps: 30}`"),
    ("judge", Shape::Mapping, "`judge: {min_confidence: 0.6}`; to select a judge, run `skillgate judge provider set ID`"),
    ("judge.on_unsure", Shape::OneValue, "`on_unsure: not_scored`"),
    ("judge.on_fail", Shape::Mapping, "`on_fail: {no_grader_text: warn}`, with the id of a built-in question"),
    ("judge.extra_questions", Shape::ListOfMappings, "`extra_questions: [{id: polite, ask: 'Is the answer polite?'}]`"),
    ("lint", Shape::Mapping, "`lint: {max_skill_lines: 200}`"),
    ("lint.rules", Shape::Mapping, "`rules: {no-when-not: off}`"),
    ("lint.risky_effects", Shape::ListOfNames, "`risky_effects: [changes_within, tool_called]`"),
    ("lint.destructive_effects", Shape::ListOfNames, "`destructive_effects: [changes_within, tool_called]`"),
];

impl Shape {
    fn name(self) -> &'static str {
        match self {
            Shape::OneValue => "one value",
            Shape::ListOfNames => "a list of names",
            Shape::Mapping => "a mapping",
            Shape::ListOfMappings => "a list of mappings",
        }
    }

    /// The part of `value` that does not have this shape. An empty value fits every shape.
    fn wrong_part(self, value: &Node) -> Option<&Node> {
        let is_scalar = |node: &Node| node.is_null() || node.text().is_some();
        let is_mapping = |node: &Node| node.is_null() || node.is_map();
        match self {
            Shape::OneValue => (!is_scalar(value)).then_some(value),
            Shape::Mapping => (!is_mapping(value)).then_some(value),
            Shape::ListOfNames => value.items().iter().find(|item| !is_scalar(item)),
            Shape::ListOfMappings => value.items().iter().find(|item| !is_mapping(item)),
        }
    }
}

/// Reports each setting that has the wrong shape, and returns the other settings.
pub fn without_wrong_shapes(source: &mut Source, settings: &Node) -> Node {
    let mut wrong_keys = Vec::new();
    for (key, shape, example) in SHAPES {
        let Some(value) = key.split('.').try_fold(settings, |node, name| node.get(name)) else { continue };
        let Some(wrong) = shape.wrong_part(value) else { continue };
        let message = format!("`{key}` must be {}", shape.name());
        source.error("wrong-type", &wrong.span, message, format!("write it like {example}"));
        wrong_keys.push(key);
    }
    // A nested key is not removed here. `Source::finish` drops the reader's second error at the same place.
    settings.split(&wrong_keys).1
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Settings;

    /// Each error in a settings file, as "message; fix".
    fn errors(text: &str) -> Vec<String> {
        let mut source = Source::new("skillgate.yaml", text);
        let node = crate::yaml::parse(&mut source, 0..text.len()).unwrap();
        Settings::read(&mut source, &node);
        source.finish().iter().map(|error| format!("{}; {}", error.message, error.fix)).collect()
    }

    #[test]
    fn a_wrong_shape_gives_one_error_with_an_example() {
        for (text, expected) in [
            ("env: {A: b}", "`env` must be a list of names; write it like `env: [GH_TOKEN]`"),
            ("env: [A, {B: c}]", "`env` must be a list of names"),
            ("harness: {claude: {model: x}}", "`harness` must be one value; write it like `harness: claude`"),
            ("command: [python3, a.py]", "`command` must be one value"),
            ("judge: jev", "`judge` must be a mapping"),
            ("budgets: [30]", "`budgets` must be a mapping"),
            (
                "lint: {rules: [no-when]}",
                "`lint.rules` must be a mapping; write it like `rules: {no-when-not",
            ),
        ] {
            let found = errors(text);
            assert!(found.len() == 1 && found[0].starts_with(expected), "{text}: {found:?}");
        }
    }

    #[test]
    fn every_example_is_valid_and_so_is_an_empty_value() {
        for (key, _, example) in SHAPES {
            let name = key.rsplit('.').next().unwrap();
            for line in [example.split('`').nth(1).unwrap(), &format!("{name}:")] {
                let text = match key.split_once('.') {
                    Some((parent, _)) => format!("{parent}:\n  {line}"),
                    None => line.to_owned(),
                };
                assert_eq!(errors(&text), [""; 0], "{text}");
            }
        }
    }
}
