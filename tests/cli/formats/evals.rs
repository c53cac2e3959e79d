//! evals.json and its relatives: several files, inputs, what is not understood, and what stays private.

use serde_json::json;

use super::{CHECK, answer, codes, demo, each};
use crate::support::Judge;

const EVALS: &str = "evals/evals.json";
const GOOD: &str =
    r#"[{"id": 1, "prompt": "load; say hi", "assertions": [{"type": "contains", "value": "hi"}]}]"#;
const LIST_SKILL: &str = r#"[{"prompt": "load; cd $SKILLGATE_SKILL_DIR; find . -type f | sort | xargs"}]"#;

#[test]
fn several_files_make_one_run_and_each_case_knows_its_file() {
    let lines = format!("{}\n\n{}\n", json!({"id": 1, "query": "load"}), json!({"question": "say unaided"}));
    let project = demo(&[
        ("evals/cases.yaml", "cases: [{id: own, prompt: load}]"),
        (EVALS, GOOD),
        ("evals/more.jsonl", &lines),
    ]);
    let ran = project.run(CHECK).exits(1);
    assert_eq!(each(&ran, "id"), ["own", "1", "more.1", "more-2"]);
    assert_eq!(each(&ran, "file"), ["evals/cases.yaml", EVALS, "evals/more.jsonl", "evals/more.jsonl"]);
    assert_eq!(ran.json()["cases_file"], "evals/cases.yaml");
    project
        .run("check skills/demo --no-judge --format github")
        .exits(1)
        .says("file=skills/demo/evals/more.jsonl,line=3,");
}

#[test]
fn typed_assertions_are_checked_by_code_and_stay_negated() {
    let assertions = json!([
        {"type": "contains_phrase", "phrase": "Celsius"},
        {"type": "not_contains", "phrase": "gas"},
        {"type": "contains_pattern", "pattern": r"\d+"},
        {"type": "not_contains_pattern", "pattern": r"\d\.\d"},
        {"type": "file_not_exists", "path": "**/*.tmp"},
    ]);
    let prompts = [
        "say '175 celsius'",
        "say '175 Celsius gas'",
        "say '17.5 Celsius'",
        "say Celsius",
        "touch a.tmp; say '1 Celsius'",
    ];
    let cases = prompts.map(|prompt| json!({"prompt": format!("load; {prompt}"), "assertions": assertions}));
    let ran = demo(&[(EVALS, &json!(cases).to_string())]).run(CHECK).exits(1);
    assert_eq!(ran.outcomes(), ["passed", "failed", "failed", "failed", "failed"]);
}

