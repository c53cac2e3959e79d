//! A trial's files before and after the agent. File checks and verifiers both read them from here.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use tokio::task::block_in_place;

use super::Workspace;
use super::content::{self, MAX_FILE};
use super::restoring::Folder;
use crate::document::Format;
use crate::record::{Content, Evidence};
use crate::snapshot::{Contents, Entry, Found, Kind, Moment, Objects, Snapshots};
use crate::tree::Tree;

/// Where checks and verifiers find the answer, if they name this path and the agent left output/ empty.
pub const ANSWER_FILE: &str = "output/answer.txt";

#[derive(Default)]
pub struct TrialFiles {
    pub snapshots: Snapshots,
    /// Set if they end where this turn of a conversation did, and not where the trial did.
    pub turn: Option<u32>,
    /// The snapshots were built from evidence that has none. They have no modes, times or caches.
    pub is_rebuilt: bool,
    pub(super) contents: Contents,
    /// Where the store keeps contents.
    pub(super) store: Option<Objects>,
    /// What the evidence itself says of files at the end. It is used where their bytes were not kept.
    pub(super) described: HashMap<String, Content>,
    pub(super) folder: Arc<tokio::sync::Mutex<Folder>>,
    /// With its path and digest. Reading a document starts a program, and most checks read the same one.
    pub(super) last_document: Mutex<Option<(String, String, Content)>>,
    pub(super) needed_missing_data: Arc<AtomicBool>,
    pub(super) reader_failed: Arc<AtomicBool>,
}

impl TrialFiles {
    /// For a trial whose agent is about to run in `workspace`.
    pub fn at_start(workspace: Workspace, fixtures: &Tree, store: Option<Objects>) -> TrialFiles {
        let start = block_in_place(|| workspace.snapshot());
        let objects = store.iter().cloned().chain([workspace.backup()]).collect();
        TrialFiles {
            snapshots: Snapshots { start, ..Snapshots::default() },
            contents: Contents { given: fixtures.clone(), objects, ..Contents::default() },
            store,
            folder: Folder::untouched(workspace),
            ..TrialFiles::default()
        }
    }

    /// Takes the workspace back from an agent whose work will not be checked.
    pub fn abandon(&mut self, workspace: Workspace) {
        self.folder = Folder::untouched(workspace);
    }

    /// Takes the workspace back from the agent, and the snapshot of its end.
    pub fn finish(&mut self, workspace: Workspace) {
        let snapshots = &mut self.snapshots;
        (snapshots.end, snapshots.staged) =
            block_in_place(|| workspace.snapshot_without_skills(&snapshots.start));
        self.folder = Folder::untouched(workspace);
    }

    /// For a trial that ran earlier with these fixtures.
    pub fn stored(snapshots: Snapshots, evidence: &Evidence, fixtures: &Tree, store: Objects) -> TrialFiles {
        TrialFiles {
            snapshots,
            contents: Contents { given: fixtures.clone(), objects: vec![store], ..Contents::default() },
            described: described(evidence),
            ..TrialFiles::default()
        }
    }

    /// Whether something was asked for that was not kept. A new run of the agent would have it.
    pub fn needed_missing_data(&self) -> bool {
        self.needed_missing_data.load(Ordering::Relaxed)
    }

    /// Whether the reader of documents crashed, which may not happen a second time.
    pub fn reader_failed(&self) -> bool {
        self.reader_failed.load(Ordering::Relaxed)
    }

    /// Whether the answer is saved as [`ANSWER_FILE`].
    pub fn saves_answer(&self, answer: &str) -> bool {
        let end = &self.snapshots.end;
        let is_folder = end.entries.get("output").is_none_or(Entry::is_folder);
        let is_empty =
            end.within("output").all(|(path, entry)| entry.is_folder() || crate::ignored::is_cache(path));
        !answer.is_empty() && is_folder && is_empty && end.gap_at("output").is_none()
    }

    /// What a file holds, with links followed. `None` if there is nothing at that path.
    pub async fn content(&self, moment: Moment, path: &str) -> Option<Content> {
        let snapshot = self.snapshots.at(moment);
        let invalid = |cause: &str| Some(Content::Invalid { cause: cause.to_owned() });
        let (real, entry) = match snapshot.find(path) {
            Found::Entry(real, entry) => (real, entry),
            Found::Absent if !snapshot.entries.contains_key(path) => return None,
            Found::Absent | Found::Outside => return invalid("it is a link to nothing in the workspace"),
            Found::Unknown(reason) => return Some(self.without_bytes(moment, path, reason)),
        };
        match entry.kind {
            Kind::File { size, .. } if size > MAX_FILE => Some(content::too_large("it")),
            Kind::File { .. } => Some(self.read(moment, path, real, entry).await),
            Kind::Folder => invalid("it is a folder"),
            Kind::Link { .. } | Kind::Pipe | Kind::Socket | Kind::Device => {
                invalid("it is not a regular file")
            }
        }
    }

    /// `path` decides how it is read, and `real` is its location.
    async fn read(&self, moment: Moment, path: &str, real: &str, entry: &Entry) -> Content {
        let digest = entry.contents().map_or("", |(digest, _)| digest);
        let last_document = || self.last_document.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((last_path, last_digest, content)) = &*last_document()
            && (last_path.as_str(), last_digest.as_str()) == (path, digest)
        {
            return content.clone();
        }
        let root = Path::new(&self.snapshots.at(moment).root);
        let Some(bytes) = block_in_place(|| self.contents.read(root, real, entry)) else {
            return self.without_bytes(moment, path, "its contents were not kept");
        };
        let Some(content) = content::interpret(path, bytes).await else {
            self.reader_failed.store(true, Ordering::Relaxed);
            return content::reader_failed();
        };
        if Format::of(path).is_some() {
            *last_document() = Some((path.to_owned(), digest.to_owned(), content.clone()));
        }
        content
    }

    fn without_bytes(&self, moment: Moment, path: &str, cause: &str) -> Content {
        if moment == Moment::End
            && let Some(content) = self.described.get(path)
        {
            return content.clone();
        }
        self.needed_missing_data.store(true, Ordering::Relaxed);
        Content::Unread { cause: cause.to_owned() }
    }
}

/// The files whose contents are in the evidence itself.
pub(super) fn described(evidence: &Evidence) -> HashMap<String, Content> {
    let is_readable = |content: &Content| !matches!(content, Content::Unread { .. });
    let inline = evidence.files.iter().filter(|file| file.digest.is_none() && is_readable(&file.content));
    inline.map(|file| (file.path.clone(), file.content.clone())).collect()
}
