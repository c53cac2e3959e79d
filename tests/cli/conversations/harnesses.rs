//! How each harness that needs no real agent is given its turns.

use serde_json::{Value, json};

use super::{AS_JSON, CHECK, project};
use crate::support::{Judge as Server, Reply};

#[test]
fn a_command_is_told_the_turn_and_all_that_was_said() {
    let second = r#"cp "$SKILLGATE_CONVERSATION" said.json; cat >stdin; say "Turn $SKILLGATE_TURN""#;
    let first = r#"load; event message '"text": "Hm."'; echo Plain"#;
    let said = json!([
        {"role": "user", "content": first},
        {"role": "assistant", "content": "Hm.\n\nPlain\n"},
        {"role": "user", "content": second},
    ]);
    let checks = json!([
        {"json_value": {"path": "$", "equals": said, "in": "said.json"}},
        {"contains": {"text": second, "in": "stdin"}},
    ]);
    project(&json!({"turns": [first, second], "contains": ["Turn 2"], "checks": checks})).run(CHECK).exits(0);
}

#[test]
fn a_command_that_knows_nothing_of_turns_is_not_scored() {
    let project = project(&json!({"turns": ["Hi.", "Bye."], "should_trigger": false}));
    let program = project.program("../old.sh", r#"echo '{"event": "start"}'; echo Fine"#);
    let project = project.with("SKILLGATE_COMMAND", program.display());
    project.run(CHECK).exits(2).says("printed no `start` event for turn 1").says("SKILLGATE_TURN");
}

#[test]
fn the_script_harness_says_so_before_it_runs() {
    let project = project(&json!({"turns": ["Hi.", "Bye."], "entry": "echo Hi", "contains": ["Hi"]}));
    for flag in ["", "--dry-run"] {
        let ran = project.run(&format!("{CHECK} --harness script {flag}"));
        ran.says("the script harness cannot continue after the first turn");
    }
    project.run(&format!("{CHECK} --harness script")).exits(2);
}

#[test]
fn the_llm_harness_goes_on_with_its_messages() {
    let server = Server::new(|request| {
        let said = request.body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap();
        if said == "Fail." {
            return Reply::new(401, "{}");
        }
        let message = json!({"role": "assistant", "content": format!("Heard {said}")});
        let usage = json!({"prompt_tokens": 100, "completion_tokens": 10});
        Reply::new(200, json!({"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}))
    });
    let run = |second: &str| {
        let turns = json!([{"prompt": "One\nline.", "checks": [{"contains": "Heard One"}]}, second]);
        let project = project(&json!({"turns": turns, "should_trigger": false}));
        project.with("LLM_BASE_URL", &server.url).run(&format!("{AS_JSON} --harness llm --model small"))
    };
    assert_eq!(run("Two.").exits(0).trial(0)["evidence"]["usage"]["input_tokens"], 200);
    let last = server.requests().pop().unwrap();
    let said: Vec<&Value> =
        last.body["messages"].as_array().unwrap().iter().map(|one| &one["content"]).collect();
    assert_eq!(said[1..], ["One\nline.", "Heard One\nline.", "Two."]);
    run("Fail.").exits(2).says("its key was refused");
}

#[test]
fn cursor_is_started_again_to_resume_its_session() {
    let run = |resumed: &str| {
        let trial = format!(
            r#"case "$*" in *"--resume first") id={resumed} ;; *) id=first ;; esac
echo '{{"type": "system", "session_id": "'$id'"}}'
echo '{{"type": "assistant", "message": {{"content": "'"$(cat) $#"'"}}}}'
echo '{{"type": "result", "subtype": "success", "usage": {{"inputTokens": 7}}}}'"#
        );
        let case =
            json!({"turns": ["One", "Two"], "should_trigger": false, "checks": [{"contains": "Two 11"}]});
        project(&case).with_stand_in("cursor", &trial).run(&format!("{AS_JSON} --harness cursor"))
    };
    assert_eq!(run("first").exits(0).trial(0)["evidence"]["usage"]["input_tokens"], 14);
    run("other").exits(2).says("it started a new session");
}

#[test]
fn an_agent_that_exits_before_the_last_turn_is_not_scored() {
    let trial = r#"echo '{"type": "result", "subtype": "success", "result": "Fine."}'"#;
    let project =
        project(&json!({"turns": ["One", "Two"], "should_trigger": false})).with_stand_in("claude", trial);
    project.run(&format!("{CHECK} --harness claude --sandbox off")).exits(2);
}
