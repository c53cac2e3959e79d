//! A pack: a skill and the cases that test it, read and validated.

mod case;
mod cases_file;
mod checks;
mod declared;
mod description;
mod examples;
mod fixtures;
mod formats;
mod front_matter;
mod library;
mod mocks;
mod needed;
mod outside;
mod path_scope;
mod plugin;
mod results;
mod services;
mod skill;
mod surroundings;
mod turns;
mod unread;
mod validation;
mod walk;
mod written;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::{self, Diagnostic};
use crate::error::{Error, Result};
use crate::files;
use crate::ignored::{self, Ignored};
use crate::settings::Settings;
use crate::tree::{Manifest, Tree};

pub use case::*;
pub use formats::asks_for_check;
pub use library::{Target, find_packs, folder, has_evals, is_eval_file};
use needed::NeededSkills;
pub use outside::{OutsideEvals, UnrunEvals, changed_evals, forget as forget_outside_evals};
pub use path_scope::PathScope;
pub use plugin::{Need, Plugin};
pub use skill::Skill;
pub use walk::is_pack;
pub use written::schema;

pub const CASE_FILES: [&str; 2] = ["evals/cases.yaml", "evals/cases.yml"];
/// The usual eval file of other tools. Its cases run right after those of cases.yaml.
pub const EVALS_JSON: &str = "evals/evals.json";
pub const GOLDENS: &str = "evals/goldens";
/// Each check leaves a finding, and a run holds them all in memory.
const MAX_CHECKS: usize = 400_000;

#[derive(Debug, Clone)]
pub struct Pack {
    /// Its folder, with links resolved.
    pub root: PathBuf,
    pub skill: Skill,
    /// The plugin that the skill is staged in. The settings decide that, so reading a pack does not set it.
    pub plugin: Option<Arc<Plugin>>,
    /// Every file that affects a run: the skill's and the evals'.
    pub files: Tree,
    /// Where those of `files` come from that are not in the pack's folder.
    pub outside: OutsideEvals,
    /// The files that hold its cases, those that could not be read too.
    pub eval_files: Vec<EvalFile>,
    pub cases: Vec<Case>,
    pub settings: Settings,
    /// After [`Pack::load`], these are all warnings.
    pub diagnostics: Vec<Diagnostic>,
    /// The eval files and all that goes with them, in evals/ or not, by their paths from the pack.
    private: Tree,
    /// The other skills that its cases need.
    pub needed: NeededSkills,
    /// Links that lead out of the pack or nowhere.
    pub external_links: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct EvalFile {
    /// Among the pack's files.
    pub path: String,
    /// Its path from the pack's folder. It differs from `path` for a file that is mounted.
    pub place: String,
    pub real: PathBuf,
    /// It was read as another tool's format.
    pub foreign: bool,
    pub cases: usize,
}

/// The files of a pack, listed and not yet read.
struct Listing {
    tree: Tree,
    external_links: Vec<String>,
    outside: OutsideEvals,
}

impl Listing {
    /// `cases` is as for [`Pack::load`].
    fn of(root: &Path, cases: Option<&Path>) -> Result<Listing> {
        let wanted = |path: &str| is_part_of_pack(path) && !results::is_workspace_in(root, path);
        let (tree, mut external_links) = Tree::read_real(root, wanted)?;
        let mut tree = results::without_reports(Some(root), tree);
        let outside = OutsideEvals::mount(root, cases, &mut tree, &mut external_links)?;
        Ok(Listing { tree, external_links, outside })
    }

    fn eval_files<'a>(&'a self, root: &'a Path, cases: Option<&Path>) -> Result<formats::Files<'a>> {
        formats::Files::find(root, &self.tree, &self.external_links, &self.outside, cases)
    }
}

impl Pack {
    /// Reads a pack that is valid. If it has errors, they are all in the one `Error`.
    /// `cases` names an eval file that takes the place of the pack's own.
    pub fn load(folder: &Path, cases: Option<&Path>) -> Result<Pack> {
        Pack::load_under(&Settings::default(), files::real(folder).map_err(Error::reading(folder))?, cases)
    }

    /// Like [`Pack::load`], with the arguments of [`Pack::read_under`].
    pub fn load_under(below: &Settings, root: PathBuf, cases: Option<&Path>) -> Result<Pack> {
        Pack::validated(Pack::read_under(below, root, cases)?)
    }

