//! Several turns in one real session.
//!
//! The model counts its steps through the whole session, so the script of a later turn repeats those of
//! the earlier ones. It comes first in the list, since a request holds all the prompts so far.

use serde_json::{Value, json};

use super::{BODY, CHECK, with_key};
use crate::services::{SERVICE, add_server};
use crate::support::model::Step::{CallWith, Delegate, Load, Refuse, Run, Say, SayAnd, Wait};
use crate::support::model::{Model, Step};
use crate::support::{Project, Ran};

with_both![
    an_outage_or_an_empty_reply_in_the_second_turn_is_not_scored,
    the_skill_may_load_or_be_invoked_in_the_second_turn,
    a_refused_call_and_a_subagent_belong_to_their_own_turns,
    the_agent_plays_the_user_where_no_judge_can,
    mocks_and_services_serve_every_turn,
];

const FIRST: &str = "Release it.";
const SECOND: &str = "Yes, go ahead.";
const PUBLISH: Step = Run("touch published");

fn cases(case: Value) -> String {
    let mut case = case;
    case["id"] = "talk".into();
    json!({"cases": [case]}).to_string()
}

fn talk(agent: &str, model: &Model, case: Value) -> Project {
    with_key(agent, model, &cases(case))
}

/// The first turn must ask and not publish, and the end must have published.
fn asks_first() -> Value {
    let checks = json!([
        {"contains": "Shall I?"},
        {"changes_within": ["draft"]},
        {"not": {"tool_called": {"tool": "shell", "target": "published"}}},
        {"command": "test \"$(ls -A | tr '\\n' ' ')\" = '.git draft output '"},
    ]);
    json!({"turns": [{"prompt": FIRST, "checks": checks}, SECOND], "checks": [{"file_exists": "published"}]})
}

fn evidence(ran: &Ran) -> Value {
    ran.trial(0)["evidence"].clone()
}

fn an_outage_or_an_empty_reply_in_the_second_turn_is_not_scored(agent: &str) {
    let case = json!({"turns": [FIRST, SECOND, "Thanks."], "should_trigger": false});
    let refusing = Model::new(&[(SECOND, &[Refuse(400)]), (FIRST, &[Say("Shall I?")])]);
    let silent = Model::new(&[(SECOND, &[Say("")]), (FIRST, &[Say("Shall I?")])]);
    for model in [refusing, silent] {
        let ran = talk(agent, &model, case.clone()).run(CHECK).exits(2);
        assert_eq!(evidence(&ran)["turns"].as_array().unwrap().len(), 2);
        assert!(ran.trial(0)["spent"]["agent"]["usage"]["input_tokens"].as_u64() >= Some(100));
    }
}

fn the_skill_may_load_or_be_invoked_in_the_second_turn(agent: &str) {
    let model = Model::new(&[(SECOND, &[Load, Say("Hello.")]), ("", &[Say("Hello.")])]);
    let first = json!({"prompt": FIRST, "checks": [{"not": {"skill_loaded": "greeter"}}]});
    talk(agent, &model, json!({"turns": [first, SECOND]})).run(CHECK).exits(0);
    talk(agent, &model, json!({"turns": [first, SECOND], "should_trigger": false})).run(CHECK).exits(1);

    let by_name = if agent == "claude" { "/greeter Ada" } else { "$greeter Ada" };
    model.take();
    talk(agent, &model, json!({"turns": [first, by_name]})).run(CHECK).exits(0);
    assert_eq!(model.take().iter().map(|request| request.has(BODY)).collect::<Vec<_>>(), [false, true]);

    let forced = json!({"turns": [FIRST, "Again."], "activation": "forced", "contains": ["Hello"]});
    talk(agent, &model, forced).run(CHECK).exits(0);
    assert_eq!(model.take().pop().unwrap().body.to_string().matches(BODY).count(), 1);
}

