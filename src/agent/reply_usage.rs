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

#[cfg(test)]
mod tests {
    use super::*;

    fn tokens(input: u64) -> Usage {
        Usage { input_tokens: Some(input), output_tokens: Some(1), cost_usd: None }
    }

    #[test]
    fn a_stopped_agent_has_used_the_larger_of_its_total_and_its_replies() {
        let mut replies = ReplyUsage::default();
        for (reply, input) in [("a", 5), ("a", 10), ("b", 20)] {
            replies.note(reply, tokens(input));
        }
        for (total, input, unpriced) in [(10, 30, 1), (30, 30, 0), (50, 50, 0)] {
            let paid = replies.so_far(Usage { cost_usd: Some(0.5), ..tokens(total) });
            assert_eq!((paid.usage.input_tokens, paid.unpriced), (Some(input), unpriced), "{total}");
        }
    }
}
