//! Gives each verifier the workspace exactly as the agent left it, and at the same path.
//!
//! The first verifier of a new trial runs in the agent's own folder. For any other, the folder is
//! restored from the snapshot, so that no verifier sees what another wrote.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use tokio::sync::{MappedMutexGuard, Mutex, MutexGuard};
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::{ANSWER_FILE, Scratch, TrialFiles, Workspace};
use crate::error::{Error, Result};
use crate::snapshot::{self, Entry, Kind, Moment, Objects, RestoreError, Snapshot};

/// The most that is copied aside before a verifier runs, of the files that the store did not take.
const MAX_BACKUP_BYTES: u64 = 1 << 30;

#[derive(Default)]
pub(super) struct Folder {
    /// `None` while the agent has it, and for a stored trial until a verifier has to run.
    workspace: Option<Workspace>,
    /// No verifier has run in it since the last snapshot.
    is_untouched: bool,
}

impl Folder {
    pub fn untouched(workspace: Workspace) -> Arc<Mutex<Folder>> {
        Arc::new(Mutex::new(Folder { workspace: Some(workspace), is_untouched: true }))
    }
}

impl Workspace {
    pub(super) fn backup(&self) -> Objects {
        Objects::at(self.own("backup"))
    }

    pub fn save_answer(&self, answer: &str) -> Result<()> {
        let file = self.path.join(ANSWER_FILE);
        fs::create_dir_all(self.path.join("output"))
            .and_then(|()| fs::write(&file, answer))
            .map_err(Error::writing(&file))
    }
}

impl TrialFiles {
    /// Whether the workspace itself is still a folder. An agent can remove it, or put a link there.
    pub fn has_root(&self, moment: Moment) -> bool {
        let snapshot = self.snapshots.at(moment);
        snapshot.entries.get("").map_or(snapshot.gap_at("").is_some(), Entry::is_folder)
    }

