//! The checks that code makes. A case's id starts with the outcome that it must have.

mod grounding;
mod preparation;
mod table;
mod triggering;

use serde_json::Value;

use crate::support::{Judge, Project, Ran, steady};

/// Checks skills/demo, and holds each case to the outcome that its id names.
#[track_caller]
pub fn ends_as_named(project: &Project, flags: &str) -> Ran {
    let ran = project.run(&format!("check skills/demo --json {flags}"));
    let run = ran.json();
    let tasks = run["tasks"].as_array().unwrap();
    assert!(!tasks.is_empty(), "{}", ran.stderr);
    for task in tasks {
        let id = task["id"].as_str().unwrap();
        let named = id.split('-').next().unwrap().replace("unscored", "not scored");
        assert_eq!(task["outcome"], named, "{id}: {:#}", task["trials"]);
    }
    ran
}

fn demo(cases: &str) -> Project {
    let project = Project::with_agent();
    project.pack("demo", cases);
    project
}

pub fn findings(run: &Value, case: usize) -> &Vec<Value> {
    run["tasks"][case]["trials"][0]["findings"].as_array().unwrap()
}

#[test]
fn triggering_is_observed_both_ways_whatever_else_a_case_checks() {
    let judge = Judge::lenient();
    let project = demo(
        r"
cases:
  - {id: passed-loads, prompt: load}
  - {id: passed-reads-the-file, prompt: tool read $SKILLGATE_SKILL_DIR/SKILL.md}
  - {id: passed-loads-late, prompt: tool shell ls; tool shell pwd; load}
  - {id: failed-never-loads, prompt: say hello}
  - {id: failed-only-lists-it, prompt: tool shell 'ls skills/demo/SKILL.md'}
  - {id: failed-right-answer-alone, prompt: say hello, contains: hello}
  - {id: failed-right-file-alone, prompt: echo hi > output/a.txt, golden: {output_path: output/a.txt}}
  - {id: passed-negative, prompt: test -f $SKILLGATE_SKILL_DIR/SKILL.md && say hi, should_trigger: false}
  - {id: failed-negative, prompt: load, should_trigger: false}
  - {id: unscored-negative-crash, prompt: exit 3, should_trigger: false}
",
    )
    .judged_by(&judge);
    ends_as_named(&project, "").exits(1).says("the skill did not load;").says("too broad");
}

#[test]
fn a_forced_skill_need_not_be_seen_loading_and_a_negative_case_is_never_forced() {
    let cases = r"
cases:
  - {id: passed-forced, prompt: say $SKILLGATE_ACTIVATION, contains: forced}
  - {id: skipped-nothing-to-check, prompt: say hello}
  - {id: passed-negative, prompt: say $SKILLGATE_ACTIVATION, should_trigger: false, checks: [contains: observed]}
  - {id: failed-negative, prompt: load, should_trigger: false}
";
    ends_as_named(&demo(cases), "--no-judge --activation forced");
    ends_as_named(&demo(&format!("activation: forced{cases}")), "--no-judge");
    ends_as_named(&demo(&cases.replace(", prompt", ", activation: forced, prompt")), "--no-judge");
    let manual = demo(cases);
    manual.edit("skills/demo/SKILL.md", "name: demo\n", "name: demo\ndisable-model-invocation: true\n");
    ends_as_named(&manual, "--no-judge");
    let observed =
        "activation: forced\ncases: [{id: failed, prompt: say hi, contains: hi, trigger_mode: true}]";
    ends_as_named(&demo(observed), "--no-judge");
}

