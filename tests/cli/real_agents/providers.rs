//! The user's way to a model is carried into a trial.

use serde_json::json;

use super::{CHECK, GREET, KEY, all, greeting_model, installed, with_key};

with_both![the_users_provider_is_carried, the_model_and_the_effort_reach_the_request];

fn the_users_provider_is_carried(agent: &str) {
    let model = greeting_model();
    let (project, url) = (installed(agent, GREET).self_tested(), &model.url);
    let variables = json!({"ANTHROPIC_BASE_URL": format!("{url}/mine"), "ANTHROPIC_AUTH_TOKEN": KEY});
    project
        .write("../home/.claude/settings.json", json!({"env": variables, "model": "my-model"}).to_string());
    let provider = format!("name = 'mine'\nbase_url = '{url}/mine/v1'\nenv_key = 'MY_GATEWAY'\n");
    let config = format!("model = 'my-model'\nmodel_provider = 'mine'\n[model_providers.mine]\n{provider}");
    project.write("../home/.codex/config.toml", config);
    if agent == "codex" {
        project.run(CHECK).exits(2).says("needs MY_GATEWAY, which is not set");
    }
    project.with("MY_GATEWAY", KEY).run(CHECK).exits(0);
    all(&model.take(), |request| {
        request.path.starts_with("/mine/v1/") && request.key() == KEY && request.body["model"] == "my-model"
    });
}

fn the_model_and_the_effort_reach_the_request(agent: &str) {
    let (name, effort) = match agent {
        "claude" => ("claude-sonnet-5-6", "/output_config/effort"),
        _ => ("gpt-5.5", "/reasoning/effort"),
    };
    let model = greeting_model();
    let project = with_key(agent, &model, GREET);
    for level in ["low", "high"] {
        project.run(&format!("{CHECK} --model {name} --reasoning-effort {level}")).exits(0);
        all(&model.take(), |request| {
            request.body["model"] == name && request.body.pointer(effort).unwrap() == level
        });
    }
}

#[test]
#[ignore = "needs the real Claude Code in SKILLGATE_TEST_AGENTS"]
fn claudes_variable_for_effort_is_carried_and_yields_to_the_flag() {
    let model = greeting_model();
    let project = with_key("claude", &model, GREET).with("CLAUDE_CODE_EFFORT_LEVEL", "low");
    for (flag, level) in [("", "low"), ("--reasoning-effort high", "high")] {
        project.run(&format!("{CHECK} --model claude-sonnet-5-6 {flag}")).exits(0);
        all(&model.take(), |request| request.body["output_config"]["effort"] == level);
    }
}
