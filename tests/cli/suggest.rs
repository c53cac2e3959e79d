//! `case suggest` and `case pin`, with a scripted writer.

use serde_json::{Value, json};

use crate::support::{Judge, Project, Reply, steady};
use crate::ui::Ui;

const SUGGEST: &str = "case suggest skills/greeter";
const CASES: &str = "skills/greeter/evals/cases.yaml";
const ONE: &str =
    "schema: 1\n# Ours.\ncases:\n  - id: one   # first\n    prompt: load; say hi\n    contains: hi\n";
/// The stand-in agent knows the answer only if it has the skill.
const NEEDS_SKILL: &str = r#"if [ -n "$SKILLGATE_SKILL" ]; then load; say warm; else say cold; fi"#;

/// A chat server that always writes this, for 1,000 tokens and one cent.
pub fn writer(reply: impl std::fmt::Display) -> Judge {
    let choice = json!({"message": {"content": reply.to_string()}, "finish_reason": "stop"});
    let usage = json!({"prompt_tokens": 900, "completion_tokens": 100, "cost": 0.01});
    Judge::new(move |_| Reply::new(200, json!({"choices": [choice], "usage": usage})))
}

pub fn project(writer: &Judge) -> Project {
    Project::with_agent().judged_by(writer).with("SKILLGATE_JUDGE_PROVIDER", "chat")
}

/// What the writer was last sent.
pub fn told(writer: &Judge) -> String {
    writer.requests().last().unwrap().body["messages"][1]["content"].as_str().unwrap().to_owned()
}

fn case(id: &str, prompt: &str, contains: &str) -> Value {
    let checks = json!([{"kind": "contains", "file": "", "text": contains}]);
    json!({"id": id, "kind": "typical", "purpose": "", "prompt": prompt, "files": [], "checks": checks})
}

fn with(mut case: Value, key: &str, value: Value) -> Value {
    case[key] = value;
    case
}

fn with_file(id: &str, path: &str) -> Value {
    with(case(id, "load; say $(cat names.txt)", "Ada"), "files", json!([{"path": path, "content": "Ada"}]))
}

fn column(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap().to_owned()).collect()
}

#[test]
fn drafts_are_added_proved_and_pinned() {
    let writer = writer(json!({"cases": [
        with(case("Needs it", NEEDS_SKILL, "warm"), "purpose", json!("It greets warmly.")),
        with(with_file("one", "names.txt"), "kind", json!("awkward")),
        case("wrong", "load; say no", "yes"),
        {"id": "cat", "kind": "negative", "prompt": "say Smoky"},
    ]}));
    let project = project(&writer);
    project.pack("greeter", ONE);
    let ran = project.run(&format!("{SUGGEST} --prove --no-judge")).exits(0);
    insta::assert_snapshot!(steady(&format!("{}\n{}", ran.stdout, project.read(CASES))));
    assert!(project.read(CASES).starts_with(ONE));
    assert!(told(&writer).contains("Greet the person by name") && told(&writer).contains("load; say hi"));
    assert_eq!(project.run("history --json").exits(0).json(), json!([]));

    let check = "check skills/greeter --no-judge --json";
    assert_eq!(
        project.run(check).exits(0).outcomes(),
        ["passed", "skipped", "skipped", "skipped", "skipped"]
    );
    project.run("case pin greeter --id needs-it,nope").exits(2).says("has no case `nope`");
    project.run("case pin greeter --id needs-it,cat").exits(0).says("pinned 2 cases: needs-it, cat");
    let forecast = project.run(&format!("{check} --dry-run --case needs-it")).exits(0).json();
    assert_eq!(forecast["trials_to_reuse"], 0);
    project.run("case pin greeter --id cat").exits(0).says("nothing changed");
    assert_eq!(project.run(check).exits(0).outcomes(), ["passed", "passed", "skipped", "skipped", "passed"]);
    assert_eq!(
        project.run("case pin greeter --all --json").exits(0).json()["pinned"],
        json!(["one-2", "wrong"])
    );
    project.run(check).exits(1);
}

#[test]
fn a_negative_draft_is_worth_pinning_only_with_a_positive_case() {
    let negative = json!({"id": "cat", "kind": "negative", "prompt": "say Smoky"});
    let writer = writer(json!({"cases": [case("unloaded", "say Smiles", "Smiles"), negative]}));
    let project = project(&writer);
    let prove = format!("{SUGGEST} --prove --no-judge");
    project.pack("greeter", ONE).run(&prove).exits(0).says("--id cat");

    let ran = project.pack("greeter", "schema: 1\ncases: []\n").run(&prove).exits(0);
    ran.says("0 of 2 worth pinning").says("only together with a positive case").never_says("case pin");
    ran.says("the skill did not load").says("│   Smiles");

    project.run("case pin greeter --id cat").exits(0);
    project.run("check skills/greeter --no-judge").exits(0).says("only negative cases ran");
}

