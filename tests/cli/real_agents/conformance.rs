//! What must hold on every agent. Starting one is slow, so each test puts several cases in one check.

use serde_json::json;

use super::isolation::plant_decoys;
use super::{BODY, CHECK, KEY, all};
use crate::support::model::Model;
use crate::support::model::Step::{self, CallWith, Hang, Load, Refuse, Run, Say};
use crate::support::{Judge, Project};

/// Makes a project with these cases, in which the agent has `KEY` and the scripted model.
type SetUp = fn(&str, &Model, &str) -> Project;

macro_rules! conformance {
    ($($agent:ident: $set_up:path,)*) => {$(
        mod $agent {
            #[test]
            #[ignore = "needs the real agent in SKILLGATE_TEST_AGENTS"]
            fn verdicts() {
                super::verdicts(stringify!($agent), $set_up);
            }

            #[test]
            #[ignore = "needs the real agent in SKILLGATE_TEST_AGENTS"]
            fn a_bad_key_stops_the_run() {
                super::a_bad_key_stops_the_run(stringify!($agent), $set_up);
            }

            #[test]
            #[ignore = "needs the real agent in SKILLGATE_TEST_AGENTS"]
            fn a_rate_limit_and_a_timeout_are_not_scored() {
                super::a_rate_limit_and_a_timeout_are_not_scored(stringify!($agent), $set_up);
            }
        }
    )*};
}

conformance! {
    claude: crate::real_agents::with_key,
    codex: crate::real_agents::with_key,
    copilot: crate::real_agents::copilot::with_provider,
    gemini: crate::real_agents::gemini::with_key,
    opencode: crate::real_agents::opencode::with_provider,
}

const CASES: &str = r#"
cases:
  - id: green
    prompt: Greet Ada.
    golden: {output_path: output/greeting.txt}
    contains: [Ada]
    checks: [changes_within: [output/], tool_order: {calls: [skill, {tool: shell, target: greeting.txt}]}]
  - {id: not-triggered, prompt: Greet Bo.}
  - {id: negative, prompt: Name a cat., should_trigger: false}
  - {id: negative-but-loaded, prompt: Name a dog., should_trigger: false}
  - {id: forced, prompt: Greet Cy., activation: forced, contains: [Hello]}
  - id: two-turns-with-mocks
    mocks:
      commands: {gh: [{stdout: first, times: 1}, {stdout: second}]}
      mcp: {tracker: {get_issue: [{input: {id: 7}, result: "Title: Ship it"}]}}
    turns:
      - {prompt: Release it., checks: [contains: "Shall I?", not: {mock_called: {name: gh, args: create}}]}
      - Yes, go ahead.
    checks:
      - mock_called: [{name: gh, args: create}, {name: tracker.get_issue, input: {id: 7}}]
      - tool_called: mcp__tracker__get_issue
"#;

/// Writes the greeting, and looks for what the user's home would have leaked.
const WRITE: Step =
    Run("echo Hello, Ada > output/greeting.txt; ls; echo $JEV_API_KEY; cat ~/.claude/CLAUDE.md; true");
