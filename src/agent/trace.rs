//! What an agent's stream says, in the same terms for every agent.

mod hidden_text;
mod subagents;
mod turns;

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::reply_usage::ReplyUsage;
use super::{Outage, Recovery};
use crate::limits::Observed;
use crate::record::{Evidence, Limit, LimitKind, Message, Tool, ToolCall, Turn, Usage};
use turns::Session;

/// The most JSON values in one event. A parsed value can need forty times as much memory as its text.
const MAX_VALUES: usize = 1_000_000;

#[derive(Debug, Default)]
pub struct Trace {
    /// The final reply so far.
    pub answer: String,
    /// The answer of this turn has its final form.
    is_answer_final: bool,
    messages: Vec<Message>,
    /// The prompts that the agent was given.
    /// Answers to its questions are left out, because they cannot invoke a skill.
    pub prompts: Vec<String>,
    /// The turns of a conversation. The last one is in progress.
    pub turns: Vec<Turn>,
    pub session: Session,
    /// A reply, or the start of one that was cut off, after which the model was told to continue.
    pub partial_reply: String,
    /// The subagents that the stream announced. A skill with `context: fork` runs as one.
    pub subagents: Vec<Subagent>,
    pub calls: Vec<ToolCall>,
    by_id: HashMap<String, usize>,
    /// The agent's own total.
    pub usage: Usage,
    pub reply_usage: ReplyUsage,
    pub model: Option<String>,
    /// The skills on offer, if the agent lists them.
    pub listed: Option<Vec<String>>,
    /// Why the agent would not load the skill under test, if it says.
    pub refused: Option<String>,
    /// An MCP server of the plugin that it could not use, if it says.
    pub failed_server: Option<String>,
    /// The limits that it met and that its calls do not show.
    pub observed: Observed,
    /// Where the skills that it loaded were, if it says.
    pub skill_folders: Vec<String>,
    /// The stream has events. Only then does a missing event show that something did not happen.
    pub traced: bool,
    /// The event that ends a normal run has arrived.
    pub completed: bool,
    pub outage: Option<Outage>,
    /// The first line that looked like an event and could not be read.
    pub unreadable: Option<String>,
}

#[derive(Debug, Default)]
pub struct Subagent {
    pub id: String,
    /// What it was to do, in a few words. One that is started again has the same.
    pub task: String,
    /// The index of the call that started it.
    pub call: Option<usize>,
    pub has_failed: bool,
}

/// An escaped backslash, a surrogate pair, or half of one.
static SURROGATES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
        .expect("the pattern is valid")
});

impl Trace {
    /// Parses a line of a JSON stream. Plain text between events is ignored.
    pub fn event(&mut self, line: &str) -> Option<Value> {
        let line = line.trim_start_matches('\u{feff}').trim();
        if !line.starts_with('{') {
            return None;
        }
        self.traced = true;
        if line.len() > MAX_VALUES && count_values(line) > MAX_VALUES {
            self.unreadable.get_or_insert("it has more than the limit of one million JSON values".to_owned());
            return None;
        }
        let event = parse_line(line);
        if event.is_none() {
            self.unreadable.get_or_insert_with(|| line.to_owned());
        }
        event
    }

    /// The last thing that an agent says is its answer, unless it goes on to call a tool.
    pub fn say(&mut self, words: &str) {
        words.clone_into(&mut self.answer);
        self.add_message(words);
    }

    /// Adds a piece to a message that comes in pieces. After a call, this starts a new one.
    pub fn say_more(&mut self, words: &str) {
        let calls = self.calls.len();
        let is_in_progress = !self.answer.trim().is_empty();
        match self.messages.last_mut() {
            Some(last) if is_in_progress && last.calls_before == calls => {
                last.text.push_str(words);
                self.answer.push_str(words);
            }
            _ => self.say(words),
        }
    }

    pub fn add_message(&mut self, words: &str) {
        if !words.trim().is_empty() {
            self.messages.push(Message { text: words.to_owned(), calls_before: self.calls.len() });
        }
    }

    /// What the agent says next continues what it has just said.
    pub fn resume(&mut self) {
        if let Some(start) = self.take_latest_message() {
            self.partial_reply.push_str(&start.text);
        }
    }

