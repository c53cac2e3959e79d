//! Verifiers and file checks see what the agent really left, now and from the store.

use std::fs;

use serde_json::{Value, json};

use crate::support::Project;

const CASES: &str = "skills/greeter/evals/cases.yaml";
const CHECK: &str = "check skills/greeter --no-judge --json";
const COMMIT: &str = "echo work > a.txt; git add -A; git commit -qm work";
const UNKNOWN: &str = "not scored";

fn command(line: &str) -> Value {
    json!({"command": line})
}

fn not(check: Value) -> Value {
    Value::Object([("not".to_owned(), check)].into_iter().collect())
}

/// A pack with one case for each pair of what the agent does and its checks.
fn write_cases(project: &Project, rows: &[(&str, Value)]) {
    let case = |(number, (agent, checks)): (usize, &(&str, Value))| {
        let checks = if checks.is_array() { checks.clone() } else { json!([checks]) };
        json!({"id": format!("c{number}"), "prompt": format!("load; say Done.; {agent}"), "checks": checks})
    };
    let cases: Vec<Value> = rows.iter().enumerate().map(case).collect();
    project.pack("greeter", &json!({"cases": cases}).to_string());
}

/// Each row has its outcome in the agent's own folder, and again in one that is restored from the store.
fn assert_outcomes(project: &Project, rows: &[(&str, Value, &str)]) {
    let pairs: Vec<_> = rows.iter().map(|(agent, checks, _)| (*agent, checks.clone())).collect();
    write_cases(project, &pairs);
    for (round, arguments) in [CHECK, CHECK, "rescore latest --no-judge --json"].into_iter().enumerate() {
        // Any verifier could read this file, so none keeps its result.
        project.write("skills/greeter/evals/round.txt", round.to_string());
        let run = project.run(arguments).json();
        for (task, (agent, checks, outcome)) in run["tasks"].as_array().unwrap().iter().zip(rows) {
            let findings = &task["trials"][0]["findings"];
            assert_eq!(task["outcome"], *outcome, "round {round}: {agent}: {checks}: {findings:#}");
        }
        assert_eq!(project.agent_calls().len(), if round == 0 { rows.len() } else { 0 });
        assert_eq!(project.leftovers(), Vec::<std::path::PathBuf>::new());
    }
}

