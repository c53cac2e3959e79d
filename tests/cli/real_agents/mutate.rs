//! An agent that refused a broken skill would leave its mutant not scored.

use serde_json::{Value, json};

use super::{BODY, GREET, with_key};
use crate::support::model::Model;
use crate::support::model::Step::{Load, Say};

with_both![every_mutant_loads_and_reaches_the_model];

/// The model needs the description's second sentence to load the skill, and the body to greet.
fn every_mutant_loads_and_reaches_the_model(agent: &str) {
    let model = Model::new(&[
        (BODY, &[Say("Hello, Ada!")]),
        ("Use when asked for a greeting.", &[Load, Say("Hey.")]),
        ("", &[Say("Hey.")]),
    ]);
    let result =
        with_key(agent, &model, GREET).run("mutate skills/greeter --no-judge --json").exits(0).json();
    let fate = |mutant: &Value| json!([mutant["kind"], mutant["outcome"]]);
    assert_eq!(
        result["mutants"].as_array().unwrap().iter().map(fate).collect::<Value>(),
        json!([
            ["blank-description", "caught"],
            ["trim-description", "missed"],
            ["trim-description", "caught"],
            ["drop-instruction", "caught"],
        ])
    );
}
