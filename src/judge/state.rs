//! What the judge is shown: named parts that fit the model's window. Every cut is marked.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use serde_json::{Value, json};

use super::picture::{self, Picture};
use super::{calls, conversation};
use crate::error::{Error, ErrorKind, Result};
use crate::pack::Case;
use crate::record::{Change, ChangedFile, Content, Evidence};
use crate::secrets::{Masked, Secrets};
use crate::settings::Question;
use crate::{files, text, workspace};

/// Bytes allowed to each tool log and input file, tried in turn until the state fits.
const CUT_SIZES: [usize; 9] = [256 << 10, 64 << 10, 16 << 10, 8 << 10, 4 << 10, 2 << 10, 800, 300, 100];
/// The same for the skill's instructions.
const SKILL_CUT_SIZES: [usize; 5] = [64 << 10, 16 << 10, 8 << 10, 4 << 10, 2 << 10];
/// Fixtures over these limits are not shown.
const MAX_INPUTS: usize = 40;
const MAX_INPUT_SIZE: u64 = 4 << 20;
/// Bytes allowed to the comments, form values and formulas of one document.
const MAX_EXTRAS: usize = 16 << 10;
const MAX_IMAGES: usize = 4;
/// A cautious guess, since no provider says what an image costs.
const IMAGE_TOKENS: u64 = 1500;
const NAME_THE_RESULT: &str = "the case does not say which file is the result; name that file in `golden.output_path`, or name `output/answer.txt` there if the result is the agent's reply; if the judge cannot read the result, use a `command` check and --no-judge";

#[derive(Default, Serialize)]
pub struct State {
    pub parts: Value,
    pub images: Vec<Image>,
    /// A high estimate for a request with all the questions.
    #[serde(skip)]
    pub tokens: u64,
    /// The name and the text of the graded output. This and the golden file are used to explain a failure.
    #[serde(skip)]
    pub(super) output: (String, String),
    #[serde(skip)]
    pub(super) golden: Option<(String, String)>,
    /// The results of which the judge gets only the name, the type and the size.
    #[serde(skip)]
    pub(super) unreadable: Vec<String>,
    /// The pictures that the agent was given or looked at, and that the judge does not get.
    #[serde(skip)]
    pub(super) unseen_images: Vec<String>,
    /// It has the contents of at least one result.
    #[serde(skip)]
    pub(super) shows_result: bool,
    /// Masks the other texts of a request: the questions, and the provider's error messages.
    #[serde(skip)]
    pub(super) secrets: Secrets,
}

#[derive(Debug, Serialize)]
pub struct Image {
    /// The placeholder that marks the image's place in the state.
    pub reference: String,
    pub format: &'static str,
    pub base64: String,
}

#[derive(Debug, Clone, Copy)]
pub struct ContextBudget {
    pub window: u64,
    pub image_bytes: u64,
}

impl ContextBudget {
    /// Whether the judge accepts images of these sizes.
    pub fn takes_images(self, sizes: &[u64]) -> bool {
        sizes.len() <= MAX_IMAGES && sizes.iter().sum::<u64>() <= self.image_bytes
    }
}

