//! Deploys every pack of a library that may be deployed.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::installing::Installer;
use super::{Deployment, Refusal, Request};
use crate::config::{Config, Keys};
use crate::error::{Error, Result};
use crate::runner::ConfiguredPack;
use crate::{files, pack};

#[derive(Debug, Default, Serialize)]
pub struct LibraryDeploy {
    pub installations: Vec<Deployment>,
    pub refused: Vec<Refused>,
    /// Packs that have no evals, and so can have no green.
    pub without_evals: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Refused {
    /// Its folder, from the project's root.
    pub pack: String,
    pub red: bool,
    pub error: Error,
}

/// The packs below a folder. `None` if the path names one pack.
pub fn packs_of_library(path: &Path) -> Result<Option<Vec<PathBuf>>> {
    let folder = pack::folder(path)?;
    // The packs inside a pack are its files, so they are not deployed beside it.
    if pack::is_pack(&folder) {
        return Ok(None);
    }
    let found = pack::Target::find(&folder, None)?;
    let is_one_pack = found.folders == [found.root];
    Ok((!is_one_pack).then_some(found.folders))
}

/// An error in one pack does not stop the others from being deployed.
pub async fn deploy_library(
    config: &Config,
    folders: &[PathBuf],
    request: &Request,
) -> Result<LibraryDeploy> {
    if request.force {
        return Err(Error::invalid("--force is for one pack, and this is a library")
            .hint("give the path of one pack"));
    }
    let keys = Keys::load(config)?;
    let mut installer = Installer::new(config, &keys, request)?;
    let (mut done, mut packs) = (LibraryDeploy::default(), Vec::new());
    for folder in folders {
        match ConfiguredPack::load(config, folder) {
            Ok(configured) => packs.push(configured),
            Err(_) if !pack::has_evals(folder) => done.without_evals.push(config.pack_path(folder)),
            Err(error) => done.refused.push(Refused { pack: config.pack_path(folder), red: false, error }),
        }
    }
    for configured in &packs {
        let result = match check_name(configured, &packs) {
            Ok(()) => installer.install(configured).await,
            Err(error) => Err(error),
        };
        match result.unwrap_or_else(|error| Err(Refusal::from(error))) {
            Ok(deployments) => done.installations.extend(deployments),
            Err(Refusal { red, error }) => {
                done.refused.push(Refused { pack: configured.path.clone(), red, error })
            }
        }
    }
    done.refused.sort_by(|a, b| a.pack.cmp(&b.pack));
    Ok(done)
}

/// An error if another pack would be installed in the same place. An exact copy of the pack does no harm.
fn check_name(configured: &ConfiguredPack, all: &[ConfiguredPack]) -> Result<()> {
    let name = &configured.pack.skill.name;
    // Some file systems ignore the case of names.
    for other in all.iter().filter(|other| other.pack.skill.name.eq_ignore_ascii_case(name)) {
        if other.path != configured.path && other.digest()? != configured.digest()? {
            let message = format!("{} is also called `{name}`", files::shown(&other.pack.root));
            return Err(Error::invalid(message).hint("rename one of the two, or deploy one by its own path"));
        }
    }
    Ok(())
}
