//! Finds the packs below a folder.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::formats::Area;
use super::outside::{self, UnrunEvals};
use super::walk::{DataFile, SkillFolder, Walk, is_pack};
use crate::error::{Error, Result};
use crate::files;

const PACK_FILES: [&str; 2] = ["SKILL.md", "evals/cases.yaml"];

/// The folder that a path means. People also name a pack by its SKILL.md or its cases file.
pub fn folder(path: &Path) -> Result<PathBuf> {
    let up = PACK_FILES.iter().position(|file| path.ends_with(file)).map_or(0, |at| at + 1);
    let folder = std::path::absolute(path).ok().and_then(|path| files::real(path.ancestors().nth(up)?).ok());
    match folder {
        Some(folder) if folder.is_dir() => Ok(folder),
        Some(_) => Err(Error::invalid(format!("{} is a file", path.display()))
            .hint("name a pack's folder, or a folder of packs")),
        None => {
            let missing = Error::invalid(format!("{} does not exist", files::shown(path)));
            let usual = Path::new("skills").join(path);
            Err(if is_pack(&usual) {
                missing.hint(format!("did you mean {}?", files::with_slashes(&usual)))
            } else {
                missing.hint("name a pack or a folder of packs, or get one from `skillgate new NAME` or `skillgate examples install`")
            })
        }
    }
}

/// Whether a path is an eval file to run, and not another way to name a pack.
pub fn is_eval_file(path: &Path) -> bool {
    path.is_file() && !PACK_FILES.iter().any(|file| path.ends_with(file))
}

/// Whether a pack has something that looks like tests, even if they cannot be read.
pub fn has_evals(pack: &Path) -> bool {
    fs::read_dir(pack.join("evals")).is_ok_and(|mut entries| entries.next().is_some())
        || super::formats::has_eval_files(pack)
        || !outside::files_of(pack).is_empty()
}

/// The packs that the path given to a command refers to.
pub struct Target {
    /// The path to show in messages.
    pub root: PathBuf,
    /// With links resolved.
    pub folders: Vec<PathBuf>,
    /// It takes the place of each pack's own.
    pub eval_file: Option<PathBuf>,
    /// The files below it that may hold evals.
    data_files: Vec<DataFile>,
}

impl Target {
    /// `cases` is the file that `--cases` names.
    pub fn find(path: &Path, cases: Option<&Path>) -> Result<Target> {
        if !is_eval_file(path) {
            let root = folder(path)?;
            if cases.is_some() && !is_pack(&root) {
                let message = format!("--cases is for one pack, and {} is not one", files::shown(&root));
                return Err(Error::invalid(message).hint("name the folder that holds SKILL.md"));
            }
            if cases.is_some() {
                return Ok(Target { eval_file: cases.map(Path::to_owned), ..Target::of_one_pack(root) });
            }
            let names_one_pack = PACK_FILES.iter().any(|file| path.ends_with(file)) && is_pack(&root);
            return Target::below(root, names_one_pack);
        }
        if cases.is_some() {
            return Err(Error::invalid(format!("{} is an eval file, not a folder", files::shown(path)))
                .hint("remove --cases, or name a folder"));
        }
        let (folders, has_cases) = super::formats::packs_of(path)?;
        let root = match &folders[..] {
            [pack] => pack.clone(),
            _ => files::real(path).map_err(Error::reading(path))?,
        };
        Ok(Target { root, folders, eval_file: has_cases.then(|| path.to_owned()), data_files: Vec::new() })
    }

    /// The pack at this real folder, without searching it for other packs.
    pub fn of_one_pack(root: PathBuf) -> Target {
        Target { folders: vec![root.clone()], root, eval_file: None, data_files: Vec::new() }
    }

    /// The packs in and below a real folder, of which there must be one.
    fn below(root: PathBuf, names_one_pack: bool) -> Result<Target> {
        let mut walk = Walk::of(&root, Area::Other);
        let is_a_pack = is_pack(&root);
        if is_a_pack {
            // A link that leaves a pack is not part of it. Unreadable folders are reported when the pack is read.
            walk.files.retain(|file| file.path.starts_with(&root));
            walk.error = None;
        }
        let mut folders = packs_among(&walk)?;
        if is_a_pack {
            folders.retain(|folder| !names_one_pack && folder.starts_with(&root) && *folder != root);
            folders.insert(0, root.clone());
        }
        if folders.is_empty() {
            return Err(Error::invalid(format!("there is no SKILL.md in or below {}", files::shown(&root)))
                .hint("name a pack, or get one from `skillgate new NAME` or `skillgate examples install`"));
        }
        Ok(Target { root, folders, eval_file: None, data_files: walk.files })
    }

    /// The files that look like evals and that no pack runs. Their paths are from `project`.
    pub fn unrun_evals(&self, project: &Path) -> Vec<UnrunEvals> {
        if self.eval_file.is_some() {
            return Vec::new();
        }
        outside::unrun(project, &self.root, &self.folders, &self.data_files)
    }
}

/// The real folders of the packs below `library`, in order, each once however many links lead to it.
/// A skill inside a pack is one of that pack's files, unless it has evals of its own and is no fixture.
pub fn find_packs(library: &Path) -> Result<Vec<PathBuf>> {
    packs_among(&Walk::of(&files::real(library).map_err(Error::reading(library))?, Area::Other))
}

fn packs_among(walk: &Walk) -> Result<Vec<PathBuf>> {
    if let Some(error) = &walk.error {
        return Err(error.clone());
    }
    // With no SKILL.md beside it, evals/cases.yaml may be the outside evals of a skill.
    let is_for_another = |folder: &Path| {
        let cases = folder.join(super::CASE_FILES[0]);
        let mut skills = walk.skills.iter().filter(|skill| skill.has_skill_file);
        skills.any(|skill| outside::files_of(&skill.folder).contains(&cases))
    };
    let counts = |skill: &&SkillFolder| {
        (!skill.is_nested || has_evals(&skill.folder))
            && (skill.has_skill_file || !is_for_another(&skill.folder))
    };
    let original = |skill: &SkillFolder| linked_from(&skill.folder).unwrap_or_else(|| skill.folder.clone());
    let packs: BTreeSet<PathBuf> = walk.skills.par_iter().filter(counts).map(original).collect();
    Ok(packs.into_iter().collect())
}

/// The pack that a folder mirrors by linking to its SKILL.md.
fn linked_from(folder: &Path) -> Option<PathBuf> {
    let link = Some(folder.join("SKILL.md")).filter(|file| file.is_symlink())?;
    let original = files::real(&link).ok().filter(|file| file.ends_with("SKILL.md"))?;
    let own_evals = files::real(&folder.join("evals")).is_ok_and(|evals| evals.starts_with(folder));
    if own_evals { None } else { original.parent().map(Path::to_owned) }
}
