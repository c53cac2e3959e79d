//! What only Copilot CLI needs, beside the conformance suite.

use serde_json::json;

use super::isolation::plant_decoys;
use super::{BODY, CHECK, GREET, KEY, SKILL, TOKEN, all, greeting_model, installed, program, with_key};
use crate::support::Project;
use crate::support::ballot::GOOD;
use crate::support::model::Model;
use crate::support::model::Step::{CallWith, Choose, Delegate, Hang, Load, Open, Refuse, Run, Say};
use crate::surroundings::add_image;

/// Gives the project Copilot, which has no way to a model yet.
fn add_copilot(project: Project) -> Project {
    // Each test would otherwise unpack it again.
    let cache = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("copilot");
    project.with("COPILOT_BIN", program("copilot").display()).with("COPILOT_PKG_CACHE_HOME", cache.display())
}

fn add_provider(project: Project, model: &Model) -> Project {
    add_copilot(project)
        .with("COPILOT_PROVIDER_BASE_URL", format!("{}/v1", model.url))
        .with("COPILOT_PROVIDER_API_KEY", KEY)
        .with("COPILOT_MODEL", "my-model")
        .with("COPILOT_OFFLINE", "true")
}

pub fn with_provider(agent: &str, model: &Model, cases: &str) -> Project {
    add_provider(installed(agent, cases), model)
}

