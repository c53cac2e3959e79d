//! `skillgate case suggest` and `skillgate case pin`

use serde_json::json;

use super::authoring::{self, Target};
use super::running::{self, Running};
use super::signals::Signals;
use super::status::{GREEN, NOT_SCORED, Status};
use super::{console, help, progress, values};
use crate::config::Config;
use crate::error::Result;
use crate::report::screen::{self, DIM, PLAIN, Screen};
use crate::report::{faults, suggestions};
use crate::runner::WriterChoice;
use crate::suggest::{MAX_COUNT, Request, Suggester, USUAL_COUNT};
use crate::{files, scaffold, text};

#[derive(Debug, clap::Args)]
#[command(after_help = help::after(
    "Exits 2 if no draft could be added, or if a trial of --prove is not scored.",
    &["skillgate case suggest skills/pdf --prove", "skillgate case suggest skills/pdf --prove --count 0"],
))]
pub struct Suggest {
    #[command(flatten)]
    target: Target,
    /// How many cases to ask for; with 0, --prove runs the earlier drafts
    #[arg(long, value_name = "N", default_value_t = USUAL_COUNT)]
    #[arg(value_parser = values::within(0..=MAX_COUNT, "it must be from 0 to 30"))]
    count: u8,
    /// Run each model-written draft with the skill and without it
    #[arg(long)]
    prove: bool,
    #[command(flatten)]
    writer: WriterChoice,
    #[command(flatten)]
    running: Running,
}

impl Suggest {
    pub async fn run(self, config: &Config) -> Result<Status> {
        let folder = self.target.folder(config)?;
        let request = Request { count: self.count.into(), prove: self.prove, writer: self.writer };
        let suggester = Box::pin(Suggester::new(config, &folder, request, self.running.options()?)).await?;
        if self.running.dry_run {
            return running::writer_forecast(&suggester.forecast(config).await?, self.target.json);
        }
        let signals = Signals::watch();
        if let Some(writer) = suggester.writer() {
            let cases = text::count(self.count.into(), "case");
            console::err(&Screen::default().line(DIM, format!("Asking {writer} for {cases}")).finish());
        }
        let (observer, bar) = progress::start();
        let result = Box::pin(suggester.run(config, observer, &signals.cancel)).await;
        bar.finish_and_clear();
        if self.target.json {
            console::json(&result)?;
        } else {
            console::err(&faults::diagnostics(&result.warnings.iter().collect::<Vec<_>>()));
            console::out(&suggestions::render(&result, &files::shown(&folder)))?;
        }
        Ok(signals.status().unwrap_or(if result.error.is_some() { NOT_SCORED } else { GREEN }))
    }
}

#[derive(Debug, clap::Args)]
pub struct Pin {
    #[command(flatten)]
    target: Target,
    /// The draft to turn into a case that runs (repeatable)
    #[arg(
        long = "id",
        alias = "case",
        value_name = "ID",
        value_delimiter = ',',
        required_unless_present = "all"
    )]
    ids: Vec<String>,
    /// Pin every draft
    #[arg(long, conflicts_with = "ids")]
    all: bool,
}

impl Pin {
    pub fn run(self, config: &Config) -> Result<Status> {
        let ids = if self.all { Vec::new() } else { self.ids };
        let (pinned, saved) = scaffold::pin_cases(&self.target.folder(config)?, &ids)?;
        if self.target.json {
            let document = json!({"pinned": pinned, "files": saved.files, "warnings": saved.warnings});
            return console::json(&document).map(|()| GREEN);
        }
        authoring::warn(&saved);
        let mut screen = Screen::default();
        if pinned.is_empty() {
            screen.line(PLAIN, "there is no draft to pin; nothing changed");
        } else {
            let head = format!("pinned {}: ", text::count(pinned.len(), "case"));
            screen.put(screen::GREEN, head).line(PLAIN, pinned.join(", "));
        }
        console::out(&authoring::written(&mut screen, &saved).finish()).map(|()| GREEN)
    }
}
