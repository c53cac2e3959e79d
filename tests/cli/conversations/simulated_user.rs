//! A stand-in for a chat server plays the user.

use serde_json::{Value, json};

use super::{AS_JSON, CHECK, project, set_case};
use crate::support::ballot::{GOOD, choose};
use crate::support::{Judge as Server, Project, Reply, Request, steady};

fn says(text: impl std::fmt::Display) -> Reply {
    let usage = json!({"prompt_tokens": 50, "completion_tokens": 5, "cost": 0.5});
    Reply::new(200, json!({"choices": [{"message": {"content": text.to_string()}}], "usage": usage}))
}

/// Agrees once, and then stops.
fn agree(request: &Request) -> Reply {
    if request.body["messages"][1]["content"].as_str().unwrap().contains(r#""agent":"Published""#) {
        return says(json!({"action": "stop", "message": ""}));
    }
    says(json!({"action": "say", "message": "say Published"}))
}

fn case() -> Value {
    json!({
        "turns": [{"prompt": "load; sh -c \"$INNER\"; say Ready?$MY_TOKEN", "checks": [{"not_contains": "hidden-check"}]}],
        "env": ["MY_TOKEN", {"INNER": r#"echo '{"event": "tool", "name": "shell", "input": "hidden-call"}'"#}],
        "user": {"goal": "Get it out.", "persona": "Terse."},
        "expected": "hidden-outcome",
        "assertions": ["hidden-assertion"],
        "contains": ["Published"],
    })
}

fn played_by(server: &Server, case: &Value) -> Project {
    project(case)
        .with("LLM_BASE_URL", &server.url)
        .with("SKILLGATE_USER_HARNESS", "llm")
        .with("LLM_MODEL", "small")
}

#[test]
fn the_user_sees_only_what_a_user_would_and_is_paid_for_apart() {
    let server = Server::new(agree);
    let project = played_by(&server, &case()).with("MY_TOKEN", "hidden-token-0123456789");
    let ran = project.run(AS_JSON).exits(0);
    let trial = ran.trial(0);
    project.run("replay").says("Turn 1: user").says("Turn 2: simulated user");
    project.run("report latest --format html").says("Turn 1: user").says("Turn 2: simulated user");
    let turns = trial["evidence"]["turns"].as_array().unwrap();
    assert_eq!(turns.iter().map(|turn| &turn["simulated"]).collect::<Vec<_>>(), [false, true]);
    assert_eq!(
        trial["spent"]["user"]["usage"],
        json!({"input_tokens": 100, "output_tokens": 10, "cost_usd": 1.0})
    );
    assert_eq!(trial["evidence"]["usage"]["input_tokens"], Value::Null);
    let requests = server.requests();
    assert_eq!(requests.len(), 2);
    for request in requests.iter().map(|request| request.body.to_string()) {
        assert!(["Get it out.", "Terse.", "Ready?"].iter().all(|seen| request.contains(seen)), "{request}");
        assert!(!request.contains("hidden-") && !request.contains("warmly"), "{request}");
    }
}

#[test]
fn reports_say_that_the_user_was_simulated() {
    let server = Server::new(agree);
    let project = played_by(&server, &case()).with("MY_TOKEN", "1");
    insta::assert_snapshot!(steady(&project.run(CHECK).exits(0).stdout));
    for format in ["markdown", "junit"] {
        project.run(&format!("report --format {format}")).exits(0).says("the user was simulated");
    }
    project.run(&format!("{CHECK} --dry-run --fresh")).says("A simulated user in 1 trial adds $1.00.");
}

#[test]
fn a_trial_is_reused_until_the_user_or_its_model_changes() {
    let server = Server::new(agree);
    let project = played_by(&server, &case());
    let turns_run = |flags: &str| {
        project.run(&format!("{CHECK} {flags}")).exits(0);
        project.agent_calls().len()
    };
    assert_eq!([turns_run(""), turns_run(""), turns_run("--user-model large")], [2, 0, 2]);
    assert_eq!(server.requests().pop().unwrap().body["model"], "large");
    let mut other = case();
    other["user"]["persona"] = "Chatty.".into();
    set_case(&project, &other);
    assert_eq!(turns_run(""), 2);
}

#[test]
fn max_turns_and_the_spending_limit_hold() {
    let server = Server::new(|_| says(json!({"action": "say", "message": "say More"})));
    let case =
        json!({"prompt": "load; say Hi", "user": {"goal": "Talk.", "max_turns": 3}, "contains": ["Done"]});
    let project = played_by(&server, &case);
    let ran = project.run(&format!("{AS_JSON} --runs 2 --jobs 1 --max-spend-usd 1"));
    assert_eq!(ran.says("spending limit").trial(0)["outcome"], "failed");
    assert_eq!(project.agent_calls().len(), 3);
}

#[test]
fn a_reply_that_cannot_be_used_is_not_scored() {
    type Replier = fn() -> Reply;
    let replies: [(Replier, &str); 5] = [
        (|| says("Sure, go ahead!"), "not a JSON object"),
        (|| says(json!({"action": "say", "message": " "})), "its message is empty"),
        (|| says(json!({"action": "wait"})), "does not match the schema"),
        (|| Reply::new(200, json!({"choices": [{"message": {"refusal": "I will not."}}]})), "I will not."),
        (|| Reply::new(401, "{}"), "its key was refused"),
    ];
    for (reply, cause) in replies {
        let server = Server::new(move |_| reply());
        let project = played_by(&server, &case());
        project.run(&format!("{CHECK} --runs 2 --jobs 1")).exits(2).says("the simulated user").says(cause);
        // A refused key would be refused again, so the second trial does not start.
        assert_eq!(project.agent_calls().len(), if cause.contains("key") { 1 } else { 2 });
    }
}

#[test]
fn a_judge_that_writes_text_plays_the_user_and_a_decision_model_cannot() {
    let server = Server::new(|request| {
        let schema = &request.body["response_format"]["json_schema"]["schema"];
        if schema["properties"]["action"].is_null() { says(choose(schema, &GOOD)) } else { agree(request) }
    });
    let project = project(&case()).judged_by(&server);
    project.run("check skills/greeter").exits(2).says("no model can play the user").says("--user-harness");
    project.run("check skills/greeter --dry-run").says("no model can play the user");
    assert_eq!(project.agent_calls().len(), 0);
    project.with("SKILLGATE_JUDGE_PROVIDER", "chat").run("check skills/greeter").exits(0);
}
