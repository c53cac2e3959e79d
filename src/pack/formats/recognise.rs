//! Tells whether a file that no pack has read holds evals, and which skills it names.

use std::fs;
use std::path::Path;

use super::case_lists::{PROMPTS, listed_cases};
use super::eval_format::EvalFormat;
use super::fields::Fields;
use super::find::{self, Document};
use crate::text::plain;
use crate::tree::Blob;
use crate::yaml::Node;

/// Folders with these names hold samples and inputs, so eval files in them are not run.
const FOR_SAMPLES: [&str; 14] = [
    "assets",
    "examples",
    "templates",
    "references",
    "fixtures",
    "__fixtures__",
    "files",
    "inputs",
    "goldens",
    "mocks",
    "samples",
    "testdata",
    "snapshots",
    "__snapshots__",
];
const FOR_RESULTS: [&str; 7] = ["results", "history", "runs", "reports", "outputs", "logs", "transcripts"];
const FOR_EVALS: [&str; 4] = ["eval", "evals", "evaluation", "evaluations"];
const FOR_TESTS: [&str; 6] = ["test", "tests", "benchmark", "benchmarks", "suite", "suites"];
/// A record is a case if it has a prompt key and a grading key, whatever the file's name and folder.
const PROMPT_KEYS: [&str; 5] = ["prompt", "question", "query", "task", "vars"];
const GRADING_KEYS: [&str; 12] = [
    "assert",
    "assertions",
    "expectations",
    "expected_output",
    "expected_behavior",
    "expected_skill",
    "should_trigger",
    "success_criteria",
    "rubric",
    "golden",
    "checks",
    "contains",
];

/// What the names of the folders on the way to a file say about it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Area {
    Other,
    Tests,
    Evals,
    Samples,
}

impl Area {
    /// The area of the folder `name` in this one. The last word counts, as in `skill-evals` and `.tests`.
    pub fn enter(self, name: &str) -> Area {
        let word = name.rsplit(['-', '_', '.']).find(|word| !word.is_empty()).unwrap_or_default();
        let is_one_of = |words: &[&str]| words.iter().any(|known| known.eq_ignore_ascii_case(word));
        let holds_results = self == Area::Evals && FOR_RESULTS.contains(&name);
        if self == Area::Samples || FOR_SAMPLES.contains(&name) || holds_results {
            Area::Samples
        } else if self == Area::Evals || is_one_of(&FOR_EVALS) {
            Area::Evals
        } else if is_one_of(&FOR_TESTS) {
            Area::Tests
        } else {
            self
        }
    }

    pub fn of_path(folder: &str) -> Area {
        folder.split('/').fold(Area::Other, Area::enter)
    }

    pub fn is_for_evals(self) -> bool {
        matches!(self, Area::Tests | Area::Evals)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// skillgate's own format, whose paths start with `evals/`.
    Own,
    /// A case of `claude plugin eval`, which is its whole folder.
    CaseFolder,
    /// Any other format, or a file that does not parse.
    OneFile,
    /// It looks like evals, in a format that skillgate does not know.
    Unknown,
    /// A CSV file of prompts.
    Sheet,
}

/// A file that looks like evals.
#[derive(Debug, Clone)]
pub struct Recognised {
    pub kind: Kind,
    /// The names that its keys give, the most reliable first. Some may not be skills.
    pub names: Vec<Vec<String>>,
    /// It asks that no skill loads, so it tests each of them.
    pub is_for_all: bool,
}

impl Recognised {
    fn nameless(kind: Kind) -> Recognised {
        Recognised { kind, names: Vec::new(), is_for_all: false }
    }

