//! The loop: ask the model, run the tools that it calls, and ask again until it calls none.
//!
//! Ollama cuts a prompt that is too long without an error, and the loop cannot detect that.

use std::time::Duration;

use serde_json::{Value, json};

use super::tools::Tools;
use super::{BASE_URL, Event, KEY, LoopInput, MAX_ROUNDS};
use crate::agent::json::{content_text, items, string};
use crate::agent::outage::Cause;
use crate::error::ErrorKind;
use crate::record::Usage;
use crate::{config, http};

/// Longer than any trial may take. The trial's timeout is what ends a slow request.
const DEADLINE: Duration = Duration::from_hours(8 * 24);
/// A longer wait for a rate limit would end in a timeout, which hides the cause.
const MAX_RETRY_TIME: Duration = Duration::from_secs(30);

const ROLE: &str = "You are an assistant who works in a folder of files, the workspace. You can search, read and \
    write files there with your tools, and you cannot run commands. Paths are relative to the workspace. When \
    the task is done, reply to the user without calling a tool.";
const ABOUT_SKILLS: &str = "A skill is a set of instructions for one kind of task. If the task fits the \
    description of a skill below, call load_skill with its name first, and follow what it says. If none fits, \
    load none.";

/// Runs one trial in the current folder. `later` gives the prompt of each further turn.
pub async fn converse(
    input: &LoopInput,
    later: &mut dyn Iterator<Item = String>,
    emit: &mut dyn FnMut(&Event),
) {
    if let Err(LoopError { cause, said, hint }) = run(input, later, emit).await {
        emit(&Event::Outage { cause, said, hint });
    }
}

struct LoopError {
    cause: Cause,
    said: String,
    hint: Option<String>,
}

impl LoopError {
    fn other(said: impl Into<String>, hint: &str) -> LoopError {
        LoopError { cause: Cause::Other, said: said.into(), hint: Some(hint.to_owned()) }
    }
}

impl From<http::Fault> for LoopError {
    fn from(fault: http::Fault) -> LoopError {
        use http::Cause as Server;
        let (cause, hint) = match fault.cause {
            Server::BadKey => {
                (Cause::Login, Some("run `skillgate keys set LLM_API_KEY`, or set that variable"))
            }
            Server::NoCredit => (Cause::Quota, None),
            Server::UnknownModel | Server::UnknownAccount | Server::NoRoute | Server::Redirect => (
                Cause::Model,
                Some(
                    "make sure that the model's name and LLM_BASE_URL are correct; the address usually ends in /v1",
                ),
            ),
            Server::ModelNotAllowed | Server::DataPolicy | Server::Region => {
                (Cause::Model, Some("make sure that your account with the provider may use this model"))
            }
            Server::Blocked => {
                (Cause::Model, Some("make sure that no proxy or firewall blocks LLM_BASE_URL"))
            }
            Server::RateLimited => (Cause::RateLimit, None),
            Server::Busy | Server::Slow => (Cause::Unreachable, None),
            Server::Unreachable => {
                (Cause::Unreachable, Some("make sure that the server at LLM_BASE_URL is running"))
            }
            Server::Certificate => (Cause::Model, Some(crate::http::CERTIFICATE_HINT)),
            Server::TooLong => {
                (Cause::Other, Some("give the model a larger context, or make the case smaller"))
            }
            Server::Rejected | Server::Refusal | Server::Malformed | Server::Chat => {
                (Cause::Other, Some("make sure that the server and the model can call tools"))
            }
        };
        LoopError { cause, said: fault.upstream, hint: hint.map(str::to_owned) }
    }
}

