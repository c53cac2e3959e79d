//! `skillgate check`

use std::path::{Path, PathBuf};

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
    /// A pack, a folder that contains packs, or an eval file [default: skills]
    path: Option<PathBuf>,
    /// Exit 0 on red and 1 on green, for a pack that is meant to fail
    #[arg(long, conflicts_with = "no_fail_on_threshold")]
    expect_fail: bool,
    #[command(flatten)]
    packs: Packs,
    /// With --against: do not fail because the change removed or rewrote a case
    #[arg(long, requires = "against", help_heading = "Selection")]
    accept_case_changes: bool,
    /// Fail a skill that has no evals; with --against or --changed, only one that changed
    #[arg(long, help_heading = "Selection")]
    require_evals: bool,
    #[command(flatten)]
    running: Running,
    /// Exit 0 even if the verdict is red
    #[arg(long, help_heading = "Repeats")]
    no_fail_on_threshold: bool,
    /// Skip a case's remaining trials when they cannot change its verdict
    #[arg(long, help_heading = "Repeats")]
    early_stop: bool,
    /// Stop at the first red
    #[arg(long, help_heading = "Spending")]
    fail_fast: bool,
    /// Also run each positive case without the skill, and show how much the skill helps
    #[arg(long, conflicts_with = "early_stop", help_heading = "Experiments")]
    baseline: bool,
    /// How much the skill must raise the pass rate, such as 0.2 for 20 points; implies --baseline
    #[arg(long, value_name = "-1..1", allow_negative_numbers = true)]
    #[arg(value_parser = values::within(-1.0..=1.0_f64, "it must be from -1 to 1; write 20 points as 0.2"))]
    #[arg(conflicts_with = "early_stop", help_heading = "Experiments")]
    min_lift: Option<f64>,
    /// Run each failed positive case again with the skill invoked by name, and show what to fix
    #[arg(long, conflicts_with = "fail_fast", help_heading = "Experiments")]
    diagnose: bool,
    /// Also give the agent the other skills in DIR, and show which skill loaded for each prompt
    #[arg(long, value_name = "DIR", help_heading = "Experiments")]
    neighbours: Option<PathBuf>,
    #[command(flatten)]
    printing: Printing,
    /// Also write summary.json, report.html, junit.xml and the trials to this folder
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
        let saved = self.output_folder().map_or(Ok(()), |folder| bundle::write(&library, folder));
        let printed = console::results(&library, format);
        let delivered = printed.and(saved);
        if let Err(error) = &delivered {
            console::err(&faults::error(error));
        }
        if let Some(interrupted) = signals.status() {
            return interrupted;
        }
        let (status, explanation) = self.exit_status(&library);
        if status == GREEN && delivered.is_err() {
            return NOT_SCORED;
        }
        if let Some(explanation) = explanation {
            console::err(&Screen::default().line(PLAIN, explanation).finish());
        }
        status
    }

    /// The exit code, with an explanation if a flag changed it.
    fn exit_status(&self, library: &Library) -> (Status, Option<&'static str>) {
        let status = status_of(library);
        if status == RED && self.expect_fail {
            return (GREEN, Some("The red was expected (--expect-fail), so the exit code is 0."));
        }
        if status == GREEN && self.expect_fail && library.passed {
            return (RED, Some("A red was expected (--expect-fail), so the exit code is 1."));
        }
        if status == RED && self.no_fail_on_threshold {
            let is_not_scored = |run: &Run| run.gate == Gate::NotScored && !library.is_idle(run);
            if library.runs.iter().any(is_not_scored) {
                let explanation = "The red is ignored (--no-fail-on-threshold), but a pack is not scored.";
                return (NOT_SCORED, Some(explanation));
            }
            return (GREEN, Some("The gate is red, but the exit code is 0 (--no-fail-on-threshold)."));
        }
        (status, None)
    }

    /// The folder for the reports. A dry run writes none.
    fn output_folder(&self) -> Option<&Path> {
        if self.running.dry_run { None } else { self.output.as_deref() }
    }

    fn path(&self, config: &Config) -> PathBuf {
        self.path.clone().unwrap_or_else(|| config.default_path())
    }

    async fn plan(&self, signals: &Signals) -> Result<(Config, Plan)> {
        if let Some(folder) = self.output_folder() {
            bundle::prepare(folder)?;
        }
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
        let selection = self.packs.selection();
        let planning = Box::pin(Plan::check(&config, &path, &selection, options));
        let Some(plan) = signals.cancel.run_until_cancelled(planning).await else {
            return Err(Error::new(ErrorKind::Cancelled, "the run was cancelled before it started"));
        };
        Ok((config, plan?))
    }

    /// The result of a run that could not start. Its path decides whether it has a pack's or a library's shape.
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
