//! Finds and parses the eval files of a pack.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::case_lists::PROMPTS;
use super::eval_format::EvalFormat;
use crate::diagnostic::Source;
use crate::error::Result;
use crate::files;
use crate::pack::{CASE_FILES, EVALS_JSON, cases_file};
use crate::tree::{Blob, Tree};
use crate::yaml::{self, Node};

/// The simplest eval file, for messages.
pub const EVALS_EXAMPLE: &str = r#"{"evals": [{"prompt": "...", "assertions": ["..."]}]}"#;
const MAX_EVAL_FILE: u64 = 32 << 20;
/// A larger file, with nothing in its name or place to say that it holds cases, is the skill's own data.
pub const MAX_UNMARKED_FILE: u64 = 1 << 20;
/// Once one of these holds cases, all of it is kept from the agent.
const EVAL_FOLDERS: [&str; 3] = ["evals", "eval", "evaluations"];
/// Folders in those that hold more cases.
const CASE_FOLDERS: [&str; 4] = ["cases", "scenarios", "tests", "triggers"];
/// Folders in those that hold what cases use.
pub const INPUT_FOLDERS: [&str; 3] = ["files", "fixtures", "goldens"];
/// These also hold the skill's own files, so a file there is read only if its name or format shows evals.
const SHARED_FOLDERS: [&str; 5] = ["", "test", "tests", "benchmark", "benchmarks"];
/// If a file there does not parse, one of these keys shows that it was meant to hold cases.
const CASE_KEYS: [&str; 6] =
    ["expectedStatus", "expect_skill", "scorers:", "expect:", "should:", "should_not:"];

/// An eval file, parsed.
pub struct Document {
    /// From the pack's folder.
    pub path: String,
    pub blob: Arc<Blob>,
    pub source: Source,
    /// `None` if it cannot be read, which `source` then explains.
    pub content: Option<(EvalFormat, Node)>,
}

impl Document {
    /// Parses a file that is meant to hold cases.
    pub fn open(root: &Path, path: String, blob: &Arc<Blob>) -> Result<Document> {
        let (mut document, node) = Document::parse(root, path, blob)?;
        if let Some(node) = node
            && document.content.is_none()
        {
            // The format of a file without cases is not known. The file is reported as empty later.
            if node.items().is_empty() || super::fields::Fields::of(&node).has(&super::case_lists::CASE_LISTS)
            {
                document.content = Some((EvalFormat::Evals, node));
            } else {
                let fix = format!("write the cases like {EVALS_EXAMPLE}");
                document.source.error("unknown-format", &(0..0), "no case can be found in this file", fix);
            }
        }
        Ok(document)
    }

    pub fn parse(root: &Path, path: String, blob: &Arc<Blob>) -> Result<(Document, Option<Node>)> {
        let mut source = source(shown(root, &path, blob), blob)?;
        let node = if source.has_errors() {
            None
        } else {
            match ending(&path).as_str() {
                "md" => front_matter(&mut source).map(|(node, _)| node),
                "json" | "jsonl" | "ndjson" => yaml::parse_json(&mut source),
                "jsonc" => yaml::parse_jsonc(&mut source),
                _ => yaml::parse_yaml(&mut source),
            }
        };
        let content = node.clone().and_then(|node| Some((format_of(&path, &node, &source)?, node)));
        Ok((Document { path, blob: Arc::clone(blob), source, content }, node))
    }

    pub fn shape(&self) -> Option<EvalFormat> {
        self.content.as_ref().map(|(shape, _)| *shape)
    }
}

fn format_of(path: &str, node: &Node, source: &Source) -> Option<EvalFormat> {
    let has_plugin_key = ["execution", "graders", "schema_version"].iter().any(|key| node.get(key).is_some());
    if name(path) == "prompt.md" || (name(path) == "case.yaml" && has_plugin_key) {
        return Some(EvalFormat::Plugin);
    }
    let format = EvalFormat::of(node, ["cases.yaml", "cases.yml"].contains(&name(path)))?;
    let is_own = format == EvalFormat::Evals && cases_file::needs_this_reader(node, source);
    Some(if is_own { EvalFormat::Own } else { format })
}

/// How a message names one of the pack's files, which may be mounted from elsewhere.
pub fn shown(root: &Path, path: &str, blob: &Blob) -> String {
    files::shown(&if is_from_outside(root, blob) { blob.path.clone() } else { root.join(path) })
}

/// A file that is only held in memory has no path.
pub fn is_from_outside(root: &Path, blob: &Blob) -> bool {
    blob.path.is_absolute() && !blob.path.starts_with(root)
}

