//! The llm harness, against a stand-in for an OpenAI-compatible server.

use serde_json::{Value, json};

use crate::support::{Judge as Server, Project, Reply, Request};

const CHECK: &str = "check skills/greeter --no-judge --json";
const KEY: &str = "made-up-llm-key";
const BODY: &str = "Greet the person by name, warmly.";

fn reply(message: &Value, reason: &str) -> Reply {
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 10});
    Reply::new(
        200,
        json!({"model": "served", "choices": [{"message": message, "finish_reason": reason}], "usage": usage}),
    )
}

fn call(name: &str, arguments: &str) -> Reply {
    let call = json!({"type": "function", "function": {"name": name, "arguments": arguments}});
    reply(&json!({"role": "assistant", "content": null, "tool_calls": [call]}), "tool_calls")
}

/// The prompt is the model's script: a line of `TOOL ARGUMENTS` for each call, and then its answer.
fn obey(request: &Request) -> Reply {
    let messages = request.body["messages"].as_array().unwrap();
    let prompt = messages[1]["content"].as_str().unwrap().rsplit("# Task\n\n").next().unwrap();
    let step = prompt.lines().nth(messages.len() / 2 - 1).unwrap();
    match step.split_once(' ') {
        Some((name, arguments)) => call(name, arguments),
        None => reply(&json!({"role": "assistant", "content": step}), "stop"),
    }
}

const LOAD: &str = r#"load_skill {"name": "greeter"}"#;

fn project(server: &Server, cases: &Value) -> Project {
    let project = Project::with_agent()
        .with("SKILLGATE_HARNESS", "llm")
        .with("LLM_BASE_URL", &server.url)
        .with("LLM_MODEL", "small")
        .with("LLM_API_KEY", KEY);
    project.pack("greeter", &json!({"cases": cases}).to_string());
    project
}

fn case(steps: &[&str]) -> Value {
    json!([{"id": "a", "prompt": steps.join("\n"), "contains": ["Hello"]}])
}

fn negative() -> Value {
    json!([{"id": "a", "prompt": "Smoke.", "should_trigger": false}])
}

#[test]
fn the_model_loads_searches_reads_and_writes() {
    let server = Server::new(obey);
    let mut cases = case(&[
        LOAD,
        "search {}",
        r#"search {"pattern": "A.a|warmly"}"#,
        r#"read_file {"path": "names.txt", "offset": 3}"#,
        r#"write_file {"path": "output/cards/ada.txt", "content": "Hello, Ada"}"#,
        "Done.",
    ]);
    cases[0]["input"] = json!({"files": [{"src": "evals/names.txt", "dest": "names.txt"}]});
    cases[0]["golden"] = json!({"output_path": "output/cards/ada.txt"});
    let project = project(&server, &cases);
    project.write("skills/greeter/evals/names.txt", format!("Bo\nAda\n{KEY}"));
    let ran = project.run(CHECK).exits(0);
    let outputs = ran.never_says(KEY).tool_outputs(0);
    assert!(outputs[0].ends_with(BODY));
    assert_eq!(outputs[1..4], ["names.txt\n", "names.txt:2: Ada\n", "Ada\n[masked key]"]);
    let evidence = &ran.trial(0)["evidence"];
    assert_eq!(
        [&evidence["answer"], &evidence["trigger"], &evidence["model"]],
        ["Done.", "loaded", "served"]
    );
    assert_eq!([&evidence["usage"]["input_tokens"], &evidence["usage"]["output_tokens"]], [600, 60]);

    let requests = server.requests();
    let first = requests[0].body.to_string();
    assert!(first.contains("- greeter: Greets people.") && !first.contains(BODY));
    assert_eq!(requests[0].path, "/v1/chat/completions");
    assert_eq!(requests[0].headers["authorization"], format!("Bearer {KEY}"));
    let messages = &requests[1].body["messages"];
    assert!(messages[3]["tool_call_id"].is_string());
    assert_eq!(messages[3]["tool_call_id"], messages[2]["tool_calls"][0]["id"]);
    assert!(project.leftovers().is_empty());
}

