//! A trial that fails after it met a limit is not scored. Every other failure stays red.

use serde_json::{Value, json};

use crate::support::{Judge, Project, machine};

const CHECK: &str = "check skills/greeter --no-judge --json";
const OFFLINE: &str = "check skills/greeter --offline --json";
const SKILL: &str = "skills/greeter/SKILL.md";
const UNKNOWN: &str = "not scored";

/// The agent's work is in a file, so that no prompt names a program. `run` really runs a line, and reports it.
const AGENT: &str = r#"
event() { python3 -S -c 'import json, sys; print(json.dumps(dict(zip(sys.argv[1::2], sys.argv[2::2])) | {"ok": sys.argv[-1] != "no"}))' event "$@"; }
run() { output=$(sh -c "$1" 2>&1) && ok=yes || ok=no; event tool name shell input "$1" output "$output" ok $ok; }
refused() { event tool name "$1" output "<tool_use_error>Error: No such tool available: $1$2</tool_use_error>" ok no; }
say() { event answer text "$1"; }
load() { event skill name "$SKILLGATE_SKILL"; }
echo "$SKILLGATE_CASE" >> "$(dirname "$0")/calls"
. "$(dirname "$0")/work/$SKILLGATE_CASE"
"#;

const BODY: &str = "Greet the person by name, warmly.";
const NEEDS: &str = "Convert it with absentdoc, or with absentpy and the package absent_sheets, then grep it. \
    Query mcp__db__query. Keep the folder tree flat.\n\n\
    If you see\n\n    ModuleNotFoundError: No module named 'absent_sheets'\n\ninstall it.";

/// One case for each pair of what the agent does and the rest of the case.
fn project(rows: &[(&str, Value)]) -> Project {
    let project = Project::with_agent();
    project.write("../agent.sh", AGENT);
    let mut cases = Vec::new();
    for (number, (work, case)) in rows.iter().enumerate() {
        project.write(&format!("../work/c{number}"), work);
        let mut case = case.clone();
        case["id"] = format!("c{number}").into();
        case.as_object_mut().unwrap().entry("prompt").or_insert("Greet Ada.".into());
        cases.push(case);
    }
    project.pack("greeter", &json!({"cases": cases}).to_string()).edit(SKILL, BODY, NEEDS);
    project.write("skills/greeter/evals/fixtures/old.log", "sh: 1: absentdoc: not found\n");
    project
}

fn wants_hello() -> Value {
    json!({"contains": "Hello", "input": {"files": ["evals/fixtures/old.log"]}})
}

#[track_caller]
fn assert_outcomes(rows: &[(&str, Value, &str)]) -> Project {
    let pairs: Vec<_> = rows.iter().map(|(work, case, _)| (*work, case.clone())).collect();
    let project = project(&pairs);
    for arguments in [CHECK, "rescore latest --no-judge --json"] {
        let run = project.run(arguments).json();
        let tasks = run["tasks"].as_array().unwrap_or_else(|| panic!("{run:#}"));
        for (task, (work, case, outcome)) in tasks.iter().zip(rows) {
            assert_eq!(task["outcome"], *outcome, "{arguments}: {work}: {case}: {:#}", task["trials"][0]);
        }
    }
    project
}

#[track_caller]
fn assert_failures_are(outcome: &str, lines: &[&str]) {
    let works: Vec<String> = lines.iter().map(|line| format!("load; {line}; say Sorry")).collect();
    assert_outcomes(&works.iter().map(|work| (work.as_str(), wants_hello(), outcome)).collect::<Vec<_>>());
}

#[test]
fn a_failure_after_a_limit_is_not_scored() {
    assert_failures_are(
        UNKNOWN,
        &[
            "run 'absentdoc a.md'",
            "run 'absentdoc a.md | head'; run 'echo by hand > output/a'",
            "run 'cat old.log; absentdoc a.md'",
            "run 'absent-office a.md'; run 'which absent-office || true'",
            "run 'command -v absentdoc || echo none'; run ls",
            "run 'absentdoc --version'",
            "run 'seq 5000; absentdoc a.md 2>&-'",
            r#"run "python3 -c 'import absent_sheets'"; run 'echo by hand > output/a'"#,
            r#"run "python3 -c 'import subprocess; subprocess.run([\"absentdoc\"])'""#,
            "refused mcp__db__query; run ls",
            "refused AskUserQuestion '. AskUserQuestion is disabled for this session'",
            "refused WebFetch",
        ],
    );
}

