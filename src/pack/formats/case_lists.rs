//! Finds the lists of cases in a file, under the names that other tools give them.

use super::fields::Fields;
use crate::yaml::Node;

/// The steps of `expects` share one session in their own runner.
pub const STEPS: &str = "expects";
pub const CASE_LISTS: [&str; 10] = [
    "evals",
    "cases",
    "test_cases",
    "tests",
    "scenarios",
    "tasks",
    "queries",
    "trigger_evals",
    "evaluations",
    STEPS,
];
pub const POSITIVE_LISTS: [&str; 4] = ["should_trigger", "should_trigger_prompts", "positive", "positives"];
pub const NEGATIVE_LISTS: [&str; 6] = [
    "should_not_trigger",
    "should_not_trigger_prompts",
    "negative",
    "negatives",
    "near_neighbor",
    "near_misses",
];
pub const PROMPTS: [&str; 5] = ["prompt", "question", "query", "task", "input"];

/// The keys of a file's lists that hold something like cases.
pub fn lists_of_prompts(file: &Node) -> impl Iterator<Item = &Node> {
    file.entries().iter().filter(|(_, list)| has_prompts(list)).map(|(key, _)| key)
}

pub fn has_prompts(list: &Node) -> bool {
    !list.is_map() && list.items().iter().any(|item| Fields::of(item).has(&PROMPTS))
}

/// The cases in a file's lists. A list may be a mapping from names to cases.
pub fn listed_cases<'n>(top: &mut Fields<'n>) -> Vec<&'n Node> {
    let unpack = |item: &'n Node| {
        let inner: Vec<&Node> = item.entries().iter().map(|(_, case)| case).collect();
        let is_case = |node: &Node| Fields::of(node).has(&PROMPTS);
        let is_map_of_cases =
            inner.iter().any(|node| is_case(node)) && inner.iter().all(|node| node.is_map());
        if is_map_of_cases && !is_case(item) { inner } else { vec![item] }
    };
    let mut cases = Vec::new();
    for list in top.all(&CASE_LISTS).into_iter().filter(|list| !list.is_empty()) {
        if list.value.is_map() {
            cases.extend(unpack(list.value));
        } else {
            cases.extend(list.value.items());
        }
    }
    cases
}
