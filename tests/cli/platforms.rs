//! What each system does in a way of its own: ending processes, paths and line ends.

#[cfg(windows)]
mod windows;

use serde_json::json;

use crate::support::{Project, wait_until};

const CHECK: &str = "check skills/greeter --no-judge --json";

fn with_prompt(project: &Project, prompt: &str) {
    project.pack("greeter", &json!({"cases": [{"id": "one", "prompt": prompt}]}).to_string());
}

#[track_caller]
fn nothing_is_left(project: &Project) {
    wait_until("every child has ended", || project.survivors().is_empty());
    assert!(project.leftovers().is_empty(), "{:?}", project.leftovers());
}

#[test]
fn a_child_that_the_agent_leaves_is_ended_and_is_no_timeout() {
    let project = Project::with_agent();
    with_prompt(&project, "load; sleep 600 & say hello");
    project.run(CHECK).exits(0);
    nothing_is_left(&project);
}

#[test]
fn a_timeout_ends_the_agent_and_its_child() {
    let project = Project::with_agent();
    with_prompt(&project, r#"load; sleep 600 & touch "$0.started"; sleep 600"#);
    // On a busy machine the time may be up before there is a child.
    let started = [1, 8, 64].iter().any(|seconds| {
        let run = project.run(&format!("{CHECK} --timeout {seconds}")).exits(2).json();
        assert_eq!(run["error"]["kind"], "timeout");
        project.scratch.join("agent.sh.started").exists()
    });
    assert!(started);
    nothing_is_left(&project);
}

#[test]
fn a_path_as_this_system_writes_it_is_known_for_the_evals_or_for_another_copy() {
    let project = Project::with_agent();
    let evals = project.root.join("skills").join("greeter").join("evals").join("cases.yaml");
    let copy = project.home.join(".claude").join("skills").join("greeter").join("SKILL.md");
    for (path, cause) in [(evals, "accessed the pack's evals/"), (copy, "read another copy of the skill")] {
        with_prompt(
            &project,
            &format!(r#"load; event tool '"name": "read", "input": {}'; say hi"#, json!(path)),
        );
        project.run(CHECK).exits(2).says(cause);
    }
}

#[test]
fn the_first_example_is_green_in_a_checkout_with_crlf() {
    let project = Project::new();
    project.run("example json-response").exits(0);
    for entry in walkdir::WalkDir::new(project.root.join("skills")).into_iter().map(Result::unwrap) {
        if let Ok(text) = std::fs::read_to_string(entry.path()) {
            std::fs::write(entry.path(), text.replace('\n', "\r\n")).unwrap();
        }
    }
    project.run("check skills/json-response --offline").exits(0);
}

#[cfg(unix)]
#[test]
fn a_shell_script_that_fails_for_its_crlf_is_not_scored() {
    let project = Project::with_agent();
    project.pack(
        "greeter",
        "cases:
- {id: plain, prompt: load; say hi, entry: sh greet.sh, checks: [command: sh evals/verify.sh]}
- {id: negated, prompt: load; say hi, checks: [not: {command: sh evals/verify.sh}]}",
    );
    for script in ["greet.sh", "evals/verify.sh"] {
        project.write(&format!("skills/greeter/{script}"), "test -d output\r\n");
    }
    assert_eq!(project.run(CHECK).says("evals/verify.sh has CRLF line ends").outcomes(), ["not scored"; 2]);
    project.run("check skills/greeter --offline").exits(2).says("greet.sh has CRLF line ends");
}
