//! `report --format workspace`

use std::fs;

use serde_json::{Value, json};

use crate::compare::steady;
use crate::support::{Judge, Project};

const EXPORT: &str = "--format workspace --output ws";

fn document(project: &Project, path: &str) -> Value {
    serde_json::from_str(&project.read(&format!("ws/{path}"))).unwrap()
}

fn names(project: &Project, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(project.root.join("ws").join(folder)).unwrap();
    let mut names: Vec<String> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// A case in which the agent does `aided` if it has the skill, and `unaided` if not.
fn case(id: &str, aided: &str, unaided: &str) -> Value {
    let prompt = format!(
        r#"event usage '"input_tokens": 100'; if test -e .agents/skills/greeter/SKILL.md; then load; {aided}; else {unaided}; fi"#
    );
    json!({"id": id, "prompt": prompt, "contains": ["Hello"]})
}

fn with_cases(cases: &[Value]) -> Project {
    let project = Project::with_agent();
    project.pack("greeter", &json!({"cases": cases}).to_string());
    project
}

#[test]
fn a_run_and_its_baseline_get_the_layout_of_both_readers() {
    let judge = Judge::lenient();
    let mut hard = case("hard", "echo card > output/card.txt; echo x > notes.md; say Hello", "say Hey");
    hard["assertions"] = json!(["It is in English."]);
    let negative = json!({"id": "unrelated", "prompt": "say purr", "should_trigger": false});
    let project = with_cases(&[hard, negative]).judged_by(&judge);
    project.run("check skills/greeter --baseline --runs 2").exits(0);
    assert_eq!(project.run(&format!("report {EXPORT}")).exits(0).stdout, "ws/iteration-1\n");
    assert_eq!(
        names(&project, "iteration-1"),
        ["benchmark.json", "eval-hard", "eval-unrelated", "feedback.json", "report.md"]
    );
    let arm = "iteration-1/eval-hard/with_skill";
    assert_eq!(names(&project, arm), ["grading.json", "outputs", "run-1", "run-2", "timing.json"]);
    assert_eq!(names(&project, &format!("{arm}/run-2/outputs")), ["answer.txt", "card.txt", "notes.md"]);
    assert_eq!(document(&project, &format!("{arm}/timing.json"))["total_tokens"], 100);
    let grading = document(&project, "iteration-1/eval-hard/without_skill/grading.json");
    assert_eq!(grading["assertion_results"], grading["expectations"]);
    assert_eq!(grading["summary"]["failed"], 1);
    let results = grading["expectations"].as_array().unwrap();
    assert!(results.iter().all(|result| !result["evidence"].as_str().unwrap().is_empty()));
    let delta = &document(&project, "iteration-1/benchmark.json")["run_summary"]["delta"];
    assert!((delta["pass_rate"].as_f64().unwrap() - 1.0 / results.len() as f64).abs() < 1e-4);
    insta::assert_snapshot!(steady(&project.read("ws/iteration-1/report.md")));
}

#[test]
fn triggering_is_no_lift_but_a_failure_to_trigger_shows() {
    let silent = json!({"id": "silent", "prompt": "say Hello", "contains": ["Hello"]});
    let project = with_cases(&[case("same", "say Hey", "say Hey"), silent]);
    project.run("check skills/greeter --baseline --no-judge").exits(1);
    project.run(&format!("report {EXPORT}")).exits(1);
    let rate = |id: &str| {
        document(&project, &format!("iteration-1/eval-{id}/with_skill/grading.json"))["summary"]["pass_rate"]
            .clone()
    };
    assert_eq!([rate("same"), rate("silent")], [0.0, 0.5]);
    assert!(project.read("ws/iteration-1/report.md").contains("**Verdict: FAIL**"));
}

#[test]
fn an_unscored_trial_has_no_grade_and_is_never_a_pass() {
    let judge = Judge::lenient();
    for (aided, unaided, flags, code, arm) in [
        ("exit 1", "say Hey", "", 2, "with_skill"),
        ("say Hello", "exit 1", "", 0, "without_skill"),
        (
            "test $SKILLGATE_TRIAL = 1 || exit 1; say Hello",
            "say Hey",
            "--runs 2 --threshold 0.5",
            0,
            "with_skill",
        ),
    ] {
        let project = with_cases(&[case("one", aided, unaided)]).judged_by(&judge);
        project.run(&format!("check skills/greeter --baseline {flags}")).exits(code);
        project.run(&format!("report {EXPORT}")).exits(code);
        let held = names(&project, &format!("iteration-1/eval-one/{arm}"));
        assert!(
            held.contains(&"not_scored.json".into()) && !held.contains(&"grading.json".into()),
            "{held:?}"
        );
        let benchmark = document(&project, "iteration-1/benchmark.json");
        assert_eq!(benchmark["metadata"]["verdict"], "NEEDS_WORK");
        assert_eq!(benchmark["run_summary"]["delta"]["pass_rate"], Value::Null);
        assert_eq!(benchmark["run_summary"][arm]["pass_rate"].is_null(), flags.is_empty());
        assert!(project.read("ws/iteration-1/report.md").contains("has no grade"));
    }
}

#[test]
fn a_green_that_shows_less_than_a_whole_check_needs_work() {
    let judge = Judge::lenient();
    let project = with_cases(&[case("a", "say Hello", "say Hello"), case("b", "say Hello", "say Hello")]);
    let project = project.judged_by(&judge);
    for (flags, code, verdict) in [
        ("", 0, "PASS"),
        ("--no-judge", 0, "NEEDS_WORK"),
        ("--case a", 0, "NEEDS_WORK"),
        ("--baseline", 0, "NEEDS_WORK"),
        ("--shard 1/2", 2, "NEEDS_WORK"),
    ] {
        project.run(&format!("check skills/greeter {flags}")).exits(0);
        let iteration = project.run(&format!("report {EXPORT}")).exits(code).stdout;
        let report = project.read(&format!("{}/report.md", iteration.trim()));
        assert!(report.contains(&format!("**Verdict: {verdict}**")), "{flags}: {report}");
    }
}

#[test]
fn every_export_gets_an_iteration_of_its_own_and_feedback_is_kept() {
    let project = with_cases(&[case("one", "say Hello", "true")]);
    project.run("check skills/greeter --no-judge").exits(0);
    project.write("ws/iteration-3/feedback.json", "mine");
    let exports: Vec<_> =
        (0..4).map(|_| project.command(&format!("report {EXPORT}")).spawn().unwrap()).collect();
    for export in exports {
        project.ran(export.wait_with_output().unwrap()).exits(0);
    }
    assert_eq!(names(&project, ""), (3..=7).map(|n| format!("iteration-{n}")).collect::<Vec<_>>());
    assert_eq!(project.read("ws/iteration-3/feedback.json"), "mine");
    assert_eq!(document(&project, "iteration-7/feedback.json"), json!({"eval-one": ""}));
}

#[test]
fn a_comparison_of_versions_or_its_last_arm_gives_the_old_skill() {
    let project = with_cases(&[case("one", "tail -1 $SKILLGATE_SKILL_DIR/SKILL.md", "true")]);
    project.git("init -q").git("add .").git("commit -qm old");
    project.edit("skills/greeter/SKILL.md", "Greet the", "Hello, greet the");
    let comparison =
        project.run("compare versions skills/greeter --git HEAD --no-judge --json").exits(0).json();
    for (at, source) in [comparison["comparison_id"].as_str().unwrap(), "latest"].into_iter().enumerate() {
        project.run(&format!("report {source} {EXPORT}")).exits(0);
        let iteration = format!("iteration-{}", at + 1);
        assert!(
            project
                .read(&format!("ws/{iteration}/eval-one/old_skill/outputs/answer.txt"))
                .starts_with("Greet")
        );
        assert_eq!(
            document(&project, &format!("{iteration}/benchmark.json"))["run_summary"]["delta"]["pass_rate"],
            0.5
        );
    }
    let models =
        project.run("compare models skills/greeter --arm a:command --arm b:command --no-judge --json");
    project.write("models.json", models.stdout);
    project.run(&format!("report models.json {EXPORT}")).exits(2).says("only a comparison of two versions");
}

#[test]
fn outputs_are_whole_from_the_store_and_said_to_be_cut_without_it() {
    let project =
        with_cases(&[case("one", r"seq 20000 > output/long; printf 'a\0b' > output/bin; say Hello", "true")]);
    project.run("check skills/greeter --no-judge --output out").exits(0);
    project.run(&format!("report out {EXPORT}")).exits(0);
    assert_eq!(project.read("ws/iteration-1/eval-one/with_skill/outputs/long").lines().count(), 20000);
    assert_eq!(project.read("ws/iteration-1/eval-one/with_skill/outputs/bin"), "a\0b");
    assert!(!project.read("ws/iteration-1/report.md").contains("Incomplete outputs"));
    fs::remove_dir_all(project.root.join(".skillgate")).unwrap();
    project.run(&format!("report out {EXPORT}")).exits(0);
    assert_eq!(names(&project, "iteration-2/eval-one/with_skill/outputs"), ["answer.txt", "long"]);
    let report = project.read("ws/iteration-2/report.md");
    assert!(
        report.contains("output/long is shortened") && report.contains("output/bin is left out"),
        "{report}"
    );
}

#[test]
fn paths_in_a_run_from_a_file_stay_inside_the_outputs() {
    let project = with_cases(&[case("one", "say Hello", "true")]);
    let mut run = project.run("check skills/greeter --no-judge --json").exits(0).json();
    let (absolute, long) = (project.root.join("escaped").display().to_string(), "n".repeat(300));
    let paths = [
        "../../../../../escaped",
        &absolute,
        "output/../../x",
        "",
        "output/.git/config",
        &long,
        "output/a",
        "a",
        "a/b",
    ];
    let file = |path| json!({"path": path, "change": "created", "size": 1, "executable": true, "content": {"kind": "text", "text": "x"}});
    run["tasks"][0]["id"] = json!("../../up");
    let evidence = &mut run["tasks"][0]["trials"][0]["evidence"];
    (evidence["id"], evidence["files"]) = (json!("unknown"), paths.into_iter().map(file).collect());
    project.write("run.json", run.to_string());
    project.run(&format!("report run.json {EXPORT}")).exits(0);
    assert_eq!(
        names(&project, "iteration-1/eval-______up/with_skill/outputs"),
        ["a", "answer.txt", "workspace"]
    );
    assert!(!project.root.join("escaped").exists());
    assert_eq!(project.read("ws/iteration-1/report.md").matches("its path leaves the workspace").count(), 4);
}

#[test]
fn a_library_gets_a_workspace_for_each_pack() {
    let project = with_cases(&[case("one", "say Hello", "true")]);
    project.pack("broken", "cases: [");
    project.run("check --no-judge --output out").exits(2);
    project.run(&format!("report out {EXPORT}")).exits(2);
    assert_eq!(names(&project, ""), ["broken-workspace", "greeter-workspace"]);
    let report = project.read("ws/broken-workspace/iteration-1/report.md");
    assert!(report.contains("**Verdict: NEEDS_WORK**") && report.contains("cases.yaml:1"), "{report}");
}

#[test]
fn only_report_offers_it_and_only_with_a_folder() {
    let project = with_cases(&[case("one", "say Hello", "true")]);
    project.run(&format!("check skills/greeter {EXPORT}")).exits(2).says("invalid value 'workspace'");
    project.run("report --format workspace").exits(2).says("needs --output");
    project.run("check skills/greeter --no-judge").exits(0);
    project.write("ws", "a file");
    project.run(&format!("report {EXPORT}")).exits(2).says("cannot write ws");
}
