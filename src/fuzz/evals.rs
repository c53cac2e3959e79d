//! Eval files in every format, as the loader and `lint` read them.
//!
//! No listed case may disappear without a diagnostic. Each case has a unique id, a prompt, no blank assertion,
//! and fixtures that stay in the workspace and do not reveal the answer. JSON reads as it does in serde_json.

use std::collections::HashSet;

use serde_json::Value;

use crate::diagnostic::{self, Source};
use crate::pack::{Case, Pack};
use crate::{files, lint, yaml};

const PACK: [(&str, &[u8]); 6] = [
    (
        "SKILL.md",
        b"---\nname: demo\ndescription: Greets a person. Use when asked for a greeting.\n---\nGreet.",
    ),
    (
        "skill-contract.json",
        br#"{"toolOrder": ["repo_search", "read_file"], "fixtureRoot": "evals/fixtures"}"#,
    ),
    ("scripts/a.sh", b"true"),
    ("evals/fixtures/a.txt", b"a"),
    ("evals/fixtures/app/b.txt", b"b"),
    ("evals/goldens/a.json", br#"{"type": "object"}"#),
];

pub fn check_yaml(bytes: &[u8]) {
    let meaning = yaml::edit::meaning(&mut Source::decode("", bytes)).unwrap_or_default();
    for path in ["evals/cases.yaml", "evals/evals.yaml"] {
        check_none_lost(&check(&[], path, bytes), &meaning);
    }
}

pub fn check_json(bytes: &[u8]) {
    let value = serde_json::from_slice::<Value>(bytes).ok();
    check_none_lost(&check(&[], "evals/evals.json", bytes), value.as_ref().unwrap_or(&Value::Null));

    // Our reader keeps positions and spellings, and must agree with serde_json on all else.
    let mut source = Source::decode("", bytes);
    let node = yaml::parse_json(&mut source);
    let only_ours = |code: &str| ["duplicate-key", "limit"].contains(&code);
    assert!(node.is_some() || source.has_errors());
    let only_we_refuse = source.faults().iter().any(|fault| only_ours(&fault.code));
    if let Some(value) = value
        && !only_we_refuse
    {
        assert_eq!(source.faults(), []);
        assert_eq!(node.unwrap().json(), value);
    }
}

/// Each file of a `claude plugin eval` folder.
pub fn check_plugin(bytes: &[u8]) {
    check(&[], "evals/a/prompt.md", bytes);
    for part in ["evals/a/case.yaml", "evals/a/graders/a.md"] {
        let pack = check(&[("evals/a/prompt.md", b"Greet Ada.")], part, bytes);
        assert_eq!(pack.cases.len(), 1);
    }
}

fn check(beside: &[(&str, &[u8])], path: &str, bytes: &[u8]) -> Pack {
    let read = |bytes: &[u8]| super::pack(&[&PACK, beside, &[(path, bytes)]].concat());
    let pack = read(bytes);
    super::check_faults(&pack, &lint::faults(&pack, &pack.settings).0);
    assert!(pack.eval_files.len() == 1 && pack.skill.files.get(path).is_none());
    let loads = !diagnostic::has_errors(&pack.diagnostics);
    if loads {
        let ids: HashSet<&str> = pack.cases.iter().map(|case| &*case.id).collect();
        assert_eq!(ids.len(), pack.cases.len());
        pack.cases.iter().for_each(|case| check_case(case, bytes));
    }
    if let Some(windows) = super::as_on_windows(bytes) {
        let other = read(&windows);
        assert_eq!(loads, !diagnostic::has_errors(&other.diagnostics));
        if loads {
            assert_eq!(super::places(&pack.diagnostics), super::places(&other.diagnostics));
            assert_eq!(
                pack.cases.iter().map(essentials).collect::<Vec<_>>(),
                other.cases.iter().map(essentials).collect::<Vec<_>>()
            );
        }
    }
    pack
}

fn check_case(case: &Case, file: &[u8]) {
    let is_plain = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    assert!(case.id.starts_with(char::is_alphanumeric) && case.id.chars().all(is_plain), "{}", case.id);
    assert!(!case.prompt.trim().is_empty() || case.draft || case.obstacle.is_some(), "{}", case.id);
    assert!(case.min_pass_rate.is_none_or(|rate| (0.0..=1.0).contains(&rate)) && case.timeout != Some(0));
    assert!(case.assertions.iter().all(|statement| !statement.trim().is_empty()), "{}", case.id);
    // Such a trial is stopped once the skill loads, so no check would run.
    assert!(!case.trigger_only || (case.checks.is_empty() && case.assertions.is_empty()), "{}", case.id);
    for (path, blob) in case.fixtures.iter() {
        assert!(!path.is_empty() && files::confine(path).as_deref() == Some(path), "{path}");
        let is_eval_file = file.len() > 1 && blob.read().unwrap() == file;
        assert!(!blob.path.ends_with("goldens/a.json") && !is_eval_file, "{path} gives the answer away");
    }
}

/// All that decides a case's verdict.
fn essentials(case: &Case) -> String {
    let Case { id, line, prompt, checks, preconditions, expected, assertions, .. } = case;
    let rules = (case.should_trigger, case.trigger_only, case.draft, &case.obstacle, case.timeout);
    let given = case.input_digest().unwrap();
    serde_json::to_string(&(id, line, prompt, checks, preconditions, expected, assertions, rules, given))
        .unwrap()
}

/// Whatever looks like a case in a list at the top is read as one, or there is a diagnostic.
fn check_none_lost(pack: &Pack, file: &Value) {
    let is_case = |item: &&Value| ["prompt", "query", "question"].iter().any(|key| item[key].is_string());
    let public = file
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| !["x-", "_", "$"].iter().any(|mark| key.starts_with(mark)));
    let lists = public.map(|(_, list)| list).chain([file]).filter_map(Value::as_array);
    let written = lists.flatten().filter(is_case).count();
    // That note says that nothing needs to change.
    let told = pack.diagnostics.iter().any(|fault| fault.code != "unused-key");
    assert!(told || pack.cases.len() >= written, "{written} cases became {}", pack.cases.len());
}
