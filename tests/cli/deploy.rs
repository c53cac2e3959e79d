//! What unlocks a deploy, what it installs, and taking it back.

#[cfg(unix)]
mod folders;
mod rule;
mod team;

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::support::{Judge, Project, Reply, steady};

const SKILL: &str = "skills/greeter/SKILL.md";
const INSTALLED: &str = "../home/.claude/skills/greeter/SKILL.md";
const CHECK: &str = "check skills/greeter";
const DEPLOY: &str = "deploy skills/greeter";

/// Loads the skill and says hello, unless the file `moody` is beside it.
const CLAUDE: &str = r#"
[ "$1" = --version ] && exec echo 1.0.0
word=hello; [ -e "$(dirname "$0")/moody" ] && word=no
echo '{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1","name":"Skill","input":{"skill":"greeter"}}]}}'
echo '{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1","content":""}]}}'
echo '{"type":"result","subtype":"success","result":"'$word'"}'
"#;

fn project(judge: &Judge) -> Project {
    let project =
        Project::with_agent().with_sh().with("SKILLGATE_HARNESS", "").with("SKILLGATE_SANDBOX", "off");
    project.pack("greeter", "runs: 2\nentry: echo hello\ncases: [{id: one, prompt: load; say hello, contains: [hello], tags: [smoke]}]");
    let claude = project.program("../claude", CLAUDE);
    project
        .judged_by(judge)
        .with("CLAUDE_BIN", claude.display())
        .with("ANTHROPIC_API_KEY", "dummy-key-for-tests")
}

fn deployed(judge: &Judge) -> Project {
    let project = project(judge);
    project.run(CHECK).exits(0);
    project.run(DEPLOY).exits(0);
    project
}

fn state(project: &Project) -> String {
    project.run("deploy --status --json").exits(0).json()["skills"][0]["state"].as_str().unwrap().to_owned()
}

#[cfg(unix)]
#[test]
fn a_green_installs_the_staged_files_and_no_others() {
    let judge = Judge::lenient();
    let project = project(&judge);
    for private in [".env", ".git/config", "scripts/.env.local", "evals/goldens/a.txt"] {
        project.write(&format!("skills/greeter/{private}"), "private");
    }
    project.program("skills/greeter/scripts/greet.sh", "echo hello");
    symlink(project.write("outside.txt", "private"), project.root.join("skills/greeter/out")).unwrap();
    project.run(CHECK).exits(0);
    project.run(&format!("{DEPLOY} --dry-run")).exits(0).says("Would deploy").says("SKILL.md added");
    assert!(!project.home.join(".claude").exists());
    let requests = judge.requests().len();
    insta::assert_snapshot!(steady(&project.run(DEPLOY).exits(0).stdout));
    let skills = project.home.join(".claude/skills");
    let found =
        walkdir::WalkDir::new(&skills).min_depth(1).sort_by_file_name().into_iter().map(Result::unwrap);
    let found: Vec<String> =
        found.map(|entry| entry.path().strip_prefix(&skills).unwrap().display().to_string()).collect();
    assert_eq!(found, ["greeter", "greeter/SKILL.md", "greeter/scripts", "greeter/scripts/greet.sh"]);
    assert_ne!(skills.join("greeter/scripts/greet.sh").metadata().unwrap().permissions().mode() & 0o100, 0);
    assert_eq!((project.read(INSTALLED), judge.requests().len()), (project.read(SKILL), requests));
    project.run(DEPLOY).exits(0).says("Already current");
}

#[test]
fn no_lesser_run_unlocks_it() {
    let judge = Judge::lenient();
    let project = project(&judge);
    project.run(DEPLOY).exits(2).says("has never been checked").says("run `skillgate check skills/greeter`");
    for (flags, why) in [
        ("--case one", "covered only some of the cases"),
        ("--tag smoke", "covered only some of the cases"),
        ("--no-judge", "had no judge"),
        ("--offline", "ran the scripts only"),
        ("--harness script", "ran the scripts only"),
        ("--shard 1/1", "was one shard"),
        ("--threshold 0.5", "was made easier by --threshold"),
        ("--min-pass-rate 0.5", "was made easier by --min-pass-rate"),
        ("--runs 1", "was made easier by --runs"),
        ("--activation forced --harness command", "was made easier by --activation"),
    ] {
        project.run(&format!("{CHECK} {flags}")).exits(0);
        project.run(DEPLOY).exits(2).says(why);
    }
    project.run("rescore latest").exits(0);
    assert_eq!(project.run(&format!("{DEPLOY} --json")).exits(2).json()["error"]["kind"], "invalid_input");
    assert!(!project.home.join(".claude").exists());
}

