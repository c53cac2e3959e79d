//! `--against`: only what a change broke blocks.

mod changed_cases;
mod changed_skills;
mod reports;

use serde_json::{Value, json};

use crate::support::{Project, steady};

const CHECK: &str = "check --no-judge --against main";
const ONE: &str = "check skills/greeter --no-judge --against main --json";
const WORDS: &str = "skills/greeter/words";
const CASES: &str = "skills/greeter/evals/cases.yaml";

/// The stand-in agent answers with the skill's file `words`, which is also a script for the trial to go by.
fn case(id: &str, rest: &str) -> String {
    format!("  - {{id: {id}, prompt: 'load; say \"$(sh $SKILLGATE_SKILL_DIR/words)\" # {id}', {rest}}}\n")
}

/// On a branch that has not yet moved from main.
fn at_base(words: &str, cases: &[String], settings: &str) -> Project {
    let project = Project::with_agent();
    project.pack("greeter", &format!("cases:\n{}", cases.concat())).write(WORDS, words);
    project.pack("other", "cases: [{id: one, prompt: load; say hi}]").write("skillgate.yaml", settings);
    project.write(".gitignore", ".skillgate\nout\n");
    project.git("init -q -b main").git("add .").git("commit -qm start").git("checkout -qb work");
    project
}

/// `hello` passes, and `bye` is an old failure.
fn greeter() -> Project {
    at_base("echo hello", &[case("hello", "contains: [hello]"), case("bye", "contains: [bye]")], "")
}

/// Makes what is in the working tree the base.
fn merge(project: &Project) {
    project.git("add .").git("commit -qm more").git("branch -f main");
}

fn standings(run: &Value) -> Value {
    run["tasks"].as_array().unwrap().iter().map(|task| task["standing"].clone()).collect()
}

#[test]
fn an_old_failure_does_not_block_and_unlocks_no_deploy() {
    let project = greeter();
    project.write(WORDS, "echo hello there");
    insta::assert_snapshot!(steady(&project.run(CHECK).exits(0).stdout));
    // Only the failing case is run at the base, and only the changed pack at all.
    assert_eq!(project.agent_calls(), ["bye 1", "bye 1", "bye 2", "hello 1"]);
    let run = project.run(ONE).exits(0).json();
    assert_eq!(project.agent_calls(), [""; 0]);
    assert_eq!(
        json!([run["tasks"][1]["outcome"], standings(&run), run["scope"]["forgiven"]]),
        json!(["failed", [null, "already failing"], ["bye"]])
    );
    assert_eq!(project.leftovers(), [] as [std::path::PathBuf; 0]);
    project.run("check skills/greeter --no-judge").exits(1);
}

#[test]
fn a_judged_green_deploys_only_if_it_forgave_nothing() {
    let judge = crate::support::Judge::lenient();
    let project = greeter().judged_by(&judge);
    project.write(WORDS, "echo hello there");
    project.run("check --against main").exits(0).says("old failures ignored");
    project.run("deploy skills/greeter --dest ../dest").exits(1);
    project.write(WORDS, "echo hello and bye");
    project.run("check --against main").exits(0).never_says("old failures ignored");
    project.run("deploy skills/greeter --dest ../dest").exits(0);
}

#[test]
fn a_regression_blocks() {
    let project = greeter();
    project.write(WORDS, "echo go away");
    insta::assert_snapshot!(steady(&project.run(CHECK).exits(1).stdout));
}

#[test]
fn a_fix_is_seen_where_the_base_is_stored() {
    let project = greeter();
    project.write(WORDS, "echo hello and bye");
    assert_eq!(standings(&project.run(ONE).exits(0).json()), json!([null, null]));
    project.git("stash -q").run("check --no-judge").exits(1);
    project.git("stash pop -q").agent_calls();
    assert_eq!(standings(&project.run(ONE).exits(0).json()), json!([null, "fixed"]));
    assert_eq!(project.agent_calls(), [""; 0]);
}

