//! Every report of `--against` is made from the stored run.

use super::{CASES, CHECK, WORDS, case, greeter};
use crate::support::{Project, steady};

/// The skill is broken, its test is deleted, and the old failure is still there.
fn with_deleted_test() -> Project {
    let project = greeter();
    project.write(WORDS, "echo go away");
    let cases = [case("bye", "contains: [bye]"), case("away", "contains: [away]")];
    project.write(CASES, format!("cases:\n{}", cases.concat()));
    project
}

#[test]
fn each_format_tells_what_blocks_from_what_does_not() {
    let project = with_deleted_test();
    project.run(&format!("{CHECK} --output out")).exits(1);
    for format in ["markdown", "github", "junit", "brief"] {
        let ran = project.run(&format!("report latest --format {format}")).exits(1);
        insta::assert_snapshot!(format, steady(&ran.stdout));
    }
    let page = project.read("out/report.html");
    assert!(page.find("Regressed since main").unwrap() < page.find("<h2>Problems").unwrap());
    assert!(project.read("out/replays/greeter_hello.as-it-was-run-01.json").contains("go away"));
    project
        .run("replay --case hello")
        .exits(0)
        .says("as it was at the base: failed")
        .says("1 at the base: passed");
}

#[test]
fn shards_merge_into_the_verdict_of_the_whole() {
    let project = with_deleted_test();
    let whole = project.run(&format!("{CHECK} --format brief")).exits(1).stdout;
    for (shard, code) in [(1, 1), (2, 0), (3, 0)] {
        project.run(&format!("{CHECK} --fresh --shard {shard}/3 --output out/{shard}")).exits(code);
    }
    let merged = project.run("report out/1 out/2 out/3 --format brief").exits(1).stdout;
    assert_eq!(merged.lines().take(2).collect::<Vec<_>>(), whole.lines().take(2).collect::<Vec<_>>());
    for flags in ["--changed", "--against main --accept-case-changes"] {
        project.run(&format!("check --no-judge {flags} --shard 2/3 --output out/2")).exits(0);
        project.run("report out/1 out/2 out/3").exits(2).says("not shards of the same run");
    }
}

#[test]
fn a_dry_run_counts_the_earlier_cases_and_a_rescore_forgives_nothing() {
    let project = with_deleted_test();
    let ran = project.run("check skills/greeter --no-judge --against main --dry-run").exits(0);
    ran.says("hello as it was at the base").says("3 trials to run").says("which is not counted here");
    assert_eq!(project.agent_calls(), [""; 0]);
    project.run(&format!("{CHECK} --accept-case-changes")).exits(0);
    project
        .run("rescore latest --no-judge")
        .exits(1)
        .says("every failure counts")
        .never_says("already failing");
}
