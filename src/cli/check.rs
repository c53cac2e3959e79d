//! `skillgate check`

use std::path::PathBuf;

use super::console::{self, Printing};
use super::signals::Signals;
use super::{GREEN, NOT_SCORED, RED, Status, progress, status_of};
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Library, Run};
use crate::report::screen::{PLAIN, Screen};
use crate::report::{self, Format, bundle, faults};
use crate::runner::{Options, Plan, Selection};
use crate::settings::{Harness, Settings};
use crate::{files, pack};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A pack, or a folder with packs below it [default: skills]
    path: Option<PathBuf>,
    /// Run the skill's own scripts, with no model and no judge
    #[arg(long)]
    offline: bool,
    /// Run nothing; say what would be run, reused and spent
    #[arg(long)]
    dry_run: bool,
    /// Exit 0 on red and 1 on green, for a pack that is meant to fail
    #[arg(long, conflicts_with = "no_fail_on_threshold")]
    expect_fail: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    settings: Settings,
    /// Run the agent, but check by code alone
    #[arg(long, help_heading = "Judge")]
    no_judge: bool,
    /// Report a red, but exit 0 on it
    #[arg(long, help_heading = "Repeats")]
    no_fail_on_threshold: bool,
    /// Drop the repeats that cannot change a case's verdict
    #[arg(long, help_heading = "Repeats")]
    early_stop: bool,
    /// Stop at the first red
    #[arg(long, help_heading = "Spending")]
    fail_fast: bool,
    /// Reuse no stored evidence and no stored grade
    #[arg(long, help_heading = "Spending")]
    fresh: bool,
    /// Leave each trial's workspace in place, and say where it is
    #[arg(long, help_heading = "Agent")]
    keep_workspaces: bool,
    #[command(flatten)]
    printing: Printing,
    /// Also write summary.json, report.html, junit.xml, events.jsonl, metrics.json and replays/ there
    #[arg(long, short, value_name = "DIR", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Add the provider's own words to a judge's errors
    #[arg(long, short, help_heading = "Output")]
    verbose: bool,
}

impl Args {
    pub async fn run(self) -> Status {
        let signals = Signals::watch();
        let format = self.printing.format();
        let library = match self.plan(&signals).await {
            Ok((config, plan)) if self.dry_run => {
                return self.forecast(&config, plan).unwrap_or_else(console::fail);
            }
            Ok((config, plan)) => progress::run(plan, &config, format, &signals.cancel).await,
            Err(error) => self.refused(error),
        };
        let saved = self
            .output
            .iter()
            .filter(|_| !self.dry_run)
            .try_for_each(|folder| bundle::write(&library, folder));
        let delivered = console::results(&library, format)
            .and(saved)
            .inspect_err(|error| console::err(&faults::error(error)));
        let (status, why) = match status_of(&library) {
            RED if self.expect_fail => {
                (GREEN, "The red was expected (--expect-fail), so the exit code is 0.")
            }
            RED if self.no_fail_on_threshold => {
                (GREEN, "The gate is red, but the exit code is 0 (--no-fail-on-threshold).")
            }
            GREEN if self.expect_fail && library.passed => {
                (RED, "A red was expected (--expect-fail), so the exit code is 1.")
            }
            status => (status, ""),
        };
        if let Some(status) =
            signals.status().or((status == GREEN && delivered.is_err()).then_some(NOT_SCORED))
        {
            return status;
        }
        if !why.is_empty() {
            console::err(&Screen::default().line(PLAIN, why).finish());
        }
        status
    }

    fn path(&self, config: &Config) -> PathBuf {
        let usual = ["SKILL.md", "skills"].into_iter().map(PathBuf::from).find(|path| path.exists());
        self.path.clone().or(usual).unwrap_or_else(|| config.root.join("skills"))
    }

    async fn plan(&self, signals: &Signals) -> Result<(Config, Plan)> {
        self.output.iter().filter(|_| !self.dry_run).try_for_each(|folder| bundle::prepare(folder))?;
        let config = Config::find()?;
        let mut flags = self.settings.clone();
        if self.offline {
            // A flag outranks the environment, so only a harness that was typed is at odds with it.
            let typed = std::env::args_os().any(|word| word.to_string_lossy().starts_with("--harness"));
            if let Some(other) = flags
                .harness
                .replace(Harness::Script)
                .filter(|other| typed && ![Harness::Script, Harness::Auto].contains(other))
            {
                return Err(Error::invalid(format!(
                    "--offline runs no agent, so it cannot go with --harness {}",
                    other.name()
                ))
                .hint("to run that agent without a judge, use --no-judge"));
            }
        }
        let options = Options {
            flags,
            no_judge: self.no_judge || self.offline,
            fresh: self.fresh,
            early_stop: self.early_stop,
            fail_fast: self.fail_fast,
            keep_workspaces: self.keep_workspaces,
            verbose: self.verbose,
            dry_run: self.dry_run,
        };
        let path = self.path(&config);
        let plan = signals
            .cancel
            .run_until_cancelled(Box::pin(Plan::check(&config, &path, &self.selection, options)))
            .await;
        let plan = plan.ok_or_else(|| {
            Error::new(ErrorKind::Cancelled, "the check was interrupted before it started")
        })??;
        Ok((config, plan))
    }

    /// The document of a check that could not start, in the shape that its path would have given.
    fn refused(&self, mut error: Error) -> Library {
        let _ = console::secrets().mask_record(&mut error);
        if self.printing.format() != Format::Brief {
            console::err(&faults::error(&error));
        }
        let path = Config::find().map(|config| self.path(&config)).unwrap_or_default();
        match pack::folder(&path) {
            Ok(folder) if !pack::is_pack(&folder) => {
                Library { path: files::shown(&folder), ..Library::refused(error) }
            }
            found => {
                let folder = found.unwrap_or(path);
                report::alone(Run::refused(&pack::folder_name(&folder), &files::shown(&folder), error))
            }
        }
    }

    fn forecast(&self, config: &Config, plan: Plan) -> Result<Status> {
        console::err(&console::secrets().mask(&faults::of_library(plan.outline())));
        let unusable = plan.outline().error.is_some();
        let forecast = plan.forecast(config)?;
        match self.printing.format() {
            Format::Json => console::json(&forecast)?,
            _ => console::out(&report::forecast::render(&forecast))?,
        }
        Ok(if unusable || forecast.packs.iter().any(|pack| pack.error.is_some()) {
            NOT_SCORED
        } else {
            GREEN
        })
    }
}
