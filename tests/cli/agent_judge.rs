//! The judge provider `agent`, with stand-ins. real_agents/judge.rs has the real programs.

use serde_json::json;

use crate::support::Project;

const CHECK: &str = "check skills/greeter";
const YES: &str =
    r#"echo '{"type": "result", "subtype": "success", "structured_output": {"assertion_1": "yes"}}'"#;

fn project(claude: &str) -> Project {
    let project = Project::with_agent().with_stand_in("claude", claude);
    project
        .pack("greeter", "cases: [{id: a, prompt: say Hi, should_trigger: false, assertions: [It greets.]}]");
    project
}

#[test]
fn it_is_offered_but_never_taken_unasked() {
    let project = project(YES);
    project.run(CHECK).exits(2).says("no judge is selected").says("`agent`").says("`chat`");
    project.run("doctor").exits(0).says("`agent`").says("`chat`");
    assert_eq!(project.agent_calls(), [""; 0]);

    project.run("judge provider set agent").exits(0).says("agent (claude)").says("uncalibrated");
    project.run("doctor").exits(0).says("agent (claude), uncalibrated");
    project.run(CHECK).exits(0).says("judged by agent (claude), uncalibrated");
    assert_eq!(project.agent_calls(), ["a 1", "claude", "claude", "claude"]);

    let project = project.with_stand_in("codex", "");
    project.sign_out("claude");
    let ran = project.run(&format!("{CHECK} --fresh --json")).exits(2);
    assert_eq!(ran.says("claude is not signed in").json()["error"]["kind"], "judge_unavailable");
    assert_eq!(project.agent_calls(), [""; 0]);
}

#[test]
fn an_agent_whose_tools_cannot_be_taken_away_does_not_judge() {
    let project = project(YES).with_stand_in("cursor", "").with("SKILLGATE_JUDGE_PROVIDER", "agent");
    project.sign_out("claude");
    project.run(CHECK).exits(2).says("its tools cannot be disabled");
    let project = project.with_stand_in("codex", "echo unknown command >&2; exit 2");
    project.run(CHECK).exits(2).says("it lists no models: unknown command");
    project.run("judge provider set jev --agent codex").exits(2).says("belongs to the provider agent");
    project.with("SKILLGATE_JUDGE_AGENT", "cursor").run(CHECK).exits(2).says("use claude, codex");
}

#[test]
fn a_new_version_of_the_agent_grades_again() {
    let project = project(YES).with("SKILLGATE_JUDGE_PROVIDER", "agent");
    project.run(CHECK).exits(0);
    project.run(CHECK).exits(0);
    assert_eq!(project.agent_calls().len(), 4);
    project.edit("../claude", "2.1.0", "2.2.0");
    project.run(CHECK).exits(0);
    assert_eq!(project.agent_calls(), ["claude"; 3]);
}

#[test]
fn a_judge_that_acts_crashes_or_hangs_is_not_scored() {
    let block = |kind, block| format!("echo '{}'\n", json!({"type": kind, "message": {"content": [block]}}));
    let acts = block("assistant", json!({"type": "tool_use", "id": "1", "name": "Bash"}))
        + &block("user", json!({"type": "tool_result", "tool_use_id": "1"}));
    for (script, seconds, words) in [
        (format!("{acts}{YES}"), "", "used a tool"),
        (format!("{YES}; echo $ANTHROPIC_API_KEY >&2; exit 3"), "", "(exit code 3) [masked key]"),
        ("sleep 600".to_owned(), "1", "did not answer in time"),
    ] {
        let project = project(&script)
            .with("SKILLGATE_JUDGE_PROVIDER", "agent")
            .with("ANTHROPIC_API_KEY", "made-up-key")
            .with("SKILLGATE_JUDGE_TIMEOUT_SEC", seconds);
        project.run(CHECK).exits(2).says(words);
        assert!(project.leftovers().is_empty());
    }
}
