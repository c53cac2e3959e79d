//! A skill with `paths` is offered to the model only once a file tool has touched a matching file.
//!
//! Until then the model cannot see the description, so a trial says nothing about it.

use walkdir::WalkDir;

use super::{Trace, TrialInput};
use crate::acts::Acts;
use crate::error::Error;
use crate::harness::{Ability, Harness};
use crate::pack::{PathScope, Plugin};
use crate::record::Tool;
use crate::workspace::Workspace;
use crate::{files, text};

/// The skill's `paths`, if the agent obeys them in this trial.
pub fn in_effect<'a>(harness: Harness, trial: &TrialInput<'a>) -> Option<&'a PathScope> {
    // Claude Code ignores the key in a plugin.
    if trial.forced || trial.plugin.is_some() || !harness.has(Ability::HidesSkills) {
        return None;
    }
    trial.skill?.paths.as_ref()
}

/// An error if a positive case has no file that matches `paths`.
/// A case with `setup` is tested after that has run.
pub fn no_matching_fixture(harness: Harness, trial: &TrialInput) -> Option<Error> {
    if !trial.case.setup.is_empty() {
        return None;
    }
    no_matching_file(harness, trial, trial.case.fixtures.iter().map(|(path, _)| path.to_owned()))
}

/// The same for a workspace in which `setup` has run, and no skill is staged yet.
pub fn no_match_after_setup(harness: Harness, trial: &TrialInput, workspace: &Workspace) -> Option<Error> {
    let entries = WalkDir::new(&workspace.path).into_iter().flatten();
    let found = entries.filter(|entry| !entry.file_type().is_dir());
    no_matching_file(harness, trial, found.filter_map(|entry| files::relative(entry.path(), &workspace.path)))
}

fn no_matching_file(
    harness: Harness,
    trial: &TrialInput,
    mut present: impl Iterator<Item = String>,
) -> Option<Error> {
    let scope = in_effect(harness, trial)?;
    let case = trial.case;
    // Writing a new file shows the skill too.
    let mut named =
        case.prompts().flat_map(words).map(|word| word.trim_start_matches('@')).chain(case.output.as_deref());
    if !case.should_trigger
        || named.any(|path| covers(scope, path))
        || present.any(|path| scope.matches(&path))
    {
        return None;
    }
    let message = format!("{}, and this case has no such file", rule(harness, trial, scope));
    Some(Error::invalid(message).hint(advice(harness, trial, "add a matching file under `input.files`")))
}

/// Whether the skill stayed hidden from the model for the whole trial.
pub fn stayed_hidden(scope: &PathScope, trace: &Trace) -> bool {
    // The agent reads a file that the prompt attaches with `@`.
    let mut attached =
        trace.prompts.iter().flat_map(|prompt| words(prompt)).filter_map(|word| word.strip_prefix('@'));
    // A search or a shell command does not count, but a file tool does even if its call fails.
    let file_calls = trace.calls.iter().filter(|call| matches!(call.tool, Tool::Read | Tool::Write));
    let mut touched = file_calls.flat_map(|call| Acts::of(call).list);
    !attached.any(|path| covers(scope, path)) && !touched.any(|act| covers(scope, &act.target))
}

/// The error for a positive case in which the skill stayed hidden.
pub fn never_touched(harness: Harness, trial: &TrialInput, scope: &PathScope) -> Error {
    let message = format!("{}, and it used no such file in this trial", rule(harness, trial, scope));
    Error::invalid(message).hint(advice(harness, trial, "name a matching fixture in the prompt, as `@PATH`"))
}

fn rule(harness: Harness, trial: &TrialInput, scope: &PathScope) -> String {
    format!(
        "{} offers the skill `{}` only after it reads or writes a file that matches `paths` ({})",
        harness.name(),
        trial.pack.skill.name,
        text::one_line(&scope.patterns.join(", "), 200)
    )
}

fn advice(harness: Harness, trial: &TrialInput, first: &str) -> String {
    let mut advice = first.to_owned();
    // A case that only asks for the skill to load is never forced.
    if !trial.case.trigger_only {
        advice.push_str(", or set `activation: forced`");
    }
    if harness.has(Ability::WholePlugins) && Plugin::places_of(&trial.pack.root).is_some() {
        advice.push_str("; if users install its plugin, where `paths` has no effect, set `plugin: true`");
    }
    advice
}

/// A path that leaves the workspace never matches.
fn covers(scope: &PathScope, path: &str) -> bool {
    files::confine(path).is_some_and(|path| !path.is_empty() && scope.matches(&path))
}

/// The words of a prompt, without the punctuation around them.
fn words(prompt: &str) -> impl Iterator<Item = &str> {
    let words = prompt.split(|letter: char| letter.is_whitespace() || "\"'`()[]<>,;:#".contains(letter));
    words.map(|word| word.trim_end_matches(['.', '?', '!']))
}
