//! Obstacles that follow from how an agent treats the skill.

use super::arm::{Arm, Role, Source};
use super::obstacles::{Obstacle, ObstacleKind};
use crate::agent::{self, TrialInput};
use crate::pack::Case;

/// The trial with the skill. A baseline is useless if this trial cannot be scored.
/// `None` for stored evidence, which already shows what the agent did.
fn with_skill<'a>(arm: &'a Arm, case: &'a Case) -> Option<TrialInput<'a>> {
    if !arm.starts_agent() {
        return None;
    }
    let settings = arm.settings(case);
    Some(TrialInput {
        skill: Some(&arm.configured.pack.skill),
        baseline: false,
        forced: arm.role == Role::Forced || arm.configured.is_forced(case, &settings),
        ..arm.input(case, &settings, 1)
    })
}

pub fn no_matching_file(arm: &Arm, case: &Case) -> Option<Obstacle> {
    let error = agent::no_matching_fixture(arm.harness, &with_skill(arm, case)?)?;
    Some(Obstacle { kind: ObstacleKind::NoMatchingFile, error })
}

pub fn never_offered(arm: &Arm, case: &Case) -> Option<Obstacle> {
    let Source::Agent(agent) = &arm.source else { return None };
    let error = agent.refusal(&with_skill(arm, case)?)?;
    Some(Obstacle { kind: ObstacleKind::NeverOffered, error })
}

pub fn missing_plugin_part(arm: &Arm, case: &Case) -> Option<Obstacle> {
    let error = agent::missing_plugin_part(arm.harness, &with_skill(arm, case)?)?;
    Some(Obstacle { kind: ObstacleKind::MissingPluginPart, error })
}
