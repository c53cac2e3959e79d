//! The conversations, histories and mocks of other tools' eval files.

use super::{CHECK, answer, codes, demo};
use crate::support::{Judge, Project};

const EVALS: &str = "evals/evals.json";

fn prompts(project: &Project, arguments: &str, status: i32) -> Vec<String> {
    let turns = project.run(arguments).exits(status).trial(0)["evidence"]["turns"].clone();
    turns.as_array().unwrap().iter().map(|turn| turn["prompt"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn turns_follow_a_prompt_and_their_conditions_are_checks() {
    let case = |first: &str| {
        format!(
            r#"{{"prompt": "load; say '{first}'", "turns": [
                {{"prompt": "say Fixed", "deliver_when": "agent_asks", "agent_response_matches": "(?i)time ?zone"}},
                {{"prompt": "say Done", "deliver_when": "always"}}
            ], "assertions": [{{"type": "contains", "value": "Done"}}]}}"#
        )
    };
    let cases = ["Which time zone?", "I guessed the time zone.", "Which file?"].map(case).join(",");
    let project = demo(&[(EVALS, &format!("[{cases}]"))]);
    let ran = project.run(CHECK).exits(1);
    assert_eq!(ran.outcomes(), ["passed", "failed", "failed"]);
    assert_eq!(prompts(&project, CHECK, 1)[1..], ["say Fixed", "say Done"]);
}

#[test]
fn turns_stand_in_place_of_a_prompt_with_assertions_of_their_own() {
    let evals = r#"{"evals": [{"id": 1, "turns": [
        {"prompt": "load; say Ready", "assertions": [{"type": "contains", "value": "ready"}, "It waits."]},
        {"prompt": "say Sent"}
    ], "final_assertions": ["It sends only once."]}]}"#;
    let judge = Judge::lenient();
    let project = demo(&[("evals/talks.json", evals)]).judged_by(&judge);
    assert_eq!(prompts(&project, "check skills/demo --json", 0), ["load; say Ready", "say Sent"]);
    let asked: String = judge.requests().iter().map(|request| request.body.to_string()).collect();
    assert!(asked.contains("It waits.") && asked.contains("It sends only once."), "{asked}");
    project.edit("skills/demo/evals/talks.json", r#""value": "ready""#, r#""value": "sent""#);
    project.run("check skills/demo").exits(1);
}

