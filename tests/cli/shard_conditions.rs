//! Shards merge only if they ran with the same models and variables.

use serde_json::Value;

use crate::support::{Project, Ran};

/// Two packs of one case, so that the two shards have no pack in common.
fn library() -> Project {
    let project = Project::with_agent();
    project
        .pack("alpha", "cases: [{id: one, prompt: load}]")
        .pack("beta", "cases: [{id: one, prompt: load}]");
    project
}

fn shard(project: &Project, number: u32, flags: &str) {
    project.run(&format!("check --no-judge --shard {number}/2 --output out/{number} {flags}")).exits(0);
}

fn merge(project: &Project) -> Ran {
    project.run("report out/1 out/2")
}

fn summary(project: &Project, number: u32) -> Value {
    serde_json::from_str(&project.read(&format!("out/{number}/summary.json"))).unwrap()
}

#[test]
fn shards_on_different_models_do_not_merge_but_each_pack_may_have_its_own() {
    let project = library();
    project.edit("skills/beta/evals/cases.yaml", "cases", "model: large\ncases");
    shard(&project, 1, "");
    shard(&project, 2, "");
    merge(&project).exits(0);
    shard(&project, 1, "--model small");
    merge(&project).exits(2).says("different settings: `model`");
    shard(&project, 1, "--reasoning-effort low");
    merge(&project).exits(2).says("`reasoning_effort`");
}

#[test]
fn shards_with_different_variables_do_not_merge() {
    let project = library().with("REGION", "north");
    shard(&project, 1, "--env REGION");
    shard(&project, 2, "");
    merge(&project).exits(2).says("the names under `env`");
    shard(&project, 2, "--env REGION");
    merge(&project).exits(0);
    let project = project.with("REGION", "south");
    shard(&project, 2, "--env REGION");
    merge(&project).exits(2).says("the variable REGION");
}

#[test]
fn a_report_tells_only_that_a_credential_is_set() {
    let flags = "--env DB_PASSWORD --env DB_URL --env CACHE";
    let mut project = library();
    for (number, value) in [(1, "cat"), (2, "dog")] {
        project = project
            .with("DB_PASSWORD", value)
            .with("DB_URL", format!("postgres://me:{value}@db.test"))
            .with("CACHE", format!("/var/cache/{value}"));
        shard(&project, number, flags);
    }
    let conditions = |number| summary(&project, number)["runs"][0]["scope"]["conditions"].clone();
    assert_eq!(conditions(1), conditions(2));
    assert_eq!(conditions(1)["the variable DB_PASSWORD"], "set");
    merge(&project).exits(0);
    let project = project.with("DB_PASSWORD", "");
    shard(&project, 2, flags);
    merge(&project).exits(2).says("the variable DB_PASSWORD");
}

#[test]
fn the_model_that_the_agent_reports_must_agree_too() {
    let project = Project::with_agent();
    let case = |id: &str, model: &str| {
        format!("- id: {id}\n  prompt: |\n    event start '\"model\": \"{model}\"'; load\n")
    };
    project.pack("alpha", &format!("cases:\n{}{}", case("one", "small"), case("two", "large")));
    shard(&project, 1, "");
    shard(&project, 2, "");
    merge(&project).exits(2).says("different models: small and large");
}

#[test]
fn a_shard_from_a_release_without_conditions_still_merges() {
    let project = library();
    shard(&project, 1, "");
    shard(&project, 2, "");
    let mut released = summary(&project, 1);
    released["runs"][0]["scope"].as_object_mut().unwrap().remove("conditions").unwrap();
    project.write("out/1/summary.json", released.to_string());
    merge(&project).exits(0).says("2 of 2 packs green");
}

#[test]
fn shards_with_different_command_lines_do_not_merge() {
    let project = library();
    let copy = project.write("../copy.sh", project.read("../agent.sh"));
    shard(&project, 1, "");
    shard(&project, 2, &format!("--command 'sh {}'", copy.display()));
    merge(&project).exits(2).says("different settings: `command`");
}