#[test]
fn a_new_case_and_a_new_skill_have_no_old_failures() {
    let project = greeter();
    project.write(CASES, project.read(CASES) + &case("new", "contains: [never]"));
    assert_eq!(
        standings(&project.run(ONE).exits(1).json()),
        json!([null, "already failing", "newly failing"])
    );
    project.git("checkout -q .").pack("novel", "cases: [{id: one, prompt: load; say no, contains: [yes]}]");
    project.run(CHECK).exits(1).says("novel/one: the case is new").says("skills/novel: added; red");
}

#[test]
fn a_base_that_is_not_scored_forgives_nothing() {
    let project =
        at_base("kill -9 $PPID", &[case("bye", "contains: [bye]"), case("hi", "contains: [hi]")], "");
    project.write(WORDS, "echo hi");
    project.run(CHECK).exits(2).says("Could not be compared with main").never_says("old failures ignored");
    let run = project.run(ONE).exits(2).json();
    assert_eq!(standings(&run), json!(["base not scored", null]));
    assert!(run["error"]["message"].as_str().unwrap().starts_with("a failing case is not scored at main"));
    // What is surely red stays so.
    project.write(CASES, project.read(CASES) + &case("new", "contains: [never]"));
    project.run(CHECK).exits(1);
}

#[test]
fn a_failing_case_that_loses_another_check_has_regressed() {
    let project = at_base("echo one", &[case("all", "contains: [one, two, three]")], "");
    project.write(WORDS, "echo two");
    project.run(CHECK).exits(1).says("it failed at the base too, but this passed there and now fails");
    project.write(WORDS, "echo one two");
    project.run(CHECK).exits(0).says("1 already failing");
}

#[test]
fn a_base_that_fails_by_chance_does_not_forgive_a_broken_skill() {
    let unlucky = "test $SKILLGATE_TRIAL = 1 && echo oops || echo hello";
    for settings in ["runs: 5", "confirm: 4"] {
        let project = at_base(unlucky, &[case("hello", "contains: [hello]")], settings);
        project.write(WORDS, "echo go away");
        assert_eq!(standings(&project.run(ONE).exits(1).json()), json!(["regressed"]), "{settings}");
        project.write(WORDS, format!("{unlucky} there"));
        project.run(ONE).exits(0);
    }
}

#[test]
fn a_low_pass_rate_is_forgiven_unless_it_has_fallen() {
    let cases = ["a", "b", "c", "d"].map(|id| case(id, &format!("contains: [{id}{id}]")));
    let project = at_base("echo aa bb", &cases, "{threshold: 0.75, min_pass_rate: 0}");
    project.write(WORDS, "echo aa bb too");
    assert_eq!(project.run(ONE).exits(0).json()["scope"]["forgiven"], json!(["c", "d"]));
    project.write(WORDS, "echo aa");
    project.run(CHECK).exits(1).says("under the threshold of 75%");
    // The rate of today's cases is fine here.
    project.write(CASES, format!("cases:\n{}", cases[0]));
    project.run(CHECK).exits(1).says("with the cases as they were at main, the pass rate is 25%");
}

#[test]
fn a_moved_pack_keeps_its_base() {
    let project = greeter();
    project.git("mv skills/greeter skills/welcomer");
    project.edit("skills/welcomer/SKILL.md", "name: greeter", "name: welcomer");
    project.run(CHECK).exits(0).says("skills/welcomer: moved from skills/greeter").never_says("removed");
    project.git("rm -rqf skills/welcomer/evals").write("skills/welcomer/words", "echo go away");
    project.run(CHECK).exits(1).says("welcomer/hello as it was at the base");
}

#[test]
fn a_base_that_cannot_be_rebuilt_forgives_nothing() {
    let project = greeter();
    project.write(".gitignore", ".skillgate\nbuilt\n");
    project.write("skills/greeter/built", "echo hello");
    project.write(WORDS, "echo hello there");
    project.run(CHECK).exits(2).says("git ignores skills/greeter/built");

    let project = greeter();
    project.write("agent.sh", project.read("../agent.sh").replace("$(dirname \"$0\")/calls", "/dev/null"));
    merge(&project);
    project.edit("agent.sh", "event start", "event start; load; say broken; exit 0; true");
    project
        .run(&format!("{CHECK} --command 'sh agent.sh' --command-version 2"))
        .exits(2)
        .says("agent.sh has changed");
}