#[test]
fn a_file_of_one_case_with_turns_is_one_case() {
    let project = demo(&[(EVALS, r#"{"prompt": "load; say a", "turns": [{"prompt": "say b"}]}"#)]);
    assert_eq!(prompts(&project, CHECK, 0), ["load; say a", "say b"]);
}

#[test]
fn a_conversation_that_cannot_be_mapped_never_starts() {
    for (keys, named) in [
        (r#""turns": 3"#, "`turns` must be a list"),
        (r#""turns": [{"role": "assistant", "content": "Hi"}]"#, "`role` must be user"),
        (r#""turns": [{"prompt": "a", "deliver_when": "tuesday"}]"#, "always or agent_asks"),
        (r#""turns": [{"prompt": "a", "only_if": "b"}]"#, "`only_if`"),
        (r#""turns": [{"prompt": "a", "agent_response_matches": "("}]"#, "not a valid pattern"),
        (r#""turns": [" "]"#, "a turn is empty"),
        (r#""responder": {"type": "oracle"}"#, "`type: llm`"),
        (r#""responder": {"type": "llm", "max_turns": 99}"#, "limit of 50 turns"),
        (r#""follow_up_prompts": ["a"]"#, "`follow_up_prompts`"),
    ] {
        let project = demo(&[(EVALS, &format!(r#"[{{"prompt": "load; say hi", {keys}}}]"#))]);
        assert_eq!(codes(project.run(CHECK).exits(2).says(named)), ["unsupported"], "{keys}");
        assert!(project.agent_calls().is_empty());
    }
}

#[test]
fn a_simulated_user_is_never_left_out() {
    let tests = "tests: [{prompt: say a, expect: [output.contains: {text: a}], conversation: {simulated_user: {goal: Get b}}}]";
    for file in
        [(EVALS, r#"[{"prompt": "load; say a", "responder": {"type": "llm"}}]"#), ("evals/a.yaml", tests)]
    {
        let project = demo(&[file]);
        assert!(codes(project.run(CHECK).exits(2).says("user")).is_empty());
        assert!(project.agent_calls().is_empty());
    }
}

#[test]
fn skill_tests_have_their_scripted_user_and_their_own_programs() {
    let tests = "
skill: ../skills/demo
environment: {mocks: [{kind: command, name: ticket, executable: ../mocks/ticket}]}
tests:
  - prompt: say a
    conversation: {max_turns: 2, scripted_user: ['say \"$(ticket 7)\"', say never]}
    expect: [output.contains: {text: ticket 7 is open}, turn.count: {min: 2, max: 2}]
  - prompt: say \"$(curl -s $BILLING_URL)\"
    environment:
      mocks:
        - {kind: http, name: billing, command: python3, args: [../mocks/billing.py], env: {DUE: 4 euros}, expose_as: BILLING_URL}
    expect: [output.contains: {text: Due 4 euros}]
  - prompt: say a
    environment: {mocks: [{kind: mcp, name: crm, command: node, args: [../mocks/crm.mjs]}]}
    expect: [output.contains: {text: a}]
";
    let server = "
import http.server as h, os, words
class Billing(h.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f'{words.DUE} {os.environ[\"DUE\"]}'.encode())
h.HTTPServer(('127.0.0.1', int(os.environ['PORT'])), Billing).serve_forever()
";
    let project = demo(&[]);
    project.write("tests/demo.yaml", tests);
    project.write("mocks/ticket", "#!/bin/sh\necho \"ticket $1 is open\"");
    project.write("mocks/billing.py", server);
    project.write("mocks/words.py", "DUE = 'Due'");
    let check = "check tests/demo.yaml --no-judge --json";
    let ran = project.run(check).exits(2);
    assert_eq!(ran.says("cannot start the `mcp` mock `crm`").outcomes(), ["passed", "passed", "not scored"]);
    assert_eq!(codes(&ran), ["unsupported"]);
    project.edit("mocks/ticket", "open", "closed");
    assert_eq!(answer(&project.run(check).exits(1), 0), "ticket 7 is closed");
}

#[test]
fn a_plugin_mock_or_history_that_cannot_be_given_never_starts() {
    let unlinked = "{\"type\": \"user\", \"uuid\": \"a\"}\n{\"type\": \"assistant\", \"uuid\": \"b\"}";
    let linked = unlinked.replace("\"b\"", "\"b\", \"parentUuid\": \"a\"");
    for (path, text, named) in [
        ("evals/mocks/db/get.md", "---\ntype: agent\n---\nBe a database.", "only mocks of `type: fixed`"),
        ("evals/a/mocks/db/_server.md", "Be a database.", "only mocks of `type: fixed`"),
        ("evals/mocks/db/get.md", "---\ndelay: 3\n---\nHi", "`delay`"),
        ("evals/mocks/db/get.md", "---\nexpect: [\n---\nHi", "`expect` must be a mapping"),
        ("evals/mocks/db/get.md", "{{file:fixtures/a.json}}", "fixtures/a.json does not exist"),
        ("evals/mocks/db/get.md", "{{file:../../a/prompt.md}}", "is outside the mock's folder"),
        ("evals/mocks/db/get.md", "{{file:{input.a}/{input.b}}}", "only one `{input.FIELD}`"),
        ("evals/a/past.jsonl", "Hello", "line 1 is not JSON"),
        ("evals/a/past.jsonl", unlinked, "not linked"),
        ("evals/a/past.jsonl", &linked, "the command harness cannot start from a `history_file`"),
    ] {
        let project = demo(&[("evals/a/prompt.md", "load; say hi"), (path, text)]);
        if path.contains("past") {
            project.write("skills/demo/evals/a/case.yaml", "context: {history_file: past.jsonl}");
        }
        project.run(CHECK).exits(2).says(named);
        assert!(project.agent_calls().is_empty(), "{text}");
    }
}

#[test]
fn the_mocks_at_the_root_of_a_plugin_are_read() {
    let project = demo(&[]);
    project.write(".claude-plugin/plugin.json", r#"{"name": "kit"}"#);
    project.write("evals/a/prompt.md", "load; say hi");
    project.write("evals/a/graders/hi.md", "---\ntype: regex\npattern: hi\n---");
    project.write("evals/mocks/db/get.md", "---\ntype: agent\n---\nBe a database.");
    project.run(CHECK).exits(2).says("only mocks of `type: fixed`");
}
