//! Results hold answers, so they are no part of a pack and are no pack themselves.

use serde_json::json;

use crate::support::{Judge, Project};

const CASES: &str = "cases: [{id: one, prompt: load; say hello, contains: [hello]}]";

fn files(project: &Project) -> Vec<String> {
    let run = project.run("check skills/greeter --json").exits(0).json();
    run["files"].as_object().unwrap().keys().cloned().collect()
}

#[test]
fn our_reports_in_a_pack_are_not_staged_hashed_or_deployed() {
    let judge = Judge::lenient();
    let project = Project::with_agent().judged_by(&judge);
    project.pack("greeter", CASES);
    for folder in ["out", ".", "evals/last", "examples/last"] {
        project.run(&format!("check skills/greeter --output skills/greeter/{folder}")).exits(0);
    }
    for (format, file) in [
        ("html", "a.html"),
        ("json", "a.json"),
        ("junit", "a.xml"),
        ("markdown", "summary.md"),
        ("workspace", "ws"),
        ("workspace", "examples/ws"),
    ] {
        project.run(&format!("report latest --format {format} --output skills/greeter/{file}")).exits(0);
    }
    project.run("deploy skills/greeter --dest installed").exits(0);
    assert_eq!(std::fs::read_dir(project.root.join("installed/greeter")).unwrap().count(), 1);
    assert_eq!(files(&project), ["SKILL.md", "evals/cases.yaml"]);
    assert_eq!(project.agent_calls(), ["one 1"]);
}

#[test]
fn a_skills_own_files_of_those_names_stay() {
    let judge = Judge::lenient();
    let project = Project::with_agent().judged_by(&judge);
    project.pack("greeter", CASES);
    project.run("check skills/greeter --output out").exits(0);
    let of_another_skill = project.read("out/summary.json").replace("greeter", "another");
    project.write("skills/greeter/assets/summary.json", of_another_skill);
    let own = [
        "data/report.html",
        "data/summary.json",
        "iteration-1/notes.md",
        "evals/iteration-1/eval-1/input.txt",
        "team-workspace/notes.md",
    ];
    for file in own {
        project.write(&format!("skills/greeter/{file}"), r#"{"schema": 1}"#);
    }
    assert_eq!(files(&project).len(), own.len() + 3);
}

#[test]
fn skill_creators_workspaces_are_neither_packs_nor_content() {
    let judge = Judge::lenient();
    let project = Project::with_agent().judged_by(&judge);
    project.pack("greeter", CASES).pack("google-workspace", CASES);
    for workspace in ["greeter-workspace", "greeter/greeter-workspace"] {
        let snapshot = format!("skills/{workspace}/skill-snapshot");
        project.write(&format!("{snapshot}/SKILL.md"), project.read("skills/greeter/SKILL.md"));
        project.write(&format!("{snapshot}/evals/cases.yaml"), CASES.replace("say hello", "say no"));
        project.write(
            &format!("skills/{workspace}/trigger-evals.json"),
            r#"[{"query": "a", "should_trigger": true}]"#,
        );
    }
    let document = project.run("check --json").exits(0).json();
    let runs = document["runs"].as_array().unwrap();
    assert_eq!(json!([runs.len(), document["unrun_evals"]]), json!([2, null]));
    assert_eq!(files(&project), ["SKILL.md", "evals/cases.yaml"]);
}
