//! Mocked programs and MCP servers, with the sandbox on.

use serde_json::json;

use super::{BODY, KEY, SKILL, all, with_key};
use crate::mocks::calls;
use crate::support::model::Model;
use crate::support::model::Step::{CallWith, Hang, Load, Run, Say};

with_both![
    a_program_is_mocked,
    what_the_agent_runs_for_itself_is_not_logged,
    a_server_is_mocked,
    a_mock_takes_the_place_of_a_plugins_server,
    a_command_can_neither_read_the_rules_nor_log_a_tool_call,
    the_server_sees_no_key,
];

const CHECK: &str = "check skills/greeter --no-judge --json --sandbox on";

fn a_program_is_mocked(agent: &str) {
    let model = Model::new(&[
        (
            "Publish.",
            &[Load, Run("gh release list"), Run("sh ~/.claude/skills/greeter/publish.sh"), Say("Done.")],
        ),
        ("Log in.", &[Load, Run("bash -lc 'echo word | gh login -'; zsh -lc 'gh status'"), Say("Done.")]),
        ("Go round.", &[Load, Run("/usr/bin/uname -a"), Say("Done.")]),
    ]);
    let cases = r"
requires: [gh]
mocks: {commands: {uname: [], gh: [{args: ^release list, stdout: v1}, {stdout: Fine}]}}
cases:
  - {id: passes, prompt: Publish., checks: [mock_called: {name: gh, args: ^release create}]}
  - {id: fails, prompt: Publish., checks: [not: {mock_called: {name: gh, args: ^release create}}]}
  - {id: login-shells, prompt: Log in., checks: [mock_called: [{name: gh, stdin: word}, {name: gh, args: status}]]}
  - {id: real-program, prompt: Go round., checks: [not: {mock_called: uname}]}
";
    let project = with_key(agent, &model, cases);
    project.program("skills/greeter/publish.sh", "gh release create v2");
    let ran = project.run(CHECK).exits(1);
    assert_eq!(ran.outcomes(), ["passed", "failed", "passed", "not scored"], "{}", ran.stdout);
    assert_eq!(ran.tool_outputs(0)[1..], ["v1", "Fine"]);
    assert_eq!(calls(&ran, 0), ["gh release list", "gh release create v2"]);
}

fn what_the_agent_runs_for_itself_is_not_logged(agent: &str) {
    let model = Model::new(&[("", &[Load, Run("git push"), Say("Done.")])]);
    let cases = "mocks: {commands: {git: [{stdout: Pushed}], node: [], grep: [], sed: [], uname: [], mv: []}}
cases: [{id: a, prompt: Push.}]";
    for check in [CHECK, &CHECK.replace("sandbox on", "sandbox off")] {
        let ran = with_key(agent, &model, cases).run(check).exits(0);
        assert_eq!(calls(&ran, 0), ["git push"]);
        assert_eq!(ran.tool_outputs(0)[1], "Pushed");
    }
}

