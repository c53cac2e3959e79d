//! `skillgate check`

use std::path::PathBuf;

use super::console::{self, Printing};
use super::running::{self, Running};
use super::selecting::Packs;
use super::signals::Signals;
use super::status::{GREEN, NOT_SCORED, RED, Status, status_of};
use super::{help, progress, values};
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Gate, Library, Run};
use crate::report::screen::{PLAIN, Screen};
use crate::report::{self, Format, bundle, faults};
use crate::runner::{Options, Plan};
use crate::{files, pack};

#[derive(Debug, clap::Args)]
#[command(after_help = help::after(
    "Exits 0 for green, 1 for red, and 2 for not scored.",
    &[
        "skillgate check skills/pdf",
        "skillgate check skills/pdf --runs 5 --threshold 0.8",
        "skillgate check --against main --output out",
    ],
))]
pub struct Args {
    /// A pack, a folder with packs below it, or an eval file [default: skills]
    path: Option<PathBuf>,
    /// Exit 0 on red and 1 on green, for a pack that is meant to fail
    #[arg(long, conflicts_with = "no_fail_on_threshold")]
    expect_fail: bool,
    #[command(flatten)]
    packs: Packs,
    /// With --against: do not block on a case that the change removed or rewrote
    #[arg(long, requires = "against", help_heading = "Selection")]
    accept_case_changes: bool,
    /// Fail a skill that has no evals; with --against or --changed, only one that changed
    #[arg(long, help_heading = "Selection")]
    require_evals: bool,
    #[command(flatten)]
    running: Running,
    /// Report a red, but exit 0 on it
    #[arg(long, help_heading = "Repeats")]
    no_fail_on_threshold: bool,
    /// Drop the repeats that cannot change a case's verdict
    #[arg(long, help_heading = "Repeats")]
    early_stop: bool,
    /// Stop at the first red
    #[arg(long, help_heading = "Spending")]
    fail_fast: bool,
    /// Also run each positive case without the skill, and show the lift
    #[arg(long, conflicts_with = "early_stop", help_heading = "Experiments")]
    baseline: bool,
    /// The lift that green needs, such as 0.2 for 20 points; implies --baseline
    #[arg(long, value_name = "-1..1", allow_negative_numbers = true)]
    #[arg(value_parser = values::within(-1.0..=1.0_f64, "it must be from -1 to 1; write 20 points as 0.2"))]
    #[arg(conflicts_with = "early_stop", help_heading = "Experiments")]
    min_lift: Option<f64>,
    /// Run each red positive case again with the skill forced, and say what to mend
    #[arg(long, conflicts_with = "fail_fast", help_heading = "Experiments")]
    diagnose: bool,
    /// Also stage the other skills below DIR, and say which took which prompt
    #[arg(long, value_name = "DIR", help_heading = "Experiments")]
    neighbours: Option<PathBuf>,
    #[command(flatten)]
    printing: Printing,
    /// Also write summary.json, report.html, junit.xml and the trials there
    #[arg(long, short, value_name = "DIR", help_heading = "Output")]
    output: Option<PathBuf>,
}

impl Args {
    pub async fn run(self) -> Status {
        let signals = Signals::watch();
        let format = self.printing.format();
        let library = match self.plan(&signals).await {
            Ok((config, plan)) if self.running.dry_run => {
                return running::forecast(&config, plan, format).unwrap_or_else(console::fail);
            }
            Ok((config, plan)) => progress::run(plan, &config, format, &signals.cancel).await,
            Err(error) => self.refused(error),
        };
        let saved = self
            .output
            .iter()
            .filter(|_| !self.running.dry_run)
            .try_for_each(|folder| bundle::write(&library, folder));
        let delivered = console::results(&library, format)
            .and(saved)
            .inspect_err(|error| console::err(&faults::error(error)));
        let (status, why) = match status_of(&library) {
            RED if self.expect_fail => {
                (GREEN, "The red was expected (--expect-fail), so the exit code is 0.")
            }
            RED if self.no_fail_on_threshold
                && library.runs.iter().any(|run| run.gate == Gate::NotScored && !library.is_idle(run)) =>
            {
                (NOT_SCORED, "The red does not gate (--no-fail-on-threshold), but a pack is not scored.")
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
        self.path.clone().unwrap_or_else(|| config.usual_path())
    }

    async fn plan(&self, signals: &Signals) -> Result<(Config, Plan)> {
        self.output
            .iter()
            .filter(|_| !self.running.dry_run)
            .try_for_each(|folder| bundle::prepare(folder))?;
        let config = Config::find()?;
        let options = Options {
            early_stop: self.early_stop,
            fail_fast: self.fail_fast,
            baseline: self.baseline || self.min_lift.is_some(),
            min_lift: self.min_lift,
            diagnose: self.diagnose,
            accept_case_changes: self.accept_case_changes,
            require_evals: self.require_evals,
            neighbours: self.neighbours.clone(),
            ..self.running.options()?
        };
        let path = self.path(&config);
        let plan = signals
            .cancel
            .run_until_cancelled(Box::pin(Plan::check(&config, &path, &self.packs.selection(), options)))
            .await;
        let plan = plan
            .ok_or_else(|| Error::new(ErrorKind::Cancelled, "the check was cancelled before it started"))??;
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
}