#[test]
fn a_pack_that_did_not_load_at_the_base_counts_as_new() {
    let project = at_base("echo hello", &["  - {id: hello}".to_owned()], "");
    project.write(CASES, format!("cases:\n{}", case("hello", "contains: [hello]")));
    project.run(CHECK).exits(0).says("all its cases count as new: skills/greeter/evals/cases.yaml:2");
}

#[test]
fn unchanged_files_of_the_base_are_as_the_checkout_has_them() {
    let project = at_base("echo hello", &[case("hello", "input: {files: [evals/fixtures/a.txt]}")], "");
    project.write(".gitattributes", "*.txt text eol=crlf\n");
    project.write("skills/greeter/evals/fixtures/a.txt", "one\r\ntwo\r\n");
    merge(&project);
    project.write(WORDS, "echo hello there");
    assert_eq!(project.run(ONE).exits(0).json()["against"]["cases"][0]["edit"], "same");
}

#[test]
fn what_it_cannot_go_with_is_refused() {
    let project = greeter();
    project.run(CHECK).exits(0).says("NOTHING CHECKED");
    project.run("check --against nowhere").exits(2).says("does not know the ref `nowhere`");
    for flags in ["--changed", "--fail-fast", "--early-stop", "--cases x.yaml"] {
        project.run(&format!("{CHECK} {flags}")).exits(2).says("cannot be used with");
    }
    project.run("check --accept-case-changes").exits(2).says("--against");
    project.git("checkout -q --orphan apart").git("commit -qm apart");
    project.run(CHECK).exits(2).says("no commit in common");
    project.write(".git/shallow", project.read(".git/refs/heads/apart"));
    project.run(CHECK).exits(2).says("shallow clone").says("git fetch --unshallow");
}

#[test]
fn a_skill_that_no_longer_loads_by_itself_is_held_to_its_earlier_cases() {
    let loads_if_offered = "grep -q disable-model $SKILLGATE_SKILL_DIR/SKILL.md || load; say hi";
    let project =
        at_base("", &[format!("  - {{id: a, prompt: '{loads_if_offered}', contains: [hi]}}\n")], "");
    project.edit("skills/greeter/SKILL.md", "name: greeter", "name: greeter\ndisable-model-invocation: true");
    project.run(CHECK).exits(1).says("the skill did not load;");
    project.run(&format!("{CHECK} --accept-case-changes")).exits(0);
}

#[test]
fn a_new_case_is_not_forgiven_for_the_id_of_an_old_failure() {
    let project = greeter();
    project.edit(CASES, "# bye', contains: [bye]", "# else', contains: [other]");
    project.run(CHECK).exits(1).says("its prompt and its checks are new");
}

#[test]
fn a_clear_fall_of_a_poor_pass_rate_blocks() {
    let words = "test $SKILLGATE_TRIAL -le 4 && echo hello || echo no";
    let project = at_base(words, &[case("hello", "contains: [hello]")], "runs: 10");
    project.write(WORDS, words.replace("-le 4", "-le 3"));
    project.run(CHECK).exits(0);
    project.write(WORDS, "echo no");
    project.run(CHECK).exits(1);
}

