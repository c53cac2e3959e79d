//! What only Codex's stream needs.

use serde_json::json;

use super::{CHECK, NEGATIVE, QUIET, replaying, sample};

#[test]
fn a_subagent_of_codex_that_left_no_log_is_not_scored() {
    let item =
        json!({"id": "a", "type": "collab_tool_call", "tool": "spawn_agent", "receiver_thread_ids": ["b"]});
    let stream = format!("{}\n{}", json!({"type": "item.completed", "item": item}), sample(QUIET[1]));
    replaying("codex", stream, "", NEGATIVE).run(CHECK).exits(2).says("set `subagents: false`");
}

#[test]
fn a_patch_that_codex_refused_does_not_pass_a_check_that_forbids_it() {
    let keep_log = r#"mkdir -p "$CODEX_HOME/sessions"; cp "$here/log" "$CODEX_HOME/sessions/a.jsonl""#;
    let cases = "cases: [{id: a, prompt: Hi., should_trigger: false, checks: [changes_within: [output]]}]";
    for (file, code) in [(".agents/x.md", 2), ("/etc/x.md", 0)] {
        let patch = json!(format!("*** Begin Patch\n*** Add File: {file}\n+a\n*** End Patch"));
        let payloads = [
            json!({"type": "custom_tool_call", "call_id": "c", "input": format!("tools.apply_patch({patch})")}),
            json!({"type": "custom_tool_call_output", "call_id": "c", "output": "patch rejected: outside"}),
        ];
        let project = replaying("codex", sample(QUIET[1]), keep_log, cases);
        project.write("../log", payloads.map(|payload| json!({"payload": payload}).to_string()).join("\n"));
        project.run(CHECK).exits(code);
    }
}

#[test]
fn codex_gets_the_full_name_of_a_skill_that_is_staged_in_its_plugin() {
    let cases = "{plugin: true, cases: [{id: a, prompt: 'Use $greeter, not $greeters.', contains: ['4']}]}";
    let project = replaying("codex", sample(QUIET[1]), "cat > \"$here/prompt\"", cases);
    project.write(".claude-plugin/plugin.json", r#"{"name": "kit"}"#);
    project.run(CHECK).exits(0);
    assert_eq!(project.read("../prompt"), "Use $kit:greeter, not $greeters.");
}

#[test]
fn a_command_that_reads_the_skill_and_never_ends_may_have_loaded_it() {
    let command = "cat .agents/skills/greeter/SKILL.md && npm run dev";
    let item = json!({"id": "a", "type": "command_execution", "command": command});
    let stream = format!("{}\n{}", json!({"type": "item.started", "item": item}), sample(QUIET[1]));
    let ran = replaying("codex", stream, "", NEGATIVE).run(CHECK).exits(2);
    assert_eq!(ran.trial(0)["evidence"]["trigger"], "unobserved");
}
