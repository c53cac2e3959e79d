//! Makes a folder the same as a snapshot, and touches only what differs.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::{Contents, Entry, Kind, Snapshot, parent, place, platform};
use crate::{files, git};

#[derive(Debug)]
pub enum RestoreError {
    /// Something is missing from the snapshot, so no exact copy can be made. The text says what.
    Incomplete(String),
    Io(io::Error),
}

impl From<io::Error> for RestoreError {
    fn from(cause: io::Error) -> RestoreError {
        match cause.kind() {
            // A stored file was damaged, or this system cannot make an entry of that kind or owner.
            io::ErrorKind::InvalidData | io::ErrorKind::Unsupported | io::ErrorKind::PermissionDenied => {
                RestoreError::Incomplete(format!("it cannot be copied exactly ({cause})"))
            }
            _ => RestoreError::Io(cause),
        }
    }
}

/// `root` may be missing. Nothing is changed if a file's contents are missing from the snapshot.
pub fn restore(root: &Path, wanted: &Snapshot, contents: &Contents) -> Result<(), RestoreError> {
    let present = Snapshot::take(root);
    if let Some((path, reason)) = wanted.gaps.iter().chain(&present.gaps).next() {
        let separator = if path.is_empty() { "" } else { ": " };
        return Err(RestoreError::Incomplete(format!("{path}{separator}{reason}")));
    }
    if present.entries == wanted.entries {
        return Ok(());
    }
    let to_create = missing_entries(&present, wanted);
    for path in &to_create {
        check_can_create(path, wanted, contents)?;
    }

    unlock_folders(root, &present)?;
    let replaced: HashSet<&str> = to_create.iter().copied().collect();
    // In reverse, so that a folder is empty by the time that it is removed.
    for (path, entry) in present.entries.iter().rev() {
        if replaced.contains(path.as_str()) || !wanted.entries.contains_key(path) {
            let full = place(root, path);
            if entry.is_folder() { fs::remove_dir(full)? } else { fs::remove_file(full)? }
        }
    }
    let (hard_links, others): (Vec<&str>, Vec<&str>) =
        to_create.iter().partition(|path| hard_link_target(&wanted.entries[**path]).is_some());
    for path in others.into_iter().chain(hard_links) {
        create(root, path, &wanted.entries[path], contents)?;
    }
    set_metadata(root, wanted)?;
    if !to_create.is_empty() && refresh_git_indexes(root, wanted) {
        set_metadata(root, wanted)?;
    }
    Ok(())
}

/// The paths that must be made, with each folder before what it holds.
fn missing_entries<'a>(present: &Snapshot, wanted: &'a Snapshot) -> Vec<&'a str> {
    let is_there = |path: &str| match (present.entries.get(path), wanted.entries.get(path)) {
        (Some(now), Some(then)) => {
            let is_same = now.holds_same(then)
                && hard_link_target(now) == hard_link_target(then)
                && now.owner == then.owner;
            is_same || (now.is_folder() && then.is_folder())
        }
        _ => false,
    };
    let mut missing = Vec::new();
    for (path, entry) in &wanted.entries {
        if !is_there(path) || !hard_link_target(entry).is_none_or(is_there) {
            missing.push(path.as_str());
        }
    }
    missing
}

/// The path that a file is a hard link to.
fn hard_link_target(entry: &Entry) -> Option<&str> {
    if let Kind::File { same_as, .. } = &entry.kind { same_as.as_deref() } else { None }
}

fn check_can_create(path: &str, snapshot: &Snapshot, contents: &Contents) -> Result<(), RestoreError> {
    let entry = &snapshot.entries[path];
    let incomplete = |what: &str| Err(RestoreError::Incomplete(format!("{path} {what}")));
    // A snapshot can come from the store, which anyone can edit, so it must not lead out of the folder.
    let is_plain = |path: &str| path.split('/').all(|name| !["", ".", ".."].contains(&name));
    let has_folder = snapshot.entries.get(parent(path)).is_some_and(Entry::is_folder);
    let is_inside = path.is_empty() || (has_folder && is_plain(path));
    if !is_inside {
        return incomplete("is not in a folder of the workspace");
    }
    match &entry.kind {
        Kind::File { same_as: Some(first), .. } => match snapshot.entries.get(first).map(|first| &first.kind)
        {
            Some(Kind::File { same_as: None, .. }) => Ok(()),
            _ => incomplete("is a hard link to a missing file"),
        },
        Kind::File { .. } if !contents.has(path, entry) => {
            incomplete("was not kept, because it contains a key or the workspace is too large")
        }
        Kind::Device => incomplete("is a device"),
        Kind::File { .. } | Kind::Folder | Kind::Link { .. } | Kind::Pipe | Kind::Socket => Ok(()),
    }
}

/// Nothing can be added to a read-only folder, or removed from it.
fn unlock_folders(root: &Path, present: &Snapshot) -> io::Result<()> {
    for (path, entry) in &present.entries {
        if entry.is_folder() && entry.mode & 0o700 != 0o700 {
            platform::set_mode(&place(root, path), entry.mode | 0o700)?;
        }
    }
    Ok(())
}

fn create(root: &Path, path: &str, entry: &Entry, contents: &Contents) -> io::Result<()> {
    let full = place(root, path);
    match &entry.kind {
        Kind::Folder => fs::create_dir(full),
        Kind::File { same_as: Some(first), .. } => fs::hard_link(place(root, first), full),
        Kind::File { .. } => contents.copy(path, entry, &mut File::create_new(full)?),
        Kind::Link { target } => files::symlink(Path::new(&platform::decode_name(target)), &full),
        Kind::Pipe => platform::create_pipe(&full),
        Kind::Socket => platform::create_socket(&full),
        Kind::Device => Err(io::ErrorKind::Unsupported.into()),
    }
}

/// A folder's entries are set before the folder, because the folder's own mode may forbid changing them.
fn set_metadata(root: &Path, snapshot: &Snapshot) -> io::Result<()> {
    for (path, entry) in snapshot.entries.iter().rev() {
        let full = place(root, path);
        let now = fs::symlink_metadata(&full)?;
        if let Some(owner) = entry.owner
            && platform::owner(&now) != Some(owner)
        {
            platform::set_owner(&full, owner)?;
        }
        if !now.is_symlink() && platform::mode(&now) != entry.mode {
            platform::set_mode(&full, entry.mode)?;
        }
        if platform::modified(&now) != entry.modified {
            platform::set_modified(&full, entry.modified)?;
        }
    }
    Ok(())
}

/// git's index holds each file's inode number, which no copy can keep. Without this, `git diff-index`
/// would call every file changed. Returns whether there was a repository.
fn refresh_git_indexes(root: &Path, snapshot: &Snapshot) -> bool {
    let mut found = false;
    for path in snapshot.entries.keys() {
        if path == ".git" || path.ends_with("/.git") {
            found |= git::refresh_index(root, &place(root, parent(path)));
        }
    }
    found
}
