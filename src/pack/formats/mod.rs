//! Reads every eval file of a pack, whichever tool it was written for, into the one case type.
//!
//! Each format is recognised by its keys. Nothing that asks for a check is dropped: what a reader does not
//! understand leaves its case not scored, so the pack can be red but not green.

mod assertions;
mod case_lists;
mod check_keys;
mod environment;
mod eval_format;
mod evals;
mod fields;
mod find;
mod inputs;
mod listed;
mod locator;
mod owners;
mod plugin;
mod plugin_mocks;
mod reader;
mod recognise;
mod setup;
mod skill_tests;
mod skill_up;
mod suite;
mod surroundings;
mod turns;
mod verifier;
mod waza;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use self::eval_format::EvalFormat;
use self::find::Document;
pub(super) use self::find::{
    EVALS_EXAMPLE, INPUT_FOLDERS, main_file, may_hold_cases, name as file_name, path_suggests_evals,
};
use self::listed::Shared;
use self::locator::{Locator, open_file};
pub(super) use self::locator::{from_pack, normal, place_of};
pub(super) use self::owners::packs_of;
use self::reader::Reader;
pub use self::reader::asks_for_check;
pub(super) use self::recognise::{
    Area, Kind, Recognised, is_named_after_evals, may_be_eval_file, may_be_markdown_case, recognise,
};
use super::needed::NeededSkills;
use super::validation::{self, Ids};
use super::{Case, EvalFile, OutsideEvals, Skill, Surroundings, cases_file, examples, unread};
use crate::diagnostic::{Diagnostic, Source};
use crate::error::{Error, Result};
use crate::files;
use crate::settings::Settings;
use crate::tree::{Blob, Tree};
use crate::yaml::Node;

/// A pack's eval files, parsed and not yet read.
pub struct Files<'a> {
    locator: Locator<'a>,
    documents: Vec<Document>,
    /// The real paths of the documents.
    listed: HashSet<PathBuf>,
    /// For a file of one case, the files that list it. All are by their real paths.
    listers: HashMap<PathBuf, Vec<PathBuf>>,
    /// The files that belong to the evals, wherever they are, by their paths from the pack.
    pub private: Tree,
    /// The names under `ignore_keys`, in their plain spelling. Those of the pack also apply with `--cases`.
    ignored: BTreeSet<String>,
}

/// All that the eval files say.
#[derive(Default)]
pub struct Evals {
    pub files: Vec<EvalFile>,
    pub cases: Vec<Case>,
    pub settings: Settings,
    pub diagnostics: Vec<Diagnostic>,
    /// As in [`Files`], with the inputs from outside the pack.
    pub private: Tree,
    pub needed: NeededSkills,
    /// What cases.yaml says for all cases.
    pub shared: Surroundings,
    /// What each file that lists others says for their cases, by its real path.
    listings: HashMap<PathBuf, Shared>,
    /// The names under `ignore_keys`, in their plain spelling.
    ignored: BTreeSet<String>,
}

