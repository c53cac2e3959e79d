//! `tune`, with a scripted writer.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::suggest::{project, told, writer};
use crate::support::{Judge, Project, steady};

const TUNE: &str = "tune skills/greeter";
const SKILL: &str = "skills/greeter/SKILL.md";
const CASES: &str = "skills/greeter/evals/cases.yaml";
const GOOD: &str = "Greets people: it waves, and says \"hi\" # warmly.";
/// The stand-in agent loads the skill only if SKILL.md has this word.
const IF_WAVES: &str = r#"grep -q waves "$SKILLGATE_SKILL_DIR/SKILL.md" && load"#;

/// 18 cases that need the word, and 3 negative ones. Each runs `first` before anything else.
fn cases(first: &str) -> String {
    let mut cases = "schema: 1\ncases:\n".to_owned();
    for number in 1..=21 {
        let (id, load) = if number <= 18 { ("yes", IF_WAVES) } else { ("no", "true") };
        let prompt = json!(format!("{first}{load}; say {id}{number}."));
        writeln!(cases, "  - {{id: {id}{number}, prompt: {prompt}, should_trigger: {}}}", id == "yes")
            .unwrap();
    }
    cases
}

fn tuned(descriptions: &Value) -> (Judge, Project) {
    let writer = writer(json!({"descriptions": descriptions}));
    let project = project(&writer);
    project.pack("greeter", &cases(""));
    (writer, project)
}

fn ids(result: &Value, part: &str) -> Vec<String> {
    serde_json::from_value(result["parts"][part].clone()).unwrap()
}

#[test]
fn a_gain_is_shown_on_cases_that_had_no_part_in_finding_it() {
    let same = "greets people.  Use when asked for a greeting.";
    let (writer, project) = tuned(&json!(["Greets.", GOOD, "waves ".repeat(200), same, GOOD, "<waves>", 7]));
    project.write("skills/other/SKILL.md", "---\nname: other\ndescription: Other things.\n---\nDo them.\n");
    let before = project.read(SKILL);
    let tune = format!("{TUNE} --candidates 7");
    let result = project.run(&format!("{tune} --jobs 1 --json")).exits(0).json();
    assert_eq!([&result["result"], &result["winner"]], ["gain", "candidate 2"]);
    assert_eq!(result["neighbours"], json!(["other"]));

    for (part, is_told) in [("learn", true), ("pick", false), ("test", false)] {
        let ids = ids(&result, part);
        assert_eq!((ids.len(), ids.iter().filter(|id| id.starts_with("no")).count()), (7, 1));
        for id in ids.iter().filter(|id| id.starts_with("yes")) {
            assert_eq!(told(&writer).contains(&format!("say {id}.")), is_told, "{id}");
        }
    }
    // The third part runs last, and only with the current description and the winner.
    let calls = std::fs::read_to_string(project.scratch.join("calls")).unwrap();
    let is_of_test = |call: &str| ids(&result, "test").iter().any(|id| call == format!("{id} 1"));
    let order: Vec<bool> = calls.lines().map(is_of_test).collect();
    assert_eq!(order, [vec![false; 7 + 3 * 7], vec![true; 2 * 7]].concat());

    insta::assert_snapshot!(steady(&project.run(&tune).exits(0).stdout).replace("same time", "[TIME]"));
    assert_eq!(project.read(SKILL), before);

    // Neither the runs nor their trials reach the gate.
    project.run(&format!("{tune} --no-neighbours --write")).exits(0).says("SKILL.md has the new description");
    assert_eq!(project.run("history --json").exits(0).json(), json!([]));
    let forecast = project.run("check skills/greeter --no-judge --dry-run --json").exits(0).json();
    assert_eq!(forecast["trials_to_reuse"], 0);
}

#[test]
fn write_changes_the_description_and_no_other_byte() {
    let new = format!("description: {}", json!(GOOD));
    let forms = [
        (
            "\u{feff}---\r\nname: greeter\r\n",
            "description: >-\r\n  Greets # all\r\n\r\n  people.",
            "\r\n # Kept.\r\n\r\nlicense: MIT\r\n---\r\nGreet.",
        ),
        (
            "---\n",
            "description: Greets in C#",
            "  # Kept.\nargument-hint: [a] [b]\n---\n\ndescription: Greet.\n",
        ),
        ("---\nname: greeter\n", "description: Use when: greeting", "\n---\nGreet.\n"),
    ];
    let (_writer, project) = tuned(&json!([GOOD]));
    // A trigger set in another tool's format, beside which no cases.yaml must appear.
    let query = |number| json!({"query": format!("{IF_WAVES}; say {number}"), "should_trigger": true});
    let other = |number| json!({"query": format!("say {number}"), "should_trigger": false});
    let set: Value = (0..16).map(query).chain((0..3).map(other)).collect();
    project.write("skills/greeter/evals/trigger-evals.json", set.to_string());
    std::fs::remove_file(project.root.join(CASES)).unwrap();
    for (before, old, after) in forms {
        project.write(SKILL, format!("{before}{old}{after}"));
        project.run(&format!("{TUNE} --write")).exits(0).says("GAIN  greeter");
        assert_eq!(project.read(SKILL), format!("{before}{new}{after}"));
        assert!(!project.root.join(CASES).exists());
    }
}

