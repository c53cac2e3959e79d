//! What SKILL.md and cases.yaml may say, and how their faults are reported.

mod files;
mod shapes;

use std::fs;

use serde_json::json;

use crate::checks::{ends_as_named, findings};
use crate::support::{Judge, Project, Ran};

const SKILL: &str = "skills/demo/SKILL.md";
const CASES: &str = "skills/demo/evals/cases.yaml";
const ONE_CASE: &str = "cases:\n  - id: passed\n    prompt: load; say café\n    contains: café\n";

fn demo(cases: &str) -> Project {
    let project = Project::with_agent();
    project.pack("demo", cases);
    project
}

fn check(project: &Project) -> Ran {
    project.run("check skills/demo --no-judge --json")
}

/// Each fault as "LINE SEVERITY CODE".
fn faults(ran: &Ran) -> Vec<String> {
    let run = ran.json();
    let all = run["error"]["diagnostics"].as_array().or(run["warnings"].as_array()).unwrap();
    let brief =
        |fault: &serde_json::Value| format!("{} {} {}", fault["line"], fault["severity"], fault["code"]);
    all.iter().map(|fault| brief(fault).replace('"', "")).collect()
}

#[test]
fn every_key_of_skillgate_ai_is_read() {
    let judge = Judge::lenient();
    let project = demo(
        r#"
schema: 1
skill: demo
budgets: {tokens_total: "", max_steps: 5}
judge:
  min_confidence: 0.4
  on_fail: {result_quality: warn only, path_efficiency: block}
  score_no_trigger: no
  extra_questions:
  - {id: polite, type: predicate, ask: Polite?, on_fail: block, include_when: path_recorded, pass_if: {gte: 0.8}}
cases:
- id: passed-with-a-golden
  status: pinned
  prompt: load; cp in/a.txt output/a.txt
  should_trigger: yes
  trigger_mode: true
  input:
    files:
    - src: evals/fixtures/a.txt
      dest: in/a.txt
    needs_upload: false
  golden: {output_path: output/a.txt, path: evals/goldens/a.txt, kind: text}
  contains: [" ticket ", 1042, ""]
  min_pages: null
  output_optional: "false"
  budgets: {tokens_total: null, max_steps: 3}
  judge: {extra_questions: [{id: brief, type: predicate, ask: Brief?}]}
- {id: passed-as-tools-write-it, status: pinned, prompt: load, input: {files: []}, golden: null, contains: []}
- id: passed-negative
  status: pinned
  prompt: say no
  should_trigger: off
  golden: null
- {id: skipped-draft, status: draft, prompt: ""}
"#,
    )
    .judged_by(&judge);
    project.write("skills/demo/evals/fixtures/a.txt", "ticket 1042");
    project.write("skills/demo/evals/goldens/a.txt", "only an example");
    let run = ends_as_named(&project, "").exits(0).json();
    assert_eq!(run["warnings"], json!([]));
    let found = |check: &str| {
        findings(&run, 0).iter().filter(|finding| finding["check"] == check).collect::<Vec<_>>()
    };
    assert_eq!(["contains", "golden", "polite", "brief"].map(|check| found(check).len()), [2, 0, 1, 1]);
    assert_eq!(
        ["result_quality", "path_efficiency"].map(|check| found(check)[0]["blocking"] == true),
        [false, true]
    );
    assert_eq!(found("max_steps")[0]["message"], "1 tool call made; the budget is 3");
    assert_eq!(judge.requests().len(), 2);
}

#[test]
fn a_scores_passing_levels_may_be_numbers() {
    let question = |levels| {
        format!(
            "judge:\n  extra_questions:\n  - {{id: a, type: score, ask: Good, pass_if: {{in: {levels}}}}}\n{ONE_CASE}"
        )
    };
    assert!(faults(&check(&demo(&question("[4, 5]"))).exits(0)).is_empty());
    check(&demo(&question("[6]"))).exits(2).says("`6` is not an option");
}

