//! Adds an example of the right shape to each error about a value of the wrong shape in cases.yaml.
//!
//! The YAML reader finds these errors, but it knows only types, such as "a mapping", and not what a key is for.

use std::collections::{HashMap, HashSet};

use super::checks::EMPTY_CHECK;
use crate::diagnostic::{Diagnostic, Source};
use crate::yaml::Node;

const FILE_EXAMPLE: &str = "cases: [{id: greets, prompt: Say hello, contains: hello}]";

/// Each example starts with its key. These are the keys at the top of the file, and those of a case or a turn.
const TOP_LEVEL: &[&str] = &[
    FILE_EXAMPLE,
    "activation: forced",
    "assertions: [The reply names the total.]",
    "budgets: {tokens_total: 40000, max_steps: 20}",
    "checks: [{contains: EUR}, {file_exists: output/a.txt}]",
    "command: ./my-agent",
    "command_version: v2",
    "confirm: 4",
    "contains: [EUR, USD]",
    "description: An invoice in two currencies.",
    "entry: python3 scripts/run.py",
    "env: {GH_HOST: forge.test}",
    "evidence_days: 7",
    "expected: A total for each currency.",
    "golden: {path: evals/goldens/a.json, output_path: output/a.json, match: json}",
    "harness: claude",
    "id: empty-input",
    "ignore_keys: [lane]",
    "input: {images: [evals/fixtures/screen.png]}",
    "jobs: 4",
    "judge: {min_confidence: 0.5}",
    "lint: {rules: {unused-key: error}}",
    "max_flaky_rate: 0.1",
    "max_spend_usd: 5",
    "max_tokens: 500000",
    "min_pages: 2",
    "min_pass_rate: 0.8",
    "mocks: {commands: {gh: [{args: '^pr list', stdout: none}]}}",
    "model: sonnet",
    "network: true",
    "not_contains: [NaN]",
    "output_optional: true",
    "plugin: auto",
    "plugin_hooks: true",
    "plugin_servers: true",
    "preconditions: [{file_exists: data.csv}]",
    "prompt: \"Fix this: the total is wrong.\"",
    "reasoning_effort: low",
    "requires: [git, python3]",
    "runs: 3",
    "sandbox: auto",
    "schema: 1",
    "seed: 7",
    "services: {api: {run: python3 evals/api.py, url_env: API_URL}}",
    "setup: [git init, {run: make, timeout: 60}]",
    "should_trigger: false",
    "skill: invoice-totals",
    "skills: [../house-style]",
    "status: draft",
    "strict_keys: true",
    "subagents: false",
    "tags: [smoke]",
    "threshold: 0.9",
    "time_limit: 3600",
    "timeout: 600",
    "trigger_mode: true",
    "turns: [Release version 2., {prompt: Go ahead., checks: [{contains: done}]}]",
    "user: {goal: Get version 2 published., max_turns: 6}",
    "user_harness: claude",
    "user_model: haiku",
];

/// A case's `input` usually has `files`, which the `input` at the top of the file does not accept.
const CASE_INPUT: &str = "input: {files: [{src: evals/fixtures/a.csv, dest: a.csv}]}";

const CHECKS: &[&str] = &[
    "any_of: [{contains: EUR}, {contains: USD}]",
    "changes_within: [output/]",
    "command: {run: python3 evals/verify.py, timeout: 60}",
    "contains: {text: EUR, in: output/a.txt}",
    "file_created: [output/a.txt]",
    "file_exists: [output/a.txt]",
    "file_unchanged: [data.csv]",
    "files_match: {glob: 'src/**/*.py', pattern: 'def main'}",
    "grounded: {status: answered, required_symbols: [main]}",
    "json_schema: {schema: {type: object, required: [total]}}",
    "json_value: {path: $.total, equals: 12.5}",
    "matches: {pattern: '^Total', flags: m}",
    "max_input_tokens: 40000",
    "max_output_tokens: 2000",
    "min_pages: 2",
    "mock_called: {name: gh, args: '^pr list'}",
    "not: {file_exists: output/a.tmp}",
    "not_contains: {text: NaN, in: output/a.txt}",
    "skill_loaded: [house-style]",
    "tool_called: {tool: shell, target: pytest}",
    "tool_order: {calls: [read, write]}",
];

const INPUT: &[&str] = &[
    "files: [{src: evals/fixtures/a.csv, dest: a.csv}]",
    "home: [{src: evals/fixtures/hosts.yml, dest: .config/gh/hosts.yml}]",
    "images: [evals/fixtures/screen.png]",
    "needs_upload: true",
];

const MOCKS: &[&str] = &[
    "commands: {gh: [{args: '^pr list', stdout: none}]}",
    "mcp: {tracker: {get_issue: [{input: {id: 7}, result: Done}]}}",
];

const JUDGE: &[&str] = &[
    "extra_questions: [{id: polite, type: predicate, ask: Is the reply polite?}]",
    "on_fail: {result_quality: warn}",
    "on_unsure: fail",
    "score_no_trigger: true",
];

/// The keys that a value may have.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Keys {
    File,
    Case,
    Check,
    Listed(&'static [&'static str]),
}

/// A value without examples for its own keys, such as a mapping whose keys the user chooses.
const OTHER: Keys = Keys::Listed(&[]);

