//! What the keys that were not read do to a case's result.

use super::arm::Arm;
use super::obstacles::{Obstacle, ObstacleKind};
use crate::error::Error;
use crate::pack::{Case, Check, TriggerSource};
use crate::record::{Ending, Evidence, Tool, Trigger};

const REWRITE_OR_IGNORE: &str = "if the key tests something, rewrite it as a code check or an assertion; otherwise list it under `ignore_keys`";
const ADD_SHOULD_TRIGGER: &str = "add `should_trigger: true` or `should_trigger: false` to the case";

/// Under `strict_keys`, a case with such a key does not run.
pub fn obstacle(arm: &Arm, case: &Case) -> Option<Obstacle> {
    if case.unread_keys.is_empty() || arm.configured.settings.strict_keys != Some(true) {
        return None;
    }
    let message = format!("skillgate does not read {}, and `strict_keys` is on", quoted(&case.unread_keys));
    Some(Obstacle { kind: ObstacleKind::UnreadKeys, error: Error::invalid(message).hint(REWRITE_OR_IGNORE) })
}

/// Why a trial cannot be scored, if it went against a default that the case's author may not have meant.
///
/// Any key that was not read may have been meant to change the default, so all of them count.
/// `is_foreign` says that the case was written for another tool.
pub fn ambiguous_default(case: &Case, is_foreign: bool, evidence: &Evidence) -> Option<Error> {
    let unknown_checks = case.checks.iter().filter_map(|check| match check {
        Check::Unknown { name, .. } => Some(name),
        _ => None,
    });
    let unread: std::collections::BTreeSet<&String> = case.unread_keys.iter().chain(unknown_checks).collect();
    let may_allow = |what: &str| {
        format!(
            "{what}, which may be what the case wants: skillgate does not read {}",
            quoted(unread.iter().copied())
        )
    };
    if matches!(evidence.ending, Ending::ScriptFailed { .. }) && !case.unread_keys.is_empty() {
        return Some(Error::invalid(may_allow("the script failed")).hint(REWRITE_OR_IGNORE));
    }
    let what = match (&evidence.ending, evidence.trigger, case.should_trigger) {
        (Ending::Finished, Trigger::NotLoaded, true) => "the skill never loaded",
        (Ending::Finished, Trigger::Loaded, false) => "the skill loaded",
        (Ending::Finished, Trigger::Forced, _) => return ambiguous_invocation(case),
        _ => return None,
    };
    match case.trigger_source {
        TriggerSource::Written => None,
        TriggerSource::Default if unread.is_empty() && is_foreign => left_to_another_skill(case, evidence),
        TriggerSource::Default if unread.is_empty() => None,
        TriggerSource::Default => Some(
            Error::invalid(may_allow(what))
                .hint(format!("{ADD_SHOULD_TRIGGER}, or list the key under `ignore_keys`")),
        ),
        TriggerSource::Guess => Some(
            Error::invalid(format!("{what}, and the case does not say whether it should"))
                .hint(ADD_SHOULD_TRIGGER),
        ),
    }
}

/// Other tools give the agent the skill, so their cases can expect it to send the user to another skill.
/// An agent that goes straight to that skill may have done what the case wants.
fn left_to_another_skill(case: &Case, evidence: &Evidence) -> Option<Error> {
    if evidence.trigger != Trigger::NotLoaded {
        return None;
    }
    let skill_calls = evidence.tool_calls.iter().filter(|call| call.tool == Tool::Skill);
    let tried = skill_calls.filter_map(|call| call.target.rsplit([':', '/']).next());
    let mut chosen = evidence.neighbours.iter().map(String::as_str).chain(tried);
    let other = chosen.find(|name| names_skill(case, name))?;
    let message = format!(
        "the agent chose the skill `{other}` instead, which may be what the case wants: the case names that skill"
    );
    let hint = format!("{ADD_SHOULD_TRIGGER}, or use `--activation forced` to test what this skill answers");
    Some(Error::invalid(message).hint(hint))
}

/// Whether what the case expects has the words "NAME skill". The name alone may be an ordinary word.
fn names_skill(case: &Case, name: &str) -> bool {
    case.expected.iter().chain(&case.assertions).any(|text| {
        let pieces = text.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c));
        let words: Vec<&str> = pieces.filter(|piece| !piece.is_empty()).collect();
        words.windows(2).any(|pair| pair == [name, "skill"])
    })
}

/// A negative case is never invoked by name. A trial with a forced skill cannot show that its case was meant
/// to be negative, so only a key whose name is about loading counts here.
fn ambiguous_invocation(case: &Case) -> Option<Error> {
    let is_of_loading = |key: &&String| {
        ["trigger", "activat", "negative"].iter().any(|word| key.to_lowercase().contains(word))
    };
    let key = case.unread_keys.iter().find(is_of_loading)?;
    let message = format!(
        "the skill was invoked by name, but `{key}` may mean that it should not load: skillgate does not read that key"
    );
    let hint = format!("{ADD_SHOULD_TRIGGER}, or list the key under `ignore_keys`");
    (case.trigger_source != TriggerSource::Written).then(|| Error::invalid(message).hint(hint))
}

fn quoted<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use TriggerSource::{Guess, Written};

    #[test]
    fn a_trial_is_not_scored_if_its_case_may_have_meant_the_opposite() {
        let default = TriggerSource::Default;
        for (trigger_source, key, trigger, is_ambiguous) in [
            (default, None, Trigger::NotLoaded, false),
            (default, Some("lane"), Trigger::NotLoaded, true),
            (default, Some("lane"), Trigger::Loaded, false),
            (default, Some("lane"), Trigger::Forced, false),
            (default, Some("Negative"), Trigger::Forced, true),
            (Written, Some("lane"), Trigger::NotLoaded, false),
            (Written, Some("negative"), Trigger::Forced, false),
            (Guess, None, Trigger::NotLoaded, true),
            (Guess, None, Trigger::Loaded, false),
        ] {
            let unread_keys = key.into_iter().map(str::to_owned).collect();
            let case = Case { should_trigger: true, trigger_source, unread_keys, ..Case::default() };
            let error = ambiguous_default(&case, false, &Evidence { trigger, ..Evidence::default() });
            assert_eq!(error.is_some(), is_ambiguous, "{trigger_source:?}, {key:?}, {trigger:?}");
        }
    }
}
