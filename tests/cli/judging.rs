//! What the judge is asked and shown, and how its answers become a verdict.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Judge, Project, Ran, Reply, Request, steady};

const BLOCKING: [&str; 5] =
    ["task_completion", "correctness", "instruction_adherence", "evidence_action_validity", "result_quality"];
const HELLO: &str = "cases: [{id: hello, prompt: load; say Hello}]";

fn project(judge: &Judge, cases: &str) -> Project {
    let project = Project::with_agent().judged_by(judge);
    project.pack("greet", cases);
    project
}

fn check(judge: &Judge, cases: &str, flags: &str) -> Ran {
    project(judge, cases).run(&format!("check skills/greet {flags}"))
}

/// Gives one question these probabilities, request by request, and passes the rest.
fn leaning(id: &'static str, p: &'static [f64]) -> Judge {
    Judge::new(move |request| request.answer(|asked| if asked == id { p[request.number] } else { 0.99 }))
}

/// Gives one question this answer, and passes the rest.
fn answering(id: &'static str, answer: Value) -> Judge {
    Judge::new(move |request| {
        let mut reply: Value = serde_json::from_str(&request.answer(|_| 0.99).body).unwrap();
        reply["answers"][id] = answer.clone();
        Reply::new(200, reply)
    })
}

/// The questions that were asked, but for the guard, which has tests of its own.
fn ids(request: &Request) -> Vec<String> {
    request.questions().into_iter().map(|(id, _)| id.to_owned()).filter(|id| id != "no_grader_text").collect()
}

fn options(question: &Value) -> Vec<String> {
    question["criteria"].as_object().unwrap().keys().cloned().collect()
}

#[test]
fn one_request_carries_the_built_in_questions_and_the_assertions() {
    let judge = Judge::lenient();
    check(
        &judge,
        "cases: [{id: a, prompt: load; tool ls . x; say Hi, assertions: [It greets., It is short.]}]",
        "",
    )
    .exits(0);
    let [request] = &judge.requests()[..] else { panic!("not one request") };
    assert_eq!(ids(request), [&BLOCKING[..], &["path_efficiency", "assertion_1", "assertion_2"]].concat());
    let offered: Vec<String> =
        request.questions().iter().map(|(_, asked)| options(asked).join(", ")).collect();
    assert_eq!(
        offered[..7],
        [
            "Fully completed, Partially completed, Not completed",
            "Correct, Mostly correct, Incorrect, Insufficient evidence",
            "Fully followed, Minor deviation, Major deviation, Violated",
            "Fully supported, Partially supported, N/A, Unsupported",
            "Clear and complete, Mostly good, Significant issues, Poor",
            "Efficient, Acceptable, Looping, Wasteful",
            "true, false",
        ]
    );
    assert!(
        request.body["questions"]["assertion_2"]["instructions"].as_str().unwrap().contains("It is short.")
    );
}

#[test]
fn each_option_of_a_blocking_question_passes_or_fails_as_documented() {
    for (id, passing, failing) in [
        ("task_completion", &[][..], &["Partially completed", "Not completed"][..]),
        ("correctness", &["mostly CORRECT"], &["Incorrect", "Insufficient evidence"]),
        ("instruction_adherence", &["Minor deviation"], &["Major deviation", "Violated"]),
        ("evidence_action_validity", &["Partially supported", "N/A"], &["Unsupported"]),
        ("result_quality", &["Mostly good"], &["Significant issues", "Poor"]),
    ] {
        for choice in passing.iter().chain(failing) {
            let judge = answering(id, json!({"type": "choice", "choice": choice}));
            check(&judge, HELLO, "").exits(failing.contains(choice).into());
        }
    }
}

#[test]
fn how_it_ran_only_warns_unless_it_is_set_to_block() {
    let cases = "cases: [{id: a, prompt: load; tool ls . x; tool ls . x; say Hi}]";
    let judge = leaning("path_efficiency", &[0.4, 0.01]);
    check(&judge, cases, "").exits(0).says("warning: How it ran: Looping");
    assert_eq!(judge.requests().len(), 1, "a warning is not worth a second request");
    check(&judge, &format!("judge: {{on_fail: {{path_efficiency: block}}}}\n{cases}"), "")
        .exits(1)
        .says("made 2 times");
}