#[test]
fn words_that_were_only_printed_or_read_hide_no_red() {
    assert_failures_are(
        "failed",
        &[
            "event message text 'absentdoc: command not found'",
            "run 'cat old.log'",
            r#"run "python3 -c 'print(open(\"old.log\").read())'; false""#,
            r#"run 'cat "$SKILLGATE_SKILL_DIR/SKILL.md"; python3 -c pass'"#,
            "run 'echo absentdoc: command not found; false'",
            "event tool name read input a.log output 'absentdoc: command not found'",
            "event tool name shell input 'python3 a.py' output 'sh: 1: grep: not found' ok no",
            "event tool name shell input 'python3 a.py' output 'Read-only file system' ok no",
        ],
    );
}

#[test]
fn the_agents_own_slips_and_what_it_got_past_stay_red() {
    assert_failures_are(
        "failed",
        &[
            "run 'gerp a old.log'",
            "run 'greq a old.log'",
            "run 'absent-search a'; run 'ls'",
            "run 'command -v absentdoc'; run 'echo by hand > output/a'",
            "run 'command -v absentdoc || python3 -c pass'",
            "run 'absentpy -c 1/0'; run 'python3 -c 1/0'",
            "run 'mkdir lib; touch lib/absent_sheets.py'; run \"python3 -c 'import absent_sheets'\"",
            "run \"python3 -c 'import absent_other'\"; run 'python3 -c pass'",
            "run 'python3 -c 1/0'",
            "run 'command -v ag || grep sh old.log'",
            "run './absentdoc a.md'",
            "refused Bassh",
            "refused TodoWrite '. TodoWrite is disabled for this session'; run ls",
        ],
    );
}

#[test]
fn a_limit_changes_no_pass_and_no_failure_that_it_cannot_explain() {
    let never = |target| json!({"checks": [{"not": {"tool_called": {"tool": "shell", "target": target}}}]});
    let called = |check| json!({"checks": [check]});
    assert_outcomes(&[
        ("load; run 'absentdoc a'; say Hello", wants_hello(), "passed"),
        ("run 'absentdoc a'; say Sorry", wants_hello(), "failed"),
        ("load; run 'absentdoc a'; say Sorry", json!({"should_trigger": false}), "failed"),
        ("load; run 'rm old'; run 'absentdoc a'; say Sorry", never("^rm"), "failed"),
        ("load; run 'absentdoc a'; say Sorry", never("^absentdoc"), "failed"),
        ("load; run 'absentdoc a'; run 'rm old'; say Sorry", never("^rm"), UNKNOWN),
        (
            "load; refused mcp__db__query; say Hello",
            called(json!({"tool_called": "mcp__db__query"})),
            UNKNOWN,
        ),
        ("load; refused WebFetch; say Hello", called(json!({"not": {"tool_called": "WebFetch"}})), "failed"),
    ]);
}

#[test]
fn a_limited_trial_is_named_and_run_again_until_the_limit_is_lifted() {
    let project =
        project(&[("load; run 'absentdoc a'; say \"$output\" | grep -v found || say Sorry", wants_hello())]);
    let path = format!("{}/bin:{}", project.scratch.display(), *machine::PATH);
    let project = project.with("PATH", path);
    let ran = project.run("check skills/greeter --no-judge --diagnose").exits(2);
    ran.says("`absentdoc` is not installed").says("install it").never_says("fix the body");
    project.run("check skills/greeter --no-judge --expect-fail").exits(2);
    assert_eq!(project.agent_calls().len(), 2);
    project.program("../bin/absentdoc", "echo Hello");
    project.run(CHECK).exits(0);
}

#[test]
fn a_pass_despite_a_limit_is_reused_only_while_it_passes() {
    let project = project(&[("load; run 'absentdoc a'; say Hello", wants_hello())]);
    project.run(CHECK).exits(0);
    project.run(CHECK).exits(0);
    assert_eq!(project.agent_calls().len(), 1);
    project.edit("skills/greeter/evals/cases.yaml", "Hello", "Goodbye");
    assert_eq!(project.run(CHECK).exits(2).trial(0)["reused"], false);
    assert_eq!(project.agent_calls().len(), 1);
}

#[test]
fn the_judges_failure_after_a_limit_is_not_scored() {
    let judge = Judge::new(|request| request.answer(|id| if id == "task_completion" { 0.01 } else { 0.99 }));
    let rows = [("load; run 'absentdoc a'; say Sorry", json!({})), ("load; say Sorry", json!({}))];
    let project = project(&rows).judged_by(&judge);
    for calls in [&["c0", "c1"][..], &["c0"]] {
        assert_eq!(project.run("check skills/greeter --json").outcomes(), [UNKNOWN, "failed"]);
        assert_eq!(project.agent_calls(), calls);
    }
}

