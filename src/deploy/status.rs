//! Compares the installed skills with their packs.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::clearance::Runs;
use super::installation::{Clearance, Installation, Receipt};
use super::selector::Selector;
use super::{Request, Target};
use crate::agent::AGENTS;
use crate::config::Config;
use crate::error::Result;
use crate::runner::ConfiguredPack;
use crate::settings::Harness;
use crate::store::Store;
use crate::{files, tree};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Current,
    /// Its pack has changed since it was deployed.
    Stale,
    /// It is not what any deploy put there.
    Edited,
    Missing,
    /// skillgate did not install it.
    Unmanaged,
}

#[derive(Debug, Serialize)]
pub struct SkillStatus {
    pub skill: String,
    pub target: Option<Harness>,
    pub path: PathBuf,
    /// The pack that it came from.
    pub pack: Option<PathBuf>,
    pub state: State,
    #[serde(flatten)]
    pub clearance: Clearance,
    pub remarks: Vec<String>,
    /// A rollback has an earlier copy to put back.
    #[serde(skip)]
    pub can_restore: bool,
}

/// The status of all installed skills, or of those of the pack or library at `path`.
pub fn status(config: &Config, path: Option<&Path>, request: &Request) -> Result<Vec<SkillStatus>> {
    let (selector, mut statuses) = (path.map(Selector::new), Vec::new());
    for target in Target::chosen(config, request, &AGENTS) {
        for installation in Installation::all(&target.folder)? {
            statuses.push(status_of(config, &target, installation));
        }
    }
    if let Some(selector) = selector {
        statuses.retain(|SkillStatus { skill, pack, .. }| {
            selector.is_called(skill) || pack.as_ref().is_some_and(|pack| selector.selects(skill, pack))
        });
    }
    Ok(statuses)
}

fn status_of(config: &Config, target: &Target, installation: Installation) -> SkillStatus {
    let (receipts, installed) = (installation.receipts(), installation.installed());
    let own = receipts.iter().rfind(|receipt| Some(&receipt.files) == installed.as_ref());
    let (state, mut remarks) = match (own, receipts.last(), &installed) {
        (Some(own), ..) => {
            compare_with_pack(config, target, own).unwrap_or_else(|error| (State::Stale, vec![error.message]))
        }
        (None, Some(last), Some(installed)) => (State::Edited, tree::changes(&last.files, installed)),
        (None, _, None) => (State::Missing, Vec::new()),
        (None, None, Some(_)) => (State::Unmanaged, Vec::new()),
    };
    for file in installation.damaged_receipts() {
        remarks.push(format!("the receipt {} cannot be read", files::shown(&file)));
    }
    let receipt = own.or(receipts.last());
    SkillStatus {
        can_restore: !receipts.is_empty() && installation.previous().is_some(),
        skill: installation.skill,
        target: target.agent,
        path: installation.path,
        pack: receipt.map(|receipt| receipt.pack.clone()),
        state,
        clearance: receipt.map(|receipt| receipt.clearance.clone()).unwrap_or_default(),
        remarks,
    }
}

fn compare_with_pack(config: &Config, target: &Target, receipt: &Receipt) -> Result<(State, Vec<String>)> {
    let agent = target.reader(config).map(|agent| agent.harness);
    let config = Config { root: receipt.project.clone(), ..config.clone() };
    let configured = ConfiguredPack::load(&config, &receipt.pack)?;
    let changes = tree::changes(&receipt.files, &configured.pack.skill.files.manifest()?);
    if !changes.is_empty() {
        return Ok((State::Stale, changes));
    }
    let store = Store::existing(&config.state())?;
    let decision = Runs::stored(store.as_ref()).decide(&configured, agent.as_slice())?;
    let red = decision.reds.first().map(|red| format!("it is red on {}: {}", red.agent, red.failure()));
    Ok((State::Current, red.into_iter().collect()))
}
