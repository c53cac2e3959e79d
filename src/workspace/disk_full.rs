//! Detects that the disk was full during a trial. Such a trial is not scored.
//!
//! A script that fills the disk, frees the space again and hides the error is not detected.

use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::tree::{Blob, Tree};

/// A test write also detects a quota or too few inodes. Asking for the free space does not.
static PROBE: [u8; 32 << 10] = [0; _];
const DISK_FULL_MESSAGES: [&str; 3] =
    ["no space left on device", "disk quota exceeded", "not enough space on the disk"];
const MAX_SEARCHED: u64 = 1 << 20;

/// How often the disk has been found full. It is shared, because one trial can fill the disk, make
/// another trial fail, and be removed before that one ends.
static TIMES_FULL: AtomicUsize = AtomicUsize::new(0);

#[derive(Debug)]
pub struct DiskFullProbe {
    times_full_before: usize,
}

impl DiskFullProbe {
    pub fn from_now() -> DiskFullProbe {
        DiskFullProbe { times_full_before: TIMES_FULL.load(Ordering::SeqCst) }
    }

    pub fn check(&self, folder: &Path) -> Result<()> {
        let probe = tempfile::tempfile_in(folder).and_then(|mut file| file.write_all(&PROBE));
        if probe.is_err_and(|cause| files::is_disk_full(&cause)) {
            TIMES_FULL.fetch_add(1, Ordering::SeqCst);
        }
        if TIMES_FULL.load(Ordering::SeqCst) == self.times_full_before { Ok(()) } else { Err(full()) }
    }
}

/// An error if a program's error output says that the disk was full, since the space may be free again.
/// A message that a file of `pack` contains is treated as part of the test.
pub fn check_disk_full_message(output: &str, pack: &Tree) -> Result<()> {
    let output = output.to_lowercase();
    let Some(message) = DISK_FULL_MESSAGES.into_iter().find(|message| output.contains(message)) else {
        return Ok(());
    };
    let contains_message = |blob: &Blob| {
        if blob.size > MAX_SEARCHED {
            return false;
        }
        let bytes = blob.read().unwrap_or_default();
        String::from_utf8_lossy(&bytes).to_lowercase().contains(message)
    };
    if pack.iter().any(|(_, blob)| contains_message(blob)) { Ok(()) } else { Err(full()) }
}

fn full() -> Error {
    let message =
        format!("the disk was full during the trial, which ran in {}", std::env::temp_dir().display());
    Error::new(ErrorKind::Storage, message)
        .hint("free some space or set TMPDIR to another disk, then run this again")
}
