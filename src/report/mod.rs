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
mod markdown_blocks;
pub mod mutation;
pub mod replay;
mod sarif;
pub mod saved;
pub mod screen;
pub mod suggestions;
pub mod terminal;
pub mod tuning;
mod turns;
pub mod words;
pub mod workspace;
pub mod writing;

use std::io::{self, BufWriter, Write};

use serde::Serialize;

use crate::error::Result;
use crate::gate;
use crate::record::{Library, Run, SCHEMA};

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
        Format::Html => html::PageContent::of(library)?.into_document()?,
        Format::Markdown => markdown::render(library),
        Format::Github => github::render(library),
    })
}

pub fn json(document: &impl Serialize) -> Result<String> {
    let mut bytes = Vec::new();
    write_json(&mut bytes, document).map_err(serde_json::Error::io)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Streams the JSON, because the text of a large run needs several times the memory of the run itself.
pub fn write_json(out: impl Write, document: &impl Serialize) -> io::Result<()> {
    let mut out = CiCommandEscaper(BufWriter::new(out));
    serde_json::to_writer_pretty(&mut out, document)?;
    out.write_all(b"\n").and_then(|()| out.flush())
}

/// Escapes text in the JSON that a CI runner would read as a command. serde_json writes consecutive plain
/// characters in one piece, so a command is never split between two writes.
struct CiCommandEscaper<W>(W);

impl<W: Write> Write for CiCommandEscaper<W> {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        // Few pieces contain this byte, and searching for it is much faster than matching the pattern.
        if piece.contains(&b'#') {
            self.0.write_all(crate::text::inert_json(&String::from_utf8_lossy(piece)).as_bytes())?;
        } else {
            self.0.write_all(piece)?;
        }
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Wraps one pack's run in a library, because every report is made from a library.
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