impl Keys {
    fn example(self, key: &str) -> Option<&'static str> {
        if self == Keys::Case && key == "input" {
            return Some(CASE_INPUT);
        }
        let examples = match self {
            Keys::File | Keys::Case => TOP_LEVEL,
            Keys::Check => CHECKS,
            Keys::Listed(examples) => examples,
        };
        examples.iter().copied().find(|example| example.split(':').next() == Some(key))
    }

    /// The keys of the value under `key`.
    fn inside(self, key: &str) -> Keys {
        match (self, key) {
            (Keys::File, "cases") | (Keys::Case, "turns") => Keys::Case,
            (Keys::Case, "checks" | "preconditions") | (Keys::Check, "not" | "any_of") => Keys::Check,
            (Keys::File | Keys::Case, "input") => Keys::Listed(INPUT),
            (Keys::File | Keys::Case, "mocks") => Keys::Listed(MOCKS),
            (Keys::File | Keys::Case, "judge") => Keys::Listed(JUDGE),
            _ => OTHER,
        }
    }
}

/// Like [`Source::finish`], for the cases.yaml whose content is `file`.
pub fn finish_with_examples(source: Source, file: &Node) -> Vec<Diagnostic> {
    if !source.has_errors() {
        return source.finish();
    }
    let markers = Source::new("", source.text.clone());
    let mut diagnostics = source.finish();
    let lines = diagnostics.iter().filter(|error| is_about_shape(error)).map(|error| error.line).collect();
    let mut finder = Finder { markers, lines };
    finder.visit(file, Keys::File, FILE_EXAMPLE);

    // Where two values start at one position, the inner one is visited later and wins.
    let markers = finder.markers.faults().iter();
    let examples: HashMap<_, _> = markers.map(|marker| (position(marker), &marker.fix)).collect();
    for error in diagnostics.iter_mut().filter(|error| is_about_shape(error)) {
        if let Some(example) = examples.get(&position(error)) {
            let stop = if error.fix.ends_with(['.', '?']) { "" } else { "." };
            error.fix = format!("{}{stop} Example: `{example}`", error.fix);
        }
    }
    diagnostics
}

fn is_about_shape(error: &Diagnostic) -> bool {
    // The error about `env` has examples of its own, one for each of its shapes.
    let has_example = error.fix.contains("`env: ");
    let is_wrong_shape = ["wrong-type", "invalid"].contains(&&*error.code) || error.message == EMPTY_CHECK;
    is_wrong_shape && !has_example
}

fn position(diagnostic: &Diagnostic) -> (usize, usize, String) {
    (diagnostic.line, diagnostic.mark.start, diagnostic.text.clone())
}

/// A diagnostic does not keep its span. So a marker is reported for each value on a line with an error, with
/// the example as its fix, and the positions of errors and markers are compared.
struct Finder {
    markers: Source,
    lines: HashSet<usize>,
}

impl Finder {
    /// `example` is that of the nearest key above `node` that has one.
    fn visit(&mut self, node: &Node, keys: Keys, example: &str) {
        // A check may be written as its name alone, or with arguments beside its name.
        let first_key = node.entries().first().map_or(node, |(key, _)| key).text();
        let of_check = if keys == Keys::Check { first_key.and_then(|key| keys.example(key)) } else { None };
        self.mark(node, of_check.unwrap_or(example));
        for (key, value) in node.entries() {
            let name = key.text().unwrap_or_default();
            let example = keys.example(name).unwrap_or(example);
            self.mark(key, example);
            self.visit(value, keys.inside(name), example);
            // Several checks in one mapping need the example of the list, and not that of the first check.
            let is_list_of_checks = keys.inside(name) == Keys::Check && name != "not";
            if is_list_of_checks && value.entries().len() > 1 {
                self.mark(value, example);
            }
        }
        if !node.is_map() && node.text().is_none() {
            for item in node.items() {
                self.visit(item, keys, example);
            }
        }
    }

    fn mark(&mut self, node: &Node, example: &str) {
        if self.lines.contains(&self.markers.line(node.span.start)) {
            self.markers.error("wrong-type", &node.span, "", example);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pack::written;
    use crate::settings::Settings;
    use crate::yaml;

    fn keys_at(pointer: &str) -> Vec<String> {
        written::schema().pointer(pointer).unwrap().as_object().unwrap().keys().cloned().collect()
    }

    #[test]
    fn every_key_of_the_file_and_of_a_case_has_an_example() {
        for pointer in ["/properties", "/$defs/Case/properties"] {
            for key in keys_at(pointer) {
                assert!(Keys::Case.example(&key).is_some(), "{key}");
            }
        }
    }

    #[test]
    fn every_example_has_the_right_shape() {
        let mut files = Vec::new();
        for key in keys_at("/properties") {
            files.push(Keys::File.example(&key).unwrap().to_owned());
        }
        for key in keys_at("/$defs/Case/properties") {
            files.push(format!("cases:\n- {}", Keys::Case.example(&key).unwrap()));
        }
        for (key, examples) in [("checks", CHECKS), ("input", INPUT), ("mocks", MOCKS), ("judge", JUDGE)] {
            files.extend(examples.iter().map(|example| format!("cases:\n- {key}:\n    {example}")));
        }
        for text in files {
            let mut source = Source::new("cases.yaml", text.clone());
            let (own, rest) = yaml::parse_yaml(&mut source).unwrap().split(&written::OWN_KEYS);
            yaml::read::<written::CasesFile>(&mut source, &own).unwrap();
            Settings::read(&mut source, &rest);
            assert_eq!(source.finish(), [], "{text}");
        }
    }
}
