//! Reads a program's stdout line by line, and keeps the end of its stderr.

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{ChildStderr, ChildStdout};

use super::{Exit, Finished, Listener, Tail};

/// The most that a program may print, on both streams together.
pub const MAX_OUTPUT: usize = 256 << 20;

pub struct Pipes {
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
    /// The stdout that has not yet ended in a line break.
    line: Vec<u8>,
    errors: Tail,
    total: usize,
    /// The first reason to stop the program.
    stop_reason: Option<Exit>,
}

impl Pipes {
    pub fn new(stdout: Option<ChildStdout>, stderr: Option<ChildStderr>) -> Pipes {
        Pipes { stdout, stderr, line: Vec::new(), errors: Tail::default(), total: 0, stop_reason: None }
    }

    /// From now on, lines go to [`Listener::late_line`].
    pub fn stop(&mut self, reason: Exit) {
        self.stop_reason.get_or_insert(reason);
    }

    /// Reads until there is a reason to stop the program, or until the listener wants it to have input.
    pub async fn read(&mut self, listener: &mut dyn Listener) -> Option<Exit> {
        while self.stop_reason.is_none() && !listener.wants_input() {
            if !self.is_open() {
                return std::future::pending().await;
            }
            self.read_once(listener).await;
        }
        self.stop_reason
    }

    pub async fn read_to_end(&mut self, listener: &mut dyn Listener) {
        while self.is_open() {
            self.read_once(listener).await;
        }
    }

    /// A reason to stop replaces `exit`, so that it does not matter whether the program ended first.
    pub fn finish(mut self, exit: Exit, listener: &mut dyn Listener) -> Finished {
        let unfinished = std::mem::take(&mut self.line);
        if !unfinished.is_empty() {
            self.deliver(&unfinished, listener);
        }
        Finished { exit: self.stop_reason.unwrap_or(exit), stderr: self.errors.text() }
    }

    fn is_open(&self) -> bool {
        self.stdout.is_some() || self.stderr.is_some()
    }

    /// Nothing is lost if this is dropped and called again.
    async fn read_once(&mut self, listener: &mut dyn Listener) {
        let seen = self.line.len();
        let mut new_errors = Vec::new();
        self.total += tokio::select! {
            read = read_some(&mut self.stdout, &mut self.line) => read,
            read = read_some(&mut self.stderr, &mut new_errors) => read,
        };
        self.errors.push(&new_errors);
        if self.total > MAX_OUTPUT {
            self.stop(Exit::Flooded);
            (self.stdout, self.stderr, self.line) = (None, None, Vec::new());
            return;
        }
        if let Some(last) = memchr::memrchr(b'\n', &self.line[seen..]) {
            let unfinished = self.line.split_off(seen + last + 1);
            let lines = std::mem::replace(&mut self.line, unfinished);
            let mut start = 0;
            for end in memchr::memchr_iter(b'\n', &lines) {
                self.deliver(&lines[start..=end], listener);
                start = end + 1;
            }
        }
    }

    fn deliver(&mut self, line: &[u8], listener: &mut dyn Listener) {
        if self.stop_reason.is_some() {
            listener.late_line(line);
        } else if !listener.line(line) {
            self.stop(Exit::Stopped);
        }
    }
}

async fn read_some(pipe: &mut Option<impl AsyncRead + Unpin>, buffer: &mut Vec<u8>) -> usize {
    let Some(open) = pipe else { return std::future::pending().await };
    buffer.reserve(16 << 10);
    let read = open.read_buf(buffer).await.unwrap_or(0);
    if read == 0 {
        *pipe = None;
    }
    read
}
