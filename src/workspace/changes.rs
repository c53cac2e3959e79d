//! What differs between two snapshots, and where each file came from.

use std::collections::BTreeMap;

use super::TrialFiles;
use crate::files;
use crate::ignored::{self, Ignored};
use crate::record::Change;
use crate::snapshot::{Entry, Found, Snapshot};

/// Where a file in a workspace came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin<'a> {
    /// It is a fixture, or someone's work.
    Work,
    /// It came with the packages or the cloned repository in this folder.
    Installed(&'a str),
    Cache,
    /// It is in the workspace's own `.git`.
    Repository,
    StagedSkill,
}

impl TrialFiles {
    pub fn origin<'a>(&self, path: &'a str) -> Origin<'a> {
        if self.snapshots.staged.iter().any(|skill| files::below(path, skill).is_some()) {
            return Origin::StagedSkill;
        }
        if files::below(path, ".git").is_some() {
            return Origin::Repository;
        }
        if ignored::is_cache(path) {
            return Origin::Cache;
        }
        for (folder, kind) in Ignored::along(path) {
            let is_installed = matches!(kind, Ignored::Packages | Ignored::VersionControl);
            if is_installed && folder != path && self.contents.given.within(folder).next().is_none() {
                return Origin::Installed(folder);
            }
        }
        Origin::Work
    }

    /// The files that the agent changed, without caches, `.git` and the staged skills.
    pub fn changes(&self) -> impl Iterator<Item = (&str, Change)> {
        self.changes_between(&self.snapshots.start, &self.snapshots.end)
    }

    pub(super) fn changes_between<'a>(
        &'a self,
        old: &'a Snapshot,
        new: &'a Snapshot,
    ) -> impl Iterator<Item = (&'a str, Change)> {
        let only_old = old.entries.keys().filter(|path| !new.entries.contains_key(*path));
        new.entries.keys().chain(only_old).filter_map(move |path| {
            let change = difference(old.entries.get(path), new.entries.get(path))?;
            let is_known = match change {
                Change::Created => old.gap_at(path).is_none(),
                Change::Deleted => new.gap_at(path).is_none(),
                Change::Modified | Change::Answer => true,
            };
            let counts = matches!(self.origin(path), Origin::Work | Origin::Installed(_));
            (is_known && counts).then_some((path.as_str(), change))
        })
    }

    /// The changes in order, with one entry for each folder of packages.
    pub fn summarise<'a>(&self, changes: impl Iterator<Item = (&'a str, Change)>) -> Vec<(&'a str, Change)> {
        let mut summary = BTreeMap::new();
        for (path, change) in changes {
            let shown = if let Origin::Installed(folder) = self.origin(path) { folder } else { path };
            if summary.get(shown).is_some_and(|earlier| *earlier != change) {
                summary.insert(shown, Change::Modified);
            } else {
                summary.insert(shown, change);
            }
        }
        summary.into_iter().collect()
    }

    /// How the agent changed what is found at `path`, whether by a link or by the file behind it.
    pub fn change_at(&self, path: &str) -> Option<Change> {
        let (start, end) = (&self.snapshots.start, &self.snapshots.end);
        if [start, end].iter().any(|snapshot| matches!(snapshot.find(path), Found::Unknown(_))) {
            return None;
        }
        let [old, new] = [start, end].map(|snapshot| snapshot.resolve(path).map(|(_, entry)| entry));
        difference(old, new).or_else(|| difference(start.entries.get(path), end.entries.get(path)))
    }
}

/// Folders are ignored, and so is a file's time.
fn difference(old: Option<&Entry>, new: Option<&Entry>) -> Option<Change> {
    match [old, new].map(|entry| entry.filter(|entry| !entry.is_folder())) {
        [None, None] => None,
        [None, Some(_)] => Some(Change::Created),
        [Some(_), None] => Some(Change::Deleted),
        [Some(old), Some(new)] => (!old.holds_same(new) || old.mode != new.mode).then_some(Change::Modified),
    }
}
