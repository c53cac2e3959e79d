//! The digest that a green stands for, in today's version and in the released one.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Judge, Project, Reply};

const SAMPLE: &str = "tests/samples/released-deploy";
const SCRIPT: &str = "skills/greeter/scripts/greet.sh";
const DEPLOY: &str = "deploy skills/greeter --dest installed";

fn sha256(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().concat()
}

fn set_mode(project: &Project, path: &str, mode: u32) {
    crate::support::set_mode(&project.root.join(path), mode);
}

/// Users have stored these digests. If this fails, change the code and not the text.
#[test]
fn it_is_the_digest_of_the_documented_text() {
    let project = Project::with_agent();
    project.pack("greeter", "cases: [{id: one, prompt: load; say hello, contains: [hello]}]");
    project.write(
        "skillgate.yaml",
        "threshold: 0.75
max_flaky_rate: 0.5
budgets: {max_steps: 9, tokens_total: 100, max_input_tokens: 70, max_output_tokens: 30}
judge:
  on_unsure: not_scored
  on_fail: {correctness: warn}
  extra_questions:
  - {id: warm, ask: Is it warm?, include_when: path_recorded}
  - {id: tone, ask: Tône?, choices: [plain, {value: loud, description: Shouts}], on_fail: warn}",
    );
    let [skill, cases] =
        ["SKILL.md", "evals/cases.yaml"].map(|path| sha256(&project.read(&format!("skills/greeter/{path}"))));
    let text = format!(
        "version 1 2\nskill 7 greeter
file 8 SKILL.md\nsha256 64 {skill}\nfile 16 evals/cases.yaml\nsha256 64 {cases}
runs 1 1\nthreshold 4 0.75\nmin_pass_rate 4 0.75\nmax_flaky_rate 3 0.5\nactivation 8 observed
tokens_total 3 100\nmax_steps 1 9\nmax_input_tokens 2 70\nmax_output_tokens 2 30
cases 8 positive\nmin_confidence 3 0.5\non_unsure 10 not_scored\nno_grader_text 5 block
question 15 task_completion\non_fail 5 block
question 11 correctness\non_fail 4 warn
question 21 instruction_adherence\non_fail 5 block
question 24 evidence_action_validity\non_fail 5 block
question 14 result_quality\non_fail 5 block
question 15 path_efficiency\non_fail 4 warn
question 4 warm\non_fail 5 block\ntype 9 predicate\nask 11 Is it warm?\npasses 3 yes\nfails 2 no
gte 3 0.8\ninclude_when 13 path_recorded
question 4 tone\non_fail 4 warn\ntype 6 choice\nask 6 Tône?\npasses 5 plain\nfails 4 loud\ndescription 6 Shouts
cases 8 negative\nmin_confidence 3 0.5\non_unsure 10 not_scored\nno_grader_text 5 block\n"
    );
    for mode in [0o644, 0o755] {
        set_mode(&project, "skills/greeter/SKILL.md", mode);
        assert_eq!(project.run("check skills/greeter --no-judge --json").json()["digest"], sha256(&text));
    }
}

#[cfg(unix)]
#[test]
fn a_green_does_not_count_once_a_script_can_no_longer_be_run() {
    let judge = Judge::lenient();
    let project = Project::with_agent().judged_by(&judge);
    project.pack("greeter", "cases: [{id: one, prompt: load; say hello}]").program(SCRIPT, "echo hello");
    project.run("check skills/greeter").exits(0);
    set_mode(&project, SCRIPT, 0o644);
    project.run(DEPLOY).exits(2).says("scripts/greet.sh edited");
    project.run("list").says("stale");
    project.run("check skills/greeter").exits(0);
    set_mode(&project, SCRIPT, 0o755);
    project.run(DEPLOY).exits(0);
}

