//! However a trial ends, nothing that it started lives on, and what had finished is kept.

use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::{Project, wait_until};

const CHECK: &str = "check skills/greeter --no-judge --jobs 1 --json";

/// Starts children that do their best to stay, and writes down their ids.
const LINGER: &str = r#"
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
fn lingering() -> Project {
    let project = Project::with_agent();
    let slow = format!("load; [ -e \"$(dirname \"$0\")/free\" ] || {{ {LINGER} trap '' TERM; wait; }}");
    let cases = [("quick", "load"), ("slow", &slow), ("last", "load")];
    project.pack(
        "greeter",
        &json!({"cases": cases.map(|(id, prompt)| json!({"id": id, "prompt": prompt}))}).to_string(),
    );
    project
}

fn has_started(project: &Project) -> bool {
    project.scratch.join("started").exists()
}

fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

#[track_caller]
fn nothing_is_left(project: &Project) {
    let pids = project.read("../pids");
    assert!(pids.lines().count() >= 2);
    // A zombie has ended, though nobody may be there to collect it.
    let lives = |pid: &str| {
        if cfg!(target_os = "linux") {
            std::fs::read_link(format!("/proc/{pid}/cwd")).is_ok_and(|cwd| cwd.starts_with(&project.scratch))
        } else {
            rustix::process::test_kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap()).is_ok()
        }
    };
    wait_until("every descendant has ended", || !pids.lines().any(lives) && project.survivors().is_empty());
    assert_eq!(project.leftovers(), [""; 0].map(std::path::PathBuf::from));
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
    nothing_is_left(&project);
}

#[test]
fn a_case_has_a_timeout_of_its_own() {
    let project = Project::with_agent();
    project.pack("greeter", "cases: [{id: a, prompt: sleep 600, timeout: 1}, {id: b, prompt: load}]");
    assert_eq!(project.run(CHECK).exits(2).says("the timeout of 1 s").outcomes(), ["not scored", "passed"]);
}

#[test]
fn an_agent_that_exits_takes_its_children_with_it() {
    let project = Project::with_agent();
    let case =
        json!({"id": "a", "prompt": format!("leaving=1; load; {LINGER} say Hello"), "contains": ["Hello"]});
    project.pack("greeter", &json!({"cases": [case]}).to_string()).run(CHECK).exits(0);
    nothing_is_left(&project);
}

fn is_interrupted_and_resumes(by: Signal, code: i32) {
    let project = lingering();
    let check = project.command(CHECK).spawn().unwrap();
    wait_until("the slow case has started", || has_started(&project));
    signal(&check, by);
    let ran = project.ran(check.wait_with_output().unwrap()).exits(code);
    assert_eq!(ran.outcomes(), ["passed", "not scored", "not scored"]);
    assert_eq!(ran.json()["error"]["kind"], "cancelled");
    nothing_is_left(&project);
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
fn sigterm_exits_143_and_the_same_command_resumes() {
    is_interrupted_and_resumes(Signal::TERM, 143);
}

#[test]
#[cfg(target_os = "linux")]
fn a_hangup_is_ignored_under_nohup() {
    let project = lingering();
    let mut nohup = project.other("nohup");
    let check = nohup.arg(env!("CARGO_BIN_EXE_skillgate")).args(CHECK.split(' ')).spawn().unwrap();
    wait_until("the slow case has started", || has_started(&project));
    let status = std::fs::read_to_string(format!("/proc/{}/status", check.id())).unwrap();
    signal(&check, Signal::HUP);
    signal(&check, Signal::TERM);
    project.ran(check.wait_with_output().unwrap()).exits(143);
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:")).unwrap();
    assert_eq!(u64::from_str_radix(ignored.trim(), 16).unwrap() & 1, 1);
}

#[test]
#[cfg(target_os = "linux")]
fn the_next_check_clears_up_after_one_that_was_killed() {
    let project = lingering();
    let mut check = project.command(CHECK).spawn().unwrap();
    wait_until("the slow case has started", || has_started(&project));
    // A check that is still running keeps what is its own.
    project.run(&format!("{CHECK} --case last")).exits(0);
    assert_eq!(project.leftovers().len(), 1);
    check.kill().unwrap();
    check.wait().unwrap();
    assert!(!project.survivors().is_empty());

    project.agent_calls();
    project.write("../free", "");
    project.run(CHECK).exits(0);
    assert_eq!(project.agent_calls(), ["slow 1"]);
    nothing_is_left(&project);
}

#[test]
fn an_agent_that_prints_without_end_is_stopped() {
    let project = Project::with_agent();
    project.pack("greeter", "cases: [{id: a, prompt: 'load; cat /dev/zero >&2'}]");
    project.run(CHECK).exits(2).says("stream limit of 256 MiB");
}

#[test]
fn a_pipe_or_a_link_left_as_the_output_is_never_opened() {
    let project = Project::with_agent();
    let private = project.write("../private", "not for the run");
    for prompt in ["mkfifo output/a.txt".to_owned(), format!("ln -s {} output/a.txt", private.display())] {
        let case = json!({"id": "a", "prompt": format!("load; {prompt}"), "golden": {"output_path": "output/a.txt"}});
        let ran = project.pack("greeter", &json!({"cases": [case]}).to_string()).run(CHECK).exits(1);
        ran.says("output/a.txt: it is").never_says("not for the run");
    }
}
