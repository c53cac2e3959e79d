//! `skillgate rescore`

use super::console::{self, Printing};
use super::signals::Signals;
use super::status::{Status, status_of};
use super::{history, progress};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::runner::{Options, Plan};
use crate::settings::{JudgeRules, Settings};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A run's id, its first characters, or `latest`
    run: String,
    /// An environment variable to pass to the commands of code checks (repeatable)
    #[arg(long, value_name = "NAME")]
    env: Vec<String>,
    #[command(flatten)]
    judge: JudgeRules,
    /// Use only the code checks, and no judge
    #[arg(long, help_heading = "Judge")]
    no_judge: bool,
    /// Ask the judge again, even if its answers are already stored
    #[arg(long, help_heading = "Judge")]
    fresh: bool,
    #[command(flatten)]
    printing: Printing,
    /// Show the provider's full error message when the judge fails
    #[arg(long, short, help_heading = "Output")]
    verbose: bool,
}

impl Args {
    pub async fn run(self, config: &Config) -> Result<Status> {
        let signals = Signals::watch();
        let runs = history::result(&history::store(config)?, &self.run)?.runs;
        let [earlier] = <[_; 1]>::try_from(runs).map_err(|runs| {
            Error::invalid(format!("the last run had {} packs, but rescore works on one pack", runs.len()))
                .hint("give a run id from `skillgate history`, or run `skillgate check`, which reuses the evidence")
        })?;
        let flags = Settings { judge: self.judge, env: self.env, ..Settings::default() };
        let options = Options {
            flags,
            no_judge: self.no_judge,
            fresh: self.fresh,
            verbose: self.verbose,
            ..Options::default()
        };
        let plan = Box::pin(Plan::rescore(config, earlier, options)).await?;
        let library = progress::run(plan, config, self.printing.format(), &signals.cancel).await;
        let printed = console::results(&library, self.printing.format());
        let status = console::status_after(printed, status_of(&library))?;
        Ok(signals.status().unwrap_or(status))
    }
}
