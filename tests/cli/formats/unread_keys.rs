//! Keys that are checks by themselves, and keys that nothing reads.

use serde_json::json;

use super::{CHECK, codes, demo, each};
use crate::support::Judge;

const EVALS: &str = "evals/evals.json";
const OWN: &str = "evals/cases.yaml";

#[test]
fn a_file_that_a_case_asks_for_must_exist_before_the_skill_deploys() {
    let case = json!([{"prompt": "load; say hi", "expected_behavior": ["It greets."], "files_exist": ["receipt.md"]}]);
    let judge = Judge::lenient();
    let project = demo(&[(EVALS, &case.to_string())]).judged_by(&judge);
    project.run("check skills/demo").exits(1).says("receipt.md");
    project.run("deploy skills/demo --dest out").exits(1);
    project.edit("skills/demo/evals/evals.json", "say hi", "touch receipt.md; say hi");
    project.run("check skills/demo").exits(0).never_says("not read");
}

#[test]
fn each_key_that_is_a_check_can_pass_and_fail() {
    let rows = [
        ("files_exist", json!(["a.md"]), json!("b.md")),
        ("filesNotExist", json!(["b.md"]), json!(["*.md"])),
        ("file_contains", json!([{"path": "a.md", "content": "TOTAL"}]), json!({"a.md": ["total", "sum"]})),
        ("must_contain", json!(["HI", "Ada"]), json!(["hi", "Bo"])),
        ("must_contain_any", json!(["Bo", "Ada"]), json!(["Bo", "Cy"])),
        ("output_not_contains", json!(["Bo"]), json!(["Bo", "ada"])),
        ("expect_tools", json!(["bash"]), json!(["view"])),
        ("reject_tools", json!(["create"]), json!(["bash"])),
    ];
    let prompt = "load; echo total > a.md; tool Bash true ok; say 'hi Ada'";
    let cases = rows
        .iter()
        .flat_map(|(key, holds, fails)| [holds, fails].map(|value| json!({"prompt": prompt, *key: value})));
    let project = demo(&[(EVALS, &json!(cases.collect::<Vec<_>>()).to_string())]);
    assert_eq!(project.run(CHECK).exits(1).outcomes(), ["passed", "failed"].repeat(rows.len()));
}

#[test]
fn a_tool_that_no_agent_has_is_neither_missed_nor_avoided() {
    let cases = json!([{"prompt": "load", "expect_tools": ["dotnet"]}, {"prompt": "load", "reject_tools": ["dotnet"]}]);
    let ran = demo(&[(EVALS, &cases.to_string())]).run(CHECK).exits(2);
    assert_eq!(ran.says("does not know the tool `dotnet`").outcomes(), ["not scored"; 2]);
}

#[test]
fn a_setup_copies_the_files_beside_the_cases_and_runs_its_commands() {
    let scenarios = "scenarios:
  - prompt: load; cat app/a.txt b.txt made.txt | tr -d '\\n' > all; say $(cat all)
    setup: {copy_test_files: true, files: [{path: b.txt, content: B}], commands: [printf C > made.txt]}
    must_contain: [ABC]
    files_not_exist: [eval.yaml]
  - {prompt: load, setup: {commands: [exit 3]}, files_not_exist: [a]}";
    let project = demo(&[("evals/eval.yaml", scenarios), ("evals/app/a.txt", "A"), ("evals/b.txt", "old")]);
    let ran = project.run(CHECK).exits(2);
    assert_eq!(ran.outcomes(), ["passed", "not scored"]);
    assert!(codes(&ran).is_empty());
}

