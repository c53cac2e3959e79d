//! `skillgate report`

use std::path::{Path, PathBuf};

use super::console::{self, Printing};
use super::{Status, history, status_of};
use crate::config::Config;
use crate::error::Result;
use crate::files::{self, Access};
use crate::record::Library;
use crate::report::{self, Format, faults};
use crate::runner;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Run ids, `latest`, summary.json files, or the folders that hold them
    #[arg(value_name = "RUN|FILE", default_value = "latest")]
    sources: Vec<String>,
    /// Report one shard by itself, and do not ask for the others
    #[arg(long)]
    partial: bool,
    #[command(flatten)]
    printing: Printing,
    /// Write the report to a file
    #[arg(long, short, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
}

impl Args {
    pub fn run(self, config: &Config) -> Result<Status> {
        let parts = self.sources.iter().map(|source| load(config, source)).collect::<Result<_>>()?;
        let library = runner::merge(parts, self.partial)?;
        let format = self.printing.format();
        if let Some(file) = &self.output {
            let mut text = report::render(&library, format)?;
            if format == Format::Terminal {
                text = report::screen::plain(&text);
            }
            files::write_atomic(file, text.as_bytes(), Access::Shared)?;
            console::err(&report::terminal::verdict(&library));
        } else {
            show(&library, format)?;
        }
        Ok(status_of(&library))
    }
}

pub fn show(library: &Library, format: Format) -> Result<()> {
    if format == Format::Terminal {
        console::err(&faults::of_library(library));
    }
    console::results(library, format)
}

/// The file that an argument names, unless it is a run's id.
pub fn file(source: &str) -> Option<PathBuf> {
    let path = Path::new(source);
    let is_file = path.exists() || source.contains(['/', '\\', '.']);
    is_file.then(|| if path.is_dir() { path.join("summary.json") } else { path.to_owned() })
}

fn load(config: &Config, source: &str) -> Result<Library> {
    match file(source) {
        Some(path) => report::read(&path),
        None => history::store(config)?.run(source).map(report::alone),
    }
}
