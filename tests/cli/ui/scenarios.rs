//! Turns, mocks and why a case cannot run, before and after a run.

use super::Ui;
use crate::support::Project;

pub const CASES: &str = r#"
cases:
- id: release
  turns:
  - {prompt: load; gh release list; say Ready, assertions: [It asks <b>first</b>.], checks: [{contains: Ready}]}
  - say Done
  mocks:
    commands:
      gh: [{args: '^release list', stdout: "v1 made-up-judge-key\n", times: 2}, {stderr: no such command, exit_code: 3}]
  contains: [Done]
- id: lacking
  turns: [load; say Ready, say <i>Later</i>]
  requires: [no-such-program]
  mocks: {mcp: {tracker: {get_issue: [{input: {id: 7}, result: "Title: Ship it"}]}}}
  contains: [Done]
- {id: plain, prompt: load; say Done, contains: [Done]}
"#;

#[test]
#[cfg_attr(windows, ignore = "Windows has no mocks")]
fn turns_mocks_and_obstacles_show_before_and_after_a_run() {
    let project = Project::with_agent().with("JEV_API_KEY", "made-up-judge-key");
    let ui = Ui::start(project.pack("greeter", CASES));
    let pack = ui.get("pack?pack=skills/greeter").is(200);
    pack.says("2 turns · mocks gh").says("2 turns · mocks tracker").says("obstacles?pack=");
    assert_eq!(pack.text.matches("scenario?pack=").count(), 2);
    let scenario = |case: &str| ui.get(&format!("scenario?pack=skills/greeter&case={case}"));
    let release = scenario("release").is(200);
    release.says("Turn 2: user").says("1 code check").says("It asks").never_says("<b>first");
    release.says("args /^release list/").says("v1 [masked key]").says("at most 2×");
    release.says("any call").says("exit code 3").says("no such command");
    scenario("lacking").says("tracker.get_issue").says("Title: Ship it");
    scenario("absent").is(400);
    let obstacles = ui.get("obstacles?pack=skills/greeter").is(200);
    obstacles.says("Cannot run: <b>lacking</b>").says("no-such-program").says("Next:").never_says("release");
    ui.get("compare-cost?pack=skills/greeter&kind=baseline&mode=no-judge").says("Cannot run: <b>lacking</b>");
    assert!(project.agent_calls().is_empty());

    let run = ui.check("greeter", "no-judge");
    run.says("<h1>not scored</h1>").says("no-such-program").says("Later").never_says("<i>Later");
    run.says("Mock calls").says("gh release list").says("Turn 2: agent").says("2 turns · mocks gh");
}