/// Why the judge does not get what a file holds.
enum NotShown {
    /// The agent wrote an invalid file.
    Invalid(String),
    /// No judge reads files of this media type.
    Binary(&'static str),
    /// A judge could read it, but it is over one of our limits or one of this judge's.
    OverLimit(String),
}

impl NotShown {
    /// The text that replaces the contents.
    fn note(&self, size: u64) -> String {
        match self {
            NotShown::Invalid(cause) => format!("[not shown: {cause}]"),
            NotShown::Binary(media_type) => {
                format!("[a binary file of type {media_type} and {size} bytes; its contents are not shown]")
            }
            NotShown::OverLimit(cause) => format!("[{size} bytes not shown: {cause}]"),
        }
    }
}

/// An input or a produced file.
struct Shown {
    path: String,
    change: Option<Change>,
    content: String,
}

impl Shown {
    fn cut(&self, limit: usize) -> Value {
        let content = text::shorten(&self.content, limit);
        match self.change {
            Some(change) => json!({"path": self.path, "change": change, "content": content}),
            None => json!({"path": self.path, "content": content}),
        }
    }
}

impl State {
    pub(super) async fn build(
        instructions: Option<&str>,
        case: &Case,
        evidence: &Masked<Evidence>,
        questions: &[Question],
        budget: ContextBudget,
        secrets: &Secrets,
    ) -> Result<State> {
        let declared = case.output.as_ref().and_then(|path| evidence.file(path));
        let output = declared.or(evidence.work().find(|file| file.path.starts_with("output/")));
        let output = output.and_then(|file| Some((file.path.clone(), file.content.text()?.to_owned())));
        let mut state = State {
            output: output.unwrap_or_else(|| ("the answer".to_owned(), evidence.answer.clone())),
            secrets: secrets.clone(),
            ..State::default()
        };
        if evidence.files_cut {
            return Err(cannot_show("the agent changed more files than skillgate records"));
        }
        // If the case names no output and output/ is empty, any new work may be the result.
        // Otherwise files outside output/ are by-products, and may be cut.
        let is_anywhere =
            case.output.is_none() && !evidence.work().any(|file| must_be_seen(file, case) && file.size > 0);
        let originals = originals(case, evidence);
        let is_result = |file: &&ChangedFile| {
            let is_new_work = || original_of(file, &originals).is_none();
            must_be_seen(file, case) || file.path.starts_with("output/") || (is_anywhere && is_new_work())
        };
        let (mut results, by_products): (Vec<_>, Vec<_>) = evidence.work().partition(is_result);
        // The number of images is limited, so the files that must be seen come first.
        results.sort_by_key(|file| !must_be_seen(file, case));
        let attached = state.attached(case, budget).await?;
        let expected = state.expected(case, budget).await?;
        let results = state.produced(&results, is_anywhere, &originals, case, budget).await?;
        let by_products = state.produced(&by_products, false, &originals, case, budget).await?;
        let inputs = state.inputs(case, evidence, budget).await;
        let body = instructions.unwrap_or("None apply to this task.");
        // Masked before any cut, which could leave half of a key.
        let body = secrets.mask_keys(body);
        let (task, words) = (conversation::task(case, evidence), conversation::agent_words(evidence));
        let parts = |cut: usize, skill_cut: usize| {
            let files = results.iter().map(|file| file.cut(usize::MAX));
            let mut parts = json!({
                "task": task,
                "skill_instructions": text::shorten(&body, skill_cut),
                "input_files": attached.iter().chain(&inputs).map(|file| file.cut(cut)).collect::<Value>(),
                "expected_outcome": expected,
                "files_produced": files.chain(by_products.iter().map(|file| file.cut(cut))).collect::<Value>(),
                "tool_calls": calls::tool_calls(evidence, case, cut),
                "agent_words_unverified": words,
            });
            if let Some(history) = &case.surroundings.history {
                let mask = |text: &str| secrets.mask_keys(text).into_owned();
                parts["earlier_conversation_not_to_be_graded"] = history.shortened(cut, mask);
            }
            parts
        };
        let asked =
            questions.iter().map(|question| tokens(&json!([question.instructions(0), question.options])));
        let besides = asked.sum::<u64>() + IMAGE_TOKENS * state.images.len() as u64;
        let size = |parts: &Value| besides + tokens(parts);
        // The instructions are cut only when logs and inputs have been cut as far as possible.
        let last = CUT_SIZES[CUT_SIZES.len() - 1];
        let least = size(&parts(last, SKILL_CUT_SIZES[SKILL_CUT_SIZES.len() - 1]));
        if least > budget.window {
            return Err(too_long(least, budget));
        }
        let with_whole_skill = CUT_SIZES.map(|cut| (cut, usize::MAX));
        let with_cut_skill = SKILL_CUT_SIZES.map(|skill_cut| (last, skill_cut));
        let mut attempts =
            with_whole_skill.into_iter().chain(with_cut_skill).map(|(cut, skill_cut)| parts(cut, skill_cut));
        let fitting = attempts.find(|parts| size(parts) <= budget.window);
        state.parts = fitting.ok_or_else(|| too_long(least, budget))?;
        state.tokens = size(&state.parts);
        secrets.mask_value(&mut state.parts);
        Ok(state)
    }

