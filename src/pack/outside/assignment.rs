//! An eval file that belongs to a skill, and the files around it that it needs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::pack::formats::{Area, INPUT_FOLDERS, Kind};

#[derive(Debug, Clone)]
pub struct Assignment {
    pub file: PathBuf,
    pub kind: Kind,
    /// The folder that is used as `evals/`.
    pub base: PathBuf,
    /// The files and folders in `base` to mount.
    pub parts: Vec<PathBuf>,
    /// The file or the folder that is this skill's and no other's.
    pub own: PathBuf,
    /// The eval files around it, of any skill or none. Only those that are claimed too are mounted.
    pub around: Arc<BTreeSet<PathBuf>>,
    pub is_for_plugin: bool,
}

impl Assignment {
    /// `own_folder` holds `file`, and nothing but the evals of the skill at `skill`.
    pub fn new(skill: &Path, file: &Path, kind: Kind, own_folder: Option<&Path>) -> Assignment {
        let beside = file.parent().unwrap_or(file);
        let own_folder = own_folder.filter(|folder| !skill.starts_with(folder));
        let own = own_folder.unwrap_or(Assignment::extent(file, kind));
        // It may be laid out like the skill's folder, with an `evals` of its own.
        let mut above = beside.ancestors().take_while(|folder| !skill.starts_with(folder));
        let suite = above.find(|folder| is_evals_folder(folder));
        let inner_suite = suite.filter(|suite| suite.starts_with(own));
        let (base, parts) = if kind == Kind::CaseFolder {
            // A case has its folder's name, and gets the mocks of each folder above it in its suite.
            let base = suite.filter(|suite| *suite != beside).or(beside.parent()).unwrap_or(beside);
            let ancestors = beside.ancestors().skip(1).take_while(|folder| folder.starts_with(base));
            (base, ancestors.map(|folder| folder.join("mocks")).chain([beside.to_owned()]).collect())
        } else if own_folder.is_some() {
            (inner_suite.unwrap_or(own), vec![inner_suite.unwrap_or(own).to_owned()])
        } else if kind != Kind::Own {
            // The readers of the other formats fetch each input from where it is.
            (beside, vec![file.to_owned()])
        } else if skill.starts_with(beside) {
            (beside, INPUT_FOLDERS.iter().map(|name| beside.join(name)).chain([file.to_owned()]).collect())
        } else {
            (beside, vec![beside.to_owned()])
        };
        Assignment {
            file: file.to_owned(),
            kind,
            base: base.to_owned(),
            parts,
            own: own.to_owned(),
            around: Arc::default(),
            is_for_plugin: false,
        }
    }

    /// The file, or the folder of a case that has several.
    pub fn extent(file: &Path, kind: Kind) -> &Path {
        if kind == Kind::CaseFolder { file.parent().unwrap_or(file) } else { file }
    }
}

fn is_evals_folder(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| Area::Other.enter(&name.to_string_lossy()) == Area::Evals)
}
