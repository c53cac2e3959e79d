//! Turns one item of the writer's reply into a case.
//!
//! No key is copied from the reply. The case is built from the few fields below, so it can hold no
//! command, set-up, service, variable or mock, however the reply is nested.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{TAG, fixtures};
use crate::scaffold::NewCase;
use crate::text;

const MAX_PROMPT: usize = 4000;
/// For one check or one assertion.
const MAX_TEXT: usize = 500;
const MAX_CHECKS: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Typical,
    Awkward,
    /// A request that looks similar to the skill's own, but on which the skill must not load.
    Negative,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Typical => "typical",
            Kind::Awkward => "awkward",
            Kind::Negative => "negative",
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Suggested {
    #[serde(default)]
    id: String,
    pub kind: Kind,
    #[serde(default)]
    purpose: String,
    pub prompt: String,
    #[serde(default)]
    pub files: Vec<fixtures::File>,
    #[serde(default)]
    checks: Vec<Check>,
    #[serde(default)]
    assertions: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Check {
    kind: CheckKind,
    #[serde(default)]
    file: String,
    #[serde(default)]
    text: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum CheckKind {
    Contains,
    NotContains,
    Matches,
    FileCreated,
    FileUnchanged,
}

pub fn schema() -> Value {
    let text = json!({"type": "string"});
    let list = |item: &Value| json!({"type": "array", "items": item});
    let kinds = ["contains", "not_contains", "matches", "file_created", "file_unchanged"];
    let check = object(&json!({"kind": {"type": "string", "enum": kinds}, "file": text, "text": text}));
    object(&json!({
        "id": text,
        "kind": {"type": "string", "enum": ["typical", "awkward", "negative"]},
        "purpose": text,
        "prompt": text,
        "files": list(&object(&json!({"path": text, "content": text}))),
        "checks": list(&check),
        "assertions": list(&text),
    }))
}

/// Some servers accept only an object in which every field is required and no other is allowed.
fn object(properties: &Value) -> Value {
    let required: Vec<&String> = properties.as_object().into_iter().flat_map(Map::keys).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

impl Suggested {
    /// The error says why the item is refused.
    pub fn read(item: &Value) -> Result<Suggested, String> {
        let mut suggested = Suggested::deserialize(item).map_err(|cause| {
            let cause = cause.to_string();
            let cause = cause.split(", expected").next().unwrap_or_default();
            format!("it is not in the requested format: {cause}")
        })?;
        suggested.prompt = suggested.prompt.trim().replace("\r\n", "\n");
        suggested.assertions.retain(|assertion| !assertion.trim().is_empty());
        // What the agent does without the skill says nothing about the skill.
        if suggested.kind == Kind::Negative {
            suggested.checks.clear();
            suggested.assertions.clear();
        }
        suggested.check_texts()?;
        fixtures::check(&suggested.files)?;
        Ok(suggested)
    }

    fn check_texts(&self) -> Result<(), String> {
        let graded_on = self.checks.len() + self.assertions.len();
        let mut texts =
            self.checks.iter().flat_map(|check| [&check.file, &check.text]).chain(&self.assertions);
        if self.prompt.is_empty() {
            Err("its prompt is empty".to_owned())
        } else if self.prompt.len() > MAX_PROMPT {
            Err(format!("its prompt is over the limit of {MAX_PROMPT} bytes"))
        } else if self.prompt.starts_with(['/', '!']) {
            Err("its prompt starts with `/` or `!`, which an agent reads as a command".to_owned())
        } else if text::printable(&self.prompt) != self.prompt {
            Err("its prompt has a control character".to_owned())
        } else if graded_on == 0 && self.kind != Kind::Negative {
            Err("it has no code check and no assertion".to_owned())
        } else if graded_on > MAX_CHECKS {
            Err(format!("it is over the limit of {MAX_CHECKS} code checks and assertions"))
        } else if texts.any(|text| text.len() > MAX_TEXT) {
            Err(format!("a code check or an assertion is over the limit of {MAX_TEXT} bytes"))
        } else {
            Ok(())
        }
    }

    pub fn purpose(&self) -> String {
        text::one_line(&self.purpose, 200)
    }

    pub fn to_case(&self) -> Result<NewCase, String> {
        let mut keys = Map::new();
        keys.insert("tags".to_owned(), json!([TAG, self.kind.name()]));
        if !self.purpose().is_empty() {
            keys.insert("description".to_owned(), self.purpose().into());
        }
        keys.insert("prompt".to_owned(), self.prompt.clone().into());
        if self.kind == Kind::Negative {
            keys.insert("should_trigger".to_owned(), false.into());
        }
        if !self.checks.is_empty() {
            let checks = self.checks.iter().map(Check::written).collect::<Result<Vec<Value>, String>>()?;
            keys.insert("checks".to_owned(), checks.into());
        }
        if !self.assertions.is_empty() {
            keys.insert("assertions".to_owned(), json!(self.assertions));
        }
        Ok(NewCase {
            name: if self.id.trim().is_empty() { self.prompt.clone() } else { self.id.clone() },
            keys,
            files: self.files.iter().map(|file| (file.path.clone(), file.content.clone())).collect(),
        })
    }
}

impl Check {
    /// As an item of `checks`. Loading the pack confines its path and compiles its pattern.
    fn written(&self) -> Result<Value, String> {
        let file = self.file.trim();
        // With these, `in` would name something other than the agent's work.
        if file.contains(':') || ["trace", "created_paths"].contains(&file) {
            return Err(format!("a code check reads `{file}`, which is not a file"));
        }
        let in_file = |mut check: Value| {
            if !file.is_empty() {
                check["in"] = file.into();
            }
            check
        };
        let of_text = if file.is_empty() { json!(self.text) } else { in_file(json!({"text": self.text})) };
        Ok(match self.kind {
            CheckKind::Contains => json!({"contains": of_text}),
            CheckKind::NotContains => json!({"not_contains": of_text}),
            // Models write `^` and `$` for the ends of a line, and not of the whole text.
            CheckKind::Matches => json!({"matches": in_file(json!({"pattern": self.text, "flags": "m"}))}),
            CheckKind::FileCreated => json!({"file_created": file}),
            CheckKind::FileUnchanged => json!({"file_unchanged": file}),
        })
    }
}
