//! A set of files with pinned contents.
//!
//! A file's digest is fixed the first time it is read. Later reads get the same bytes or an error,
//! so what is staged, graded and deployed is always what the digest names, even if the user edits
//! the pack during a run.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use serde::{Serialize, Serializer};
use walkdir::WalkDir;

use crate::error::{Error, Result};
use crate::files;

const MAX_FILES: usize = 50_000;
pub const MAX_BYTES: u64 = 1 << 30;
/// The first small files of a tree stay in memory once read; the rest are read again when needed.
const MAX_HELD_FILE: u64 = 256 << 10;
const MAX_HELD_TREE: u64 = 4 << 20;

#[derive(Debug)]
pub struct Blob {
    /// Where the bytes are, with links resolved.
    pub path: PathBuf,
    pub size: u64,
    pub executable: bool,
    keep_in_memory: bool,
    pinned: OnceLock<Pinned>,
}

#[derive(Debug)]
struct Pinned {
    digest: String,
    bytes: Option<Vec<u8>>,
}

impl Blob {
    /// One file, on its own.
    pub fn at(file: &Path) -> Result<Arc<Blob>> {
        let path = files::real(file).map_err(Error::reading(file))?;
        let metadata = fs::metadata(&path).map_err(Error::reading(file))?;
        if !metadata.is_file() {
            return Err(Error::reading(file)("it is not a file"));
        }
        Ok(Blob::on_disk(path, &metadata, metadata.len() <= MAX_HELD_FILE))
    }

    fn on_disk(path: PathBuf, metadata: &fs::Metadata, keep_in_memory: bool) -> Arc<Blob> {
        let (size, executable) = (metadata.len(), files::is_executable(metadata));
        Arc::new(Blob { path, size, executable, keep_in_memory, pinned: OnceLock::new() })
    }

    /// This file with other contents.
    pub fn with(&self, bytes: Vec<u8>) -> Arc<Blob> {
        Blob::held(self.path.clone(), bytes, self.executable)
    }

    /// A file that is not at `path` yet, or not with these contents.
    pub fn held(path: PathBuf, bytes: Vec<u8>, executable: bool) -> Arc<Blob> {
        let size = bytes.len() as u64;
        let pinned = OnceLock::from(Pinned { digest: files::digest(&bytes), bytes: Some(bytes) });
        Arc::new(Blob { path, size, executable, keep_in_memory: true, pinned })
    }

    /// A file that exists only in memory.
    pub fn of(bytes: Vec<u8>) -> Arc<Blob> {
        Blob::held(PathBuf::new(), bytes, false)
    }

    fn pin(&self) -> Result<&Pinned> {
        if let Some(pinned) = self.pinned.get() {
            return Ok(pinned);
        }
        let pinned = if self.keep_in_memory {
            fs::read(&self.path).map(|bytes| Pinned { digest: files::digest(&bytes), bytes: Some(bytes) })
        } else {
            File::open(&self.path)
                .and_then(|file| files::copy_with_digest(file, io::sink()))
                .map(|digest| Pinned { digest, bytes: None })
        };
        let pinned = pinned.map_err(Error::reading(&self.path))?;
        Ok(self.pinned.get_or_init(|| pinned))
    }

    pub fn digest(&self) -> Result<&str> {
        Ok(&self.pin()?.digest)
    }

    fn was_edited_since(&self, time: SystemTime) -> bool {
        if let Ok(metadata) = fs::metadata(&self.path)
            && !metadata.modified().is_ok_and(|written| written >= time)
        {
            return false;
        }
        let Ok(pinned) = self.digest() else { return false };
        let Ok(current) = Blob::at(&self.path) else { return true };
        current.digest() != Ok(pinned)
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy(&mut bytes, &self.path)?;
        Ok(bytes)
    }

    /// `target` names `to` in an error.
    pub fn copy(&self, mut to: impl Write, target: &Path) -> Result<()> {
        let pinned = self.pin()?;
        if let Some(bytes) = &pinned.bytes {
            return to.write_all(bytes).map_err(Error::writing(target));
        }
        let from = File::open(&self.path).map_err(Error::reading(&self.path))?;
        if files::copy_with_digest(from, to).map_err(Error::writing(target))? != pinned.digest {
            let message = format!("{} changed while skillgate was using it", files::shown(&self.path));
            return Err(Error::invalid(message).hint("run the command again"));
        }
        Ok(())
    }
}

