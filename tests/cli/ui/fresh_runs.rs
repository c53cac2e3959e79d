//! "Reuse nothing", and runs that are cancelled.

use super::Ui;
use crate::support::{Judge, Project, wait_until};

/// `slow` hangs while the file `hold` is beside the agent.
const CASES: &str = r#"cases:
- {id: quick, prompt: load; say hello, contains: [hello]}
- id: slow
  prompt: test -e "$(dirname "$0")/hold" && touch "$0.hangs" && sleep 1000; load; say hello
  contains: [hello]
- {id: last, prompt: load; say hello, contains: [hello]}"#;

#[test]
fn the_panel_has_a_sentence_for_each_state_of_reuse_nothing() {
    let judge = Judge::lenient();
    let project = Project::with_agent().judged_by(&judge);
    project.pack("greeter", CASES).run("check --case quick").exits(0);
    Ui::start(&project)
        .get("plan?pack=skills/greeter")
        .says(r#"class="unless-fresh">It reuses 1 trial"#)
        .says(r#"class="if-fresh">It runs 3 trials, and reuses none"#);
}

#[test]
fn a_cancelled_fresh_run_says_so_and_goes_on_with_its_own_trials() {
    let project = Project::with_agent().with("SKILLGATE_JOBS", 1);
    let ui = Ui::start(project.pack("greeter", CASES));
    ui.check("greeter", "no-judge").never_says("cancelled");
    let hold = project.write("../hold", "");
    let job = ui.post("check?pack=skills/greeter", &[("mode", "no-judge"), ("fresh", "true")]);
    wait_until("the slow case has started", || project.scratch.join("agent.sh.hangs").exists());
    ui.finish(ui.post(&format!("cancel?id={}", job.id()), &[]))
        .says("cancelled before it finished")
        .says("run it again without “Reuse nothing”")
        .never_says("--fresh");
    ui.get("history").says("cancelled");
    project.run("history").says("cancelled");
    project.run("report latest").exits(2).says("cancelled before it finished").says("without --fresh");

    std::fs::remove_file(hold).unwrap();
    project.agent_calls();
    ui.check("greeter", "no-judge").says("<h1>green</h1>").never_says("cancelled");
    assert_eq!(project.agent_calls(), ["last 1", "slow 1"]);
}

#[test]
fn a_fresh_run_stopped_by_a_limit_leaves_no_older_trial_in_any_arm() {
    let project = Project::with_agent();
    let prompt = r#"load; say hello; event usage '"input_tokens": 5'"#;
    let case = serde_json::json!({"id": "one", "prompt": prompt, "contains": ["hello"]});
    project.pack("greeter", &serde_json::json!({"cases": [case]}).to_string());
    let check = "check --no-judge --baseline --runs 2 --jobs 1";
    project.run(check).exits(0);
    project.run(&format!("{check} --fresh --max-tokens 1")).exits(2).never_says("cancelled");
    project.agent_calls();
    project.run(check).exits(0);
    assert_eq!(project.agent_calls(), ["one 1", "one 2", "one 2"]);
}
