//! The grid of cases by recent runs.

use regex::Regex;
use serde_json::json;

use super::{Page, Ui};
use crate::support::Project;

/// Each case with what it does in four runs: P passes, F fails and ? is not scored.
const STORY: [(&str, &str); 7] = [
    ("steady", "PPPP"),
    ("outages", "P?P?"),
    ("unknown", "????"),
    ("broken", "FFF?"),
    ("wobbly", "PFPP"),
    ("regressed", "PP?F"),
    ("fixed", "FFFP"),
];

/// The skill is edited before the last run.
pub fn with_story() -> Project {
    let project = Project::with_agent();
    let case = |(id, _): (&str, &str)| json!({"id": id, "prompt": r#"load; . "$0.$SKILLGATE_CASE""#, "contains": ["ok"]});
    project.pack("greeter", &json!({"cases": STORY.map(case)}).to_string());
    for run in 0..4 {
        for (id, results) in STORY {
            let work = match &results[run..=run] {
                "P" => "say ok",
                "F" => "say wrong",
                _ => "exit 1",
            };
            project.write(&format!("../agent.sh.{id}"), work);
        }
        if run == 3 {
            project.edit("skills/greeter/SKILL.md", "warmly", "briefly");
        }
        project.run("check skills/greeter --no-judge --fresh");
    }
    project
}

/// The text of each row: its case, its labels and its signs.
fn rows(page: &Page) -> Vec<String> {
    let (row, tag) = (Regex::new(r"(?s)<div><p><span>.*?</div>").unwrap(), Regex::new("<[^>]*>").unwrap());
    let text = |markup: &str| tag.replace_all(markup, "").split_whitespace().collect::<Vec<_>>().join(" ");
    row.find_iter(&page.text).map(|found| text(found.as_str())).collect()
}

#[test]
fn flaky_and_newly_failing_cases_come_first_and_an_outage_is_neither() {
    let project = with_story();
    project.pack("calm", "cases: [{id: fine, prompt: load; say ok, contains: [ok]}]");
    project.run("check skills/calm --no-judge").exits(0);
    let ui = Ui::start(&project);
    let wanted = [
        "regressed ↓ newly failing ✓✓?✗",
        "wobbly ± flaky ✓✗✓✓",
        "broken ✗ failing ✗✗✗?",
        "steady ✓✓✓✓",
        "outages ✓?✓?",
        "unknown ????",
        "fixed ✗✗✗✓",
        "fine ✓",
    ];
    let page = ui.get("trends").is(200);
    assert_eq!(rows(&page), wanted);
    let square = Regex::new(r#"href="(run\?id=\w+)#(r1-c6)""#).unwrap().captures(&page.text).unwrap();
    ui.get(&square[1]).is(200).says(&format!(r#"id="{}""#, &square[2]));
    assert_eq!(rows(&ui.get("trends?q=flaky")), wanted[1..2]);
    assert_eq!(rows(&ui.get("trends?pack=skills/calm")), wanted[7..]);
    assert_eq!(rows(&ui.get("trends?limit=1")), wanted[..7]);

    // As the store was before it had this table.
    let store = rusqlite::Connection::open(project.root.join(".skillgate/runs.sqlite")).unwrap();
    store.execute_batch("DROP TABLE run_outcomes; PRAGMA user_version = 6").unwrap();
    assert_eq!(rows(&ui.get("trends").is(200)), wanted);
    // The page now has no need of the trials, which are most of a large store.
    store.execute_batch("DELETE FROM tasks").unwrap();
    assert_eq!(rows(&ui.get("trends").is(200)), wanted);
}

#[test]
fn another_set_up_hides_no_failure_and_a_removed_case_goes() {
    let project = Project::with_agent().with_sh();
    let kept = "cases:
- {id: agent-fails, prompt: load; say wrong, contains: [ok], entry: echo ok}
- {id: mixed, prompt: load; say trial-$SKILLGATE_TRIAL, contains: [trial-1], min_pass_rate: 0.5}";
    project.pack("greeter", &format!("{kept}\n- {{id: gone, prompt: load; say wrong, contains: [ok]}}"));
    let ui = Ui::start(&project);
    ui.get("trends").is(200).says("No runs yet");
    project.run("check skills/greeter --no-judge --case gone").exits(1);
    project.pack("greeter", kept);
    project.run("check skills/greeter --no-judge --runs 2").exits(1);
    project.run("check skills/greeter --offline --case agent-fails").exits(0);
    assert_eq!(rows(&ui.get("trends")), ["mixed ± flaky ±", "agent-fails ✗ failing ✗✓"]);
}

#[test]
fn a_run_with_no_pass_rate_is_not_drawn_like_a_run_that_failed() {
    let project = crate::support::Project::with_agent();
    let ui = Ui::start(project.pack("greeter", "cases: [{id: a, prompt: load; say no, contains: hi}]"));
    project.run("check --no-judge").exits(1);
    ui.get("./").says("0 of 1 passed").never_says("unrated");
    project.edit("skills/greeter/evals/cases.yaml", "id: a", "id: a, requires: [no-such-program]");
    project.run("check --no-judge").exits(2);
    ui.get("./").says("unrated").says("no pass rate");
}
