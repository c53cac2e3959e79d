//! The files that look like evals and that no pack runs, each with the setting that would run it.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ancestor::Ancestor;
use super::names::{Names, Skills};
use super::{files_of, mapped, owners_of};
use crate::pack::formats::{self, Kind, Recognised};
use crate::pack::walk::DataFile;
use crate::pack::{CASE_FILES, Pack};
use crate::settings::{PLUGIN, SKILL};
use crate::{files, git, text};

/// A file that looks like evals, and is not run.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct UnrunEvals {
    /// From the project's root.
    pub file: String,
    pub reason: String,
    /// The line of skillgate.yaml that would run it, if one can. Replace `SKILL` with a skill's name.
    pub setting: Option<String>,
    /// What to do about it, in words.
    pub fix: String,
}

/// `found` are the files below `root`, which is a library or the one pack in `packs`.
pub fn unrun(project: &Path, root: &Path, packs: &[PathBuf], found: &[DataFile]) -> Vec<UnrunEvals> {
    let mut left: BTreeMap<PathBuf, DataFile> = BTreeMap::new();
    let above = unassigned_above(root, packs);
    let all = found.iter().chain(above.iter().map(|(file, _)| file)).cloned();
    left.extend(all.filter(may_be_unread).map(|file| (file.path.clone(), file)));
    let recognise =
        |(path, file): (PathBuf, DataFile)| formats::recognise(&path, file.area).map(|seen| (path, seen));
    let mut left: Vec<(PathBuf, Recognised)> = left.into_par_iter().filter_map(recognise).collect();
    if left.is_empty() {
        return Vec::new();
    }
    // In a run of one pack, a file above it may have been given to one of the others.
    let others: HashSet<PathBuf> = above.into_iter().flat_map(|(_, candidates)| candidates).collect();
    let mut folders: Vec<PathBuf> = packs.iter().cloned().chain(others).collect();
    folders.sort();
    folders.dedup();
    let assignments: Vec<Vec<PathBuf>> = folders.par_iter().map(|pack| files_of(pack)).collect();
    let assigned: HashSet<&PathBuf> = assignments.iter().flatten().collect();
    let is_ignored = git::ignored_below(project);
    left.retain(|(file, _)| {
        !(assigned.contains(file)
            || mapped::is_excluded(file)
            || files::relative(file, project).is_some_and(|path| is_ignored(&path))
            || is_of_a_broken_pack(file, packs)
            || !owners_of(file).is_empty())
    });
    // Only a pack can say whether it reads a file in it or near its evals, so those packs are asked.
    let near: HashSet<&Path> = left.iter().flat_map(|(file, _)| file.ancestors()).collect();
    let is_near = |(pack, assignments): &(&PathBuf, &Vec<PathBuf>)| {
        near.contains(pack.as_path())
            || assignments.iter().filter_map(|file| file.parent()).any(|folder| near.contains(folder))
    };
    let used: HashSet<PathBuf> =
        folders.par_iter().zip(&assignments).filter(is_near).flat_map(|(pack, _)| used_by(pack)).collect();
    left.retain(|(file, _)| !files::real(file).is_ok_and(|real| used.contains(&real)));
    let skills = Skills::of(if left.is_empty() { &[] } else { &folders });
    left.iter().map(|(file, seen)| describe(project, file, seen, &skills)).collect()
}

/// Those in the test folders above `root`. A run of one pack reports only those that may be its own.
fn unassigned_above(root: &Path, packs: &[PathBuf]) -> Vec<(DataFile, Vec<PathBuf>)> {
    let Some(pack) = packs.first() else { return Vec::new() };
    let mut found = Vec::new();
    for ancestor in Ancestor::above(pack).in_project().filter(|ancestor| root.starts_with(&ancestor.folder)) {
        for (file, candidates) in &ancestor.index().unassigned {
            if packs != [root] || candidates.contains(pack) {
                found.push((file.clone(), candidates.clone()));
            }
        }
    }
    found
}

