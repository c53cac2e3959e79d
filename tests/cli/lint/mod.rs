//! `skillgate lint`: the command, its reports and its settings.

mod rules;
#[cfg(unix)]
mod samples;

use serde_json::{Value, json};

use crate::support::Project;

const DESCRIPTION: &str = "Greets people. Use when asked for a greeting. Do not use for letters.";
const CASES: &str = "cases:
  - {id: one, prompt: load; say Ada, contains: Ada, assertions: [The reply is one line.]}
  - {id: other, prompt: say no, should_trigger: false}
";

/// Writes a pack in which lint finds nothing, but for what is in `front` and `body`.
fn skill(project: &Project, name: &str, front: &str, body: &str) {
    let description =
        if front.contains("description:") { String::new() } else { format!("description: {DESCRIPTION}\n") };
    project.pack(name, CASES).write(
        &format!("skills/{name}/SKILL.md"),
        format!("---\nname: {name}\n{description}{front}---\n{body}\n"),
    );
}

/// "SEVERITY CODE" for each fault of a pack in the JSON.
fn faults(pack: &Value) -> Vec<String> {
    let text = |fault: &Value, key: &str| fault[key].as_str().unwrap().to_owned();
    let all = pack["diagnostics"].as_array().unwrap().iter();
    all.map(|fault| format!("{} {}", text(fault, "severity"), text(fault, "code"))).collect()
}

fn found(project: &Project, arguments: &str) -> Vec<String> {
    let review = project.run(&format!("lint --json {arguments}")).json();
    review["packs"].as_array().unwrap().iter().flat_map(faults).collect()
}

/// An error, a warning and a note.
fn flawed() -> Project {
    let project = Project::with_agent();
    skill(
        &project,
        "album",
        "version: 2\n",
        "Read [the rules](references/nameing.md) and [more](../gone.md).",
    );
    project.write("skills/album/references/naming.md", "");
    project
}

#[test]
fn each_format_reads_well() {
    let project = flawed();
    insta::assert_snapshot!("terminal", project.run("lint").exits(1).stdout);
    insta::assert_snapshot!("github", project.run("lint --format github").exits(1).stdout);
    insta::assert_snapshot!("json", project.run("lint --json").exits(1).stdout);
    let sarif = project.run("lint --format sarif").exits(1).stdout;
    insta::assert_snapshot!("sarif", sarif.replace(env!("CARGO_PKG_VERSION"), "[VERSION]"));
}

#[test]
fn only_errors_fail_unless_it_is_strict() {
    let project = flawed();
    project.edit("skills/album/SKILL.md", "nameing", "naming");
    for name in ["lint", "ingest", "validate"] {
        project.run(name).exits(0).says("OK  1 pack, 2 cases: 1 warning, 1 note");
    }
    project.run("lint --strict").exits(1).says("--strict fails on warnings");
    project.edit("skills/album/SKILL.md", "../gone.md", "#more");
    project.run("lint --strict").exits(0).says("1 note");
    assert!(project.agent_calls().is_empty() && !project.root.join(".skillgate").exists());
}

#[test]
fn what_cannot_be_linted_exits_2_with_a_document() {
    let project = Project::new();
    for arguments in ["", "nowhere", "--only style"] {
        let document = project.run(&format!("lint --json {arguments}")).exits(2).json();
        assert_eq!(document["error"]["kind"], "invalid_input");
    }
}

#[test]
fn a_broken_pack_is_listed_and_hides_no_other() {
    let project = flawed();
    project.write("skills/bare/SKILL.md", "# No front matter");
    let review = project.run("lint --json").exits(1).json();
    let bare = &review["packs"][1];
    assert_eq!(
        json!([bare["path"], bare["name"], bare["loads"], review["packs"][0]["loads"]]),
        json!(["skills/bare", "bare", false, true])
    );
    project.run("lint").says("Codex skips such a skill").says("--notes shows").never_says("not-portable");
    project.run("lint --notes").says("not-portable");
}

#[test]
fn only_picks_groups_but_never_passes_what_it_could_not_read() {
    let project = flawed();
    assert_eq!(found(&project, "--only structure"), ["note not-portable"]);
    assert_eq!(found(&project, "--only tests,context"), ["error dead-link", "warning dead-outside-link"]);
    project.run("lint --only activation --only budgets").exits(0).says("nothing found");
    project.write("skills/album/SKILL.md", "---\nname: \"a\n---\n");
    project.run("lint --only activation").exits(1).says("error[syntax]");
}

#[test]
fn levels_come_from_the_pack_and_then_the_project() {
    let project = flawed();
    project.write(
        "skillgate.yaml",
        "owner: me\nlint: {rules: {dead-link: off, not-portable: error, dead-outside-link: error}}",
    );
    project.write(
        "skills/album/evals/cases.yaml",
        format!("{CASES}lint: {{rules: {{dead-outside-link: note}}}}"),
    );
    assert_eq!(found(&project, ""), ["error not-portable", "note dead-outside-link"]);
    assert_eq!(faults(&project.run("lint --json").json()), ["warning unknown-key"]);
    project.write("skillgate.yaml", "lint: {rules: {dead-lnik: off}}");
    project.run("lint").exits(2).says("did you mean `dead-link`?");
}

#[test]
fn no_level_lets_a_pack_run_that_cannot_be_loaded() {
    let project = Project::with_agent();
    project.pack("greeter", "cases: [{id: one, prompt: load, input: {files: [evals/gone.txt]}}]");
    project.write("skillgate.yaml", "lint: {rules: {missing-file: off}}");
    project.run("lint").exits(1).says("error[missing-file]");
    project.run("check --no-judge").exits(2).says("error[missing-file]");
    project.write("skillgate.yaml", "lint: {rules: {duplicate-id: warning}}");
    project.run("lint").exits(2).says("`duplicate-id` is fatal");
    assert!(project.agent_calls().is_empty());
}

#[test]
fn a_check_warns_without_burying_its_verdict() {
    let project = Project::with_agent();
    skill(&project, "album", "version: 2\n", "[a](a.md) [b](b.md) [c](c.md) [d](d.md) [e](e.md)");
    let ran = project.run("check skills/album --no-judge --json").exits(0);
    ran.says("warning[dead-link]")
        .says("… and 2 more warnings; `skillgate lint` shows them")
        .never_says("not-portable");
    assert_eq!(faults(&json!({"diagnostics": ran.json()["warnings"]})), ["warning dead-link"; 5]);
}

#[test]
fn a_missing_verifier_stops_a_check_rather_than_failing_it() {
    let project = Project::with_agent();
    project.pack("greeter", "cases: [{id: one, prompt: load, checks: [command: python3 evals/verify.py]}]");
    project.run("check --no-judge").exits(2).says("error[missing-verifier]");
    assert!(project.agent_calls().is_empty());
}

#[test]
fn a_key_in_a_quoted_line_is_masked() {
    let project = Project::new().with("JEV_API_KEY", "a-very-secret-key");
    skill(&project, "album", "", "[a](gone.md) a-very-secret-key");
    for format in ["terminal", "json"] {
        project.run(&format!("lint --format {format}")).says("gone.md").never_says("a-very-secret-key");
    }
}

#[test]
fn our_own_packs_are_clean() {
    for folder in ["examples", "skills"] {
        let arguments = format!("lint --strict --notes '{}/{folder}'", env!("CARGO_MANIFEST_DIR"));
        Project::new().run(&arguments).exits(0).says("nothing found");
    }
}
