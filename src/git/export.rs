//! Copies a folder out of a commit, and touches neither the checkout nor the index.

use std::fs;
use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};

use git2::{ObjectType, Repository, TreeWalkMode, TreeWalkResult};

use super::lfs;
use super::{commit, git_bytes};
use crate::error::{Error, Result};
use crate::{files, tree};

pub(super) const LINK: i32 = 0o120_000;
const EXECUTABLE: i32 = 0o100_755;
pub(super) const SUBMODULE: i32 = 0o160_000;

/// One file of a commit.
pub(super) struct Entry {
    pub path: String,
    pub mode: i32,
    pub id: String,
    pub bytes: Vec<u8>,
}

impl Entry {
    /// The commit holds only a reference to its contents.
    pub fn is_absent(&self) -> bool {
        self.mode == SUBMODULE || lfs::is_pointer(&self.bytes)
    }

    /// Makes the folders above its place in `to`, and gives that place.
    pub fn make_place(&self, to: &Path) -> Result<PathBuf> {
        let target = to.join(files::confine(&self.path).unwrap_or_default());
        let parent = target.parent().unwrap_or(to);
        if parent.ancestors().take_while(|above| *above != to).any(Path::is_symlink) {
            return Err(Error::writing(&target)("it is below a link"));
        }
        fs::create_dir_all(parent).map_err(Error::writing(&target))?;
        Ok(target)
    }

    pub fn write(&self, to: &Path) -> Result<()> {
        let target = self.make_place(to)?;
        let write = || {
            if self.mode == LINK {
                match files::symlink(Path::new(&*String::from_utf8_lossy(&self.bytes)), &target) {
                    // Where there are no links, git too writes a file that holds the path.
                    Err(cause) if cause.kind() == std::io::ErrorKind::Unsupported => {}
                    linked => return linked,
                }
            }
            fs::write(&target, &self.bytes)?;
            files::set_mode(&target, if self.mode == EXECUTABLE { 0o755 } else { 0o644 })
        };
        write().map_err(Error::writing(&target))
    }
}

/// Writes `folder` as it is at `reference` into `to`.
pub async fn export(folder: &Path, reference: &str, to: &Path) -> Result<()> {
    write_folder(folder, reference, to, true).await
}

/// Like [`export`], for a folder of evals. It writes nothing if the commit has no such folder.
pub async fn export_evals(folder: &Path, reference: &str, to: &Path) -> Result<()> {
    write_folder(folder, reference, to, false).await
}

async fn write_folder(folder: &Path, reference: &str, to: &Path, is_pack: bool) -> Result<()> {
    // libgit2 cannot read reftable, SHA-256 or partial clones. The program also says best what is wrong.
    let mut entries = match by_library(folder, reference) {
        Some(entries) => entries,
        None => by_program(folder, reference).await?,
    };
    let at = format!("{} at {reference}", files::shown(folder));
    if is_pack && !entries.iter().any(|entry| entry.path == "SKILL.md") {
        return Err(Error::invalid(format!("there is no pack {at}"))
            .hint("name a ref at which its SKILL.md is committed at this path"));
    }
    // Links come last, so that nothing is written through one.
    entries.sort_by_key(|entry| entry.mode == LINK);
    for entry in entries {
        let path = &entry.path;
        if is_pack && entry.is_absent() && files::below(path, "evals").is_none() {
            return Err(Error::invalid(format!(
                "{path} in {at} is a submodule or is in Git LFS, so the commit does not hold it"
            ))
            .hint("check each version, and compare the two runs with --run")
            .ui_hint("check each version, and compare the two runs under “Stored runs”"));
        }
        entry.write(to)?;
    }
    Ok(())
}

