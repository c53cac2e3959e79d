//! Copies of packs for verifiers to run from. Copying a pack takes far longer than seeing that an
//! earlier copy is still the same, so a copy serves one verifier after another.

use std::collections::HashMap;
use std::fs::{self, File, Permissions};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use super::Scratch;
use crate::error::{Error, Result};
use crate::files;
use crate::pack::Pack;

/// Trials run pack by pack, so older copies are seldom asked for again.
const MAX_IDLE: usize = 16;

#[derive(Default)]
pub struct PackCopies {
    idle: Mutex<Vec<PooledCopy>>,
    /// By the digest of the whole pack.
    digests_without_cases: Mutex<HashMap<String, String>>,
}

pub struct PooledCopy {
    pub path: PathBuf,
    digest: String,
    stamps: HashMap<PathBuf, Stamp>,
    _scratch: Scratch,
}

/// What a write to a file changes. A folder has no size or time here, since adding a file changes those.
#[derive(PartialEq)]
struct Stamp {
    permissions: Permissions,
    file: Option<(u64, SystemTime)>,
}

impl Stamp {
    fn of(path: &Path) -> io::Result<Stamp> {
        let metadata = fs::symlink_metadata(path)?;
        let file = if metadata.is_dir() { None } else { Some((metadata.len(), metadata.modified()?)) };
        Ok(Stamp { permissions: metadata.permissions(), file })
    }
}

impl PackCopies {
    /// A digest of the pack's files, without the eval files that hold its cases.
    pub fn digest_without_cases(&self, pack: &Pack) -> Result<String> {
        let whole = pack.files.digest()?;
        let mut known = self.digests_without_cases.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(digest) = known.get(&whole) {
            return Ok(digest.clone());
        }
        let digest =
            pack.files.filter(|path, _| pack.eval_files.iter().all(|file| file.path != path)).digest()?;
        known.insert(whole, digest.clone());
        Ok(digest)
    }

    /// A copy that holds exactly the pack's files.
    pub fn take(&self, pack: &Pack) -> Result<PooledCopy> {
        let digest = pack.files.digest()?;
        let earlier = {
            let mut idle = self.idle();
            idle.iter().rposition(|copy| copy.digest == digest).map(|at| idle.remove(at))
        };
        match earlier {
            Some(copy) if copy.reset().is_ok() => Ok(copy),
            _ => PooledCopy::new(pack, digest),
        }
    }

    pub fn give_back(&self, copy: PooledCopy) {
        let mut idle = self.idle();
        idle.push(copy);
        if idle.len() > MAX_IDLE {
            idle.remove(0);
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<PooledCopy>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl PooledCopy {
    fn new(pack: &Pack, digest: String) -> Result<PooledCopy> {
        let scratch = Scratch::new()?;
        // With the pack's name in the path, an agent that reads this copy's evals/ is caught as well.
        let path = scratch.join(pack.root.file_name().unwrap_or("pack".as_ref()));
        pack.files.write_to(&path)?;
        let stamps = stamp_all(&path).map_err(Error::writing(&path))?;
        Ok(PooledCopy { path, digest, stamps, _scratch: scratch })
    }

    /// Removes what was added, such as Python's cache. An error if anything else differs.
    fn reset(&self) -> io::Result<()> {
        let mut same = 0;
        let mut walk = WalkDir::new(&self.path).follow_root_links(false).into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry?;
            match self.stamps.get(entry.path()) {
                Some(stamp) if *stamp == Stamp::of(entry.path())? => same += 1,
                Some(_) => return Err(io::ErrorKind::InvalidData.into()),
                None if entry.file_type().is_dir() => {
                    walk.skip_current_dir();
                    files::remove_folder(entry.path())?;
                }
                None => fs::remove_file(entry.path())?,
            }
        }
        if same == self.stamps.len() { Ok(()) } else { Err(io::ErrorKind::NotFound.into()) }
    }
}

fn stamp_all(folder: &Path) -> io::Result<HashMap<PathBuf, Stamp>> {
    // File times are coarse, so a write just after the copy would go unnoticed if the copy had the current time.
    let earlier = SystemTime::now() - Duration::from_mins(1);
    let mut stamps = HashMap::new();
    for entry in WalkDir::new(folder) {
        let entry = entry?;
        if entry.file_type().is_file() {
            File::options().write(true).open(entry.path())?.set_modified(earlier)?;
        }
        let stamp = Stamp::of(entry.path())?;
        stamps.insert(entry.into_path(), stamp);
    }
    Ok(stamps)
}
