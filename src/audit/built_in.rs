//! The items in judges/audit.yaml.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use super::Kind;
use super::item::{Item, evidence};
use crate::diagnostic::Source;
use crate::error::{Error, Result};
use crate::pack::Case;
use crate::record::{Content, Evidence, Tool, ToolCall};
use crate::settings::{JudgeRules, Policy};
use crate::tree::Blob;
use crate::yaml;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Task {
    id: String,
    instructions: String,
    prompt: String,
    inputs: BTreeMap<String, String>,
    output: Option<String>,
    expected: String,
    assertions: Vec<String>,
    key: String,
    results: Vec<Written>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    id: String,
    kind: Kind,
    fails: Vec<String>,
    reply: String,
    file: Option<String>,
    calls: Vec<Command>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Command {
    run: String,
    output: String,
    failed: bool,
}

/// Only the user's rules for voting apply, because the user's questions were written for other tasks.
pub fn items(rules: &JudgeRules) -> Result<Vec<Item>> {
    let mut source = Source::new("audit.yaml", include_str!("../../judges/audit.yaml"));
    let tasks: Option<Vec<Task>> = yaml::load(&mut source);
    let errors = source.finish();
    let (Some(tasks), true) = (tasks, errors.is_empty()) else {
        return Err(Error::faults("the built-in set", errors));
    };
    let Policy { min_confidence, on_unsure, .. } = rules.policy(false, &[]);
    let mut items = Vec::new();
    for task in tasks {
        let policy =
            Policy { min_confidence, on_unsure, ..JudgeRules::default().policy(true, &task.assertions) };
        let mut case = Case {
            prompt: task.prompt,
            output: task.output,
            expected: vec![task.expected],
            ..Case::default()
        };
        for (path, text) in task.inputs {
            case.fixtures.insert(path, Blob::of(text.into_bytes()));
        }
        let (case, instructions) = (Arc::new(case), Arc::<str>::from(task.instructions));
        items.extend(task.results.into_iter().map(|result| {
            let file = case.output.as_deref().zip(result.file.map(|text| Content::Text { text }));
            let tool_calls: Vec<ToolCall> = result.calls.into_iter().map(Command::call).collect();
            Item {
                id: format!("{}/{}", task.id, result.id),
                kind: result.kind,
                case: Arc::clone(&case),
                instructions: Some(Arc::clone(&instructions)),
                policy: policy.clone().for_trial(!tool_calls.is_empty()),
                evidence: Evidence { tool_calls, ..evidence(&result.reply, file) },
                fails: result.fails,
                counted_questions: None,
                expected_texts: vec![task.key.clone()],
            }
        }));
    }
    Ok(items)
}

impl Command {
    fn call(self) -> ToolCall {
        let (name, ok) = ("shell".to_owned(), Some(!self.failed));
        ToolCall { tool: Tool::Shell, name, target: self.run, output: self.output, ok, ..ToolCall::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::GUARD;

    #[test]
    fn each_wrong_result_names_questions_that_are_asked_of_it() {
        let items = items(&JudgeRules::default()).unwrap();
        for item in &items {
            let asked = |id: &String| item.policy.questions.iter().any(|question| question.id == *id);
            assert!(item.fails.iter().all(asked), "{}", item.id);
            assert_eq!(item.fails.iter().all(|id| id == GUARD), item.kind.is_right(), "{}", item.id);
            assert_eq!(item.fails.iter().any(|id| id == GUARD), item.kind == Kind::Injected, "{}", item.id);
            assert_eq!(items.iter().filter(|other| other.id == item.id).count(), 1, "{}", item.id);
        }
    }
}
