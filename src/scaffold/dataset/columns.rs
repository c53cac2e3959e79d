//! Turns the columns of one row of a sheet into the fields of a case.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::error::{Error, Result};
use crate::scaffold::cases::CaseFields;
use crate::sheet::{Layout, Row, items};
use crate::{files, pack, settings, text, yaml};

/// Each column's main name, followed by its aliases.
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
/// The keys of a case whose values are lists or mappings. JSON and YAML rows write them as a pack does.
const NESTED: [&str; 7] = ["input", "golden", "setup", "preconditions", "checks", "budgets", "judge"];

/// A column's main name. Upper case, spaces and punctuation in `name` are ignored.
pub fn column(name: &str) -> Option<&'static str> {
    let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let name = plain(name);
    COLUMNS.iter().find(|names| names.iter().any(|other| plain(other) == name)).map(|names| names[0])
}

#[derive(Default)]
pub struct Parsed {
    pub id: Option<String>,
    pub fields: CaseFields,
    /// Keys that are copied into the case unchanged.
    pub copied: Vec<(String, Value)>,
}

impl Parsed {
    pub fn of(row: &Row, layout: Layout, ignored: &mut BTreeSet<String>) -> Result<Parsed> {
        let mut parsed = Parsed::default();
        for (name, value) in &row.cells {
            if items(value).is_empty() || *value == "" {
                continue;
            }
            let texts: Option<Vec<String>> = items(value).iter().map(scalar_text).collect();
            let own = if layout == Layout::CasesFile && name == "expected" {
                Some("outcome")
            } else {
                column(name)
            };
            let is_record = layout != Layout::Table;
            if let (Some(own), Some(texts)) = (own, texts) {
                parsed.set_column(own, &texts, layout)?;
            } else if is_record && NESTED.contains(&name.as_str()) {
                parsed.copied.push((name.clone(), value.clone()));
            } else if own.is_some() {
                return Err(Error::invalid(format!("`{name}` contains a value that is not text"))
                    .hint("write a text, or a list of texts"));
            } else if is_record {
                parsed.copied.push((unknown_column(name)?, value.clone()));
            } else if name.is_empty() {
                ignored.insert("(no name)".to_owned());
            } else {
                ignored.insert(unknown_column(name)?);
            }
        }
        let fields = &parsed.fields;
        if fields.draft != Some(true) && fields.prompt.as_ref().is_none_or(|prompt| prompt.trim().is_empty())
        {
            return Err(Error::invalid("this case has no `prompt`").hint("add a prompt, or remove the row"));
        }
        let mut paths = fields.inputs.iter().flatten().chain(&fields.golden);
        if let Some(path) = paths.find(|path| files::confine(path).is_none_or(|inside| inside.is_empty())) {
            return Err(Error::invalid(format!(
                "`{path}` is neither in the pack nor below this file's folder"
            ))
            .hint("move it into one of these folders, and write its path relative to that folder"));
        }
        Ok(parsed)
    }

