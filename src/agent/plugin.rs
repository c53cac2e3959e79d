//! Which parts of a plugin each harness supports, and how the skills of a plugin are named.

use super::{Adapter, Trace, TrialInput};
use crate::error::Error;
use crate::harness::{self, Ability, Harness, HarnessKind};
use crate::pack::{Need, Pack, Plugin};
use crate::record::Tool;

/// The pack's plugin, if this harness can load it. If not, the skill is staged by itself.
pub fn staged_plugin(harness: Harness, pack: &Pack) -> Option<&Plugin> {
    let plugin = pack.plugin.as_deref()?;
    let ability = if plugin.folder.is_empty() { Ability::WholePlugins } else { Ability::Plugins };
    let can_load = match harness.kind() {
        HarnessKind::Agent(_) => harness.has(ability),
        HarnessKind::Llm => false,
        // The user's own program is told where it is.
        // The harness is still `Auto` only in a dry run with no agent.
        HarnessKind::Command | HarnessKind::Script | HarnessKind::Auto => true,
    };
    can_load.then_some(plugin)
}

/// An error if the skill needs a part of its plugin that the trial does not have.
/// Trigger cases need no such part.
pub fn missing_plugin_part(harness: Harness, trial: &TrialInput) -> Option<Error> {
    let plugin = trial.pack.plugin.as_deref()?;
    if !trial.case.should_trigger || trial.case.trigger_only {
        return None;
    }
    let cannot_give = |what: String| {
        let message =
            format!("the skill needs {what} `{}`, which {} cannot provide", plugin.name, harness.name());
        let able = harness::names_with(Ability::WholePlugins);
        Error::invalid(message).hint(format!(
            "use --harness {able}, or set `plugin: false` to test the skill without its plugin"
        ))
    };
    if trial.plugin.is_none() {
        let needs = plugin.needs_in_words().map(|needs| format!("{needs} from "));
        return Some(cannot_give(format!("{}its plugin", needs.unwrap_or_default())));
    }
    // What the user's own program does with the plugin is not known.
    harness.description()?;
    plugin.needs.iter().find_map(|need| match need {
        Need::Variable(_) | Need::Agent(_) | Need::Command(_) | Need::Program(_) => {
            (!harness.has(Ability::WholePlugins)).then(|| cannot_give(format!("{need} from its plugin")))
        }
        Need::Server(name) => {
            let is_given = plugin.servers.is_some() || trial.case.surroundings.mocks.servers.contains_key(name);
            (!is_given).then(|| {
                Error::invalid(format!("the skill uses {need} of its plugin, which a trial does not start"))
                    .hint("mock it under `mocks.mcp`, or set `plugin_servers: true` to run it outside the sandbox")
            })
        }
        Need::Skill(_) | Need::File(_) => None,
    })
}

/// The name by which a prompt invokes the skill under test.
pub fn full_name(trial: &TrialInput) -> String {
    let name = &trial.pack.skill.name;
    trial.plugin.map_or_else(|| name.clone(), |plugin| format!("{}:{name}", plugin.name))
}

/// Whether one of these prompts invokes a skill that is staged in this trial.
pub fn is_invoked(
    adapter: &dyn Adapter,
    trial: &TrialInput,
    prompts: &[impl AsRef<str>],
    skill: &str,
) -> bool {
    let is_invoked_as =
        |name: &str| prompts.iter().any(|prompt| adapter.is_invoked_by(prompt.as_ref(), name));
    let Some(plugin) = trial.plugin else { return is_invoked_as(skill) };
    let is_in_plugin = plugin.plain_name(skill, &trial.pack.skill).is_some();
    if !is_in_plugin {
        return is_invoked_as(skill);
    }
    is_invoked_as(skill) || is_invoked_as(&format!("{}:{skill}", plugin.name))
}

/// Removes the plugin's prefix from the names of its skills, so that checks mean the same in a plugin
/// and outside one.
/// The calls before `from` have been renamed already.
pub fn use_plain_names(trial: &TrialInput, trace: &mut Trace, from: usize) {
    let Some(plugin) = trial.plugin else { return };
    let skill_calls = trace.calls.iter_mut().skip(from).filter(|call| call.tool == Tool::Skill);
    for name in skill_calls.map(|call| &mut call.target).chain(trace.listed.iter_mut().flatten()) {
        if let Some(plain) = plugin.plain_name(name, &trial.pack.skill) {
            plain.clone_into(name);
        }
    }
}