/// The file from which a case of several files is read, given any one of them. Any other file is returned unchanged.
pub fn main_file(file: &Path) -> PathBuf {
    let Some(mut folder) = file.parent() else { return file.to_owned() };
    if folder.ends_with("graders") {
        folder = folder.parent().unwrap_or(folder);
    } else if !file.ends_with("case.yaml") {
        return file.to_owned();
    }
    let mut mains = ["prompt.md", "case.yaml"].into_iter().map(|name| folder.join(name));
    mains.find(|main| main.is_file()).unwrap_or_else(|| file.to_owned())
}

/// A Markdown file's front matter, which may be absent, and its body.
pub fn front_matter(source: &mut Source) -> Option<(Node, String)> {
    let (node, body) = if source.text.starts_with("---") {
        crate::pack::front_matter::read(source)?
    } else {
        (yaml::parse(source, 0..0)?, 0)
    };
    // A pattern of several lines with CRs in it would never match.
    Some((node, source.text[body..].trim().replace("\r\n", "\n")))
}

pub fn source(shown: String, blob: &Blob) -> Result<Source> {
    if blob.size <= MAX_EVAL_FILE {
        return Ok(Source::decode(shown, &blob.read()?));
    }
    let mut source = Source::new(shown, "");
    let fix = "move long texts into fixtures, or split the pack";
    source.error("limit", &(0..0), "this file is over the eval file limit of 32 MiB", fix);
    Ok(source)
}

/// The pack's eval files, in the order in which their cases run. Those in `listed` are known to be such files.
pub fn documents(root: &Path, tree: &Tree, listed: &[String]) -> Result<Vec<Document>> {
    let listed: HashSet<&str> = listed.iter().map(String::as_str).collect();
    let mut paths: Vec<_> =
        tree.iter().filter(|(path, _)| may_hold_cases(path) || listed.contains(path)).collect();
    paths.sort_by_key(|(path, _)| (!CASE_FILES.contains(path), *path != EVALS_JSON));
    let mut found: Vec<Document> = Vec::new();
    let mut seen = HashSet::new();
    for (path, blob) in paths {
        let beside = |name: &str| tree.get(&files::join(folder(path), name)).is_some();
        if path == CASE_FILES[1] && beside("cases.yaml") {
            let message = format!("{path} also exists, and its cases are not run");
            if let Some(first) = found.first_mut() {
                first.source.warn("two-case-files", &(0..0), message, "move them into this file");
            }
        } else if (name(path) != "case.yaml" || !beside("prompt.md")) && seen.insert(&blob.path) {
            if listed.contains(path) {
                found.push(Document::open(root, path.to_owned(), blob)?);
            } else {
                found.extend(candidate(root, path, blob)?);
            }
        }
    }
    // Data that a case takes as its input may look like cases, or be broken on purpose.
    let mut inputs = HashSet::new();
    for (_, node) in found.iter().filter_map(|document| document.content.as_ref()) {
        named_inputs(node, false, &mut inputs);
    }
    found.retain(|Document { path, .. }| {
        is_named_for_cases(path)
            || !(inputs.contains(path) || inputs.contains(path.split_once('/').unwrap_or_default().1))
    });
    Ok(found)
}

fn candidate(root: &Path, path: &str, blob: &Arc<Blob>) -> Result<Option<Document>> {
    let among_evals = eval_folder(path).is_some();
    let stem = stem(path).to_lowercase();
    if is_named_for_cases(path) && (among_evals || stem != "cases") {
        return Document::open(root, path.to_owned(), blob).map(Some);
    }
    let is_marked = path_suggests_evals(path);
    if !is_marked && blob.size > MAX_UNMARKED_FILE {
        return Ok(None);
    }
    let (mut document, node) = Document::parse(root, path.to_owned(), blob)?;
    let keep = match (document.shape(), node) {
        (Some(shape), _) => is_marked || shape.is_only_for_evals(),
        (None, Some(node)) => {
            let list = super::case_lists::lists_of_prompts(&node).next();
            if among_evals && let Some(key) = list {
                let message =
                    "these look like cases, but skillgate does not know this list, so they are not run";
                document.source.warn(
                    "unknown-format",
                    &key.span,
                    message,
                    "if they are cases, call the list `evals`",
                );
            }
            among_evals && list.is_some()
        }
        // If a broken file of cases were skipped, the run could be green without them.
        (None, None) => {
            let text = &document.source.text;
            (among_evals && text.is_empty()) || is_broken_cases(text, is_marked)
        }
    };
    Ok(keep.then_some(document))
}

/// Whether a text that does not parse was meant to hold cases. `is_marked` says that its path suggests evals.
pub fn is_broken_cases(text: &str, is_marked: bool) -> bool {
    // skill-up's eval.yaml only lists its cases, and has no prompt.
    PROMPTS.iter().chain(&["cases:"]).any(|key| text.contains(key))
        && (is_marked || CASE_KEYS.iter().any(|mark| text.contains(mark)))
}

/// Whether the name or the folder of a pack's file says that it may hold cases.
pub fn path_suggests_evals(path: &str) -> bool {
    eval_folder(path).is_some() || has_eval_word_in_name(path)
}

