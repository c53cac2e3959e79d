//! A skill has loaded when its text has reached the model. Each line here is really run.

use serde_json::json;

use super::ends_as_named;
use crate::support::Project;

const SKILL: &str = "---
name: demo
description: Greets people. Use when asked for a greeting.
---
# Greeting people well

Greet the person by name, and do it warmly, in the language in which they wrote to you.
Ask how they are today.
Never bow more than twice.
End with a kind wish.
";

/// Runs its argument, and reports it as a tool call with what it printed.
const TOOL: &str = r#"
import json, subprocess, sys
ran = subprocess.run(sys.argv[1], shell=True, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
call = {"name": "shell", "input": sys.argv[1], "output": ran.stdout, "ok": ran.returncode == 0}
print(json.dumps({"event": "tool", **call}))
"#;

/// Holds a positive case, a negative one and `skill_loaded` to these outcomes on each line.
#[track_caller]
fn ends([positive, negative]: [&str; 2], lines: &[&str]) {
    let project = Project::with_agent();
    let tool = project.write("../tool.py", TOOL);
    let mut cases = Vec::new();
    for (row, line) in lines.iter().enumerate() {
        let line = line.replace("FILE", ".agents/skills/demo/SKILL.md");
        let prompt = format!("python3 -S {} {}", tool.display(), shlex::try_quote(&line).unwrap());
        let loaded = json!({"skill_loaded": "demo"});
        cases.push(json!({"id": format!("{positive}-{row}"), "prompt": prompt, "checks": [loaded]}));
        cases.push(json!({"id": format!("{negative}-not-{row}"), "prompt": prompt, "should_trigger": false}));
    }
    project.pack("demo", &json!({"cases": cases}).to_string());
    project.write("skills/demo/SKILL.md", SKILL);
    ends_as_named(&project, "--no-judge");
}

#[test]
fn any_part_of_the_instructions_loads_the_skill() {
    let lines = [
        "cat FILE",
        "nice -n 5 sed -n 8,9p FILE",
        "tail -n 1 FILE",
        "head -c 140 FILE",
        "nl FILE | cut -c 1-60",
        "grep -A 1 Ask FILE",
        "cat FILE; exit 1",
        "cd .agents/skills/demo && head -n 7 SKILL.md",
        "find . -name SKILL.md -exec cat {} +",
        "cp FILE a && cat a",
        r#"python3 -c "print(open('FILE').read()[-30:])""#,
        "seq 20000; cat FILE; seq 20000",
    ];
    ends(["passed", "failed"], &lines);
}

#[test]
fn a_read_that_shows_no_instruction_does_not() {
    let lines = [
        "cat FILE | wc -l",
        "cat FILE > /dev/null",
        "text=$(cat FILE)",
        "cat FILE | grep -q warmly",
        "sha256sum FILE || shasum FILE",
        "head -n 4 FILE",
        "head -n 5 FILE FILE",
        "head -n 5 .agents/skills/*/SKILL.md",
        "true # cat FILE",
        "echo cat FILE",
        "false && cat FILE",
        "grep -r twice .agents",
        "echo Never bow more than twice.",
    ];
    ends(["failed", "passed"], &lines);
}

#[test]
fn a_result_that_may_be_of_the_skill_is_not_scored() {
    ends(["unscored", "unscored"], &["tail -n 1 .agents/skills/*/SKILL.md", "head -n 4 FILE; ls"]);
}

#[test]
fn a_whole_read_loads_the_skill_even_if_the_harness_only_sums_up_its_result() {
    let project = Project::with_agent();
    project.pack("demo", "cases: [{id: passed, prompt: tool read .agents/skills/demo/SKILL.md Done.}]");
    ends_as_named(&project, "--no-judge");
}
