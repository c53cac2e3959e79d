//! What an agent has used, also when it is stopped before it can give its total.

use std::collections::HashMap;

use crate::record::{Paid, Usage};

/// The usage of each reply of the model, for an agent whose total comes only at its end.
#[derive(Debug, Default)]
pub struct ReplyUsage {
    by_reply: HashMap<String, Usage>,
}

impl ReplyUsage {
    /// A later figure for a reply replaces an earlier one.
    pub fn note(&mut self, reply: &str, usage: Usage) {
        self.by_reply.insert(reply.to_owned(), usage);
    }

    /// What an agent that did not finish has used.
    /// Its own `total` may be missing, or leave out the last reply.
    pub fn so_far(&self, total: Usage) -> Paid {
        let seen = self.by_reply.values().copied().fold(Usage::default(), Usage::plus);
        let mut paid = Paid::of(Usage {
            input_tokens: total.input_tokens.max(seen.input_tokens),
            output_tokens: total.output_tokens.max(seen.output_tokens),
            cost_usd: total.cost_usd,
        });
        if seen.input_tokens > total.input_tokens {
            paid.unpriced = 1;
        }
        paid
    }
}
