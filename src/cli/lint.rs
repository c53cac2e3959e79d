//! `skillgate lint`

use std::path::PathBuf;

use super::status::{GREEN, RED, Status};
use super::{console, help};
use crate::config::Config;
use crate::error::Result;
use crate::lint;
use crate::pack::Target;
use crate::report::lint::{Format, render};
use crate::rule::Group;

#[derive(Debug, clap::Args)]
#[command(after_help = help::after(
    "Exits 1 if it finds an error. `ingest` and `validate` are other names for this command.",
    &["skillgate lint skills/pdf --strict", "skillgate lint . --format sarif"],
))]
pub struct Args {
    /// A pack, a folder that contains packs, or an eval file [default: skills]
    path: Option<PathBuf>,
    /// Review the cases of this eval file instead of the pack's own
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// Exit 1 on warnings too
    #[arg(long)]
    strict: bool,
    /// Only this group of rules (repeatable)
    #[arg(long, value_name = "GROUP", value_delimiter = ',')]
    only: Vec<Group>,
    /// For a library, print each note instead of only counting them
    #[arg(long, help_heading = "Output")]
    notes: bool,
    /// Print the result as JSON, also when the command fails
    #[arg(long, conflicts_with = "format", help_heading = "Output")]
    json: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    format: Format,
}

impl Args {
    pub fn run(self, config: &Config) -> Result<Status> {
        let path = self.path.unwrap_or_else(|| config.default_path());
        let target = Target::find(&path, self.cases.as_deref())?;
        let review = lint::review(config, &target, &self.only, self.strict)?;
        let format = if self.json { Format::Json } else { self.format };
        let report = render(&review, format, self.notes || review.packs.len() == 1)?;
        let print = if format == Format::Terminal { console::out } else { console::raw };
        let printed = print(&console::secrets().mask(&report));
        console::status_after(printed, if review.passed { GREEN } else { RED })
    }
}
