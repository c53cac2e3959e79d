//! Many packs at once: finding them, selecting by change or tag, and shards.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{Project, steady};

const GOOD: &str =
    "cases: [{id: one, prompt: load; say hello, tags: [smoke]}, {id: two, prompt: load; say hi}]";
const BAD: &str = "cases: [{id: one, prompt: load; say no, contains: [hello]}]";
const BARE: &str = "---\nname: bare\ndescription: Has no evals.\n---\n";

fn library() -> Project {
    let project = Project::with_agent();
    project.pack("alpha", GOOD).pack("beta", GOOD);
    project
}

fn packs(document: &Value) -> Vec<&str> {
    document["runs"].as_array().unwrap().iter().map(|run| run["pack"].as_str().unwrap()).collect()
}

/// On a branch that has not yet moved from main.
fn repository() -> Project {
    let project = library();
    for arguments in ["init -q -b main", "add .", "commit -qm start", "checkout -qb work"] {
        project.git(arguments);
    }
    project
}

#[test]
fn one_broken_pack_hides_no_other_result() {
    let project = library();
    project.pack("broken", "cases: [{id: one}]").write("skills/bare/SKILL.md", BARE);
    let document = project.run("check --no-judge --json").exits(2).json();
    assert_eq!(
        json!([document["gate"], document["passed"], document["without_evals"]]),
        json!(["not scored", false, ["skills/bare"]])
    );
    project.pack("rude", BAD);
    project.run("check --no-judge --no-fail-on-threshold").exits(2).says("but a pack is not scored");
    insta::assert_snapshot!(steady(&project.run("check --no-judge --fresh").exits(1).stdout));
}

#[test]
fn packs_without_evals_are_never_a_pass() {
    let project = Project::with_agent();
    project.run("check --no-judge").exits(2).says("there is no SKILL.md");
    project.write("skills/bare/SKILL.md", BARE);
    project.run("check --no-judge").exits(2).says("no pack below skills has evals").says("skills/bare");
    project
        .pack("alpha", GOOD)
        .run("check --no-judge")
        .exits(0)
        .says("1 of 1 pack green")
        .says("1 pack without evals, not checked");
}

#[test]
fn each_pack_is_found_once_wherever_it_hides() {
    let project = library();
    let skills = project.root.join("skills");
    fs::create_dir_all(skills.join(".curated/deep")).unwrap();
    fs::rename(skills.join("beta"), skills.join(".curated/deep/beta")).unwrap();
    for (target, link) in [("alpha", "copy"), ("nowhere", "dangling"), ("..", "up"), ("loop", "loop")] {
        symlink(target, skills.join(link)).unwrap();
    }
    for sample in
        ["alpha/examples/sample", "alpha/evals/fixtures/sample", "alpha/nested", "node_modules/theirs"]
    {
        project.write(&format!("skills/{sample}/SKILL.md"), BARE);
    }
    let document = project.run("check --no-judge --json").exits(0).json();
    assert_eq!(packs(&document), ["skills/.curated/deep/beta", "skills/alpha"]);
    assert_eq!(document["without_evals"], json!([]));
}

#[test]
fn packs_share_one_pool() {
    let project = Project::with_agent();
    let meet = |own: &str, other: &str| {
        let folder = project.scratch.display();
        format!(
            "cases: [{{id: one, timeout: 100, prompt: 'load; touch {folder}/{own}; until test -e {folder}/{other}; do sleep 0.05; done'}}]"
        )
    };
    project
        .pack("alpha", &meet("a", "b"))
        .pack("beta", &meet("b", "a"))
        .run("check --no-judge --jobs 2")
        .exits(0);
}

#[test]
fn a_tag_selects_cases_and_a_slip_in_one_is_refused() {
    let project = library();
    project.pack("rude", BAD);
    project
        .run("check --no-judge --tag smoke")
        .exits(0)
        .says("2 of 2 cases passed; 1 pack not selected; only tag smoke");
    project.run("check --no-judge --tag smok").exits(2).says("did you mean `smoke`?");
}

