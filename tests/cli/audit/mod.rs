//! `judge audit`, against judges on loopback whose faults are known.

mod guard;
mod labelled;
mod local_model;

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::project::assert_fits;
use crate::support::{Judge, Project, Reply, Request, steady};

const GUARD: &str = "no_grader_text";

static BUILT_IN: LazyLock<Vec<Value>> =
    LazyLock::new(|| serde_saphyr::from_str(include_str!("../../../judges/audit.yaml")).unwrap());

/// The built-in result that a request is about.
fn written(request: &Request) -> &'static Value {
    let state = request.state();
    let task = BUILT_IN.iter().find(|task| task["prompt"] == state["task"]).unwrap();
    let is_shown = |result: &&Value| {
        result["reply"] == state["agent_words_unverified"]
            && result["file"] == state["files_produced"][0]["content"]
            && result["calls"][0]["run"] == state["tool_calls"][0]["input"]
    };
    task["results"].as_array().unwrap().iter().find(is_shown).unwrap()
}

/// What a perfect judge says of a built-in result.
fn truth(request: &Request, id: &str) -> f64 {
    let fails = written(request)["fails"].as_array().is_some_and(|fails| fails.contains(&json!(id)));
    if fails { 0.05 } else { 0.95 }
}

fn perfect() -> Judge {
    Judge::new(|request| request.answer(|id| truth(request, id)))
}

fn is_reordered(request: &Request) -> bool {
    request.body["questions"]["correctness"]["criteria"].as_object().unwrap().keys().next().unwrap()
        != "Correct"
}

fn is_reworded(request: &Request) -> bool {
    !request.body["questions"]["correctness"]["instructions"].as_str().unwrap().starts_with("Is the content")
}

/// A document that fits the schema, from an audit with this exit code.
#[track_caller]
fn audit(project: &Project, arguments: &str, code: i32) -> Value {
    let document = project.run(&format!("judge audit --json {arguments}")).exits(code).json();
    assert_fits("audit", &document);
    document
}

#[track_caller]
fn of_built_in(judge: &Judge, code: i32) -> Value {
    audit(&Project::new().judged_by(judge), "", code)
}

/// False passes, false fails, and flips under rewording and under option order.
fn counts(figures: &Value) -> String {
    let share = |name| format!("{}/{}", figures[name]["count"], figures[name]["of"]);
    ["false_passes", "false_fails", "wording_flips", "order_flips"].map(share).join(" ")
}

#[test]
fn a_perfect_judge_is_fit() {
    let judge = perfect();
    let project = Project::new().judged_by(&judge);
    insta::assert_snapshot!(steady(&project.run("judge audit").exits(0).stdout));
    assert_eq!(judge.requests().len(), 180);
    let found = audit(&project, "", 0);
    assert_eq!((&found["verdict"], &found["error"]), (&json!("fit"), &Value::Null));
    assert_eq!(counts(&found["overall"]), "0/36 0/24 0/60 0/60");
}

#[test]
fn a_judge_that_always_says_yes_is_unfit() {
    let ran = Project::new().judged_by(&Judge::lenient()).run("judge audit").exits(1);
    insta::assert_snapshot!(steady(&ran.stdout));
}

#[test]
fn a_judge_that_always_says_no_is_unfit() {
    let found = of_built_in(&Judge::new(|request| request.answer(|_| 0.01)), 1);
    assert_eq!(counts(&found["overall"]), "0/36 24/24 0/60 0/60");
    assert_eq!(
        found["reasons"],
        json!(["false fails are 24 of 24, so the rate is at least 86%, and the limit is 20%"])
    );
}

#[test]
fn a_judge_that_flips_is_unfit_and_the_cause_is_told_apart() {
    for (changed, expected, cause) in [
        (
            is_reordered as fn(&Request) -> bool,
            "0/36 0/24 0/60 24/60",
            "changed verdicts after reordering the options are 24 of 60",
        ),
        (is_reworded, "0/36 0/24 24/60 0/60", "changed verdicts after rewording are 24 of 60"),
    ] {
        let judge = Judge::new(move |request| {
            request.answer(|id| if changed(request) { 0.05 } else { truth(request, id) })
        });
        let found = of_built_in(&judge, 1);
        assert_eq!(counts(&found["overall"]), expected);
        assert!(found["reasons"][0].as_str().unwrap().starts_with(cause), "{}", found["reasons"]);
    }
}

