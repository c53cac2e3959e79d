//! Formats in which one file says what all cases share, and lists a file for each case.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::eval_format::EvalFormat;
use super::fields::Fields;
use super::find::Document;
use super::locator::{Found, Locator, from_pack, normal};
use super::reader::Reader;
use crate::files;
use crate::pack::validation::Ids;
use crate::pack::{Case, Glob};
use crate::tree::Blob;
use crate::yaml::Node;

/// What the listing file says for all its cases.
pub struct Shared {
    pub shape: EvalFormat,
    pub folder: PathBuf,
    /// Each case starts as a copy of this.
    pub case: Case,
    /// The part that a case may replace as a whole: waza's mocked programs, or skill-up's judges.
    pub replaceable: Case,
    /// For a simulated user that gives no limit of its own.
    pub max_turns: Option<u64>,
}

impl Shared {
    fn new(shape: EvalFormat, reader: &Reader) -> Shared {
        let case = Case { should_trigger: true, ..Case::default() };
        Shared { shape, folder: reader.folder(), case, replaceable: Case::default(), max_turns: None }
    }

    pub fn start(&self, case: &mut Case) {
        *case = Case { id: std::mem::take(&mut case.id), line: case.line, ..self.case.clone() };
    }
}

/// The files that a document lists, by their paths from the pack. An item that names none is an error.
pub fn files(locator: &Locator, document: &mut Document) -> Vec<(String, Arc<Blob>)> {
    let Document { path, blob, source, content: Some((shape, node)) } = document else { return Vec::new() };
    let list = if *shape == EvalFormat::Waza {
        node.get("tasks")
    } else {
        node.get("cases").and_then(|cases| cases.get("files"))
    };
    let mut listed = Vec::new();
    for item in list.map_or(&[][..], Node::items) {
        let written = item.text().unwrap_or("?");
        let mut found = if *shape == EvalFormat::Waza {
            matching(locator, path, written)
        } else {
            named(locator, path, written)
        };
        found.retain(|(_, file)| file.path != blob.path);
        if found.is_empty() {
            let fix = "fix the path, or remove it from the list";
            source.error(
                "missing-file",
                &item.span,
                format!("`{written}` does not match any case file"),
                fix,
            );
        }
        listed.extend(found);
    }
    listed.sort_by(|(a, _), (b, _)| a.cmp(b));
    listed.dedup_by(|(a, _), (b, _)| a == b);
    listed
}

fn named(locator: &Locator, eval_file: &str, written: &str) -> Vec<(String, Arc<Blob>)> {
    let Ok(found) = locator.locate(written, eval_file) else { return Vec::new() };
    let lone_file = found.files.into_iter().filter(|(path, _)| path.is_empty());
    lone_file.map(|(_, blob)| (from_pack(locator.root, &found.place), blob)).collect()
}

/// The files that match a glob, from the eval file's folder and from nowhere else.
fn matching(locator: &Locator, eval_file: &str, pattern: &str) -> Vec<(String, Arc<Blob>)> {
    let plain_start = &pattern[..pattern.find(['*', '?', '[']).unwrap_or(pattern.len())];
    let (folder, rest) = pattern.split_at(plain_start.rfind('/').map_or(0, |slash| slash + 1));
    let place = normal(&locator.folder_of(eval_file).join(folder));
    let is_there = |found: &Found| {
        found.place == place || found.files.iter().any(|(_, file)| file.path.starts_with(&place))
    };
    let found = locator.locate(&format!("./{folder}"), eval_file).ok().filter(is_there);
    let (Some(found), Ok(glob)) = (found, Glob::new(rest)) else { return Vec::new() };
    let in_pack = from_pack(locator.root, &found.place);
    let matches = found.files.into_iter().filter(|(path, _)| glob.matches(path));
    matches.map(|(path, blob)| (files::join(&in_pack, &path), blob)).collect()
}

impl Reader<'_> {
    /// The folder of the file that is being read.
    pub fn folder(&self) -> PathBuf {
        self.locator.folder_of(self.path)
    }

    /// A path from another folder, as the file that is being read would write it.
    pub fn path_from(&self, folder: &Path, path: &str) -> String {
        let relative = from_pack(&self.folder(), &normal(&folder.join(path)));
        if relative.starts_with("../") { relative } else { format!("./{relative}") }
    }

    pub fn listing(mut self, shape: EvalFormat, file: &Node) -> Shared {
        let mut shared = Shared::new(shape, &self);
        let read = match shape {
            EvalFormat::Waza => self.waza_suite(file, &mut shared),
            _ => self.skill_up_suite(file, &mut shared),
        };
        if let Err(error) = read {
            self.report_error(error, file);
        }
        self.finish(std::slice::from_mut(&mut shared.case));
        shared
    }

    /// A case for each file that lists this one, since each has its own graders.
    pub fn listed_cases(&mut self, file: &Node, listings: &[&Shared]) -> Vec<Case> {
        if listings.is_empty() {
            return self.unlisted_case(file);
        }
        let mut cases = Vec::new();
        for shared in listings {
            self.ids = Ids::default();
            cases.extend(match shared.shape {
                EvalFormat::Waza => self.waza_task(file, shared),
                _ => self.skill_up_case(file, shared),
            });
        }
        cases
    }

    /// Alone, such a case would run without the graders and the mocks that all cases share.
    fn unlisted_case(&mut self, node: &Node) -> Vec<Case> {
        let cause = "no eval.yaml lists this case, and it may need the graders and mocks of that file";
        let fix = "list it in eval.yaml and run that file, or move the case out of the pack";
        self.source.warn("unsupported", &(0..0), format!("{cause}, so it is not scored"), fix);
        self.cases(&[node], |_, fields: &mut Fields, case| {
            fields.take_rest();
            case.obstacle = Some(cause.to_owned());
            Ok(())
        })
    }
}
