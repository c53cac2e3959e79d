//! The setting `confirm`: extra trials for a case that fails.

use serde_json::{Value, json};

use crate::project::assert_fits;
use crate::repeats::{case, check, near, project};
use crate::support::{Judge, Project, steady};

const CHECK: &str = "check skills/greeter --no-judge";

fn one(settings: &str, pattern: &str) -> Project {
    project(settings, &[case("one", pattern, "")])
}

fn trials(run: &Value) -> Vec<usize> {
    run["tasks"].as_array().unwrap().iter().map(|task| task["trials"].as_array().unwrap().len()).collect()
}

#[test]
fn only_a_case_that_fails_gets_more_trials_and_a_second_check_rolls_nothing_again() {
    let cases = [case("good", "pffff", ""), case("shaky", "fpppf", ""), case("dead", "fffpp", "")];
    let project = project("confirm: 4", &cases);
    insta::assert_snapshot!(steady(&project.run(CHECK).exits(1).stdout));
    assert_eq!(project.agent_calls().len(), 1 + 4 + 3);
    let run = check(&project, "", 1);
    assert_fits("run", &run);
    assert_eq!((trials(&run), project.agent_calls().len()), (vec![1, 4, 3], 0));
    assert_eq!(run["failed_task_ids"], json!(["dead"]));
    assert!(near(&run["summary"]["pass_rate"]["value"], 2.0 / 3.0));
    assert_eq!(run["summary"]["pass_at_k"], json!([]));
}

