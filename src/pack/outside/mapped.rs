//! The evals that `evals` in skillgate.yaml gives to a skill.

use std::fs;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder};

use super::ancestor::Ancestor;
use super::assignment::Assignment;
use super::index;
use super::names::Names;
use crate::files;
use crate::pack::formats::{self, Area, Kind};
use crate::pack::walk::Walk;
use crate::settings::{EvalPath, PLUGIN, SKILL};

pub fn assignments(ancestor: &Ancestor, names: &Names) -> Vec<Assignment> {
    let mut assignments = Vec::new();
    for written in &ancestor.eval_paths {
        // Each folder down to the one that has the skill's name may be shared with other skills.
        let own_depth = written.pattern.split('/').position(|name| name.contains(SKILL));
        for pattern in filled_in(written, names) {
            for place in matches(&ancestor.folder, &pattern) {
                let below_own = own_depth.map(|depth| pattern.split('/').count() - depth - 1);
                let own_folder =
                    place.ancestors().nth(below_own.unwrap_or(0)).filter(|folder| folder.is_dir());
                let Some(real) = files::real(&place).ok().filter(|real| real.starts_with(&ancestor.folder))
                else {
                    continue;
                };
                let own_folder = own_folder.and_then(|folder| files::real(folder).ok());
                for (file, kind) in eval_files(&real, !pattern.contains('*')) {
                    let own_folder = own_folder.as_deref().filter(|folder| file.starts_with(folder));
                    let is_for_plugin = kind == Kind::CaseFolder;
                    assignments.push(Assignment {
                        is_for_plugin,
                        ..Assignment::new(&names.folder, &file, kind, own_folder)
                    });
                }
            }
        }
    }
    assignments
}

/// A file that is named in full counts whatever it holds, so that an error in it is reported.
fn eval_files(place: &Path, is_named_in_full: bool) -> Vec<(PathBuf, Kind)> {
    if place.is_dir() {
        let found = index::eval_files(place, Walk::of(place, Area::Evals).files).into_iter();
        return found.filter(|(_, seen)| seen.can_run()).map(|(file, seen)| (file.path, seen.kind)).collect();
    }
    let file = formats::main_file(place);
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    if !is_named_in_full && !formats::may_be_eval_file(&name, Area::Evals) {
        return Vec::new();
    }
    if let Some(seen) = formats::recognise(&file, Area::Evals).filter(formats::Recognised::can_run) {
        return vec![(file, seen.kind)];
    }
    if is_named_in_full { vec![(file, Kind::OneFile)] } else { Vec::new() }
}

/// The pattern with each name of the skill and its plugin. There is none if it is not for this skill.
fn filled_in(written: &EvalPath, names: &Names) -> Vec<String> {
    if written.excludes || written.skill.as_ref().is_some_and(|skill| !names.skill.contains(skill)) {
        return Vec::new();
    }
    let fill = |pattern: &str, blank: &str, name: &str| pattern.replace(blank, &globset::escape(name));
    let mut patterns: Vec<String> =
        names.skill.iter().map(|name| fill(&written.pattern, SKILL, name)).collect();
    if written.pattern.contains(PLUGIN) {
        let with_plugin = |pattern: &String| {
            names.plugin().iter().map(|name| fill(pattern, PLUGIN, name)).collect::<Vec<_>>()
        };
        patterns = patterns.iter().flat_map(with_plugin).collect();
    }
    patterns.dedup();
    patterns
}

/// The files and folders that exist.
fn matches(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let mut places = vec![folder.to_owned()];
    for name in pattern.split('/') {
        if !name.contains(['*', '?', '[']) {
            places = places.iter().map(|place| place.join(name)).collect();
            continue;
        }
        let Ok(glob) = Glob::new(name).map(|glob| glob.compile_matcher()) else { return Vec::new() };
        let entries = places.iter().flat_map(|place| fs::read_dir(place).into_iter().flatten().flatten());
        places = entries.filter(|entry| glob.is_match(entry.file_name())).map(|entry| entry.path()).collect();
    }
    places.retain(|place| place.exists());
    places.sort();
    places
}

/// Whether a pattern from `folder` names this file, or a folder that it is in.
fn covers(folder: &Path, pattern: &str, file: &Path) -> bool {
    let Some(path) = files::relative(file, folder) else { return false };
    let start: Vec<&str> = path.split('/').take(pattern.split('/').count()).collect();
    let glob = GlobBuilder::new(pattern).literal_separator(true).build();
    glob.is_ok_and(|glob| glob.compile_matcher().is_match(start.join("/")))
}

/// Whether the settings in this folder would give a file to the skill.
pub fn may_name(ancestor: &Ancestor, names: &Names, file: &Path) -> bool {
    let mut patterns = ancestor.eval_paths.iter().flat_map(|written| filled_in(written, names));
    patterns.any(|pattern| covers(&ancestor.folder, &pattern, file))
}

/// Whether a skillgate.yaml above a file excludes it with `!`.
pub fn is_excluded(file: &Path) -> bool {
    file.ancestors().skip(1).map(Ancestor::at).any(|ancestor| {
        let mut excluding = ancestor.eval_paths.iter().filter(|written| written.excludes);
        excluding.any(|written| covers(&ancestor.folder, &written.pattern, file))
    })
}
