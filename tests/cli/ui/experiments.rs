//! Starting `mutate` and `case suggest`, and the pages that follow what is typed.

use serde_json::json;

use super::browser::Browser;
use super::{Ui, scenarios, trends};
use crate::support::{Judge, Project, Reply};

/// Its case defends the description and the script, and not the instruction.
fn with_a_gap(project: &Project) {
    let prompt = "grep -q 'description: Greets' $SKILLGATE_SKILL_DIR/SKILL.md && load; say ok";
    let case = json!({"id": "one", "prompt": prompt, "entry": "sh run.sh", "contains": ["ok"]});
    project.pack("greeter", &json!({"cases": [case]}).to_string());
    project.write("skills/greeter/run.sh", "echo ok\n");
}

#[test]
fn mutate_starts_after_a_forecast_and_a_partial_result_hides_no_gap() {
    let project = Project::with_agent().with_sh();
    with_a_gap(&project);
    let ui = Ui::start(&project);
    ui.get("mutate?pack=skills/greeter").is(200).says("mutate-cost").never_says("<button");
    let cost = |fields: &str| ui.get(&format!("mutate-cost?pack=skills/greeter&{fields}")).is(200);
    cost("mode=no-judge&count=100").says("5 mutants: 6 trials to run").says("Mutate</button>");
    cost("mode=offline&count=100").says("1 mutant: 2 trials to run").says("leaves out 4 more mutants");
    cost("mode=full&count=100").says("no judge is selected").never_says("<button");
    cost("mode=no-judge&count=0").says("from 1 to 2000").never_says("<button");
    cost("mode=no-judge&count=1&max_spend=NaN").says("not an amount").never_says("<button");
    assert!(project.agent_calls().is_empty());

    let mutate = |mode: &str, count: &str, limit: &str| {
        let fields = [("pack", "skills/greeter"), ("mode", mode), ("count", count), ("max_spend", limit)];
        ui.finish(ui.post("mutate", &fields)).is(200)
    };
    mutate("no-judge", "100", "0").says("<h1>not scored</h1>").says("spending limit");
    assert!(project.agent_calls().is_empty());
    let whole = mutate("no-judge", "100", "");
    whole.says("<h1>gaps found</h1>").never_says("This result is partial");
    for (mode, count) in [("offline", "100"), ("no-judge", "1")] {
        mutate(mode, count, "").says("<h1>partly tried</h1>").says("This result is partial").says(whole.id());
        ui.get("mutants?pack=skills/greeter").says("<h1>gaps found</h1>").says("partly tried");
        ui.get("pack?pack=skills/greeter").says("of 5 mutants caught");
    }
    ui.get("mutants?pack=skills/greeter&id=absent").is(400).says("has no result");
}

/// A chat model that suggests a good case, one that tests nothing and one that must be refused.
fn writer() -> Judge {
    let case = |id: &str, prompt: &str| json!({"id": id, "kind": "typical", "prompt": prompt, "checks": [{"kind": "contains", "text": "ok"}]});
    let cases = [
        case("needs-skill", r#"test -e "$SKILLGATE_SKILL_DIR/SKILL.md" && load && say ok || say no"#),
        case("idle", "load; say ok # <b>bold</b>"),
        case("empty", ""),
    ];
    let message = json!({"content": json!({"cases": cases}).to_string()});
    Judge::new(move |_| Reply::new(200, json!({"choices": [{"message": message, "finish_reason": "stop"}]})))
}

fn written_by(project: Project, writer: &Judge) -> Project {
    project.judged_by(writer).with("SKILLGATE_JUDGE_PROVIDER", "chat").with("SKILLGATE_JUDGE_MODEL", "small")
}

#[test]
fn cases_are_suggested_after_a_forecast_and_only_the_ticked_ones_are_pinned() {
    let writer = writer();
    let project = written_by(Project::with_agent(), &writer);
    with_a_gap(&project);
    let (ui, file) = (Ui::start(&project), "skills/greeter/evals/cases.yaml");
    project.write(file, "cases:\n  - id: one\n    prompt: load; say hi\n    contains: [hi]\n");
    ui.get("suggest?pack=skills/greeter").is(200).says("suggest-cost").never_says("<button");
    let cost = |fields: &str| ui.get(&format!("suggest-cost?pack=skills/greeter&{fields}")).is(200);
    cost("count=3&writer=auto")
        .says("One request of about")
        .says("Suggest cases</button>")
        .never_says("trials");
    cost("count=3&prove=no-judge").says("At most 6 trials to run");
    cost("count=0").says("from 1 to 30").never_says("<button");
    cost("count=0&prove=no-judge").says("no model-written draft").never_says("<button");
    assert!(writer.requests().is_empty() && project.agent_calls().is_empty());

    let page =
        ui.finish(ui.post("suggest", &[("pack", "skills/greeter"), ("count", "3"), ("prove", "no-judge")]));
    page.says("2 drafts added; 1 refused; 1 of 2 worth pinning").says("so it tests nothing");
    page.says(r#"aria-label="Pin needs-skill" checked"#)
        .says(r#"aria-label="Pin idle">"#)
        .never_says("<b>bold");
    assert_eq!(writer.requests().len(), 1);
    let drafts = || project.read(file).matches("status: draft").count();
    ui.post("pin?pack=skills/greeter", &[]).is(400).says("no draft is selected");
    assert_eq!(drafts(), 2);
    ui.post("pin?pack=skills/greeter", &[("needs-skill", "on")]).says("Pinned 1 case");
    assert_eq!(drafts(), 1);
}

#[test]
#[ignore = "needs chromium and chromedriver on PATH"]
fn lists_are_searched_and_forecasts_come_before_their_buttons() {
    let writer = writer();
    let project = written_by(trends::with_story(), &writer);
    project.pack("releaser", scenarios::CASES).run("check skills/releaser --no-judge --model small");
    project.pack("plain", "cases:\n  - id: one\n    prompt: load; say hi\n    contains: [hi]\n");
    let (ui, browser) = (Ui::start(&project), Browser::start(&project));
    let open = |page: &str| browser.open(ui.link.join(page).unwrap().as_str());
    let reaches = |words: &str, name: &str| {
        browser.sees(words);
        browser.inspect(name);
    };
    open("trends");
    reaches("newly failing", "trends");

    open("compare?kind=runs&limit=2");
    browser.click("Show older runs");
    reaches("3 of 7", "choose-runs");
    // Enter must not send the form around the list.
    browser.search("absent\u{e007}");
    browser.sees("Nothing matches");
    // The two that were ticked are still there.
    browser.search("\u{e004}\u{e004}\u{e007}");
    browser.sees("Trials of");

    open("pack?pack=skills/releaser");
    browser.click("2 turns · mocks gh");
    browser.sees("Cannot run: lacking");
    reaches("exit code 3", "turns-and-mocks");

    open("run?id=latest");
    browser.click("Run again…");
    browser.sees("0 trials to run");
    browser.fill("fresh", " ");
    reaches("2 trials to run, 0 to reuse", "again");
    browser.click("Run again");
    browser.sees("Turns and mocks");

    open("mutate?pack=skills/plain");
    browser.fill("mode", "\u{e015}");
    reaches("4 mutants", "mutate");
    browser.click("Mutate");
    reaches("Gaps found", "mutants");
    browser.click("Suggest cases…");
    browser.fill("prove", "\u{e015}\u{e015}");
    reaches("At most 16 trials", "suggest");
    browser.click("Suggest cases");
    reaches("1 of 2 worth pinning", "suggestions");
    browser.click("Pin the selected drafts");
    browser.sees("Pinned 1 case");
}
