//! A daemon is ended with its trial, even if it is forking or is in `exec` when skillgate searches for it.

use std::fs::File;

use serde_json::json;

use super::{CHECK, is_tidy, with_cases};
use crate::support::wait_until;

/// Each trial starts one daemon, which runs `next_step` to start its own script again, for ever.
///
/// With two daemons in one trial, finding the first would cause a second search that finds the other.
/// A daemon that does survive ends when the test removes its script.
fn no_daemon_survives(next_step: &str) {
    let prompt = r#"load; here=$(dirname "$0")
        (flock -s 9; exec setsid sh "$here/daemon" "$PWD/started") 9>>"$here/alive" >/dev/null 2>&1 &
        until [ -e started ]; do sleep 0.01; done"#;
    let cases = (0..30).map(|number| json!({"id": format!("c{number}"), "prompt": prompt}));
    let project = with_cases(&cases.collect());
    project.write("../daemon", format!("[ -z \"$1\" ] || : > \"$1\"\n{next_step}\n"));
    let ran = project.run(CHECK).exits(0);
    // The test's own search of /proc could miss a daemon too. A lock is held until the last one has ended.
    let alive = File::open(project.scratch.join("alive")).unwrap();
    wait_until("every daemon has ended", || alive.try_lock().is_ok());
    is_tidy(&project, &ran);
}

#[test]
fn a_daemon_that_is_in_exec_does_not_outlive_the_run() {
    no_daemon_survives(r#"exec sh "$0""#);
}

#[test]
fn a_daemon_that_forks_and_exits_does_not_outlive_the_run() {
    no_daemon_survives(r#"sh "$0" &"#);
}
