//! The files of a plugin that a trial gets: all that ships, without any skill's evals.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::declaration::Declaration;
use crate::error::Result;
use crate::pack::{Pack, Skill, in_evals, is_part_of_pack, results};
use crate::tree::Tree;
use crate::{files, git};

/// At the top of a plugin, these hold tests or their results. Letter case and a `.md` extension are ignored.
const FOR_TESTS: [&str; 6] = ["eval", "evals", "evaluations", "test", "tests", "skillgate.yaml"];

/// A skill in one of these is a sample, which no agent loads.
const FOR_SAMPLES: [&str; 4] = ["assets", "examples", "templates", "references"];

#[derive(Default)]
pub struct Contents {
    /// Without the skill under test.
    pub files: Tree,
    /// The other skills, each with its folder.
    pub skills: Vec<(String, Arc<Skill>)>,
    /// Links that lead out of the plugin, and skills that cannot be read.
    pub left_out: Vec<String>,
}

pub fn read(plugin: &Declaration, own: &Pack) -> Result<Contents> {
    // Every file is then the skill's own.
    if plugin.folder.is_empty() {
        return Ok(Contents::default());
    }
    let is_ignored = git::ignored_below(&plugin.root);
    let eval_folders = super::eval_folders(&plugin.root);
    let is_for_evals = |path: &str| {
        eval_folders.contains(&plugin.root.join(path)) || results::is_workspace_in(&plugin.root, path)
    };
    let (files, mut left_out) = Tree::read_real(&plugin.root, |path| {
        is_shared(plugin, path) && !is_ignored(path) && !is_for_evals(path)
    })
    .map_err(|error| error.hint("move large files out of the plugin, or set `plugin: false`"))?;
    let mut files = results::without_reports(None, files);

    // Each skill is read as a pack, which knows its own eval files.
    let folders = plugin.other_skills();
    let packs: Vec<_> = folders.par_iter().map(|folder| Pack::read(&plugin.root.join(folder))).collect();
    let private = packs.iter().flatten().chain([own]).flat_map(|pack| pack.private.iter());
    let private: HashSet<&Path> = private.map(|(_, blob)| blob.path.as_path()).collect();
    files = files.filter(|_, blob| !private.contains(blob.path.as_path()));

    let mut skills = Vec::new();
    for (folder, pack) in folders.into_iter().zip(packs) {
        match pack {
            // A second copy of the skill under test would get into its baseline.
            Ok(pack) if pack.skill.name != own.skill.name && !own.root.starts_with(&pack.root) => {
                add_skill(&mut files, &folder, &pack.skill);
                skills.push((folder, Arc::new(pack.skill)));
            }
            _ => left_out.push(folder),
        }
    }
    Ok(Contents { files, skills, left_out })
}

pub fn add_skill(files: &mut Tree, folder: &str, skill: &Skill) {
    for (path, blob) in skill.files.iter() {
        files.insert(files::join(folder, path), Arc::clone(blob));
    }
}

/// Whether a path is the plugin's own, and neither a skill's nor a test's.
fn is_shared(plugin: &Declaration, path: &str) -> bool {
    let top = path.split('/').next().unwrap_or_default().to_lowercase();
    if !is_part_of_pack(path) || in_evals(path) || FOR_TESTS.contains(&top.trim_end_matches(".md")) {
        return false;
    }
    let is_sample = FOR_SAMPLES.contains(&top.as_str()) && files::below(path, &plugin.folder).is_none();
    let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]);
    !folders.any(|folder| {
        // skill-creator keeps the results of a skill's evals beside it.
        let has_results = folder.strip_suffix("-workspace").is_some_and(|skill| plugin.is_skill(skill));
        let is_cache = plugin.root.join(folder).join("CACHEDIR.TAG").exists();
        has_results || is_cache || (plugin.is_skill(folder) && !is_sample)
    })
}