    /// The text of a file, or a reference to it as an image. An error says why the judge cannot take it.
    async fn show(
        &mut self,
        path: &str,
        content: &Content,
        budget: ContextBudget,
    ) -> Result<String, NotShown> {
        if let Some(text) = content.text() {
            let extras = extras_text(path, content).await;
            let extras = self.secrets.mask_keys(&extras);
            return Ok(format!("{}{}", self.secrets.mask_keys(text), text::shorten(&extras, MAX_EXTRAS)));
        }
        match (content, content.image(), content.media_type()) {
            (Content::Invalid { cause }, ..) => Err(NotShown::Invalid(cause.clone())),
            (Content::Unread { cause }, ..) => Err(NotShown::OverLimit(cause.clone())),
            (_, Some((format, base64)), _) => self.show_image(format, base64, budget),
            (_, None, Some(media_type)) => Err(NotShown::Binary(media_type)),
            (_, None, None) => Err(NotShown::OverLimit("it is not UTF-8 text".to_owned())),
        }
    }

    fn show_image(
        &mut self,
        format: &'static str,
        base64: &str,
        budget: ContextBudget,
    ) -> Result<String, NotShown> {
        let over_image_limit = || {
            NotShown::OverLimit(
                "it is an image, and this judge accepts no images, or only fewer or smaller ones".to_owned(),
            )
        };
        if self.images.len() == MAX_IMAGES || budget.image_bytes == 0 {
            return Err(over_image_limit());
        }
        let (format, base64, caption) = if ["png", "jpeg"].contains(&format) {
            (format, base64.to_owned(), String::new())
        } else {
            let bytes = BASE64_STANDARD.decode(base64).unwrap_or_default();
            let converted = tokio::task::block_in_place(|| picture::convert(format, &bytes));
            let Picture { png, caption } = converted
                .map_err(|cause| NotShown::OverLimit(format!("the image cannot be read ({cause})")))?;
            ("png", BASE64_STANDARD.encode(png), caption)
        };
        let used: usize = self.images.iter().map(|image| image.base64.len()).sum();
        if (used + base64.len()) as u64 * 3 / 4 > budget.image_bytes {
            return Err(over_image_limit());
        }
        let reference = format!("<image_{}>", self.images.len() + 1);
        self.images.push(Image { reference: reference.clone(), format, base64 });
        Ok(format!("{reference} {caption}").trim_end().to_owned())
    }

    /// With `is_anywhere`, each of these files may be the result.
    async fn produced(
        &mut self,
        files: &[&ChangedFile],
        is_anywhere: bool,
        originals: &Originals<'_>,
        case: &Case,
        budget: ContextBudget,
    ) -> Result<Vec<Shown>> {
        // A folder of packages is listed with no size, and is never a result.
        let may_be_result = |file: &ChangedFile| must_be_seen(file, case) || (is_anywhere && file.size > 0);
        let mut shown = Vec::new();
        for file in files {
            let content = match self.show(&file.path, &file.content, budget).await {
                Ok(content) => {
                    self.shows_result |= must_be_seen(file, case);
                    content
                }
                Err(NotShown::OverLimit(cause)) if may_be_result(file) => {
                    let error = cannot_show(&format!("{}: {cause}", file.path));
                    return Err(if is_anywhere { error.hint(NAME_THE_RESULT) } else { error });
                }
                Err(not_shown) => {
                    if matches!(not_shown, NotShown::Binary(_)) && must_be_seen(file, case) {
                        self.unreadable.push(file.path.clone());
                    }
                    let note = not_shown.note(file.size);
                    match original_of(file, originals) {
                        Some(original) => format!("{note} [an exact copy of the input file {original}]"),
                        None => note,
                    }
                }
            };
            shown.push(Shown { path: file.path.clone(), change: Some(file.change), content });
        }
        Ok(shown)
    }