#[test]
fn a_case_that_recovers_is_called_flaky_everywhere() {
    let project = one("confirm: 4", "fppp");
    project.pack("other", "cases: [{id: a, prompt: load}]");
    project.run("check --no-judge --output out").exits(0).says("1 flaky");
    for (format, said) in [
        ("terminal", "failed at first, and passed 3 of 4 trials; flaky"),
        ("brief", "flaky greeter/one: failed 1 of 4 trials"),
        ("markdown", "Flaky:\n\n- greeter/one failed 1 of 4 trials"),
        (
            "github",
            "::warning file=skills/greeter/evals/cases.yaml,line=3,title=skillgate%3A greeter/one flaky",
        ),
        ("junit", "passed 3 of 4 trials; flaky"),
        ("html", "passed 3 of 4 trials; flaky"),
        ("json", r#""flaky": true"#),
    ] {
        project.run(&format!("report out --format {format}")).exits(0).says(said);
    }
    project.run("history").says("1/1, 1 flaky");
    let ui = crate::ui::Ui::start(&project);
    for page in ["history", "pack?pack=skills/greeter", ""] {
        ui.get(page).says(", 1 flaky");
    }
    ui.check("greeter", "no-judge").says("passed 3 of 4 trials; flaky");
}

#[test]
fn an_outage_is_neither_a_pass_nor_a_failure() {
    for (pattern, code, ran) in [("xpppp", 2, 1), ("fxppp", 0, 5), ("fxff", 1, 4), ("fxppf", 2, 5)] {
        assert_eq!(trials(&check(&one("confirm: 4", pattern), "", code)), [ran], "{pattern}");
    }
}

#[test]
fn a_spending_limit_leaves_a_failure_unconfirmed_and_the_next_check_goes_on() {
    let project = one("confirm: 4", "fff");
    let run = check(&project, "--max-spend-usd 0.5", 2);
    assert_eq!(run["error"]["message"], "not run: the spending limit of $0.50 was reached");
    assert_eq!(project.agent_calls(), ["one 1", "one 2"]);
    check(&project, "--max-spend-usd 0.5", 1);
    assert_eq!(project.agent_calls(), ["one 3"]);
}

#[test]
fn fail_fast_waits_until_the_failure_is_confirmed() {
    let cases = [case("a", "fpp", ""), case("b", "ff", ""), case("c", "p", "")];
    let project = project("confirm: 2", &cases);
    check(&project, "--fail-fast --early-stop --jobs 1", 1);
    assert_eq!(project.agent_calls(), ["a 1", "a 2", "a 3", "b 1", "b 2"]);
}

#[test]
fn rates_count_the_confirmed_result_but_a_case_keeps_its_own_floor() {
    let project = project("confirm: 4", &[case("shaky", "fppp", ""), case("dead", "fff", "")]);
    check(&project, "--min-pass-rate 0 --threshold 0.5", 0);
    check(&project, "--min-pass-rate 0 --threshold 0.6", 1);
    let run = check(&project, "--case shaky --max-flaky-rate 0.5", 1);
    assert_eq!(run["reasons"], json!(["100% of the cases are flaky, over the limit of 50%"]));

    let vital = self::project("confirm: 4", &[case("vital", "fpppp", "min_pass_rate: 1")]);
    vital.run(CHECK).exits(1).says("its own `min_pass_rate` needs 5 passes in 5");
    assert_eq!(vital.agent_calls(), ["vital 1"]);
}

#[test]
fn the_nearest_of_runs_and_confirm_wins() {
    for (root, pack, flags, runs, confirm, lowered) in [
        ("confirm: 4", "", "", 1, Some(4), None),
        ("confirm: 4", "", "--runs 3", 3, None, None),
        ("confirm: 4", "", "--runs 1", 1, Some(4), None),
        ("confirm: 4", "", "--confirm 0", 1, None, None),
        ("confirm: 4", "", "--confirm 4", 1, Some(4), None),
        ("confirm: 4", "", "--confirm 2", 1, Some(2), Some("--confirm")),
        ("confirm: 4", "runs: 3", "", 3, None, None),
        ("confirm: 4", "runs: 3", "--runs 1", 1, None, Some("--runs")),
        ("runs: 3", "confirm: 2", "", 1, Some(2), None),
        ("runs: 3", "", "--confirm 0", 3, None, None),
        ("runs: 3", "", "--confirm 4", 1, Some(4), Some("--confirm")),
        ("", "", "--confirm 4", 1, Some(4), Some("--confirm")),
    ] {
        let project = one(pack, "ppp");
        project.write("skillgate.yaml", root);
        let run = check(&project, flags, 0);
        assert_eq!(
            json!([run["rules"]["runs"], run["rules"]["confirm"], run["scope"]["lowered"]]),
            json!([runs, confirm, lowered.as_slice()]),
            "{root}, {pack}, {flags}"
        );
    }
    let project = one("", "ppp").with("SKILLGATE_CONFIRM", 4);
    assert_eq!(check(&project, "", 0)["rules"]["confirm"], 4);
    assert_eq!(trials(&check(&project, "--runs 3", 0)), [3]);
}

#[test]
fn an_odd_number_and_runs_beside_it_are_refused() {
    let project = one("", "p");
    project.run(&format!("{CHECK} --confirm 3")).exits(2).says("--confirm must be an even number");
    project.run(&format!("{CHECK} --confirm 22")).exits(2).says("from 0 to 20");
    project.run(&format!("{CHECK} --confirm 4 --runs 2")).exits(2).says("cannot be used with 2 runs");
    project.write("skillgate.yaml", "runs: 2\nconfirm: 4");
    project.run(CHECK).exits(2).says("skillgate.yaml:2").says("`confirm` cannot be used with 2 runs");
    assert!(project.agent_calls().is_empty());
}

#[test]
fn only_the_setting_of_the_pack_unlocks_a_deploy_and_it_is_in_the_digest() {
    let judge = Judge::lenient();
    let project = one("", "fppp").judged_by(&judge);
    let deploy = "deploy skills/greeter --dest installed";
    let flagged = project.run("check skills/greeter --confirm 4 --json").exits(0).json();
    project.run(deploy).exits(2).says("made easier by --confirm");
    project.write("skillgate.yaml", "confirm: 4");
    assert_ne!(project.run("check skills/greeter --json").exits(0).json()["digest"], flagged["digest"]);
    project.run(deploy).exits(0);
    project.write("skillgate.yaml", "confirm: 0");
    assert_eq!(check(&project, "", 1)["digest"], flagged["digest"]);
}

#[test]
fn the_lift_is_measured_on_first_trials_and_a_diagnosis_waits_for_a_confirmed_failure() {
    let project = one("confirm: 4", "fppp");
    let run = check(&project, "--baseline --diagnose", 0);
    let none = json!({"passed": 0, "failed": 1, "not_scored": 0});
    assert_eq!(run["baseline"]["cases"][0]["results"], json!([none, none]));
    assert_eq!(run["tasks"][0]["diagnosis"], json!(null));
    check(&project, "--min-lift 0.5", 1);
    assert_eq!(check(&one("confirm: 4", "fff"), "--diagnose", 1)["tasks"][0]["diagnosis"], "body");
}

#[test]
fn a_comparison_takes_no_extra_trials_and_a_flaky_control_catches_no_mutant() {
    let project = project("confirm: 4", &[case("shaky", "fppp", ""), case("good", "pp", "")]);
    project.git("init -q").git("add .").git("commit -qm first");
    project.edit("skills/greeter/SKILL.md", "warmly", "coolly");
    project
        .run("compare versions skills/greeter --git HEAD --no-judge --confirm 4")
        .says("does not use --confirm");
    assert_eq!(project.agent_calls(), ["good 1", "good 1", "shaky 1", "shaky 1"]);
    let mutation = project.run("mutate skills/greeter --no-judge --max-mutants 1 --json").exits(0).json();
    assert_eq!(json!([mutation["control"], mutation["mutants"][0]["tried"]]), json!(["green", ["good"]]));
}

#[test]
fn a_rescore_keeps_the_rule_and_cannot_confirm_a_new_failure() {
    let project = project("", &[case("shaky", "fppp", ""), case("good", "p", "")]);
    check(&project, "--confirm 4", 0);
    assert_eq!(trials(&project.run("rescore latest --no-judge --json").exits(0).json()), [4, 1]);
    project.pack("greeter", &format!("cases:\n{}", case("good", "p", "not_contains: [got]")));
    project.run("rescore latest --no-judge").exits(2).says("no stored evidence");
}

#[test]
fn shards_merge_into_the_verdict_of_the_whole() {
    let project = project("confirm: 4", &[case("shaky", "fppp", ""), case("good", "p", "")]);
    for shard in [1, 2] {
        project.run(&format!("{CHECK} --shard {shard}/2 --output out/{shard}")).exits(0);
    }
    project.run("report out/1 out/2").exits(0).says("2 of 2 cases passed; 1 flaky");
    project.run(&format!("{CHECK} --shard 2/2 --output out/2 --confirm 0")).exits(0);
    project.run("report out/1 out/2").exits(2).says("different settings");
}

#[test]
fn a_dry_run_gives_both_errors_the_cost_and_the_cheapest_fair_setting() {
    let cases: Vec<String> = (1..=20).map(|id| case(&format!("c{id}"), "p", "")).collect();
    let project = project("", &cases);
    let plain = check(&project, "--dry-run", 0);
    assert!(near(&plain["chance_of_red"], 0.6415) && plain["most_trials"] == 20, "{plain}");
    let suggestion = &plain["suggestion"];
    assert!(suggestion["confirm"] == 4 && near(&suggestion["chance_of_red"], 0.0139), "{suggestion}");

    check(&project, "--case c1", 0);
    let forecast = check(&project, "--dry-run --confirm 4 --fresh", 0);
    assert!(near(&forecast["expected_trials"], 23.1329) && near(&forecast["expected_cost_usd"], 5.7832));
    assert_eq!(json!([forecast["most_trials"], forecast["most_cost_usd"]]), json!([100, 25.0]));
    assert_eq!(forecast["suggestion"], json!(null));
    let stored = project.run(&format!("{CHECK} --dry-run --confirm 4 --case c1"));
    stored.says("An agent would run only to confirm a failure.").says("at most 4 ($1.00)");
    project
        .run(&format!("{CHECK} --dry-run --max-flaky-rate 0"))
        .says("No value of `confirm` keeps false reds under 5%");
}

#[test]
fn a_new_project_confirms_its_failures() {
    let project = one("", "fppp");
    std::fs::remove_file(project.root.join("skillgate.yaml")).unwrap();
    project.run("init").exits(0);
    project.run(CHECK).exits(0).says("1 flaky");
    project.run(&format!("{CHECK} --runs 4")).exits(1);
}