#[test]
fn a_later_red_blocks_and_an_outage_does_not() {
    let judge = Judge::lenient();
    let project = deployed(&judge);
    let down = Judge::new(|_| Reply::new(401, "{}"));
    let project = project.judged_by(&down);
    project.run(&format!("{CHECK} --fresh")).exits(2);
    project.run(DEPLOY).exits(0);
    let project = project.judged_by(&judge);
    project.write("../moody", "");
    for flag in ["--expect-fail", "--no-fail-on-threshold"] {
        project.run(&format!("{CHECK} --fresh {flag}")).exits(0);
        project.run(DEPLOY).exits(1).says("is red");
    }
    project.run("deploy --status").says("it is red on claude: `one` failed");
    project.run("history prune --keep 0").exits(0);
    project.run(DEPLOY).exits(1);
    // A green elsewhere does not speak for the agent on which it failed.
    project.run(&format!("{CHECK} --harness command")).exits(0);
    project.run(&format!("{DEPLOY} --target claude")).exits(1);
    project.run(DEPLOY).exits(1);
    project.write("skillgate.yaml", "harness: command");
    project.run(DEPLOY).exits(2).says("pass --target or --dest");
}

#[test]
fn a_refusal_says_what_changed_since_the_green() {
    let judge = Judge::lenient();
    let project = deployed(&judge);
    project.write("skillgate.yaml", "budgets: {max_steps: 5}");
    project.run(DEPLOY).exits(2).says("its thresholds, budgets or other settings have changed");
    project.write("skillgate.yaml", "");
    project.edit(SKILL, "warmly", "rudely");
    project.write("skills/greeter/evals/fixtures/new.txt", "");
    insta::assert_snapshot!(steady(&project.run(DEPLOY).exits(2).stderr));
    project.edit(SKILL, "rudely", "warmly");
    fs::remove_dir_all(project.root.join("skills/greeter/evals/fixtures")).unwrap();
    project.run(DEPLOY).exits(0);
}

#[test]
fn it_needs_an_agent() {
    let judge = Judge::lenient();
    let project = deployed(&judge).with("CLAUDE_BIN", "/absent/claude");
    for flags in ["", "--target codex", "--force"] {
        assert_eq!(
            project.run(&format!("{DEPLOY} --json {flags}")).exits(2).json()["error"]["kind"],
            "agent_unavailable"
        );
    }
}

#[test]
fn targets_have_their_folders_and_an_untested_one_gets_a_warning() {
    let judge = Judge::lenient();
    let project = deployed(&judge);
    project
        .run(&format!("{DEPLOY} --target codex --target cursor"))
        .exits(0)
        .says("has not been checked on codex");
    let scratch = project.scratch.clone();
    let project = project
        .with("CODEX_HOME", scratch.join("codex").display())
        .with("SKILLGATE_CLAUDE_SKILLS", scratch.join("own").display());
    project.run(&format!("{DEPLOY} --target claude,codex")).exits(0).never_says("checked on claude");
    project.run(&format!("{DEPLOY} --dest ../elsewhere")).exits(0);
    for folder in ["home/.codex/skills", "home/.cursor/skills", "codex/skills", "own", "elsewhere"] {
        assert_eq!(project.read(&format!("../{folder}/greeter/SKILL.md")), project.read(SKILL));
    }
    project.run(&format!("{DEPLOY} --dest skills")).exits(2).says("the pack's own folder");
    project.run(&format!("{DEPLOY} --target script")).exits(2);
}

