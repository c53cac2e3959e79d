//! Decides what a limit that the trial met, such as the sandbox, means for each check.

use tokio::task::block_in_place;

use super::context::CheckContext;
use super::observation::{Observation, Truth};
use super::observe::observe;
use crate::pack::{Check, CheckTarget, Reads};
use crate::record::{Evidence, Finding, Limit, LimitKind, ToolCall};
use crate::workspace::Sources;
use crate::{limits, mock, shell};

/// Words in a refusal by the sandbox, each with a word in a verifier that may look for the refused change.
const REFUSED_CHANGES: [(&str, &str); 4] = [
    (limits::REFUSED_PUSH, "git"),
    (limits::REFUSED_PUSH, ".."),
    (limits::WORKTREES, "worktree"),
    ("../", ".."),
];

/// The finding of a check. It is not scored if a limit may have decided it.
pub async fn finding(context: CheckContext<'_>, check: &Check) -> Finding {
    let observation = observe(context, check).await;
    let (truth, name) = (observation.truth, check.name());
    let finding = observation.finding(&name);
    match truth {
        Truth::Holds => match limit_behind_pass(context, check).await {
            Some(limit) => {
                let error =
                    limits::error(&context.checker.secrets.masked(limit), context.checker.environment);
                Observation::unknown(error.to_string()).finding(&name)
            }
            None => finding,
        },
        Truth::Fails if had_failed_before(context, check).await => finding,
        Truth::Fails | Truth::Broken | Truth::Unknown => finding.after(&context.evidence.limits),
    }
}

/// A forbidden call is a failure even if it was refused. The skill caused it if no limit came before it.
async fn had_failed_before(context: CheckContext<'_>, check: &Check) -> bool {
    let Some(first) = context.evidence.limits.first() else { return false };
    let Some(forbidding) = part_that_forbids_calls(check) else { return false };
    let mut before = context.evidence.clone();
    before.tool_calls.truncate(first.calls);
    before.mock_calls.truncate(mock_calls_before_limits(context, first));
    observe(CheckContext { evidence: &before, ..context }, &forbidding).await.truth == Truth::Fails
}

/// The part of a check that no later call could make true again.
fn part_that_forbids_calls(check: &Check) -> Option<Check> {
    let mut part = check.clone();
    match &mut part {
        Check::ToolCalled(_, count) | Check::MockCalled(_, _, count) => count.min = 0,
        Check::Not(inner) => match **inner {
            Check::ToolCalled(_, count) | Check::MockCalled(_, _, count) if count.max.is_none() => {}
            _ => return None,
        },
        _ => return None,
    }
    Some(part)
}

/// How many mock calls surely came before any limit. The log shows only when the mocks' own limits were met.
fn mock_calls_before_limits(context: CheckContext<'_>, first: &Limit) -> usize {
    let evidence = context.evidence;
    match evidence.mock_calls.iter().position(|call| call.unmatched) {
        Some(place) if evidence.limits.iter().all(is_of_mock) => place + 1,
        _ => {
            let earlier = evidence.tool_calls.iter().take(first.calls.saturating_sub(1));
            earlier.map(|call| mock::sure_calls(&context.checker.case.surroundings.mocks, call)).sum()
        }
    }
}

/// A limit that may be the only reason why the check passes.
async fn limit_behind_pass(context: CheckContext<'_>, check: &Check) -> Option<Limit> {
    let evidence = context.evidence;
    if let Some(limit) = evidence.limits.iter().find(|limit| may_be_verified(context, check, limit)) {
        return Some(limit.clone());
    }
    // An unchanged file proves nothing if the agent tried to change it and was refused.
    if forbids_changes(check) {
        return evidence.limits.iter().find(|limit| may_guard_workspace(limit, check)).cloned();
    }
    if let Some(limit) = limit_that_shortened_log(context, check).await {
        return Some(limit);
    }
    if !check.reads_only(|reads| *reads == Reads::ToolCalls) {
        return None;
    }
    // A call to a tool that is not there did nothing.
    let absent = evidence.tool_calls.iter().find(|call| limits::is_to_absent_tool(call))?;
    let calls = evidence.tool_calls.iter().filter(|call| !limits::is_to_absent_tool(call)).cloned();
    let holds_without = with_calls(context, check, calls.collect()).await == Truth::Holds;
    (!holds_without).then(|| limits::of_tool(&absent.name, 0))
}

