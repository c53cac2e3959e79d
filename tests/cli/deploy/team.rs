//! Deploying a library, and deploying on the report of another machine.

use std::fs;

use serde_json::{Value, json};

use super::rule::{DEPLOY, fail, project};
use super::{CHECK, SKILL};
use crate::support::{Judge, Project, steady};

const GOOD: &str = "cases: [{id: one, prompt: load; say hello, contains: [hello]}]";
const LIBRARY: &str = "deploy skills --dest ../out";

fn installed(project: &Project) -> Vec<String> {
    let entries = fs::read_dir(project.scratch.join("out")).into_iter().flatten();
    let mut names: Vec<String> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// As a fresh clone is.
fn forget_runs(project: &Project) {
    fs::remove_dir_all(project.root.join(".skillgate")).unwrap();
}

fn from(report: &str) -> String {
    format!("{DEPLOY} --report {report}")
}

#[test]
fn a_library_installs_its_green_packs_and_lists_the_rest() {
    let judge = Judge::lenient();
    let project = Project::with_agent().judged_by(&judge);
    project.pack("good", GOOD).pack("kind", GOOD).pack("rude", &GOOD.replace("say hello", "say no"));
    project.run("check skills").exits(1);
    project.pack("new", GOOD).pack("broken", "cases: [").pack("untested", "");
    fs::remove_dir_all(project.root.join("skills/untested/evals")).unwrap();
    let planned = project.run(&format!("{LIBRARY} --dry-run --json")).exits(1).json();
    let refused = planned["refused"].as_array().unwrap().iter().map(|one| json!([one["pack"], one["red"]]));
    assert_eq!(
        refused.collect::<Value>(),
        json!([["skills/broken", false], ["skills/new", false], ["skills/rude", true]])
    );
    assert_eq!(planned["without_evals"], json!(["skills/untested"]));
    project.run(&format!("{LIBRARY} --force")).exits(2).says("--force is for one pack");
    assert!(installed(&project).is_empty());
    insta::assert_snapshot!(steady(&project.run(LIBRARY).exits(1).stdout));
    assert_eq!(installed(&project), ["good", "kind"]);
    for (gone, code) in [("rude", 2), ("broken", 2), ("new", 0), ("good", 0), ("kind", 2)] {
        fs::remove_dir_all(project.root.join("skills").join(gone)).unwrap();
        project.run(LIBRARY).exits(code);
    }
}

#[test]
fn a_rollback_undoes_all_of_a_librarys_last_deploy_and_no_more() {
    let judge = Judge::lenient();
    let project = Project::with_agent().judged_by(&judge);
    let names = ["a", "b", "c"];
    for (version, changed) in [("1", &names[..]), ("2", &names[..]), ("3", &names[..2])] {
        for name in changed {
            project.pack(name, GOOD).write(&format!("skills/{name}/version"), version);
        }
        project.run("check skills").exits(0);
        project.run(LIBRARY).exits(0);
    }
    let versions = || names.map(|name| project.read(&format!("../out/{name}/version"))).concat();
    project.run(&format!("{LIBRARY} --rollback")).exits(0);
    assert_eq!(versions(), "222");
    project.run("deploy skills/b --dest ../out --rollback").exits(0);
    assert_eq!(versions(), "212");
    assert_eq!(
        project.run(&format!("{LIBRARY} --status --json")).json()["skills"].as_array().unwrap().len(),
        3
    );
}

#[test]
fn two_packs_of_one_name_are_deployed_only_if_they_are_the_same() {
    let judge = Judge::lenient();
    let project = Project::with_agent().judged_by(&judge);
    project.pack("greeter", GOOD).pack("other", GOOD).run("check skills").exits(0);
    project.write("skills/team/greeter/SKILL.md", project.read(SKILL).replace("warmly", "kindly"));
    project.write("skills/team/greeter/evals/cases.yaml", GOOD);
    project.run("check skills/team/greeter").exits(0);
    project.run(LIBRARY).exits(2).says("skills/team/greeter is also called `greeter`");
    assert_eq!(installed(&project), ["other"]);
    project.edit("skills/team/greeter/SKILL.md", "kindly", "warmly");
    project.run(LIBRARY).exits(0).says("2 skills deployed");
}

#[test]
fn a_report_unlocks_a_fresh_clone_and_the_receipt_names_it() {
    let judge = Judge::lenient();
    let project = project(&judge);
    project.pack("other", GOOD).run("check skills --output ci").exits(0);
    forget_runs(&project);
    project.run(LIBRARY).exits(2);
    project.run(&format!("{LIBRARY} --report ci")).exits(0).says(", from ci/summary.json");
    assert_eq!(installed(&project), ["greeter", "other"]);
    assert!(!project.root.join(".skillgate").exists());
    let status = project.run("deploy --status --dest ../out --json").exits(0).json()["skills"][0].clone();
    assert_eq!(status["report"][0]["path"], "[SCRATCH]/project/ci/summary.json");
    assert_eq!(
        (&status["state"], status["report"][0]["sha256"].as_str().unwrap().len()),
        (&json!("current"), 64)
    );

    project.write("skillgate.yaml", "runs: 2");
    project.run(&from("ci")).exits(2).says("its thresholds, budgets or other settings have changed");
    project.write("skillgate.yaml", "model: opus");
    project.run(&from("ci/summary.json")).exits(2).says("name `model: opus`");
    project.write("skillgate.yaml", "");
    project.edit(SKILL, "warmly", "rudely");
    project.run(&from("ci")).exits(2).says("SKILL.md edited");
    project.pack("new", GOOD).run("deploy skills/new --report ci").exits(2).says("no run of this pack");
    project.run(&from("skills")).exits(2).says("cannot read skills").says("summary.json");
}

#[test]
fn a_report_is_believed_only_as_far_as_its_trials_bear_it_out() {
    let judge = Judge::lenient();
    let project = project(&judge);
    fail(&project, "a1");
    let red = project.run(&format!("{CHECK} --json")).exits(1).json();
    forget_runs(&project);
    let deploy_edited = |edit: fn(&mut Value)| {
        let mut report = red.clone();
        (report["gate"], report["passed"], report["failed_task_ids"]) =
            (json!("green"), json!(true), json!([]));
        edit(&mut report);
        project.write("ci/summary.json", report.to_string());
        project.run(&from("ci"))
    };
    let refused =
        deploy_edited(|report| report["tasks"][0]["trials"][0]["outcome"] = json!("passed")).exits(1);
    refused.says("`a` failed").says("`skillgate report ci/summary.json`");
    deploy_edited(|report| drop(report["tasks"].as_array_mut().unwrap().remove(0)))
        .exits(2)
        .says("is missing cases");
    deploy_edited(|report| report["tasks"][0]["trials"] = json!([])).exits(2).says("is missing cases");
}

#[test]
fn shards_unlock_only_all_together() {
    let judge = Judge::lenient();
    let project = project(&judge);
    for shard in [1, 2] {
        project.run(&format!("check skills --shard {shard}/2 --output ci/{shard}")).exits(0);
    }
    project.run(&format!("{CHECK} --case a --output some")).exits(0);
    forget_runs(&project);
    project.run(&from("some")).exits(2).says("covered only some of the cases");
    project.run(&from("ci/1")).exits(2).says("a shard is missing: 2/2");
    project.run(&from("ci/1 --report ci/2")).exits(0).says("from 2 reports");
    project.run(&from("ci")).exits(0);
}

#[test]
fn a_report_lifts_no_red_of_this_machine_and_hides_none_of_its_own() {
    let judge = Judge::lenient();
    let project = project(&judge);
    fail(&project, "a2");
    project.run(&format!("{CHECK} --runs 2")).exits(1);
    project.run(&format!("{CHECK} --output reused")).exits(0);
    fail(&project, "");
    project.run(&format!("{CHECK} --fresh --runs 2 --output fresh")).exits(0);
    forget_runs(&project);
    project.run(&from("reused")).exits(1).says("`a` failed");
    project.run(&from("fresh")).exits(0);
    fail(&project, "b1");
    project.run(&format!("{CHECK} --case b")).exits(1);
    project.run(&from("fresh")).exits(1).says("`b` failed");
}
