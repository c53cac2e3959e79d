//! Turns a signal into a request to stop, so that agents are ended and finished trials are kept.

use std::sync::{Arc, OnceLock};

use tokio_util::sync::CancellationToken;

use super::status::Status;
use crate::process;

/// Later signals are ignored: `timeout` and `cargo run` can each deliver one twice.
#[derive(Default, Clone)]
pub struct Signals {
    pub cancel: CancellationToken,
    first: Arc<OnceLock<Status>>,
}

impl Signals {
    pub fn watch() -> Signals {
        let signals = Signals::default();
        let watcher = signals.clone();
        process::watch_signals(move |number| {
            let _ = watcher.first.set(128 + number);
            watcher.cancel.cancel();
        });
        signals
    }

    /// The exit code, if a signal was received.
    pub fn status(&self) -> Option<Status> {
        self.first.get().copied()
    }
}
