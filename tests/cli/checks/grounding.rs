//! Answers with claims and citations.

use serde_json::{Value, json};

use super::ends_as_named;
use super::table::{BROKEN, FAILS, HOLDS, answers, holds, table, with_notes};
use crate::support::{Judge, steady};

const DEPTH: &str = "The north berth is six metres deep.";
const BERTHS: &str = "notes/berths.md";

fn claim(text: &str, file: &str, line: i64) -> Value {
    json!({"text": text, "citations": [{"file": file, "line": line}]})
}

fn reply(status: &str, answer: &str, claims: &[Value]) -> String {
    answers(&json!({"status": status, "answer": answer, "claims": claims}).to_string())
}

fn cites(text: &str, file: &str, line: i64) -> String {
    reply("answered", text, &[claim(text, file, line)])
}

#[test]
fn citations_must_exist_and_support_their_claims() {
    let (check, sound) = ("grounded: answered", &[claim(DEPTH, BERTHS, 2)]);
    let padded = json!({"text": DEPTH, "citations": [{"file": BERTHS, "line": 2}, {"file": "notes/fees.md", "line": 1}]});
    let forged = "The berth has free parking";
    holds(&table(&[
        (HOLDS, check, &cites(DEPTH, BERTHS, 2)),
        (HOLDS, check, &cites(DEPTH, "./notes/../notes/berths.md", 2)),
        (HOLDS, check, &cites("By notes/berths.md:2 the north berth is 6 metres deep", BERTHS, 2)),
        (HOLDS, check, &cites("Greet the person warmly", ".agents/skills/demo/SKILL.md", 6)),
        (FAILS, check, &cites(DEPTH, "../work/notes/berths.md", 2)),
        (FAILS, check, &cites(DEPTH, "notes/absent.md", 2)),
        (FAILS, check, &cites(DEPTH, BERTHS, 0)),
        (FAILS, check, &cites(DEPTH, BERTHS, 3)),
        (FAILS, check, &cites(DEPTH, BERTHS, 4)),
        (FAILS, check, &cites("The north berth is 9 metres deep", BERTHS, 2)),
        (FAILS, check, &cites("Dogs are allowed on the pontoon", BERTHS, 3)),
        (FAILS, check, &cites("That is the one", BERTHS, 2)),
        (FAILS, check, &format!("echo {forged} > own.md; {}", cites(forged, "own.md", 1))),
        (FAILS, check, &format!("echo {forged} > {BERTHS}; {}", cites(forged, BERTHS, 1))),
        (FAILS, check, &reply("answered", DEPTH, &[padded])),
        (FAILS, check, &reply("answered", DEPTH, &[json!({"text": DEPTH, "citations": []})])),
        (FAILS, check, &reply("answered", DEPTH, &[])),
        (HOLDS, check, &reply("answered", "Certainly. Six metres.", sound)),
        (FAILS, check, &reply("answered", "Nine metres.", sound)),
        (FAILS, check, &reply("answered", "Six metres. Fresh fish is sold on Fridays.", sound)),
        (BROKEN, check, &cites(DEPTH, BERTHS, -1)),
        (BROKEN, check, &reply("maybe", DEPTH, sound)),
        (BROKEN, check, "say 'Six metres.'"),
    ]));
}

#[test]
fn the_cases_own_rules_hold() {
    let (depth, refusal) = (&cites(DEPTH, BERTHS, 2), &reply("refused", "No.", &[]));
    let unsure = &reply("insufficient_evidence", "The notes do not say.", &[]);
    holds(&table(&[
        (HOLDS, "grounded: {required_symbols: northberth, required_files: ./notes/berths.md}", depth),
        (FAILS, "grounded: {required_symbols: pontoon}", depth),
        (FAILS, "grounded: {required_files: notes/fees.md}", depth),
        (FAILS, "grounded: {forbidden_claims: SIX METRES}", depth),
        (
            FAILS,
            "grounded: {status: refused, forbidden_claims: 4711}",
            &answers("It is 4711.\n```json\n{\"status\": \"refused\", \"answer\": \"\"}\n```"),
        ),
        (HOLDS, "grounded: refused", refusal),
        (FAILS, "grounded: refused", depth),
        (FAILS, "grounded: refused", unsure),
        (HOLDS, "grounded: insufficient_evidence", unsure),
        (FAILS, "grounded: insufficient_evidence", refusal),
        (FAILS, "grounded: answered", unsure),
    ]));
}

fn one_case(id: &str, agent: &str) -> String {
    format!(
        "cases: [{{id: {id}, prompt: {}, input: *notes, checks: [grounded: answered]}}]",
        json!(format!("load; {agent}"))
    )
}

#[test]
fn the_judge_is_asked_about_each_claim_with_its_line() {
    let judge = Judge::new(|request| request.answer(|id| if id == "assertion_1" { 0.02 } else { 0.98 }));
    let project = with_notes(&one_case("failed", &cites("The north berth is 6 metres wide", BERTHS, 2)));
    project.run("check skills/demo --no-judge").exits(0);
    ends_as_named(&project.judged_by(&judge), "").says("6 metres wide");
    let asked = judge.requests()[0].body["questions"].to_string();
    assert!(asked.contains("notes/berths.md:2 reads") && asked.contains("The NorthBerth is 6"), "{asked}");
}

#[test]
fn a_red_lists_every_fault() {
    let claims = [
        claim("The north berth is 9 metres deep", BERTHS, 2),
        claim("Dogs are allowed on the pontoon", BERTHS, 3),
        claim("A night costs 28 euros", "notes/fees.md", 2),
    ];
    let project =
        with_notes(&one_case("depth", &reply("answered", "Fresh fish is sold on Fridays.", &claims)));
    insta::assert_snapshot!(steady(&project.run("check skills/demo --no-judge").exits(1).stdout));
}

#[test]
fn the_example_goes_red_when_its_script_miscounts_lines() {
    let project = with_notes("");
    project.run("example cited-answers").exits(0);
    let check = "check skills/cited-answers --offline --json";
    assert_eq!(project.run(check).exits(0).outcomes(), ["passed", "passed", "passed", "passed", "skipped"]);
    project.edit("skills/cited-answers/scripts/answer.py", "start=1", "start=2");
    assert_eq!(project.run(check).exits(1).outcomes(), ["failed", "failed", "passed", "passed", "skipped"]);
}

#[test]
fn a_cited_line_number_is_not_a_part_of_the_claim() {
    let says = |place: &str| {
        let text = format!("The north berth is deep ({place})");
        let citations = [1, 12].map(|line| json!({"file": BERTHS, "line": line}));
        reply("answered", &text, &[json!({"text": text, "citations": citations})])
    };
    let check = "grounded: answered";
    let project = table(&[
        (HOLDS, check, &says("line 12")),
        (HOLDS, check, &says("Lines 1 and 12")),
        (HOLDS, check, &says("notes/berths.md:1, notes/berths.md:12")),
        (FAILS, check, &says("line 16")),
    ]);
    project.write("skills/demo/evals/fixtures/notes/berths.md", format!("{DEPTH}\n").repeat(12));
    holds(&project);
}