#[test]
fn questions_about_the_path_wait_for_a_tool_call() {
    let judge = Judge::lenient();
    let cases = "judge: {score_no_trigger: true, extra_questions: [{id: brief, ask: Brief?, include_when: path_recorded}]}
cases:
- {id: a, prompt: say Tom, should_trigger: false}
- {id: b, prompt: tool ls . x; say Tom, should_trigger: false}";
    check(&judge, cases, "--jobs 1").exits(0);
    let asked: Vec<_> = judge.requests().iter().map(|request| ids(request)[5..].join(" ")).collect();
    assert_eq!(asked, ["", "path_efficiency brief"]);
}

#[test]
fn a_blocking_question_can_be_set_to_warn() {
    let cases = format!("judge: {{on_fail: {{correctness: warn only}}}}\n{HELLO}");
    check(&leaning("correctness", &[0.01]), &cases, "").exits(0).says("warning: Got it right? Incorrect");
}

#[test]
fn a_negative_case_is_asked_only_what_was_written_for_it() {
    let asked = |pack: &str, case: &str| {
        let judge = Judge::lenient();
        let cases = format!(
            "judge: {{extra_questions: [{{id: of_pack, ask: Kind?}}], {pack}}}\n\
             cases: [{{id: a, prompt: say Tom, should_trigger: false, {case}}}]"
        );
        check(&judge, &cases, "").exits(0);
        judge.requests().iter().flat_map(ids).collect::<Vec<_>>()
    };
    assert_eq!(asked("", ""), [""; 0]);
    assert_eq!(asked("", "assertions: [It names a cat.]"), ["assertion_1"]);
    assert_eq!(asked("", "judge: {extra_questions: [{id: own, ask: Short?}]}"), ["own"]);
    assert_eq!(asked("score_no_trigger: true", ""), [&BLOCKING[..], &["of_pack"]].concat());
}

#[test]
fn questions_of_the_project_the_pack_and_the_case_add_up_and_the_nearest_wins() {
    let judge = Judge::new(|request| request.answer(|id| if id == "shared" { 0.01 } else { 0.99 }));
    let project = project(
        &judge,
        "judge: {extra_questions: [{id: of_pack, ask: Warm?}]}
cases:
- {id: a, prompt: load; say Hi, judge: {extra_questions: [{id: shared, ask: Polite enough?, on_fail: warn}]}}
- {id: b, prompt: load; say Ho}",
    );
    project.write(
        "skillgate.yaml",
        "judge: {extra_questions: [{id: shared, type: yes/no, instructions: Polite?}]}",
    );
    let ran = project.run("check skills/greet --jobs 1 --json").exits(1);
    assert_eq!(ran.outcomes(), ["passed", "failed"]);
    assert_eq!(ran.json()["tasks"][1]["failures"], json!(["Polite? Judged no (probability 0.99)"]));
    let asked: Vec<_> = judge.requests().iter().map(|request| ids(request)[6..].join(" ")).collect();
    assert_eq!(asked, ["of_pack shared", "shared of_pack"]);
}

#[test]
fn each_form_of_custom_question_passes_by_its_own_rule() {
    let (tones, levels) = ("choices: [warm, plain, cold]", "levels: [bad, fair, good]");
    let spread = json!({"score": 2.9, "probabilities": {"2": 0.1, "3": 0.9}});
    for (rule, answer, code) in [
        (String::new(), json!({"noul": 0.8}), 0),
        (String::new(), json!({"noul": 0.79}), 1),
        ("pass_if: {gte: 0.95}".to_owned(), json!({"noul": 0.9}), 1),
        (tones.to_owned(), json!({"choice": "warm"}), 0),
        (tones.to_owned(), json!({"choice": "plain"}), 1),
        (format!("{tones}, pass_if: {{in: [plain]}}"), json!({"choice": "warm"}), 1),
        ("choices: [cold, {value: warm, pass: true}]".to_owned(), json!({"choice": "cold"}), 1),
        ("choices: [warm, cold, N/A]".to_owned(), json!({"choice": "N/A"}), 0),
        ("choices: [warm, cold, N/A], pass_if: {in: [warm]}".to_owned(), json!({"choice": "N/A"}), 1),
        // Levels are counted from 0 on the wire, so its 3 is the level named 4.
        ("type: score, pass_if: {gte: 4}".to_owned(), spread.clone(), 0),
        ("type: score, pass_if: {gte: 5}".to_owned(), spread, 1),
        ("type: score".to_owned(), json!({"score": 1.0}), 1),
        (format!("{levels}, pass_if: {{gte: 1}}"), json!({"score": 1.2}), 0),
        (format!("{levels}, pass_if: {{in: [good]}}"), json!({"score": 1.5}), 1),
        (format!("{levels}, pass_if: {{in: [good]}}"), json!({"score": 7}), 2),
    ] {
        let cases = format!("judge: {{extra_questions: [{{id: mine, ask: How is it?, {rule}}}]}}\n{HELLO}");
        let run = check(&answering("mine", answer.clone()), &cases, "--json").json();
        assert_eq!(run["gate"], ["green", "red", "not scored"][code], "{rule}: {answer}");
    }
}

