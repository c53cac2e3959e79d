//! `skillgate judge audit`

use std::path::PathBuf;

use encoding_rs::Encoding;
use indicatif::ProgressBar;

use super::signals::Signals;
use super::status::{GREEN, NOT_SCORED, RED, Status};
use super::{console, help, values};
use crate::agent::Agents;
use crate::audit::{Set, Verdict};
use crate::config::{Config, JudgeRole, Keys, Provider};
use crate::error::{Error, ErrorKind, Result};
use crate::judge::Judge;
use crate::report::audit::{forecast, render};
use crate::report::screen::{DIM, Screen};
use crate::settings::JudgeRules;
use crate::text;

#[derive(Debug, clap::Args)]
#[command(after_help = help::after(
    "Exits 0 if the judge is reliable enough (fit), 1 if it is not (unfit), and 2 if that is unknown.",
    &["skillgate judge audit --dry-run", "skillgate judge audit --labelled verdicts.csv"],
))]
pub struct Args {
    /// Build the right and wrong answers from this pack's cases [default: use the built-in set]
    pack: Option<PathBuf>,
    /// Use your own labels: a CSV, JSON Lines, JSON or YAML file with task, answer, expected and ok
    #[arg(long, visible_alias = "labeled", value_name = "FILE")]
    labelled: Option<PathBuf>,
    /// The encoding of that file, such as windows-1252 [default: from its byte order mark, else UTF-8]
    #[arg(long, requires = "labelled", value_name = "NAME", value_parser = values::encoding)]
    encoding: Option<&'static Encoding>,
    /// Send nothing, and show what would be sent
    #[arg(long)]
    dry_run: bool,
    /// Use at most this many items, half of them right and half wrong
    #[arg(long, value_name = "N", help_heading = "Spending")]
    #[arg(value_parser = values::within(2_u32.., "it must be a whole number from 2 up"))]
    max_items: Option<u32>,
    /// How many items to send at the same time
    #[arg(long, short, env = "SKILLGATE_JOBS", value_name = "N", default_value_t = 4)]
    #[arg(value_parser = values::within(1..=256_u16, "it must be from 1 to 256"), help_heading = "Spending")]
    jobs: u16,
    #[command(flatten)]
    rules: JudgeRules,
    /// Show the provider's full error message when the judge fails
    #[arg(long, short, help_heading = "Output")]
    verbose: bool,
    /// Print the result as JSON, also when the command fails
    #[arg(long, help_heading = "Output")]
    json: bool,
}

impl Args {
    pub async fn run(self, config: &Config, keys: &Keys) -> Result<Status> {
        let mut set =
            Set::load(config, self.pack.as_deref(), self.labelled.as_deref(), self.encoding, &self.rules)
                .await?;
        if let Some(max_items) = self.max_items {
            set.sample(max_items as usize);
        }
        // A dry run needs no key.
        let find = if self.dry_run { Provider::load } else { Provider::selected };
        let judge = match find(config, keys, JudgeRole::First)? {
            Some(first) => {
                let second = find(config, keys, JudgeRole::Second)?;
                Some(Judge::new(first, second, self.verbose, &mut Agents::new(config, keys)).await?)
            }
            None => None,
        };
        let secrets = keys.secrets();
        if self.dry_run {
            let mut plan = set.forecast(judge.as_ref(), &secrets).await;
            secrets.mask_record(&mut plan.notes)?;
            if self.json {
                console::json(&plan)?;
            } else {
                console::out(&forecast(&plan))?;
            }
            return Ok(GREEN);
        }
        let judge = judge.ok_or_else(|| {
            Provider::none_selected().hint("select one with `skillgate judge provider set`")
        })?;
        let start = format!("Asking {} about {}", judge.first.label(), text::count(set.size(), "item"));
        console::err(&Screen::default().line(DIM, start).finish());
        let signals = Signals::watch();
        let bar = ProgressBar::new(set.size() as u64);
        let work = set.audit(judge, secrets, self.jobs.into(), || bar.inc(1));
        let audit = signals.cancel.run_until_cancelled(work).await;
        bar.finish_and_clear();
        let Some(audit) = audit.transpose()? else {
            let status = console::fail(Error::new(ErrorKind::Cancelled, "the audit was interrupted"));
            return Ok(signals.status().unwrap_or(status));
        };
        let printed = if self.json { console::json(&audit) } else { console::out(&render(&audit)) };
        let status = match audit.verdict {
            Verdict::Fit => GREEN,
            Verdict::Unfit => RED,
            Verdict::NotScored => NOT_SCORED,
        };
        console::status_after(printed, status)
    }
}
