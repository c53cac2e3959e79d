//! Keeps the way that the tests were started from changing their results or their speed.

use std::env;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

/// This machine's PATH. A version manager's shim takes ten times as long to start as the system's `python3`,
/// so the folder of shims goes last if the system's will do.
pub static PATH: LazyLock<String> = LazyLock::new(|| {
    let given = env::var("PATH").unwrap();
    let mut folders: Vec<PathBuf> = env::split_paths(&given).collect();
    folders.sort_by_key(|folder| folder.ends_with("shims"));
    let sorted = env::join_paths(folders).unwrap().into_string().unwrap();
    if has_recent_python(&sorted) { sorted } else { given }
});

fn has_recent_python(path: &str) -> bool {
    let mut python = Command::new("python3");
    python.env("PATH", path).args(["-c", "import sys; sys.exit(sys.version_info < (3, 11))"]);
    python.output().is_ok_and(|output| output.status.success())
}

/// `nohup` and a script's background job ignore some signals, and so would every program that a test starts.
/// A signal that is caught is not passed on like that, so this catches the ignored ones and does nothing on them.
pub fn stop_passing_on_ignored_signals() {
    use tokio::signal::unix::{SignalKind, signal};

    static DONE: std::sync::Once = std::sync::Once::new();
    let catch_ignored = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
        let _entered = runtime.enter();
        for kind in [SignalKind::hangup(), SignalKind::interrupt(), SignalKind::terminate()] {
            let line = format!("kill -{} $$", kind.as_raw_value());
            let is_ignored = Command::new("sh").args(["-c", &line]).status().unwrap().success();
            if is_ignored {
                // The handler stays when this is dropped.
                drop(signal(kind).unwrap());
            }
        }
    };
    DONE.call_once(catch_ignored);
}