#[test]
fn nothing_affected_exits_0_and_is_not_called_green() {
    let project = repository();
    project.write("README.md", "No pack's.");
    insta::assert_snapshot!(project.run("check --changed").exits(0).stdout);
    let document = project.run("check --changed --json").exits(0).json();
    assert_eq!(
        json!([document["passed"], document["nothing_selected"], document["runs"]]),
        json!([false, true, []])
    );
}

#[test]
fn changes_count_from_the_merge_base_with_untracked_files() {
    let project = repository();
    let changed = |flags: &str| {
        packs(&project.run(&format!("check --no-judge --json {flags}")).exits(0).json()).join(" ")
    };
    project.git("checkout -q main");
    project.edit("skills/beta/SKILL.md", "warmly", "coolly");
    for arguments in ["commit -qam elsewhere", "checkout -q work"] {
        project.git(arguments);
    }
    assert_eq!(changed("--changed"), "");
    project.write("skills/alpha/naïve notes.md", "Untracked.");
    assert_eq!(changed("--changed"), "skills/alpha");
    insta::assert_snapshot!(project.run("check --no-judge --changed --dry-run").exits(0).stdout);
    for arguments in ["add .", "commit -qm notes"] {
        project.git(arguments);
    }
    assert_eq!([changed("--changed-since main"), changed("--changed-since HEAD")], ["skills/alpha", ""]);
    project
        .run("check --no-judge --changed")
        .exits(0)
        .says("1 pack not selected; only packs changed since main");
    project.write("skillgate.yaml", "jobs: 2");
    assert_eq!(changed("--changed-since HEAD"), "skills/alpha skills/beta");
}

#[test]
fn git_that_cannot_tell_is_exit_2_with_the_fix() {
    library().run("check --no-judge --changed").exits(2).says("run this in a git repository");
    let project = repository();
    project.run("check --no-judge --changed-since nope").exits(2).says("git does not know the ref `nope`");
    project.run("check --no-judge --changed-since=--output=x").exits(2).says("git does not know the ref");
    project.git(&format!("clone -q --depth 1 file://{} ../shallow", project.root.display()));
    project.run("check ../shallow/skills --no-judge --changed-since HEAD").exits(2).says("fetch-depth: 0");
}

#[test]
fn shards_split_the_cases_and_merge_into_the_whole_verdict() {
    let project = library();
    project.pack("rude", BAD);
    for (shard, code) in [(1, 0), (2, 1), (3, 0)] {
        project
            .run(&format!("check --no-judge --shard {shard}/3 --output out/{shard}"))
            .exits(code)
            .says(&format!("shard {shard}/3"));
    }
    assert_eq!(project.agent_calls(), ["one 1", "one 1", "one 1", "two 1", "two 1"]);
    let merged = project.run("report out/3/summary.json out/1/summary.json out/2 --json").exits(1).json();
    assert_eq!(packs(&merged), ["skills/alpha", "skills/beta", "skills/rude"]);
    assert_eq!(json!([merged["runs"][0]["passed_count"], merged["runs"][1]["passed_count"]]), json!([2, 2]));
    project.run("report out/1 out/3").exits(2).says("a shard is missing: 2/3").never_says("GREEN");
    project.run("report out/1 out/1 out/3").exits(2).says("given twice");
    project.run("report out/1 --partial").exits(0).says("shard 1/3");

    project.edit("skills/rude/evals/cases.yaml", "say no", "say hello");
    project.run("check --no-judge --shard 2/3 --output out/2").exits(0);
    project.run("report out/1 out/2 out/3").exits(2).says("not shards of the same run");
}

#[test]
fn one_pack_can_be_sharded_with_shards_to_spare() {
    let project = library();
    for shard in 1..=3 {
        project
            .run(&format!("check skills/alpha --no-judge --shard {shard}/3 --output out/{shard}"))
            .exits(0);
    }
    project.run("report out/3 --partial").exits(0).says("NOTHING CHECKED");
    assert_eq!(project.run("report out/1 out/2 out/3 --json").exits(0).outcomes(), ["passed", "passed"]);
    project.run("report out/1 out/2").exits(2);
    for shard in ["0/2", "3/2", "1", "1/0"] {
        project.run(&format!("check --shard {shard}")).exits(2).says("write K/N");
    }
}