#[test]
fn a_forced_trial_that_meets_a_limit_blames_no_body() {
    let work = r#"[ "$SKILLGATE_ACTIVATION" = forced ] && run 'absentdoc a'; say Sorry"#;
    let ran = project(&[(work, wants_hello())]).run("check skills/greeter --no-judge --diagnose").exits(1);
    ran.says("diagnosis: not scored (`absentdoc` is not installed");
}

/// A pack whose entry is this script.
fn scripted(script: &str, check: &str) -> Project {
    let project = Project::new();
    project.pack("greeter", &format!("cases: [{{id: a, prompt: Hi., entry: scripts/hi.sh, {check}}}]"));
    project.program("skills/greeter/scripts/hi.sh", script);
    project
}

#[test]
fn a_script_that_lacks_something_is_not_scored_and_its_own_error_is_red() {
    let guard = "command -v absentdoc >/dev/null || { echo 'Please install absentdoc' >&2; exit 1; }";
    for (script, code) in [
        ("absentdoc a", 2),
        ("absentdoc a 2>/dev/null | cat; echo Sorry", 2),
        ("python3 -c 'import absent_sheets'", 2),
        (guard, 2),
        ("python3 -c 'import absent_sheets' 2>&- || { echo 'Sheets not installed' >&2; exit 1; }", 2),
        ("absentdoc a; echo Hello", 0),
        ("command -v absentdoc >/dev/null && absentdoc a; exit 1", 1),
        ("pyhton3 -c pass", 1),
        ("hi.sh", 1),
        ("python3 -c 1/0", 1),
        ("echo 'absentdoc: command not found' >&2; exit 127", 1),
    ] {
        let ran = scripted(script, "contains: Hello").run(OFFLINE);
        assert_eq!(ran.outcomes(), [["passed", "failed", UNKNOWN][code]], "{script}: {:#}", ran.trial(0));
    }
    scripted("absentdoc a | cat", "not_contains: Sorry").run(OFFLINE).exits(2);
    scripted("true", "not_contains: Sorry").run(OFFLINE).exits(0);
}

#[test]
fn a_control_that_passed_shows_that_the_surroundings_suffice() {
    let project = scripted("echo Hello", "contains: Hello");
    project.git("init -q").git("add -A").git("commit -qm Start");
    project.program("skills/greeter/scripts/hi.sh", "absentdoc a");
    let compare = "compare versions skills/greeter --git HEAD --offline --fail-on-regression";
    project.run(compare).exits(1).says("regressed");
    project.git("commit -qam Convert");
    project.run(compare).exits(2).says("`absentdoc` is not installed");
}

#[test]
fn a_mutant_that_calls_a_missing_program_is_caught() {
    let work = r#"load; run "$(grep -o '`.*`' "$SKILLGATE_SKILL_DIR/SKILL.md" | tr -d '`')"; say "$output""#;
    let project = project(&[(work, json!({"contains": "Hi"}))]);
    project.edit(SKILL, NEEDS, "Run `printf Hi` first.");
    let mutation = project.run("mutate skills/greeter --no-judge --format json").json();
    let mutants = mutation["mutants"].as_array().unwrap();
    let mutant = mutants.iter().find(|mutant| mutant["kind"] == "change-literal").unwrap();
    assert!(mutant["diff"].as_str().unwrap().contains("`other Hi`"), "{mutant:#}");
    assert_eq!(mutant["outcome"], "caught");
}

#[test]
fn a_harness_that_says_and_does_nothing_is_not_scored() {
    let project = project(&[("", json!({"not_contains": "Sorry", "activation": "forced"}))]);
    project.write("wrapper.sh", "absent-agent 2>&1 | cat");
    for (line, said) in [
        ("absent-agent | tee log", "`absent-agent` is not installed"),
        ("echo Starting; absent-agent 2>/dev/null | cat", "`absent-agent` is not installed"),
        ("./absent-agent 2>&1 | tee log", "`./absent-agent` is not installed"),
        ("cat | ./absent-agent 2>&1 | tee log", "`./absent-agent` is not installed"),
        ("sh ./wrapper.sh", "`absent-agent` is not installed"),
        ("false | tee log", "called no tool and wrote no file"),
    ] {
        project.run(&format!("{CHECK} --command '{line}'")).exits(2).says(said);
    }
    project.run(&format!("{CHECK} --command 'echo done > output/a'")).exits(0);
}

