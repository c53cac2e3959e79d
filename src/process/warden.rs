//! Nothing of ours runs after a `kill -9`, so a second process stands by to end the agents and remove their folders.
//!
//! It is a shell, which costs next to no memory and is spared by whatever kills skillgate by name. It
//! learns of our death when its input closes. On Windows, job objects end the agents.

use std::io::Write;
use std::process::Child;
use std::sync::{Arc, Mutex, PoisonError, Weak};

static ON_DUTY: Mutex<Weak<Warden>> = Mutex::new(Weak::new());

/// Dropping it sends it away.
#[derive(Debug)]
pub struct Warden(Option<Child>);

impl Warden {
    /// The one that is on duty, or else a new one.
    pub fn call() -> Arc<Warden> {
        let mut on_duty = ON_DUTY.lock().unwrap_or_else(PoisonError::into_inner);
        let warden = on_duty.upgrade().unwrap_or_else(|| Arc::new(Warden(spawn())));
        *on_duty = Arc::downgrade(&warden);
        warden
    }

    fn tell(&self, sign: char, charge: &str) {
        if let Some(mut input) = self.0.as_ref().and_then(|shell| shell.stdin.as_ref()) {
            // In one write, so that the lines of two threads cannot mix.
            let _ = input.write_all(format!("{sign} {charge}\n").as_bytes());
        }
    }
}

impl Drop for Warden {
    fn drop(&mut self) {
        if let Some(shell) = &mut self.0 {
            let _ = shell.kill();
            let _ = shell.wait();
        }
    }
}

#[cfg(unix)]
fn spawn() -> Option<Child> {
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};

    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", include_str!("warden.sh"), "warden"]).arg(std::env::temp_dir());
    // In a group of its own, since a signal is often sent to the whole of ours.
    shell.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}

#[cfg(not(unix))]
fn spawn() -> Option<Child> {
    None
}

/// Something that the warden is to clear up if skillgate dies before this is dropped.
#[derive(Debug)]
pub struct Charge {
    warden: Arc<Warden>,
    word: String,
}

impl Charge {
    /// The processes with this mark, and the scratch folder of that name if there is one.
    pub fn marked(mark: &str) -> Charge {
        Charge::new(mark.to_owned())
    }

    pub(super) fn group(leader: u32) -> Charge {
        Charge::new(format!("-{leader}"))
    }

    fn new(word: String) -> Charge {
        let warden = Warden::call();
        warden.tell('+', &word);
        Charge { warden, word }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.warden.tell('-', &self.word);
    }
}
