//! The files that a glob matches in a snapshot.

use std::collections::BTreeSet;

use crate::pack::Glob;
use crate::snapshot::{Found, Moment, Snapshot};
use crate::workspace::{Origin, TrialFiles};
use crate::{files, ignored};

/// Links to folders can multiply the paths of a workspace without end.
const MAX_LINKED_PATHS: usize = 300_000;

#[derive(Default)]
pub struct Listing {
    pub paths: BTreeSet<String>,
    /// The matches among installed packages, if the glob does not name their folder.
    pub installed: BTreeSet<String>,
    /// Why the list may be incomplete.
    pub gap: Option<String>,
}

/// Whether a path counts for a glob.
enum Scope {
    Inside,
    Installed,
    Outside,
}

impl Listing {
    /// Lists files, links and pipes, but no folders. A file behind a link to a folder is listed under both
    /// paths.
    pub fn of(files: &TrialFiles, moment: Moment, glob: &Glob) -> Listing {
        let snapshot = files.snapshots.at(moment);
        let mut listing = Listing { gap: gap(files, snapshot, glob), ..Listing::default() };
        let mut links = vec![fixed_start(glob)];
        for (path, entry) in &snapshot.entries {
            if entry.is_folder() {
                continue;
            }
            listing.add(files, glob, path);
            if entry.is_link() && matches!(scope(files, glob, path), Scope::Inside) {
                links.push(path);
            }
        }
        let mut linked = links.into_iter().flat_map(|link| behind(snapshot, link));
        for path in linked.by_ref().take(MAX_LINKED_PATHS) {
            listing.add(files, glob, &path);
        }
        if linked.next().is_some() {
            listing.gap = Some("links in the workspace lead to more than 300,000 files".to_owned());
        }
        listing
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.installed.is_empty() && self.gap.is_none()
    }

    fn add(&mut self, files: &TrialFiles, glob: &Glob, path: &str) {
        if !glob.matches(path) {
            return;
        }
        match scope(files, glob, path) {
            Scope::Inside => {
                self.paths.insert(path.to_owned());
            }
            Scope::Installed => {
                self.installed.insert(path.to_owned());
            }
            Scope::Outside => {}
        }
    }
}

/// The files that `link` leads to, as paths that start with `link`.
fn behind<'a>(snapshot: &'a Snapshot, link: &'a str) -> impl Iterator<Item = String> {
    let target = snapshot.resolve(link).filter(|(real, _)| *real != link);
    target.into_iter().flat_map(move |(real, entry)| {
        let all = [("", entry)].into_iter().chain(snapshot.within(real));
        all.filter(|(_, entry)| !entry.is_folder()).map(move |(rest, _)| files::join(link, rest))
    })
}

/// Files that tools create, such as caches, count only for a glob that names them.
fn scope(files: &TrialFiles, glob: &Glob, path: &str) -> Scope {
    let is_named = match files.origin(path) {
        Origin::Work => true,
        Origin::StagedSkill => false,
        Origin::Repository => files::below(&glob.text, ".git").is_some(),
        Origin::Cache => names_cache(glob),
        Origin::Installed(folder) => {
            let name = folder.rsplit('/').next().unwrap_or(folder);
            if !glob.text.contains(name) {
                return Scope::Installed;
            }
            true
        }
    };
    if is_named { Scope::Inside } else { Scope::Outside }
}

fn names_cache(glob: &Glob) -> bool {
    let mut names = glob.text.split(['/', '{', ',', '}', '*']);
    names.any(|name| ignored::is_cache(name) || name == ".pyc")
}

/// The part of a glob before the first name with a pattern in it.
fn fixed_start(glob: &Glob) -> &str {
    match glob.text.find(['*', '?', '[', '{']) {
        None => &glob.text,
        Some(at) => crate::snapshot::parent(&glob.text[..at]),
    }
}

fn gap(files: &TrialFiles, snapshot: &Snapshot, glob: &Glob) -> Option<String> {
    if files.is_rebuilt && names_cache(glob) {
        return Some("an older skillgate did not record caches".to_owned());
    }
    let start = fixed_start(glob);
    if let Found::Unknown(reason) = snapshot.find(start) {
        return Some(reason.to_owned());
    }
    for (gap, reason) in &snapshot.gaps {
        let overlaps = files::below(start, gap).is_some() || files::below(gap, start).is_some();
        if overlaps && matches!(scope(files, glob, &format!("{gap}/")), Scope::Inside) {
            return Some(reason.clone());
        }
    }
    None
}