#[test]
fn a_winner_that_does_not_hold_on_the_third_part_is_not_written() {
    let (_writer, project) = tuned(&json!([GOOD]));
    let result = project.run(&format!("{TUNE} --max-tokens 0 --json")).exits(2).json();
    // The prompts decide the split, so these cases change without an edit to them.
    let mut agent = std::fs::read_to_string(project.scratch.join("agent.sh")).unwrap();
    for id in ids(&result, "test").iter().take(4) {
        agent = agent.replace("eval ", &format!("[ $SKILLGATE_CASE != {id} ] || load() {{ :; }}\neval "));
    }
    project.write("../agent.sh", agent);
    let before = project.read(SKILL);
    project.run(&format!("{TUNE} --write")).exits(0).says("the winner").says("no evidence of a gain");
    assert_eq!(project.read(SKILL), before);
    let ran = project.run(TUNE).exits(0);
    ran.says("the pack needs about 42 in all").never_says("harder").never_says("0 other skills");
}

#[test]
fn a_limit_that_stops_the_second_part_leaves_no_winner() {
    let (_writer, project) = tuned(&json!([GOOD]));
    // Each trial costs a dollar, so the limit is reached after three cases of the second part.
    project.write(CASES, cases(r#"event usage '"cost_usd": 1'; "#));
    let ran = project.run(&format!("{TUNE} --jobs 1 --max-spend-usd 13")).exits(2);
    ran.says("2. Pick").says("spending limit").never_says("winner").never_says("too few cases");
}

#[test]
fn an_outage_is_never_a_failure_to_load() {
    let (writer, project) = tuned(&json!([GOOD]));
    project.write(CASES, cases("exit 3; "));
    let result = project.run(&format!("{TUNE} --json")).exits(2).json();
    assert_eq!([&result["result"], &result["failures"]], [&json!("not scored"), &json!([])]);
    assert!(writer.requests().is_empty());

    // One outage in the third part, while the other cases there would show a gain.
    project.write(CASES, cases(r#"[ ! -e "$(dirname "$0")/down-$SKILLGATE_CASE" ] || exit 3; "#));
    let result = project.run(&format!("{TUNE} --max-tokens 0 --json")).exits(2).json();
    project.write(&format!("../down-{}", ids(&result, "test")[0]), "");
    let result = project.run(&format!("{TUNE} --write --json")).exits(2).json();
    assert_eq!(result["comparison"]["differences"][0]["improved"], 6);
    assert_eq!([&result["result"], &result["written"]], [&json!("not scored"), &json!(false)]);
}

#[test]
fn with_no_better_candidate_the_third_part_never_runs() {
    let (_writer, project) = tuned(&json!(["Greets."]));
    project.run(TUNE).exits(0).says("no evidence of a gain: no candidate did better");
    assert_eq!(project.agent_calls().len(), 7 + 2 * 7);

    for (reply, says) in
        [("Try a shorter one!", "not a JSON object"), (r#"{"descriptions": [""]}"#, "refused")]
    {
        let garbage = writer(reply);
        let project = crate::suggest::project(&garbage);
        project.pack("greeter", &cases("")).run(TUNE).exits(2).says(says).says("NOT SCORED");
    }
}

#[test]
fn what_cannot_be_tuned_is_refused_before_any_spending() {
    let (writer, project) = tuned(&json!([GOOD]));
    project.run(&format!("{TUNE} --dry-run")).exits(0).says("At most 49 trials to run");
    project.run(&format!("{TUNE} --offline")).exits(2).says("needs a model");
    project.run(&format!("{TUNE} --case yes1")).exits(2).says("too few cases");
    // The third part would have five positive cases, and five improved cases are not significant.
    let fewer = cases("").replacen("{id: yes", "{status: draft, id: yes", 3);
    project.pack("greeter", &fewer).run(TUNE).exits(2).says("15 on which it should load").says("at least 16");
    for (old, new, says) in [
        ("id: no21,", "id: no21, status: draft,", "it is a draft"),
        ("say no21.", "say no20.", "another case has the same prompt"),
        ("id: no21,", "id: no21, requires: [no-such-program],", "no-such-program"),
    ] {
        project.write(CASES, cases("").replace(old, new));
        project.run(TUNE).exits(2).says("18 on which it should load, and 2").says(says);
    }
    project.write(CASES, cases(""));
    project.write(SKILL, "---\ndescription: &text Greets.\nsummary: *text\n---\nGreet.\n");
    project.run(TUNE).exits(2).says("cannot be replaced");
    project.write(SKILL, "---\ndescription: Greets.\ndisable-model-invocation: true\n---\nGreet.\n");
    project.run(TUNE).exits(2).says("greeter loads only when a user calls it by name");
    assert!(writer.requests().is_empty() && project.agent_calls().is_empty());
}
