//! Adds the rows of a sheet to a pack as cases.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::path::Path;

use clap::ValueEnum;
use encoding_rs::Encoding;
use serde::Serialize;
use serde_json::Value;

use super::cases::{CaseFields, Names, flag};
use super::draft::{Draft, Saved, items, mapping};
use crate::error::{Error, Result};
use crate::sheet::{self, Layout, Row};
use crate::{files, settings, text};

/// Each column under its own name, and then its others.
const COLUMNS: [&[&str]; 21] = [
    &["id", "case_id"],
    &["prompt"],
    &["description"],
    &["contains", "expected"],
    &["not_contains"],
    &["outcome"],
    &["assertions", "assertion"],
    &["output", "output_path"],
    &["output_optional"],
    &["golden", "golden_path"],
    &["match"],
    &["input", "inputs", "fixture", "fixtures", "src", "files"],
    &["should_trigger"],
    &["no_trigger"],
    &["min_pages"],
    &["tags", "tag"],
    &["status"],
    &["entry"],
    &["timeout"],
    &["min_pass_rate"],
    &["activation"],
];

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
    /// The columns that hold something and were not imported.
    pub ignored_columns: BTreeSet<String>,
    #[serde(flatten)]
    pub saved: Saved,
}

/// Imports every row or none. Files that the rows name are copied from beside `file` if the pack lacks them.
pub fn import_cases(folder: &Path, file: &Path, options: CaseImport) -> Result<ImportedCases> {
    let sheet = sheet::read(file, options.encoding, |name| column(name) == Some("prompt"))?;
    if sheet.rows.is_empty() {
        return Err(
            Error::invalid(format!("{} holds no case", files::shown(file))).hint("add a row for each")
        );
    }
    let mut ignored_columns = BTreeSet::new();
    let rows =
        sheet.rows.iter().map(|row| Parsed::of(row, sheet.layout, &mut ignored_columns).map_err(at(row)));
    let rows = rows.collect::<Result<Vec<_>>>()?;

    let mut draft = Draft::open(folder)?;
    let (mut lines, mut by_prompt) = (HashMap::new(), HashMap::<String, VecDeque<String>>::new());
    for (row, id) in sheet.rows.iter().zip(&rows).filter_map(|(row, parsed)| Some((row, parsed.id.clone()?)))
    {
        if let Some(first) = lines.insert(id.clone(), &row.place) {
            return Err(at(row)(
                Error::invalid(format!("the id `{id}` is already used at {first}"))
                    .hint("give each row its own"),
            ));
        }
    }
    let existing: BTreeSet<String> = draft.pack.cases.iter().map(|case| case.id.clone()).collect();
    for case in draft.pack.cases.iter().filter(|case| !lines.contains_key(&case.id)) {
        by_prompt.entry(case.prompt.trim().to_owned()).or_default().push_back(case.id.clone());
    }
    let mut names = Names::new("-", existing.iter().cloned().chain(lines.into_keys()));
    let (mut added, mut replaced, mut skipped) = (Vec::new(), Vec::new(), Vec::new());
    for (row, Parsed { id, mut fields, copied }) in sheet.rows.iter().zip(rows) {
        // A row with no id is known by its prompt, so that importing a sheet twice does not double it.
        let prompt = fields.prompt.as_deref().unwrap_or_default().trim();
        let id = id.or_else(|| by_prompt.get_mut(prompt)?.pop_front()).unwrap_or_else(|| names.make(prompt));
        match options.on_conflict {
            _ if !existing.contains(&id) => {}
            OnConflict::Replace => {}
            OnConflict::Skip => {
                skipped.push(id);
                continue;
            }
            OnConflict::Fail => {
                return Err(at(row)(Error::invalid(format!("the pack already has the case `{id}`")))
                    .hint("nothing was imported; pass `--on-conflict skip` or `--on-conflict replace`"));
            }
        }
        fields.copy_from = Some(file.with_file_name("."));
        let mut case = fields.new_case(&id, &mut draft).map_err(at(row))?;
        for (key, value) in copied {
            merge(mapping(&mut case).entry(key).or_insert(Value::Null), value);
        }
        if existing.contains(&id) {
            let position = draft.position(&id)?;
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

fn at(row: &Row) -> impl Fn(Error) -> Error {
    |error| Error { message: format!("{}: {}", row.place, error.message), ..error }
}

fn merge(into: &mut Value, value: Value) {
    match (into, value) {
        (Value::Object(into), Value::Object(more)) => into.extend(more),
        (into, value) => *into = value,
    }
}

/// A column's own name, however it is capitalised, spaced or marked.
fn column(name: &str) -> Option<&'static str> {
    let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let name = plain(name);
    COLUMNS.iter().find(|names| names.iter().any(|other| plain(other) == name)).map(|names| names[0])
}

#[derive(Default)]
struct Parsed {
    id: Option<String>,
    fields: CaseFields,
    /// Keys that go into the case as they are.
    copied: Vec<(String, Value)>,
}

impl Parsed {
    fn of(row: &Row, layout: Layout, ignored: &mut BTreeSet<String>) -> Result<Parsed> {
        let mut parsed = Parsed::default();
        for (name, value) in row.cells.iter().filter(|(_, value)| !items(value).is_empty() && *value != "") {
            let spelt = |item: &Value| match item {
                Value::String(text) => Some(text.clone()),
                _ => (item.is_number() || item.is_boolean()).then(|| item.to_string()),
            };
            let texts: Option<Vec<String>> = items(value).iter().map(spelt).collect();
            let own = if layout == Layout::CasesFile && name == "expected" {
                Some("outcome")
            } else {
                column(name)
            };
            let known = COLUMNS.iter().copied().flatten().copied();
            match (own, texts) {
                (Some(own), Some(texts)) => parsed.take(own, &texts, layout)?,
                // It may be a check, and dropping one would let a case pass.
                (None, _) if let Some(meant) = text::near_miss(name, known) => {
                    return Err(Error::invalid(format!("`{name}` is not a column"))
                        .hint(format!("did you mean `{meant}`?")));
                }
                _ if layout != Layout::Table => parsed.copied.push((name.clone(), value.clone())),
                _ => {
                    ignored.insert(if name.is_empty() { "(no name)".to_owned() } else { name.clone() });
                }
            }
        }
        let fields = &parsed.fields;
        if fields.draft != Some(true) && fields.prompt.as_ref().is_none_or(|prompt| prompt.trim().is_empty())
        {
            return Err(Error::invalid("this case has no `prompt`").hint("write one, or remove the row"));
        }
        let mut paths = fields.inputs.iter().flatten().chain(&fields.golden);
        if let Some(path) = paths.find(|path| files::confine(path).is_none_or(|inside| inside.is_empty())) {
            return Err(Error::invalid(format!(
                "`{path}` is neither in the pack nor below this file's folder"
            ))
            .hint("move it there, and write its path from there"));
        }
        Ok(parsed)
    }

    fn take(&mut self, column: &str, texts: &[String], layout: Layout) -> Result<()> {
        let wrong = |wanted: &str| {
            Error::invalid(format!(
                "`{}` is not a value for `{column}`",
                text::one_line(&texts.join(", "), 60)
            ))
            .hint(format!("write {wanted}"))
        };
        let one = || if let [text] = texts { Ok(text.as_str()) } else { Err(wrong("one value")) };
        let switch = || flag(one()?).ok_or_else(|| wrong("true or false"));
        let named = |names: &[&str]| {
            let found =
                one().map(|text| names.iter().position(|name| name.eq_ignore_ascii_case(text.trim())))?;
            found.ok_or_else(|| wrong(&names.join(" or ")))
        };
        // A cell of a table has one value to a line. A record has lists.
        let add = |list: &mut Option<Vec<String>>, also: &[char]| {
            let parts = |c: char| also.contains(&c) || (c == '\n' && layout == Layout::Table);
            let values = texts.iter().flat_map(|text| text.split(parts)).map(str::trim);
            list.get_or_insert_default().extend(values.filter(|text| !text.is_empty()).map(str::to_owned));
        };
        let whole = || {
            // A column of numbers with gaps is often saved as 2.0.
            let (whole, fraction) = one()?.split_once(['.', ',']).unwrap_or((one()?, ""));
            let number = whole.parse::<u64>().ok().filter(|_| ["", "0", "00"].contains(&fraction));
            number.ok_or_else(|| wrong("a whole number"))
        };
        let fields = &mut self.fields;
        match column {
            "contains" => add(&mut fields.contains, &[]),
            "not_contains" => add(&mut fields.not_contains, &[]),
            "assertions" => add(&mut fields.assertions, &[]),
            "input" => add(&mut fields.inputs, &[';', '|']),
            "tags" => add(&mut fields.tags, &[';', '|', ',']),
            "id" => once(column, &mut self.id, one()?.trim().to_owned())?,
            "prompt" => once(column, &mut fields.prompt, one()?.to_owned())?,
            "description" => once(column, &mut fields.description, one()?.to_owned())?,
            "outcome" => once(column, &mut fields.expected, one()?.to_owned())?,
            "output" => once(column, &mut fields.output, one()?.to_owned())?,
            "golden" => once(column, &mut fields.golden, one()?.to_owned())?,
            "entry" => once(column, &mut fields.entry, one()?.to_owned())?,
            "output_optional" => once(column, &mut fields.output_optional, switch()?)?,
            "should_trigger" => once(column, &mut fields.should_trigger, switch()?)?,
            "no_trigger" => once(column, &mut fields.should_trigger, !switch()?)?,
            "status" => once(column, &mut fields.draft, named(&["pinned", "draft"])? == 1)?,
            "match" => {
                let compare = serde_json::from_value(one()?.to_lowercase().into());
                once(column, &mut fields.compare, compare.map_err(|_| wrong("exact, lines or json"))?)?;
            }
            "min_pages" => once(column, &mut fields.min_pages, whole()?)?,
            "timeout" => self.copied.push((column.to_owned(), whole()?.into())),
            "min_pass_rate" => {
                let rate = share(one()?).ok_or_else(|| wrong("a share, such as 0.8 or 80%"))?;
                self.copied.push((column.to_owned(), rate.into()));
            }
            _ => self.copied.push((column.to_owned(), one()?.into())),
        }
        Ok(())
    }
}

/// In a number that is at most 1, a comma can only be the decimal mark.
fn share(text: &str) -> Option<f64> {
    let (number, scale) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
    let number: f64 = number.trim().replace(',', ".").parse().ok()?;
    Some(number / scale).filter(|share| settings::is_share(*share))
}

fn once<T: PartialEq>(column: &str, slot: &mut Option<T>, value: T) -> Result<()> {
    if slot.as_ref().is_some_and(|earlier| *earlier != value) {
        return Err(Error::invalid(format!("two columns disagree on `{column}`")).hint("remove one of them"));
    }
    *slot = Some(value);
    Ok(())
}