/// Files by their confined paths.
#[derive(Debug, Clone, Default)]
pub struct Tree {
    files: Arc<BTreeMap<String, Arc<Blob>>>,
    /// Each trial asks for it, so it is computed only once.
    digest: OnceLock<String>,
}

impl Tree {
    /// Lists the files under `root` whose paths, and whose folders' paths, pass `wanted`.
    /// Links are followed inside `root`. Those that lead out of it or nowhere are returned separately.
    pub fn read(root: &Path, wanted: impl Fn(&str) -> bool) -> Result<(Tree, Vec<String>)> {
        Tree::read_real(&files::real(root).map_err(Error::reading(root))?, wanted)
    }

    /// Like [`Tree::read`], where the links in `root` itself are already resolved.
    pub fn read_real(root: &Path, wanted: impl Fn(&str) -> bool) -> Result<(Tree, Vec<String>)> {
        Tree::walk(root, &wanted, false)
    }

    /// Following links doubles the system calls, and most packs have none. So the walk starts without it, and
    /// starts again when it finds the first link.
    fn walk(root: &Path, wanted: &dyn Fn(&str) -> bool, has_links: bool) -> Result<(Tree, Vec<String>)> {
        let (mut tree, mut external_links, mut folders, mut bytes) = (Tree::default(), Vec::new(), 0, 0);
        let mut walk = WalkDir::new(root).min_depth(1).follow_links(has_links).into_iter();
        while let Some(entry) = walk.next() {
            let entry = match entry {
                Ok(entry) if entry.path_is_symlink() && !has_links => return Tree::walk(root, wanted, true),
                Ok(entry) => entry,
                Err(cause) => {
                    let path = cause.path().unwrap_or(root);
                    let name = files::relative(path, root).unwrap_or_default();
                    match (wanted(&name), path.is_symlink()) {
                        (false, _) => {}
                        (true, true) => external_links.push(name),
                        (true, false) => return Err(Error::reading(path)(&cause)),
                    }
                    continue;
                }
            };
            let name = files::relative(entry.path(), root).unwrap_or_default();
            let path = if has_links { files::real(entry.path()) } else { Ok(entry.path().to_owned()) };
            let path = path.map_err(Error::reading(entry.path()))?;
            let is_external = || has_links && !files::relative(&path, root).as_deref().is_some_and(wanted);
            if !wanted(&name) || is_external() {
                if wanted(&name) {
                    external_links.push(name);
                }
                if entry.file_type().is_dir() {
                    walk.skip_current_dir();
                }
            } else if entry.file_type().is_file() {
                let metadata = fs::metadata(&path).map_err(Error::reading(&path))?;
                bytes += metadata.len();
                let keep_in_memory = metadata.len() <= MAX_HELD_FILE && bytes <= MAX_HELD_TREE;
                tree.insert(name, Blob::on_disk(path, &metadata, keep_in_memory));
            } else {
                // Links between folders can multiply them without adding a file.
                folders += 1;
            }
            check_size(root, tree.files.len(), folders, bytes)?;
        }
        Ok((tree, external_links))
    }

    pub fn insert(&mut self, path: String, blob: Arc<Blob>) -> Option<Arc<Blob>> {
        self.digest.take();
        Arc::make_mut(&mut self.files).insert(path, blob)
    }