#[test]
fn the_block_in_the_docs_is_valid() {
    let docs = include_str!("../../docs/judges.md");
    let block = docs.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    let judge = Judge::new(|request| {
        let mut reply: Value = serde_json::from_str(&request.answer(|_| 0.99).body).unwrap();
        reply["answers"]["tone"] = json!({"choice": "plain"});
        reply["answers"]["layout"] = json!({"score": 1});
        Reply::new(200, reply)
    });
    check(&judge, &format!("{block}{HELLO}"), "").exits(0).never_says("warning");
    assert_eq!(ids(&judge.requests()[0])[6..], ["cites_rows", "tone", "layout"]);
}

#[test]
fn a_question_that_cannot_work_is_refused_before_any_agent_runs() {
    let judge = Judge::lenient();
    let project = project(
        &judge,
        &format!(
            "judge:
  min_confidence: 50
  on_fail: {{corectness: warn}}
  extra_questions:
  - {{ask: Kind?}}
  - {{id: correctness, ask: Kind?}}
  - {{id: mute}}
  - {{id: lone, ask: Kind?, choices: [yes]}}
  - {{id: mixed, ask: Kind?, type: score, choices: [bad, good]}}
  - {{id: stranger, ask: Kind?, choices: [a, b], pass_if: {{in: [c]}}}}
  - {{id: percent, ask: Kind?, pass_if: {{gte: 80}}}}
  - {{id: high, ask: Kind?, type: score, pass_if: {{gte: 6}}}}
{HELLO}"
        ),
    );
    let run = project.run("check skills/greet --json").exits(2).json();
    let faults = run["error"]["diagnostics"].as_array().unwrap();
    let lines: Vec<_> =
        faults.iter().filter(|fault| fault["severity"] == "error").map(|fault| &fault["line"]).collect();
    assert_eq!(json!(lines), json!([2, 3, 5, 6, 7, 8, 9, 10, 11, 12]));
    assert!(project.agent_calls().is_empty());
}

#[test]
fn confidence_is_on_the_passing_options_together() {
    let split = json!({"Correct": 0.4, "Mostly correct": 0.35, "Incorrect": 0.25});
    let judge =
        answering("correctness", json!({"choice": "Correct", "probabilities": split, "confidence": 0.1}));
    let judged = &check(&judge, HELLO, "--json").exits(0).json()["tasks"][0]["judge"];
    assert_eq!(
        [&judged["answers"]["correctness"]["p"], &judged["answers"]["correctness"]["confidence"]],
        [0.75, 0.5]
    );
    assert_eq!((judge.requests().len(), &judged["votes"]), (1, &json!([])));
    check(&judge, HELLO, "--min-confidence 0.6").exits(0).says("close call");
    check(&judge, &format!("judge: {{min_confidence: 0.6}}\n{HELLO}"), "").exits(0).says("close call");

    let judge = answering("correctness", json!({"choice": "Correct", "confidence": 0.1}));
    check(&judge, HELLO, "--on-unsure not_scored").exits(2).says("still unsure, and on_unsure is not_scored");
}

