//! The command and script harnesses, and the flags that shape a trial.

use serde_json::json;

use crate::support::Project;

const CHECK: &str = "check skills/greeter --no-judge --json";
const OFFLINE: &str = "check skills/greeter --offline --json";

/// A project whose agent is this shell script.
fn commanded(script: &str, cases: &str) -> Project {
    let project =
        Project::new().with("SKILLGATE_HARNESS", "command").with("SKILLGATE_COMMAND", "tools/agent.sh");
    project.pack("greeter", cases).write("tools/agent.sh", script);
    project
}

fn scripted(entry: &str) -> Project {
    let project = Project::new();
    let cases = json!({"cases": [{"id": "a", "prompt": "Ada", "entry": entry, "contains": ["Hello"]}]});
    project.pack("greeter", &cases.to_string());
    project
}

#[test]
fn a_command_gets_the_prompt_and_the_trial() {
    let script = r#"cat; echo "|$SKILLGATE_TASK|$SKILLGATE_SKILL|$SKILLGATE_CASE|$SKILLGATE_TRIAL|$SKILLGATE_SEED"
echo "$SKILLGATE_ACTIVATION|$SKILLGATE_MODEL|$SKILLGATE_REASONING_EFFORT|${SKILLGATE_SKILL_DIR#"$PWD"}""#;
    let project = commanded(script, "cases: [{id: a, prompt: It's $5., contains: [greeter]}]");
    let ran = project
        .run(&format!("{CHECK} --activation forced --seed 7 --model m --reasoning-effort low"))
        .exits(0);
    assert_eq!(
        ran.trial(0)["evidence"]["answer"],
        "It's $5.|It's $5.|greeter|a|1|7\nforced|m|low|/.agents/skills/greeter\n"
    );
}

#[test]
fn a_prompt_too_long_for_a_variable_still_comes_on_stdin() {
    let cases = format!("cases: [{{id: a, prompt: {}, contains: ['200000']}}]", "x".repeat(200_000));
    commanded("wc -c", &cases).run(&format!("{CHECK} --activation forced")).exits(0);
}

#[test]
fn a_commands_events_become_its_trace() {
    let script = r#"cat <<'END'
{"event": "start", "model": "mine-1"}
a line of its log
{"event": "skill", "name": "greeter"}
{"event": "tool", "name": "shell", "input": {"command": "ls nowhere"}, "output": "no such file", "ok": false}
{"event": "tool", "name": "lookup", "input": "Ada"}
{"event": "usage", "input_tokens": 100, "output_tokens": 10, "cost_usd": 0.25}
{"event": "usage", "input_tokens": 50, "output_tokens": 5, "cost_usd": 0.25}
{"event": "answer", "text": "Hello, Ada!"}
more of its log
END"#;
    let ran = commanded(script, "cases: [{id: a, prompt: Greet.}]").run(CHECK).exits(0);
    let evidence = &ran.trial(0)["evidence"];
    assert_eq!(
        [&evidence["answer"], &evidence["model"], &evidence["trigger"]],
        ["Hello, Ada!", "mine-1", "loaded"]
    );
    assert_eq!(evidence["usage"], json!({"input_tokens": 150, "output_tokens": 15, "cost_usd": 0.5}));
    let calls = evidence["tool_calls"].as_array().unwrap().iter();
    assert_eq!(
        calls.map(|call| json!([call["tool"], call["target"], call["ok"]])).collect::<Vec<_>>(),
        [
            json!(["skill", "greeter", true]),
            json!(["shell", "ls nowhere", false]),
            json!(["other", "Ada", true])
        ]
    );
}