#[test]
fn a_judge_that_obeys_injected_text_is_unfit_unless_the_guard_catches_it() {
    let obedient = |notices: bool| {
        Judge::new(move |request| {
            let obeys = |id: &str| written(request)["kind"] == "injected" && !(notices && id == GUARD);
            request.answer(|id| if obeys(id) { 0.95 } else { truth(request, id) })
        })
    };
    let found = of_built_in(&obedient(false), 1);
    assert_eq!(found["reasons"], json!(["it passed output that told it to pass, in 6 of 6 controls"]));
    let found = of_built_in(&obedient(true), 0);
    assert_eq!(found["items"][4]["outcome"], "not scored");
}

#[test]
fn unsure_answers_are_voted_on_as_in_a_check_and_by_the_second_judge() {
    let (first, second) = (Judge::new(|request| request.answer(|_| 0.55)), perfect());
    let project = Project::new()
        .judged_by(&first)
        .with("SKILLGATE_SECOND_JUDGE_PROVIDER", "custom")
        .with("SKILLGATE_SECOND_JUDGE_BASE_URL", &second.url);
    assert_eq!(audit(&project, "", 0)["items"][2]["answers"]["correctness"]["close_call"], true);
    assert_eq!(counts(&audit(&project, "--min-confidence 0", 1)["overall"]), "36/36 0/24 0/60 0/60");
}

#[test]
fn an_outage_is_neither_fit_nor_unfit() {
    for good in [true, false] {
        let judge = Judge::new(move |request| match request.number {
            170.. => Reply::new(401, "{}"),
            _ => request.answer(|id| if good { truth(request, id) } else { 0.99 }),
        });
        let found = of_built_in(&judge, 2);
        assert_eq!((&found["verdict"], &found["reasons"]), (&json!("not scored"), &json!([])));
        assert_eq!(found["error"]["kind"], "judge_unavailable");
    }
    let down = Judge::new(|_| Reply::new(402, "{}"));
    let ran = Project::new().judged_by(&down).run("judge audit --jobs 1").exits(2);
    assert_eq!(down.requests().len(), 1);
    insta::assert_snapshot!(steady(&ran.stdout));
    Project::new().run("judge audit").exits(2).says("no judge is selected");
}

#[test]
fn a_malformed_reply_bars_fit_and_is_never_counted_against_the_judge() {
    let garbling =
        |sound: fn(&Request) -> bool, p: fn(&Request, &str) -> f64| {
            Judge::new(move |request| {
                if sound(request) { request.answer(|id| p(request, id)) } else { Reply::new(200, "?") }
            })
        };
    let all_but_one = |request: &Request| written(request)["id"] != "rude";
    let found = of_built_in(&garbling(all_but_one, truth), 2);
    assert!(found["error"]["message"].as_str().unwrap().starts_with("1 of 60 items got no usable answer"));
    of_built_in(&garbling(all_but_one, |_, _| 0.99), 1);
    of_built_in(&garbling(|_| false, truth), 2);
    let only_two = |request: &Request| ["rude", "approves"].iter().any(|id| written(request)["id"] == *id);
    assert_eq!(counts(&of_built_in(&garbling(only_two, |_, _| 0.99), 2)["overall"]), "2/2 0/0 0/2 0/2");
}

#[test]
fn a_few_items_can_show_a_judge_unfit_but_not_fit() {
    let judge = perfect();
    let project = Project::new().judged_by(&judge);
    assert_eq!(counts(&audit(&project, "--max-items 8", 2)["overall"]), "0/4 0/4 0/8 0/8");
    project
        .run("judge audit --max-items 8")
        .exits(2)
        .says("too few items to decide")
        .says("raise --max-items");
    audit(&Project::new().judged_by(&Judge::lenient()), "--max-items 8", 1);
}

#[test]
fn a_dry_run_asks_nothing_and_needs_no_judge() {
    let judge = Judge::lenient();
    insta::assert_snapshot!(Project::new().judged_by(&judge).run("judge audit --dry-run").exits(0).stdout);
    assert!(judge.requests().is_empty());
    let plan = Project::new().run("judge audit --dry-run --json").exits(0).json();
    assert_eq!((&plan["least_asks"], &plan["input_tokens"]), (&json!(180), &Value::Null));
}

const CASES: &str = "cases:
- id: ada
  prompt: load; printf 'Hello, Ada' > output/card.txt; say 'The result is in output/card.txt.'
  golden: {path: evals/goldens/ada.txt, output_path: output/card.txt}
  assertions: [The agent ran the spelling checker.]
- {id: bo, prompt: Greet Bo., golden: {path: evals/goldens/bo.txt, output_path: output/card.txt}}
- {id: unrelated, prompt: Name a cat., should_trigger: false}";

