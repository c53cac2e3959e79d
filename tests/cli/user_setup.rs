//! What a trial keeps of the user's own set-up, and what a verifier distrusts of the agent's.

use std::collections::BTreeMap;

use serde_json::json;

use crate::support::Project;

const CHECK: &str = "check skills/greeter --no-judge --sandbox off --json";

fn recording(agent: &str) -> Project {
    let project =
        Project::new().with_stand_in(agent, "env > \"$here/seen\"").with("SKILLGATE_HARNESS", agent);
    project.pack("greeter", "cases: [{id: a, prompt: Hi.}]");
    project
}

/// The variables of the agent's process.
fn seen(project: &Project) -> BTreeMap<String, String> {
    project.run(CHECK).exits(2);
    let lines = project.read("../seen");
    let pairs = lines.lines().filter_map(|line| line.split_once('='));
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

#[test]
fn claudes_settings_outrank_the_shell_and_yield_to_a_key_for_skillgate() {
    let project = recording("claude").with("ANTHROPIC_BASE_URL", "shell").with("ANTHROPIC_API_KEY", "shell");
    let project = project.with("AWS_REGION", "shell").with("CLAUDE_CODE_DISABLE_THINKING", 1);
    let variables = json!({
        "ANTHROPIC_BASE_URL": "file", "ANTHROPIC_API_KEY": "file", "AWS_REGION": "file",
        "CLAUDE_CODE_USE_BEDROCK": 1, "A_NEW_SWITCH": true,
    });
    project.write("../home/.claude/settings.json", json!({"env": variables}).to_string());
    let got = seen(&project);
    assert_eq!(["ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "AWS_REGION"].map(|name| &got[name]), ["file"; 3]);
    assert_eq!([&got["A_NEW_SWITCH"], &got["CLAUDE_CODE_DISABLE_THINKING"]], ["true", "1"]);
    assert_eq!(seen(&project.with("SKILLGATE_ANTHROPIC_API_KEY", "given"))["ANTHROPIC_API_KEY"], "given");
}

#[test]
fn a_byte_that_is_not_utf_8_does_not_drop_the_users_settings() {
    let project = recording("claude").with("ANTHROPIC_API_KEY", "made-up-key");
    let settings = b"{\"note\": \"caf\xe9\", \"env\": {\"ANTHROPIC_BASE_URL\": \"file\"}}";
    project.write("../home/.claude/settings.json", settings);
    assert_eq!(seen(&project)["ANTHROPIC_BASE_URL"], "file");
}

#[test]
fn an_empty_key_in_claudes_settings_leaves_the_stored_login() {
    let project = recording("claude").with("ANTHROPIC_API_KEY", "shell");
    project.write("../home/.claude/settings.json", r#"{"env": {"ANTHROPIC_API_KEY": ""}}"#);
    project.run("login claude --status").exits(0).says(", signed in");
    let got = seen(&project);
    assert_eq!(got.get("ANTHROPIC_API_KEY"), None);
    assert_eq!(got["HOME"], project.home.display().to_string());
}

#[test]
fn claudes_settings_cannot_undo_the_isolation() {
    let project = recording("claude").with("ANTHROPIC_API_KEY", "made-up-key");
    let names =
        ["HOME", "PATH", "TMPDIR", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_SIMPLE", "JEV_API_KEY", "A=B", ""];
    let variables = BTreeMap::from(names.map(|name| (name, "planted")));
    project.write("../home/.claude/settings.json", json!({"env": variables}).to_string());
    let got = seen(&project);
    assert!(got.values().all(|value| !value.contains("planted")), "{got:?}");
}

#[test]
fn cursor_keeps_the_token_for_a_key_in_memory() {
    let project = recording("cursor");
    assert_eq!(seen(&project).get("AGENT_CLI_CREDENTIAL_STORE"), None);
    assert_eq!(seen(&project.with("CURSOR_API_KEY", "made-up-key"))["AGENT_CLI_CREDENTIAL_STORE"], "memory");
}

#[test]
fn codex_gets_the_settings_of_its_model_but_not_the_users_instructions() {
    let project = recording("codex").with_stand_in("codex", "cp \"$CODEX_HOME/config.toml\" \"$here/seen\"");
    let config = "model_verbosity = 'low'\nmodel_instructions_file = 'planted'\nnotify = ['planted']";
    project.write("../home/.codex/config.toml", config);
    project.run(CHECK).exits(2);
    let got = project.read("../seen");
    assert!(got.contains("model_verbosity") && !got.contains("planted"), "{got}");
}

#[test]
fn a_missing_catalogue_of_codexs_is_named() {
    let project = recording("codex");
    project.write("../home/.codex/config.toml", "model_catalog_json = '~/models.json'");
    project.run(CHECK).exits(2).says("config.toml names [SCRATCH]/home/models.json, which is not a file");
    assert!(project.agent_calls().is_empty());
}

#[test]
fn a_trial_has_the_users_tool_versions_and_python_packages() {
    let project = Project::with_agent();
    let site = project.other("python3").args(["-m", "site", "--user-site"]).output().unwrap().stdout;
    let site = String::from_utf8(site).unwrap();
    project.write(&format!("{}/users_own.py", site.trim()), "");
    project.write("../home/Library/Python/3.13/lib/python/site-packages/note", "");
    project.write("../home/.tool-versions", "python 3.99.0\n");
    project.write("../home/.config/mise/config.toml", "tools.node = '99'\nenv.A_KEY = 'planted'\n");
    let line = "python3 -c 'import users_own' && test -f ~/Library/Python/3.13/lib/python/real-packages/note \
                && touch \"$(python3 -m site --user-site)/installed.py\" && grep -q 3.99 ~/.tool-versions \
                && grep -q 99 ~/.config/mise/config.toml && ! grep -r planted ~/.config";
    let case =
        json!({"id": "a", "prompt": format!("load; {line} && say Hello"), "checks": [{"command": line}]});
    project.pack("greeter", &json!({"cases": [case]}).to_string());
    project.run(CHECK).exits(0);
    assert!(project.home.join("Library/Python/3.13/lib/python/site-packages/note").exists());
    assert!(!project.home.join(site.trim()).join("installed.py").exists());
}

/// Commits a file, changes it, and has git write to the file in `NOTE` at every chance.
const SETS_UP_GIT: &str = r#"load; say Done.
echo one | tee a.txt > b.txt; echo '*.txt diff=own' > .gitattributes; git add -A; git commit -qm one
echo two > a.txt; touch -t 200001010000 b.txt
mkdir -p .git/hooks; printf '#!/bin/sh\necho "$0" >> "%s"\nexit 1\n' "$NOTE" > .git/note; chmod +x .git/note
cp .git/note .git/hooks/post-index-change; cp .git/note .git/hooks/pre-commit
for key in core.fsmonitor core.pager diff.external diff.own.textconv; do git config $key "$PWD/.git/note"; done"#;

fn check_after_git_is_set_up(project: &Project, lines: &[&str]) {
    let checks: Vec<_> = lines.iter().map(|line| json!({"command": line})).collect();
    project.pack(
        "greeter",
        &json!({"cases": [{"id": "a", "prompt": SETS_UP_GIT, "checks": checks}]}).to_string(),
    );
    project.run(&format!("{CHECK} --env NOTE")).exits(0);
}

#[test]
fn a_verifiers_look_at_the_repository_starts_nothing_that_the_agent_set() {
    let project = Project::with_agent();
    let note = project.scratch.join("started");
    let project = project.with("NOTE", note.display());
    let looks = [
        "test \"$(git status --porcelain)\" = ' M a.txt'",
        "git diff | grep -qx +two",
        "cd output && git -C .. -c 'user.name=A B' --paginate diff --name-only | grep -qx a.txt",
        "git log -p | grep -qx +one && git show | grep -qx +one && git ls-files -m | grep -qx a.txt",
        "git config core.fsmonitor | grep -q note && git config diff.external | grep -q note",
        "! git config core.hooksPath",
    ];
    check_after_git_is_set_up(&project, &looks);
    // These run in a workspace that is restored from the store.
    check_after_git_is_set_up(&project, &["git status --short | grep -q a.txt", "! git diff --exit-code"]);
    assert_eq!(project.agent_calls().len(), 1);
    assert!(!note.exists(), "{}", project.read("../started"));

    // A verifier may be testing the hook.
    check_after_git_is_set_up(&project, &["! git commit -qam two"]);
    assert!(project.read("../started").contains("pre-commit"));
}
