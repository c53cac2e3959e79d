//! Calls that no rule of a mock matched, and the rule that would answer each.

use serde_json::Value;

use crate::record::{Limit, LimitKind, MockCall, MockKind};
use crate::secrets::MASK;
use crate::text;

/// More would make a report hard to read.
const MAX_UNMATCHED: usize = 5;
const MAX_QUOTED: usize = 120;

/// The log does not say which tool call made a call, so each counts as met before the first.
pub fn of_mock_calls(calls: &[MockCall]) -> Vec<Limit> {
    let mut limits = Vec::new();
    for call in calls.iter().filter(|call| call.unmatched) {
        let kind = match call.kind {
            MockKind::Command => LimitKind::CommandRule,
            MockKind::Mcp => LimitKind::ToolRule,
        };
        let limit = Limit::new(kind, format!("{} {}", call.name, call.input), 0);
        if limits.len() < MAX_UNMATCHED && !limits.contains(&limit) {
            limits.push(limit);
        }
    }
    limits
}

/// The message and the hint. `call` is the limit's subject, with its keys masked.
pub fn message_and_hint(kind: LimitKind, call: &str) -> (String, String) {
    let (name, input) = call.split_once(' ').unwrap_or((call, ""));
    let (key, rule) = if kind == LimitKind::CommandRule {
        ("commands", command_rule(input))
    } else {
        ("mcp", tool_rule(input))
    };
    let message = format!("no mock rule matches the call `{}`", text::one_line(call, 300));
    (
        message,
        format!(
            "add this rule under `mocks.{key}.{}`, and fill in its reply: - {rule}",
            text::one_line(name, 140)
        ),
    )
}

/// Whether text can be used in a rule: it is the same in the next trial, and a report prints it unchanged.
fn can_be_quoted(words: &str) -> bool {
    let is_plain = text::one_line(words, MAX_QUOTED) == words && !words.contains(char::is_control);
    is_plain && !words.contains("skillgate-trial-") && !words.contains(MASK) && !text::CUT.is_match(words)
}

fn command_rule(arguments: &str) -> String {
    let (start, end) =
        if can_be_quoted(arguments) { (arguments, "$") } else { (quotable_start(arguments), "") };
    let pattern = regex::escape(start).replace(r"\-", "-").replace('\'', "''");
    format!("{{args: '^{pattern}{end}', stdout: \"\"}}")
}

/// The longest run of whole words at the start that a rule can quote.
fn quotable_start(arguments: &str) -> &str {
    let before_key = arguments.split(MASK).next().unwrap_or_default();
    let word_ends = before_key.match_indices(' ').map(|(at, _)| at).take(MAX_QUOTED);
    let starts = word_ends.map(|at| &arguments[..at]);
    starts.take_while(|start| can_be_quoted(start)).last().unwrap_or_default()
}

fn tool_rule(input: &str) -> String {
    let mut arguments: serde_json::Map<String, Value> = serde_json::from_str(input).unwrap_or_default();
    arguments.retain(|name, value| can_be_quoted(&format!("{name}{value}")));
    format!("{{input: {}, result: \"\"}}", Value::Object(arguments))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suggested_rule_quotes_only_what_stays_the_same() {
        let with_key = format!("login --token {MASK} now");
        for (arguments, pattern) in [
            ("release create --tag v1.0", r"^release create --tag v1\.0$"),
            ("say it's", "^say it''s$"),
            ("upload /tmp/skillgate-trial-a1/work/a b", "^upload"),
            (with_key.as_str(), "^login --token"),
        ] {
            assert_eq!(command_rule(arguments), format!("{{args: '{pattern}', stdout: \"\"}}"));
        }
    }
}
