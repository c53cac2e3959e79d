//! The Compare form, and what a stored comparison says of itself.

use super::{Page, Ui};
use crate::support::Project;

const CASES: &str = "cases: [{id: one, prompt: load; say hello, contains: [hello]}]";

fn compare(ui: &Ui, fields: &[(&str, &str)]) -> Page {
    ui.finish(ui.post("compare", &[&[("pack", "skills/second"), ("mode", "no-judge")], fields].concat()))
}

fn two_packs() -> Project {
    let project = Project::with_agent();
    project.pack("first", CASES).pack("second", CASES);
    project
}

#[test]
fn a_refused_form_comes_back_as_it_was_typed() {
    let project = two_packs();
    let ui = Ui::start(&project);
    let go_back = |refused: Page| {
        let (before, _) = refused.says("Nothing was run").text.split_once(r#"">Go back"#).unwrap();
        ui.get(&before.rsplit('"').next().unwrap().replace("&#38;", "&")).is(200)
    };
    go_back(compare(&ui, &[("kind", "versions"), ("old", "no-such-ref"), ("new", "a&b")]))
        .says(r#"name="old" value="no-such-ref""#)
        .says(r#"name="new" value="a&#38;b""#)
        .says(r#"value="skills/second" checked"#)
        .says(r#"value="no-judge" selected"#);
    go_back(compare(&ui, &[("kind", "models"), ("old", "codex"), ("new", "claude"), ("new_model", "big")]))
        .says(r#"name="new_model" value="big""#)
        .says("<option selected>codex");
}

#[test]
fn the_cost_or_the_refusal_is_known_before_anything_runs() {
    let project = two_packs();
    project.commit("first");
    project.edit("skills/second/SKILL.md", "warmly", "coolly");
    project.run("check skills/second --no-judge").exits(0);
    project.agent_calls();
    let ui = Ui::start(&project);
    let cost =
        |query: &str| ui.get(&format!("compare-cost?pack=skills/second&mode=no-judge&{query}")).is(200);
    ui.get("compare?kind=baseline").never_says("Compare</button>");
    cost("kind=baseline").says("1 trial to run, 1 to reuse").says("Compare</button>");
    cost("kind=versions&old=HEAD").says("1 trial to run, 1 to reuse");
    cost("kind=models&old=command&new=command&old_model=a&new_model=b").says("2 trials to run");
    // On Windows the tests have no git program, which would look for the ref.
    let cause = if cfg!(windows) { "install git" } else { "no-such-ref" };
    cost("kind=versions&old=no-such-ref").says(r#"role="alert""#).says(cause);
    cost("kind=models&old=command&new=command").says("choose two different agents or models");
    assert!(project.agent_calls().is_empty());
}

#[test]
fn runs_of_two_packs_are_titled_by_both_and_dated_by_the_comparison() {
    let project = two_packs();
    let ui = Ui::start(&project);
    let (old, new) = (ui.check("first", "no-judge"), ui.check("second", "no-judge"));
    let title = format!("skills/first ({}) → skills/second ({})", old.id(), new.id());
    let later = project.run("check skills/first --no-judge --json").json()["started_at"].clone();
    compare(&ui, &[("kind", "runs"), ("old", old.id()), ("new", new.id())])
        .says(&title)
        .says("of different packs");
    project.run("compare list").says(&title);
    let compared = project.run("compare show --json").json()["started_at"].clone();
    assert!(compared.as_str() > later.as_str(), "{compared} is not after {later}");
}

#[test]
fn a_baseline_is_among_the_earlier_comparisons() {
    let project = two_packs();
    let ui = Ui::start(&project);
    let run = compare(&ui, &[("kind", "baseline")]);
    let (link, title) = (format!("comparison?id={}", run.id()), "second, without skill → with skill");
    ui.get("compare").says(&link).says(title);
    ui.get(&link).is(200).says("Lift");
    project.run("compare list").says(title);
    project.run(&format!("compare show {}", run.id())).exits(0).says(title);
    // Its id is that of its run, and `report` still means the run by it.
    assert_eq!(project.run(&format!("report {} --json", run.id())).json()["gate"], "green");
}

#[test]
fn a_pruned_arm_is_not_linked() {
    let project = two_packs();
    let ui = Ui::start(&project);
    let (old, new) = (ui.check("second", "no-judge"), ui.check("second", "no-judge"));
    let comparison = compare(&ui, &[("kind", "runs"), ("old", old.id()), ("new", new.id())]);
    project.run("history prune --keep 1").exits(0);
    let [gone, kept] = [&old, &new].map(|run| format!("run?id={}", run.id()));
    ui.get(comparison.url.as_str()).is(200).says("pruned").says(&kept).never_says(&gone);
    ui.get(&gone).is(400).says("may have been pruned").never_says("skillgate history");
}
