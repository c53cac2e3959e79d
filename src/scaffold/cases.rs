//! Lists, adds, edits and removes cases.

use std::collections::HashSet;
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use super::draft::{Draft, Saved};
use super::examples;
use super::ids::IdMaker;
use super::values::{items, mapping};
use crate::error::{Error, Result};
use crate::pack::{self, Pack};
use crate::{diagnostic, files};

pub use super::fields::CaseFields;

/// A case as it is listed.
#[derive(Debug, Serialize)]
pub struct CaseRow {
    pub id: String,
    /// The file that defines it, relative to the pack.
    pub file: String,
    pub line: usize,
    /// False for a case in another tool's format.
    pub editable: bool,
    /// It came with a built-in example, and cannot be removed.
    pub original: bool,
    /// The number of its code checks.
    pub checks: usize,
    /// Its current values, to fill a form with.
    #[serde(flatten)]
    pub fields: CaseFields,
    /// The whole case as it is written in its file. Null unless it is editable.
    #[serde(skip)]
    pub written: Value,
}

/// The cases of a pack, from all its eval files. Errors in the pack matter only if no case loads.
pub fn list_cases(folder: &Path) -> Result<Vec<CaseRow>> {
    let pack = Pack::read(&pack::folder(folder)?)?;
    if pack.cases.is_empty() && diagnostic::has_errors(&pack.diagnostics) {
        return Err(Error::faults(&files::shown(&pack.root), pack.diagnostics));
    }
    let draft = Draft::open(folder).ok().filter(Draft::is_ours);
    let written = draft.as_ref().map_or(&[][..], |draft| items(&draft.file["cases"]));
    let (mut written, originals) = (written.iter(), examples::original_cases(&pack));
    let rows = pack.cases.iter().map(|case| {
        let is_editable = draft.as_ref().is_some_and(|draft| pack.place_of(draft.path) == case.file);
        let own = if is_editable { written.next() } else { None };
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

/// Adds a case to evals/cases.yaml, which is created if needed. Without an id, one is made from the prompt.
/// With `replace`, it replaces a case that has the same id.
pub fn add_case(folder: &Path, id: Option<&str>, fields: &CaseFields, replace: bool) -> Result<Saved> {
    let mut draft = Draft::open(folder)?;
    let taken: HashSet<String> = draft.pack.cases.iter().map(|case| case.id.clone()).collect();
    let id = match id.unwrap_or_default().trim() {
        "" => IdMaker::new("-", taken.clone()).make(fields.prompt.as_deref().unwrap_or_default()),
        given => given.to_owned(),
    };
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

pub(super) fn check_removable(draft: &Draft, id: &str) -> Result<()> {
    if examples::original_cases(&draft.pack).contains(id) {
        let marker = draft.shown(examples::MARKER);
        return Err(Error::invalid(format!(
            "`{id}` is part of this built-in example, so it cannot be removed or replaced"
        ))
        .hint(format!("to make the pack your own, delete {marker}")));
    }
    Ok(())
}

/// Removes a case. Its fixtures and its golden file are kept.
pub fn remove_case(folder: &Path, id: &str) -> Result<Saved> {
    let mut draft = Draft::open(folder)?;
    let at = draft.position(id)?;
    check_removable(&draft, id)?;
    draft.cases()?.remove(at);
    draft.save(Some(id))
}
