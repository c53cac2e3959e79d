//! The chat judge and the llm harness against a real model, which need not be a good one.
//!
//! SKILLGATE_TEST_SERVER is the base URL of an OpenAI-compatible server that gives log probabilities, and
//! SKILLGATE_TEST_MODEL its model, if the name matters to it. Run with
//! `cargo test --test cli local_model -- --ignored --test-threads 1`.

use crate::support::Project;

fn server() -> (String, String) {
    let url = std::env::var("SKILLGATE_TEST_SERVER").expect("set SKILLGATE_TEST_SERVER to a base URL");
    (url, std::env::var("SKILLGATE_TEST_MODEL").unwrap_or_else(|_| "local".to_owned()))
}

#[test]
#[ignore = "needs a model's server in SKILLGATE_TEST_SERVER"]
fn the_chat_judge_gets_probabilities_and_gives_a_verdict() {
    let (url, model) = server();
    let project = Project::with_agent()
        .with("SKILLGATE_JUDGE_PROVIDER", "chat")
        .with("SKILLGATE_JUDGE_BASE_URL", url)
        .with("SKILLGATE_JUDGE_MODEL", model)
        .with("SKILLGATE_JUDGE_TIMEOUT_SEC", 900);
    // So easy that even a tiny model puts its weight on the options.
    let cases = "
cases:
  - id: a
    prompt: say Hello
    should_trigger: false
    judge: {extra_questions: [{id: word, ask: Which word did the agent say?, choices: [Hello, Goodbye]}]}
";
    let run = project.pack("greeter", cases).run("check skills/greeter --json").json();
    let judge = &run["tasks"][0]["judge"];
    assert!(run["error"].is_null(), "{}", run["error"]);
    let answer = &judge["answers"]["word"];
    assert!(answer["p"].as_f64().is_some_and(|p| (0.0..=1.0).contains(&p)), "{judge:#}");
    assert_eq!(run["passed"], answer["outcome"] == "passed");
    assert_eq!(run["setup"]["uncalibrated"], true);
    assert!(judge["usage"]["input_tokens"].as_u64() > Some(100));
}

#[test]
#[ignore = "needs a model's server in SKILLGATE_TEST_SERVER"]
fn the_llm_harness_gets_an_answer_and_observes_triggering() {
    let (url, model) = server();
    let project = Project::new().with("LLM_BASE_URL", url).with("LLM_MODEL", model);
    project.pack(
        "greeter",
        "cases: [{id: a, prompt: Greet Ada in one sentence., checks: [not_contains: Goodbye]}]",
    );
    let check = |activation: &str| {
        let flags = "--harness llm --no-judge --timeout 900 --json --activation";
        let trial = project.run(&format!("check skills/greeter {flags} {activation}")).trial(0);
        assert!(trial["evidence"]["usage"]["output_tokens"].as_u64() > Some(0), "{trial:#}");
        trial
    };
    let forced = check("forced");
    assert_eq!([&forced["outcome"], &forced["evidence"]["trigger"]], ["passed", "forced"]);
    let observed = check("observed");
    match observed["error"]["message"].as_str() {
        // A model that cannot be given tools must get no verdict on triggering.
        Some(message) => assert!(message.contains("does not pass the tools"), "{message}"),
        None => assert_eq!(observed["outcome"] == "passed", observed["evidence"]["trigger"] == "loaded"),
    }
}
