//! Keeps keys out of findings.
//!
//! A check must see a key, or `not_contains` would pass an agent that leaked one. But a finding quotes parts
//! of what its check saw, and a key that is cut in two cannot be masked. So if there was a key, the checks
//! run again on masked text, and the messages are taken from that second pass.

use crate::record::{Finding, Outcome};

/// Combines the outcomes of `real` with the messages of `masked`.
pub fn merge(real: Vec<Finding>, masked: Vec<Finding>) -> Vec<Finding> {
    let mut masked = masked.into_iter();
    let mut merged = Vec::new();
    for finding in real {
        let same =
            masked.next().filter(|other| other.check == finding.check && other.outcome == finding.outcome);
        merged.push(same.unwrap_or_else(|| without_quotes(finding)));
    }
    merged
}

/// This is for a finding whose outcome depends on the key itself.
fn without_quotes(finding: Finding) -> Finding {
    let how =
        if finding.outcome == Outcome::NotScored { "could not be checked" } else { finding.outcome.name() };
    let message = format!("`{}` {how} on text that contains a key, so the text is not shown", finding.check);
    Finding { message, detail: None, ..finding }
}
