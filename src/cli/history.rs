//! `skillgate history`

use std::path::Path;

use super::console::{self, Printing};
use super::status::{GREEN, Status};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::record::{self, Library, Time};
use crate::report::screen::{self, BOLD, DIM, PLAIN, Screen};
use crate::store::{self, Heading, Keep, Store};
use crate::text::{self, count};
use crate::{files, gate, pack, report};

#[derive(Debug, clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Only the runs of this pack, by its path or its skill's name
    #[arg(long)]
    pack: Option<String>,
    /// How many runs to list, newest first
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: u32,
    /// Print the result as JSON, also when the command fails
    #[arg(long)]
    json: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Print a stored run again
    Show {
        /// A run's id, its first characters, or `latest`
        run: String,
        #[command(flatten)]
        printing: Printing,
    },
    /// Remove old runs, and the evidence that no other run needs
    Prune(Prune),
}

#[derive(Debug, clap::Args)]
struct Prune {
    /// Keep this many of each pack's newest runs
    #[arg(long, value_name = "N", default_value_t = 20)]
    keep: u32,
    /// Remove only the runs that are older than this many days
    #[arg(long, value_name = "DAYS")]
    older_than: Option<u32>,
    /// Change nothing, and show how much would be removed
    #[arg(long)]
    dry_run: bool,
    /// Print the result as JSON, also when the command fails
    #[arg(long)]
    json: bool,
}

/// The project's store, for a command that needs a run from it.
pub fn store(config: &Config) -> Result<Store> {
    Store::existing(&config.state())?.ok_or_else(|| {
        Error::invalid(format!("no run is stored in {}", files::shown(&config.state())))
            .hint("run `skillgate check` first")
    })
}

/// The run that `id` names. If the last run was of a library, `latest` means all its packs.
pub fn result(store: &Store, id: &str) -> Result<Library> {
    if id == "latest"
        && let Some(mut library) = store.latest_library()?
    {
        gate::conclude_library(&mut library);
        return Ok(library);
    }
    store.run(id).map(report::alone)
}

impl Args {
    pub fn run(self, config: &Config) -> Result<Status> {
        match self.command {
            Some(Command::Show { run, printing }) => {
                console::stored_results(&result(&store(config)?, &run)?, printing.format())?;
            }
            Some(Command::Prune(prune)) => prune.run(config)?,
            None => self.list(config)?,
        }
        Ok(GREEN)
    }

    fn list(&self, config: &Config) -> Result<()> {
        let path = self.pack.as_ref().map(|name| {
            pack::folder(Path::new(name)).map_or(name.clone(), |folder| config.pack_path(&folder))
        });
        let only = path.as_deref().zip(self.pack.as_deref());
        let headings = match Store::existing(&config.state())? {
            Some(store) => store.headings(only, self.limit)?,
            None => Vec::new(),
        };
        if self.json {
            console::json(&headings)
        } else if headings.is_empty() {
            let message = match &self.pack {
                Some(name) => {
                    format!("No runs of `{name}`. `skillgate history` lists the runs of every pack.")
                }
                None => "No runs yet. `skillgate check` makes one.".to_owned(),
            };
            console::out(&Screen::default().line(PLAIN, message).finish())
        } else {
            let titles = ["RUN", "AGE", "GATE", "PACK", "PASSED", "HOW"];
            let mut rows = vec![titles.map(|title| (BOLD, title.to_owned())).to_vec()];
            rows.extend(headings.iter().map(row));
            console::out(&Screen::default().table(0, &rows).finish())
        }
    }
}

fn row(run: &Heading) -> Vec<(anstyle::Style, String)> {
    vec![
        (PLAIN, run.run_id.clone()),
        (DIM, text::duration(record::millis_between(run.started_at, Time::now()))),
        (screen::gate_style(run.gate), run.gate.name().to_owned()),
        (PLAIN, run.pack.clone()),
        (PLAIN, format!("{}/{}{}", run.passed_count, run.task_count, run.flaky())),
        (DIM, run.how()),
    ]
}

impl Prune {
    fn run(&self, config: &Config) -> Result<()> {
        let reusable_since = record::days_ago(config.settings(&config.root)?.0.evidence_days());
        let since = self.older_than.map(|days| record::days_ago(days.into()));
        let pruned =
            store::prune(&config.state(), Keep { newest: self.keep, since, reusable_since }, self.dry_run)?;
        if self.json {
            return console::json(&pruned);
        }
        let verb = if self.dry_run { "Would remove" } else { "Removed" };
        console::out(&format!(
            "{verb} {} and the evidence of {}.\n",
            count(pruned.runs, "run"),
            count(pruned.trials, "trial")
        ))
    }
}
