//! An exact record of a folder: each name, kind, mode and time, and a digest of each file's contents.
//!
//! A verifier runs in the agent's own folder, or in one that is restored from a snapshot. Modes, times, links,
//! git state and packages are then what the agent left, and nothing is guessed. The cost is a larger store.
//! Extended attributes are not recorded.

mod contents;
mod pair;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
mod restore;
mod scan;
#[cfg(all(test, unix))]
mod tests;

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::files;

pub use contents::{Contents, Objects};
pub use pair::{Moment, Snapshots, TurnEnd};
pub use restore::{RestoreError, restore};
pub use scan::open_file;

/// More links than this in one path are a loop.
const MAX_LINKS: usize = 40;

/// Paths are relative, with `/` between their names. The folder itself is the empty path.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// Where the folder was. Absolute links are followed against this.
    pub root: String,
    pub entries: BTreeMap<String, Entry>,
    /// Paths at and below which something may be missing from `entries`, each with the reason.
    /// A snapshot with a gap cannot be restored.
    pub gaps: BTreeMap<String, String>,
    /// What belongs with the folder and is beside it, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub siblings: BTreeMap<String, Snapshot>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub kind: Kind,
    pub mode: u32,
    /// When it was last modified, in seconds and nanoseconds since 1970.
    pub modified: (i64, u32),
    /// The ids of its user and its group, unless they are those that a new file gets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<(u32, u32)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Folder,
    File {
        size: u64,
        /// `None` if the file was too large to read.
        digest: Option<String>,
        /// An earlier path that is a hard link to the same file.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        same_as: Option<String>,
    },
    Link {
        target: String,
    },
    Pipe,
    Socket,
    Device,
}

/// Where a path leads once its links are followed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Found<'a> {
    /// With the path that has no link in it.
    Entry(&'a str, &'a Entry),
    Absent,
    /// A link on the way leads out of the folder, or is part of a loop.
    Outside,
    /// It is in a gap, for this reason.
    Unknown(&'a str),
}

impl Entry {
    pub fn is_folder(&self) -> bool {
        self.kind == Kind::Folder
    }

    pub fn is_link(&self) -> bool {
        matches!(self.kind, Kind::Link { .. })
    }

    pub fn is_executable(&self) -> bool {
        self.mode & 0o100 != 0
    }

    pub fn size(&self) -> u64 {
        if let Kind::File { size, .. } = self.kind { size } else { 0 }
    }

    /// The digest and the size of a file that was read.
    pub fn contents(&self) -> Option<(&str, u64)> {
        let Kind::File { size, digest, .. } = &self.kind else { return None };
        Some((digest.as_deref()?, *size))
    }

    /// Whether both have the same contents. Their modes are not compared.
    pub fn holds_same(&self, other: &Entry) -> bool {
        match (&self.kind, &other.kind) {
            (Kind::File { digest: Some(own), .. }, Kind::File { digest: Some(others), .. }) => own == others,
            // One of them was too large to read.
            (Kind::File { size: own, .. }, Kind::File { size: others, .. }) => {
                own == others && self.modified == other.modified
            }
            (own, others) => own == others,
        }
    }
}

impl Snapshot {
    /// A snapshot that says nothing about the folder.
    pub fn absent(reason: &str) -> Snapshot {
        Snapshot { gaps: [(String::new(), reason.to_owned())].into(), ..Snapshot::default() }
    }

    /// This one, and those of its siblings.
    pub fn with_siblings(&self) -> impl Iterator<Item = &Snapshot> {
        std::iter::once(self).chain(self.siblings.values())
    }

    /// Why something at `path` may be missing from the snapshot.
    pub fn gap_at(&self, path: &str) -> Option<&str> {
        let mut gaps = self.gaps.iter();
        gaps.find(|(gap, _)| files::below(path, gap).is_some()).map(|(_, reason)| reason.as_str())
    }

    /// Everything below a folder, by its relative path.
    pub fn within<'a>(&'a self, folder: &str) -> impl Iterator<Item = (&'a str, &'a Entry)> + use<'a> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let after = self.entries.range::<str, _>((Bound::Excluded(&*prefix), Bound::Unbounded));
        after.map_while(move |(path, entry)| Some((path.strip_prefix(&prefix)?, entry)))
    }

    /// What `path` leads to, with the path that has no link in it.
    pub fn resolve(&self, path: &str) -> Option<(&str, &Entry)> {
        if let Found::Entry(real, entry) = self.find(path) { Some((real, entry)) } else { None }
    }

    /// Follows the links in `path` as the system would have.
    pub fn find(&self, path: &str) -> Found<'_> {
        let mut remaining: Vec<&str> = path.rsplit('/').collect();
        let mut reached = String::new();
        let mut links = 0;
        while let Some(name) = remaining.pop() {
            if name.is_empty() || name == "." {
                continue;
            }
            if name == ".." {
                if reached.is_empty() {
                    return Found::Outside;
                }
                reached = parent(&reached).to_owned();
                continue;
            }
            let next = files::join(&reached, name);
            let Some(entry) = self.entries.get(&next) else { return self.missing(&next) };
            let Kind::Link { target } = &entry.kind else {
                reached = next;
                continue;
            };
            links += 1;
            let mut target = target.as_str();
            if Path::new(target).has_root() {
                let Some(inside) = files::below(target, &self.root) else { return Found::Outside };
                target = inside;
                reached.clear();
            }
            if links > MAX_LINKS {
                return Found::Outside;
            }
            remaining.extend(target.rsplit('/'));
        }
        match self.entries.get_key_value(&reached) {
            Some((path, entry)) => Found::Entry(path, entry),
            None => self.missing(&reached),
        }
    }

    fn missing(&self, path: &str) -> Found<'_> {
        self.gap_at(path).map_or(Found::Absent, Found::Unknown)
    }

    /// Where each link points, as an absolute path without `.` and `..`. Nothing need be there.
    pub fn link_targets(&self) -> impl Iterator<Item = PathBuf> {
        self.entries.iter().filter_map(|(path, entry)| {
            let Kind::Link { target } = &entry.kind else { return None };
            let mut place = PathBuf::new();
            for part in Path::new(&self.root).join(parent(path)).join(target).components() {
                if part == std::path::Component::ParentDir {
                    place.pop();
                } else {
                    place.push(part);
                }
            }
            Some(place)
        })
    }
}

/// The folder that holds `path`.
pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The place on disk of a snapshot's path.
pub fn place(root: &Path, path: &str) -> PathBuf {
    // Joining an empty path would add a slash, which makes the system follow a link at the root.
    if path.is_empty() { root.to_owned() } else { root.join(platform::decode_name(path)) }
}
