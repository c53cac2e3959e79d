//! Trigger sets.

use serde_json::json;

use super::{CHECK, codes, demo, each};
use crate::support::Judge;

const SET: &str = "evals/trigger-evals.json";

fn set(queries: &[(&str, bool)]) -> String {
    let queries = queries.iter().map(|(query, wanted)| json!({"query": query, "should_trigger": wanted}));
    queries.collect::<serde_json::Value>().to_string()
}

#[test]
fn precision_and_recall_count_the_scored_trials_and_no_judge_is_asked() {
    let queries = [
        ("load", true),
        ("say a", true),
        ("say b", true),
        ("exit 3", true),
        ("load; say c", false),
        ("say d", false),
    ];
    let judge = Judge::lenient();
    let project = demo(&[(SET, &set(&queries))]).judged_by(&judge);
    let ran = project.run("check skills/demo --json --activation forced").exits(1);
    assert_eq!(ran.outcomes(), ["passed", "failed", "failed", "not scored", "failed", "passed"]);
    let expected = json!({
        "true_positives": 1, "false_positives": 1, "false_negatives": 2, "true_negatives": 1,
        "precision": 0.5, "recall": 1.0 / 3.0,
    });
    assert_eq!(ran.json()["summary"]["triggering"], expected);
    assert!(judge.requests().is_empty());
    for format in ["", "--format markdown", "--format html"] {
        project
            .run(&format!("report latest {format}"))
            .says("precision 50% (1 of 2 loads expected); recall 33%");
    }
}

#[test]
fn a_positive_stops_at_the_load_and_its_evidence_serves_no_other_kind_of_case() {
    // Left to run, it would pass its timeout and not be scored.
    let prompt = "load; while [ ! -e done.txt ]; do sleep 1; done";
    let project = demo(&[(SET, &set(&[(prompt, true)]))]);
    let ran = project.run("check skills/demo --json").exits(0);
    assert_eq!(ran.trial(0)["evidence"]["ending"]["kind"], "triggered");
    assert_eq!(project.run(CHECK).exits(0).trial(0)["reused"], true);
    assert_eq!(project.agent_calls().len(), 1);

    let prompt = "load; say rude";
    project.write(&format!("skills/demo/{SET}"), set(&[(prompt, true)]));
    project.run(CHECK).exits(0);
    let graded = json!([{"query": prompt, "should_trigger": true, "assertions": [{"type": "not_contains", "value": "rude"}]}]);
    project.write(&format!("skills/demo/{SET}"), graded.to_string());
    project.run("rescore latest --no-judge").exits(2);
    assert_eq!(project.run(CHECK).exits(1).trial(0)["reused"], false);
}

#[test]
fn queries_may_be_grouped_by_outcome_and_have_no_baseline() {
    let grouped = "should_trigger: [load, {text: load; true}]\nshould_not_trigger: [say no]\n";
    let project =
        demo(&[("evals/triggers.yaml", grouped), ("evals/cases.yaml", "cases: [{id: a, prompt: load}]")]);
    let ran = project.run(CHECK).exits(0);
    assert_eq!(each(&ran, "should_trigger"), [true, true, true, false]);
    assert_eq!(
        (each(&ran, "trigger_only"), codes(&ran)),
        ([false, true, true, true].map(Into::into).to_vec(), vec![])
    );
    let ran = project.run(&format!("{CHECK} --baseline"));
    let baselines: Vec<usize> =
        each(&ran, "baseline").iter().map(|trials| trials.as_array().unwrap().len()).collect();
    assert_eq!(baselines, [1, 0, 0, 0]);
}

#[test]
fn a_plugin_eval_case_must_load_the_skill_only_if_it_says_so() {
    let says_hi = "---\ntype: regex\npattern: hi\n---\n";
    let project = demo(&[("evals/a/prompt.md", "say hi"), ("evals/a/graders/a.md", says_hi)]);
    project.run(CHECK).exits(2).says("does not say whether it should");
    for (wanted, status) in [(true, 1), (false, 0)] {
        project.write("skills/demo/evals/a/prompt.md", format!("---\nshould_trigger: {wanted}\n---\nsay hi"));
        project.run(CHECK).exits(status);
    }
    project.write("skills/demo/evals/a/graders/b.md", "---\ntype: tool_used\ntool: Skill\nmax: 2\n---\n");
    project.run(CHECK).exits(2).says("says the opposite");
    project.write("skills/demo/evals/a/prompt.md", "say hi");
    project.run(CHECK).exits(1);
}

#[test]
fn a_case_that_names_the_skill_which_the_agent_chose_is_not_scored() {
    let chooses = "SKILLGATE_SKILL=emails; load; say hi";
    let defers = "Should defer to the `emails` skill.";
    let cases = json!([
        {"prompt": chooses, "expected_output": defers},
        {"prompt": chooses, "expected_output": defers, "should_trigger": true},
        {"prompt": chooses, "expected_output": "Writes five emails."},
        {"prompt": "say hi", "expected_output": defers},
    ]);
    let ran = demo(&[("evals/evals.json", &cases.to_string())]).run(CHECK).exits(1);
    assert_eq!(ran.outcomes(), ["not scored", "failed", "failed", "failed"]);
    ran.says("chose the skill `emails` instead").says("--activation forced");
    let own = json!({"cases": [{"id": "a", "prompt": chooses, "expected": defers}]});
    demo(&[("evals/cases.yaml", &own.to_string())]).run(CHECK).exits(1);
}
