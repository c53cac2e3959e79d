//! skillgate cannot clean up after a `kill -9`, so a second process waits to end the agents and remove their folders.
//!
//! It is a shell, which needs very little memory and survives a command that kills skillgate by name. It
//! starts its work when its input closes. On Windows, job objects end the agents.

use std::io::Write;
use std::process::Child;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::platform;

static RUNNING: Mutex<Weak<Reaper>> = Mutex::new(Weak::new());

/// Dropping this kills the cleanup process.
#[derive(Debug)]
pub struct Reaper(Option<Child>);

impl Reaper {
    /// The one that is running, or else a new one.
    pub fn shared() -> Arc<Reaper> {
        let mut running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
        let reaper = running.upgrade().unwrap_or_else(|| Arc::new(Reaper(platform::spawn_reaper())));
        *running = Arc::downgrade(&reaper);
        reaper
    }

    fn send(&self, sign: char, target: &str) {
        if let Some(mut input) = self.0.as_ref().and_then(|shell| shell.stdin.as_ref()) {
            // In one write, so that the lines of two threads cannot mix.
            let _ = input.write_all(format!("{sign} {target}\n").as_bytes());
        }
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        if let Some(shell) = &mut self.0 {
            let _ = shell.kill();
            let _ = shell.wait();
        }
    }
}

/// Something that the reaper cleans up if skillgate dies before this is dropped.
#[derive(Debug)]
pub struct CleanupGuard {
    reaper: Arc<Reaper>,
    target: String,
}

impl CleanupGuard {
    /// The processes with this mark, and the scratch folder of that name if there is one.
    pub fn marked(mark: &str) -> CleanupGuard {
        CleanupGuard::new(mark.to_owned())
    }

    pub(super) fn group(leader: u32) -> CleanupGuard {
        CleanupGuard::new(format!("-{leader}"))
    }

    fn new(target: String) -> CleanupGuard {
        let reaper = Reaper::shared();
        reaper.send('+', &target);
        CleanupGuard { reaper, target }
    }
}

impl Drop for CleanupGuard {
    fn drop(&mut self) {
        self.reaper.send('-', &self.target);
    }
}
