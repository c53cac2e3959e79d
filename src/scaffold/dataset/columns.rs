//! What each column of a sheet says of a case.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::error::{Error, Result};
use crate::scaffold::cases::{CaseFields, flag};
use crate::sheet::{Layout, Row, items};
use crate::{files, pack, settings, text};

/// Each column under its own name, and then its others.
const COLUMNS: [&[&str]; 21] = [
    &["id", "case_id"],
    &["prompt"],
    &["description"],
    &["contains", "expected", "must_contain", "should_contain", "must_include", "should_include"],
    &["not_contains", "must_not_contain", "should_not_contain", "must_not_include", "should_not_include"],
    // As in evals.json, these describe an outcome and are never text to match.
    &["outcome", "expected_output", "expected_outcome", "expected_result", "expected_answer", "ground_truth"],
    &[
        "assertions",
        "assertion",
        "expectations",
        "expected_behavior",
        "expected_behaviour",
        "success_criteria",
    ],
    &["output", "output_path"],
    &["output_optional"],
    &["golden", "golden_path"],
    &["match"],
    &["input", "inputs", "fixture", "fixtures", "src", "files"],
    &["should_trigger"],
    &["no_trigger", "should_not_trigger"],
    &["min_pages"],
    &["tags", "tag"],
    &["status"],
    &["entry"],
    &["timeout"],
    &["min_pass_rate"],
    &["activation"],
];
/// The keys of a case that hold more than text, which a record gives as a pack does.
const NESTED: [&str; 7] = ["input", "golden", "setup", "preconditions", "checks", "budgets", "judge"];

/// A column's own name, however it is capitalised, spaced or marked.
pub fn column(name: &str) -> Option<&'static str> {
    let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let name = plain(name);
    COLUMNS.iter().find(|names| names.iter().any(|other| plain(other) == name)).map(|names| names[0])
}

#[derive(Default)]
pub struct Parsed {
    pub id: Option<String>,
    pub fields: CaseFields,
    /// Keys that go into the case as they are.
    pub copied: Vec<(String, Value)>,
}

impl Parsed {
    pub fn of(row: &Row, layout: Layout, ignored: &mut BTreeSet<String>) -> Result<Parsed> {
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
            let is_record = layout != Layout::Table;
            match (own, texts) {
                (Some(own), Some(texts)) => parsed.take(own, &texts, layout)?,
                _ if is_record && NESTED.contains(&&**name) => {
                    parsed.copied.push((name.clone(), value.clone()))
                }
                (Some(_), None) => {
                    return Err(Error::invalid(format!("`{name}` holds more than text"))
                        .hint("write a text, or a list of texts"));
                }
                (None, _) if is_record => parsed.copied.push((unknown_column(name)?, value.clone())),
                (None, _) if name.is_empty() => drop(ignored.insert("(no name)".to_owned())),
                (None, _) => drop(ignored.insert(unknown_column(name)?)),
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

/// The name of an unknown column, unless it may be a check. Dropping one would let a case pass.
fn unknown_column(name: &str) -> Result<String> {
    if name.to_lowercase().starts_with("x-") {
        return Ok(name.to_owned());
    }
    let aside = format!("if it is only a note, call it `x-{name}`");
    if let Some(meant) = text::near_miss(name, COLUMNS.iter().copied().flatten().copied()) {
        Err(Error::invalid(format!("`{name}` is not a column"))
            .hint(format!("did you mean `{meant}`? Or, {aside}")))
    } else if pack::asks_for_check(name) {
        Err(Error::invalid(format!("`{name}` is not a column, and looks like a check"))
            .hint(format!("call it `contains`, `not_contains`, `assertions` or `outcome`; {aside}")))
    } else {
        Ok(name.to_owned())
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