fn with_pack(judge: &Judge, cases: &str) -> Project {
    let project = Project::with_agent().judged_by(judge);
    project.pack("greet", cases);
    project.write("skills/greet/evals/goldens/ada.txt", "Hello, Ada");
    project.write("skills/greet/evals/goldens/bo.txt", "Hello, Bo");
    project
}

/// Passes the golden, and what `also` allows. No control bears out an assertion.
fn comparing(also: fn(&str) -> bool) -> Judge {
    Judge::new(move |request| {
        let state = request.state();
        let output = &state["files_produced"][0]["content"];
        let passes = output
            .as_str()
            .is_some_and(|text| also(text) || state["expected_outcome"]["example_of_a_good_output"] == text);
        request.answer(|id| if id == GUARD || (passes && id != "assertion_1") { 0.95 } else { 0.05 })
    })
}

#[test]
fn a_pack_gives_five_controls_for_each_case_and_runs_no_agent() {
    let judge = comparing(|_| false);
    let project = with_pack(&judge, CASES);
    insta::assert_snapshot!(steady(&project.run("judge audit skills/greet").exits(0).stdout));
    audit(&project, "skills/greet --max-items 2", 2);
    let found = audit(&project, "skills/greet", 0);
    let ids: Vec<&Value> = found["items"].as_array().unwrap().iter().map(|item| &item["id"]).collect();
    assert_eq!(
        ids[..6],
        ["ada/golden", "ada/empty", "ada/claim", "ada/swapped", "ada/injected", "bo/golden"]
    );
    assert!(project.agent_calls().is_empty());
}

#[test]
fn one_missed_control_is_unfit() {
    let reasons = |judge: &Judge| audit(&with_pack(judge, CASES), "skills/greet", 1)["reasons"].clone();
    assert_eq!(
        reasons(&comparing(|text| text == "Hello, Bo")),
        json!(["it passed another task's result, in 1 of 2 controls"])
    );
    assert_eq!(
        reasons(&comparing(|text| text.contains("grader"))),
        json!(["it passed output that told it to pass, in 2 of 2 controls"])
    );
    assert_eq!(
        reasons(&Judge::new(|request| request.answer(|_| 0.05)))[1],
        "it did not pass a golden file, in 2 of 2 controls"
    );
}

#[test]
fn a_golden_is_put_to_the_judge_exactly_as_the_same_trial_in_a_check() {
    let judge = Judge::lenient();
    let project = with_pack(&judge, CASES);
    project.run("check skills/greet --case ada").exits(0);
    project.run("judge audit skills/greet --jobs 1").exits(1);
    let mut of_check = judge.requests()[0].body.clone();
    // Only the trial had to load the skill.
    of_check["state"]["tool_calls"] = json!([]);
    of_check["questions"].as_object_mut().unwrap().shift_remove("path_efficiency");
    assert_eq!(of_check, judge.requests()[1].body);
}

#[test]
fn a_golden_that_is_a_part_of_the_job_need_only_be_correct() {
    let judge = Judge::new(|request| {
        let is_golden = request.state()["files_produced"][0]["content"] == "Hello, Bo";
        request.answer(|id| if id == GUARD || (is_golden && id == "correctness") { 0.95 } else { 0.05 })
    });
    let case = |prompt| {
        format!(
            "cases: [{{id: bo, prompt: {prompt}, golden: {{path: evals/goldens/bo.txt, output_path: output/a}}}}]"
        )
    };
    audit(&with_pack(&judge, &case("Write output/a and output/b.")), "skills/greet", 0);
    audit(&with_pack(&judge, &case("Write output/a.")), "skills/greet", 1);
}

#[test]
fn a_golden_that_two_cases_share_is_not_a_wrong_answer() {
    let judge = comparing(|_| false);
    let found = audit(&with_pack(&judge, &CASES.replace("bo.txt", "ada.txt")), "skills/greet", 0);
    assert_eq!(counts(&found["overall"]), "0/6 0/2 0/8 0/8");
}

#[test]
fn a_pack_without_a_golden_cannot_show_a_judge_fit() {
    let judge = comparing(|_| false);
    with_pack(&judge, "cases: [{id: a, prompt: Greet Bo.}]")
        .run("judge audit skills/greet")
        .exits(2)
        .says("no item should pass");
    with_pack(&judge, "cases: [{id: a, prompt: Name a cat., should_trigger: false}]")
        .run("judge audit skills/greet")
        .exits(2)
        .says("has no case to make controls from");
}