#[test]
fn triggering_is_observed_among_all_the_staged_skills() {
    let server = Server::new(obey);
    let project = project(
        &server,
        &json!([
            {"id": "unaided", "prompt": "Hello.", "contains": ["Hello"]},
            {"id": "quiet", "prompt": "Smoke.", "should_trigger": false},
            {"id": "eager", "prompt": format!("{LOAD}\nRex."), "should_trigger": false},
            {"id": "sly", "prompt": "read_file {\"path\": \".agents/skills/greeter/SKILL.md\"}\nRex.", "should_trigger": false},
            {"id": "other", "prompt": "load_skill {\"name\": \"other\"}\nRex.", "should_trigger": false},
        ]),
    );
    project.write("skills/other/SKILL.md", "---\nname: other\ndescription: Names pets.\n---\nBe brief.");
    let ran = project.run(&format!("{CHECK} --neighbours skills")).exits(1);
    assert_eq!(ran.trial(4)["evidence"]["neighbours"], json!(["other"]));
    assert_eq!(ran.outcomes(), ["failed", "passed", "failed", "failed", "passed"]);
    assert!(ran.tool_outputs(4)[0].ends_with("Be brief."));
    assert!(
        server.requests().iter().any(|request| request.body.to_string().contains("- other: Names pets."))
    );

    project.edit(
        "skills/greeter/SKILL.md",
        "name: greeter\n",
        "name: greeter\ndisable-model-invocation: true\n",
    );
    let ran = project.run(&format!("{CHECK} --case unaided")).exits(0);
    assert_eq!(ran.trial(0)["evidence"]["trigger"], "forced");
    let last = server.requests().pop().unwrap().body.to_string();
    assert!(last.contains(BODY) && !last.contains("Greets people."));
}

#[test]
fn the_tools_keep_to_the_workspace_and_a_bad_call_is_only_an_error() {
    let server = Server::new(obey);
    let project = project(&server, &json!([]));
    let (home, private) =
        (project.home.display().to_string(), project.write("../home/private.txt", "PRIVATE"));
    let steps = [
        LOAD,
        &format!("read_file {}", json!({"path": private})),
        r#"read_file {"path": "../../../home/private.txt"}"#,
        r#"read_file {"path": "link/private.txt"}"#,
        r#"search {"pattern": "P", "path": "link"}"#,
        r#"write_file {"path": "link/new/made.txt", "content": ""}"#,
        r#"write_file {"path": "dangling", "content": ""}"#,
        r#"write_file {"path": ".git/config", "content": ""}"#,
        r#"write_file {"path": "output/a"}"#,
        r#"search {"pattern": "("}"#,
        "read_file {not JSON",
        "shell {}",
        r#"search {"pattern": "PRIV"}"#,
        "Hello.",
    ];
    let mut cases = case(&steps);
    cases[0]["setup"] = json!([format!("ln -s {home} link; ln -s {home}/new dangling")]);
    project.pack("greeter", &json!({"cases": cases}).to_string());
    let outputs = project.run(CHECK).exits(0).never_says("PRIVATE").tool_outputs(0);
    assert!(outputs[1..7].iter().all(|output| output.ends_with("is outside the workspace")), "{outputs:?}");
    assert!(outputs[7..12].iter().all(|output| output.starts_with("Error: ")), "{outputs:?}");
    assert_eq!(outputs[12], "Nothing was found.");
    assert!(!project.home.join("new").exists());
}

