//! The eval files in the test folders of one folder, each given to the skill below it that it names.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::ancestor::Ancestor;
use super::assignment::Assignment;
use super::names::{Names, Skills, steps};
use crate::pack::formats::{self, Area, Kind, Recognised};
use crate::pack::walk::{self, DataFile, Walk};
use crate::pack::{folder_name, plugin};
use crate::{files, git};

#[derive(Default)]
pub struct EvalIndex {
    /// By the skill's folder.
    assignments: HashMap<PathBuf, Vec<Assignment>>,
    /// The files that no skill got, each with the skills that it may be for.
    pub unassigned: Vec<(DataFile, Vec<PathBuf>)>,
}

impl EvalIndex {
    pub fn of(ancestor: &Ancestor) -> EvalIndex {
        let mut index = EvalIndex::default();
        let mut found = eval_files(&ancestor.folder, files_in_test_folders(ancestor));
        if found.is_empty() {
            return index;
        }
        let (is_ignored, is_a_pack) = (git::ignored_below(&ancestor.folder), walk::is_pack(&ancestor.folder));
        found.retain(|(file, _)| {
            let path = files::relative(&file.path, &ancestor.folder).unwrap_or_default();
            // Files that git ignores are private experiments or results.
            // A pack reads the evals in its usual places itself.
            !(is_ignored(&path) || (is_a_pack && formats::may_hold_cases(&path)))
        });
        let skills = ancestor.skills();
        let around: BTreeSet<PathBuf> = found
            .iter()
            .filter(|(_, seen)| seen.can_run())
            .map(|(file, seen)| Assignment::extent(&file.path, seen.kind).to_owned())
            .collect();
        let around = Arc::new(around);
        for (file, seen) in found {
            let path = files::relative(&file.path, &ancestor.folder).unwrap_or_default();
            let mut named = skills.named_by(&path, &seen);
            // A plugin's own evals are about its skills, even if they name none.
            let is_for_the_plugin = ancestor.is_plugin() && file.area != Area::Tests;
            let is_for_all = named.is_empty() && is_for_the_plugin && seen.is_for_all;
            if named.is_empty() && is_for_the_plugin {
                named = skills.all.iter().collect();
            }
            if !seen.can_run() || !(named.len() == 1 || is_for_all) {
                index.unassigned.push((file, named.iter().map(|names| names.folder.clone()).collect()));
                continue;
            }
            for names in named {
                let mut above = file.path.ancestors().skip(1).take_while(|folder| *folder != ancestor.folder);
                let own_folder = above.find(|folder| names.skill.contains(&folder_name(folder)));
                let assignment = Assignment {
                    around: Arc::clone(&around),
                    is_for_plugin: ancestor.is_plugin() && seen.kind == Kind::CaseFolder,
                    ..Assignment::new(&names.folder, &file.path, seen.kind, own_folder)
                };
                index.assignments.entry(names.folder.clone()).or_default().push(assignment);
            }
        }
        index
    }

    pub fn assignments_of(&self, skill: &Path) -> &[Assignment] {
        self.assignments.get(skill).map(Vec::as_slice).unwrap_or_default()
    }

    pub fn owners_of(&self, file: &Path) -> Vec<PathBuf> {
        let owners = self
            .assignments
            .iter()
            .filter(|(_, assignments)| assignments.iter().any(|assignment| assignment.file == file));
        owners.map(|(skill, _)| skill.clone()).collect()
    }
}

/// The folders in which a project or a plugin keeps its tests, each with its area.
fn test_folders(ancestor: &Ancestor) -> Vec<(PathBuf, Area)> {
    let mut folders = Vec::new();
    for entry in fs::read_dir(&ancestor.folder).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let area = Area::Other.enter(&name);
        let is_for_evals = area.is_for_evals() || formats::is_named_after_evals(&entry.path());
        if is_for_evals && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            folders.push((entry.path(), area));
        }
    }
    // A skill or a plugin may be called `run-tests`.
    folders.retain(|(folder, _)| !walk::is_pack(folder) && !plugin::is_declared_in(folder));
    let declared = plugin::eval_folders(&ancestor.folder).into_iter();
    folders.splice(0..0, declared.map(|folder| (folder, Area::Evals)));
    folders
}

/// A folder such as tests/templates holds samples, unless a skill has that name.
fn files_in_test_folders(ancestor: &Ancestor) -> Vec<DataFile> {
    let has_skill_name = |folder: &Path| !ancestor.skills().called([&*folder_name(folder)]).is_empty();
    let mut files = Vec::new();
    for (folder, area) in test_folders(ancestor) {
        let mut walk = Walk::of(&folder, area);
        // A folder such as `evals-old` must not run unasked. Markdown cases are only named, so they are kept.
        if !area.is_for_evals() {
            walk.sample_folders.clear();
            walk.files.retain(|file| formats::may_be_markdown_case(&folder, &folder_name(&file.path), area));
        }
        files.extend(walk.files);
        for (folder, area) in walk.sample_folders {
            if has_skill_name(&folder) {
                files.extend(Walk::of(&folder, area).files);
            }
        }
    }
    files
}

/// The eval files among `files` that are below `top` and not inside a skill.
pub fn eval_files(top: &Path, mut files: Vec<DataFile>) -> Vec<(DataFile, Recognised)> {
    files.retain(|file| file.skill.is_none() && file.path.starts_with(top));
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files.dedup_by(|a, b| a.path == b.path);
    let recognise = |file: DataFile| formats::recognise(&file.path, file.area).map(|seen| (file, seen));
    files.into_par_iter().filter_map(recognise).collect()
}

pub fn skills_below(folder: &Path) -> Skills {
    let mut skills = Walk::of(folder, Area::Other).skills;
    skills.retain(|skill| {
        // A folder whose SKILL.md is a link only mirrors a skill.
        let is_real = skill.has_skill_file && !skill.folder.join("SKILL.md").is_symlink();
        is_real && !skill.is_sample && skill.folder.starts_with(folder)
    });
    let mut folders: Vec<PathBuf> = skills.into_iter().map(|skill| skill.folder).collect();
    folders.sort();
    folders.dedup();
    Skills::of(&folders)
}

/// Whether a file that is gone may have been an eval of this skill. What it said can no longer be read.
pub fn may_have_owned(ancestor: &Ancestor, names: &Names, file: &Path) -> bool {
    let Some(path) = files::relative(file, &ancestor.folder) else { return false };
    let Some((first, _)) = path.split_once('/') else { return false };
    let is_declared = || plugin::eval_folders(&ancestor.folder).iter().any(|folder| file.starts_with(folder));
    if !Area::Other.enter(first).is_for_evals() && !is_declared() {
        return false;
    }
    let steps = steps(&path);
    if names.skill.iter().any(|name| steps.contains(&&**name)) {
        return true;
    }
    let (folder, name) = path.rsplit_once('/').unwrap_or_default();
    let area = if is_declared() { Area::Evals } else { Area::of_path(folder) };
    formats::may_be_eval_file(name, area) && ancestor.skills().called(steps).is_empty()
}
