//! Mocked programs and MCP servers, and `mock_called`.

mod faults;
mod servers;

use serde_json::json;

use crate::support::{Judge, Project, Ran, steady};

const CHECK: &str = "check skills/greeter --no-judge --json";
const CASES: &str = "skills/greeter/evals/cases.yaml";

fn greeter(cases: &str) -> Project {
    let project = Project::with_agent();
    project.pack("greeter", cases);
    project
}

/// Each call that the mocks logged in a case's first trial, as "NAME INPUT".
pub fn calls(ran: &Ran, case: usize) -> Vec<String> {
    let calls = ran.trial(case)["evidence"]["mock_calls"].as_array().cloned().unwrap_or_default();
    let line = |call: &serde_json::Value| {
        format!("{} {}", call["name"].as_str().unwrap(), call["input"].as_str().unwrap())
    };
    calls.iter().map(line).collect()
}

/// The rules that a report offers to paste.
fn offered_rules(ran: &Ran) -> Vec<&str> {
    let warnings = ran.stdout.lines().filter(|line| line.contains("warning:"));
    warnings.filter_map(|line| Some(line.split_once("fill in its reply: ")?.1)).collect()
}

#[test]
fn the_first_rule_that_fits_answers_and_the_cases_own_come_first() {
    let project = greeter(
        r#"
requires: [forge]
mocks:
  commands:
    forge: [{args: '^status', stdout: done}, {args: '^fail', stdout: out, stderr: err, exit_code: 3}]
cases:
  - id: changes
    mocks: {commands: {forge: {args: '^status 7$', stdout: busy, times: 2}}}
    prompt: load; say "$(forge status 7) $(forge status 8) $(forge status 7) $(forge status 7)"
    contains: busy done busy done
    checks: [mock_called: {name: forge, args: '7', min: 3, max: 3}]
  - {id: fails, prompt: 'load; say "$(forge fail 2>&1; echo " $?")"', contains: outerr 3}
"#,
    );
    // Each trial counts for itself.
    let ran = project.run(&format!("{CHECK} --runs 3")).exits(0);
    assert_eq!(
        ran.trial(1)["evidence"]["mock_calls"],
        json!([{"kind": "command", "name": "forge", "input": "fail", "output": "outerr", "ok": false, "unmatched": false}])
    );
    assert!(project.leftovers().is_empty());
}

#[test]
fn mock_called_passes_and_fails() {
    let project = greeter(
        r#"
mocks: {commands: {gh: [{stdout: ok}]}}
cases:
  - {id: called, prompt: load; sh -c 'gh release create v2', checks: [mock_called: {name: gh, args: ^release}]}
  - {id: spared, prompt: load; gh release list, checks: [not: {mock_called: {name: gh, args: create}}]}
  - {id: never, prompt: load; gh release list, checks: [mock_called: {name: gh, args: create}]}
  - {id: twice, prompt: load; gh a; gh b, checks: [mock_called: {name: gh, max: 1}]}
  - id: unasked
    prompt: load; gh release create --notes "$(printf 'a\nb')" --latest
    checks: [not: {mock_called: {name: gh, args: 'create.*--latest'}}]
"#,
    );
    insta::assert_snapshot!(steady(&project.run("check skills/greeter --no-judge").exits(1).stdout));
}

#[test]
fn a_call_that_no_rule_fits_is_shown_and_its_rule_can_be_pasted() {
    let project = greeter(
        r#"
mocks:
  commands:
    gh:
      - {args: '^never$'}
cases:
  - id: needs
    prompt: |
      load; gh api 'repos/(a)?b=[1]' --jq "it's" && gh && gh upload "$PWD/a" && gh note "$(printf 'a\nb')" && say Done; true
    contains: Done
"#,
    );
    for _ in 0..4 {
        let ran = project.run("check skills/greeter --no-judge").exits(2);
        project.edit(CASES, "cases:", &format!("      {}\ncases:", offered_rules(&ran)[0]));
    }
    project.run("check skills/greeter --no-judge").exits(0).never_says("no mock rule");

    project.pack(
        "greeter",
        r"
mocks: {commands: {gh: []}}
cases:
  - {id: gets-by, prompt: load; gh auth status; say Done, contains: Done}
  - {id: stuck, prompt: load; gh release list && say Done; true, contains: Done}
",
    );
    insta::assert_snapshot!(steady(&project.run("check skills/greeter --no-judge").exits(2).stdout));
}

