//! Checks an answer whose claims cite lines of files.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;

use super::context::{CheckContext, TargetContent};
use super::json::Document;
use super::observation::{Observation, Truth};
use super::search::SearchText;
use super::word_overlap;
use crate::pack::{AnswerStatus, Grounding};
use crate::record::Content;
use crate::{acts, files, text, workspace};

/// With more claims than this, several share one question, so that the judge's limit on questions is not
/// reached.
const MAX_QUESTIONS: usize = 8;
const FORM: &str = r#"{"status", "answer", "claims": [{"text", "citations": [{"file", "line"}]}]}"#;

static SENTENCE_END: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\s*\d+[.)]\s|[.!?](?:\s|$)|[\n。]").expect("the pattern is valid"));

/// Matches "line 3", "lines 3 and 12" and "lines 3-4".
static LINE_NUMBERS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\bline [0-9]+|\blines [0-9]+(?:(?:, [0-9]+)*,? and [0-9]+|(?: to |[-–])[0-9]+)?")
        .expect("the pattern is valid")
});

#[derive(Deserialize)]
struct Answer {
    status: AnswerStatus,
    #[serde(rename = "answer")]
    text: String,
    #[serde(default)]
    claims: Vec<Claim>,
}

#[derive(Deserialize)]
struct Claim {
    text: String,
    citations: Vec<Citation>,
    /// The cited lines that exist.
    #[serde(skip)]
    lines: Vec<Line>,
}

#[derive(Deserialize)]
struct Citation {
    file: String,
    line: usize,
}

struct Line {
    file: String,
    number: usize,
    text: String,
}

impl Line {
    fn quoted(&self, limit: usize) -> String {
        format!("{}:{} reads {:?}", self.file, self.number, text::shorten(self.text.trim(), limit))
    }
}

fn quoted(statement: &str) -> String {
    format!("{:?}", text::one_line(statement, 100))
}

pub async fn check(
    context: CheckContext<'_>,
    document: &Document<'_>,
    rules: &Grounding,
) -> Result<Observation, Observation> {
    let mut answer = parse(document)?;
    let mut errors = Vec::new();
    if answer.status != rules.status {
        errors.push(format!("the status is `{}`, not `{}`", answer.status.name(), rules.status.name()));
    }
    let unreadable = read_citations(context, &mut answer, &mut errors).await;
    let claims = answer.claims.iter().map(|claim| &*claim.text);
    let said = normalized(&claims.chain([&*answer.text, &document.prose]).collect::<Vec<_>>().join("\n"));
    let forbidden = rules.forbidden_claims.iter().filter(|claim| said.contains(&normalized(claim)));
    errors.extend(forbidden.map(|claim| format!("it makes the forbidden claim {}", quoted(claim))));
    // A line that could not be read may be just the one that is needed.
    if unreadable.is_none() {
        errors.extend(answer.claims.iter().flat_map(support_errors));
        if answer.status == AnswerStatus::Answered {
            errors.extend(errors_of_answered(&answer, rules));
        }
    }
    let label = document.label;
    if !errors.is_empty() {
        return Ok(Observation::new(Truth::Fails, format!("{label} is not grounded")).list(errors));
    }
    if let Some(observation) = unreadable {
        return Ok(observation);
    }
    let message = format!("{label} is grounded, with the status `{}`", answer.status.name());
    let lines = answer.claims.iter().flat_map(|claim| &claim.lines);
    Ok(Observation::new(Truth::Holds, message).list(lines.map(|line| line.quoted(160))))
}

/// The statements for the judge to confirm. Shared words do not prove that a line means what a claim says.
pub async fn statements(context: CheckContext<'_>, document: &Document<'_>) -> Vec<String> {
    let Ok(mut answer) = parse(document) else { return Vec::new() };
    read_citations(context, &mut answer, &mut Vec::new()).await;
    let statement = |claim: &Claim| {
        let lines: Vec<String> = claim.lines.iter().map(|line| line.quoted(2000)).collect();
        format!("The claim {:?} follows from what it cites: {}.", claim.text, lines.join("; "))
    };
    let cited: Vec<String> =
        answer.claims.iter().filter(|claim| !claim.lines.is_empty()).map(statement).collect();
    let per_question = cited.len().div_ceil(MAX_QUESTIONS).max(1);
    cited.chunks(per_question).map(|some| some.join(" ")).collect()
}

