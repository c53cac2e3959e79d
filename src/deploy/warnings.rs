//! Warnings about a deploy that is allowed.

use crate::gate::clearance::Decision;
use crate::harness::Harness;
use crate::pack::Pack;

/// Warnings about what the green does not cover.
pub fn coverage_warnings(decision: &Decision, agent: Option<Harness>) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut greens = decision.greens.iter().chain(&decision.other_greens);
    if let Some(agent) = agent
        && greens.all(|green| green.agent.harness != agent)
    {
        let name = agent.name();
        warnings.push(format!(
            "this pack has not been checked on {name}; to check it there, run `skillgate check` with `--harness {name}`"
        ));
    }
    if let Some(red) = decision.other_reds.first() {
        warnings.push(format!(
            "it is red on {}, which its settings do not name: {}",
            red.agent,
            red.failure()
        ));
    }
    warnings
}

/// A warning for a skill that is checked in its plugin, since it is installed by itself.
pub fn plugin_warning(pack: &Pack) -> Option<String> {
    let (skill, plugin) = (&pack.skill.name, pack.plugin.as_ref()?);
    let risk = match plugin.needs_in_words() {
        Some(needs) => format!("{skill} will not work completely outside its plugin, since it uses {needs}"),
        None => format!("{skill} is checked in its plugin, and may not work outside it"),
    };
    Some(format!("{risk}. Only the skill is deployed, so install the plugin `{}` instead", plugin.name))
}
