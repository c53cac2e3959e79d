use std::collections::HashMap;

use rusqlite::ffi;

use super::*;
use crate::record::{Evidence, Time};
use crate::secrets::Masked;
use crate::settings::Harness;
use crate::snapshot::Snapshots;

fn time(seconds: i64) -> Time {
    Time::from_second(seconds).unwrap()
}

fn save(store: &Store, id: &str, key: Option<&str>, seconds: i64) {
    let evidence = Evidence { id: id.to_owned(), started_at: time(seconds), ..Evidence::default() };
    let new = NewEvidence {
        key,
        label: Label { pack: "demo", case: "one", harness: Harness::Command },
        evidence: &Masked::from_store(evidence),
        snapshots: &Masked::from_store(Snapshots::default()),
        verifications: &HashMap::<String, Masked<bool>>::new(),
    };
    store.save_evidence(&new).unwrap();
}

#[test]
fn the_newest_evidence_under_a_key_is_reused_until_it_expires_or_is_withdrawn() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    save(&store, "older", Some("a"), 10);
    save(&store, "newer", Some("a"), 20);
    save(&store, "withdrawn", Some("b"), 20);
    store.stop_reusing_keys(&["b".to_owned()]).unwrap();
    for (key, since, expected) in
        [("a", 0, Some("newer")), ("a", 19, Some("newer")), ("a", 20, None), ("b", 0, None), ("c", 0, None)]
    {
        let found = store.reusable(key, time(since)).unwrap().map(|evidence| evidence.id);
        assert_eq!(found.as_deref(), expected, "{key} since {since}");
    }
    assert!(store.evidence("withdrawn").unwrap().is_some());
}

#[test]
fn evidence_without_a_run_is_pruned_unless_it_would_be_reused() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    let rows = [
        ("expired", Some("a"), 5, false),
        ("replaced", Some("b"), 20, false),
        ("newest", Some("b"), 30, true),
        ("never reused", None, 30, false),
    ];
    for (id, key, seconds, _) in rows {
        save(&store, id, key, seconds);
    }
    let keep = Keep { newest: 1, since: None, reusable_since: time(10) };
    for is_dry_run in [true, false] {
        assert_eq!(prune(folder.path(), keep, is_dry_run).unwrap().trials, 3);
        for (id, _, _, stays) in rows {
            assert_eq!(store.evidence(id).unwrap().is_some(), stays || is_dry_run, "{id}");
        }
    }
}

#[test]
fn the_start_of_an_id_must_match_only_one_document() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    let fill = "CREATE TEMP TABLE numbers (sequence, id, document);
        INSERT INTO numbers VALUES (1, 'abff', '1'), (2, 'ac00', '2'), (3, 'ab00', '3')";
    store.with(|connection| connection.execute_batch(fill)).unwrap();
    for (id, expected) in [
        ("abff", Some(Some(1))),
        ("abf", Some(Some(1))),
        ("ac", Some(Some(2))),
        ("latest", Some(Some(3))),
        ("ad", Some(None)),
        ("", Some(None)),
        ("ab", None),
    ] {
        assert_eq!(store.by_id::<u8>("numbers", id, "").ok(), expected, "{id}");
    }
}

#[test]
fn each_sqlite_error_gets_its_own_next_step() {
    for (code, damaged, next_step) in [
        (ffi::SQLITE_CORRUPT, true, "creates a new store"),
        (ffi::SQLITE_NOTADB, true, "creates a new store"),
        (ffi::SQLITE_BUSY, false, "another program has locked it"),
        (ffi::SQLITE_FULL, false, "free space"),
    ] {
        let cause = rusqlite::Error::SqliteFailure(ffi::Error::new(code), None);
        assert_eq!(is_damage(&cause), damaged, "{code}");
        assert!(failure(Path::new(FILE), &cause).hint.unwrap().contains(next_step), "{code}");
    }
}
