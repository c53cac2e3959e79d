//! Installs exactly the files that passed, and can undo that. The rule itself is `gate::clearance`.
//!
//! The store and a report go through the same rule. The store is trusted, because anyone who can write to it
//! can also write to the skills folder.

mod clearance;
mod copies;
mod installation;
mod installing;
mod library;
mod refusal;
mod report;
mod rollback;
mod selector;
mod status;
mod target;
mod warnings;

use std::path::Path;

use crate::config::{Config, Keys};
use crate::error::Result;
use crate::pack;
use crate::runner::ConfiguredPack;
use crate::store::Store;

pub use clearance::Runs;
pub use installation::Clearance;
pub use installing::Deployment;
use installing::Installer;
pub use library::{LibraryDeploy, deploy_library, packs_of_library};
pub use refusal::{Refusal, changes, shortfall};
pub use report::Report;
pub use rollback::{roll_back, roll_back_skill};
pub use status::{SkillStatus, State, status};
use target::Target;
pub use target::{Request, skills_folder};

/// Why the stored runs do not allow this pack to be deployed. `None` if they do.
pub fn refusal(config: &Config, folder: &Path) -> Result<Option<Refusal>> {
    let configured = ConfiguredPack::load(config, folder)?;
    let store = Store::existing(&config.state())?;
    let runs = Runs::stored(store.as_ref());
    runs.refusal(&configured, &runs.decide(&configured, &[])?)
}

pub async fn deploy(
    config: &Config,
    folder: &Path,
    request: &Request,
) -> Result<Result<Vec<Deployment>, Refusal>> {
    let configured = ConfiguredPack::load(config, &pack::folder(folder)?)?;
    let keys = Keys::load(config)?;
    Installer::new(config, &keys, request)?.install(&configured).await
}