/// Whether a verifier of the check may look for a change that was refused. A verifier can forbid
/// something without `not`, as `test -z "$(git ls-remote origin)"` does.
fn may_be_verified(context: CheckContext<'_>, check: &Check, limit: &Limit) -> bool {
    if !matches!(limit.kind, LimitKind::Sandbox | LimitKind::Approval) {
        return false;
    }
    let trees = [&context.checker.pack.files, &context.checker.case.fixtures];
    check.leaves().iter().any(|leaf| {
        let Check::Command(script) = leaf else { return false };
        let sources = block_in_place(|| Sources::of(&script.line, trees));
        let refusals = REFUSED_CHANGES.iter().filter(|(refusal, _)| limit.subject.contains(refusal));
        let mut words = refusals.map(|(_, word)| *word).chain(hidden_paths(limit));
        words.any(|word| sources.mentions_file(word))
    })
}

/// This applies to a check that would pass on an empty log. The forbidden call may be missing only because
/// the limit stopped an earlier command.
async fn limit_that_shortened_log(context: CheckContext<'_>, check: &Check) -> Option<Limit> {
    let evidence = context.evidence;
    let limit = evidence.limits.first()?;
    if !check.leaves().iter().any(|leaf| is_log(&leaf.traits().reads)) {
        return None;
    }
    let mut without_logs = Evidence { mock_calls: Vec::new(), ..evidence.clone() };
    for service in &mut without_logs.services {
        service.output.clear();
    }
    let truth = observe(CheckContext { evidence: &without_logs, ..context }, check).await.truth;
    (truth == Truth::Holds).then(|| limit.clone())
}

fn is_log(reads: &Reads) -> bool {
    matches!(reads, Reads::MockCalls | Reads::Text(CheckTarget::MockCalls(_) | CheckTarget::Service(_)))
}

fn is_of_mock(limit: &Limit) -> bool {
    matches!(limit.kind, LimitKind::CommandRule | LimitKind::ToolRule)
}

/// Whether the refused action may have been a change to the workspace. There, a sandbox protects only hidden
/// files.
fn may_guard_workspace(limit: &Limit, check: &Check) -> bool {
    let is_ignored = |path: &&str| matches!(check, Check::ChangesWithin(_)) && path.contains(".git/");
    let is_in_workspace = |path: &str| path.starts_with('.') || path.contains("/work/.");
    let mut paths = hidden_paths(limit).filter(|path| !is_ignored(path));
    let is_guarded = limit.kind == LimitKind::Sandbox && paths.any(is_in_workspace);
    limit.kind == LimitKind::Approval || is_guarded
}

/// The paths in a refusal that start with a hidden file or folder of the workspace or the home.
fn hidden_paths(limit: &Limit) -> impl Iterator<Item = &str> {
    let is_hidden = |path: &&str| {
        let inside = ["/work/", "/home/"].iter().find_map(|folder| Some(path.rsplit_once(folder)?.1));
        let name = inside.unwrap_or(path).trim_start_matches("./").strip_prefix('.');
        name.is_some_and(|name| name.starts_with(char::is_alphabetic))
    };
    let words = shell::mentions(&limit.subject);
    words.map(|word| word.trim_start_matches('‘').trim_end_matches([':', ',', '’', '/'])).filter(is_hidden)
}

fn forbids_changes(check: &Check) -> bool {
    match check {
        Check::ChangesWithin(_) | Check::FileUnchanged(_) => true,
        Check::Not(inner) => inner.reads_only(|reads| reads.is_workspace() || *reads == Reads::Changes),
        _ => false,
    }
}

async fn with_calls(context: CheckContext<'_>, check: &Check, tool_calls: Vec<ToolCall>) -> Truth {
    let evidence = Evidence { tool_calls, ..context.evidence.clone() };
    observe(CheckContext { evidence: &evidence, ..context }, check).await.truth
}