/// Whether a word of the file's name starts with `eval` or `trigger`, so `retrieval` does not count.
pub fn has_eval_word_in_name(path: &str) -> bool {
    let words = stem(path).replace("Eval", "-eval").replace("Trigger", "-trigger").to_lowercase();
    words
        .split(|c: char| !c.is_alphabetic())
        .any(|word| word.starts_with("eval") || word.starts_with("trigger"))
}

/// Collects the paths that a case's inputs and commands name.
fn named_inputs(node: &Node, is_input: bool, paths: &mut HashSet<String>) {
    if let Some(text) = node.text() {
        if is_input {
            paths.extend(text.split_whitespace().chain([text]).filter_map(files::confine));
        }
    } else if node.is_map() {
        for (key, value) in node.entries() {
            let is_input_key =
                matches!(key.text(), Some("files" | "fixture" | "setup" | "command" | "json_schema"));
            named_inputs(value, is_input || is_input_key, paths);
        }
    } else {
        for item in node.items() {
            named_inputs(item, is_input, paths);
        }
    }
}

/// Whether a file is in a place, and of a kind, where cases are looked for.
pub fn may_hold_cases(path: &str) -> bool {
    let (is_data, is_result) = (is_data(path), is_result(path));
    let stem = stem(path).to_lowercase();
    let Some((_, rest)) = eval_folder(path) else {
        return is_data && !is_result && SHARED_FOLDERS.contains(&folder(path));
    };
    let Some((subfolder, _)) = rest.split_once('/') else { return is_data && !is_result };
    if INPUT_FOLDERS.contains(&subfolder) {
        return false;
    }
    if ["prompt.md", "case.yaml"].contains(&name(path)) {
        return true;
    }
    let is_among_inputs = rest.split('/').any(|name| INPUT_FOLDERS.contains(&name));
    if CASE_FOLDERS.contains(&subfolder) && !is_among_inputs {
        return is_data && !is_result;
    }
    // In any other folder, `cases.json` may be an input.
    let has_eval_name = is_named_for_cases(path) && (stem != "cases" || name(path) == "cases.yaml");
    is_data && subfolder == folder(rest) && has_eval_name
}

pub fn is_data(path: &str) -> bool {
    ["json", "jsonc", "jsonl", "ndjson", "yaml", "yml"].contains(&&*ending(path))
}

/// Whether a file's name says that it holds saved results, or a schema.
pub fn is_result(path: &str) -> bool {
    let stem = stem(path).to_lowercase();
    ["benchmark", "grading", "feedback", "timing", "eval_metadata", "results"].contains(&&*stem)
        || ["_results", "-results", ".schema"].iter().any(|end| stem.ends_with(end))
}

/// Whether a folder may have such files in or below it.
pub fn may_lead_to_cases(path: &str) -> bool {
    SHARED_FOLDERS.contains(&path) || EVAL_FOLDERS.iter().any(|folder| files::below(path, folder).is_some())
}

/// Whether the name alone says that a file is meant to hold cases.
pub fn is_named_for_cases(path: &str) -> bool {
    let names = ["cases", "evals", "evalqueries", "evalset", "triggereval", "triggerevals"];
    names.contains(&&*crate::text::plain(stem(path))) || name(path) == "prompt.md"
}

/// The eval folder that a path is in, and the path from there.
pub fn eval_folder(path: &str) -> Option<(&str, &str)> {
    path.split_once('/').filter(|(first, _)| EVAL_FOLDERS.contains(first))
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').unwrap_or_default().0
}

pub fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn stem(path: &str) -> &str {
    name(path).rsplit_once('.').map_or(name(path), |(stem, _)| stem)
}

pub fn ending(path: &str) -> String {
    name(path).rsplit_once('.').unwrap_or_default().1.to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cases_are_looked_for_only_in_the_usual_places() {
        for (path, expected) in [
            ("evals/smoke.json", true),
            ("evals/notes.md", false),
            ("evals/results.json", false),
            ("evals/cases/deep/one.yaml", true),
            ("evals/cases/fixtures/one.yaml", false),
            ("evals/fixtures/evals.json", false),
            ("evals/fixtures/one/prompt.md", false),
            ("evals/greets/prompt.md", true),
            ("evals/old/evals.json", true),
            ("evals/old/cases.json", false),
            ("evals/old/cases.yaml", true),
            ("evals/old/deep/evals.json", false),
            ("tests/triggers.json", true),
            ("scripts/evals.json", false),
        ] {
            assert_eq!(may_hold_cases(path), expected, "{path}");
        }
    }

    #[test]
    fn only_the_start_of_a_word_marks_a_file_as_evals() {
        for (path, expected) in
            [("my_evals.json", true), ("skillTriggers.json", true), ("retrieval.json", false)]
        {
            assert_eq!(has_eval_word_in_name(path), expected, "{path}");
        }
    }
}
