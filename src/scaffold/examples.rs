//! The packs that are built into the binary.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::Path;

use include_dir::{Dir, DirEntry, include_dir};
use serde::Serialize;

use super::staging::Staging;
use super::values::items;
use crate::diagnostic::Source;
use crate::error::{Error, Result};
use crate::pack::{CASE_FILES, Pack};
use crate::text::near_miss;
use crate::yaml;

/// Holds the name of the example that a pack was installed from. skillgate-ai writes it too.
pub const MARKER: &str = "evals/.skillgate-example";

static FOLDERS: [Dir; 2] =
    [include_dir!("$CARGO_MANIFEST_DIR/examples"), include_dir!("$CARGO_MANIFEST_DIR/skills")];

#[derive(Debug, Serialize)]
pub struct Example {
    pub name: &'static str,
    /// `examples install` installs it when no name is given.
    pub default: bool,
    /// `--offline` can check it.
    pub offline: bool,
    pub summary: &'static str,
}

const fn example(name: &'static str, default: bool, offline: bool, summary: &'static str) -> Example {
    Example { name, default, offline, summary }
}

pub const EXAMPLES: [Example; 13] = [
    example("json-response", true, true, "Turns nested JSON or CSV into flat JSON"),
    example("json-response-sabotaged", true, true, "The same skill, broken: shows a red"),
    example("readme-writer", true, false, "Writes a README from a project's files"),
    example("log-summarizer", true, true, "Summarizes the errors in a log"),
    example("sql-writer", true, false, "Answers questions in SQL, and refuses to delete"),
    example("receipt-extractor", true, true, "Reads a receipt into JSON"),
    example("pdf", false, true, "Makes a PDF from text or Markdown"),
    example("pdf-sabotaged", false, true, "The same skill, broken: shows a red"),
    example("flaky-sampler", false, true, "Passes or fails by seed: try --runs 10"),
    example("cited-answers", false, true, "Answers from notes, citing a line for each claim"),
    example("releaser", false, true, "Asks before it publishes: shows turns and a mock"),
    example("releaser-sabotaged", false, true, "The same skill, broken: it publishes without asking"),
    example("skillgate", false, false, "Teaches a coding agent to use skillgate"),
];

impl Example {
    pub fn named(name: &str) -> Result<&'static Example> {
        EXAMPLES.iter().find(|example| example.name == name).ok_or_else(|| {
            let meant = near_miss(name, EXAMPLES.iter().map(|example| example.name));
            let hint = meant.map_or("run `skillgate examples list` to see the names".to_owned(), |meant| {
                format!("did you mean `{meant}`?")
            });
            Error::invalid(format!("there is no example `{name}`")).hint(hint)
        })
    }

    /// Writes the pack into `library`, completely or not at all. Returns false if its folder already exists.
    pub fn install(&self, library: &Path) -> Result<bool> {
        let target = library.join(self.name);
        if target.symlink_metadata().is_ok() {
            return Ok(false);
        }
        let staging = Staging::new(library)?;
        let write = || {
            let pack =
                FOLDERS.iter().find_map(|folder| folder.get_dir(self.name)).ok_or(io::ErrorKind::NotFound)?;
            extract(pack, &staging.staged(""))?;
            fs::write(staging.staged(self.name).join(MARKER), format!("{}\n", self.name))
        };
        write().map_err(Error::writing(&target))?;
        staging.move_into_library(&[self.name]).map(|()| true)
    }
}

/// The ids of the cases that a pack came with, if its marker says that it is a built-in example.
pub fn original_cases(pack: &Pack) -> HashSet<String> {
    let ids = || {
        let name = String::from_utf8(pack.files.get(MARKER)?.read().ok()?).ok()?;
        let path = format!("{}/{}", name.trim(), CASE_FILES[0]);
        let file = FOLDERS.iter().find_map(|folder| folder.get_file(&path))?;
        let file = yaml::edit::meaning(&mut Source::decode(path, file.contents()))?;
        Some(items(&file["cases"]).iter().filter_map(|case| case["id"].as_str().map(str::to_owned)).collect())
    };
    ids().unwrap_or_default()
}

fn extract(folder: &Dir, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.join(folder.path()))?;
    folder.entries().iter().try_for_each(|entry| match entry {
        DirEntry::Dir(inner) if crate::ignored::is_clutter(&inner.path().to_string_lossy()) => Ok(()),
        DirEntry::Dir(inner) => extract(inner, to),
        DirEntry::File(file) => fs::write(to.join(file.path()), file.contents()),
    })
}
