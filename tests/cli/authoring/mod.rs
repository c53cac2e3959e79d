//! Starting a project and a pack, and the gate states that `list` shows.

mod accept;
mod cases;
mod import;
mod killed;
mod questions;
mod sheets;

use std::fs;

use serde_json::Value;

use crate::support::{Judge, Project, Reply, steady};

const CASES: &str = "skills/greeter/evals/cases.yaml";

fn greeter(cases: &str) -> Project {
    let project = Project::with_agent();
    project.pack("greeter", cases);
    project
}

/// What the cases file means, to a reader that is not skillgate's.
fn written(project: &Project) -> Value {
    serde_saphyr::from_str(&project.read(CASES)).unwrap()
}

fn names_in(project: &Project, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(project.root.join(folder)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn init_makes_a_project_and_replaces_nothing() {
    let project = Project::new();
    project.run("init fresh").exits(0).says("made fresh/skills").says("made fresh/skillgate.yaml");
    let project = project.with("SKILLGATE_ROOT", "fresh");
    project.run("judge show").exits(0).says("task_completion");
    project.write("fresh/skillgate.yaml", "runs: 2 # mine\n");
    project.run("init fresh").exits(0).says("kept fresh/skillgate.yaml");
    assert_eq!(project.read("fresh/skillgate.yaml"), "runs: 2 # mine\n");
}

#[test]
fn a_new_pack_lints_clean_and_points_at_a_schema_that_it_fits() {
    let project = Project::new();
    for name in ["greeter", "404", "no"] {
        project.run(&format!("new {name}")).exits(0);
    }
    project.run("lint skills/greeter --strict").exits(0);
    project.run("lint").exits(0);
    let text = project.read(CASES);
    let hint = text.lines().next().unwrap().strip_prefix("# yaml-language-server: $schema=").unwrap();
    let schema = serde_json::from_str(&project.read(&format!("skills/greeter/evals/{hint}"))).unwrap();
    assert!(jsonschema::is_valid(&schema, &written(&project)));
    insta::assert_snapshot!(project.run("case list greeter").exits(0).stdout);
}

#[test]
fn new_refuses_a_bad_or_taken_name() {
    let project = greeter("cases: []");
    project.run("new 'My Skill'").exits(2).says("`my-skill`");
    project.run("new ../up").exits(2);
    project.run("new greeter").exits(2).says("skills/greeter already exists");
    fs::rename(project.root.join("skills/greeter"), project.root.join("skills/old")).unwrap();
    project.run("new greeter").exits(2).says("skills/old is already called `greeter`");
    assert_eq!(names_in(&project, "skills"), ["old"]);
}

#[test]
fn list_shows_each_state() {
    let judge = Judge::lenient();
    let project = Project::with_agent().judged_by(&judge);
    project.run("list").exits(0).says("There is no pack yet");
    let cases =
        |word: &str| format!("entry: echo hi\ncases: [{{id: one, prompt: load; say {word}, contains: hi}}]");
    for name in ["green", "never", "offline", "stale"] {
        project.pack(name, &cases("hi"));
    }
    project.pack("red", &cases("no")).pack("invalid", "cases: [{id: one}]").pack("untested", "");
    fs::remove_file(project.root.join("skills/untested/evals/cases.yaml")).unwrap();
    for (arguments, code) in [("green", 0), ("red", 1), ("stale", 0), ("offline --offline", 0)] {
        project.run(&format!("check skills/{arguments}")).exits(code);
    }
    project.edit("skills/stale/SKILL.md", "warmly", "coldly");
    insta::assert_snapshot!(steady(&project.run("list").exits(0).stdout));
}

#[test]
fn list_marks_a_green_from_an_uncalibrated_judge() {
    let yes =
        r#"echo '{"type": "result", "subtype": "success", "structured_output": {"assertion_1": "yes"}}'"#;
    let project =
        greeter("cases: [{id: a, prompt: say Hi, should_trigger: false, assertions: [It greets.]}]");
    let project = project.with_stand_in("claude", yes).with("SKILLGATE_JUDGE_PROVIDER", "agent");
    project.run("check skills/greeter").exits(0);
    project.run("list").exits(0).says("green  1 of 1 passed on command; uncalibrated judge");
}

#[test]
fn list_is_green_and_red_exactly_when_deploy_is() {
    let (judge, broken) = (Judge::lenient(), Judge::new(|_| Reply::new(401, "{}")));
    let project =
        greeter("cases: [{id: one, prompt: load; say hi, contains: hi}, {id: two, prompt: load; say hi}]");
    let project = project.judged_by(&judge);
    let agree = |project: &Project, state: &str, code| {
        assert_eq!(project.run("list --json").exits(0).json()[0]["state"], state);
        project.run("deploy skills/greeter --dest ../out --dry-run").exits(code);
    };
    agree(&project, "never checked", 2);
    for partial in ["--case one", "--no-judge", "--threshold 0.5"] {
        project.run(&format!("check skills/greeter {partial}")).exits(0);
        agree(&project, "not scored", 2);
    }
    project.run("check skills/greeter").exits(0);
    agree(&project, "green", 0);
    project.run("case edit --id one --contains bye").exits(0);
    agree(&project, "stale", 2);
    project.run("check skills/greeter").exits(1);
    project.run("check skills/greeter --case two").exits(0);
    agree(&project, "red", 1);
    project.run("case edit --id one --prompt 'load; say bye'").exits(0);
    let project = project.judged_by(&broken);
    project.run("check skills/greeter").exits(2);
    agree(&project, "not scored", 2);
}