impl<'a> Files<'a> {
    /// `instead` takes the place of the pack's own eval files, which still stay private.
    pub fn find(
        root: &'a Path,
        tree: &'a Tree,
        external_links: &'a [String],
        outside: &'a OutsideEvals,
        instead: Option<&Path>,
    ) -> Result<Files<'a>> {
        let is_mounted_golden = |path: &str, blob: &Blob| {
            find::is_from_outside(root, blob) && path.split('/').any(|name| name == "goldens")
        };
        let goldens = tree.iter().filter(|(path, blob)| is_mounted_golden(path, blob));
        let answers = goldens.map(|(_, blob)| blob.path.clone()).collect();
        let locator = Locator { root, tree, external_links, outside, answers };
        let mut found = Files {
            locator,
            documents: Vec::new(),
            listed: HashSet::new(),
            listers: HashMap::new(),
            private: Tree::default(),
            ignored: BTreeSet::new(),
        };
        for document in find::documents(root, tree, &outside.documents)? {
            found.add(document)?;
        }
        if let Some(file) = instead {
            found.documents.clear();
            found.listed.clear();
            found.listers.clear();
            found.add(found.open(file)?)?;
        }
        Ok(found)
    }

    /// A file that is mounted is read as one of the pack's, so that the files which go with it are found.
    fn open(&self, file: &Path) -> Result<Document> {
        let Locator { root, tree, outside, .. } = self.locator;
        let real = main_file(&files::real(file).map_err(Error::reading(file))?);
        let mounted = outside.path_of(&real).and_then(|path| Some((tree.get(&path)?, path)));
        match mounted {
            Some((blob, path)) => Document::open(root, path, blob),
            None => open_file(root, &real),
        }
    }

    fn add(&mut self, mut document: Document) -> Result<()> {
        if !self.listed.insert(document.blob.path.clone()) {
            return Ok(());
        }
        let tree = self.locator.tree;
        if self.private.get(&document.path).is_none()
            && let Some((folder, _)) = find::eval_folder(&document.path)
        {
            for (path, blob) in tree.within(folder) {
                self.private.insert(files::join(folder, path), blob.clone());
            }
        }
        self.private.insert(document.path.clone(), document.blob.clone());
        self.locator.answers.insert(document.blob.path.clone());
        let (mut named, mut parts) = (None, Vec::new());
        match &document.content {
            Some((EvalFormat::Own, node)) => {
                let keys = node.get("ignore_keys").map(Node::items).unwrap_or_default();
                self.ignored.extend(keys.iter().filter_map(Node::text).map(crate::text::plain));
            }
            Some((EvalFormat::Plugin, _)) => {
                let parts =
                    tree.within(find::folder(&document.path)).filter(|(path, _)| plugin::is_part(path));
                self.locator.answers.extend(parts.map(|(_, blob)| blob.path.clone()));
            }
            Some((EvalFormat::VerifierSettings, node)) => {
                let path = verifier::cases_path(node).unwrap_or(node);
                let found = self.locator.locate(path.text().unwrap_or("?"), &document.path).ok();
                named = found.and_then(|found| found.files.into_iter().find(|(path, _)| path.is_empty()));
                if named.is_none() {
                    let fix = "write its path relative to this file's folder";
                    document.source.error(
                        "missing-file",
                        &path.span,
                        "this file of cases does not exist",
                        fix,
                    );
                }
            }
            Some((EvalFormat::Waza | EvalFormat::SkillUp, _)) => {
                parts = listed::files(&self.locator, &mut document)
            }
            _ => {}
        }
        let lister = document.blob.path.clone();
        self.documents.push(document);
        for (path, blob) in parts {
            self.listers.entry(blob.path.clone()).or_default().push(lister.clone());
            self.add(Document::open(self.locator.root, path, &blob)?)?;
        }
        named.map_or(Ok(()), |(_, blob)| self.add(self.open(&blob.path)?))
    }

    /// The pack without its evals. A link to an eval file is left out too.
    pub fn rest(&self) -> Tree {
        let private: HashSet<&Path> = self.private.iter().map(|(_, blob)| &*blob.path).collect();
        // A link from evals/ to one of the skill's files does not take that file from the skill.
        let is_own = |path: &str, blob: &Blob| {
            blob.path == self.locator.root.join(path) && !self.locator.answers.contains(&blob.path)
        };
        self.locator.tree.filter(|path, blob| {
            self.private.get(path).is_none() && (!private.contains(&*blob.path) || is_own(path, blob))
        })
    }

    /// `ignored` has the names under `ignore_keys` in skillgate.yaml, in their plain spelling.
    pub fn read(mut self, skill: &Skill, ignored: BTreeSet<String>) -> Result<Evals> {
        self.ignored.extend(ignored);
        let mut evals = Evals { private: self.private, ignored: self.ignored, ..Evals::default() };
        // A file that is listed is read after the file that lists it.
        self.documents.sort_by_key(|document| self.listers.contains_key(&document.blob.path));
        let mut for_all = [Case::default()];
        let mut taken = HashSet::new();
        // The gate must not go green without the cases behind a link that cannot be followed.
        let is_eval_file = |link: &&String| find::may_hold_cases(link) && find::is_named_for_cases(link);
        for link in self.locator.external_links.iter().filter(is_eval_file) {
            let mut source = Source::new(files::shown(&self.locator.root.join(link)), "");
            source.error("path-escapes", &(0..0), validation::bad_link(link), validation::LINK_FIX);
            evals.diagnostics.extend(source.finish());
        }
        // A pack whose only file is empty is reported as a whole.
        let has_several = self.documents.len() > 1;
        for mut document in self.documents {
            let listers = self.listers.get(&document.blob.path).map_or(&[][..], Vec::as_slice);
            let mut cases = evals.read(&mut document, listers, &self.locator, skill)?;
            // The unread keys of a file that has no cases apply to the whole pack.
            unread::record_on_all_cases(&mut document.source, &mut for_all);
            if cases.is_empty()
                && has_several
                && document.shape().is_some_and(EvalFormat::holds_cases)
                && !document.source.has_errors()
            {
                document.source.warn(
                    "no-cases",
                    &(0..0),
                    "this eval file has no cases",
                    "add one, or remove the file",
                );
            }
            let place = place_of(self.locator.root, &document.path, &document.blob);
            for (number, case) in (1..).zip(&mut cases) {
                case.file.clone_from(&place);
                let stem = find::stem(&document.path);
                let spellings = [case.id.clone(), reader::slug(&format!("{stem}.{}", case.id))];
                let numbered = (number..u64::MAX).map(|number| format!("{}.{number}", case.id));
                case.id = spellings
                    .into_iter()
                    .chain(numbered)
                    .find(|id| taken.insert(id.clone()))
                    .unwrap_or_default();
            }
            // The source is moved out of the document here, so its format is read first.
            let foreign = document.shape().is_some_and(|shape| shape != EvalFormat::Own);
            evals.diagnostics.extend(match &document.content {
                Some((EvalFormat::Own, node)) => examples::finish_with_examples(document.source, node),
                _ => document.source.finish(),
            });
            evals.files.push(EvalFile {
                foreign,
                path: document.path,
                place,
                real: document.blob.path.clone(),
                cases: cases.len(),
            });
            evals.cases.extend(cases);
        }
        for case in &mut evals.cases {
            case.surroundings.inherit(&evals.shared);
            case.unread_keys.extend(for_all[0].unread_keys.iter().cloned());
        }
        Ok(evals)
    }
}

