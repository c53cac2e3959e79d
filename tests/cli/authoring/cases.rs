//! `case list`, `add`, `edit` and `remove`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::{CASES, greeter, names_in, written};
use crate::support::Project;

const COMMENTED: &str = "\
# Ours.
schema: 1
owner: docs team   # not a key of skillgate's
cases:
  # The usual one.
  - id: one
    prompt: load; say hi  # short
    ticket: 1.10
    contains: [hi]

  - {id: two, prompt: say no, should_trigger: no}
runs: 1
";

#[test]
fn edits_keep_comments_order_and_unknown_keys() {
    let project = greeter(COMMENTED);
    project.write("names.csv", "Ada\n");
    let edits = [
        "case add greeter --prompt 'Greet #1: all of names.csv' --input names.csv --output output/a.txt --expected 007",
        "case edit --id one --prompt 'load; say hello' --contains hello --tag smoke",
        "case edit skills/greeter --id two --status draft",
    ];
    let printed: String = edits.iter().map(|edit| project.run(edit).exits(0).stdout).collect();
    insta::assert_snapshot!(format!("{printed}\n{}", project.read(CASES)));
    assert_eq!(project.read("skills/greeter/evals/fixtures/names.csv"), "Ada\n");
    project.run("check skills/greeter --case one --no-judge").exits(0);
}

#[test]
fn undoing_an_edit_gives_back_the_same_bytes_in_every_encoding() {
    let crlf = COMMENTED.replace('\n', "\r\n");
    let utf16 = format!("\u{feff}{crlf}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [COMMENTED.trim_end().into(), format!("\u{feff}{crlf}").into_bytes(), utf16] {
        let project = greeter("");
        let path = project.write(CASES, &bytes);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o660)).unwrap();
        project.run("case add --id three --prompt 'é\nand more'").exits(0);
        project.run("case edit --id one --output output/a --assert Polite.").exits(0);
        assert_eq!(project.run("case list --json").json()[2]["prompt"], "é\nand more");
        project.run("case remove --id three").exits(0);
        project.run("case edit --id one --output '' --assert ''").exits(0);
        assert_eq!(fs::read(&path).unwrap(), bytes);
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o660);
    }
}

#[test]
fn a_refused_edit_writes_nothing() {
    let project = greeter(COMMENTED);
    project.write("names.csv", "Ada\n");
    for (edit, cause) in [
        ("add --id 'a b' --prompt p --input names.csv", "`a b` is not a valid id"),
        ("add --id one --prompt p", "already has a case `one`"),
        ("add --prompt p --input absent.csv", "does not exist"),
        ("add --prompt p --output ../x", "is outside the workspace"),
        ("add --prompt ' '", "no `prompt`"),
        ("edit --id one --match json", "this `golden` has no `path`"),
        ("edit --id onne --prompt p", "did you mean `one`?"),
        ("edit --id one", "--prompt"),
        ("remove --id three", "no case `three`"),
    ] {
        project.run(&format!("case {edit}")).exits(2).says(cause);
        assert_eq!((&*project.read(CASES), names_in(&project, "skills/greeter/evals").len()), (COMMENTED, 1));
    }
    project.run("case edit --id two --no-trigger").exits(0).says("nothing changed");
    project.run("case add --id one --prompt new --force").exits(0);
    assert_eq!(written(&project)["cases"][0], json!({"id": "one", "prompt": "new", "status": "pinned"}));
}

#[test]
fn an_edit_may_mend_a_pack_but_not_leave_it_broken() {
    let project = greeter("cases:\n  - {id: one, prompt: a}\n  - {id: two}\n");
    project.run("case add --prompt b").exits(2).says("no `prompt`");
    project.run("case remove --id two").exits(0);
    project.write(CASES, "cases: [");
    project.run("case add --prompt b").exits(2).says("not valid YAML");
}

#[test]
fn what_an_anchor_shares_does_not_change_for_the_others() {
    let text = "cases:\n  - &base {id: one, prompt: a, tags: [x]}\n  - {<<: *base, id: two}\n";
    let project = greeter(text);
    project.run("case edit --id one").exits(2).says("nothing to change");
    project.run("case edit --id one --tag y").exits(2).says("anchor");
    project.run("case remove --id one").exits(2).says("anchor");
    project.run("case edit --id two --tag y").exits(0);
    assert_eq!(project.read(CASES), text.replace("id: two", "id: two, tags: [\"y\"]"));
}

#[test]
fn edits_at_the_same_time_are_all_kept() {
    let project = greeter("cases: []\n");
    let children: Vec<_> =
        (0..8).map(|_| project.command("case add --prompt 'Say hi'").spawn().unwrap()).collect();
    for child in children {
        project.ran(child.wait_with_output().unwrap()).exits(0);
    }
    assert_eq!(written(&project)["cases"][7]["id"], "say-hi-8");
}

#[test]
fn fixtures_are_copied_and_never_overwritten() {
    let project = greeter(
        "cases: [{id: one, prompt: p, input: {files: [{src: evals/fixtures/a.txt, dest: in/b.txt}]}}]",
    );
    project.write("skills/greeter/evals/fixtures/a.txt", "old");
    project.program("repo/bin/run", "");
    project.run("case edit --id one --fixture a.txt --fixture repo").exits(0);
    let files = json!([{"src": "evals/fixtures/a.txt", "dest": "in/b.txt"}, {"src": "evals/fixtures/repo", "dest": "repo"}]);
    assert_eq!(written(&project)["cases"][0]["input"]["files"], files);
    let copy = project.root.join("skills/greeter/evals/fixtures/repo/bin/run");
    assert_eq!(copy.metadata().unwrap().permissions().mode() & 0o100, 0o100);
    project.write("a.txt", "new");
    project.run("case add --prompt p --input a.txt").exits(2).says("already exists, and differs");
    assert_eq!(project.read("skills/greeter/evals/fixtures/a.txt"), "old");
}

