//! A trial's snapshots, and the form in which they are stored.

use std::borrow::Cow;
use std::io::{self, BufReader, BufWriter};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use super::{Kind, Snapshot};
use crate::secrets::{Mask, Secrets};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Moment {
    /// After the case's `setup`, and before the agent.
    Start,
    End,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Snapshots {
    pub start: Snapshot,
    pub end: Snapshot,
    /// The copies of skills that are still in `end`, because the agent's work depends on them.
    pub staged: Vec<String>,
    /// One for each written turn that another turn followed.
    pub turns: Vec<TurnEnd>,
}

/// What `end` and `staged` would have been, had the trial ended with this turn.
#[derive(Debug, Clone, PartialEq)]
pub struct TurnEnd {
    pub snapshot: Snapshot,
    pub staged: Vec<String>,
}

/// An agent leaves most files as they were, so the end is stored as its difference from the start.
#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    start: Cow<'a, Snapshot>,
    changed: Snapshot,
    removed: Vec<String>,
    staged: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    turns: Vec<Difference>,
}

#[derive(Serialize, Deserialize)]
struct Difference {
    changed: Snapshot,
    removed: Vec<String>,
    staged: Vec<String>,
}

impl Difference {
    fn between(start: &Snapshot, end: &Snapshot, staged: &[String]) -> Difference {
        let mut changed = end.clone();
        changed.entries.retain(|path, entry| start.entries.get(path) != Some(entry));
        let removed = start.entries.keys().filter(|path| !end.entries.contains_key(*path)).cloned().collect();
        Difference { changed, removed, staged: staged.to_vec() }
    }

    fn applied_to(self, start: &Snapshot) -> TurnEnd {
        let mut entries = start.entries.clone();
        for path in &self.removed {
            entries.remove(path);
        }
        entries.extend(self.changed.entries);
        TurnEnd { snapshot: Snapshot { entries, ..self.changed }, staged: self.staged }
    }
}

impl Snapshots {
    pub fn absent(reason: &str) -> Snapshots {
        Snapshots { start: Snapshot::absent(reason), end: Snapshot::absent(reason), ..Snapshots::default() }
    }

    pub fn at(&self, moment: Moment) -> &Snapshot {
        match moment {
            Moment::Start => &self.start,
            Moment::End => &self.end,
        }
    }

    /// The digests of all the files.
    pub fn digests(&self) -> impl Iterator<Item = &str> {
        let of_turns = self.turns.iter().map(|turn| &turn.snapshot);
        let snapshots =
            [&self.start, &self.end].into_iter().chain(of_turns).flat_map(Snapshot::with_siblings);
        let entries = snapshots.flat_map(|snapshot| snapshot.entries.values());
        entries.filter_map(|entry| Some(entry.contents()?.0))
    }

    pub fn compress(&self) -> io::Result<Vec<u8>> {
        let Snapshots { start, end, staged, turns } = self;
        let Difference { changed, removed, staged } = Difference::between(start, end, staged);
        let turns =
            turns.iter().map(|turn| Difference::between(start, &turn.snapshot, &turn.staged)).collect();
        let stored = Stored { start: Cow::Borrowed(start), changed, removed, staged, turns };
        let mut writer = BufWriter::new(GzEncoder::new(Vec::new(), Compression::fast()));
        serde_json::to_writer(&mut writer, &stored)?;
        writer.into_inner()?.finish()
    }

    pub fn decompress(bytes: &[u8]) -> io::Result<Snapshots> {
        let stored: Stored = serde_json::from_reader(BufReader::new(GzDecoder::new(bytes)))?;
        let Stored { start, changed, removed, staged, turns } = stored;
        let TurnEnd { snapshot: end, staged } = Difference { changed, removed, staged }.applied_to(&start);
        let turns = turns.into_iter().map(|turn| turn.applied_to(&start)).collect();
        Ok(Snapshots { start: start.into_owned(), end, staged, turns })
    }
}

/// With a name masked, a snapshot would no longer be exact. So it is left out.
impl Mask for Snapshots {
    fn mask(&mut self, secrets: &Secrets) -> bool {
        let mut held_key = false;
        let of_turns = self.turns.iter_mut().map(|turn| &mut turn.snapshot);
        for snapshot in [&mut self.start, &mut self.end].into_iter().chain(of_turns) {
            if snapshot.with_siblings().flat_map(names).any(|name| secrets.mask_keys(name) != name) {
                *snapshot = Snapshot::absent(
                    "a file name in the workspace contained a key, so the workspace was not stored",
                );
                held_key = true;
            }
        }
        held_key
    }
}

fn names(snapshot: &Snapshot) -> impl Iterator<Item = &str> {
    let targets = snapshot.entries.values().filter_map(|entry| {
        let Kind::Link { target } = &entry.kind else { return None };
        Some(target)
    });
    let paths = snapshot.entries.keys().chain(snapshot.gaps.keys());
    paths.chain(targets).chain([&snapshot.root]).map(String::as_str)
}
