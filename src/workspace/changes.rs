//! Records what an agent changed in its workspace. Nothing there is trusted to be a plain file.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::content::{MAX_FILE, content, too_large};
use super::{REPOSITORY, Workspace};
use crate::error::{Error, Result};
use crate::files;
use crate::pack::Case;
use crate::record::{Change, ChangedFile, Content, Evidence, Layout};
use crate::tree::{Blob, MAX_BYTES, Tree};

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
    /// Takes the workspace as it is now for the start, so that what `setup` made is not the agent's change.
    pub async fn mark_start(&mut self, case: &Case) -> Result<()> {
        let mut made = Evidence::default();
        self.record_changes(case, &mut made).await;
        if made.files_cut {
            return Err(Error::invalid("`setup` changed more than the limit of 5,000 files or folders")
                .hint("make fewer, or put packages in node_modules or .venv"));
        }
        let stamps = made.files.iter().map(|file| {
            (file.path.clone(), (file.change != Change::Deleted).then(|| self.stamp(&file.path)))
        });
        self.stamps = tokio::task::block_in_place(|| stamps.collect());
        (self.prepared, self.layout) = (made.files, made.layout);
        Ok(())
    }

    /// Differs whenever what is at `path` does. A folder of packages or a huge file goes by sizes and times.
    fn stamp(&self, path: &str) -> String {
        let full = self.path.join(path);
        if let Ok(real) = self.regular_file(&full)
            && real.metadata().is_ok_and(|now| now.len() <= MAX_BYTES)
        {
            let digest = File::open(&real).and_then(|file| files::copy_with_digest(file, io::sink())).ok();
            return format!("{digest:?} {}", real.metadata().is_ok_and(|now| files::is_executable(&now)));
        }
        let walk = WalkDir::new(&full).follow_root_links(false).sort_by_file_name().into_iter();
        let entries = walk.filter_entry(|entry| !is_litter(&entry.file_name().to_string_lossy())).flatten();
        let facts = entries.filter(|entry| !entry.file_type().is_dir()).map(|entry| {
            format!("{:?}", (entry.path(), entry.metadata().ok().map(|now| (now.len(), now.modified().ok()))))
        });
        files::digest(facts.collect::<String>().as_bytes())
    }

    fn was_there(&self, case: &Case, path: &str) -> bool {
        self.stamps.get(path).map_or(case.fixtures.get(path).is_some(), Option::is_some)
    }

    /// Fills in the files of `evidence`.
    pub async fn record_changes(&self, case: &Case, evidence: &mut Evidence) {
        let (mut changed, mut present, layout) = tokio::task::block_in_place(|| self.scan(case));
        // The declared output and output/ get the room first.
        changed.sort_by_key(|(path, _)| {
            (case.output.as_ref() != Some(path), !path.starts_with("output/"), path.clone())
        });
        evidence.prepared.clone_from(&self.prepared);
        evidence.prepared_layout.clone_from(&self.layout);
        let layout = Some(layout).filter(|own| own.empty_folders.len() + own.links.len() <= MAX_FILES);
        evidence.files_cut = changed.len() > MAX_FILES || layout.is_none();
        evidence.layout = layout.unwrap_or_default();
        let mut room = MAX_TOTAL;
        for (path, real) in changed.into_iter().take(MAX_FILES) {
            let change = if self.was_there(case, &path) { Change::Modified } else { Change::Created };
            let metadata = real.as_ref().ok().and_then(|real| real.metadata().ok());
            let size = metadata.as_ref().map_or(0, fs::Metadata::len);
            let unread = |cause: &str| Content::Unread { cause: cause.to_owned() };
            let content = match real {
                Err(content) => content,
                Ok(_) if size > MAX_FILE => too_large("it"),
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
            let size = evidence.answer.len() as u64;
            let content = if size > MAX_FILE {
                too_large("it")
            } else {
                Content::Text { text: evidence.answer.clone() }
            };
            if let Some(text) = content.text().filter(|_| !self.path.is_symlink()) {
                let _ = fs::write(self.path.join(ANSWER_FILE), text);
            }
            evidence.files.push(plain(ANSWER_FILE, Change::Answer, size, content));
            present.insert(ANSWER_FILE.to_owned());
        }
        let known: BTreeSet<&str> = case
            .fixtures
            .iter()
            .map(|(path, _)| path)
            .chain(self.stamps.keys().map(String::as_str))
            .collect();
        let is_gone =
            |path: &&str| self.was_there(case, path) && !present.contains(*path) && !self.is_ignored(path);
        for path in known.into_iter().filter(is_gone) {
            let content = Content::Invalid { cause: "it was deleted".to_owned() };
            evidence.files.push(plain(path, Change::Deleted, 0, content));
        }
    }

    fn is_ignored(&self, path: &str) -> bool {
        is_litter(path) || self.staged.iter().any(|skill| files::below(path, skill).is_some())
    }

    /// Whether the repository is more than the empty one that the workspace started with.
    fn uses_repository(&self, case: &Case) -> bool {
        let is_as_made = |(path, text): &(&str, &str)| {
            self.regular_file(&self.path.join(path))
                .is_ok_and(|real| is_same(&real, &Blob::of((*text).into())))
        };
        let has_hooks =
            || fs::read_dir(self.path.join(".git/hooks")).is_ok_and(|mut all| all.next().is_some());
        self.path.join(".git/index").exists()
            || case.fixtures.within(".git").next().is_some()
            || !REPOSITORY.iter().all(is_as_made)
            || has_hooks()
    }

    /// What changed, all the paths that are present, and what is there that is no file.
    fn scan(&self, case: &Case) -> (Vec<Found>, HashSet<String>, Layout) {
        let (mut changed, mut present, mut layout) = (Vec::new(), HashSet::new(), Layout::default());
        layout.no_repository = self.path.join(".git").symlink_metadata().is_err();
        let unused_repository = !self.uses_repository(case);
        let mut walk = WalkDir::new(&self.path).follow_root_links(false).min_depth(1).into_iter();
        while let Some(entry) = walk.next() {
            let (full, is_folder) = match &entry {
                Ok(entry) => (entry.path(), entry.file_type().is_dir()),
                Err(cause) => (cause.path().unwrap_or(&self.path), false),
            };
            let path = files::relative(full, &self.path).unwrap_or_default();
            let ignored = self.is_ignored(&path) || (path == ".git" && unused_repository);
            let bulk = is_bulk(&path, &case.fixtures);
            if is_folder && (ignored || bulk) {
                walk.skip_current_dir();
            } else if let (Ok(entry), false) = (&entry, ignored) {
                self.note(&mut layout, &path, entry);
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
            let unchanged = match self.stamps.get(&path) {
                Some(stamp) => stamp.as_ref().is_some_and(|stamp| *stamp == self.stamp(&path)),
                None => real
                    .as_ref()
                    .is_ok_and(|real| case.fixtures.get(&path).is_some_and(|blob| is_same(real, blob))),
            };
            let urgent = case.output.as_ref() == Some(&path);
            if !unchanged && (changed.len() <= 2 * MAX_FILES || urgent) {
                changed.push((path, real));
            }
        }
        (changed, present, layout)
    }

    /// Follows a link only within the workspace, and never opens a pipe or a device.
    fn regular_file(&self, path: &Path) -> Result<PathBuf, Content> {
        let invalid = |cause: &str| Content::Invalid { cause: cause.to_owned() };
        let real = files::real(path).ok().filter(|real| real.starts_with(&self.path));
        let real = real.ok_or_else(|| invalid("it is a link to nothing in the workspace"))?;
        if real.is_file() { Ok(real) } else { Err(invalid("it is not a regular file")) }
    }
}

/// Whether a folder holds packages that did not come as fixtures.
pub(super) fn is_bulk(path: &str, fixtures: &Tree) -> bool {
    BULK.iter().any(|name| Path::new(path).ends_with(name)) && fixtures.within(path).next().is_none()
}

pub fn is_litter(path: &str) -> bool {
    path.split('/').any(|name| LITTER.contains(&name))
}

fn is_same(file: &Path, fixture: &Blob) -> bool {
    let digest = || File::open(file).and_then(|file| files::copy_with_digest(file, io::sink())).ok();
    file.metadata()
        .is_ok_and(|now| now.len() == fixture.size && files::is_executable(&now) == fixture.executable)
        && digest().is_some_and(|digest| fixture.digest().is_ok_and(|was| was == digest))
}