#[test]
fn rollback_restores_what_the_user_had_and_loses_nothing() {
    let judge = Judge::lenient();
    let project = project(&judge);
    project.write(INSTALLED, "my own");
    project.write("../home/.claude/skills/greeter/notes.txt", "my notes");
    project.run("deploy --rollback").exits(2).says("no earlier copy");
    assert_eq!(state(&project), "unmanaged");
    for word in ["first", "second"] {
        project.write("skills/greeter/version", word);
        project.run(CHECK).exits(0);
        project.run(DEPLOY).exits(0).says("--rollback restores it");
    }
    project.write("../home/.claude/skills/greeter/later.txt", "added later");
    project.run("deploy --rollback --dry-run").exits(0).says("Would restore").says("later.txt removed");
    let kept = project.run("deploy --rollback --json").exits(0).json()["installations"][0]["kept"]
        .as_str()
        .unwrap()
        .replace("[SCRATCH]", "..");
    assert_eq!(project.read(&format!("{kept}/later.txt")), "added later");
    assert_eq!(
        (&*project.read("../home/.claude/skills/greeter/version"), &*state(&project)),
        ("first", "stale")
    );
    project.run(&format!("{DEPLOY} --rollback")).exits(0);
    assert_eq!(
        project.read(INSTALLED) + &project.read("../home/.claude/skills/greeter/notes.txt"),
        "my ownmy notes"
    );
    project.run(&format!("{DEPLOY} --rollback")).exits(2);
    assert_eq!(fs::read_dir(project.home.join(".claude/skills")).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn a_link_to_the_pack_is_replaced_and_not_followed() {
    let judge = Judge::lenient();
    let project = project(&judge);
    project.run(CHECK).exits(0);
    let installed = project.home.join(".claude/skills/greeter");
    fs::create_dir_all(installed.parent().unwrap()).unwrap();
    symlink("../../../project/skills/greeter", &installed).unwrap();
    project.run(DEPLOY).exits(0);
    assert!(!installed.is_symlink() && project.root.join("skills/greeter/evals/cases.yaml").exists());
    project.run("deploy --rollback").exits(0).says("a link to ../../../project/skills/greeter added");
    assert!(installed.is_symlink() && installed.join("evals").exists());
}

#[test]
fn status_tells_current_stale_edited_and_forced_apart() {
    let judge = Judge::lenient();
    let project = deployed(&judge);
    let green = project.run("history --json").json()[0]["run_id"].clone();
    let skill = project.run("deploy --status --json").json()["skills"][0].clone();
    assert_eq!(json!([skill["state"], skill["run_id"], skill["forced"]]), json!(["current", green, false]));
    project.edit(SKILL, "warmly", "rudely");
    project
        .run(&format!("{DEPLOY} --force --target codex,cursor"))
        .exits(0)
        .says("forced, although greeter has changed since it last passed");
    project.write("../home/.cursor/skills/greeter/extra.md", "");
    project.write("../home/.cursor/skills/other/SKILL.md", "");
    insta::assert_snapshot!(steady(&project.run("deploy --status").exits(0).stdout));
}

#[cfg(unix)]
#[test]
fn a_deploy_that_is_killed_while_it_copies_leaves_the_old_copy_whole() {
    use std::os::unix::process::ExitStatusExt;

    use crate::support::wait_until;

    const PARTS: [&str; 3] = ["a", "b", "c"];
    let judge = Judge::lenient();
    let project = deployed(&judge);
    let records = project.home.join(".claude/.skillgate-deploys/skills/greeter");
    let force = format!("{DEPLOY} --force");
    // A file of this size is not held in memory, so the deploy opens it again when it copies it.
    let text = |version: &str| version.repeat(100_000);
    let write = |version| PARTS.map(|part| project.write(&format!("skills/greeter/{part}"), text(version)));
    let is_installed = |version| {
        let read = |part| project.read(&format!("../home/.claude/skills/greeter/{part}"));
        PARTS.into_iter().all(|part| read(part) == text(version))
    };
    write("old");
    project.run(&force).exits(0);

    for (at, source) in write("new").iter().enumerate() {
        // The deploy reads the pack, empties the lock file, and then waits for the lock.
        fs::write(records.join("lock"), "held by the test").unwrap();
        let lock = fs::File::open(records.join("lock")).unwrap();
        lock.lock().unwrap();
        let mut deploy = project.command(&force).spawn().unwrap();
        wait_until("the deploy waits for the lock", || lock.metadata().unwrap().len() == 0);
        // Opening a pipe blocks, so the deploy cannot get past this file.
        fs::remove_file(source).unwrap();
        assert!(std::process::Command::new("mkfifo").arg(source).status().unwrap().success());
        lock.unlock().unwrap();
        let copy = records.join("draft").join(PARTS[at]);
        wait_until("the deploy has reached the pipe", || copy.exists());
        deploy.kill().unwrap();

        assert_eq!(deploy.wait().unwrap().signal(), Some(9));
        let copied =
            PARTS.iter().filter_map(|part| fs::read_to_string(records.join("draft").join(part)).ok());
        assert_eq!(copied.filter(|copy| *copy == text("new")).count(), at);
        fs::remove_file(source).unwrap();
        write("new");
        assert!(is_installed("old"));
        assert_eq!(state(&project), "stale");
    }
    project.run(&force).exits(0);
    assert!(is_installed("new"));
    project.run("deploy --rollback").exits(0);
    assert!(is_installed("old"));
}

/// These moments are too short for a kill to hit, so the test makes the files that such a kill would leave.
#[test]
fn a_swap_that_was_cut_short_is_undone() {
    let judge = Judge::lenient();
    let project = deployed(&judge);
    let (installed, shelf) = (
        project.home.join(".claude/skills/greeter"),
        project.home.join(".claude/.skillgate-deploys/skills/greeter"),
    );
    project.edit(SKILL, "warmly", "rudely");
    project.run(&format!("{DEPLOY} --force")).exits(0);
    // Where there is no exchange: the old copy is set aside, and the new one is not yet in.
    fs::rename(shelf.join("2.previous"), shelf.join("2.aside")).unwrap();
    fs::rename(&installed, shelf.join("2.previous")).unwrap();
    assert_eq!(state(&project), "missing");
    project.run("deploy --rollback").exits(0);
    assert!(project.read(INSTALLED).contains("warmly"));
    // The copy that never went in is not mistaken for an earlier one.
    project.run("deploy --rollback").exits(2);
}

#[test]
fn rollback_touches_only_the_folders_of_the_last_deploy() {
    let judge = Judge::lenient();
    let project = project(&judge);
    let deploy = |version: &str, targets: &str| {
        project.write("skills/greeter/version", version);
        project.run(&format!("{DEPLOY} --force --target {targets}")).exits(0);
    };
    let versions =
        || ["claude", "codex"].map(|agent| project.read(&format!("../home/.{agent}/skills/greeter/version")));
    for (version, targets) in [("1", "claude,codex"), ("2", "claude,codex"), ("3", "codex")] {
        deploy(version, targets);
    }
    project.run("deploy --rollback").exits(0);
    assert_eq!(versions(), ["2", "2"]);
    deploy("4", "cursor");
    project.run("deploy --rollback").exits(2).says("--target");
    project.run("deploy --rollback --target claude,codex").exits(0);
    assert_eq!(versions(), ["1", "1"]);
}

#[cfg(unix)]
#[test]
fn a_folder_that_two_agents_share_goes_back_once() {
    let judge = Judge::lenient();
    let project = project(&judge);
    for version in ["1", "2", "3"] {
        project.write("skills/greeter/version", version);
        project.run(&format!("{DEPLOY} --force")).exits(0);
    }
    fs::create_dir(project.home.join(".codex")).unwrap();
    symlink("../.claude/skills", project.home.join(".codex/skills")).unwrap();
    project.run("deploy --rollback").exits(0);
    assert_eq!(project.read("../home/.claude/skills/greeter/version"), "2");
}

#[test]
fn pruning_does_not_lift_a_red_on_another_agent() {
    let judge = Judge::lenient();
    let project = project(&judge);
    project.write("../moody", "");
    project.run(CHECK).exits(1);
    for _ in 0..2 {
        project.run(&format!("{CHECK} --harness command")).exits(0);
    }
    project.run("history prune --keep 0").exits(0).says("Removed 1 run");
    project.run(&format!("{DEPLOY} --target claude")).exits(1);
}
