//! Turns stored results into text. Nothing here runs anything or prints.

pub mod audit;
mod brief;
pub mod bundle;
pub mod comparison;
pub mod faults;
pub mod forecast;
mod github;
pub mod html;
mod junit;
pub mod lint;
mod markdown;
pub mod mutation;
pub mod replay;
mod sarif;
pub mod screen;
pub mod terminal;
pub mod words;
pub mod workspace;

use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::record::{Library, Run, SCHEMA};
use crate::{gate, text};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Terminal,
    Brief,
    Json,
    Junit,
    Html,
    Markdown,
    Github,
}

pub fn render(library: &Library, format: Format) -> Result<String> {
    Ok(match format {
        Format::Terminal => faults::of_library(library) + &terminal::render(library),
        Format::Brief => brief::render(library),
        Format::Json => library.pack().map_or_else(|| json(library), json)?,
        Format::Junit => junit::render(library)?,
        Format::Html => html::Sheet::of(library)?.framed()?,
        Format::Markdown => markdown::render(library),
        Format::Github => github::render(library),
    })
}

pub fn json(document: &impl Serialize) -> Result<String> {
    let mut bytes = Vec::new();
    write_json(&mut bytes, document).map_err(serde_json::Error::io)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// As it goes, since a large run's text is several times the size of the run.
pub fn write_json(out: impl Write, document: &impl Serialize) -> io::Result<()> {
    let mut out = Inert(BufWriter::new(out));
    serde_json::to_writer_pretty(&mut out, document)?;
    out.write_all(b"\n").and_then(|()| out.flush())
}

/// A CI runner obeys `##[` anywhere in a line. It can only be in a string, where an escape means the
/// same, and serde_json writes such a run of plain characters in one piece.
struct Inert<W>(W);

impl<W: Write> Write for Inert<W> {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        for part in piece.split_inclusive(|byte| *byte == b'[') {
            match part.strip_suffix(b"##[") {
                Some(before) => self.0.write_all(&[before, br"##\u005b"].concat())?,
                None => self.0.write_all(part)?,
            }
        }
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// One pack's run, in the form that every report takes.
pub fn alone(run: Run) -> Library {
    let mut library = Library {
        schema: SCHEMA,
        path: run.pack.clone(),
        shard: run.scope.shard,
        split_digest: run.scope.split_digest.clone(),
        nothing_selected: run.scope.shard.is_some(),
        runs: vec![run],
        ..Library::default()
    };
    gate::conclude_library(&mut library);
    library
}

/// Reads a summary.json, of a pack or of a library.
pub fn read(path: &Path) -> Result<Library> {
    let document = read_json(path)?;
    let read = match document.get("runs") {
        Some(_) => serde_json::from_value(document),
        None => serde_json::from_value(document).map(alone),
    };
    read.map_err(|cause| {
        Error::invalid(format!("{} is not a skillgate result: {cause}", path.display()))
            .hint("give the summary.json from `check --output`, or what `check --json` printed")
    })
}

/// What `compare --json` or `mutate --json` printed, as told by the name of its id. `None` for any other result.
pub fn read_experiment<T: DeserializeOwned>(path: &Path, id: &str) -> Result<Option<T>> {
    let document = read_json(path)?;
    let result = document.get(id).is_some().then(|| serde_json::from_value(document));
    result.transpose().map_err(Error::reading(path))
}

fn read_json(path: &Path) -> Result<Value> {
    let bytes = std::fs::read(path).map_err(Error::reading(path))?;
    let unusable = |cause: String| {
        Error::invalid(format!("{} {cause}", path.display())).hint("give a file just as skillgate wrote it")
    };
    let text = text::decode(&bytes).ok_or_else(|| unusable("is not text".to_owned()))?;
    let document: Value =
        serde_json::from_str(&text).map_err(|cause| unusable(format!("is not JSON: {cause}")))?;
    if document["schema"].as_u64().is_some_and(|schema| schema > SCHEMA.into()) {
        let message = format!("{} was written by a newer skillgate", path.display());
        return Err(Error::invalid(message).hint("upgrade skillgate"));
    }
    Ok(document)
}
