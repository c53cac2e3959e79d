//! What the judge is shown: named parts, fitted to the model's window without a silent cut.

use serde::Serialize;
use serde_json::{Value, json};

use crate::error::{Error, ErrorKind, Result};
use crate::pack::{Case, Skill};
use crate::record::{Change, ChangedFile, Content, Evidence};
use crate::secrets::Secrets;
use crate::settings::Question;
use crate::{text, workspace};

/// Bytes allowed to each tool log and input file, tried in turn until the state fits.
const CUTS: [usize; 9] = [256 << 10, 64 << 10, 16 << 10, 8 << 10, 4 << 10, 2 << 10, 800, 300, 100];
/// Fixtures past these are named and not shown.
const MAX_INPUTS: usize = 40;
const MAX_INPUT_SIZE: u64 = 4 << 20;
const MAX_IMAGES: usize = 4;

#[derive(Debug, Default, Serialize)]
pub struct State {
    pub parts: Value,
    pub images: Vec<Image>,
    /// The name and text of the graded output, and of the golden, to explain a red with.
    #[serde(skip)]
    pub(super) output: (String, String),
    #[serde(skip)]
    pub(super) golden: Option<(String, String)>,
}

#[derive(Debug, Serialize)]
pub struct Image {
    /// Stands in the state where the image belongs.
    pub reference: String,
    pub format: &'static str,
    pub base64: String,
}

#[derive(Debug, Clone, Copy)]
pub struct Room {
    pub window: u64,
    pub image_bytes: u64,
}

impl State {
    pub(super) async fn build(
        skill: &Skill,
        case: &Case,
        evidence: &Evidence,
        questions: &[Question],
        room: Room,
        secrets: &Secrets,
    ) -> Result<State> {
        let declared = case.output.as_ref().and_then(|path| evidence.file(path));
        let output = declared.or(evidence.work().find(|file| file.path.starts_with("output/")));
        let output = output.and_then(|file| Some((file.path.clone(), file.content.text()?.to_owned())));
        let mut state = State {
            output: output.unwrap_or_else(|| ("the answer".to_owned(), evidence.answer.clone())),
            ..State::default()
        };
        if evidence.files_cut {
            return Err(unseen("the agent changed more files than skillgate records"));
        }
        let produced: Result<Vec<Value>> =
            evidence.work().map(|file| state.produced(file, case, room)).collect();
        state.parts = json!({
            "task": case.prompt,
            "skill_instructions": null,
            "input_files": null,
            "expected_outcome": null,
            "files_produced": produced?,
            "tool_calls": null,
            "agent_words_unverified": evidence.answer,
        });
        state.parts["expected_outcome"] = state.expected(case, room).await?;
        let asked: u64 = questions
            .iter()
            .map(|question| tokens(&json!([question.instructions(0), question.options])))
            .sum();
        let needed = asked + tokens(&state.parts);
        let inputs = state.inputs(case, room).await;
        let body =
            if case.should_trigger { &skill.body } else { "None apply: the task is not one for this skill." };
        // The instructions give way only when logs and inputs have been cut as far as they can be.
        let last = CUTS[CUTS.len() - 1];
        let attempts =
            CUTS.iter().map(|cut| (*cut, usize::MAX)).chain(CUTS[1..6].iter().map(|cut| (last, *cut)));
        for (cut, skill_cut) in attempts.take_while(|_| needed <= room.window) {
            let mut context =
                json!([text::shorten(body, skill_cut), shortened(&inputs, cut), tool_calls(evidence, cut)]);
            if needed + tokens(&context) <= room.window {
                for (at, part) in ["skill_instructions", "input_files", "tool_calls"].into_iter().enumerate()
                {
                    state.parts[part] = context[at].take();
                }
                secrets.mask_record(&mut state.parts)?;
                return Ok(state);
            }
        }
        let message = format!(
            "the output and the expected outcome take about {needed} tokens and do not fit whole in the judge's window of {}",
            room.window
        );
        Err(Error::new(ErrorKind::JudgeUnavailable, message)
            .hint("make the case smaller, select a judge with a larger window, or check by code alone with --no-judge"))
    }

    /// The text of a file, or a reference to it as an image. `None` if the judge cannot take it.
    fn show(&mut self, content: &Content, room: Room) -> Option<Value> {
        let Some((format, base64)) = content.image() else { return content.text().map(Value::from) };
        let used: usize = self.images.iter().map(|image| image.base64.len()).sum();
        if self.images.len() == MAX_IMAGES || (used + base64.len()) as u64 * 3 / 4 > room.image_bytes {
            return None;
        }
        let reference = format!("<image_{}>", self.images.len() + 1);
        self.images.push(Image { reference: reference.clone(), format, base64: base64.to_owned() });
        Some(reference.into())
    }

