//! What the commands that run trials have in common.

use super::console;
use super::status::{GREEN, NOT_SCORED, Status};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::report::{self, Format, faults};
use crate::runner::{Options, Plan, WriterForecast};
use crate::settings::{Harness, Settings};

#[derive(Debug, clap::Args)]
pub struct Running {
    /// Run the skill's own scripts, with no model and no judge
    #[arg(long)]
    offline: bool,
    /// Run nothing, and show what would be run, reused and spent
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    settings: Settings,
    /// Run the agent, but use only the code checks and no judge
    #[arg(long, help_heading = "Judge")]
    no_judge: bool,
    /// Run and grade every trial again, instead of reusing stored results
    #[arg(long, help_heading = "Spending")]
    fresh: bool,
    /// Keep each trial's workspace, and print its path
    #[arg(long, help_heading = "Agent")]
    keep_workspaces: bool,
    /// Show the provider's full error message when the judge fails
    #[arg(long, short, help_heading = "Output")]
    verbose: bool,
}

impl Running {
    pub fn options(&self) -> Result<Options> {
        let mut flags = self.settings.clone();
        // A flag overrides a variable, so two settings conflict only if both were typed as flags.
        let typed = |flag: &str| std::env::args_os().any(|word| word.to_string_lossy().starts_with(flag));
        if flags.confirm() > 0 && flags.runs() > 1 {
            match (typed("--confirm"), typed("--runs")) {
                (true, false) => flags.runs = None,
                (false, true) => flags.confirm = None,
                _ => {}
            }
        }
        if self.offline {
            let chosen = flags.harness.replace(Harness::Script);
            let names_agent =
                chosen.is_some_and(|harness| ![Harness::Script, Harness::Auto].contains(&harness));
            if names_agent && typed("--harness") {
                return Err(offline_conflict("--harness"));
            }
            if typed("--arm") {
                return Err(offline_conflict("--arm"));
            }
        }
        Ok(Options {
            flags,
            no_judge: self.no_judge || self.offline,
            fresh: self.fresh,
            keep_workspaces: self.keep_workspaces,
            verbose: self.verbose,
            dry_run: self.dry_run,
            ..Options::default()
        })
    }
}

fn offline_conflict(flag: &str) -> Error {
    Error::invalid(format!("--offline runs no agent, so it cannot be used with this {flag}"))
        .hint("to run an agent without a judge, use --no-judge")
}

/// Prints what a plan would do.
pub fn forecast(config: &Config, plan: Plan, format: Format) -> Result<Status> {
    console::err(&console::secrets().mask(&faults::of_library(plan.outline())));
    let unusable = plan.outline().error.is_some();
    let forecast = plan.forecast(config)?;
    match format {
        Format::Json => console::json(&forecast)?,
        _ => console::out(&report::forecast::render(&forecast))?,
    }
    Ok(if unusable || forecast.packs.iter().any(|pack| pack.error.is_some()) { NOT_SCORED } else { GREEN })
}

/// Prints what `case suggest` or `tune` would do.
pub fn writer_forecast(forecast: &WriterForecast, json: bool) -> Result<Status> {
    if json {
        console::json(forecast)?;
    } else {
        console::out(&report::writing::dry_run(forecast))?;
    }
    Ok(GREEN)
}
