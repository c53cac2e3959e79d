//! Masks the keys in evidence. Every field of each struct is named, so that a new one cannot be missed.

use super::{
    ChangedFile, Content, Ending, Evidence, Finding, Limit, Message, MockCall, ServiceOutput, ToolCall, Turn,
    TurnState,
};
use crate::error::Error;
use crate::secrets::{Mask, Secrets};

impl Mask for Evidence {
    fn mask(&mut self, secrets: &Secrets) -> bool {
        let Evidence {
            ending,
            neighbours,
            answer,
            transcript,
            turns,
            tool_calls,
            mock_calls,
            limits,
            services,
            prepared,
            files,
            home_changes,
            model,
            masked,
            // skillgate writes these itself, so they cannot hold a key.
            id: _,
            input: _,
            started_at: _,
            duration_ms: _,
            trigger: _,
            traced: _,
            files_cut: _,
            usage: _,
            user_usage: _,
            // These are only read from old stores, and never leave them.
            prepared_layout: _,
            layout: _,
        } = self;
        let mut had_key = ending.mask(secrets)
            | answer.mask(secrets)
            | transcript.mask(secrets)
            | turns.mask(secrets)
            | tool_calls.mask(secrets)
            | mock_calls.mask(secrets)
            | limits.mask(secrets)
            | services.mask(secrets)
            | prepared.mask(secrets)
            | files.mask(secrets);
        for name in neighbours.iter_mut().chain(home_changes).chain(model) {
            had_key |= secrets.mask_name(name);
        }
        *masked |= had_key;
        had_key
    }
}

impl Mask for Turn {
    fn mask(&mut self, secrets: &Secrets) -> bool {
        let Turn { prompt, answer, state, simulated: _, messages: _, calls: _, mock_calls: _ } = self;
        secrets.mask_name(prompt) | answer.mask(secrets) | state.mask(secrets)
    }
}

impl Mask for TurnState {
    fn mask(&mut self, secrets: &Secrets) -> bool {
        let TurnState { neighbours, limits, files, trigger: _, files_cut: _, unfinished_calls: _ } = self;
        let mut had_key = limits.mask(secrets) | files.mask(secrets);
        for name in neighbours {
            had_key |= secrets.mask_name(name);
        }
        had_key
    }
}

impl Mask for Ending {
    fn mask(&mut self, secrets: &Secrets) -> bool {
        match self {
            Ending::ScriptFailed { status: _, stderr } => stderr.mask(secrets),
            Ending::Broken { error } => error.mask(secrets),
            Ending::Finished | Ending::OverBudget | Ending::Triggered => false,
        }
    }
}

impl Mask for Error {
    fn mask(&mut self, secrets: &Secrets) -> bool {
        let Error { message, upstream, kind: _, hint: _, ui_hint: _, diagnostics: _ } = self;
        message.mask(secrets) | upstream.mask(secrets)
    }
}

impl Mask for Limit {
    fn mask(&mut self, secrets: &Secrets) -> bool {
        let Limit { subject, kind: _, calls: _ } = self;
        subject.mask(secrets)
    }
}

impl Mask for ServiceOutput {
    fn mask(&mut self, secrets: &Secrets) -> bool {
        let ServiceOutput { output, name: _ } = self;
        output.mask(secrets)
    }
}

impl Mask for Message {
    fn mask(&mut self, secrets: &Secrets) -> bool {
        let Message { text, calls_before: _ } = self;
        text.mask(secrets)
    }
}

impl Mask for ToolCall {
    fn mask(&mut self, secrets: &Secrets) -> bool {
        let ToolCall { name, said, target, input, output, subagent, tool: _, ok: _ } = self;
        secrets.mask_name(name)
            | said.mask(secrets)
            | target.mask(secrets)
            | input.mask(secrets)
            | output.mask(secrets)
            | subagent.mask(secrets)
    }
}

impl Mask for MockCall {
    fn mask(&mut self, secrets: &Secrets) -> bool {
        let MockCall { name, input, stdin, output, kind: _, ok: _, unmatched: _ } = self;
        secrets.mask_name(name) | input.mask(secrets) | stdin.mask(secrets) | output.mask(secrets)
    }
}

impl Mask for ChangedFile {
    fn mask(&mut self, secrets: &Secrets) -> bool {
        let ChangedFile { path, content, change: _, size: _, executable: _, digest: _ } = self;
        secrets.mask_name(path) | content.mask(secrets)
    }
}

impl Content {
    /// Searches the decoded bytes, because a key in base64 would not be masked but could still be read.
    pub fn holds_key(&self, secrets: &Secrets) -> bool {
        if let Content::Document { text, .. } = self
            && secrets.are_in(text.as_bytes())
        {
            return true;
        }
        self.bytes().is_some_and(|bytes| secrets.are_in(&bytes))
    }
}

impl Mask for Content {
    fn mask(&mut self, secrets: &Secrets) -> bool {
        if let Content::Invalid { cause } | Content::Unread { cause } = self {
            return secrets.mask_name(cause);
        }
        if !self.holds_key(secrets) {
            return false;
        }
        match self {
            Content::Text { text } => drop(text.mask(secrets)),
            Content::Document { base64, text, pages: _ } => {
                base64.clear();
                text.mask(secrets);
            }
            _ => *self = Content::Unread { cause: "it holds a key, so it is not kept".to_owned() },
        }
        true
    }
}

/// A finding quotes the pack and our own words beside the trial's, so ordinary words are left alone.
/// The trial's text is masked before it gets there.
impl Mask for Finding {
    fn mask(&mut self, secrets: &Secrets) -> bool {
        let Finding {
            message,
            detail,
            check: _,
            by: _,
            outcome: _,
            blocking: _,
            failed_after_limit: _,
            turn: _,
        } = self;
        secrets.mask_name(message) | detail.as_mut().is_some_and(|detail| secrets.mask_name(detail))
    }
}
