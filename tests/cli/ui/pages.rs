//! Setting up and deploying.

use serde_json::json;

use super::Ui;
use crate::support::{Judge, Project, Reply, Request};

const KEY: &str = "made-up-judge-key";

/// Knows the answers that `judge test` knows, and passes everything else.
pub fn sound_judge(request: &Request) -> Reply {
    if request.questions().iter().all(|(id, _)| *id != "colour") {
        return request.answer(|_| 0.97);
    }
    let colour = json!({"type": "choice", "choice": "yellow", "probabilities": {"yellow": 1.0}});
    let (yes, no) = (json!({"type": "noul", "noul": 0.99}), json!({"type": "noul", "noul": 0.01}));
    Reply::new(200, json!({"answers": {"says_five": yes, "says_nine": no, "colour": colour}}))
}

#[test]
fn every_page_of_an_empty_project_says_what_to_do_and_writes_nothing() {
    let project = Project::new();
    std::fs::remove_dir(project.root.join("skills")).unwrap();
    let ui = Ui::start(&project);
    let pages = [
        ("./", "Install the examples"),
        ("history", "No runs yet"),
        ("compare", "Nothing to compare"),
        ("deploy", "Nothing to deploy"),
        ("settings", "No judge is selected"),
        ("readiness", " missing</span>"),
    ];
    for (page, text) in pages {
        ui.get(page).is(200).says(text);
    }
    ui.get("run?id=latest").is(400).says("no run is stored");
    assert!(!project.root.join(".skillgate").exists());
    ui.post("examples", &[])
        .says("Installed 6 examples")
        .says("sql-writer")
        .never_says("Install the examples");
    ui.get("./").never_says("Installed 6");
}

#[test]
fn a_key_is_saved_and_used_but_never_sent_back() {
    let (judge, project) = (Judge::new(sound_judge), Project::new());
    let ui = Ui::start(&project);
    let save = |address: &str, key| {
        ui.post("settings", &[("provider", "custom"), ("base_url", address), ("key", key)])
    };
    save(&judge.url, "Bearer made-up-slip")
        .is(400)
        .says("paste only the key")
        .says(&judge.url)
        .never_says("made-up-slip");
    project.run("judge provider show").exits(2);
    save(&format!("{}?secret=in-the-address", judge.url), KEY)
        .is(200)
        .says("is saved")
        .never_says(KEY)
        .never_says("in-the-address");
    save(&judge.url, "").is(200);
    assert!(project.read("../home/.config/skillgate/judge").contains("in-the-address"));
    save("ftp://nowhere", "made-up-replacement").is(400);
    ui.post("test-judge", &[]).says("answered all 3 test questions correctly");
    assert_eq!(judge.requests()[0].headers["authorization"], format!("Bearer {KEY}"));
    project.run("judge test").exits(0);
    project.pack("leaky", &format!("cases: [{{id: one, prompt: Use {KEY}}}]"));
    ui.get("pack?pack=skills/leaky").says("Use [masked key]").never_says(KEY);
}

#[test]
fn an_agent_can_be_chosen_as_the_judge() {
    let project = Project::new();
    let ui = Ui::start(&project);
    ui.get("settings").says("settings?provider=agent");
    ui.get("settings?provider=agent").says("uncalibrated").never_says("API key");
    let choose = |agent| ui.post("settings", &[("provider", "agent"), ("agent", agent), ("model", "")]);
    choose("codex").is(200).says("Saved agent (codex)").says(r#"value="codex" selected"#);
    choose("cursor").is(400).says("not an agent that can judge");
    assert_eq!(project.run("judge provider show --json").exits(0).json()["agent"], "codex");
}

#[test]
fn a_judge_that_fails_its_test_is_not_said_to_work() {
    let judge = Judge::new(|_| Reply::new(401, "{}"));
    let project = Project::new().judged_by(&judge);
    Ui::start(&project).post("test-judge", &[]).says(r#"role="alert""#).never_says("works");
}

#[test]
fn deploy_gives_its_reason_until_a_judged_green() {
    let judge = Judge::lenient();
    let project = Project::with_agent().judged_by(&judge);
    project.pack("greeter", "cases: [{id: one, prompt: load; say hello, contains: [hello]}]");
    let (ui, to) = (Ui::start(&project), "?pack=skills/greeter&target=claude");
    let (install, installed) = (format!("install{to}"), "../home/.claude/skills/greeter/SKILL.md");
    ui.get("deploy").says("has never been checked");
    ui.check("greeter", "no-judge");
    ui.get(&install).says("had no judge").never_says("Deploy now");
    ui.post(&install, &[("force", "true")]).says("had no judge").never_says("Deployed");
    ui.check("greeter", "full");
    ui.get(&install).says("~/.claude/skills/greeter").says("Deploy now");
    assert!(!project.root.join(installed).exists());
    ui.post(&install, &[]).says("Deployed greeter").says("current</span>");

    project.edit("skills/greeter/SKILL.md", "warmly", "coolly");
    ui.get("deploy").says("blocked").says("stale");
    ui.check("greeter", "full");
    ui.post(&install, &[]);
    assert!(project.read(installed).contains("coolly"));
    ui.get(&install).says("Restore the earlier copy");
    ui.post(&format!("rollback{to}"), &[]).says("Restored greeter");
    assert!(project.read(installed).contains("warmly"));
}

#[test]
fn a_pack_shows_its_latest_mutants_and_says_when_they_are_stale() {
    let project = Project::with_agent();
    project.pack("greeter", "cases: [{id: one, prompt: load; say ok, contains: [ok]}]");
    let ui = Ui::start(&project);
    ui.get("pack?pack=skills/greeter").is(200).says("mutate?pack=skills/greeter");
    ui.get("mutants?pack=skills/greeter").is(400).says("has not been mutated");
    project.run("mutate skills/greeter --no-judge --max-mutants 1").exits(0);
    project.run("mutate skills/greeter --no-judge").exits(0);
    ui.get("pack?pack=skills/greeter").says("0 of 4 mutants caught").says("Defended lines");
    let marked = r#"aria-label="undefended">✗</span><code>Greet the person by name, warmly."#;
    ui.get("mutants?pack=skills/greeter").is(200).says(marked).never_says("has changed since");
    project.edit("skills/greeter/SKILL.md", "warmly", "briefly");
    ui.get("mutants?pack=skills/greeter").says(marked).says("has changed since");
}

#[test]
fn a_green_that_passes_over_a_red_is_not_offered_for_deploy() {
    let judge = Judge::lenient();
    let project = Project::with_agent().judged_by(&judge);
    project
        .pack("greeter", "cases: [{id: one, prompt: load; say trial-$SKILLGATE_TRIAL, contains: [trial-1]}]");
    let ui = Ui::start(&project);
    project.run("check skills/greeter").exits(0);
    ui.get("run?id=latest").says("install?pack=");
    project.run("check skills/greeter --runs 2").exits(1);
    project.run("check skills/greeter").exits(0);
    ui.get("run?id=latest").says("the same files failed in an earlier run").never_says("install?pack=");
    ui.get("deploy").says("blocked").says("--fresh --harness command --runs 2");
}
