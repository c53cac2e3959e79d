//! A trial's evidence turn by turn, as `replay` and the HTML report show it.

use crate::record::{Evidence, Message, MockCall, ToolCall};

/// A prompt, and what the agent did about it.
pub struct ShownTurn<'a> {
    /// Counted from 1. `None` if the trial is not a conversation.
    pub number: Option<u32>,
    pub prompt: &'a str,
    pub simulated: bool,
    /// Both kinds of calls are numbered through the whole trial, from 1.
    pub first_call: usize,
    pub calls: &'a [ToolCall],
    pub first_mock_call: usize,
    pub mock_calls: &'a [MockCall],
    /// What the agent said after its last call, besides the answer. This may include a question to the user.
    pub remarks: Vec<&'a str>,
    pub answer: &'a str,
}

impl<'a> ShownTurn<'a> {
    /// `prompt` is the first prompt of the case.
    pub fn all(prompt: &'a str, evidence: &'a Evidence) -> Vec<ShownTurn<'a>> {
        if evidence.turns.is_empty() {
            return vec![ShownTurn {
                number: None,
                prompt,
                simulated: false,
                first_call: 1,
                calls: &evidence.tool_calls,
                first_mock_call: 1,
                mock_calls: &evidence.mock_calls,
                remarks: remarks(&evidence.transcript, evidence.tool_calls.len(), &evidence.answer),
                answer: &evidence.answer,
            }];
        }
        let mut shown = Vec::new();
        let (mut calls_before, mut mock_calls_before) = (0, 0);
        for exchange in evidence.exchanges() {
            let turn = exchange.turn;
            shown.push(ShownTurn {
                number: Some(exchange.number),
                prompt: &turn.prompt,
                simulated: turn.simulated,
                first_call: calls_before + 1,
                calls: between(&evidence.tool_calls, calls_before, turn.calls),
                first_mock_call: mock_calls_before + 1,
                mock_calls: between(&evidence.mock_calls, mock_calls_before, turn.mock_calls),
                remarks: remarks(exchange.messages, turn.calls, &turn.answer),
                answer: &turn.answer,
            });
            calls_before = turn.calls.min(evidence.tool_calls.len());
            mock_calls_before = turn.mock_calls.min(evidence.mock_calls.len());
        }
        shown
    }

    pub fn prompt_heading(&self) -> String {
        match (self.number, self.simulated) {
            (None, _) => "Prompt".to_owned(),
            (Some(number), false) => format!("Turn {number}: user"),
            (Some(number), true) => format!("Turn {number}: simulated user"),
        }
    }

    pub fn answer_heading(&self) -> String {
        self.number.map_or("Answer".to_owned(), |number| format!("Turn {number}: agent"))
    }
}

/// A run may come from a file, so its counts may be out of range.
fn between<T>(items: &[T], start: usize, end: usize) -> &[T] {
    items.get(start..end.min(items.len())).unwrap_or_default()
}

fn remarks<'a>(messages: &'a [Message], calls: usize, answer: &str) -> Vec<&'a str> {
    // The last message is the answer, though a run may have cut the two to different lengths.
    let before_answer = messages.split_last().map_or(messages, |(_, earlier)| earlier);
    let after_calls = before_answer.iter().filter(|message| message.calls_before >= calls);
    after_calls.map(|message| message.text.as_str()).filter(|text| !answer.contains(text)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_out_of_range_do_not_panic() {
        let items = [1, 2, 3];
        for (start, end, expected) in
            [(0, 2, &items[..2]), (1, 9, &items[1..]), (2, 1, &items[..0]), (7, 9, &items[..0])]
        {
            assert_eq!(between(&items, start, end), expected);
        }
    }
}