#[test]
fn a_merged_result_that_lacks_a_shard_stays_not_scored_when_it_is_read_again() {
    let project = library();
    project.run("check --no-judge --shard 1/2 --output out").exits(0);
    project.run("report out --json --output merged.json").exits(2);
    project.run("report merged.json").exits(2).says("a shard is missing");
}

#[test]
fn a_shard_that_could_not_start_keeps_the_whole_from_being_green() {
    let project = library();
    project.run("check --no-judge --shard 1/2 --output out/1").exits(0);
    for flags in ["", "--no-judge --runs 0"] {
        project.run(&format!("check --shard 2/2 --output out/2 {flags}")).exits(2);
        project.run("report out/1 out/2").exits(2);
        project.run("report out/2 out/1").exits(2);
    }
}

#[test]
fn latest_is_the_whole_of_a_library_check() {
    let project = library();
    project.pack("awful", BAD).write("skills/bare/SKILL.md", BARE);
    let checked = project.run("check --no-judge --json").exits(1).json();
    assert_eq!(project.run("report --json").exits(1).json(), checked);
    project.run("history show latest").exits(0).says("2 of 3 packs green");
    project.run("replay --failed").exits(0).says("awful/one");
    project.run("rescore latest --no-judge").exits(2).says("had 3 packs");
    project.run("check skills/beta --no-judge").exits(0);
    project.run("report").exits(0).never_says("awful");
}

#[test]
fn a_library_totals_what_it_spent() {
    let judge = crate::support::Judge::lenient();
    library().judged_by(&judge).run("check").exits(0).says("$0.0040 on the judge");
}

#[test]
fn a_slip_in_a_tag_is_refused_when_only_some_packs_changed() {
    let project = repository();
    project.edit("skills/alpha/SKILL.md", "warmly", "coolly");
    project.run("check --no-judge --changed --tag smok").exits(2).says("did you mean `smoke`?");
}

#[test]
fn a_pack_that_git_ignores_is_never_taken_for_unchanged() {
    let project = repository();
    project.pack("made", BAD).write(".gitignore", "skills/made\n*.log");
    project.write("skills/alpha/run.log", "");
    assert_eq!(packs(&project.run("check --no-judge --changed --json").exits(1).json()), ["skills/made"]);
}

#[test]
fn a_library_in_a_submodule_changes_when_the_branch_moves_it() {
    let project = library();
    project.git("-C skills init -q -b main").git("-C skills add .").git("-C skills commit -qm start");
    project
        .git("init -q -b main")
        .git("submodule -q add ./skills skills")
        .git("add .")
        .git("commit -qm start");
    project.git("checkout -qb work").git("config diff.ignoreSubmodules all");
    project.run("check --no-judge --changed").exits(0).says("NOTHING CHECKED");
    project.pack("alpha", BAD).git("-C skills commit -qam worse");
    project.run("check --no-judge --changed").exits(1);
}

