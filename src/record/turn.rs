//! One turn of a conversation, and the evidence as it was when that turn ended.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ChangedFile, Evidence, Limit, Message, ToolCall, Trigger, Usage};
use crate::secrets::Masked;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Turn {
    /// What the user said.
    pub prompt: String,
    /// A model wrote the prompt, playing the user.
    pub simulated: bool,
    /// The agent's final reply in this turn. If it ended by asking with its question tool, all that it said in it.
    pub answer: String,
    /// How many messages `transcript` had when this turn ended.
    pub messages: usize,
    /// How many calls `tool_calls` had when this turn ended.
    pub calls: usize,
    /// How many calls `mock_calls` had when this turn ended.
    #[serde(default)]
    pub mock_calls: usize,
    /// Absent for simulated turns, and for the last turn, whose state is the evidence itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<TurnState>,
}

/// The state of the trial when a turn ended. The fields mean the same as in the evidence.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TurnState {
    pub trigger: Trigger,
    pub neighbours: Vec<String>,
    pub limits: Vec<Limit>,
    /// All that the agent had changed since the start. A run holds only the paths.
    pub files: Vec<ChangedFile>,
    pub files_cut: bool,
    /// The places in `tool_calls` of the calls that had no result yet.
    pub unfinished_calls: Vec<usize>,
}

/// A turn, with what the agent said in it.
pub struct Exchange<'a> {
    /// Counted from 1.
    pub number: u32,
    pub turn: &'a Turn,
    pub messages: &'a [Message],
}

impl Evidence {
    /// The conversation, turn by turn. A trial of one turn has none.
    pub fn exchanges(&self) -> impl Iterator<Item = Exchange<'_>> {
        let mut messages_before = 0;
        (1..).zip(&self.turns).map(move |(number, turn)| {
            let messages = self.transcript.get(messages_before..turn.messages).unwrap_or_default();
            messages_before = turn.messages;
            Exchange { number, turn, messages }
        })
    }

    /// Whether nothing came after the turn with this number, counted from 1.
    pub fn ends_with_turn(&self, number: u32) -> bool {
        number as usize == self.turns.len().max(1)
    }

    /// The evidence as it was when a written turn ended. `None` if that was not recorded.
    pub fn at_turn(mut self, number: u32) -> Option<Evidence> {
        if self.ends_with_turn(number) {
            return Some(self);
        }
        let turn = self.turns.get_mut((number as usize).checked_sub(1)?)?;
        let TurnState { trigger, neighbours, limits, files, files_cut, unfinished_calls } =
            turn.state.take()?;
        let answer = turn.answer.clone();
        self.transcript.truncate(turn.messages);
        self.tool_calls.truncate(turn.calls);
        self.mock_calls.truncate(turn.mock_calls);
        self.turns.truncate(number as usize);
        for at in unfinished_calls {
            if let Some(ToolCall { output, ok, .. }) = self.tool_calls.get_mut(at) {
                (*output, *ok) = (String::new(), None);
            }
        }
        Some(Evidence {
            answer,
            trigger,
            neighbours,
            limits,
            files,
            files_cut,
            usage: Usage::default(),
            services: Vec::new(),
            ..self
        })
    }

    /// The first limit that the trial met, at the end or when some turn ended.
    pub fn first_limit(&self) -> Option<&Limit> {
        let of_turns = self.turns.iter().flat_map(|turn| &turn.state).flat_map(|state| &state.limits);
        self.limits.iter().chain(of_turns).next()
    }

    pub fn turn_states_mut(&mut self) -> impl Iterator<Item = &mut TurnState> {
        self.turns.iter_mut().flat_map(|turn| &mut turn.state)
    }
}

impl Masked<Evidence> {
    /// The evidence as it was when a written turn ended. `None` if that was not recorded.
    pub fn at_turn(&self, number: u32) -> Option<Masked<Evidence>> {
        let so_far = self.clone().map(|evidence| evidence.at_turn(number));
        so_far.is_some().then(|| so_far.map(Option::unwrap_or_default))
    }
}
