//! Shortens evidence. What is stored or shown must be masked first: a key that is cut cannot be found.

use super::{Content, Ending, Evidence, MAX_CALL_TEXT};
use crate::secrets::Masked;
use crate::text;

const MAX_ERROR: usize = 1000;
/// These two limit what a run keeps.
const MAX_IMAGE: usize = 2 << 20;
const MAX_MESSAGES: usize = 500;

impl Evidence {
    /// This is only for code checks. They must see the keys, and otherwise the same text as the store has.
    pub fn shortened_unmasked(self) -> Evidence {
        shortened(self)
    }
}

impl Masked<Evidence> {
    /// What the store keeps.
    pub fn shortened(self) -> Masked<Evidence> {
        self.map(shortened)
    }

    /// What a run keeps: enough to read, and bounded, so that a run of many trials stays small.
    pub fn abridged(self) -> Evidence {
        let mut evidence = self.into_inner();
        cut(&mut evidence.answer, 32 << 10);
        let per_call = bytes_each(evidence.tool_calls.len(), 4 << 10);
        cut_calls(&mut evidence, per_call);
        // The store keeps these whole, since `mock_called` reads them.
        let per_mock_call = bytes_each(evidence.mock_calls.len(), 4 << 10);
        for call in &mut evidence.mock_calls {
            for text in [&mut call.input, &mut call.output].into_iter().chain(&mut call.stdin) {
                cut(text, per_mock_call);
            }
        }
        let surplus = evidence.transcript.len().saturating_sub(MAX_MESSAGES);
        evidence.transcript.drain(..surplus);
        let per_message = bytes_each(evidence.transcript.len(), 4 << 10);
        for message in &mut evidence.transcript {
            cut(&mut message.text, per_message);
        }
        abridge_turns(&mut evidence, surplus);
        (evidence.prepared_layout, evidence.layout) = Default::default();
        evidence.home_changes.clear();
        evidence.prepared.retain(|file| !file.path.starts_with(".git/"));
        for file in &mut evidence.prepared {
            file.content = only_in_store();
        }
        cut_files(&mut evidence);
        evidence
    }
}

fn only_in_store() -> Content {
    Content::Unread { cause: "it is kept only in the store".to_owned() }
}

/// `dropped` is the number of messages that were taken from the start of the transcript.
fn abridge_turns(evidence: &mut Evidence, dropped: usize) {
    let per_turn = bytes_each(evidence.turns.len(), 16 << 10);
    for turn in &mut evidence.turns {
        turn.messages = turn.messages.saturating_sub(dropped);
        cut(&mut turn.prompt, per_turn);
        cut(&mut turn.answer, per_turn);
    }
    for file in evidence.turn_states_mut().flat_map(|state| &mut state.files) {
        file.content = only_in_store();
    }
}

fn shortened(mut evidence: Evidence) -> Evidence {
    cut_calls(&mut evidence, MAX_CALL_TEXT);
    for limit in &mut evidence.limits {
        cut(&mut limit.subject, MAX_ERROR);
    }
    for limit in evidence.turn_states_mut().flat_map(|state| &mut state.limits) {
        cut(&mut limit.subject, MAX_ERROR);
    }
    match &mut evidence.ending {
        Ending::Broken { error } => cut(&mut error.message, MAX_ERROR),
        Ending::ScriptFailed { stderr, .. } => cut(stderr, 4 * MAX_ERROR),
        Ending::Finished | Ending::OverBudget | Ending::Triggered => {}
    }
    evidence
}

/// The most bytes for each of `count` texts.
fn bytes_each(count: usize, most: usize) -> usize {
    ((64 << 10) / count.max(1)).clamp(100, most)
}

fn cut(text: &mut String, limit: usize) {
    if text.len() > limit {
        *text = text::shorten(text, limit).into_owned();
    }
}

fn cut_calls(evidence: &mut Evidence, limit: usize) {
    for service in &mut evidence.services {
        cut(&mut service.output, limit);
    }
    for call in &mut evidence.tool_calls {
        for text in [&mut call.target, &mut call.input, &mut call.output].into_iter().chain(&mut call.said) {
            cut(text, limit);
        }
    }
}

fn cut_files(evidence: &mut Evidence) {
    let per_file = bytes_each(evidence.files.len(), 16 << 10);
    let mut image_bytes_left = MAX_IMAGE;
    for file in &mut evidence.files {
        if let Some((_, data)) = file.content.image()
            && data.len() <= image_bytes_left
        {
            image_bytes_left -= data.len();
            continue;
        }
        match &mut file.content {
            Content::Text { text } => cut(text, per_file),
            Content::Document { base64, text, .. } => {
                *base64 = String::new();
                cut(text, per_file);
            }
            Content::Binary { base64 } => *base64 = String::new(),
            Content::Invalid { .. } | Content::Unread { .. } => {}
        }
    }
}
