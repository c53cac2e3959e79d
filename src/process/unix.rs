//! Signals, process groups and `/proc`.

use std::os::unix::fs::DirEntryExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::{fs, io};

use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessGroup};
use rustix::process::{
    Pid, Resource, Rlimit, Signal, getrlimit, kill_process, kill_process_group, setrlimit,
};
use tokio::signal::unix::{SignalKind, signal};

use super::orphans::Process;
use super::{StopSignal, procfs};

/// The signals that come from outside a program. Others, such as SIGSEGV, mean that it crashed.
const OUTSIDE_SIGNALS: [(i32, &str); 6] =
    [(1, "SIGHUP"), (2, "SIGINT"), (9, "SIGKILL"), (15, "SIGTERM"), (24, "SIGXCPU"), (25, "SIGXFSZ")];

pub fn outside_signal(status: ExitStatus) -> Option<&'static str> {
    let number = match status.code() {
        // A shell reports the signal that ended its last command as 128 + n. But 129 is also what git
        // exits with on a wrong flag, which is far more likely than a hangup.
        Some(code @ 130..) => code - 128,
        _ => status.signal()?,
    };
    OUTSIDE_SIGNALS.into_iter().find(|(known, _)| *known == number).map(|(_, name)| name)
}

/// Makes the program and its children one group, which can be ended together.
pub fn group(command: &mut CommandWrap) {
    command.wrap(ProcessGroup::leader());
}

pub async fn wait_for_leader(leader: &mut dyn ChildWrapper) -> io::Result<ExitStatus> {
    leader.wait().await
}

/// Keeps the signals that skillgate gets, such as Ctrl-C, from reaching the program too.
pub fn detach(command: &mut Command) {
    command.process_group(0);
}

/// False if the program could not be asked.
pub fn ask_to_stop(leader: &dyn ChildWrapper, signal: StopSignal) -> bool {
    let signal = match signal {
        StopSignal::Terminate => Signal::TERM,
        StopSignal::Interrupt => Signal::INT,
    };
    leader.signal(signal.as_raw()).is_ok()
}

pub fn kill(pids: &[i32]) {
    for &pid in pids {
        // A daemon may fork and exit again and again. Only a signal to its whole group is sure to reach it.
        if let Some(group) = procfs::daemon_group(pid).and_then(Pid::from_raw) {
            let _ = kill_process_group(group, Signal::KILL);
        }
        if let Some(pid) = Pid::from_raw(pid) {
            let _ = kill_process(pid, Signal::KILL);
        }
    }
}

/// The running processes. The list is empty on a system without `/proc`.
pub fn running() -> impl Iterator<Item = Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.ino())))
}

pub fn spawn_reaper() -> Option<Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", include_str!("reaper.sh"), "reaper"]).arg(std::env::temp_dir());
    detach(&mut shell);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}

/// Each running trial holds several files open, and macOS starts a program with room for only 256.
pub fn raise_open_files_limit() {
    // It is enough for the most jobs, and macOS may refuse more even where the hard limit is "unlimited".
    const WANTED: u64 = 10_240;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let raised = WANTED.min(maximum.unwrap_or(u64::MAX));
    if current.is_some_and(|current| current < raised) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum });
    }
}

/// Calls `on_signal` with the number of each signal that asks skillgate to stop.
pub fn watch_signals(on_signal: impl Fn(u8) + Clone + Send + 'static) {
    let mut watched = vec![(2, SignalKind::interrupt()), (15, SignalKind::terminate())];
    if !is_under_nohup() {
        watched.push((1, SignalKind::hangup()));
    }
    for (number, kind) in watched {
        let Ok(mut stream) = signal(kind) else { continue };
        let on_signal = on_signal.clone();
        tokio::spawn(async move {
            if stream.recv().await.is_some() {
                on_signal(number);
            }
        });
    }
    // Once it is caught, a write past `ulimit -f` fails as on a full disk, and does not end skillgate.
    let _ = signal(Signal::XFSZ.as_raw().into());
}

/// Listening for SIGHUP would undo `nohup`. Asking the system needs unsafe code, but a child inherits
/// an ignored signal, so we see whether a shell survives one.
fn is_under_nohup() -> bool {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "kill -s HUP $$"]).env_clear();
    shell.output().is_ok_and(|output| output.status.success())
}