    async fn expected(&mut self, case: &Case, budget: ContextBudget) -> Result<Value> {
        let mut expected = serde_json::Map::new();
        if !case.expected.is_empty() {
            expected.insert("description".to_owned(), case.expected.join("\n").into());
        }
        if let Some(path) = &case.output {
            expected.insert("output_file".to_owned(), path.as_str().into());
        }
        if let Some(golden) = &case.golden {
            let content = workspace::read(&golden.path, &golden.blob).await;
            let shown = match self.show(&golden.path, &content, budget).await {
                Ok(shown) => shown,
                // If code checks the contents, the judge does not need them.
                Err(binary @ NotShown::Binary(_)) if !case.needs_judge() => binary.note(golden.blob.size),
                Err(_) => {
                    return Err(cannot_show(&format!(
                        "the golden file {} is neither text nor an image that this judge accepts",
                        golden.path
                    )));
                }
            };
            if content.text().is_some() {
                self.golden = Some((golden.path.clone(), shown.clone()));
            }
            expected.insert("example_of_a_good_output".to_owned(), shown.into());
        }
        Ok(if expected.is_empty() {
            "Not stated. Go by the task and the skill's instructions.".into()
        } else {
            expected.into()
        })
    }

    /// The images of the prompt. They are a part of the task, so none may be left out.
    async fn attached(&mut self, case: &Case, budget: ContextBudget) -> Result<Vec<Shown>> {
        let mut attached = Vec::new();
        for image in &case.surroundings.images {
            let content =
                self.show("", &workspace::read("", &image.blob).await, budget).await.map_err(|_| {
                    cannot_show(&format!("it does not accept the prompt's image {}", image.name)).hint(
                    "select a judge that accepts such images, or pass --no-judge to run only the code checks",
                )
                })?;
            attached.push(Shown {
                path: format!("{} (attached to the task)", image.name),
                change: None,
                content,
            });
        }
        Ok(attached)
    }

