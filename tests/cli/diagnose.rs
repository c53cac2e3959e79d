//! `check --diagnose` and `check --neighbours`.

use serde_json::{Value, json};

use crate::project::assert_fits;
use crate::support::{Judge, Project, steady};

const CHECK: &str = "check skills/greeter --no-judge";

/// A case in which the agent does one thing by itself, and another when the skill is forced.
fn case(id: &str, observed: &str, forced: &str) -> Value {
    let prompt = format!("if test $SKILLGATE_ACTIVATION = forced; then {forced}; else {observed}; fi");
    json!({"id": id, "prompt": prompt, "contains": ["ok"]})
}

fn project(cases: &[Value]) -> Project {
    let project = Project::with_agent();
    project.pack("greeter", &json!({"cases": cases}).to_string());
    project
}

#[test]
fn each_red_positive_case_is_told_what_to_mend_in_every_format() {
    let mut by_name = case("by-name", "exit 1", "say no");
    by_name["activation"] = json!("forced");
    let project = project(&[
        case("green", "load; say ok", "exit 1"),
        case("unloaded", "say ok", "say ok"),
        case("wrong", "load; say no", "say no"),
        case("both", "say no", "say no"),
        case("flaky", "load; say no", "say ok"),
        case("outage", "say ok", "exit 1"),
        by_name,
        json!({"id": "negative", "prompt": "load; say no", "should_trigger": false}),
    ]);
    let run = project.run(&format!("{CHECK} --diagnose --json --output out")).exits(1).json();
    assert_fits("run", &run);
    let diagnoses: Value =
        run["tasks"].as_array().unwrap().iter().map(|task| task["diagnosis"].clone()).collect();
    assert_eq!(
        diagnoses,
        json!([null, "description", "body", "either way", "unsteady", "not scored", "body", null])
    );
    assert_eq!(project.agent_calls().len(), 8 + 5);
    insta::assert_snapshot!(steady(&project.run("report latest").stdout));
    for format in ["brief", "junit", "html", "markdown", "github"] {
        let report = project.run(&format!("report latest --format {format}"));
        report
            .says("diagnosis: fix the description")
            .says("diagnosis: fix the body")
            .says("the case fails either way");
    }
    project
        .run("replay out/replays/both.forced-run-01.json")
        .exits(0)
        .says("trial 1 with the skill forced: failed");
    // The same trials serve a check that forces the skill itself.
    project.run(&format!("{CHECK} --case unloaded --activation forced")).exits(0);
    assert!(project.agent_calls().is_empty());
}

#[test]
fn a_diagnosis_changes_no_verdict_whatever_it_spends_or_runs_into() {
    let costly = r#"event usage '"cost_usd": 9'; say ok"#;
    let signed_out = r#"event error '"kind": "login", "message": "no"'"#;
    for forced in [costly, signed_out] {
        let project = project(&[case("red", "say ok", forced), case("green", "load; say ok", "exit 1")]);
        let flags = "--jobs 1 --runs 2 --max-spend-usd 5 --early-stop --json";
        let with = project.run(&format!("{CHECK} {flags} --diagnose")).exits(1);
        assert_eq!(with.outcomes(), ["failed", "passed"]);
        assert_eq!(
            [&with.json()["error"], &with.json()["tasks"][0]["diagnosis"]],
            [&json!(null), &json!("not scored")]
        );
    }
    let project = Project::new();
    project.run("example json-response").exits(0);
    project
        .run("check skills/json-response --offline --diagnose --neighbours skills")
        .exits(0)
        .says("do nothing");
}

/// The agent prefers `rival`, if that is staged.
fn with_rival() -> Project {
    let pick = |otherwise: &str| {
        format!(
            r#"if test -e .agents/skills/rival/SKILL.md; then event skill '"name": "rival"'; else {otherwise}; fi; say ok"#
        )
    };
    let project = project(&[
        json!({"id": "contested", "prompt": pick("load")}),
        json!({"id": "unrelated", "prompt": pick("true"), "should_trigger": false}),
        json!({"id": "tidy", "prompt": "test -e .agents/skills/rival/evals || load; say ok", "checks": [{"changes_within": ["output/"]}]}),
    ]);
    project.pack("rival", "cases: [");
    project
}

#[test]
fn a_report_names_the_neighbour_that_took_a_prompt() {
    let project = with_rival();
    project.write("skills/broken/SKILL.md", "No front matter.");
    project.write("skills/twin/SKILL.md", project.read("skills/greeter/SKILL.md"));
    let ran = project.run(&format!("{CHECK} --neighbours skills")).exits(1);
    insta::assert_snapshot!(steady(&ran.stdout));
    for format in ["brief", "junit", "html", "markdown", "github"] {
        project
            .run(&format!("report latest --format {format}"))
            .says("the agent loaded another skill: rival");
    }
    project
        .run(&format!("{CHECK} --neighbours nowhere"))
        .exits(2)
        .says("--neighbours: nowhere does not exist");
}

#[test]
fn neighbours_are_part_of_the_key_and_have_no_say_in_a_deploy() {
    let judge = Judge::lenient();
    let project = with_rival().judged_by(&judge);
    let calls = |flags: &str, code| {
        project.run(&format!("check skills/greeter {flags}")).exits(code);
        project.agent_calls().len()
    };
    assert_eq!([calls("", 0), calls("--neighbours skills", 1), calls("--neighbours skills", 1)], [3, 3, 0]);
    project.run("deploy skills/greeter --dest ../out").exits(0);
    project.edit("skills/rival/SKILL.md", "warmly", "briefly");
    assert_eq!(
        [calls("", 0), calls("--neighbours skills", 1), calls("--neighbours skills/greeter", 0)],
        [0, 3, 0]
    );
}

#[test]
fn reading_a_neighbour_with_the_same_words_is_not_loading_the_skill() {
    let read = "tool read .agents/skills/rival/SKILL.md 'Greet the person by name, warmly.'; say ok";
    let project = project(&[json!({"id": "one", "prompt": read})]);
    project.pack("rival", "cases: []");
    let run = project.run(&format!("{CHECK} --neighbours skills --json")).exits(1).json();
    assert_eq!(run["tasks"][0]["trials"][0]["evidence"]["neighbours"], json!(["rival"]));
}

#[test]
fn a_baseline_has_the_neighbours_and_not_the_skill() {
    let prompt = r#"test -z "$SKILLGATE_SKILL" || load; say "$(ls .agents/skills | xargs) $SKILLGATE_SKILL""#;
    let project = project(&[json!({"id": "one", "prompt": prompt, "contains": ["greeter"]})]);
    project.pack("rival", "cases: []");
    let run = project.run(&format!("{CHECK} --neighbours skills --min-lift 1 --json")).exits(0).json();
    assert_eq!(run["tasks"][0]["baseline"][0]["evidence"]["answer"].as_str().unwrap().trim(), "rival");
}