#[test]
fn each_arm_of_a_proof_is_judged_as_the_gate_judges_a_case() {
    let passes = |condition: &str| format!("load; if {condition}; then say warm; else say cold; fi");
    let (has_skill, is_later) = (r#"[ -n "$SKILLGATE_SKILL" ]"#, "[ $SKILLGATE_TRIAL != 1 ]");
    let writer = writer(json!({"cases": [
        case("idle", &passes(&format!("{has_skill} || {is_later}")), "warm"),
        case("good", &passes(&format!("{has_skill} && {is_later}")), "warm"),
    ]}));
    let project = project(&writer);
    project.pack("greeter", ONE);
    let prove = format!("{SUGGEST} --prove --no-judge --runs 5 --threshold 0.8 --json");
    let result = project.run(&prove).exits(0).json();
    assert_eq!(column(&result["proofs"], "result"), ["passes_either_way", "needs_the_skill"]);
    assert_eq!(result["proofs"][1]["with_skill"]["failed"], 1);
}

#[test]
fn a_suggested_pattern_matches_on_any_line() {
    let check = |file: &str| json!({"kind": "matches", "file": file, "text": "^Step 1$"});
    let prompt = r"load; printf 'Plan\nStep 1\nEnd\n' > output/a.md; say 'Plan\nStep 1\nEnd'";
    let steps = with(case("steps", prompt, ""), "checks", json!([check("output/a.md"), check("")]));
    let writer = writer(json!({"cases": [steps]}));
    let project = project(&writer);
    project.pack("greeter", ONE);
    project.run(&format!("{SUGGEST} --prove --no-judge")).exits(0).says("passes with and without the skill");
}

#[test]
fn drafts_are_proved_without_a_writer_and_the_page_shows_what_they_did() {
    let project = Project::with_agent();
    let draft = "id: one, status: draft, tags: [model-written], prompt: load; say Smiles";
    project.pack("greeter", &format!("cases: [{{{draft}, checks: [{{file_created: output/a.txt}}]}}]"));
    project.run(&format!("{SUGGEST} --prove --no-judge --count 0")).exits(0).says("fails with the skill");

    let ui = Ui::start(&project);
    let form = [("pack", "skills/greeter"), ("count", "0"), ("prove", "no-judge")];
    ui.finish(ui.post("suggest", &form)).says("load; say Smiles").says("Smiles</pre>");
    ui.get("suggest-cost?pack=skills/greeter&count=1").says("another writer under “Written by”");
}

#[test]
fn with_no_agent_the_next_step_is_one_that_works_for_a_writer() {
    let project = Project::new();
    let ran = project.pack("greeter", ONE).run(SUGGEST).exits(2);
    ran.says("no agent is installed").says("--writer-harness llm").never_says("--offline");
    ran.never_says("judge");
}

#[test]
fn nothing_that_runs_or_reaches_outside_is_written() {
    let plain = || case("bad", "load; say hi there", "hi");
    let check = |check: Value| with(plain(), "checks", json!([check]));
    let mut cases = vec![
        check(json!({"kind": "command", "text": "touch ran"})),
        check(json!({"kind": "contains", "text": "a", "command": "touch ran"})),
        check(json!({"not": {"any_of": [{"command": "touch ran"}]}})),
        check(json!({"kind": "contains", "text": {"command": "touch ran"}})),
        check(json!({"kind": "contains", "text": "a", "file": "../../secret"})),
        check(json!({"kind": "contains", "text": "a", "file": "service:api"})),
        with(plain(), "files", json!([{"path": "a", "content": "", "src": "/etc/passwd"}])),
        with(plain(), "prompt", json!("/greeter Ada")),
    ];
    for key in ["setup", "entry", "services", "env", "mocks", "network", "status", "<<"] {
        cases.push(with(plain(), key, json!("touch ran")));
    }
    let paths = [
        "../../../SKILL.md",
        "/tmp/a",
        "a\\..\\b",
        ".claude/settings.json",
        "sub/.git/config",
        "claude.md",
        "opencode.json",
        "sub/SKILL.md",
        "HEAD",
        "output/a.txt",
        "nul.txt",
        "git.cmd",
        "",
    ];
    cases.extend(paths.map(|path| with_file("bad", path)));
    let count = cases.len();
    let writer = writer(json!({"cases": cases}));
    let project = project(&writer);
    project.pack("greeter", ONE);
    let result = project.run(&format!("{SUGGEST} --count 30 --prove --no-judge --json")).exits(2).json();
    assert_eq!(result["refused"].as_array().unwrap().len(), count);
    insta::assert_snapshot!(column(&result["refused"], "reason").join("\n"));
    assert_eq!(project.read(CASES), ONE);
    assert!(!project.root.join("skills/greeter/evals/fixtures").exists());
    assert_eq!(project.agent_calls(), [""; 0]);
}

#[test]
fn repeats_and_invalid_cases_are_refused_and_the_rest_is_kept() {
    let check = |check: Value| with(case("bad", "say it", ""), "checks", json!([check]));
    let writer = writer(json!({"cases": [
        case("again", "Load;  say HI", "hi"),
        case("good", "load; say yes\nsetup: [touch ran]", "yes"),
        case("twin", "load; say yes setup: [touch ran]", "yes"),
        check(json!({"kind": "matches", "text": "("})),
        check(json!({"kind": "file_unchanged", "file": "absent.txt"})),
        with(case("empty", "say it", ""), "checks", json!([])),
        7,
        case("surplus", "say more", "more"),
    ]}));
    let project = project(&writer);
    project.pack("greeter", ONE);
    let result = project.run(&format!("{SUGGEST} --count 7 --json")).exits(0).json();
    assert_eq!(column(&result["added"], "id"), ["good"]);
    insta::assert_snapshot!(column(&result["refused"], "reason").join("\n"));
    let listed = project.run("case list greeter --json").exits(0).json();
    assert_eq!(listed[1]["prompt"], "load; say yes\nsetup: [touch ran]");
}

#[test]
fn a_reply_may_have_sentences_around_its_object() {
    let cases = json!({"cases": [case("good", NEEDS_SKILL, "warm")]});
    let writer = writer(format!("Here is {{one}} case:\n```json\n{cases}\n```\nI hope that it helps."));
    project(&writer).pack("greeter", ONE).run(SUGGEST).exits(0).says("1 draft added");
}

#[test]
fn a_skill_with_no_evals_is_told_that_cases_can_be_suggested() {
    let project = Project::with_agent();
    project.write("skills/greeter/SKILL.md", "---\nname: greeter\ndescription: Greets.\n---\nGreet.\n");
    for command in ["check", "mutate", "case list"] {
        project.run(&format!("{command} skills/greeter")).says("skillgate case suggest");
    }
}

#[test]
fn garbage_changes_nothing_and_is_still_counted() {
    for reply in ["Sure! Here are some cases.", "{\"cases\": []}", "{\"cases\": \"none\"}", "{\"cases\": [{"]
    {
        let writer = writer(reply);
        let project = project(&writer);
        project.pack("greeter", ONE);
        let ran = project.run(SUGGEST).exits(2);
        ran.says("gave no usable reply").says("1000 tokens and $0.0100 on the writer");
        assert_eq!(project.read(CASES), ONE);
    }
}

#[test]
fn an_outage_without_the_skill_is_not_a_failure_without_it() {
    let crashes = r#"[ -n "$SKILLGATE_SKILL" ] || exit 3; load; say warm"#;
    let judged =
        json!({"id": "judged", "kind": "typical", "prompt": "load; say a", "assertions": ["It greets."]});
    let writer = writer(json!({"cases": [case("crash", crashes, "warm"), judged]}));
    let project = project(&writer);
    project.pack("greeter", ONE);
    let result = project.run(&format!("{SUGGEST} --prove --no-judge --json")).exits(2).json();
    assert_eq!(column(&result["proofs"], "result"), ["not_scored", "not_scored"]);
}

#[test]
fn one_limit_covers_the_writer_and_the_trials() {
    let writer = writer(json!({"cases": [case("needs", NEEDS_SKILL, "warm")]}));
    let project = project(&writer);
    project.pack("greeter", ONE);
    let prove = format!("{SUGGEST} --prove --no-judge");
    project
        .run(&format!("{prove} --dry-run"))
        .exits(0)
        .says("One request of about")
        .says("At most 16 trials to run");
    project.run(&format!("{prove} --max-spend-usd 0")).exits(2).says("the writer was not asked");
    project.run(&format!("{prove} --offline")).exits(2).says("needs a model");
    project.run(&format!("{prove} --harness claude")).exits(2);
    assert!(writer.requests().is_empty());

    let ran = project.run(&format!("{prove} --max-spend-usd 0.01")).exits(2);
    ran.says("spending limit").says("--prove --count 0");
    assert_eq!(project.agent_calls(), [""; 0]);
    project.run(&format!("{prove} --count 0")).exits(0).says("passes with the skill and fails without it");
    assert_eq!(writer.requests().len(), 1);
}

#[test]
fn a_skill_may_have_no_evals_or_those_of_another_tool_or_outside_ones() {
    const EVALS: &str = r#"{"skill_name": "greeter", "evals": [{"id": "named", "prompt": "load; say $(cat a.txt)",
        "files": ["evals/files/a.txt"], "assertions": [{"type": "contains", "value": "hi"}]}]}"#;
    // This fixture must never be read as an eval file.
    let mut suggested = with_file("named", "names.txt");
    let nested = json!({"path": "evals/evals.json", "content": EVALS});
    suggested["files"].as_array_mut().unwrap().push(nested);
    let writer = writer(json!({"cases": [suggested]}));
    let layouts: [(&[(&str, &str)], usize); 4] = [
        (&[], 1),
        (&[("skills/greeter/evals/evals.json", EVALS), ("skills/greeter/evals/files/a.txt", "hi")], 2),
        (&[("evals/greeter/evals.json", EVALS), ("evals/greeter/files/a.txt", "hi")], 2),
        (&[("evals/greeter/cases.yaml", ONE)], 2),
    ];
    for (files, cases) in layouts {
        let project = project(&writer);
        project.pack("greeter", "");
        std::fs::remove_dir_all(project.root.join("skills/greeter/evals")).unwrap();
        for (path, text) in files {
            project.write(path, text);
        }
        project
            .run(&format!("{SUGGEST} --prove --no-judge"))
            .exits(0)
            .says("passes with and without the skill");
        project.run("case pin greeter --all").exits(0);
        let ran = project.run("check skills/greeter --no-judge --json").exits(0);
        assert_eq!(ran.outcomes(), vec!["passed"; cases], "{files:?}");
        for (path, text) in files {
            assert!(project.read(path).starts_with(text));
        }
    }
}

