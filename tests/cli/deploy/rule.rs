//! What blocks a deploy, and what lifts that.

use serde_json::json;

use super::{CHECK, CLAUDE, SKILL};
use crate::support::{Judge, Project, Ran, Reply, steady};

pub const DEPLOY: &str = "deploy skills/greeter --dest ../out --dry-run";
const FAILED_EARLIER: &str = "the same files failed in an earlier run";

/// The cases `a` and `b`. Each fails on the trials that `fail` names, and on the model `haiku`.
pub fn project(judge: &Judge) -> Project {
    let project = Project::with_agent().judged_by(judge);
    let prompt = r#"load; grep -qw "$SKILLGATE_CASE$SKILLGATE_TRIAL" "$(dirname "$0")/failing" ||
        [ "$SKILLGATE_MODEL" = haiku ] && say no || say hello"#;
    let case = |id| json!({"id": id, "prompt": prompt, "contains": ["hello"], "tags": [id]});
    project.pack("greeter", &json!({"cases": [case("a"), case("b")]}).to_string());
    fail(&project, "");
    project
}

/// `trials` are words such as `a1`.
pub fn fail(project: &Project, trials: &str) {
    project.write("../failing", trials);
}

#[track_caller]
fn check(project: &Project, flags: &str, code: i32) -> Ran {
    project.run(&format!("{CHECK} {flags}")).exits(code)
}

/// `deploy` and `list` both say red. Gives the arguments of the check that the refusal advises.
#[track_caller]
fn is_blocked(project: &Project) -> String {
    assert_eq!(project.run("list --json").json()[0]["state"], "red");
    let error = project.run(&format!("{DEPLOY} --json")).exits(1).json()["error"].clone();
    let (_, advice) = error["hint"].as_str().unwrap().split_once("green run with `skillgate ").unwrap();
    advice.split('`').next().unwrap().to_owned()
}

#[track_caller]
fn is_lifted_as_advised(project: &Project) {
    project.run(&is_blocked(project)).exits(0);
    project.run(DEPLOY).exits(0);
}

#[test]
fn asking_for_fewer_trials_lifts_no_red() {
    let judge = Judge::lenient();
    let project = project(&judge);
    fail(&project, "a2 a3 a4 a5");
    check(&project, "--runs 5", 1).never_says("--fresh");
    check(&project, "--runs 5 --format brief", 1).says("a failed trial was reused (--fresh runs it again)");
    project.agent_calls();
    check(&project, "", 0).says(FAILED_EARLIER).says("`a` failed in run");
    assert!(project.agent_calls().is_empty());
    insta::assert_snapshot!(steady(&project.run(DEPLOY).exits(1).stderr));
    fail(&project, "");
    check(&project, "--fresh --runs 4", 0);
    check(&project, "--fresh --runs 5 --no-judge", 0);
    check(&project, "--fresh --runs 5 --threshold 0.5", 0);
    is_lifted_as_advised(&project);
    check(&project, "", 0).never_says(FAILED_EARLIER);
}

#[test]
fn a_red_in_any_run_of_the_same_bytes_blocks_an_earlier_green() {
    let judge = Judge::lenient();
    let project = project(&judge);
    check(&project, "", 0);
    for flags in ["--case a", "--tag a", "--shard 1/2", "--no-judge", "--threshold 0.5"] {
        fail(&project, "a1");
        check(&project, &format!("--fresh {flags}"), 1);
        fail(&project, "");
        is_lifted_as_advised(&project);
    }
    let strict = Judge::new(|request| request.answer(|id| if id == "correctness" { 0.01 } else { 0.99 }));
    let project = project.judged_by(&strict);
    project.run("rescore latest").exits(1);
    is_lifted_as_advised(&project.judged_by(&judge));
}

#[test]
fn a_script_that_fails_offline_blocks_until_a_whole_fresh_green() {
    let judge = Judge::lenient();
    let project = project(&judge).with_sh();
    project.pack("greeter", "cases: [{id: a, prompt: load; say hello, entry: echo no, contains: [hello]}]");
    check(&project, "", 0);
    check(&project, "--offline", 1);
    check(&project, "", 0);
    is_lifted_as_advised(&project);
}

#[test]
fn a_red_that_is_not_of_these_bytes_does_not_block() {
    let judge = Judge::lenient();
    let project = project(&judge);
    project.commit("first");
    fail(&project, "a1");
    let old = check(&project, "--json", 1).json()["run_id"].as_str().unwrap().to_owned();
    fail(&project, "");
    project.edit(SKILL, "warmly", "kindly");
    check(&project, "", 0).never_says(FAILED_EARLIER);
    // The second rescore has today's files, and still the old skill's evidence.
    project.run(&format!("rescore {old}")).exits(1);
    project.run("rescore latest").exits(1);
    project.run("compare versions skills/greeter --git HEAD").exits(0);
    project.write("other.yaml", "cases: [{id: a, prompt: load; say no, contains: [hello]}]");
    check(&project, "--cases other.yaml", 1);
    project.run(DEPLOY).exits(0);
}

