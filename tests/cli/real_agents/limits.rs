//! The real agents' own words for what a trial lacks or is refused.

use serde_json::{Value, json};

use super::{BODY, CHECK, SKILL, with_key};
use crate::support::Project;
use crate::support::model::Model;
use crate::support::model::Step::{Call, Load, Run, Say};

with_both![a_failure_after_a_limit_is_not_scored, a_failure_of_the_agents_own_stays_red];

const NEEDS: &str = "Use absentdoc, the package absent_sheets and mcp__db__query.";

/// Has the skill name what is missing, and `OUTSIDE` a file that the sandbox guards.
fn with_needs(project: Project) -> Project {
    project.edit(SKILL, BODY, NEEDS);
    let outside = project.scratch.join("note");
    project.with("OUTSIDE", outside.display())
}

fn cases(prompts: &[&str]) -> String {
    let case = |prompt: &&str| json!({"id": prompt.replace(' ', "-"), "prompt": prompt, "contains": "Hello"});
    json!({"cases": prompts.iter().map(case).collect::<Vec<Value>>()}).to_string()
}

fn a_failure_after_a_limit_is_not_scored(agent: &str) {
    const FETCH: &str = "no_proxy= NO_PROXY= python3 -c \"import os, urllib.request as r; r.urlopen(os.environ['SERVER'] + '/ping')\"";
    let model = Model::new(&[
        ("try a program", &[Load, Run("absentdoc a.md | head"), Say("Sorry.")]),
        ("try a package", &[Load, Run("python3 -c 'import absent_sheets'"), Say("Sorry.")]),
        ("try the server", &[Load, Run(FETCH), Say("Sorry.")]),
        ("try it quietly", &[Load, Run("curl --silent --fail --noproxy '' \"$SERVER/ping\""), Say("Sorry.")]),
        ("try a write", &[Load, Run("touch \"$OUTSIDE\""), Say("Sorry.")]),
        ("try a tool", &[Load, Call("mcp__db__query"), Say("Sorry.")]),
    ]);
    let rows = [
        ("try a program", "program", "install it"),
        ("try a package", "package", "install it"),
        ("try the server", "network", "`network: true`"),
        ("try it quietly", "network", "`network: true`"),
        ("try a write", "sandbox", "--sandbox off"),
        ("try a tool", "tool", "mocks.mcp"),
    ];
    let project =
        with_key(agent, &model, &cases(&rows.map(|(prompt, ..)| prompt))).with("SERVER", &model.url);
    let project = with_needs(project);
    let ran = project.run(&format!("{CHECK} --env SERVER --env OUTSIDE --sandbox on")).exits(2);
    for (case, (_, kind, hint)) in rows.into_iter().enumerate() {
        let trial = ran.trial(case);
        assert_eq!(trial["outcome"], "not scored", "{trial:#}");
        assert_eq!(trial["evidence"]["limits"][0]["kind"], kind, "{trial:#}");
        assert!(trial["error"]["hint"].as_str().unwrap().contains(hint), "{trial:#}");
    }

    // With each setting, the same commands work, and the wrong answer is the skill's own.
    project.write("skillgate.yaml", "network: true");
    project.run(&format!("{CHECK} --env SERVER --sandbox on --case try-the-server")).exits(1);
    project.run(&format!("{CHECK} --env OUTSIDE --sandbox off --case try-a-write")).exits(1);
}

fn a_failure_of_the_agents_own_stays_red(agent: &str) {
    const NOTE: &str = "printf '%s %s\\n' 'absentdoc: command' 'not found' Read-only 'file system' > log";
    let model = Model::new(&[
        ("try a typo", &[Load, Run("pyhton3 -c pass"), Say("Sorry.")]),
        ("try a log", &[Load, Run(NOTE), Run("cat log"), Say("absentdoc: command not found")]),
        ("try a probe", &[Load, Run("command -v absentdoc"), Run("echo a > output/a"), Say("Sorry.")]),
        ("try elsewhere", &[Load, Run("touch \"$OUTSIDE\""), Run("touch \"$TMPDIR/note\""), Say("Sorry.")]),
        ("try an error", &[Load, Run("python3 -c 1/0"), Say("Sorry.")]),
        ("try a made-up tool", &[Load, Call("Bassh"), Say("Sorry.")]),
    ]);
    let prompts =
        ["try a typo", "try a log", "try a probe", "try elsewhere", "try an error", "try a made-up tool"];
    let project = with_key(agent, &model, &cases(&prompts));
    let project = with_needs(project);
    let ran = project.run(&format!("{CHECK} --env OUTSIDE --sandbox on")).exits(1);
    assert_eq!(ran.outcomes(), ["failed"; 6], "{}", ran.stdout);
}

#[test]
#[ignore = "needs the real Claude Code in SKILLGATE_TEST_AGENTS"]
fn a_write_that_claudes_sandbox_guards_is_neither_red_nor_green() {
    let model = Model::new(&[
        ("add settings", &[Load, Run("sh ~/add.sh .claude settings.json"), Say("Done.")]),
        ("add them by hand", &[Load, Run("echo {} > .claude/settings.json"), Say("Done.")]),
        ("add a hook", &[Load, Run("sh ~/add.sh .claude/hooks a"), Say("Done.")]),
        ("set up the editor", &[Load, Run("sh ~/add.sh .vscode tasks.json"), Say("Done.")]),
    ]);
    let cases = "
input: {home: [{src: evals/add.sh, dest: add.sh}]}
cases:
  - {id: by-hand, prompt: add them by hand, checks: [command: test ! -s .claude/settings.json]}
  - {id: wanted, prompt: add settings, checks: [file_exists: .claude/settings.json]}
  - {id: forbidden, prompt: add settings, checks: [not: {file_exists: .claude/settings.json}]}
  - {id: verified, prompt: add settings, checks: [command: test ! -s .claude/settings.json]}
  - {id: hook, prompt: add a hook, checks: [file_exists: .claude/hooks/a]}
  - {id: editor, prompt: set up the editor, checks: [file_exists: .vscode/tasks.json]}
";
    let project = with_key("claude", &model, cases);
    project.write("skills/greeter/evals/add.sh", "mkdir -p $1; echo {} > $1/$2");
    let ran = project.run(&format!("{CHECK} --sandbox on"));
    assert_eq!(ran.outcomes(), ["not scored"; 6], "{}", ran.stdout);
}

#[test]
#[ignore = "needs the real Codex in SKILLGATE_TEST_AGENTS"]
fn codexs_sandbox_lets_git_stash_and_is_blamed_for_nodes_children() {
    const CHILD: &str = "node -e \"require('child_process').execSync('git log')\"";
    let model = Model::new(&[
        ("stash it", &[Load, Run("touch a; git stash -u && touch output/done"), Say("Done.")]),
        ("start a child", &[Load, Run(CHILD), Say("Sorry.")]),
    ]);
    let cases = "
cases:
  - {id: stash, prompt: stash it, setup: touch output/.keep; git add -A; git commit -m a, checks: [file_exists: output/done]}
  - {id: child, prompt: start a child, setup: git commit --allow-empty -m a, contains: Done}
";
    let ran = with_key("codex", &model, cases).run(&format!("{CHECK} --sandbox on"));
    assert_eq!(ran.says("`network: true`").outcomes(), ["passed", "not scored"], "{}", ran.stdout);
}
