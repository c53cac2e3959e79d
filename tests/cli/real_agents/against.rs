//! `--against`, with a model that greets only if the skill's description tells it to.

use super::{SKILL, with_key};
use crate::support::model::Model;
use crate::support::model::Step::{Load, Say};

with_both![only_what_a_change_broke_blocks];

const DESCRIPTION: &str = "Use when asked for a greeting.";
const CASES: &str = "cases:
  - {id: greet, prompt: Greet Ada., contains: [Hello]}
  - {id: wave, prompt: Wave to Ada., contains: [wave]}
";

fn only_what_a_change_broke_blocks(agent: &str) {
    let model = Model::new(&[(DESCRIPTION, &[Load, Say("Hello, Ada!")]), ("", &[Say("Hey.")])]);
    let project = with_key(agent, &model, CASES);
    project.git("init -q -b main").git("add .").git("commit -qm start").git("checkout -qb work");
    let check = || project.run("check --no-judge --against main");

    project.edit(SKILL, "warmly", "kindly");
    check().exits(0).says("against main: 0 regressed, 1 already failing");
    let requests = model.take();
    let had = |prompt, word| requests.iter().any(|request| request.has(prompt) && request.has(word));
    assert!(had("Wave to Ada.", "warmly") && had("Wave to Ada.", "kindly") && !had("Greet Ada.", "warmly"));

    project.edit(SKILL, DESCRIPTION, "Use on Sundays.");
    project.git("rm -rq skills/greeter/evals");
    check().exits(1).says("greeter/greet as it was at the base: the skill did not load;");
}
