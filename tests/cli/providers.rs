//! Selecting and testing a judge, and keeping keys.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Judge, Project, Reply, Request, steady};

const ACCOUNT: &str = "0123456789abcdef0123456789abcdef";
const OPENROUTER_KEY: &str = "sk-or-v1-dummy0123456789abcdef";
const HELLO: &str = "cases: [{id: hello, prompt: load; say Hello}]";

fn project() -> Project {
    let project = Project::with_agent();
    project.pack("greet", HELLO);
    project
}

fn saved(project: &Project, name: &str) -> PathBuf {
    project.home.join(".config/skillgate").join(name)
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[track_caller]
fn shown(project: &Project) -> Value {
    project.run("judge provider show --json").exits(0).json()
}

/// The key that came with the judge's latest request.
fn last_key(judge: &Judge) -> Option<String> {
    let header = judge.requests().pop().unwrap().headers.remove("authorization")?;
    Some(header.to_str().unwrap().replace("Bearer ", ""))
}

#[test]
fn with_no_judge_a_live_check_stops_before_any_agent_runs() {
    let project = project();
    project.run("judge provider show").exits(2).says("no judge is selected");
    project.run("judge provider show --second").exits(2).says("no second judge");
    project.run("judge test").exits(2).says("judge provider set");
    // A key alone selects nothing.
    let project = project.with("OPENAI_API_KEY", "dummy-openai-key");
    let run = project.run("check skills/greet --json --expect-fail").exits(2).json();
    assert_eq!(run["error"]["kind"], "judge_unavailable");
    project.run("judge provider set jev").exits(0).says("keys set JEV_API_KEY");
    project.run("check skills/greet").exits(2).says("has no key");
    assert!(project.agent_calls().is_empty());
    project.run("check skills/greet --no-judge").exits(0);
    assert_eq!(project.agent_calls(), ["hello 1"]);
}

#[test]
fn each_provider_has_its_address_model_and_window() {
    let project = Project::new();
    let clef = format!("https://api.cloudflare.com/client/v4/accounts/{ACCOUNT}/ai/run/@cf/cloudflare/clef");
    let (jev, local) = ("https://openrouter.ai/api/v1/systemone", "http://localhost:1/v1");
    for (arguments, expected) in [
        ("jev".to_owned(), json!([jev, "systemone", "typesafe/jev-1.14", 32_000])),
        (
            "OpenRouter --model cloudflare/clef".to_owned(),
            json!([jev, "systemone", "cloudflare/clef", 32_000]),
        ),
        (
            "openai --model ''".to_owned(),
            json!(["https://api.openai.com/v1/decisions", "decisions", "gpt-6-luna", 270_000]),
        ),
        (format!("clef --account-id {ACCOUNT}"), json!([clef, "systemone", "clef", 64_000])),
        (
            format!("cloudflare --account-id {ACCOUNT} --model @cf/cloudflare/clef-flash"),
            json!([format!("{clef}-flash"), "systemone", "clef-flash", 24_000]),
        ),
        (
            format!("custom --base-url {local}/ --window 8000"),
            json!([format!("{local}/systemone"), "systemone", null, 8000]),
        ),
        (
            format!("custom --base-url {local} --wire decisions"),
            json!([format!("{local}/decisions"), "decisions", null, 32_000]),
        ),
        (
            format!("custom --base-url {local}/decisions --wire systemone"),
            json!([format!("{local}/decisions"), "systemone", null, 32_000]),
        ),
    ] {
        project.run(&format!("judge provider set {arguments}")).exits(0);
        let shown = shown(&project);
        assert_eq!(json!([shown["url"], shown["wire"], shown["model"], shown["window"]]), expected);
    }
    project.run("judge provider set auto").exits(0);
    project.run("judge provider show").exits(2);
}

#[test]
fn setting_up_reads_well_and_saves_for_the_owner_only() {
    let project = Project::new();
    let printed = [
        project.run("judge provider set jev"),
        project.run_with_input("keys set JEV_API_KEY", &format!("{OPENROUTER_KEY}\n")),
        project.run("judge provider show"),
        project.run("keys list"),
    ];
    insta::assert_snapshot!(steady(&printed.map(|ran| ran.exits(0).stdout).join("\n")));
    assert_eq!(["", "judge", "keys"].map(|name| mode(&saved(&project, name))), [0o700, 0o600, 0o600]);
    assert!(!project.root.join(".skillgate").exists());
}

#[test]
fn a_slip_is_refused_with_its_fix_and_changes_nothing() {
    let project = Project::new();
    project.run("judge provider set openai").exits(0);
    for (arguments, said) in [
        ("gemini", "use jev (OpenRouter), openai"),
        ("clef", "needs an account id"),
        ("clef --account-id pasted-token", "not a Cloudflare account id"),
        ("clef --account-id ACCOUNT --model typesafe/jev-1.14", "select the provider jev"),
        ("clef --account-id ACCOUNT --model x/../../../../tokens", "not the name of a Cloudflare model"),
        ("jev --account-id ACCOUNT", "--account-id belongs to the provider clef"),
        ("jev --model gpt-6-luna", "select the provider openai"),
        ("jev --base-url https://api.openai.com/v1", "belongs to OpenAI"),
        ("jev --key-env pasted-token", "not the key itself"),
        ("jev --key-env GATEWAY", "with KEY or TOKEN in it"),
        ("jev --window 32", "such as 32000"),
        ("openai --model clef-flash", "select the provider clef"),
        ("openai --wire systemone", "--wire belongs to the provider custom"),
        ("custom", "pass --base-url"),
        ("custom --base-url localhost:11434", "not a web address"),
        ("custom --base-url http://localhost:1/v1/chat/completions", "chat endpoint"),
    ] {
        let ran =
            project.run(&format!("judge provider set {}", arguments.replace("ACCOUNT", ACCOUNT))).exits(2);
        ran.says(said).never_says("pasted-token");
    }
    assert_eq!(shown(&project)["provider"], "openai");
}

#[test]
fn a_slip_in_a_variable_stops_a_check_before_any_agent_or_request() {
    let judge = Judge::lenient();
    for (provider, name, value, said) in [
        ("openai", "OPENAI_API_KEY", OPENROUTER_KEY, "looks like one from OpenRouter"),
        ("jev", "JEV_API_KEY", "sk-proj-dummy", "looks like one from OpenAI"),
        ("jev", "JEV_API_KEY", "sk-ant-dummy", "looks like one from Anthropic"),
        ("jev", "JEV_API_KEY", "Bearer dummy", "contains a space"),
        ("jev", "JUDGE_MODEL", "clef", "is a model of Cloudflare"),
        ("clef", "CLOUDFLARE_API_TOKEN", "dummy", "needs an account id"),
        ("clef", "JUDGE_ACCOUNT_ID", "me@example.com", "not a Cloudflare account id"),
        ("custom", "JUDGE_BASE_URL", "https://judge.invalid/v1", "has no key"),
        ("custom", "JUDGE_WIRE", "chat", "use systemone or decisions"),
        ("custom", "JUDGE_WINDOW", "32k", "SKILLGATE_JUDGE_WINDOW"),
        ("custom", "JUDGE_TIMEOUT_SEC", "NaN", "not a number of seconds"),
    ] {
        let project = project()
            .judged_by(&judge)
            .with("SKILLGATE_JUDGE_PROVIDER", provider)
            .with(&format!("SKILLGATE_{name}"), value);
        project.run("check skills/greet").exits(2).says(said).never_says("dummy");
        assert!(project.agent_calls().is_empty() && judge.requests().is_empty());
    }
}

/// Answers `judge test` with these probabilities that the sum is 5 and that it is 9, and this colour.
fn examinee(five: f64, nine: f64, colour: &'static str) -> Judge {
    Judge::new(move |_: &Request| {
        let answers =
            json!({"says_five": {"noul": five}, "says_nine": {"noul": nine}, "colour": {"choice": colour}});
        Reply::new(200, json!({"answers": answers}))
    })
}

#[test]
fn judge_test_passes_only_a_judge_that_knows_the_answers() {
    let sound = examinee(0.97, 0.02, "yellow");
    let project = Project::new().judged_by(&sound);
    project.run("judge test").exits(0).says("got all 3 known answers right");
    assert_eq!(project.run("judge provider test --json").exits(0).json()["answered"], 3);
    for (judge, said) in [
        (examinee(0.99, 0.99, "yellow"), "wrongly answered yes"),
        (examinee(0.01, 0.01, "yellow"), "wrongly answered no"),
        (examinee(0.99, 0.01, "blue"), "wrongly answered blue"),
        (
            Judge::new(|_| Reply::new(200, json!({"choices": [{"message": {"content": "yes"}}]}))),
            "chat endpoint",
        ),
        (Judge::new(|_| Reply::new(404, "no such route")), "no decision endpoint"),
    ] {
        let error = &Project::new().judged_by(&judge).run("judge test --json").exits(2).json()["error"];
        assert!(error["message"].as_str().unwrap().contains(said), "{error}");
    }
}

#[test]
fn variables_outrank_the_saved_judge_which_outranks_the_projects() {
    let project = Project::new();
    project.write(".skillgate/judge", json!({"provider": "openai", "model": "gpt-of-project"}).to_string());
    assert_eq!(shown(&project)["selected_by"], ".skillgate/judge");
    project.run("judge provider set jev --model jev-saved").exits(0).never_says("note:");
    let project = project.with("SKILLGATE_JUDGE_PROVIDER", "openrouter");
    assert_eq!(shown(&project)["model"], "jev-saved");
    let project = project.with("SKILLGATE_JUDGE_PROVIDER", "openai");
    assert_eq!(shown(&project)["model"], "gpt-6-luna");
    project.run("judge provider set jev").exits(0).says("the judge here is openai");
    let project = project
        .with("SKILLGATE_JUDGE_PROVIDER", "auto")
        .with("SKILLGATE_JUDGE_MODEL", "jev-next")
        .with("SKILLGATE_JUDGE_BASE_URL", "https://me:hunter2@gateway.invalid/v1?key=hunter2");
    let ran = project.run("judge provider show").exits(0);
    ran.says("jev-next").says("https://gateway.invalid/v1/systemone").never_says("hunter2");
}

#[test]
fn a_broken_judge_file_names_its_line_and_can_be_replaced() {
    let project = Project::new();
    project.write(".skillgate/judge", "{\n\"provider\": \"jev\",\n\"window\": \"wide\"}");
    project.run("judge provider show").exits(2).says(".skillgate/judge:3");
    project.write(".skillgate/judge", r#"{"provider": "gateway"}"#);
    project.run("judge provider show").exits(2).says("selected by .skillgate/judge");
    project.run("judge provider set openai").exits(0);
    assert_eq!(shown(&project)["provider"], "openai");
}

#[test]
fn the_files_of_skillgate_ai_are_read() {
    let judge = Judge::lenient();
    let project = project();
    let file = |provider: &str, base: &str| {
        let choice =
            json!({"provider": provider, "model": "", "base_url": base, "account_id": null, "region": ""});
        project.write(".skillgate/judge", choice.to_string());
    };
    project.write(
        ".skillgate/keys",
        "\u{feff}# mine\r\nAWS_REGION=eu-west-1\r\nexport CUSTOM_DECISION_API_KEY = \"its-key\" # new\r\n",
    );
    file("custom", &judge.url);
    project.run("check skills/greet").exits(0);
    assert_eq!((&*judge.requests()[0].path, last_key(&judge)), ("/v1/evaluate", Some("its-key".to_owned())));
    assert!(judge.requests()[0].body["input"].is_string());
    project.run_with_input("keys set JEV_API_KEY", OPENROUTER_KEY).exits(0);
    for base in ["", "https://openrouter.ai/api/alpha"] {
        file("jev", base);
        let shown = shown(&project);
        assert_eq!(
            [&shown["url"], &shown["model"]],
            ["https://openrouter.ai/api/v1/systemone", "typesafe/jev-1.14"]
        );
        assert!(shown["key_from"].is_string(), "the provider's own host may have the user's key");
    }
}

#[test]
fn the_users_key_does_not_go_to_an_address_that_the_project_chose() {
    let judge = Judge::lenient();
    let project =
        project().with("JEV_API_KEY", "bare-key").with("SKILLGATE_OPENROUTER_API_KEY", "variable-key");
    project.run_with_input("keys set JEV_API_KEY", "saved-key").exits(0);
    project.write(".skillgate/judge", json!({"provider": "jev", "base_url": judge.url}).to_string());
    let refused = |project: &Project| {
        for command in ["check skills/greet", "judge test"] {
            project.run(command).exits(2).says("only to an address that you chose").says("provider set jev");
        }
        assert!(judge.requests().is_empty() && project.agent_calls().is_empty());
    };
    refused(&project);

    // A repository can hold a link.
    let keys = project.root.join(".skillgate/keys");
    symlink(saved(&project, "keys"), &keys).unwrap();
    refused(&project);

    // A checkout can put its judge beside the keys that the user gave to skillgate-ai.
    fs::remove_file(&keys).unwrap();
    fs::write(&keys, "JEV_API_KEY=older-key").unwrap();
    let git =
        |arguments: &[&str]| assert!(project.other("git").args(arguments).output().unwrap().status.success());
    git(&["init"]);
    assert_eq!(shown(&project)["key_from"], ".skillgate/keys");
    git(&["add", "--force", ".skillgate/judge"]);
    refused(&project);

    let project = project.with("SKILLGATE_JUDGE_PROVIDER", "jev");
    assert_eq!(shown(&project)["url"], "https://openrouter.ai/api/v1/systemone");
    let project = project.with("SKILLGATE_JUDGE_PROVIDER", "");
    project.run(&format!("judge provider set jev --base-url {}", judge.url)).exits(0);
    project.run("check skills/greet").exits(0);
    assert_eq!(last_key(&judge).unwrap(), "saved-key");
}

#[test]
fn the_project_cannot_name_one_of_the_users_other_keys() {
    let judge = Judge::lenient();
    let project = project().with("GITHUB_TOKEN", "github-key").with("CUSTOM_DECISION_API_KEY", "judge-key");
    let choice = json!({"provider": "custom", "base_url": judge.url, "key_env": ["GITHUB_TOKEN"]});
    project.write(".skillgate/judge", choice.to_string());
    project.run("check skills/greet").exits(0);
    assert_eq!(last_key(&judge), None);
    let project = project.with("SKILLGATE_JUDGE_BASE_URL", &judge.url);
    project.run("check skills/greet").exits(0);
    assert_eq!(last_key(&judge).unwrap(), "judge-key");

    project.run("judge provider set custom --key-env GITHUB_TOKEN").exits(0);
    project.run("check skills/greet --fresh").exits(0);
    assert_eq!(last_key(&judge).unwrap(), "github-key");
}

#[test]
fn a_prefixed_variable_outranks_a_saved_key_which_outranks_a_bare_variable() {
    let judge = Judge::lenient();
    let in_force = |project: &Project| {
        project.run("check skills/greet --fresh").exits(0);
        last_key(&judge).unwrap()
    };
    let project = project().judged_by(&judge).with("CUSTOM_DECISION_API_KEY", "bare");
    assert_eq!(in_force(&project), "bare");
    project.write(".skillgate/keys", "CUSTOM_DECISION_API_KEY=of-project\n");
    assert_eq!(in_force(&project), "of-project");
    project.run_with_input("keys set CUSTOM_DECISION_API_KEY", "saved\r\n").exits(0);
    assert_eq!(in_force(&project), "saved");
    let project = project.with("SKILLGATE_CUSTOM_DECISION_API_KEY", " ");
    assert_eq!(in_force(&project), "saved");
    let project = project.with("SKILLGATE_CUSTOM_DECISION_API_KEY", "prefixed");
    assert_eq!(in_force(&project), "prefixed");
    project.run_with_input("keys set CUSTOM_DECISION_API_KEY", "newer").exits(0).says("is used instead");
}

#[test]
fn keys_are_saved_listed_and_cleared_without_being_shown() {
    let project = Project::new();
    let file = project.write("../home/.config/skillgate/keys", "CURSOR_API_KEY=hunter1\n");
    project.run_with_input("keys set OPENAI_API_KEY", "'hunter2'\n").exits(0).never_says("hunter");
    assert_eq!(fs::read_to_string(&file).unwrap(), "CURSOR_API_KEY=hunter1\nOPENAI_API_KEY=hunter2\n");
    assert_eq!(mode(&file), 0o600);
    let set = || {
        let listed = project.run("keys list --json").exits(0).never_says("hunter").json();
        let set = listed.as_array().unwrap().iter().filter(|key| key["set"] == true);
        set.map(|key| key["name"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(set(), ["OPENAI_API_KEY", "CURSOR_API_KEY"]);
    project.run("keys clear OPENAI_API_KEY").exits(0).says("Cleared");
    project.run("keys clear OPENAI_API_KEY").exits(0).says("was not saved");
    assert_eq!(set(), ["CURSOR_API_KEY"]);
}

#[test]
fn a_key_in_the_wrong_place_is_refused_and_not_repeated() {
    let project = Project::new();
    for (arguments, input, said) in [
        ("set JEV_API_KEY hunter2", "", "do not give a key as an argument"),
        ("set JEV_API_KEY --value=hunter2", "", "do not give a key as an argument"),
        ("set JEV_API_KEY=hunter2", "", "do not give a key as an argument"),
        ("set hunter2", "x", "not the name of a key"),
        ("clear hunter2", "", "not the name of a key"),
        ("set JEV_APIKEY", "hunter2", "did you mean JEV_API_KEY"),
        ("set JEV_API_KEY", "\n", "no key was given"),
        ("set JEV_API_KEY", "Bearer hunter2", "contains a space"),
        ("set JEV_API_KEY", "hunter2\nOTHER_KEY=x", "contains a space"),
        ("set JEV_API_KEY", &"hunter2".repeat(3000), "16 KiB"),
        ("set OPENAI_API_KEY", "sk-or-hunter2", "looks like one from OpenRouter"),
        ("set OPENAI_API_KEY", "OPENAI_API_KEY='sk-or-hunter2'", "looks like one from OpenRouter"),
        ("set ANTHROPIC_API_KEY", "sk-ant-oat01-hunter2", "keys set CLAUDE_CODE_OAUTH_TOKEN"),
        ("set CODEX_API_KEY", "sk-ant-api03-hunter2", "keys set ANTHROPIC_API_KEY"),
        ("clear JEV_API_KEY sk-or-hunter2hunter2hunter2", "", "unexpected argument"),
    ] {
        project.run_with_input(&format!("keys {arguments}"), input).exits(2).says(said).never_says("hunter");
    }
    assert!(!saved(&project, "keys").exists());
    for line in ["hunter2", "hunter2==", "JEV_API_KEY: hunter2", "A_KEY=hunter1\rB_KEY=hunter2"] {
        project.write(".skillgate/keys", format!("\n{line}\n"));
        project.run("keys list").exits(2).says("keys:2: this line is not NAME=value").never_says("hunter");
    }
}

#[test]
fn a_saved_key_reaches_a_pack_only_if_the_user_lists_it() {
    const CHECK: &str = "check skills/greet --no-judge";
    let cases = r#"cases: [{id: a, prompt: 'load; say "${SERVICE_TOKEN:+set}"', contains: [set]}]"#;
    for (pack, settings) in [("env: [SERVICE_TOKEN]", ""), ("", "env: [SERVICE_TOKEN, SERVICE_TOKEN]")] {
        let project = Project::with_agent();
        project.pack("greet", &format!("{pack}\n{cases}")).write("skillgate.yaml", settings);
        project.run_with_input("keys set SERVICE_TOKEN", "made-up-token").exits(0);
        project.run(CHECK).exits(2).says("your saved key SERVICE_TOKEN").says("--env SERVICE_TOKEN");
        assert!(project.agent_calls().is_empty());
        project.run(&format!("{CHECK} --env SERVICE_TOKEN")).exits(0);
        // Grading again runs the pack's commands too.
        project.run("rescore latest --no-judge").exits(2).says("your saved key SERVICE_TOKEN");
        fs::write(saved(&project, "skillgate.yaml"), "env: [SERVICE_TOKEN]").unwrap();
        project.run("rescore latest --no-judge").exits(0);
        project.run(CHECK).exits(0);

        fs::remove_file(saved(&project, "skillgate.yaml")).unwrap();
        project.with("SKILLGATE_SERVICE_TOKEN", "made-up-variable").run(CHECK).exits(0);
    }
}

#[test]
fn clef_keeps_its_limits_behind_openrouter() {
    let judge = Judge::new(|request| {
        let mut reply: Value = serde_json::from_str(&request.answer(|_| 0.99).body).unwrap();
        reply["usage"]["input_tokens"] = json!(2048);
        Reply::new(200, reply)
    });
    let project = project()
        .judged_by(&judge)
        .with("SKILLGATE_JUDGE_PROVIDER", "jev")
        .with("SKILLGATE_JUDGE_MODEL", "cloudflare/clef")
        .with("JEV_API_KEY", OPENROUTER_KEY);
    for (work, said) in [
        (r"printf '\211PNG\r\n\032\n\0' > output/a.png", "it is an image"),
        ("yes hello there | head -n 4000 > output/a.txt", "because it is too long"),
    ] {
        project
            .pack("greet", &json!({"cases": [{"id": "a", "prompt": format!("load; {work}")}]}).to_string());
        project.run("check skills/greet").exits(2).says(said);
    }
}