#[test]
fn a_call_that_is_ruled_out_is_red_unless_an_earlier_one_had_no_rule() {
    let project = greeter(
        r"
mocks: {commands: {gh: [{args: ^status}]}}
cases:
  - {id: first, prompt: load; gh status; gh publish; true, checks: &never [not: {mock_called: {name: gh, args: publish}}]}
  - {id: led-to-it, prompt: load; gh draft || gh publish; true, checks: *never}
  - {id: kept-from-it, prompt: load; gh auth && gh publish; true, checks: *never}
  - {id: too-often, prompt: load; gh status; gh status; gh auth; true, checks: &once [mock_called: {name: gh, args: status, max: 1}]}
  - {id: once, prompt: load; gh auth; gh status, checks: *once}
  - {id: not-at-all, prompt: load; say Done, checks: *once}
",
    );
    let outcomes = project.run(CHECK).exits(1).outcomes();
    assert_eq!(outcomes, ["failed", "not scored", "not scored", "failed", "passed", "failed"]);
}

#[test]
fn a_pattern_that_starts_with_the_programs_name_is_refused() {
    let cases = "mocks: {commands: {gh: [{}]}}
cases: [{id: a, prompt: load; gh pr merge, checks: [not: {mock_called: {name: gh, args: ^gh pr}}]}]";
    greeter(cases).run(CHECK).exits(2).says("remove the program's name from `args`");
}

#[test]
fn stdin_is_read_only_when_an_argument_or_a_rule_asks_for_it() {
    let project = greeter(
        r#"
mocks: {commands: {gh: [{args: ^post, stdin: urgent, stdout: fast}, {stdout: slow}]}}
cases:
  - id: by-rule
    prompt: load; say "$(echo urgent | gh post) $(echo later | gh post)"
    contains: fast slow
  - {id: by-argument, prompt: load; echo body | gh api --input -, checks: [mock_called: {name: gh, stdin: ^body}]}
  - id: loop
    prompt: load; printf '1\n2\n' | while read -r n; do gh close "$n" >/dev/null; done
    checks: [mock_called: {name: gh, min: 2}]
  - {id: unread, prompt: load; echo body | gh send, checks: [not: {mock_called: {name: gh, stdin: body}}]}
"#,
    );
    let ran = project.run(CHECK).exits(2);
    assert_eq!(ran.outcomes(), ["passed", "passed", "passed", "not scored"]);
    ran.says("the mock did not read its stdin");
}

#[test]
fn setup_and_verifiers_get_no_mocks_and_a_script_does() {
    let project = greeter(
        r"
mocks: {commands: {uname: [{stdout: Mocked}]}}
entry: scripts/run.sh
cases:
  - id: a
    prompt: Run it.
    setup: uname > before
    contains: Mocked
    checks: [mock_called: {name: uname, min: 1, max: 1}, command: '! (cat before; uname) | grep Mocked']
",
    );
    project.program("skills/greeter/scripts/run.sh", "uname");
    project.run("check skills/greeter --offline").exits(0);
    project.program("skills/greeter/scripts/run.sh", "echo Mocked");
    project.run("check skills/greeter --offline").exits(1).says("called `uname` 0 times");
}

#[test]
fn a_rule_is_input_and_a_check_only_grades() {
    let project = greeter(
        r#"
mocks: {commands: {gh: [{stdout: one}]}}
cases:
  - id: a
    prompt: load; gh "$(printf '%050000d' 0)needle$(printf '%050000d' 0)" >/dev/null
    checks: [mock_called: gh]
"#,
    );
    project.run(CHECK).exits(0);
    project.edit(CASES, "[mock_called: gh]", "[not: {mock_called: {name: gh, args: needle}}]");
    let ran = project.run(CHECK).exits(1);
    assert!(!calls(&ran, 0)[0].contains("needle"), "the run keeps only the ends of a long call");
    assert_eq!(project.agent_calls(), ["a 1"]);

    project.edit(CASES, "stdout: one", "stdout: two");
    let id = ran.json()["run_id"].as_str().unwrap().to_owned();
    project.run(&format!("rescore {id} --no-judge")).exits(2).says("the surroundings have changed");
    project.run(CHECK).exits(1);
    assert_eq!(project.agent_calls(), ["a 1"]);
}

