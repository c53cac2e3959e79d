//! What only Claude Code's stream needs.

use serde_json::{Value, json};

use super::{CHECK, NEGATIVE, QUIET, THREE, WANTS_FIVE, replaying, sample};

/// A quiet run of Claude Code, with these events before its reply.
fn claude_after(events: &[Value]) -> String {
    let quiet = sample(QUIET[0]);
    let (init, rest) = quiet.split_once('\n').unwrap();
    let events: Vec<String> = events.iter().map(Value::to_string).collect();
    format!("{init}\n{}\n{rest}", events.join("\n"))
}

fn message(role: &str, block: &Value) -> Value {
    json!({"type": role, "message": {"content": [block]}})
}

fn skill_call(output: &str, is_error: bool) -> [Value; 2] {
    [
        message(
            "assistant",
            &json!({"type": "tool_use", "id": "t", "name": "Skill", "input": {"skill": "greeter"}}),
        ),
        message(
            "user",
            &json!({"type": "tool_result", "tool_use_id": "t", "content": output, "is_error": is_error}),
        ),
    ]
}

#[test]
fn an_outage_inside_a_forked_skill_is_not_scored() {
    for (kind, status, code) in
        [("local_agent", "failed", 2), ("local_agent", "completed", 1), ("local_bash", "failed", 1)]
    {
        let [call, result] = skill_call("Skill completed.\n\nResult:\nAPI Error: 400 Bad request", false);
        let started = json!({"type": "system", "subtype": "task_started", "task_id": "1", "task_type": kind, "tool_use_id": call["message"]["content"][0]["id"]});
        let ended =
            json!({"type": "system", "subtype": "task_notification", "task_id": "1", "status": status});
        let ran =
            replaying("claude", claude_after(&[call, started, ended, result]), "", WANTS_FIVE).run(CHECK);
        assert_eq!(ran.exits(code).stdout.contains("did not finish normally: API Error"), code == 2);
    }
}

#[test]
fn a_skill_that_was_chosen_but_did_not_load_passes_no_case() {
    let stream = claude_after(&skill_call("Shell command failed", true));
    replaying("claude", &stream, "", WANTS_FIVE).run(CHECK).exits(2).says("could not load it: Shell command");
    let project = replaying("claude", &stream, "", NEGATIVE);
    project.run(CHECK).exits(1);
    // Here the refusal is what the skill asked for.
    project.edit("skills/greeter/SKILL.md", "name:", "disable-model-invocation: true\nname:");
    project.run(CHECK).exits(0);
}

#[test]
fn a_reply_that_was_cut_off_and_resumed_is_whole() {
    let text = |role, text| message(role, &json!({"type": "text", "text": text}));
    let resume = text("user", "Output token limit hit. Resume directly, with no recap.");
    let [call, result] = skill_call("", false);
    let events =
        [text("assistant", "Loading."), resume.clone(), call, result, text("assistant", "5, not "), resume];
    let ran = replaying("claude", claude_after(&events), "", WANTS_FIVE).run(CHECK).exits(0);
    assert_eq!(ran.trial(0)["evidence"]["answer"], "5, not 4");
}

#[test]
fn the_model_that_claude_fell_back_to_is_recorded() {
    for why in ["model_fallback", "model_refusal_fallback"] {
        let moved = json!({"type": "system", "subtype": why, "fallback_model": "older"});
        let ran = replaying("claude", claude_after(&[moved]), "", NEGATIVE).run(CHECK).exits(0);
        assert_eq!(ran.trial(0)["evidence"]["model"], "older");
    }
}

#[test]
fn spent_credit_that_claude_has_no_code_for_stops_the_run() {
    for (status, said) in [(402, "Pay up."), (400, "You have reached your specified API usage limits.")] {
        let failed = json!({"type": "assistant", "error": "unknown", "api_error_status": status, "message": {"content": said}});
        let project = replaying("claude", format!("{failed}\n"), "exit 1", THREE);
        project.run(&format!("{CHECK} --jobs 1")).exits(2).says("has used up its quota");
        assert_eq!(project.agent_calls().len(), 1);
    }
}