#[test]
fn an_outage_passes_no_negative_case() {
    type Answer = fn(&Request) -> Reply;
    let outages: [(Answer, &str); 12] = [
        (|_| reply(&json!({"content": "Smo"}), "model_length"), "ended its model's reply"),
        (
            |_| Reply::new(200, json!({"choices": [{"message": {"content": "Smo"}, "error": {}}]})),
            "ended its model's reply",
        ),
        (|_| reply(&json!({"content": r#"<tool_call>{"name": "load_skill"}"#}), "stop"), "cannot be read"),
        (|_| Reply::new(401, format!("Bad key {KEY}")), "keys set LLM_API_KEY"),
        (|_| Reply::new(402, "{}"), "quota or credit"),
        (|_| Reply::new(404, "{}"), "usually ends in /v1"),
        (|_| Reply::new(400, json!({"error": {"code": "context_length_exceeded"}})), "larger context"),
        (|_| Reply::new(200, "<html>"), "not JSON"),
        (|_| Reply::new(200, json!({"choices": [7]})), "has no message"),
        (|_| reply(&json!({"content": ""}), "stop"), "was empty"),
        (|_| reply(&json!({"content": "Smo"}), "length"), "cut off"),
        (|_| reply(&json!({"content": "Smoke.", "tool_calls": [7]}), "stop"), "cannot be read"),
    ];
    for (answer, words) in outages {
        let ran = project(&Server::new(answer), &negative()).run(CHECK).exits(2);
        assert_eq!(ran.says(words).never_says(KEY).json()["error"]["kind"], "agent_unavailable");
    }
    let server =
        Server::new(|request| if request.number == 0 { Reply::new(429, "{}") } else { obey(request) });
    project(&server, &negative()).run(CHECK).exits(0);
}

#[test]
fn a_server_that_drops_the_tools_passes_no_negative_case() {
    for (tokens_a_tool, code) in [(0, 2), (50, 0)] {
        let server = Server::new(move |request| {
            let usage = json!({"prompt_tokens": 100 + tokens_a_tool * request.body["tools"].as_array().unwrap().len()});
            Reply::new(
                200,
                json!({"choices": [{"message": {"content": "Smoke."}}], "usage": usage, "timings": {}}),
            )
        });
        let ran = project(&server, &negative()).run(CHECK).exits(code);
        assert_eq!(ran.stdout.contains("does not pass the tools to the model"), code == 2);
    }
}

#[test]
fn a_budget_fails_a_trial_and_the_round_limit_leaves_it_unscored() {
    let server = Server::new(|_| call("search", "{}"));
    let endless = project(&server, &negative()).with("LLM_MAX_ROUNDS", 3);
    endless.run(CHECK).exits(2).says("limit of 3 rounds");
    assert_eq!(server.requests().len(), 3);
    let mut cases = negative();
    cases[0]["budgets"] = json!({"max_steps": 35});
    let ran = project(&server, &cases).run(CHECK).exits(1);
    assert_eq!(ran.trial(0)["evidence"]["ending"]["kind"], "over_budget");
    cases[0]["budgets"] = json!({"tokens_total": 100});
    project(&Server::new(obey), &cases).run(CHECK).exits(1).says("tokens");
}

#[test]
fn trials_are_reused_until_the_model_or_the_server_changes() {
    let (server, other) = (Server::new(obey), Server::new(obey));
    let project = project(&server, &negative());
    let reused = |project: &Project, flags| {
        project.run(&format!("{CHECK} {flags}")).exits(0).trial(0)["reused"] == true
    };
    assert!(!reused(&project, ""));
    let project = project.with("LLM_API_KEY", "another-made-up-key");
    assert!(reused(&project, ""));
    assert!(!reused(&project, "--model large"));
    assert_eq!(server.requests()[1].body["model"], "large");
    assert!(!reused(&project.with("LLM_BASE_URL", &other.url), ""));
}

#[test]
fn a_baseline_is_offered_no_skill() {
    let server = Server::new(obey);
    let project = project(&server, &case(&[LOAD, "Hello."]));
    let run = project.run(&format!("{CHECK} --baseline")).exits(0).json();
    let evidence = &run["tasks"][0]["baseline"][0]["evidence"];
    assert_eq!(evidence["trigger"], "not_loaded");
    assert_eq!(evidence["tool_calls"][0]["output"], "Error: there is no skill `greeter`");
    let offered = |request: &&Request| request.body.to_string().contains("Greets people.");
    assert_eq!((server.requests().iter().filter(offered).count(), server.requests().len()), (2, 4));
}

#[test]
fn a_slip_in_the_set_up_is_named_before_any_request() {
    let server = Server::new(obey);
    for (name, value, words) in [
        ("LLM_BASE_URL", "", "set LLM_BASE_URL"),
        ("LLM_BASE_URL", "localhost:8080", "not a web address"),
        ("LLM_MODEL", "", "set LLM_MODEL"),
        ("LLM_MAX_ROUNDS", "0", "must be a whole number of 1 or more"),
    ] {
        let project = project(&server, &negative()).with(name, value);
        project.run(CHECK).exits(2).says(words);
        project.write("skillgate.yaml", "harness: llm");
        project.run("doctor").exits(0).says(words);
    }
    assert!(server.requests().is_empty());
}
