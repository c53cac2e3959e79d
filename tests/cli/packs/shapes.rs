//! A key of cases.yaml whose value has the wrong shape gets an error with an example of the right shape.

use super::{ONE_CASE, check, demo};

/// Asserts that the pack is refused, and that the fix of some error has this example.
#[track_caller]
fn assert_shows(cases: &str, example: &str) {
    let output = check(&demo(cases)).exits(2).json();
    let diagnostics = output["error"]["diagnostics"].as_array().unwrap();
    let errors = diagnostics.iter().filter(|diagnostic| diagnostic["severity"] == "error");
    let fixes: Vec<&str> = errors.map(|error| error["fix"].as_str().unwrap()).collect();
    assert!(fixes.iter().any(|fix| fix.contains(example)), "{cases}\nwants {example}\n{fixes:#?}");
}

#[test]
fn a_wrong_shape_on_a_case_is_shown_the_right_one() {
    for (written, example) in [
        ("env: [A=b]", "{GH_HOST: forge.test"),
        ("env: {A: [b]}", "`env: {GH_HOST: forge.test"),
        ("golden: evals/goldens/a.txt", "`golden: {path: "),
        ("input: [a.csv]", "`input: {files: [{src: "),
        ("input: {files: {a.csv: b.csv}}", "`{src: evals/fixtures/a.csv, dest: a.csv}`"),
        ("input: {files: [[a]]}", "`files: [{src: "),
        ("checks: [contains]", "`contains: {text: "),
        ("checks: [{contains: a, in: b.txt}]", "`contains: {text: EUR, in: output/a.txt}`"),
        ("checks: [{type: contains, value: a}]", "`checks: [{contains: EUR}"),
        ("checks:\n      - tool_order:\n          - read\n          - write", "`tool_order: {calls: ["),
        ("checks: [{json_schema: {type: object}}]", "`json_schema: {schema: {"),
        ("checks: [{not: {files_match: a}}]", "`files_match: {glob: "),
        ("preconditions: a.txt", "`preconditions: [{file_exists: "),
        ("mocks: {gh: [{stdout: a}]}", "`mocks: {commands: {gh: ["),
        ("mocks: {commands: {gh: hello}}", "`commands: {gh: [{args: "),
        ("mocks: {mcp: {tracker: [a]}}", "`mcp: {tracker: {get_issue: ["),
        ("services: [api]", "`services: {api: {run: "),
        // The name of this service is also a key of a case.
        ("services: {timeout: python3 api.py}", "`services: {api: {run: "),
        ("turns: [{role: user, content: hi}]", "`turns: [Hello, {prompt: "),
        ("turns: [{prompt: hi, checks: [{tool_order: read}]}]", "`tool_order: {calls: ["),
        ("user: Be terse", "`user: {goal: "),
        ("budgets: 4000", "`budgets: {tokens_total: "),
        ("judge: {on_fail: warn}", "`on_fail: {result_quality: warn}`"),
        ("judge: {extra_questions: [Is it polite]}", "`extra_questions: [{id: "),
        ("requires: {git: 2}", "`requires: [git, python3]`"),
        ("assertions: [{text: a}]", "`assertions: [The reply"),
        ("expected: [a, b]", "`expected: A total"),
        ("timeout: 5m", "`timeout: 600`"),
        ("setup: [[git, init]]", "`setup: [git init"),
        ("activation: [forced]", "`activation: forced`"),
    ] {
        assert_shows(&format!("{ONE_CASE}    {written}\n"), example);
    }
}

#[test]
fn a_wrong_shape_at_the_top_is_shown_the_right_one() {
    for (written, example) in [
        ("input: [a.png]", "`input: {images: ["),
        ("judge: strict", "`judge: {min_confidence: "),
        ("model: [a, b]", "`model: sonnet`"),
        ("runs: many", "`runs: 3`"),
    ] {
        assert_shows(&format!("{written}\n{ONE_CASE}"), example);
    }
    assert_shows("schema: 1\ncases: [Say hello]", "`cases: [{id: ");
    assert_shows("schema: 1\ncases: {greets: {prompt: Say hello}}", "`cases: [{id: ");
}

#[test]
fn env_may_map_names_to_values() {
    let cases = "env: {A: b}\ncases: [{id: one, prompt: 'load; say $A$C', env: {C: d}, contains: bd}]";
    check(&demo(cases)).exits(0);
}

#[test]
fn a_word_with_a_value_is_not_read_as_that_word() {
    for keys in ["status: {draft: false}", "activation: {forced: no}"] {
        let cases = format!("cases: [{{id: a, prompt: load}}, {{id: b, prompt: say no, {keys}}}]");
        super::check(&super::demo(&cases)).exits(2).says("takes no value");
    }
}

#[test]
fn several_checks_in_one_mapping_are_told_to_be_a_list() {
    for checks in [" {contains: 3, foo: 1}", "\n    contains: a\n    file_exists: b"] {
        let project = super::demo(&format!("cases:\n- id: a\n  prompt: Hello\n  checks:{checks}\n"));
        let ran = super::check(&project).exits(2);
        ran.says("`checks` must be a list").says("Example: `checks: [{contains: EUR}");
    }
}