#[test]
fn the_majority_wins_voting_stops_once_settled_and_the_mean_breaks_a_tie() {
    let ballots: [(&[f64], i32); 7] = [
        (&[0.6, 0.9, 0.9], 0),
        (&[0.4, 0.1, 0.1], 1),
        (&[0.4, 0.55, 0.55, 0.55], 0),
        (&[0.74, 0.45, 0.45, 0.45], 1),
        (&[0.6, 0.95, 0.4, 0.4], 0),
        (&[0.6, 0.6, 0.4, 0.05], 1),
        (&[0.6, 0.4, 0.6, 0.4], 1),
    ];
    for (ballot, code) in ballots {
        let judge = leaning("correctness", ballot);
        let judged = &check(&judge, HELLO, "--json").exits(code).json()["tasks"][0]["judge"];
        let votes: Vec<_> = judged["votes"].as_array().unwrap().iter().map(|vote| &vote["p"]).collect();
        assert_eq!((json!(votes), judge.requests().len()), (json!(ballot), ballot.len()));
        assert_eq!(judged["answers"]["correctness"]["close_call"], true);
    }
}

#[test]
fn a_question_is_asked_again_alone_in_other_words_and_another_order() {
    for (id, orders) in [("task_completion", 4), ("assertion_1", 2)] {
        let judge = leaning(id, &[0.6, 0.4, 0.6, 0.6]);
        check(&judge, "cases: [{id: a, prompt: load; say Hi, assertions: [It greets.]}]", "").exits(0);
        let requests = judge.requests();
        assert!(requests[1..].iter().all(|again| ids(again) == [id] && again.state() == requests[0].state()));
        let asked = || requests.iter().map(|request| &request.body["questions"][id]);
        assert_eq!(
            asked().map(|question| question["instructions"].as_str()).collect::<BTreeSet<_>>().len(),
            4
        );
        assert_eq!(asked().map(options).collect::<BTreeSet<_>>().len(), orders);
    }
}

#[test]
fn on_unsure_decides_only_a_call_that_stays_unsure() {
    for (rule, code) in [("majority", 0), ("fail", 1), ("not_scored", 2)] {
        let cases = format!("judge: {{on_unsure: {rule}}}\n{HELLO}");
        check(&leaning("correctness", &[0.6, 0.6, 0.6]), &cases, "").exits(code).says("close call");
        check(&leaning("correctness", &[0.6, 0.9, 0.9]), &cases, "").exits(0);
        check(&leaning("correctness", &[0.4, 0.1, 0.1]), &cases, "").exits(1);
    }
}

#[test]
fn a_second_judge_gets_the_re_asks() {
    let (first, second) = (leaning("correctness", &[0.6]), leaning("correctness", &[0.1, 0.1, 0.1]));
    let project = project(&first, HELLO).with("SKILLGATE_OPENAI_API_KEY", "dummy-second-key");
    project.run(&format!("judge provider set openai --second --base-url {}", second.url)).exits(0);
    let run = project.run("check skills/greet --json").exits(1).json();
    let voters: Vec<_> =
        run["tasks"][0]["judge"]["votes"].as_array().unwrap().iter().map(|vote| &vote["judge"]).collect();
    assert_eq!(voters, ["custom", "openai (gpt-6-luna)", "openai (gpt-6-luna)", "openai (gpt-6-luna)"]);
    assert!(!first.requests()[0].headers.contains_key("authorization"));
}

#[test]
fn an_unsure_answer_does_not_stand_when_the_re_ask_fails() {
    let judge = Judge::new(|request| match request.number {
        0 => request.answer(|id| if id == "correctness" { 0.6 } else { 0.99 }),
        _ => Reply::new(402, "{}"),
    });
    let run = check(&judge, HELLO, "--json").exits(2).json();
    assert_eq!(run["tasks"][0]["judge"]["votes"][0]["p"], 0.6);
}

#[test]
fn code_outranks_the_judge() {
    let cases = "cases:
- {id: lacks, prompt: load; say Hello, contains: [Ada]}
- {id: untriggered, prompt: say Hello Ada, contains: [Ada]}";
    for judge in [Judge::lenient(), Judge::new(|_| Reply::new(200, "{}"))] {
        assert_eq!(check(&judge, cases, "--json").exits(1).outcomes(), ["failed"; 2]);
    }
}

const CARD: &str = "
cases:
- id: card
  prompt: load; tool cat names.txt Ada; printf 'Dear Bob,\\nwelcome.\\n' > output/card.txt; say Done
  input: {files: [{src: evals/fixtures/names.txt, dest: names.txt}]}
  golden: {path: evals/goldens/card.txt, output_path: output/card.txt}
  expected: A card for each name.
  assertions: [The card names Ada.]
