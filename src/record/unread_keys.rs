//! The keys of eval files that a run did not read.

use std::collections::BTreeSet;

use super::Run;
use crate::text::count;

const MAX_NAMED: usize = 5;

/// Each name once, however many cases have it.
pub struct UnreadKeys<'a>(BTreeSet<&'a str>);

impl<'a> UnreadKeys<'a> {
    pub fn of(runs: impl IntoIterator<Item = &'a Run>) -> UnreadKeys<'a> {
        let tasks = runs.into_iter().flat_map(|run| &run.tasks).filter(|task| !task.draft);
        UnreadKeys(tasks.flat_map(|task| &task.unread_keys).map(String::as_str).collect())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// For the verdict line. `None` if every key was read.
    pub fn in_verdict(&self) -> Option<String> {
        let mut named: Vec<&str> = self.0.iter().copied().take(MAX_NAMED).collect();
        if self.count() > MAX_NAMED {
            named.push("…");
        }
        let (keys, them) = (count(self.count(), "key"), if self.count() == 1 { "it" } else { "them" });
        let words = format!(
            "{keys} not read ({}): rewrite {them}, or list {them} under ignore_keys",
            named.join(", ")
        );
        (self.count() > 0).then_some(words)
    }
}