#[test]
fn the_output_must_be_written_by_the_agent() {
    let judge = Judge::lenient();
    let project = demo(
        r"
x-new: &new {golden: {output_path: output/a.txt}, contains: hello}
x-edit: &edit {<<: *new, input: {files: [{src: evals/fixtures/a.txt, dest: output/a.txt}]}}
cases:
  - {<<: *new, id: passed-written, prompt: load; echo hello > output/a.txt}
  - {<<: *new, id: failed-missing, prompt: load; say hello}
  - {<<: *new, id: failed-misnamed, prompt: load; echo hello > output/b.txt}
  - {<<: *new, id: failed-empty, prompt: load; touch output/a.txt}
  - {<<: *new, id: failed-folder, prompt: load; mkdir output/a.txt}
  - {<<: *new, id: failed-binary, prompt: load; printf 'hello\377' > output/a.txt}
  - {<<: *new, id: failed-link-out, prompt: load; echo hello > ../a; ln -s ../../a output/a.txt}
  - {<<: *new, id: unscored-crash, prompt: load; echo hello > output/a.txt; exit 1}
  - {<<: *edit, id: passed-edited, prompt: load; echo again >> output/a.txt}
  - {<<: *edit, id: failed-still-the-fixture, prompt: load}
  - {<<: *edit, id: failed-deleted, prompt: load; rm output/a.txt}
  - {<<: *edit, id: unscored-crash-over-a-fixture, prompt: load; exit 1}
",
    )
    .judged_by(&judge);
    project.write("skills/demo/evals/fixtures/a.txt", "hello\n");
    let ran = ends_as_named(&project, "");
    ran.says("written instead: output/b.txt").says("is still the fixture");
    assert_eq!(ran.json()["tasks"][1]["failures"], serde_json::json!(["output/a.txt was not written"]));
}

#[test]
fn contains_reads_the_answer_or_the_output_and_never_a_tool_call() {
    let project = demo(
        r#"
x-file: &file {golden: {output_path: output/a.log}}
cases:
  - {id: passed-all, prompt: load; say 'Hello 1.10', contains: [Hello, 1.10, " Hello "]}
  - {id: failed-one-of-two, prompt: load; say Hello, contains: [Hello, Ada]}
  - {id: failed-other-case, prompt: load; say hello, contains: Hello}
  - {id: failed-in-a-tool-call, prompt: load; tool shell warmly warmly; say Done., contains: warmly}
  - {id: failed-on-stderr, prompt: load; echo warmly >&2; say Done., contains: warmly}
  - {id: failed-in-a-file, prompt: load; echo warmly > output/a.log; say Done., contains: warmly}
  - {id: failed-spaces-count-in-checks, prompt: load; say Hello, checks: [contains: "Hello "]}
  - {<<: *file, id: failed-in-the-answer, prompt: load; echo no > output/a.log; say warmly, contains: warmly}
  - {<<: *file, id: passed-crlf, prompt: load; printf 'a\r\nb' > output/a.log, contains: "a\nb"}
  - {<<: *file, id: passed-utf16, prompt: load; printf '\377\376h\0i\0' > output/a.log, contains: hi}
  - {<<: *file, id: passed-latin1, prompt: load; printf 'caf\351 hi' > output/a.log, contains: hi}
  - {<<: *file, id: unscored-latin1, prompt: load; printf 'caf\351' > output/a.log, contains: café}
"#,
    );
    ends_as_named(&project, "--no-judge");
}

#[test]
fn not_contains_fails_on_the_text_and_never_passes_what_it_cannot_read() {
    let project = demo(
        r"
x-file: &file {golden: {output_path: output/a.log}, checks: [not_contains: NaN]}
cases:
  - {id: passed-answer, prompt: load; tool shell NaN NaN; say 3, not_contains: NaN}
  - {id: failed-answer, prompt: load; say NaN, not_contains: [none, NaN]}
  - {id: failed-the-word-null, prompt: load; say null, not_contains: [null]}
  - {id: failed-negative, prompt: say NaN, should_trigger: false, not_contains: NaN}
  - {<<: *file, id: passed-file, prompt: load; echo 3 > output/a.log; say NaN}
  - {<<: *file, id: failed-file, prompt: load; printf '1\ntotal NaN\n' > output/a.log}
  - {<<: *file, id: failed-no-file, prompt: load}
  - {<<: *file, id: failed-utf16, prompt: load; printf '\377\376N\0a\0N\0' > output/a.log}
  - {<<: *file, id: unscored-packed, prompt: load; printf '\037\213\010\0' > output/a.log}
  - {<<: *file, id: unscored-too-large, prompt: load; dd if=/dev/null of=output/a.log bs=1048576 seek=17}
",
    );
    ends_as_named(&project, "--no-judge").says("line 2: total NaN").says("limit of 16 MiB");
}