#[test]
fn nothing_is_written_through_a_link_out_of_the_pack() {
    let project = greeter("");
    let outside = project.write("../outside/cases.yaml", "cases: []\n");
    fs::remove_dir_all(project.root.join("skills/greeter/evals")).unwrap();
    symlink(outside.parent().unwrap(), project.root.join("skills/greeter/evals")).unwrap();
    project.run("case add --prompt p").exits(2).says("not a regular file inside the pack");
    assert_eq!(project.read("../outside/cases.yaml"), "cases: []\n");
}

#[test]
fn a_skill_without_cases_gets_its_file() {
    let project = greeter("");
    fs::remove_dir_all(project.root.join("skills/greeter/evals")).unwrap();
    project.run("case list").exits(0).says("no case yet");
    project.run("case add --prompt 'Name a cat.' --no-trigger").exits(0);
    let case = "  - id: name-a-cat\n    prompt: Name a cat.\n    should_trigger: false\n    status: pinned\n";
    assert_eq!(project.read(CASES), format!("schema: 1\nskill: greeter\ncases:\n{case}"));
    project.pack("other", "").run("case list").exits(2).says("there are 2 packs here");
}

#[test]
fn an_example_keeps_its_own_cases_by_its_marker_and_not_by_its_name() {
    let project = Project::new();
    project.run("example pdf").exits(0);
    fs::rename(project.root.join("skills/pdf"), project.root.join("skills/renamed")).unwrap();
    project
        .run("case add --id unrelated --force --prompt gone")
        .exits(2)
        .says("is part of this built-in example");
    project.run("case remove --id unrelated").exits(2).says("is part of this built-in example");
    project.write("rows.csv", "id,prompt\nunrelated,gone\n");
    project.run("case import renamed rows.csv --on-conflict replace").exits(2).says("built-in example");
    project.run("case add --id mine --prompt p").exits(0);
    project.run("case remove --id mine").exits(0);
    project.pack("pdf", "cases: [{id: unrelated, prompt: p}]").run("case remove pdf --id unrelated").exits(0);
}

#[test]
fn cases_in_another_format_are_listed_and_not_edited() {
    let foreign = r#"{"evals": [{"id": "theirs", "prompt": "Greet Ada", "expected_output": "A greeting"}]}"#;
    let project = greeter(foreign);
    project.run("case list").exits(0).says("read-only, in evals/cases.yaml");
    for edit in ["case add --prompt p", "case edit --id theirs --prompt p", "judge add-question --ask Why"] {
        project.run(edit).exits(2).says("another tool's format");
    }
    fs::rename(project.root.join(CASES), project.root.join("skills/greeter/evals/evals.json")).unwrap();
    for edit in [
        "edit --id theirs --prompt p",
        "remove --id theirs",
        "accept --case theirs",
        "add --id theirs --prompt p --force",
    ] {
        project
            .run(&format!("case {edit}"))
            .exits(2)
            .says("evals/evals.json:1, which skillgate runs but does not edit");
    }
    project.run("case add --id ours --prompt p").exits(0);
    let cases = project.run("case list --json").exits(0).json();
    assert_eq!([&cases[0]["editable"], &cases[1]["editable"]], [true, false]);
    assert_eq!(project.read("skills/greeter/evals/evals.json"), foreign);
}

#[test]
fn expected_writes_contains_and_outcome_writes_expected_as_the_help_says() {
    let project = greeter(COMMENTED);
    project.run("case add greeter --id three --prompt Hi --expected needle --outcome Polite").exits(0);
    let cases = project.read(CASES);
    let (_, added) = cases.split_once("three").unwrap();
    assert!(added.contains("expected: Polite"), "{added}");
    assert!(added.split_once("contains:").unwrap().1.contains("needle"), "{added}");
    project.run("case add -h").exits(0).says("--expected is another name for --contains");
}

#[test]
fn an_edit_does_not_drop_a_value_of_the_wrong_type() {
    let cases = "cases: [{id: a, prompt: p, golden: evals/goldens/g.txt}]";
    let project = greeter(cases);
    project.write("skills/greeter/evals/goldens/g.txt", "hello");
    let before = project.read(CASES);
    project.run("case edit --id a --output output/o.txt").exits(2).says("`golden` must be a mapping");
    assert_eq!(project.read(CASES), before);
    project.run("case edit --id a --golden evals/goldens/g.txt --output output/o.txt").exits(0);
    let golden = json!({"path": "evals/goldens/g.txt", "output_path": "output/o.txt"});
    assert_eq!(written(&project)["cases"][0]["golden"], golden);
}

#[test]
fn an_input_keeps_the_folder_that_the_prompt_names() {
    let project = Project::new();
    project.pack("greeter", "cases: [{id: one, prompt: p}]").write("src/Page.tsx", "slow");
    project.run("case add greeter --id two --prompt 'Speed up src/Page.tsx.' --input src/Page.tsx").exits(0);
    assert!(project.read("skills/greeter/evals/cases.yaml").contains("dest: src/Page.tsx"));
}
