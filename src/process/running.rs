//! A program that has started, and that may be given more input while it runs.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, Command};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::pipes::Pipes;
use super::{Exit, Finished, Listener, ProcessTree, log_start, platform};

/// How long to wait for the pipes to close, since a process that we did not find may keep them open for ever.
const PIPE_WAIT: Duration = Duration::from_millis(500);

/// Dropping it kills the program and all that it started.
pub struct Running {
    tree: ProcessTree,
    pipes: Pipes,
    input: Input,
}

struct Input {
    stdin: Option<ChildStdin>,
    unwritten: VecDeque<u8>,
    /// Stdin is to be closed once all is written.
    is_complete: bool,
}

impl Running {
    pub fn start(command: Command) -> io::Result<Running> {
        log_start(command.as_std());
        let mut tree = ProcessTree::spawn(command)?;
        let input =
            Input { stdin: tree.leader.stdin().take(), unwritten: VecDeque::new(), is_complete: false };
        let pipes = Pipes::new(tree.leader.stdout().take(), tree.leader.stderr().take());
        Ok(Running { tree, pipes, input })
    }

    /// The bytes reach it while it is watched.
    pub fn write(&mut self, bytes: &[u8]) {
        self.input.unwritten.extend(bytes);
    }

    pub fn close_input(&mut self) {
        self.input.is_complete = true;
    }

    /// Hands each line of its stdout to `listener`, until it exits or is to be stopped.
    /// `None` if the listener wants it to have input first.
    pub async fn watch(
        &mut self,
        limit: Duration,
        cancel: &CancellationToken,
        listener: &mut dyn Listener,
    ) -> io::Result<Option<Exit>> {
        Ok(tokio::select! {
            status = platform::wait_for_leader(&mut *self.tree.leader) => Some(Exit::Status(status?)),
            exit = self.pipes.read(listener) => exit,
            never = self.input.feed() => never,
            () = sleep(limit) => Some(Exit::TimedOut),
            () = cancel.cancelled() => Some(Exit::Cancelled),
        })
    }

    /// On return, it and everything that it started have ended.
    pub async fn end(self, exit: Exit, listener: &mut dyn Listener) -> Finished {
        // An agent that waits for an answer would treat the end of its input as a refusal, and continue.
        let Running { tree, mut pipes, input: _open_until_it_has_ended } = self;
        if let Exit::Status(_) = exit {
            tree.kill_the_rest().await;
        } else {
            pipes.stop(exit);
            tree.stop(&mut pipes, listener).await;
        }
        let _ = timeout(PIPE_WAIT, pipes.read_to_end(listener)).await;
        let finished = pipes.finish(exit, listener);
        tracing::debug!(exit = ?finished.exit, stderr = %finished.stderr, "ended");
        finished
    }
}

impl Input {
    /// It never returns. Nothing is lost if this is dropped and called again.
    async fn feed<T>(&mut self) -> T {
        while let Some(stdin) = &mut self.stdin
            && !self.unwritten.is_empty()
        {
            match stdin.write(self.unwritten.as_slices().0).await {
                Ok(written @ 1..) => drop(self.unwritten.drain(..written)),
                // A program is free to exit without reading its input.
                Ok(0) | Err(_) => self.stdin = None,
            }
        }
        if self.is_complete
            && let Some(stdin) = &mut self.stdin
        {
            let _ = stdin.flush().await;
            self.stdin = None;
        }
        std::future::pending().await
    }
}
