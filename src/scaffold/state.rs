//! The state of each pack, as `list` shows it. Green and red follow the same rule as `deploy`.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::config::Config;
use crate::deploy::{self, Runs};
use crate::error::Result;
use crate::pack::{self, Pack};
use crate::record::{Gate, RunFacts};
use crate::runner::ConfiguredPack;
use crate::store::{Heading, Store};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum GateState {
    /// A full, judged run passed on the current files, so `deploy` installs the pack.
    Green,
    /// A run of the current files failed, and no later run has cleared that failure.
    Red,
    /// The pack is invalid, or its latest run was interrupted, offline, without a judge or partial.
    #[serde(rename = "not scored")]
    NotScored,
    /// It has changed since its latest run.
    Stale,
    #[serde(rename = "never checked")]
    NeverChecked,
}

impl GateState {
    pub fn name(self) -> &'static str {
        match self {
            GateState::Green => "green",
            GateState::Red => "red",
            GateState::NotScored => "not scored",
            GateState::Stale => "stale",
            GateState::NeverChecked => "never checked",
        }
    }
}

/// A pack and its gate state.
#[derive(Debug, Serialize)]
pub struct PackStatus {
    pub skill: String,
    /// Its folder, relative to the project's root.
    pub pack: String,
    #[serde(skip)]
    pub folder: PathBuf,
    /// The number of cases, including drafts.
    pub cases: usize,
    pub state: GateState,
    /// Why, in a few words: "3 of 3 cases passed on claude", "SKILL.md edited".
    pub reason: String,
    /// The run that the state is based on. Its own gate may be green while the state is not.
    pub run: Option<Heading>,
}

/// The state of a pack, or of each pack below a folder.
pub fn pack_statuses(config: &Config, library: &Path) -> Result<Vec<PackStatus>> {
    pack::find_packs(&pack::folder(library)?)?.iter().map(|folder| pack_status(config, folder)).collect()
}

/// An invalid pack is not scored. This fails only if the folder is missing or the store cannot be read.
pub fn pack_status(config: &Config, folder: &Path) -> Result<PackStatus> {
    let folder = pack::folder(folder)?;
    let (skill, cases, (state, reason, run)) = match ConfiguredPack::load(config, &folder) {
        Ok(configured) => (
            configured.pack.skill.name.clone(),
            configured.pack.cases.len(),
            state_from_runs(config, &configured)?,
        ),
        Err(error) => {
            let pack = Pack::read(&folder).ok();
            let untested =
                pack.as_ref().is_some_and(|pack| pack.eval_files.is_empty()) && !pack::has_evals(&folder);
            let (state, reason) = if untested {
                (GateState::NeverChecked, "it has no cases".to_owned())
            } else {
                (GateState::NotScored, error.message)
            };
            let (skill, cases) =
                pack.map_or((pack::folder_name(&folder), 0), |pack| (pack.skill.name, pack.cases.len()));
            (skill, cases, (state, reason, None))
        }
    };
    Ok(PackStatus { skill, pack: config.pack_path(&folder), folder, cases, state, reason, run })
}

fn state_from_runs(
    config: &Config,
    configured: &ConfiguredPack,
) -> Result<(GateState, String, Option<Heading>)> {
    let never = (GateState::NeverChecked, String::new(), None);
    let Some(store) = Store::existing(&config.state())? else { return Ok(never) };
    let decision = Runs::stored(Some(&store)).decide(configured, &[])?;
    if let Some(red) = decision.reds.first() {
        let heading = store.heading(&red.run_id)?;
        let greens = decision.greens.iter().filter(|green| green.agent != red.agent);
        let reason = reason(red, heading.as_ref(), greens);
        return Ok((GateState::Red, reason, heading));
    }
    if let Some(green) = decision.greens.first() {
        let heading = store.heading(&green.run_id)?;
        let reason = reason(green, heading.as_ref(), decision.other_reds.iter().take(1));
        return Ok((GateState::Green, reason, heading));
    }
    let Some(heading) = store.checks(&configured.path, 1)?.pop() else { return Ok(never) };
    let run = store.run(&heading.run_id)?;
    if let Some(changes) = deploy::changes(&run, configured)? {
        return Ok((GateState::Stale, changes, Some(heading)));
    }
    let shortfall = deploy::shortfall(&run, configured).unwrap_or_default();
    let reason = match (run.gate, &run.error) {
        (Gate::NotScored, Some(error)) => error.message.clone(),
        (Gate::NotScored, None) => format!("its latest run {shortfall}"),
        (Gate::Green, _) => format!("its latest run passed, but {shortfall}"),
        (Gate::Red, _) => format!("its latest run failed, and {shortfall}"),
    };
    Ok((GateState::NotScored, reason, Some(heading)))
}

/// A summary such as "3 of 3 passed on claude; red on codex".
fn reason<'a>(
    run: &RunFacts,
    heading: Option<&Heading>,
    others: impl Iterator<Item = &'a RunFacts>,
) -> String {
    let result = match heading {
        Some(heading) => format!("{} of {} passed", heading.passed_count, heading.task_count),
        None => run.gate.name().to_owned(),
    };
    let mut parts = vec![format!("{result} on {}", run.agent)];
    if heading.is_some_and(|heading| heading.uncalibrated) {
        parts.push("uncalibrated judge".to_owned());
    }
    parts.extend(others.map(|other| format!("{} on {}", other.gate.name(), other.agent)));
    parts.join("; ")
}
