//! What is reused, what is run again, and grading stored evidence anew.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::support::{Judge, Project, Reply, steady};

const CASES: &str = "skills/greeter/evals/cases.yaml";
const CHECK: &str = "check skills/greeter";

/// Checked once already, and green.
fn checked(judge: &Judge) -> Project {
    let project = Project::with_agent().judged_by(judge);
    project.pack(
        "greeter",
        "cases:
- id: file
  prompt: load; cp name.txt output/out.txt; say done
  input: {files: [{src: evals/fixtures/name.txt, dest: name.txt}]}
  golden: {path: evals/goldens/out.txt, output_path: output/out.txt, match: lines}
- id: words
  prompt: load; say hello
  contains: [hello]
  assertions: [It is polite.]
",
    );
    project.write("skills/greeter/evals/fixtures/name.txt", "Ada\n");
    project.write("skills/greeter/evals/goldens/out.txt", "Ada\n");
    project.run(CHECK).exits(0);
    assert_eq!(project.agent_calls(), ["file 1", "words 1"]);
    project
}

#[test]
fn an_unchanged_pack_costs_nothing_and_says_so() {
    let judge = Judge::lenient();
    let project = checked(&judge).with("SKILLGATE_CUSTOM_DECISION_API_KEY", "a-new-key-changes-nothing");
    insta::assert_snapshot!(steady(&project.run(CHECK).exits(0).stdout));
    assert_eq!((project.agent_calls().len(), judge.requests().len()), (0, 2));
}

#[test]
fn an_edit_costs_only_what_it_could_change() {
    let both = &["file 1", "words 1"][..];
    for (file, old, new, code, agent_calls, judged) in [
        (CASES, "say hello", "say hello-there", 0, &["words 1"][..], 1),
        ("skills/greeter/evals/fixtures/name.txt", "Ada", "Ada ", 0, &["file 1"], 1),
        ("skills/greeter/SKILL.md", "warmly", "briefly", 0, both, 2),
        ("skills/greeter/evals/goldens/out.txt", "Ada", "Bob", 1, &[], 1),
        (CASES, "polite", "friendly", 0, &[], 1),
        (CASES, "[hello]", "[goodbye]", 1, &[], 0),
        (CASES, "cases:", "# A comment.\ncases:", 0, &[], 0),
    ] {
        let judge = Judge::lenient();
        let project = checked(&judge);
        project.edit(file, old, new);
        project.run(CHECK).exits(code);
        assert_eq!(project.agent_calls(), agent_calls, "{new}");
        assert_eq!(judge.requests().len() - 2, judged, "{new}");
    }
}

#[test]
fn whatever_could_change_a_trial_is_in_its_key() {
    let judge = Judge::lenient();
    let project = checked(&judge).with("REGION", "north");
    for flags in [
        "--model other",
        "--reasoning-effort high",
        "--command-version 2",
        "--seed 1",
        "--activation forced",
        "--env REGION",
        "--fresh",
        "--evidence-days 0",
    ] {
        project.run(&format!("{CHECK} {flags}")).exits(0);
        assert_eq!(project.agent_calls().len(), 2, "{flags}");
    }
    project.write("skills/greeter/references/tone.md", "Be kind.");
    project.run(CHECK).exits(0);
    assert_eq!(project.agent_calls().len(), 2);
    project.run(&format!("{CHECK} --runs 3 --jobs 2 --timeout 200")).exits(0);
    assert_eq!(project.agent_calls(), ["file 2", "file 3", "words 2", "words 3"]);
}

#[test]
fn the_value_of_a_listed_variable_counts_even_if_it_is_a_key() {
    let judge = Judge::lenient();
    let mut project = checked(&judge);
    for (value, flags, agent_calls) in [
        ("", "--env SHOP_TOKEN", 0),
        ("the-first-value", "--env SHOP_TOKEN", 2),
        ("the-second-value", "--env SHOP_TOKEN", 2),
        ("the-second-value", "--env SHOP_TOKEN", 0),
        ("", "--env PATH", 2),
    ] {
        project = project.with("SHOP_TOKEN", value);
        project.run(&format!("{CHECK} {flags}")).exits(0);
        assert_eq!(project.agent_calls().len(), agent_calls, "{value} {flags}");
    }
    // So does that of a variable that every agent gets, once it is listed.
    for zone in ["UTC", "JST-9"] {
        project = project.with("TZ", zone);
        project.run(&format!("{CHECK} --env TZ")).exits(0);
        assert_eq!(project.agent_calls().len(), 2);
    }
}

#[test]
fn a_command_of_unknown_version_is_never_reused() {
    let judge = Judge::lenient();
    let project = checked(&judge).with("SKILLGATE_COMMAND_VERSION", "");
    for _ in 0..2 {
        project.run(CHECK).exits(0);
        assert_eq!(project.agent_calls().len(), 2);
    }
}

