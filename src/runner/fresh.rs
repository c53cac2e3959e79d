//! What a fresh run does to the evidence from before it.

use super::against::{BASE_CONFIRM, BaseArms};
use super::arm::{Arm, Role, Source};
use crate::error::Result;
use crate::store::Store;

/// Keeps all older evidence of these arms from being reused. A fresh run does this before its first
/// trial. If it is interrupted, the next run then reuses its trials and no older ones.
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
        for case in arm.selected_cases() {
            // Such a case gets no new trial, so it keeps its old evidence.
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

/// The maximum number of trials that one case can get in this arm.
fn most_trials(arm: &Arm) -> u32 {
    if matches!(arm.role, Role::Mutant(_)) {
        return 2;
    }
    let settings = arm.pack_settings();
    let most = settings.runs().saturating_add(settings.confirm());
    if arm.role == Role::AtBase { most.max(1 + BASE_CONFIRM) } else { most }
}
