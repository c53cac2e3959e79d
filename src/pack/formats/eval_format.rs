//! Detects the format of an eval file from its keys.

use super::case_lists::{NEGATIVE_LISTS, POSITIVE_LISTS, PROMPTS, listed_cases};
use super::fields::Fields;
use crate::yaml::Node;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EvalFormat {
    /// skillgate's cases.yaml.
    Own,
    /// evals.json in any dialect, JSON Lines, a file of one case, or a trigger set.
    Evals,
    /// A suite of skillgate-ai.
    Suite,
    /// The cases of agent-skill-verifier.
    Verifier,
    /// Its skill-verification.yaml, which names a file of those.
    VerifierSettings,
    /// The tests of agent-skill-evals.
    SkillTests,
    /// A case folder of `claude plugin eval`, by its prompt.md or case.yaml.
    Plugin,
    /// waza's eval.yaml, which lists a file for each task.
    Waza,
    /// skill-up's eval.yaml, which lists a file for each case.
    SkillUp,
    /// One of the files that those two list.
    Listed,
}

/// Keys that only a case of our own format has.
const OWN: [&str; 6] = ["golden", "contains", "not_contains", "min_pages", "budgets", "trigger_mode"];
/// Keys that only a case of evals.json has.
const FOREIGN: [&str; 11] = [
    "must_not",
    "final_assertions",
    "question",
    "query",
    "expected_output",
    "expected_behavior",
    "expected_skill",
    "expectations",
    "ground_truth",
    "success_criteria",
    "rubric",
];

impl EvalFormat {
    /// `None` for a file that holds no cases. `own_name` says that it is called cases.yaml.
    pub fn of(node: &Node, own_name: bool) -> Option<EvalFormat> {
        if let Some(shape) = EvalFormat::of_listing(node) {
            return Some(shape);
        }
        let top = Fields::of(node);
        let cases =
            if node.is_map() { listed_cases(&mut top.clone()) } else { node.items().iter().collect() };
        let any = |keys: &[&str]| cases.iter().any(|case| Fields::of(case).has(keys));
        let any_within = |outer: &str, keys: &[&str]| {
            cases.iter().any(|case| case.get(outer).is_some_and(|inner| Fields::of(inner).has(keys)))
        };
        let listed = node.get("cases").is_some();
        let has_schema = node.get("schema").is_some();
        let grouped = POSITIVE_LISTS.iter().chain(&NEGATIVE_LISTS).any(|key| top.has_list(key));
        let has_prompts = any(&PROMPTS) || grouped || top.has(&PROMPTS);
        let is_suite = top.has(&["suite"]) || any(&["scorers", "expect_skill"]);
        Some(if (has_schema || (listed && any(&OWN))) && (own_name || (listed && !any(&FOREIGN))) {
            EvalFormat::Own
        } else if top.has(&["from_pack"]) || (top.has(&["tasks"]) && is_suite && has_prompts) {
            EvalFormat::Suite
        } else if node.get("evaluation").and_then(|evaluation| evaluation.get("cases")?.text()).is_some() {
            EvalFormat::VerifierSettings
        } else if any(&["expectedStatus"]) && any_within("input", &["question"]) {
            EvalFormat::Verifier
        } else if any_within("vars", &["should", "should_not"])
            || (top.has(&["tests"]) && any(&["expect"]) && any(&["prompt"]))
        {
            EvalFormat::SkillTests
        } else if own_name && !any(&FOREIGN) && (listed || !has_prompts) {
            EvalFormat::Own
        } else if has_prompts || any(&FOREIGN) || any(&["should_trigger", "assertions", "assert", "turns"]) {
            EvalFormat::Evals
        } else {
            return None;
        })
    }

    fn of_listing(node: &Node) -> Option<EvalFormat> {
        let top = Fields::of(node);
        let is_path = |item: &Node| {
            item.text().is_some_and(|path| [".yaml", ".yml", "*"].iter().any(|end| path.ends_with(end)))
        };
        let lists_paths = |list: Option<&Node>| list.is_some_and(|list| list.items().iter().any(is_path));
        let is_waza = top.has(&["skill", "graders", "metrics"]);
        let has_within =
            |key, names: &[&str]| node.get(key).is_some_and(|inner| Fields::of(inner).has(names));
        let has_prompt_within =
            has_within("inputs", &["prompt", "prompt_file"]) || has_within("input", &["prompt", "turns"]);
        if is_waza && (lists_paths(node.get("tasks")) || top.has(&["tasks_from"])) {
            Some(EvalFormat::Waza)
        } else if lists_paths(node.get("cases").and_then(|cases| cases.get("files"))) {
            Some(EvalFormat::SkillUp)
        } else if has_prompt_within && !top.has(&PROMPTS[..4]) && listed_cases(&mut top.clone()).is_empty() {
            Some(EvalFormat::Listed)
        } else {
            None
        }
    }

    /// Whether a file of this shape holds cases of its own, and so should not be empty.
    pub fn holds_cases(self) -> bool {
        !matches!(
            self,
            EvalFormat::Own | EvalFormat::VerifierSettings | EvalFormat::Waza | EvalFormat::SkillUp
        )
    }

    /// Whether no file of a skill's own data could have this shape.
    pub fn is_only_for_evals(self) -> bool {
        !matches!(self, EvalFormat::Own | EvalFormat::Evals | EvalFormat::Listed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_format_is_detected_from_its_keys() {
        for (text, expected) in [
            ("cases: [{id: a, prompt: b, contains: c}]", Some(EvalFormat::Own)),
            ("evals: [{prompt: b, expected_output: c}]", Some(EvalFormat::Evals)),
            ("[{query: b, should_trigger: true}]", Some(EvalFormat::Evals)),
            ("{suite: a, tasks: [{prompt: b}]}", Some(EvalFormat::Suite)),
            ("[{input: {question: b}, expectedStatus: answered}]", Some(EvalFormat::Verifier)),
            ("[{vars: {prompt: b, should: []}}]", Some(EvalFormat::SkillTests)),
            ("{skill: a, tasks: ['tasks/*.yaml']}", Some(EvalFormat::Waza)),
            ("cases: {files: [a.yaml]}", Some(EvalFormat::SkillUp)),
            ("{id: a, inputs: {prompt: b}}", Some(EvalFormat::Listed)),
            ("{name: a, version: 1}", None),
        ] {
            let node = crate::yaml::parse_yaml(&mut crate::diagnostic::Source::new("", text)).unwrap();
            assert_eq!(EvalFormat::of(&node, false), expected, "{text}");
        }
    }
}
