//! A pack's gate state and lint findings, and editing its cases and goldens.

use super::Ui;
use crate::support::{Judge, Project};

const FILE: &str = "skills/greeter/evals/cases.yaml";
const PACK: &str = "pack?pack=skills/greeter";

#[test]
fn a_pack_is_green_only_while_a_judged_run_vouches_for_it() {
    let judge = Judge::lenient();
    let project = Project::with_agent().judged_by(&judge);
    let ui =
        Ui::start(project.pack("greeter", "cases: [{id: one, prompt: load; say hello, contains: [hello]}]"));
    ui.get("./").says("never checked");
    ui.check("greeter", "no-judge");
    ui.get("./").says("? not scored").says("had no judge").never_says("✓ green");
    ui.check("greeter", "full");
    assert_eq!(ui.get("./").says("✓ green").says("100%").text.matches(r#"<rect class="good""#).count(), 2);
    project.edit("skills/greeter/SKILL.md", "warmly", "coolly");
    ui.get("./").says("stale").says("SKILL.md").never_says("✓ green");
}

#[test]
fn a_pack_shows_its_findings_and_questions_even_when_it_is_broken() {
    let project = Project::with_agent();
    let ui =
        Ui::start(project.pack("greeter", "cases: [{id: one, prompt: load; say hello, contains: [hello]}]"));
    ui.get(PACK)
        .says("no-negative-case")
        .says("Got the job done?")
        .says("description: Greets people.")
        .says("Greet the person");
    project.write(FILE, "cases: [");
    ui.get(PACK).is(200).says("cases.yaml:1").says("Greet the person").never_says("Nothing to fix");
    ui.get("plan?pack=skills/greeter").says("cannot run yet").never_says("<button");
    ui.get("./").is(200).says("not scored");
}

/// What a form sends back to name what it showed.
pub fn shown(page: &super::Page) -> String {
    page.text.split(r#"name="shown" value=""#).nth(1).unwrap().split('"').next().unwrap().to_owned()
}

#[test]
fn a_form_never_weakens_a_check_that_it_did_not_show_as_it_is() {
    let project = Project::with_agent().with("JEV_API_KEY", "made&up<key>\"12345");
    let ui =
        Ui::start(project.pack(
            "greeter",
            "cases:\n- id: one\n  prompt: Use made&up<key>\"12345\n  contains: [\"a\\nb\"]\n",
        ));
    let one = "case?pack=skills/greeter&case=one";
    let stale = shown(ui.get(one).never_says("12345"));
    project.edit(FILE, "  contains", "  not_contains: [beta]\n  contains");
    let written = project.read(FILE);
    let save = |shown: &str, more: (&str, &str)| {
        ui.post(one, &[("shown", shown), ("prompt", "Use [masked key]"), ("not_contains", "beta"), more])
    };
    save(&stale, ("contains", "a\nb")).is(400).says("has changed since the form was opened");
    save(&shown(&ui.get(one)), ("contains", "a\nb\nc")).is(400).says("would split a list item");
    assert_eq!(project.read(FILE), written);
}

#[test]
fn a_case_is_added_and_edited_and_the_rest_of_the_file_stays() {
    let project = Project::with_agent().with("JEV_API_KEY", "made-up-judge-key");
    let start =
        "# Ours.\ncases:\n  - id: one\n    prompt: Use made-up-judge-key # why\n    contains: [hello]\n";
    let ui = Ui::start(project.pack("greeter", start));
    let (new, one) = ("case?pack=skills/greeter", "case?pack=skills/greeter&case=one");
    let shown = &shown(ui.get(one).says(">Use [masked key]</textarea>").says(">hello</textarea>"));
    ui.post(one, &[("shown", shown), ("prompt", "Use [masked key] now"), ("contains", "hello")])
        .is(400)
        .says("in place of a key");
    ui.post(new, &[("id", "one"), ("prompt", "Typed with care")])
        .is(400)
        .says("already has a case")
        .says("Typed with care");
    project.write("../private.txt", "private");
    ui.post(new, &[("prompt", "x"), ("inputs", project.scratch.join("private.txt").to_str().unwrap())])
        .is(400);
    assert_eq!(project.read(FILE), start);

    ui.post(one, &[("shown", shown), ("prompt", "Use [masked key]"), ("contains", "hello\r\nAda\r\n")])
        .is(200)
        .says("Saved one");
    ui.post(new, &[("prompt", "Name a cat."), ("unrelated", "on"), ("tags", "a, b")])
        .is(200)
        .says("Saved name-a-cat")
        .says("should not load");
    let text = project.read(FILE);
    assert!(text.starts_with("# Ours.\n") && text.contains("Use made-up-judge-key # why"), "{text}");
    let cases = &serde_saphyr::from_str::<serde_json::Value>(&text).unwrap()["cases"];
    assert_eq!([&cases[0]["contains"][1], &cases[1]["tags"][1]], ["Ada", "b"]);
}

#[test]
fn an_output_becomes_the_golden_only_as_it_was_shown() {
    let (project, golden) = (Project::with_agent(), "skills/greeter/evals/goldens/a.txt");
    project.pack("greeter", "cases:\n- id: one\n  prompt: load; echo new > output/a.txt; say done\n  golden: {path: evals/goldens/a.txt, output_path: output/a.txt, match: lines}\n");
    project.write(golden, "old\n");
    let ui = Ui::start(&project);
    let run = ui.check("greeter", "no-judge");
    let accept = format!(
        "accept?pack=skills/greeter&case=one&run={}",
        run.says("<h1>red</h1>").says("accept?pack=").id()
    );
    let shown = || shown(ui.get(&accept).says("+new"));
    let first = shown();
    project.write(golden, "edited meanwhile\n");
    ui.post(&accept, &[("shown", &first)]).says("has changed since");
    assert_eq!(project.read(golden), "edited meanwhile\n");
    ui.post(&accept, &[("shown", &shown())]).says("Saved one");
    assert_eq!(project.read(golden), "new\n");
    ui.check("greeter", "no-judge").says("<h1>green</h1>");
}

#[test]
fn a_case_is_removed_only_as_it_was_shown_and_never_from_an_example() {
    let project = Project::new();
    project.run("example json-response").exits(0);
    let ui = Ui::start(
        project.pack("greeter", "# Ours.\ncases:\n- {id: one, prompt: a}\n- {id: two, prompt: b}\n"),
    );
    let (form, remove) = ("case?pack=skills/greeter&case=two", "remove-case?pack=skills/greeter&case=two");
    let stale = shown(ui.get(form).says("Remove two"));
    project.edit(FILE, "prompt: b", "prompt: c");
    ui.post(remove, &[("shown", &stale)]).says("has changed since");
    ui.post(remove, &[("shown", &shown(&ui.get(form)))]).is(200).says("Removed two.");
    assert_eq!(project.read(FILE), "# Ours.\ncases:\n- {id: one, prompt: a}\n");
    ui.post(remove, &[("shown", &stale)]).is(400).says("there is no case");

    let own = "case?pack=skills/json-response&case=unrelated";
    let shown = shown(ui.get(own).never_says("Remove this case"));
    ui.post(&format!("remove-{own}"), &[("shown", &shown)]).says("is part of this built-in example");
}

#[test]
fn evals_outside_a_pack_show_as_soon_as_they_are_written() {
    let project = Project::with_agent();
    let ui = Ui::start(project.pack("greeter", "cases: [{id: one, prompt: load}]"));
    ui.get(PACK).never_says("from-outside");
    project.write("tests/greeter/evals.json", r#"[{"id": "from-outside", "prompt": "load"}]"#);
    ui.get(PACK).says("from-outside").says("tests/greeter/evals.json");
}
