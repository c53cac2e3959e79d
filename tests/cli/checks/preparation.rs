//! `setup` and `preconditions`.

use super::table::with_notes;
use super::{ends_as_named, findings};
use crate::support::{Judge, Project, steady};

const CASES: &str = "skills/demo/evals/cases.yaml";

#[test]
fn what_setup_makes_is_not_the_agents_change() {
    let project = with_notes(
        r"
x-made: &made
  input: *notes
  setup:
    - echo made > made.txt; echo more >> notes/fees.md; rm notes/berths.md
    - mkdir node_modules; echo 1 > node_modules/a.js
cases:
  - id: passed-idle
    <<: *made
    prompt: load; say $(cat made.txt)
    checks:
      - contains: made
      - changes_within: []
      - file_unchanged: [made.txt, notes/]
      - contains: {text: more, in: notes/fees.md}
      - not: [file_created: made.txt, file_exists: notes/berths.md]
      - command: test -f made.txt -a -f node_modules/a.js -a ! -e notes/berths.md
  - {<<: *made, id: failed-edit, prompt: load; echo > made.txt, checks: [changes_within: []]}
  - {<<: *made, id: failed-delete, prompt: load; rm made.txt, checks: [command: test -f made.txt]}
  - {<<: *made, id: failed-packages, prompt: load; echo 22 > node_modules/a.js, checks: [changes_within: []]}
  - {<<: *made, id: failed-revert, prompt: load; echo 'A night costs 28 euros.' > notes/fees.md, checks: [file_unchanged: notes/fees.md]}
  - {<<: *made, id: passed-again, prompt: load; echo > notes/berths.md, checks: [file_created: notes/berths.md]}
  - {<<: *made, id: failed-output, prompt: load, golden: {output_path: made.txt}, contains: made}
  - id: passed-repository
    input: *notes
    setup: git add -A && git -c user.name=a -c user.email=a@example.com commit -qm start
    prompt: load; echo x >> notes/fees.md
    checks: [changes_within: notes/fees.md, command: git diff --name-only | grep -qx notes/fees.md]
",
    );
    ends_as_named(&project, "--no-judge");
    assert_eq!(project.agent_calls().len(), 8);
    ends_as_named(&project, "--no-judge");
    assert_eq!(project.run("rescore latest --no-judge --json").exits(1).json()["passed_count"], 3);
    assert_eq!((project.agent_calls(), project.leftovers()), (vec![], vec![]));
}

