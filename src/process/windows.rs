//! Job objects and Ctrl-C. A job object ends all that a program started, also when skillgate is killed,
//! so there are no orphans to find and no reaper.

use std::io;
use std::os::windows::process::CommandExt;
use std::process::{Child, Command, ExitStatus};

use process_wrap::tokio::{ChildWrapper, CommandWrap, CreationFlags, JobObject, KillOnDrop};
use tokio::signal::windows::{ctrl_break, ctrl_c};

use super::StopSignal;
use super::orphans::Process;

/// A program in a group of its own does not get the Ctrl-C that is meant for skillgate.
const NEW_PROCESS_GROUP: u32 = 0x200;

/// The statuses with which Windows ends a program that has not crashed.
const OUTSIDE_STATUSES: [(u32, &str); 4] = [
    (0xC000_0017, "an out-of-memory error"),
    (0xC000_0135, "a missing DLL"),
    (0xC000_013A, "Ctrl-C"),
    (0xC000_0142, "a DLL that could not start"),
];

pub fn outside_signal(status: ExitStatus) -> Option<&'static str> {
    let code = status.code()?.cast_unsigned();
    OUTSIDE_STATUSES.into_iter().find(|(known, _)| *known == code).map(|(_, name)| name)
}

/// Makes the program and its children one job, which can be ended together.
pub fn group(command: &mut CommandWrap) {
    command.wrap(CreationFlags(NEW_PROCESS_GROUP)).wrap(JobObject).wrap(KillOnDrop);
}

/// The job's own wait would also wait for a child that the program left running.
pub async fn wait_for_leader(leader: &mut dyn ChildWrapper) -> io::Result<ExitStatus> {
    leader.inner_mut().wait().await
}

pub fn detach(command: &mut Command) {
    command.creation_flags(NEW_PROCESS_GROUP);
}

/// Windows has no signal for this, so the program is killed instead.
pub fn ask_to_stop(_: &dyn ChildWrapper, _: StopSignal) -> bool {
    false
}

pub fn kill(_: &[i32]) {}

pub fn running() -> impl Iterator<Item = Process> {
    std::iter::empty()
}

pub fn spawn_reaper() -> Option<Child> {
    None
}

/// Windows has no such limit.
pub fn raise_open_files_limit() {}

/// Calls `on_signal` on Ctrl-C and Ctrl-Break, with the number that Ctrl-C has on Unix.
pub fn watch_signals(on_signal: impl Fn(u8) + Clone + Send + 'static) {
    let (Ok(mut ctrl_c), Ok(mut ctrl_break)) = (ctrl_c(), ctrl_break()) else { return };
    tokio::spawn(async move {
        tokio::select! {
            _ = ctrl_c.recv() => on_signal(2),
            _ = ctrl_break.recv() => on_signal(2),
        }
        // While these exist, a second Ctrl-C does not end skillgate before it has cleaned up.
        std::future::pending::<()>().await;
    });
}