#[test]
fn the_example_in_the_docs_runs_to_green() {
    let page = fs::read_to_string("docs/packs.md").unwrap();
    let cases = page.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    let judge = Judge::lenient();
    let project = Project::with_agent().judged_by(&judge);
    project.pack("invoice-totals", cases);
    project.write("skills/invoice-totals/evals/fixtures/invoices.csv", "EUR,3\n");
    project.write("skills/invoice-totals/evals/goldens/totals.json", "{\"EUR\": 3.0}");
    project.write(
        "../agent.sh",
        r#"echo '{"event": "usage", "input_tokens": 900}'
        test -f invoices.csv || { echo Paris; exit 0; }
        echo '{"event": "skill", "name": "invoice-totals"}'
        echo '{"EUR":3}' > output/totals.json"#,
    );
    let run = project.run("check skills/invoice-totals --json").exits(0).json();
    assert_eq!((&run["passed_count"], &run["warnings"]), (&json!(2), &json!([])));
    assert_eq!(run["tasks"][0]["min_pass_rate"], 0.8);
    let wanted = "trigger tokens_total max_steps output golden contains not_contains changes_within command assertion_1";
    for check in wanted.split(' ') {
        assert!(findings(&run, 0).iter().any(|finding| finding["check"] == check), "{check}");
    }
}

