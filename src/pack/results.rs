//! Recognises saved results inside a pack's folder. They contain answers, so they are not part of the pack.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Skill;
use super::formats::Area;
use crate::files;
use crate::tree::{Blob, Tree};

/// What `--output` writes beside summary.json.
const BESIDE_SUMMARY: [&str; 4] = ["report.html", "junit.xml", "events.jsonl", "metrics.json"];
/// A skill is mostly Markdown, so such a file is opened only if its name has one of these words.
const REPORT_WORDS: [&str; 6] = ["report", "result", "summary", "skillgate", "comment", "compar"];

/// How each of our reports starts.
static REPORT_START: LazyLock<Regex> = LazyLock::new(|| {
    let starts = [
        r#"\{\s*"schema": \d+,\s*"(run_id|comparison_id|mutation_id)": "[0-9a-f]{12}""#,
        r#"\{\s*"schema": \d+,\s*"gate": "(green|red|not scored)",\s*"(passed|runs)": "#,
        r#"\{\s*"schema": \d+,\s*"dry_run": true,\s*"trials_to_run": "#,
        r#"\{"event":"run_started","run_id":"[0-9a-f]{12}""#,
        r#"<\?xml[^>]*>\s*<testsuites name="skillgate""#,
        r#"<!doctype html>[^&]*<meta name="generator" content="skillgate">"#,
        r"## (\S+ )?skillgate( [a-z ]+)?: ",
    ];
    Regex::new(&format!(r"\A(?-u:{})", starts.join("|"))).expect("the pattern is valid")
});

/// Whether a folder is one in which skill-creator, or `report --format workspace`, keeps results.
pub fn is_workspace(folder: &Path, name: &str) -> bool {
    let holds = |is_sign: fn(&str) -> bool| {
        let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.any(|entry| is_sign(&entry.file_name().to_string_lossy()))
    };
    if is_iteration(name) {
        return holds(|name| name == "benchmark.json" || name.starts_with("eval-"));
    }
    // A skill may have such a name too, as `google-workspace` does.
    name.ends_with("-workspace")
        && !folder.join("SKILL.md").exists()
        && holds(|name| is_iteration(name) || name.starts_with("skill-snapshot"))
}

fn is_iteration(name: &str) -> bool {
    name.strip_prefix("iteration-").is_some_and(|number| number.parse::<u32>().is_ok())
}

/// Whether a path from the pack at `root` is such a folder, and no sample.
/// One in evals/ is never staged, and a case may take its inputs from it.
pub fn is_workspace_in(root: &Path, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let may_be = is_iteration(name) || name.ends_with("-workspace");
    may_be
        && !super::in_evals(path)
        && is_workspace(&root.join(path), name)
        && !is_sample(Some(root), path, &root.join(path).join("benchmark.json"))
}

/// A result among samples is there on purpose. But if it names the skill in `pack` and would be staged with it,
/// the agent could read the answers in it. `folder` is the result's place in the pack.
fn is_sample(pack: Option<&Path>, folder: &str, result: &Path) -> bool {
    let names_skill =
        |pack: &Path| fs::read_to_string(result).is_ok_and(|text| text.contains(&Skill::name_in(pack)));
    Area::of_path(folder) == Area::Samples && (super::in_evals(folder) || !pack.is_some_and(names_skill))
}

/// These files, without the reports that skillgate wrote among them. `pack` is given if they are a pack's files.
pub fn without_reports(pack: Option<&Path>, tree: Tree) -> Tree {
    let mut reports = HashSet::new();
    for (path, blob) in tree.iter().filter(|(path, blob)| is_report(path, blob)) {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        if is_sample(pack, folder, &blob.path) {
            continue;
        }
        // These may be empty, or be of a release that did not mark them.
        if name == "summary.json" {
            reports.extend(BESIDE_SUMMARY.map(|name| files::join(folder, name)));
        }
        reports.insert(path.to_owned());
    }
    if reports.is_empty() { tree } else { tree.filter(|path, _| !reports.contains(path)) }
}

fn is_report(path: &str, blob: &Blob) -> bool {
    let name = super::formats::file_name(path);
    let may_be = match name.rsplit_once('.').unwrap_or_default() {
        ("evals", _) => false,
        (_, "json" | "jsonl" | "xml" | "html") => true,
        (stem, "md") => REPORT_WORDS.iter().any(|word| stem.to_lowercase().contains(word)),
        _ => false,
    };
    may_be && starts_as_report(&blob.path)
}

pub fn starts_as_report(file: &Path) -> bool {
    let mut start = Vec::new();
    File::open(file).and_then(|file| file.take(512).read_to_end(&mut start)).is_ok()
        && REPORT_START.is_match(&start)
}