#[test]
fn a_failure_is_reused_and_an_outage_is_not() {
    let project = Project::with_agent();
    let better = project.scratch.join("better");
    let cases = "cases:\n- {id: fails, prompt: 'test -e X && load; say hi'}\n- {id: crashes, prompt: 'load; test -e X'}";
    project.pack("greeter", &cases.replace('X', &better.to_string_lossy()));
    let outcomes = |flags: &str| project.run(&format!("{CHECK} --no-judge --json {flags}")).outcomes();
    assert_eq!(outcomes(""), ["failed", "not scored"]);
    project.write("../better", "");
    assert_eq!(outcomes(""), ["failed", "passed"]);
    assert_eq!(outcomes("--fresh"), ["passed", "passed"]);
    assert_eq!(outcomes(""), ["passed", "passed"]);
}

#[test]
fn asking_the_judge_again_cannot_launder_a_red() {
    let judge = Judge::new(|request| request.answer(|_| if request.number == 0 { 0.01 } else { 0.99 }));
    let project = Project::with_agent().judged_by(&judge);
    project.pack("greeter", "cases: [{id: one, prompt: load; say hello}]");
    project.run(CHECK).exits(1);
    project.run(CHECK).exits(1);
    assert_eq!(judge.requests().len(), 1);
}

#[test]
fn after_a_judge_outage_only_the_grading_is_repeated() {
    let down = Arc::new(AtomicBool::new(true));
    let is_down = Arc::clone(&down);
    let judge = Judge::new(move |request| {
        if is_down.load(Ordering::SeqCst) { Reply::new(402, "{}") } else { request.answer(|_| 0.99) }
    });
    let project = Project::with_agent().judged_by(&judge);
    project.pack("greeter", "cases: [{id: one, prompt: load; say hello}, {id: two, prompt: load; say hi}]");
    project.run(&format!("{CHECK} --jobs 1")).exits(2);
    assert_eq!(project.agent_calls(), ["one 1"]);
    down.store(false, Ordering::SeqCst);
    project.run(CHECK).exits(0);
    assert_eq!(project.agent_calls(), ["two 1"]);
}

#[test]
fn rescore_grades_again_keeps_the_earlier_run_and_lists_what_changed() {
    let lenient = Judge::lenient();
    let strict = Judge::new(|request| request.answer(|id| if id == "assertion_1" { 0.02 } else { 0.99 }));
    let project = checked(&lenient);
    let first = project.run("history --json").json()[0]["run_id"].as_str().unwrap().to_owned();
    project.run("rescore latest").exits(0).says("no verdict differs");
    let project = project.judged_by(&strict);
    insta::assert_snapshot!(steady(&project.run(&format!("rescore {first}")).exits(1).stdout));
    let run = project.run("history show latest --json").exits(0).json();
    assert_eq!(
        json!([run["scope"]["rescored_from"], run["tasks"][1]["earlier_outcome"]]),
        json!([first, "passed"])
    );
    project.run(&format!("report {first}")).exits(0);
    assert!(project.agent_calls().is_empty());
}

#[test]
fn rescore_does_not_grade_evidence_against_another_prompt() {
    let judge = Judge::lenient();
    let project = checked(&judge);
    project.edit(CASES, "say hello", "say hello again");
    project
        .run("rescore latest")
        .exits(2)
        .says("the prompt, the fixtures, `setup` or the surroundings have changed");
}

#[test]
fn rescore_keeps_the_bar_where_it_was() {
    let project = Project::with_agent();
    project.pack(
        "greeter",
        "cases: [{id: one, prompt: load; say $SKILLGATE_TRIAL, contains: ['1']}, {id: later, status: draft}]",
    );
    project.run(&format!("{CHECK} --no-judge --runs 2 --threshold 0.4 --min-pass-rate 0.5")).exits(0);
    let run = project.run("rescore latest --no-judge --json").exits(0).json();
    assert_eq!(json!([run["tasks"][0]["min_pass_rate"], run["task_count"]]), json!([0.5, 2]));
}

#[test]
fn an_edit_to_the_commands_own_script_runs_it_again() {
    let project = Project::new().with_sh().with("SKILLGATE_COMMAND_VERSION", "1");
    project.pack("greeter", "cases: [{id: a, prompt: Greet., activation: forced, contains: [Hello]}]");
    let check = "check skills/greeter --no-judge --harness command --command 'sh agent.sh'";
    project.write("agent.sh", "echo Hello");
    project.run(check).exits(0);
    project.run(check).exits(0).says("reused");
    project.write("agent.sh", "echo Bye");
    project.run(check).exits(1);
}