    pub fn get(&self, path: &str) -> Option<&Arc<Blob>> {
        self.files.get(path)
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Whether a file at `path` would be a folder too, or would be below a file.
    pub fn clashes_with(&self, path: &str) -> bool {
        let mut above = path.match_indices('/').map(|(end, _)| &path[..end]);
        above.any(|folder| self.get(folder).is_some()) || self.within(path).next().is_some()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Arc<Blob>)> {
        self.files.iter().map(|(path, blob)| (path.as_str(), blob))
    }

    /// The files in `folder`, by their paths from it.
    pub fn within<'a>(&'a self, folder: &str) -> impl Iterator<Item = (&'a str, &'a Arc<Blob>)> + use<'a> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let from_prefix = self.files.range(prefix.clone()..);
        from_prefix.map_while(move |(path, blob)| Some((path.strip_prefix(&prefix)?, blob)))
    }

    pub fn filter(&self, keep: impl Fn(&str, &Blob) -> bool) -> Tree {
        let kept = self.files.iter().filter(|(path, blob)| keep(path, blob));
        let files = kept.map(|(path, blob)| (path.clone(), Arc::clone(blob))).collect();
        Tree { files: Arc::new(files), digest: OnceLock::new() }
    }

    pub fn manifest(&self) -> Result<Manifest> {
        let mut manifest = Manifest::new();
        for (path, blob) in self.iter() {
            let suffix = if blob.executable { EXECUTABLE } else { "" };
            manifest.insert(path.to_owned(), format!("{}{suffix}", blob.digest()?));
        }
        Ok(manifest)
    }

    pub fn digest(&self) -> Result<String> {
        if let Some(digest) = self.digest.get() {
            return Ok(digest.clone());
        }
        let digest = files::digest_of(&self.manifest()?)?;
        Ok(self.digest.get_or_init(|| digest).clone())
    }

    /// The files that are gone, or that were written after about `time` and differ from what was pinned.
    pub fn edited_since(&self, time: SystemTime) -> impl Iterator<Item = &str> {
        // Some file systems round their times down.
        let time = time - Duration::from_secs(2);
        self.iter().filter(move |(_, blob)| blob.was_edited_since(time)).map(|(path, _)| path)
    }

    pub fn write_to(&self, folder: &Path) -> Result<()> {
        for (path, blob) in self.iter() {
            let target = folder.join(path);
            let file =
                fs::create_dir_all(target.parent().unwrap_or(folder)).and_then(|()| File::create(&target));
            blob.copy(file.map_err(Error::writing(&target))?, &target)?;
            if blob.executable {
                files::set_mode(&target, 0o755).map_err(Error::writing(&target))?;
            }
        }
        Ok(())
    }
}

/// A tree is serialized as its digest, so that a value that holds a tree can be hashed whole.
impl Serialize for Tree {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.digest().map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

/// Refuses a pack that is over the limits.
pub fn check_size(root: &Path, count: usize, folders: usize, bytes: u64) -> Result<()> {
    let limits = [
        (bytes > MAX_BYTES, "1 GiB"),
        (count > MAX_FILES, "50,000 files"),
        (folders > MAX_FILES, "50,000 folders"),
    ];
    let Some((_, limit)) = limits.iter().find(|(is_over, _)| *is_over) else { return Ok(()) };
    let message = format!("{} is over the pack limit of {limit}", files::shown(root));
    Err(Error::invalid(message).hint("move the files that the skill does not need out of its folder"))
}

/// Each file's digest, followed by ` x` if it is executable.
pub type Manifest = BTreeMap<String, String>;
const EXECUTABLE: &str = " x";

/// The digest in an entry of a manifest.
pub fn content_digest(entry: &str) -> &str {
    entry.strip_suffix(EXECUTABLE).unwrap_or(entry)
}

/// The paths of the executable files.
pub fn executables(manifest: &Manifest) -> Vec<String> {
    manifest.iter().filter(|(_, entry)| entry.ends_with(EXECUTABLE)).map(|(path, _)| path.clone()).collect()
}

/// What was added, edited and removed between two manifests, as "SKILL.md edited".
pub fn changes(old: &Manifest, new: &Manifest) -> Vec<String> {
    let touched = new.iter().filter_map(|(path, digest)| match old.get(path) {
        None => Some(format!("{path} added")),
        Some(was) => (was != digest).then(|| format!("{path} edited")),
    });
    let removed = old.keys().filter(|path| !new.contains_key(*path));
    touched.chain(removed.map(|path| format!("{path} removed"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_clashes_with_a_folder_or_with_a_file_above_it() {
        let mut tree = Tree::default();
        tree.insert("a/b.txt".to_owned(), Blob::of(Vec::new()));
        for (path, clashes) in
            [("a", true), ("a/b.txt/c", true), ("a/b.txt", false), ("a/b", false), ("ab", false)]
        {
            assert_eq!(tree.clashes_with(path), clashes, "{path}");
        }
    }

    #[test]
    fn a_file_that_becomes_executable_counts_as_edited() {
        let manifest =
            |files: [(&str, &str); 3]| files.map(|(path, entry)| (path.into(), entry.into())).into();
        let old = manifest([("gone", "1"), ("run.sh", "2"), ("same", "3")]);
        let new = manifest([("new", "1"), ("run.sh", "2 x"), ("same", "3")]);
        assert_eq!(changes(&old, &new), ["new added", "run.sh edited", "gone removed"]);
        assert_eq!(executables(&new), ["run.sh"]);
    }
}
