//! Finds the processes that a test has left, by their working folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The id and the command line of each process whose working folder is in `folder`.
pub fn processes_in(folder: &Path) -> Vec<(i32, String)> {
    // Linux often has no lsof, and macOS has no /proc.
    if cfg!(target_os = "linux") { from_proc(folder) } else { from_lsof(folder) }
}

fn from_proc(folder: &Path) -> Vec<(i32, String)> {
    let if_inside = |process: fs::DirEntry| {
        let id = process.file_name().to_str()?.parse().ok()?;
        if !process.path().join("cwd").read_link().ok()?.starts_with(folder) {
            return None;
        }
        let line = fs::read(process.path().join("cmdline")).ok()?;
        Some((id, String::from_utf8_lossy(&line).replace('\0', " ").trim().to_owned()))
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(if_inside).collect()
}

fn from_lsof(folder: &Path) -> Vec<(i32, String)> {
    // Each process has a line pID, and later a line nFOLDER.
    let listing = printed_by("lsof", &["-w", "-d", "cwd", "-F", "pn"]);
    let mut folders: Vec<(i32, PathBuf)> = Vec::new();
    let mut id = 0;
    for line in listing.lines() {
        if let Some(number) = line.strip_prefix('p') {
            id = number.parse().unwrap();
        } else if let Some(path) = line.strip_prefix('n') {
            folders.push((id, path.into()));
        }
    }
    assert!(!folders.is_empty(), "lsof shows no process, not even this one");
    folders.retain(|(_, path)| path.starts_with(folder));
    let line_of = |id: i32| printed_by("ps", &["-ww", "-o", "args=", "-p", &id.to_string()]);
    folders.into_iter().map(|(id, _)| (id, line_of(id))).collect()
}

fn printed_by(program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).output();
    let output = output.unwrap_or_else(|cause| panic!("cannot run {program}: {cause}"));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

fn sees_a_process_until_it_ends(find: fn(&Path) -> Vec<(i32, String)>) {
    let project = super::Project::new();
    let mut child = project.other("sleep").arg("600").spawn().unwrap();
    let expected = [(i32::try_from(child.id()).unwrap(), "sleep 600".to_owned())];
    super::wait_until("the process is seen", || find(&project.scratch) == expected);
    let elsewhere = find(&project.home);
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!((elsewhere, find(&project.scratch)), (vec![], vec![]));
}

#[test]
fn a_survivor_is_seen_on_this_system() {
    sees_a_process_until_it_ends(processes_in);
}

mod faults {
    #[test]
    #[ignore = "needs lsof and ps"]
    fn a_survivor_is_seen_without_proc() {
        super::sees_a_process_until_it_ends(super::from_lsof);
    }
}
