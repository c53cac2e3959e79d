//! What a fresh run does to the evidence from before it.

use super::against::BaseArms;
use super::arm::{Arm, Role, Source};
use crate::error::Result;
use crate::store::Store;

/// Keeps all older evidence of these arms from being reused. A fresh run does this before its first
/// trial, so that if it breaks off, the next check goes on with its trials and with none from before.
pub(super) fn stop_reusing_old_evidence(
    store: &Store,
    arms: &[(usize, Arm)],
    base_arms: &[BaseArms],
) -> Result<()> {
    let own = arms.iter().map(|(_, arm)| arm);
    let mut keys = Vec::new();
    for arm in own.chain(base_arms.iter().flat_map(BaseArms::arms)) {
        let Source::Agent(agent) = &arm.source else { continue };
        let salt = arm.salt(store)?;
        for case in (0..arm.cases.len()).map(|task| arm.case(task)) {
            // Such a case gets no trial, so it keeps what it has.
            if arm.obstacle(case).is_some() {
                continue;
            }
            let settings = arm.settings(case);
            for number in 1..=most_trials(arm) {
                keys.extend(agent.key(&arm.input(case, &settings, number), &salt)?);
            }
        }
    }
    store.stop_reusing_keys(&keys)
}

/// Of one case.
fn most_trials(arm: &Arm) -> u32 {
    if matches!(arm.role, Role::Mutant(_)) {
        return 2;
    }
    let settings = arm.flags.clone().or(&arm.configured.settings);
    settings.runs().saturating_add(settings.confirm())
}
