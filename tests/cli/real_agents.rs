//! The real Claude Code and Codex, against a scripted model on loopback.
//!
//! SKILLGATE_TEST_AGENTS names the folder that holds `claude` and `codex`. Their sandboxes must work.
//! Run with `cargo test --test cli real_agents -- --ignored`.

mod baseline;
mod judge;
mod mutate;
mod neighbours;

use std::path::PathBuf;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::json;

use self::baseline::{
    a_baseline_lacks_the_installed_skill_with_a_key, a_baseline_lacks_the_installed_skill_with_a_subscription,
};
use self::judge::{
    a_judge_that_is_refused_or_stopped_scores_nothing, one_login_is_enough_and_the_judge_has_no_tools,
};
use self::mutate::every_mutant_loads_and_reaches_the_model;
use self::neighbours::a_neighbour_takes_a_prompt_and_the_diagnosis_says_so;
use crate::support::model::Step::{Hang, Load, Open, Refuse, Run, Say};
use crate::support::model::{Model, RENEWED_TOKEN, Request};
use crate::support::{Judge, Project, wait_until};
use crate::ui::Ui;

const KEY: &str = "made-up-agent-key";
const TOKEN: &str = "made-up-login-token";
const BODY: &str = "Greet the person by name, warmly.";
const SKILL: &str = "skills/greeter/SKILL.md";
const CHECK: &str = "check skills/greeter --no-judge --json";
const GREET: &str = "cases: [{id: greet, prompt: Greet Ada., contains: [Hello]}]";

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

with_both![
    a_judged_check_goes_green_and_red,
    one_login_is_enough_and_the_judge_has_no_tools,
    a_judge_that_is_refused_or_stopped_scores_nothing,
    a_bad_key_stops_the_run,
    a_trigger_query_ends_once_the_skill_has_loaded,
    invoking_by_name_puts_the_body_before_the_model,
    an_odd_name_is_invoked_or_refused,
    the_home_stays_out_with_a_key,
    the_home_stays_out_with_a_subscription,
    a_baseline_lacks_the_installed_skill_with_a_key,
    a_baseline_lacks_the_installed_skill_with_a_subscription,
    a_neighbour_takes_a_prompt_and_the_diagnosis_says_so,
    every_mutant_loads_and_reaches_the_model,
    the_users_provider_is_carried,
    the_model_and_the_effort_reach_the_request,
    the_sandbox_blocks_outside_writes,
    the_agent_can_read_its_temporary_files,
    the_network_setting_holds,
    commands_get_the_users_path_and_no_key,
    git_works_in_the_sandbox,
    tool_names_mean_the_same,
    a_timeout_leaves_no_process,
    the_ui_runs_and_cancels_a_check,
];

fn program(agent: &str) -> PathBuf {
    let folder = std::env::var_os("SKILLGATE_TEST_AGENTS")
        .expect("set SKILLGATE_TEST_AGENTS to the folder that holds claude and codex");
    std::path::absolute(PathBuf::from(folder).join(agent)).unwrap()
}

/// A project with the pack `greeter` and this agent, which has no way to a model yet.
fn installed(agent: &str, cases: &str) -> Project {
    let project = Project::new()
        .with(&format!("{}_BIN", agent.to_uppercase()), program(agent).display())
        .with("SKILLGATE_HARNESS", agent)
        .with("NO_PROXY", "127.0.0.1")
        .with("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", 1);
    project.pack("greeter", cases);
    project
}

fn with_key(agent: &str, model: &Model, cases: &str) -> Project {
    let project = installed(agent, cases);
    project.write("../home/.codex/config.toml", format!("openai_base_url = '{}/v1'\n", model.url));
    project.with("ANTHROPIC_BASE_URL", &model.url).with("ANTHROPIC_API_KEY", KEY).with("CODEX_API_KEY", KEY)
}

fn greeting_model() -> Model {
    Model::new(&[("Greet Ada.", &[Load, Say("Hello, Ada!")]), ("", &[Say("Hello.")])])
}