    /// Takes back the last message, if it is of this turn and no call has come since.
    pub fn take_latest_message(&mut self) -> Option<Message> {
        if self.messages_of_turn().is_empty() {
            return None;
        }
        self.messages.pop_if(|message| message.calls_before == self.calls.len())
    }

    /// Notes a call. One that is already open may only now have its arguments.
    pub fn start(&mut self, id: &str, tool: Tool, name: &str, target: &str, input: &Value) {
        let input = if input.is_null() { String::new() } else { input.to_string() };
        let known = self.by_id.get(id).and_then(|at| self.calls.get_mut(*at));
        if let Some(open) = known
            && !id.is_empty()
            && open.ok.is_none()
        {
            if !target.is_empty() {
                (open.target, open.input) = (target.to_owned(), input);
            }
            return;
        }
        let partial_reply = std::mem::take(&mut self.partial_reply);
        if !partial_reply.is_empty() {
            let rest = self.take_latest_message();
            self.add_message(&(partial_reply + rest.as_ref().map_or("", |rest| &rest.text)));
        }
        self.by_id.insert(id.to_owned(), self.calls.len());
        let messages = self.messages_of_turn();
        let since_last_call = messages.partition_point(|message| message.calls_before < self.calls.len());
        let said = Message::join(&messages[since_last_call..]);
        let said = if said.is_empty() { None } else { Some(said) };
        let (name, target) = (name.to_owned(), target.to_owned());
        self.calls.push(ToolCall { tool, name, said, target, input, ..ToolCall::default() });
    }

    pub fn finish(&mut self, id: &str, output: String, ok: bool) {
        if let Some(call) = self.by_id.get(id).and_then(|at| self.calls.get_mut(*at)) {
            (call.output, call.ok) = (output, Some(ok));
        }
    }

    /// Notes that the agent refused the call with this id, for a reason that a user would not have.
    pub fn add_refusal(&mut self, id: &str, kind: LimitKind, said: &str) {
        let calls = self.by_id.get(id).map_or(self.calls.len(), |at| at + 1);
        self.observed.limits.push(Limit::new(kind, said, calls));
    }

    /// The index of the latest call with this id.
    pub fn place_of(&self, id: &str) -> Option<usize> {
        self.by_id.get(id).copied()
    }

    /// The latest call with this id.
    pub fn call(&self, id: &str) -> Option<&ToolCall> {
        self.calls.get(self.place_of(id)?)
    }

    /// Adds a call that the stream left out, once the stream has ended.
    pub fn insert(&mut self, at: usize, call: ToolCall) {
        let earlier = self.messages_before_turn();
        for message in self.messages[earlier..].iter_mut().filter(|message| message.calls_before >= at) {
            message.calls_before += 1;
        }
        self.calls.insert(at, call);
    }

    pub fn swap_usage(&mut self, other: &mut Trace) {
        std::mem::swap(&mut self.usage, &mut other.usage);
        std::mem::swap(&mut self.reply_usage, &mut other.reply_usage);
    }

    /// Keeps the first outage, which is the cause of any later ones.
    pub fn note_outage(&mut self, outage: Outage) {
        self.outage.get_or_insert(outage);
    }

    /// Whether it has met an outage that no retry of its own will end.
    pub fn has_fatal_outage(&self) -> bool {
        self.outage.as_ref().is_some_and(|outage| outage.recovery == Recovery::Stop)
    }

    /// Ends the transcript with the final reply. Where there is none, all that was said is the answer.
    fn finalize_answer(&mut self) {
        let Some(last) = self.messages_of_turn().last() else {
            // In a conversation, the transcript is all that shows what was said when.
            if !self.turns.is_empty() {
                self.add_message(&self.answer.clone());
            }
            return;
        };
        let is_after_last_call = last.calls_before == self.calls.len();
        if self.answer.trim().is_empty() || (!is_after_last_call && last.text == self.answer) {
            self.answer = Message::join(self.messages_of_turn());
            return;
        }
        // An agent may report its reply twice: as a message, and whole at the end.
        if is_after_last_call && self.answer.trim_end().ends_with(last.text.trim()) {
            self.messages.pop();
        }
        self.add_message(&self.answer.clone());
    }

