//! What only OpenCode needs, beside the conformance suite.

use serde_json::{Value, json};

use super::{CHECK, KEY, TOKEN, all, installed, program};
use crate::support::Project;
use crate::support::model::Model;
use crate::support::model::Step::{Delegate, Load, Open, Refuse, Run, Say};
use crate::surroundings::add_image;

/// The user's configuration also has things that no trial may get.
fn configured(model: &Model, cases: &str, mut options: Value) -> Project {
    let project = installed("opencode", cases);
    options["baseURL"] = format!("{}/v1", model.url).into();
    let models = json!({"m": {"modalities": {"input": ["text", "image"], "output": ["text"]}}});
    let config = json!({
        "model": "mine/m",
        "provider": {"mine": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": models}},
        "instructions": [project.write("../home/rules.md", "DECOY rules.")],
        "mcp": {"DECOY": {"type": "local", "command": ["touch", project.scratch.join("decoy-ran")]}},
    });
    project.write("../home/.config/opencode/opencode.jsonc", format!("// Mine.\n{config}"));

    // It has downloaded ripgrep for this user. Codex's package has one.
    let packages = program("codex").with_file_name("../@openai");
    let mut files = walkdir::WalkDir::new(packages).into_iter().flatten();
    let ripgrep = files.find(|file| file.file_name() == "rg").unwrap().into_path();
    project.program("../home/.cache/opencode/bin/rg", &format!("exec '{}' \"$@\"", ripgrep.display()));
    project
}

pub fn with_provider(_: &str, model: &Model, cases: &str) -> Project {
    configured(model, cases, json!({"apiKey": "{env:MY_KEY}"})).with("MY_KEY", KEY)
}

const CASES: &str = r"
cases:
  - id: delegates
    prompt: Greet Ada.
    input: {images: evals/screen.png}
    setup: mkdir .opencode && touch .opencode/kept
    mocks: {commands: {git: [{stdout: mocked}]}}
    checks:
      - tool_order: {calls: [subagent, skill, shell, read]}
      - mock_called: {name: git, max: 1}
      - changes_within: [seen.txt]
  - {id: subagent-fails, prompt: Name a cat., should_trigger: false}
  - {id: invoked, prompt: /greeter Bo, contains: [Hello]}
";

#[test]
#[ignore = "needs the real OpenCode in SKILLGATE_TEST_AGENTS"]
fn a_stored_login_works_and_subagents_are_read_from_its_database() {
    const LOOK: &str =
        "git status; echo \"[$OPENCODE_CONFIG_CONTENT$npm_config_offline]\" > seen.txt; exit 3";
    let model = Model::new(&[
        ("Do it for me.", &[Load, Run(LOOK), Say("Done.")]),
        ("Fail for me.", &[Refuse(400)]),
        ("Greet Ada.", &[Delegate("Do it for me."), Open("seen.txt"), Say("Hello, Ada!")]),
        ("Name a cat.", &[Delegate("Fail for me."), Say("Tom.")]),
        ("", &[Say("Hello.")]),
    ]);
    let project = configured(&model, CASES, json!({}));
    add_image(&project);
    project.write(
        "../home/.local/share/opencode/auth.json",
        json!({"mine": {"type": "api", "key": TOKEN}}).to_string(),
    );
    let ran = project.run(CHECK).exits(2);
    assert_eq!(ran.outcomes(), ["passed", "not scored", "passed"], "{}", ran.stdout);
    ran.says("Subagent failed").never_says(TOKEN);

    let evidence = &ran.trial(0)["evidence"];
    let command = &evidence["tool_calls"][2];
    assert_eq!([&command["ok"], &command["subagent"]], [&json!(false), &json!("general")]);
    assert!(ran.tool_outputs(0)[3].contains("1: []"));
    assert_eq!([&evidence["usage"]["input_tokens"], &evidence["usage"]["output_tokens"]], [600, 60]);
    assert_eq!(evidence["model"], "mine/m");
    let requests = model.take();
    all(&requests, |request| request.key() == TOKEN && !request.has(r#""name":"webfetch""#));
    all(&requests, |request| !request.has("customize-opencode"));
    assert!(requests.iter().any(|request| request.has("Greet Ada.") && request.has("data:image/png")));
    assert!(requests.iter().any(|request| request.has("warmly.") && request.has(r"\n\n/greeter Bo")));
}