async fn run(
    input: &LoopInput,
    later: &mut dyn Iterator<Item = String>,
    emit: &mut dyn FnMut(&Event),
) -> Result<(), LoopError> {
    let url = config::variable(BASE_URL).and_then(|base| http::web_address(&base));
    let url = http::chat_route(url.ok_or_else(|| LoopError::other("it has no server", "set LLM_BASE_URL"))?);
    let client = http::Client::new(url, config::variable(KEY), DEADLINE, ErrorKind::AgentUnavailable)
        .map_err(|error| LoopError { cause: Cause::Other, said: error.message, hint: error.hint })?
        .retrying_for(MAX_RETRY_TIME);
    let tools = Tools::here().map_err(|cause| {
        LoopError::other(cause.to_string(), "make sure that TMPDIR is a folder that can be read")
    })?;
    emit(&Event::Start { skills: tools.skill_names() });
    let mut messages = first_messages(input, &tools);
    loop {
        take_turn(input, &client, &tools, &mut messages, emit).await?;
        emit(&Event::Done);
        let Some(prompt) = later.next() else { return Ok(()) };
        messages.push(json!({"role": "user", "content": prompt}));
    }
}

async fn take_turn(
    input: &LoopInput,
    client: &http::Client,
    tools: &Tools,
    messages: &mut Vec<Value>,
    emit: &mut dyn FnMut(&Event),
) -> Result<(), LoopError> {
    let earlier = messages.iter().filter(|message| message["role"] == "assistant").count();
    for (round, _) in (earlier..).zip(0..input.rounds) {
        let mut request = json!({"model": input.model, "messages": messages, "tools": tools.offered()});
        if let Some(effort) = &input.effort {
            request["reasoning_effort"] = json!(effort);
        }
        let reply = client.post(&request).await?;
        let choice = &reply["choices"][0];
        let mut message = choice["message"].clone();
        let mut text = content_text(&message["content"]);
        if text.is_empty() {
            string(&message["refusal"]).clone_into(&mut text);
        }
        let model = reply["model"].as_str().map(str::to_owned);
        emit(&Event::Reply { model, usage: Usage::of_chat(&reply["usage"]), text: text.clone() });
        check_reply(choice)?;
        let calls = message.get_mut("tool_calls").and_then(Value::as_array_mut);
        let Some(calls) = calls.filter(|calls| !calls.is_empty()) else {
            messages.push(json!({"role": "assistant", "content": text}));
            let declined = round == 0 && input.forced.is_none() && !tools.skill_list().is_empty();
            return if declined { check_tools_were_shown(client, request, &reply).await } else { Ok(()) };
        };
        let answer = |(at, call)| run_call(call, &format!("call_{round}_{at}"), tools, emit);
        let results: Vec<Value> = calls.iter_mut().enumerate().map(answer).collect();
        messages.push(message);
        messages.extend(results);
    }
    let said = format!("its model was still calling tools after the limit of {} rounds", input.rounds);
    Err(LoopError::other(
        said,
        &format!("raise {MAX_ROUNDS}, or set `budgets.max_steps` to make this a failure"),
    ))
}

fn first_messages(input: &LoopInput, tools: &Tools) -> Vec<Value> {
    let skills = tools.skill_list();
    let system =
        if skills.is_empty() { ROLE.to_owned() } else { format!("{ROLE}\n\n{ABOUT_SKILLS}\n\n{skills}") };
    let prompt = match input.forced.as_deref().and_then(|name| tools.instructions(name)) {
        Some(skill) => {
            format!("Use this skill for the task that follows it.\n\n{skill}\n\n# Task\n\n{}", input.prompt)
        }
        None => input.prompt.clone(),
    };
    vec![json!({"role": "system", "content": system}), json!({"role": "user", "content": prompt})]
}

/// What servers give as the reason for a turn that the model itself ended. Some give none.
const NORMAL_ENDS: [&str; 8] =
    ["", "stop", "tool_calls", "tool_use", "end_turn", "stop_sequence", "eos", "eos_token"];