impl Evals {
    fn read(
        &mut self,
        document: &mut Document,
        listers: &[PathBuf],
        locator: &Locator,
        skill: &Skill,
    ) -> Result<Vec<Case>> {
        let Document { path, blob, source, content: Some((shape, node)) } = document else {
            return Ok(Vec::new());
        };
        let node = &node.ignoring(&self.ignored);
        let (ids, unused) = (Ids::default(), Vec::new());
        let (outside, needed) = (&mut self.private, &mut self.needed);
        let mut reader = Reader { source, locator, skill, path, blob, outside, needed, ids, unused };
        let read_as = if listers.is_empty() { *shape } else { EvalFormat::Listed };
        let read = match read_as {
            EvalFormat::Listed => {
                let listings: Vec<&Shared> =
                    listers.iter().filter_map(|file| self.listings.get(file)).collect();
                Ok(reader.listed_cases(node, &listings))
            }
            EvalFormat::Waza | EvalFormat::SkillUp => {
                self.listings.insert(blob.path.clone(), reader.listing(*shape, node));
                return Ok(Vec::new());
            }
            EvalFormat::Own => {
                let Locator { root, tree, external_links, answers, .. } = locator;
                let is_mounted = tree.get(path).is_some() && find::is_from_outside(root, blob);
                let mocks_in_scope = super::mocks::InScope::default();
                let (settings, shared, cases) = cases_file::Reader {
                    source,
                    root,
                    tree,
                    external_links,
                    answers,
                    is_mounted,
                    skill,
                    needed,
                    mocks_in_scope,
                }
                .read(node);
                self.shared.inherit(&shared);
                self.settings = self.settings.clone().or(&settings);
                return Ok(cases);
            }
            EvalFormat::VerifierSettings => verifier::settings(&mut reader, node).map(|settings| {
                self.settings = self.settings.clone().or(&settings);
                Vec::new()
            }),
            EvalFormat::Evals => Ok(reader.evals(node)),
            EvalFormat::Suite => reader.suite(node),
            EvalFormat::Verifier => reader.verifier_cases(node),
            EvalFormat::SkillTests => Ok(reader.skill_tests(node)),
            EvalFormat::Plugin => Ok(vec![reader.plugin_case(node, &self.ignored, &mut self.diagnostics)?]),
        };
        let mut cases = read.map_err(|error| reader.report_error(error, node)).unwrap_or_default();
        reader.finish(&mut cases);
        let entry = locator.tree.get(cases_file::DEFAULT_ENTRY).map(|_| cases_file::DEFAULT_ENTRY.to_owned());
        for case in &mut cases {
            case.entry.clone_from(&entry);
        }
        Ok(cases)
    }
}

/// Whether a pack has an eval file outside evals/. A folder that cannot be listed counts as having one.
pub fn has_eval_files(root: &Path) -> bool {
    let wanted = |path: &str| find::may_lead_to_cases(path) || find::may_hold_cases(path);
    let found = Tree::read(root, wanted).and_then(|(tree, _)| find::documents(root, &tree, &[]));
    !found.is_ok_and(|documents| documents.is_empty())
}

#[cfg(test)]
mod tests;
