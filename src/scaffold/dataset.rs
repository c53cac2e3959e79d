//! Adds the rows of a sheet to a pack as cases.

mod columns;

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::path::Path;

use clap::ValueEnum;
use encoding_rs::Encoding;
use serde::Serialize;
use serde_json::Value;

use self::columns::{Parsed, column};
use super::cases::check_removable;
use super::draft::{Draft, Saved};
use super::ids::IdMaker;
use super::values::mapping;
use crate::error::{Error, Result};
use crate::files;
use crate::sheet::{self, Row};

/// What to do with a row that the pack has already.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum OnConflict {
    #[default]
    Fail,
    Skip,
    Replace,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct CaseImport {
    pub on_conflict: OnConflict,
    /// For a file that is not UTF-8 and has no byte order mark.
    pub encoding: Option<&'static Encoding>,
    pub dry_run: bool,
}

#[derive(Debug, Serialize)]
pub struct ImportedCases {
    pub added: Vec<String>,
    pub replaced: Vec<String>,
    pub skipped: Vec<String>,
    /// The columns that have values but were not imported.
    pub ignored_columns: BTreeSet<String>,
    #[serde(flatten)]
    pub saved: Saved,
}

/// Imports every row or none. Files that the rows name are copied into the pack from the folder of `file`.
pub fn import_cases(folder: &Path, file: &Path, options: CaseImport) -> Result<ImportedCases> {
    let sheet =
        sheet::read(file, options.encoding, |name| column(name) == Some("prompt"), "id,prompt,expected")?;
    if sheet.rows.is_empty() {
        return Err(Error::invalid(format!("{} contains no cases", files::shown(file)))
            .hint("add one row for each case"));
    }
    let mut ignored_columns = BTreeSet::new();
    let rows =
        sheet.rows.iter().map(|row| Parsed::of(row, sheet.layout, &mut ignored_columns).map_err(in_row(row)));
    let rows = rows.collect::<Result<Vec<_>>>()?;

    let mut draft = Draft::open(folder)?;
    let (mut lines, mut by_prompt) = (HashMap::new(), HashMap::<String, VecDeque<String>>::new());
    for (row, parsed) in sheet.rows.iter().zip(&rows) {
        let Some(id) = &parsed.id else { continue };
        if let Some(first) = lines.insert(id.clone(), &row.place) {
            return Err(in_row(row)(
                Error::invalid(format!("the id `{id}` is already used at {first}"))
                    .hint("give each row its own id"),
            ));
        }
    }
    let existing: BTreeSet<String> = draft.pack.cases.iter().map(|case| case.id.clone()).collect();
    for case in draft.pack.cases.iter().filter(|case| !lines.contains_key(&case.id)) {
        by_prompt.entry(case.prompt.trim().to_owned()).or_default().push_back(case.id.clone());
    }
    let mut names = IdMaker::new("-", existing.iter().cloned().chain(lines.into_keys()));
    let (mut added, mut replaced, mut skipped) = (Vec::new(), Vec::new(), Vec::new());
    for (row, Parsed { id, mut fields, copied }) in sheet.rows.iter().zip(rows) {
        // A row without an id is matched by its prompt, so that a second import adds no duplicates.
        let prompt = fields.prompt.as_deref().unwrap_or_default().trim();
        let known_id = id.or_else(|| by_prompt.get_mut(prompt)?.pop_front());
        let id = known_id.unwrap_or_else(|| names.make(prompt));
        if existing.contains(&id) {
            match options.on_conflict {
                OnConflict::Replace => {}
                OnConflict::Skip => {
                    skipped.push(id);
                    continue;
                }
                OnConflict::Fail => {
                    return Err(in_row(row)(Error::invalid(format!("the pack already has the case `{id}`")))
                        .hint("nothing was imported; pass `--on-conflict skip` or `--on-conflict replace`"));
                }
            }
        }
        fields.copy_from = Some(file.with_file_name("."));
        let mut case = fields.new_case(&id, &mut draft).map_err(in_row(row))?;
        for (key, value) in copied {
            merge(mapping(&mut case).entry(key).or_insert(Value::Null), value);
        }
        if existing.contains(&id) {
            let position = draft.position(&id)?;
            check_removable(&draft, &id).map_err(in_row(row))?;
            draft.cases()?[position] = case;
            replaced.push(id);
        } else {
            draft.cases()?.push(case);
            added.push(id);
        }
    }
    let saved = if options.dry_run { draft.check(None)? } else { draft.save(None)? };
    Ok(ImportedCases { added, replaced, skipped, ignored_columns, saved })
}

/// Puts the row's file and line in front of an error's message.
fn in_row(row: &Row) -> impl Fn(Error) -> Error {
    |error| Error { message: format!("{}: {}", row.place, error.message), ..error }
}

fn merge(into: &mut Value, value: Value) {
    match (into, value) {
        (Value::Object(into), Value::Object(more)) => into.extend(more),
        (into, value) => *into = value,
    }
}
