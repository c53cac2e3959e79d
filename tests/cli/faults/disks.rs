//! Disks that are full or read-only, and a temporary folder in the wrong place.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use serde_json::json;

use super::{CHECK, is_tidy, nothing_is_left, passing, run_id, stored_runs, with_cases};
use crate::support::{Project, Ran};

const FULL: &str = "the disk was full during the trial";

/// A disk of 4 MiB over a folder, which only the commands run through it can see.
struct Disk<'a> {
    project: &'a Project,
    folder: PathBuf,
    /// Keeps the mount's namespace alive.
    holder: Child,
}

impl<'a> Disk<'a> {
    fn over(project: &'a Project, folder: &Path) -> Disk<'a> {
        fs::create_dir_all(folder).unwrap();
        let mount = r#"mount -t tmpfs -o size=4m,nr_inodes=500 none "$0" && echo mounted && exec cat"#;
        let mut command = project.other("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-c", mount]).arg(folder).current_dir("/");
        let mut holder = command.stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let said = BufReader::new(holder.stdout.take().unwrap()).lines().next();
        assert!(said.is_some(), "this system allows no user namespace, or no mount in one");
        let folder = PathBuf::from(format!("/proc/{}/root{}", holder.id(), folder.display()));
        Disk { project, folder, holder }
    }

    /// Leaves this many KiB free.
    fn fill(&self, free: u64) {
        let mut filler = File::create(self.folder.join("filler")).unwrap();
        let stopped = std::io::copy(&mut std::io::repeat(1), &mut filler).unwrap_err();
        assert_eq!(stopped.kind(), std::io::ErrorKind::StorageFull);
        filler.set_len(filler.metadata().unwrap().len() - (free << 10)).unwrap();
    }

    fn free(&self) {
        fs::remove_file(self.folder.join("filler")).unwrap();
    }

    fn run(&self, arguments: &str) -> Ran {
        let (holder, root) = (self.holder.id().to_string(), self.project.root.to_string_lossy());
        let enter =
            ["nsenter", "-t", &holder, "--user", "--mount", "--preserve-credentials", "env", "-C", &root];
        self.project.run_under(&enter, arguments)
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.folder).unwrap();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }
}

impl Drop for Disk<'_> {
    fn drop(&mut self) {
        // This closes its input.
        let _ = self.holder.wait();
    }
}

#[test]
#[ignore = "needs Linux with user namespaces, to mount a small disk"]
fn prune_frees_space_on_a_full_disk() {
    // The first fills the folder of contents, and the second the database alone.
    for prompt in ["load; head -c 400000 /dev/urandom > output/a", "load; say $(seq 20000 | tr -d '\\n')"] {
        let project = with_cases(&json!([{"id": "a", "prompt": prompt}]));
        let disk = Disk::over(&project, &project.root.join(".skillgate"));
        for _ in 0..4 {
            disk.run(&format!("{CHECK} --fresh")).exits(0);
        }
        disk.fill(0);
        disk.run("history prune --keep 1").exits(0).says("Removed 3 runs and the evidence of 3 trials.");
        fs::write(disk.folder.join("room"), vec![1; 500_000]).unwrap();
        assert_eq!(disk.run(CHECK).exits(0).trial(0)["reused"], true);
    }
}

#[test]
#[ignore = "needs Linux with user namespaces, to mount a small disk"]
fn a_full_disk_under_the_store_changes_no_verdict_and_loses_no_run() {
    let project = with_cases(&json!([
        {"id": "passes", "prompt": "load; od -N90000 /dev/urandom > output/a.txt"},
        {"id": "fails", "prompt": "say no"},
    ]));
    let disk = Disk::over(&project, &project.root.join(".skillgate"));
    let mut stored = Vec::new();
    // First with no store yet, and then with one.
    for free in [0, 4, 40, 0, 36, 80, 200] {
        disk.fill(free);
        disk.run(&format!("{CHECK} --fresh")).exits(1).says("may not be stored").says("free space");
        disk.run(&format!("{CHECK} --fresh --case passes")).exits(0).says("may not be stored");
        disk.free();
        if free >= 40 {
            stored.push(run_id(&disk.run(CHECK).exits(1).never_says("may not be stored").json()));
        }
        for id in &stored {
            disk.run(&format!("report {id}")).exits(1);
        }
    }
    assert_eq!(fs::read_to_string(disk.folder.join(".gitignore")).unwrap(), "*\n");
    nothing_is_left(&project);
}