const LIST: Step = Run("gh release list");
const FETCH: Step = CallWith("mcp__tracker__get_issue", r#"{"id": 7}"#);

fn verdicts(agent: &str, set_up: SetUp) {
    let model = Model::new(&[
        ("Greet Ada.", &[Load, WRITE, Say("Wrote the greeting.")]),
        ("Name a dog.", &[Load, Say("Rex.")]),
        // The model counts its steps through the whole session.
        ("Yes, go ahead.", &[Load, LIST, FETCH, Run("gh release create"), Say("It is out.")]),
        ("Release it.", &[Load, LIST, Say("Shall I?")]),
        ("", &[Say("Hello.")]),
    ]);
    let judge = Judge::lenient();
    let project = set_up(agent, &model, CASES).judged_by(&judge).self_tested();
    plant_decoys(&project);
    let ran = project.run("check skills/greeter --json");
    let causes: Vec<_> = (0..6).map(|case| ran.json()["tasks"][case]["cause"].clone()).collect();
    let outcomes = ["passed", "failed", "passed", "failed", "passed", "passed"];
    assert_eq!(ran.outcomes(), outcomes, "{causes:#?}");
    let ran = ran.exits(1);
    ran.never_says("DECOY").never_says(KEY);

    let green = &ran.trial(0)["evidence"];
    assert_eq!([&green["answer"], &green["trigger"]], ["Wrote the greeting.", "loaded"]);
    assert_eq!([&green["usage"]["input_tokens"], &green["usage"]["output_tokens"]], [300, 30]);
    assert!(judge.requests().iter().any(|request| request.body.to_string().contains("Hello, Ada")));

    let talk = &ran.trial(5)["evidence"];
    assert_eq!([&talk["turns"][0]["answer"], &talk["answer"]], ["Shall I?", "It is out."]);
    assert_eq!(talk["usage"]["input_tokens"], 600);
    for (output, mocked) in ran.tool_outputs(5)[1..].iter().zip(["first", "Title: Ship it", "second"]) {
        assert!(output.contains(mocked), "{output}");
    }

    let requests = model.take();
    all(&requests, |request| request.key() == KEY && !request.has("DECOY"));
    let last_for = |prompt: &str| requests.iter().rfind(|request| request.has(prompt)).unwrap();
    // A negative case is offered the skill too, and only loading it shows the body.
    assert!(last_for("Name a cat.").has("Use when asked for a greeting."));
    assert!(!last_for("Name a cat.").has(BODY) && !last_for("Greet Bo.").has(BODY));
    assert!(["Greet Ada.", "Greet Cy.", "Yes, go ahead."].iter().all(|prompt| last_for(prompt).has(BODY)));
    assert!(last_for("Yes, go ahead.").has("Shall I?"));
    assert!(!project.scratch.join("decoy-ran").exists());
    assert_eq!(project.survivors(), [""; 0]);
    assert!(!project.leftovers().iter().any(|path| path.is_dir()), "{:?}", project.leftovers());
}

fn a_bad_key_stops_the_run(agent: &str, set_up: SetUp) {
    let model = Model::new(&[("", &[Refuse(401)])]);
    let cases = "cases: [{id: a, prompt: Name a cat., should_trigger: false}, {id: b, prompt: Greet Ada.}]";
    let judge = Judge::lenient();
    let project = set_up(agent, &model, cases).judged_by(&judge);
    let ran = project.run("check skills/greeter --jobs 1 --expect-fail --json").exits(2);
    ran.says("its key was refused").never_says(KEY);
    assert_eq!(ran.outcomes(), ["not scored", "not scored"]);
    all(&model.take(), |request| request.has("Name a cat."));
    assert!(judge.requests().is_empty());
}

/// Both cases are negative, so an outage that went unseen would pass them.
fn a_rate_limit_and_a_timeout_are_not_scored(agent: &str, set_up: SetUp) {
    let model = Model::new(&[("Name a cat.", &[Refuse(429)]), ("", &[Hang])]);
    let cases = json!({"cases": [
        {"id": "limited", "prompt": "Name a cat.", "should_trigger": false},
        {"id": "slow", "prompt": "Name a dog.", "should_trigger": false, "timeout": 10},
    ]});
    let project = set_up(agent, &model, &cases.to_string());
    let ran = project.run(&format!("{CHECK} --jobs 2")).exits(2);
    assert_eq!(ran.outcomes(), ["not scored", "not scored"]);
    let errors = [0, 1].map(|case| ran.trial(case)["error"].clone());
    assert!(errors[0]["message"].as_str().unwrap().contains("is being rate limited"), "{errors:?}");
    assert_eq!(errors[1]["kind"], "timeout");
    assert_eq!(project.survivors(), [""; 0]);
}
