//! What only Gemini CLI's stream, log and settings need.

use serde_json::{Value, json};

use super::{CHECK, NEGATIVE, THREE, calls, replaying, sample};
use crate::support::Project;

const QUIET: &str = "gemini/not-loaded";
const WRITE_LOG: &str = r#"chats=$GEMINI_CLI_HOME/.gemini/tmp/work/chats
    mkdir -p "$chats"; cp "$here/log" "$chats/session-1.jsonl""#;
const RECORD: &str = r#"env > "$here/seen"
    rm -rf "$here/own"; cp -R "$GEMINI_CLI_HOME/.gemini" "$here/own""#;

/// A quiet run, with these events before its reply.
fn after(events: &[Value]) -> String {
    let quiet = sample(QUIET);
    let (init, rest) = quiet.split_once('\n').unwrap();
    let events: Vec<String> = events.iter().map(Value::to_string).collect();
    format!("{init}\n{}\n{rest}", events.join("\n"))
}

/// Its stream shows one call that succeeded. Its log has what the model was `told`, and what the user was `shown`.
fn with_call(name: &str, args: &Value, told: &str, shown: &Value, cases: &str) -> Project {
    let stream = after(&[
        json!({"type": "tool_use", "tool_id": "t", "tool_name": name, "parameters": args}),
        json!({"type": "tool_result", "tool_id": "t", "status": "success", "output": ""}),
    ]);
    let result = json!([{"functionResponse": {"response": {"output": told}}}]);
    let call = json!({"id": "t", "name": name, "args": args, "result": result, "resultDisplay": shown});
    let project = replaying("gemini", stream, WRITE_LOG, cases);
    project.write("../log", json!({"id": "m", "type": "gemini", "toolCalls": [call]}).to_string());
    project
}

#[test]
fn the_log_says_how_a_command_ended() {
    for (output, status, shown, expected) in [
        ("out", "", "out", "shell"),
        ("out", "Exit Code: 3\n", "out", "shell:failed"),
        ("(empty)", "Signal: SIGKILL\n", "Command terminated by signal: SIGKILL", "shell:failed"),
        ("log\nExit Code: 3", "", "log\nExit Code: 3", "shell"),
    ] {
        let told = format!(
            "<untrusted_context>\nOutput: {output}\n{status}Process Group PGID: 7\n</untrusted_context>"
        );
        let project =
            with_call("run_shell_command", &json!({"command": "./x"}), &told, &json!(shown), NEGATIVE);
        assert_eq!(calls(&project.run(CHECK).exits(0).trial(0)["evidence"]), expected, "{told}");
    }
}

#[test]
fn a_read_loads_the_skill_only_if_the_log_shows_its_instructions() {
    let args = json!({"file_path": ".agents/skills/greeter/SKILL.md"});
    for (told, code) in [("---\nname: greeter", 0), ("Greet the person by name, warmly.", 1)] {
        with_call("read_file", &args, told, &json!(""), NEGATIVE).run(CHECK).exits(code);
    }
}

#[test]
fn a_subagent_that_left_no_log_is_not_scored() {
    let cases = "cases: [{id: a, prompt: Hi., should_trigger: false, checks: [not: {tool_called: shell}]}]";
    let progress = json!({"state": "completed", "terminateReason": "GOAL"});
    let project = with_call("invoke_agent", &json!({"agent_name": "generalist"}), "Done.", &progress, cases);
    project.run(CHECK).exits(2).says("set `subagents: false`");
}

#[test]
fn a_loop_that_it_reports_as_a_success_is_not_scored() {
    let warning =
        json!({"type": "error", "severity": "warning", "message": "Loop detected, stopping execution"});
    replaying("gemini", after(&[warning]), "", NEGATIVE).run(CHECK).exits(2).says("Loop detected");
}

#[test]
fn a_refusal_to_start_stops_the_run() {
    for (code, said) in [(41, "is not signed in"), (55, "refused to start"), (148, "cannot use this model")] {
        let project = replaying("gemini", "", &format!("echo No. >&2; exit {code}"), THREE);
        project.run(&format!("{CHECK} --jobs 1")).exits(2).says(said).says("No.");
        assert_eq!(project.agent_calls().len(), 1);
    }
}

#[test]
fn a_crash_is_counted_from_the_log() {
    let project = replaying("gemini", "", &format!("{WRITE_LOG}; exit 1"), NEGATIVE);
    let tokens = json!({"input": 400, "output": 10, "total": 414});
    let reply = json!({"id": "m", "type": "gemini", "model": "g", "tokens": tokens});
    project.write("../log", format!("{reply}\n{reply}\n"));
    let usage = &project.run(CHECK).exits(2).trial(0)["evidence"]["usage"];
    assert_eq!([&usage["input_tokens"], &usage["output_tokens"]], [400, 14]);
}

