//! Where the turns of a conversation begin and end in its trace.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::Value;

use super::Trace;
use crate::agent::outage::Cause;
use crate::harness::Harness;
use crate::record::{Evidence, Message, Turn};

/// What an adapter needs to know to go on with a session.
#[derive(Debug, Default)]
pub struct Session {
    /// For an agent that is started again to resume it.
    pub id: Option<String>,
    /// How many entries of each of the agent's log files belong to earlier turns.
    pub entries_read: HashMap<PathBuf, usize>,
    /// The number that the agent gave to this turn, if it gave one.
    pub announced_turn: Option<u64>,
    /// The agent had given a final answer when its current step began.
    pub had_answered: bool,
    /// An agent that keeps running has ended its turn, possibly with an error.
    pub is_waiting: bool,
    /// The requests in which it has asked the user something. The next turn answers them.
    pub questions: Vec<Value>,
    /// What the adapter has to tell it in the middle of a turn.
    pub to_stdin: String,
}

impl Trace {
    /// Starts a turn of a conversation. A trial with a single prompt records no turns.
    pub fn begin_turn(&mut self, prompt: &str, simulated: bool) {
        let (messages, calls) = (self.messages.len(), self.calls.len());
        self.turns.push(Turn { prompt: prompt.to_owned(), simulated, messages, calls, ..Turn::default() });
        self.answer.clear();
        self.partial_reply.clear();
        (self.completed, self.is_answer_final, self.session.announced_turn) = (false, false, None);
    }

    /// Makes the answer final, and records how many messages and calls there are so far.
    pub fn end_turn(&mut self) {
        if !self.is_answer_final {
            self.is_answer_final = true;
            self.finalize_answer();
        }
        if let Some(turn) = self.turns.last_mut() {
            turn.answer.clone_from(&self.answer);
            (turn.messages, turn.calls) = (self.messages.len(), self.calls.len());
        }
    }

    /// `count` is for all turns so far.
    pub fn count_mock_calls(&mut self, count: usize) {
        if let Some(turn) = self.turns.last_mut() {
            turn.mock_calls = count;
        }
    }

    /// A new process uses the ids of the last one again, and reports only on its own subagents.
    pub fn forget_ids(&mut self) {
        self.by_id.clear();
        self.subagents.clear();
    }

    /// An agent that cannot find its session may silently start another.
    pub fn note_session(&mut self, harness: Harness, id: &str) {
        let first = self.session.id.get_or_insert_with(|| id.to_owned());
        if *first != id && self.turns.len() > 1 {
            self.outage = Some(
                Cause::Other
                    .outage(harness, "it started a new session instead of continuing the conversation"),
            );
        }
    }

    fn earlier_turn(&self) -> Option<&Turn> {
        self.turns.iter().rev().nth(1)
    }

    pub fn calls_before_turn(&self) -> usize {
        self.earlier_turn().map_or(0, |turn| turn.calls)
    }

    pub(super) fn messages_before_turn(&self) -> usize {
        self.earlier_turn().map_or(0, |turn| turn.messages)
    }

    pub fn messages_of_turn(&self) -> &[Message] {
        &self.messages[self.messages_before_turn()..]
    }

    /// Whether this turn has no answer and no call.
    pub fn is_silent(&self) -> bool {
        self.calls.len() == self.calls_before_turn() && self.answer.trim().is_empty()
    }

    /// Whether an agent that waits for the next turn may be given it.
    pub fn has_ended_normally(&self) -> bool {
        let has_replied = self.completed && self.outage.is_none() && !self.is_silent();
        self.unreadable.is_none() && (has_replied || !self.session.questions.is_empty())
    }

    /// What was said and called. The states of earlier turns are left out, since they hold files.
    pub fn evidence_so_far(&self) -> Evidence {
        Evidence {
            answer: self.answer.clone(),
            transcript: self.messages.clone(),
            turns: self.turns.iter().map(without_state).collect(),
            traced: self.traced,
            tool_calls: self.calls.clone(),
            ..Evidence::default()
        }
    }
}

fn without_state(turn: &Turn) -> Turn {
    Turn { prompt: turn.prompt.clone(), answer: turn.answer.clone(), state: None, ..*turn }
}
