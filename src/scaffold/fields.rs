//! Reads the parts of a case that a form or a flag can set, and writes them back with the files that they name.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::draft::Draft;
use super::inputs::{self, Finder};
use super::values::{items, mapping, set};
use crate::error::Result;
use crate::pack::{GOLDENS, Match};
use crate::yaml;

/// The parts of a case that a form or a flag can set. `None` leaves a part unchanged, and an empty text or
/// list removes it. A value that is the same as before changes no byte, so a form may send them all.
#[derive(Debug, Clone, Default, Serialize)]
pub struct CaseFields {
    pub prompt: Option<String>,
    pub description: Option<String>,
    pub draft: Option<bool>,
    pub should_trigger: Option<bool>,
    pub tags: Option<Vec<String>>,
    /// The command that `--offline` runs.
    pub entry: Option<String>,
    /// Fixtures, by paths relative to the pack or to evals/fixtures/. `SRC -> DEST` gives one its `dest`.
    pub inputs: Option<Vec<String>>,
    /// The file that the agent must write, relative to the workspace.
    pub output: Option<String>,
    pub output_optional: Option<bool>,
    /// The expected output, by a path relative to the pack or to evals/goldens/.
    pub golden: Option<String>,
    /// `Some(None)` removes `match`.
    #[serde(rename = "match")]
    #[expect(clippy::option_option, reason = "it can be left unchanged, removed or set")]
    pub compare: Option<Option<Match>>,
    pub contains: Option<Vec<String>>,
    pub not_contains: Option<Vec<String>>,
    /// 0 removes it.
    pub min_pages: Option<u64>,
    /// A good outcome in prose, for the judge.
    pub expected: Option<String>,
    pub assertions: Option<Vec<String>>,
    /// Another folder to search for inputs and golden files. Those found there are copied into the pack.
    /// With `None`, nothing outside the pack is read.
    #[serde(skip)]
    pub copy_from: Option<PathBuf>,
}

impl CaseFields {
    /// Reads the parts whose written form is lost when a case is loaded.
    pub(super) fn of(case: &Value) -> CaseFields {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let texts = |value: &Value| Some(items(value).iter().filter_map(text).collect());
        CaseFields {
            description: text(&case["description"]),
            entry: text(&case["entry"]),
            inputs: Some(
                items(&case["input"]["files"]).iter().filter_map(inputs::source_of).map(Into::into).collect(),
            ),
            golden: text(&case["golden"]["path"]),
            compare: Some(serde_json::from_value(case["golden"]["match"].clone()).ok()),
            contains: texts(&case["contains"]),
            not_contains: texts(&case["not_contains"]),
            min_pages: case["min_pages"].as_str().and_then(|pages| pages.parse().ok()),
            expected: text(&case["expected"]),
            ..CaseFields::default()
        }
    }

    pub(super) fn new_case(&self, id: &str, draft: &mut Draft) -> Result<Value> {
        let mut case = json!({"id": id});
        self.apply(mapping(&mut case), draft)?;
        // skillgate-ai skips a case that does not say this.
        mapping(&mut case).entry("status").or_insert("pinned".into());
        Ok(case)
    }

    pub(super) fn apply(&self, case: &mut Map<String, Value>, draft: &mut Draft) -> Result<()> {
        let old = Value::Object(case.clone());
        let at = |path: &[&str]| path.iter().fold(&old, |value, key| &value[key]);
        let text = |path: &[&str], new: Option<&str>| {
            // A browser sends CRLF, and may drop the line break that ends a block.
            let new = new?.replace("\r\n", "\n");
            let changed = at(path).as_str().unwrap_or_default().trim() != new.trim();
            changed.then(|| if new.trim().is_empty() { Value::Null } else { new.into() })
        };
        let list = |path: &[&str], new: Option<Vec<Value>>| {
            let new = new.filter(|new| items(at(path)) != new)?;
            Some(if new.is_empty() { Value::Null } else { new.into() })
        };
        let texts = |key: &str, new: &Option<Vec<String>>| {
            let trimmed = new.as_ref()?.iter().map(|text| text.trim());
            let values = trimmed.filter(|text| !text.is_empty()).map(Value::from);
            list(&[key], Some(values.collect()))
        };
        let switch = |key: &str, new: Option<bool>, default: bool| {
            let current = old[key].as_str().and_then(yaml::flag).unwrap_or(default);
            new.filter(|new| *new != current).map(Value::from)
        };
        let mut finder = Finder { draft, copy_from: self.copy_from.as_deref() };
        let task = self.prompt.as_deref().or(old["prompt"].as_str()).unwrap_or_default();
        let inputs = match &self.inputs {
            Some(named) => Some(finder.fixtures(named, items(at(&["input", "files"])), task)?),
            None => None,
        };
        let golden = match self.golden.as_deref().map(str::trim) {
            Some(path) if !path.is_empty() && old["golden"]["path"] != path => {
                Some(finder.find_or_copy(path, GOLDENS, false)?)
            }
            other => other.map(str::to_owned),
        };
        let mut compare = self.compare;
        // Removing the golden file also removes `match`, which would have nothing to compare with.
        if compare.is_none() && golden.as_deref() == Some("") {
            compare = Some(None);
        }
        let status = self.draft.filter(|draft| *draft != (old["status"] == "draft"));
        let mut prompt = self.prompt.as_deref();
        // With `turns` and no `prompt`, a new `prompt` would add a turn, so the first turn is edited.
        if old["prompt"].is_null()
            && let Some(first) = case.get_mut("turns").and_then(|turns| turns.get_mut(0))
            && let Some(new) = prompt.take()
        {
            let written = if first.is_object() { &mut first["prompt"] } else { first };
            if written.as_str().map(str::trim) != Some(new.trim()) {
                *written = new.into();
            }
        }
        // For each key, `None` leaves it unchanged and null removes it.
        let changes: [(&[&str], Option<Value>); 16] = [
            (&["description"], text(&["description"], self.description.as_deref())),
            (&["prompt"], text(&["prompt"], prompt)),
            (&["should_trigger"], switch("should_trigger", self.should_trigger, true)),
            (&["entry"], text(&["entry"], self.entry.as_deref())),
            (&["input", "files"], list(&["input", "files"], inputs)),
            (&["golden", "path"], text(&["golden", "path"], golden.as_deref())),
            (&["golden", "output_path"], text(&["golden", "output_path"], self.output.as_deref())),
            (&["golden", "match"], compare.map(|compare| json!(compare))),
            (&["output_optional"], switch("output_optional", self.output_optional, false)),
            (&["contains"], texts("contains", &self.contains)),
            (&["not_contains"], texts("not_contains", &self.not_contains)),
            (&["min_pages"], self.min_pages.map(|pages| json!((pages > 0).then_some(pages)))),
            (&["expected"], text(&["expected"], self.expected.as_deref())),
            (&["assertions"], texts("assertions", &self.assertions)),
            (&["tags"], texts("tags", &self.tags)),
            (&["status"], status.map(|draft| if draft { "draft" } else { "pinned" }.into())),
        ];
        for (path, value) in changes {
            if let Some(value) = value {
                set(case, path, value);
            }
        }
        Ok(())
    }
}
