//! The fields of a case's form, and the changes in a form that the user has sent.

use std::collections::BTreeMap;
use std::iter;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::pack::Match;
use crate::scaffold::{self, CaseFields, CaseRow};
use crate::secrets::{MASK, Secrets};
use crate::{files, yaml};

pub const MATCHES: [(Option<Match>, &str, &str); 4] = [
    (None, "", "An example for the judge"),
    (Some(Match::Json), "json", "To match as JSON"),
    (Some(Match::Lines), "lines", "To match line by line"),
    (Some(Match::Exact), "exact", "To match byte for byte"),
];

/// The keys of a case that the form has fields for.
const FORM_KEYS: [&str; 10] = [
    "id",
    "prompt",
    "should_trigger",
    "status",
    "contains",
    "not_contains",
    "expected",
    "assertions",
    "entry",
    "tags",
];
/// The keys under `input` and `golden` that the form has fields for.
const INNER_FORM_KEYS: [&str; 4] = ["files", "path", "output_path", "match"];

/// A list has an item on each line, and a box that is not ticked is empty.
#[derive(Serialize, Deserialize, Default)]
#[serde(default)]
pub struct CaseForm {
    /// Identifies the version of the case that the form showed: a digest of each field, and then a digest of the
    /// whole case without its id.
    #[serde(skip_serializing)]
    pub shown: String,
    /// An item of a list holds that list's separator, so the form would cut it in two.
    #[serde(skip)]
    splits_items: bool,
    #[serde(skip_serializing)]
    pub id: String,
    pub prompt: String,
    pub unrelated: String,
    pub draft: String,
    pub inputs: String,
    pub output: String,
    pub golden: String,
    pub compare: String,
    pub contains: String,
    pub not_contains: String,
    pub expected: String,
    pub assertions: String,
    pub entry: String,
    pub tags: String,
}

impl CaseForm {
    pub fn of(row: &CaseRow, secrets: &Secrets) -> Result<CaseForm> {
        let inputs = Some(scaffold::input_lines(&row.written));
        let typed = CaseForm::of_fields(CaseFields { inputs, ..row.fields.clone() });
        let mut digests: Vec<String> = typed.fields()?.values().map(|text| digest(text, secrets)).collect();
        let mut whole = row.written.as_object().cloned().unwrap_or_default();
        whole.shift_remove("id");
        digests.push(files::digest_of(&whole)?);
        Ok(CaseForm { shown: digests.join("."), ..typed })
    }

    fn of_fields(case: CaseFields) -> CaseForm {
        let lines = |list: Option<Vec<String>>| list.unwrap_or_default().join("\n");
        let tick = |ticked: bool| if ticked { "on" } else { "" }.to_owned();
        let compare = MATCHES.iter().find(|(own, ..)| *own == case.compare.flatten());
        let holds = |list: &Option<Vec<String>>, separator| {
            list.iter().flatten().any(|item| item.contains(separator))
        };
        let by_line = [&case.inputs, &case.contains, &case.not_contains, &case.assertions];
        CaseForm {
            shown: String::new(),
            splits_items: by_line.iter().any(|list| holds(list, '\n')) || holds(&case.tags, ','),
            id: String::new(),
            prompt: case.prompt.unwrap_or_default(),
            unrelated: tick(case.should_trigger == Some(false)),
            draft: tick(case.draft == Some(true)),
            inputs: lines(case.inputs),
            output: case.output.unwrap_or_default(),
            golden: case.golden.unwrap_or_default(),
            compare: compare.map_or("", |(_, name, _)| name).to_owned(),
            contains: lines(case.contains),
            not_contains: lines(case.not_contains),
            expected: case.expected.unwrap_or_default(),
            assertions: lines(case.assertions),
            entry: case.entry.unwrap_or_default(),
            tags: case.tags.unwrap_or_default().join(", "),
        }
    }

    fn fields(&self) -> Result<BTreeMap<String, String>> {
        Ok(serde_json::from_value(serde_json::to_value(self)?)?)
    }

    /// Merges the user's edits into `now`, the form of the case in the file. Also returns the fields that changed
    /// in both places, each with its text from the file.
    pub fn merged_into(
        &self,
        now: &CaseForm,
        secrets: &Secrets,
    ) -> Result<(CaseForm, Vec<(String, String)>)> {
        let mut merged = now.fields()?;
        let mut replaced = Vec::new();
        let shown_digests = self.shown.split('.').chain(iter::repeat(""));
        for (((name, text), typed), was) in
            merged.iter_mut().zip(self.fields()?.into_values()).zip(shown_digests)
        {
            let (in_file, in_form) = (digest(text, secrets), digest(&typed, secrets));
            if in_form == was {
                continue;
            }
            if in_file != was && in_file != in_form {
                replaced.push((name.clone(), text.clone()));
            }
            *text = typed;
        }
        let merged: CaseForm = serde_json::from_value(serde_json::to_value(merged)?)?;
        Ok((CaseForm { shown: now.shown.clone(), ..merged }, replaced))
    }

