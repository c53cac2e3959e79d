//! The place of one skill in one skills folder, and the folder of records about its deploys.
//!
//! The records are beside the skills folder. No agent looks there, and it is on the same file system:
//!
//! ```text
//! .skillgate-deploys/FOLDER/SKILL/
//!     N.json          the receipt of deploy N
//!     N.previous      what deploy N replaced
//!     N.rolled-back   what a rollback of deploy N took out
//! ```
//!
//! Deploy N builds its copy, names it `N.previous`, and exchanges that with the installed one. No
//! step depends on a note of how far it got, so the process can be killed between any two.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::report::ReportFile;
use super::target::resolve;
use crate::error::{Error, Result};
use crate::files::{self, Access};
use crate::record::Time;
use crate::tree::{Manifest, Tree};

const RECORDS_FOLDER: &str = ".skillgate-deploys";

/// Stored by users: add fields only with a default.
#[derive(Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub at: Time,
    pub project: PathBuf,
    pub pack: PathBuf,
    #[serde(flatten)]
    pub clearance: Clearance,
    pub files: Manifest,
}

/// What allowed a deploy.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Clearance {
    /// The id of the green run.
    pub run_id: Option<String>,
    pub forced: bool,
    /// The files that the green came from. Empty if it came from the store.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub report: Vec<ReportFile>,
}

#[derive(Debug)]
pub struct Installation {
    pub skill: String,
    pub path: PathBuf,
    records: PathBuf,
}

impl Installation {
    pub fn new(folder: &Path, skill: &str) -> Result<Installation> {
        let (folder, all_records) = locate(folder)?;
        Ok(Installation {
            skill: skill.to_owned(),
            path: folder.join(skill),
            records: all_records.join(skill),
        })
    }

    /// The skills that are in a folder or were deployed to it.
    pub fn all(folder: &Path) -> Result<Vec<Installation>> {
        let (real, all_records) = locate(folder)?;
        let mut skills: Vec<String> = names(&real)
            .filter(|name| real.join(name).join("SKILL.md").exists())
            .chain(names(&all_records))
            .collect();
        skills.sort();
        skills.dedup();
        skills.iter().map(|skill| Installation::new(folder, skill)).collect()
    }

    pub fn installed(&self) -> Option<Manifest> {
        manifest(&self.path)
    }

    /// Those that can be read, oldest first.
    pub fn receipts(&self) -> Vec<Receipt> {
        self.numbers("json").into_iter().filter_map(|number| self.receipt(number)).collect()
    }

    /// The receipts that cannot be read, as a power cut can leave them.
    pub fn damaged_receipts(&self) -> Vec<PathBuf> {
        let damaged = self.numbers("json").into_iter().filter(|number| self.receipt(*number).is_none());
        damaged.map(|number| self.item(number, "json")).collect()
    }