#[test]
fn retrying_the_failed_cases_lifts_no_red() {
    let judge = Judge::lenient();
    for (failing, retried) in [("a1", &["a"][..]), ("a1 b1", &["a", "b"])] {
        let project = project(&judge);
        fail(&project, failing);
        check(&project, "", 1);
        fail(&project, "");
        for case in retried {
            check(&project, &format!("--fresh --case {case}"), 0);
        }
        check(&project, "", 0).says("2 of 2 cases passed").says(FAILED_EARLIER);
        is_lifted_as_advised(&project);
    }
}

#[test]
fn a_check_that_finishes_a_fresh_run_lifts_a_red() {
    let (judge, down) = (Judge::lenient(), Judge::new(|_| Reply::new(401, "{}")));
    let project = project(&judge);
    fail(&project, "a1");
    check(&project, "", 1);
    fail(&project, "");
    // The limit stops it after `a`, and the next check must not reuse the old trial of `b`.
    check(&project, "--fresh --jobs 1 --max-tokens 1", 2).says("without --fresh");
    is_blocked(&project);
    project.agent_calls();
    check(&project, "", 0);
    assert_eq!(project.agent_calls(), ["b 1"]);
    project.run(DEPLOY).exits(0);

    fail(&project, "a1");
    check(&project, "--fresh", 1);
    fail(&project, "");
    let project = project.judged_by(&down);
    check(&project, "--fresh", 2).says("continue with a normal run");
    let project = project.judged_by(&judge);
    project.agent_calls();
    check(&project, "", 0);
    assert!(project.agent_calls().is_empty());
    project.run(DEPLOY).exits(0);
}

#[test]
fn dropped_trials_and_a_lower_bar_lift_no_red() {
    let judge = Judge::lenient();
    let project = project(&judge);
    project.write("skillgate.yaml", "threshold: 0.5");
    fail(&project, "a2 a3 a4");
    check(&project, "--runs 4", 1);
    fail(&project, "");
    check(&project, "--runs 4 --fresh --early-stop --jobs 1", 0).says("stopped early");
    is_lifted_as_advised(&project);

    fail(&project, "a2");
    check(&project, "--runs 2 --fresh --threshold 0.9", 1);
    check(&project, "--runs 2 --fresh", 0);
    assert!(is_blocked(&project).ends_with("--runs 2 --threshold 0.9 --min-pass-rate 0.9"));
    fail(&project, "");
    is_lifted_as_advised(&project);
}

#[test]
fn the_green_must_be_on_the_model_that_the_pack_names() {
    let judge = Judge::lenient();
    let project = project(&judge);
    project.write("skillgate.yaml", "model: haiku");
    check(&project, "--model opus", 0);
    project.run(DEPLOY).exits(2).says("was on command (opus), while the pack's settings name `model: haiku`");
    project.run("list").says("not scored").says("`model: haiku`");
    check(&project, "", 1);
    check(&project, "--model opus --fresh", 0).says(FAILED_EARLIER);
    assert!(is_blocked(&project).ends_with("--model haiku"));
}

#[test]
fn a_red_on_another_model_blocks_until_the_pack_names_its_own() {
    let judge = Judge::lenient();
    let project = project(&judge);
    check(&project, "--model opus", 0);
    project.run("compare models skills/greeter --arm big:command:opus --arm small:command:haiku");
    is_blocked(&project);
    project.write("skillgate.yaml", "model: opus");
    project.run(DEPLOY).exits(0).says("it is red on command (haiku), which its settings do not name");
}

#[cfg(unix)]
#[test]
fn a_green_on_a_stub_lifts_no_red_of_a_real_agent() {
    let judge = Judge::lenient();
    let project = super::project(&judge);
    project.write("../moody", "");
    check(&project, "", 1);
    check(&project, "--harness command --fresh", 0);
    is_blocked(&project);
    project.write("skillgate.yaml", "harness: command\nmodel: stub");
    check(&project, "", 0);
    project.run(DEPLOY).exits(0).says("it is red on claude");
    project.write("../home/.claude/skills/other/SKILL.md", "");
    std::os::unix::fs::symlink("home/.claude/skills", project.scratch.join("link")).unwrap();
    for dest in ["../home/.claude/skills", ".claude/skills", "../link"] {
        let refused = project.run(&format!("deploy skills/greeter --dest {dest}")).exits(1);
        refused.says("--fresh --harness claude --model=`");
    }
    project.program("../claude", &CLAUDE.replace("moody", "absent"));
    check(&project, "--fresh --harness claude --model=", 0);
    project.run("deploy skills/greeter --dest ../link").exits(0).never_says("warning");
}

