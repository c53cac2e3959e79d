//! `mutate`. The stand-in agent reads the staged skill, so what it does follows from each mutant.

use serde_json::{Value, json};

use crate::project::assert_fits;
use crate::support::{Judge, Project, steady};

const SKILL: &str = "skills/greeter/SKILL.md";
const MUTATE: &str = "mutate skills/greeter --no-judge";
const FRONT: &str = "---\nname: greeter\ndescription: Use when asked for a greeting.\n---\n\n";

/// The agent loads the skill if its description fits, and then does `work`, in which `has` searches SKILL.md.
fn case(id: &str, work: &str) -> Value {
    let has = r#"has() { grep -q "$1" "$SKILLGATE_SKILL_DIR/SKILL.md"; }"#;
    json!({"id": id, "prompt": format!("{has}; say no; has greeting || exit 0; load; {work}; true"), "contains": ["ok"]})
}

fn project(body: &str, cases: &[Value]) -> Project {
    let project = Project::with_agent();
    project.pack("greeter", &json!({"cases": cases}).to_string());
    project.write(SKILL, format!("{FRONT}{body}"));
    project
}

fn usual() -> Project {
    let unrelated = json!({"id": "cat", "prompt": "say purr", "should_trigger": false});
    let cases = [case("other", "say ok"), case("shout", "has 'Never shout' && say ok"), unrelated];
    project("- Never shout.\n- Bow 2 times.\n", &cases)
}

/// "LINE KIND OUTCOME" for each mutant.
fn fates(result: &Value) -> Vec<String> {
    let fate = |one: &Value| format!("{} {} {}", one["line"], one["kind"], one["outcome"]).replace('"', "");
    result["mutants"].as_array().unwrap().iter().map(fate).collect()
}