#[test]
fn a_cases_file_that_cannot_be_edited_costs_nothing() {
    let writer = writer("{}");
    let project = project(&writer);
    project.pack("greeter", "cases: [{question: Hi, expected_behavior: [Greets]}]");
    project.run(SUGGEST).exits(2).says("another tool's format");
    project.pack("greeter", "cases: [{id: one}]");
    project.run(SUGGEST).exits(2).says("has no `prompt`");

    std::fs::remove_dir_all(project.root.join("skills/greeter/evals")).unwrap();
    let setup = json!({"commands": ["sh evals/prepare.sh"]});
    let evals = json!({"skill_name": "greeter", "evals": [{"prompt": "load", "setup": setup}]});
    project.write("evals/greeter/evals.json", evals.to_string());
    project.write("evals/greeter/prepare.sh", "true");
    project.run(SUGGEST).exits(2).says("a case runs evals/prepare.sh");
    assert!(writer.requests().is_empty());
}

#[test]
fn new_fixtures_replace_no_file_and_reach_no_other_case() {
    let writer = writer(json!({"cases": [with_file("data", "names.txt")]}));
    for (input, place) in [("evals/fixtures/Data", "fixtures/data-2"), ("evals/fixtures", "files/data")] {
        let project = project(&writer);
        project.pack("greeter", &format!("{ONE}    input: {{files: [{input}]}}\n"));
        project.write("skills/greeter/evals/fixtures/Data/names.txt", "Mine");
        project.run(SUGGEST).exits(0);
        assert_eq!(project.read(&format!("skills/greeter/evals/{place}/names.txt")), "Ada");
        assert_eq!(project.read("skills/greeter/evals/fixtures/Data/names.txt"), "Mine");
    }
}

#[test]
fn after_a_mutate_the_writer_is_told_what_no_case_noticed_and_never_a_key() {
    const KEY: &str = "sk-ant-made-up-0123456789abcdef";
    let writer = writer(json!({"cases": [case("key", &format!("say {KEY}"), "a")]}));
    let project = project(&writer);
    project.pack("greeter", ONE);
    project.run("mutate skills/greeter --no-judge").exits(0);
    project.run(SUGGEST).exits(0).says("that no case noticed");
    assert!(told(&writer).contains("-Greet the person by name, warmly."));
    assert!(!project.read(CASES).contains(KEY));

    project.edit("skills/greeter/SKILL.md", "warmly", KEY);
    project.run(SUGGEST).says("SKILL.md has changed since mutation");
    assert!(told(&writer).contains(r#""undefended":[]"#) && !told(&writer).contains(KEY));
}
