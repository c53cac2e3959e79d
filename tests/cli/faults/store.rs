//! A store that is shared, damaged, or from a newer version.

use std::collections::BTreeSet;
use std::fs;

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::{STORE, draw, nothing_is_left, passing, run_id, stored_runs};
use crate::support::{Judge, Project, wait_until};

const CHECK: &str = "check skills/greeter --json";
const DEPLOY: &str = "deploy skills/greeter --dest installed";
const PAGE: usize = 4096;

#[test]
fn eight_checks_at_once_lose_no_run_with_or_without_a_store() {
    let judge = Judge::lenient();
    let project = passing().judged_by(&judge);
    project.pack("rude", "cases: [{id: one, prompt: load; say go away, contains: [hello]}]");
    let mut ids = BTreeSet::new();
    for flags in ["", "--fresh"] {
        let start = |(pack, code)| {
            (project.command(&format!("check skills/{pack} --json --runs 3 {flags}")).spawn().unwrap(), code)
        };
        let checks: Vec<_> = [("greeter", 0), ("rude", 1)].repeat(4).into_iter().map(start).collect();
        stored_runs(&project);
        for (check, code) in checks {
            let ran = project.ran(check.wait_with_output().unwrap()).exits(code);
            ids.insert(run_id(&ran.never_says("may not be stored").json()));
        }
    }
    assert_eq!((ids.len(), stored_runs(&project)), (16, ids));
    nothing_is_left(&project);
}

#[test]
#[ignore = "slow: waits half a minute for the store"]
fn a_store_that_another_program_holds_is_waited_for_only_once() {
    let project = passing();
    let stored = run_id(&project.run(super::CHECK).exits(0).json());
    let holder = Connection::open(project.root.join(STORE)).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    let mut check = project.command("check skills/greeter --no-judge --runs 20").spawn().unwrap();
    wait_until("the check has ended", || check.try_wait().unwrap().is_some());
    project.ran(check.wait_with_output().unwrap()).exits(0).says("another program has locked it");
    drop(holder);
    assert_eq!(stored_runs(&project), [stored].into());
    nothing_is_left(&project);
}

/// With a green that unlocks a deploy.
fn cleared(judge: &Judge) -> Project {
    let project = passing().judged_by(judge);
    project.run(CHECK).exits(0);
    project.run(&format!("{DEPLOY} --dry-run")).exits(0);
    project
}

#[track_caller]
fn is_left_alone(project: &Project, said: &str) {
    let bytes =
        || ["", "-wal"].map(|end| fs::read(project.root.join(format!("{STORE}{end}"))).unwrap_or_default());
    let before = bytes();
    project.run(CHECK).exits(0).says("may not be stored").says(said);
    for command in ["history", "history prune --keep 0", DEPLOY] {
        let ran = project.run(&format!("{command} --json")).exits(2);
        assert_eq!(ran.says(said).json()["error"]["kind"], "storage");
    }
    assert!(bytes() == before, "the store was written to");
    assert!(!project.root.join("installed").exists());
    nothing_is_left(project);
}

#[test]
fn a_damaged_store_keeps_every_byte_and_unlocks_nothing() {
    let judge = Judge::lenient();
    let project = cleared(&judge);
    let sound = fs::read(project.root.join(STORE)).unwrap();
    let overwritten = |page: usize| {
        let mut bytes = sound.clone();
        bytes[page * PAGE..][..PAGE].fill(0xA5);
        bytes
    };
    let pages = sound.len() / PAGE;
    // A page that no command here reads.
    let notes = "SELECT rootpage - 1 FROM sqlite_schema WHERE name = 'notes'";
    let unread: u32 =
        Connection::open(project.root.join(STORE)).unwrap().query_row(notes, [], |row| row.get(0)).unwrap();
    let any = usize::try_from(draw(0, pages as u64 / 2)).unwrap();
    for bytes in [
        overwritten(unread as usize),
        overwritten(0),
        overwritten(any),
        sound[..pages / 2 * PAGE].to_vec(),
        b"no database".to_vec(),
    ] {
        project.write(STORE, bytes);
        is_left_alone(&project, "is damaged");
    }
    project.run("history").says("move it and its -wal file");
    fs::rename(project.root.join(STORE), project.root.join("damaged.sqlite")).unwrap();
    project.run(DEPLOY).exits(2).says("never been checked");
    project.run(CHECK).exits(0).never_says("may not be stored");
}

#[test]
fn damage_that_changed_no_time_stamp_stops_the_writing_once_it_is_met() {
    let judge = Judge::lenient();
    let project = cleared(&judge);
    let path = project.root.join(STORE);
    let (mut bytes, written) = (fs::read(&path).unwrap(), path.metadata().unwrap().modified().unwrap());
    bytes[PAGE..16 * PAGE].fill(0xA5);
    fs::write(&path, bytes).unwrap();
    fs::File::open(&path).unwrap().set_modified(written).unwrap();
    is_left_alone(&project, "is damaged");
}

#[test]
fn another_programs_database_is_not_taken_for_an_empty_store() {
    let judge = Judge::lenient();
    let project = passing().judged_by(&judge);
    Connection::open(project.write(STORE, "")).unwrap().execute_batch("CREATE TABLE berths (name)").unwrap();
    is_left_alone(&project, "it is not a store of runs");
}

#[test]
fn a_link_among_the_stores_own_files_is_not_written_through() {
    let project = passing();
    let private = project.write("../private", "mine");
    fs::create_dir(project.root.join(".skillgate")).unwrap();
    for name in ["open.lock", "runs.seal"] {
        std::os::unix::fs::symlink(&private, project.root.join(".skillgate").join(name)).unwrap();
    }
    project.run(super::CHECK).exits(0).never_says("may not be stored");
    assert_eq!(project.read("../private"), "mine");
}

#[test]
fn a_newer_store_keeps_every_byte_and_unlocks_nothing() {
    let judge = Judge::lenient();
    // The newer version may have been killed with its last changes still in the log.
    for in_log in [false, true] {
        let project = cleared(&judge);
        let newer = Connection::open(project.root.join(STORE)).unwrap();
        newer.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, in_log).unwrap();
        newer.pragma_update(None, "user_version", 999).unwrap();
        drop(newer);
        is_left_alone(&project, "written by a newer skillgate");
    }
}