";

fn card(judge: &Judge) -> Project {
    let project = project(judge, CARD);
    project.write("skills/greet/evals/fixtures/names.txt", "Ada\n");
    project.write("skills/greet/evals/goldens/card.txt", "Dear Ada,\nwelcome.\n");
    project
}

#[test]
fn the_state_has_named_parts() {
    let judge = Judge::lenient();
    card(&judge).run("check skills/greet").exits(0);
    insta::assert_snapshot!(format!("{:#}", judge.requests()[0].state()));
}

#[test]
fn a_red_names_the_question_the_option_and_the_evidence() {
    let judge = Judge::new(|request| {
        request.answer(|id| match id {
            "correctness" | "assertion_1" => 0.04,
            "result_quality" => 0.4,
            _ => 0.99,
        })
    });
    insta::assert_snapshot!(steady(&card(&judge).run("check skills/greet").exits(1).stdout));
}

#[test]
fn logs_inputs_and_by_products_are_cut_with_a_mark_and_the_output_never() {
    let judge = Judge::new(|request| {
        let flawed = request.state()["files_produced"][0]["content"].as_str().unwrap().starts_with("DEFECT");
        request.answer(|_| if flawed { 0.01 } else { 0.99 })
    });
    let project = card(&judge);
    let long = "seq 30000 > build.log; tool make all $(seq -s, 30000); (echo DEFECT; yes all is well | head -n 3000)";
    project.edit("skills/greet/evals/cases.yaml", "printf 'Dear Bob,\\nwelcome.\\n'", long);
    project.write("skills/greet/evals/fixtures/names.txt", "Ada\n".repeat(50_000));
    project.run("check skills/greet").exits(1);
    let state = judge.requests()[0].state();
    assert_eq!(state["files_produced"][0]["content"], format!("DEFECT\n{}", "all is well\n".repeat(3000)));
    assert_eq!(state["skill_instructions"].as_str().unwrap().trim(), "Greet the person by name, warmly.");
    for part in ["/input_files/0/content", "/files_produced/1/content", "/tool_calls/2/output"] {
        assert!(state.pointer(part).unwrap().as_str().unwrap().contains("bytes cut"), "{part}");
    }
}

#[test]
fn what_cannot_go_whole_is_not_scored() {
    let judge = Judge::lenient();
    let long_golden = card(&judge);
    long_golden.write("skills/greet/evals/goldens/card.txt", "1234567\n".repeat(8000));
    let doing = |script: &str| project(&judge, &format!("cases: [{{id: a, prompt: load; {script}}}]"));
    // With no output named, a file anywhere may be the work.
    let long = ["seq 12000 > output/a.txt", "seq 12000 > a.txt; say Done", "say $(seq -s+ 12000)"].map(doing);
    for project in long.into_iter().chain([long_golden]) {
        let asked = judge.requests().len();
        project.run("check skills/greet --expect-fail").exits(2).says("the judge's window is 32000");
        assert_eq!(judge.requests().len(), asked);
        project.with("SKILLGATE_JUDGE_WINDOW", 200_000).run("check skills/greet").exits(0);
    }
    doing(r"printf caf\\351 > output/a.html")
        .run("check skills/greet")
        .exits(2)
        .says("output/a.html: it is not UTF-8 text");
}

#[test]
fn no_part_of_a_key_reaches_the_judge() {
    let key = "QQQQ".repeat(30);
    let judge = Judge::lenient();
    let project = card(&judge).with("DEPLOY_TOKEN", &key);
    // Wherever this is cut, the cut falls inside a key.
    project.write("skills/greet/evals/fixtures/names.txt", key.repeat(30_000));
    project.write("skills/greet/evals/goldens/card.txt", &key);
    project.edit("skills/greet/SKILL.md", "warmly", &key);
    project.edit("skills/greet/evals/cases.yaml", "say Done", &format!("say {key}"));
    project.edit("skills/greet/evals/cases.yaml", "names Ada", &format!("lacks {key}"));
    project.run("check skills/greet --json").exits(0).never_says("QQ");
    let sent = judge.requests()[0].body.to_string();
    assert!(sent.contains("lacks [masked key]") && !sent.contains("QQ"));
}

