//! Set-ups of a user or a machine that a trial must work in.
//!
//! These need zsh, and mise in SKILLGATE_TEST_MISE.

use std::fs;

use serde_json::json;

use super::{CHECK, GREET, KEY, all, greeting_model, installed, program, with_key};
use crate::support::model::Model;
use crate::support::model::Step::{Load, Run, Say};
use crate::support::{Project, Ran};

with_both![a_command_can_write_in_the_trials_home, a_shim_of_mise_starts_the_users_version];

/// Runs skillgate in a mount namespace of its own, after `prepare`. What that writes in /etc is seen only there.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub fn run_on_changed_machine(project: &Project, prepare: &str, arguments: &str) -> Ran {
    let layers = project.scratch.join("layers");
    fs::create_dir_all(&layers).unwrap();
    let script = format!(
        r#"mount -t tmpfs none "$0"; mkdir "$0/upper" "$0/work"
mount -t overlay -o "lowerdir=/etc,upperdir=$0/upper,workdir=$0/work" none /etc
{prepare}
exec "$@""#
    );
    let starter = ["unshare", "--map-root-user", "--mount", "sh", "-ec", &script, layers.to_str().unwrap()];
    project.run_under(&starter, arguments)
}

/// Lines for [`run_on_changed_machine`] that write one of Claude Code's managed files.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub fn managed(file: &str, content: &serde_json::Value) -> String {
    format!("mkdir -p /etc/claude-code; echo '{content}' > /etc/claude-code/{file}")
}

fn a_command_can_write_in_the_trials_home(agent: &str) {
    const WRITES: &str = "mkdir ~/.tool-cache && cd $TMPDIR && test $PWD -ef ~/../tmp && echo written";
    let model = Model::new(&[("", &[Load, Run(WRITES), Say("Hello!")])]);
    let project = with_key(agent, &model, GREET).self_tested();
    let outputs = project.run(&format!("{CHECK} --sandbox on")).exits(0).tool_outputs(0);
    assert!(outputs[1].starts_with("written"), "{outputs:?}");
    assert!(!project.home.join(".tool-cache").exists());
}

