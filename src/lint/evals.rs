//! Finds the line of a problem in a case, for any format of eval file.

use std::collections::BTreeMap;
use std::fs;

use crate::diagnostic::{Diagnostic, Source, Span};
use crate::files;
use crate::pack::{Case, Pack};
use crate::settings::Settings;

/// How many bytes after the start of a case its words are looked for.
const SEARCH_BYTES: usize = 4096;

pub struct Evals<'a> {
    pub pack: &'a Pack,
    pub settings: &'a Settings,
    /// Only the files with a problem are opened again.
    sources: BTreeMap<&'a str, Source>,
}

impl<'a> Evals<'a> {
    pub fn new(pack: &'a Pack, settings: &'a Settings) -> Evals<'a> {
        Evals { pack, settings, sources: BTreeMap::new() }
    }

    /// The cases that would run.
    pub fn cases(&self) -> impl Iterator<Item = &'a Case> + use<'a> {
        self.pack.cases.iter().filter(|case| !case.draft)
    }

    /// Reports a problem at the first `words` in a case, or else at its start.
    pub fn warn(&mut self, code: &str, case: &'a Case, words: &str, message: impl Into<String>, fix: &str) {
        if self.settings.lint.severity(code).is_some() {
            let (source, span) = self.find(case, words);
            source.warn(code, &span, message, fix);
        }
    }

    pub fn find(&mut self, case: &'a Case, words: &str) -> (&mut Source, Span) {
        let source = self.source(&case.file);
        let line = source.span_of_line(case.line);
        let rest = &source.text[line.start..source.text.floor_char_boundary(line.start + SEARCH_BYTES)];
        let found = if words.is_empty() { None } else { rest.find(words) };
        let span = found.map_or(line.clone(), |at| line.start + at..line.start + at + words.len());
        (source, span)
    }

    pub fn source(&mut self, file: &'a str) -> &mut Source {
        self.sources.entry(file).or_insert_with(|| {
            let path = self.pack.root.join(file);
            let text = fs::read(&path).ok().and_then(|bytes| crate::text::decode(&bytes));
            Source::new(files::shown(&files::real(&path).unwrap_or(path)), text.unwrap_or_default())
        })
    }

    pub fn finish(self) -> impl Iterator<Item = Diagnostic> {
        self.sources.into_values().flat_map(Source::finish)
    }
}
