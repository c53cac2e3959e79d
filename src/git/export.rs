//! Copies a folder out of a commit. The checkout and the index are not changed.

use std::fs;
use std::io::BufRead;
use std::path::{Path, PathBuf};

use super::program::git_bytes;
use super::refs::commit;
use super::{commit_reader, lfs};
use crate::error::{Error, Result};
use crate::{files, process, tree};

pub(super) const LINK: i32 = 0o120_000;
const EXECUTABLE: i32 = 0o100_755;
pub(super) const SUBMODULE: i32 = 0o160_000;

/// The most to ask of one `git cat-file`, whose output has a limit.
const MAX_BATCH_BYTES: u64 = process::MAX_OUTPUT as u64 / 2;

/// One file of a commit.
pub(super) struct Entry {
    pub path: String,
    pub mode: i32,
    pub id: String,
    /// This is 0 unless the listing asked for sizes.
    pub size: u64,
    pub bytes: Vec<u8>,
}

impl Entry {
    /// Whether the commit holds only a reference to its contents.
    pub fn is_absent(&self) -> bool {
        self.mode == SUBMODULE || lfs::is_pointer(&self.bytes)
    }

    /// Creates its parent folders in `to`, and returns its path there.
    pub fn create_parent_folders(&self, to: &Path) -> Result<PathBuf> {
        let target = to.join(files::confine(&self.path).unwrap_or_default());
        let parent = target.parent().unwrap_or(to);
        let mut folders_above = parent.ancestors().take_while(|above| *above != to);
        if folders_above.any(Path::is_symlink) {
            return Err(Error::writing(&target)("one of its parent folders is a symbolic link"));
        }
        fs::create_dir_all(parent).map_err(Error::writing(&target))?;
        Ok(target)
    }

    pub fn write(&self, to: &Path) -> Result<()> {
        let target = self.create_parent_folders(to)?;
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
    let mut entries = match commit_reader::read(folder, reference) {
        Some(entries) => entries,
        None => read_with_program(folder, reference).await?,
    };
    let at = format!("{} at {reference}", files::shown(folder));
    if is_pack && !entries.iter().any(|entry| entry.path == "SKILL.md") {
        return Err(Error::invalid(format!("there is no pack {at}"))
            .hint("name a commit, branch or tag that has a SKILL.md in this folder"));
    }
    // Links come last, so that nothing is written through one.
    entries.sort_by_key(|entry| entry.mode == LINK);
    for entry in entries {
        let path = &entry.path;
        if is_pack && entry.is_absent() && files::below(path, "evals").is_none() {
            return Err(Error::invalid(format!(
                "{path} in {at} is a submodule or is in Git LFS, so its contents are not in the commit"
            ))
            .hint("run `skillgate check` on each version, then compare the two runs with --run")
            .ui_hint("run each version, then compare the two runs under “Stored runs”"));
        }
        entry.write(to)?;
    }
    Ok(())
}

/// For a repository that git2 cannot read. If nothing can read it, the program also explains why.
async fn read_with_program(folder: &Path, reference: &str) -> Result<Vec<Entry>> {
    let commit = commit(folder, reference).await?;
    let mut entries = list(folder, reference, &["-l", &commit]).await?;
    let total_size = entries.iter().map(|entry| entry.size).sum();
    tree::check_size(folder, entries.len(), 0, total_size)?;
    read_contents(folder, reference, &mut entries).await?;
    Ok(entries)
}

fn unreadable(folder: &Path, reference: &str, cause: &str) -> Error {
    Error::invalid(format!("git cannot read {} at {reference}: {cause}", files::shown(folder)))
        .hint("run `git fetch` to download missing files, or `git fsck` to look for damage")
}

/// The files that `git ls-tree` lists, without their contents. They have sizes only if `-l` is given.
pub(super) async fn list(folder: &Path, reference: &str, arguments: &[&str]) -> Result<Vec<Entry>> {
    let listing = git_bytes(folder, &[&["ls-tree", "-r", "-z"], arguments].concat(), b"").await?;
    let listing = listing.map_err(|cause| unreadable(folder, reference, &cause))?;
    let listing = String::from_utf8_lossy(&listing);
    let parse = |line| parse_entry(line).ok_or_else(|| unreadable(folder, reference, line));
    listing.split_terminator('\0').map(parse).collect()
}

/// A line has the form `MODE TYPE ID [SIZE]`, then a tab and the path.
fn parse_entry(line: &str) -> Option<Entry> {
    let (fields, path) = line.split_once('\t')?;
    let fields: Vec<&str> = fields.split_whitespace().collect();
    let [mode, _, id, ..] = fields[..] else { return None };
    Some(Entry {
        path: path.to_owned(),
        mode: i32::from_str_radix(mode, 8).unwrap_or_default(),
        id: id.to_owned(),
        size: fields.get(3).and_then(|size| size.parse().ok()).unwrap_or(0),
        bytes: Vec::new(),
    })
}

pub(super) async fn read_contents(folder: &Path, reference: &str, entries: &mut [Entry]) -> Result<()> {
    let mut batch = Vec::new();
    let mut batch_size = 0;
    for entry in entries.iter_mut().filter(|entry| entry.mode != SUBMODULE) {
        if batch_size + entry.size > MAX_BATCH_BYTES {
            read_batch(folder, reference, std::mem::take(&mut batch)).await?;
            batch_size = 0;
        }
        batch_size += entry.size;
        batch.push(entry);
    }
    read_batch(folder, reference, batch).await
}

async fn read_batch(folder: &Path, reference: &str, entries: Vec<&mut Entry>) -> Result<()> {
    let ids: String = entries.iter().flat_map(|entry| [entry.id.as_str(), "\n"]).collect();
    let output = git_bytes(folder, &["cat-file", "--batch=%(objectsize)"], ids.as_bytes()).await?;
    let output = output.map_err(|cause| unreadable(folder, reference, &cause))?;
    let mut rest = &output[..];
    for entry in entries {
        let Some(bytes) = next_object(&mut rest) else {
            return Err(unreadable(folder, reference, &format!("{} is missing", entry.path)));
        };
        entry.bytes = bytes.to_vec();
    }
    Ok(())
}

/// Each object is a line with its size, then its bytes, then a line break.
fn next_object<'a>(output: &mut &'a [u8]) -> Option<&'a [u8]> {
    let mut header = String::new();
    output.read_line(&mut header).ok()?;
    let (bytes, rest) = output.split_at_checked(header.trim().parse().ok()?)?;
    *output = rest.strip_prefix(b"\n")?;
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listed_file_has_its_mode_size_and_whole_path() {
        for (line, expected) in [
            ("100755 blob 1f2e      12\ta b\tc.sh", Some((EXECUTABLE, 12, "a b\tc.sh"))),
            ("120000 blob 1f2e\tlink", Some((LINK, 0, "link"))),
            ("160000 commit 1f2e       -\tvendor", Some((SUBMODULE, 0, "vendor"))),
            ("100644 blob\ta", None),
        ] {
            let entry = parse_entry(line);
            assert_eq!(entry.as_ref().map(|entry| (entry.mode, entry.size, &*entry.path)), expected);
        }
    }

    #[test]
    fn objects_are_read_until_one_is_missing() {
        let mut output = &b"3\na\nb\n0\n\n1f2e missing\n"[..];
        assert_eq!(next_object(&mut output), Some(&b"a\nb"[..]));
        assert_eq!(next_object(&mut output), Some(&b""[..]));
        assert_eq!(next_object(&mut output), None);
        assert_eq!(next_object(&mut &b"9\nshort\n"[..]), None);
    }
}
