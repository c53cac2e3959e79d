//! The contents of a snapshot's files, kept once under their digest.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Entry, place, scan};
use crate::files::{self, Access};
use crate::tree::{Blob, Tree};

/// A folder of files, each named by the digest of what it holds.
#[derive(Debug, Clone)]
pub struct Objects {
    folder: PathBuf,
}

impl Objects {
    /// The folder is made when something is first added.
    pub fn at(folder: PathBuf) -> Objects {
        Objects { folder }
    }

    /// `None` if the text is not a digest. Digests come from the store, which anyone can edit.
    fn path(&self, digest: &str) -> Option<PathBuf> {
        let is_digest = digest.len() == 64 && digest.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_digest.then(|| self.folder.join(digest))
    }

    /// A power cut can leave a file short, so its size is compared too.
    pub fn has(&self, digest: &str, size: u64) -> bool {
        let metadata = self.path(digest).and_then(|path| path.symlink_metadata().ok());
        metadata.is_some_and(|metadata| metadata.is_file() && metadata.len() == size)
    }

    pub fn read(&self, digest: &str) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        copy_checked(&self.path(digest)?, digest, &mut bytes).ok()?;
        Some(bytes)
    }

    /// Copies in a file of the folder at `root`.
    pub fn add(&self, root: &Path, path: &str, digest: &str) -> io::Result<()> {
        let source = place(root, path);
        if !self.folder.is_dir() {
            files::create_folder(&self.folder, Access::OwnerOnly)?;
        }
        let mut copy = tempfile::NamedTempFile::new_in(&self.folder)?;
        copy_checked(&source, digest, &mut copy)?;
        copy.persist(self.path(digest).ok_or(io::ErrorKind::InvalidInput)?)?;
        Ok(())
    }

    /// The files whose digest is not among `wanted`. Half-written ones are among them.
    pub fn unwanted(&self, wanted: &HashSet<String>) -> Vec<PathBuf> {
        // A repository could bring a link here, and we must not remove the files behind it.
        if self.folder.is_symlink() {
            return Vec::new();
        }
        let mut unwanted = Vec::new();
        for entry in files::entries(&self.folder) {
            if !wanted.contains(&*entry.file_name().to_string_lossy()) {
                unwanted.push(entry.path());
            }
        }
        unwanted
    }
}

/// All the places where the contents of a snapshot's files may be found.
#[derive(Debug, Clone, Default)]
pub struct Contents {
    /// Files of the pack, by their paths in the snapshot. They need no second copy.
    pub given: Tree,
    pub objects: Vec<Objects>,
    /// By digest.
    pub in_memory: HashMap<String, Vec<u8>>,
}

impl Contents {
    fn given(&self, path: &str, digest: &str) -> Option<&Arc<Blob>> {
        self.given.get(path).filter(|blob| blob.digest() == Ok(digest))
    }

    fn is_given(&self, path: &str, digest: &str) -> bool {
        self.given(path, digest).is_some()
    }

    pub fn has(&self, path: &str, entry: &Entry) -> bool {
        let Some((digest, size)) = entry.contents() else { return false };
        size == 0
            || self.is_given(path, digest)
            || self.in_memory.contains_key(digest)
            || self.objects.iter().any(|objects| objects.has(digest, size))
    }

    /// Writes a file's contents to `to`. It is an error if they are not here, or are not what the entry says.
    pub fn copy(&self, path: &str, entry: &Entry, to: &mut dyn Write) -> io::Result<()> {
        let (digest, size) = entry.contents().ok_or(io::ErrorKind::NotFound)?;
        if size == 0 {
            return Ok(());
        }
        if let Some(blob) = self.given(path, digest) {
            return blob.copy(to, Path::new(path)).map_err(|error| io::Error::other(error.message));
        }
        if let Some(bytes) = self.in_memory.get(digest) {
            return to.write_all(bytes);
        }
        let holder = self.objects.iter().find(|objects| objects.has(digest, size));
        let source = holder.and_then(|objects| objects.path(digest)).ok_or(io::ErrorKind::NotFound)?;
        copy_checked(&source, digest, to)
    }

    /// A file's contents, from here or else from the folder at `root` if the file there is still the same.
    pub fn read(&self, root: &Path, path: &str, entry: &Entry) -> Option<Vec<u8>> {
        let (digest, size) = entry.contents()?;
        let mut bytes = Vec::with_capacity(usize::try_from(size).ok()?);
        if self.copy(path, entry, &mut bytes).is_ok() {
            return Some(bytes);
        }
        bytes.clear();
        let file = scan::open_file(&place(root, path)).ok()?;
        copy_and_compare(file.take(size + 1), digest, &mut bytes).ok()?;
        Some(bytes)
    }
}

fn copy_checked(source: &Path, digest: &str, to: impl Write) -> io::Result<()> {
    let file: File = scan::open_file(source)?;
    copy_and_compare(file, digest, to)
}

fn copy_and_compare(from: impl Read, digest: &str, to: impl Write) -> io::Result<()> {
    if files::copy_with_digest(from, to)? == digest {
        Ok(())
    } else {
        Err(io::Error::new(io::ErrorKind::InvalidData, "its contents have changed"))
    }
}
