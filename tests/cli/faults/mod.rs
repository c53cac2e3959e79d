//! What docs/faults.md promises: after each fault the verdict is right, the message is clear, no process or
//! folder stays, and no stored run is lost.
//!
//! Those that are slow or mount a disk run with `cargo test --test cli -- faults:: --skip real_agents --ignored`.

mod agents;
#[cfg(target_os = "linux")]
mod daemons;
mod disks;
mod edits;
mod judges;
mod kills;
mod limits;
mod stopping;
mod store;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::processes::processes_in;
use crate::support::{Project, Ran, wait_until};

const CHECK: &str = "check skills/greeter --no-judge --jobs 1 --json";
const STORE: &str = ".skillgate/runs.sqlite";

/// A project whose pack `greeter` has these cases.
fn with_cases(cases: &Value) -> Project {
    let project = Project::with_agent();
    project.pack("greeter", &json!({"cases": cases}).to_string());
    project
}

fn passing() -> Project {
    with_cases(&json!([{"id": "one", "prompt": "load; say hello", "contains": ["hello"]}]))
}

#[track_caller]
fn nothing_is_left(project: &Project) {
    wait_until("every process has ended", || processes_in(&project.scratch).is_empty());
    assert!(project.leftovers().is_empty(), "{:?}", project.leftovers());
}

fn run_id(run: &Value) -> String {
    run["run_id"].as_str().unwrap().to_owned()
}

#[track_caller]
fn stored_runs(project: &Project) -> BTreeSet<String> {
    project
        .run("history --json --limit 1000")
        .exits(0)
        .json()
        .as_array()
        .unwrap()
        .iter()
        .map(run_id)
        .collect()
}

/// Holds a check to have cleared up, and to have stored its run.
#[track_caller]
fn is_tidy(project: &Project, ran: &Ran) {
    nothing_is_left(project);
    assert!(stored_runs(project).contains(&run_id(&ran.json())));
}

/// Runs skillgate with so many MiB of memory and seconds of processor time.
fn capped(project: &Project, mib: u64, seconds: u64, arguments: &str) -> Ran {
    let memory = memory_cap("-d", mib);
    limited(project, &format!("{memory} && ulimit -t {seconds}"), arguments)
}

/// Only Linux enforces such a cap, and macOS may refuse to set it.
fn memory_cap(flag: &str, mib: u64) -> String {
    if cfg!(target_os = "linux") { format!("ulimit {flag} {}", mib << 10) } else { "true".to_owned() }
}

/// Runs skillgate after these `ulimit` commands.
fn limited(project: &Project, limits: &str, arguments: &str) -> Ran {
    // The stacks of the threads count as memory, and by default there are some for each core.
    let line = format!("{limits} && TOKIO_WORKER_THREADS=2 RAYON_NUM_THREADS=2 exec \"$@\"");
    project.run_under(&["sh", "-c", &line, "sh"], arguments)
}

/// A number below `end` that looks random, and is the same for the same `seed` on every run.
fn draw(seed: u64, end: u64) -> u64 {
    let mixed = seed.wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((mixed ^ (mixed >> 31)).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 33) % end
}
