//! What the words of a pack's own command lines mean.

use serde_json::json;

use crate::support::Project;

/// The outcome of each case. A row has what the agent does, and the case's other keys.
fn outcomes(rows: &[(&str, serde_json::Value)]) -> Vec<String> {
    let mut cases = Vec::new();
    for (row, (agent, keys)) in rows.iter().enumerate() {
        let mut case = keys.clone();
        case["id"] = json!(format!("row-{row}"));
        case["prompt"] = json!(format!("load; {agent}"));
        cases.push(case);
    }
    let project = Project::with_agent();
    project.pack("demo", &json!({"cases": cases}).to_string());
    project.write("skills/demo/scripts/release.sh", "echo shipped\n");
    project.write("skills/demo/evals/verify.sh", "echo verified\n");
    let ran = project.run("check skills/demo --no-judge --json");
    ran.outcomes().iter().map(ToString::to_string).collect()
}

fn verifier(line: &str) -> serde_json::Value {
    json!({"checks": [{"command": line}]})
}

#[test]
fn the_skills_own_file_never_stands_in_for_the_agents_work() {
    let rows = [
        "test -f scripts/release.sh",
        "[ -s ./scripts/release.sh ]",
        "grep -q shipped scripts/release.sh",
        "grep -q shipped < scripts/release.sh",
        "sh -n scripts/release.sh",
    ];
    let outcomes = outcomes(&rows.map(|line| ("true", verifier(line))));
    assert!(outcomes.iter().all(|outcome| outcome != "passed"), "{outcomes:?}");
}

#[test]
fn a_line_finds_the_packs_scripts_and_the_agents_files() {
    let writes = "mkdir scripts evals; echo 'echo mine' | tee scripts/release.sh > evals/verify.sh";
    let copies = json!({"setup": "cp scripts/release.sh a.sh", "checks": [{"file_exists": "a.sh"}]});
    let rows = [
        ("true", verifier("scripts/release.sh | grep -q shipped")),
        ("true", verifier("nice -n 5 sh -e scripts/release.sh | grep -q shipped")),
        ("true", verifier(r#"test "$(evals/verify.sh)" = verified"#)),
        ("true", verifier(r#"grep -q shipped "$SKILLGATE_PACK_DIR/scripts/release.sh""#)),
        (writes, verifier("sh scripts/release.sh | grep -q mine")),
        (writes, verifier("sh evals/verify.sh | grep -q verified")),
        ("echo see evals/verify.sh > a.md", verifier("grep -q evals/verify.sh a.md")),
        ("true", copies),
    ];
    assert_eq!(outcomes(&rows), ["passed"; 8]);
}
