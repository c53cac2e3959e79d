//! Keeps the way that the tests were started from changing their results or their speed.

use std::env;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

/// This machine's PATH. If `python3` is a version manager's shim, the real one comes just before it,
/// because a shim can take ten times as long to start.
pub static PATH: LazyLock<String> = LazyLock::new(|| {
    let mut folders: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap()).collect();
    let first = folders.iter().position(|folder| folder.join("python3").is_file());
    if let (Some(first), Some(real)) = (first, python_folder())
        && folders[first] != real
    {
        folders.insert(first, real);
    }
    env::join_paths(folders).unwrap().into_string().unwrap()
});

fn python_folder() -> Option<PathBuf> {
    let output = Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output().ok()?;
    let program = PathBuf::from(String::from_utf8(output.stdout).ok()?.trim());
    Some(program.parent()?.to_owned())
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
