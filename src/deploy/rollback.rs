//! Undoes a deploy.

use std::collections::HashSet;
use std::path::Path;

use super::installation::{Installation, Receipt};
use super::selector::Selector;
use super::{Deployment, Request, Target};
use crate::agent::AGENTS;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::harness::Harness;
use crate::record::Time;
use crate::{files, text, tree};

/// A skill in one folder, and the deploy that a rollback would undo there.
struct Deployed {
    target: Option<Harness>,
    installation: Installation,
    to_undo: Receipt,
    /// When it was last deployed, whether or not that changed it.
    latest: Time,
}

/// Puts back what the last deploy of a pack or a library replaced. With none named, that is the last of all.
pub fn roll_back(config: &Config, path: Option<&Path>, request: &Request) -> Result<Vec<Deployment>> {
    let selector = path.map(Selector::new);
    let (selected, others): (Vec<_>, Vec<_>) = deployed(config, request)?.into_iter().partition(|one| {
        selector.as_ref().is_none_or(|selector| selector.selects(&one.installation.skill, &one.to_undo.pack))
    });
    let restored = undo_last_deploy(&selected, request.dry_run)?;
    if !restored.is_empty() {
        return Ok(restored);
    }
    let has_same_name = |one: &&Deployed| {
        selector.as_ref().is_some_and(|selector| selector.is_called(&one.installation.skill))
    };
    if let Some(other) = others.iter().find(has_same_name) {
        let (skill, pack) = (&other.installation.skill, files::shown(&other.to_undo.pack));
        return Err(Error::invalid(format!("the installed {skill} was deployed from another pack, {pack}"))
            .hint(format!(
                "to undo that deploy, run `skillgate deploy {} --rollback`",
                text::shell_word(&pack)
            ))
            .ui_hint("to undo that deploy, choose “Restore…” in its row on the Deploy page"));
    }
    Err(nothing_to_restore())
}

/// Puts back what the last deploy of an installed skill replaced, whichever pack that came from.
pub fn roll_back_skill(config: &Config, skill: &str, request: &Request) -> Result<Vec<Deployment>> {
    let mut selected = deployed(config, request)?;
    selected.retain(|one| one.installation.skill == skill);
    let restored = undo_last_deploy(&selected, request.dry_run)?;
    if restored.is_empty() { Err(nothing_to_restore()) } else { Ok(restored) }
}

fn undo_last_deploy(all: &[Deployed], dry_run: bool) -> Result<Vec<Deployment>> {
    let mut restored = Vec::new();
    for one in of_last_deploy(all) {
        restored.extend(restore(one, dry_run)?);
    }
    Ok(restored)
}

fn nothing_to_restore() -> Error {
    Error::invalid("there is no earlier copy to restore")
        .hint("run `skillgate deploy --status` to see what is installed, and use --target or --dest to choose the folder")
        .ui_hint("the Deploy page lists what is installed")
}

fn deployed(config: &Config, request: &Request) -> Result<Vec<Deployed>> {
    let (mut deployed, mut seen) = (Vec::new(), HashSet::new());
    for target in Target::chosen(config, request, &AGENTS) {
        for installation in Installation::all(&target.folder)? {
            let Some(last) = installation.receipts().pop() else { continue };
            // Two agents may share one folder through a link.
            if seen.insert(installation.path.clone()) {
                let (latest, to_undo) = (last.at, installation.to_undo().unwrap_or(last));
                deployed.push(Deployed { target: target.agent, installation, to_undo, latest });
            }
        }
    }
    Ok(deployed)
}

/// All the skills and folders of one deploy have one time.
fn of_last_deploy(all: &[Deployed]) -> Vec<&Deployed> {
    let latest = all.iter().map(|one| one.latest).max();
    let newest = all.iter().filter(|one| Some(one.latest) == latest);
    let skills: HashSet<&String> = newest.map(|one| &one.installation.skill).collect();
    let of_skills = || all.iter().filter(|one| skills.contains(&one.installation.skill));
    let last = of_skills().map(|one| one.to_undo.at).max();
    of_skills().filter(|one| Some(one.to_undo.at) == last).collect()
}

fn restore(Deployed { target, installation, .. }: &Deployed, dry_run: bool) -> Result<Option<Deployment>> {
    let Some(previous) = installation.previous() else { return Ok(None) };
    let receipt = installation.receipts().into_iter().rfind(|receipt| receipt.files == previous);
    let warning = installation
        .unrecorded_copy()
        .map(|copy| format!("this removes {copy}, and saves it beside the skills folder"));
    Ok(Some(Deployment {
        deployed_at: receipt.as_ref().map(|receipt| receipt.at),
        changes: tree::changes(&installation.installed().unwrap_or_default(), &previous),
        kept: if dry_run { None } else { installation.roll_back()? },
        skill: installation.skill.clone(),
        target: *target,
        path: installation.path.clone(),
        clearance: receipt.map(|receipt| receipt.clearance).unwrap_or_default(),
        warning,
    }))
}
