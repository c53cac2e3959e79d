//! What Claude Code asks of its caller in a conversation: questions for the user, and permissions.
//!
//! It waits for the reply to each.

use serde_json::{Value, json};

use crate::agent::json::{first_of, items, string};
use crate::agent::trace::Trace;

pub const QUESTION_TOOL: &str = "AskUserQuestion";

pub fn is_question(event: &Value) -> bool {
    event["request"]["tool_name"] == QUESTION_TOOL
}

/// A question ends the turn. The turn has no final reply, so its answer is all that was said in it.
pub fn ask(event: Value, trace: &mut Trace) {
    let asked: Vec<String> = questions(&event).iter().map(shown).collect();
    trace.add_message(&asked.join("\n\n"));
    trace.answer.clear();
    trace.session.questions.push(event);
    trace.session.is_waiting = true;
}

fn questions(event: &Value) -> &[Value] {
    items(&event["request"]["input"]["questions"])
}

/// A question as a user sees it.
fn shown(question: &Value) -> String {
    let mut lines = vec![string(&question["question"]).to_owned()];
    for option in items(&question["options"]) {
        lines.push(match (string(&option["label"]), string(&option["description"])) {
            (label, "") => format!("- {label}"),
            (label, description) => format!("- {label}: {description}"),
        });
    }
    lines.join("\n")
}

/// The reply to a request with questions. Each question gets the user's whole message.
pub fn answer(event: &Value, said: &str) -> String {
    let mut input = event["request"]["input"].as_object().cloned().unwrap_or_default();
    let answers = questions(event).iter().map(|question| (string(&question["question"]), said));
    input.insert("answers".to_owned(), answers.collect());
    reply(event, &json!({"behavior": "allow", "updatedInput": input}))
}

/// Refuses a permission, as Claude Code does by itself when it has nobody to ask.
/// Returns the text of the refusal.
pub fn refuse(event: &Value, trace: &mut Trace) -> String {
    let request = &event["request"];
    let usual = format!("Claude requested permissions to use {}", string(&request["tool_name"]));
    let reason = request["decision_reason"].as_str().unwrap_or(&usual);
    let said = format!("{reason} (not granted: {})", first_of(request, &["blocked_path", "description"]));
    trace.session.to_stdin.push_str(&reply(event, &json!({"behavior": "deny", "message": said})));
    said
}

fn reply(event: &Value, response: &Value) -> String {
    let response = json!({"subtype": "success", "request_id": event["request_id"], "response": response});
    format!("{}\n", json!({"type": "control_response", "response": response}))
}
