//! `kill -9`: of skillgate, of skillgate with its reaper, and of a script or a verifier.

use std::process::Child;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::stopping::{has_started, lingering, no_child_is_left};
use super::{CHECK, STORE, draw, is_tidy, nothing_is_left, run_id, stored_runs, with_cases};
use crate::support::processes::processes_in;
use crate::support::{Judge, Project, wait_until};

fn kill(mut check: Child) {
    check.kill().unwrap();
    check.wait().unwrap();
}

/// As when a whole container is killed, except that the agents go on.
fn kill_with_reaper(project: &Project, check: Child) {
    kill_process(Pid::from_child(&check), Signal::STOP).unwrap();
    for (pid, _) in processes_in(&project.root).into_iter().filter(|(_, line)| line.contains("reaper")) {
        let _ = kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL);
    }
    kill(check);
}

#[test]
fn the_agents_and_their_folders_do_not_outlive_a_killed_check() {
    let project = lingering();
    let check = project.command(CHECK).spawn().unwrap();
    wait_until("the slow case has started", || has_started(&project));
    kill(check);
    no_child_is_left(&project);

    assert_eq!(project.agent_calls(), ["quick 1", "slow 1"]);
    project.write("../free", "");
    is_tidy(&project, &project.run(CHECK).exits(0));
    assert_eq!(project.agent_calls(), ["last 1", "slow 1"]);
}

