//! Turns a judge's answer into a finding. Decision models give no reasons, so a failure shows the related
//! evidence.

use super::{State, vote};
use crate::record::{Answer, Evidence, Finding, Grader, Outcome, ToolCall, Vote};
use crate::settings::{Form, OnUnsure, Question};
use crate::{diff, text};

pub fn finding(question: &Question, outcome: Outcome, said: &str) -> Finding {
    let label = text::one_line(&question.label, 200);
    let separator = if label.ends_with(['?', '.']) { "" } else { ":" };
    Finding {
        check: question.id.clone(),
        by: Grader::Judge,
        outcome,
        blocking: question.blocking,
        message: format!("{label}{separator} {said}"),
        detail: None,
        failed_after_limit: false,
        turn: None,
    }
}

pub fn explain(
    question: &Question,
    answer: &Answer,
    votes: &[Vote],
    on_unsure: OnUnsure,
    state: &State,
    evidence: &Evidence,
) -> Finding {
    let said = if votes.iter().all(|vote| vote::abstains(question, vote)) {
        let rule = if answer.outcome == Outcome::Failed { ", and on_unsure is fail" } else { "" };
        format!("The judge could not decide (probability 0.50 in {}{rule})", text::count(votes.len(), "vote"))
    } else {
        decision(question, answer, votes, on_unsure)
    };
    let finding = finding(question, answer.outcome, &said);
    if answer.outcome == Outcome::Failed {
        finding.detail(related_evidence(question, state, evidence))
    } else {
        finding
    }
}

/// What the judge chose, and how sure it was.
fn decision(question: &Question, answer: &Answer, votes: &[Vote], on_unsure: OnUnsure) -> String {
    let mut facts = Vec::new();
    if let Some(p) = answer.probabilities.get(&answer.choice) {
        facts.push(format!("probability {p:.2}"));
    }
    let chose_a_pass = question.options.iter().any(|option| option.pass && option.value == answer.choice);
    if chose_a_pass && !votes.iter().any(|vote| vote.passed) {
        facts.push(if question.needs_majority() {
            "a pass needs over 0.50".to_owned()
        } else {
            format!("it needs {:.2}", question.threshold)
        });
    }
    if answer.close_call {
        facts.push(format!(
            "close call, {} of {} votes to pass",
            votes.iter().filter(|vote| vote.passed).count(),
            votes.len()
        ));
    }
    if answer.unsure {
        let fact = match on_unsure {
            OnUnsure::Majority => "still unsure",
            OnUnsure::Fail => "still unsure, and on_unsure is fail",
            OnUnsure::NotScored => "still unsure, and on_unsure is not_scored",
        };
        facts.push(fact.to_owned());
    }
    let choice = if question.form == Form::YesNo {
        format!("Judged {}", answer.choice)
    } else {
        answer.choice.clone()
    };
    if facts.is_empty() { choice } else { format!("{choice} ({})", facts.join("; ")) }
}

fn related_evidence(question: &Question, state: &State, evidence: &Evidence) -> String {
    let calls = &evidence.tool_calls;
    let failed = calls.iter().find(|call| call.ok == Some(false));
    let list =
        || calls.iter().take(8).map(|call| format!("\n  {}", call.summary())).collect::<Vec<_>>().concat();
    let (name, output) = (&state.output.0, &state.output.1);
    match (question.id.as_str(), failed, &state.golden) {
        ("path_efficiency", ..) if let Some((call, times)) = most_repeated(calls) => {
            format!("made {times} times: {}", call.summary())
        }
        ("evidence_action_validity", Some(call), _) => {
            diff::excerpt(&format!("the output of {}", call.summary()), &call.output)
        }
        ("path_efficiency" | "evidence_action_validity", ..) if !calls.is_empty() => {
            format!("the agent made {}:{}", text::count(calls.len(), "tool call"), list())
        }
        (id, ..) if id.starts_with("assertion_") && *output != evidence.answer => {
            format!("{}\n{}", diff::excerpt("the answer", &evidence.answer), diff::excerpt(name, output))
        }
        (id, _, Some((path, golden))) if golden != output && !id.starts_with("assertion_") => {
            diff::unified((path, golden), (name, output))
        }
        _ => diff::excerpt(name, output),
    }
}

fn most_repeated(calls: &[ToolCall]) -> Option<(&ToolCall, usize)> {
    let mut sorted: Vec<&ToolCall> = calls.iter().collect();
    sorted.sort_by_key(|call| request(call));
    let longest = sorted.chunk_by(|a, b| request(a) == request(b)).max_by_key(|same| same.len())?;
    (longest.len() > 1).then(|| (longest[0], longest.len()))
}

/// What two calls must share to be the same call. Some calls have no input.
fn request(call: &ToolCall) -> [&str; 3] {
    [&call.name, &call.target, &call.input]
}
