//! Copies a trial's files into the store, and lists the changed ones for the judge and the reports.
//!
//! No file that holds a key is copied. The evidence gets its text instead, to be masked with the rest.

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::ZlibDecoder;
use tokio::task::block_in_place;

use super::content::{self, MAX_FILE};
use super::{ANSWER_FILE, TrialFiles, legacy};
use crate::record::{Change, ChangedFile, Content, Evidence};
use crate::secrets::Secrets;
use crate::snapshot::{self, Entry, Moment};

/// These two limit the changed files that are listed for the judge and the reports.
const MAX_LISTED_FILES: usize = 5000;
const MAX_LISTED_BYTES: u64 = 64 << 20;
/// The most that one snapshot may add to the store besides what is listed.
const MAX_KEPT_BYTES: u64 = 256 << 20;

/// A file whose contents are only in the workspace so far.
pub(super) struct Unkept<'a> {
    pub root: &'a Path,
    pub path: &'a str,
    pub digest: &'a str,
    pub size: u64,
}

impl TrialFiles {
    /// What the case's `setup` changed.
    pub async fn list_prepared(&self, secrets: &Secrets) -> Vec<ChangedFile> {
        let (given, start) = (legacy::of_fixtures(&self.contents.given), &self.snapshots.start);
        // The mode that a fixture got is not known here.
        let is_same = |path: &str| {
            given.entries.get(path).zip(start.entries.get(path)).is_some_and(|(old, new)| old.holds_same(new))
        };
        let mut changes =
            self.summarise(self.changes_between(&given, start).filter(|(path, _)| !is_same(path)));
        changes.truncate(MAX_LISTED_FILES);
        self.describe_all(Moment::Start, &changes, secrets).await
    }

    /// Fills in what the agent changed. `output` is the file that the case asks for.
    pub async fn list_changed(&self, output: Option<&str>, secrets: &Secrets, evidence: &mut Evidence) {
        let mut changes = self.summarise(self.changes());
        // It may be behind a link, or among packages.
        if let Some(path) = output
            && changes.iter().all(|(listed, _)| *listed != path)
        {
            changes.extend(self.change_at(path).map(|change| (path, change)));
        }
        let (deleted, mut written): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|(_, change)| *change == Change::Deleted);
        // The declared output and output/ come first, in case a limit is reached.
        written.sort_by_key(|(path, _)| (output != Some(path), !path.starts_with("output/")));
        evidence.files_cut = written.len() > MAX_LISTED_FILES || self.snapshots.end.gap_at("").is_some();
        written.truncate(MAX_LISTED_FILES);
        evidence.files = self.describe_all(Moment::End, &written, secrets).await;
        if self.saves_answer(&evidence.answer) {
            let size = evidence.answer.len() as u64;
            let content = content::of_answer(&evidence.answer);
            let answer = ChangedFile { size, ..ChangedFile::new(ANSWER_FILE, Change::Answer, content) };
            evidence.files.push(answer);
        }
        evidence.files.extend(self.describe_all(Moment::End, &deleted, secrets).await);
    }

    async fn describe_all(
        &self,
        moment: Moment,
        changes: &[(&str, Change)],
        secrets: &Secrets,
    ) -> Vec<ChangedFile> {
        let mut bytes_left = MAX_LISTED_BYTES;
        let mut files = Vec::new();
        for (path, change) in changes {
            files.push(self.describe(moment, path, *change, &mut bytes_left, secrets).await);
        }
        files
    }

    async fn describe(
        &self,
        moment: Moment,
        path: &str,
        change: Change,
        bytes_left: &mut u64,
        secrets: &Secrets,
    ) -> ChangedFile {
        let snapshot = self.snapshots.at(moment);
        let found = snapshot.resolve(path);
        let size = found.map_or(0, |(_, entry)| entry.size());
        let unread = |cause: &str| Content::Unread { cause: cause.to_owned() };
        let content = if change == Change::Deleted {
            Content::Invalid { cause: "it was deleted".to_owned() }
        } else if snapshot.entries.get(path).is_some_and(Entry::is_folder) {
            unread("the files in this folder are not listed")
        } else if size > MAX_FILE {
            content::too_large("it")
        } else if size > *bytes_left {
            unread("the trial's files are over the limit of 64 MiB")
        } else {
            *bytes_left -= size;
            self.content(moment, path).await.unwrap_or_else(|| unread("it is gone"))
        };
        let executable = found.is_some_and(|(_, entry)| !entry.is_folder() && entry.is_executable());
        let mut file = ChangedFile { size, executable, ..ChangedFile::new(path, change, content) };
        if let Some((real, entry)) = found {
            block_in_place(|| self.move_to_store(&mut file, Path::new(&snapshot.root), real, entry, secrets));
        }
        file
    }

    /// Leaves the digest in place of the bytes. If that cannot be done, the bytes stay in the evidence.
    fn move_to_store(
        &self,
        file: &mut ChangedFile,
        root: &Path,
        real: &str,
        entry: &Entry,
        secrets: &Secrets,
    ) {
        let (Some(store), Some((digest, size))) = (&self.store, entry.contents()) else { return };
        if size == 0 || !file.content.has_bytes() || file.content.holds_key(secrets) {
            return;
        }
        if store.has(digest, size) || store.add(root, real, digest).is_ok() {
            file.digest = Some(digest.to_owned());
            file.content.drop_bytes();
        }
    }

    /// Copies the rest of a snapshot's files into the store. It copies all or none, since a part cannot be restored.
    pub fn keep_all(&self, moment: Moment, secrets: &Secrets) -> io::Result<()> {
        let Some(store) = &self.store else { return Ok(()) };
        block_in_place(|| {
            let unkept = self.unkept(moment);
            let total: u64 = unkept.iter().map(|file| file.size).sum();
            if total > MAX_KEPT_BYTES {
                tracing::debug!(total, "the workspace is too large to keep");
                return Ok(());
            }
            for file in &unkept {
                if file.holds_key(secrets)? {
                    tracing::debug!(path = file.path, "a file holds a key, so the workspace is not kept");
                    return Ok(());
                }
            }
            unkept.iter().try_for_each(|file| store.add(file.root, file.path, file.digest))
        })
    }

    pub(super) fn unkept(&self, moment: Moment) -> Vec<Unkept<'_>> {
        let mut seen = HashSet::new();
        let mut unkept = Vec::new();
        for snapshot in self.snapshots.at(moment).with_siblings() {
            for (path, entry) in &snapshot.entries {
                if let Some((digest, size)) = entry.contents()
                    && !self.contents.has(path, entry)
                    && seen.insert(digest)
                {
                    unkept.push(Unkept { root: Path::new(&snapshot.root), path, digest, size });
                }
            }
        }
        unkept
    }
}

impl Unkept<'_> {
    fn holds_key(&self, secrets: &Secrets) -> io::Result<bool> {
        let open = || snapshot::open_file(&snapshot::place(self.root, self.path));
        // git compresses what was committed, and keeps it after the file is gone.
        let is_git_object = snapshot::parent(snapshot::parent(self.path)).ends_with("objects");
        if is_git_object
            && secrets.are_in_stream(ZlibDecoder::new(open()?).take(MAX_KEPT_BYTES)).unwrap_or(false)
        {
            return Ok(true);
        }
        secrets.are_in_stream(open()?)
    }
}
