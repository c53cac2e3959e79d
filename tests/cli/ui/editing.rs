//! The form of a case loses nothing, and neither does the file.

use reqwest::Method;
use serde_json::{Value, json};

use super::browser::Browser;
use super::packs::shown;
use super::{Page, Ui};
use crate::support::{Project, wait_until};

const FILE: &str = "skills/greeter/evals/cases.yaml";
const PACK: &str = "pack?pack=skills/greeter";
const NEW: &str = "case?pack=skills/greeter";
const ONE: &str = "case?pack=skills/greeter&case=one";

fn greeter(cases: &str) -> Project {
    let project = Project::with_agent();
    project.pack("greeter", cases);
    project
}

fn cases(project: &Project) -> Value {
    serde_saphyr::from_str::<Value>(&project.read(FILE)).unwrap()["cases"].take()
}

/// Opens the form of the case `one`, and sends it with these fields.
fn save_one(ui: &Ui, fields: &[(&str, &str)]) -> Page {
    let shown = shown(&ui.get(ONE));
    ui.post(ONE, &[&[("shown", shown.as_str())], fields].concat())
}

#[test]
fn inputs_with_one_name_get_places_of_their_own() {
    let project = greeter("cases: []\n");
    project.write("2023/data.csv", "old");
    project.write("2024/data.csv", "new");
    project.run("case add --id one --prompt p --input 2023/data.csv --input 2024/data.csv").exits(0);
    let ui = Ui::start(&project);
    ui.post(NEW, &[("prompt", "q"), ("inputs", "2023/data.csv\n2024/data.csv")]).is(200);
    let wanted = json!([
        {"src": "evals/fixtures/2023/data.csv", "dest": "2023/data.csv"},
        {"src": "evals/fixtures/2024/data.csv", "dest": "2024/data.csv"},
    ]);
    let written = cases(&project);
    assert_eq!([&written[0]["input"]["files"], &written[1]["input"]["files"]], [&wanted, &wanted]);

    // A warning that the edit brings is shown with its line.
    save_one(&ui, &[("prompt", "p"), ("inputs", "2023/data.csv -> a.csv\n2024/data.csv -> a.csv")])
        .says("Saved one in")
        .says(r#"role="alert""#);
    project.run("lint skills/greeter").says("same-dest").says("the agent never gets this one");
}

#[test]
fn a_swapped_input_keeps_a_dest_that_matters() {
    let project = greeter("cases: [{id: one, prompt: Read a.txt., input: {files: [evals/fixtures/a.txt]}}]");
    for name in ["a", "b", "c"] {
        project.write(&format!("skills/greeter/evals/fixtures/{name}.txt"), name);
    }
    let dest = || cases(&project)[0]["input"]["files"][0]["dest"].clone();
    project.run("case edit --id one --input b.txt").exits(0);
    assert_eq!(dest(), "a.txt");
    let ui = Ui::start(&project);
    ui.get(ONE).says("b.txt -&#62; a.txt</textarea>");
    save_one(&ui, &[("prompt", "Read it."), ("inputs", "c.txt")]).is(200);
    assert_eq!(dest(), "a.txt");
    project.run("case edit --id one --input 'c.txt -> c.txt'").exits(0);
    project.run("case edit --id one --input b.txt").exits(0);
    assert_eq!(dest(), "b.txt");
}

#[test]
fn comments_stay_with_their_items() {
    let start = "cases:\n- id: one\n  prompt: p\n  contains:\n";
    let (ada, bob) = ("    # First.\n    - Ada # A\n", "    - 'Bob' # B\n");
    let project = greeter(&format!("{start}{ada}{bob}"));
    let ui = Ui::start(&project);
    for (list, wanted) in [
        ("Hi\nAda\nand\nBob", format!("    - Hi\n{ada}    - and\n{bob}")),
        ("Bob\nHi\nAda", format!("{bob}    - Hi\n{ada}")),
        ("Hi\nDear\nAdam", "    - Hi\n    - Dear\n    # First.\n    - Adam # A\n".to_owned()),
    ] {
        save_one(&ui, &[("prompt", "p"), ("contains", list)]).is(200);
        assert_eq!(project.read(FILE), format!("{start}{wanted}"));
    }
    let project = greeter("cases:\n- id: one\n  prompt: p\n  tags: [\n    a, # A\n    b # B\n    ]\n");
    project.run("case edit --id one --tag a,x,b,z").exits(0);
    assert!(project.read(FILE).ends_with("[\n    a, # A\n    x,\n    b, # B\n    z\n    ]\n"));
    project.run("case edit --id one --tag x,b,z,a").exits(0);
    project.run("case edit --id one --tag x,z,a").exits(0);
    let text = project.read(FILE);
    assert!(text.contains("[\n    x,\n    z,\n    a # A\n") && !text.contains("# B"), "{text}");
}

#[test]
fn keys_without_a_field_are_shown_and_kept() {
    let others = "  checks: [{mock_called: {name: gh, max: 1}}]\n  turns: [And again.]\n  mocks: {commands: {gh: [{stdout: fine}]}}\n";
    let project = greeter(&format!("cases:\n- id: one\n  prompt: old\n{others}- {{id: two, prompt: p}}\n"));
    let ui = Ui::start(&project);
    ui.get(ONE).says("Also in this case").says("max: 1").says("And again.").says("stdout: fine");
    ui.get("case?pack=skills/greeter&case=two").never_says("Also in this case");
    save_one(&ui, &[("prompt", "new")]).is(200);
    assert!(project.read(FILE).contains(&format!("  prompt: new\n{others}")));
}

#[test]
fn a_form_whose_case_has_changed_keeps_both_changes() {
    let project = greeter("cases: [{id: one, prompt: old, expected: first}]");
    let ui = Ui::start(&project);
    let stale = shown(&ui.get(ONE));
    project.run("case edit --id one --contains theirs --outcome second").exits(0);
    let page = ui.post(ONE, &[("shown", &stale), ("prompt", "mine"), ("expected", "third")]).is(400);
    page.says(">mine</textarea>")
        .says(">theirs</textarea>")
        .says(">third</textarea>")
        .says("<pre>second</pre>");
    assert_eq!(page.text.matches("You changed").count(), 1);
    let fresh = shown(&page);
    ui.post(ONE, &[("shown", &fresh), ("prompt", "mine"), ("contains", "theirs")]).says("Saved one");
}

#[test]
fn a_form_whose_case_is_renamed_unreadable_or_gone_keeps_what_was_typed() {
    let project = greeter("cases: [{id: one, prompt: old}]");
    let ui = Ui::start(&project);
    let opened = shown(&ui.get(ONE));
    let send = |address: &str| ui.post(address, &[("shown", &opened), ("prompt", "Typed with care")]);
    project.write(FILE, "cases: [");
    send(ONE).is(400).says("not valid YAML").says(">Typed with care<").says("case=one");
    project.write(FILE, "cases: [{id: other, prompt: else}]");
    send(ONE).is(400).says("any more").says(">Typed with care<").says(r#"name="id" value="one""#);
    project.write(FILE, "cases: [{id: uno, prompt: old}]");
    send(ONE).is(400).says("is now called").says(">Typed with care<").says("case=uno");
    send("case?pack=skills/greeter&case=uno").says("Saved uno");
}

#[test]
fn a_form_adds_one_case_however_often_it_is_sent() {
    let project = greeter("cases: []\n");
    let ui = Ui::start(&project);
    let form = ui.get(NEW).url.to_string();
    ui.post(&form, &[("prompt", "Name a cat.")]).says("Saved name-a-cat");
    ui.get(&form).says("case=name-a-cat").says(">Name a cat.<");
    ui.post(&form, &[("prompt", "Name a cat!")]).is(400).says("already added").says(">Name a cat!<");
    assert_eq!(cases(&project).as_array().unwrap().len(), 1);
    ui.post(ui.get(NEW).url.as_str(), &[("prompt", "Name a cat.")]).says("Saved name-a-cat-2");
}

#[test]
fn a_draft_is_pinned_from_its_pack_once_it_can_run() {
    let project = greeter("cases:\n- {id: one, prompt: p, status: draft}\n- {id: empty, status: draft}\n");
    let (ui, pin) = (Ui::start(&project), "pin?pack=skills/greeter");
    ui.get(PACK).says(r#"<button name="one""#);
    ui.post(pin, &[("one", "on")]).says("Pinned 1 case.").never_says("Pin one");
    ui.post(pin, &[("empty", "on")]).says("nothing was written").says("Pin empty");
}

#[test]
fn an_unclosed_quote_is_shown_where_it_opens() {
    let rest = "- id: two\n  prompt: fine\n  contains: [\"hello\"]\n";
    let project = greeter(&format!("cases:\n- id: one\n  prompt: \"Say hi\n{rest}"));
    project.run("lint skills/greeter").says("cases.yaml:3").says("continues to line 6");
    let ui = Ui::start(&project);
    ui.get(PACK).says("cannot be read. Line 3").never_says("No cases yet");
    // A quoted text of two lines is not at fault for a slip in its second.
    project.write(FILE, "cases:\n- id: one\n  prompt: \"Say\n    hi \\d\"\n");
    ui.get(PACK).says("unknown escape").never_says("not closed");
    project.write(FILE, "cases: []\n");
    ui.get(PACK).says("No cases yet").never_says("cannot be read");
}

#[test]
fn an_upload_stays_among_the_fixtures_and_replaces_nothing() {
    let project = greeter("cases: [{id: one, prompt: p, input: {files: [evals/fixtures/lacking.txt]}}]");
    let ui = Ui::start(&project);
    let upload = |name: &str, bytes: &[u8]| {
        let request = ui.request(Method::POST, &format!("fixture?pack=skills/greeter&name={name}"));
        ui.http.send(request.header("origin", ui.link.origin().ascii_serialization()).body(bytes.to_vec()))
    };
    let bytes = b"\xff\0\r\n";
    assert_eq!(upload("in/a.bin", bytes).is(200).text, "evals/fixtures/in/a.bin");
    upload("in/a.bin", bytes).is(200);
    for name in ["in/a.bin", "in", "in/a.bin/b"] {
        upload(name, b"other").is(400).says("already exists");
    }
    for name in ["", "../cases.yaml", "/a", "C:%5Ca", "a%0Ab", ".git/config"] {
        upload(name, b"x").is(400).says("cannot be the name");
    }
    upload("large", &vec![0; (8 << 20) + 1]).is(400).says("over 8 MiB");
    let fixtures = project.root.join("skills/greeter/evals/fixtures");
    assert_eq!(std::fs::read(fixtures.join("in/a.bin")).unwrap(), bytes);
    assert_eq!(std::fs::read_dir(fixtures).unwrap().count(), 1);
    ui.get(NEW).says(r#"value="evals/fixtures/in">"#).says(r#"value="evals/fixtures/in/a.bin">"#);
}

#[test]
#[ignore = "needs chromium and chromedriver on PATH"]
fn in_a_browser_nothing_typed_is_lost_and_files_are_added() {
    let project = greeter(
        "runs: 2\ncases:\n- id: one\n  prompt: load; say hi-$SKILLGATE_TRIAL\n  checks: [{matches: hi-1}]\n  min_pass_rate: 0.5\n",
    );
    project.write("skills/greeter/evals/fixtures/old.csv", "old");
    let (ui, browser) = (Ui::start(&project), Browser::start(&project));
    let open = |page: &str| browser.open(ui.link.join(page).unwrap().as_str());
    let feedback = || ui.get("feedback.json?id=latest");

    let run = format!("run?id={}", ui.check("greeter", "no-judge").id());
    open(&run);
    browser.fill("one", "Before Accept.");
    browser.click("Accept as the golden file…");
    browser.sees("Save as the golden file");
    feedback().says("Before Accept.");
    browser.inspect("accept-trials");
    open(&run);
    ui.post("note?id=latest", &[("case", "one"), ("note", "From another tab.")]);
    browser.fill("one", " More.");
    browser.sees("together with what another tab wrote");
    feedback().says("From another tab.").says("More.");
    browser.fill("one", " Before Back.");
    browser.back();
    wait_until("the note is saved", || feedback().text.contains("Before Back."));

    open(PACK);
    browser.click("Add a case");
    browser.fill("prompt", "Sum the rows.");
    browser.fill_by_id("pick-fixture", "evals/fixtures/old.csv");
    browser.fill_by_id("upload", project.write("../rows.csv", "1\n").to_str().unwrap());
    browser.sees("Uploaded evals/fixtures/rows.csv");
    browser.fill_by_id("upload", project.write("../old.csv", "different").to_str().unwrap());
    browser.sees("already exists");
    browser.click("Save the case");
    browser.sees("Saved sum-the-rows");
    browser.back();
    browser.sees("Save as a new case");
    browser.click("Save the case");
    browser.sees("Add a case");
    let written = cases(&project);
    assert_eq!(written.as_array().unwrap().len(), 2);
    assert_eq!(written[1]["input"]["files"].as_array().unwrap().len(), 2);
    project.run("case add --id rough --prompt Later --status draft").exits(0);
    // The refused upload is an error in the console, which `inspect` would find.
    browser.clear_console();
    open(PACK);
    browser.inspect("pack-with-draft");
    browser.click("Pin rough");
    browser.sees("Pinned 1 case");
    browser.click("Edit one");
    browser.sees("Also in this case");
    browser.inspect("case-other-keys");
    project.write(FILE, "cases:\n- id: one\n  prompt: \"Say hi\n- {id: two, prompt: \"fine\"}\n");
    open(PACK);
    browser.sees("cannot be read");
    browser.inspect("pack-unreadable");
}
