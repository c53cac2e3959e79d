//! `services`: a program of the pack that serves each trial on a loopback port.

use std::collections::BTreeSet;

use crate::support::{Project, steady};

const CHECK: &str = "check skills/greeter --no-judge --json";
const API: &str = "skills/greeter/evals/api.py";
pub const SERVICE: &str = "services: {api: {run: python3 evals/api.py, url_env: API_URL}}";

/// Answers with a word from its files, and with the number of requests so far.
const SERVER: &str = r#"
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
import words

seen = []

class Api(BaseHTTPRequestHandler):
    def do_GET(self):
        print("got", self.path)
        seen.append(self.path)
        if self.path == "/die":
            os._exit(3)
        if self.path == "/raise":
            raise KeyError("no such order")
        self.send_response(503 if self.path == "/health" and len(seen) < 3 else 200)
        self.end_headers()
        self.wfile.write(f"{words.GREETING} {len(seen)}".encode())

ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Api).serve_forever()
"#;

pub fn add_server(project: &Project) {
    project.write(API, SERVER);
    project.write("skills/greeter/evals/words.py", "GREETING = open('evals/greeting.txt').read()");
    project.write("skills/greeter/evals/greeting.txt", "Hello");
}

fn project(cases: &str) -> Project {
    let project = Project::with_agent();
    project.pack("greeter", cases);
    add_server(&project);
    project
}

/// A case in which the agent answers with what it gets from this path.
fn asking(path: &str, checks: &str) -> String {
    format!(
        "cases:\n  - id: asks\n    prompt: load; say \"$(curl -s $API_URL{path})\"\n    checks: [{checks}]\n"
    )
}

#[test]
fn each_trial_has_a_service_of_its_own_whose_output_is_checked() {
    let checks = "{contains: Hello 1}, {contains: {text: got /a, in: 'service:api'}}";
    let project = project(&format!("runs: 4\n{SERVICE}\n{}", asking("/a; echo \" $API_URL\"", checks)))
        .with("http_proxy", "http://127.0.0.1:1");
    let run = project.run(CHECK).exits(0).json();
    let trials = run["tasks"][0]["trials"].as_array().unwrap();
    let answers: BTreeSet<_> = trials.iter().map(|trial| trial["evidence"]["answer"].to_string()).collect();
    assert!(answers.len() > 1, "{answers:?}");
    assert!(project.survivors().is_empty() && project.leftovers().is_empty());
    project.run("replay --case asks").exits(0).says("The service api printed").says("got /a");

    project.edit("skills/greeter/evals/cases.yaml", "{contains: {text", "{not_contains: {text");
    project.run(CHECK).exits(1).says("the service's output contains");
}

#[test]
fn only_an_edit_to_what_the_service_can_read_runs_the_agent_again() {
    let project = project(&format!("{SERVICE}\n{}", asking("/", "{contains: Hello}")));
    let runs = || {
        project.run(&format!("{CHECK} --baseline"));
        project.agent_calls().len()
    };
    assert_eq!(runs(), 2);
    project.edit("skills/greeter/evals/cases.yaml", "{contains: Hello}", "{command: sh evals/verify.sh}");
    project.write("skills/greeter/evals/verify.sh", "grep Hello");
    assert_eq!(runs(), 0);
    project.edit("skills/greeter/SKILL.md", "warmly", "kindly");
    assert_eq!(runs(), 1);
    project.edit(API, "got", "saw");
    assert_eq!(runs(), 2);
    let digest = || project.run(CHECK).json()["digest"].to_string();
    let before = digest();
    project.write("skills/greeter/evals/greeting.txt", "Hello there");
    project.run("rescore latest --no-judge").exits(2).says("have changed since");
    assert_eq!(runs(), 2);
    assert_ne!(digest(), before);
}

#[test]
fn one_that_does_not_start_costs_no_agent_run() {
    let cases = "
env: [SHOP_TOKEN]
cases:
  - id: exits
    prompt: load
    services: {api: {run: 'echo \"bad $SHOP_TOKEN[$ANTHROPIC_API_KEY]\" >&2; exit 4', url_env: URL}}
  - {id: deaf, prompt: load, services: {api: {run: sleep 600, url_env: URL, timeout: 1}}}
  - {id: absent, prompt: load, services: {api: {run: no-such-server --port $PORT, url_env: URL}}}
";
    let project = project(cases)
        .with("SHOP_TOKEN", "made-up-shop-token-1234")
        .with("ANTHROPIC_API_KEY", "made-up-agent-key");
    project.run("check skills/greeter --no-judge --dry-run").says("`no-such-server` is not installed");
    let ran = project.run(CHECK).exits(2);
    ran.never_says("made-up");
    let errors: Vec<_> = (0..3).map(|case| ran.trial(case)["error"]["message"].to_string()).collect();
    insta::assert_snapshot!(errors.join("\n"));
    assert!(project.agent_calls().is_empty() && project.survivors().is_empty());
}

