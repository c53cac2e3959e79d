//! A change cannot pass by changing its tests.

use serde_json::json;

use super::{CASES, CHECK, ONE, WORDS, at_base, case, greeter, merge, standings};
use crate::support::steady;

const ACCEPT: &str = "check --no-judge --against main --accept-case-changes";

#[test]
fn every_way_to_weaken_a_case_leaves_its_regression_red() {
    let steady_case = case("steady", "tags: [smoke]");
    let hello = case("hello", "tags: [smoke], contains: [hello]");
    let project = at_base("echo hello", &[steady_case.clone(), hello.clone()], "");
    project.write(WORDS, "echo go away");
    let edits = [
        (String::new(), "removed"),
        (hello.replace("tags", "status: draft, tags"), "changed to a draft"),
        (hello.replace("[hello]", "[away]"), "changed (checks)"),
        (hello.replace("load;", "load; say hello; exit;"), "changed (prompt)"),
        (
            "  - {id: hello, prompt: say no, should_trigger: false}".to_owned(),
            "changed (prompt, should_trigger",
        ),
        (case("renamed", "contains: [away]"), "removed"),
    ];
    for (edited, said) in edits {
        project.write(CASES, format!("cases:\n{steady_case}{edited}"));
        project.run("check --no-judge").exits(0);
        let ran = project.run(CHECK).exits(1);
        ran.says("greeter/hello as it was at the base").says(&format!("greeter/hello: {said}"));
        project.run(ACCEPT).exits(0).says("1 earlier case accepted");
    }
    project.write(CASES, format!("cases:\n{steady_case}{}", case("hello", "contains: [hello]")));
    project.run(&format!("{CHECK} --tag smoke")).exits(1);
}

#[test]
fn goldens_fixtures_and_verifiers_are_part_of_a_case() {
    let copy = "'load; cat in.txt > output/a; sh $SKILLGATE_SKILL_DIR/words >> output/a; say done'";
    let given = format!("prompt: {copy}, input: {{files: [{{src: evals/fixtures/in.txt, dest: in.txt}}]}}");
    let cases = [format!("  - {{id: verified, {given}, checks: [command: sh evals/verify.sh]}}\n")];
    let project = at_base("echo hello", &cases, "");
    let golden = case("golden", "golden: {path: evals/goldens/a.txt, match: lines}");
    project.write(CASES, project.read(CASES) + &golden);
    let evals =
        [("fixtures/in.txt", ""), ("verify.sh", "grep -q hello output/a"), ("goldens/a.txt", "hello")];
    for (file, text) in evals {
        project.write(&format!("skills/greeter/evals/{file}"), text);
    }
    merge(&project);
    project.run("check --no-judge").exits(0);
    for (file, text) in [("fixtures/in.txt", "hello"), ("verify.sh", "true")] {
        project.git("checkout -q .").write(WORDS, "echo go away");
        project.write("skills/greeter/evals/goldens/a.txt", "go away");
        project.write(&format!("skills/greeter/evals/{file}"), text);
        project.run("check --no-judge").exits(0);
        project.run(CHECK).exits(1).says("against main: 2 regressed").says("changed (golden)");
    }
}

#[test]
fn a_lowered_setting_counts_as_a_changed_case() {
    let cases = [case("hello", "contains: [hello]")];
    let project = at_base("echo hello", &cases, "runs: 3");
    project.write(WORDS, "test $SKILLGATE_TRIAL = 3 && echo oops || echo hello");
    for (settings, said) in
        [("runs: 1", "runs"), ("{runs: 3, threshold: 0.6}", "threshold"), ("confirm: 4", "runs")]
    {
        project.write("skillgate.yaml", settings);
        project.run(CHECK).exits(1).says(&format!("greeter/hello: changed ({said}"));
    }
}

#[test]
fn a_case_with_its_floor_lowered_keeps_the_old_floor() {
    let project =
        at_base("echo hello", &[case("hello", "min_pass_rate: 1, contains: [hello]")], "threshold: 0");
    project.write(WORDS, "echo go away");
    project.edit(CASES, "min_pass_rate: 1", "min_pass_rate: 0");
    project.run(CHECK).exits(1).says("changed (min_pass_rate)");
}

