//! Takes a deploy back.

use std::collections::HashSet;
use std::path::Path;

use super::slot::{Receipt, Slot};
use super::{Installation, Request, Target};
use crate::agent::AGENTS;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::{pack, tree};

/// Puts back what the last deploy of a skill replaced. With no pack named, the skill is the one deployed last.
pub fn roll_back(config: &Config, pack: Option<&Path>, request: &Request) -> Result<Vec<Installation>> {
    let mut slots = Vec::new();
    for target in Target::chosen(config, request, &AGENTS) {
        for slot in Slot::all(&target.folder)? {
            slots.extend(slot.receipts()?.pop().map(|receipt| (target.agent, slot, receipt)));
        }
    }
    // The pack may be broken or gone by now, so it is not read.
    let real = pack.and_then(|pack| pack::folder(pack).ok());
    let is_meant = |slot: &Slot, receipt: &Receipt| {
        pack.is_none_or(|pack| pack.ends_with(&slot.skill) || real.as_ref() == Some(&receipt.pack))
    };
    let newest = slots
        .iter()
        .filter(|(_, slot, receipt)| is_meant(slot, receipt))
        .max_by_key(|(.., receipt)| receipt.at);
    let skill = newest.map(|(_, slot, _)| &slot.skill);
    let mut deploys = Vec::new();
    for (target, slot, _) in slots.iter().filter(|(_, slot, _)| Some(&slot.skill) == skill) {
        deploys.push((target, slot, slot.deployed_at()?));
    }
    let last = deploys.iter().filter_map(|(.., at)| *at).max();
    let (mut restored, mut seen) = (Vec::new(), HashSet::new());
    // Two agents may share one folder through a link.
    for (target, slot, _) in
        deploys.into_iter().filter(|(_, slot, at)| *at == last && seen.insert(&slot.path))
    {
        let Some(previous) = slot.previous()? else { continue };
        let receipt = slot.receipts()?.into_iter().rfind(|receipt| receipt.files == previous);
        restored.push(Installation {
            changes: tree::changes(&slot.installed().unwrap_or_default(), &previous),
            kept: if request.dry_run { None } else { slot.roll_back()? },
            skill: slot.skill.clone(),
            target: *target,
            path: slot.path.clone(),
            forced: receipt.as_ref().is_some_and(|receipt| receipt.forced),
            run_id: receipt.and_then(|receipt| receipt.run_id),
            warning: None,
        });
    }
    if restored.is_empty() {
        return Err(Error::invalid("there is no earlier copy to restore")
            .hint("`skillgate deploy --status` lists what is installed; name the folder to go back in with --target or --dest"));
    }
    Ok(restored)
}
