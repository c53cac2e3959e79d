//! Every changed skill is accounted for, and every change that bears on a pack selects it.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::{CHECK, WORDS, greeter, merge};
use crate::support::{Project, steady};

const BARE: &str = "skills/bare/SKILL.md";
const SOUND: &str = "---\nname: bare\ndescription: Has no evals. Use when asked.\n---\nDo it.\n";

fn with_bare_skill() -> Project {
    let project = greeter();
    project.write(BARE, SOUND);
    project.write("skills/untouched/SKILL.md", SOUND.replace("bare", "untouched"));
    merge(&project);
    project
}

#[test]
fn a_changed_skill_without_evals_is_named_with_its_findings() {
    let project = with_bare_skill();
    project.write(BARE, format!("{SOUND}See [the guide](references/guide.md).\n"));
    project.git("rm -rq skills/other");
    for flags in ["--against main", "--changed"] {
        let ran = project.run(&format!("check {flags}")).exits(0);
        ran.says("skills/bare: edited; it has no evals; 1 lint warning").says("skills/other: removed");
        let ran = project.run(&format!("check {flags} --format github")).exits(0);
        assert!(ran.stdout.starts_with("::warning file=skills/bare/SKILL.md,line=6"), "{}", ran.stdout);
    }
}

#[test]
fn a_changed_skill_that_no_longer_loads_is_not_scored() {
    let project = with_bare_skill();
    project.write(BARE, "---\nname: bare\n---\n");
    project.run("check --changed").exits(2).says("no description");
    insta::assert_snapshot!(steady(&project.run(CHECK).exits(2).stdout));
    // This change did not break it.
    merge(&project);
    project.write("skills/bare/notes.md", "More.");
    project.run(CHECK).exits(0).says("skills/bare: edited; it has no evals");
}

#[test]
fn evals_are_required_only_of_the_skills_that_changed() {
    let project = with_bare_skill();
    project.write("skillgate.yaml", "timeout: 100");
    project.run(&format!("{CHECK} --require-evals")).exits(0);
    project.edit(BARE, "Do it", "Do that");
    let library = project.run(&format!("{CHECK} --require-evals --json")).exits(1).json();
    assert_eq!(json!([library["gate"], library["lacking_evals"]]), json!(["red", ["skills/bare"]]));
    project.run("report latest --format junit").exits(1).says("skills/bare has no evals");
    project.git("rm -rq skills/greeter");
    project
        .run("check --no-judge --require-evals")
        .exits(1)
        .says("2 skills without the evals that are required");
}

#[test]
fn changes_outside_a_pack_select_it() {
    let project = greeter();
    project.write("ci/settings.yaml", "timeout: 100");
    std::fs::remove_file(project.root.join("skillgate.yaml")).unwrap();
    symlink("ci/settings.yaml", project.root.join("skillgate.yaml")).unwrap();
    project.write("ci/agent.sh", "echo hello");
    let inputs = ["shared/one.txt", "shared/many/a.txt", "shared/many/b.txt", "notes/unused.txt"];
    for file in inputs {
        project.write(file, "Text.");
    }
    let case =
        json!({"id": "uses", "prompt": "load", "files": ["../../shared/one.txt", "../../shared/many"]});
    project.write("skills/other/evals/evals.json", json!({"evals": [case]}).to_string());
    merge(&project);
    let dry_run = || {
        let ran =
            project.run("check --no-judge --changed --dry-run --json --command 'sh ci/agent.sh'").exits(0);
        project.git("checkout -q .");
        let packs = ran.json()["selection"].as_array().unwrap().clone();
        let selected = packs.iter().filter(|pack| pack["selected"] == true);
        selected.map(|pack| pack["reason"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    project.write("ci/settings.yaml", "timeout: 200");
    assert_eq!(dry_run(), ["its skillgate.yaml is a link to ci/settings.yaml, which changed"; 2]);
    project.write("ci/agent.sh", "echo bye");
    assert_eq!(dry_run(), ["its `command` uses ci/agent.sh, which changed"; 2]);
    for file in inputs {
        let expected = Vec::from_iter(
            file.starts_with("shared").then(|| format!("its evals use {file}, which changed")),
        );
        project.write(file, "Other text.");
        assert_eq!(dry_run(), expected);
        std::fs::remove_file(project.root.join(file)).unwrap();
        assert_eq!(dry_run(), expected);
    }
}

#[test]
fn versions_of_a_library_are_compared_pack_by_pack() {
    let project = with_bare_skill();
    project.pack("novel", "cases: [{id: one, prompt: load; say hi}]").write(WORDS, "echo bye");
    let compare = "compare versions skills --git main --no-judge";
    let result = project.run(&format!("{compare} --json")).exits(0).json();
    let changes: Vec<_> =
        result["comparisons"][0]["cases"].as_array().unwrap().iter().map(|case| &case["change"]).collect();
    assert_eq!(changes, ["regressed", "improved"]);
    let ran = project.run(&format!("{compare} --fail-on-regression --format brief")).exits(1);
    insta::assert_snapshot!(steady(&ran.stdout));
    project.write("skills/other/evals/cases.yaml", "cases: [{id: one}]");
    project.run(&format!("{compare} --format markdown")).exits(2).says("1 pack compared").says("regressed");
    project.run("compare versions skills --git nowhere").exits(2).says("does not know the ref");
}