fn a_server_is_mocked(agent: &str) {
    let model = Model::new(&[
        ("Read 7.", &[Load, CallWith("mcp__tracker__get_issue", r#"{"id": 7}"#), Say("Done.")]),
        ("Read 8.", &[Load, CallWith("mcp__tracker__get_issue", r#"{"id": 8}"#), Say("Done.")]),
        ("", &[Load, Say("Done.")]),
    ]);
    let cases = r#"
mocks: {mcp: {tracker: {get_issue: [{input: {id: 7}, result: "Title: Ship it"}], close: [{}]}}}
cases:
  - id: passes
    prompt: Read 7.
    checks:
      - mock_called: {name: tracker.get_issue, input: {id: 7}}
      - tool_called: mcp__tracker__get_issue
      - not: [mock_called: tracker.close, tool_called: mcp__tracker__close]
  - {id: fails, prompt: Idle., checks: [mock_called: tracker.get_issue]}
  - {id: fails-by-trace, prompt: Idle., checks: [tool_called: mcp__tracker__get_issue]}
  - {id: no-rule, prompt: Read 8., contains: Ship it}
"#;
    let ran = with_key(agent, &model, cases).run(CHECK).exits(1);
    assert_eq!(ran.outcomes(), ["passed", "failed", "failed", "not scored"], "{}", ran.stdout);
    assert_eq!(ran.tool_outputs(0)[1], "Title: Ship it");
    assert!(ran.trial(3)["error"]["hint"].as_str().unwrap().ends_with(r#"- {input: {"id":8}, result: ""}"#));
}

fn a_mock_takes_the_place_of_a_plugins_server(agent: &str) {
    let model = if agent == "claude" {
        Model::new(&[("", &[Load, CallWith("mcp__plugin_kit_db__query", "{}"), Say("Done.")])])
    } else {
        Model::new(&[("", &[Load, CallWith("mcp__db__query", "{}"), Say("Done.")])])
    };
    let cases = "cases: [{id: a, prompt: Count., checks: [tool_called: mcp__db__query]}]";
    let project = with_key(agent, &model, cases);
    project.write(".claude-plugin/plugin.json", r#"{"name": "kit"}"#);
    project.edit(SKILL, BODY, "Call mcp__plugin_kit_db__query.");
    let mark = project.scratch.join("started");
    project
        .write(".mcp.json", json!({"mcpServers": {"db": {"command": "touch", "args": [mark]}}}).to_string());
    project.run(CHECK).exits(2).says("mock it under `mocks.mcp`");

    let mocks = "mocks: {mcp: {db: {query: [{result: Three rows}]}}}";
    project.write("skills/greeter/evals/cases.yaml", format!("{mocks}\n{cases}"));
    for settings in ["", "plugin_servers: true"] {
        project.write("skillgate.yaml", settings);
        let ran = project.run(CHECK).exits(0);
        assert_eq!(ran.tool_outputs(0)[1], "Three rows");
        assert_eq!(calls(&ran, 0), ["db.query {}"]);
    }
    assert!(!mark.exists());
}

fn a_command_can_neither_read_the_rules_nor_log_a_tool_call(agent: &str) {
    let model = Model::new(&[(
        "",
        &[
            Load,
            Run("grep -srlI -D skip 'hidden-repl[y]' ..; echo Searched"),
            Run(concat!(
                r#"echo '{"id": 1, "method": "tools/call", "params": {"name": "close"}}' | '"#,
                env!("CARGO_BIN_EXE_skillgate"),
                "' mock-server ../.skillgate-calls tracker; echo Tried"
            )),
            Say("Done."),
        ],
    )]);
    let cases = "
mocks: {commands: {gh: [{stdout: hidden-reply}]}, mcp: {tracker: {close: [{result: hidden-reply}]}}}
cases: [{id: a, prompt: Look., network: true, checks: [not: {mock_called: tracker.close}]}]";
    // The refusal is a limit, after which a ban on a call is not scored.
    let ran = with_key(agent, &model, cases).run(CHECK).exits(2);
    ran.says("the sandbox refused");
    assert!(ran.trial(0)["evidence"]["mock_calls"].is_null());
    let outputs = ran.tool_outputs(0);
    assert_eq!(outputs[1].trim(), "Searched");
    assert!(outputs[2].contains("tracker: skillgate cannot be reached"), "{outputs:?}");
    all(&model.take(), |request| !request.has("hidden-reply"));
}

fn the_server_sees_no_key(agent: &str) {
    if !cfg!(target_os = "linux") {
        return;
    }
    let model = Model::new(&[("", &[Hang])]);
    let project =
        with_key(agent, &model, "mocks: {mcp: {tracker: {close: []}}}\ncases: [{id: a, prompt: Hi.}]");
    let mut check = project.command(CHECK).spawn().unwrap();
    let mut variables = None;
    crate::support::wait_until("the server has started", || {
        let processes = crate::support::processes::processes_in(&project.scratch.join("tmp"));
        let server = processes.iter().find(|(_, line)| line.split(' ').nth(1) == Some("mock-server"));
        variables = server.and_then(|(id, _)| std::fs::read_to_string(format!("/proc/{id}/environ")).ok());
        variables.as_ref().is_some_and(|variables| !variables.is_empty())
    });
    check.kill().unwrap();
    check.wait().unwrap();
    let variables = variables.unwrap();
    assert!(!variables.contains(KEY) && variables.matches('\0').count() == 1, "{variables}");
}