#[test]
fn a_removed_case_gets_todays_version_of_a_skill_that_it_needed() {
    let prompt = "'load; say \"$(sh $SKILLGATE_SKILL_DIR/../other/words)\"'";
    let needs = format!("  - {{id: needs, prompt: {prompt}, skills: [../other], contains: [hello]}}\n");
    let stays = case("stays", "contains: [hello]");
    let project = at_base("echo hello", &[stays.clone(), needs], "");
    project.write("skills/other/words", "echo hello");
    merge(&project);
    project.write(CASES, format!("cases:\n{stays}"));
    project.write("skills/other/words", "echo go away");
    project.run(CHECK).exits(1).says("greeter/needs as it was at the base");
}

#[test]
fn deleting_all_evals_hides_nothing() {
    let project = greeter();
    project.git("rm -rq skills/greeter/evals").write(WORDS, "echo go away");
    insta::assert_snapshot!(steady(&project.run(CHECK).exits(1).stdout));
    project.run(ONE).exits(1);
    project.run(&format!("{CHECK} --dry-run")).exits(0).says("2 to reuse");
    project.run(ACCEPT).exits(0);
    project.run(&format!("{ACCEPT} --require-evals")).exits(1);
    project.write(WORDS, "echo hello there");
    project.run(CHECK).exits(0).says("2 tests changed");
}

#[test]
fn evals_outside_the_skill_count_as_its_own() {
    let project = greeter();
    let cases = project.read(CASES);
    project.git("rm -rq skills/greeter/evals").write("checks/greeter/cases.yaml", cases);
    project.write("skillgate.yaml", "evals: checks/{skill}/cases.yaml");
    merge(&project);
    project.write(WORDS, "echo hello there");
    project.run(CHECK).exits(0).says("against main: 0 regressed, 1 already failing;");
    project.write(WORDS, "echo go away");
    project.write("skillgate.yaml", "");
    project.run(CHECK).exits(1).says("greeter/hello as it was at the base");
    project.git("checkout -q skillgate.yaml").git("rm -rq checks");
    project.run(CHECK).exits(1).says("greeter/hello as it was at the base");
}

#[test]
fn a_case_that_is_edited_into_failing_blocks() {
    let project = greeter();
    for words in ["echo hello", "echo hello there"] {
        for (old, new) in [("[hello]", "[hello, never]"), ("[hello]", "[never]"), ("[bye]", "[bye, never]")] {
            project.git("checkout -q .").write(WORDS, words);
            project.edit(CASES, old, new);
            project.run(CHECK).exits(1).says("0 regressed, 1 newly failing");
        }
        // It fails no more than it did.
        project.edit(CASES, "[bye, never]", "[farewell]");
        assert_eq!(standings(&project.run(ONE).exits(0).json()), json!([null, "already failing"]));
    }
}

#[test]
fn harmless_edits_cost_no_trial() {
    let project = greeter();
    project.write(WORDS, "echo hello there");
    project.edit(CASES, "[hello]", "[hello, there], tags: [new]");
    project.edit(CASES, "id: bye", "id: farewell");
    let ran = project.run(CHECK).exits(0);
    ran.says("hello: stricter (checks)").says("farewell: renamed from bye").says("1 already failing");
    assert_eq!(project.agent_calls(), ["bye 1", "bye 2", "farewell 1", "hello 1"]);
    // With the same skill, an earlier case has nothing to show.
    project.git("checkout -q .").write(CASES, format!("cases:\n{}", case("new", "contains: [hello]")));
    project.run(CHECK).exits(0).says("greeter/hello: removed");
    assert_eq!(project.agent_calls(), ["new 1"]);
}

#[test]
fn an_earlier_case_that_is_not_scored_is_no_pass() {
    let project = at_base(
        "echo hello",
        &[case("hello", "contains: [hello]"), case("odd", "requires: [absent-program]")],
        "",
    );
    project.write(CASES, format!("cases:\n{}", case("hello", "contains: [hello]")));
    project.write(WORDS, "echo hello there");
    project.run(CHECK).exits(2).says("greeter/odd as it was at the base").says("--accept-case-changes");
    project.run(ACCEPT).exits(0);
}
