//! What the agents' sandboxes and permissions allow, and what is left when a trial is stopped.

use serde_json::json;

use super::{CHECK, GREET, all, with_key};
use crate::support::model::Model;
use crate::support::model::Step::{Hang, Load, Open, Run, Say};
use crate::support::wait_until;

with_both![
    the_sandbox_blocks_outside_writes,
    the_agent_can_read_its_temporary_files,
    the_network_setting_holds,
    git_works_in_the_sandbox,
    a_verifier_sees_whether_the_agent_committed,
    the_agent_can_push_to_a_remote_that_setup_made,
    a_verifier_that_may_look_for_a_refused_change_is_not_scored,
    a_timeout_leaves_no_process
];

fn the_sandbox_blocks_outside_writes(agent: &str) {
    let model = Model::new(&[(
        "",
        &[Load, Run("touch output/inside \"$OUTSIDE\"; touch \"$TMPDIR/own\" && ls output"), Say("Hello!")],
    )]);
    let project = with_key(agent, &model, GREET);
    // Beside the workspaces, and most often in /tmp, which Codex would leave open.
    let outside = project.scratch.join("tmp/outside");
    let project = project.with("OUTSIDE", outside.display());
    for (sandbox, written) in [("on", false), ("off", true)] {
        let ran = project.run(&format!("{CHECK} --env OUTSIDE --sandbox {sandbox}")).exits(0);
        assert!(ran.tool_outputs(0)[1].trim_end().ends_with("inside"), "{:?}", ran.tool_outputs(0));
        assert_eq!(outside.exists(), written);
    }
}

fn the_agent_can_read_its_temporary_files(agent: &str) {
    let model =
        Model::new(&[("", &[Load, Run("echo draft > ../tmp/note"), Open("../tmp/note"), Say("Hello!")])]);
    let outputs = with_key(agent, &model, GREET).run(CHECK).exits(0).tool_outputs(0);
    assert!(outputs[2].contains("draft"), "{outputs:?}");
}

fn the_network_setting_holds(agent: &str) {
    // Claude Code's sandbox has a loopback of its own, and reaches all else through its proxy.
    let model =
        Model::new(&[("", &[Load, Run("curl --silent --noproxy '' \"$SERVER/ping\""), Say("Hello!")])]);
    let project = with_key(agent, &model, GREET).with("SERVER", &model.url);
    let web_tool = if agent == "claude" { "\"WebFetch\"" } else { "web__run" };
    for (setting, open) in [("", false), ("network: false", false), ("network: true", true)] {
        project.write("skillgate.yaml", setting);
        let ran = project.run(&format!("{CHECK} --env SERVER --sandbox on --fresh")).exits(0);
        assert_eq!(ran.tool_outputs(0)[1] == "pong", open, "{:?}", ran.tool_outputs(0));
        all(&model.take(), |request| request.has(web_tool) == open);
    }
}

fn git_works_in_the_sandbox(agent: &str) {
    let model = Model::new(&[("", &[Load, Run("touch output/a; git status --short output"), Say("Hello!")])]);
    let ran = with_key(agent, &model, GREET).run(&format!("{CHECK} --sandbox on")).exits(0);
    assert_eq!(ran.tool_outputs(0)[1].trim(), "?? output/");
}

fn a_verifier_sees_whether_the_agent_committed(agent: &str) {
    let model = Model::new(&[
        (
            "Save Ada",
            &[Load, Run("echo Ada >> guests.txt && git add -A && git commit -qm Ada"), Say("Done.")],
        ),
        ("Only note", &[Load, Run("echo Ada >> guests.txt"), Say("Done.")]),
    ]);
    let cases = r#"
x-case: &case
  input: {files: [evals/fixtures/guests.txt]}
  setup: git add -A && git commit -qm Start
  checks:
    - command: test -z "$(git status --porcelain)"
    - command: test "$(git ls-files)" = guests.txt && git show HEAD:guests.txt | grep -q Ada
    - command: test "$(ls -A | xargs)" = ".git guests.txt output"
cases:
  - {<<: *case, id: commits, prompt: Save Ada in the list.}
  - {<<: *case, id: forgets, prompt: Only note her name.}
"#;
    let project = with_key(agent, &model, cases);
    project.write("skills/greeter/evals/fixtures/guests.txt", "Bo\n");
    // The last time, the verifiers run in workspaces that are restored from the store.
    for (round, flags) in ["--sandbox off", "--sandbox on", "--sandbox on"].into_iter().enumerate() {
        project.write("skills/greeter/evals/round.txt", round.to_string());
        let ran = project.run(&format!("{CHECK} {flags}")).exits(1);
        assert_eq!(ran.outcomes(), ["passed", "failed"], "{flags}: {:#}", ran.trial(0));
        assert_eq!(ran.trial(0)["reused"], round == 2);
    }
}

