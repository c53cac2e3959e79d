//! Shims, Python, and lines on a machine that may have no `sh`.

use std::env;

use serde_json::json;

use super::CHECK;
use crate::support::Project;

/// Writes down its arguments, loads the skill and says hello.
const CLAUDE: &str = r#"
[ "$1" = --version ] && exec echo 1.0.0
echo "$*" > "$0.arguments"
echo '{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1","name":"Skill","input":{"skill":"greeter"}}]}}'
echo '{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1","content":""}]}}'
echo '{"type":"result","subtype":"success","result":"hello"}'
"#;

/// Claude Code is on PATH as npm installs it.
fn with_claude() -> Project {
    let project = Project::new().with("CLAUDE_BIN", "").with("ANTHROPIC_API_KEY", "dummy-key-for-tests");
    project.program("../npm/claude", CLAUDE);
    project.pack("greeter", "cases: [{id: one, prompt: Greet Ada., contains: [hello]}]");
    first_on_path(project, "npm")
}

fn first_on_path(project: Project, folder: &str) -> Project {
    let command = project.command("");
    let path = command.get_envs().find(|(name, _)| *name == "PATH").unwrap().1.unwrap();
    let path = format!("{};{}", project.scratch.join(folder).display(), path.display());
    project.with("PATH", path)
}

#[test]
fn an_agent_behind_npms_shim_gets_arguments_that_cmd_would_refuse() {
    let project = with_claude();
    let model = format!("%PATH% & \"a\"\n{}", "b".repeat(9000));
    let mut command = project.command(CHECK);
    project.ran(command.args(["--model", &model]).output().unwrap()).exits(0);
    let arguments = project.read("../npm/claude.arguments");
    assert!(arguments.contains(&model) && arguments.contains("--tools Bash,PowerShell,"), "{arguments}");
}

#[test]
fn an_agent_behind_another_batch_file_runs_too() {
    let project = with_claude();
    project.write("../npm/claude.cmd", "@stand-in \"%~dp0claude\" %*\r\n");
    project.run(CHECK).exits(0);
}

#[test]
fn a_line_that_needs_sh_is_not_scored_before_the_agent_starts() {
    let project = Project::with_agent();
    project.pack(
        "greeter",
        "cases: [{id: one, prompt: load; say hi, checks: [command: test -e output && true]}]",
    );
    project.run(CHECK).exits(2).says("needs `sh`").says("install Git for Windows");
    assert!(project.agent_calls().is_empty());
    project.with_sh().run(CHECK).exits(0);
}

#[test]
fn a_verifier_in_python_needs_no_sh_and_a_crash_is_not_an_answer() {
    let project = Project::with_agent();
    project.pack(
        "greeter",
        "cases:
- {id: passes, prompt: load; say Zoë, checks: [command: evals/verify.py]}
- {id: fails, prompt: load; say Ada, checks: [command: python3 evals/verify.py]}
- {id: crashes, prompt: load; say Ada, checks: [not: {command: python3 evals/crash.py}]}",
    );
    project.write("skills/greeter/evals/verify.py", "raise SystemExit(0 if input() == 'Zoë' else 2)");
    project.write("skills/greeter/evals/crash.py", "import os; os._exit(-1073741819)");
    assert_eq!(project.run(CHECK).outcomes(), ["passed", "failed", "failed"]);
}

#[test]
fn python_is_found_as_py_behind_the_programs_that_only_offer_to_install_it() {
    let project = Project::new();
    project.run("example json-response").exits(0);
    for name in ["python", "python3"] {
        project.write(&format!("../bin/{name}.cmd"), "@exit 9009\r\n");
    }
    let folder = project.scratch.join("bin");
    let project = project.with("PATH", folder.display());
    let check = "check skills/json-response --offline";
    project.run(check).exits(2).says("install Python 3");
    project.write("../bin/py.cmd", format!("@\"{}\" %*\r\n", which::which("python").unwrap().display()));
    project.run(check).exits(0);
}

#[test]
fn an_exact_golden_that_differs_only_in_line_ends_is_not_scored() {
    let project = Project::with_agent();
    let case = |word| {
        let golden = json!({"path": "evals/goldens/a.txt", "output_path": "output/a.txt", "match": "exact"});
        json!({"id": word, "prompt": format!("load; echo {word} > output/a.txt; say done"), "golden": golden})
    };
    project.pack("greeter", &json!({"cases": [case("same"), case("other")]}).to_string());
    project.write("skills/greeter/evals/goldens/a.txt", "same\r\n");
    assert_eq!(project.run(CHECK).says("only in line ends").outcomes(), ["not scored", "failed"]);
}

#[test]
#[ignore = "needs Git for Windows, whose sh does not work under Wine"]
fn gits_own_sh_runs_a_line_with_its_programs_and_python() {
    let project = Project::with_agent().with("ProgramFiles", env::var("ProgramFiles").unwrap());
    let line = "find . -name output | sort | grep -q output && python3 -c 'print(1)' && sh evals/verify.sh";
    let cases = json!({"cases": [{"id": "one", "prompt": "load; say hi", "checks": [{"command": line}]}]});
    project.pack("greeter", &cases.to_string());
    project.write("skills/greeter/evals/verify.sh", "test -d output\r\n");
    project.run(CHECK).exits(0);
}
