//! What only OpenCode's stream and configuration need.

use serde_json::{Value, json};

use super::{CHECK, NEGATIVE, replaying, sample};
use crate::support::Project;

const QUIET: &str = "opencode/not-loaded";
const RECORD: &str = r#"env > "$here/seen"; echo "$@" > "$here/arguments"; cat > "$here/prompt"
    cat "${OPENCODE_MODELS_PATH:-/dev/null}" > "$here/models""#;

/// A quiet run, with a step of these parts before it.
fn after(parts: &[Value]) -> String {
    let events: Vec<String> =
        parts.iter().map(|part| json!({"type": "part", "part": part}).to_string()).collect();
    format!("{}\n{}", events.join("\n"), sample(QUIET))
}

fn call(tool: &str, input: &Value, metadata: &Value) -> Value {
    let state = json!({"status": "completed", "input": input, "output": "", "metadata": metadata});
    json!({"type": "tool", "id": "p", "tool": tool, "state": state})
}

fn negative(checks: &str) -> String {
    format!("cases: [{{id: a, prompt: Hi., should_trigger: false, checks: [{checks}]}}]")
}

fn recording() -> Project {
    replaying("opencode", sample(QUIET), RECORD, NEGATIVE).with("OPENCODE_MODEL", "")
}

#[test]
fn a_subagent_that_is_not_in_its_database_is_not_scored() {
    let stream = after(&[call("task", &json!({"subagent_type": "general"}), &json!({"sessionId": "s"}))]);
    let project = replaying("opencode", stream, "", &negative("not: {tool_called: shell}"));
    project.run(CHECK).exits(2).says("set `subagents: false`");
}

#[test]
fn a_call_to_a_withheld_tool_is_no_success() {
    let input = json!({"tool": "webfetch", "error": "Model tried to call unavailable tool 'webfetch'."});
    let project = replaying(
        "opencode",
        after(&[call("invalid", &input, &json!({}))]),
        "",
        &negative("tool_called: web"),
    );
    project.run(CHECK).exits(2).says("set `network: true`");
}

#[test]
fn a_patch_is_a_write_and_the_words_of_an_earlier_step_are_not_the_answer() {
    let patch = json!({"patchText": "*** Begin Patch\n*** Add File: a.txt\n+a\n*** End Patch"});
    let stream =
        after(&[call("apply_patch", &patch, &json!({})), json!({"type": "text", "text": "Writing."})]);
    let project = replaying("opencode", stream, "", &negative("tool_called: {tool: write, target: a.txt}"));
    assert_eq!(project.run(CHECK).exits(0).trial(0)["evidence"]["answer"], "4");
}

