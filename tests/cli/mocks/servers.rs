//! Mocked MCP servers, as a client of the user's own sees them.

use serde_json::{Value, json};

use super::{CASES, CHECK, calls, greeter, offered_rules};
use crate::support::Project;

/// Takes a config file, and then tools with their arguments. It writes the replies to replies.json beside it.
const CLIENT: &str = r#"
import json, os, subprocess, sys
entry = json.load(open(sys.argv[1]))["mcpServers"]["tracker"]
server = subprocess.Popen([entry["command"], *entry["args"]], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
def send(method, **message):
    print(json.dumps({"jsonrpc": "2.0", "method": method, **message}), file=server.stdin, flush=True)
    return "id" in message and json.loads(server.stdout.readline())
replies = [send("server/discover", id=0), send("initialize", id="a", params={"protocolVersion": "2025-06-18"})]
send("notifications/initialized")
replies.append(send("tools/list", id=2))
for tool, arguments in zip(sys.argv[2::2], sys.argv[3::2]):
    for _ in range(int(os.environ.get("TIMES", 1))):
        replies.append(send("tools/call", id=3, params={"name": tool, "arguments": json.loads(arguments)}))
json.dump(replies, open(os.path.join(os.path.dirname(__file__), "replies.json"), "w"))
sys.exit(any(reply["result"]["isError"] for reply in replies[3:]))
"#;

/// `CALL` in `cases` starts the client.
fn with_client(cases: &str) -> Project {
    let project = greeter("");
    let client = project.write("../client.py", CLIENT);
    project
        .write(CASES, cases.replace("CALL", &format!("python3 {} $SKILLGATE_MCP_CONFIG", client.display())));
    project
}

#[test]
fn a_server_lists_its_tools_and_answers_by_its_rules() {
    let project = with_client(
        r#"
mocks:
  mcp:
    tracker:
      get_issue:
        - {input: {id: 7}, error: Busy, times: 1}
        - {input: {id: 7, with: {labels: [a]}}, result: "Title: Ship it"}
      add_issue:
        description: Adds an issue.
        input_schema: {type: object, required: [title]}
        rules: [{matches: {title: '^Fix'}, result: {id: 8, title: "{{input.title}}"}}]
cases:
  - id: a
    prompt: |
      load; CALL get_issue '{"id": 7}' get_issue '{"id": 7.0, "with": {"labels": ["a"], "x": 1}}' add_issue '{"title": "Fix \"it\""}'; true
    checks:
      - mock_called: {name: tracker.get_issue, input: {id: 7}, min: 2}
      - mock_called: {name: tracker.add_issue, matches: {title: it}}
      - not: {mock_called: {name: tracker.get_issue, input: {id: 8}}}
"#,
    );
    let ran = project.run(CHECK).exits(0);
    assert_eq!(calls(&ran, 0)[0], r#"tracker.get_issue {"id":7}"#);
    let replies: Vec<Value> = serde_json::from_str(&project.read("../replies.json")).unwrap();
    insta::assert_snapshot!(replies.iter().map(Value::to_string).collect::<Vec<_>>().join("\n"));

    project.edit(CASES, "input: {id: 8}", "input: {with: {x: 1}}");
    project.run(CHECK).exits(1).says("which this case does not allow");
}

#[test]
fn the_rule_for_a_call_that_had_none_can_be_pasted() {
    let project = with_client(
        r#"
mocks:
  mcp:
    tracker:
      get_issue:
cases:
  - id: a
    prompt: |
      load; CALL get_issue '{"id": "7", "deep": {"n": 1.5, "q": "a: #\"b\""}, "text": "a  b\nc"}' && say Done; true
    contains: Done
"#,
    );
    let ran = project.run("check skills/greeter --no-judge").exits(2);
    ran.says("add this rule under `mocks.mcp.tracker.get_issue`");
    project.edit(CASES, "cases:", &format!("        {}\ncases:", offered_rules(&ran)[0]));
    project.run(CHECK).exits(0);
}

#[test]
fn a_server_that_missed_calls_leaves_the_trial_not_scored() {
    let project = with_client(
        r"
mocks: {mcp: {tracker: {close: [{result: Closed}]}}}
cases:
  - {id: unstarted, prompt: load, checks: &never [not: {mock_called: tracker.close}]}
  - {id: unlogged, prompt: load; CALL; tool mcp__tracker__close, checks: *never}
  - {id: flood, prompt: 'load; TIMES=2001 CALL close {}; true', checks: [mock_called: tracker.close]}
  - {id: fine, prompt: load; CALL, checks: *never}
",
    );
    let ran = project.run(CHECK).exits(2);
    assert_eq!(ran.outcomes(), ["not scored", "not scored", "not scored", "passed"]);
    ran.says("the MCP server `tracker` was never started")
        .says("a call to `tracker.close` did not reach its mock")
        .says("over the limit of 2,000");
}

#[test]
fn cursor_finds_the_servers_in_its_usual_file() {
    let project = greeter(
        "mocks: {mcp: {tracker: {close: [{}]}}}\ncases: [{id: a, prompt: Hi., checks: [mock_called: tracker.close]}]",
    );
    let client = project.write("../client.py", CLIENT);
    let said = json!({"type": "assistant", "message": {"content": [{"type": "text", "text": "Done."}]}});
    let result = json!({"type": "result", "subtype": "success"});
    let trial = format!(
        r#"case "$*" in *--approve-mcps*) python3 {} ~/.cursor/mcp.json close {{}} ;; esac; echo '{said}'; echo '{result}'"#,
        client.display()
    );
    let project = project.with_stand_in("cursor", &trial);
    let check = format!("{CHECK} --harness cursor --activation forced");
    project.run(&check).exits(2).says("so `mocks` cannot be used");
    project.with("CURSOR_API_KEY", "made-up-key").run(&check).exits(0);
}
