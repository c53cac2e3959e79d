//! Running a stored run again, and following a large one.

use serde_json::{Value, json};

use super::Ui;
use crate::support::{Project, wait_until};

const CASES: &str = "cases:
- {id: one, prompt: load; say hello, contains: [hello]}
- {id: two, prompt: load; say hello, contains: [hello]}";

#[test]
fn a_run_is_repeated_with_its_own_settings_after_a_forecast() {
    let project = Project::with_agent();
    project.pack("greeter", CASES);
    let flags = "--no-judge --case two --runs 2 --threshold 0.5 --model small --seed 7 --baseline";
    let first = project.run(&format!("check skills/greeter {flags} --json")).exits(0).json();
    let id = first["run_id"].as_str().unwrap();
    project.agent_calls();
    let ui = Ui::start_with(&project, "--model large");
    ui.get(&format!("run?id={id}")).says(&format!("again?id={id}"));
    ui.get(&format!("again?id={id}")).is(200).says("only case two").says("(small)").never_says("<button");
    let cost = |fields: &str| ui.get(&format!("again-cost?id={id}{fields}")).is(200);
    cost("")
        .says("0 trials to run, 4 to reuse")
        .says("will not count for deploy")
        .never_says("changed since");
    cost("&fresh=true").says("4 trials to run, 0 to reuse").says("Run again</button>");
    assert!(project.agent_calls().is_empty());

    let page = ui.finish(ui.post("again", &[("id", id), ("fresh", "true")])).is(200);
    assert_eq!(project.agent_calls(), ["two 1", "two 1", "two 2", "two 2"]);
    let second = project.run(&format!("report {} --json", page.id())).exits(0).json();
    let settings = |run: &Value| json!([run["setup"], run["rules"], run["scope"]]);
    assert_eq!(settings(&second), settings(&first));

    project.edit("skills/greeter/SKILL.md", "warmly", "briefly");
    cost("").says("have changed since").says("2 trials to run");
    project.edit("skills/greeter/evals/cases.yaml", "id: two", "id: other");
    cost("").says("no case has the id").never_says("<button");
}

#[test]
fn what_cannot_be_repeated_is_named() {
    let project = Project::with_agent();
    project.pack("greeter", CASES);
    project.run("check skills/greeter --no-judge --min-pass-rate 0.5").exits(0);
    let ui = Ui::start(&project);
    ui.get("again-cost?id=latest").says("That run used --min-pass-rate, and this run does not.");
    project.run("compare models skills/greeter --no-judge --arm a:command:a --arm b:command:b").exits(0);
    ui.get("run?id=latest").is(200).never_says("again?id=");
    ui.post("again", &[("id", "latest")]).is(400).says("one side of a comparison");
}

#[test]
fn a_large_run_shows_its_running_trial_behind_any_number_of_problems() {
    let project = Project::with_agent().with("SKILLGATE_JOBS", 1);
    // With no judge these fail at once, and the last case hangs.
    let quick =
        |number: usize| json!({"id": format!("bad-{number}"), "prompt": "say no", "contains": ["ok"]});
    let slow = json!({"id": "slow", "prompt": r#"touch "$0.hangs"; sleep 1000"#, "contains": ["ok"]});
    let cases: Vec<Value> = (0..101).map(quick).chain([slow]).collect();
    let ui = Ui::start(project.pack("greeter", &json!({"cases": cases}).to_string()));
    let job = ui.post("check?pack=skills/greeter", &[("mode", "no-judge")]).is(200);
    wait_until("the slow case has started", || project.scratch.join("agent.sh.hangs").exists());
    let page = ui.get(job.url.as_str());
    page.says("1 running, 101 failed");
    assert!(page.text.find("<b>slow</b>").unwrap() < page.text.find("<b>bad-0</b>").unwrap());
}
