//! Two skills that want the same prompt.

use serde_json::json;

use super::{all, with_key};
use crate::support::model::Model;
use crate::support::model::Step::{Load, Say};

with_both![a_neighbour_takes_a_prompt_and_the_diagnosis_says_so];

const WELCOME: &str = "Offer the guest a cup of tea.";

/// The scripted model only ever loads `greeter`, which is the neighbour here.
fn a_neighbour_takes_a_prompt_and_the_diagnosis_says_so(agent: &str) {
    let model = Model::new(&[(WELCOME, &[Say("Tea, Ada?")]), ("", &[Load, Say("Hello, Ada!")])]);
    let project = with_key(agent, &model, "cases: [{id: greet, prompt: A secret of the neighbour.}]");
    project.pack("host", "cases: [{id: welcome, prompt: Welcome Ada., contains: [Tea]}]").write(
        "skills/host/SKILL.md",
        format!("---\nname: host\ndescription: Use when a guest arrives.\n---\n\n{WELCOME}\n"),
    );
    let ran = project.run("check skills/host --no-judge --neighbours skills --diagnose --json").exits(1);
    let (task, evidence) = (&ran.json()["tasks"][0], &ran.trial(0)["evidence"]);
    assert_eq!([&evidence["trigger"], &evidence["neighbours"]], [&json!("not_loaded"), &json!(["greeter"])]);
    assert_eq!(evidence["files"].as_array().unwrap().len(), 1, "only the answer is the agent's");
    assert_eq!([&task["diagnosis"], &task["forced"][0]["evidence"]["trigger"]], ["description", "forced"]);
    all(&model.take(), |request| {
        request.has("Use when a guest arrives.")
            && request.has("Use when asked for a greeting.")
            && !request.has("A secret of")
    });
    project.run("report latest").says("the agent loaded another skill: greeter").says("fix the description");
}