#[test]
fn undefended_lines_are_named_with_their_diffs_in_every_format() {
    let project = usual();
    insta::assert_snapshot!("terminal", steady(&project.run(MUTATE).exits(0).stdout));
    let result = project.run(&format!("{MUTATE} --json")).exits(0).json();
    assert_fits("mutation", &result);
    assert_eq!([&result["score"], &result["mutants"][3]["file"]], [&json!(0.6), &json!("SKILL.md")]);
    let report =
        |format: &str| project.run(&format!("report {} --format {format}", result["mutation_id"])).exits(0);
    assert_eq!(report("json").json(), result);
    insta::assert_snapshot!("brief", report("brief").stdout);
    report("markdown").says("**SKILL.md:7** missed: 2 → 5").says("+- Bow 5 times.");
    report("github").says("::warning file=skills/greeter/SKILL.md,line=7,");
    let page = report("html");
    page.says(r#"aria-label="defended">✓</span><code>- Never shout."#)
        .says(r#"aria-label="undefended">✗</span><code>- Bow 2"#);
    project.write("result.json", result.to_string());
    assert_eq!(project.run("report result.json --format html").exits(0).stdout, page.stdout);
}

#[test]
fn a_mutant_stops_at_its_first_confirmed_kill_and_tries_the_likeliest_case_first() {
    let project = usual();
    let result = project.run(&format!("{MUTATE} --json")).json();
    assert_eq!(result["mutants"][1]["tried"], json!(["shout"]));
    assert_eq!(result["mutants"][3]["tried"], json!(["other", "shout"]));
    // The control's three, two for each of three kills, and two positive cases for each of two misses.
    assert_eq!(project.agent_calls().len(), 13);
    assert_eq!(fates(&project.run(&format!("{MUTATE} --json")).json()), fates(&result));
    project.run("check skills/greeter --no-judge").exits(0);
    assert_eq!(project.agent_calls(), [""; 0]);
}

#[test]
fn nothing_is_touched_and_no_run_is_stored() {
    let judge = Judge::lenient();
    let project = usual().judged_by(&judge);
    project.git("init -q").git("add .").git("commit -qm first");
    project.run("mutate skills/greeter").exits(0);
    project.git("diff --exit-code");
    assert_eq!(project.run("history --json").json(), json!([]));
    project.run("deploy skills/greeter --dest ../out").says("never").never_says("installed");
    let check = project.run("check skills/greeter --json").exits(0).json();
    project.run("mutate skills/greeter --min-score 1").exits(1);
    assert_eq!(project.run("report latest --json").exits(0).json()["run_id"], check["run_id"]);
    project.run("deploy skills/greeter --dest ../out").exits(0);
    assert!(project.leftovers().is_empty());
}

#[test]
fn the_control_must_be_green() {
    for (work, says) in
        [("say wrong", "is red, so no mutant was tried: `one` failed"), ("exit 1", "is not scored")]
    {
        let project = project("Bow.\n", &[case("one", work)]);
        project.run(&format!("{MUTATE} --min-score 0")).exits(2).says(says).never_says("missed");
        assert_eq!(project.agent_calls(), ["one 1"]);
    }
}

#[test]
fn noise_and_outages_are_never_kills() {
    for (when_broken, fate, code) in [
        ("test $SKILLGATE_TRIAL = 2 && say ok", "missed", 0),
        ("exit 1", "not scored", 2),
        ("test $SKILLGATE_TRIAL = 2 && exit 1", "not scored", 2),
        ("say wrong", "caught", 0),
    ] {
        let project =
            project("Bow.\n", &[case("one", &format!("if has Bow; then say ok; else {when_broken}; fi"))]);
        let result = project.run(&format!("{MUTATE} --json")).exits(code).json();
        assert_eq!(fates(&result)[1], format!("6 drop-instruction {fate}"));
        assert_eq!(result["mutants"][1]["unconfirmed"] == json!(["one"]), fate == "missed");
        // The other mutant is caught, so this one decides only a minimum above a half.
        project.run(&format!("{MUTATE} --min-score 0.5")).exits(0);
        project.run(&format!("{MUTATE} --min-score 0.6")).exits(if fate == "missed" { 1 } else { code });
    }
}

#[test]
fn a_case_that_never_met_the_change_or_fails_by_itself_catches_nothing() {
    let unloaded =
        json!({"id": "one", "prompt": "grep -q Bow $SKILLGATE_SKILL_DIR/SKILL.md && load; say ok"});
    project("Bow.\n", &[unloaded]).run(MUTATE).exits(2).says("so the agent never saw the change");
    let mut flaky = case("flaky", "has Bow && test $SKILLGATE_TRIAL = 1 && say ok");
    flaky["min_pass_rate"] = json!(0.5);
    let flags = "--runs 2 --threshold 0.5 --json";
    let ran = project("Bow.\n", &[flaky.clone(), case("steady", "say ok")]).run(&format!("{MUTATE} {flags}"));
    assert_eq!(fates(&ran.json())[1], "6 drop-instruction missed");
    ran.says("not tried on any mutant: flaky");
    let ran = project("Bow.\n", &[flaky]).run(&format!("{MUTATE} {flags}")).exits(2);
    assert_eq!(fates(&ran.json())[1], "6 drop-instruction not scored");
}

#[test]
fn one_spending_limit_covers_the_control_and_every_mutant() {
    let project =
        project("- Bow.\n- Wave.\n- Smile.\n", &[case("one", r#"event usage '"cost_usd": 1'; say ok"#)]);
    let limited = format!("{MUTATE} --jobs 1 --max-spend-usd 2 --json");
    let result = project.run(&limited).exits(2).json();
    assert_eq!(
        fates(&result)[1..],
        ["6 drop-instruction missed", "7 drop-instruction not scored", "8 drop-instruction not scored"]
    );
    assert_eq!(result["spent_usd"], 2.0);
    project
        .run(&format!("{MUTATE} --dry-run"))
        .exits(0)
        .says("2 trials to run, 3 to reuse. From past trials, expect $");
    assert_eq!(project.run(&limited).exits(0).json()["score"], 0.25);
}

#[test]
fn listing_and_a_dry_run_run_nothing() {
    let project = Project::with_agent();
    project.run("example json-response").exits(0);
    insta::assert_snapshot!("list", project.run("mutate skills/json-response --list").exits(0).stdout);
    let few = project.run("mutate skills/json-response --max-mutants 6 --dry-run --json").exits(0).json();
    let mut kinds: Vec<&str> =
        few["mutants"].as_array().unwrap().iter().map(|one| one["kind"].as_str().unwrap()).collect();
    kinds.sort_unstable();
    kinds.dedup();
    assert_eq!((kinds.len(), project.agent_calls().len()), (6, 0));
    project
        .run("mutate skills/json-response --list --harness llm")
        .exits(0)
        .never_says("stub-script")
        .says("runs no script, so this run skips 1 mutant");
    project.run("mutate skills/json-response --min-score 80").exits(2).says("write 80% as 0.8");
    project.run("mutate skills/json-response --case nothing").exits(2).says("no case has the id");
}

#[test]
fn offline_only_scripts_are_mutated() {
    let project = Project::new();
    project.run("example json-response").exits(0);
    project.write("skills/json-response/scripts/unused.sh", "#!/bin/sh\necho hi\n");
    project.write("skills/json-response/scripts/__init__.py", "");
    let ran = project.run("mutate skills/json-response --offline --json").exits(0);
    assert_eq!(fates(&ran.json()), ["1 stub-script caught", "1 stub-script missed"]);
    project
        .run("mutate skills/json-response --offline")
        .says("missed scripts/unused.sh:1")
        .says("no model read SKILL.md");
    project.pack("greeter", "cases: [{id: one, prompt: Hi., entry: echo ok, contains: [ok]}]");
    project.run("mutate skills/greeter --offline").exits(2).says("only a model reads");
}

#[test]
fn a_reference_is_removed_and_a_negative_case_defends_the_description() {
    let unwanted = json!({"id": "cat", "should_trigger": false, "prompt": "grep -q cats $SKILLGATE_SKILL_DIR/SKILL.md || load; say purr"});
    let project = project(
        "See [it](a.md), [more](data.md).\n",
        &[case("one", "test -e $SKILLGATE_SKILL_DIR/a.md && say ok"), unwanted],
    );
    project.edit(SKILL, "greeting.", "greeting. Not for cats.");
    for name in ["a.md", "data.md", "ta.md"] {
        project.write(&format!("skills/greeter/{name}"), "Hello\n");
    }
    let result = project.run(&format!("{MUTATE} --json")).exits(0).json();
    assert_eq!(result["mutants"][2]["caught_by"], "cat");
    assert_eq!(fates(&result)[4..], ["6 remove-reference caught", "6 remove-reference missed"]);
}

#[test]
fn changed_since_mutates_only_the_edited_lines() {
    let project = usual();
    project.write("skills/greeter/run.sh", "echo hi\n");
    project.git("init -q").git("add .").git("commit -qm first");
    let since = format!("{MUTATE} --changed-since HEAD");
    project.run(&since).exits(0).says("NOTHING MUTATED");
    project.run(&format!("{since} --case shuot")).exits(2).says("did you mean `shout`?");
    project.run(&format!("{MUTATE} --list --tag any")).exits(2).says("no case has the tag `any`");
    assert!(project.agent_calls().is_empty());
    project.edit(SKILL, "Bow 2", "Bow 3");
    project.edit(SKILL, "\n", "\r\n");
    project.write("skills/greeter/new.sh", "echo hi\n");
    let result = project.run(&format!("{since} --min-score 0.5 --json")).exits(1).json();
    assert_eq!(
        fates(&result),
        ["7 drop-instruction missed", "7 change-number missed", "1 stub-script missed"]
    );
    project.run(&format!("{MUTATE} --changed-since nowhere")).exits(2).says("does not know the ref");
}

#[test]
fn the_skills_text_stays_text_and_its_keys_are_masked() {
    let key = "made-up-judge-key-123456";
    let project = project(&format!("Say <script>alert(1)</script> `{key}`.\n"), &[case("one", "say ok")])
        .with("SKILLGATE_JUDGE_API_KEY", key)
        .with("OPENAI_API_KEY", key);
    project
        .run(&format!("{MUTATE} --format html"))
        .exits(0)
        .says("alert(1)")
        .never_says("<script>")
        .never_says("judge-key");
    project.run(&format!("{MUTATE} --list --json")).exits(0).never_says("judge-key");
}

#[test]
fn a_partial_result_claims_nothing_about_what_it_left_out() {
    let project =
        project("# Manners\n\n- Bow.\n- Wave.\n- Smile.\n", &[case("one", "say ok"), case("two", "say ok")]);
    let marked = |flags: &str, word: &str| {
        let page = project.run(&format!("{MUTATE} {flags} --format html")).exits(0);
        page.stdout.matches(&format!(r#"aria-label="{word}""#)).count()
    };
    project.run(&format!("{MUTATE} --max-mutants 1")).exits(0).says("PARTLY TRIED").never_says("ALL CAUGHT");
    assert_eq!(marked("", "undefended"), 4);
    // The description and the section are tried, and none of the section's items.
    assert_eq!(marked("--max-mutants 2", "undefended"), 1);
    assert_eq!((marked("--case one", "undefended"), marked("--case one", "not tried on every case")), (0, 4));
    project
        .run(&format!("{MUTATE} --case one"))
        .says("another case may catch")
        .never_says("or remove the text");
    project.run(&format!("{MUTATE} --case one --format github")).says("None of the chosen cases fails");
}