    async fn inputs(&mut self, case: &Case, evidence: &Evidence, budget: ContextBudget) -> Vec<Shown> {
        let mut inputs = Vec::new();
        let mut add =
            |path: &str, content| inputs.push(Shown { path: path.to_owned(), change: None, content });
        let mut made = evidence
            .prepared
            .iter()
            .filter(|file| file.change != Change::Deleted && !file.path.starts_with(".git/"));
        for file in made.by_ref().take(MAX_INPUTS) {
            let shown = if file.size <= MAX_INPUT_SIZE {
                self.show(&file.path, &file.content, budget).await.ok()
            } else {
                None
            };
            add(&file.path, shown.unwrap_or_else(|| format!("[{} bytes not shown]", file.size)));
        }
        let is_as_given = |path: &str| evidence.prepared.iter().all(|file| file.path != path);
        let mut fixtures: Vec<_> = case
            .fixtures
            .iter()
            .filter(|(path, _)| !path.starts_with(".git/") && is_as_given(path))
            .collect();
        let is_used = |path: &str| {
            let name = path.rsplit('/').next().unwrap_or(path);
            case.prompts().any(|prompt| prompt.contains(name))
                || evidence.tool_calls.iter().any(|call| call.target.ends_with(name))
        };
        let left_out = fixtures.len().saturating_sub(MAX_INPUTS);
        if left_out > 0 {
            // The judge most needs the earlier text of what was changed.
            fixtures.sort_by_cached_key(|(path, _)| (evidence.file(path).is_none(), !is_used(path)));
        }
        for (path, blob) in fixtures.into_iter().take(MAX_INPUTS) {
            let mut shown = None;
            if blob.size <= MAX_INPUT_SIZE {
                let content = workspace::read(path, blob).await;
                shown = self.show(path, &content, budget).await.ok();
                if shown.is_none() && content.image().is_some() && is_used(path) {
                    self.unseen_images.push(path.to_owned());
                }
            }
            add(path, shown.unwrap_or_else(|| format!("[{} bytes not shown]", blob.size)));
        }
        if let more @ 1.. = left_out + made.count() {
            add("…", format!("[… {} cut …]", text::count(more, "more file")));
        }
        inputs
    }
}

/// What a document holds outside its main text, as a part that follows that text.
async fn extras_text(path: &str, content: &Content) -> String {
    let Some(extras) = workspace::read_extras(path, content).await else {
        return "\n[any comments, form values, tracked changes or formulas are not shown]\n".to_owned();
    };
    let mut lines = Vec::new();
    if extras.has_uncalculated {
        lines.push("Cells that start with = are formulas that were never calculated.".to_owned());
    }
    if !extras.formatted_numbers.is_empty() {
        lines.push(
            "Numbers are given as stored. The file has number formats, which are not shown.".to_owned(),
        );
    }
    lines.extend(extras.items.iter().map(|extra| format!("{}: {}", extra.label, extra.text)));
    if lines.is_empty() {
        String::new()
    } else {
        format!("\n[outside the main text]\n{}\n", lines.join("\n"))
    }
}

/// The paths of the files that the agent was given, by the digests of their bytes.
type Originals<'a> = HashMap<String, &'a str>;

fn originals<'a>(case: &'a Case, evidence: &'a Evidence) -> Originals<'a> {
    let fixtures =
        case.fixtures.iter().filter_map(|(path, blob)| Some((blob.digest().ok()?.to_owned(), path)));
    let prepared = evidence.prepared.iter().filter_map(|file| Some((digest(file)?, file.path.as_str())));
    fixtures.chain(prepared).collect()
}

/// The given file of which this is a copy. A git worktree is full of such copies, and they are no new work.
fn original_of<'a>(file: &ChangedFile, originals: &Originals<'a>) -> Option<&'a str> {
    if file.change != Change::Created || file.size == 0 {
        return None;
    }
    originals.get(&digest(file)?).copied()
}

fn digest(file: &ChangedFile) -> Option<String> {
    file.digest.clone().or_else(|| Some(files::digest(&file.content.bytes()?)))
}

/// Whether this file is surely a result, so that the judge must be able to read it.
fn must_be_seen(file: &ChangedFile, case: &Case) -> bool {
    case.output.as_ref().map_or(file.path.starts_with("output/"), |output| *output == file.path)
}

fn too_long(least: u64, budget: ContextBudget) -> Error {
    let message = format!(
        "this trial is too long for the judge: it needs about {least} tokens, and the judge's window is {}; the output and the expected outcome are never cut",
        budget.window
    );
    Error::new(ErrorKind::JudgeUnavailable, message)
        .hint("name the result in `golden.output_path` so that other files can be cut, make the case smaller, give the judge a larger --window if it has one, or give the case a code check such as `contains` and use --no-judge")
        .ui_hint("make the case smaller, choose a judge with a larger window, or give the case a code check and run with no judge")
}

fn cannot_show(cause: &str) -> Error {
    Error::new(ErrorKind::JudgeUnavailable, format!("the judge cannot be shown all that it must grade: {cause}"))
        .hint("make the case also write a text file and name that file in `golden.output_path`, or give it a `command` check and use --no-judge")
}

/// A cautious count of tokens, since some providers cut a long state without saying so.
/// Prose runs at about 3.7 characters to a token, and digits at one.
fn tokens(value: &Value) -> u64 {
    let tenths = |c: char| match c {
        'a'..='z' | ' ' => 3,
        'A'..='Z' => 5,
        '"' | '\\' => 4,
        '0'..='9' => 10,
        other if other.is_ascii() => 8,
        _ => 12,
    };
    value.to_string().chars().map(tenths).sum::<u64>().div_ceil(10)
}