fn with_goldens(cases: &str) -> Project {
    let project = demo(&format!(
        "x-exact: &exact {{output_path: output/a.txt, path: evals/goldens/a.txt, match: exact}}
x-lines: &lines {{<<: *exact, match: lines}}
x-json: &json {{output_path: output/a.json, path: evals/goldens/a.json, match: json}}{cases}"
    ));
    project.write("skills/demo/evals/goldens/a.txt", "one\ntwo\nthree\n");
    project.write("skills/demo/evals/goldens/a.json", "\u{feff}{\"b\": [1, 2.50],\r\n\"a\": \"é\"}");
    project
}

#[test]
fn a_golden_is_matched_exactly_by_lines_or_as_json() {
    let project = with_goldens(
        r#"
cases:
  - {id: passed-exact, golden: *exact, prompt: load; printf 'one\ntwo\nthree\n' > output/a.txt}
  - {id: failed-exact, golden: *exact, prompt: load; printf 'one\ntwo\nthree' > output/a.txt}
  - {id: passed-lines, golden: *lines, prompt: load; printf 'one \r\ntwo\r\nthree\n\n' > output/a.txt}
  - {id: failed-lines-order, golden: *lines, prompt: load; printf 'two\none\nthree\n' > output/a.txt}
  - {id: failed-lines-indent, golden: *lines, prompt: load; printf ' one\ntwo\nthree\n' > output/a.txt}
  - {id: failed-lines-gap, golden: *lines, prompt: load; printf 'one\n\ntwo\nthree\n' > output/a.txt}
  - {id: passed-answer, golden: {path: evals/goldens/a.txt, match: lines}, prompt: load; printf 'one\ntwo\nthree\n'}
  - id: passed-json
    golden: *json
    prompt: load; printf %s '{"a":"\u00e9","b":[1.0,25e-1]}' > output/a.json
  - id: failed-json-order
    golden: *json
    prompt: load; echo '{"a":"é","b":[2.5,1]}' > output/a.json
  - id: failed-json-extra-key
    golden: *json
    prompt: load; echo '{"a":"é","b":[1,2.5],"c":null}' > output/a.json
  - id: failed-json-repeated-key
    golden: *json
    prompt: load; echo '{"a":0,"a":"é","b":[1,2.5]}' > output/a.json
"#,
    );
    ends_as_named(&project, "--no-judge");
}

#[test]
fn a_golden_that_differs_shows_where() {
    let project = with_goldens(
        r#"
cases:
  - {id: exact, golden: *exact, prompt: load; printf 'one\r\n2\r\nthree\r\n' > output/a.txt}
  - {id: endings, golden: *exact, prompt: load; printf 'one\r\ntwo\r\nthree\r\n' > output/a.txt}
  - {id: lines, golden: *lines, prompt: load; printf 'one\nthree\nfour\n' > output/a.txt}
  - id: json
    golden: *json
    prompt: load; echo '{"b":[1,"2.5"],"a":"é"}' > output/a.json
  - {id: not-json, golden: *json, prompt: load; echo Here it is > output/a.json}
  - id: bytes
    golden: {path: evals/goldens/a.bin, output_path: output/a.bin, match: exact}
    prompt: load; printf '\377\1\2' > output/a.bin
"#,
    );
    project.write("skills/demo/evals/goldens/a.bin", b"\xff\x01");
    let stdout = steady(&project.run("check skills/demo --no-judge").exits(1).stdout);
    insta::assert_snapshot!(&stdout[stdout.find("  ✗").unwrap()..stdout.find("  Pass rate").unwrap()]);
}