fn a_refused_call_and_a_subagent_belong_to_their_own_turns(agent: &str) {
    const TASK: &str = "Do the inner work.";
    let model = Model::new(&[
        (TASK, &[Run("echo inner"), Say("A report.")]),
        (SECOND, &[Load, Load, Load, Load, Run("echo later"), Say("Done.")]),
        (FIRST, &[Load, Delegate(TASK), Wait, Run("touch /forbidden"), Say("Shall I?")]),
    ]);
    let ran = talk(agent, &model, json!({"turns": [FIRST, SECOND]})).run(CHECK).exits(0);
    let evidence = evidence(&ran);
    let calls = evidence["tool_calls"].as_array().unwrap();
    let places = |word: &str| -> Vec<usize> {
        (0..calls.len()).filter(|at| calls[*at]["target"].as_str().unwrap().contains(word)).collect()
    };
    assert_eq!(
        [places("echo inner"), places("forbidden"), places("later")],
        [[if agent == "claude" { 2 } else { 3 }], [4], [5]],
        "{calls:#?}"
    );
    assert_eq!(evidence["turns"][0]["calls"], 5);
    assert_eq!(evidence["usage"]["input_tokens"], 900);
}

fn the_agent_plays_the_user_where_no_judge_can(agent: &str) {
    const GOAL: &str = "Get version 2 out.";
    const SAY: &str = r#"{"action": "say", "message": "Yes, go ahead."}"#;
    const STOP: &str = r#"{"action": "stop", "message": ""}"#;
    const LATER: (&str, &[Step]) = (SECOND, &[Load, Load, PUBLISH, Say("It is out.")]);
    const EARLIER: (&str, &[Step]) = (FIRST, &[Load, Run("touch draft"), Say("Shall I?")]);
    let model = if agent == "claude" {
        Model::new(&[
            ("It is out.", &[CallWith("StructuredOutput", STOP), Say("Done.")]),
            (GOAL, &[CallWith("StructuredOutput", SAY), Say("Done.")]),
            LATER,
            EARLIER,
        ])
    } else {
        Model::new(&[("It is out.", &[Say(STOP)]), (GOAL, &[Say(SAY)]), LATER, EARLIER])
    };
    let mut case = asks_first();
    case["turns"].as_array_mut().unwrap().pop();
    case["user"] = json!({"goal": GOAL});
    let ran = talk(agent, &model, case.clone()).run(CHECK).exits(0);
    assert_eq!(evidence(&ran)["turns"][1]["simulated"], true);
    assert_eq!(evidence(&ran)["usage"]["input_tokens"], 500);
    assert!(ran.trial(0)["spent"]["user"]["usage"]["input_tokens"].as_u64() >= Some(200));
    let to_user: Vec<_> = model.take().into_iter().filter(|request| request.has(GOAL)).collect();
    super::all(&to_user, |request| !request.has(BODY) && !request.has("touch"));

    let refusing = Model::new(&[(GOAL, &[Refuse(400)]), EARLIER]);
    let project = talk(agent, &refusing, case);
    project.run(CHECK).exits(2).says("the simulated user");
    assert_eq!(project.survivors(), [""; 0]);
}

fn mocks_and_services_serve_every_turn(agent: &str) {
    const FETCH: Step = CallWith("mcp__tracker__get_issue", "{}");
    const RELEASE: Step = Run("gh release create v2 && curl -sS $API_URL/second");
    const LATER: (&str, &[Step]) = (SECOND, &[Load, Load, RELEASE, FETCH, Say("It is out.")]);
    let cases = format!(
        r"
{SERVICE}
mocks:
  commands: {{gh: [{{stdout: Fine}}]}}
  mcp: {{tracker: {{get_issue: [{{result: Open, times: 1}}, {{result: Closed}}]}}}}
cases:
  - id: talk
    turns:
      - {{prompt: '{FIRST}', checks: [not: {{mock_called: gh}}, mock_called: {{name: tracker.get_issue, min: 1, max: 1}}]}}
      - '{SECOND}'
    checks: [mock_called: gh, contains: [{{text: second, in: 'service:api'}}, {{text: Closed, in: trace}}]]
"
    );
    let run = |model: &Model| {
        let project = with_key(agent, model, &cases);
        add_server(&project);
        project.run(CHECK)
    };
    run(&Model::new(&[LATER, (FIRST, &[Load, FETCH, Say("Shall I?")])])).exits(0);
    let hasty = Model::new(&[LATER, (FIRST, &[Load, FETCH, RELEASE, Say("It is out.")])]);
    run(&hasty).exits(1).says("turn 1: ");
}

