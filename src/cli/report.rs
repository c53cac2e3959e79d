//! `skillgate report`

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clap::ValueEnum;
use clap::builder::PossibleValue;
use serde::de::DeserializeOwned;

use super::status::{Status, status_of};
use super::{compare, console, help, history, mutate};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::files::{self, Access};
use crate::record::{Comparison, Experiment, Library};
use crate::report::workspace::{self, Earlier};
use crate::report::{self, Format};
use crate::store::Store;
use crate::{runner, text};

#[derive(Debug, clap::Args)]
#[command(after_help = help::after(
    "Exits 0 for green, 1 for red, and 2 for not scored.",
    &["skillgate report latest --format html --output report.html", "skillgate report out/1 out/2"],
))]
pub struct Args {
    /// Run ids, `latest`, summary.json files or their folders; or one comparison or mutation
    #[arg(value_name = "RUN|FILE", default_value = "latest")]
    sources: Vec<String>,
    /// Report one shard, even though the other shards are missing
    #[arg(long)]
    partial: bool,
    /// Print the result as JSON, also when the command fails
    #[arg(long, conflicts_with = "format", help_heading = "Output")]
    json: bool,
    /// How to print the result; `workspace` writes a folder for skill-creator, and needs --output
    #[arg(long, value_enum, default_value = "terminal", help_heading = "Output")]
    format: OutputFormat,
    /// Write the report to a file, or the workspace to a folder
    #[arg(long, short, value_name = "PATH", help_heading = "Output")]
    output: Option<PathBuf>,
}

/// The formats that every command prints, and the one that is a folder.
#[derive(Debug, Clone, Copy)]
enum OutputFormat {
    Text(Format),
    Workspace,
}

impl ValueEnum for OutputFormat {
    fn value_variants<'a>() -> &'a [OutputFormat] {
        static ALL: LazyLock<Vec<OutputFormat>> = LazyLock::new(|| {
            Format::value_variants()
                .iter()
                .copied()
                .map(OutputFormat::Text)
                .chain([OutputFormat::Workspace])
                .collect()
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self {
            OutputFormat::Text(format) => format.to_possible_value(),
            OutputFormat::Workspace => Some(PossibleValue::new("workspace")),
        }
    }
}

impl Args {
    pub fn run(self, config: &Config) -> Result<Status> {
        let format = match self.format {
            OutputFormat::Workspace => return self.export(config),
            OutputFormat::Text(_) if self.json => Format::Json,
            OutputFormat::Text(format) => format,
        };
        if let Some(comparison) = self.comparison(config)? {
            match &self.output {
                Some(file) => save(file, &report::comparison::render(&comparison, format)?, format)?,
                None => compare::show(&comparison, format)?,
            }
            return Ok(compare::status_of(&comparison));
        }
        if let Some(mutation) = self.experiment(config, "mutation_id", Store::mutation)? {
            let Some(file) = &self.output else { return mutate::finish(&mutation, format) };
            let saved = save(file, &report::mutation::render(&mutation, format)?, format);
            return console::status_after(saved, mutate::status_of(&mutation));
        }
        let library = self.library(config)?;
        let written = if let Some(file) = &self.output {
            let saved = save(file, &report::render(&library, format)?, format);
            console::err(&report::terminal::verdict(&library));
            saved
        } else {
            console::stored_results(&library, format)
        };
        console::status_after(written, status_of(&library))
    }

    fn library(&self, config: &Config) -> Result<Library> {
        let parts = self.sources.iter().map(|source| load(config, source)).collect::<Result<_>>()?;
        let mut library = runner::merge(parts, self.partial)?;
        // Hints name the sources where a run id would not work: for merged shards, and for a run that is not stored here.
        let is_stored = |id| history::store(config).and_then(|store| store.run(id)).is_ok();
        if self.sources.len() > 1 || library.runs.first().is_some_and(|run| !is_stored(&run.run_id)) {
            let words: Vec<_> = self.sources.iter().map(|source| text::shell_word(source)).collect();
            library.sources = Some(words.join(" "));
        }
        Ok(library)
    }

    fn export(&self, config: &Config) -> Result<Status> {
        let folder = self.output.as_ref().ok_or_else(|| {
            Error::invalid("a workspace is a folder, so --format workspace needs --output")
                .hint("add --output DIR, such as --output my-skill-workspace")
        })?;
        // A run in a file can be exported without the store, with its outputs as the file has them.
        let store = Store::existing(&config.state()).ok().flatten();
        let named = self.comparison(config)?;
        let library = match &named {
            Some(comparison) => runner::merge(vec![new_version(config, comparison)?], false)?,
            None => self.library(config)?,
        };
        if library.runs.is_empty() {
            return Err(Error::invalid("that result has no run to export")
                .hint("report it without --format workspace to see why"));
        }
        let status = named.as_ref().map_or(status_of(&library), compare::status_of);
        let comparison = match (named, &store, library.pack()) {
            (None, Some(store), Some(run)) => {
                store.comparison_ending_in(&run.run_id)?.filter(|found| found.kind == Experiment::Versions)
            }
            (named, ..) => named,
        };
        let earlier = comparison.map(|comparison| {
            let old = store.as_ref().zip(comparison.arms.first());
            Earlier { run: old.and_then(|(store, arm)| store.run(&arm.run_id).ok()), comparison }
        });
        let iterations = workspace::write(&library, earlier.as_ref(), store.as_ref(), folder)?;
        let printed = iterations.iter().try_for_each(|path| console::raw(&format!("{}\n", path.display())));
        console::err(&report::terminal::verdict(&library));
        console::status_after(printed, status)
    }

    fn comparison(&self, config: &Config) -> Result<Option<Comparison>> {
        self.experiment(config, "comparison_id", Store::comparison)
    }

    /// The comparison or the mutation that the one argument names, if it names one.
    fn experiment<T: DeserializeOwned>(
        &self,
        config: &Config,
        id: &str,
        stored: fn(&Store, &str) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let [source] = &self.sources[..] else { return Ok(None) };
        match file(source) {
            Some(path) => report::saved::read_experiment(&path, id),
            None if source == "latest" => Ok(None),
            None => stored(&history::store(config)?, source),
        }
    }
}

/// The run of the new side of a comparison.
fn new_version(config: &Config, comparison: &Comparison) -> Result<Library> {
    match (comparison.kind, &comparison.arms[..]) {
        (Experiment::Versions | Experiment::Runs, [_, new]) => {
            history::store(config)?.run(&new.run_id).map(report::alone)
        }
        _ => Err(Error::invalid("--format workspace can export only a comparison of two versions")
            .hint("give the id of one of the compared runs; `skillgate history` lists them")),
    }
}

fn save(file: &Path, text: &str, format: Format) -> Result<()> {
    let plain = (format == Format::Terminal).then(|| report::screen::plain(text));
    files::write_atomic(file, plain.as_deref().unwrap_or(text).as_bytes(), Access::Shared)
}

/// The file that an argument names, unless it is a run's id.
pub fn file(source: &str) -> Option<PathBuf> {
    let path = Path::new(source);
    let is_file = path.exists() || source.contains(['/', '\\', '.']);
    is_file.then(|| if path.is_dir() { path.join("summary.json") } else { path.to_owned() })
}

fn load(config: &Config, source: &str) -> Result<Library> {
    match file(source) {
        Some(path) => report::saved::read(&path),
        None => history::result(&history::store(config)?, source),
    }
}