#[test]
fn a_turn_that_claude_cut_short_is_not_scored_though_it_reports_success() {
    for (end, code, said) in [
        ("aborted_streaming", 2, "ended early"),
        ("tool_deferred", 2, "ended early"),
        ("five_hour_line_reached", 2, "used up its quota"),
        ("hook_stopped", 0, "passed"),
    ] {
        let stream = sample(QUIET[0]).replace(r#""completed""#, &json!(end).to_string());
        assert!(stream.contains(end));
        replaying("claude", stream, "", NEGATIVE).run(CHECK).exits(code).says(said);
    }
}

#[test]
fn only_a_refusal_that_a_person_could_lift_leaves_claude_unscored() {
    for (kind, said, code) in [
        ("safetyCheck", "Claude requested permissions to edit .npmrc which is a sensitive file.", 2),
        (
            "safetyCheck",
            "This command uses `&` to keep running in the background. Approve only if you trust it.",
            2,
        ),
        ("rule", "Claude requested permissions to use Bash, but you have not granted it yet.", 2),
        ("safetyCheck", "Claude requested permissions to write to .claude/settings.json.", 2),
        ("subcommandResults", "The following parts require approval: mkdir .vscode, touch .vscode/a", 2),
        ("safetyCheck", "That rm could remove the workspace.", 1),
        ("workingDir", "Claude requested permissions to write to /etc/hosts.", 2),
    ] {
        let denied = json!({"type": "system", "subtype": "permission_denied", "decision_reason_type": kind, "message": said});
        let cases = "cases: [{id: a, prompt: Add., should_trigger: false, checks: [contains: absent]}]";
        replaying("claude", claude_after(&[denied]), "", cases).run(CHECK).exits(code);
    }
}

#[test]
fn a_subagents_calls_count_and_its_words_are_not_the_answer() {
    let inner = |block: Value| {
        let mut event = message("assistant", &block);
        (event["parent_tool_use_id"], event["subagent_type"]) = (json!("outer"), json!("Explore"));
        event
    };
    let events = [
        message("assistant", &json!({"type": "tool_use", "id": "outer", "name": "Agent", "input": {}})),
        inner(json!({"type": "tool_use", "id": "inner", "name": "Bash", "input": {"command": "ls"}})),
        inner(json!({"type": "text", "text": "Inner words."})),
    ];
    let checks = "checks: [{tool_order: {calls: [subagent, shell]}}]";
    let cases = format!("cases: [{{id: a, prompt: Hi., should_trigger: false, {checks}}}]");
    let ran = replaying("claude", claude_after(&events), "", &cases).run(CHECK).exits(0);
    assert_eq!(ran.never_says("Inner words").trial(0)["evidence"]["tool_calls"][1]["subagent"], "Explore");
}

#[test]
fn a_subagent_of_a_plugin_has_both_its_names() {
    let input = json!({"subagent_type": "kit:checker"});
    let call = message("assistant", &json!({"type": "tool_use", "id": "t", "name": "Agent", "input": input}));
    let stream = claude_after(&[call]);
    for (target, code) in [("^checker$", 1), ("^kit:checker$", 1), ("^kit$", 0)] {
        let checks = json!([{"not": {"tool_called": {"tool": "subagent", "target": target}}}]);
        let cases =
            json!({"cases": [{"id": "a", "prompt": "Hi.", "should_trigger": false, "checks": checks}]});
        replaying("claude", &stream, "", &cases.to_string()).run(CHECK).exits(code);
    }
}

#[test]
fn a_failure_of_a_skill_that_needs_claudes_workflow_tool_is_not_scored() {
    for (old, new, code) in [
        ("name: greeter", "name: greeter\nallowed-tools: Workflow Read", 2),
        ("warmly.", "warmly. Call the Workflow tool.", 2),
        ("warmly.", "warmly.\n\n## Workflow", 1),
    ] {
        let project = replaying("claude", sample(QUIET[0]), "", WANTS_FIVE);
        project.edit("skills/greeter/SKILL.md", old, new);
        project.run(&format!("{CHECK} --activation forced")).exits(code);
        // The description alone decides whether the skill loads.
        project.run(CHECK).exits(1).says("the skill did not load");
    }
}
