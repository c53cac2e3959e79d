//! What only Copilot CLI's stream needs.

use serde_json::json;

use super::{CHECK, NEGATIVE, WANTS_FIVE, replaying, sample};

#[test]
fn copilot_gets_the_instructions_of_a_skill_that_the_prompt_invokes() {
    let cases = "cases: [{id: a, prompt: /greeter Ada, contains: ['4']}]";
    let project = replaying("copilot", sample("copilot/not-loaded"), "cat > \"$here/prompt\"", cases);
    project.run(CHECK).exits(0);
    let prompt = project.read("../prompt");
    assert!(prompt.contains("warmly.") && prompt.ends_with("\n\n/greeter Ada"), "{prompt}");
}

/// A quiet run of Copilot that made this call, and gave up waiting for it.
fn copilot_leaving(tool: &str, mode: &str) -> String {
    let call =
        json!({"toolCallId": "t", "toolName": tool, "arguments": {"command": "./serve", "mode": mode}});
    let events = [
        json!({"type": "tool.execution_start", "data": call}),
        json!({"type": "tool.execution_complete", "data": {"toolCallId": "t", "success": true}}),
        json!({"type": "session.warning", "data": {"warningType": "background_task_wait_timeout"}}),
    ];
    format!("{}\n{}", events.map(|event| event.to_string()).join("\n"), sample("copilot/not-loaded"))
}

#[test]
fn copilot_may_leave_a_server_running_but_no_other_work() {
    for (tool, mode, code) in [("bash", "async", 0), ("bash", "sync", 2), ("task", "background", 2)] {
        replaying("copilot", copilot_leaving(tool, mode), "", NEGATIVE).run(CHECK).exits(code);
    }
    let project = replaying("copilot", copilot_leaving("bash", "async"), "", WANTS_FIVE);
    project.run(&format!("{CHECK} --activation forced")).exits(2).says("raise --timeout");
}
