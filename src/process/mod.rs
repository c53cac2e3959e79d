//! Runs a program so that it cannot outlive, block or flood its caller.

mod listeners;
mod orphans;
mod pipes;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
mod procfs;
mod reaper;
mod running;
mod tail;

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::process::Command;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

pub use listeners::is_port_of_another_process;
pub use orphans::{MARK, PreexistingPids, kill_marked};
pub use pipes::MAX_OUTPUT;
use pipes::Pipes;
pub use platform::{detach, raise_open_files_limit, watch_signals};
pub use reaper::{CleanupGuard, Reaper};
pub use running::Running;
pub use tail::Tail;

/// How long a program gets to end its own children after it is asked to stop.
const GRACE: Duration = Duration::from_secs(2);

/// How a program ended. The caller decides what that means for a trial.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Status(ExitStatus),
    TimedOut,
    Cancelled,
    /// The caller had seen enough of its output.
    Stopped,
    /// It printed more than [`MAX_OUTPUT`].
    Flooded,
}

impl Exit {
    pub fn success(self) -> bool {
        matches!(self, Exit::Status(status) if status.success())
    }

    /// The signal that ended it, if that came from outside and not from its own crash.
    pub fn killed_by(self) -> Option<&'static str> {
        let Exit::Status(status) = self else { return None };
        platform::outside_signal(status)
    }
}

#[derive(Debug)]
pub struct Finished {
    pub exit: Exit,
    /// The last lines that it wrote to stderr.
    pub stderr: String,
}

/// How a program is asked to stop, before it is killed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StopSignal {
    Terminate,
    /// As by Ctrl-C.
    Interrupt,
}

/// Receives a program's stdout. A closure is enough if only `line` is needed.
pub trait Listener: Send {
    /// Returns false to stop the program. The exit is then `Stopped`, even if the program has already ended.
    fn line(&mut self, line: &[u8]) -> bool;

    /// Gets the lines that come once the program is being stopped, for whatever reason.
    fn late_line(&mut self, _line: &[u8]) {}

    /// Whether the program now waits for something on its stdin. [`Running::watch`] then returns.
    fn wants_input(&self) -> bool {
        false
    }

    fn stop_signal(&self) -> StopSignal {
        StopSignal::Terminate
    }
}

impl<F: FnMut(&[u8]) -> bool + Send> Listener for F {
    fn line(&mut self, line: &[u8]) -> bool {
        self(line)
    }
}

/// Runs `command` with `input` on its stdin, and hands each line of its stdout to `listener`.
/// On return, it and everything that it started have ended.
pub async fn supervise(
    command: Command,
    input: &[u8],
    limit: Duration,
    cancel: &CancellationToken,
    listener: &mut dyn Listener,
) -> io::Result<Finished> {
    let mut program = Running::start(command)?;
    program.write(input);
    program.close_input();
    let exit = program.watch(limit, cancel, listener).await?;
    Ok(program.end(exit.unwrap_or(Exit::Stopped), listener).await)
}

/// Only the names of the variables are logged, since a value may be a key that we cannot mask.
fn log_start(command: &std::process::Command) {
    tracing::debug!(
        program = ?command.get_program(),
        arguments = ?command.get_args().collect::<Vec<_>>(),
        folder = ?command.get_current_dir(),
        variables = ?command.get_envs().map(|(name, _)| name).collect::<Vec<_>>(),
        "starting",
    );
}

/// Runs a short command and also returns its stdout.
pub async fn capture(command: Command, input: &[u8], limit: Duration) -> io::Result<(Finished, String)> {
    let (finished, stdout) = capture_bytes(command, input, limit).await?;
    Ok((finished, String::from_utf8_lossy(&stdout).into_owned()))
}

pub async fn capture_bytes(
    command: Command,
    input: &[u8],
    limit: Duration,
) -> io::Result<(Finished, Vec<u8>)> {
    let mut stdout = Vec::new();
    let mut keep = |line: &[u8]| {
        stdout.extend_from_slice(line);
        true
    };
    let finished = supervise(command, input, limit, &CancellationToken::new(), &mut keep).await?;
    Ok((finished, stdout))
}

/// A program and all that it starts. Dropping it kills them.
struct ProcessTree {
    leader: Box<dyn ChildWrapper>,
    mark: String,
    preexisting: &'static PreexistingPids,
    _guards: [Option<CleanupGuard>; 2],
}

impl ProcessTree {
    fn spawn(mut command: Command) -> io::Result<ProcessTree> {
        let variable = command.as_std().get_envs().find(|(name, _)| *name == MARK);
        let (mark, marked) = if let Some((_, Some(given))) = variable {
            // The caller that gave this mark already has a guard for it.
            (given.to_string_lossy().into_owned(), None)
        } else {
            // The group is known only once the program runs, and skillgate may be killed before that.
            let mark = uuid::Uuid::new_v4().to_string();
            let guard = CleanupGuard::marked(&mark);
            (mark, Some(guard))
        };
        command.env(MARK, &mark).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut command = CommandWrap::from(command);
        platform::group(&mut command);
        let preexisting = PreexistingPids::ours();
        let leader = command.spawn()?;
        Ok(ProcessTree { _guards: [marked, leader.id().map(CleanupGuard::group)], leader, mark, preexisting })
    }

    /// For a leader that has exited. Windows cannot remove a folder until each program in it has ended.
    async fn kill_the_rest(mut self) {
        let _ = self.leader.start_kill();
        let _ = timeout(GRACE, self.leader.wait()).await;
    }

    /// Sends a signal before it kills. Agents put their tools in separate process groups, and end them on a signal.
    async fn stop(mut self, pipes: &mut Pipes, listener: &mut dyn Listener) {
        // A child without the mark can only be found through its parent, so search while the leader is alive.
        let descendants = orphans::find(&self.mark, self.preexisting);
        if platform::ask_to_stop(&*self.leader, listener.stop_signal()) {
            // The leader may be a shell, which ends at once while the program that it started is still writing.
            let ended = async { tokio::join!(self.leader.wait(), pipes.read_to_end(listener)) };
            let _ = timeout(GRACE, ended).await;
        }
        let _ = self.leader.start_kill();
        platform::kill(&descendants);
        let _ = timeout(GRACE, self.leader.wait()).await;
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        let _ = self.leader.start_kill();
        kill_marked(&self.mark, self.preexisting);
    }
}
