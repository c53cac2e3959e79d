//! The store, and the commands that read it.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{Judge, Project, steady};

const STORE: &str = ".skillgate/runs.sqlite";

fn project() -> Project {
    let project = Project::with_agent();
    project.pack("greeter", "cases: [{id: one, prompt: load; say hello}]");
    project
}

fn runs(project: &Project, flags: &str) -> usize {
    project.run(&format!("history --json {flags}")).exits(0).json().as_array().unwrap().len()
}

#[test]
fn every_run_is_listed_and_reprinted_as_it_was() {
    let project = project();
    project.run("history").exits(0).says("No runs yet");
    project.pack("rude", "cases: [{id: one, prompt: say no}]").pack("broken", "cases: [");
    for (pack, code) in [("greeter", 0), ("rude", 1), ("broken", 2)] {
        let checked = project.run(&format!("check skills/{pack} --no-judge")).exits(code);
        let id = project.run("history --json").json()[0]["run_id"].as_str().unwrap().to_owned();
        assert_eq!(project.run(&format!("history show {}", &id[..8])).exits(0).stdout, checked.stdout);
    }
    let table = steady(&project.run("history").exits(0).stdout);
    insta::assert_snapshot!(
        table
            .lines()
            .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n")
            .collect::<String>()
    );
    assert_eq!(
        [runs(&project, "--pack rude"), runs(&project, "--pack ./skills/rude/"), runs(&project, "--limit 2")],
        [1, 1, 2]
    );
    project.run("history --pack nope").exits(0).says("No runs of `nope`");
    project.run("history show nope").exits(2).says("there is no run `nope`");
}

#[test]
fn a_stored_run_that_lost_a_case_gives_no_verdict() {
    let project = project();
    project.pack("greeter", "cases: [{id: one, prompt: load; say hello}, {id: two, prompt: say no}]");
    project.run("check skills/greeter --no-judge").exits(1);
    let store = rusqlite::Connection::open(project.root.join(STORE)).unwrap();
    assert_eq!(store.execute("DELETE FROM tasks WHERE document ->> 'id' = 'two'", []), Ok(1));
    drop(store);
    project.run("report latest").exits(2).says("some cases of run");
}

#[test]
fn the_store_is_private_and_ignores_itself() {
    let project = project();
    project.run("check --no-judge").exits(0);
    assert_eq!(project.read(".skillgate/.gitignore"), "*\n");
    assert_eq!(project.root.join(STORE).metadata().unwrap().permissions().mode() & 0o077, 0);
    let journal: String = rusqlite::Connection::open(project.root.join(STORE))
        .unwrap()
        .pragma_query_value(None, "journal_mode", |row| row.get(0))
        .unwrap();
    assert_eq!(journal, "wal");
}

#[test]
fn prune_keeps_the_newest_runs_and_the_evidence_that_can_be_reused() {
    let project = project();
    for _ in 0..4 {
        project.run("check --no-judge --fresh").exits(0);
    }
    project.run("history prune --keep 1 --dry-run").exits(0).says("Would remove 3 runs");
    project.run("history prune --keep 1 --older-than 1").exits(0).says("Removed 0 runs");
    assert_eq!(project.run("history prune --keep 2 --json").json(), json!({"runs": 2, "trials": 2}));
    // The last of those can still be reused, by a check with the model that it had.
    project.run("check --no-judge --model other").exits(0);
    assert_eq!(project.run("history prune --keep 1 --json").json(), json!({"runs": 2, "trials": 1}));
    project.write("skillgate.yaml", "evidence_days: 0");
    assert_eq!(project.run("history prune --keep 1 --json").json(), json!({"runs": 0, "trials": 1}));
    assert_eq!(runs(&project, ""), 1);
    project.run("rescore latest --no-judge").exits(0);
}

#[test]
fn replay_shows_a_trial_with_no_model_call() {
    let judge = Judge::new(|request| {
        request.answer(|id| if id == "assertion_1" { [0.6, 0.1, 0.2, 0.05][request.number] } else { 0.99 })
    });
    let project = project().judged_by(&judge);
    project.pack("greeter", "cases:
- {id: other, prompt: say purr, should_trigger: false}
- id: card
  prompt: load; tool shell 'ls' 'name.txt'; tool write output/card.txt; echo Hi > output/card.txt; say Written.
  assertions: [The card names Ada.]
");
    project.run("check skills/greeter").exits(1);
    let (asked, _) = (judge.requests().len(), project.agent_calls());
    insta::assert_snapshot!(steady(&project.run("replay --failed").exits(0).stdout));
    project
        .run("replay latest --case card --tail 1")
        .exits(0)
        .says("the last 1 of 3")
        .never_says("2. shell")
        .never_says("purr");
    project.run("replay --case other --failed").exits(0).says("None of the selected trials failed");
    project.run("replay --case cart").exits(2).says("did you mean `card`?");
    assert_eq!(project.run("replay --json").json().as_array().unwrap().len(), 2);
    assert_eq!((judge.requests().len(), project.agent_calls().len()), (asked, 0));
}

#[test]
fn rescore_passes_a_variable_to_a_command_as_check_does() {
    let project = Project::with_agent().with("REGION", "north");
    project
        .pack("greeter", "cases: [{id: a, prompt: load; say hi, checks: [command: test $REGION = north]}]");
    project.run("check skills/greeter --no-judge --env REGION").exits(0);
    project.run("rescore latest --no-judge --env REGION").exits(0);
    project.run("rescore latest --no-judge").exits(1);
    project.run("rescore latest --no-judge --env REGION=north").exits(2).says("--env");
}

#[test]
fn a_prune_that_does_not_commit_removes_no_file() {
    let project = project();
    project.pack(
        "greeter",
        "cases: [{id: one, prompt: load; seq $$ 9 9999999 | head -9999 > output/a; say hi}]",
    );
    for _ in 0..2 {
        project.run("check --no-judge --fresh").exits(0);
    }
    let files = || std::fs::read_dir(project.root.join(".skillgate/runs.sqlite-files")).unwrap().count();
    let execute =
        |sql| rusqlite::Connection::open(project.root.join(STORE)).unwrap().execute_batch(sql).unwrap();
    let before = files();
    // A deferred constraint makes only the commit fail.
    execute(
        "CREATE TABLE pinned (run TEXT REFERENCES runs (id) DEFERRABLE INITIALLY DEFERRED);
        INSERT INTO pinned SELECT id FROM runs",
    );
    project.run("history prune --keep 1").exits(2);
    assert_eq!((runs(&project, ""), files()), (2, before));
    execute("DROP TABLE pinned");
    project.run("history prune --keep 1").exits(0);
    assert!(files() < before);
}
