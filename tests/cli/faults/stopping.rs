//! After a timeout or a signal, nothing that a trial started lives on, and what had finished is kept.

use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{CHECK, nothing_is_left, with_cases};
use crate::support::{Project, wait_until};

/// Starts children that do their best to stay, and writes down their ids.
pub const LINGER: &str = r#"
child() { "$@" sh -c 'trap "" TERM HUP; echo $$ >> "$0"; exec sleep 600' "$pids" & }
pids=$(dirname "$0")/pids; : > "$pids"
child; child nohup; count=2
if [ "$(uname)" = Linux ]; then
    (child setsid); count=3
    [ -n "$leaving" ] || { child env -i setsid; count=4; }
fi
until [ $(wc -l < "$pids") -ge $count ]; do sleep 0.02; done
touch "$(dirname "$0")/started"
"#;

/// Its second case lingers until the file `free` exists.
pub fn lingering() -> Project {
    let project = Project::with_agent();
    let slow = format!("load; [ -e \"$(dirname \"$0\")/free\" ] || {{ {LINGER} trap '' TERM; wait; }}");
    let cases = [("quick", "load"), ("slow", &slow), ("last", "load")];
    project.pack(
        "greeter",
        &json!({"cases": cases.map(|(id, prompt)| json!({"id": id, "prompt": prompt}))}).to_string(),
    );
    project
}

pub fn has_started(project: &Project) -> bool {
    project.scratch.join("started").exists()
}

fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

#[track_caller]
pub fn no_child_is_left(project: &Project) {
    let pids = project.read("../pids");
    assert!(pids.lines().count() >= 2);
    nothing_is_left(project);
}

#[test]
fn a_timeout_ends_every_descendant_and_is_not_scored() {
    let project = lingering();
    // On a busy machine the time may be up before there is anything to leave behind.
    let started = [1, 8, 64].iter().any(|seconds| {
        let ran = project.run(&format!("{CHECK} --case slow --timeout {seconds} --expect-fail")).exits(2);
        assert_eq!(ran.says(&format!("the timeout of {seconds} s")).json()["error"]["kind"], "timeout");
        has_started(&project)
    });
    assert!(started);
    no_child_is_left(&project);
}

#[test]
fn a_case_has_a_timeout_of_its_own() {
    let project = Project::with_agent();
    project.pack("greeter", "cases: [{id: a, prompt: sleep 600, timeout: 1}, {id: b, prompt: load}]");
    assert_eq!(project.run(CHECK).exits(2).says("the timeout of 1 s").outcomes(), ["not scored", "passed"]);
}

fn is_interrupted_and_resumes(by: Signal, code: i32) {
    let project = lingering();
    let check = project.command(CHECK).spawn().unwrap();
    wait_until("the slow case has started", || has_started(&project));
    signal(&check, by);
    let ran = project.ran(check.wait_with_output().unwrap()).exits(code);
    assert_eq!(ran.outcomes(), ["passed", "not scored", "not scored"]);
    assert_eq!(ran.json()["error"]["kind"], "cancelled");
    no_child_is_left(&project);
    project.run("history").exits(0).says(ran.json()["run_id"].as_str().unwrap());

    assert_eq!(project.agent_calls(), ["quick 1", "slow 1"]);
    project.write("../free", "");
    project.run(CHECK).exits(0);
    assert_eq!(project.agent_calls(), ["last 1", "slow 1"]);
}

#[test]
fn sigint_exits_130_and_the_same_command_resumes() {
    is_interrupted_and_resumes(Signal::INT, 130);
}

#[test]
fn sighup_exits_129_and_the_same_command_resumes() {
    is_interrupted_and_resumes(Signal::HUP, 129);
}

#[test]
fn sigterm_exits_143_and_the_same_command_resumes() {
    is_interrupted_and_resumes(Signal::TERM, 143);
}

#[test]
fn a_hangup_is_ignored_under_nohup() {
    let project = with_cases(&json!([
        {"id": "hangs-up", "prompt": "load; kill -s HUP $(cat $(dirname $0)/id); sleep 0.5"},
        {"id": "next", "prompt": "load"},
    ]));
    let noting_id = ["sh", "-c", r#"echo $$ > ../id; exec "$@""#, "sh"];
    project.run_under(&noting_id, CHECK).exits(129);
    project.run_under(&[&["nohup"], &noting_id[..]].concat(), &format!("{CHECK} --fresh")).exits(0);
}
