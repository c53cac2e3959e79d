//! `skillgate compare`

use std::path::{Path, PathBuf};

use super::console::{self, Printing};
use super::running::{self, Running};
use super::selecting::Cases;
use super::signals::Signals;
use super::status::{GREEN, NOT_SCORED, RED, Status};
use super::{help, history, progress};
use crate::compare::{self, ModelArm};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::record::{self, Comparison, Experiment, Movement, Time};
use crate::report::screen::{DIM, PLAIN, Screen};
use crate::report::{Format, comparison};
use crate::runner::{Plan, Variant};
use crate::store::Store;
use crate::workspace::Scratch;
use crate::{pack, text};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Run the current cases on the skill at two git refs
    #[command(after_help = help::after(
        "Exits 2 if a case is not scored.",
        &[
            "skillgate compare versions skills/pdf --git main",
            "skillgate compare versions skills --git v1 --git v2 --runs 3",
        ],
    ))]
    Versions {
        /// A pack, or a folder that contains packs; not needed with --run
        #[arg(required_unless_present = "stored")]
        pack: Option<PathBuf>,
        /// Give this twice, old ref first; give it once to compare that ref with the working tree
        #[arg(long = "git", value_name = "REF", required_unless_present = "stored")]
        references: Vec<String>,
        /// Compare two stored runs and run nothing; give this twice, old run first
        #[arg(long = "run", value_name = "RUN", conflicts_with_all = ["references", "cases", "tags"])]
        stored: Vec<String>,
        #[command(flatten)]
        common: Common,
    },
    /// Run a pack on several agents or models
    #[command(after_help = help::after(
        "Exits 2 if a case is not scored.",
        &["skillgate compare models skills/pdf --arm small:claude:haiku --arm other:codex"],
    ))]
    Models {
        /// The pack's folder
        pack: PathBuf,
        /// An agent and model to compare (give two or more); each is compared with the first
        #[arg(long = "arm", value_name = "LABEL:HARNESS[:MODEL]", required = true)]
        contenders: Vec<ModelArm>,
        #[command(flatten)]
        common: Common,
    },
    /// Print a stored comparison again
    Show {
        /// A comparison's id, its first characters, or `latest`
        #[arg(default_value = "latest")]
        id: String,
        #[command(flatten)]
        printing: Printing,
    },
    /// List the stored comparisons, newest first
    List {
        /// How many comparisons to list
        #[arg(long, value_name = "N", default_value_t = 20)]
        limit: u32,
        /// Print the result as JSON, also when the command fails
        #[arg(long)]
        json: bool,
    },
}

#[derive(Debug, clap::Args)]
pub struct Common {
    /// Exit 1 if any case got worse
    #[arg(long)]
    fail_on_regression: bool,
    #[command(flatten)]
    cases: Cases,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    printing: Printing,
}

impl Command {
    pub async fn run(self, config: &Config) -> Result<Status> {
        match self {
            Command::Versions { pack, stored, common, .. } if !stored.is_empty() => {
                warn_of_unused_arguments(pack.is_some());
                common.stored(config, &stored)
            }
            Command::Versions { references, .. } if references.len() > 2 => {
                Err(Error::invalid("--git is given more than twice")
                    .hint("give the old ref, and then the new one"))
            }
            Command::Versions { pack, references, common, .. } => {
                let signals = Signals::watch();
                let exports = Scratch::new()?;
                let folder = pack::folder(pack.as_deref().unwrap_or(Path::new(".")))?;
                if !pack::is_pack(&folder) {
                    return Box::pin(common.library(config, &folder, &references, &exports, &signals)).await;
                }
                let variants = compare::versions(config, &folder, &references, &exports).await?;
                common.run(config, Experiment::Versions, variants, &signals).await
            }
            Command::Models { pack, contenders, common } => {
                let variants = compare::models(config, &pack, &contenders)?;
                common.run(config, Experiment::Models, variants, &Signals::watch()).await
            }
            Command::Show { id, printing } => {
                let missing = || {
                    Error::invalid(format!("there is no comparison `{id}`"))
                        .hint("`skillgate compare list` lists them")
                };
                let comparison = history::store(config)?.listed_comparison(&id)?.ok_or_else(missing)?;
                show(&comparison, printing.format()).map(|()| GREEN)
            }
            Command::List { limit, json } => list(config, limit, json).map(|()| GREEN),
        }
    }
}

