//! Plans trials, runs them through one pool, and turns them into runs.

mod against;
mod arm;
mod assess;
mod changed_skills;
mod command_lines;
mod conditions;
mod configured_pack;
mod conversation;
mod earlier_runs;
mod experiment;
mod forecast;
mod fresh;
mod gather;
mod mutants;
mod neighbours;
mod obstacles;
mod pack_digest;
mod plan;
mod rescore;
mod reuse;
mod schedule;
mod selection;
mod services;
mod shards;
mod simulated_user;
mod skill_obstacles;
mod surroundings;
mod totals;
mod trial;
mod unread_keys;
mod writer;

use std::sync::{Arc, OnceLock};

use tokio_util::sync::CancellationToken;

use crate::agent::SelfTests;
use crate::error::{Error, Result};
use crate::judge::Judge;
use crate::record::Event;
use crate::secrets::Secrets;
use crate::store::Store;
use crate::workspace::PackCopies;

pub use arm::skip_cause;
pub use configured_pack::ConfiguredPack;
pub use experiment::Variant;
pub use forecast::{
    CaseForecast, FALSE_RED_LIMIT, Forecast, POOR_RELIABILITY, PackForecast, RELIABILITY, Suggestion,
};
pub use mutants::MutantSkill;
pub use plan::{Options, Plan};
pub use selection::{Selection, check_known};
pub use shards::merge;
pub use totals::Totals;
pub use writer::{Writer, WriterChoice, WriterForecast, WriterTask};

pub type Observer = Arc<dyn Fn(Event<'_>) + Send + Sync>;

/// What the trials of a plan share.
struct RunContext {
    judge: Option<Judge>,
    store: Option<Store>,
    /// The first failure to use the store. It is reported, and never changes a verdict.
    store_error: OnceLock<Error>,
    secrets: Secrets,
    packs: PackCopies,
    self_tests: SelfTests,
    options: Options,
    /// Cancels the trials that are running.
    halt: CancellationToken,
    observer: Observer,
}

impl RunContext {
    /// Uses the store if there is one. An error is kept in `store_error`, and gives `None`.
    fn stored<T>(&self, work: impl FnOnce(&Store) -> Result<T>) -> Option<T> {
        match work(self.store.as_ref()?) {
            Ok(value) => Some(value),
            Err(error) => {
                let _ = self.store_error.set(error);
                None
            }
        }
    }
}
