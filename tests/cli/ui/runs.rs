//! Running, stopping, reviewing and comparing.

use serde_json::{Value, json};

use super::{Page, Ui};
use crate::support::{Judge, Project, Reply, wait_until};

const CASES: &str = "cases:
- {id: one, prompt: load; say hello, contains: [hello], entry: echo hello}
- {id: two, prompt: load; say hello, contains: [hello]}
- {id: later, prompt: x, status: draft}";

#[test]
fn the_run_button_counts_the_cases_or_names_the_missing_step() {
    let panel =
        |project: &Project| Ui::start(project.pack("greeter", CASES)).get("plan?pack=skills/greeter").is(200);
    let judge = Judge::lenient();
    panel(&Project::with_agent())
        .says("Set up a judge")
        .says("Run 2 cases with no judge")
        .says("Run 1 case offline");
    panel(&Project::new().judged_by(&judge)).says("Set up an agent").never_says("with no judge");
    let project = Project::with_agent().judged_by(&judge);
    panel(&project).says("Run 2 cases</button>").never_says("reuses");
    assert!(project.agent_calls().is_empty() && judge.requests().is_empty());
    project.run("check").exits(0);
    panel(&project).says("reuses 2 trials");
}

#[test]
fn a_run_is_the_one_that_the_terminal_would_make() {
    let judge = Judge::lenient();
    let project = Project::with_agent().judged_by(&judge);
    let ui = Ui::start(project.pack("greeter", CASES));
    let page = ui.check("greeter", "full");
    page.says("<h1>green</h1>").says("Fully completed");
    assert_eq!(project.agent_calls(), ["one 1", "two 1"]);
    let report = project.run(&format!("report {} --format html", page.id())).exits(0);
    assert_eq!(ui.get(&format!("report.html?id={}", page.id())).text, report.stdout);
    project.run("check").exits(0);
    assert!(project.agent_calls().is_empty());
    ui.finish(ui.post("check?pack=skills/greeter", &[("fresh", "true")]));
    assert_eq!(project.agent_calls().len(), 2);
    assert_eq!(ui.get("history").text.matches("run?id=").count(), 3);
    ui.get("history?limit=2").says("Show older runs").never_says(page.id());
    ui.get("history?pack=skills/other").says("No runs yet");
}

#[test]
fn an_outage_is_not_shown_as_red_or_green() {
    let judge = Judge::new(|_| Reply::new(401, "{}"));
    let project = Project::with_agent().judged_by(&judge);
    Ui::start(project.pack("greeter", CASES)).check("greeter", "full").says("<h1>not scored</h1>");
}

#[test]
fn a_result_that_cannot_be_stored_is_still_shown() {
    let project = Project::with_agent();
    project.write(".skillgate/runs.sqlite", "This is no database, though it is long enough to pass for one.");
    let ui = Ui::start(project.pack("greeter", CASES));
    ui.check("greeter", "no-judge").says("<h1>green</h1>").says("may not be stored");
    ui.get("history").is(500).says("move it and its -wal file");
}

/// A run whose first case has passed, whose second hangs, and whose third waits.
fn hanging() -> (Project, Ui, Page) {
    let project = Project::with_agent().with("SKILLGATE_JOBS", 1);
    let cases = "cases:
- {id: quick, prompt: load; say hello, contains: [hello]}
- {id: slow, prompt: 'touch \"$0.hangs\"; sleep 1000', contains: [hello]}
- {id: last, prompt: load; say hello, contains: [hello]}";
    let ui = Ui::start(project.pack("greeter", cases));
    let job = ui.post("check?pack=skills/greeter", &[("mode", "no-judge")]).is(200);
    wait_until("the slow case has started", || project.scratch.join("agent.sh.hangs").exists());
    (project, ui, job)
}

#[track_caller]
fn only_what_finished_is_left(project: &Project) {
    assert_eq!(
        project.run("report latest --json").exits(2).outcomes(),
        ["passed", "not scored", "not scored"]
    );
    wait_until("the agent has ended", || project.survivors().is_empty());
    assert!(project.leftovers().is_empty());
}