    /// The workspace as it was at `moment`, with a new home and temporary folder.
    pub async fn for_verifier(
        &self,
        moment: Moment,
        cancel: &CancellationToken,
    ) -> Result<MappedMutexGuard<'_, Workspace>> {
        let mut folder = self.folder.lock().await;
        let is_untouched = std::mem::take(&mut folder.is_untouched);
        let workspace = match folder.workspace.take() {
            Some(workspace) => workspace,
            None => self.reopen(moment, cancel).await?,
        };
        let mut workspace = MutexGuard::map(folder, |folder| folder.workspace.insert(workspace));
        block_in_place(|| {
            if is_untouched {
                self.back_up(moment, &workspace)?;
            } else {
                self.restore(moment, &workspace)?;
            }
            workspace.renew_home().map_err(Error::writing(&workspace.scratch))
        })?;
        Ok(workspace)
    }

    /// From here on the folder may be restored to the end of an earlier turn, so the end must be copied first.
    pub(super) async fn back_up_end(&self) {
        let mut folder = self.folder.lock().await;
        if std::mem::take(&mut folder.is_untouched)
            && let Some(workspace) = &folder.workspace
            && let Err(cause) = block_in_place(|| self.back_up(Moment::End, workspace))
        {
            tracing::warn!(%cause, "the workspace could not be copied");
        }
    }

    fn take_folder(&mut self) -> Folder {
        self.folder.try_lock().map(|mut folder| std::mem::take(&mut *folder)).unwrap_or_default()
    }

    /// The workspace as `setup` left it, whatever the preconditions did there.
    pub fn for_agent(&mut self) -> Result<Workspace> {
        let Folder { workspace, is_untouched } = self.take_folder();
        let mut workspace =
            workspace.ok_or_else(|| Error::bug("the workspace was given to the agent twice"))?;
        if !is_untouched {
            block_in_place(|| self.restore(Moment::Start, &workspace))?;
            workspace.scratch.clone_into(&mut workspace.private);
        }
        Ok(workspace)
    }

    /// Leaves the workspace on disk for the user, as the agent left it. Returns its path.
    pub fn leave_on_disk(&mut self) -> Option<String> {
        let Folder { workspace, is_untouched } = self.take_folder();
        let workspace = workspace?;
        // Even with a verifier's writes in it, the folder is still useful to the user.
        if !is_untouched {
            let _ = block_in_place(|| self.restore(Moment::End, &workspace));
        }
        for number in 0..workspace.staged.len() {
            let _ = workspace.move_back(number);
        }
        let _ = crate::files::remove_folder(&workspace.own("backup"));
        workspace.scratch.keep();
        Some(workspace.path.display().to_string())
    }

    /// Past the limit nothing is copied, and the folder can be restored only if the verifier changes none of it.
    pub(super) fn back_up(&self, moment: Moment, workspace: &Workspace) -> Result<()> {
        let unkept = self.unkept(moment);
        if unkept.iter().map(|file| file.size).sum::<u64>() > MAX_BACKUP_BYTES {
            return Ok(());
        }
        let backup = workspace.backup();
        for file in unkept {
            backup.add(file.root, file.path, file.digest).map_err(Error::writing(&workspace.scratch))?;
        }
        Ok(())
    }

    fn restore(&self, moment: Moment, workspace: &Workspace) -> Result<()> {
        let wanted = self.snapshots.at(moment);
        let mut folders = vec![(workspace.path.clone(), wanted)];
        // A sibling that a verifier made is restored to nothing.
        let (nothing, mut names) = (Snapshot::default(), workspace.siblings());
        // A snapshot can come from the store, which anyone can edit, so a name must not lead elsewhere.
        let is_plain = |name: &&String| Path::new(name).file_name() == Some(name.as_ref());
        names.extend(wanted.siblings.keys().filter(is_plain).cloned());
        for name in &names {
            folders.push((workspace.scratch.join(name), wanted.siblings.get(name).unwrap_or(&nothing)));
        }
        for (folder, snapshot) in folders {
            snapshot::restore(&folder, snapshot, &self.contents).map_err(|error| match error {
                RestoreError::Incomplete(what) => self.not_exact(&what),
                RestoreError::Io(cause) => Error::writing(&folder)(cause),
            })?;
        }
        Ok(())
    }

    fn not_exact(&self, what: &str) -> Error {
        self.needed_missing_data.store(true, Ordering::Relaxed);
        Error::invalid(format!("there is no exact copy of the workspace ({what})"))
            .hint("run `skillgate check` to run the agent again")
    }

    /// An empty place for the workspace of a stored trial.
    async fn reopen(&self, moment: Moment, cancel: &CancellationToken) -> Result<Workspace> {
        let snapshot = self.snapshots.at(moment);
        let root = Path::new(&snapshot.root);
        let Some(old) = root.parent() else { return Ok(Workspace::in_scratch(Scratch::new()?)) };
        let name = regex::escape(&old.file_name().unwrap_or_default().to_string_lossy());
        let is_in_home_or_temp =
            |target: PathBuf| ["home", "tmp"].iter().any(|folder| target.starts_with(old.join(folder)));
        if snapshot.link_targets().any(is_in_home_or_temp)
            || self.mentions(moment, &format!(r"{name}[/\\]+(home|tmp)\b"))
        {
            return Err(self.not_exact("it refers to the agent's home or temporary folder"));
        }
        let scratch = if let Some(scratch) = Scratch::at(old, cancel).await? {
            scratch
        } else if self.mentions(Moment::Start, &name) || self.mentions(Moment::End, &name) {
            let what = format!("its files refer to {}, and that path cannot be used now", root.display());
            return Err(self.not_exact(&what));
        } else {
            Scratch::new()?
        };
        Ok(Workspace { staged: self.snapshots.staged.clone(), ..Workspace::in_scratch(scratch) })
    }

    /// Whether a file or a link has a match of `pattern` in it.
    /// A git remote or a Python `.venv`, for example, holds a path.
    fn mentions(&self, moment: Moment, pattern: &str) -> bool {
        let Ok(pattern) = regex::bytes::Regex::new(pattern) else { return true };
        let mut entries = self.snapshots.at(moment).with_siblings().flat_map(|snapshot| &snapshot.entries);
        block_in_place(|| {
            entries.any(|(path, entry)| {
                let mut bytes = Vec::new();
                if let Kind::Link { target } = &entry.kind {
                    bytes.extend(target.as_bytes());
                } else {
                    // A file that was not kept is reported when the folder is restored.
                    let _ = self.contents.copy(path, entry, &mut bytes);
                }
                pattern.is_match(&bytes)
            })
        })
    }
}
