//! Checks of the calls that the mocks logged.

use std::collections::BTreeMap;

use serde_json::json;

use super::calls;
use super::context::CheckContext;
use super::observation::{Observation, Truth};
use crate::pack::{Count, MockFilter, Pattern};
use crate::record::{Evidence, Finding, MockCall, MockKind, Outcome};
use crate::{limits, mock, text};

pub fn called(evidence: &Evidence, name: &str, filter: &MockFilter, count: Count) -> Observation {
    let (mut hits, mut first_uncertain) = (Vec::new(), None);
    for call in evidence.mock_calls.iter().filter(|call| call.name == name) {
        match mock::fits(filter, call) {
            Some(true) => hits.push(call),
            Some(false) => {}
            None => first_uncertain = first_uncertain.or(Some(call)),
        }
    }
    let truth = Truth::of_count(count, hits.len(), first_uncertain.is_some());
    if let (Truth::Unknown, Some(call)) = (truth, first_uncertain) {
        return undecided(name, filter, call);
    }
    let message = calls::count_message(&described(name, filter), hits.len(), count);
    let observation = Observation::new(truth, message);
    if evidence.mock_calls.is_empty() {
        observation.detail("the agent called no mock")
    } else if hits.is_empty() {
        observation.list(evidence.mock_calls.iter().map(MockCall::summary))
    } else {
        observation.list(hits.into_iter().map(MockCall::summary))
    }
}

fn undecided(name: &str, filter: &MockFilter, call: &MockCall) -> Observation {
    let why = if filter.stdin.is_some() && call.stdin.is_none() {
        "the mock did not read its stdin; add `stdin: '.*'` to the mock's rule"
    } else {
        "the pattern takes too long on the call below; simplify the pattern"
    };
    let what = described(name, filter);
    Observation::unknown(format!("it is not known whether the agent called {what}: {why}"))
        .detail(call.summary())
}

fn described(name: &str, filter: &MockFilter) -> String {
    let mut parts = Vec::new();
    parts.extend(filter.args.iter().map(Pattern::without_flags));
    parts.extend(filter.stdin.iter().map(|pattern| format!("stdin {}", pattern.without_flags())));
    parts.extend(filter.input.iter().map(|input| text::shorten(&input.to_string(), 200).into_owned()));
    parts.extend(
        filter.fields.iter().map(|(path, pattern)| format!("{} {}", path.text, pattern.without_flags())),
    );
    parts.extend(
        filter.unless.iter().map(|(path, expected)| format!("`{}` other than {expected}", path.text)),
    );
    if parts.is_empty() { format!("`{name}`") } else { format!("`{name}` with {}", parts.join(" and ")) }
}

/// A warning for each call that matched no rule. It is shown even if the trial passes.
pub fn warnings(context: CheckContext) -> Vec<Finding> {
    let warning = |limit| {
        let error = limits::error(&context.checker.secrets.masked(limit), context.checker.environment);
        Finding { blocking: false, ..Finding::by_code("mock", Outcome::Failed, error.to_string()) }
    };
    limits::of_mock_calls(&context.evidence.mock_calls).into_iter().map(warning).collect()
}

/// The calls to MCP tools, in exactly the form that patterns written for `claude plugin eval` expect.
pub fn as_lines(calls: &[MockCall], full_names: &BTreeMap<String, String>) -> String {
    let line = |call: &MockCall| {
        let (server, tool) = call.name.split_once('.').unwrap_or_default();
        let server = full_names.get(server).map_or(server, String::as_str);
        let (tool, output) = (json!(format!("mcp__{server}__{tool}")), json!(call.output));
        let ending = if call.ok { r#""verdict":"ok""# } else { r#""isError":true,"verdict":"tool_error""# };
        format!(r#"{{"tool":{tool},"input":{},"output":{output},{ending}}}"#, call.input)
    };
    let lines: Vec<String> = calls.iter().filter(|call| call.kind == MockKind::Mcp).map(line).collect();
    if lines.is_empty() { "(no mocked tool calls)".to_owned() } else { lines.join("\n") }
}