    pub fn check_shown(&self, shown: &str) -> Result<()> {
        if self.shown == shown {
            return Ok(());
        }
        Err(Error::invalid("this case has changed since the form was opened")
            .hint("open it again from the pack's page, and repeat your edit"))
    }

    /// Returns only the fields that the user changed. The form masks keys and flattens lists, so writing the other
    /// fields back could damage them.
    pub fn changes(&self, old: &CaseForm, secrets: &Secrets) -> Result<CaseFields> {
        let text = |field: fn(&CaseForm) -> &String| match field(self).trim() {
            new if new == secrets.mask(field(old)).trim() => Ok(None),
            new if new.contains(MASK) => {
                Err(Error::invalid(format!("saving would write {MASK} in place of a key"))
                    .hint("edit this case in evals/cases.yaml"))
            }
            new => Ok(Some(new.to_owned())),
        };
        let list = |field, separator| {
            let items = |text: String| {
                text.split(separator).map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect()
            };
            match text(field)? {
                Some(_) if old.splits_items => Err(Error::invalid(
                    "this form would split a list item that contains a line break or a comma",
                )
                .hint("edit its lists in evals/cases.yaml")),
                text => Ok(text.map(items)),
            }
        };
        let compare =
            |wanted: String| MATCHES.iter().find(|(_, name, _)| *name == wanted).map(|(own, ..)| *own);
        Ok(CaseFields {
            prompt: text(|case| &case.prompt)?,
            should_trigger: text(|case| &case.unrelated)?.map(|tick| tick.is_empty()),
            draft: text(|case| &case.draft)?.map(|tick| !tick.is_empty()),
            inputs: list(|case| &case.inputs, '\n')?,
            output: text(|case| &case.output)?,
            golden: text(|case| &case.golden)?,
            compare: text(|case| &case.compare)?.and_then(compare),
            contains: list(|case| &case.contains, '\n')?,
            not_contains: list(|case| &case.not_contains, '\n')?,
            expected: text(|case| &case.expected)?,
            assertions: list(|case| &case.assertions, '\n')?,
            entry: text(|case| &case.entry)?,
            tags: list(|case| &case.tags, ',')?,
            ..CaseFields::default()
        })
    }
}

/// The digest of a field's text, in the form in which a browser sends it back.
fn digest(text: &str, secrets: &Secrets) -> String {
    let text = secrets.mask(text).replace("\r\n", "\n");
    files::digest(text.trim().as_bytes())[..12].to_owned()
}

/// The keys of a case that the form has no field for, as YAML.
pub fn other_keys(row: &CaseRow, secrets: &Secrets) -> Option<String> {
    let mut others = row.written.as_object()?.clone();
    others.retain(|key, value| match (key.as_str(), value) {
        ("input" | "golden", Value::Object(inner)) => {
            inner.retain(|key, _| !INNER_FORM_KEYS.contains(&key.as_str()));
            !inner.is_empty()
        }
        (key, _) => !FORM_KEYS.contains(&key),
    });
    if others.is_empty() {
        return None;
    }
    let mut others = Value::Object(others);
    // Masking comes first, because quoting may change a key so that the mask no longer finds it.
    secrets.mask_value(&mut others);
    unquote(&mut others);
    Some(yaml::edit::rewrite("", &Value::Null, &others).unwrap_or_else(|| format!("{others:#}")))
}

/// Every scalar was read as text. This restores numbers and booleans, so that `max: 1` is not shown as `max: "1"`.
fn unquote(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(unquote),
        Value::Object(entries) => entries.values_mut().for_each(unquote),
        Value::String(text) => {
            if let Ok(plain @ (Value::Bool(_) | Value::Number(_))) = text.parse::<Value>()
                && text.as_str() == format!("{plain}")
            {
                *value = plain;
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_exact_numbers_and_booleans_lose_their_quotes() {
        let mut value = serde_json::json!({"max": "1", "list": ["true", "007", "null", " 2", "text"]});
        unquote(&mut value);
        assert_eq!(value, serde_json::json!({"max": 1, "list": [true, "007", "null", " 2", "text"]}));
    }
}
