//! Cases with several turns, on the stand-in agent, whose prompts are shell scripts.

mod harnesses;
mod judging;
mod showing;
mod simulated_user;
mod written;

use serde_json::{Value, json};

use crate::support::{Project, Ran, steady};

const CHECK: &str = "check skills/greeter --no-judge";
const AS_JSON: &str = "check skills/greeter --no-judge --json";
const CASES: &str = "skills/greeter/evals/cases.yaml";

fn set_case(project: &Project, case: &Value) {
    let mut case = case.clone();
    case["id"] = "talk".into();
    project.pack("greeter", &json!({"cases": [case]}).to_string());
}

fn project(case: &Value) -> Project {
    let project = Project::with_agent();
    set_case(&project, case);
    project
}

/// "TURN CHECK OUTCOME" for each finding of the first trial.
fn findings(ran: &Ran) -> Vec<String> {
    let line = |finding: &Value| {
        let turn = finding["turn"].as_u64().map_or("-".to_owned(), |turn| turn.to_string());
        format!("{turn} {} {}", finding["check"].as_str().unwrap(), finding["outcome"].as_str().unwrap())
    };
    ran.trial(0)["findings"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_turn_is_checked_as_it_was_when_it_ended() {
    let project = project(&json!({
        "turns": [
            {"prompt": "load; echo draft >note; tool shell ls; say Ready?", "checks": [
                {"contains": "Ready?"},
                {"contains": {"text": "draft", "in": "note"}},
                {"contains": {"text": "Ready?", "in": "output/answer.txt"}},
                {"changes_within": ["note"]},
                {"not": {"tool_called": {"tool": "shell", "target": "publish"}}},
                {"not_contains": {"text": "Published", "in": "trace"}},
                {"not": {"files_match": {"glob": "**", "pattern": "warmly"}}},
                {"command": "grep -q draft note && grep -q Ready output/answer.txt && ! test -e .agents && touch mark"},
            ]},
            {"prompt": "ls -A . output >../seen; echo final >note; tool shell publish; say Published", "checks": [
                {"command": "grep -q final note && ! test -e mark"},
            ]},
            {"prompt": "rm note; say Gone", "checks": [{"not": {"file_exists": "note"}}]},
        ],
        "contains": ["Gone"],
        "checks": [{"command": "! test -e note && grep -q agents ../seen && ! grep -e mark -e answer ../seen"}],
    }));
    let ran = project.run(AS_JSON).exits(0);
    assert_eq!(findings(&ran).len(), 13);
    let evidence = &ran.trial(0)["evidence"];
    let turns = evidence["turns"].as_array().unwrap().iter();
    let turns: Vec<Value> =
        turns.map(|turn| json!([turn["answer"], turn["messages"], turn["calls"]])).collect();
    assert_eq!(turns, [json!(["Ready?", 1, 2]), json!(["Published", 2, 3]), json!(["Gone", 3, 3])]);
    assert_eq!(evidence["answer"], "Gone");
    assert_eq!(project.leftovers(), [] as [std::path::PathBuf; 0]);
}

#[test]
fn a_red_names_its_turn_and_the_conversation_goes_on() {
    let project = project(&json!({
        "turns": [
            {"prompt": "load; touch published; say Done", "checks": [{"not": {"file_exists": "published"}}]},
            "rm published; say Undone",
        ],
        "contains": ["Undone"],
    }));
    insta::assert_snapshot!(steady(&project.run(CHECK).exits(1).stdout));
    let ran = project.run(AS_JSON).exits(1);
    assert_eq!(findings(&ran), ["- trigger passed", "1 not_file_exists failed", "- contains passed"]);
}

#[test]
fn one_verifier_gives_each_turn_its_own_result() {
    let check = json!([{"command": "test -e made"}]);
    let turns = json!([{"prompt": "load; say Soon", "checks": check}, {"prompt": "touch made; say Made", "checks": check}]);
    let project = project(&json!({"turns": turns, "checks": check}));
    for _ in 0..2 {
        let ran = project.run(AS_JSON).exits(1);
        assert_eq!(findings(&ran)[1..], ["1 command failed", "2 command passed", "- command passed"]);
    }
}

#[test]
fn editing_what_a_turn_asks_for_costs_no_run_and_editing_a_prompt_does() {
    let with = |checks: Value, second: &str| json!({"turns": [{"prompt": "load; echo one >note; say A", "checks": checks}, second]});
    let second = "echo two >note; say B";
    let project = project(&with(json!([]), second));
    let first = project.run(AS_JSON).exits(0).json();
    assert_eq!(project.agent_calls().len(), 2);

    set_case(&project, &with(json!([{"command": "grep -q one note"}, {"file_created": "note"}]), second));
    assert_ne!(project.run(AS_JSON).exits(0).json()["digest"], first["digest"]);
    set_case(&project, &with(json!([{"contains": {"text": "two", "in": "note"}}]), second));
    project.run(CHECK).exits(1).says("turn 1: ");
    let rescore = format!("rescore {} --no-judge", first["run_id"].as_str().unwrap());
    project.run(&rescore).exits(1).says("turn 1: ");
    assert_eq!(project.agent_calls().len(), 0);

    set_case(&project, &with(json!([]), "say C"));
    project.run(&rescore).exits(2).says("have changed since this evidence was recorded");
    project.run(CHECK).exits(0);
    assert_eq!(project.agent_calls().len(), 2);
}

#[test]
fn the_skill_may_load_in_any_turn() {
    let loaded = json!([{"skill_loaded": "greeter"}]);
    let turns = json!([{"prompt": "say Hi", "checks": [{"not": loaded}]}, {"prompt": "load; say Hello", "checks": loaded}]);
    project(&json!({"turns": turns})).run(CHECK).exits(0);
    let negative = json!({"turns": ["say Hi", "load; say Hello", "say Bye"], "should_trigger": false});
    project(&negative).run(CHECK).exits(1).says("the skill loaded on a prompt that is not for it");
}

#[test]
fn an_outage_or_silence_in_any_turn_is_not_scored() {
    let first = json!({"prompt": "load; say Hi", "checks": [{"contains": "Bye"}]});
    for (second, cause) in [
        ("exit 3", "exit code 3"),
        (r#"event error '"kind": "quota"'"#, "quota"),
        ("true", "printed no answer and called no tool in turn 2"),
    ] {
        let project = project(&json!({"turns": [first, second, "say Bye"]}));
        project.run(CHECK).exits(2).says(cause);
        assert_eq!(project.agent_calls().len(), 2);
    }
}

#[test]
fn budgets_and_the_timeout_are_for_the_whole_conversation() {
    let turn = r#"load; event usage '"input_tokens": 100, "cost_usd": 0.25'; say Hi"#;
    let within = |budgets: Value| project(&json!({"turns": [turn, turn, turn], "budgets": budgets}));
    let ran = within(json!({"tokens_total": 299})).run(AS_JSON).exits(1);
    assert_eq!(ran.says("300 tokens used").trial(0)["spent"]["agent"]["usage"]["cost_usd"], 0.75);
    let steps = within(json!({"max_steps": 1}));
    steps.run(CHECK).exits(1).says("2 tool calls made");
    assert_eq!(steps.agent_calls().len(), 2);
    let slow = project(&json!({"turns": vec!["load; sleep 0.4; say Hi"; 4], "timeout": 1}));
    slow.run(CHECK).exits(2).says("the timeout of 1 s");
}

#[test]
fn a_limit_excuses_only_the_turns_from_its_own_on() {
    let limited = r#"event tool '"name": "shell", "input": "absentprog", "output": "sh: 1: absentprog: not found", "ok": false'"#;
    let failing =
        |prompt: &str| json!({"prompt": format!("load; {prompt}; say Hi"), "checks": [{"contains": "Bye"}]});
    project(&json!({"turns": [failing("true"), failing(limited)]})).run(CHECK).exits(1).says("turn 1: ");
    let early = project(&json!({"turns": [failing(limited), "say Bye"]}));
    for _ in 0..2 {
        early.run(CHECK).exits(2).says("absentprog");
        assert_eq!(early.agent_calls().len(), 2);
    }
}

#[test]
fn a_key_in_an_early_turn_is_seen_by_its_checks_and_is_stored_nowhere() {
    const KEY: &str = "made-up-token-0123456789";
    let first = json!({
        "prompt": "load; echo $MY_TOKEN >note; say $MY_TOKEN",
        "checks": [{"not": {"matches": {"pattern": "made-up-t", "in": "note"}}}],
    });
    let project = project(&json!({"turns": [first, "rm note; say Bye"]})).with("MY_TOKEN", KEY);
    for _ in 0..2 {
        let ran = project.run(&format!("{AS_JSON} --env MY_TOKEN")).exits(1);
        assert_eq!(findings(ran.never_says(KEY))[1], "1 not_matches failed");
    }
    let found = project.other("grep").args(["-rl", KEY, ".skillgate"]).output().unwrap();
    assert_eq!(project.ran(found).exits(1).stdout, "");
}

#[test]
fn a_turn_sees_the_mock_calls_that_were_made_by_its_end() {
    let publishes = json!({"mock_called": {"name": "gh", "args": "^release"}});
    let with = |first: &str, second: &str| {
        project(&json!({
            "turns": [{"prompt": format!("load; gh status; {first}; say Ready?"), "checks": [{"not": publishes}]}, format!("{second}; say Done")],
            "mocks": {"commands": {"gh": [{"args": "^status"}, {"args": "^release", "times": 1}]}},
            "checks": [publishes],
        }))
    };
    let trial = with("true", "gh release").run(AS_JSON).exits(0).trial(0);
    let turns = &trial["evidence"]["turns"];
    assert_eq!([&turns[0]["mock_calls"], &turns[1]["mock_calls"]], [1, 2]);
    // The rule is used up in the second turn, and that limit comes too late to excuse the first.
    with("gh release", "gh release").run(CHECK).exits(1).says("turn 1: ");
}
