//! Comparing versions, stored runs and models.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Judge, Project};

const SKILL: &str = "skills/greeter/SKILL.md";
const CASES: &str = "skills/greeter/evals/cases.yaml";
const VERSIONS: &str = "compare versions skills/greeter --no-judge";

/// The agent does as the staged SKILL.md says, and each case looks at one thing that it says.
fn project() -> Project {
    let project = Project::with_agent();
    let case = |id: &str, word: &str| {
        let prompt = format!(
            r#"load; event usage '"input_tokens": '$(wc -c < $SKILLGATE_SKILL_DIR/SKILL.md); grep {id} $SKILLGATE_SKILL_DIR/SKILL.md || echo lost"#
        );
        format!("- {}\n", json!({"id": id, "prompt": prompt, "contains": [word]}))
    };
    project.pack(
        "greeter",
        &format!(
            "cases:\n{}- {{id: later, status: draft}}\n",
            [case("Open", "Hello"), case("Close", "Goodbye"), case("with", "Hello")].concat()
        ),
    );
    project.edit(SKILL, "Greet the person by name, warmly.", "Open with Hello.\nClose on Goodbye.");
    project
}

/// The second commit edits one instruction.
fn two_commits() -> Project {
    let project = project();
    project.commit("good").edit(SKILL, "with Hello", "with Howdy, friend");
    project.commit("broken");
    project
}

/// The same, in a repository that only the git program can read.
fn two_sha256_commits() -> Project {
    let project = project();
    project.git("init -q -b main --object-format=sha256").git("add .").git("commit -qm good");
    project.edit(SKILL, "with Hello", "with Howdy, friend");
    project.git("commit -qam broken");
    project
}

fn changes(comparison: &Value) -> Value {
    comparison["cases"].as_array().unwrap().iter().map(|case| case["change"].clone()).collect()
}

#[test]
fn an_edit_between_two_commits_is_traced_to_exactly_the_cases_that_it_broke() {
    let project = two_commits();
    let index = fs::read(project.root.join(".git/index")).unwrap();
    project.edit(SKILL, "Goodbye", "Uncommitted");
    let compare = format!("{VERSIONS} --git HEAD~1 --git HEAD");
    insta::assert_snapshot!("terminal", steady(&project.run(&compare).exits(0).stdout));
    assert_eq!(project.agent_calls().len(), 6);
    let comparison = project.run(&format!("{compare} --json --fail-on-regression")).exits(1).json();
    assert_eq!(changes(&comparison), json!(["regressed", "same", "regressed"]));
    assert_eq!(comparison["differences"][0]["conclusion"], "too few cases to tell");
    assert!(project.agent_calls().is_empty() && project.leftovers().is_empty());
    assert!(
        fs::read(project.root.join(".git/index")).unwrap() == index
            && project.read(SKILL).contains("Uncommitted")
    );

    let backwards = project
        .run(&format!("{VERSIONS} --git HEAD --git HEAD~1 --json --fail-on-regression"))
        .exits(0)
        .json();
    assert_eq!(changes(&backwards), json!(["improved", "same", "improved"]));
    assert_eq!(
        changes(&project.run(&format!("{VERSIONS} --git HEAD --json")).json()),
        json!(["same", "regressed", "same"])
    );
}

#[cfg(unix)]
#[test]
fn repositories_that_only_the_git_program_reads_give_the_same_result() {
    let project = two_sha256_commits();
    project.program("skills/greeter/scripts/two words.sh", "true");
    std::os::unix::fs::symlink("SKILL.md", project.root.join("skills/greeter/link")).unwrap();
    project.git("add .").git("commit -qm more");
    assert_eq!(
        changes(&project.run(&format!("{VERSIONS} --git HEAD~2 --json")).exits(0).json()),
        json!(["regressed", "same", "regressed"])
    );
    project.run(&format!("{VERSIONS} --git HEAD")).exits(0).says("The skill is the same on both sides");
}

#[cfg(unix)]
#[test]
fn a_plain_repository_needs_no_git_program() {
    let project = two_commits();
    project.program("skills/greeter/scripts/run.sh", "true");
    std::os::unix::fs::symlink("SKILL.md", project.root.join("skills/greeter/link")).unwrap();
    project.git("add .").git("commit -qm more");
    let broken = project.program("../bin/git", "exit 9");
    let project = project
        .with("PATH", format!("{}:{}", broken.parent().unwrap().display(), std::env::var("PATH").unwrap()));
    project.run(&format!("{VERSIONS} --git HEAD")).exits(0).says("The skill is the same on both sides");
}

