//! The turns of a case that is a conversation, and its simulated user.

use serde::Serialize;

use super::{Case, Check};

/// The maximum number of turns in one conversation, including simulated ones.
pub const MAX_TURNS: u32 = 50;

/// One message of the user, and what must hold when the agent has replied to it.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Turn {
    pub prompt: String,
    pub checks: Vec<Check>,
    pub assertions: Vec<String>,
}

/// A user whom a model plays, once the written turns are over.
#[derive(Debug, Clone, Serialize)]
pub struct SimulatedUser {
    pub goal: String,
    pub persona: Option<String>,
    /// For the whole conversation, the written turns too.
    pub max_turns: u32,
}

impl Case {
    /// Adds a turn after those that it has. In a case with no prompt yet, that is the first turn.
    pub fn add_turn(&mut self, turn: Turn) {
        if self.turns.is_empty() {
            if self.prompt.is_empty() {
                self.prompt.clone_from(&turn.prompt);
            } else {
                self.turns.push(Turn { prompt: self.prompt.clone(), ..Turn::default() });
            }
        }
        self.turns.push(turn);
    }

    /// Whether the agent may be given more than one prompt.
    pub fn is_conversation(&self) -> bool {
        self.turns.len() > 1 || self.user.is_some()
    }

    /// Every written prompt, in order.
    pub fn prompts(&self) -> impl Iterator<Item = &str> + Clone {
        let later = self.turns.iter().skip(1).map(|turn| turn.prompt.as_str());
        [self.prompt.as_str()].into_iter().chain(later)
    }

    /// The checks of its turns, and then its own.
    pub fn all_checks(&self) -> impl Iterator<Item = &Check> {
        self.turns.iter().flat_map(|turn| &turn.checks).chain(&self.checks)
    }

    /// The assertions of its turns, and then its own.
    pub fn all_assertions(&self) -> impl Iterator<Item = &String> {
        self.turns.iter().flat_map(|turn| &turn.assertions).chain(&self.assertions)
    }

    /// Each turn that has checks or assertions, as a case that has only those. Turns are numbered from 1.
    pub fn graded_turns(&self) -> impl Iterator<Item = (u32, Case)> {
        let numbered = (1..).zip(&self.turns);
        let graded = numbered.filter(|(_, turn)| !turn.checks.is_empty() || !turn.assertions.is_empty());
        graded.map(|(number, turn)| {
            let case = Case {
                checks: turn.checks.clone(),
                assertions: turn.assertions.clone(),
                // These say what the end of the conversation must be like.
                output: None,
                output_optional: false,
                golden: None,
                expected: Vec::new(),
                ..self.clone()
            };
            (number, case)
        })
    }

    /// What the agent is given after the first prompt. `None` for a case of one turn.
    pub(super) fn later_input(&self) -> Option<impl Serialize> {
        self.is_conversation().then(|| (self.prompts().skip(1).collect::<Vec<_>>(), &self.user))
    }
}