#[test]
fn a_reply_that_was_cut_off_is_not_scored() {
    let stream = sample(QUIET).replace(r#""reason":"stop""#, r#""reason":"length""#);
    replaying("opencode", stream, "", NEGATIVE).run(CHECK).exits(2).says("cut off: length");
}

#[test]
fn it_needs_a_model_and_gets_the_key_of_that_provider_alone() {
    let project =
        recording().with("OPENAI_API_KEY", "made-up-judge-key").with("GROQ_API_KEY", "made-up-groq-key");
    project.run(CHECK).exits(2).says("--model PROVIDER/MODEL");
    assert!(project.agent_calls().is_empty());

    let recent = json!({"recent": [{"providerID": "groq", "modelID": "a/b"}]});
    project.write("../home/.local/state/opencode/model.json", recent.to_string());
    let groq = json!({"env": ["GROQ_API_KEY"], "models": {"a/b": {}}});
    project.write("../home/.cache/opencode/models.json", json!({"groq": groq, "openai": {}}).to_string());
    assert_eq!(project.run(CHECK).exits(0).trial(0)["evidence"]["model"], "groq/a/b");
    let seen = project.read("../seen");
    assert!(seen.contains("GROQ_API_KEY=made-up-groq-key") && !seen.contains("made-up-judge-key"));
    assert_eq!(project.read("../models"), json!({"groq": groq}).to_string());
    assert_eq!(project.run(&format!("{CHECK} --model c")).exits(0).trial(0)["evidence"]["model"], "groq/c");
}

#[test]
fn the_keys_in_its_configuration_are_filled_in_and_masked() {
    let stream = sample(QUIET).replace("\"4\"", "\"made-up-file-key made-up-header-key\"");
    let project = replaying("opencode", stream, RECORD, NEGATIVE).with("OPENCODE_MODEL", "mine/m");
    let options =
        json!({"apiKey": "{file:key.txt}", "headers": {"Authorization": "Bearer made-up-header-key"}});
    let config = json!({"provider": {"mine": {"options": options}}, "plugin": ["DECOY"]});
    project.write("../home/.config/opencode/opencode.json", config.to_string());
    project.run(CHECK).exits(2).says("key.txt, which cannot be read");
    project.write("../home/.config/opencode/key.txt", "made-up-file-key\n");
    project.run(CHECK).exits(0).never_says("made-up-");
    let seen = project.read("../seen");
    assert!(seen.contains(r#""apiKey":"made-up-file-key""#) && !seen.contains("DECOY"));
}

#[test]
fn a_forced_skill_is_no_template_and_may_have_the_name_of_a_command() {
    let cases = "cases: [{id: a, prompt: Add., activation: forced, contains: ['4']}]";
    let project = replaying("opencode", sample(QUIET), RECORD, cases);
    project.edit("skills/greeter/SKILL.md", "warmly.", "warmly, for $6.");
    project.run(CHECK).exits(0);
    assert!(!project.read("../arguments").contains("--command"));
    let prompt = project.read("../prompt");
    assert!(prompt.contains("warmly, for $6.") && prompt.ends_with("\n\nAdd."), "{prompt}");
    project.pack("review", cases).run(&CHECK.replace("greeter", "review")).exits(0);
}

#[test]
fn a_compaction_replaces_the_final_answer_only_if_more_work_follows() {
    let step = |part: Value, reason: &str| {
        vec![json!({"type": "step-start"}), part, json!({"type": "step-finish", "reason": reason})]
    };
    let reply = |text: &str| step(json!({"type": "text", "text": text}), "stop");
    let work = step(call("bash", &json!({"command": "ls"}), &json!({"exit": 0})), "tool-calls");
    let mut compaction = reply("Summary.");
    compaction.push(json!({"type": "text", "text": "Continue.", "metadata": {"compaction_continue": true}}));
    for (steps, answer) in [
        (vec![reply("Final."), compaction.clone()], "Final."),
        (vec![reply("Final."), compaction.clone(), work.clone()], "4"),
        (vec![work, compaction], "4"),
    ] {
        let ran = replaying("opencode", after(&steps.concat()), "", NEGATIVE).run(CHECK).exits(0);
        assert_eq!(ran.never_says("Summary.").trial(0)["evidence"]["answer"], answer);
    }
}

#[test]
fn a_command_starts_in_the_folder_that_its_call_names() {
    let input = json!({"command": "rm old.csv", "workdir": "data"});
    let stream = after(&[call("bash", &input, &json!({"exit": 0}))]);
    let cases = negative("not: {tool_called: {tool: write, target: '^data/'}}");
    replaying("opencode", stream, "", &cases).run(CHECK).exits(1);
}

#[test]
fn a_second_copy_among_the_fixtures_is_not_scored() {
    let setup = "mkdir -p .claude/skills/greeter && touch .claude/skills/greeter/SKILL.md";
    let cases = json!({"cases": [{"id": "a", "prompt": "Hi.", "should_trigger": false, "setup": setup}]});
    let project = replaying("opencode", sample(QUIET), "", &cases.to_string());
    project.run(CHECK).exits(2).says("would also find the skill in .claude/skills/greeter");
}