/// Refuses a reply that is not the model's whole turn, which could otherwise pass a negative case.
fn check_reply(choice: &Value) -> Result<(), LoopError> {
    let (message, reason) = (&choice["message"], string(&choice["finish_reason"]));
    let hint =
        "make sure that LLM_BASE_URL is an OpenAI-compatible server, and that the model can call tools";
    if !message.is_object() {
        return Err(LoopError::other("the server's reply has no message", hint));
    }
    if reason == "length" {
        return Err(LoopError::other(
            "its model's reply was cut off at the limit on tokens",
            "give the model a larger context, or a higher limit on output",
        ));
    }
    if !NORMAL_ENDS.contains(&&*reason.to_lowercase()) || !choice["error"].is_null() {
        return Err(LoopError::other(
            format!("the server ended its model's reply ({reason})"),
            "run this again",
        ));
    }
    if has_unreadable_call(message, reason) {
        return Err(LoopError::other("a tool call in the server's reply cannot be read", hint));
    }
    Ok(())
}

/// Whether the model tried to call a tool in a form that the loop cannot run.
fn has_unreadable_call(message: &Value, finish_reason: &str) -> bool {
    let calls = &message["tool_calls"];
    let is_list = calls.is_null() || calls.is_array();
    let has_old_form = !message["function_call"].is_null();
    if !is_list || has_old_form {
        return true;
    }
    if items(calls).is_empty() {
        // A server that cannot parse a call leaves it in the text.
        let text = string(&message["content"]);
        return finish_reason == "tool_calls"
            || text.contains("<tool_call>")
            || text.contains("\"load_skill\"");
    }
    items(calls).iter().any(|call| !call["function"]["name"].is_string())
}

/// llama.cpp, known by its `timings`, silently drops the tools if the model's template has no
/// place for them. No skill could then load, and every negative case would pass. It shows in a
/// prompt that is no shorter without them.
async fn check_tools_were_shown(
    client: &http::Client,
    mut request: Value,
    reply: &Value,
) -> Result<(), LoopError> {
    let read = |reply: &Value| Usage::of_chat(&reply["usage"]).input_tokens;
    if reply["timings"].is_null() || read(reply).is_none() {
        return Ok(());
    }
    (request["tools"], request["max_tokens"]) = (json!([]), json!(1));
    if read(&client.post(&request).await?) != read(reply) {
        return Ok(());
    }
    let hint = "use a model whose chat template supports tools, or pass --activation forced if the skill needs no tools";
    Err(LoopError {
        cause: Cause::Model,
        ..LoopError::other("the server does not pass the tools to the model", hint)
    })
}

/// Runs a call and gives the message with its result. The call is repaired in place, because a server
/// may refuse to be sent back one without an id, or with arguments that are not JSON.
fn run_call(call: &mut Value, fallback_id: &str, tools: &Tools, emit: &mut dyn FnMut(&Event)) -> Value {
    let name = string(&call["function"]["name"]).to_owned();
    let given = &call["function"]["arguments"];
    let input: Value =
        given.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(given.clone());
    let arguments = if input.is_object() { input.to_string() } else { "{}".to_owned() };
    call["function"]["arguments"] = arguments.into();
    if string(&call["id"]).is_empty() {
        call["id"] = fallback_id.into();
    }
    let (tool, target, result) = tools.call(&name, &input);
    let (ok, output) = (result.is_ok(), result.unwrap_or_else(|cause| format!("Error: {cause}")));
    let message = json!({"role": "tool", "tool_call_id": call["id"], "content": output});
    emit(&Event::Call { tool, name, target, input, output, ok });
    message
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_complete_reply_with_readable_calls_is_accepted() {
        for (message, reason, is_accepted) in [
            (json!({"content": "Hi"}), "stop", true),
            (json!({"content": "Hi"}), "", true),
            (json!({"tool_calls": [{"function": {"name": "search"}}]}), "tool_calls", true),
            (json!(null), "stop", false),
            (json!({"content": "Hi"}), "length", false),
            (json!({"content": "Hi"}), "content_filter", false),
            (json!({"content": "Hi"}), "tool_calls", false),
            (json!({"content": "<tool_call>"}), "stop", false),
            (json!({"tool_calls": [{}]}), "tool_calls", false),
            (json!({"tool_calls": {}}), "stop", false),
            (json!({"function_call": {}}), "stop", false),
        ] {
            let choice = json!({"message": message, "finish_reason": reason});
            assert_eq!(check_reply(&choice).is_ok(), is_accepted, "{choice}");
        }
    }
}