    /// Like [`Pack::load`], as the pack would be with these files added or replaced.
    pub fn load_edited(&self, edits: &Tree) -> Result<Pack> {
        let mut tree = self.files.clone();
        for (path, blob) in edits.iter() {
            tree.insert(path.to_owned(), blob.clone());
        }
        let bytes = tree.iter().map(|(_, blob)| blob.size).sum();
        crate::tree::check_size(&self.root, tree.iter().count(), 0, bytes)?;
        let (external_links, outside) = (self.external_links.clone(), self.outside.clone());
        Pack::validated(Pack::of_listing(
            self.root.clone(),
            Listing { tree, external_links, outside },
            None,
            &Settings::default(),
        )?)
    }

    fn validated(pack: Pack) -> Result<Pack> {
        if pack.eval_files.is_empty() && pack.files.get("SKILL.md").is_some() {
            let error = no_cases(&pack.root, &pack.files, &pack.external_links);
            return Err(Error { diagnostics: pack.diagnostics.into(), ..error });
        }
        if diagnostic::has_errors(&pack.diagnostics) {
            return Err(Error::faults(&files::shown(&pack.root), pack.diagnostics));
        }
        if pack.cases.iter().map(|case| case.all_checks().count()).sum::<usize>() > MAX_CHECKS {
            let message = format!("{} is over the limit of 400,000 checks", files::shown(&pack.root));
            return Err(
                Error::invalid(message).hint("split the pack, or check a long list with one `command`")
            );
        }
        Ok(pack)
    }

    /// Reads whatever can be read, and keeps every error in `diagnostics`. Having no evals is not an error.
    /// It fails only if the folder cannot be listed or is past the limits.
    pub fn read(folder: &Path) -> Result<Pack> {
        Pack::read_real(files::real(folder).map_err(Error::reading(folder))?, None)
    }

    /// Like [`Pack::read`], where the links in `root` are already resolved, and `cases` is as for [`Pack::load`].
    pub fn read_real(root: PathBuf, cases: Option<&Path>) -> Result<Pack> {
        Pack::read_under(&Settings::default(), root, cases)
    }

    /// Like [`Pack::read_real`], using the `ignore_keys` of the settings below the pack's own.
    pub fn read_under(below: &Settings, root: PathBuf, cases: Option<&Path>) -> Result<Pack> {
        let listing = Listing::of(&root, cases)?;
        Pack::of_listing(root, listing, cases, below)
    }

    /// Reads a pack from files that are listed already.
    pub fn of(root: PathBuf, tree: Tree, external_links: Vec<String>, cases: Option<&Path>) -> Result<Pack> {
        Pack::of_listing(
            root,
            Listing { tree, external_links, outside: OutsideEvals::default() },
            cases,
            &Settings::default(),
        )
    }

    fn of_listing(root: PathBuf, listing: Listing, cases: Option<&Path>, below: &Settings) -> Result<Pack> {
        let found = listing.eval_files(&root, cases)?;
        let (skill, mut diagnostics) = Skill::load(&root, &found.rest(), &listing.external_links)?;
        let formats::Evals {
            files: eval_files, cases, settings, diagnostics: of_evals, private, needed, ..
        } = found.read(&skill, below.ignored_keys())?;
        diagnostics.extend(of_evals);
        let Listing { tree, external_links, outside } = listing;
        Ok(Pack {
            root,
            skill,
            plugin: None,
            files: tree,
            outside,
            eval_files,
            cases,
            settings,
            diagnostics,
            private,
            needed,
            external_links,
        })
    }

    /// Swaps in the skill of another version of this pack, and gives the manifest of that version's evals.
    pub fn take_skill_from(&mut self, folder: &Path) -> Result<Manifest> {
        let root = files::real(folder).map_err(Error::reading(folder))?;
        let listing = Listing::of(&root, None)?;
        let found = listing.eval_files(&root, None)?;
        let rest = found.rest().filter(|path, _| self.private.get(path).is_none());
        let (skill, diagnostics) = Skill::load(&root, &rest, &listing.external_links)?;
        if diagnostic::has_errors(&diagnostics) {
            return Err(Error::faults("SKILL.md", diagnostics));
        }
        self.skill = skill;
        evals(&listing.tree, &found.private).manifest()
    }

