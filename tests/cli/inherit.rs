//! A skillgate.yaml below another.

use serde_json::{Value, json};

use crate::support::{Project, steady};

const ROOT: &str =
    "runs: 3\ntimeout: 90\nbudgets: {max_steps: 9}\nenv: [REGION]\nx-note: ours\nevals: 'tests/{skill}'";
const NESTED: &str = "skills/skillgate.yaml";

fn project(nested: &str) -> Project {
    let project = Project::with_agent();
    project.pack("greeter", "cases: [{id: one, prompt: load; say hello, contains: [hello]}]");
    project.write("skillgate.yaml", ROOT);
    project.write(NESTED, nested);
    project
}

fn check(project: &Project) -> Value {
    project.run("check skills/greeter --no-judge --json").exits(0).json()
}

#[test]
fn a_nested_file_says_what_it_drops() {
    let project = project("timeout: 60\n");
    assert_eq!(check(&project)["rules"]["runs"], 1);
    project.run("check --no-judge").exits(0).says("are lost: `runs: 3`, `budgets.max_steps: 9`, `env`\n");
    insta::assert_snapshot!(steady(&project.run("lint --only structure").exits(0).stdout));
    project.write(NESTED, "inherit: true\ntimeout: [");
    project.run("check --no-judge").exits(2).never_says("are lost");
    for quiet in ["inherit: false", "confirm: 2\ntimeout: 9\nbudgets: {max_steps: 1}\nenv: [REGION, ZONE]"] {
        project.write(NESTED, quiet);
        assert_eq!(check(&project)["warnings"], json!([]), "{quiet}");
    }
}

#[test]
fn inherited_settings_hold_and_are_in_the_digest() {
    let project = project("inherit: true\nthreshold: 0.5");
    let inherited = check(&project);
    assert_eq!(json!([inherited["rules"]["runs"], inherited["warnings"]]), json!([3, []]));
    project.write(NESTED, "inherit: false\nthreshold: 0.5\nruns: 3\nbudgets: {max_steps: 9}");
    assert_eq!(check(&project)["digest"], inherited["digest"]);

    project.write(NESTED, "inherit: true\nthreshold: 0.5");
    project.edit("skillgate.yaml", "runs: 3", "runs: 2");
    assert_ne!(check(&project)["digest"], inherited["digest"]);
    let from_below = project.with("SKILLGATE_ROOT", "skills");
    assert_eq!(check(&from_below)["rules"]["runs"], 2);
}

#[test]
fn each_file_of_a_chain_must_inherit() {
    let project = project("threshold: 0.5");
    project.write("skills/greeter/skillgate.yaml", "inherit: true\ntimeout: 5");
    let run = check(&project);
    assert_eq!(json!([run["rules"]["threshold"], run["rules"]["runs"]]), json!([0.5, 1]));
    assert_eq!(run["warnings"][0]["file"], NESTED);
    project.write(NESTED, "inherit: yes");
    assert_eq!(check(&project)["rules"]["runs"], 3);
}

#[test]
fn lint_the_ui_and_the_selection_follow_what_is_inherited() {
    let project = project("inherit: true");
    project.git("init -q -b main").git("add .").git("commit -qm start");
    project.run("check --no-judge --changed-since main").exits(0).says("NOTHING CHECKED");
    let question = "judge: {extra_questions: [{id: warm, ask: Is it warm?}]}";
    project.write("skillgate.yaml", format!("lint: {{rules: {{no-negative-case: error}}}}\n{question}"));
    project.run("check --no-judge --changed-since main --dry-run").says("skillgate.yaml changed");
    project.run("lint").exits(1).says("no-negative-case");
    crate::ui::Ui::start(&project).get("pack?pack=skills/greeter").says("Is it warm?");
}

#[test]
fn a_fault_above_stops_only_what_inherits_it() {
    let project = project("timeout: 60");
    project.write("skillgate.yaml", "runs: [");
    check(&project);
    project.write(NESTED, "inherit: true");
    project.run("check --no-judge").exits(2).says("skillgate.yaml:1");
}

#[test]
fn nothing_is_inherited_from_outside_the_repository() {
    let project = project("inherit: true");
    project.git("init -q").write("../skillgate.yaml", "seed: 5");
    assert_eq!(check(&project)["warnings"], json!([]));
    project.write("skillgate.yaml", "inherit: true");
    project.run("check --no-judge").exits(2).says("no skillgate.yaml above this one");
    project.write(NESTED, "inherits: true");
    project.run("check --no-judge").exits(2).says("did you mean `inherit`?");
}