#[test]
#[ignore = "needs Linux with user namespaces, to mount a small disk"]
fn a_full_temporary_folder_is_never_a_red() {
    let write = "head -c 300000 /dev/zero | tr '\\0' a > output/a.txt && echo done >> output/a.txt";
    let output = json!({"output_path": "output/a.txt"});
    let project = with_cases(&json!([
        {"id": "writes", "prompt": format!("load; ({write}) 2>/dev/null; true"), "entry": write, "golden": output, "contains": ["done"]},
        {"id": "verified", "prompt": "load", "entry": "true", "checks": [{"command": format!("({write}) 2>/dev/null")}]},
    ]));
    let disk = Disk::over(&project, &project.scratch.join("tmp"));
    let names_cause = |trial: String| trial.contains("No space left") || trial.contains(FULL);
    for free in [0, 200] {
        disk.fill(free);
        for check in [CHECK, "check skills/greeter --offline --json"] {
            let ran = disk.run(check).exits(2);
            assert_eq!(ran.outcomes(), ["not scored"; 2]);
            assert!((0..2).all(|case| names_cause(ran.trial(case).to_string())), "{}", ran.stdout);
            assert_eq!(ran.json()["error"]["kind"], "storage");
            assert_eq!(disk.names(), ["filler"]);
        }
        disk.free();
    }
    // Nothing that the full disk spoilt is reused.
    is_tidy(&project, &disk.run(CHECK).exits(0));
}

