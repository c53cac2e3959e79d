//! The real agents, against a scripted model on loopback.
//!
//! SKILLGATE_TEST_AGENTS names the folder that holds their programs. Their sandboxes must work.
//! Run with `cargo test --test cli real_agents -- --ignored`.

/// Makes each test run once with each agent.
macro_rules! with_both {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            #[ignore = "needs the real Claude Code in SKILLGATE_TEST_AGENTS"]
            fn claude() {
                super::$test("claude");
            }

            #[test]
            #[ignore = "needs the real Codex in SKILLGATE_TEST_AGENTS"]
            fn codex() {
                super::$test("codex");
            }
        }
    )*};
}

mod against;
mod baseline;
mod check;
mod confirm;
mod conformance;
mod conversations;
mod copilot;
mod deploy;
mod example;
mod faults;
mod formats;
mod gemini;
mod isolation;
mod judge;
mod limits;
mod listed_formats;
mod mocks;
mod mutate;
mod neighbours;
mod opencode;
mod plugins;
mod providers;
mod sandbox;
mod self_test;
mod services;
mod spending;
mod subagents;
mod surroundings;
mod triggering;
mod user_setup;
mod writing;

use std::path::PathBuf;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::json;

use crate::support::Project;
use crate::support::model::Step::{Load, Say};
use crate::support::model::{Model, Request};

const KEY: &str = "made-up-agent-key";
const TOKEN: &str = "made-up-login-token";
const BODY: &str = "Greet the person by name, warmly.";
const SKILL: &str = "skills/greeter/SKILL.md";
const CHECK: &str = "check skills/greeter --no-judge --json";
const GREET: &str = "cases: [{id: greet, prompt: Greet Ada., contains: [Hello]}]";

fn program(agent: &str) -> PathBuf {
    let folder = std::env::var_os("SKILLGATE_TEST_AGENTS")
        .expect("set SKILLGATE_TEST_AGENTS to the folder that holds the agents");
    std::path::absolute(PathBuf::from(folder).join(agent)).unwrap()
}

/// A project with the pack `greeter` and this agent, which has no way to a model yet.
fn installed(agent: &str, cases: &str) -> Project {
    let project = Project::new()
        .with(&format!("{}_BIN", agent.to_uppercase()), program(agent).display())
        .with("SKILLGATE_HARNESS", agent)
        .with("NO_PROXY", "127.0.0.1")
        .with("SKILLGATE_NO_SELF_TEST", 1)
        .with("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", 1);
    project.pack("greeter", cases);
    project
}

impl Project {
    /// The self-test takes as long as a trial. So only the tests of a set-up that could break it turn it on.
    fn self_tested(self) -> Project {
        self.with("SKILLGATE_NO_SELF_TEST", "")
    }
}

fn with_key(agent: &str, model: &Model, cases: &str) -> Project {
    let project = installed(agent, cases);
    project.write("../home/.codex/config.toml", format!("openai_base_url = '{}/v1'\n", model.url));
    project.with("ANTHROPIC_BASE_URL", &model.url).with("ANTHROPIC_API_KEY", KEY).with("CODEX_API_KEY", KEY)
}

fn greeting_model() -> Model {
    Model::new(&[("Greet Ada.", &[Load, Say("Hello, Ada!")]), ("", &[Say("Hello.")])])
}

#[track_caller]
fn all(requests: &[Request], holds: impl Fn(&Request) -> bool) {
    assert!(!requests.is_empty(), "the model was never asked");
    assert!(
        requests.iter().all(holds),
        "{:?}",
        requests.iter().map(|one| (&one.path, one.key())).collect::<Vec<_>>()
    );
}

fn with_subscription(agent: &str, model: &Model, cases: &str) -> Project {
    let url = &model.url;
    let project = installed(agent, cases)
        .with("ANTHROPIC_BASE_URL", url)
        .with("CODEX_REFRESH_TOKEN_URL_OVERRIDE", format!("{url}/token"));
    project.run(&format!("login {agent} --status")).exits(2).says("not signed in");

    let login = json!({"claudeAiOauth": {
        "accessToken": TOKEN, "refreshToken": TOKEN, "expiresAt": 4_102_444_800_000_u64,
        "scopes": ["user:inference"], "subscriptionType": "max",
    }});
    project.write("../home/.claude/.credentials.json", login.to_string());
    let claims =
        json!({"https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "a"}});
    let identity = format!("e30.{}.unsigned", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()));
    let tokens =
        json!({"id_token": identity, "access_token": TOKEN, "refresh_token": TOKEN, "account_id": "a"});
    // So old that Codex renews it.
    let login = json!({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"});
    project.write("../home/.codex/auth.json", login.to_string());
    // Its built-in provider would compress a subscriber's requests.
    let provider = format!("name = 'mine'\nbase_url = '{url}/v1'\nrequires_openai_auth = true\n");
    let config =
        format!("chatgpt_base_url = '{url}'\nmodel_provider = 'mine'\n[model_providers.mine]\n{provider}");
    project.write("../home/.codex/config.toml", config);
    project.run(&format!("login {agent} --status")).exits(0).says(", signed in");
    project
}
