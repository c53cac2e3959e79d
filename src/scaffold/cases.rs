//! Lists, adds, edits and removes cases.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use super::draft::{Draft, Saved, items, mapping};
use super::examples;
use crate::error::{Error, Result};
use crate::pack::{self, Pack};
use crate::{diagnostic, files};

pub use super::fields::CaseFields;

/// A case as it is listed.
#[derive(Debug, Serialize)]
pub struct CaseRow {
    pub id: String,
    /// From the pack's folder.
    pub file: String,
    pub line: usize,
    /// False for a case in another tool's format.
    pub editable: bool,
    /// It came with a built-in example, and cannot be removed.
    pub original: bool,
    /// How many checks by code it has, of any kind.
    pub checks: usize,
    /// What it says now, for filling a form.
    #[serde(flatten)]
    pub fields: CaseFields,
    /// All of it, as its file has it. Null unless it is editable.
    #[serde(skip)]
    pub written: Value,
}

/// The cases of a pack, from all its eval files. Errors in the pack fail this only if they leave no case.
pub fn list_cases(folder: &Path) -> Result<Vec<CaseRow>> {
    let pack = Pack::read(&pack::folder(folder)?)?;
    if pack.cases.is_empty() && diagnostic::has_errors(&pack.diagnostics) {
        return Err(Error::faults(&files::shown(&pack.root), pack.diagnostics));
    }
    let draft = Draft::open(folder).ok().filter(Draft::is_ours);
    let written = draft.as_ref().map_or(&[][..], |draft| items(&draft.file["cases"]));
    let (mut written, originals) = (written.iter(), examples::original_cases(&pack));
    let rows = pack.cases.iter().map(|case| {
        let own = draft
            .as_ref()
            .filter(|draft| pack.place_of(draft.path) == case.file)
            .and_then(|_| written.next());
        let known = CaseFields {
            prompt: Some(case.prompt.clone()),
            draft: Some(case.draft),
            should_trigger: Some(case.should_trigger),
            tags: Some(case.tags.clone()),
            output: case.output.clone(),
            output_optional: Some(case.output_optional),
            assertions: Some(case.assertions.clone()),
            ..own.map(CaseFields::of).unwrap_or_default()
        };
        CaseRow {
            id: case.id.clone(),
            file: case.file.clone(),
            line: case.line,
            editable: own.is_some(),
            original: originals.contains(&case.id),
            checks: case.all_checks().count(),
            fields: known,
            written: own.cloned().unwrap_or_default(),
        }
    });
    Ok(rows.collect())
}

/// Adds a case to evals/cases.yaml, which is made if need be. Without an id, one is made from the prompt.
/// With `replace`, it takes the place of a case that has its id.
pub fn add_case(folder: &Path, id: Option<&str>, fields: &CaseFields, replace: bool) -> Result<Saved> {
    let mut draft = Draft::open(folder)?;
    let taken: HashSet<String> = draft.pack.cases.iter().map(|case| case.id.clone()).collect();
    let id = id.map(str::trim).filter(|id| !id.is_empty()).map_or_else(
        || IdMaker::new("-", taken.clone()).make(fields.prompt.as_deref().unwrap_or_default()),
        str::to_owned,
    );
    let case = fields.new_case(&id, &mut draft)?;
    if taken.contains(&id) {
        let at = draft.position(&id)?;
        if !replace {
            return Err(Error::invalid(format!("{} already has a case `{id}`", draft.pack.skill.name))
                .hint("choose another id, change it with `skillgate case edit`, or replace it with --force")
                .ui_hint("choose another id, or edit that case"));
        }
        check_removable(&draft, &id)?;
        draft.cases()?[at] = case;
    } else {
        draft.cases()?.push(case);
    }
    draft.save(Some(&id))
}

/// Changes the given parts of a case, and no others.
pub fn edit_case(folder: &Path, id: &str, fields: &CaseFields) -> Result<Saved> {
    let mut draft = Draft::open(folder)?;
    let at = draft.position(id)?;
    let mut case = draft.cases()?[at].clone();
    fields.apply(mapping(&mut case), &mut draft)?;
    draft.cases()?[at] = case;
    draft.save(Some(id))
}

fn check_removable(draft: &Draft, id: &str) -> Result<()> {
    if examples::original_cases(&draft.pack).contains(id) {
        let marker = draft.shown(examples::MARKER);
        return Err(Error::invalid(format!("`{id}` came with this example, so it is kept"))
            .hint(format!("to make the pack your own, delete {marker}")));
    }
    Ok(())
}

/// Removes a case. Its fixtures and its golden stay.
pub fn remove_case(folder: &Path, id: &str) -> Result<Saved> {
    let mut draft = Draft::open(folder)?;
    let at = draft.position(id)?;
    check_removable(&draft, id)?;
    draft.cases()?.remove(at);
    draft.save(Some(id))
}

/// Makes ids from the first words of texts.
pub(super) struct IdMaker {
    separator: &'static str,
    /// Each name in use, with the last number that was tried after it.
    taken: HashMap<String, usize>,
}

impl IdMaker {
    pub fn new(separator: &'static str, taken: impl IntoIterator<Item = String>) -> IdMaker {
        IdMaker { separator, taken: taken.into_iter().map(|name| (name, 1)).collect() }
    }

    pub fn make(&mut self, text: &str) -> String {
        let text = text.to_lowercase();
        let words = text.split(|c: char| !c.is_alphanumeric());
        let words = words.filter(|word| word.is_ascii() && (1..=12).contains(&word.len()));
        let words: Vec<&str> = words.skip_while(|word| word.starts_with(char::is_numeric)).take(4).collect();
        let stem = if words.is_empty() { "untitled".to_owned() } else { words.join(self.separator) };
        let mut name = stem.clone();
        while self.taken.contains_key(&name) {
            let number = self.taken.entry(stem.clone()).and_modify(|number| *number += 1).or_default();
            name = format!("{stem}{}{number}", self.separator);
        }
        self.taken.insert(name.clone(), 1);
        name
    }
}

pub(super) fn flag(text: &str) -> Option<bool> {
    match &*text.trim().to_lowercase() {
        "true" | "yes" | "y" | "on" | "1" => Some(true),
        "false" | "no" | "n" | "off" | "0" => Some(false),
        _ => None,
    }
}