#[test]
fn the_copies_that_a_comparison_or_an_import_made_do_not_outlive_it() {
    let project = lingering();
    project.git("init -q").git("add .").git("commit -qm first");
    let compare =
        project.command("compare versions skills/greeter --git HEAD --no-judge --jobs 1").spawn().unwrap();
    wait_until("the slow case has started", || has_started(&project));
    kill(compare);
    no_child_is_left(&project);

    let git = project.program("../bin/git", r#"touch "$0.started"; exec sleep 600"#);
    let path = format!("{}:{}", git.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let project = project.with("PATH", path);
    let import = project.command("import file:///absent/skills.git").spawn().unwrap();
    wait_until("the clone has started", || git.with_extension("started").exists());
    assert!(!project.leftovers().is_empty());
    kill(import);
    nothing_is_left(&project);
}

#[test]
fn packs_that_a_killed_command_did_not_land_are_never_checked_and_go_with_the_next() {
    let project = Project::new();
    let [left, busy] = ["left", "busy"].map(|name| {
        project.write(&format!("skills/.skillgate-arrivals-{name}/.skillgate/a/SKILL.md"), "half");
        project.write(&format!("skills/.skillgate-arrivals-{name}/CACHEDIR.TAG"), "")
    });
    let untagged = project.root.join("skills/.skillgate-arrivals-early");
    std::fs::create_dir(&untagged).unwrap();
    std::fs::File::open(untagged).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    let held = std::fs::File::open(&busy).unwrap();
    held.lock().unwrap();
    project.run("examples install json-response").exits(0);
    assert!(!left.exists() && busy.exists());
    assert_eq!(project.run("lint --json").json()["packs"].as_array().unwrap().len(), 1);
    assert_eq!(std::fs::read_dir(project.root.join("skills")).unwrap().count(), 2);
}

#[test]
fn a_kill_of_the_whole_process_group_spares_the_reaper_and_the_kept_workspaces() {
    use std::os::unix::process::CommandExt;

    let project = lingering();
    let mut check = project.command(&format!("{CHECK} --keep-workspaces")).process_group(0).spawn().unwrap();
    wait_until("the slow case has started", || has_started(&project));
    rustix::process::kill_process_group(Pid::from_child(&check), Signal::KILL).unwrap();
    check.wait().unwrap();
    wait_until("only the finished trial's folder is left", || project.leftovers().len() == 1);
    project.run(&format!("{CHECK} --case last")).exits(0);
    let [kept] = &project.leftovers()[..] else { panic!("{:?}", project.leftovers()) };
    std::fs::remove_dir_all(kept).unwrap();
    no_child_is_left(&project);
}

#[test]
#[cfg(target_os = "linux")]
fn the_next_check_clears_up_if_the_reaper_was_killed_too() {
    let project = lingering();
    let check = project.command(CHECK).spawn().unwrap();
    wait_until("the slow case has started", || has_started(&project));
    // A check that is still running keeps what is its own.
    let own = project.leftovers();
    project.run(&format!("{CHECK} --case last")).exits(0);
    kill_with_reaper(&project, check);
    assert_eq!(project.leftovers(), own);
    assert!(!own.is_empty() && !project.survivors().is_empty());

    project.agent_calls();
    project.write("../free", "");
    project.run(CHECK).exits(0);
    assert_eq!(project.agent_calls(), ["slow 1"]);
    no_child_is_left(&project);
}

#[test]
fn a_check_that_is_killed_at_random_moments_resumes_to_the_same_verdict() {
    const CASES: usize = 12;
    const JOBS: usize = 3;
    let judge = Judge::lenient();
    let case = |number| {
        let prompt = format!("load; echo {} > output/a.txt", if number == 7 { "no" } else { "hello" });
        json!({"id": format!("c{number}"), "prompt": prompt, "setup": "touch made", "checks": [{"command": "grep hello output/a.txt"}]})
    };
    let project = || with_cases(&(0..CASES).map(case).collect()).judged_by(&judge);
    let check = format!("check skills/greeter --jobs {JOBS} --json --output reports");
    // The moments are shares of a whole check, so that they cover it on a machine of any speed.
    let start = Instant::now();
    let expected = project().run(&check).exits(1).outcomes();
    let whole = u64::try_from(start.elapsed().as_micros()).unwrap();

    for round in 0..6 {
        let project = project();
        // Half the rounds have a run to lose, and the others a store to make.
        if round >= 3 {
            project.pack("other", "cases: [{id: a, prompt: load}]").run("check skills/other").exits(0);
            project.agent_calls();
        }
        let mut stored = stored_runs(&project);
        let moments = [0, 1, 2].map(|at| Duration::from_micros(whole * draw(round * 3 + at, 1100) / 1000));
        for moment in moments {
            let check = project.command(&check).spawn().unwrap();
            std::thread::sleep(moment);
            if round % 2 == 0 {
                kill(check)
            } else {
                kill_with_reaper(&project, check)
            }
            let now = stored_runs(&project);
            assert!(now.is_superset(&stored));
            stored = now;
            if project.root.join("reports/summary.json").exists() {
                project.run("report reports/summary.json").exits(1);
            }
        }
        let ran = project.run(&check).exits(1);
        assert_eq!(ran.never_says("may not be stored").outcomes(), expected);
        // Only the trials that were under way at a kill are paid for twice.
        assert!(project.agent_calls().len() <= CASES + JOBS * moments.len());
        nothing_is_left(&project);
        stored.insert(run_id(&ran.json()));
        assert_eq!(stored_runs(&project), stored);
        assert_eq!(project.read(".skillgate/.gitignore"), "*\n");
        let store = rusqlite::Connection::open(project.root.join(STORE)).unwrap();
        assert_eq!(store.query_row("PRAGMA integrity_check", [], |row| row.get(0)), Ok("ok".to_owned()));
    }
}

#[test]
fn a_script_or_a_verifier_that_is_killed_is_not_scored_and_one_that_crashes_fails() {
    for (line, outcome, said) in [
        ("kill -KILL $$", "not scored", "was killed by SIGKILL"),
        ("sh -c 'kill -KILL $$' && true", "not scored", "was killed by SIGKILL"),
        ("kill -TERM $$", "not scored", "was killed by SIGTERM"),
        // As git does on a wrong flag.
        ("exit 129", "failed", "failed"),
        ("ulimit -c 0; kill -SEGV $$", "failed", "signal"),
    ] {
        let project = with_cases(&json!([
            {"id": "script", "prompt": "Go.", "entry": line, "contains": ["hello"]},
            {"id": "verifier", "prompt": "Go.", "entry": "true", "checks": [{"command": line}]},
            {"id": "negated", "prompt": "Go.", "entry": "true", "checks": [{"not": {"command": line}}]},
        ]));
        let ran = project.run("check skills/greeter --offline --json");
        assert_eq!(ran.outcomes(), [outcome; 3], "{line}");
        assert!((0..3).all(|case| ran.trial(case).to_string().contains(said)), "{}", ran.stdout);
        is_tidy(&project, &ran);
    }
    let expected = json!({"command": {"run": "exit 137", "exit_code": 137}});
    with_cases(&json!([{"id": "a", "prompt": "load", "checks": [expected]}])).run(CHECK).exits(0);
}