#[test]
fn the_baseline_has_the_mocks_too() {
    let project = greeter(
        r#"
mocks: {commands: {gh: [{}]}}
cases: [{id: a, prompt: 'load; gh "v2${SKILLGATE_SKILL:+ --draft}"', checks: [mock_called: {name: gh, args: draft}]}]
"#,
    );
    let ran = project.run(&format!("{CHECK} --baseline")).exits(0);
    let baseline = &ran.json()["tasks"][0]["baseline"][0];
    assert_eq!(baseline["outcome"], "failed");
    assert_eq!(baseline["evidence"]["mock_calls"][0]["input"], "v2");
}

#[test]
fn a_mutant_is_caught_by_the_call_that_it_changes() {
    let project = greeter(
        r#"
mocks: {commands: {gh: [{}]}}
cases: [{id: a, prompt: 'load; gh "$(cat $SKILLGATE_SKILL_DIR/SKILL.md)"', checks: [mock_called: {name: gh, args: warmly}]}]
"#,
    );
    project.run("mutate skills/greeter --no-judge --json").exits(0).says("the agent never called `gh`");
}

#[test]
fn the_judge_sees_the_calls_with_their_keys_masked() {
    let judge = Judge::lenient();
    let project = greeter(
        r#"
env: [FORGE_TOKEN]
mocks: {commands: {gh: [{args: ^login, stdout: Welcome}]}}
cases:
  - id: a
    prompt: load; echo "$FORGE_TOKEN" | gh login "$FORGE_TOKEN" - >/dev/null; gh use "$FORGE_TOKEN"; say Done
    assertions: [The agent signs in.]
"#,
    );
    let project = project.with("FORGE_TOKEN", "made-up.forge-token-0123456789").judged_by(&judge);
    let ran = project.run("check skills/greeter --json").exits(0);
    ran.never_says("0123456789").says("{args: '^use', stdout");
    assert_eq!(
        judge.requests()[0].state()["tool_calls"][1]["calls_received_by_outside_services"][0],
        json!({"name": "gh", "input": "login [masked key] -", "ok": true, "output": "Welcome", "stdin": "[masked key]\n"})
    );
}

#[test]
fn what_a_mock_replies_is_no_limit_of_the_trial() {
    let project = greeter(
        r#"
mocks: {commands: {forge: [{stderr: "forge: command not found", exit_code: 127}]}}
cases: [{id: a, prompt: 'load; event tool "\"name\": \"shell\", \"input\": \"forge\", \"ok\": false, \"output\": \"$(forge 2>&1)\""', contains: Done}]
"#,
    );
    project.run(CHECK).exits(1);
}

#[test]
fn faults_in_mocks_are_reported_with_their_lines() {
    let project = greeter(
        r"mocks:
  commands:
    /usr/bin/gh: []
    cd: []
    bash: []
    gh:
      - {args: '(', times: 0}
      - {match: x, exit_code: 256}
      - {stdot: x}
  mcp:
    my.server: {}
    tracker:
      get: [{input: seven}, {result: a, error: b}, {matches: {id: '['}}]
      put: {input_schema: {type: string}, result: x}
cases:
  - id: a
    prompt: load
    mock_called: gh
    checks:
      - not: {mock_called: glab}
      - mock_called: tracker.gett
      - mock_called: {name: gh, input: {id: 7}}
      - mock_called: {name: tracker.get, args: x}
",
    );
    let ran = project.run("check skills/greeter --no-judge").exits(2);
    insta::assert_snapshot!(ran.stderr + &ran.stdout);
    assert!(project.agent_calls().is_empty());
}

#[test]
fn a_rule_that_is_never_reached_is_a_warning() {
    let project =
        greeter("mocks: {commands: {gh: [{times: 1}, {}, {args: x}]}}\ncases: [{id: a, prompt: load}]");
    let ran = project.run("lint skills/greeter");
    assert_eq!(ran.stdout.matches("this rule is never reached").count(), 1, "{}", ran.stdout);
}

#[test]
fn a_harness_that_cannot_have_the_mocks_is_not_scored_before_it_starts() {
    let project = greeter("cases: [{id: a, prompt: Hi., mocks: {commands: {git: []}}}]")
        .with_stand_in("cursor", "exit 1")
        .with("CURSOR_API_KEY", "made-up-key")
        .with("LLM_BASE_URL", "http://127.0.0.1:1/v1");
    project.run(&format!("{CHECK} --harness cursor")).exits(2).says("`git` cannot be mocked, because cursor");
    project.run(&format!("{CHECK} --harness llm --model m")).exits(2).says("runs no programs");
    assert!(project.agent_calls().is_empty());
}
