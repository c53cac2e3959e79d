//! `skillgate report`

use std::path::{Path, PathBuf};

use super::console::{self, Printing};
use super::{Status, compare, history, status_of};
use crate::config::Config;
use crate::error::Result;
use crate::files::{self, Access};
use crate::record::{Comparison, Library};
use crate::report::{self, Format, faults};
use crate::{runner, text};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Run ids, `latest`, summary.json files or the folders that hold them; or one comparison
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
        let format = self.printing.format();
        if let Some(comparison) = self.comparison(config)? {
            match &self.output {
                Some(file) => save(file, &report::comparison::render(&comparison, format)?, format)?,
                None => compare::show(&comparison, format)?,
            }
            return Ok(compare::status_of(&comparison));
        }
        let parts = self.sources.iter().map(|source| load(config, source)).collect::<Result<_>>()?;
        let mut library = runner::merge(parts, self.partial)?;
        // The id of a merged run names only one shard, and that of a run from elsewhere names nothing.
        let is_stored = |id| history::store(config).and_then(|store| store.run(id)).is_ok();
        if self.sources.len() > 1 || library.runs.first().is_some_and(|run| !is_stored(&run.run_id)) {
            library.sources = Some(
                self.sources.iter().map(|source| text::shell_word(source)).collect::<Vec<_>>().join(" "),
            );
        }
        if let Some(file) = &self.output {
            save(file, &report::render(&library, format)?, format)?;
            console::err(&report::terminal::verdict(&library));
        } else {
            show(&library, format)?;
        }
        Ok(status_of(&library))
    }

    /// The comparison that the one argument names, if it names one.
    fn comparison(&self, config: &Config) -> Result<Option<Comparison>> {
        let [source] = &self.sources[..] else { return Ok(None) };
        match file(source) {
            Some(path) => report::comparison::read(&path),
            None if source == "latest" => Ok(None),
            None => history::store(config)?.comparison(source),
        }
    }
}

fn save(file: &Path, text: &str, format: Format) -> Result<()> {
    let plain = (format == Format::Terminal).then(|| report::screen::plain(text));
    files::write_atomic(file, plain.as_deref().unwrap_or(text).as_bytes(), Access::Shared)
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
        None => history::result(&history::store(config)?, source),
    }
}