#[test]
fn cancel_ends_the_agent_and_keeps_what_finished() {
    let (project, ui, job) = hanging();
    ui.get(job.url.as_str()).says("1 of 3 trials done").says("passed").says("running").says("waiting");
    ui.get("history").says("Checking greeter");
    let second = ui.post("check?pack=skills/greeter", &[("mode", "no-judge")]);
    assert_eq!(second.says("another run is in progress").id(), job.id());
    ui.finish(ui.post(&format!("cancel?id={}", job.id()), &[])).says("<h1>not scored</h1>");
    only_what_finished_is_left(&project);
    ui.get("history").is(200).never_says("Checking greeter");
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_the_agent_and_keeps_what_finished() {
    let (project, mut ui, _) = hanging();
    assert_eq!(ui.interrupt(), Some(130));
    only_what_finished_is_left(&project);
}

#[test]
fn notes_are_kept_masked_and_exported_as_feedback() {
    let project = Project::with_agent().with("JEV_API_KEY", "made-up-judge-key");
    let ui = Ui::start(project.pack("greeter", CASES));
    let id = ui.check("greeter", "no-judge").id().to_owned();
    let notes = format!("notes?id={id}");
    ui.post(&notes, &[("one", "first"), ("two", "")]).is(200);
    ui.post(&notes, &[("one", "</textarea>\r\n::made-up-judge-key")])
        .says("\n::[masked key]</textarea>")
        .never_says("></textarea>\n::");
    ui.post(&notes, &[("shown one", ""), ("one", "")]).is(200);
    ui.post(&notes, &[("absent", "x")]).is(400).says("no case");
    let wanted = json!({"eval-one": "</textarea>\n::[masked key]", "eval-two": ""});
    let parse = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    assert_eq!(parse(&ui.get(&format!("feedback.json?id={id}")).text), wanted);
    project.run(&format!("report {id} --format workspace --output review")).exits(0);
    assert_eq!(parse(&project.read("review/iteration-1/feedback.json")), wanted);
}

#[test]
fn each_kind_of_comparison_runs() {
    let project = Project::with_agent().with_sh();
    project.pack(
        "greeter",
        "cases: [{id: one, prompt: load; say hello, contains: [hello], entry: sh greet.sh}]",
    );
    project.write("skills/greeter/greet.sh", "echo hello");
    project.commit("first");
    let ui = Ui::start(&project);
    let compare = |fields: &[(&str, &str)]| {
        ui.finish(ui.post("compare", &[&[("pack", "skills/greeter"), ("mode", "no-judge")], fields].concat()))
            .is(200)
    };
    let old = ui.check("greeter", "offline");
    project.write("skills/greeter/greet.sh", "echo goodbye");
    let new = ui.check("greeter", "offline");
    compare(&[("kind", "runs"), ("old", old.id()), ("new", new.id())]).says("1 regressed");
    let versions = compare(&[("kind", "versions"), ("old", "HEAD"), ("mode", "offline")]);
    versions.says("1 regressed").says("Trials of working tree");
    compare(&[("kind", "baseline")]).says("<h2>Baseline</h2>");
    let models = [
        ("kind", "models"),
        ("old", "command"),
        ("old_model", "small:1"),
        ("new", "command"),
        ("new_model", "big"),
    ];
    compare(&models).says("command big against command small 1");
    compare(&[("kind", "versions"), ("old", "no-such-ref")]).says("Nothing was run").says("no-such-ref");
    ui.get("compare").says(versions.id());
}

#[test]
fn a_run_shows_a_conversation_turn_by_turn() {
    let judge = Judge::lenient();
    let project = Project::with_agent().judged_by(&judge);
    let cases = "cases: [{id: talk, turns: [load; say Ready, say Done], contains: [Done]}]";
    let ui = Ui::start(project.pack("greeter", cases));
    ui.check("greeter", "full").says("<h1>green</h1>").says("Turn 1: agent").says("Turn 2: user");
}
