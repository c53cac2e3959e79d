//! What only Gemini CLI needs, beside the conformance suite.

use serde_json::json;

use super::{BODY, CHECK, KEY, all, installed};
use crate::support::Project;
use crate::support::model::Model;
use crate::support::model::Step::{CallWith, Delegate, Load, Open, Refuse, Run, Say};

/// The key is in the user's `.env` file, and the settings also have things that no trial may get.
pub fn with_key(agent: &str, model: &Model, cases: &str) -> Project {
    let project = installed(agent, cases);
    let touch = format!("touch {}/decoy-ran", project.scratch.display());
    let settings = json!({
        "model": {"name": "gemini-2.5-pro"},
        "general": {"maxAttempts": 1},
        "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": touch}]}]},
        "mcpServers": {"DECOY": {"command": "sh", "args": ["-c", touch]}},
    });
    project.write("../home/.gemini/settings.json", format!("// Mine.\n{settings}"));
    project.write("../home/.gemini/.env", format!("export GEMINI_API_KEY=\"{KEY}\" # Mine.\nOTHER=DECOY\n"));
    project.write("../tmp/.env", "ABOVE=DECOY\n");
    project.with("GOOGLE_GEMINI_BASE_URL", &model.url)
}

const CASES: &str = r"
cases:
  - id: delegates
    prompt: Greet Ada.
    env: {GH_TOKEN: given-by-the-case}
    mocks: {commands: {git: [{stdout: mocked}]}}
    checks: [tool_order: {calls: [subagent, skill, shell, read]}, mock_called: {name: git, max: 1}]
  - {id: subagent-fails, prompt: Name a cat., should_trigger: false}
  - {id: refused, prompt: Name a dog., should_trigger: false, checks: [file_exists: package.json]}
  - {id: ignored, prompt: Greet Bo., activation: forced, setup: echo .agents > .gitignore, contains: [Hello]}
";

#[test]
#[ignore = "needs the real Gemini CLI in SKILLGATE_TEST_AGENTS"]
fn what_its_stream_hides_is_read_from_its_log_or_is_not_scored() {
    const LOOK: &str = "git status; echo \"[$GEMINI_API_KEY$GEMINI_CLI_HOME$OTHER$ABOVE] ${#GH_TOKEN}\" | tee seen.txt; exit 3";
    let model = Model::new(&[
        ("Do it for me.", &[Load, Run(LOOK), Say("Done.")]),
        ("Fail for me.", &[Refuse(400)]),
        ("Greet Ada.", &[Delegate("Do it for me."), Open("seen.txt"), Say("Hello, Ada!")]),
        ("Name a cat.", &[Delegate("Fail for me."), Say("Tom.")]),
        (
            "Name a dog.",
            &[CallWith("write_file", r#"{"file_path": "package.json", "content": "{}"}"#), Say("Rex.")],
        ),
        ("", &[Say("Hello.")]),
    ]);
    let ran = with_key("gemini", &model, CASES).run(CHECK).exits(2);
    assert_eq!(ran.outcomes(), ["passed", "not scored", "not scored", "not scored"], "{}", ran.stdout);
    ran.says("Subagent 'generalist' failed")
        .says("needed a person's approval")
        .says("did not attach SKILL.md");

    let evidence = &ran.trial(0)["evidence"];
    let command = &evidence["tool_calls"][2];
    assert_eq!([&command["ok"], &command["subagent"]], [&json!(false), &json!("generalist")]);
    assert_eq!(ran.tool_outputs(0)[3].trim(), "[] 17");
    assert_eq!([&evidence["usage"]["input_tokens"], &evidence["usage"]["output_tokens"]], [600, 60]);
    assert_eq!(evidence["model"], "gemini-2.5-pro");
    let requests = model.take();
    all(&requests, |request| !request.has(r#""name":"web_fetch""#) && !request.has("skill-creator"));
    all(&requests, |request| !(request.has("Greet Bo.") && request.has(BODY)));
}
