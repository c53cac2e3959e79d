//! What a check saw, before it is known whether the case wants that or forbids it.

use serde::{Deserialize, Serialize};

use crate::pack::Count;
use crate::record::{Finding, Outcome};
use crate::secrets::{Mask, Secrets};

/// The variants are in the order in which `any_of` prefers them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Truth {
    Holds,
    /// The evidence cannot tell, so it is not scored, negated or not.
    Unknown,
    /// What it reads is missing or malformed, so it fails, negated or not.
    Broken,
    Fails,
}

impl Truth {
    pub fn of(holds: bool) -> Truth {
        if holds { Truth::Holds } else { Truth::Fails }
    }

    /// Whether `found` is an allowed count. With `may_be_more`, the evidence may not show every occurrence.
    pub fn of_count(wanted: Count, found: usize, may_be_more: bool) -> Truth {
        let settled = wanted.max.map_or(wanted.allows(found), |max| found as u64 > max);
        if may_be_more && !settled { Truth::Unknown } else { Truth::of(wanted.allows(found)) }
    }

    pub fn negated(self) -> Truth {
        match self {
            Truth::Holds => Truth::Fails,
            Truth::Fails => Truth::Holds,
            Truth::Unknown | Truth::Broken => self,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Observation {
    pub truth: Truth,
    /// States a fact, so that it is as true of the negated check.
    pub message: String,
    pub detail: String,
}

impl Observation {
    pub fn new(truth: Truth, message: impl Into<String>) -> Observation {
        Observation { truth, message: message.into(), detail: String::new() }
    }

    pub fn unknown(message: impl Into<String>) -> Observation {
        Observation::new(Truth::Unknown, message)
    }

    pub fn broken(message: impl Into<String>) -> Observation {
        Observation::new(Truth::Broken, message)
    }

    pub fn detail(self, detail: impl Into<String>) -> Observation {
        Observation { detail: detail.into(), ..self }
    }

    /// Shows the first of `items`, one to a line.
    pub fn list(self, items: impl IntoIterator<Item = impl ToString>) -> Observation {
        let mut items = items.into_iter();
        let mut lines: Vec<String> = items.by_ref().take(12).map(|item| item.to_string()).collect();
        if let more @ 1.. = items.count() {
            lines.push(format!("[… {more} more …]"));
        }
        self.detail(lines.join("\n"))
    }

    pub fn finding(self, check: &str) -> Finding {
        let outcome = match self.truth {
            Truth::Holds => Outcome::Passed,
            Truth::Fails | Truth::Broken => Outcome::Failed,
            Truth::Unknown => Outcome::NotScored,
        };
        Finding::by_code(check, outcome, self.message).detail(self.detail)
    }
}

impl Mask for Observation {
    fn mask(&mut self, secrets: &Secrets) -> bool {
        let Observation { message, detail, truth: _ } = self;
        secrets.mask_name(message) | detail.mask(secrets)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_is_unknown_only_if_more_occurrences_could_change_it() {
        let at_most_two = Count { min: 0, max: Some(2) };
        for (wanted, found, may_be_more, truth) in [
            (Count::SOME, 0, false, Truth::Fails),
            (Count::SOME, 0, true, Truth::Unknown),
            (Count::SOME, 1, true, Truth::Holds),
            (at_most_two, 2, false, Truth::Holds),
            (at_most_two, 2, true, Truth::Unknown),
            (at_most_two, 3, true, Truth::Fails),
        ] {
            assert_eq!(Truth::of_count(wanted, found, may_be_more), truth, "{found} for {wanted}");
        }
    }

    #[test]
    fn negation_does_not_turn_missing_input_into_a_pass() {
        let negated = [Truth::Holds, Truth::Fails, Truth::Unknown, Truth::Broken].map(Truth::negated);
        assert_eq!(negated, [Truth::Fails, Truth::Holds, Truth::Unknown, Truth::Broken]);
    }
}