/// Most files are in a place where their pack always reads them, so they need not be parsed again here.
fn may_be_unread(file: &DataFile) -> bool {
    let path = file.skill.as_ref().and_then(|skill| files::relative(&file.path, skill));
    let is_read =
        path.is_some_and(|path| formats::may_hold_cases(&path) && formats::path_suggests_evals(&path));
    // A pack does not report a file with this name if it finds no case in it.
    !is_read || file.path.file_stem().is_some_and(|stem| stem == "eval") || is_second_cases_file(&file.path)
}

fn is_second_cases_file(file: &Path) -> bool {
    file.ends_with(CASE_FILES[1]) && file.with_extension("yaml").exists()
}

/// The real files from which a pack takes its cases and their inputs.
fn used_by(pack: &Path) -> Vec<PathBuf> {
    let Ok(pack) = Pack::read_real(pack.to_owned(), None) else { return Vec::new() };
    let inputs = pack.cases.iter().flat_map(|case| case.fixtures.iter()).map(|(_, blob)| blob.path.clone());
    inputs.chain(pack.eval_files.iter().map(|file| file.real.clone())).collect()
}

/// A pack that has lost its SKILL.md is reported as a whole.
fn is_of_a_broken_pack(file: &Path, packs: &[PathBuf]) -> bool {
    let mut holders = packs.iter().filter(|pack| file.starts_with(pack.join("evals")));
    holders.any(|pack| !crate::pack::is_pack(pack))
}

fn describe(project: &Path, file: &Path, seen: &Recognised, skills: &Skills) -> UnrunEvals {
    let path = files::relative(file, project).unwrap_or_else(|| files::shown(file));
    let unrun = |reason: &str, setting, fix| UnrunEvals {
        file: path.clone(),
        reason: reason.to_owned(),
        setting,
        fix,
    };
    if is_second_cases_file(file) {
        return unrun("cases.yaml is in the same folder", None, "move its cases into cases.yaml".to_owned());
    }
    if seen.kind == Kind::Sheet {
        let fix = format!("import its rows with `skillgate case import PACK {}`", text::shell_word(&path));
        return unrun("it is a CSV file of prompts", None, fix);
    }
    if seen.kind == Kind::Unknown {
        let fix = format!("write its cases like {}", formats::EVALS_EXAMPLE);
        return unrun("skillgate finds no case in it", None, fix);
    }
    let mut named = skills.named_by(&path, seen);
    let holder = skills.all.iter().rfind(|names| file.starts_with(&names.folder));
    if named.is_empty() {
        named.extend(holder);
    }
    let reason = match &named[..] {
        [] => "it does not name a skill of this project".to_owned(),
        [_] => "it is not in a folder that skillgate searches for evals".to_owned(),
        several => {
            let folders: Vec<String> = several.iter().map(|names| files::shown(&names.folder)).collect();
            format!("it names several skills: {}", text::one_line(&folders.join(", "), 200))
        }
    };
    let only_skill = if skills.all.len() == 1 { skills.all.first() } else { None };
    // Of several names, the user must choose. One name that several skills have is for all of them.
    let has_one_name = named.iter().all(|names| names.skill[0] == named[0].skill[0]);
    let named_skill = if has_one_name { named.first().copied() } else { None };
    let setting = setting(&path, named_skill.or(only_skill));
    let fix = format!("add `{setting}` to skillgate.yaml");
    unrun(&reason, Some(setting), fix)
}

/// A pattern where the path has the skill's name in it, since that serves the other skills too.
fn setting(path: &str, skill: Option<&Names>) -> String {
    let Some(names) = skill else { return format!("evals: {{SKILL: {}}}", quoted(path)) };
    let mut steps: Vec<String> = path.split('/').map(str::to_owned).collect();
    let is_skill = |step: &String| names.skill.iter().any(|name| step.split('.').next() == Some(name));
    let Some(at) = steps.iter().rposition(is_skill) else {
        return format!("evals: {{{}: {}}}", quoted(&names.skill[0]), quoted(path));
    };
    let name_end = steps[at].find('.').unwrap_or(steps[at].len());
    steps[at].replace_range(..name_end, SKILL);
    if let Some(step) = steps[..at].iter_mut().rfind(|step| names.plugin().contains(step)) {
        PLUGIN.clone_into(step);
    }
    format!("evals: {}", quoted(&steps.join("/")))
}

/// Text as YAML reads it back, also in a list or a mapping on one line.
fn quoted(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', "''")) }
}