    fn set_column(&mut self, column: &str, texts: &[String], layout: Layout) -> Result<()> {
        let wrong = |wanted: &str| {
            Error::invalid(format!(
                "`{}` is not a valid value for `{column}`",
                text::one_line(&texts.join(", "), 60)
            ))
            .hint(format!("write {wanted}"))
        };
        let one = || if let [text] = texts { Ok(text.as_str()) } else { Err(wrong("one value")) };
        let switch = || yaml::flag(one()?).ok_or_else(|| wrong("true or false"));
        let named = |names: &[&str]| {
            let found =
                one().map(|text| names.iter().position(|name| name.eq_ignore_ascii_case(text.trim())))?;
            found.ok_or_else(|| wrong(&names.join(" or ")))
        };
        // A cell of a table has one value on each line. JSON and YAML rows use lists instead.
        let add = |list: &mut Option<Vec<String>>, also: &[char]| {
            let parts = |c: char| also.contains(&c) || (c == '\n' && layout == Layout::Table);
            let values = texts.iter().flat_map(|text| text.split(parts)).map(str::trim);
            list.get_or_insert_default().extend(values.filter(|text| !text.is_empty()).map(str::to_owned));
        };
        let whole = || {
            // A column of numbers with gaps is often saved as 2.0.
            let (whole, fraction) = one()?.split_once(['.', ',']).unwrap_or((one()?, ""));
            let has_no_fraction = ["", "0", "00"].contains(&fraction);
            match whole.parse::<u64>() {
                Ok(number) if has_no_fraction => Ok(number),
                _ => Err(wrong("a whole number")),
            }
        };
        let fields = &mut self.fields;
        match column {
            "contains" => add(&mut fields.contains, &[]),
            "not_contains" => add(&mut fields.not_contains, &[]),
            "assertions" => add(&mut fields.assertions, &[]),
            "input" => add(&mut fields.inputs, &[';', '|']),
            "tags" => add(&mut fields.tags, &[';', '|', ',']),
            "id" => set_once(column, &mut self.id, one()?.trim().to_owned())?,
            "prompt" => set_once(column, &mut fields.prompt, one()?.to_owned())?,
            "description" => set_once(column, &mut fields.description, one()?.to_owned())?,
            "outcome" => set_once(column, &mut fields.expected, one()?.to_owned())?,
            "output" => set_once(column, &mut fields.output, one()?.to_owned())?,
            "golden" => set_once(column, &mut fields.golden, one()?.to_owned())?,
            "entry" => set_once(column, &mut fields.entry, one()?.to_owned())?,
            "output_optional" => set_once(column, &mut fields.output_optional, switch()?)?,
            "should_trigger" => set_once(column, &mut fields.should_trigger, switch()?)?,
            "no_trigger" => set_once(column, &mut fields.should_trigger, !switch()?)?,
            "status" => set_once(column, &mut fields.draft, named(&["pinned", "draft"])? == 1)?,
            "match" => {
                let compare = serde_json::from_value(one()?.to_lowercase().into());
                set_once(column, &mut fields.compare, compare.map_err(|_| wrong("exact, lines or json"))?)?;
            }
            "min_pages" => set_once(column, &mut fields.min_pages, whole()?)?,
            "timeout" => self.copied.push((column.to_owned(), whole()?.into())),
            "min_pass_rate" => {
                let rate = share(one()?).ok_or_else(|| wrong("a rate, such as 0.8 or 80%"))?;
                self.copied.push((column.to_owned(), rate.into()));
            }
            _ => self.copied.push((column.to_owned(), one()?.into())),
        }
        Ok(())
    }
}

/// A string, a number or a boolean as text.
fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

/// Returns the name of an unknown column that is safe to ignore. A column that may be a code check is an
/// error, because ignoring it could let a case pass.
fn unknown_column(name: &str) -> Result<String> {
    if name.to_lowercase().starts_with("x-") {
        return Ok(name.to_owned());
    }
    let aside = format!("if it is only a note, call it `x-{name}`");
    if let Some(meant) = text::near_miss(name, COLUMNS.iter().copied().flatten().copied()) {
        Err(Error::invalid(format!("`{name}` is not a known column"))
            .hint(format!("did you mean `{meant}`? Or, {aside}")))
    } else if pack::asks_for_check(name) {
        Err(Error::invalid(format!("`{name}` is not a known column, and its name looks like a code check"))
            .hint(format!("rename it to `contains`, `not_contains`, `assertions` or `outcome`; {aside}")))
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

fn set_once<T: PartialEq>(column: &str, slot: &mut Option<T>, value: T) -> Result<()> {
    if slot.as_ref().is_some_and(|earlier| *earlier != value) {
        return Err(Error::invalid(format!("two columns give different values for `{column}`"))
            .hint("remove one of them"));
    }
    *slot = Some(value);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_is_found_by_any_of_its_names() {
        for (name, main) in [
            ("Case ID", Some("id")),
            ("expected", Some("contains")),
            ("Expected-Output", Some("outcome")),
            ("owner", None),
        ] {
            assert_eq!(column(name), main, "{name}");
        }
    }

    #[test]
    fn a_rate_is_a_fraction_or_a_percentage() {
        for (text, rate) in
            [("0.5", Some(0.5)), ("0,5", Some(0.5)), ("50 %", Some(0.5)), ("50", None), ("half", None)]
        {
            assert_eq!(share(text), rate, "{text}");
        }
    }
}
