//! A pack: a skill and the cases that test it, read and validated.

mod case;
mod cases_file;
mod checks;
mod fixtures;
mod front_matter;
mod library;
mod skill;
mod written;

use std::path::{Path, PathBuf};

use crate::diagnostic::{self, Diagnostic, Source};
use crate::error::{Error, Result};
use crate::files;
use crate::settings::Settings;
use crate::tree::{Manifest, Tree};

pub use case::*;
pub use library::{find_packs, folder, has_evals, is_pack, packs_at};
pub use skill::Skill;
pub use written::schema;

pub const CASE_FILES: [&str; 2] = ["evals/cases.yaml", "evals/cases.yml"];
pub const GOLDENS: &str = "evals/goldens";
const MAX_EVAL_FILE: u64 = 32 << 20;

#[derive(Debug)]
pub struct Pack {
    /// Its folder, with links resolved.
    pub root: PathBuf,
    pub skill: Skill,
    /// Every file that bears on a check: the skill's and the evals'.
    pub files: Tree,
    /// The files that hold its cases, those that could not be read too.
    pub eval_files: Vec<EvalFile>,
    pub cases: Vec<Case>,
    pub settings: Settings,
    /// After [`Pack::load`], these are all warnings.
    pub diagnostics: Vec<Diagnostic>,
    /// Links that lead out of the pack or nowhere.
    strays: Vec<String>,
}

#[derive(Debug)]
pub struct EvalFile {
    /// From the pack's folder.
    pub path: String,
    pub cases: usize,
}

impl Pack {
    /// Reads a pack that is fit to run. If it has errors, they are all in the one `Error`.
    pub fn load(folder: &Path) -> Result<Pack> {
        Pack::fit(Pack::read(folder)?)
    }

    /// Like [`Pack::load`], as the pack would be with these files added or replaced.
    pub fn load_edited(&self, edits: &Tree) -> Result<Pack> {
        let mut tree = self.files.clone();
        for (path, blob) in edits.iter() {
            tree.insert(path.to_owned(), blob.clone());
        }
        let bytes = tree.iter().map(|(_, blob)| blob.size).sum();
        crate::tree::check_size(&self.root, tree.iter().count(), 0, bytes)?;
        Pack::fit(Pack::of(self.root.clone(), tree, self.strays.clone())?)
    }

    fn fit(pack: Pack) -> Result<Pack> {
        if pack.eval_files.is_empty() && pack.files.get("SKILL.md").is_some() {
            let error = no_cases(&pack.root, &pack.files, &pack.strays);
            return Err(Error { diagnostics: pack.diagnostics.into(), ..error });
        }
        if diagnostic::has_errors(&pack.diagnostics) {
            return Err(Error::faults(&files::shown(&pack.root), pack.diagnostics));
        }
        Ok(pack)
    }

    /// Reads whatever can be read, and keeps every fault in `diagnostics`. Having no evals is not a fault.
    /// It fails only if the folder cannot be listed or is past the limits.
    pub fn read(folder: &Path) -> Result<Pack> {
        let root = files::real(folder).map_err(Error::reading(folder))?;
        let (tree, strays) = Tree::read(&root, belongs)?;
        Pack::of(root, tree, strays)
    }

    fn of(root: PathBuf, tree: Tree, strays: Vec<String>) -> Result<Pack> {
        let (skill, mut diagnostics) = Skill::load(&root, &tree, &strays)?;
        let (mut eval_files, mut cases, mut settings) = (Vec::new(), Vec::new(), Settings::default());
        let mut found = CASE_FILES.into_iter().filter_map(|path| Some((path, tree.get(path)?)));
        if let Some((path, blob)) = found.next() {
            let shown = files::shown(&root.join(path));
            let mut source = Source::new(&shown, "");
            if blob.size > MAX_EVAL_FILE {
                let fix = "move long texts into fixtures, or split the pack";
                source.error("limit", &(0..0), "this file is over the eval file limit of 32 MiB", fix);
            } else {
                source = Source::decode(shown, &blob.read()?);
            }
            if let Some((other, _)) = found.next() {
                let message = format!("{other} is beside this file, and its cases are not run");
                source.warn("two-case-files", &(0..0), message, "move them into this file");
            }
            let reader =
                cases_file::Reader { source: &mut source, root: &root, tree: &tree, strays: &strays };
            (settings, cases) = reader.read(&skill);
            for case in &mut cases {
                path.clone_into(&mut case.file);
            }
            eval_files.push(EvalFile { path: path.to_owned(), cases: cases.len() });
            diagnostics.extend(source.finish());
        }
        Ok(Pack { root, skill, files: tree, eval_files, cases, settings, diagnostics, strays })
    }