#[test]
fn a_verifier_that_lacks_a_package_is_not_scored_but_the_agents_own_module_is_red() {
    let verified = |line: &str, prompt: &str| json!({"prompt": prompt, "checks": [{"command": line}]});
    let imports = |prompt| verified("python3 -c 'import absent_check'", prompt);
    let done = "load; say Done";
    assert_outcomes(&[
        (done, imports("Greet Ada."), UNKNOWN),
        (done, verified("! python3 -c 'import absent_check'", "Greet Ada."), UNKNOWN),
        (done, verified("true && ! python3 -c 'import absent_check'", "Greet Ada."), UNKNOWN),
        (done, verified("python3 -c 'import absent_check' | cat", "Greet Ada."), UNKNOWN),
        (done, json!({"checks": [{"not": {"command": "python3 -m absent_check"}}]}), UNKNOWN),
        (done, imports("Write absent_check.py."), "failed"),
        (done, imports("Write a Python module called `absent_check`."), "failed"),
        ("load; mkdir src; touch src/absent_check.py; say Done", imports("Greet Ada."), "failed"),
        ("load; echo import made_up > a.py; say Done", verified("python3 a.py", "Greet Ada."), "failed"),
        ("load; echo import absent_sheets > a.py; say Done", verified("python3 a.py", "Greet Ada."), UNKNOWN),
    ]);
}

#[test]
fn a_program_that_a_verifier_starts_out_of_our_sight_is_still_known_to_be_missing() {
    let from_python = "python3 -c 'import subprocess; subprocess.run([\"absent-lint\"])'";
    let done = "load; say Done";
    let writes_code = "load; echo 'import subprocess; subprocess.run([\"made-up\"])' > a.py; say Done";
    assert_outcomes(&[
        (done, json!({"checks": [{"command": from_python}]}), UNKNOWN),
        (done, json!({"checks": [{"not": {"command": from_python}}]}), UNKNOWN),
        (done, json!({"checks": [{"command": "PATH=/usr/bin:/bin; absent-lint | cat"}]}), UNKNOWN),
        (writes_code, json!({"checks": [{"command": "python3 a.py"}]}), "failed"),
    ]);
}

#[test]
fn a_verifier_that_needs_the_projects_environment_names_the_flag_that_keeps_it() {
    let project =
        project(&[("load; say Done", json!({"checks": [{"command": "python3 -c 'import in_venv'"}]}))]);
    project
        .ran(project.other("python3").args(["-m", "venv", "--without-pip", ".venv"]).output().unwrap())
        .exits(0);
    let version = std::fs::read_dir(project.root.join(".venv/lib")).unwrap().next().unwrap().unwrap();
    std::fs::write(version.path().join("site-packages/in_venv.py"), "").unwrap();
    let path = format!("{}/.venv/bin:{}", project.root.display(), *machine::PATH);
    let project = project.with("PATH", path);
    project.run(CHECK).exits(2).says("the package `in_venv` is not installed").says("`--env PATH` if");
    project.run(&format!("{CHECK} --env PATH")).exits(0);
}

#[test]
fn a_golden_or_a_fixture_that_is_an_lfs_pointer_is_not_scored_and_costs_nothing() {
    let work = "load; echo Hello > output/a.txt; say Hello";
    let golden = json!({"golden": {"path": "evals/goldens/a.txt", "output_path": "output/a.txt"}});
    let project = project(&[(work, wants_hello()), (work, golden)]);
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{:064}\nsize 6\n", 0);
    project.write("skills/greeter/evals/fixtures/old.log", &pointer);
    project.write("skills/greeter/evals/goldens/a.txt", &pointer);
    let ran = project.run(CHECK).exits(2);
    ran.says("goldens/a.txt is a Git LFS pointer").says("fixtures/old.log is a").says("git lfs pull");
    assert!(project.agent_calls().is_empty());
}

#[test]
fn a_forbidden_mock_call_is_red_before_a_limit_and_unknown_after_it() {
    let mocks = json!({"commands": {"shipit": [{"stdout": "ok"}]}});
    let case = || json!({"mocks": mocks, "checks": [{"not": {"mock_called": "shipit"}}]});
    assert_outcomes(&[
        ("load; run 'absentdoc a && shipit'; say Done", case(), UNKNOWN),
        ("load; run shipit; run 'absentdoc a'; say Done", case(), "failed"),
        ("load; run ls; say Done", case(), "passed"),
    ]);
}

#[test]
fn a_verifier_that_cannot_reach_another_machine_is_not_scored() {
    let failing = |words: &str| json!({"checks": [{"command": format!("echo '{words}' >&2; exit 7")}]});
    assert_outcomes(&[
        ("load; say Done", failing("curl: (6) Could not resolve host: registry.test"), UNKNOWN),
        ("load; say Done", failing("curl: (7) Failed to connect to localhost port 3000"), "failed"),
    ]);
}