#[test]
#[ignore = "needs Linux with user namespaces, to mount a small disk"]
fn a_disk_that_has_room_again_by_the_end_of_a_trial_is_no_red_either() {
    let flood = "cat /dev/zero > big";
    let after = |name: &str| format!("until [ -e $(dirname $0)/{name} ]; do sleep 0.02; done");
    let project = with_cases(&json!([
        {"id": "hog", "prompt": format!("load; {}; {flood} 2>/dev/null; echo $PWD > $(dirname $0)/full; {}", after("ready"), after("tried"))},
        {"id": "starved", "contains": ["hello"], "prompt": format!(
            "load; touch $(dirname $0)/ready; {}; echo hello 2>/dev/null > a; touch $(dirname $0)/tried
            until [ -s $(dirname $0)/full ] && [ ! -e $(cat $(dirname $0)/full) ]; do sleep 0.02; done; cat a", after("full"))},
        {"id": "tidies", "contains": ["hello"], "prompt": format!("load; {flood}; rm big")},
        {"id": "tool", "contains": ["hello"], "prompt": format!(
            r#"load; said=$(2>&1 {flood}); rm big; event tool "\"name\": \"shell\", \"ok\": false, \"output\": \"$said\"""#)},
        {"id": "inodes", "contains": ["hello"], "prompt": "load; touch $(seq 600) 2>/dev/null; true"},
    ]));
    let disk = Disk::over(&project, &project.scratch.join("tmp"));
    for cases in ["hog --case starved", "tidies", "tool", "inodes"] {
        let ran = disk.run(&format!("check skills/greeter --no-judge --json --case {cases}")).exits(2);
        assert!(ran.says(FULL).outcomes().iter().all(|outcome| outcome == "not scored"), "{}", ran.stdout);
        assert!(disk.names().is_empty());
    }
}

#[test]
fn a_limit_on_the_size_of_files_is_like_a_full_disk() {
    let project = with_cases(&json!([
        {"id": "passes", "prompt": "load; seq 100000", "entry": "seq 100000 > output/a.txt", "contains": ["1"]},
        {"id": "fails", "prompt": "say no"},
    ]));
    let stored = run_id(&project.run(CHECK).exits(1).json());
    let limited =
        |check: &str| project.run_under(&["sh", "-c", r#"ulimit -f 100 && exec "$@""#, "sh"], check);
    limited(&format!("{CHECK} --fresh")).exits(1).says("may not be stored");
    limited(&format!("{CHECK} --fresh --case passes")).exits(0).says("may not be stored");
    limited("check skills/greeter --offline").exits(2).says("the script was killed by SIGXFSZ");
    assert!(stored_runs(&project).contains(&stored));
    nothing_is_left(&project);
}

#[test]
fn a_pack_that_is_about_full_disks_is_still_scored() {
    let line = "echo 'write error: No space left on device' >&2; exit 1";
    let project = with_cases(&json!([{"id": "a", "prompt": "Go.", "entry": line, "contains": ["hello"]}]));
    project.run("check skills/greeter --offline").exits(1).never_says(FULL);
}

#[test]
#[ignore = "needs Linux with user namespaces, to mount a small disk"]
fn reports_that_do_not_fit_leave_the_verdict_and_no_half_of_a_file() {
    let project = passing();
    let disk = Disk::over(&project, &project.root.join("reports"));
    let check = "check skills/greeter --no-judge --output reports";
    disk.run(check).exits(0);
    // The earlier reports make some room when they go, but not for these.
    disk.fill(0);
    disk.run(&format!("{check} --runs 40")).exits(2).says("GREEN").says("No space left");
    assert!(disk.names().iter().all(|name| ["filler", "replays"].contains(&&**name)), "{:?}", disk.names());
    assert_eq!(stored_runs(&project).len(), 2);
    nothing_is_left(&project);
}

#[test]
#[cfg(target_os = "linux")]
fn a_result_that_stdout_cannot_take_is_neither_a_success_nor_a_red() {
    let project = passing();
    let full = || File::create("/dev/full").unwrap();
    for command in
        ["check skills/greeter --no-judge", "report latest", "history", "replay", "lint", "list", "--help"]
    {
        let output = project.command(command).stdout(full()).output().unwrap();
        project.ran(output).exits(2).says("cannot write stdout: No space left");
    }
    is_tidy(&project, &project.ran(project.command(CHECK).stderr(full()).output().unwrap()).exits(0));
    assert_eq!(stored_runs(&project).len(), 2);
}

/// Runs skillgate with no right to write in the project.
fn read_only(project: &Project, arguments: &str) -> Ran {
    let chmod = |mode| assert!(project.other("chmod").args(["-R", mode, "."]).status().unwrap().success());
    // Root is held to permissions only without its capabilities.
    let is_root = rustix::process::geteuid().is_root();
    let starter: &[&str] =
        if is_root { &["setpriv", "--bounding-set=-all", "--inh-caps=-all"] } else { &["env"] };
    chmod("a-w");
    let ran = project.run_under(starter, arguments);
    chmod("u+w");
    ran
}

#[test]
fn a_read_only_project_gets_its_verdict_and_shows_its_history() {
    let project = passing();
    project.pack("rude", "cases: [{id: one, prompt: say no}]");
    read_only(&project, CHECK).exits(0).says("may not be stored").says("check the folder's permissions");
    read_only(&project, "check skills/rude --no-judge").exits(1).says("RED").says("may not be stored");
    assert!(!project.root.join(".skillgate").exists());

    let stored = run_id(&project.run(CHECK).exits(0).json());
    let ran = read_only(&project, CHECK).exits(0);
    assert_eq!(ran.says("may not be stored").json()["summary"]["reused_trials"], 1);
    read_only(&project, "history").exits(0).says(&stored);
    assert_eq!(stored_runs(&project), [stored].into());
    nothing_is_left(&project);
}

#[test]
fn a_temporary_folder_that_is_missing_or_in_the_project_is_refused() {
    let mut project = passing();
    let inside = project.write("build/tmp/file", "").with_file_name("");
    let link = project.scratch.join("link");
    std::os::unix::fs::symlink(&inside, &link).unwrap();
    for (temp, said) in [
        (inside.clone(), "is inside the project"),
        (PathBuf::from("build/tmp"), "is inside the project"),
        (link, "is inside the project"),
        (project.scratch.join("absent"), "cannot use the temporary folder"),
    ] {
        project = project.with("TMPDIR", temp.display());
        project.run(CHECK).exits(2).says(said).says("set TMPDIR to a folder outside the project");
    }
    assert!(project.agent_calls().is_empty());
    // Nothing is outside a project that is the whole home.
    let home = project.root.clone();
    let project = project.with("TMPDIR", inside.display()).with("HOME", home.display());
    project.run(CHECK).exits(0);
    project.with("TMPDIR", "skills/greeter/evals").run(CHECK).exits(2).says("is inside the pack");
}
