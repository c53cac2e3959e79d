//! `skillgate tune`

use std::path::PathBuf;

use super::authoring::Target;
use super::running::{self, Running};
use super::selecting::Cases;
use super::signals::Signals;
use super::status::{GREEN, NOT_SCORED, Status};
use super::{console, help, progress, values};
use crate::config::Config;
use crate::error::Result;
use crate::report::tuning;
use crate::runner::{Options, WriterChoice};
use crate::tune::{Request, Tuner};

#[derive(Debug, clap::Args)]
#[command(after_help = help::after(
    "Exits 0 whether or not it finds a better description, and 2 if it is not scored.",
    &["skillgate tune skills/pdf --dry-run", "skillgate tune skills/pdf --runs 3 --write"],
))]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Put the new description into SKILL.md, if it is better than the current one
    #[arg(long)]
    write: bool,
    /// How many descriptions to try
    #[arg(long, value_name = "N", default_value_t = 3)]
    #[arg(value_parser = values::within(1..=10_u8, "it must be from 1 to 10"))]
    candidates: u8,
    /// The random seed for splitting the cases into three groups
    #[arg(long, value_name = "N", default_value_t = 0)]
    split_seed: u64,
    /// Also give the agent the other skills in DIR [default: the folder that contains the pack]
    #[arg(long, value_name = "DIR")]
    neighbours: Option<PathBuf>,
    /// Give the agent no other skill
    #[arg(long, conflicts_with = "neighbours")]
    no_neighbours: bool,
    #[command(flatten)]
    writer: WriterChoice,
    #[command(flatten)]
    cases: Cases,
    #[command(flatten)]
    running: Running,
}

impl Args {
    pub async fn run(self, config: &Config) -> Result<Status> {
        let folder = self.target.folder(config)?;
        let options = Options { neighbours: self.neighbours, ..self.running.options()? };
        let request = Request {
            candidates: self.candidates.into(),
            seed: self.split_seed,
            selection: self.cases.selection(),
            no_neighbours: self.no_neighbours,
            write: self.write,
            writer: self.writer,
        };
        let tuner = Box::pin(Tuner::new(config, &folder, request, options)).await?;
        if self.running.dry_run {
            return running::writer_forecast(&tuner.forecast(config).await?, self.target.json);
        }
        let signals = Signals::watch();
        let (observer, bar) = progress::start();
        let result = Box::pin(tuner.run(config, observer, &signals.cancel)).await;
        bar.finish_and_clear();
        if self.target.json {
            console::json(&result)?;
        } else {
            console::out(&tuning::render(&result))?;
        }
        Ok(signals.status().unwrap_or(if result.error.is_some() { NOT_SCORED } else { GREEN }))
    }
}