impl Common {
    async fn run(
        &self,
        config: &Config,
        kind: Experiment,
        variants: Vec<Variant>,
        signals: &Signals,
    ) -> Result<Status> {
        let format = self.printing.format();
        comparison::check_format(format)?;
        let plan =
            Box::pin(Plan::experiment(config, variants, &self.cases.selection(), self.running.options()?))
                .await?;
        if self.running.dry_run {
            return running::forecast(config, plan, format);
        }
        let library = progress::run(plan, config, format, &signals.cancel).await;
        let status = self.finish(&compare::conclude(config, kind, &library.runs)?)?;
        Ok(signals.status().unwrap_or(status))
    }

    async fn library(
        &self,
        config: &Config,
        folder: &Path,
        references: &[String],
        exports: &Path,
        signals: &Signals,
    ) -> Result<Status> {
        let (format, selection) = (self.printing.format(), self.cases.selection());
        comparison::library::check_format(format)?;
        let (variants, mut result) =
            compare::library_versions(config, folder, references, &selection, exports).await?;
        let plan = Box::pin(Plan::experiment(config, variants, &selection, self.running.options()?)).await?;
        if self.running.dry_run {
            let status = running::forecast(config, plan, format)?;
            return result.error.map_or(Ok(status), Err);
        }
        let runs = progress::run(plan, config, format, &signals.cancel).await.runs;
        for sides in runs.chunk_by(|a, b| a.pack == b.pack) {
            result.comparisons.push(compare::conclude(config, Experiment::Versions, sides)?);
        }
        let text = comparison::library::render(&result, format)?;
        let printed = console::formatted(&console::secrets().mask(&text), format);
        let has_regression = result.comparisons.iter().any(|one| one.count(Movement::Regressed) > 0);
        let has_error = result.error.is_some() || result.comparisons.iter().any(|one| one.error.is_some());
        let status = if self.fail_on_regression && has_regression {
            RED
        } else if has_error {
            NOT_SCORED
        } else {
            GREEN
        };
        let status = console::status_after(printed, status)?;
        Ok(signals.status().unwrap_or(status))
    }

    fn stored(&self, config: &Config, ids: &[String]) -> Result<Status> {
        if ids.len() != 2 {
            return Err(
                Error::invalid("--run must be given twice").hint("give the old run, and then the new one")
            );
        }
        let store = history::store(config)?;
        let runs = ids.iter().map(|id| store.run(id)).collect::<Result<Vec<_>>>()?;
        // Comparing stored runs is free, so a dry run does it too, but does not store the result.
        let comparison = if self.running.dry_run {
            compare::of(Experiment::Runs, &runs)?
        } else {
            compare::conclude(config, Experiment::Runs, &runs)?
        };
        self.finish(&comparison)
    }

    fn finish(&self, comparison: &Comparison) -> Result<Status> {
        let shown = show(comparison, self.printing.format());
        let is_red = self.fail_on_regression && comparison.count(Movement::Regressed) > 0;
        console::status_after(shown, if is_red { RED } else { status_of(comparison) })
    }
}

/// With `--run`, the pack and the flags for trials do nothing. Earlier releases accepted them, so they are no error.
fn warn_of_unused_arguments(has_pack: bool) {
    let used = ["--", "--run", "--fail-on-regression", "--dry-run", "--json", "--format"];
    let typed = console::typed_arguments();
    // The value after `=` is left out, because it may hold a key.
    let flags = typed.iter().filter(|word| word.starts_with('-')).filter_map(|word| word.split('=').next());
    let mut unused: Vec<&str> = flags.filter(|flag| !used.contains(flag)).collect();
    if has_pack {
        unused.insert(0, "the pack's folder");
    }
    if !unused.is_empty() {
        console::warn(&format!(
            "--run compares stored runs and runs nothing, so it ignores {}",
            unused.join(", ")
        ));
    }
}

pub fn status_of(comparison: &Comparison) -> Status {
    if comparison.error.is_some() { NOT_SCORED } else { GREEN }
}

pub fn show(comparison: &Comparison, format: Format) -> Result<()> {
    console::formatted(&comparison::render(comparison, format)?, format)
}

fn list(config: &Config, limit: u32, json: bool) -> Result<()> {
    let all = match Store::existing(&config.state())? {
        Some(store) => store.comparisons(limit)?,
        None => Vec::new(),
    };
    if json {
        return console::json(&all);
    } else if all.is_empty() {
        return console::out("No comparisons yet. `skillgate compare versions` makes one.\n");
    }
    let row = |one: &Comparison| {
        let age = text::duration(record::millis_between(one.started_at, Time::now()));
        vec![
            (PLAIN, one.comparison_id.clone()),
            (DIM, age),
            (PLAIN, comparison::words::title(one)),
            (PLAIN, comparison::words::tally(one)),
        ]
    };
    console::out(&Screen::default().table(0, &all.iter().map(row).collect::<Vec<_>>()).finish())
}