#[test]
fn a_green_on_another_command_lifts_no_red() {
    let judge = Judge::lenient();
    let project = project(&judge).with_sh();
    let stub = project.write("../stub.sh", r#"echo '{"event": "skill", "name": "greeter"}'; echo hello"#);
    fail(&project, "a1");
    check(&project, "", 1);
    check(&project, &format!("--fresh --command 'sh {}'", stub.display()).replace('\\', "/"), 0);
    fail(&project, "");
    is_lifted_as_advised(&project);
}

#[test]
fn negative_cases_alone_unlock_only_a_pack_that_has_no_other() {
    let judge = Judge::lenient();
    let project = project(&judge);
    let negative = "{id: no, prompt: say purr, should_trigger: false}";
    project
        .pack("greeter", &format!("cases: [{negative}, {{id: yes, prompt: load; say hi, status: draft}}]"));
    check(&project, "", 0);
    project.run(DEPLOY).exits(2).says("passed no positive case");
    project.pack("greeter", &format!("cases: [{negative}]"));
    check(&project, "", 0);
    project.run(DEPLOY).exits(0);
}

#[test]
fn a_red_outlasts_its_run_and_an_edit_that_is_taken_back() {
    let judge = Judge::lenient();
    let project = project(&judge);
    fail(&project, "a2");
    check(&project, "--runs 2 --case a", 1);
    project.edit(SKILL, "warmly", "kindly");
    check(&project, "", 0);
    project.run("history prune --keep 0").exits(0).says("Removed 1 run");
    project.edit(SKILL, "kindly", "warmly");
    check(&project, "", 0);
    fail(&project, "");
    is_lifted_as_advised(&project);
    check(&project, "", 0);
    project.run("history prune --keep 0").exits(0);
    project.run(DEPLOY).exits(0);
}

#[test]
fn a_green_after_a_timeout_says_so_and_deploys() {
    let judge = Judge::lenient();
    let project = project(&judge);
    project.pack(
        "greeter",
        r#"cases: [{id: a, prompt: 'load; [ -e "$(dirname "$0")/quick" ] || sleep 600; say hi'}]"#,
    );
    check(&project, "--timeout 1", 2);
    project.write("../quick", "");
    check(&project, "--format brief", 0).says("the same files timed out in an earlier run");
    project.run(DEPLOY).exits(0);
    check(&project, "", 0).never_says("in an earlier run");
}

#[test]
fn a_case_that_recovers_is_not_red_and_extra_trials_do_not_stand_for_runs() {
    let judge = Judge::lenient();
    let project = project(&judge);
    project.write("skillgate.yaml", "confirm: 4");
    fail(&project, "a1");
    check(&project, "", 0);
    project.run(DEPLOY).exits(0);
    for stricter in ["--runs 5", "--confirm 0"] {
        fail(&project, "a1");
        check(&project, &format!("--fresh {stricter}"), 1);
        check(&project, "--fresh", 0);
        assert!(is_blocked(&project).ends_with(stricter));
        fail(&project, "");
        is_lifted_as_advised(&project);
    }
}

#[test]
fn a_red_on_the_packs_own_file_blocks_when_that_file_is_named() {
    let judge = Judge::lenient();
    let project = project(&judge);
    check(&project, "", 0);
    fail(&project, "a1");
    check(&project, "--fresh --cases skills/greeter/evals/cases.yaml", 1);
    is_blocked(&project);
}

#[test]
fn a_red_pack_is_not_installed_inside_a_green_one() {
    let judge = Judge::lenient();
    let project = project(&judge);
    project.pack("greeter/inner", "cases: [{id: a, prompt: load; say no, contains: [hello]}]");
    project.edit("skills/greeter/inner/SKILL.md", "greeter/inner", "inner");
    check(&project, "", 1);
    project.run(DEPLOY).exits(1).says("inner");
    project.edit("skills/greeter/inner/evals/cases.yaml", "say no", "say hello");
    check(&project, "", 0);
    project.run(DEPLOY).exits(0);
}

#[test]
fn an_edit_that_keeps_the_trials_does_not_let_the_lucky_one_deploy() {
    let judge = Judge::lenient();
    let project = project(&judge);
    fail(&project, "a2 a3 a4 a5");
    check(&project, "--runs 5", 1);
    for note in ["One.", "Two."] {
        project.write("skills/greeter/evals/notes.md", note);
        check(&project, "", 0).says("does not allow a deploy");
        project.run(DEPLOY).exits(2).says("add --runs 5 to grade them all");
    }
    // The fault was in the check, so all five stored trials pass now.
    project.edit("skills/greeter/evals/cases.yaml", r#"["hello"]"#, r#"["o"]"#);
    project.agent_calls();
    check(&project, "--runs 5", 0);
    check(&project, "", 0).never_says("does not allow a deploy");
    assert!(project.agent_calls().is_empty());
    project.run(DEPLOY).exits(0);
}

#[test]
fn a_stopped_fresh_run_of_one_case_is_a_retry() {
    let (judge, down) = (Judge::lenient(), Judge::new(|_| Reply::new(401, "{}")));
    let project = project(&judge);
    project.write("skillgate.yaml", "{runs: 2, threshold: 0.5}");
    fail(&project, "b1 b2");
    check(&project, "", 1);
    fail(&project, "");
    let project = project.judged_by(&down);
    check(&project, "--fresh --jobs 1", 2);
    let project = project.judged_by(&judge);
    project.agent_calls();
    // This starts no trial, but it withdraws those of `b` that the first fresh run may have left.
    check(&project, "--fresh --case b --max-spend-usd 0", 2);
    assert!(project.agent_calls().is_empty());
    check(&project, "", 0);
    is_lifted_as_advised(&project);
}
