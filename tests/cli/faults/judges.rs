//! Judges that hang, drip, flood, redirect or turn requests away at random.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use serde_json::json;

use super::{capped, draw, is_tidy, passing, with_cases};
use crate::support::{Judge, Project, Reply};

const CHECK: &str = "check skills/greeter --json --expect-fail";
const KEY: &str = "dummy-judge-key";

/// The address of a server that does this with each connection, once a request has begun.
fn serving(act: fn(&mut TcpStream) -> std::io::Result<()>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/v1", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = stream.read(&mut [0; 100]).and_then(|_| act(&mut stream));
        }
    });
    address
}

fn hang(stream: &mut TcpStream) -> std::io::Result<()> {
    stream.read_to_end(&mut Vec::new()).map(drop)
}

fn drip(stream: &mut TcpStream, start: &str) -> std::io::Result<()> {
    stream.write_all(start.as_bytes())?;
    loop {
        stream.write_all(b" ")?;
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn flood(stream: &mut TcpStream) -> std::io::Result<()> {
    stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    std::io::copy(&mut std::io::repeat(b' '), stream).map(drop)
}

/// The fault leaves the run not scored, and a sound judge then grades the same trial.
#[track_caller]
fn costs_no_trial(project: Project, said: &[&str]) {
    let ran = capped(&project, 200, 60, CHECK).exits(2);
    let error = &ran.json()["error"];
    assert!(error["kind"] == "judge_unavailable" && error["hint"].is_string(), "{error}");
    assert!(said.iter().any(|said| error["message"].as_str().unwrap().contains(said)), "{error}");
    is_tidy(&project, &ran);
    let sound = Judge::lenient();
    let project = project.judged_by(&sound).with("SKILLGATE_JUDGE_TIMEOUT_SEC", "");
    project.run("check skills/greeter").exits(0);
    assert_eq!(project.agent_calls(), ["one 1"]);
}

fn judged_at(address: &str) -> Project {
    passing().with("SKILLGATE_JUDGE_PROVIDER", "custom").with("SKILLGATE_JUDGE_BASE_URL", address)
}

#[test]
fn a_judge_that_hangs_or_drips_meets_the_deadline() {
    for address in [
        serving(hang),
        serving(|stream| drip(stream, "HTTP/1.1 200 OK\r\nx-slow: a")),
        serving(|stream| drip(stream, "HTTP/1.1 200 OK\r\ncontent-length: 1000000\r\n\r\n{")),
    ] {
        costs_no_trial(
            judged_at(&address).with("SKILLGATE_JUDGE_TIMEOUT_SEC", 0.4),
            &["did not answer in time"],
        );
    }
}

#[test]
fn a_judge_that_breaks_off_or_fails_is_given_up_on() {
    let failing = Judge::new(|_| Reply::new(500, "Internal Server Error"));
    let cut =
        serving(|stream| stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 1000\r\n\r\n{\"answers\": "));
    for (address, said) in [(&failing.url, "was still busy"), (&cut, "cannot be reached")] {
        // A busy machine may use up the time before the first reply.
        costs_no_trial(
            judged_at(address).with("SKILLGATE_JUDGE_TIMEOUT_SEC", 0.6),
            &[said, "did not answer in time"],
        );
    }
}

#[test]
fn a_reply_without_end_is_cut_off() {
    costs_no_trial(judged_at(&serving(flood)), &["limit of 4 MiB"]);
}

#[test]
fn no_key_follows_a_redirect() {
    let elsewhere = Judge::lenient();
    for (provider, key, status) in [
        ("custom", "CUSTOM_DECISION_API_KEY", 301),
        ("custom", "CUSTOM_DECISION_API_KEY", 302),
        ("custom", "CUSTOM_DECISION_API_KEY", 307),
        ("chat", "CHAT_JUDGE_API_KEY", 308),
    ] {
        let headers = vec![("location".to_owned(), format!("{}/systemone", elsewhere.url))];
        let judge = Judge::new(move |_| Reply { headers: headers.clone(), ..Reply::new(status, "") });
        let project = judged_at(&judge.url).with("SKILLGATE_JUDGE_PROVIDER", provider).with(key, KEY);
        costs_no_trial(project, &["redirects to another address"]);
        assert_eq!(judge.requests()[0].headers["authorization"], format!("Bearer {KEY}"));
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn random_rate_limits_change_no_outcome() {
    let judge = Judge::new(|request| match draw(request.number as u64, 9) {
        0 | 1 => {
            Reply { headers: vec![("retry-after-ms".into(), "10".into())], ..Reply::new(429, "slow down") }
        }
        2 => Reply { headers: vec![("retry-after".into(), "0".into())], ..Reply::new(503, "") },
        _ => request.answer(|_| if request.state().to_string().contains("say rude") { 0.01 } else { 0.99 }),
    });
    let word = |number| if number % 5 == 0 { "rude" } else { "kind" };
    let case = |number| json!({"id": format!("c{number}"), "prompt": format!("load; say {}", word(number))});
    let project =
        with_cases(&(0..16).map(case).collect()).judged_by(&judge).with("SKILLGATE_JUDGE_TIMEOUT_SEC", 300);
    let ran = project.run("check skills/greeter --jobs 8 --json").exits(1);
    let expected: Vec<_> =
        (0..16).map(|number| if word(number) == "rude" { "failed" } else { "passed" }).collect();
    assert_eq!(ran.outcomes(), expected);
    assert_eq!(project.agent_calls().len(), 16);
    assert!(judge.requests().len() > 16);
    is_tidy(&project, &ran);
}