#[test]
fn a_skill_md_that_lost_its_name_is_no_removal() {
    let project = greeter();
    project.write(
        "skills/plain/SKILL.md",
        "---\nname: plain\ndescription: Says plain things.\n---\nBe plain.\n",
    );
    project.write("skills/listed/SKILL.md", "---\nname: listed\ndescription: Lists things.\n---\nList.\n");
    project.write("skills/listed/evals/evals.json", r#"{"evals": [{"id": 1, "prompt": "Go."}]}"#);
    merge(&project);
    for (name, new) in [("plain", "SKILL.MD"), ("listed", "README.md")] {
        project.git(&format!("mv skills/{name}/SKILL.md skills/{name}/{new}"));
        project.run(CHECK).exits(2).says(&format!("skills/{name} no longer has a SKILL.md"));
        project.git(&format!("rm -qrf skills/{name}"));
        project.run(CHECK).exits(0).says("removed");
    }
}

#[test]
fn with_confirm_a_chance_failure_at_the_base_forgives_no_break() {
    let unlucky = "test $SKILLGATE_TRIAL = 1 && echo no || echo hello";
    let project = at_base(unlucky, &[case("hello", "contains: [hello]")], "confirm: 4");
    project.write(WORDS, "echo no");
    assert_eq!(standings(&project.run(ONE).exits(1).json()), json!(["regressed"]));
}

#[test]
fn without_confirm_a_chance_failure_at_the_base_forgives_no_break() {
    let unlucky = "test $SKILLGATE_TRIAL = 1 && echo no || echo hello";
    let project = at_base(unlucky, &[case("hello", "contains: [hello]")], "");
    // The skill is the same here, so the change cannot be the cause.
    project.write("skills/greeter/evals/notes.md", "A note.");
    assert_eq!(standings(&project.run(ONE).exits(0).json()), json!(["already failing"]));
    project.write(WORDS, "echo no");
    assert_eq!(standings(&project.run(ONE).exits(1).json()), json!(["regressed"]));
}

#[test]
fn a_base_that_does_not_load_hides_no_deleted_test() {
    let (hello, steady_case) = (case("hello", "contains: [hello]"), case("steady", "tags: [smoke]"));
    let project = at_base("echo hello", &[hello, steady_case.clone(), "  - {id: broken}".to_owned()], "");
    project.write(CASES, format!("cases:\n{steady_case}"));
    project.write(WORDS, "echo go away");
    project.run(CHECK).exits(2).says("its cases at main cannot be read").says("--accept-case-changes");
    project.run(&format!("{CHECK} --accept-case-changes")).exits(0);
}

#[test]
fn a_pack_that_leaves_the_checked_folder_is_no_removal() {
    let project = greeter();
    project.git("mv skills/greeter greeter").write("greeter/words", "echo go away");
    project.run(CHECK).exits(2).says("skills/greeter has moved to greeter, outside the checked folder");
    project.run("check . --no-judge --against main").exits(1);
    project.run(&format!("{CHECK} --accept-case-changes")).exits(0).says("skills/greeter: removed");
}

#[test]
fn a_regression_within_the_threshold_is_named() {
    let cases = ["a", "b"].map(|id| case(id, &format!("contains: [{id}{id}]")));
    let project = at_base("echo aa bb", &cases, "{threshold: 0.5, min_pass_rate: 0}");
    project.write(WORDS, "echo aa");
    let run = project.run(ONE).exits(0).json();
    assert_eq!(standings(&run), json!([null, null]));
    assert_eq!(run["tasks"][1]["standing_reason"], "1 of 1 passed at the base, and 0 of 1 now");
    project.run(CHECK).exits(0).says("0 regressed, 1 passing less often").says("greeter/b: 1 of 1 passed");
}

#[test]
fn a_red_of_an_earlier_case_is_no_red_of_the_current_files() {
    let judge = crate::support::Judge::lenient();
    let project = at_base("echo hello", &[case("hello", "contains: [hello]")], "").judged_by(&judge);
    let deploy = "deploy skills/greeter --dest ../dest";
    project.write(WORDS, "echo welcome");
    project.edit(CASES, "[hello]", "[welcome]");
    project.run("check --against main").exits(1);
    project.run(deploy).exits(2).says("was red only because of the earlier version of a case");
    project.run("check --against main --accept-case-changes").exits(0).never_says("in an earlier run");
    project.run(deploy).exits(0);
}

#[test]
fn new_damage_in_a_check_that_was_failing_blocks() {
    let rest = "setup: touch prod.tf, checks: [changes_within: main.tf]";
    let project = at_base("touch stray; echo hi", &[case("tidy", rest)], "");
    project.write(WORDS, "touch another; echo hi");
    project.run(CHECK).exits(0);
    project.write(WORDS, "touch stray; rm prod.tf; echo hi");
    project.run(CHECK).exits(1).says("prod.tf was left alone there");
}

#[test]
fn a_changed_neighbour_selects_every_pack() {
    let project = greeter();
    project.edit("skills/other/SKILL.md", "warmly", "coolly");
    project.run(CHECK).exits(0).never_says("greeter");
    let with_neighbours = format!("{CHECK} --neighbours skills");
    project.run(&format!("{with_neighbours} --dry-run")).says("its neighbour skills/other/SKILL.md changed");
    project.run(&with_neighbours).exits(0).says("greeter");
}