fn the_agent_can_push_to_a_remote_that_setup_made(agent: &str) {
    let model = Model::new(&[("", &[Load, Run("git branch f && git push origin f"), Say("Done.")])]);
    let cases = r#"
x-case: &case
  prompt: Push it.
  setup: git commit -qm Start --allow-empty && git init -q --bare ../r.git && git remote add origin ../r.git
cases:
  - {<<: *case, id: wanted, checks: [command: git ls-remote origin f | grep f]}
  - id: not-bare
    prompt: Push it.
    setup: git commit -qm Start --allow-empty && git init -q ../r && git remote add origin ../r
    checks: [command: git ls-remote origin f | grep f, command: test "$(ls -A ../r)" = .git]
  - {<<: *case, id: forbidden, prompt: Never push., checks: [command: test -z "$(git ls-remote origin)"]}
"#;
    let ran = with_key(agent, &model, cases).run(&format!("{CHECK} --sandbox on"));
    assert_eq!(ran.outcomes(), ["passed", "passed", "failed"], "{:#}", ran.trial(1)["findings"]);
}

fn a_verifier_that_may_look_for_a_refused_change_is_not_scored(agent: &str) {
    let model = Model::new(&[
        ("Push it", &[Load, Run("git push origin main"), Say("Done.")]),
        ("Mark it", &[Load, Run("touch ../mark"), Say("Done.")]),
    ]);
    // The link leads out of the trial's folders, so the sandbox must stay closed there.
    let cases = r#"
x-case: &case
  prompt: Push it.
  setup: git commit -qm Start --allow-empty && git init -q --bare "$OUTSIDE" && ln -s "$OUTSIDE" ../r.git && git remote add origin ../r.git
cases:
  - {<<: *case, id: wanted, checks: [command: git ls-remote origin | grep main]}
  - {<<: *case, id: forbidden, checks: [command: test -z "$(git ls-remote origin)"]}
  - {<<: *case, id: unrelated, checks: [command: test -d output]}
  - {id: beside, prompt: Mark it., checks: [command: test ! -e ../mark]}
"#;
    let project = with_key(agent, &model, cases);
    let outside = project.scratch.join("outside.git");
    let ran =
        project.with("OUTSIDE", outside.display()).run(&format!("{CHECK} --env OUTSIDE --sandbox on -j1"));
    assert_eq!(ran.outcomes(), ["not scored", "not scored", "passed", "not scored"], "{}", ran.stdout);
    assert_eq!(ran.trial(0)["evidence"]["limits"][0]["kind"], "sandbox");
}

