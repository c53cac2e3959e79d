//! `case suggest` and `tune`, where the agent both writes and runs the trials.

use std::fmt::Write;

use serde_json::json;

use super::{GREET, with_key};
use crate::support::model::Step::{CallWith, Load, Say};
use crate::support::model::{Model, Step};

const CASES: &str = r#"{"cases": [{"id": "bob", "kind": "typical", "purpose": "", "prompt": "Welcome Bob.", "files": [],
    "checks": [{"kind": "contains", "file": "", "text": "Hello"}], "assertions": []}]}"#;
const DESCRIPTIONS: &str = r#"{"descriptions": ["Greets people, and doffs a hat."]}"#;

with_both!(a_suggestion_is_proved);

fn a_suggestion_is_proved(agent: &str) {
    // An agent is told the description only if it has the skill.
    const FOR_CLAUDE: &[(&str, &[Step])] = &[
        ("existing_cases", &[CallWith("StructuredOutput", CASES), Say("Done.")]),
        ("Greets people.", &[Load, Say("Hello, Bob!")]),
    ];
    const FOR_CODEX: &[(&str, &[Step])] = &[("existing_cases", &[Say(CASES)]), FOR_CLAUDE[1]];
    let model = Model::new(if agent == "claude" { FOR_CLAUDE } else { FOR_CODEX });
    let project = with_key(agent, &model, GREET);
    let result = project.run("case suggest skills/greeter --prove --no-judge --json").exits(0).json();
    assert_eq!([&result["writer"], &result["proofs"][0]["result"]], [agent, "needs_the_skill"]);
    assert!(result["writer_spent"]["usage"]["input_tokens"].as_u64() > Some(0));
}

#[test]
#[ignore = "needs the real Claude Code in SKILLGATE_TEST_AGENTS"]
fn the_agent_sees_each_candidate_description() {
    let model = Model::new(&[
        ("wrong_decisions", &[CallWith("StructuredOutput", DESCRIPTIONS), Say("Done.")]),
        // So the candidate differs only on the negative case, and the third part need not run.
        ("Welcome guest", &[Say("Hello.")]),
        ("doffs a hat", &[Load, Say("Hello!")]),
    ]);
    let mut cases = "schema: 1\ncases:\n".to_owned();
    for number in 0..19 {
        let prompt = if number < 16 { "Welcome guest" } else { "Name a cat" };
        writeln!(cases, "  - {{id: c{number}, prompt: {prompt} {number}, should_trigger: {}}}", number < 16)
            .unwrap();
    }
    let result = with_key("claude", &model, &cases).run("tune skills/greeter --json").exits(0).json();
    assert_eq!(result["candidates"][0]["lead"], json!(-1.0 / 6.0));
    assert_eq!(result["result"], "no evidence of a gain");
}