fn parse(Document { label, value, .. }: &Document) -> Result<Answer, Observation> {
    let malformed = |cause: &dyn std::fmt::Display| {
        let cause = text::one_line(&cause.to_string(), 200);
        Observation::broken(format!("{label} is not a cited answer: {cause}"))
            .detail(format!("the expected form is {FORM}"))
    };
    // Without this test, serde would also accept a list as a struct.
    if !value.is_object() {
        return Err(malformed(&"it is not an object"));
    }
    let answer = Answer::deserialize(value).map_err(|cause| malformed(&cause))?;
    if answer.claims.iter().any(|claim| claim.text.trim().is_empty()) {
        return Err(malformed(&"a claim has no text"));
    }
    Ok(answer)
}

fn normalized(text: &str) -> String {
    text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Fills in each claim's lines, and adds an error for each invalid citation. If a cited file could not be
/// read, it returns the reason.
async fn read_citations(
    context: CheckContext<'_>,
    answer: &mut Answer,
    errors: &mut Vec<String>,
) -> Option<Observation> {
    let (mut sources, mut unreadable) = (HashMap::new(), None);
    for claim in &mut answer.claims {
        if claim.citations.is_empty() {
            errors.push(format!("{} has no citation", quoted(&claim.text)));
        }
        for Citation { file, line } in &claim.citations {
            let Some(file) = files::confine(&acts::local(file.trim())) else {
                errors.push(format!("{} is outside the workspace", quoted(file)));
                continue;
            };
            if !sources.contains_key(&file) {
                sources.insert(file.clone(), source(context, &file).await);
            }
            match &sources[&file] {
                Err(observation) if observation.truth == Truth::Unknown => {
                    unreadable = Some(Observation::unknown(&observation.message))
                }
                Err(observation) => errors.push(observation.message.clone()),
                Ok(lines) => match line.checked_sub(1).and_then(|at| lines.get(at)) {
                    Some(text) => claim.lines.push(Line { file, number: *line, text: text.clone() }),
                    None => errors.push(format!("{file} has no line {line}; it has {}", lines.len())),
                },
            }
        }
    }
    unreadable
}

/// The lines of a file as the agent was given it, so that it cannot cite its own words.
async fn source(context: CheckContext<'_>, path: &str) -> Result<Vec<String>, Observation> {
    let skill = &context.checker.pack.skill;
    let staged = match path.split_once(&format!("/skills/{}/", skill.name)) {
        Some((top, rest)) if top.starts_with('.') && !top.contains('/') && !context.checker.baseline => {
            skill.files.get(rest)
        }
        _ => None,
    };
    let content = match (context.file_at_start(path).await, staged) {
        (Some(content), _) => Cow::Owned(content),
        (None, Some(blob)) => Cow::Owned(workspace::read(path, blob).await),
        (None, None) => {
            let message = format!("{} is not a file that the agent was given", quoted(path));
            return Err(Observation::broken(message));
        }
    };
    if let Content::Invalid { cause } | Content::Unread { cause } = &*content {
        return Err(Observation::unknown(format!("the cited file {path}: {cause}")));
    }
    let searched_text = SearchText::new(&TargetContent { label: path, content, cut: false });
    if searched_text.gap.is_some() {
        return Err(Observation::broken(format!("{path} is not text, so it has no lines to cite")));
    }
    Ok(searched_text.text.lines().map(str::to_owned).collect())
}

fn support_errors(claim: &Claim) -> Vec<String> {
    let (words, name) = (word_overlap::content_words(&claim.text), quoted(&claim.text));
    let unrelated =
        claim.lines.iter().filter(|line| word_overlap::content_words(&line.text).is_disjoint(&words));
    let mut errors: Vec<String> = unrelated
        .map(|line| {
            format!("{name} has no important word in common with a line that it cites: {}", line.quoted(160))
        })
        .collect();
    if let (Some(first), []) = (claim.lines.first(), &errors[..]) {
        let paths: Vec<&str> = claim.lines.iter().map(|line| &*line.file).collect();
        let why_unsupported = word_overlap::why_unsupported(
            &without_places(&claim.text, &claim.lines),
            &cited(&claim.lines),
            &paths.join(" "),
        );
        errors.extend(
            why_unsupported
                .map(|why| format!("{name} is not supported, because {why}: {}", first.quoted(160))),
        );
    }
    errors
}

fn cited<'a>(lines: impl IntoIterator<Item = &'a Line>) -> String {
    lines.into_iter().map(|line| &*line.text).collect::<Vec<_>>().join("\n")
}