    fn produced(&mut self, file: &ChangedFile, case: &Case, room: Room) -> Result<Value> {
        let graded =
            case.output.as_ref().map_or(file.path.starts_with("output/"), |output| *output == file.path);
        let content = match (self.show(&file.content, room), &file.content) {
            (Some(content), _) => content,
            (None, Content::Invalid { cause }) => format!("[not shown: {cause}]").into(),
            (None, Content::Unread { cause }) if graded => {
                return Err(unseen(&format!("{}: {cause}", file.path)));
            }
            (None, content) if graded && content.image().is_some() => {
                return Err(unseen(&format!(
                    "{} is an image, and this judge takes none, or none so many or so large",
                    file.path
                )));
            }
            (None, _) if graded && file.change != Change::Deleted => {
                return Err(unseen(&format!(
                    "{} is not text, a PDF, DOCX or XLSX file, or a PNG or JPEG image",
                    file.path
                )));
            }
            (None, _) => format!("[not shown: {} bytes that are not text]", file.size).into(),
        };
        Ok(json!({"path": file.path, "change": file.change, "content": content}))
    }

    async fn expected(&mut self, case: &Case, room: Room) -> Result<Value> {
        let mut expected = serde_json::Map::new();
        if !case.expected.is_empty() {
            expected.insert("description".to_owned(), case.expected.join("\n").into());
        }
        if let Some(path) = &case.output {
            expected.insert("output_file".to_owned(), path.as_str().into());
        }
        if let Some(golden) = &case.golden {
            let content = workspace::read(&golden.path, &golden.blob).await;
            let shown = self.show(&content, room).ok_or_else(|| {
                unseen(&format!("the golden {} is not text or an image that it takes", golden.path))
            })?;
            expected.insert("example_of_a_good_output".to_owned(), shown);
            self.golden = content.text().map(|text| (golden.path.clone(), text.to_owned()));
        }
        Ok(if expected.is_empty() {
            "Not stated. Go by the task and the skill's instructions.".into()
        } else {
            expected.into()
        })
    }

    async fn inputs(&mut self, case: &Case, room: Room) -> Vec<(String, String)> {
        let mut inputs = Vec::new();
        let mut fixtures = case.fixtures.iter().filter(|(path, _)| !path.starts_with(".git/"));
        for (path, blob) in fixtures.by_ref().take(MAX_INPUTS) {
            let shown = if blob.size <= MAX_INPUT_SIZE {
                self.show(&workspace::read(path, blob).await, room)
            } else {
                None
            };
            let text = shown.as_ref().and_then(Value::as_str).map(str::to_owned);
            inputs
                .push((path.to_owned(), text.unwrap_or_else(|| format!("[not shown: {} bytes]", blob.size))));
        }
        if let more @ 1.. = fixtures.count() {
            inputs.push(("…".to_owned(), format!("[… {} cut …]", text::count(more, "more file"))));
        }
        inputs
    }
}

fn unseen(cause: &str) -> Error {
    Error::new(ErrorKind::JudgeUnavailable, format!("the judge cannot be shown all that it must grade: {cause}"))
        .hint("have the case write a text output too and name it in `golden.output_path`, or check by code alone with --no-judge")
}

fn shortened(inputs: &[(String, String)], cut: usize) -> Value {
    inputs
        .iter()
        .map(|(path, content)| json!({"path": path, "content": text::shorten(content, cut)}))
        .collect()
}

fn tool_calls(evidence: &Evidence, cut: usize) -> Value {
    let calls = &evidence.tool_calls;
    let each_end = (cut / 8).max(10);
    let left_out = each_end..calls.len().saturating_sub(each_end);
    let shown = calls.iter().enumerate().filter_map(|(at, call)| {
        if left_out.contains(&at) {
            return (at == left_out.start).then(|| format!("[… {} cut …]", text::count(left_out.len(), "call")).into());
        }
        let input = if call.input.is_empty() { &call.target } else { &call.input };
        Some(json!({"tool": call.name, "input": text::shorten(input, cut), "ok": call.ok, "output": text::shorten(&call.output, cut)}))
    });
    shown.collect()
}

/// A cautious count of tokens, since some providers cut a long state without saying so.
/// Prose runs at about 3.7 characters to a token, and digits at one.
fn tokens(value: &Value) -> u64 {
    let tenths = |c: char| match c {
        'a'..='z' | ' ' => 3,
        'A'..='Z' => 5,
        '"' | '\\' => 4,
        '0'..='9' => 10,
        _ if c.is_ascii() => 8,
        _ => 12,
    };
    value.to_string().chars().map(tenths).sum::<u64>().div_ceil(10)
}
