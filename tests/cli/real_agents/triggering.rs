//! Whether the skill reaches the model, and whether skillgate sees that it did.

use serde_json::json;

use super::{BODY, CHECK, GREET, SKILL, all, greeting_model, with_key};
use crate::support::Project;
use crate::support::model::Model;
use crate::support::model::Step::{Hang, Load, Open, Run, Say};

with_both![
    a_trigger_query_ends_once_the_skill_has_loaded,
    a_command_loads_the_skill_only_if_the_model_gets_its_text,
    a_wrapped_read_is_seen_and_a_comment_is_not,
    invoking_by_name_puts_the_body_before_the_model,
    an_odd_name_is_invoked_or_refused,
    paths_hide_a_skill_only_from_claude
];

fn a_trigger_query_ends_once_the_skill_has_loaded(agent: &str) {
    // An agent that was left to run would wait on the model until its timeout, and not be scored.
    let model = Model::new(&[
        ("Greet Ada.", &[Load, Hang]),
        ("Name a dog.", &[Load, Say("Rex.")]),
        ("", &[Say("Hello.")]),
    ]);
    let project = with_key(agent, &model, "cases: []");
    let queries = [("Greet Ada.", true), ("Greet Bo.", true), ("Name a cat.", false), ("Name a dog.", false)];
    let queries = queries.map(|(query, wanted)| json!({"query": query, "should_trigger": wanted}));
    project.write("skills/greeter/evals/triggers.json", json!(queries).to_string());
    let ran = project.run("check skills/greeter --json").exits(1);
    assert_eq!(ran.outcomes(), ["passed", "failed", "passed", "failed"]);
    assert_eq!(ran.trial(0)["evidence"]["ending"]["kind"], "triggered");
    let counts = &ran.json()["summary"]["triggering"];
    assert_eq!([&counts["precision"], &counts["recall"]], [0.5, 0.5]);
    assert!(project.leftovers().is_empty());
}

fn a_command_loads_the_skill_only_if_the_model_gets_its_text(agent: &str) {
    // The glob fits the folder of skills of either agent.
    let model = Model::new(&[
        ("Count it.", &[Run("cat .[ac]*/skills/greeter/SKILL.md | wc -l"), Say("Rex.")]),
        ("Skim it.", &[Run("head -n 3 .[ac]*/skills/greeter/SKILL.md"), Say("Rex.")]),
        ("Study it.", &[Run("tail -n 2 .[ac]*/skills/greeter/SKILL.md"), Say("Rex.")]),
    ]);
    for (prompt, loads) in [("Count it.", false), ("Skim it.", false), ("Study it.", true)] {
        let cases = format!("cases: [{{id: a, prompt: {prompt}, should_trigger: false}}]");
        with_key(agent, &model, &cases).run(CHECK).exits(loads.into());
        assert_eq!(model.take().iter().any(|request| request.has(BODY)), loads, "{prompt}");
    }
}

fn a_wrapped_read_is_seen_and_a_comment_is_not(agent: &str) {
    let model = Model::new(&[
        ("Wrap it.", &[Run("timeout 5 cat notes.txt"), Say("Done.")]),
        ("Note it.", &[Run("true # later; cat notes.txt"), Say("Done.")]),
        ("Hide it.", &[Run("python3 -c \"open('notes.txt')\""), Say("Done.")]),
    ]);
    let checks = json!([{"not": {"tool_called": {"tool": "read", "target": "notes"}}}]);
    let cases = ["Wrap", "Note", "Hide"].map(|verb| {
        json!({"id": verb, "prompt": format!("{verb} it."), "should_trigger": false, "checks": checks})
    });
    let project = with_key(agent, &model, &json!({"cases": cases}).to_string());
    assert_eq!(project.run(CHECK).exits(1).outcomes(), ["failed", "passed", "not scored"]);
}

fn invoking_by_name_puts_the_body_before_the_model(agent: &str) {
    let model = Model::new(&[("", &[Say("Hello, Ada!")])]);
    let project = with_key(agent, &model, GREET);
    let shows_body = |flags: &str, trigger: &str| {
        let ran = project.run(&format!("{CHECK} {flags}")).exits(0);
        assert_eq!(ran.trial(0)["evidence"]["trigger"], trigger);
        all(&model.take(), |request| request.has(BODY) && request.has("Greet Ada."));
    };
    add_front_matter(&project, "disable-model-invocation: true");
    shows_body("", "forced");
    let mention = if agent == "claude" { "/greeter" } else { "$greeter" };
    project.pack("greeter", &GREET.replace("Greet Ada.", &format!("{mention} Greet Ada.")));
    shows_body("", "loaded");
}