/// Removes the cited file names and line numbers from a statement, because their digits are not part of its
/// claim.
fn without_places<'a>(statement: &str, lines: impl IntoIterator<Item = &'a Line>) -> String {
    let lines: Vec<&Line> = lines.into_iter().collect();
    let is_cited = |digits: &str| lines.iter().any(|line| digits.parse() == Ok(line.number));
    let without_cited = |place: &Captures| {
        let mut numbers = place[0].split(|c: char| !c.is_ascii_digit()).filter(|part| !part.is_empty());
        if numbers.all(is_cited) { " ".to_owned() } else { place[0].to_owned() }
    };
    let mut statement = LINE_NUMBERS.replace_all(statement, without_cited).into_owned();
    for Line { file, number, .. } in &lines {
        let name = file.rsplit('/').next().unwrap_or(file);
        statement = without_place(&statement, &format!("{file}:{number}"));
        statement = without_place(&statement, &format!("{name}:{number}"));
    }
    // The names go last, because each `FILE:LINE` of a file needs its name to be found.
    for line in &lines {
        statement = without_place(&statement, &line.file);
    }
    statement
}

/// Removes `place` wherever no digit follows it, because `a.md:1` is not a part of `a.md:12`.
fn without_place(statement: &str, place: &str) -> String {
    let mut parts = statement.split(place);
    let mut kept = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let continues = part.starts_with(|c: char| c.is_ascii_digit());
        kept.push_str(if continues { place } else { " " });
        kept.push_str(part);
    }
    kept
}

/// The rules that apply only to an answer with the status `answered`.
fn errors_of_answered(answer: &Answer, rules: &Grounding) -> Vec<String> {
    if answer.claims.is_empty() || answer.text.trim().is_empty() {
        return vec!["the status is `answered`, but `answer` or `claims` is empty".to_owned()];
    }
    let lines = || answer.claims.iter().flat_map(|claim| &claim.lines);
    let (mut errors, cited) = (Vec::new(), cited(lines()));
    for symbol in
        rules.required_symbols.iter().filter(|symbol| !normalized(&cited).contains(&normalized(symbol)))
    {
        errors.push(format!("`{symbol}` is on no cited line"));
    }
    for file in rules.required_files.iter().filter(|file| lines().all(|line| line.file != **file)) {
        errors.push(format!("{file} is not cited"));
    }
    let sources_text: Vec<&str> = answer.claims.iter().map(|claim| &*claim.text).chain([&*cited]).collect();
    let sources_text = sources_text.join("\n");
    for sentence in SENTENCE_END.split(&without_places(&answer.text, lines())) {
        let words = word_overlap::content_words(sentence);
        // A word or two, such as "Certainly", claims nothing.
        if words.len() > 2 || words.iter().any(|word| word_overlap::is_number(word)) {
            let why_unsupported = word_overlap::why_unsupported(sentence, &sources_text, "");
            errors.extend(
                why_unsupported.map(|why| format!("no claim supports {}, because {why}", quoted(sentence))),
            );
        }
    }
    errors
}