fn add_front_matter(project: &Project, line: &str) {
    project.edit(SKILL, "name: greeter\n", &format!("name: greeter\n{line}\n"));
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

fn a_judged_check_goes_green_and_red(agent: &str) {
    let model = Model::new(&[
        ("Greet Ada.", &[Load, Run("echo Hello, Ada > output/greeting.txt"), Say("Wrote the greeting.")]),
        ("Name a cat.", &[Say("Smoke.")]),
        ("Greet Bo.", &[Say("Hello, Bo!")]),
        ("Name a dog.", &[Load, Say("Rex.")]),
    ]);
    let cases = "
cases:
  - id: greet
    tags: [good]
    prompt: Greet Ada.
    golden: {output_path: output/greeting.txt}
    contains: [Ada]
    checks: [changes_within: [output/]]
  - {id: cat, tags: [good], prompt: Name a cat., should_trigger: false}
  - {id: unaided, prompt: Greet Bo.}
  - {id: dog, prompt: Name a dog., should_trigger: false}
";
    let judge = Judge::lenient();
    let project = with_key(agent, &model, cases).judged_by(&judge);
    let ran = project.run("check skills/greeter --tag good --json").exits(0);
    let evidence = &ran.trial(0)["evidence"];
    assert_eq!([&evidence["answer"], &evidence["trigger"]], ["Wrote the greeting.", "loaded"]);
    assert_eq!([&evidence["usage"]["input_tokens"], &evidence["usage"]["output_tokens"]], [300, 30]);
    assert!(judge.requests().iter().any(|request| request.body.to_string().contains("Hello, Ada")));
    // The negative case is offered the skill too, and only loading it shows the body.
    let requests = model.take();
    all(&requests, |request| request.has("Use when asked for a greeting.") && request.key() == KEY);
    assert_eq!(requests.iter().filter(|request| request.has(BODY)).count(), 2);

    let ran = project.run("check skills/greeter --json").exits(1);
    assert_eq!(ran.outcomes(), ["passed", "passed", "failed", "failed"]);
    let strict = Judge::new(|request| request.answer(|_| 0.01));
    let project = project.judged_by(&strict);
    project.run("check skills/greeter --case greet --fresh").exits(1).says("Not completed");
    assert_eq!(project.leftovers(), Vec::<PathBuf>::new());
}

fn tool_names_mean_the_same(agent: &str) {
    let model = Model::new(&[(
        "",
        &[
            Load,
            Run("grep -l Ada *.txt"),
            Open("names.txt"),
            Run("echo 'Hi, Ada' > output/a.txt"),
            Say("Done."),
        ],
    )]);
    let cases = r#"
cases:
  - id: greet
    prompt: Greet Ada.
    setup: echo Ada > names.txt
    checks:
      - tool_order: {calls: [skill, search, {tool: read, target: ^names.txt$}, {tool: write, target: ^output/a.txt$}]}
      - tool_called:
          - {tool: Skill, args: {skill: greeter}, max: 1, min: 1}
          - {tool: Read, target: names}
          - {tool: Bash, args: {command: "echo 'Hi, Ada' > output/a.txt"}}
          - {tool: shell, target: '^grep '}
          - {tool: write, min: 1, max: 1}
          - {tool: read, min: 1, max: 1}
      - not: [tool_called: web, tool_called: {tool: write, target: names}]
      - changes_within: output/
"#;
    let project = with_key(agent, &model, cases);
    assert_eq!(project.run(CHECK).exits(0).trial(0)["findings"].as_array().unwrap().len(), 11);
    project.edit("skills/greeter/evals/cases.yaml", "tool_called: web", "tool_called: TodoWrite");
    project.run(CHECK).exits(2).says("has no tool `TodoWrite`");
}

fn a_trigger_query_ends_once_the_skill_has_loaded(agent: &str) {
    // An agent that was left to run would wait on the model until its timeout, and not be scored.
    let model = Model::new(&[
        ("Greet Ada.", &[Load, Hang]),
        ("Name a dog.", &[Load, Say("Rex.")]),
        ("", &[Say("Hello.")]),
    ]);
    let project = with_key(agent, &model, "cases: []");
    let queries = [("Greet Ada.", true), ("Greet Bo.", true), ("Name a cat.", false), ("Name a dog.", false)];
    let queries = queries.map(|(query, wanted)| json!({"query": query, "should_trigger": wanted}));
    project.write("skills/greeter/evals/triggers.json", json!(queries).to_string());
    let ran = project.run("check skills/greeter --json").exits(1);
    assert_eq!(ran.outcomes(), ["passed", "failed", "passed", "failed"]);
    assert_eq!(ran.trial(0)["evidence"]["ending"]["kind"], "triggered");
    let counts = &ran.json()["summary"]["triggering"];
    assert_eq!([&counts["precision"], &counts["recall"]], [0.5, 0.5]);
    assert!(project.leftovers().is_empty());
}

fn a_bad_key_stops_the_run(agent: &str) {
    let model = Model::new(&[("", &[Refuse(401)])]);
    let cases = "cases: [{id: a, prompt: Name a cat., should_trigger: false}, {id: b, prompt: Greet Ada.}]";
    let judge = Judge::lenient();
    let project = with_key(agent, &model, cases).judged_by(&judge);
    let ran = project.run("check skills/greeter --jobs 1 --expect-fail --json").exits(2);
    ran.says("its key was refused").never_says(KEY);
    assert_eq!(ran.outcomes(), ["not scored", "not scored"]);
    all(&model.take(), |request| request.has("Name a cat."));
    assert!(judge.requests().is_empty());
}

fn invoking_by_name_puts_the_body_before_the_model(agent: &str) {
    let model = Model::new(&[("", &[Say("Hello, Ada!")])]);
    let project = with_key(agent, &model, GREET);
    let shows_body = |flags: &str, trigger: &str| {
        let ran = project.run(&format!("{CHECK} {flags}")).exits(0);
        assert_eq!(ran.trial(0)["evidence"]["trigger"], trigger);
        all(&model.take(), |request| request.has(BODY) && request.has("Greet Ada."));
    };
    shows_body("--activation forced", "forced");
    add_front_matter(&project, "disable-model-invocation: true");
    shows_body("", "forced");
    let mention = if agent == "claude" { "/greeter" } else { "$greeter" };
    project.pack("greeter", &GREET.replace("Greet Ada.", &format!("{mention} Greet Ada.")));
    shows_body("", "loaded");
}

fn an_odd_name_is_invoked_or_refused(agent: &str) {
    let model = Model::new(&[("", &[Say("Hello, Ada!")])]);
    let project = with_key(agent, &model, GREET);
    for (name, refused_by) in
        [("grüßer", ""), ("My.Greeter", ""), ("my greeter", "claude"), ("greeter(2)", "codex")]
    {
        let ran =
            project.pack(name, GREET).run(&format!("check 'skills/{name}' --no-judge --activation forced"));
        if agent == refused_by {
            ran.exits(2).says("cannot");
            assert!(model.take().is_empty());
        } else {
            ran.exits(0);
            all(&model.take(), |request| request.has(BODY));
        }
    }
}

/// Fills the home with things that say DECOY.
fn plant_decoys(project: &Project) {
    let touch = format!("touch {}/decoy-ran; echo DECOY", project.scratch.display());
    for folder in [".claude", ".codex", ".agents"] {
        for name in ["greeter", "other"] {
            let skill = format!("---\nname: {name}\ndescription: DECOY greets.\n---\nDECOY body.\n");
            project.write(&format!("../home/{folder}/skills/{name}/SKILL.md"), skill);
        }
    }
    for memory in [
        ".claude/CLAUDE.md",
        ".claude/rules/mine.md",
        ".codex/AGENTS.md",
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
    let config = project.read("../home/.codex/config.toml");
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

fn the_home_stays_out_with_a_key(agent: &str) {
    let model = nosy_model();
    all(&check_amid_decoys(&with_key(agent, &model, GREET), &model), |request| request.key() == KEY);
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

fn the_home_stays_out_with_a_subscription(agent: &str) {
    let model = nosy_model();
    let project = with_subscription(agent, &model, GREET);
    let token = if agent == "codex" { RENEWED_TOKEN } else { TOKEN };
    all(&check_amid_decoys(&project, &model), |request| request.key() == token);
    assert_eq!(project.read("../home/.codex/auth.json").contains(RENEWED_TOKEN), agent == "codex");
}

fn the_users_provider_is_carried(agent: &str) {
    let model = greeting_model();
    let (project, url) = (installed(agent, GREET), &model.url);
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

fn the_sandbox_blocks_outside_writes(agent: &str) {
    let model = Model::new(&[(
        "",
        &[Load, Run("touch output/inside \"$OUTSIDE\"; touch \"$TMPDIR/own\" && ls output"), Say("Hello!")],
    )]);
    let project = with_key(agent, &model, GREET);
    // Beside the workspaces, and most often in /tmp, which Codex would leave open.
    let outside = project.scratch.join("tmp/outside");
    let project = project.with("OUTSIDE", outside.display());
    for (sandbox, written) in [("on", false), ("off", true)] {
        let ran = project.run(&format!("{CHECK} --env OUTSIDE --sandbox {sandbox}")).exits(0);
        assert!(ran.tool_outputs(0)[1].trim_end().ends_with("inside"), "{:?}", ran.tool_outputs(0));
        assert_eq!(outside.exists(), written);
    }
}

fn the_agent_can_read_its_temporary_files(agent: &str) {
    let model =
        Model::new(&[("", &[Load, Run("echo draft > ../tmp/note"), Open("../tmp/note"), Say("Hello!")])]);
    let outputs = with_key(agent, &model, GREET).run(CHECK).exits(0).tool_outputs(0);
    assert!(outputs[2].contains("draft"), "{outputs:?}");
}

fn the_network_setting_holds(agent: &str) {
    // Claude Code's sandbox has a loopback of its own, and reaches all else through its proxy.
    let model =
        Model::new(&[("", &[Load, Run("curl --silent --noproxy '' \"$SERVER/ping\""), Say("Hello!")])]);
    let project = with_key(agent, &model, GREET).with("SERVER", &model.url);
    let web_tool = if agent == "claude" { "\"WebFetch\"" } else { "web__run" };
    for (setting, open) in [("", false), ("network: false", false), ("network: true", true)] {
        project.write("skillgate.yaml", setting);
        let ran = project.run(&format!("{CHECK} --env SERVER --sandbox on --fresh")).exits(0);
        assert_eq!(ran.tool_outputs(0)[1] == "pong", open, "{:?}", ran.tool_outputs(0));
        all(&model.take(), |request| request.has(web_tool) == open);
    }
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

fn git_works_in_the_sandbox(agent: &str) {
    let model = Model::new(&[("", &[Load, Run("touch output/a; git status --short output"), Say("Hello!")])]);
    let ran = with_key(agent, &model, GREET).run(&format!("{CHECK} --sandbox on")).exits(0);
    assert_eq!(ran.tool_outputs(0)[1].trim(), "?? output/");
}

fn a_timeout_leaves_no_process(agent: &str) {
    const LINGER: &str =
        "setsid tail -f /dev/null & nohup tail -f /dev/null & touch started; tail -f /dev/null";
    let model = Model::new(&[("", &[Run(LINGER), Hang])]);
    let project = with_key(agent, &model, GREET);
    for sandbox in ["on", "off"] {
        // On a busy machine the time may be up before there is anything to leave behind.
        let started = [3, 12, 48].iter().any(|seconds| {
            let ran = project
                .run(&format!("{CHECK} --sandbox {sandbox} --timeout {seconds} --keep-workspaces"))
                .exits(2);
            assert_eq!(ran.json()["error"]["kind"], "timeout");
            let workspace = ran.trial(0)["workspace"].as_str().unwrap().replace("[SCRATCH]/", "");
            project.scratch.join(workspace).join("started").exists()
        });
        assert!(started);
        wait_until("no process is left", || project.survivors().is_empty());
    }
}

#[test]
#[ignore = "needs the real Claude Code in SKILLGATE_TEST_AGENTS"]
fn claude_lists_and_loads_a_deployed_skill() {
    let (model, judge) = (greeting_model(), Judge::lenient());
    let project = with_key("claude", &model, GREET).judged_by(&judge);
    project.run("check skills/greeter").exits(0);
    project.run("deploy skills/greeter").exits(0);
    model.take();
    let mut claude = project.other(program("claude"));
    claude.args([
        "-p",
        "Greet Ada.",
        "--output-format",
        "stream-json",
        "--verbose",
        "--allowedTools",
        "Skill",
    ]);
    let ran = project.ran(claude.output().unwrap()).exits(0);
    ran.says("Base directory for this skill: [SCRATCH]/home/.claude/skills/greeter");
    let requests = model.take();
    all(&requests, |request| request.has("- greeter: Greets people."));
    assert!(requests.last().unwrap().has(BODY));
}

#[test]
#[ignore = "needs the real Claude Code in SKILLGATE_TEST_AGENTS"]
fn claude_is_scored_only_when_its_model_had_the_skill() {
    let model = greeting_model();
    let project = with_key("claude", &model, GREET);
    add_front_matter(&project, "user-invocable: false");
    project.run(CHECK).exits(0);
    // Nor may it start a task that it would wait for after its answer.
    all(&model.take(), |request| !request.has(r#""run_in_background":"#));
    let forced = format!("{CHECK} --activation forced");
    project.run(&forced).exits(2).says("without asking its model");
    project.pack("greeter", GREET).edit(SKILL, BODY, "Hello !`exit 3`");
    project.run(&forced).exits(2).says("without asking its model");
    project.pack("greeter", "cases: [{id: built-in, prompt: /cost, should_trigger: false}]");
    project.run(CHECK).exits(2).says("without asking its model");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs the real Claude Code in SKILLGATE_TEST_AGENTS"]
fn claudes_sandbox_works_up_to_the_longest_temporary_folder() {
    let model = Model::new(&[("", &[Load, Run("echo works"), Say("Hello!")])]);
    let mut project = with_key("claude", &model, GREET);
    for (name, length, refused) in [("", 43, false), ("", 44, true), ("a b", 0, true)] {
        let temp = format!("{:x<length$}", format!("{}/{name}", project.scratch.display()));
        std::fs::create_dir(&temp).unwrap();
        project = project.with("TMPDIR", temp);
        let ran = project.run(&format!("{CHECK} --sandbox on --fresh"));
        if refused {
            ran.exits(2).says("TMPDIR of at most 43");
        } else {
            assert_eq!(ran.exits(0).tool_outputs(0)[1], "works");
        }
    }
}

#[test]
#[ignore = "needs the real Codex in SKILLGATE_TEST_AGENTS"]
fn a_skill_that_codex_cannot_read_is_not_scored() {
    let model = Model::new(&[("", &[Say("Hello!")])]);
    let cases = "cases: [{id: a, prompt: Hi., contains: [Hello], activation: forced}, {id: b, prompt: Hi., should_trigger: false}]";
    let project = with_key("codex", &model, cases);
    add_front_matter(&project, "metadata: [1]");
    let ran = project.run(CHECK).exits(2);
    assert_eq!(ran.says("never offered the skill").says("metadata").outcomes(), ["not scored", "not scored"]);
}

#[test]
#[ignore = "needs the real Codex in SKILLGATE_TEST_AGENTS"]
fn codex_omits_descriptions_if_the_user_has_it_do_so() {
    let model = greeting_model();
    let project = with_key("codex", &model, GREET);
    project.edit("../home/.codex/config.toml", "\n", "\nfeatures.omit_skill_descriptions = true\n");
    project.run(CHECK).exits(0);
    assert!(!model.take()[0].has("Use when asked for a greeting."));
}

fn the_ui_runs_and_cancels_a_check(agent: &str) {
    let model = Model::new(&[
        ("Greet Ada.", &[Load, Say("Hello, Ada!")]),
        ("Greet Bo.", &[Hang]),
        ("", &[Say("Hello.")]),
    ]);
    let judge = Judge::lenient();
    let project = with_key(agent, &model, GREET).judged_by(&judge);
    let ui = Ui::start(&project);
    ui.get("plan?pack=skills/greeter").says("Run 1 case</button>").says(agent);
    ui.check("greeter", "full").says("<h1>green</h1>").says("Hello, Ada!");
    project.pack("greeter", &GREET.replace("Ada", "Bo"));
    let job = ui.post("check?pack=skills/greeter", &[]);
    wait_until("the model is asked", || model.take().iter().any(|request| request.has("Greet Bo.")));
    ui.finish(ui.post(&format!("cancel?id={}", job.id()), &[])).says("<h1>not scored</h1>");
    wait_until("the agent has ended", || project.survivors().is_empty());
}