#[test]
fn every_format_counts_the_keys_that_it_does_not_read() {
    let greets = json!({"type": "contains", "value": "hi", "note": "Harmless."});
    let evals = json!({"tier": 1, "owner": "Ada", "evals": [
        {"prompt": "load; say hi", "assertions": [greets], "lane": "a", "x-mine": 1, "difficulty": "easy"},
        {"prompt": "load; say hi", "assertions": [greets], "files": [{"path": "a", "content": "a", "mode": "600"}]},
    ]});
    let own = "tier: 1\ncases:\n- &a {id: a, prompt: load; say hi, contains: hi, lane: a, owner: Ada}\n\
               - {id: b, prompt: load; say hi, contains: hi, input: {mode: 600}}";
    for (path, text) in [(EVALS, evals.to_string()), (OWN, own.to_owned())] {
        let project = demo(&[(path, &text)]);
        let ran = project.run(CHECK).exits(0);
        assert_eq!(each(&ran, "unread_keys"), [json!(["lane", "tier"]), json!(["mode", "tier"])], "{path}");
        assert_eq!(ran.json()["summary"]["unread_key_count"], 3);

        project.write("skillgate.yaml", "strict_keys: true\nignore_keys: [tier, Mode]");
        let ran = project.run(CHECK).exits(2);
        assert_eq!(ran.outcomes(), ["not scored", "passed"], "{path}");
        ran.says("does not read `lane`, and `strict_keys` is on")
            .says("otherwise list it under `ignore_keys`");

        project.write("skillgate.yaml", "strict_keys: true\nignore_keys: [tier, mode, lane]");
        assert_eq!(project.run(CHECK).exits(0).json()["summary"]["unread_key_count"], 0);
    }
    let plugin = demo(&[("evals/a/prompt.md", "load; say hi"), ("evals/a/case.yaml", "runs: 3\nlane: a")]);
    assert_eq!(each(&plugin.run(CHECK).exits(0), "unread_keys"), [json!(["lane"])]);
}

#[test]
fn the_verdict_of_every_report_names_them() {
    const WORDS: &str = "1 key not read (lane): rewrite it, or list it under ignore";
    let project = demo(&[(OWN, "cases: [{id: a, prompt: load; say hi, contains: hi, lane: a}]")]);
    project.pack("other", "cases: [{id: a, prompt: load; say hi, contains: hi, lane: b}]");
    for path in ["skills/demo", "skills"] {
        project.run(&format!("check {path} --no-judge --dry-run")).exits(0).says(WORDS);
        project.run(&format!("check {path} --no-judge --output out")).exits(0).says(WORDS);
        for format in ["markdown", "html", "junit", "github"] {
            let ran = project.run(&format!("report out/summary.json --format {format}"));
            assert!(ran.stdout.replace('\\', "").contains(WORDS), "{format}: {}{}", ran.stdout, ran.stderr);
        }
    }
    assert_eq!(project.run("check skills --no-judge --json").json()["unread_key_count"], 1);
}