#[test]
fn the_agent_waits_until_it_is_ready() {
    let service = SERVICE.replace("API_URL", "API_URL, ready: /health");
    project(&format!("{service}\n{}", asking("/", "{contains: Hello 4}"))).run(CHECK).exits(0);
}

#[test]
#[cfg(target_os = "linux")]
fn another_programs_listener_is_not_taken_for_it() {
    let project = Project::with_agent();
    let file = project.scratch.join("port");
    let run = format!("echo $PORT > {}; sleep 600", file.display());
    project.pack(
        "greeter",
        &format!("services: {{api: {{run: '{run}', url_env: URL, timeout: 10}}}}\n{}", asking("/", "")),
    );
    let check = project.command(CHECK).spawn().unwrap();
    let port = || std::fs::read_to_string(&file).ok()?.trim().parse::<u16>().ok();
    crate::support::wait_until("it has a port", || port().is_some());
    let _other = std::net::TcpListener::bind(("127.0.0.1", port().unwrap())).unwrap();
    project.ran(check.wait_with_output().unwrap()).exits(2).says("the service `api` did not");
    assert!(project.agent_calls().is_empty());
}

#[test]
fn a_trial_whose_service_died_is_neither_green_nor_reused() {
    let project =
        project(&format!("{SERVICE}\n{}", asking("/die; sleep 1; echo Hello", "{contains: Hello}")));
    for _ in 0..2 {
        project.run(CHECK).exits(2).says("during the trial: got /die");
        assert_eq!(project.agent_calls().len(), 1);
    }
}

#[test]
fn a_failure_after_an_error_of_the_service_is_not_scored() {
    let project = project(&format!("{SERVICE}\n{}", asking("/raise; echo Sorry", "{contains: Hello}")));
    project.run(CHECK).exits(2).says("`api` printed KeyError: 'no such order'");
}

#[test]
fn output_that_may_lack_lines_rules_nothing_out() {
    let check = "{not_contains: {text: DELETE, in: 'service:api'}}";
    project(&format!("{SERVICE}\n{}", asking("/", check))).run(CHECK).exits(0);
    let crashed = project(&format!("{SERVICE}\n{}", asking("/raise; echo Sorry", check)));
    crashed.run(CHECK).exits(2).says("`api` printed KeyError");
    let filtered = SERVICE.replace("api.py", "api.py | grep -v health");
    project(&format!("{filtered}\n{}", asking("/", check))).run(CHECK).exits(2).says("prints to a pipe");
}

#[test]
fn a_verifier_cannot_ask_it() {
    let project = project(&format!("{SERVICE}\n{}", asking("/", "{not: {command: 'curl -f $API_URL/a'}}")));
    project.run(CHECK).exits(2).says("a service runs only while the agent does");
}

#[test]
#[cfg(target_os = "linux")]
fn it_ends_with_all_that_it_started_on_a_timeout_and_on_a_signal() {
    let service = SERVICE.replace("python3 evals/api.py", "'setsid sleep 600 & python3 evals/api.py'");
    let project = project(&format!("{service}\ncases: [{{id: slow, prompt: sleep 601}}]"));
    project.run(&format!("{CHECK} --timeout 1")).exits(2).says("timeout of 1 s");
    assert!(project.survivors().is_empty() && project.leftovers().is_empty());

    let check = project.command(CHECK).spawn().unwrap();
    crate::support::wait_until("the agent runs", || {
        project.survivors().iter().any(|line| line.contains("601"))
    });
    assert!(project.other("kill").args(["-TERM", &check.id().to_string()]).status().unwrap().success());
    project.ran(check.wait_with_output().unwrap()).exits(143);
    assert!(project.survivors().is_empty() && project.leftovers().is_empty());
}

#[test]
fn bad_keys_are_errors_with_their_lines() {
    let project = project(
        "services:
  no-url: {run: python3 evals/api.py}
  no-line: {url_env: URL}
  reserved: {run: python3 evals/api.py, url_env: ANTHROPIC_BASE_URL}
  path: {run: python3 evals/api.py, url_env: URL, ready: health}
  slip: {run: python3 evals/api.py, url_env: URL, timeuot: 3}
cases:
  - id: twice
    prompt: load
    services: {other: {run: python3 evals/api.py, url_env: URL}}
    checks: [{not_contains: {text: DELETE, in: 'service:shop'}}]
  - id: early
    turns: [{prompt: load, checks: [{not_contains: {text: DELETE, in: 'service:slip'}}]}, go on]
",
    );
    insta::assert_snapshot!(steady(&project.run("check skills/greeter --no-judge").exits(2).stderr));
}
