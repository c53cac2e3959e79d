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
    /// Run nothing; say what would be run, reused and spent
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    settings: Settings,
    /// Run the agent, but check by code alone
    #[arg(long, help_heading = "Judge")]
    no_judge: bool,
    /// Reuse no stored evidence and no stored grade
    #[arg(long, help_heading = "Spending")]
    fresh: bool,
    /// Leave each trial's workspace in place, and say where it is
    #[arg(long, help_heading = "Agent")]
    keep_workspaces: bool,
    /// Add the provider's own words to a judge's errors
    #[arg(long, short, help_heading = "Output")]
    verbose: bool,
}

impl Running {
    pub fn options(&self) -> Result<Options> {
        let mut flags = self.settings.clone();
        // A flag outranks the environment, so only what was typed can be at odds with it.
        let typed = |flag: &str| std::env::args_os().any(|word| word.to_string_lossy().starts_with(flag));
        if flags.confirm() > 0 && flags.runs() > 1 {
            match (typed("--confirm"), typed("--runs")) {
                (true, false) => flags.runs = None,
                (false, true) => flags.confirm = None,
                _ => {}
            }
        }
        if self.offline {
            let other = flags
                .harness
                .replace(Harness::Script)
                .is_some_and(|other| ![Harness::Script, Harness::Auto].contains(&other));
            if let Some(flag) = [("--harness", other), ("--arm", true)]
                .into_iter()
                .find_map(|(flag, at_odds)| (at_odds && typed(flag)).then_some(flag))
            {
                return Err(Error::invalid(format!(
                    "--offline runs no agent, so it cannot go with that {flag}"
                ))
                .hint("to run an agent without a judge, use --no-judge"));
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