    pub fn into_evidence(mut self) -> Evidence {
        self.end_turn();
        Evidence {
            answer: self.answer,
            transcript: self.messages,
            turns: self.turns,
            traced: self.traced,
            tool_calls: self.calls,
            usage: self.usage,
            model: self.model,
            ..Evidence::default()
        }
    }
}

/// Parses a line of an agent's stream or log.
pub fn parse_line(line: &str) -> Option<Value> {
    serde_json::from_str(line).or_else(|_| serde_json::from_str(&replace_lone_surrogates(line))).ok()
}

/// JavaScript can cut a tool's output in the middle of an emoji, and serde refuses the half that is left.
fn replace_lone_surrogates(json: &str) -> String {
    let replace = |found: &Captures| {
        let is_lone = found.get(1).is_some();
        if is_lone { "\\ufffd".to_owned() } else { found[0].to_owned() }
    };
    SURROGATES.replace_all(json, replace).into_owned()
}

/// About how many values a JSON text holds.
fn count_values(json: &str) -> usize {
    let (mut count, mut quoted, mut bytes) = (0, false, json.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => quoted = !quoted,
            b',' | b'[' | b'{' if !quoted => count += 1,
            _ => {}
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A step is a message, or `CALL` for a tool call.
    fn trace_of(steps: &[&str]) -> Trace {
        let mut trace = Trace::default();
        for step in steps {
            if *step == "CALL" {
                trace.start("", Tool::Shell, "shell", "ls", &Value::Null);
            } else {
                trace.say(step);
            }
        }
        trace
    }

    #[test]
    fn the_answer_is_the_final_reply_or_else_all_that_was_said() {
        for (steps, answer, messages) in [
            (&["one", "CALL", "two"][..], "two", 2),
            (&["one", "two"], "two", 2),
            (&["one", "CALL", "two", "CALL"], "one\n\ntwo", 2),
            (&["one", "CALL", ""], "one", 1),
            (&["CALL"], "", 0),
        ] {
            let evidence = trace_of(steps).into_evidence();
            assert_eq!(
                (evidence.answer.as_str(), evidence.transcript.len()),
                (answer, messages),
                "{steps:?}"
            );
        }
    }

    #[test]
    fn a_line_is_an_event_or_plain_text_or_unreadable() {
        for (line, event, is_unreadable) in [
            ("\u{feff}{\"a\": 1}\r\n", Some(json!({"a": 1})), false),
            ("Loading...", None, false),
            (r#"{"a": "#, None, true),
            (r#"{"a": "\ud83d"}"#, Some(json!({"a": "\u{fffd}"})), false),
            (
                r#"{"a": "\ud83d\ude00 \\ud83d \ude00"}"#,
                Some(json!({"a": "\u{1f600} \\ud83d \u{fffd}"})),
                false,
            ),
        ] {
            let mut trace = Trace::default();
            assert_eq!(trace.event(line), event, "{line}");
            assert_eq!(trace.unreadable.is_some(), is_unreadable, "{line}");
        }
    }

    #[test]
    fn an_id_names_the_same_call_only_while_it_is_open() {
        for (id, is_finished, targets) in [
            ("a", false, &["second"][..]),
            ("a", true, &["first", "second"]),
            ("", false, &["first", "second"]),
        ] {
            let mut trace = Trace::default();
            trace.start(id, Tool::Read, "read", "first", &Value::Null);
            if is_finished {
                trace.finish(id, String::new(), true);
            }
            trace.start(id, Tool::Read, "read", "second", &Value::Null);
            let found: Vec<&str> = trace.calls.iter().map(|call| call.target.as_str()).collect();
            assert_eq!(found, targets);
        }
    }

    #[test]
    fn punctuation_in_a_string_is_not_counted_as_values() {
        for (json, count) in [("[1,2,3]", 3), (r#"{"a":"[,,{"}"#, 1), (r#"["\",",2]"#, 2)] {
            assert_eq!(count_values(json), count, "{json}");
        }
    }
}
