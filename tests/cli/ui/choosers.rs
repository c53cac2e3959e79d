//! Finding a run or a pack.

use super::Ui;
use crate::support::Project;

const CASES: &str = "cases: [{id: one, prompt: load; say hello, contains: [hello], entry: echo hello}]";

/// Gives the run's id.
fn check(project: &Project, flags: &str) -> String {
    project.run(&format!("check {flags} --no-judge --json")).json()["run_id"].as_str().unwrap().to_owned()
}

#[test]
fn every_list_tells_packs_of_one_name_apart_and_can_be_searched() {
    let project = Project::with_agent();
    project.pack("greeter", CASES);
    for file in ["SKILL.md", "evals/cases.yaml"] {
        project
            .write(&format!("skills/team/greeter/{file}"), project.read(&format!("skills/greeter/{file}")));
    }
    let own = check(&project, "skills/greeter --model small-1");
    let team = check(&project, "skills/team/greeter --model large-2");
    let ui = Ui::start(&project);
    for page in ["history?", "./?", "deploy?", "compare?kind=models&", "compare?kind=runs&"] {
        let all = ui.get(page).is(200);
        all.says("<code>skills/greeter</code>").says("<code>skills/team/greeter</code>").says("1 of 1");
        all.says(&own).says(&team).says("command (small-1)").says("command (large-2)");
        for words in ["team", "LARGE-2+greeter", &team] {
            ui.get(&format!("{page}q={words}")).is(200).says(&team).never_says(&own);
        }
        ui.get(&format!("{page}q=%3Cb%3Eabsent")).is(200).says("Nothing matches").never_says("<b>absent");
        let first = ui.get(&format!("{page}limit=1")).is(200);
        assert_ne!(first.says("limit=51").text.contains(&own), first.text.contains(&team), "{page}");
        ui.get(&format!("{page}limit=99999999999999999999999")).is(200).never_says(r#"id="more""#);
    }
    project.run("history").exits(0).says("command (large-2)");
}

#[test]
fn an_old_run_can_be_found_and_stays_chosen() {
    let project = Project::with_agent();
    project.pack("greeter", CASES).pack("other", CASES);
    let oldest = check(&project, "skills/greeter --model rare");
    let newest = check(&project, "skills/other --offline");
    // Many later runs, and headings as they were stored before they had a model.
    let store = rusqlite::Connection::open(project.root.join(".skillgate/runs.sqlite")).unwrap();
    let copies = "WITH numbers (n) AS (SELECT 1 UNION SELECT n + 1 FROM numbers WHERE n < 60)
        INSERT INTO runs (id, started_at, skill, pack, heading, document)
        SELECT n || 'x', started_at, skill, pack, json_set(heading, '$.run_id', n || 'x'), document
        FROM runs, numbers WHERE skill = 'other';
        UPDATE runs SET heading = json_remove(heading, '$.model')";
    store.execute_batch(copies).unwrap();
    drop(store);
    let ui = Ui::start(&project);
    for page in ["history?", "compare?kind=runs&"] {
        ui.get(page).is(200).says("Show older runs").never_says(&oldest);
        ui.get(&format!("{page}limit=100")).says(&oldest).never_says("Show older runs");
        ui.get(&format!("{page}q=rare")).says(&oldest).never_says(&newest);
    }
    ui.get(&format!("compare?kind=runs&old={oldest}&q={newest}"))
        .says(&format!(r#"aria-label="Old run: {oldest}" checked"#))
        .says(&format!(r#"aria-label="New run: {newest}" checked"#));
    let again = check(&project, "skills/greeter");
    ui.get("compare?kind=runs&limit=100")
        .says(&format!(r#"aria-label="Old run: {oldest}" checked"#))
        .says(&format!(r#"aria-label="New run: {again}" checked"#));
    ui.get("compare?pack=skills/other&q=greeter").says(r#"value="skills/other" checked"#);
}