#[test]
fn counts_of_zero_pass_no_budget() {
    let stream = sample(QUIET).replace(r#""input_tokens":400"#, r#""input_tokens":0"#);
    let cases = "cases: [{id: a, prompt: Hi., should_trigger: false, checks: [max_input_tokens: 9]}]";
    replaying("gemini", stream, "", cases).run(CHECK).exits(2).says("reported no usage");
}

#[test]
fn a_skill_without_a_name_is_not_scored_and_one_with_a_bundled_name_stays_on() {
    let project = replaying("gemini", sample(QUIET), RECORD, NEGATIVE);
    project.edit("skills/greeter/SKILL.md", "name: greeter\n", "");
    project.run(CHECK).exits(2).says("add `name: greeter`");
    assert!(project.agent_calls().is_empty());
    project.pack("skill-creator", NEGATIVE).run(&CHECK.replace("greeter", "skill-creator")).exits(0);
    assert!(project.read("../own/settings.json").contains(r#""disabled":["antigravity-support"]"#));
}

#[test]
fn a_login_with_google_is_carried_until_skillgate_is_given_a_key() {
    let token = "made-up-refresh-token";
    let stream = sample(QUIET).replace("\"4\"", &json!(token).to_string());
    let project = replaying("gemini", stream, RECORD, NEGATIVE);
    let settings =
        json!({"security": {"auth": {"selectedType": "oauth-personal"}}, "model": {"name": "mine"}});
    project.write("../home/.gemini/settings.json", settings.to_string());
    project.run("login gemini --status").exits(2).says("not signed in");
    project.write("../home/.gemini/oauth_creds.json", json!({"refresh_token": token}).to_string());
    project.run("login gemini --status").exits(0).says(", signed in");
    project.run(CHECK).exits(0).never_says(token);
    assert!(project.read("../own/oauth_creds.json").contains(token));
    assert!(project.read("../own/settings.json").contains(r#""model":{"name":"mine"}"#));

    let project = project.with("SKILLGATE_GEMINI_API_KEY", "made-up-key-2");
    project.run(CHECK).exits(0);
    assert!(project.read("../own/settings.json").contains("gemini-api-key"));
    assert!(!project.scratch.join("own/oauth_creds.json").exists());
}

#[test]
fn vertex_gets_the_login_of_gcloud() {
    let project =
        replaying("gemini", sample(QUIET), RECORD, NEGATIVE).with("GOOGLE_GENAI_USE_VERTEXAI", "true");
    let login = project.write("../home/.config/gcloud/application_default_credentials.json", "{}");
    project.run(CHECK).exits(0);
    assert!(project.read("../own/settings.json").contains("vertex-ai"));
    assert!(project.read("../seen").contains(&format!("GOOGLE_APPLICATION_CREDENTIALS={}", login.display())));
}

#[test]
fn a_last_reply_that_was_cut_off_is_not_scored() {
    let keep = r#"cp "$here/telemetry" "$GEMINI_CLI_HOME/.gemini/telemetry.log""#;
    for (replies, code) in [
        ([("main", "stop"), ("main", "length")], 2),
        ([("main", "content_filter"), ("utility_summarizer", "stop")], 2),
        ([("main", "length"), ("main", "stop")], 0),
    ] {
        let records = replies.map(|(role, reason)| {
            let event = "gemini_cli.api_response";
            let attributes = json!({"event.name": event, "role": role, "finish_reasons": ["stop", reason]});
            format!("{:#}\n", json!({"attributes": attributes}))
        });
        let project = replaying("gemini", sample(QUIET), keep, NEGATIVE);
        project.write("../telemetry", records.concat());
        project.run(CHECK).exits(code);
    }
}

#[test]
fn an_attached_file_is_read_once() {
    let checks = "checks: [tool_called: {tool: read, target: '^data/a.csv$'}]";
    let cases = format!("cases: [{{id: a, prompt: Add @data/a.csv, should_trigger: false, {checks}}}]");
    let parts = ["Add @data/a.csv", "\nContent from @data/a.csv:\n", "1,2", "\n--- End of content ---"];
    let prompt = json!({"id": "m", "type": "user", "content": parts.map(|text| json!({"text": text}))});
    let project = replaying("gemini", sample(QUIET), WRITE_LOG, &cases);
    project.write("../log", format!("{prompt}\n{prompt}\n"));
    assert_eq!(project.run(CHECK).exits(0).tool_outputs(0), ["1,2"]);
}