    /// The staged skill, its plugin, the other skills that it needs, and the evals.
    pub fn manifest(&self) -> Result<Manifest> {
        let mut manifest = self.files.filter(|path, _| in_evals(path)).manifest()?;
        manifest.extend(self.private.manifest()?);
        manifest.extend(self.needed.files(&self.root).manifest()?);
        manifest.extend(self.skill.files.manifest()?);
        if let Some(plugin) = &self.plugin {
            let files = plugin.with_skill(None).manifest()?;
            manifest.extend(files.into_iter().map(|(path, digest)| (format!("plugin:{path}"), digest)));
        }
        Ok(manifest)
    }

    /// The path from the pack's folder to one of its files.
    pub fn place_of(&self, path: &str) -> String {
        self.files.get(path).map_or_else(|| path.to_owned(), |blob| formats::place_of(&self.root, path, blob))
    }

    /// The eval files and inputs that are outside its folder.
    pub fn evals_outside(&self) -> Tree {
        self.private.filter(|_, blob| !blob.path.starts_with(&self.root))
    }

    pub fn evals(&self) -> Tree {
        evals(&self.files, &self.private)
    }
}

/// Whether a path leads through a folder called `evals`, at any depth.
fn in_evals(path: &str) -> bool {
    path.split('/').any(|name| name.eq_ignore_ascii_case("evals"))
}

fn evals(pack: &Tree, private: &Tree) -> Tree {
    pack.filter(|path, _| files::below(path, "evals").is_some() || private.get(path).is_some())
}

/// The error for a pack that has no eval file. It names any file that looks like one.
fn no_cases(root: &Path, tree: &Tree, external_links: &[String]) -> Error {
    let missing = format!("{} has no evals/cases.yaml or other eval file", files::shown(root));
    if let Some(link) =
        external_links.iter().find(|link| CASE_FILES.iter().any(|file| files::below(file, link).is_some()))
    {
        return Error::invalid(format!("{missing}: {}", validation::bad_link(link)))
            .hint(validation::LINK_FIX);
    }
    let is_eval_file = |path: &&str| {
        let (folder, name) = path.split_once('/').unwrap_or_default();
        let ending = name.rsplit('.').next().unwrap_or_default();
        ["evals", "evaluations"].contains(&folder)
            && !name.contains('/')
            && ["json", "jsonc", "jsonl", "yaml", "yml"].contains(&ending)
    };
    let others: Vec<&str> = tree.iter().map(|(path, _)| path).filter(is_eval_file).take(4).collect();
    let pack = crate::text::shell_word(&files::shown(root)).into_owned();
    let add = format!("`skillgate case add {pack} --prompt TEXT`");
    if others.is_empty() {
        return Error::invalid(missing)
            .hint(format!(
                "add a case with {add}, let a model write some with `skillgate case suggest {pack}`, or name \
                an eval file with --cases"
            ))
            .ui_hint("choose “Add a case” on the pack's page");
    }
    Error::invalid(format!("{missing}, and no case can be found in {}", others.join(", ")))
        .hint(format!("write the cases in evals/cases.yaml, or run {add}"))
        .ui_hint("write the cases in evals/cases.yaml, or choose “Add a case” on the pack's page")
}

/// Whether a path is part of a pack. Logs that other tools keep under evals/ are not.
fn is_part_of_pack(path: &str) -> bool {
    let logs = ["evals/history", "evals/results", "evals/deploys.jsonl"];
    if logs.iter().any(|log| files::below(path, log).is_some()) || ignored::is_clutter(path) {
        return false;
    }
    // A fixture may well be a repository or hold a .env.
    files::below(path, "evals").is_some() || path.split('/').all(|name| !is_private(name))
}

/// What is never staged or installed with a skill, at any depth.
fn is_private(name: &str) -> bool {
    let template = [".env.example", ".env.sample", ".env.template"].contains(&name);
    let holds_keys = name == ".env" || (name.starts_with(".env.") && !template);
    match Ignored::of(name) {
        Some(Ignored::VersionControl | Ignored::Packages | Ignored::State | Ignored::Clutter) => true,
        Some(Ignored::Cache) | None => holds_keys,
    }
}

pub fn folder_name(root: &Path) -> String {
    root.file_name().map_or_else(|| "skill".to_owned(), |name| name.to_string_lossy().into_owned())
}
