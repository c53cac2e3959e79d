//! Takes a snapshot. An agent wrote the folder, so nothing in it is trusted to be a plain file.

use std::collections::{HashMap, VecDeque};
use std::fs::{self, File, Metadata};
use std::io;
use std::path::Path;

use super::{Entry, Kind, Snapshot, place, platform};
use crate::files;

const MAX_ENTRIES: usize = 300_000;
/// A sparse file can claim terabytes, which would take hours to read.
const MAX_FILE_READ: u64 = 1 << 30;
const MAX_TOTAL_READ: u64 = 4 << 30;

struct Scan<'a> {
    root: &'a Path,
    snapshot: Snapshot,
    /// The user and the group that a new file gets here.
    usual_owner: Option<(u32, u32)>,
    /// The first path and the digest of each file that has several names.
    hard_links: HashMap<(u64, u64), (String, Option<String>)>,
    bytes_read: u64,
    /// What was made readable for the scan, with the mode that it had.
    changed_modes: Vec<(String, u32)>,
}

impl Snapshot {
    /// No link is followed, not even at `root`. What cannot be read becomes a gap.
    pub fn take(root: &Path) -> Snapshot {
        let mut scan = Scan {
            root,
            snapshot: Snapshot { root: platform::encode_name(root.as_os_str()), ..Snapshot::default() },
            usual_owner: platform::usual_owner(root),
            hard_links: HashMap::new(),
            bytes_read: 0,
            changed_modes: Vec::new(),
        };
        scan.walk();
        for (path, mode) in scan.changed_modes.iter().rev() {
            let _ = files::set_mode(&place(root, path), *mode);
        }
        scan.snapshot
    }
}

impl Scan<'_> {
    /// Level by level, so that the files near the top are there even if the limit is reached.
    fn walk(&mut self) {
        let mut waiting = VecDeque::from([String::new()]);
        while let Some(path) = waiting.pop_front() {
            match self.add(&path) {
                Ok(children) => waiting.extend(children),
                // An agent can remove its own workspace.
                Err(cause) if path.is_empty() && cause.kind() == io::ErrorKind::NotFound => {}
                Err(cause) => {
                    self.snapshot.gaps.insert(path, format!("it cannot be read ({cause})"));
                }
            }
            if self.snapshot.entries.len() + waiting.len() > MAX_ENTRIES {
                let reason = "the workspace is over the limit of 300,000 files and folders";
                self.snapshot.gaps.insert(String::new(), reason.to_owned());
                return;
            }
        }
    }

    /// Records one entry, and returns the paths in it if it is a folder.
    fn add(&mut self, path: &str) -> io::Result<Vec<String>> {
        let full = place(self.root, path);
        let metadata = fs::symlink_metadata(&full)?;
        let mut children = Vec::new();
        let kind = if metadata.is_dir() {
            self.make_readable(path, &metadata);
            for child in fs::read_dir(&full)?.take(MAX_ENTRIES) {
                children.push(files::join(path, &platform::encode_name(&child?.file_name())));
            }
            children.sort();
            Kind::Folder
        } else if metadata.is_symlink() {
            Kind::Link { target: platform::encode_name(fs::read_link(&full)?.as_os_str()) }
        } else if metadata.is_file() {
            self.file(path, &metadata)?
        } else {
            platform::special_kind(&metadata)
        };
        let owner = platform::owner(&metadata);
        let entry = Entry {
            kind,
            mode: platform::mode(&metadata),
            modified: platform::modified(&metadata),
            owner: if owner == self.usual_owner { None } else { owner },
        };
        self.snapshot.entries.insert(path.to_owned(), entry);
        Ok(children)
    }

    fn file(&mut self, path: &str, metadata: &Metadata) -> io::Result<Kind> {
        let size = metadata.len();
        let shared_id = platform::hard_link_id(metadata);
        if let Some((first, digest)) = shared_id.and_then(|id| self.hard_links.get(&id)) {
            return Ok(Kind::File { size, digest: digest.clone(), same_as: Some(first.clone()) });
        }
        let mut digest = None;
        if size <= MAX_FILE_READ && self.bytes_read + size <= MAX_TOTAL_READ {
            self.bytes_read += size;
            let file = open_file(&place(self.root, path))?;
            digest = Some(files::copy_with_digest(file, io::sink())?);
        }
        if let Some(id) = shared_id {
            self.hard_links.insert(id, (path.to_owned(), digest.clone()));
        }
        Ok(Kind::File { size, digest, same_as: None })
    }

    /// An agent can remove its own permission to read a folder, and we run as the same user.
    fn make_readable(&mut self, path: &str, metadata: &Metadata) {
        let mode = platform::mode(metadata);
        if mode & 0o500 != 0o500 && files::set_mode(&place(self.root, path), mode | 0o500).is_ok() {
            self.changed_modes.push((path.to_owned(), mode));
        }
    }
}

/// Opens a regular file, even one that its owner may not read. Opening a pipe would wait for ever.
pub fn open_file(path: &Path) -> io::Result<File> {
    let metadata = fs::symlink_metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mode = platform::mode(&metadata);
    if mode & 0o400 != 0 {
        return File::open(path);
    }
    files::set_mode(path, mode | 0o400)?;
    let file = File::open(path);
    files::set_mode(path, mode)?;
    file
}
