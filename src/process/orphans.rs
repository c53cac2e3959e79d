//! Finds the descendants that left their process group, such as daemons.
//!
//! Each supervised program gets a variable with a unique value (its mark), which its descendants inherit.
//! Only Linux shows the variables of other processes. On macOS, a process that has left the group is
//! therefore not found. On Windows, no process can leave the job object.

use std::collections::HashSet;
use std::sync::LazyLock;
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::platform::{kill, running};
use super::procfs::{self, Inspection};

/// The longest that one search waits for processes that are starting or ending.
const MAX_SEARCH_TIME: Duration = Duration::from_secs(2);
const MAX_KILL_ROUNDS: usize = 100;

pub const MARK: &str = "SKILLGATE_PROCESS";

/// A process's id, and the inode that tells it from a later one with the same id.
pub type Process = (i32, u64);

/// Processes that cannot carry a mark, and whose variables need not be read after each trial.
#[derive(Debug, Default)]
pub struct PreexistingPids(HashSet<Process>);

impl PreexistingPids {
    /// The processes that ran at the first call. Call this before starting the first program.
    pub fn ours() -> &'static PreexistingPids {
        static OURS: LazyLock<PreexistingPids> = LazyLock::new(|| PreexistingPids(running().collect()));
        &OURS
    }
}

/// The processes that carry `mark`, and their descendants.
///
/// One pass over `/proc` is not enough. A process shows no variables while it is in `exec`, and a process
/// that ends after it was listed may leave a child that was not. A new daemon does both, so in either case
/// the list is read again.
pub fn find(mark: &str, preexisting: &PreexistingPids) -> Vec<i32> {
    let variable = format!("{MARK}={mark}");
    let deadline = Instant::now() + MAX_SEARCH_TIME;
    let mut inspected = HashSet::new();
    let mut marked = Vec::new();
    let mut unmarked = Vec::new();
    loop {
        let is_new = |process: &Process| !preexisting.0.contains(process) && !inspected.contains(process);
        let new: Vec<Process> = running().filter(is_new).collect();
        let mut one_has_ended = false;
        let mut one_is_in_exec = false;
        for process @ (pid, _) in new {
            match procfs::inspect(pid, &variable) {
                Inspection::Marked => marked.push(pid),
                Inspection::Unmarked { parent } => unmarked.push((pid, parent)),
                Inspection::Ended => one_has_ended = true,
                Inspection::InExec { parent } => {
                    if Instant::now() < deadline {
                        one_is_in_exec = true;
                        continue;
                    }
                    unmarked.push((pid, parent));
                }
            }
            inspected.insert(process);
        }
        let may_have_missed_all = one_has_ended && marked.is_empty();
        if one_is_in_exec {
            sleep(Duration::from_micros(200));
        } else if !may_have_missed_all || Instant::now() >= deadline {
            return with_descendants(marked, unmarked);
        }
    }
}

/// `others` holds the id of each other process, and the id of its parent.
fn with_descendants(mut found: Vec<i32>, mut others: Vec<(i32, i32)>) -> Vec<i32> {
    let mut next = 0;
    while let Some(&ancestor) = found.get(next) {
        let children = others.extract_if(.., |(_, parent)| *parent == ancestor);
        found.extend(children.map(|(pid, _)| pid));
        next += 1;
    }
    found
}

/// Kills the processes that carry `mark`, and searches again in case one of them has just forked.
pub fn kill_marked(mark: &str, preexisting: &PreexistingPids) {
    for _ in 0..MAX_KILL_ROUNDS {
        let found = find(mark, preexisting);
        if found.is_empty() {
            return;
        }
        kill(&found);
        sleep(Duration::from_millis(2));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn descendants_are_found_at_any_depth() {
        let others = vec![(4, 3), (3, 2), (5, 1), (6, 5)];
        assert_eq!(with_descendants(vec![2], others.clone()), [2, 3, 4]);
        assert_eq!(with_descendants(Vec::new(), others), [0; 0]);
    }
}
