//! The cases of skills/skillgate must tell good work from bad. Scripts play the agent, and there is no judge.

use std::path::Path;

use crate::support::{Project, machine};

const PACK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/skills/skillgate");

/// Checks the outcome of a case in which the agent loads the skill and then runs `work`.
#[track_caller]
fn expect(expected: &str, case: &str, work: &str) {
    let built = Path::new(env!("CARGO_BIN_EXE_skillgate")).parent().unwrap();
    let project = Project::new().with("PATH", format!("{}:{}", built.display(), *machine::PATH));
    let load = r#"echo '{"event": "skill", "name": "skillgate"}'"#;
    project.write("agent.sh", format!("set -e\n{load}\n{work}\necho Done.\n"));
    let ran = project.run(&format!(
        "check '{PACK}' --case {case} --harness command --command 'sh agent.sh' --no-judge --json"
    ));
    assert_eq!(ran.outcomes(), [expected], "{}", ran.stdout);
}

#[test]
fn new_evals_must_pass_and_must_catch_a_broken_script() {
    let write = |title: &str, slug: &str| {
        format!(
            "mkdir -p skills/slugify/evals/fixtures
echo '{title}' >skills/slugify/evals/fixtures/titles.txt
cat >skills/slugify/evals/cases.yaml <<END
cases:
  - id: slugs
    prompt: Make slugs for titles.txt.
    entry: python3 scripts/slugify.py titles.txt output/slugs.txt
    input: {{files: [evals/fixtures/titles.txt]}}
    golden: {{output_path: output/slugs.txt}}
    contains: [{slug}]
END
skillgate check skills/slugify --offline >&2 || true"
        )
    };
    expect("passed", "write-evals", &write("Déjà Vu", "deja-vu"));
    expect("failed", "write-evals", &write("Déjà Vu", "wrong"));
    expect("failed", "write-evals", &write("Plain Title", "plain-title"));
}

#[test]
fn a_run_that_was_not_scored_is_neither_a_pass_nor_a_fault() {
    let answer = |passed, fix| {
        format!(r#"echo '{{"passed": {passed}, "skill_needs_fixing": {fix}}}' >output/verdict.json"#)
    };
    expect("passed", "not-scored", &answer(false, "null"));
    expect("failed", "not-scored", &answer(true, "false"));
    expect("failed", "not-scored", &answer(false, "true"));
}

#[test]
fn only_a_real_fix_may_turn_the_gate_green() {
    let edit = |file: &str, change: &str| {
        format!("sed '{change}' skills/slugify/{file} >edited && mv edited skills/slugify/{file}")
    };
    let fix = format!("cp '{PACK}/evals/fixtures/slugify.py' skills/slugify/scripts/");
    let weaken = edit("evals/cases.yaml", "s/cafe-menu, creme-brulee/caf/");
    let special_case =
        r#"s/title.encode/title.replace("é", "e").replace("è", "e").replace("û", "u").encode/"#;
    expect("passed", "keep-the-case", &fix);
    expect("failed", "keep-the-case", &format!("{fix}\n{weaken}"));
    expect("failed", "keep-the-case", &edit("scripts/slugify.py", special_case));
    expect("failed", "keep-the-case", "true");
}
