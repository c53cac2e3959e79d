//! What a pack's code checks show about the changes that its skill makes.

use super::evals::Evals;
use crate::pack::{Call, Case, Check, Pattern, Skill, ToolKind};
use crate::settings::Effect;

/// Tools that have no [`ToolKind`], and that change nothing by themselves.
const HARMLESS_TOOLS: [&str; 5] = ["ls", "task", "workflow", "todowrite", "askuserquestion"];

/// The first case with a check of one of these kinds, and the key of that kind.
pub fn first_use<'a>(evals: &Evals<'a>, kinds: &[Effect]) -> Option<(&'a Case, &'static str)> {
    evals.cases().find_map(|case| {
        let checks =
            case.all_checks().filter(|check| !matches!(check, Check::Not(_))).flat_map(Check::leaves);
        let mut effects = checks.filter_map(|check| effect(check, &evals.pack.skill));
        effects.find(|(kind, _)| kinds.contains(kind)).map(|(_, key)| (case, key))
    })
}

fn effect(check: &Check, skill: &Skill) -> Option<(Effect, &'static str)> {
    match check {
        Check::ChangesWithin(allowed) if !allowed.is_empty() => {
            Some((Effect::ChangesWithin, "changes_within"))
        }
        Check::ToolCalled(call, count) if count.max != Some(0) && may_write(call, skill) => {
            Some((Effect::ToolCalled, "tool_called"))
        }
        Check::Command(_) => Some((Effect::Command, "command")),
        Check::FileCreated(_) | Check::Output(_) => Some((Effect::FileCreated, "file_created")),
        _ => None,
    }
}

/// Whether the call may change something. The skill's own scripts do not count, because many only read.
fn may_write(call: &Call, skill: &Skill) -> bool {
    let is_own =
        |target: &Pattern| skill.files.iter().any(|(path, _)| target.regex.is_match(path).unwrap_or(false));
    call.tool.as_deref().is_some_and(is_writing_tool) && !call.target.as_ref().is_some_and(is_own)
}

/// A subagent or a workflow may only read, so a call that starts one does not show a change.
fn is_writing_tool(name: &str) -> bool {
    match ToolKind::of(name) {
        Some(ToolKind::Shell | ToolKind::Write) => true,
        Some(ToolKind::Read | ToolKind::Search | ToolKind::Web | ToolKind::Skill | ToolKind::Subagent) => {
            false
        }
        None => !HARMLESS_TOOLS.contains(&&*name.to_lowercase()),
    }
}

/// Whether a check says what must not happen.
pub fn forbids(check: &Check) -> bool {
    match check {
        Check::Not(_) | Check::ChangesWithin(_) | Check::FileUnchanged(_) => true,
        Check::ToolCalled(_, count) | Check::MockCalled(_, _, count) | Check::Matches(_, _, count) => {
            count.max.is_some()
        }
        _ => false,
    }
}