/// The project in the sample, as the released skillgate left it.
fn released() -> Project {
    let project = Project::with_agent();
    let sample = Path::new(SAMPLE);
    for entry in walkdir::WalkDir::new(sample.join("skills")).into_iter().map(Result::unwrap) {
        if entry.file_type().is_file() {
            let path = entry.path().strip_prefix(sample).unwrap().to_str().unwrap();
            project.write(path, fs::read(entry.path()).unwrap());
        }
    }
    set_mode(&project, SCRIPT, 0o755);
    // Its greens are on this harness, and `greeter` is red on claude.
    project.write("skillgate.yaml", "harness: command");
    project.write(".skillgate/runs.sqlite", fs::read(sample.join("runs.sqlite")).unwrap());
    project
}

#[cfg(unix)]
#[test]
fn a_released_green_unlocks_a_deploy_and_a_released_red_blocks_it() {
    let project = released();
    project.run("deploy skills/plain --dest installed").exits(0);
    project.run(DEPLOY).exits(0);
    project.run("deploy skills/greeter --target claude").exits(1).says("on claude is red");
    project.run("list").exits(0).says("green").never_says("stale");
    project.write("skillgate.yaml", "");
    project.run("history prune --keep 0").exits(0);
    project.run("deploy skills/plain --dest installed").exits(0);
    project.run(DEPLOY).exits(1).says("on claude is red");
    for stricter in ["runs: 2", "budgets: {max_output_tokens: 5}"] {
        project.write("skillgate.yaml", stricter);
        project.run("deploy skills/plain --dest installed").exits(2).says("settings");
    }
}

#[cfg(unix)]
#[test]
fn a_released_receipt_names_its_green_and_can_be_rolled_back_to() {
    let project = released().with_stand_in("claude", "");
    let receipt = fs::read_to_string(Path::new(SAMPLE).join("receipt.json")).unwrap();
    let receipt = receipt.replace("/tmp/project", project.root.to_str().unwrap());
    let green = serde_json::from_str::<Value>(&receipt).unwrap()["run_id"].clone();
    project.write(".skillgate-deploys/installed/greeter/1.json", receipt);
    project.write("installed/greeter/SKILL.md", project.read("skills/greeter/SKILL.md"));
    project.write("installed/greeter/scripts/greet.sh", project.read(SCRIPT));
    set_mode(&project, "installed/greeter/scripts/greet.sh", 0o755);
    let status =
        || project.run("deploy --status --dest installed --json").exits(0).json()["skills"][0].clone();
    assert_eq!((&status()["state"], &status()["run_id"]), (&"current".into(), &green));
    project.run(DEPLOY).exits(0).says("Already current");
    project.edit("skills/greeter/SKILL.md", "warmly", "rudely");
    project.run(&format!("{DEPLOY} --force")).exits(0);
    project.run("deploy --rollback --dest installed").exits(0);
    assert_eq!((&status()["state"], &status()["run_id"]), (&"stale".into(), &green));
}

#[cfg(unix)]
#[test]
fn released_runs_and_new_ones_decide_together_also_after_pruning() {
    let strict = Judge::new(|request| request.answer(|_| 0.01));
    let lenient = Judge::new(|request| {
        let mut reply: Value = serde_json::from_str(&request.answer(|_| 0.99).body).unwrap();
        reply["answers"]["steps"] = json!({"type": "score", "score": 1});
        Reply::new(200, reply)
    });
    let project = released().judged_by(&strict);
    project.run("check skills/plain").exits(1);
    project.run("deploy skills/plain --dest installed").exits(1);

    // A run that does not decide leaves the released green in force, for the script as it was.
    project.run("check skills/greeter --no-judge").exits(0);
    project.run(DEPLOY).exits(0);
    set_mode(&project, SCRIPT, 0o644);
    project.run(DEPLOY).exits(2).says("scripts/greet.sh edited");
    set_mode(&project, SCRIPT, 0o755);

    let project = project.judged_by(&lenient);
    project.run("check skills/greeter").exits(0);
    project.run("history prune --keep 0").exits(0);
    project.run("deploy skills/greeter --target claude").exits(1).says("on claude is red");
}
