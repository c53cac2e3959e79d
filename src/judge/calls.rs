//! The agent's tool calls and the calls to the mocks, as the judge is shown them.

use serde_json::{Value, json};

use crate::pack::Case;
use crate::record::Evidence;
use crate::text;

/// The mocks' calls are in this part too, since the judge is told that it is the evidence for the agent's claims.
pub fn tool_calls(evidence: &Evidence, case: &Case, cut: usize) -> Vec<Value> {
    let turn_ends: Vec<usize> = evidence.turns.iter().map(|turn| turn.calls).collect();
    let mut shown = both_ends(&evidence.tool_calls, &turn_ends, cut, |call| {
        let input = if call.input.is_empty() { &call.target } else { &call.input };
        let mut shown = json!({"tool": call.name, "input": text::shorten(input, cut), "ok": call.ok, "output": text::shorten(&call.output, cut)});
        if let Some(subagent) = &call.subagent {
            shown["by_subagent"] = subagent.as_str().into();
        }
        shown
    });
    if !case.surroundings.mocks.is_empty() {
        shown.push(json!({"calls_received_by_outside_services": mock_calls(evidence, cut)}));
    }
    shown
}

fn mock_calls(evidence: &Evidence, cut: usize) -> Vec<Value> {
    let turn_ends: Vec<usize> = evidence.turns.iter().map(|turn| turn.mock_calls).collect();
    both_ends(&evidence.mock_calls, &turn_ends, cut, |call| {
        let (input, output) = (text::shorten(&call.input, cut), text::shorten(&call.output, cut));
        let mut shown = json!({"name": call.name, "input": input, "ok": call.ok, "output": output});
        if let Some(stdin) = &call.stdin {
            shown["stdin"] = text::shorten(stdin, cut).into();
        }
        shown
    })
}

/// The first and the last calls, with a mark for any that are left out between them.
/// `turn_ends` has the number of calls that had been made when each turn of a conversation ended.
fn both_ends<T>(calls: &[T], turn_ends: &[usize], cut: usize, show: impl Fn(&T) -> Value) -> Vec<Value> {
    let each_end = (cut / 8).max(10);
    let left_out = each_end..calls.len().saturating_sub(each_end);
    let mut shown = Vec::new();
    for (at, call) in calls.iter().enumerate() {
        if !left_out.contains(&at) {
            let mut call = show(call);
            if let Some(turn) = turn_ends.iter().position(|end| at < *end) {
                call["turn"] = (turn + 1).into();
            }
            shown.push(call);
        } else if at == left_out.start {
            shown.push(format!("[… {} cut …]", text::count(left_out.len(), "call")).into());
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_keeps_both_ends_and_marks_the_cut() {
        let calls: Vec<usize> = (0..25).collect();
        let shown = both_ends(&calls, &[10, 25], 0, |number| json!({"number": number}));
        assert_eq!(shown.len(), 21);
        assert_eq!(shown[9], json!({"number": 9, "turn": 1}));
        assert_eq!(shown[10], "[… 5 calls cut …]");
        assert_eq!(shown[11], json!({"number": 15, "turn": 2}));
        assert_eq!(both_ends(&calls[..20], &[], 0, |number| json!({"number": number})).len(), 20);
    }
}
