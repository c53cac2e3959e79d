//! The calls of one trial, and the rule that answers each.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::matcher::{as_text, fits};
use crate::pack::{JsonPath, MockReply, MockRule};
use crate::record::{MockCall, MockKind};

const MAX_CALLS: usize = 2000;
/// The limit for all calls and replies together. A check reads a whole call, so none can be cut.
pub const MAX_BYTES: usize = 16 << 20;
pub const TOO_MUCH: &str = "the calls are over the limit of 16 MiB in total";

static TEMPLATE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{\s*input\.([^{}\s]+)\s*\}\}").expect("the pattern is valid"));

/// Why a trial's mocks can no longer be trusted.
pub type MockError = String;

#[derive(Debug, Serialize, Deserialize)]
pub struct Reply {
    pub output: String,
    pub stderr: String,
    pub exit_code: u8,
}

#[derive(Default)]
pub struct Log {
    pub calls: Vec<MockCall>,
    /// How many calls each rule has answered, by its mock and its place.
    uses: HashMap<(String, usize), u64>,
    bytes: usize,
}

impl Log {
    /// Gives the call's place. It is logged before it is answered, since its caller may be ended meanwhile.
    pub fn add(&mut self, kind: MockKind, name: &str, input: String) -> Result<usize, MockError> {
        if self.calls.len() == MAX_CALLS {
            return Err("the calls are over the limit of 2,000".to_owned());
        }
        self.count(name.len() + input.len())?;
        self.calls.push(MockCall { kind, name: name.to_owned(), input, ..MockCall::default() });
        Ok(self.calls.len() - 1)
    }

    pub fn add_stdin(&mut self, place: usize, stdin: String) -> Result<(), MockError> {
        self.count(stdin.len())?;
        self.calls[place].stdin = Some(stdin);
        Ok(())
    }

    /// `None` if the call's stdin is needed to choose a rule.
    pub fn answer(&mut self, place: usize, rules: &[MockRule]) -> Result<Option<Reply>, MockError> {
        let call = &mut self.calls[place];
        let mut reply = None;
        for (number, rule) in rules.iter().enumerate() {
            let uses = self.uses.entry((call.name.clone(), number)).or_default();
            if rule.times.is_some_and(|times| *uses >= times) {
                continue;
            }
            match fits(&rule.when, call) {
                Some(true) => {
                    *uses += 1;
                    reply = Some(render(&rule.reply, call));
                    break;
                }
                Some(false) => {}
                None if rule.when.stdin.is_some() && call.stdin.is_none() => return Ok(None),
                None => return Err(format!("a pattern of `{}` is too slow to match a call", call.name)),
            }
        }
        call.unmatched = reply.is_none();
        let reply = reply.unwrap_or_else(|| refusal(call));
        call.output = format!("{}{}", reply.output, reply.stderr);
        call.ok = reply.exit_code == 0;
        self.count(reply.output.len() + reply.stderr.len())?;
        Ok(Some(reply))
    }

    fn count(&mut self, bytes: usize) -> Result<(), MockError> {
        self.bytes += bytes;
        if self.bytes > MAX_BYTES { Err(TOO_MUCH.to_owned()) } else { Ok(()) }
    }
}

/// The reply to a call that matches no rule. It must not show the rules to the agent.
fn refusal(call: &MockCall) -> Reply {
    let words = format!("{}: this call has no answer here\n", call.name);
    match call.kind {
        MockKind::Command => Reply { output: String::new(), stderr: words, exit_code: 1 },
        MockKind::Mcp => Reply { output: words, stderr: String::new(), exit_code: 1 },
    }
}

fn render(reply: &MockReply, call: &MockCall) -> Reply {
    let mut output = reply.output.clone();
    if call.kind == MockKind::Mcp {
        fill(&mut output, &serde_json::from_str(&call.input).unwrap_or_default());
    }
    Reply { output: as_text(&output), stderr: reply.stderr.clone(), exit_code: reply.exit_code }
}

/// Each text is filled in by itself, so that a quote in an argument cannot break a JSON result.
fn fill(output: &mut Value, input: &Value) {
    let argument = |found: &Captures| {
        let path = JsonPath::new(&found[1]).ok();
        path.and_then(|path| path.find(input)).map(as_text).unwrap_or_default()
    };
    match output {
        Value::String(text) => *text = TEMPLATE.replace_all(text, argument).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(|item| fill(item, input)),
        Value::Object(fields) => fields.values_mut().for_each(|field| fill(field, input)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// The arguments that the templates in a reply name.
pub fn template_fields(reply: &MockReply) -> Vec<JsonPath> {
    let text = reply.output.to_string();
    TEMPLATE.captures_iter(&text).filter_map(|found| JsonPath::new(&found[1]).ok()).collect()
}
