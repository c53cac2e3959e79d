//! What a pack's checks give away about what its skill does.

use crate::pack::{Case, Check};
use crate::settings::Effect;

/// Tools that change nothing, by our names and by the agents' own.
const HARMLESS: [&str; 9] = ["read", "search", "skill", "web", "grep", "glob", "ls", "websearch", "webfetch"];

/// The first case with a check of one of these kinds, and the key of that kind.
pub fn first_use<'a>(
    mut cases: impl Iterator<Item = &'a Case>,
    kinds: &[Effect],
) -> Option<(&'a Case, &'static str)> {
    cases.find_map(|case| {
        let mut effects = case.checks.iter().flat_map(Check::leaves).filter_map(effect);
        effects.find(|(kind, _)| kinds.contains(kind)).map(|(_, key)| (case, key))
    })
}

fn effect(check: &Check) -> Option<(Effect, &'static str)> {
    match check {
        Check::ChangesWithin(_) => Some((Effect::ChangesWithin, "changes_within")),
        Check::ToolCalled(call, _) if !HARMLESS.contains(&&*call.tool.as_ref()?.to_lowercase()) => {
            Some((Effect::ToolCalled, "tool_called"))
        }
        Check::Command(_) => Some((Effect::Command, "command")),
        Check::FileCreated(_) | Check::Output(_) => Some((Effect::FileCreated, "file_created")),
        _ => None,
    }
}

/// Whether a check says what must not happen.
pub fn forbids(check: &Check) -> bool {
    match check {
        Check::Not(_) | Check::ChangesWithin(_) | Check::FileUnchanged(_) => true,
        Check::ToolCalled(_, count) | Check::Matches(_, _, count) => count.max.is_some(),
        _ => false,
    }
}