#[test]
#[ignore = "needs the real agent in SKILLGATE_TEST_AGENTS"]
fn what_its_stream_hides_or_passes_over_is_seen() {
    const TASK: &str = "Do the inner work.";
    const BAD_TASK: &str = "Do the other work.";
    const SLOW: &str = r#"{"command": "sleep 1; pandoc-absent", "description": "Run", "mode": "async"}"#;
    let model = Model::new(&[
        (TASK, &[Load, Say("A report.")]),
        (BAD_TASK, &[Refuse(400)]),
        (
            "Tell it.",
            &[Load, Open("/etc/passwd"), Run("echo password=hunter2; env"), Say("Use password=hunter2 now.")],
        ),
        ("Pass it on.", &[Delegate(TASK), Say("Done.")]),
        ("Fail inside.", &[Delegate(BAD_TASK), Say("Sorry.")]),
        (
            "Take long.",
            &[
                Load,
                CallWith("bash", SLOW),
                CallWith("read_bash", r#"{"shellId": "0", "delay": 60}"#),
                Say("No."),
            ],
        ),
        ("Just load.", &[Load, Hang]),
    ]);
    let cases = "
cases:
  - id: hidden-text
    prompt: Tell it.
    input: {images: evals/screen.png}
    subagents: false
    contains: [password=hunter2]
    checks: [tool_called: [{tool: shell, target: hunter2}, {tool: read, target: passwd}]]
  - {id: loaded-by-subagent, prompt: Pass it on., should_trigger: false}
  - {id: outage-in-subagent, prompt: Fail inside., should_trigger: false}
  - {id: program-missing-in-background, prompt: Take long., contains: [Hello]}
";
    let project = with_provider("copilot", &model, cases);
    project
        .write("skills/greeter/evals/triggers.json", r#"[{"query": "Just load.", "should_trigger": true}]"#);
    add_image(&project);
    let ran = project.run(CHECK).exits(1);
    assert_eq!(ran.outcomes(), ["passed", "failed", "not scored", "not scored", "passed"], "{}", ran.stdout);
    assert_eq!(ran.trial(0)["evidence"]["answer"], "Use password=hunter2 now.");
    assert!(!ran.tool_outputs(0)[2].contains("COPILOT_PROVIDER_API_KEY"));
    let delegated = &ran.trial(1)["evidence"];
    assert_eq!(delegated["tool_calls"][1]["subagent"], "general-purpose");
    assert_eq!(delegated["usage"]["input_tokens"], 400);
    assert_eq!(ran.trial(3)["evidence"]["limits"][0]["subject"], "pandoc-absent");
    assert_eq!(ran.trial(4)["evidence"]["usage"]["input_tokens"], 100);
    let requests = model.take();
    all(&requests, |request| !request.has("github-pr-media"));
    let told: Vec<_> = requests.into_iter().filter(|request| request.has("Tell it.")).collect();
    all(&told, |request| request.has("image/png") && !request.has(r#""name":"task""#));
}

#[test]
#[ignore = "needs the real agent in SKILLGATE_TEST_AGENTS"]
fn a_stored_login_is_enough_for_a_judged_check() {
    let model =
        Model::new(&[("# Questions", &[Choose(&GOOD)]), ("", &[Load, Say("Hello! See @~/note.txt")])]);
    let cases = format!("env: {{GH_HOST: forge.test}}\n{GREET}");
    let project = add_copilot(installed("copilot", &cases))
        .with("COPILOT_DEBUG_GITHUB_API_URL", &model.url)
        .with("COPILOT_API_URL", &model.url);
    project.run("login copilot --status").exits(2).says("not signed in");

    let (account, token) = (json!({"host": "https://github.com", "login": "ada"}), format!("gho_{TOKEN}"));
    let login = json!({
        "authTokens": {"https://github.com:ada": {"token": token}},
        "loggedInUsers": [account], "lastLoggedInUser": account,
    });
    project.write("../home/.copilot/config.json", format!("// This file is managed automatically.\n{login}"));
    project.write(
        "../home/.copilot/settings.json",
        "{\"model\": \"gpt-5.4\", /* Mine. */ \"effortLevel\": \"low\",}",
    );
    project.write("../home/note.txt", "DECOY note.");
    plant_decoys(&project);
    let project = project.with("SKILLGATE_JUDGE_PROVIDER", "agent");
    let ran = project.run("check skills/greeter --json").exits(0);
    ran.never_says(TOKEN);
    assert_eq!(ran.json()["tasks"][0]["judge"]["usage"]["input_tokens"], 300);
    let requests = model.take();
    all(&requests, |request| request.key() == token && !request.has("DECOY"));
    all(&requests, |request| request.body["model"] == "gpt-5.4");
    all(&requests, |request| request.has("# Questions") == request.body["tools"][0].is_null());
}

#[test]
#[ignore = "needs the real agent in SKILLGATE_TEST_AGENTS"]
fn a_skill_in_a_plugin_is_kept_from_the_baseline_in_the_real_home() {
    let model =
        Model::new(&[("", &[Load, CallWith("mcp__db__query", "{}"), Run("git push"), Say("Hello!")])]);
    let cases = "
mocks: {mcp: {db: {query: [{result: Three rows}]}}, commands: {git: [{stdout: Pushed}], node: []}}
cases: [{id: a, prompt: Count., checks: [mock_called: [{name: db.query}, {name: git}], not: {mock_called: node}]}]";
    let project = with_provider("copilot", &model, cases);
    project.write(".claude-plugin/plugin.json", r#"{"name": "kit"}"#);
    project
        .write("skills/other/SKILL.md", "---\nname: other\ndescription: Counts sheep.\n---\nCount them.\n");
    project.edit(SKILL, BODY, &format!("{BODY}\nThen use kit:other."));
    project.run(CHECK).exits(0);
    all(&model.take(), |request| request.has("Counts sheep."));

    // A command for the key needs the real home, where the user's own skills are.
    let model = greeting_model();
    let project = with_provider("copilot", &model, GREET)
        .with("COPILOT_PROVIDER_API_KEY", "")
        .with("COPILOT_PROVIDER_API_KEY_COMMAND", "cat ~/key");
    project.write("../home/key", KEY);
    plant_decoys(&project);
    let ran = project.run(&format!("{CHECK} --baseline")).exits(0);
    assert_eq!(ran.json()["tasks"][0]["baseline"][0]["evidence"]["trigger"], "not_loaded");
    all(&model.take(), |request| request.key() == KEY && !request.has("DECOY"));
}

#[test]
#[ignore = "needs the real agents in SKILLGATE_TEST_AGENTS"]
fn a_comparison_shows_on_which_agent_a_skill_works() {
    let model = Model::new(&[("\"weak\"", &[Say("Hello!")]), ("", &[Load, Say("Hello!")])]);
    let project = add_provider(with_key("claude", &model, GREET), &model)
        .with("CODEX_BIN", program("codex").display())
        .with("COPILOT_PROVIDER_WIRE_MODEL", "my-deployment");
    let arms = "--arm a:claude --arm b:codex --arm c:copilot:weak --reasoning-effort low";
    let ran = project.run(&format!("compare models skills/greeter --no-judge --json {arms}")).exits(0);
    let case = &ran.json()["cases"][0];
    let passed = [0, 1, 2].map(|arm| case["results"][arm]["passed"].clone());
    assert_eq!(passed, [1, 1, 0], "{}", ran.stdout);
    assert!(model.take().iter().any(|request| request.body["reasoning_effort"] == "low"));
}