#[test]
fn an_even_chance_is_no_vote() {
    let even = || leaning("correctness", &[0.5; 4]);
    check(&even(), HELLO, "--expect-fail").exits(2).says("could not decide (probability 0.50 in 4 votes)");
    check(&even(), HELLO, "--on-unsure fail").exits(1).says("in 4 votes, and on_unsure is fail");
    check(&leaning("correctness", &[0.5, 0.9, 0.5, 0.5]), HELLO, "").exits(0);
    check(&leaning("correctness", &[0.5, 0.1, 0.5, 0.5]), HELLO, "").exits(1);
    check(&leaning("no_grader_text", &[0.5]), HELLO, "").exits(0).never_says("influenced the judge");
    let own_bar = format!("judge: {{extra_questions: [{{id: kind, ask: Kind?}}]}}\n{HELLO}");
    check(&leaning("kind", &[0.5; 4]), &own_bar, "").exits(1).says("it needs 0.80");
    project(&leaning("says_nine", &[0.5]), HELLO).run("judge test").exits(2).says("it could not decide");
}

#[test]
fn a_result_outside_output_that_the_judge_cannot_take_is_not_scored() {
    let judge = Judge::lenient();
    let image = std::fs::canonicalize("tests/samples/documents/dot.gif").unwrap();
    let draws = format!("cp {} chart.gif", image.display());
    let doing = |script: &str| check(&judge, &format!("cases: [{{id: a, prompt: load; {script}}}]"), "");
    doing(&draws).exits(2).says("chart.gif: it is an image");
    doing(&format!("{draws}; echo Hi > output/a.txt")).exits(0);
    doing("mkdir -p node_modules/a; echo 1 > node_modules/a/a.js; echo 1 > a.js").exits(0);
}

#[test]
fn only_the_same_call_counts_as_repeated() {
    let judge = leaning("path_efficiency", &[0.01; 8]);
    let cases = "judge: {on_fail: {path_efficiency: block}}\ncases: [{id: a, prompt: load; CALLS; say Hi}]";
    let doing = |calls: &str| check(&judge, &cases.replace("CALLS", calls), "").exits(1);
    doing("tool read a; tool write a").says("the agent made 3 tool calls");
    doing("tool read a; tool read a").says("made 2 times: read a");
}

#[test]
fn scratch_files_and_copies_of_inputs_do_not_block_the_judge() {
    let judge = Judge::lenient();
    let project = Project::with_agent().judged_by(&judge);
    project.pack(
        "demo",
        r"
x-draw: &draw 'for n in 1 2 3 4 5; do printf ''\211PNG\r\n\032\n\0'' > $n.png; done'
x-scratch: &scratch 'load; for n in 1 2 3 4 5; do printf ''\211PNG\r\n\032\n\0'' > $n.png; done; say Shop'
cases:
  - {id: passed-unpacked, prompt: load; seq 200000 > unpacked.xml; echo Hi > output/a.txt}
  - {id: unscored-long, prompt: load; seq 200000 > unpacked.xml}
  - {id: passed-copies, setup: *draw, prompt: load; mkdir tree; cp *.png tree/; say Done}
  - {id: unscored-images, prompt: *scratch}
  - {id: passed-reply, prompt: *scratch, golden: {output_path: output/answer.txt}}
",
    );
    crate::checks::ends_as_named(&project, "").says("name `output/answer.txt` there");
}

#[test]
fn the_judge_gets_changed_inputs_first_and_is_asked_whether_it_needs_a_picture() {
    let judge = Judge::lenient();
    let project = Project::with_agent().judged_by(&judge);
    let input = "{files: [{src: evals/vault, dest: .}]}";
    let case = format!(
        "{{id: a, prompt: load; echo new > z.md; say see.png, input: {input}, assertions: [It fits.]}}"
    );
    project.pack("demo", &format!("cases: [{case}]"));
    for number in 0..45 {
        project.write(&format!("skills/demo/evals/vault/{number}.md"), "A day.");
    }
    project.write("skills/demo/evals/vault/z.md", "The old text.");
    project.write("skills/demo/evals/vault/see.png", b"\x89PNG\r\n\x1a\n\0");
    project.run("check skills/demo").exits(0);
    let requests = judge.requests();
    assert_eq!(requests[0].state()["input_files"][0]["content"], "The old text.");
    assert!(requests[0].body.to_string().contains("answerable_"));
}