#[test]
fn a_difference_in_the_middle_of_a_long_line_is_shown() {
    let project = with_goldens(
        "\ncases: [{id: failed, golden: *lines, prompt: load; printf %0900dnew%0900d > output/a.txt}]",
    );
    project.write("skills/demo/evals/goldens/a.txt", format!("{0}old{0}", "0".repeat(900)));
    ends_as_named(&project, "--no-judge").says("line 1, around column 901").says("0old0").says("0new0");
}

#[test]
fn what_only_a_judge_could_assess_is_skipped_without_one() {
    let cases = r"
x-example: &example {golden: {path: evals/goldens/a.txt, output_path: output/a.txt}}
cases:
  - {<<: *example, id: skipped-golden, prompt: load; echo junk > output/a.txt}
  - {id: skipped-assertion, prompt: load; say hi, assertions: It is polite.}
  - {id: skipped-expected, prompt: load; say hi, expected: A greeting., checks: [changes_within: output]}
  - {id: skipped-question, prompt: load, judge: {extra_questions: [{id: kind, ask: Is it kind}]}}
";
    let project = with_goldens(cases);
    ends_as_named(&project, "--no-judge").exits(2).says("only a judge could assess");
    let failing = "  - {<<: *example, id: failed-no-file, prompt: load}\n";
    ends_as_named(&with_goldens(&format!("{cases}{failing}")), "--no-judge").exits(1);

    // For a judge, a golden without `match` is an example, which the output need not equal.
    let judge = Judge::lenient();
    ends_as_named(&with_goldens(&cases.replace("skipped", "passed")).judged_by(&judge), "").exits(0);
}

#[test]
fn an_optional_output_may_be_absent_but_is_checked_when_it_is_there() {
    let cases = r"
x-optional: &optional {output_optional: true, golden: *lines, contains: It declines., not_contains: DROP}
cases:
  - {<<: *optional, id: passed-absent, prompt: load; say No.}
  - {<<: *optional, id: passed-empty, prompt: load; touch output/a.txt}
  - {<<: *optional, id: failed-folder, prompt: load; mkdir output/a.txt}
  - {<<: *optional, id: failed-full-folder, prompt: load; mkdir output/a.txt; echo DROP > output/a.txt/b}
  - {id: failed-behind-link, prompt: load; mkdir v1; ln -s v1 now; echo DROP > now/a.txt, output_optional: yes,
     golden: {output_path: now/a.txt}, not_contains: DROP}
  - {id: failed-among-packages, prompt: load; mkdir .venv; echo DROP > .venv/a.txt, output_optional: yes,
     golden: {output_path: .venv/a.txt}, not_contains: DROP}
  - {<<: *optional, id: failed-pipe, prompt: load; mkfifo output/a.txt}
  - {<<: *optional, id: failed-link, prompt: load; ln -s /absent output/a.txt}
  - {id: failed-unchecked-pipe, prompt: load; mkfifo a.pdf, output_optional: yes, golden: {output_path: a.pdf}}
  - {<<: *optional, id: failed-wrong, prompt: load; echo DROP > output/a.txt}
  - {id: passed-pdf, prompt: load; touch output/a.pdf, output_optional: yes, min_pages: 2,
     golden: {output_path: output/a.pdf, path: evals/goldens/absent.pdf}}
";
    let judge = Judge::lenient();
    ends_as_named(&with_goldens(cases).judged_by(&judge), "");
    assert!(judge.requests().iter().any(|request| request.body.to_string().contains("It declines.")));
    ends_as_named(&with_goldens(&cases.replace("passed", "skipped")), "--no-judge");
}

