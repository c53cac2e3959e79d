//! Builds snapshots for evidence from a store of version 5 or older, which has none.
//!
//! Such evidence holds the changed files, and whether each was executable. Anything else becomes a
//! gap or a file without contents, so that a check which needs it is not scored.

use std::collections::{BTreeMap, HashMap};

use super::{FOLDERS, REPOSITORY, TrialFiles};
use crate::document::Format;
use crate::files;
use crate::ignored::Ignored;
use crate::record::{Change, ChangedFile, Content, Evidence, Layout};
use crate::snapshot::{self, Contents, Entry, Kind, Snapshot, Snapshots};
use crate::tree::Tree;

/// The files of a workspace, without its folders.
struct Builder {
    files: Snapshot,
    /// By digest.
    in_memory: HashMap<String, Vec<u8>>,
    /// The time that new entries get, in seconds.
    time: i64,
}

impl TrialFiles {
    pub fn rebuilt(evidence: &Evidence, fixtures: &Tree) -> TrialFiles {
        let mut builder = Builder::new(fixtures, evidence.started_at.as_second());
        builder.apply(&evidence.prepared);
        let start = builder.snapshot(&evidence.prepared_layout);
        builder.time += 1;
        builder.apply(&evidence.files);
        let mut end = builder.snapshot(&evidence.layout);
        if evidence.files_cut {
            end.gaps.insert(String::new(), "the agent changed more than the limit of 5,000 files".to_owned());
        }
        let without_bytes = evidence.work().filter(|file| !file.content.has_bytes());
        TrialFiles {
            snapshots: Snapshots { start, end, ..Snapshots::default() },
            is_rebuilt: true,
            contents: Contents { given: fixtures.clone(), objects: Vec::new(), in_memory: builder.in_memory },
            described: without_bytes.map(|file| (file.path.clone(), file.content.clone())).collect(),
            ..TrialFiles::default()
        }
    }
}

/// The files of a new workspace, with made-up times and modes.
pub(super) fn of_fixtures(fixtures: &Tree) -> Snapshot {
    Builder::new(fixtures, 0).files
}

impl Builder {
    fn new(fixtures: &Tree, time: i64) -> Builder {
        let mut builder = Builder { files: Snapshot::default(), in_memory: HashMap::new(), time };
        for (path, text) in REPOSITORY {
            builder.add_bytes(path, text.into(), false);
        }
        for (path, blob) in fixtures.iter() {
            builder.add_file(path, blob.size, blob.digest().ok().map(str::to_owned), blob.executable);
        }
        builder
    }

    fn entry(&self, kind: Kind, executable: bool) -> Entry {
        Entry { kind, mode: if executable { 0o755 } else { 0o644 }, modified: (self.time, 0), owner: None }
    }

    fn add_file(&mut self, path: &str, size: u64, digest: Option<String>, executable: bool) {
        let entry = self.entry(Kind::File { size, digest, same_as: None }, executable);
        self.files.entries.insert(path.to_owned(), entry);
    }

    fn add_bytes(&mut self, path: &str, bytes: Vec<u8>, executable: bool) {
        let digest = files::digest(&bytes);
        self.add_file(path, bytes.len() as u64, Some(digest.clone()), executable);
        self.in_memory.insert(digest, bytes);
    }

    fn apply(&mut self, changed: &[ChangedFile]) {
        for ChangedFile { path, change, size, executable, content, .. } in changed {
            if *change == Change::Answer {
                continue;
            }
            self.files.entries.remove(path);
            self.files.gaps.remove(path);
            let name = path.rsplit('/').next().unwrap_or(path);
            let is_invalid = matches!(content, Content::Invalid { .. });
            if *change == Change::Deleted {
                continue;
            }
            if content.has_bytes() {
                self.add_bytes(path, content.bytes().unwrap_or_default().into_owned(), *executable);
            } else if is_invalid && *size == 0 && Format::of(path).is_some() {
                self.add_bytes(path, Vec::new(), *executable);
            } else {
                // A pipe or a link has no size, and must not look like an empty file.
                self.add_file(path, (*size).max(1), None, *executable);
            }
            if path.is_empty() || (!is_invalid && Ignored::of(name) == Some(Ignored::Packages)) {
                self.files.gaps.insert(path.clone(), "an older skillgate did not record it".to_owned());
            }
        }
    }

    /// The files, with their folders and the links of `layout`.
    fn snapshot(&self, layout: &Layout) -> Snapshot {
        let mut snapshot = self.files.clone();
        let made_empty = FOLDERS.into_iter().chain(layout.empty_folders.iter().map(String::as_str));
        let holders = self.files.entries.keys().chain(layout.links.keys()).map(|path| snapshot::parent(path));
        let mut folders = BTreeMap::from([(String::new(), self.entry(Kind::Folder, true))]);
        for mut folder in made_empty.chain(holders) {
            while !folders.contains_key(folder) {
                folders.insert(folder.to_owned(), self.entry(Kind::Folder, true));
                folder = snapshot::parent(folder);
            }
        }
        folders.append(&mut snapshot.entries);
        snapshot.entries = folders;
        for (path, target) in &layout.links {
            let link = Entry { mode: 0o777, ..self.entry(Kind::Link { target: target.clone() }, true) };
            let copy = snapshot.entries.insert(path.clone(), link).filter(|old| old.contents().is_some());
            // A link to a file was also recorded as a copy of it, which is used if its target was not.
            if let Some(copy) = copy
                && snapshot.resolve(path).is_none()
            {
                snapshot.entries.insert(path.clone(), copy);
            }
        }
        if layout.no_repository {
            snapshot.entries.retain(|path, _| files::below(path, ".git").is_none());
        }
        snapshot
    }
}
