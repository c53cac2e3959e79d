//! `skillgate replay`

use super::status::{GREEN, Status};
use super::{console, help, history, report};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::record::Outcome;
use crate::report::replay::Replay;
use crate::runner::check_known;

#[derive(Debug, clap::Args)]
#[command(after_help = help::after(
    "",
    &["skillgate replay --failed", "skillgate replay latest --case long-table --tail 5"],
))]
pub struct Args {
    /// Run ids, `latest`, or files from `check --output`
    #[arg(value_name = "RUN|FILE", default_value = "latest")]
    sources: Vec<String>,
    /// Only this case's trials (repeatable)
    #[arg(long = "case", value_name = "ID")]
    cases: Vec<String>,
    /// Only the trial with this number
    #[arg(long, value_name = "N")]
    trial: Option<u32>,
    /// Only the trials that failed or were not scored
    #[arg(long)]
    failed: bool,
    /// Only the last N tool calls of each trial
    #[arg(long, value_name = "N")]
    tail: Option<usize>,
    /// Print the result as JSON, also when the command fails
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, config: &Config) -> Result<Status> {
        let (mut replays, mut store) = (Vec::new(), None);
        for source in &self.sources {
            if let Some(path) = report::file(source) {
                replays.extend(Replay::read(&path)?);
            } else {
                let store = store.insert(history::store(config)?);
                replays.extend(history::result(store, source)?.runs.iter().flat_map(Replay::all));
            }
        }
        if replays.is_empty() {
            return Err(Error::invalid("that run has no trial to show")
                .hint(format!("run `skillgate report {}` to see why", self.sources.join(" "))));
        }
        check_known("id", &self.cases, &replays.iter().map(|replay| &replay.case))?;
        replays.retain(|Replay { case, trial, .. }| {
            (self.cases.is_empty() || self.cases.contains(case))
                && self.trial.is_none_or(|number| number == trial.number)
                && (!self.failed || matches!(trial.outcome, Outcome::Failed | Outcome::NotScored))
        });
        if let Some(store) = &store {
            for evidence in replays.iter_mut().filter_map(|replay| replay.trial.evidence.as_mut()) {
                if let Some(whole) = store.evidence(&evidence.id)? {
                    *evidence = whole;
                }
            }
        }
        if self.json {
            console::json(&replays)?;
        } else if replays.is_empty() {
            console::out(if self.failed {
                "None of the selected trials failed.\n"
            } else {
                "No trial matches these flags.\n"
            })?;
        } else {
            console::out(&replays.iter().map(|replay| replay.render(self.tail)).collect::<String>())?;
        }
        Ok(GREEN)
    }
}