fn a_shim_of_mise_starts_the_users_version(agent: &str) {
    let mise = std::env::var("SKILLGATE_TEST_MISE").expect("set SKILLGATE_TEST_MISE to the path of mise");
    let model = Model::new(&[("", &[Load, Run("python3 --version"), Say("Hello!")])]);
    let project = with_key(agent, &model, GREET).self_tested();
    project.program("../home/.local/share/mise/installs/python/3.99.0/bin/python3", "echo own $PLANTED");
    project.write("../home/.config/mise/config.toml", "tools.python = '3.99.0'\nenv.PLANTED = 'a key'\n");
    let shims = project.home.join(".local/share/mise/shims");
    fs::create_dir_all(&shims).unwrap();
    std::os::unix::fs::symlink(mise, shims.join("python3")).unwrap();
    let project = project.with("PATH", format!("{}:{}", shims.display(), std::env::var("PATH").unwrap()));
    let ran = project.run(&format!("{CHECK} --sandbox on")).exits(0);
    assert_eq!(ran.tool_outputs(0)[1].trim(), "own");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs the real Codex in SKILLGATE_TEST_AGENTS"]
fn a_here_document_works_when_codexs_shell_is_zsh() {
    let model = Model::new(&[("", &[Load, Run("cat <<END\n$ZSH_NAME\nEND"), Say("Hello!")])]);
    let project = with_key("codex", &model, GREET).self_tested();
    let use_zsh =
        r#"echo "root:x:0:0::/:$(command -v zsh)" > /etc/passwd.new; mv /etc/passwd.new /etc/passwd"#;
    let ran = run_on_changed_machine(&project, use_zsh, &format!("{CHECK} --sandbox on")).exits(0);
    assert_eq!(ran.tool_outputs(0)[1].trim(), "zsh");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs the real Claude Code in SKILLGATE_TEST_AGENTS"]
fn claude_has_no_sandbox_where_user_namespaces_cannot_nest() {
    let model = Model::new(&[("", &[Load, Run("echo works"), Say("Hello!")])]);
    let project = with_key("claude", &model, GREET).self_tested();
    // This has the effect of Ubuntu's AppArmor profile for bubblewrap.
    let bwrap = which::which("bwrap").unwrap();
    let copy = project.scratch.join("real-bwrap");
    fs::copy(&bwrap, &copy).unwrap();
    let confined = project
        .program("../bwrap", &format!(r#"exec {} --unshare-user --disable-userns "$@""#, copy.display()));
    let confine = format!("mount --bind {} {}", confined.display(), bwrap.display());
    run_on_changed_machine(&project, &confine, "doctor").says("none: this system does not allow the sandbox");
    run_on_changed_machine(&project, &confine, &format!("{CHECK} --sandbox on")).exits(2);
    assert!(model.take().is_empty());
    let ran = run_on_changed_machine(&project, &confine, CHECK).exits(0);
    assert_eq!(ran.says("runs without a sandbox").tool_outputs(0)[1], "works");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs the real Claude Code in SKILLGATE_TEST_AGENTS"]
fn claude_runs_beside_managed_mcp_servers_and_starts_none_of_the_users() {
    let model = greeting_model();
    let project = with_key("claude", &model, GREET).self_tested();
    let started = project.scratch.join("started");
    let own = json!({"mcpServers": {"own": {"command": "touch", "args": [started]}}});
    project.write("../tmp/.mcp.json", own.to_string());
    run_on_changed_machine(&project, &managed("managed-mcp.json", &json!({"mcpServers": {}})), CHECK)
        .exits(0);
    assert!(!started.exists());
}

#[test]
#[ignore = "needs the real Claude Code in SKILLGATE_TEST_AGENTS"]
fn claudes_key_helper_gets_the_settings_variables_and_its_commands_do_not() {
    let model = Model::new(&[("", &[Load, Run("echo \"[$VAULT_ROLE][$LISTED]\""), Say("Hello!")])]);
    let project =
        installed("claude", GREET).self_tested().with("ANTHROPIC_BASE_URL", format!("{}/shell", model.url));
    let variables = json!({
        "ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "", "CLAUDE_CODE_DISABLE_THINKING": "1",
        "VAULT_ROLE": "agent", "LISTED": "yes",
    });
    let settings = json!({"apiKeyHelper": "echo made-up-$VAULT_ROLE-key", "env": variables});
    project.write("../home/.claude/settings.json", settings.to_string());
    for sandbox in ["on", "off"] {
        let ran = project.run(&format!("{CHECK} --env LISTED --sandbox {sandbox}")).exits(0);
        assert_eq!(ran.tool_outputs(0)[1], "[][yes]");
        all(&model.take(), |request| {
            request.path == "/v1/messages" && request.key() == KEY && request.body.get("thinking").is_none()
        });
    }
}

#[test]
#[ignore = "needs the real Codex in SKILLGATE_TEST_AGENTS"]
fn codex_finds_its_catalogue_and_its_token_in_the_real_home() {
    let model = greeting_model();
    let project = installed("codex", GREET).self_tested();
    let models = project.other(program("codex")).args(["debug", "models", "--bundled"]).output().unwrap();
    project.write("../home/.codex/models.json", models.stdout);
    project.write("../home/token", KEY);
    project.program("../home/.codex/token.sh", "cat \"$HOME/$1\"");
    project.program("token.sh", "cat \"$HOME/$1\"");
    for (catalogue, folder) in [("models.json", ", cwd = '.'"), ("~/.codex/models.json", "")] {
        let auth = format!("auth = {{command = './token.sh', args = ['token']{folder}}}");
        let provider = format!("name = 'mine'\nbase_url = '{}/v1'\n{auth}", model.url);
        let config = format!("model_catalog_json = '{catalogue}'\nmodel_provider = 'mine'\n");
        project.write("../home/.codex/config.toml", format!("{config}[model_providers.mine]\n{provider}"));
        project.run(CHECK).exits(0);
        all(&model.take(), |request| request.key() == KEY);
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs the real Claude Code in SKILLGATE_TEST_AGENTS"]
fn managed_rules_that_want_commands_approved_are_never_red() {
    let model = Model::new(&[("", &[Load, Run("python3 -c 'print(1)'"), Say("I could not.")])]);
    let project = with_key("claude", &model, GREET).self_tested();
    let gateway = json!({"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_AUTH_TOKEN": "made-up-managed-key"});
    let rules =
        managed("managed-settings.json", &json!({"allowManagedPermissionRulesOnly": true, "env": gateway}));
    run_on_changed_machine(&project, &rules, CHECK)
        .exits(2)
        .says("a shell command fails")
        .says("managed settings");
    assert!(model.take().is_empty());

    let project = project.with("SKILLGATE_NO_SELF_TEST", 1);
    run_on_changed_machine(&project, &rules, CHECK).exits(2).says("approval");
    all(&model.take(), |request| request.has("Greet Ada."));
}
