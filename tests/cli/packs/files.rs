//! A pack's files: what is refused, and what reaches the workspace.

use std::fs;
use std::os::unix::fs::symlink;

use super::{CASES, ONE_CASE, SKILL, check, demo, faults};
use crate::checks::ends_as_named;
use crate::support::{Project, Ran};

fn link(project: &Project, path: &str, target: &str) {
    let path = project.root.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    symlink(target, path).unwrap();
}

#[test]
fn paths_and_links_that_leave_are_refused() {
    let project = demo(
        r"cases:
  - id: a
    prompt: load
    input:
      files:
        - ../outside.txt
        - /absent/outside.txt
        - {src: SKILL.md, dest: ../x}
        - {src: SKILL.md, dest: /absent/x}
        - {src: SKILL.md, dest: 'a\..\..\x'}
        - evals/fixtures/out.txt
        - evals/fixtures/up/outside.txt
        - evals/fixtures/dangling
        - evals/fixtures/loop
        - evals/fixtures
    golden:
      path: evals/goldens/../../../outside.txt
      output_path: ../x
    checks: [changes_within: ..]
  - {id: b, prompt: load, status: draft, golden: {path: evals/goldens/out.txt}}
",
    );
    project.write("skills/outside.txt", "private");
    for (path, target) in [
        ("fixtures/out.txt", "../../../outside.txt"),
        ("fixtures/up", "../../.."),
        ("fixtures/dangling", "nowhere"),
        ("fixtures/loop", "."),
        ("goldens/out.txt", "../../../outside.txt"),
    ] {
        link(&project, &format!("skills/demo/evals/{path}"), target);
    }
    let lines = (6..=20).filter(|line| *line != 16);
    assert_eq!(
        faults(&check(&project).exits(2)),
        lines.map(|line| format!("{line} error path-escapes")).collect::<Vec<_>>()
    );
    assert!(project.agent_calls().is_empty());

    for path in [CASES, SKILL] {
        fs::remove_file(project.root.join(path)).unwrap();
        link(&project, path, &project.write("outside.txt", ONE_CASE).to_string_lossy());
        check(&project).exits(2).says("replace the link with a copy");
    }
}

/// The files that the first case's agent finds in its workspace.
fn workspace(project: &Project, input: &str) -> (Vec<String>, Ran) {
    let listing = "load; find . -type f -not -path './.git/*'";
    project.write(CASES, format!("cases:\n- id: a\n  prompt: {listing}\n  input: {{files: {input}}}\n"));
    let ran = check(project).exits(0);
    let answer = ran.json()["tasks"][0]["trials"][0]["evidence"]["answer"].take();
    let mut files: Vec<String> = answer.as_str().unwrap().lines().map(|line| line[2..].to_owned()).collect();
    files.sort();
    (files, ran)
}

#[test]
fn a_fixture_is_a_file_or_a_folder() {
    let project = demo("");
    for path in ["a.txt", "app/.env", "app/src/é main.c"] {
        project.write(&format!("skills/demo/evals/fixtures/{path}"), path);
    }
    link(&project, "skills/demo/evals/fixtures/linked.txt", "a.txt");
    let input = "[evals/fixtures/app, {src: evals/fixtures/app/src/, dest: .}, evals/fixtures/linked.txt,
      {src: evals/fixtures/a.txt, dest: docs/}, {src: ./evals//fixtures/a.txt, dest: b/c.txt}]";
    let skill = ".agents/skills/demo/SKILL.md";
    assert_eq!(
        workspace(&project, input).0,
        [skill, "app/.env", "app/src/é main.c", "b/c.txt", "docs/a.txt", "linked.txt", "é main.c"]
    );
    for dests in [["a", "a/b"], ["a/b", "a"], ["a", "output"], ["a", ".git"]] {
        let files = dests.map(|dest| format!("{{src: SKILL.md, dest: {dest}}}")).join(", ");
        project.write(CASES, format!("cases: [{{id: a, prompt: load, input: {{files: [{files}]}}}}]"));
        check(&project).exits(2).says("both a file and a folder");
    }
}

#[test]
fn no_spelling_or_link_carries_a_golden_into_the_workspace() {
    let project = demo("");
    project.write("skills/demo/evals/goldens/a.txt", "the answer");
    project.write("skills/demo/evals/shared/b.txt", "the answer");
    link(&project, "skills/demo/evals/goldens/b.txt", "../shared/b.txt");
    link(&project, "skills/demo/evals/fixtures/a.txt", "../goldens/a.txt");
    link(&project, "skills/demo/references", "evals/goldens");
    let input = "[./evals/goldens/a.txt, evals/x/../goldens, evals/fixtures/a.txt, references/a.txt, evals/cases.yaml,
      evals/goldens/b.txt]";
    let (files, ran) = workspace(&project, input);
    assert_eq!(files, [".agents/skills/demo/SKILL.md"]);
    assert!(faults(&ran).len() >= 6 && faults(&ran).iter().all(|fault| fault.ends_with("golden-as-fixture")));
}