#[test]
fn what_is_not_understood_is_named_and_never_green() {
    for (keys, code, named) in [
        (r#""assertions": [{"type": "similarity", "value": "hi"}]"#, "unknown-check", "similarity"),
        (r#""assertions": [{"type": "contains", "value": "hi", "turn": 2}]"#, "unknown-check", "`turn`"),
        (r#""assertions": [{"type": "regex", "pattern": "("}]"#, "unknown-check", "not a valid pattern"),
        (r#""assertions": [{"text": "Greets", "script": "a.py"}]"#, "unknown-check", "`script`"),
        (r#""assertions": [{"text": "Greets", "rubric": "Is warm"}]"#, "unknown-check", "`rubric`"),
        (
            r#""assertions": [{"type": "regex", "value": "hi", "rubric": "Warm"}]"#,
            "unknown-check",
            "`rubric`",
        ),
        (r#""forbidden_actions": ["shout"]"#, "unknown-check", "forbidden_actions"),
        (r#""ideal": "hi""#, "unknown-check", "`ideal`"),
        (r#""messages": ["And again."]"#, "unsupported", "`messages`"),
        (r#""expected_skill": "another""#, "other-skill", "`another`"),
        (r#""files": ["absent.csv"]"#, "missing-input", "skills/demo/evals/absent.csv"),
        (r#""asertions": ["Greets"]"#, "misspelt-key", "`assertions`"),
        (r#""should_trigger": "maybe""#, "wrong-type", "true or false"),
    ] {
        let judge = Judge::lenient();
        let project =
            demo(&[(EVALS, &format!(r#"[{{"prompt": "load; say hi", {keys}}}]"#))]).judged_by(&judge);
        let ran = project.run("check skills/demo --json").exits(2);
        assert_eq!(codes(ran.says(named)), [code], "{keys}");
    }
}

#[test]
fn a_broken_eval_file_stops_the_check_and_other_data_does_not() {
    let own = "cases: [{id: a, prompt: load, input: {files: [evals/in.json]}}]";
    let project = demo(&[
        ("evals/cases.yaml", own),
        ("evals/in.json", r#"[{"query": "broken on purpose"#),
        ("evals/config.yml", "attempts: 2"),
        ("evals/results.json", GOOD),
        ("tests/cases.json", GOOD),
        ("tests/play.yaml", "[{hosts: all, vars: {prompt: a}}]"),
        ("tests/http.yaml", "tests: [{input: /, expectedStatus: 200, expect: ok}]"),
    ]);
    assert_eq!(each(&project.run(CHECK).exits(0), "id"), ["a"]);
    for (text, fix) in [
        ("[\n{\"prompt\": \"load\"},\n]", "remove the comma"),
        ("[\n\n// first\n{\"prompt\": \"load\"}]", "remove the comment"),
        ("{\"prompt\": \"load\"}\n\n{\"prompt\": ", "may be incomplete"),
    ] {
        project.write("skills/demo/evals/more.json", text);
        project.run("check skills/demo --no-judge").exits(2).says("more.json:3").says(fix);
    }
    project.write("skills/demo/evals/more.json", r#"{"items": [{"prompt": "load"}]}"#);
    assert_eq!(codes(&project.run(CHECK).exits(0)), ["unknown-format"]);
    std::os::unix::fs::symlink("/absent", project.root.join("skills/demo").join(EVALS)).unwrap();
    project.run(CHECK).exits(2).says("is broken or points outside the pack");
}

#[test]
fn inputs_go_where_the_prompt_expects_them() {
    let list = "load; find * -type f | sort | xargs";
    let cases = json!([
        {"prompt": list, "files": ["files/app/a.txt"]},
        {"prompt": list, "files": ["evals/files/app/a.txt", "evals/files/app/src/b.txt"]},
        {"prompt": format!("{list} # evals/files/app/a.txt"), "files": ["evals/files/app/a.txt"]},
        {"prompt": format!("{list} # input/app"), "files": ["evals/files/app/a.txt"]},
        {"prompt": list, "files": ["evals/files/app", {"path": "c/d.txt", "content": "d"}]},
        {"prompt": list, "files": ["evals"]},
    ]);
    let project = demo(&[
        (EVALS, &cases.to_string()),
        ("evals/files/app/a.txt", "a"),
        ("evals/files/app/src/b.txt", "b"),
    ]);
    let ran = project.run(CHECK).exits(0);
    let expected = [
        "a.txt",
        "a.txt src/b.txt",
        "evals/files/app/a.txt",
        "input/app/a.txt",
        "app/a.txt app/src/b.txt c/d.txt",
        "evals/files/app/a.txt evals/files/app/src/b.txt",
    ];
    assert_eq!((0..6).map(|task| answer(&ran, task)).collect::<Vec<_>>(), expected);
    assert_eq!(codes(&ran), ["golden-as-fixture"]);
}

#[test]
fn an_input_may_come_from_the_project_but_not_from_beyond_it_or_from_a_hidden_file() {
    let cases = ["shared.txt", ".env", "../../../beyond.txt"]
        .map(|file| json!({"prompt": "load; cat *.txt", "files": [file]}));
    let project = demo(&[(EVALS, &json!(cases).to_string())]);
    for file in ["shared.txt", ".env", "../beyond.txt"] {
        project.write(file, "text");
    }
    let ran = project.run(CHECK).exits(2);
    assert_eq!(ran.outcomes(), ["passed", "not scored", "not scored"]);
    assert!(ran.json()["files"]["../../shared.txt"].is_string());
}

#[test]
fn eval_files_outside_evals_are_found_and_neither_staged_nor_deployed() {
    let judge = Judge::lenient();
    let project = demo(&[
        ("evaluations/list.json", LIST_SKILL),
        ("evaluations/answers.md", "42"),
        ("eval_queries.json", r#"[{"query": "load", "should_trigger": true}]"#),
        ("examples.json", GOOD),
    ])
    .judged_by(&judge);
    std::os::unix::fs::symlink("evaluations/answers.md", project.root.join("skills/demo/notes.md")).unwrap();
    let library = project.run("check skills --json").exits(0).json();
    let task = &library["runs"][0]["tasks"][1];
    assert_eq!(
        task["trials"][0]["evidence"]["answer"].as_str().unwrap().trim(),
        "./SKILL.md ./examples.json"
    );
    project.run("deploy skills/demo --dest installed").exits(0);
    assert!(project.root.join("installed/demo/examples.json").exists());
    for private in ["evaluations", "eval_queries.json", "notes.md"] {
        assert!(!project.root.join("installed/demo").join(private).exists(), "{private}");
    }
    project.edit("skills/demo/eval_queries.json", "load", "load; true");
    project.run("deploy skills/demo --dest installed").says("eval_queries.json edited");
}

#[test]
fn keys_that_give_the_answer_away_reach_no_agent() {
    let case = json!({
        "prompt": "load; env; cat * $SKILLGATE_SKILL_DIR/* 2>&1",
        "trap": "xyzzy", "ground_truth": "xyzzy", "expected_workflow": "xyzzy", "context": "xyzzy",
    });
    let ran = demo(&[("evals.json", &case.to_string())]).run(CHECK);
    assert!(answer(&ran, 0).contains("Greet warmly.") && !answer(&ran, 0).contains("xyzzy"));
}

#[test]
fn a_run_of_another_file_never_unlocks_deploy() {
    let judge = Judge::lenient();
    let project = demo(&[("evaluations/own.json", r#"{"prompt": "say unaided"}"#)]).judged_by(&judge);
    project.write("tests/list.json", LIST_SKILL);
    let ran = project.run("check skills/demo --cases tests/list.json --json").exits(0);
    assert_eq!(
        (answer(&ran, 0), each(&ran, "file")),
        ("./SKILL.md".to_owned(), vec![json!("../../tests/list.json")])
    );
    project.run("deploy skills/demo --dest installed").exits(2).says("in place of the pack's own");
    project.run("rescore latest").exits(0).says("the cases of tests/list.json");

    // Not even the pack's one file does, which has the same digest.
    project.write("skills/demo/evaluations/own.json", GOOD);
    project.run("check skills/demo/evaluations/own.json").exits(0);
    project.run("deploy skills/demo --dest installed").exits(2);

    project.run("check tests/list.json").exits(2).says("check PACK --cases tests/list.json");
    project.run("check skills --cases tests/list.json").exits(2).says("is for one pack");
    project.run("check skills/demo --cases absent.json").exits(2).says("cannot read absent.json");
}

#[test]
fn an_agent_that_reads_an_eval_file_is_not_scored() {
    let project = demo(&[]);
    let file = project.root.join("cases.json");
    project.write(
        "cases.json",
        json!({"prompt": format!("load; tool Read {} text", file.display())}).to_string(),
    );
    project.run(&format!("{CHECK} --cases cases.json")).exits(2).says("the agent accessed");
}

#[test]
fn json_with_comments_is_run() {
    let cases = r#"// Café.
{"evals": [ /* "one",
  ] */ {"prompt": "load; say 'a//b,]'", "must_contain": ["a//b,]"],},
  {"prompt": "load; say no", "must_contain": ["hi"]}, // The last.
]}"#;
    let project =
        demo(&[("evals/cases.yaml", "cases: [{id: a, prompt: load}]"), ("evals/evals.jsonc", cases)]);
    assert_eq!(project.run(CHECK).exits(1).outcomes(), ["passed", "passed", "failed"]);
}

#[test]
fn a_missing_expected_file_fails_whatever_the_judge_says() {
    let judge = Judge::lenient();
    let cases = json!([
        {"prompt": "load; touch output/a.txt; say done", "expected_files": ["a.txt"]},
        {"prompt": "load; say done", "expected_files": ["a.txt"]},
        {"prompt": "load; say done", "expected_files": ["a report in a.txt", "SKILL.md", "src/"]},
    ]);
    let project = demo(&[(EVALS, &cases.to_string())]).judged_by(&judge);
    assert_eq!(project.run("check skills/demo --json").exits(1).outcomes(), ["passed", "failed", "passed"]);
}

#[test]
fn a_folder_is_staged_at_the_path_that_the_prompt_names() {
    let prompt = "load; cd evals/fixtures/api; say $(cat src/a.txt)";
    let case =
        json!([{"prompt": prompt, "files": ["evals/fixtures/api/src/a.txt"], "must_contain": ["tide"]}]);
    let project = demo(&[("evals/evals.json", &case.to_string()), ("evals/fixtures/api/src/a.txt", "tide")]);
    project.run(CHECK).exits(0);
}

#[test]
fn our_own_cases_are_read_from_a_file_of_any_name() {
    let own = "cases: [{id: a, prompt: load; say $(cat made), setup: [echo GROQ > made], checks: [{contains: GROQ}]}]";
    let project = demo(&[("evals/own.yaml", own)]);
    project.run(&format!("{CHECK} --cases skills/demo/evals/own.yaml")).exits(0);
    project.edit("skills/demo/evals/own.yaml", "echo GROQ", "echo SQL");
    project.run(CHECK).exits(1);
    // In another tool's file, these are statements for the judge.
    project.write("skills/demo/evals/own.yaml", "cases: [{id: a, prompt: load, checks: [It greets.]}]");
    project.run(CHECK).exits(2).says("only a judge could assess");
}

#[test]
fn a_dry_run_with_no_judge_says_that_some_cases_cannot_pass() {
    let case = json!([{"id": 1, "eval_name": "greets", "prompt": "load", "assertions": ["It greets."]}]);
    let project = demo(&[("evals/evals.json", &case.to_string())]);
    let dry_run = || project.run("check skills/demo --no-judge --dry-run").exits(0);
    dry_run().says("With --no-judge they run, but cannot pass").never_says("eval_name");
    project.edit("skills/demo/evals/evals.json", "assertions", "must_contain");
    dry_run().never_says("cannot pass");
}
