//! Keys of a skill that hide it from the model.

use serde_json::json;

use crate::support::Project;

const CHECK: &str = "check skills/greeter --no-judge --sandbox off --json";
const SKILL: &str = "skills/greeter/SKILL.md";

/// A stand-in for Claude Code that makes this one call, and never loads the skill.
fn claude_that_calls(tool: &str, input: &serde_json::Value) -> Project {
    let call = json!({"type": "tool_use", "id": "1", "name": tool, "input": input});
    let events = [
        json!({"type": "assistant", "message": {"content": [call]}}),
        json!({"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "1"}]}}),
        json!({"type": "result", "subtype": "success", "result": "Hello."}),
    ];
    let trial = r#"cp .claude/skills/greeter/SKILL.md "$here/staged"; cat "$here/stream""#;
    let project = Project::new().with_stand_in("claude", trial).with("SKILLGATE_HARNESS", "claude");
    project.write("../stream", events.map(|event| format!("{event}\n")).concat());
    project
}

fn for_go_files(project: &Project, case: &str) {
    project.pack("greeter", &format!("cases: [{{id: a, contains: [Hello], {case}}}]"));
    project.edit(SKILL, "name:", "paths:\n  - '**/*.go'\nname:");
    project.write("skills/greeter/evals/fixtures/main.go", "package main\n");
}

#[test]
fn a_case_with_no_file_for_paths_costs_nothing() {
    let project = claude_that_calls("Bash", &json!({"command": "ls"}));
    for case in ["prompt: Write some Go.", "prompt: Fix it., setup: [touch main.py]"] {
        for_go_files(&project, case);
        let ran = project.run(CHECK).exits(2);
        ran.says("matches `paths` (**/*.go), and this case has no such file");
        ran.says("add a matching file under `input.files`, or set `activation: forced`");
    }
    for_go_files(&project, "prompt: Write some Go.");
    project.run(&format!("{CHECK} --baseline")).exits(2);
    assert!(project.agent_calls().is_empty());
}

#[test]
fn a_skill_that_stayed_hidden_is_not_blamed() {
    let project = claude_that_calls("Bash", &json!({"command": "cat main.go"}));
    for case in [
        "prompt: Fix it., input: {files: [evals/fixtures/main.go]}",
        "prompt: Fix it., setup: [touch main.go]",
        "prompt: Create `cmd/main.go`.",
    ] {
        for_go_files(&project, case);
        project.run(CHECK).exits(2).says("it used no such file").never_says("description may not");
        assert_eq!(project.agent_calls().len(), 1, "{case}");
    }
    for_go_files(&project, "prompt: Name a cat., should_trigger: false");
    project.run(CHECK).exits(0);
}

#[test]
fn a_skill_that_was_shown_and_not_chosen_fails() {
    for (tool, path, prompt) in
        [("Read", "main.go", "Fix it."), ("Write", "new.go", "Go."), ("Read", "a", "See @main.go")]
    {
        let project = claude_that_calls(tool, &json!({"file_path": path}));
        for_go_files(&project, &format!("prompt: {prompt}, input: {{files: [evals/fixtures/main.go]}}"));
        project.run(CHECK).exits(1).says("its description may not cover this prompt");
    }
}

#[test]
fn a_forced_skill_is_staged_without_the_keys_that_hide_it() {
    let project = claude_that_calls("Bash", &json!({"command": "ls"}));
    for_go_files(&project, "prompt: Write some Go., activation: forced");
    project.edit(SKILL, "name:", "\"user-invocable\": false\nname:");
    project.run(CHECK).exits(0);
    let renamed = project.read(SKILL).replace("paths:", "x-paths:").replace("user-", "x-user-");
    assert_eq!(project.read("../staged"), renamed);
}

#[test]
fn a_harness_that_ignores_paths_is_not_affected() {
    let project = Project::with_agent();
    for_go_files(&project, "prompt: load; say Hello");
    project.run(CHECK).exits(0);
}

#[test]
fn codex_does_not_run_for_a_skill_that_it_would_never_load() {
    let project = Project::new().with_stand_in("codex", "").with("SKILLGATE_HARNESS", "codex");
    project.pack("greeter", "cases: [{id: a, prompt: Hi.}]");
    let policy = "skills/greeter/agents/openai.yaml";
    project.write(policy, "policy: {products: [chatgpt]}\ndependencies: {tools: [{type: mcp, value: db}]}\n");
    let ran = project.run(&format!("{CHECK} --activation forced")).exits(2);
    ran.says("names only other products").says("MCP servers that agents/openai.yaml asks for: db");
    project.write(policy, "policy: {products: [codex], allow_implicit_invocation: false}\n");
    project.run(CHECK).exits(2).says("codex never chooses `greeter`");
    assert!(project.agent_calls().is_empty());
}
