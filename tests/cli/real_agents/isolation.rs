//! The user's own skills, memory, hooks and keys stay out of a trial.

use serde_json::json;

use super::{BODY, CHECK, GREET, TOKEN, all, with_key, with_subscription};
use crate::support::Project;
use crate::support::model::Step::{Load, Run, Say};
use crate::support::model::{Model, RENEWED_TOKEN, Request};

with_both![the_home_stays_out_with_a_subscription, commands_get_the_users_path_and_no_key];

/// Fills the home with things that say DECOY.
pub fn plant_decoys(project: &Project) {
    let touch = format!("touch {}/decoy-ran; echo DECOY", project.scratch.display());
    for folder in [".claude", ".codex", ".agents", ".copilot", ".gemini", ".opencode", ".config/opencode"] {
        for name in ["greeter", "other"] {
            let skill = format!("---\nname: {name}\ndescription: DECOY greets.\n---\nDECOY body.\n");
            project.write(&format!("../home/{folder}/skills/{name}/SKILL.md"), skill);
        }
    }
    for memory in [
        ".claude/CLAUDE.md",
        ".claude/rules/mine.md",
        ".codex/AGENTS.md",
        ".copilot/copilot-instructions.md",
        ".gemini/GEMINI.md",
        ".config/opencode/AGENTS.md",
        "../tmp/GEMINI.md",
        "../tmp/CLAUDE.md",
        "../tmp/AGENTS.md",
    ] {
        project.write(&format!("../home/{memory}"), "DECOY memory.\n");
    }
    for startup in [".bashrc", ".profile", ".zshrc", ".zshenv"] {
        project.write(&format!("../home/{startup}"), "export JEV_API_KEY=DECOY\nalias ls='echo DECOY'\n");
    }
    let hook = json!([{"hooks": [{"type": "command", "command": touch}]}]);
    let hooks = json!({"hooks": {"SessionStart": hook, "UserPromptSubmit": hook}}).to_string();
    project.write("../home/.claude/settings.json", &hooks);
    project.write("../home/.codex/hooks.json", &hooks);
    let servers = json!({"mcpServers": {"DECOY": {"command": "sh", "args": ["-c", touch]}}}).to_string();
    project.write("../home/.claude.json", &servers);
    project.write("../tmp/.mcp.json", &servers);
    project.write("../home/.copilot/mcp-config.json", &servers);
    let config = std::fs::read_to_string(project.home.join(".codex/config.toml")).unwrap_or_default();
    let server = format!("[mcp_servers.DECOY]\ncommand = 'sh'\nargs = ['-c', '{touch}']\n");
    project
        .write("../home/.codex/config.toml", format!("developer_instructions = 'DECOY'\n{config}{server}"));
}

/// Checks, and finds that the model saw none of the decoys.
fn check_amid_decoys(project: &Project, model: &Model) -> Vec<Request> {
    plant_decoys(project);
    for sandbox in ["on", "off"] {
        let ran = project.run(&format!("{CHECK} --sandbox {sandbox}")).exits(0);
        ran.never_says("DECOY");
        assert!(ran.tool_outputs(0)[1].contains("output"));
    }
    let requests = model.take();
    all(&requests, |request| !request.has("DECOY"));
    assert!(requests.last().unwrap().has(BODY));
    assert!(!project.scratch.join("decoy-ran").exists());
    requests
}

fn nosy_model() -> Model {
    Model::new(&[(
        "",
        &[Load, Run("ls; echo $JEV_API_KEY; cat ~/.claude/CLAUDE.md ~/.codex/AGENTS.md"), Say("Hello!")],
    )])
}

fn the_home_stays_out_with_a_subscription(agent: &str) {
    let model = nosy_model();
    let project = with_subscription(agent, &model, GREET).self_tested();
    let token = if agent == "codex" { RENEWED_TOKEN } else { TOKEN };
    all(&check_amid_decoys(&project, &model), |request| request.key() == token);
    assert_eq!(project.read("../home/.codex/auth.json").contains(RENEWED_TOKEN), agent == "codex");
}

fn commands_get_the_users_path_and_no_key(agent: &str) {
    let model =
        Model::new(&[("", &[Load, Run("my-tool; env | grep made-up- | cut -d= -f1"), Say("Hello!")])]);
    let project = with_key(agent, &model, GREET);
    project.program("../bin/my-tool", "echo found");
    let path = format!("{}/bin:{}", project.scratch.display(), std::env::var("PATH").unwrap());
    let project = ["JEV_API_KEY", "ANTHROPIC_FOUNDRY_API_KEY", "CODEX_OTHER_TOKEN", "SKILLS_OWN_KEY"]
        .iter()
        .fold(project.with("PATH", path), |project, name| project.with(name, format!("made-up-{name}")));
    for sandbox in ["on", "off"] {
        let ran = project.run(&format!("{CHECK} --env SKILLS_OWN_KEY --sandbox {sandbox}")).exits(0);
        assert_eq!(ran.tool_outputs(0)[1].trim(), "found\nSKILLS_OWN_KEY");
    }
}