    /// Describes the installed copy, if it differs from every copy that was deployed.
    pub fn unrecorded_copy(&self) -> Option<&'static str> {
        let (installed, receipts) = (self.installed()?, self.receipts());
        if installed.is_empty() || receipts.iter().any(|receipt| receipt.files == installed) {
            None
        } else if receipts.is_empty() {
            Some("a copy that skillgate did not install")
        } else {
            Some("a copy that was written or edited by hand")
        }
    }

    /// What a rollback would restore.
    pub fn previous(&self) -> Option<Manifest> {
        let copy = self.set_aside().or_else(|| self.last_replaced())?;
        Some(manifest(&copy).unwrap_or_default())
    }

    /// The deploy that a rollback would undo. With nothing to restore, that is the first one.
    pub fn to_undo(&self) -> Option<Receipt> {
        let number = self.interrupted_swap().or_else(|| self.last_replacing());
        let first = self.numbers("json").first().copied();
        self.receipt(number.or(first)?)
    }

    /// Returns the path of the copy that was replaced, if one was.
    pub fn install(&self, skill: &Tree, receipt: &Receipt) -> Result<Option<PathBuf>> {
        let _lock = self.lock_and_repair()?;
        let number = self.numbers("json").last().map_or(1, |last| last.saturating_add(1));
        files::write_atomic(
            &self.item(number, "json"),
            &serde_json::to_vec_pretty(receipt)?,
            Access::Shared,
        )?;
        if self.installed().as_ref() == Some(&receipt.files) {
            return Ok(None);
        }
        let (draft, copy) = (self.records.join("draft"), self.item(number, "previous"));
        files::remove_folder(&draft).map_err(Error::writing(&draft))?;
        skill.write_to(&draft)?;
        fs::rename(&draft, &copy).map_err(Error::writing(&copy))?;
        Ok(self.swap_in(&copy)?.then_some(copy))
    }

    /// Returns the path of the copy that was taken out, if one was.
    pub fn roll_back(&self) -> Result<Option<PathBuf>> {
        let half_done = self.set_aside().is_some();
        let _lock = self.lock_and_repair()?;
        // The repair has then already put the earlier copy back.
        if half_done {
            return Ok(None);
        }
        let Some(copy) = self.last_replaced() else { return Ok(None) };
        if !self.swap_in(&copy)? {
            return Ok(None);
        }
        let taken_out = copy.with_extension("rolled-back");
        fs::rename(&copy, &taken_out).map_err(Error::writing(&taken_out))?;
        Ok(Some(taken_out))
    }

    /// Waits for other deploys of this skill, and finishes a swap that was interrupted.
    fn lock_and_repair(&self) -> Result<File> {
        let take = || {
            fs::create_dir_all(&self.records)?;
            self.hide_from_git()?;
            fs::create_dir_all(self.path.parent().unwrap_or(&self.path))?;
            let lock = File::create(self.records.join("lock"))?;
            lock.lock()?;
            for number in self.numbers("aside") {
                let home = if exists(&self.path) { self.item(number, "previous") } else { self.path.clone() };
                fs::rename(self.item(number, "aside"), home)?;
            }
            io::Result::Ok(lock)
        };
        take().map_err(Error::writing(&self.records))
    }

    /// The skills folder may be in a repository, whose rules ignore a skill's `.env` only at its old path.
    fn hide_from_git(&self) -> io::Result<()> {
        let all_records = self.records.ancestors().nth(2).unwrap_or(&self.records);
        let file = all_records.join(".gitignore");
        if file.metadata().is_ok_and(|file| file.len() > 0) {
            return Ok(());
        }
        files::replace(&file, b"*\n", Access::Shared)
    }

    /// Makes `copy` the installed one. True if there was one before, which is now at `copy`.
    fn swap_in(&self, copy: &Path) -> Result<bool> {
        let occupied = exists(&self.path);
        let in_three_steps = |_| {
            let aside = copy.with_extension("aside");
            fs::rename(&self.path, &aside)?;
            fs::rename(copy, &self.path).inspect_err(|_| drop(fs::rename(&aside, &self.path)))?;
            fs::rename(aside, copy)
        };
        let swapped = if occupied {
            exchange(copy, &self.path).or_else(in_three_steps)
        } else {
            fs::rename(copy, &self.path)
        };
        swapped.map(|()| occupied).map_err(|cause| match cause.kind() {
            io::ErrorKind::CrossesDevices => Error::writing(&self.path)(cause)
                .hint("the skills folder must be on the same file system as its parent folder; mount the parent folder instead"),
            _ => Error::writing(&self.path)(cause),
        })
    }

    /// The number of a deploy whose swap in three steps was killed after the first step.
    fn interrupted_swap(&self) -> Option<u32> {
        if exists(&self.path) { None } else { self.numbers("aside").pop() }
    }

    /// The copy that was installed before such a swap.
    fn set_aside(&self) -> Option<PathBuf> {
        self.interrupted_swap().map(|number| self.item(number, "aside"))
    }

    fn last_replaced(&self) -> Option<PathBuf> {
        self.last_replacing().map(|number| self.item(number, "previous"))
    }

    fn last_replacing(&self) -> Option<u32> {
        self.numbers("previous").into_iter().rfind(|number| {
            // A deploy that was killed before its swap left its own files there.
            let own = self.receipt(*number).map(|receipt| receipt.files);
            own.is_none() || manifest(&self.item(*number, "previous")) != own
        })
    }

    fn receipt(&self, number: u32) -> Option<Receipt> {
        serde_json::from_slice(&fs::read(self.item(number, "json")).ok()?).ok()
    }

    fn item(&self, number: u32, kind: &str) -> PathBuf {
        self.records.join(format!("{number}.{kind}"))
    }

    fn numbers(&self, kind: &str) -> Vec<u32> {
        let mut numbers: Vec<u32> = names(&self.records)
            .filter_map(|name| name.strip_suffix(kind)?.strip_suffix('.')?.parse().ok())
            .collect();
        numbers.sort_unstable();
        numbers
    }
}

/// A skills folder with links resolved, as far as it exists, and the folder for its records.
fn locate(folder: &Path) -> Result<(PathBuf, PathBuf)> {
    let real = resolve(folder);
    match (real.parent(), real.file_name()) {
        (Some(parent), Some(name)) => Ok((real.clone(), parent.join(RECORDS_FOLDER).join(name))),
        _ => Err(Error::invalid(format!("{} cannot be a skills folder", folder.display()))
            .hint("choose a folder inside it")),
    }
}

fn names(folder: &Path) -> impl Iterator<Item = String> + use<> {
    files::entries(folder).filter_map(|entry| entry.file_name().into_string().ok())
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// What running a skill leaves in it does not count as an edit.
fn manifest(copy: &Path) -> Option<Manifest> {
    if let Ok(target) = copy.read_link() {
        return Some([(format!("a link to {}", target.display()), "link".to_owned())].into());
    }
    let (tree, links) = Tree::read(copy, |path| !crate::ignored::is_clutter(path)).ok()?;
    let mut manifest = tree.manifest().ok()?;
    manifest.extend(links.into_iter().map(|link| (link, "link".to_owned())));
    Some(manifest)
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn exchange(a: &Path, b: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    Ok(renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE)?)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