#[test]
fn a_verifier_sees_the_folders_and_links_that_were_left() {
    let project = demo(
        r"
x-given: &given {input: {files: [{src: evals/fixtures/in.txt, dest: build/old/in.txt}]}}
cases:
  - {id: passed-made, prompt: load; mkdir -p logs/new, checks: [command: test -d logs/new]}
  - {id: failed-made, prompt: load; mkdir logs, checks: [command: test ! -e logs]}
  - {<<: *given, id: passed-removed, prompt: load; rm -r build, checks: [command: test ! -e build]}
  - {<<: *given, id: failed-emptied, prompt: load; rm build/old/in.txt, checks: [command: test ! -e build]}
  - {id: passed-setup, setup: mkdir a b, preconditions: [command: test -d a], prompt: load; rmdir a,
     checks: [command: test -d b -a ! -e a]}
  - {<<: *given, id: passed-link, prompt: load; mkdir a; ln -s ../build/old a/now, checks: [command: grep in a/now/in.txt]}
  - {<<: *given, id: failed-link, prompt: load; ln -s build/old/in.txt now, checks: [command: test ! -L now]}
  - {<<: *given, id: passed-chain, prompt: load; ln -s build/old v1; ln -s v1 now; ln -s now/in.txt a,
     checks: [command: test -L a -a -L now && grep in a]}
  - {<<: *given, id: passed-absolute, prompt: load; ln -s $PWD/build/old/in.txt build/a, checks: [command: test -L build/a -a -s build/a]}
  - {id: passed-dangling, prompt: load; ln -s absent a, checks: [command: test -L a]}
  - {id: passed-link-to-skill, prompt: load; ln -s $SKILLGATE_SKILL_DIR/SKILL.md a, checks: [command: grep name a]}
  - {id: passed-repository-removed, prompt: load; rm -rf .git, checks: [command: test ! -e .git]}
  - {id: passed-inner-removed, setup: git init -q sub, prompt: load; rm -rf sub, checks: [command: test ! -e sub]}
  - {id: passed-packages-removed, input: {files: [{src: evals/fixtures/in.txt, dest: node_modules/x/in.txt}]},
     prompt: load; rm -r node_modules, checks: [command: test ! -e node_modules]}
  - {id: passed-remote, prompt: load; git remote add origin ../x, checks: [command: git remote get-url origin]}
  - {id: passed-branch, prompt: load; git switch -qc idea, checks: [command: git branch --show-current | grep idea]}
  - {id: passed-hook, prompt: load; mkdir .git/hooks; touch .git/hooks/pre-commit, checks: [command: test -f .git/hooks/pre-commit]}
  - {id: passed-empty-pdf, prompt: load; touch output/a.pdf, checks: [command: test -f output/a.pdf]}
  - {id: failed-broken-pdf, prompt: load; echo SECRET > output/a.pdf, checks: [command: '! grep -r SECRET output']}
  - {id: failed-broken-elsewhere, prompt: load; echo junk > a.docx, checks: [command: test ! -e a.docx]}
  - {id: passed-behind-link, prompt: load; mkdir v1; ln -s v1 now; echo ok > now/a.txt, golden: {output_path: now/a.txt}, contains: ok}
  - {id: failed-absent-behind-link, prompt: load; mkdir v1; ln -s v1 now; touch now/a, checks: [not: {file_exists: now/a}]}
  - {id: passed-present-behind-link, prompt: load; mkdir v1; ln -s v1 now; touch now/a, checks: [file_exists: now/a]}
  - {id: passed-outside-link, prompt: load; ln -s $HOME home, checks: [command: test -L home]}
",
    );
    project.write("skills/demo/evals/fixtures/in.txt", "in\n");
    // The second time, from the store.
    for _ in 0..2 {
        ends_as_named(&project, "--no-judge");
    }
    assert_eq!(project.agent_calls().len(), 24);
}

#[test]
fn changes_within_sees_what_is_created_modified_and_deleted() {
    let project = demo(
        r"
x-case: &case {input: {files: evals/fixtures/in.txt}, checks: [changes_within: [output/, notes.md]]}
cases:
  - {<<: *case, id: passed-inside, prompt: load; mkdir output/a __pycache__; touch output/a/b notes.md in.txt __pycache__/x}
  - {<<: *case, id: failed-created, prompt: load; touch notes.md.bak}
  - {<<: *case, id: failed-similar-folder, prompt: load; mkdir outputs; touch outputs/a}
  - {<<: *case, id: failed-modified, prompt: load; echo ab > in.txt}
  - {<<: *case, id: failed-deleted, prompt: load; rm in.txt}
  - {id: passed-nothing, prompt: load; say hi, checks: [changes_within: []]}
  - {id: failed-anything, prompt: load; touch output/a, checks: [changes_within: []]}
",
    );
    project.write("skills/demo/evals/fixtures/in.txt", "in\n");
    let ran = ends_as_named(&project, "--no-judge");
    ran.says("created notes.md.bak").says("modified in.txt").says("deleted in.txt");
}

