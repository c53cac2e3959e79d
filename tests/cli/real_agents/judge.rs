//! The judge provider `agent`.

use std::path::PathBuf;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::isolation::plant_decoys;
use super::{GREET, KEY, all, with_key, with_subscription};
use crate::support::ballot::{BAD, GOOD};
use crate::support::model::Step::{Choose, Hang, Load, Refuse, Run, Say};
use crate::support::model::{Model, Request};
use crate::support::wait_until;

with_both![one_login_is_enough_and_the_judge_has_no_tools, a_judge_that_is_refused_or_stopped_scores_nothing];

/// Only the judge's prompt has this.
const JUDGING: &str = "# Questions";
const CHECK: &str = "check skills/greeter --json";

/// The name or type of each tool, wherever in a request it is offered.
fn tools(value: &Value) -> Vec<&Value> {
    let own = value["tools"].as_array().into_iter().flatten();
    let inner: Vec<&Value> = match value {
        Value::Object(fields) => fields.values().collect(),
        Value::Array(items) => items.iter().collect(),
        _ => Vec::new(),
    };
    own.map(|tool| tool.get("name").unwrap_or(&tool["type"]))
        .chain(inner.into_iter().flat_map(tools))
        .collect()
}

fn judging(model: &Model) -> Vec<Request> {
    model.take().into_iter().filter(|request| request.has(JUDGING)).collect()
}

fn one_login_is_enough_and_the_judge_has_no_tools(agent: &str) {
    let model = Model::new(&[
        ("Go away", &[Choose(&BAD)]),
        (JUDGING, &[Choose(&GOOD)]),
        ("Greet Bo.", &[Load, Say("Go away.")]),
        ("", &[Load, Say("Hello! See @~/note.txt and $other and /other")]),
    ]);
    let project = with_subscription(agent, &model, GREET);
    plant_decoys(&project);
    project.write("../home/note.txt", "DECOY note.");
    project.run("judge provider set agent").exits(0).says(&format!("agent ({agent})"));
    let run = project.run(CHECK).exits(0).json();
    assert_eq!(run["setup"]["uncalibrated"], true);
    assert_eq!(run["tasks"][0]["judge"]["usage"]["input_tokens"], 300);
    let (asked, trial): (Vec<_>, Vec<_>) = model.take().into_iter().partition(|request| request.has(JUDGING));
    assert_eq!(asked.len(), 3);
    all(&trial, |request| tools(&request.body).len() > 2);
    let allowed = if agent == "claude" { json!(["StructuredOutput"]) } else { json!([]) };
    for request in &asked {
        assert_eq!(json!(tools(&request.body)), allowed);
        assert!(request.has("See @~/note.txt") && !request.has("DECOY"));
    }
    assert!(!project.scratch.join("decoy-ran").exists());

    project.run(CHECK).exits(0);
    assert!(model.take().is_empty());
    // Codex gives this model plain tools, and its others a JavaScript runtime.
    let other = if agent == "claude" { "claude-haiku-5-5" } else { "gpt-5.5" };
    let project = project.with("SKILLGATE_JUDGE_MODEL", other);
    project.run(CHECK).exits(0);
    all(&judging(&model), |request| request.body["model"] == other && json!(tools(&request.body)) == allowed);

    project.pack("greeter", "cases: [{id: rude, prompt: Greet Bo.}]");
    project.run("check skills/greeter").exits(1).says("Not completed").says("uncalibrated judge");
    assert!(project.leftovers().iter().all(|decoy| decoy.is_file()));
}

fn a_judge_that_is_refused_or_stopped_scores_nothing(agent: &str) {
    let judged = |model| with_key(agent, model, GREET).with("SKILLGATE_JUDGE_PROVIDER", "agent");
    let model = Model::new(&[(JUDGING, &[Refuse(401)]), ("", &[Load, Say("Hello!")])]);
    let ran = judged(&model).run(&format!("{CHECK} --expect-fail")).exits(2);
    ran.says("its key was refused").never_says(KEY);
    assert_eq!(ran.json()["error"]["kind"], "judge_unavailable");

    // A model may call a tool that it was never offered.
    let model =
        Model::new(&[(JUDGING, &[Run("echo RAN$((6 * 7))"), Say("Fine.")]), ("", &[Load, Say("Hello!")])]);
    judged(&model).run(CHECK).exits(2);
    all(&judging(&model), |request| !request.has("RAN42"));

    let model = Model::new(&[(JUDGING, &[Hang]), ("", &[Load, Say("Hello!")])]);
    let project = judged(&model);
    let check = project.command(CHECK).spawn().unwrap();
    wait_until("the judge is asked", || !judging(&model).is_empty());
    kill_process(Pid::from_child(&check), Signal::INT).unwrap();
    assert_eq!(project.ran(check.wait_with_output().unwrap()).exits(130).outcomes(), ["not scored"]);
    wait_until("the judge has ended", || project.survivors().is_empty());
    assert_eq!(project.leftovers(), Vec::<PathBuf>::new());
}
