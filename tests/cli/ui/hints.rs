//! A page names its own fields and buttons as the next step, and the terminal its flags and commands.

use super::Ui;
use crate::support::{Judge, Project, Reply};

#[test]
fn a_refused_form_names_its_field() {
    let project = Project::with_agent();
    project.pack("greeter", "cases: [{id: one, prompt: load; say hello, contains: [hello]}]");
    let ui = Ui::start(&project);
    ui.post("settings", &[("provider", "custom")]).says("fill in “Address”").never_says("--base-url");
    ui.post("settings", &[("provider", "clef")]).says("fill in “Account id”").never_says("--account-id");
    ui.post("test-judge", &[("provider", "jev")]).says("under “API key”").never_says("keys set");
    ui.get("install?pack=skills/greeter").says("open the pack and run").never_says("skillgate check");
    project.run("judge provider set custom").exits(2).says("--base-url").never_says("“Address”");
}

#[test]
fn a_stored_run_has_the_hint_for_where_it_is_read() {
    let judge = Judge::new(|_| Reply::new(401, "{}"));
    let project = Project::with_agent().with("CUSTOM_DECISION_API_KEY", "made-up-key");
    project.run(&format!("judge provider set custom --base-url {}", judge.url)).exits(0);
    project.pack("greeter", "cases: [{id: one, prompt: load; say hello, contains: [hello]}]");
    project.run("check").exits(2).says("skillgate keys set");
    let ui = Ui::start(&project);
    ui.get("run?id=latest").says("on the Settings page").never_says("keys set");
    ui.get("report.html?id=latest").says("keys set").never_says("on the Settings page");
}

#[test]
fn a_plain_red_is_lifted_by_the_tick_box() {
    let judge = Judge::lenient();
    let project = Project::with_agent().judged_by(&judge);
    project.pack("greeter", "cases: [{id: one, prompt: load; say no, contains: [hello]}]");
    project.run("check").exits(1);
    let ui = Ui::start(&project);
    ui.check("greeter", "full").says("“Reuse nothing” runs it again").never_says("--fresh");
    ui.get("deploy").says("“Reuse nothing” ticked").never_says("--fresh");
}

#[test]
fn a_pack_whose_files_have_no_case_points_at_the_button() {
    let project = Project::with_agent();
    project.write("skills/greeter/SKILL.md", "---\nname: greeter\ndescription: Greets.\n---\nGreet.\n");
    project.write("skills/greeter/evals/config.json", r#"{"attempts": 2}"#);
    Ui::start(&project).get("plan?pack=skills/greeter").says("“Add a case”").never_says("case add");
}

#[test]
fn with_no_agent_the_settings_page_points_at_an_offline_run() {
    let project = Project::new();
    Ui::start(&project).get("readiness").says("choose an offline run").never_says("--offline");
}