#[test]
fn shards_that_were_held_to_different_rules_do_not_merge() {
    let project = library();
    project.run("check --no-judge --shard 1/2 --output out/1").exits(0);
    for flag in ["--min-pass-rate 0", "--activation forced", "--seed 3"] {
        project.run(&format!("check --no-judge --shard 2/2 --output out/2 {flag}")).exits(0);
        project.run("report out/1 out/2").exits(2).says("different settings");
    }
    project.edit("out/1/summary.json", r#""count": 2"#, r#""count": 0"#);
    project.run("report out/1").exits(2).says("1/0 is not a valid shard number");
}

#[test]
fn the_commands_that_a_merged_report_suggests_work() {
    let project = library();
    project.edit("skills/alpha/evals/cases.yaml", "load; say hi", "say hi");
    project.run("check --no-judge --shard 1/2 --output out/1").exits(0);
    project.run("check --no-judge --shard 2/2 --output out/2").exits(1);
    project
        .run("report out/1 out/2 --format brief")
        .exits(1)
        .says("full report: skillgate report out/1 out/2\n");
    project.run("report out/1 out/2").exits(1).says("`skillgate replay out/1 out/2 --case two`");
    project.run("replay out/1 out/2 --case two").exits(0).says("alpha/two, trial 1: failed");
}

#[test]
fn json_holds_no_command_for_a_ci_runner() {
    let project = Project::with_agent();
    project.pack("alpha", r#"cases: [{id: one, prompt: "load; say '##[error]x'"}]"#);
    let ran = project.run("check skills/alpha --no-judge --json");
    assert_eq!(ran.never_says("##[").trial(0)["evidence"]["answer"], "##[error]x");
}

#[test]
fn a_pack_that_lost_its_evals_is_not_called_unaffected() {
    let project = repository();
    project.git("rm -qr skills/alpha/evals");
    project
        .run("check --changed")
        .exits(0)
        .says("no pack with evals is selected")
        .says("1 pack without evals");
}

#[test]
fn an_early_stop_keeps_the_passes_that_another_shard_needs() {
    let project = Project::with_agent();
    let halfway = "{id: two, min_pass_rate: 0.5, prompt: 'test $SKILLGATE_TRIAL -lt 3 && load; say hi'}";
    project.pack(
        "alpha",
        &format!("threshold: 0.75\nruns: 4\ncases: [{{id: one, prompt: load; say hi}}, {halfway}]"),
    );
    for (shard, code) in [(1, 0), (2, 1)] {
        project
            .run(&format!("check --no-judge --early-stop -j 1 --shard {shard}/2 -o out/{shard}"))
            .exits(code);
    }
    project.run("report out/1 out/2").exits(0);
}

#[test]
fn a_changed_pack_that_lacks_the_tag_is_not_called_unchanged() {
    let project = repository();
    project.pack("rude", BAD);
    project
        .run("check --changed-since main --tag smoke")
        .exits(0)
        .says("no pack is selected")
        .says("only packs changed since main that have the tag smoke");
}

#[test]
fn a_dry_run_has_a_line_for_each_pack_and_totals_by_cause() {
    let project = Project::with_agent();
    project.pack("checked", "cases: [{id: a, prompt: load}]").run("check --no-judge").exits(0);
    project.pack(
        "mixed",
        "cases: [{id: a, prompt: load}, {id: b, prompt: load}, {id: c, prompt: load, status: draft}]",
    );
    project.pack("broken", "cases: [{id: a}]").pack("foreign", "").pack("plain", "");
    for pack in ["foreign", "plain"] {
        fs::remove_dir_all(project.root.join(format!("skills/{pack}/evals"))).unwrap();
    }
    let evals =
        r#"{"evals": [{"id": 1, "prompt": "load", "files": ["a.txt"]}, {"id": 2, "prompt": "load"}]}"#;
    project.write("skills/foreign/evals/evals.json", evals);
    insta::assert_snapshot!(steady(&project.run("check --no-judge --dry-run").exits(2).stdout));
}

#[test]
fn a_plugins_ignored_files_are_not_staged_in_a_repository_that_only_git_can_read() {
    let prompt = "load; cd $SKILLGATE_PLUGIN_DIR; say $(find . -name '*.txt' | tr -d '\\n')";
    let case = serde_json::json!({"id": "a", "prompt": prompt, "contains": ["kept.txt", "tracked.txt"], "not_contains": ["secret"]});
    let project = Project::with_agent();
    project.pack("greeter", &format!("plugin: true\ncases: [{case}]"));
    project.write(".claude-plugin/plugin.json", r#"{"name": "kit"}"#);
    project.write(".gitignore", "private/\nsecret.txt\ntracked.txt\n");
    for file in ["private/deep/secret-too.txt", "shared/secret.txt", "shared/kept.txt", "shared/tracked.txt"]
    {
        project.write(file, "Text.");
    }
    project.git("init -q --object-format=sha256").git("add -f shared/tracked.txt");
    project.run("check skills/greeter --no-judge").exits(0);
}
