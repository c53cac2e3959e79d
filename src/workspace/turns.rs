//! A trial's files as they were when a turn of its conversation ended.
//!
//! They take the form of a trial that ended there, so that no check needs to know about turns.

use std::sync::{Arc, Mutex};

use tokio::task::block_in_place;

use super::trial_files::described;
use super::{TrialFiles, Workspace};
use crate::record::Evidence;
use crate::secrets::Secrets;
use crate::snapshot::{self, Kind, Moment, Snapshot, Snapshots, TurnEnd};
use crate::{files, git};

impl TrialFiles {
    /// Takes the snapshot of a turn that has just ended. The agent keeps the workspace, and sees no change.
    pub fn end_turn(&mut self, workspace: &Workspace) -> TrialFiles {
        let end = block_in_place(|| workspace.snapshot_in_use(&self.snapshots.start));
        self.snapshots.turns.push(end.clone());
        self.ending_at(end)
    }

    /// Copies the files of a turn before the next can change them: into the store if they may go there,
    /// and else beside the workspace. A file that is in neither place leaves its checks not scored.
    pub fn keep_turn(&self, workspace: &Workspace, secrets: &Secrets, may_store: bool) {
        if may_store && let Err(cause) = self.keep_all(Moment::End, secrets) {
            tracing::warn!(%cause, "the workspace of a turn could not be kept");
        }
        if let Err(cause) = block_in_place(|| self.back_up(Moment::End, workspace)) {
            tracing::warn!(%cause, "the workspace of a turn could not be copied");
        }
    }

    /// The files that a turn's checks read. `evidence` is the trial's, as it was when that turn ended.
    pub async fn at_turn(&self, number: u32, is_last: bool, evidence: &Evidence) -> TrialFiles {
        let end = if is_last {
            TurnEnd { snapshot: self.snapshots.end.clone(), staged: self.snapshots.staged.clone() }
        } else {
            self.back_up_end().await;
            let index = (number as usize).checked_sub(1);
            let kept = index.and_then(|index| self.snapshots.turns.get(index)).cloned();
            kept.unwrap_or_else(|| TurnEnd {
                snapshot: Snapshot::absent("the store has no snapshot of this turn"),
                staged: Vec::new(),
            })
        };
        TrialFiles { turn: Some(number), described: described(evidence), ..self.ending_at(end) }
    }

    fn ending_at(&self, TurnEnd { snapshot: end, staged }: TurnEnd) -> TrialFiles {
        TrialFiles {
            snapshots: Snapshots { start: self.snapshots.start.clone(), end, staged, turns: Vec::new() },
            turn: None,
            is_rebuilt: self.is_rebuilt,
            contents: self.contents.clone(),
            store: self.store.clone(),
            described: std::collections::HashMap::new(),
            folder: Arc::clone(&self.folder),
            last_document: Mutex::default(),
            needed_missing_data: Arc::clone(&self.needed_missing_data),
            reader_failed: Arc::clone(&self.reader_failed),
        }
    }
}

impl Workspace {
    /// Like `snapshot_without_skills`, but the skills are only left out of the record, since the agent
    /// still needs them.
    fn snapshot_in_use(&self, start: &Snapshot) -> TurnEnd {
        let mut snapshot = self.snapshot();
        let mut staged = Vec::new();
        for folder in &self.staged {
            if self.is_part_of_work(folder, start, &snapshot) {
                staged.push(folder.clone());
                continue;
            }
            snapshot.entries.retain(|path, _| files::below(path, folder).is_none());
            snapshot.gaps.retain(|path, _| files::below(path, folder).is_none());
            let mut above = snapshot::parent(folder);
            while !above.is_empty()
                && !start.entries.contains_key(above)
                && snapshot.within(above).next().is_none()
            {
                snapshot.entries.remove(above);
                above = snapshot::parent(above);
            }
        }
        TurnEnd { snapshot, staged }
    }

    /// Whether the workspace would be incomplete without the staged skill in `folder`.
    fn is_part_of_work(&self, folder: &str, start: &Snapshot, now: &Snapshot) -> bool {
        let place = self.path.join(folder);
        let is_hard_linked = now.entries.values().any(|entry| {
            matches!(&entry.kind, Kind::File { same_as: Some(first), .. } if files::below(first, folder).is_some())
        });
        start.entries.contains_key(folder)
            || !now.entries.get(folder).is_some_and(snapshot::Entry::is_folder)
            || is_hard_linked
            || git::tracks(&self.path, folder)
            || now.link_targets().any(|target| target.starts_with(&place))
    }
}
