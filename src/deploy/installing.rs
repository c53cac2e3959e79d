//! Deploys packs one by one: applies the rule, finds the folders, and installs.

use std::path::PathBuf;

use serde::Serialize;

use super::clearance::Runs;
use super::copies::Copies;
use super::installation::{Clearance, Installation, Receipt};
use super::refusal::Refusal;
use super::target::{Request, Target};
use super::warnings::{coverage_warnings, plugin_warning};
use crate::agent::Agents;
use crate::config::{Config, Keys};
use crate::error::{Error, Result};
use crate::gate::clearance::Decision;
use crate::harness::{Harness, HarnessKind};
use crate::pack::Pack;
use crate::record::Time;
use crate::runner::ConfiguredPack;
use crate::store::Store;
use crate::{files, tree};

/// What was done in one folder, or what would be done in a dry run.
#[derive(Debug, Serialize)]
pub struct Deployment {
    pub skill: String,
    pub target: Option<Harness>,
    pub path: PathBuf,
    #[serde(flatten)]
    pub clearance: Clearance,
    pub changes: Vec<String>,
    /// Where the copy that it replaced now is.
    pub kept: Option<PathBuf>,
    pub warning: Option<String>,
    /// For a rollback, when the restored copy was deployed. `None` if no deploy put it there.
    #[serde(skip)]
    pub deployed_at: Option<Time>,
}

/// One deploy, of one pack or of several.
pub struct Installer<'a> {
    config: &'a Config,
    request: &'a Request,
    store: Option<Store>,
    agents: Agents<'a>,
    copies: Copies,
    /// One time for all the packs and targets, so that a rollback can tell that they were one deploy.
    at: Time,
}

impl<'a> Installer<'a> {
    pub fn new(config: &'a Config, keys: &'a Keys, request: &'a Request) -> Result<Installer<'a>> {
        Ok(Installer {
            config,
            request,
            store: Store::existing(&config.state())?,
            agents: Agents::new(config, keys),
            copies: Copies::default(),
            at: Time::now(),
        })
    }

    /// The packs below a pack are installed as its files, and its own cases do not test them.
    fn red_pack_inside(&self, configured: &ConfiguredPack, runs: &Runs) -> Result<Option<Refusal>> {
        let root = &configured.pack.root;
        let skill_files =
            configured.pack.skill.files.iter().filter_map(|(path, _)| path.strip_suffix("/SKILL.md"));
        for folder in skill_files {
            // One that does not load, or has no evals, has no red.
            let Ok(inner) = ConfiguredPack::load(self.config, &root.join(folder)) else { continue };
            let decision = runs.decide(&inner, &self.request.receivers(self.config))?;
            if let Some(refusal) = runs.refusal(&inner, &decision)?.filter(|refusal| refusal.red) {
                return Ok(Some(refusal));
            }
        }
        Ok(None)
    }

    pub async fn install(&mut self, configured: &ConfiguredPack) -> Result<Result<Vec<Deployment>, Refusal>> {
        let (config, request, pack) = (self.config, self.request, &configured.pack);
        let runs = Runs { store: self.store.as_ref(), report: request.report.as_ref() };
        let decision = runs.decide(configured, &request.receivers(config))?;
        let refusal = match runs.refusal(configured, &decision)? {
            None => self.red_pack_inside(configured, &runs)?,
            own => own,
        };
        let forced = match refusal {
            Some(refusal) if !request.force => return Ok(Err(refusal)),
            refusal => refusal.map(|refusal| format!("forced, although {}", refusal.error.message)),
        };
        let mut checked_on = decision.greens.iter().chain(&decision.reds).map(|run| run.agent.harness);
        let used = checked_on.next().unwrap_or_default();
        let targets = Target::chosen(config, request, self.available_agent(used).await?.as_slice());
        let installations: Vec<Installation> =
            targets.iter().map(|target| installation_in(target, pack)).collect::<Result<_>>()?;

        let mut deployments = Vec::new();
        for (target, installation) in targets.iter().zip(&installations) {
            let reader = target.reader(config);
            let mut warnings = match &forced {
                Some(forced) => vec![forced.clone()],
                None => coverage_warnings(&decision, reader.map(|agent| agent.harness)),
            };
            warnings.extend(plugin_warning(pack));
            if let Some(agent) = reader {
                warnings.extend(self.copies.warning(config, agent, pack, installation, &installations));
            }
            let clearance = match forced {
                Some(_) => Clearance { forced: true, ..Clearance::default() },
                None => self.clearance(&decision, target),
            };
            let receipt = Receipt {
                at: self.at,
                project: config.root.clone(),
                pack: pack.root.clone(),
                clearance,
                files: pack.skill.files.manifest()?,
            };
            let changes = tree::changes(&installation.installed().unwrap_or_default(), &receipt.files);
            if !changes.is_empty()
                && let Some(copy) = installation.unrecorded_copy()
            {
                warnings.insert(0, format!("this replaces {copy}, which is kept and can be restored"));
            }
            let kept =
                if request.dry_run { None } else { installation.install(&pack.skill.files, &receipt)? };
            deployments.push(Deployment {
                changes,
                deployed_at: None,
                kept,
                skill: pack.skill.name.clone(),
                target: target.agent,
                path: installation.path.clone(),
                clearance: receipt.clearance,
                warning: (!warnings.is_empty()).then(|| warnings.join("; ")),
            });
        }
        Ok(Ok(deployments))
    }

    fn clearance(&self, decision: &Decision, target: &Target) -> Clearance {
        let own = decision.greens.iter().find(|green| Some(green.agent.harness) == target.agent);
        Clearance {
            run_id: own.or(decision.greens.first()).map(|green| green.run_id.clone()),
            forced: false,
            report: self.request.report.iter().flat_map(|report| report.files.clone()).collect(),
        }
    }

    /// The agent that the run used or else any that is signed in.
    async fn available_agent(&mut self, used: Harness) -> Result<Option<Harness>> {
        let told_where = self.request.dest.is_some() || !self.request.agents.is_empty();
        let harness = match used.kind() {
            HarnessKind::Command | HarnessKind::Llm if told_where => return Ok(None),
            HarnessKind::Command | HarnessKind::Llm => {
                let message = format!("the run used the {} harness, which has no skills folder", used.name());
                return Err(Error::invalid(message)
                    .hint("pass --target or --dest")
                    .ui_hint("choose an agent above"));
            }
            HarnessKind::Auto | HarnessKind::Script => self.any_agent().await?,
            HarnessKind::Agent(_) => {
                let falls_back = told_where && self.agents.choose(used).await.is_err();
                if falls_back { self.any_agent().await? } else { self.agents.choose(used).await?.harness }
            }
        };
        Ok(Some(harness))
    }

    /// Any agent that is signed in. If there is none, the error is about the one that the user named.
    async fn any_agent(&mut self) -> Result<Harness> {
        let mut found = self.agents.choose(Harness::Auto).await;
        if found.is_err()
            && let Some(&target) = self.request.agents.first()
        {
            found = self.agents.choose(target).await;
        }
        Ok(found?.harness)
    }
}

fn installation_in(target: &Target, pack: &Pack) -> Result<Installation> {
    let installation = Installation::new(&target.folder, &pack.skill.name)?;
    if installation.path.starts_with(&pack.root) || pack.root.starts_with(&installation.path) {
        let message =
            format!("{} is the pack's own folder, or overlaps it", files::shown(&installation.path));
        return Err(Error::invalid(message).hint("keep the pack outside the folder that it is installed in"));
    }
    Ok(installation)
}