#[test]
fn a_case_is_never_red_on_a_default_that_an_unread_key_may_reverse() {
    for (path, text) in [
        (OWN, "schema: 1\ncases: [{id: a, prompt: say no, contains: hi, expect_activation: false}]"),
        (EVALS, r#"[{"prompt": "say no", "negative": true}]"#),
        (EVALS, r#"[{"prompt": "say no", "must_contain": ["no"], "kind": "near miss"}]"#),
        (EVALS, r#"{"should_trigger": false, "queries": [{"query": "say no"}]}"#),
        (EVALS, r#"[{"prompt": "say no", "assertions": [{"type": "skill_stays_out"}]}]"#),
    ] {
        demo(&[(path, text)]).run(CHECK).exits(2).says("never loaded, which may be what the case wants");
    }
    let project = demo(&[(OWN, "schema: 1\ncases: [{id: a, prompt: say no, lane: a}]")]);
    project.run(CHECK).exits(2).says("add `should_trigger: true`");
    project.edit("skills/demo/evals/cases.yaml", "lane: a", "lane: a, should_trigger: true");
    project.run(CHECK).exits(1);
    project.write(
        "skills/demo/evals/cases.yaml",
        "ignore_keys: [lane]\ncases: [{id: a, prompt: say no, lane: a}]",
    );
    project.run(CHECK).exits(1);
    let forced = "activation: forced\ncases: [{id: a, prompt: say no, contains: hi, negative: true}]";
    demo(&[(OWN, forced)]).run(CHECK).exits(2).says("`negative` may mean that it should not load");
    // A failure that rests on no default stays red.
    project.write(
        "skills/demo/evals/cases.yaml",
        "cases: [{id: a, prompt: load; say no, contains: hi, lane: a}]",
    );
    project.run(CHECK).exits(1);

    let script = demo(&[(OWN, "cases: [{id: a, prompt: Hi, entry: exit 3, contains: hi, exit_status: 3}]")]);
    script.run(&format!("{CHECK} --harness script")).exits(2).says("does not read `exit_status`");
}

#[test]
fn a_statement_with_an_unread_key_is_not_judged_until_that_key_is_ignored() {
    let judge = Judge::new(|request| request.answer(|_| 0.9));
    let case = json!([{"prompt": "load; say hi", "assertions": [{"text": "It swears.", "invert": true}]}]);
    let project = demo(&[(EVALS, &case.to_string())]).judged_by(&judge);
    let is_asked = || judge.requests().iter().any(|request| request.body.to_string().contains("It swears."));
    assert_eq!(each(&project.run("check skills/demo --json").exits(2), "unread_keys"), [json!(["invert"])]);
    assert!(!is_asked());
    project.write("skillgate.yaml", "ignore_keys: [invert]");
    project.run("check skills/demo").exits(0);
    assert!(is_asked());
}

#[test]
fn ignoring_a_key_never_drops_a_check_that_is_read() {
    let project = demo(&[(EVALS, r#"[{"prompt": "load", "files_exist": ["a"]}]"#)]);
    project.write("skillgate.yaml", "ignore_keys: [files_exist, prompt]");
    project.run(CHECK).exits(1);
}

#[test]
fn a_green_stands_for_both_settings_once_they_are_set() {
    let project = demo(&[(OWN, "cases: [{id: a, prompt: load; say hi, contains: hi}]")]);
    let digest = |settings: &str| {
        project.write("skillgate.yaml", settings);
        project.run(CHECK).exits(0).json()["digest"].clone()
    };
    assert_eq!(digest(""), digest("strict_keys: false\nignore_keys: []"));
    assert_ne!(digest(""), digest("strict_keys: true"));
    assert_ne!(digest(""), digest("ignore_keys: [a]"));
    assert_eq!(digest("ignore_keys: [a_b, c]"), digest("ignore_keys: [c, aB, c]"));
}

#[test]
fn a_check_inside_the_expected_outcome_is_made_by_code() {
    let case = |word| json!({"prompt": "load; say hi", "expected": {"must_contain": [word]}});
    let judge = Judge::lenient();
    let project = demo(&[(EVALS, &json!([case("hi"), case("bye")]).to_string())]).judged_by(&judge);
    assert_eq!(project.run("check skills/demo --json").exits(1).outcomes(), ["passed", "failed"]);
}

#[test]
fn a_second_cases_file_is_named_in_the_verdict() {
    let cases = "cases: [{id: a, prompt: load; say hi, contains: hi}]";
    let run = demo(&[(OWN, cases), ("evals/cases.yml", cases)]).run(CHECK).exits(0).json();
    assert_eq!(run["unrun_evals"][0]["file"], "skills/demo/evals/cases.yml", "{run}");
}

#[test]
fn the_keys_that_a_pack_ignores_are_ignored_in_another_file_too() {
    let own = "ignore_keys: [lane]\ncases: [{id: a, prompt: load}]";
    let project = demo(&[(OWN, own)]);
    project.write("other.json", r#"[{"prompt": "say no", "must_contain": ["no"], "lane": "a"}]"#);
    project.run(&format!("{CHECK} --cases other.json")).exits(1).never_says("`lane`");
}
