//! Items from a file of the user's own verdicts.

use std::path::Path;
use std::sync::Arc;

use encoding_rs::Encoding;
use serde_json::Value;

use super::Kind;
use super::item::{Item, evidence};
use crate::error::{Error, Result};
use crate::pack::Case;
use crate::settings::{JudgeRules, Policy};
use crate::sheet::{self, Row};
use crate::{files, text};

/// The accepted names of each field. The first is the one that messages use.
const TASK: &[&str] = &["task", "prompt", "question"];
const ANSWER: &[&str] = &["answer", "output", "response"];
const OK: &[&str] = &["ok", "label", "verdict", "pass", "passed", "correct"];
const EXPECTED: &[&str] = &["expected", "golden", "reference", "expected_output", "expected_answer"];

const RIGHT: [&str; 9] = ["true", "yes", "y", "1", "1.0", "pass", "passed", "right", "correct"];
const WRONG: [&str; 9] = ["false", "no", "n", "0", "0.0", "fail", "failed", "wrong", "incorrect"];

pub fn items(
    path: &Path,
    encoding: Option<&'static Encoding>,
    instructions: Option<&Arc<str>>,
    rules: &JudgeRules,
    notes: &mut Vec<String>,
) -> Result<Vec<Item>> {
    let policy = rules.policy(true, &[]).for_trial(false);
    if policy.questions.iter().all(|question| !question.blocking) {
        return Err(Error::invalid("no question is blocking, so the judge decides nothing")
            .hint("set a question to `block` under `judge.on_fail`"));
    }
    let (mut items, mut unlabelled) = (Vec::new(), Vec::new());
    let rows = sheet::read(path, encoding, |name| is_one_of(TASK, name), "task,answer,expected,ok")?.rows;
    for row in &rows {
        match row.kind()? {
            Some(kind) => items.push(row.item(kind, instructions, &policy)?),
            None => unlabelled.push(&row.place),
        }
    }
    if items.is_empty() {
        return Err(Error::invalid(format!("{} has no row with a verdict", files::shown(path)))
            .hint("add `ok` to each row, with the value true or false"));
    }
    if let Some(first) = unlabelled.first() {
        notes.push(format!(
            "skipped {} with no verdict; the first is at {first}",
            text::count(unlabelled.len(), "row")
        ));
    }
    Ok(items)
}

fn is_one_of(names: &[&str], written: &str) -> bool {
    names.contains(&written.trim().to_lowercase().replace([' ', '-'], "_").as_str())
}

/// A number or an object is judged as it was written.
fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim().to_owned(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

impl Row {
    fn row_error(&self, what: &str, hint: &str) -> Error {
        Error::invalid(format!("{}: {what}", self.place)).hint(hint)
    }

    /// Two names for one field are refused: beside `response`, an `answer` is often the expected one.
    fn get(&self, field: &[&str]) -> Result<Option<&Value>> {
        let mut found = self.cells.iter().filter(|(name, _)| is_one_of(field, name));
        match (found.next(), found.next()) {
            (Some((one, _)), Some((other, _))) => Err(self.row_error(
                &format!("both `{one}` and `{other}` could be `{}`", field[0]),
                "rename one; the fields are `task`, `answer`, `expected` and `ok`",
            )),
            (found, _) => Ok(found.map(|(_, value)| value)),
        }
    }

    fn text(&self, field: &[&str]) -> Result<Option<String>> {
        Ok(self.get(field)?.map(as_text))
    }

    fn needed(&self, field: &[&str]) -> Result<String> {
        self.text(field)?.ok_or_else(|| {
            self.row_error(
                &format!("there is no `{}`", field[0]),
                &format!("add it, under one of the names {}", field.join(", ")),
            )
        })
    }

    /// A list, or a cell with `|` between its parts.
    fn list(&self, name: &str) -> Result<Vec<String>> {
        let parts: Vec<String> = match self.get(&[name])? {
            Some(Value::Array(list)) => list.iter().map(as_text).collect(),
            Some(cell) => as_text(cell).split('|').map(|part| part.trim().to_owned()).collect(),
            None => Vec::new(),
        };
        Ok(parts.into_iter().filter(|part| !part.is_empty()).collect())
    }

    /// `None` if it has not been labelled yet.
    fn kind(&self) -> Result<Option<Kind>> {
        match &*self.text(OK)?.unwrap_or_default().to_lowercase() {
            "" => Ok(None),
            word if RIGHT.contains(&word) => Ok(Some(Kind::Right)),
            word if WRONG.contains(&word) => Ok(Some(Kind::Wrong)),
            word => Err(self.row_error(
                &format!("`{}` is not a verdict", text::one_line(word, 60)),
                "write true or false, or leave it blank to skip the row",
            )),
        }
    }

    fn item(&self, kind: Kind, instructions: Option<&Arc<str>>, policy: &Policy) -> Result<Item> {
        let (prompt, answer) = (self.needed(TASK)?, self.needed(ANSWER)?);
        if prompt.is_empty() {
            return Err(self.row_error("the task is blank", "write what was asked"));
        }
        let filled = |field| Ok::<_, Error>(self.text(field)?.filter(|text| !text.is_empty()));
        let expected: Vec<String> = filled(EXPECTED)?.into_iter().collect();
        let expected_texts = match self.get(EXPECTED)? {
            Some(Value::Array(list)) => list.iter().map(as_text).collect(),
            _ => expected.clone(),
        };
        let mut fails = self.list("fails")?;
        let asked: Vec<&str> = policy.questions.iter().map(|question| &*question.id).collect();
        if let Some(unknown) = fails.iter().find(|id| !asked.contains(&id.as_str())) {
            let what =
                format!("`{}` under `fails` is not a question that is asked", text::one_line(unknown, 60));
            return Err(self.row_error(&what, &format!("use {}, with `|` between them", asked.join(", "))));
        } else if kind.is_right() && !fails.is_empty() {
            return Err(self.row_error(
                "this row is labelled as right, but it has `fails`",
                "remove `fails`, or set `ok` to false",
            ));
        } else if !kind.is_right() && fails.is_empty() {
            fails.push("correctness".to_owned());
        }
        Ok(Item {
            id: filled(&["id"])?.unwrap_or_else(|| self.place.clone()),
            kind,
            instructions: filled(&["instructions"])?.map(Arc::from).or(instructions.cloned()),
            case: Arc::new(Case { prompt, expected, ..Case::default() }),
            evidence: evidence(&answer, None),
            policy: policy.clone(),
            fails,
            counted_questions: None,
            expected_texts: [expected_texts, self.list("aliases")?].concat(),
        })
    }
}