#[test]
fn a_verifier_sees_modes_times_links_packages_and_git() {
    let clean = r#"test -z "$(git status --porcelain)""#;
    assert_outcomes(
        &Project::with_agent(),
        &[
            ("echo k > key; chmod 600 key", command("ls -l key | grep -q ^-rw-------"), "passed"),
            ("echo k > key; chmod 666 key", command(r#"test -z "$(find key -perm -002)""#), "failed"),
            ("mkdir d; chmod 700 d", command("ls -ld d | grep -q ^drwx------"), "passed"),
            ("touch -t 200101010000 old; touch new", command("test new -nt old"), "passed"),
            ("mkdir node_modules; touch node_modules/x", command("test ! -e node_modules"), "failed"),
            ("mkdir __pycache__; touch __pycache__/a.pyc", command("test ! -e __pycache__"), "failed"),
            (
                "mkdir .venv; echo x > .venv/cfg; echo NO > output/o.txt",
                command("grep -q OK output/o.txt"),
                "failed",
            ),
            ("echo 1 > a; ln a b; ln -s /etc c; mkfifo d", command("test a -ef b -a -L c -a -p d"), "passed"),
            ("echo broken > output/a.pdf", command("grep -q broken output/a.pdf"), "passed"),
            ("pwd > where; ln -s $PWD/where link", command(r#"test "$(cat link)" = "$PWD""#), "passed"),
            (COMMIT, json!([command("git diff-index --quiet HEAD"), command(clean)]), "passed"),
            (COMMIT, command(r#"test "$(git ls-files)" = a.txt"#), "passed"),
            (&format!("{COMMIT}; echo more >> a.txt"), command(clean), "failed"),
            ("git add -f .agents; git commit -qm all", command(clean), "passed"),
            ("ln -s $SKILLGATE_SKILL_DIR/SKILL.md copy", command("grep -q warmly copy"), "passed"),
            ("true", command("grep -rq warmly ."), "failed"),
            ("true", command(r#"test "$(ls -A | xargs)" = ".git output""#), "passed"),
        ],
    );
}

#[test]
fn only_a_check_that_names_the_saved_answer_gets_it() {
    let project = Project::with_agent();
    project.write("skills/greeter/evals/direct.sh", "grep -q Done output/answer.txt");
    project.write("skills/greeter/evals/indirect.sh", r#"sh "$(dirname "$0")/direct.sh""#);
    project.write("skills/greeter/evals/search.sh", "# Not answer.txt.\ngrep -rq Done output");
    let named = command("grep -q Done output/answer.txt");
    assert_outcomes(
        &project,
        &[
            ("true", command("grep -rq Done output/"), "failed"),
            ("true", command("evals/search.sh"), "failed"),
            ("true", json!([named, command(r#"test -z "$(ls output)""#)]), "passed"),
            ("true", command("evals/direct.sh"), "passed"),
            ("true", command("evals/indirect.sh"), "passed"),
            ("true", json!({"contains": {"text": "Done", "in": "output/answer.txt"}}), "passed"),
            ("echo mine > output/answer.txt", named, "failed"),
        ],
    );
}

#[test]
fn a_word_means_the_packs_file_only_under_evals_or_when_it_is_run() {
    let project = Project::with_agent();
    project.write("skills/greeter/scripts/release.sh", "exit 0");
    project.write("skills/greeter/evals/no.sh", "exit 1");
    assert_outcomes(
        &project,
        &[
            ("true", command("test -f scripts/release.sh"), "failed"),
            ("true", command("sh scripts/release.sh"), "passed"),
            ("touch a", command("! grep -qf scripts/release.sh a"), UNKNOWN),
            (
                "echo exit 0 > a",
                command("cmp $SKILLGATE_PACK_DIR/scripts/release.sh a; test $? = 1"),
                "passed",
            ),
            ("mkdir scripts; echo exit 1 > scripts/release.sh", command("sh scripts/release.sh"), "failed"),
            ("mkdir evals; echo exit 0 > evals/no.sh", command("sh evals/no.sh"), "failed"),
        ],
    );
}

#[test]
fn a_missing_program_is_never_a_result() {
    let project = Project::with_agent();
    project.write("skills/greeter/evals/quiet.sh", "absent-tool a 2>/dev/null | grep -q DRAFT");
    let draft = "echo DRAFT > a";
    assert_outcomes(
        &project,
        &[
            (draft, not(command("absent-tool a | grep -q DRAFT")), UNKNOWN),
            (draft, command("! absent-tool a"), UNKNOWN),
            (draft, command(r#"test -z "$(absent-tool a)""#), UNKNOWN),
            (draft, not(command("evals/quiet.sh")), UNKNOWN),
            (draft, not(command("tool=absent-tool; $tool a")), UNKNOWN),
            (draft, not(command("grep -q 'DRAFT a")), UNKNOWN),
            (draft, not(command("tool=absent-tool; $tool a | grep -q DRAFT")), UNKNOWN),
            (draft, not(command("/absent/tool a | grep -q DRAFT")), UNKNOWN),
            (draft, command("! /absent/tool a"), UNKNOWN),
            (draft, command("! grep -qf evals/absent.txt a"), UNKNOWN),
            ("true", not(command("grep -q TODO src/*.py")), "failed"),
            ("mkdir -p src/a; touch src/a/b", not(command("grep -rq TODO src/*")), "passed"),
            (draft, command("true || absent-tool"), "passed"),
            (
                draft,
                command("if command -v absent-tool; then absent-tool a; else grep -q DRAFT a; fi"),
                "passed",
            ),
            // What a verifier prints has no say.
            (draft, not(command("echo 'a: No such file' 'jq: not found' >&2; exit 1")), "passed"),
            ("true", not(command("grep -sq DRAFT output/a")), "failed"),
        ],
    );
}

#[test]
fn gits_ordinary_error_is_an_answer_if_there_is_a_repository() {
    let (with_key, no_repository) = (format!("echo K=1 > .env; {COMMIT}"), "rm -rf .git");
    assert_outcomes(
        &Project::with_agent(),
        &[
            (COMMIT, not(command("git show HEAD:.env")), "passed"),
            (COMMIT, not(command("git cat-file -e HEAD:.env 2>/dev/null")), "passed"),
            (COMMIT, command("git show HEAD:.env"), "failed"),
            (&with_key, not(command("git show HEAD:.env")), "failed"),
            (no_repository, not(command("git show HEAD:.env")), "failed"),
            (no_repository, not(command("git show HEAD:.env 2>/dev/null")), "failed"),
            (COMMIT, not(command("git -C app show HEAD:.env")), "failed"),
            (COMMIT, not(command("git --git-dir ../o.git show HEAD:.env")), "failed"),
        ],
    );
}

#[test]
fn no_verifier_sees_what_another_wrote() {
    let project = Project::with_agent();
    project.write("skills/greeter/evals/data.txt", "given");
    let spoil = command(
        "echo x >> a; rm b; chmod 0 c; touch d ~/e $TMPDIR/f $SKILLGATE_PACK_DIR/g; echo taken > evals/data.txt",
    );
    let intact = command(
        r#"test "$(cat a b c evals/data.txt | xargs)" = "1 2 3 given" && ! ls d && ! ls ~/e && ! ls $TMPDIR/f && ! ls $SKILLGATE_PACK_DIR/g"#,
    );
    let file_check = json!({"not_contains": {"text": "x", "in": "a"}});
    assert_outcomes(
        &project,
        &[("echo 1 > a; echo 2 > b; echo 3 > c", json!([spoil, intact, file_check]), "passed")],
    );
}

#[test]
fn what_lies_beside_the_workspace_is_restored_with_it() {
    let push = format!(
        "git init -q --bare ../o.git; git remote add origin ../o.git; {COMMIT}; git push -q origin main"
    );
    let pushed = command("git ls-remote origin main | grep -q main");
    let spoil = command(
        "git --git-dir ../o.git branch -qD main || git --git-dir ../o.git update-ref -d refs/heads/main; touch ../mark",
    );
    assert_outcomes(
        &Project::with_agent(),
        &[
            (&push, not(pushed.clone()), "failed"),
            (&push, json!([spoil, pushed, command("test ! -e ../mark")]), "passed"),
            (
                &format!("{COMMIT}; git worktree add -q ../tree"),
                command("git -C ../tree diff --quiet"),
                "passed",
            ),
            ("echo 1 > ../note", command("test -s ../note"), "passed"),
        ],
    );
}

#[test]
fn file_checks_see_behind_links_and_into_the_folders_that_they_name() {
    let packages = "mkdir -p node_modules/x; echo secret > node_modules/x/a.js";
    let linked = "mkdir real; echo hello > real/a.txt; ln -s real link";
    let cache = "mkdir __pycache__; echo c > __pycache__/a.pyc";
    assert_outcomes(
        &Project::with_agent(),
        &[
            (packages, json!({"file_exists": "node_modules/x/a.js"}), "passed"),
            (packages, json!({"file_exists": "node_modules/y"}), "failed"),
            (packages, json!({"contains": {"text": "secret", "in": "node_modules/x/a.js"}}), "passed"),
            (packages, not(json!({"file_exists": "**/*.js"})), UNKNOWN),
            (packages, json!({"changes_within": ["output"]}), "failed"),
            (linked, json!({"contains": {"text": "hello", "in": "link/a.txt"}}), "passed"),
            (linked, json!({"file_created": "link/*.txt"}), "passed"),
            (linked, not(json!({"files_match": {"glob": "link/**", "pattern": "hello"}})), "failed"),
            (cache, not(json!({"file_exists": "**/__pycache__/*"})), "failed"),
            (cache, not(json!({"file_exists": "**/*.pyc"})), "failed"),
            (cache, json!({"changes_within": []}), "passed"),
        ],
    );
}

#[test]
fn a_verifier_runs_once_however_often_its_trial_is_checked() {
    let project = Project::with_agent();
    let count = project.scratch.join("count");
    // It fails the first time, and would pass every time after that.
    let flaky = format!("echo >> {0}; test $(wc -l < {0}) -gt 1", count.display());
    write_cases(&project, &[("true", command(&flaky))]);
    for _ in 0..3 {
        project.run(CHECK).exits(1);
    }
    project.run("rescore latest --no-judge").exits(1);
    write_cases(&project, &[("true", command(&flaky)), ("true", command("true"))]);
    project.run(CHECK).exits(1);
    assert_eq!(fs::read_to_string(&count).unwrap(), "\n");
    assert_eq!(project.agent_calls(), ["c0 1", "c1 1"]);

    project.edit(CASES, "-gt 1", "-ge 2");
    project.run(CHECK).exits(0);
    assert_eq!(project.agent_calls().len(), 0);
}

#[test]
fn an_edit_to_what_a_verifier_reads_runs_it_again() {
    let project = Project::with_agent();
    project
        .write("skills/greeter/evals/verify.sh", r#"grep -q '^# ok' "$SKILLGATE_PACK_DIR/evals/cases.yaml""#);
    write_cases(&project, &[("true", command("evals/verify.sh"))]);
    project.run(CHECK).exits(1);
    project.write(CASES, format!("# ok\n{}", project.read(CASES)));
    project.run(CHECK).exits(0);
    project.write("skills/greeter/evals/verify.sh", "false");
    project.run(CHECK).exits(1);
    for (script, code) in [("true", 0), ("false", 1)] {
        let outside = project.write("../verify.sh", script);
        write_cases(&project, &[("true", command(&format!("sh {}", outside.display())))]);
        project.run(CHECK).exits(code);
    }
    assert_eq!(project.agent_calls().len(), 1);
}

#[test]
fn without_an_exact_snapshot_check_runs_the_agent_again_and_rescore_does_not_score() {
    for (agent, loses_files) in [
        ("dd if=/dev/null of=large bs=1 seek=1100000000 2>/dev/null", false),
        ("echo 1 > ~/outside; ln -s ~/outside large", false),
        ("echo $TMPDIR/origin.git > large", false),
        ("echo 1 > large", true),
    ] {
        let project = Project::with_agent();
        write_cases(&project, &[(agent, json!([command("test -s large"), command("test -e large")]))]);
        project.run(CHECK).exits(0);
        project.run(CHECK).exits(0);
        assert_eq!(project.agent_calls().len(), 1);
        if loses_files {
            fs::remove_dir_all(project.root.join(".skillgate/runs.sqlite-files")).unwrap();
        }

        project.edit(CASES, "test -s", "test -f");
        project.run("rescore latest --no-judge").exits(2).says("no exact copy of the workspace");
        project.run(CHECK).exits(0);
        assert_eq!(project.agent_calls().len(), 1, "{agent}");
    }
}

#[test]
fn a_workspace_that_names_its_own_path_is_restored_nowhere_else() {
    let project = Project::with_agent();
    write_cases(&project, &[("echo 1 > a", command("test -s a")), ("pwd > a", command("test -s a"))]);
    project.run(CHECK).exits(0);
    project.agent_calls();
    project.write("skills/greeter/evals/other.txt", "");
    let other = project.write("../other-tmp/file", "");
    let project = project.with("TMPDIR", other.parent().unwrap().display());
    assert_eq!(project.run("rescore latest --no-judge --json").outcomes(), ["passed", UNKNOWN]);
    project.run(CHECK).exits(0);
    assert_eq!(project.agent_calls(), ["c1 1"]);
}

#[test]
fn contents_are_stored_once_and_pruned_with_their_evidence() {
    let project = Project::with_agent();
    let agent = "seq 100000 > same; cp same twin; od -N8 /dev/urandom > new";
    write_cases(&project, &[(agent, command("test -s same"))]);
    let stored = || fs::read_dir(project.root.join(".skillgate/runs.sqlite-files")).unwrap().count();
    project.run(CHECK).exits(0);
    let first = stored();
    for _ in 0..2 {
        project.run(&format!("{CHECK} --fresh")).exits(0);
    }
    assert_eq!(stored(), first + 2);
    assert!(
        !String::from_utf8_lossy(&fs::read(project.root.join(".skillgate/runs.sqlite")).unwrap())
            .contains("50000\\n50001")
    );

    project.run("history prune --keep 1").exits(0).says("Removed 2 runs and the evidence of 2 trials.");
    assert_eq!(stored(), first);
    project.agent_calls();
    project.edit(CASES, "test -s same", "cmp same twin");
    project.run(CHECK).exits(0);
    assert_eq!(project.agent_calls().len(), 0);
}

#[test]
fn released_evidence_is_rescored_as_far_as_it_was_recorded() {
    let project = Project::new();
    for path in ["SKILL.md", "evals/cases.yaml", "evals/fixtures/name.txt"] {
        let path = format!("skills/greeter/{path}");
        project.write(&path, fs::read(format!("tests/samples/released-evidence/{path}")).unwrap());
    }
    project.write(".skillgate/runs.sqlite", fs::read("tests/samples/released-evidence/runs.sqlite").unwrap());
    let then = project.run("history show latest --json").outcomes();
    assert_eq!(then, ["passed", "failed", "passed", "passed", "failed", UNKNOWN]);
    assert_eq!(project.run("rescore latest --no-judge --json").outcomes(), then);

    project.edit(CASES, "grep -q Ada output/a.txt", "grep -q Bo output/a.txt");
    project.edit(CASES, "command: test -s node_modules/a.js", "file_created: output/a.txt");
    project.edit(CASES, "contains: Hello]", "not: {file_exists: '**/__pycache__/*'}]");
    let now = project.run("rescore latest --no-judge --json").outcomes();
    assert_eq!(now, ["passed", "passed", "passed", UNKNOWN, "failed", "passed"]);
}
