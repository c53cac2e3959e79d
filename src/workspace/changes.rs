//! Records what an agent changed in its workspace. Nothing there is trusted to be a plain file.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use walkdir::WalkDir;

use super::Workspace;
use crate::document::{self, Format, Reading};
use crate::files;
use crate::pack::Case;
use crate::record::{Change, ChangedFile, Content, Evidence};
use crate::tree::Blob;

const MAX_FILE: u64 = 16 << 20;
const MAX_TOTAL: u64 = 64 << 20;
const MAX_FILES: usize = 5000;
const ANSWER_FILE: &str = "output/answer.txt";

/// Left by tools as they run, and no part of anyone's work.
const LITTER: [&str; 6] =
    ["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".cc-writes", ".DS_Store"];
/// Recorded as one entry each, without their contents.
const BULK: [&str; 2] = ["node_modules", ".venv"];

/// A changed path, with the file to read or the reason not to.
type Found = (String, Result<PathBuf, Content>);

impl Workspace {
    /// Fills in the files of `evidence`.
    pub async fn record_changes(&self, case: &Case, evidence: &mut Evidence) {
        let (mut changed, mut present) = tokio::task::block_in_place(|| self.scan(case));
        // The declared output and output/ get the room first.
        changed.sort_by_key(|(path, _)| {
            (case.output.as_ref() != Some(path), !path.starts_with("output/"), path.clone())
        });
        evidence.files_cut = changed.len() > MAX_FILES;
        let mut room = MAX_TOTAL;
        for (path, real) in changed.into_iter().take(MAX_FILES) {
            let change = if case.fixtures.get(&path).is_some() { Change::Modified } else { Change::Created };
            let metadata = real.as_ref().ok().and_then(|real| real.metadata().ok());
            let size = metadata.as_ref().map_or(0, fs::Metadata::len);
            let unread = |cause: &str| Content::Unread { cause: cause.to_owned() };
            let content = match real {
                Err(content) => content,
                Ok(_) if size > MAX_FILE => unread("it is over the limit of 16 MiB for one output file"),
                Ok(_) if size > room => unread("the trial's files are over the limit of 64 MiB"),
                Ok(real) => match fs::read(real) {
                    Ok(bytes) => content(&path, bytes).await,
                    Err(cause) => unread(&format!("it cannot be read ({cause})")),
                },
            };
            room -= if size <= room.min(MAX_FILE) { size } else { 0 };
            let executable = metadata.as_ref().is_some_and(files::is_executable);
            evidence.files.push(ChangedFile { path, change, size, executable, content });
        }
        let plain = |path: &str, change, size, content| ChangedFile {
            path: path.to_owned(),
            change,
            size,
            executable: false,
            content,
        };
        if !present.iter().any(|path| files::below(path, "output").is_some()) && !evidence.answer.is_empty() {
            let _ = fs::write(self.path.join(ANSWER_FILE), &evidence.answer);
            let text = evidence.answer.clone();
            evidence.files.push(plain(
                ANSWER_FILE,
                Change::Answer,
                text.len() as u64,
                Content::Text { text },
            ));
            present.insert(ANSWER_FILE.to_owned());
        }
        for (path, _) in
            case.fixtures.iter().filter(|(path, _)| !present.contains(*path) && !self.is_ignored(path))
        {
            let content = Content::Invalid { cause: "it was deleted".to_owned() };
            evidence.files.push(plain(path, Change::Deleted, 0, content));
        }
    }

    fn is_ignored(&self, path: &str) -> bool {
        path.split('/').any(|name| LITTER.contains(&name))
            || self.staged.iter().any(|skill| files::below(path, skill).is_some())
    }

    /// What changed, and all the paths that are present.
    fn scan(&self, case: &Case) -> (Vec<Found>, HashSet<String>) {
        let (mut changed, mut present) = (Vec::new(), HashSet::new());
        let unused_repository =
            !self.path.join(".git/index").exists() && case.fixtures.within(".git").next().is_none();
        let mut walk = WalkDir::new(&self.path).min_depth(1).into_iter();
        while let Some(entry) = walk.next() {
            let (full, is_folder) = match &entry {
                Ok(entry) => (entry.path(), entry.file_type().is_dir()),
                Err(cause) => (cause.path().unwrap_or(&self.path), false),
            };
            let path = files::relative(full, &self.path).unwrap_or_default();
            let ignored = self.is_ignored(&path) || (path == ".git" && unused_repository);
            let bulk =
                BULK.iter().any(|name| full.ends_with(name)) && case.fixtures.within(&path).next().is_none();
            if is_folder && (ignored || bulk) {
                walk.skip_current_dir();
            }
            let real = match &entry {
                _ if ignored || (is_folder && !bulk) => continue,
                Ok(_) if is_folder => {
                    Err(Content::Unread { cause: "installed packages are not kept".to_owned() })
                }
                Ok(_) => self.regular_file(full),
                Err(cause) => Err(Content::Unread { cause: format!("it cannot be read ({cause})") }),
            };
            present.insert(path.clone());
            let unchanged = real
                .as_ref()
                .is_ok_and(|real| case.fixtures.get(&path).is_some_and(|blob| is_same(real, blob)));
            let urgent = case.output.as_ref() == Some(&path);
            if !unchanged && (changed.len() <= 2 * MAX_FILES || urgent) {
                changed.push((path, real));
            }
        }
        (changed, present)
    }

    /// Follows a link only within the workspace, and never opens a pipe or a device.
    fn regular_file(&self, path: &Path) -> Result<PathBuf, Content> {
        let invalid = |cause: &str| Content::Invalid { cause: cause.to_owned() };
        let real = files::real(path).ok().filter(|real| real.starts_with(&self.path));
        let real = real.ok_or_else(|| invalid("it is a link to nothing in the workspace"))?;
        if real.is_file() { Ok(real) } else { Err(invalid("it is not a regular file")) }
    }
}

fn is_same(file: &Path, fixture: &Blob) -> bool {
    let digest = || File::open(file).and_then(|file| files::copy_with_digest(file, io::sink())).ok();
    file.metadata()
        .is_ok_and(|now| now.len() == fixture.size && files::is_executable(&now) == fixture.executable)
        && digest().is_some_and(|digest| fixture.digest().is_ok_and(|was| was == digest))
}

/// The content of one of the pack's own files.
pub async fn read(path: &str, blob: &Blob) -> Content {
    if blob.size > MAX_FILE {
        return Content::Unread { cause: "it is over the limit of 16 MiB for one file".to_owned() };
    }
    match blob.read() {
        Ok(bytes) => content(path, bytes).await,
        Err(error) => Content::Unread { cause: error.to_string() },
    }
}

/// A file's content, with the text read out of it if it is a document.
async fn content(path: &str, bytes: Vec<u8>) -> Content {
    let Some(format) = Format::of(path) else { return Content::of(bytes) };
    match document::read(format, &bytes).await {
        Reading::Text { text, .. } if text.len() as u64 > MAX_FILE => {
            Content::Unread { cause: "its text is over the limit of 16 MiB for one output file".to_owned() }
        }
        Reading::Text { text, pages } => {
            Content::Document { base64: BASE64_STANDARD.encode(bytes), text, pages }
        }
        Reading::Invalid(cause) => Content::Invalid { cause },
        Reading::Unreadable(cause) => Content::Unread { cause },
    }
}