#[test]
fn all_faults_come_at_once_with_file_line_text_and_fix() {
    let project = demo(
        r"schema: 2
skill: other
cases:
  - id: first
    prompt: Total ticket #1042
    contians: [EUR]
    should_trigger: maybe
    owner: ada
  - id: first
    input: {files: [{src: evals/fixtures/invoice.csv, dest: ../invoices.csv}]}
    golden: {path: evals/goldens/totals.json, match: json, output_path: output/}
    max_steps: 3
    budgets: {tokens_total: lots}
  - id: two words
    prompt: hi
    prompt: again
    status: ready
    min_pages: 2
    min_pass_rate: 80
    golden: {path: evals/fixtures/invoices.csv}
    contains:
      - Total: 5
    checks:
      - regex: a+
      - command:
      - changes_within: output/*.json
",
    );
    project.write(SKILL, "---\nname: demo\n---\nNo description.\n");
    project.write("skills/demo/evals/fixtures/invoices.csv", "a");
    project.write("skills/demo/evals/goldens/totals.json", "{\"a\": 1,}");
    insta::assert_snapshot!(project.run("check skills/demo --no-judge").exits(2).stderr);
    assert_eq!(check(&project).exits(2).json()["error"]["kind"], "invalid_input");
    assert!(project.agent_calls().is_empty());
}

#[test]
fn at_every_level_a_misspelt_key_is_an_error_and_another_a_warning() {
    let cases = |keys: [&str; 10]| {
        let [top, setting, case, input, file, golden, budgets, judge, question, pass_if] = keys;
        format!(
            "{top}: 1\n{setting}: 1\ncases:\n- id: a\n  {case}: 1\n  prompt: load; say hi\n  contains: hi
  input: {{{input}: 1,\n    files: {{src: SKILL.md, {file}: 1}}}}
  golden: {{path: evals/goldens/a, {golden}: 1}}\n  budgets: {{{budgets}: 1}}\n  judge:\n    {judge}: 1
    extra_questions:\n    - {{id: a, ask: b, {question}: 1,\n       pass_if: {{{pass_if}: 1}}}}\n"
        )
    };
    let ran = |keys| {
        let project = demo(&cases(keys));
        project.write("skills/demo/evals/goldens/a", "hi");
        check(&project)
    };
    let each = |fault| [1, 2, 5, 8, 9, 10, 11, 13, 15, 16].map(|line| format!("{line} {fault}"));
    let slips =
        ["shema", "treshold", "shouldTrigger", "file", "Dest", "mach", "max-steps", "onfail", "tpye", "gt"];
    assert_eq!(faults(&ran(slips).exits(2)), each("error misspelt-key"));
    let others = ["owner", "team", "notes", "why", "why", "why", "why", "why", "why", "why"];
    assert_eq!(faults(&ran(others).exits(0)), each("warning unknown-key"));
    let own = ["x-skill", "x-runs", "x-tags", "x-files", "x-dest", "x-path", "x-a", "x-a", "x-ask", "x-gte"];
    assert!(faults(&ran(own).exits(0)).is_empty());
}

#[test]
fn a_check_at_the_wrong_level_is_an_error() {
    let project = demo(
        r"assertions: [It is polite.]
cases:
  - id: a
    prompt: load
    match: json
    command: exit 1
    golden: {output_path: output/a, contains: hi}
    input: {golden: null}
",
    );
    assert_eq!(
        faults(&check(&project).exits(2)),
        [1, 5, 6, 7, 8].map(|line| format!("{line} error misplaced-key"))
    );
}

#[test]
fn errors_are_not_lost_among_many_warnings() {
    let noisy = (0..120).map(|number| format!("note{number}: 1\n")).collect::<Vec<_>>().concat();
    let project = demo(&format!("{noisy}{ONE_CASE}    contians: hi\n"));
    project
        .run("check skills/demo --no-judge")
        .exits(2)
        .says("`contians` is not a key")
        .says("21 more problems");
}

#[test]
fn a_case_without_a_status_runs_and_drafts_are_counted() {
    let draft = "  - {id: skipped, status: draft, input: {files: evals/fixtures/later.csv}}\n";
    let project = demo(&format!("{ONE_CASE}{draft}"));
    assert_eq!(faults(&ends_as_named(&project, "--no-judge").exits(0)), ["5 warning missing-file"]);
    assert_eq!(project.agent_calls(), ["passed 1"]);
    let shown = project.run("check skills/demo --no-judge").exits(0).stdout;
    assert!(shown.lines().last().unwrap().contains("1 skipped (1 draft)"), "{shown}");
    for nothing in [&format!("cases:\n{draft}"), "cases: []", "schema: 1", ""] {
        check(&demo(nothing)).exits(2).says("nothing was checked");
    }
}

#[test]
fn a_case_that_awaits_an_upload_is_not_scored() {
    let waiting =
        "  - {id: unscored, prompt: load, input: {needs_upload: true, files: evals/fixtures/a.csv}}";
    let project = demo(&format!("{ONE_CASE}{waiting}"));
    ends_as_named(&project, "--no-judge").exits(2).says("`evals/fixtures/a.csv` does not exist");
    assert_eq!(project.agent_calls(), ["passed 1"]);
}

#[test]
fn a_home_made_format_is_named_and_never_green() {
    let foreign = "cases:\n  - id: rice\n    prompt: load\n    expected_verdict: discard\n";
    let project = demo(foreign);
    assert_eq!(faults(&check(&project).exits(2)), ["2 warning foreign-format", "4 warning unknown-key"]);
    project.write(CASES, format!("schema: 1\n{foreign}"));
    check(&project).exits(0);

    fs::remove_file(project.root.join(CASES)).unwrap();
    project.write("skills/demo/evals/tokens.json", r#"{"red": 1}"#);
    project.write(SKILL, "No front matter.");
    let shown = project.run("check skills/demo --no-judge").exits(2);
    shown.says("no case can be found in evals/tokens.json").says("there is no front matter");
}

#[test]
fn cases_yml_is_read_unless_cases_yaml_is_there() {
    let project = demo(ONE_CASE);
    project.write("skills/demo/evals/cases.yml", ONE_CASE);
    assert_eq!(faults(&check(&project).exits(0)), ["1 warning two-case-files"]);
    fs::remove_file(project.root.join(CASES)).unwrap();
    assert!(faults(&check(&project).exits(0)).is_empty());
}

#[test]
fn front_matter_is_repaired_only_where_real_agents_repair_it() {
    let project =
        demo("cases: [{id: a, prompt: load; cat $SKILLGATE_SKILL_DIR/SKILL.md, not_contains: xxx}]");
    for (front, code, expected) in [
        ("description: Three teas: green, black, mint.", 0, &["2 warning unquoted-value"][..]),
        (
            "description: `tea` café\r\nargument-hint: [a] [b]",
            0,
            &["2 warning unquoted-value", "3 warning unquoted-value"],
        ),
        ("description: >-\n  Teas: one --- two\ntags: [a, b]\nmetadata: {a: {b: 1}}", 0, &[]),
        ("description: Brews green teas.\nname: My Teas", 0, &["3 warning name"]),
        ("description: Use to fix the parking ticket #5 and more.", 0, &["2 warning cut-by-comment"]),
        ("description: Three teas: green,\n\n  black, mint.", 2, &["2 error syntax"]),
        ("description: \"Say \"tea\" now\". Thanks.", 2, &["2 error syntax"]),
        ("name: demo\ndescription: ''", 2, &["3 error description"]),
    ] {
        let name = if front.contains("name:") { "" } else { "name: demo\n" };
        let skill = format!("---\n{front}\n{name}---\nBrew it.\n");
        project.write(SKILL, &skill);
        let ran = check(&project).exits(code);
        assert_eq!(faults(&ran), expected, "{front}");
        if code == 0 {
            let staged = &ran.json()["tasks"][0]["trials"][0]["evidence"]["answer"];
            assert_eq!(staged.as_str().unwrap().trim(), skill.trim());
        }
    }
    for (skill, message) in [
        ("# Tea\n---\ndescription: a\n---\n", "no front matter"),
        ("---\ndescription: a\n", "no closing `---` line"),
    ] {
        project.write(SKILL, skill);
        check(&project).exits(2).says(message);
    }
}

#[test]
fn markup_in_a_description_and_a_familiar_name_mean_nothing() {
    let project = Project::with_agent();
    project.pack("pdf", "skill: pdf\ncases: [{id: extract-invoice, prompt: load}]").pack("demo", ONE_CASE);
    project.edit("skills/pdf/SKILL.md", "Greets", "Reads [/path] and [bold]greets");
    let library = project.run("check skills --no-judge --json").exits(0).json();
    assert_eq!(library["runs"][1]["tasks"][0]["id"], "extract-invoice");
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn files_saved_on_windows_are_read_and_the_skill_is_staged_without_its_mark() {
    let cases = "cases:\n  - id: passed\n    prompt: |\n      load\n      head -c 3 $SKILLGATE_SKILL_DIR/SKILL.md\n      echo café\n    contains: ---café\n";
    let forms: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| utf16(&format!("\u{feff}{text}").replace('\n', "\r\n"), u16::to_le_bytes),
        |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
    ];
    for (number, form) in forms.into_iter().enumerate() {
        let project = demo(cases);
        project.write("skillgate.yaml", "runs: 2\n");
        for path in [SKILL, CASES, "skillgate.yaml"] {
            project.write(path, form(&project.read(path)));
        }
        let ran = ends_as_named(&project, "--no-judge").exits(0);
        assert_eq!(faults(&ran), ["1 warning byte-order-mark"][..number.min(1)]);
        assert_eq!(project.agent_calls().len(), 2);
    }
}

#[test]
fn bytes_that_are_not_text_are_refused_at_their_line() {
    let project = demo("");
    project.write(SKILL, b"---\nname: demo\ndescription: caf\xe9\n---\n");
    project.write(CASES, b"cases:\n- id: \xff\n");
    assert_eq!(faults(&check(&project).exits(2)), ["3 error encoding", "2 error encoding"]);
    let project = demo("");
    project.write(CASES, utf16(ONE_CASE, u16::to_le_bytes));
    assert_eq!(faults(&check(&project).exits(2)), ["1 error encoding"]);
}

#[test]
fn a_syntax_error_names_its_likely_cause() {
    for (cases, fix) in [
        ("cases:\n\t- id: a\n".to_owned(), "indent with spaces"),
        (format!("```yaml\n{ONE_CASE}```\n"), "remove the ``` lines"),
        (format!("schema:\u{a0}1\n{ONE_CASE}"), "no-break spaces"),
        (ONE_CASE.replace("load;", "Do this:"), "put quotes around"),
        (ONE_CASE.replace("load;", "\u{1b}[1m"), "control character"),
        (format!("{ONE_CASE}---\n{ONE_CASE}"), "second YAML document"),
    ] {
        check(&demo(&cases)).exits(2).says(fix);
    }
}