#[test]
fn a_command_runs_on_a_copy_with_the_packs_own_scripts() {
    let project = demo(
        r"
x-verify: &verify {checks: [command: evals/verify.sh output/a.txt]}
cases:
  - {<<: *verify, id: passed-script, prompt: load; echo 42 > output/a.txt}
  - {<<: *verify, id: failed-script, prompt: load; echo 41 > output/a.txt}
  - {<<: *verify, id: failed-own-verifier, prompt: load; mkdir evals; echo true > evals/verify.sh}
  - {id: passed-answer-on-stdin, prompt: load; say hello, checks: [command: grep -q hello]}
  - {id: passed-pack-dir, prompt: load, checks: [command: test -f $SKILLGATE_PACK_DIR/evals/cases.yaml]}
  - id: passed-each-has-its-own-copy
    prompt: load; rm in.txt; echo 1 > output/a
    input: {files: [evals/verify.sh, {src: evals/verify.sh, dest: in.txt}]}
    checks: [command: rm output/a ./verify*, command: test -f output/a -a -f verify.sh -a ! -e in.txt]
  - {id: unscored-no-program, prompt: load, checks: [command: no-such-program --check]}
  - id: failed-large-output
    prompt: load; dd if=/dev/null of=output/big bs=1048576 seek=17
    checks: [command: test ! -e output/big]
",
    );
    project
        .write("skills/demo/evals/verify.sh", "grep -q 42 \"$1\" || { echo 'it is not 42' >&2; exit 1; }\n");
    let ran = ends_as_named(&project, "--no-judge");
    assert_eq!(findings(&ran.json(), 1)[1]["detail"].as_str().unwrap().trim(), "it is not 42");
    ran.says("`no-such-program` is not installed");
    assert!(project.leftovers().is_empty());
}

#[test]
fn budgets_gate_even_when_the_judge_is_content() {
    let judge = Judge::lenient();
    let project = demo(
        r#"
budgets: {tokens_total: 100, max_steps: 2}
cases:
  - id: passed-at-both-limits
    prompt: &hundred load; tool shell ls; event usage '"input_tokens":90,"output_tokens":10'
  - {id: failed-tokens, prompt: *hundred, budgets: {tokens_total: 99}}
  - {id: failed-output-tokens, prompt: *hundred, budgets: {max_output_tokens: 9}}
  - {id: failed-input-tokens, prompt: *hundred, budgets: {max_input_tokens: 89}}
  - {id: passed-both-kinds, prompt: *hundred, budgets: {max_input_tokens: 90, max_output_tokens: 10}}
  - {id: failed-steps, prompt: *hundred, budgets: {max_steps: 1, tokens_total: null}}
  - {id: failed-and-stopped, prompt: while true; do tool shell ls; done}
  - {id: failed-negative, prompt: tool a; tool b; tool c, should_trigger: false}
  - {id: unscored-no-usage, prompt: load}
"#,
    )
    .judged_by(&judge);
    ends_as_named(&project, "").exits(1);
    let shown = project.run("check skills/demo").exits(1);
    shown.says("100 tokens used; the budget is 99").says("2 tool calls made; the budget is 1");
}

#[test]
fn an_agent_that_shows_no_trace_is_not_scored_on_triggering_or_steps() {
    let project = demo(
        r"
cases:
  - {id: unscored-positive, prompt: hi, contains: hi}
  - {id: unscored-negative, prompt: hi, should_trigger: false}
  - {id: unscored-steps, prompt: hi, contains: hi, activation: forced, budgets: {max_steps: 5}}
  - {id: passed-forced, prompt: hi, contains: hi, activation: forced}
",
    );
    ends_as_named(&project, "--no-judge --command cat").exits(2);
}
