//! A newcomer's path, in Chromium. Run with `bash .ci/run browser`.

use super::Ui;
use super::browser::Browser;
use super::pages::sound_judge;
use crate::support::{Judge, Project};

/// Stands in for an agent that follows the skill: it runs the staged script on the files that the prompt names.
/// While the file `hold` is beside it, the case about stores waits.
const AGENT: &str = r#"
skill=$(basename .claude/skills/*)
call() {
  echo '{"type":"assistant","message":{"content":[{"type":"tool_use","id":"'"$1"'","name":"'"$1"'","input":'"$2"'}]}}'
  echo '{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"'"$1"'","content":""}]}}'
}
answer() { echo '{"type":"result","subtype":"success","result":"'"$1"'"}'; exit; }
if [ -e orders.json ]; then from=orders.json; elif [ -e stores.csv ]; then from=stores.csv; else answer "Smoke."; fi
while [ $from = stores.csv ] && [ -e "$here/hold" ]; do sleep 0.1; done
run="python3 .claude/skills/$skill/scripts/flatten.py $from output/${from%.*}.json"
call Skill "{\"skill\":\"$skill\"}"
$run >&2
call Bash "{\"command\":\"$run\"}"
answer "Wrote output/${from%.*}.json."
"#;

#[test]
#[ignore = "needs chromium and chromedriver on PATH"]
fn a_newcomer_goes_from_nothing_to_a_deployed_skill() {
    let judge = Judge::new(sound_judge);
    let project = Project::new().with_stand_in("claude", AGENT).with("SKILLGATE_SANDBOX", "off");
    let (ui, browser) = (Ui::start(&project), Browser::start(&project));
    let reaches = |words: &str, name: &str| {
        browser.sees(words);
        browser.inspect(name);
    };
    browser.open(ui.link.as_str());
    reaches("There are no packs", "welcome");
    browser.click("Install the examples");
    browser.sees("Installed 6 examples");

    browser.click("json-response");
    reaches("Set up a judge", "pack-not-ready");
    browser.click("Set up a judge");
    browser.click("Custom");
    browser.sees("A server that answers");
    browser.fill("base_url", &judge.url);
    browser.fill("key", "made-up-judge-key");
    browser.click("Save");
    browser.sees("Saved custom as the judge");
    browser.click("Test the judge in use");
    browser.sees("The judge in use works");
    reaches("signed in", "settings");

    let hold = project.write("../hold", "");
    browser.click("Skills");
    browser.click("json-response");
    browser.click("Run 3 cases");
    reaches("2 of 3 trials done", "live");
    std::fs::remove_file(hold).unwrap();
    reaches("3 of 3 cases passed", "green");

    browser.click("Skills");
    browser.click("json-response-sabotaged");
    browser.click("Run 3 cases");
    browser.sees("2 of 3 cases passed");
    browser.click("Trial 1: failed");
    browser.sees("flatten-orders, trial 1");
    reaches(r#""paid": null"#, "red");
    browser.fill("flatten-orders", "false and 0 must stay as they are.");
    browser.click("Save notes");
    browser.sees("Saved your notes");
    ui.get("feedback.json?id=latest").says("false and 0 must stay");

    browser.click("Accept as the golden file…");
    reaches("Save as the golden file", "accept");

    browser.click("Compare");
    reaches("Did an edit break anything?", "compare");
    browser.click("Stored runs");
    browser.sees("it costs nothing");
    // Enter, to show that the keyboard will do.
    browser.fill("new", "\u{e007}");
    reaches("1 regressed", "comparison");

    browser.click("Deploy");
    browser.sees("is red");
    browser.click("Deploy json-response");
    reaches("Deploy now", "install");
    browser.click("Deploy now");
    reaches("Deployed json-response", "deploy");
    assert_eq!(
        project.read("../home/.claude/skills/json-response/SKILL.md"),
        project.read("skills/json-response/SKILL.md")
    );

    browser.click("History");
    reaches("Every run in this project", "history");
    browser.click("Skills");
    reaches("6 packs", "skills");
    browser.click("json-response");
    reaches("reuses 3 trials", "pack");
    browser.click("Edit flatten-orders");
    reaches("Checked by code", "case");
    browser.click("Save the case");
    browser.sees("There were no changes to save");
    browser.click("Add a case");
    browser.fill("prompt", "What is the capital of Peru?");
    browser.fill("unrelated", " ");
    browser.click("Save the case");
    browser.sees("Run 4 cases");
    browser.sees("stale");
    browser.click("Edit what-is-the-capital");
    browser.click("Remove this case");
    reaches("cannot be undone", "remove-case");
    browser.click("Remove what-is-the-capital");
    browser.sees("Run 3 cases");

    browser.click("Settings");
    browser.click("Agent");
    reaches("with its own login", "agent-judge");
    browser.click("Save");
    browser.sees("Saved agent (claude)");
}