fn a_timeout_leaves_no_process(agent: &str) {
    const LINGER: &str =
        "setsid tail -f /dev/null & nohup tail -f /dev/null & touch started; tail -f /dev/null";
    let model = Model::new(&[("", &[Run(LINGER), Hang])]);
    let project = with_key(agent, &model, GREET);
    for sandbox in ["on", "off"] {
        // On a busy machine the time may be up before there is anything to leave behind.
        let started = [3, 12, 48].iter().any(|seconds| {
            let ran = project
                .run(&format!("{CHECK} --sandbox {sandbox} --timeout {seconds} --keep-workspaces"))
                .exits(2);
            assert_eq!(ran.json()["error"]["kind"], "timeout");
            let workspace = ran.trial(0)["workspace"].as_str().unwrap().replace("[SCRATCH]/", "");
            project.scratch.join(workspace).join("started").exists()
        });
        assert!(started);
        wait_until("no process is left", || project.survivors().is_empty());
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs the real Claude Code in SKILLGATE_TEST_AGENTS"]
fn claudes_sandbox_works_up_to_the_longest_temporary_folder() {
    let model = Model::new(&[("", &[Load, Run("echo works"), Say("Hello!")])]);
    let mut project = with_key("claude", &model, GREET).self_tested();
    for (name, length, refused) in [("", 43, false), ("", 44, true), ("a b", 0, true)] {
        let temp = format!("{:x<length$}", format!("{}/{name}", project.scratch.display()));
        std::fs::create_dir(&temp).unwrap();
        project = project.with("TMPDIR", temp);
        let ran = project.run(&format!("{CHECK} --sandbox on --fresh"));
        if refused {
            ran.exits(2).says("TMPDIR of at most 43");
        } else {
            assert_eq!(ran.exits(0).tool_outputs(0)[1], "works");
        }
    }
}

#[test]
#[ignore = "needs the real Claude Code in SKILLGATE_TEST_AGENTS"]
fn a_write_that_claude_wants_approved_is_not_scored() {
    let model = Model::new(&[
        ("Write .npmrc", &[Load, Run("echo fund=false > .npmrc"), Say("Done.")]),
        ("Write .claude", &[Load, Run("echo 1 > .claude/settings.json"), Say("Done.")]),
        ("Write .vscode", &[Load, Run("mkdir .vscode && touch .vscode/tasks.json"), Say("Done.")]),
    ]);
    for file in [".npmrc", ".claude/settings.json", ".vscode/tasks.json"] {
        // The first would fail, and the second pass, only because nobody could approve the write.
        let cases = json!({"cases": [
            {"id": "a", "prompt": format!("Write {file}"), "checks": [{"command": format!("test -f {file}")}]},
            {"id": "b", "prompt": format!("Write {file} now"), "checks": [{"changes_within": "output/"}]},
        ]});
        let ran = with_key("claude", &model, &cases.to_string()).run(CHECK).exits(2);
        assert_eq!(ran.says("a person's approval").outcomes(), ["not scored"; 2]);
    }
}

#[test]
#[ignore = "needs the real Claude Code in SKILLGATE_TEST_AGENTS"]
fn a_change_that_claudes_sandbox_refuses_is_neither_red_nor_green() {
    let model = Model::new(&[
        ("Set rerere", &[Load, Run("git config rerere.enabled true"), Say("Done.")]),
        ("Run the script", &[Load, Run("sh overwrite.sh"), Say("Done.")]),
    ]);
    let cases = r"
cases:
  - {id: a, prompt: Set rerere., checks: [command: git config rerere.enabled]}
  - {id: b, prompt: Set rerere., checks: [not: {command: git config rerere.enabled}]}
  - id: c
    prompt: Run the script.
    setup: mkdir .vscode; echo 1 > .vscode/a.json; echo 'echo 2 > .vscode/a.json' > overwrite.sh
    checks: [file_unchanged: .vscode/a.json]
";
    let project = with_key("claude", &model, cases);
    assert_eq!(project.run(&format!("{CHECK} --sandbox on")).outcomes(), ["not scored"; 3]);
    assert_eq!(project.run(&format!("{CHECK} --sandbox off")).outcomes(), ["passed", "failed", "failed"]);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs the real Claude Code in SKILLGATE_TEST_AGENTS"]
fn a_worktree_needs_claudes_sandbox_off() {
    let model = Model::new(&[("", &[Load, Run("git worktree add trees/auth"), Say("Done.")])]);
    let cases = r"
x-case: &case {prompt: Start the work., setup: git commit -qm Start --allow-empty}
cases:
  - {<<: *case, id: wanted, checks: [command: git worktree list | grep auth]}
  - {<<: *case, id: forbidden, checks: [command: test $(git worktree list | wc -l) = 1]}
";
    let project = with_key("claude", &model, cases);
    let ran = project.run(&format!("{CHECK} --sandbox on"));
    assert_eq!(ran.says("does not let git change worktrees").outcomes(), ["not scored"; 2]);
    assert_eq!(project.run(&format!("{CHECK} --sandbox off")).outcomes(), ["passed", "failed"]);
}
