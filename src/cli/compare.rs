//! `skillgate compare`

use std::path::{Path, PathBuf};

use super::console::{self, Printing};
use super::running::{self, Running};
use super::selecting::Cases;
use super::signals::Signals;
use super::status::{GREEN, NOT_SCORED, RED, Status};
use super::{help, history, progress};
use crate::compare::{self, Contender};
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
    /// Run today's cases on the skill at two git refs
    #[command(after_help = help::after(
        "Exits 2 if a case is not scored.",
        &[
            "skillgate compare versions skills/pdf --git main",
            "skillgate compare versions skills --git v1 --git v2 --runs 3",
        ],
    ))]
    Versions {
        /// A pack, or a folder with packs below it; not needed with --run
        #[arg(required_unless_present = "stored")]
        pack: Option<PathBuf>,
        /// The old ref, and then the new one; with one, the new side is the working tree
        #[arg(long = "git", value_name = "REF", required_unless_present = "stored")]
        references: Vec<String>,
        /// The old stored run, and then the new one; nothing is run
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
        /// An arm (two or more); each is measured against the first
        #[arg(long = "arm", value_name = "LABEL:HARNESS[:MODEL]", required = true)]
        contenders: Vec<Contender>,
        #[command(flatten)]
        common: Common,
    },
    /// Print a stored comparison again
    Show {
        /// A comparison's id, the start of one, or `latest`
        #[arg(default_value = "latest")]
        id: String,
        #[command(flatten)]
        printing: Printing,
    },
    /// List the stored comparisons, newest first
    List {
        /// How many to list
        #[arg(long, value_name = "N", default_value_t = 20)]
        limit: u32,
        /// Print one JSON document, whatever the exit code
        #[arg(long)]
        json: bool,
    },
}

#[derive(Debug, clap::Args)]
pub struct Common {
    /// Exit 1 if any case regressed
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
            Command::Versions { stored, common, .. } if !stored.is_empty() => common.stored(config, &stored),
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
                common
                    .run(
                        config,
                        Experiment::Models,
                        compare::models(config, &pack, &contenders)?,
                        &Signals::watch(),
                    )
                    .await
            }
            Command::Show { id, printing } => {
                let missing = || {
                    Error::invalid(format!("there is no comparison `{id}`"))
                        .hint("`skillgate compare list` lists them")
                };
                show(&history::store(config)?.listed_comparison(&id)?.ok_or_else(missing)?, printing.format())
                    .map(|()| GREEN)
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
        let text = console::secrets().mask(&comparison::library::render(&result, format)?).into_owned();
        let shown = if format == Format::Terminal { console::out(&text) } else { console::raw(&text) };
        let mut all = result.comparisons.iter();
        let status = if self.fail_on_regression && all.clone().any(|one| one.count(Movement::Regressed) > 0) {
            RED
        } else if result.error.is_some() || all.any(|one| one.error.is_some()) {
            shown.map(|()| NOT_SCORED)?
        } else {
            shown.map(|()| GREEN)?
        };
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
        // It costs nothing either way, so a dry run differs only in storing nothing.
        let make = if self.running.dry_run {
            |_: &Config, kind, runs: &[_]| compare::of(kind, runs)
        } else {
            compare::conclude
        };
        self.finish(&make(config, Experiment::Runs, &runs)?)
    }

    fn finish(&self, comparison: &Comparison) -> Result<Status> {
        let shown = show(comparison, self.printing.format());
        if self.fail_on_regression && comparison.count(Movement::Regressed) > 0 {
            return Ok(RED);
        }
        shown.map(|()| status_of(comparison))
    }
}

pub fn status_of(comparison: &Comparison) -> Status {
    if comparison.error.is_some() { NOT_SCORED } else { GREEN }
}

pub fn show(comparison: &Comparison, format: Format) -> Result<()> {
    let text = comparison::render(comparison, format)?;
    if format == Format::Terminal { console::out(&text) } else { console::raw(&text) }
}

fn list(config: &Config, limit: u32, json: bool) -> Result<()> {
    let all = Store::existing(&config.state())?
        .map(|store| store.comparisons(limit))
        .transpose()?
        .unwrap_or_default();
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
