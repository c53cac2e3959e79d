//! Lists the skills below a folder, and the files there that may hold evals.

use std::collections::HashSet;
use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::formats::{self, Area};
use super::{CASE_FILES, Skill, results};
use crate::error::{Error, Result};
use crate::files;
use crate::ignored::{self, Ignored};

/// A skill in one of these folders of a pack is a sample or a fixture.
const BUNDLED: [&str; 6] = ["evals", "evaluations", "assets", "examples", "templates", "references"];

#[derive(Default)]
pub struct Walk {
    pub skills: Vec<SkillFolder>,
    pub files: Vec<DataFile>,
    /// The folders of tests that were taken for samples by their names, each with the area around it.
    pub sample_folders: Vec<(PathBuf, Area)>,
    /// The first folder that may hold a pack and cannot be listed.
    pub error: Option<Error>,
}

/// A real folder with a SKILL.md, or with a cases file whose SKILL.md may have been deleted.
pub struct SkillFolder {
    pub folder: PathBuf,
    pub has_skill_file: bool,
    /// It is one of another pack's folders.
    pub is_nested: bool,
    /// It is among samples or fixtures.
    pub is_sample: bool,
}

/// A file whose name and place say that it may hold evals.
#[derive(Clone)]
pub struct DataFile {
    pub path: PathBuf,
    pub area: Area,
    /// The nearest skill that it is in.
    pub skill: Option<Arc<Path>>,
}

/// Whether a folder is meant to be a pack. A dangling or misnamed SKILL.md counts, so that it is reported.
pub fn is_pack(folder: &Path) -> bool {
    let named = |name: &str| folder.join(name).symlink_metadata().is_ok();
    named("SKILL.md") || (folder.join("evals").is_dir() && (named("skill.md") || named("Skill.md")))
}

impl Walk {
    /// `root` has its links resolved, and is in `area`.
    pub fn of(root: &Path, area: Area) -> Walk {
        let (mut whole, mut seen) = (Walk::default(), HashSet::new());
        let folder = root.to_owned();
        let mut level =
            vec![PendingFolder { folder, area, skill: None, is_nested: false, may_hold_packs: true }];
        while !level.is_empty() {
            let parts: Vec<_> = level.par_iter().map(|place| place.visit(place.folder == root)).collect();
            level.clear();
            for (part, below) in parts {
                whole.skills.extend(part.skills);
                whole.files.extend(part.files);
                whole.sample_folders.extend(part.sample_folders);
                whole.error = whole.error.or(part.error);
                let is_new = |place: &PendingFolder| {
                    seen.insert((place.folder.clone(), place.is_nested, place.may_hold_packs))
                };
                level.extend(below.into_iter().filter(is_new));
            }
        }
        whole.files.sort_by(|a, b| a.path.cmp(&b.path));
        whole.files.dedup_by(|a, b| a.path == b.path);
        whole
    }
}

/// A real folder on the walk.
struct PendingFolder {
    folder: PathBuf,
    area: Area,
    skill: Option<Arc<Path>>,
    is_nested: bool,
    may_hold_packs: bool,
}

impl PendingFolder {
    /// What is here, and the places to look next.
    fn visit(&self, is_root: bool) -> (Walk, Vec<PendingFolder>) {
        let mut found = Walk::default();
        let below = self.list(is_root, &mut found).unwrap_or_else(|error| {
            // If the folder is inside a pack, reading that pack reports the error.
            found.error = self.may_hold_packs.then_some(error);
            Vec::new()
        });
        (found, below)
    }

    fn list(&self, is_root: bool, found: &mut Walk) -> Result<Vec<PendingFolder>> {
        let folder = &self.folder;
        let entries: Vec<DirEntry> =
            fs::read_dir(folder).and_then(Iterator::collect).map_err(Error::reading(folder))?;
        // Searching the listing first saves a system call for each name in most folders.
        // Only the file system knows whether letter case matters, so a match is confirmed there.
        let lists = |name: &str| entries.iter().any(|entry| entry.file_name().eq_ignore_ascii_case(name));
        // A cache folder, such as cargo's target/, is marked by this file.
        if !is_root && lists("CACHEDIR.TAG") {
            return Ok(Vec::new());
        }
        let has_skill_file = lists("SKILL.md") && is_pack(folder);
        // A cases file whose SKILL.md was deleted must not drop out of the gate unnoticed.
        let is_skill = has_skill_file || (lists("evals") && folder.join(CASE_FILES[0]).is_file());
        if is_skill && !self.may_hold_packs {
            return Ok(Vec::new());
        }
        if is_skill {
            let (is_nested, is_sample) = (self.is_nested, self.area == Area::Samples);
            found.skills.push(SkillFolder { folder: folder.clone(), has_skill_file, is_nested, is_sample });
        }
        let skill = if has_skill_file { Some(Arc::from(&**folder)) } else { self.skill.clone() };
        // Neither a skill's name, such as `run-tests`, nor its place says anything about its files.
        let area = if has_skill_file { Area::Other } else { self.area };
        let mut below = Vec::new();
        for entry in &entries {
            let name = entry.file_name();
            let name = name.to_string_lossy();
            let kind = entry.file_type().map_err(Error::reading(folder))?;
            if !(kind.is_dir() || (kind.is_symlink() && entry.path().is_dir())) {
                if formats::may_be_eval_file(&name, area)
                    || formats::may_be_markdown_case(folder, &name, area)
                {
                    found.files.push(DataFile { path: entry.path(), area, skill: skill.clone() });
                }
                continue;
            }
            let (path, around) = (entry.path(), area);
            let mut area = around.enter(&name);
            if area == Area::Samples && around != Area::Samples {
                if is_pack(&path) && Skill::name_in(&path) == name {
                    // This is a skill that is called `templates`, for example, and not a folder of templates.
                    area = around;
                } else if around.is_for_evals() && skill.is_none() && kind.is_dir() {
                    found.sample_folders.push((path.clone(), around));
                }
            }
            let may_hold_packs = self.may_hold_packs && !(is_skill && BUNDLED.contains(&&*name));
            if (area == Area::Samples && !may_hold_packs) || is_generated_folder(&path, &name) {
                continue;
            }
            let real =
                if kind.is_dir() { path } else { files::real(&path).map_err(Error::reading(&path))? };
            // A link to a folder above would pull in everything beside the library.
            if folder.starts_with(&real) {
                continue;
            }
            // A project may be a skill itself, and keep more skills in the usual place.
            let is_library = name == "skills" && is_project(folder);
            let is_nested = self.is_nested || (has_skill_file && !is_library);
            below.push(PendingFolder { folder: real, area, skill: skill.clone(), is_nested, may_hold_packs });
        }
        Ok(below)
    }
}

fn is_project(folder: &Path) -> bool {
    [".git", ".claude-plugin", "skillgate.yaml"].iter().any(|mark| folder.join(mark).exists())
}

/// Whether a folder holds what a tool has installed, built or measured.
pub fn is_generated_folder(folder: &Path, name: &str) -> bool {
    // Asking git is slow, so the name comes first.
    let is_build = || {
        ignored::may_be_build_folder(name)
            && !is_pack(folder)
            && folder.parent().is_some_and(|above| crate::git::ignored_below(above)(name))
    };
    Ignored::of(name).is_some() || results::is_workspace(folder, name) || is_build()
}