#[test]
fn a_case_that_was_removed_or_weakened_is_pointed_out_and_todays_cases_run_on_both_sides() {
    let project = two_commits();
    project.edit(CASES, r#"["Goodbye"]"#, r#"["Howdy"]"#);
    project.edit(SKILL, "Goodbye", "Howdy");
    let ran = project.run(&format!("{VERSIONS} --git HEAD --json")).exits(0);
    assert_eq!(changes(&ran.json()), json!(["same", "improved", "same"]));
    ran.says("The evals have changed since HEAD (evals/cases.yaml edited)");
}

#[cfg(unix)]
#[test]
fn history_that_is_not_there_is_exit_2_before_anything_runs() {
    project().run(&format!("{VERSIONS} --git HEAD")).exits(2).says("run this in a git repository");
    let project = two_commits();
    project.pack("new", "cases: [{id: one, prompt: load}]");
    project.git(&format!("clone -q --depth 1 file://{} ../shallow", project.root.display()));
    project.write(SKILL, "No front matter.");
    project.git("commit -qam invalid").git("checkout -q HEAD~1 -- skills/greeter");
    for (arguments, cause) in [
        ("skills/new --git HEAD", "there is no pack skills/new at HEAD"),
        ("skills/greeter --git nope", "git does not know the ref `nope`"),
        ("../shallow/skills/greeter --git HEAD~1", "shallow clone"),
        ("skills/greeter --git HEAD", "HEAD:SKILL.md:1"),
        ("skills/greeter --git a --git b --git c", "more than twice"),
        ("skills/greeter --git HEAD~1 --format junit", "has no report in that format"),
    ] {
        project.run(&format!("compare versions {arguments} --no-judge")).exits(2).says(cause);
    }
    assert_eq!(
        project.run(&format!("{VERSIONS} --git nope --json")).exits(2).json()["error"]["kind"],
        "invalid_input"
    );
    assert!(project.agent_calls().is_empty() && project.leftovers().is_empty());
}

#[test]
fn an_unscored_trial_is_neither_a_regression_nor_a_gain() {
    let project = two_commits();
    project.edit(CASES, "|| echo lost", "| grep -v Howdy || exit 1");
    for refs in ["--git HEAD~1 --git HEAD", "--git HEAD --git HEAD~1"] {
        let comparison =
            project.run(&format!("{VERSIONS} {refs} --fail-on-regression --json")).exits(2).json();
        assert_eq!(changes(&comparison), json!(["not scored", "same", "not scored"]));
        assert_eq!(
            json!([comparison["differences"][0]["pass_rate"]["value"], comparison["error"]["kind"]]),
            json!([0.0, "agent_unavailable"])
        );
    }
}

#[test]
fn a_dry_run_and_a_spending_limit_cover_all_the_arms() {
    let project = two_commits();
    let forecast = project.run(&format!("{VERSIONS} --git HEAD~1 --runs 2 --dry-run --json")).exits(0).json();
    assert_eq!(json!([forecast["trials_to_run"], forecast["packs"][1]["arm"]]), json!([12, "working tree"]));
    assert!(project.agent_calls().is_empty());
    project.edit(CASES, "load;", r#"load; event usage '\"cost_usd\": 1';"#);
    let comparison =
        project.run(&format!("{VERSIONS} --git HEAD~1 --max-spend-usd 2 --jobs 1 --json")).exits(2).json();
    assert_eq!(changes(&comparison), json!(["regressed", "not scored", "not scored"]));
}

#[cfg(unix)]
#[test]
fn each_arm_is_judged_alone_and_blind_and_none_unlocks_a_deploy() {
    let judge = Judge::lenient();
    let project = two_commits().judged_by(&judge);
    project.git("tag quokka HEAD~1").git("checkout -q quokka");
    project.run("compare versions skills/greeter --git main --git quokka").exits(0);
    for request in judge.requests() {
        let body = request.body.to_string();
        assert!(
            !body.contains("quokka") && body.contains("Open with Hello") != body.contains("Howdy"),
            "{body}"
        );
    }
    project.run("compare versions skills/greeter --git main").exits(0);
    project.run("deploy skills/greeter --dest ../out").exits(2).says("was an arm of a comparison");
    project.agent_calls();
    project.run("check skills/greeter").exits(0);
    assert!(project.agent_calls().is_empty());
}

#[test]
fn stored_runs_are_compared_over_the_cases_that_they_share() {
    let project = project();
    let check = || {
        project.run("check skills/greeter --no-judge --json").json()["run_id"].as_str().unwrap().to_owned()
    };
    let old = check();
    project.edit(SKILL, "with Hello", "with Howdy");
    project.edit(CASES, "grep with", "grep  with");
    project.edit(CASES, r#""id":"Close""#, r#""id":"Renamed""#);
    let new = check();
    project.agent_calls();
    let ran = project.run(&format!("compare versions --run {old} --run {new} --json")).exits(0);
    let comparison = ran.json();
    assert_eq!(changes(&comparison), json!(["regressed"]));
    let left_out: Vec<&Value> =
        comparison["left_out"].as_array().unwrap().iter().map(|case| &case["id"]).collect();
    assert_eq!(left_out, ["Renamed", "with", "later", "Close"]);
    ran.says("+Open with Howdy.").says("The evals differ between these runs");
    assert!(project.agent_calls().is_empty());
    ran.never_says("ignores");
    let ran = project.run(&format!("{VERSIONS} --run {old} --run {new} --runs=3")).exits(0);
    ran.says("ignores the pack's folder, --no-judge, --runs");
    project.run(&format!("compare versions --run {old}")).exits(2).says("must be given twice");
}

#[test]
fn comparisons_are_stored_and_render_again() {
    let project = two_commits();
    project.run("compare list").exits(0).says("No comparisons yet");
    let made = project.run(&format!("{VERSIONS} --git HEAD~1 --json")).exits(0);
    let id = made.json()["comparison_id"].as_str().unwrap().to_owned();
    project.write("saved.json", &made.stdout);
    for command in [
        format!("compare show {id}"),
        "compare show".to_owned(),
        format!("report {id}"),
        "report saved.json".to_owned(),
    ] {
        assert_eq!(project.run(&format!("{command} --json")).exits(0).stdout, made.stdout);
    }
    for format in ["markdown", "brief"] {
        insta::assert_snapshot!(
            format,
            steady(&project.run(&format!("report {id} --format {format}")).exits(0).stdout)
        );
    }
    project.run("compare list").says(&id).says("2 regressed");
    project.run("history prune --keep 0").exits(0);
    project.run(&format!("compare show {id}")).exits(2).says("there is no comparison");
}

#[cfg(unix)]
#[test]
fn models_get_a_table_and_the_cases_on_which_they_disagree() {
    let project = Project::with_agent();
    let case = |id: &str, able: &str| {
        let prompt = format!(
            r#"load; event usage '"input_tokens": '$((${{#SKILLGATE_MODEL}} * 100))', "cost_usd": 0.5'; case $SKILLGATE_MODEL in {able}) say right;; *) say wrong;; esac"#
        );
        json!({"id": id, "prompt": prompt, "contains": ["right"]})
    };
    project.pack(
        "greeter",
        &json!({"model": "the-packs-own", "cases": [case("easy", "*"), case("hard", "qwen:70b")]})
            .to_string(),
    );
    let compare = "compare models skills/greeter --no-judge --arm small:command:tiny";
    insta::assert_snapshot!(steady(
        &project.run(&format!("{compare} --arm big:command:qwen:70b --arm usual:command")).exits(0).stdout
    ));
    project.agent_calls();
    for (arms, cause) in [
        ("", "two arms or more"),
        ("--arm small:command", "two arms are labelled `small`"),
        ("--arm big", "write LABEL:HARNESS"),
        ("--arm big:nobody", "its harness must be"),
        ("--arm big:codex --fresh", "CODEX_BIN"),
        ("--arm big:codex --offline", "--offline runs no agent"),
    ] {
        project.run(&format!("{compare} {arms}")).exits(2).says(cause);
    }
    assert!(project.agent_calls().is_empty());
}

#[test]
fn a_run_is_not_called_worse_for_having_had_more_trials_in_which_to_fail() {
    let project = Project::with_agent();
    let prompt = "load; test $SKILLGATE_TRIAL = 3 && say no || say Hello";
    let cases: Value =
        (0..6).map(|id| json!({"id": format!("c{id}"), "prompt": prompt, "contains": ["Hello"]})).collect();
    project.pack("greeter", &json!({"cases": cases}).to_string());
    let [old, new] = [1, 3].map(|runs| {
        let run = project.run(&format!("check skills/greeter --no-judge --json --runs {runs}")).json();
        run["run_id"].as_str().unwrap().to_owned()
    });
    let ran = project.run(&format!("compare versions --run {old} --run {new} --json")).exits(0);
    assert_eq!(ran.json()["differences"][0]["conclusion"], "no difference found");
    ran.says("different numbers of trials");
}

#[cfg(unix)]
#[test]
fn a_git_hook_gets_the_same_answers() {
    let project = two_sha256_commits();
    let folder = project.root.join(".git");
    let project = project.with("GIT_DIR", folder.display());
    project.run(&format!("{VERSIONS} --git HEAD~1 --fail-on-regression")).exits(1);
    project.run("check --no-judge --changed-since HEAD").exits(0).says("no pack is selected");
    project.run("check --no-judge --changed-since HEAD~1").exits(1);
}

#[cfg(unix)]
#[test]
fn a_partial_clone_fetches_the_old_version() {
    let project = two_commits();
    project.git("config uploadpack.allowFilter true");
    project.git(&format!("clone -q --filter=blob:none file://{} ../partial", project.root.display()));
    project
        .run("compare versions ../partial/skills/greeter --no-judge --git HEAD~1")
        .exits(0)
        .says("2 regressed");
}

#[test]
fn the_diff_shows_the_edit_in_a_checkout_with_other_line_endings() {
    let project = two_commits();
    project.edit(SKILL, "\n", "\r\n");
    project.run(&format!("{VERSIONS} --git HEAD~1")).says("+Open with Howdy").never_says("+Close on");
}

/// Two arms take the same time only by chance.
pub fn steady(text: &str) -> String {
    crate::support::steady(text).replace("same time", "[TIME]")
}