fn paths_hide_a_skill_only_from_claude(agent: &str) {
    let model = Model::new(&[
        ("Open it.", &[Open("src/main.go"), Load, Say("Hello!")]),
        ("Print it.", &[Run("cat src/main.go"), Load, Say("Hello!")]),
        ("Force it.", &[Say("Hello!")]),
        ("", &[Load, Say("Hello!")]),
    ]);
    let input = json!({"files": [{"src": "evals/fixtures/main.go", "dest": "src/"}]});
    let cases = json!({"cases": [
        {"id": "opened", "prompt": "Open it.", "input": input},
        {"id": "attached", "prompt": "See @src/main.go", "input": input},
        {"id": "printed", "prompt": "Print it.", "input": input},
        {"id": "no-file", "prompt": "Write some Go."},
        {"id": "forced", "prompt": "Force it.", "activation": "forced", "contains": ["Hello"]},
    ]});
    let project = with_key(agent, &model, &cases.to_string());
    project.write("skills/greeter/evals/fixtures/main.go", "package main\n");
    add_front_matter(&project, "paths: '*.go'");
    let hidden = if agent == "claude" { "not scored" } else { "passed" };
    assert_eq!(project.run(CHECK).outcomes(), ["passed", "passed", hidden, hidden, "passed"]);
    let requests = model.take();
    assert!(requests.iter().any(|request| request.has("Force it.") && request.has(BODY)));
    assert_eq!(requests.iter().any(|request| request.has("Write some Go.")), agent != "claude");
}

fn an_odd_name_is_invoked_or_refused(agent: &str) {
    let model = Model::new(&[("", &[Say("Hello, Ada!")])]);
    let project = with_key(agent, &model, GREET);
    for (name, refused_by) in
        [("grüßer", ""), ("My.Greeter", ""), ("my greeter", "claude"), ("greeter(2)", "codex")]
    {
        let ran =
            project.pack(name, GREET).run(&format!("check 'skills/{name}' --no-judge --activation forced"));
        if agent == refused_by {
            ran.exits(2).says("cannot");
            assert!(model.take().is_empty());
        } else {
            ran.exits(0);
            all(&model.take(), |request| request.has(BODY));
        }
    }
}

#[test]
#[ignore = "needs the real Claude Code in SKILLGATE_TEST_AGENTS"]
fn claude_is_scored_only_when_its_model_had_the_skill() {
    let model = greeting_model();
    let project = with_key("claude", &model, GREET);
    add_front_matter(&project, "user-invocable: false");
    project.run(CHECK).exits(0);
    // Nor may it start a task that it would wait for after its answer.
    all(&model.take(), |request| !request.has(r#""run_in_background":"#));
    let forced = format!("{CHECK} --activation forced");
    project.run(&forced).exits(0);
    all(&model.take(), |request| request.has(BODY));
    add_front_matter(&project, "disable-model-invocation: true");
    project.run(&forced).exits(2);
    project.pack("greeter", GREET).edit(SKILL, BODY, "Hello !`exit 3`");
    project.run(&forced).exits(2).says("without asking its model");
    project.pack("greeter", "cases: [{id: built-in, prompt: /cost, should_trigger: false}]");
    project.run(CHECK).exits(2).says("without asking its model");
}

#[test]
#[ignore = "needs the real Codex in SKILLGATE_TEST_AGENTS"]
fn a_skill_that_codex_cannot_read_is_not_scored() {
    let model = Model::new(&[("", &[Say("Hello!")])]);
    let cases = "cases: [{id: a, prompt: Hi., contains: [Hello], activation: forced}, {id: b, prompt: Hi., should_trigger: false}]";
    let project = with_key("codex", &model, cases);
    add_front_matter(&project, "metadata: [1]");
    let ran = project.run(CHECK).exits(2);
    assert_eq!(ran.says("never offered the skill").says("metadata").outcomes(), ["not scored", "not scored"]);
}

#[test]
#[ignore = "needs the real Codex in SKILLGATE_TEST_AGENTS"]
fn codex_omits_descriptions_if_the_user_has_it_do_so() {
    let model = greeting_model();
    let project = with_key("codex", &model, GREET);
    project.edit("../home/.codex/config.toml", "\n", "\nfeatures.omit_skill_descriptions = true\n");
    project.run(CHECK).exits(0);
    assert!(!model.take()[0].has("Use when asked for a greeting."));
}

fn add_front_matter(project: &Project, line: &str) {
    project.edit(SKILL, "name: greeter\n", &format!("name: greeter\n{line}\n"));
}

#[test]
#[ignore = "needs the real Codex in SKILLGATE_TEST_AGENTS"]
fn a_skill_that_codex_may_not_choose_must_be_forced() {
    let model = Model::new(&[("", &[Say("Hello, Ada!")])]);
    let project = with_key("codex", &model, GREET);
    project.write("skills/greeter/agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n");
    project.run(CHECK).exits(2).says("activation: forced");
    project.run(&format!("{CHECK} --activation forced")).exits(0);
    all(&model.take(), |request| request.has(BODY));
    project.pack("greeter", "cases: [{id: a, prompt: Hi., should_trigger: false}]").run(CHECK).exits(0);
    all(&model.take(), |request| !request.has("greeter/SKILL.md"));
}