#[test]
fn setup_is_part_of_the_input_and_a_precondition_is_not() {
    let project = with_notes(
        "cases: [{id: passed, prompt: load; test ! -e ../pack && say $(cat a), setup: evals/prepare/run.sh, contains: one}]",
    );
    project.program("skills/demo/evals/prepare/run.sh", r#"cp "$(dirname "$0")/seed" a"#);
    project.write("skills/demo/evals/prepare/seed", "one");
    let agent_runs = || {
        ends_as_named(&project, "--no-judge");
        project.agent_calls().len()
    };
    assert_eq!(agent_runs(), 1);
    project.write("skills/demo/evals/verify.sh", "true");
    project.edit(CASES, "contains:", "preconditions: [file_exists: a], contains:");
    assert_eq!(agent_runs(), 0);
    project.write("skills/demo/evals/prepare/seed", "one more");
    project.run("rescore latest --no-judge").exits(2).says("have changed");
    assert_eq!(agent_runs(), 1);
    project.edit(CASES, "run.sh,", "run.sh; touch b,");
    assert_eq!(agent_runs(), 1);
    project.edit(CASES, "file_exists: a", "file_exists: c");
    project.run("check skills/demo --no-judge").exits(2).says("c does not exist");
    assert_eq!(project.agent_calls().len(), 0);
}

#[test]
fn a_case_that_does_not_start_as_it_should_is_not_scored_and_costs_nothing() {
    let judge = Judge::lenient();
    let project = with_notes(
        r"
x-fix: &fix {prompt: load; echo metres > depth, checks: [command: evals/units.sh depth]}
cases:
  - {<<: *fix, id: unscored-already-right, setup: echo metres > depth, preconditions: [not: {command: evals/units.sh depth}]}
  - {<<: *fix, id: unscored-no-script, preconditions: [not: {command: sh units.sh}]}
  - {<<: *fix, id: unscored-no-file, preconditions: [not_contains: {text: metres, in: depth}]}
  - {<<: *fix, id: unscored-setup-fails, setup: echo no space left >&2; exit 1}
  - {<<: *fix, id: unscored-setup-hangs, setup: {run: sleep 600, timeout: 1}}
",
    )
    .judged_by(&judge);
    project.program("skills/demo/evals/units.sh", "grep metres $1");
    ends_as_named(&project, "--expect-fail").exits(2);
    insta::assert_snapshot!(steady(&project.run("check skills/demo").exits(2).stdout));
    assert!(project.agent_calls().is_empty() && judge.requests().is_empty());
}

#[test]
fn a_precondition_leaves_no_trace_and_counts_for_nothing() {
    let project = with_notes(
        r"
activation: forced
cases:
  - id: passed
    prompt: test ! -e litter && echo metres > output/depth
    preconditions: [command: touch litter, not: {command: grep metres output/depth}]
    checks: [command: grep metres output/depth]
  - {id: skipped, prompt: say hi, input: *notes, preconditions: [file_exists: notes/]}
",
    );
    let run = ends_as_named(&project, "--no-judge").json();
    assert_eq!(findings(&run, 0)[1]["message"], "a precondition is met: `grep metres output/depth` failed");
}

#[test]
fn the_judge_sees_what_setup_made_as_an_input() {
    let judge = Judge::lenient();
    let project = with_notes("cases: [{id: passed, prompt: load; say hi, setup: echo made > a.txt}]");
    ends_as_named(&project.judged_by(&judge), "");
    let state = judge.requests()[0].state();
    assert_eq!(state["input_files"], serde_json::json!([{"path": "a.txt", "content": "made\n"}]));
    assert_eq!(state["files_produced"], serde_json::json!([]));
}

#[test]
fn commands_can_name_the_folders_of_the_evals() {
    let project = Project::with_agent();
    let case = |id: &str, check: &str| {
        format!(
            "  - {{id: {id}, setup: cp -R evals/fixtures/a/. ., prompt: load; cp b output, checks: [{check}]}}\n"
        )
    };
    let same = "command: diff -r evals/goldens/a output";
    project.pack("demo", &format!("cases:\n{}{}", case("a", same), case("b", &format!("not: {{{same}}}"))));
    project.write("skills/demo/evals/fixtures/a/b", "text");
    project.write("skills/demo/evals/goldens/a/b", "text");
    assert_eq!(project.run("check skills/demo --no-judge --json").exits(1).outcomes(), ["passed", "failed"]);
}

#[test]
fn a_verifier_that_cannot_start_or_lacks_a_program_is_not_scored() {
    let project = Project::with_agent();
    let cases = "cases:
  - {id: a, prompt: load, checks: [command: evals/verify.sh]}
  - {id: b, prompt: load, input: {files: [evals/fixtures/plain.sh]}, checks: [command: ./plain.sh]}
  - {id: c, prompt: load, checks: [command: evals/runs.sh]}
  - {id: d, prompt: load, checks: [command: false && ./built]}";
    project.pack("demo", cases);
    project.program("skills/demo/evals/verify.sh", "no-such-program || exit 1");
    project.program("skills/demo/evals/runs.sh", "./unwritten");
    project.write("skills/demo/evals/fixtures/plain.sh", "true");
    let ran = project.run("check skills/demo --no-judge --json").exits(1);
    assert_eq!(ran.outcomes(), ["not scored", "not scored", "failed", "failed"]);
    ran.says("`no-such-program` is not installed").never_says("missing-script");
}