    /// Swaps in the skill of another version of this pack, and gives the manifest of that version's evals.
    pub fn take_skill_from(&mut self, folder: &Path) -> Result<Manifest> {
        let root = files::real(folder).map_err(Error::reading(folder))?;
        let (tree, strays) = Tree::read(&root, belongs)?;
        let (skill, diagnostics) = Skill::load(&root, &tree, &strays)?;
        if diagnostic::has_errors(&diagnostics) {
            return Err(Error::faults("SKILL.md", diagnostics));
        }
        self.skill = skill;
        evals(&tree).manifest()
    }

    /// The staged skill and the evals.
    pub fn manifest(&self) -> Result<Manifest> {
        let mut manifest = self
            .files
            .filter(|path, _| path.split('/').any(|name| name.eq_ignore_ascii_case("evals")))
            .manifest()?;
        manifest.extend(self.skill.files.manifest()?);
        Ok(manifest)
    }

    pub fn evals(&self) -> Tree {
        evals(&self.files)
    }
}

fn evals(pack: &Tree) -> Tree {
    pack.filter(|path, _| files::below(path, "evals").is_some())
}

/// Says what was seen in place of a cases file.
fn no_cases(root: &Path, tree: &Tree, strays: &[String]) -> Error {
    let missing = format!("{} has no evals/cases.yaml", files::shown(root));
    if let Some(link) =
        strays.iter().find(|link| CASE_FILES.iter().any(|file| files::below(file, link).is_some()))
    {
        return Error::invalid(format!("{missing}: the link `{link}` leaves the pack or leads nowhere"))
            .hint("replace the link with a copy");
    }
    let is_eval_file = |path: &&str| {
        let (folder, name) = path.split_once('/').unwrap_or_default();
        let ending = name.rsplit('.').next().unwrap_or_default();
        ["evals", "evaluations"].contains(&folder)
            && !name.contains('/')
            && ["json", "jsonl", "yaml", "yml"].contains(&ending)
    };
    let others: Vec<&str> = tree.iter().map(|(path, _)| path).filter(is_eval_file).take(4).collect();
    let example = "`skillgate example json-response` gives you a pack to copy from";
    if others.is_empty() {
        return Error::invalid(missing).hint(format!("write one; {example}"));
    }
    Error::invalid(format!("{missing}, and skillgate does not read {}", others.join(", ")))
        .hint(format!("write the cases in evals/cases.yaml; {example}"))
}

/// Whether a path is part of a pack. Logs that other tools keep under evals/ are not.
fn belongs(path: &str) -> bool {
    let logs = ["evals/history", "evals/results", "evals/deploys.jsonl"];
    let name = path.rsplit('/').next().unwrap_or(path);
    if logs.iter().any(|log| files::below(path, log).is_some())
        || ["__pycache__", ".DS_Store"].contains(&name)
    {
        return false;
    }
    // A fixture may well be a repository or hold a .env.
    files::below(path, "evals").is_some() || path.split('/').all(|name| !is_private(name))
}

/// What is never staged or installed with a skill, at any depth.
fn is_private(name: &str) -> bool {
    let template = [".env.example", ".env.sample", ".env.template"].contains(&name);
    [".git", ".hg", ".svn", ".jj", "node_modules", ".venv", ".skillgate", ".env"].contains(&name)
        || (name.starts_with(".env.") && !template)
}

pub fn folder_name(root: &Path) -> String {
    root.file_name().map_or_else(|| "skill".to_owned(), |name| name.to_string_lossy().into_owned())
}
