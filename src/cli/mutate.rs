//! `skillgate mutate`

use std::path::PathBuf;

use serde::Serialize;

use super::console::{self, Printing};
use super::running::Running;
use super::selecting::Cases;
use super::signals::Signals;
use super::status::{GREEN, NOT_SCORED, RED, Status};
use super::{help, progress, values};
use crate::config::Config;
use crate::error::Result;
use crate::mutate::{self, MutantSet};
use crate::pack;
use crate::record::{Gate, Mutant, Mutation};
use crate::report::Format;
use crate::report::mutation::{self, terminal};
use crate::runner::{ConfiguredPack, Forecast, Selection};

#[derive(Debug, clap::Args)]
#[command(after_help = help::after(
    "A mutant is a copy of the skill with one small change. Exits 1 below --min-score, and 2 if not scored.",
    &[
        "skillgate mutate skills/pdf --list",
        "skillgate mutate skills/pdf --changed-since main --min-score 0.8",
    ],
))]
pub struct Args {
    /// The pack's folder
    pack: PathBuf,
    /// List the mutants, and run nothing
    #[arg(long, conflicts_with = "dry_run")]
    list: bool,
    /// Exit 1 if the cases catch less than this share of the mutants, such as 0.8
    #[arg(long, value_name = "0..1")]
    #[arg(value_parser = values::within(0.0..=1.0_f64, "it must be from 0 to 1; write 80% as 0.8"))]
    min_score: Option<f64>,
    /// Run at most this many mutants, chosen from every kind
    #[arg(long, value_name = "N", default_value_t = mutate::DEFAULT_MUTANTS)]
    #[arg(value_parser = values::within(1..=mutate::MAX_MUTANTS, "it must be from 1 to 2,000"))]
    max_mutants: u16,
    /// Mutate only what was edited since the merge base with REF
    #[arg(long, value_name = "REF")]
    changed_since: Option<String>,
    #[command(flatten)]
    cases: Cases,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    printing: Printing,
}

#[derive(Serialize)]
struct DryRun<'a> {
    #[serde(flatten)]
    forecast: &'a Forecast,
    mutants: &'a [Mutant],
}

impl Args {
    pub async fn run(self, config: &Config) -> Result<Status> {
        let (format, options) = (self.printing.format(), self.running.options()?);
        mutation::check_format(format)?;
        let selection = Selection { changed_since: self.changed_since, ..self.cases.selection() };
        // Planning reports an unknown case or tag, but there is no plan with --list or without mutants.
        selection.check_names_in([ConfiguredPack::load(config, &pack::folder(&self.pack)?)?].iter())?;
        let mut mutant_set =
            MutantSet::of(config, &self.pack, &selection, &options.flags, self.max_mutants.into()).await?;
        mutant_set.mutation.min_score = self.min_score;
        if self.list {
            let listed = &mutant_set.mutation;
            if format == Format::Json {
                console::json(listed)?;
            } else {
                console::out(&terminal::list(listed))?;
            }
            return Ok(GREEN);
        }
        if mutant_set.mutation.mutants.is_empty() {
            return finish(&mutant_set.mutation, format);
        }
        let signals = Signals::watch();
        let (outline, plan) = Box::pin(mutant_set.plan(config, &selection, options)).await?;
        if self.running.dry_run {
            let forecast = plan.forecast(config)?;
            match format {
                Format::Json => console::json(&DryRun { forecast: &forecast, mutants: &outline.mutants })?,
                _ => console::out(&terminal::dry_run(&outline, &forecast))?,
            }
            // The first pack of the plan is the unchanged skill.
            let cannot_run = forecast.packs.first().is_some_and(|control| control.error.is_some());
            return Ok(if cannot_run { NOT_SCORED } else { GREEN });
        }
        let secrets = plan.secrets().clone();
        let library = progress::run(plan, config, format, &signals.cancel).await;
        let status = finish(&mutate::conclude(config, outline, &library.runs, &secrets)?, format)?;
        Ok(signals.status().unwrap_or(status))
    }
}

/// Prints a result, and gives its exit code.
pub fn finish(result: &Mutation, format: Format) -> Result<Status> {
    let text = mutation::render(result, format)?;
    console::status_after(console::formatted(&text, format), status_of(result))
}

pub fn status_of(result: &Mutation) -> Status {
    match result.gate {
        Some(Gate::Green) => GREEN,
        Some(Gate::Red) => RED,
        None if result.error.is_none() => GREEN,
        Some(Gate::NotScored) | None => NOT_SCORED,
    }
}