fn by_library(folder: &Path, reference: &str) -> Option<Vec<Entry>> {
    let repository = Repository::discover(folder).ok().filter(|repository| !repository.is_shallow())?;
    let inside = files::relative(folder, &files::real(repository.workdir()?).ok()?)?;
    let mut root = repository.revparse_single(reference).ok()?.peel_to_commit().ok()?.tree().ok()?;
    if !inside.is_empty() {
        root = repository.find_tree(root.get_path(Path::new(&inside)).ok()?.id()).ok()?;
    }
    let (objects, mut listed, mut folders, mut size) = (repository.odb().ok()?, Vec::new(), 0, 0);
    let list = |above: &str, entry: &git2::TreeEntry| {
        if entry.kind() == Some(ObjectType::Tree) {
            folders += 1;
        } else {
            listed.push((
                format!("{above}{}", String::from_utf8_lossy(entry.name_bytes())),
                entry.filemode(),
                entry.id(),
            ));
            size += objects.read_header(entry.id()).map_or(0, |(size, _)| size as u64);
        }
        if tree::check_size(folder, listed.len(), folders, size).is_ok() {
            TreeWalkResult::Ok
        } else {
            TreeWalkResult::Abort
        }
    };
    root.walk(TreeWalkMode::PreOrder, list).ok()?;
    tree::check_size(folder, listed.len(), folders, size).ok()?;
    let read = |(path, mode, id): (String, i32, git2::Oid)| {
        let bytes =
            if mode == SUBMODULE { Vec::new() } else { repository.find_blob(id).ok()?.content().to_vec() };
        Some(Entry { path, mode, id: id.to_string(), bytes })
    };
    listed.into_iter().map(read).collect()
}

async fn by_program(folder: &Path, reference: &str) -> Result<Vec<Entry>> {
    let commit = commit(folder, reference).await?;
    let (mut entries, size) = list(folder, reference, &["-l", &commit]).await?;
    tree::check_size(folder, entries.len(), 0, size)?;
    read_contents(folder, reference, &mut entries).await?;
    Ok(entries)
}

fn unreadable(folder: &Path, reference: &str, cause: &str) -> Error {
    Error::invalid(format!("git cannot read {} at {reference}: {cause}", files::shown(folder)))
        .hint("run `git fetch`, or `git fsck`")
}

/// The files that `git ls-tree` lists, without their contents. Their total size is 0 unless `-l` is given.
pub(super) async fn list(folder: &Path, reference: &str, arguments: &[&str]) -> Result<(Vec<Entry>, u64)> {
    let listing = git_bytes(folder, &[&["ls-tree", "-r", "-z"], arguments].concat(), b"").await?;
    let listing = listing.map_err(|cause| unreadable(folder, reference, &cause))?;
    let (mut entries, mut size) = (Vec::new(), 0);
    for line in String::from_utf8_lossy(&listing).split_terminator('\0') {
        let (fields, path) = line.split_once('\t').unwrap_or_default();
        let fields: Vec<&str> = fields.split_whitespace().collect();
        let [mode, _, id, ..] = fields[..] else { return Err(unreadable(folder, reference, line)) };
        let mode = i32::from_str_radix(mode, 8).unwrap_or_default();
        size += fields.get(3).and_then(|length| length.parse::<u64>().ok()).unwrap_or(0);
        entries.push(Entry { path: path.to_owned(), mode, id: id.to_owned(), bytes: Vec::new() });
    }
    Ok((entries, size))
}

pub(super) async fn read_contents(folder: &Path, reference: &str, entries: &mut [Entry]) -> Result<()> {
    let files: Vec<&mut Entry> = entries.iter_mut().filter(|entry| entry.mode != SUBMODULE).collect();
    let ids: String = files.iter().flat_map(|entry| [entry.id.as_str(), "\n"]).collect();
    let batch = git_bytes(folder, &["cat-file", "--batch=%(objectsize)"], ids.as_bytes()).await?;
    let batch = batch.map_err(|cause| unreadable(folder, reference, &cause))?;
    let mut rest = &batch[..];
    for entry in files {
        let mut read = || {
            let mut header = String::new();
            rest.read_line(&mut header).ok()?;
            entry.bytes = vec![0; header.trim().parse().ok()?];
            rest.read_exact(&mut entry.bytes).ok()?;
            rest.read_exact(&mut [0]).ok()
        };
        read().ok_or_else(|| unreadable(folder, reference, &format!("{} is missing", entry.path)))?;
    }
    Ok(())
}
