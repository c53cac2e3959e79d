//! `login` and `doctor`.

use crate::support::{Judge, Project, steady};

/// A project whose PATH has the same few programs on every machine.
fn bare() -> Project {
    let project = Project::new();
    project.program("../bin/python3", "");
    for name in ["dirname", "rm"] {
        std::os::unix::fs::symlink(which::which(name).unwrap(), project.scratch.join("bin").join(name))
            .unwrap();
    }
    let path = project.scratch.join("bin");
    let unset = |project: Project, (_, variable): (&str, &str)| project.with(variable, "");
    crate::support::agents::program_variables().fold(project.with("PATH", path.display()), unset)
}

#[test]
fn login_status_lists_each_agent() {
    let project = bare().with_stand_in("claude", "").with_stand_in("codex", "");
    project.sign_out("claude");
    insta::assert_snapshot!(project.run("login --status").exits(0).stdout);
    project.run("login claude --status").exits(2).never_says("codex");
    let all = project.run("login --status --json").exits(0).json();
    assert_eq!(
        [&all[0]["login"], &all[1]["login"], &all[1]["version"]],
        ["signed_out", "signed_in", "0.100.0"]
    );
    assert_eq!(all[2]["installed"], false);
    project
        .with("ANTHROPIC_API_KEY", "made-up-key")
        .run("login claude --status")
        .exits(0)
        .says("API key found (not tested)");
}

#[test]
fn login_runs_the_agents_own_sign_in_and_checks_the_result() {
    for agent in ["claude", "codex", "cursor"] {
        let project = bare().with_stand_in(agent, "");
        project.sign_out(agent);
        project.run("login").exits(0).says(&format!("Signed in to {agent}."));
        project.run("login").exits(0).says("signed in").never_says("Signed in to");
        project.run("login --force").exits(0).says("Signed in to");
        project.sign_out(agent);
        project.write(&format!("../{agent}.stubborn"), "");
        project.run(&format!("login {agent}")).exits(2).says("did not finish");
    }
}

#[test]
fn login_says_how_to_get_an_agent_that_is_missing_or_broken() {
    let project = bare();
    project.run("login codex").exits(2).says("npm install -g @openai/codex");
    project.run("login script").exits(2).says("possible values");
    project.program("../bin/codex", "exec node");
    project.run("login codex").exits(2).says("is installed, but does not start").says("node");
    project.run("doctor").exits(0).says("next: install it again");
    project.with("CODEX_BIN", "/absent").run("login codex").exits(2).says("CODEX_BIN is `/absent`");
}

#[test]
fn doctor_on_a_new_machine() {
    insta::assert_snapshot!(bare().run("doctor").exits(0).stdout);
}

#[test]
fn doctor_gives_one_next_step_until_all_is_ready() {
    let next = |project: &Project, step: &str| {
        let report = project.run("doctor --json").exits(0).json();
        assert!(report["next"].as_str().unwrap().contains(step), "{report}");
        assert_eq!(report["ready"], step == "run `skillgate check`");
    };
    let project = bare().with_stand_in("codex", "");
    project.sign_out("codex");
    next(&project, "skillgate login codex");
    project.run("login").exits(0);
    next(&project, "skillgate judge provider set");
    let judge = Judge::lenient();
    let project = project.judged_by(&judge);
    next(&project, "skillgate examples install");
    project.pack("greeter", "cases: [{id: a, prompt: Hi.}]");
    next(&project, "run `skillgate check`");
    insta::assert_snapshot!(steady(&project.run("doctor").exits(0).stdout));
    assert!(judge.requests().is_empty() && project.agent_calls().is_empty());

    project.write("../codex.no-sandbox", "");
    project.run("doctor").exits(0).says("no namespaces").says("next: run `skillgate check`");
}

#[test]
fn a_fault_in_an_agents_own_settings_is_named() {
    let project = bare().with_stand_in("claude", "").with_stand_in("codex", "");
    project.write("../home/.claude/settings.json", "{,");
    project.write("../home/.codex/config.toml", "model = 'a'\nmodel 'b'");
    project.run("doctor").exits(0).says(".claude/settings.json").says("config.toml:2:");
}

#[test]
fn doctor_names_the_file_in_which_an_agent_looks_for_its_model() {
    let project = bare().with_stand_in("gemini", "").with_stand_in("opencode", "");
    project.run("doctor --harness gemini").says("~/.gemini/.env");
    let project = project.with("GROQ_API_KEY", "made-up-key");
    project.run("doctor --harness opencode").says("next: set `model` in ~/.config/opencode/opencode.json");
    project.with("OPENCODE_MODEL", "groq/m").run("doctor --harness opencode").says("runs will use opencode");
}