#[test]
fn no_variable_points_at_the_project_and_reading_the_evals_voids_a_trial() {
    let project = demo("");
    let root = project.root.display();
    project.write(
        CASES,
        format!(
            "cases:\n- {{id: passed, prompt: load; env | grep -v SKILLGATE_TASK, not_contains: {root}}}
- {{id: unscored, prompt: load; tool read {root}/skills/demo/evals/goldens/a.txt}}"
        ),
    );
    let pwd = project.root.clone();
    ends_as_named(&project.with("PWD", pwd.display()), "--no-judge").exits(2);
}

#[test]
fn the_skill_is_staged_without_its_evals_and_private_files() {
    let project = demo("");
    for path in [
        ".env",
        ".env.local",
        ".git/config",
        "node_modules/a",
        "lib/__pycache__/a",
        "lib/evals/a",
        ".env.example",
    ] {
        project.write(&format!("skills/demo/{path}"), "a");
    }
    link(&project, "skills/demo/lib/linked", "../.env.example");
    link(&project, "skills/demo/out", "../../skillgate.yaml");
    let (files, ran) = workspace(&project, "[]");
    assert_eq!(
        files,
        [".env.example", "SKILL.md", "lib/linked"].map(|path| format!(".agents/skills/demo/{path}"))
    );
    assert_eq!(faults(&ran), ["1 warning stray-link"]);
}

#[test]
fn the_conventions_of_skillgate_ai_hold() {
    let project = demo(
        r"
x-answer: &answer {golden: {output_path: output/answer.txt}, contains: hello}
cases:
  - {id: passed-own-folder, prompt: load; .skillgate/skills/demo/scripts/task.sh, contains: load; .skillgate}
  - {<<: *answer, id: passed-answer-file, prompt: load; say hello}
  - {<<: *answer, id: failed-output-is-not-empty, prompt: load; touch output/a; say hello}
  - {<<: *answer, id: failed-no-answer, prompt: load}
",
    );
    project.edit(SKILL, "warmly.", "warmly. Run .skillgate/skills/demo/scripts/task.sh.");
    project.program("skills/demo/scripts/task.sh", "echo \"$SKILLGATE_TASK\"");
    ends_as_named(&project, "--no-judge");
}

#[test]
fn a_check_writes_nothing_into_the_pack() {
    let project = demo(
        r"
entry: sh scripts/run.sh
cases:
  - id: passed
    prompt: load; sh $SKILLGATE_SKILL_DIR/scripts/run.sh
    input: {files: evals/fixtures/a.txt}
    checks: [command: sh scripts/run.sh]
",
    );
    project.write("skills/demo/scripts/run.sh", "echo more >> a.txt; touch \"$(dirname \"$0\")/cache\"");
    project.write("skills/demo/evals/fixtures/a.txt", "a");
    let pack = project.root.join("skills/demo");
    let contents = || {
        let entries = walkdir::WalkDir::new(&pack).sort_by_file_name().into_iter().map(Result::unwrap);
        entries.map(|entry| (fs::read(entry.path()).ok(), entry.into_path())).collect::<Vec<_>>()
    };
    let before = contents();
    ends_as_named(&project, "--no-judge");
    ends_as_named(&project, "--offline");
    // From inside the pack, with nothing above it that marks a project.
    fs::remove_file(project.root.join("skillgate.yaml")).unwrap();
    fs::remove_dir_all(project.root.join(".skillgate")).unwrap();
    project.ran(project.command("check --offline").current_dir(&pack).output().unwrap()).exits(0);
    assert_eq!(contents(), before);
}