    pub fn can_run(&self) -> bool {
        !matches!(self.kind, Kind::Unknown | Kind::Sheet)
    }
}

/// Whether a file of this name is worth opening.
pub fn may_be_eval_file(name: &str, area: Area) -> bool {
    let is_data = find::is_data(name) && !find::is_result(name);
    match area {
        Area::Samples => false,
        Area::Evals => is_data || name == "prompt.md" || find::ending(name) == "csv",
        Area::Tests => is_data || name == "prompt.md",
        Area::Other => {
            name == "case.yaml"
                || (is_data && (find::has_eval_word_in_name(name) || find::is_named_for_cases(name)))
        }
    }
}

/// Whether this is a Markdown file in a folder for evals, such as `evals-extra`. Some tools keep a case in one.
pub fn may_be_markdown_case(folder: &Path, name: &str, area: Area) -> bool {
    is_markdown_page(name) && area != Area::Samples && (area == Area::Evals || is_named_after_evals(folder))
}

pub fn is_named_after_evals(folder: &Path) -> bool {
    find::has_eval_word_in_name(&crate::pack::folder_name(folder))
}

/// prompt.md belongs to a case folder, so it does not count.
fn is_markdown_page(name: &str) -> bool {
    find::ending(name) == "md" && name != "prompt.md"
}

/// `None` if the file is something else, or is part of a case but not its main file.
pub fn recognise(file: &Path, area: Area) -> Option<Recognised> {
    let (folder, name) = (file.parent()?, file.file_name()?.to_str()?);
    let blob = Blob::at(file).ok()?;
    if find::ending(name) == "csv" {
        return is_sheet_of_prompts(&blob).then(|| Recognised::nameless(Kind::Sheet));
    }
    if is_markdown_page(name) {
        let (front_matter, _) = read_part(file)?;
        let keys = Fields::of(&front_matter);
        let is_case = keys.has(&PROMPT_KEYS) && keys.has(&GRADING_KEYS);
        return is_case.then(|| Recognised::nameless(Kind::Unknown));
    }
    let is_case_folder = folder.join("graders").is_dir() || folder.join("case.yaml").is_file();
    // Deeper in a folder of evals, a file with prompts may well be an input.
    let is_in_evals = Area::Other.enter(&crate::pack::folder_name(folder)) == Area::Evals;
    let is_named =
        find::has_eval_word_in_name(name) || (area == Area::Evals && find::is_named_for_cases(name));
    let path_suggests_evals = is_in_evals || is_named;
    // With no graders beside it, a prompt in a folder of its own is a case for some other runner.
    if name == "prompt.md" && !is_case_folder {
        return (area == Area::Evals && !is_in_evals).then(|| Recognised::nameless(Kind::Unknown));
    }
    if find::main_file(file) != file
        || crate::pack::results::starts_as_report(file)
        || (blob.size > find::MAX_UNMARKED_FILE && !path_suggests_evals && area != Area::Evals)
    {
        return None;
    }
    let (document, node) = Document::parse(folder, name.to_owned(), &blob).ok()?;
    let Some(node) = node else {
        let kind = if name == "prompt.md" { Kind::CaseFolder } else { Kind::OneFile };
        let text = &document.source.text;
        let is_graded = text.contains("prompt") && GRADING_KEYS.iter().any(|key| text.contains(key));
        let has_cases =
            kind == Kind::CaseFolder || is_graded || find::is_broken_cases(text, path_suggests_evals);
        return has_cases.then(|| Recognised::nameless(kind));
    };
    let kind = match document.shape() {
        None => {
            let is_called_evals = ["eval", "evals"].contains(&&*plain(find::stem(name)));
            let has_list = path_suggests_evals && super::case_lists::lists_of_prompts(&node).next().is_some();
            // A workflow of CI that runs evals is often named after them.
            let is_workflow = node.get("jobs").is_some();
            let is_meant = (is_called_evals && !node.items().is_empty() && !is_workflow) || has_list;
            return is_meant.then(|| Recognised::nameless(Kind::Unknown));
        }
        Some(EvalFormat::Plugin) => return Some(case_folder(folder)),
        // It only points at a pack.
        Some(EvalFormat::Suite) if node.get("tasks").is_none() => return None,
        // A task that its eval.yaml no longer lists must still be named.
        Some(EvalFormat::Listed) if area == Area::Evals => Kind::OneFile,
        Some(shape) if !(path_suggests_evals || shape.is_only_for_evals() || has_graded_case(&node)) => {
            return None;
        }
        Some(EvalFormat::Evals) if has_no_prompts(&node) => Kind::Unknown,
        Some(EvalFormat::Own) if node.get("cases").is_none() => return None,
        Some(EvalFormat::Own) => Kind::Own,
        Some(_) => Kind::OneFile,
    };
    let of_cases =
        cases(&node).into_iter().flat_map(|case| names(case, &["expected_skill", "skill_name", "skill"]));
    let names = vec![names(&node, &["skill_name", "skill", "skills"]), of_cases.collect()];
    Some(Recognised { kind, names, is_for_all: false })
}

fn is_sheet_of_prompts(blob: &Blob) -> bool {
    if blob.size > find::MAX_UNMARKED_FILE {
        return false;
    }
    let text = crate::text::decode(&blob.read().unwrap_or_default()).unwrap_or_default();
    let heading = text.lines().next().unwrap_or_default();
    heading.split([',', ';', '\t']).any(|column| plain(column.trim_matches(['"', ' '])) == "prompt")
}

fn cases(file: &Node) -> Vec<&Node> {
    if file.is_map() { listed_cases(&mut Fields::of(file)) } else { file.items().iter().collect() }
}

/// Whether a file has cases, and keeps all their prompts under some key that is not known.
fn has_no_prompts(file: &Node) -> bool {
    let has_prompt =
        |case: &&Node| !case.is_map() || Fields::of(case).has(&[&PROMPTS[..], &["text"]].concat());
    let cases = cases(file);
    !cases.is_empty() && !cases.iter().any(has_prompt)
}

fn has_graded_case(file: &Node) -> bool {
    let is_graded = |case: &Node| Fields::of(case).has(&PROMPT_KEYS) && Fields::of(case).has(&GRADING_KEYS);
    let names_skill = Fields::of(file).has(&["skill_name", "skill"]);
    names_skill || is_graded(file) || cases(file).into_iter().any(is_graded)
}

/// The names under these keys. A skill may be written as a path, or with its plugin in front.
fn names(node: &Node, keys: &[&str]) -> Vec<String> {
    let items = Fields::of(node).items(keys).into_iter();
    let written = items.filter_map(|item| item.get("path").or(item.get("name")).unwrap_or(item).text());
    let last = |path: &str| {
        let folder = path.trim().trim_end_matches("SKILL.md").trim_end_matches(['/', '\\']);
        folder.rsplit(['/', '\\', ':']).next().unwrap_or_default().to_owned()
    };
    written.map(last).collect()
}

/// A case names its skill in a grader on the Skill tool, by a command at the start of its prompt, or in a tag.
fn case_folder(folder: &Path) -> Recognised {
    let graders =
        fs::read_dir(folder.join("graders")).into_iter().flatten().flatten().map(|entry| entry.path());
    let (mut wanted, mut invoked, mut tagged, mut unwanted) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut is_for_all = false;
    for file in graders.chain(["prompt.md", "case.yaml"].map(|name| folder.join(name))) {
        let Some((node, body)) = read_part(&file) else { continue };
        let prompt = node.get("execution").and_then(|execution| execution.get("prompt")?.text());
        if file.parent() == Some(folder) {
            let command = prompt.unwrap_or(&body).trim().strip_prefix('/');
            invoked.extend(
                command.and_then(|rest| rest.split_whitespace().next()).map(words).unwrap_or_default(),
            );
        }
        tagged.extend(names(&node, &["tags"]));
        let listed = node.get("graders").map(Node::items).unwrap_or_default();
        for grader in listed.iter().chain([&node]) {
            let text = |key| grader.get(key).and_then(Node::text);
            if text("tool") != Some("Skill") {
                continue;
            }
            let is_unwanted = text("max") == Some("0");
            is_for_all |= is_unwanted && text("input_match").is_none();
            let list = if is_unwanted { &mut unwanted } else { &mut wanted };
            list.extend(words(text("input_match").unwrap_or_default()));
        }
    }
    Recognised { kind: Kind::CaseFolder, names: vec![wanted, invoked, tagged, unwanted], is_for_all }
}

/// The keys and the body of one file of a case.
fn read_part(file: &Path) -> Option<(Node, String)> {
    let mut source = find::source(String::new(), &*Blob::at(file).ok()?).ok()?;
    if file.extension().is_some_and(|ending| ending == "md") {
        return find::front_matter(&mut source);
    }
    Some((crate::yaml::parse_yaml(&mut source)?, String::new()))
}

/// The words of a pattern that may be a skill's name. One before a colon is a key or a plugin.
fn words(pattern: &str) -> Vec<String> {
    let pattern = pattern.replace("\\-", "-").replace("\\b", " ").replace("\"skill\"", " ");
    let pieces = pattern.split_inclusive(|c: char| !c.is_alphanumeric() && !"-_".contains(c));
    let pieces = pieces.filter(|piece| !piece.ends_with(':'));
    pieces.map(|piece| piece.trim_end_matches(|c: char| !c.is_alphanumeric()).to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_folders_of_a_path_decide_its_area() {
        for (folder, expected) in [
            ("src", Area::Other),
            ("tests/demo", Area::Tests),
            ("tests/skill-evals/demo", Area::Evals),
            ("evals/tests", Area::Evals),
            ("evals/results", Area::Samples),
            ("examples/evals", Area::Samples),
        ] {
            assert_eq!(Area::of_path(folder), expected, "{folder}");
        }
    }
}
