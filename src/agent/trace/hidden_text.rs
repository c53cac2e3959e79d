//! Puts back the text that an agent hid in its stream.

use super::Trace;

impl Trace {
    /// `whole` is this turn as read from a source that hides nothing. Each text that holds `mark` is taken
    /// from there. Returns false if one of them is missing there.
    pub fn restore_hidden(&mut self, mark: &str, whole: Trace) -> bool {
        let mut is_restored = true;
        let mut restore = |own: &mut String, real: Option<&String>| {
            if own.contains(mark) {
                match real {
                    Some(real) => own.clone_from(real),
                    None => is_restored = false,
                }
            }
        };
        let (earlier_messages, earlier_calls) = (self.messages_before_turn(), self.calls_before_turn());
        let is_all_said = whole.messages.len() == self.messages.len() - earlier_messages;
        restore(&mut self.answer, is_all_said.then_some(&whole.answer));
        let mut messages = whole.messages.into_iter();
        for message in &mut self.messages[earlier_messages..] {
            restore(&mut message.text, messages.next().map(|real| real.text).as_ref());
        }
        let mut calls = whole.calls.iter();
        for call in &mut self.calls[earlier_calls..] {
            let real = calls.next().filter(|real| real.name == call.name);
            restore(&mut call.target, real.map(|real| &real.target));
            restore(&mut call.input, real.map(|real| &real.input));
            restore(&mut call.output, real.map(|real| &real.output));
            if let Some(said) = &mut call.said {
                restore(said, real.and_then(|real| real.said.as_ref()));
            }
        }
        is_restored
    }
}
