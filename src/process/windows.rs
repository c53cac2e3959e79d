//! Job objects and Ctrl-C. A job object ends all that a program started, also when skillgate is killed,
//! so there are no orphans to find and no reaper.

use std::process::{Child, Command, ExitStatus};

use process_wrap::tokio::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};

use super::StopSignal;
use super::orphans::Process;

pub fn outside_signal(_: ExitStatus) -> Option<&'static str> {
    None
}

/// Makes the program and its children one job, which can be ended together.
pub fn group(command: &mut CommandWrap) {
    command.wrap(JobObject).wrap(KillOnDrop);
}

/// Ctrl-C does not reach a program that has a window of its own.
pub fn detach(_: &mut Command) {}

/// A program can only be killed.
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

/// Calls `on_signal` on Ctrl-C, with the number that it has on Unix.
pub fn watch_signals(on_signal: impl Fn(u8) + Clone + Send + 'static) {
    tokio::spawn(async move {
        if tokio::signal::ctrl_c().await.is_ok() {
            on_signal(2);
        }
    });
}
