//! The built-in packs, and a newcomer's first commands.

use std::collections::BTreeSet;
use std::fs;

use crate::support::{Judge, Project, steady};

fn installed(name: &str) -> Project {
    let project = Project::new();
    project.run(&format!("example {name}")).exits(0);
    project
}

#[test]
fn the_first_example_is_green_offline() {
    let ran = installed("json-response").run("check skills/json-response --offline").exits(0);
    insta::assert_snapshot!(steady(&ran.stdout));
}

#[test]
fn a_bare_name_is_pointed_to_its_folder() {
    let ran = installed("json-response").run("check json-response --offline");
    ran.exits(2).says("did you mean skills/json-response?");
}

#[test]
fn its_twin_is_red_with_a_diff() {
    let project = installed("json-response-sabotaged");
    insta::assert_snapshot!(steady(
        &project.run("check skills/json-response-sabotaged --offline").exits(1).stdout
    ));
    project.run("check skills/json-response-sabotaged --offline --expect-fail").exits(0).says("RED");
}

#[test]
fn the_red_in_the_readme_is_a_real_one() {
    let readme = fs::read_to_string("README.md").unwrap();
    let shown = readme.split_once("```text\n").unwrap().1.split_once("```").unwrap().0;
    let ran =
        installed("json-response-sabotaged").run("check skills/json-response-sabotaged --offline").exits(1);
    let printed: Vec<&str> = ran.stdout.lines().collect();
    assert_eq!(shown.lines().last(), printed.last().copied());
    for line in shown.lines() {
        assert!(printed.contains(&line), "{line:?} is not in\n{}", ran.stdout);
    }
}

#[test]
fn a_lenient_judge_does_not_rescue_a_sabotaged_example() {
    let judge = Judge::lenient();
    let project = installed("json-response-sabotaged").judged_by(&judge);
    let ran = project.run("check skills/json-response-sabotaged --harness script --json").exits(1);
    assert_eq!(ran.json()["failed_task_ids"][0], "flatten-orders");
    assert!(!judge.requests().is_empty());
}

#[test]
fn every_pack_in_the_repository_is_listed_valid_and_ends_as_it_should_offline() {
    let project = Project::new();
    let mut listed = BTreeSet::new();
    for example in project.run("examples list --json").exits(0).json().as_array().unwrap() {
        let name = example["name"].as_str().unwrap();
        project.run(&format!("example {name}")).exits(0);
        // Windows has no mocks.
        let can_run = example["offline"] != false && !(cfg!(windows) && name.starts_with("releaser"));
        let code = if can_run { i32::from(name.ends_with("sabotaged")) } else { 2 };
        let run = project.run(&format!("check skills/{name} --offline --json")).exits(code).json();
        let tasks = run["tasks"].as_array().unwrap();
        assert!(tasks.len() >= 3 && tasks.iter().any(|task| task["should_trigger"] == false), "{name}");
        assert_eq!(run["warnings"], serde_json::json!([]), "{name}");
        listed.insert(name.to_owned());
    }
    let folders = ["examples", "skills"].into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    assert_eq!(listed, folders.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect());
}

#[test]
fn install_takes_six_packs_and_overwrites_nothing() {
    let project = Project::new();
    project.write("skills/sql-writer/SKILL.md", "mine");
    insta::assert_snapshot!(project.run("examples install").exits(0).stdout);
    assert_eq!(project.read("skills/sql-writer/SKILL.md"), "mine");
    assert_eq!(fs::read_dir(project.root.join("skills")).unwrap().count(), 6);
    assert_eq!(fs::read_dir(project.root.join("skills/sql-writer")).unwrap().count(), 1);
    project.run("example json-respons").exits(2).says("did you mean `json-response`?");
}

#[test]
fn the_flaky_example_follows_its_seed() {
    let project = installed("flaky-sampler");
    for (seed, expected) in [(0, "ppppfppfff"), (7, "pfpfffpfpf")] {
        let run = project
            .run(&format!(
                "check skills/flaky-sampler --offline --case covers-every-team --runs 10 --seed {seed} --json"
            ))
            .exits(1)
            .json();
        let trials = run["tasks"][0]["trials"].as_array().unwrap();
        assert_eq!(
            trials.iter().map(|trial| &trial["outcome"].as_str().unwrap()[..1]).collect::<String>(),
            expected
        );
        assert_eq!(run["summary"]["flaky_task_ids"][0], "covers-every-team");
    }
}