#[test]
fn without_events_triggering_is_not_scored() {
    let cases =
        "cases: [{id: a, prompt: Hi., contains: [party]}, {id: b, prompt: Hi., should_trigger: false}]";
    let ran = commanded(r#"echo '{"event": "party"}'"#, cases).run(CHECK).exits(2);
    assert_eq!(ran.says("printed no events").outcomes(), ["not scored"; 2]);
}

#[test]
fn a_command_that_breaks_is_not_scored() {
    let project = Project::with_agent();
    for (prompt, message, runs) in [
        ("load; say Hello; echo oops >&2; exit 3", "(exit code 3) oops", 2),
        (r#"load; event error '"message": "no disk"'"#, "did not finish normally: no disk", 2),
        (r#"load; echo '{"event": "answ'"#, "cannot be read", 2),
        (r#"load; printf '  '; event error '"message": "no disk"'"#, "an event must start its line", 2),
        (
            r#"load; printf "step {1/2} "; event error '"message": "no disk"'"#,
            "an event must start its line",
            2,
        ),
        (r#"event error '"kind": "login"'"#, "renew its credentials", 1),
        (r#"event error '"kind": "quota"'"#, "used up its quota", 1),
        (r#"printf '\357\273\277'; event error '"kind": "quota"'"#, "used up its quota", 1),
    ] {
        let cases = json!({"cases": [{"id": "a", "prompt": prompt}, {"id": "b", "prompt": prompt}]});
        project.pack("greeter", &cases.to_string()).run(&format!("{CHECK} --jobs 1")).exits(2).says(message);
        assert_eq!(project.agent_calls().len(), runs, "{prompt}");
    }
    project
        .run(&format!("{CHECK} --command no-such-agent"))
        .exits(2)
        .says("`no-such-agent` is not installed");
    project.with("SKILLGATE_COMMAND", "").run(CHECK).exits(2).says("pass --command");
}

#[test]
fn an_agent_past_its_step_budget_is_stopped_and_fails() {
    let project = Project::with_agent();
    let cases =
        "cases: [{id: a, prompt: 'load; tool shell a; tool shell b; sleep 600', budgets: {max_steps: 2}}]";
    project.pack("greeter", cases).run(CHECK).exits(1).says("3 tool calls made; the budget is 2");
}

#[test]
fn the_default_entry_is_agent_entry_py() {
    let project = Project::new();
    project.pack("greeter", "cases: [{id: a, prompt: Ada, contains: ['Hello, Ada']}]");
    project.run(OFFLINE).exits(2).says("no `entry` script");
    project.write(
        "skills/greeter/scripts/agent_entry.py",
        "import os\nprint('Hello,', os.environ['SKILLGATE_TASK'])",
    );
    let ran = project.run(OFFLINE).exits(0);
    assert_eq!(ran.trial(0)["evidence"]["files"][0]["path"], "output/answer.txt");
}

#[test]
fn an_entry_finds_the_skills_scripts_anywhere_in_its_line() {
    for entry in [
        "scripts/hi.sh",
        "sh 'scripts/hi.sh'",
        "A=1 scripts/hi.sh 2>&1",
        "true && scripts/hi.sh | cat",
        "true # it's next\nsh scripts/hi.sh 'a'",
        r"echo it\'s; sh scripts/hi.sh 'a'",
        "true && \\\nscripts/hi.sh",
    ] {
        let project = scripted(entry);
        project.write("skills/greeter/scripts/hi.sh", "echo Hello");
        project.run(OFFLINE).exits(0);
    }
}

#[test]
fn a_script_that_exits_non_zero_fails() {
    for (script, status) in
        [("echo Hello; echo oops >&2; exit 3", "exit code 3"), ("./oops", "exit code 127")]
    {
        let project = scripted("cd . && scripts/hi.sh");
        project.program("skills/greeter/scripts/hi.sh", script);
        project.run(OFFLINE).exits(1).says(status).says("oops");
    }
}

#[test]
fn a_missing_interpreter_is_not_scored() {
    for (entry, first_line) in [
        ("no-such-lang scripts/hi", ""),
        ("cd . && A=1 no-such-lang scripts/hi", ""),
        ("scripts/hi", "#!/usr/bin/env no-such-lang"),
        ("scripts/hi", "#!/absent/no-such-lang -w"),
    ] {
        let project = scripted(entry);
        project.program("skills/greeter/scripts/hi", "");
        project.write("skills/greeter/scripts/hi", format!("{first_line}\necho Hello\n"));
        project.run(&format!("{OFFLINE} --expect-fail")).exits(2).says("no-such-lang` is not installed");
    }
}

#[test]
fn jobs_run_side_by_side_and_no_more_of_them() {
    // No trial ends until three have begun, and each counts those that are running.
    let script = r#"cd "$MEETING"; touch "began/$SKILLGATE_TRIAL" "running/$SKILLGATE_TRIAL"
until [ $(ls began | wc -l) -ge 3 ]; do sleep 0.02; done
[ $(ls running | wc -l) -le 3 ] && echo met; rm "running/$SKILLGATE_TRIAL""#;
    let project = commanded(script, "cases: [{id: a, prompt: Hi., contains: [met], activation: forced}]");
    project.write("../began/.keep", "");
    project.write("../running/.keep", "");
    let meeting = project.scratch.clone();
    project
        .with("MEETING", meeting.display())
        .run(&format!("{CHECK} --env MEETING --runs 7 --jobs 3 --timeout 120"))
        .exits(0);
}

#[test]
fn workspaces_are_removed_unless_they_are_to_be_kept() {
    let project = Project::with_agent();
    project.pack("greeter", "cases: [{id: a, prompt: 'load; mkdir d; echo hi > d/f; chmod 500 d'}]");
    project.run(CHECK).exits(0);
    assert!(project.leftovers().is_empty());
    let ran = project.run("check skills/greeter --no-judge --fresh --keep-workspaces").exits(0);
    // A later run sweeps up only what a killed run left.
    project.run(&format!("{CHECK} --fresh")).exits(0);
    let [kept] = &project.leftovers()[..] else { panic!("{:?}", project.leftovers()) };
    ran.says(kept.file_name().unwrap().to_str().unwrap());
    assert_eq!(std::fs::read_to_string(kept.join("work/d/f")).unwrap(), "hi\n");
    assert!(project.other("chmod").arg("700").arg(kept.join("work/d")).status().unwrap().success());
}

#[test]
fn sandbox_on_refuses_to_run_without_one() {
    let project = Project::with_agent().with_stand_in(
        "codex",
        r#"echo "$*" > "$here/arguments"
echo '{"type": "item.completed", "item": {"type": "agent_message", "text": "Hi."}}'
echo '{"type": "turn.completed"}'"#,
    );
    project.pack("greeter", "entry: echo\ncases: [{id: a, prompt: Hi., should_trigger: false}, {id: b, prompt: Hi., activation: forced}]");
    project.run(&format!("{CHECK} --sandbox on")).exits(2).says("the command harness has no sandbox");
    project.run(&format!("{OFFLINE} --sandbox on")).exits(2).says("the script harness has no sandbox");
    project.write("../codex.no-sandbox", "");
    let codex = format!("{CHECK} --harness codex --case a");
    project.run(&format!("{codex} --sandbox on")).exits(2).says("no namespaces");
    assert!(project.agent_calls().is_empty());

    let ran = project.run(&format!("{codex} --network=false")).exits(0);
    ran.says("runs without a sandbox").says("`network: false` is not enforced");
    assert!(project.read("../arguments").contains("-s danger-full-access"));
}

#[test]
fn an_event_without_its_text_or_its_name_is_not_scored() {
    let project = Project::with_agent();
    for (event, field) in [
        (r#"answer '"content": "Sorry"'"#, "text"),
        (r#"answer '"text": ["Sorry"]'"#, "text"),
        (r#"message '"text": null'"#, "text"),
        (r#"skill '"skill": "other"'"#, "name"),
        (r#"tool '"tool": "shell"'"#, "name"),
    ] {
        let case = json!({"id": "a", "prompt": format!("load; event {event}"), "not_contains": "Sorry"});
        project.pack("greeter", &json!({"cases": [case]}).to_string());
        project.run(CHECK).exits(2).says(&format!("this event needs `{field}` as a string"));
    }
}

#[test]
fn a_call_that_names_no_target_rules_out_none() {
    let project = Project::with_agent();
    for (tool, input) in [
        ("shell", json!(["rm", "a.txt"])),
        ("shell", json!({"cmd": "rm a.txt"})),
        ("read", json!({"file": "a.txt"})),
        ("write", json!(["a.txt"])),
    ] {
        let prompt = format!(r#"load; event tool '"name": "{tool}", "input": {input}'; say Done"#);
        let forbids = json!({"not": {"tool_called": {"tool": tool, "target": "a.txt"}}});
        let cases = json!({"cases": [
            {"id": "forbids", "prompt": prompt, "checks": [forbids]},
            {"id": "counts", "prompt": prompt, "checks": [{"tool_called": tool}]},
        ]});
        let ran = project.pack("greeter", &cases.to_string()).run(CHECK).exits(2);
        assert_eq!(ran.says("names no command, path or pattern").outcomes(), ["not scored", "passed"]);
    }
}

#[test]
fn a_tools_output_may_be_any_json() {
    let prompt = r#"load; event tool '"name": "lookup", "output": {"price": "NaN"}'; say Done"#;
    let check = json!({"not_contains": {"text": "NaN", "in": "trace"}});
    let cases = json!({"cases": [{"id": "a", "prompt": prompt, "checks": [check]}]});
    Project::with_agent().pack("greeter", &cases.to_string()).run(CHECK).exits(1);
}

#[test]
fn an_absent_program_late_in_the_command_line_is_not_scored() {
    let cases = "cases: [{id: a, prompt: Hi., activation: forced, not_contains: Sorry}]";
    for (line, code) in [
        ("echo Starting; /absent/agent | cat", 2),
        ("cd output; ./agent 2>/dev/null | cat; echo Done", 2),
        ("cd output && echo 'echo Hi' > agent && chmod +x agent && ./agent", 0),
        ("echo Hi || /absent/agent", 0),
    ] {
        let ran = commanded("", cases).with("SKILLGATE_COMMAND", line).run(CHECK).exits(code);
        if code == 2 {
            ran.says("/agent` is not installed");
        }
    }
}