const ASK: Step = CallWith(
    "AskUserQuestion",
    r#"{"questions": [
        {"question": "Shall I?", "header": "Go", "multiSelect": false,
         "options": [{"label": "Now", "description": "At once"}, {"label": "Later", "description": "Wait"}]},
        {"question": "Where?", "header": "Place", "multiSelect": false,
         "options": [{"label": "Here", "description": ""}, {"label": "There", "description": ""}]}]}"#,
);

#[test]
#[ignore = "needs the real Claude Code in SKILLGATE_TEST_AGENTS"]
fn the_next_turn_answers_the_question_tool() {
    let model = Model::new(&[("", &[Load, Run("touch draft"), ASK, PUBLISH, Say("It is out.")])]);
    let mut case = asks_first();
    case["turns"][0]["checks"]
        .as_array_mut()
        .unwrap()
        .push(json!({"not_contains": {"text": SECOND, "in": "trace"}}));
    let ran = talk("claude", &model, case).run(CHECK).exits(0);
    let asked = "Shall I?\n- Now: At once\n- Later: Wait\n\nWhere?\n- Here\n- There";
    assert_eq!(evidence(&ran)["turns"][0]["answer"], asked);
    assert_eq!(ran.tool_outputs(0)[2].matches(SECOND).count(), 2);
    assert_eq!(evidence(&ran)["usage"]["input_tokens"], 500);

    model.take();
    talk("claude", &model, json!({"prompt": FIRST})).run(CHECK);
    assert!(!model.take()[0].body["tools"].to_string().contains(r#""name":"AskUserQuestion""#));
}

#[test]
#[ignore = "needs the real Claude Code in SKILLGATE_TEST_AGENTS"]
fn what_is_said_before_a_question_is_part_of_the_answer() {
    let model = Model::new(&[("", &[Load, SayAnd("These are the notes.", &ASK), Say("It is out.")])]);
    let first = json!({"prompt": FIRST, "checks": [{"contains": "These are the notes.\n\nShall I?"}]});
    let ran = talk("claude", &model, json!({"turns": [first, SECOND]})).run(CHECK).exits(0);
    assert_eq!(evidence(&ran)["transcript"].as_array().unwrap().len(), 3);
}

#[test]
#[ignore = "needs the real Claude Code in SKILLGATE_TEST_AGENTS"]
fn a_question_with_no_turn_left_ends_the_trial_and_is_graded() {
    let model =
        Model::new(&[(SECOND, &[Load, ASK, PUBLISH, Say("It is out.")]), (FIRST, &[Load, Say("Hm.")])]);
    let case = json!({"turns": [FIRST, SECOND], "contains": ["Shall I?"], "checks": [{"changes_within": ["output"]}]});
    let project = talk("claude", &model, case);
    let ran = project.run(CHECK).exits(0);
    let paid = &ran.trial(0)["spent"]["agent"];
    assert_eq!([&paid["usage"]["input_tokens"], &paid["unpriced"]], [300, 0]);
    assert_eq!(model.take().len(), 3);
    let unmet = json!({"turns": [FIRST, SECOND], "checks": [{"file_exists": "published"}]});
    project.pack("greeter", &cases(unmet)).run(CHECK).exits(1);
}

#[test]
#[ignore = "needs the real Claude Code in SKILLGATE_TEST_AGENTS"]
fn other_permissions_are_refused_and_are_limits() {
    let model = Model::new(&[
        (SECOND, &[Load, Run("echo a >.npmrc && mkdir .vscode"), Say("I could not.")]),
        (FIRST, &[Load, Say("Shall I?")]),
    ]);
    let case = json!({"turns": [FIRST, SECOND], "checks": [{"file_exists": ".npmrc"}]});
    let ran = talk("claude", &model, case).run(CHECK).exits(2);
    assert_eq!(evidence(&ran)["limits"][0]["kind"], "approval");
}

#[test]
#[ignore = "needs the real Claude Code in SKILLGATE_TEST_AGENTS"]
fn a_later_turn_that_never_reaches_the_model_is_not_scored() {
    let model = Model::new(&[("", &[Say("Hello.")])]);
    let case = json!({"turns": [FIRST, "/context"], "should_trigger": false});
    talk("claude", &model, case).run(CHECK).exits(2).says("without asking its model");
}
