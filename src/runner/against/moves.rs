//! Finds where a pack was at the base, if it has moved or has a new name.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::Base;
use crate::pack::{self, Pack};
use crate::runner::changed_skills::removed_skills;
use crate::runner::selection::own_changes;

/// As in git, a pack counts as renamed if at least half of it is the same.
const MIN_SIMILARITY: f64 = 0.5;

/// For each new pack among `folders` that has taken the place of a removed one, that one's folder.
pub fn find<'a>(base: &Base, folders: impl Iterator<Item = &'a Path>) -> HashMap<PathBuf, PathBuf> {
    let removed = removed_skills(&base.changes).into_iter();
    let removed: Vec<(&Path, Pack)> =
        removed.filter_map(|folder| Some((folder, Pack::read(&base.path_in_copy(folder)).ok()?))).collect();
    let is_new = |folder: &&Path| {
        base.earlier_folder(folder).is_none() && !own_changes(folder, &base.changes).is_empty()
    };
    if removed.is_empty() {
        return HashMap::new();
    }
    let mut matches = Vec::new();
    for candidate in folders.filter(is_new) {
        let Ok(new) = Pack::read(candidate) else { continue };
        for (folder, old) in &removed {
            matches.push((similarity(old, &new), candidate, *folder));
        }
    }
    matches.retain(|(similarity, ..)| *similarity >= MIN_SIMILARITY);
    matches.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut moves, mut taken) = (HashMap::new(), HashSet::new());
    for (_, new, old) in matches {
        if !moves.contains_key(new) && taken.insert(old) {
            moves.insert(new.to_owned(), old.to_owned());
        }
    }
    moves
}

/// The same name gives 1. The share of common prompts or of common lines of SKILL.md is added, whichever is
/// larger.
fn similarity(old: &Pack, new: &Pack) -> f64 {
    let has_same_name =
        old.skill.name == new.skill.name || pack::folder_name(&old.root) == pack::folder_name(&new.root);
    f64::from(has_same_name) + shared(&prompts(old), &prompts(new)).max(shared(&lines(old), &lines(new)))
}

fn prompts(pack: &Pack) -> HashSet<&str> {
    pack.cases.iter().map(|case| &*case.prompt).collect()
}

fn lines(pack: &Pack) -> HashSet<&str> {
    let lines = pack.skill.text.lines().map(str::trim);
    lines.filter(|line| line.contains(char::is_alphanumeric) && !line.starts_with("name:")).collect()
}

fn shared(old: &HashSet<&str>, new: &HashSet<&str>) -> f64 {
    old.intersection(new).count() as f64 / old.len().max(new.len()).max(1) as f64
}
