//! What skillgate makes of each agent's stream, replayed by a stand-in for its program.

mod claude;
mod codex;
mod copilot;
mod gemini;
mod opencode;

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::support::{Judge, Project, Ran};

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples/agent-streams");
const CHECK: &str = "check skills/greeter --no-judge --sandbox off --json";
const NEGATIVE: &str = "cases: [{id: cat, prompt: Name a cat., should_trigger: false}]";
const THREE: &str =
    "cases: [{id: a, prompt: A, should_trigger: false}, {id: b, prompt: B}, {id: c, prompt: C}]";
const QUIET: [&str; 3] = ["claude/not-triggered", "codex/not-triggered", "cursor/not-triggered.synthetic"];

/// A sample; then its answer, its tool calls, whether the skill loaded, its tokens in and out, and its cost.
type Finished = (&'static str, &'static str, &'static str, bool, [u64; 2], Option<f64>);

const WROTE: &str = "Wrote greeting.txt.";
const MISSING: &str = "missing.txt does not exist.";

#[rustfmt::skip]
const FINISHED: [Finished; 17] = [
    ("claude/not-triggered", "4", "", false, [420, 10], Some(0.00076)),
    ("claude/permission-denied", "I may not write there.", "write:failed", false, [840, 20], Some(0.00152)),
    ("claude/skill-forced", WROTE, "write", false, [840, 20], Some(0.00152)),
    ("claude/skill-triggered", WROTE, "skill write", true, [1260, 30], Some(0.00228)),
    ("claude/tool-error", MISSING, "shell:failed", false, [840, 20], Some(0.00152)),
    ("codex/not-triggered", "4", "", false, [400, 10], None),
    ("codex/skill-forced", WROTE, "write", false, [800, 20], None),
    ("codex/skill-triggered", WROTE, "shell write", true, [1200, 30], None),
    ("codex/tool-error", MISSING, "shell:failed", false, [800, 20], None),
    ("cursor/not-triggered.synthetic", "4", "", false, [1260, 30], None),
    ("cursor/permission-denied.synthetic", "I may not run that.", "shell:failed", false, [1260, 30], None),
    ("cursor/skill-triggered-write-tool.synthetic", WROTE, "read write", true, [1260, 30], None),
    ("cursor/skill-triggered.synthetic", WROTE, "read write", true, [1260, 30], None),
    ("cursor/tool-error.synthetic", MISSING, "shell:failed", false, [1260, 30], None),
    ("gemini/not-loaded", "4", "", false, [400, 14], None),
    ("opencode/not-loaded", "4", "", false, [400, 10], None),
    ("opencode/skill-loaded", "Hello, Ada!", "skill shell", true, [1200, 30], None),
];

/// A sample that exits 1, or as its `.exit` file says; then what skillgate says, its tool calls, and how often the agent runs for three
/// cases: once if the run stops, three times if it goes on, and nine if each trial is retried.
#[rustfmt::skip]
const BROKEN: [(&str, &str, &str, usize); 23] = [
    ("claude/auth-failure", "is not signed in, or its key was refused: Invalid API key", "", 1),
    ("claude/max-budget", "did not finish normally: Reached maximum budget", "shell shell:open", 3),
    ("claude/max-turns", "did not finish normally: Reached maximum number of turns", "shell shell", 3),
    ("claude/overloaded", "could not get an answer from its model", "", 9),
    ("claude/rate-limit", "is being rate limited", "", 9),
    ("codex/auth-failure", "is not signed in, or its key was refused", "", 1),
    ("codex/max-turns-sigterm", "did not finish normally: (exit code 1)", "shell shell", 3),
    ("codex/overloaded", "could not get an answer from its model", "", 9),
    ("codex/rate-limit", "is being rate limited", "", 9),
    ("copilot/auth-failure", "is not signed in, or its key was refused", "", 1),
    ("copilot/rate-limit", "is being rate limited", "", 9),
    ("copilot/server-error", "could not get an answer from its model", "", 9),
    ("cursor/auth-failure.synthetic", "is not signed in, or its key was refused", "", 1),
    ("cursor/usage-limit.synthetic", "has used up its quota or credit", "", 1),
    ("gemini/auth-failure", "is not signed in, or its key was refused", "", 1),
    ("gemini/quota-for-a-minute", "is being rate limited", "", 9),
    ("gemini/rate-limit", "is being rate limited", "", 9),
    ("gemini/server-error", "could not get an answer from its model: [API Error: Internal error]", "", 9),
    ("gemini/unreachable", "could not get an answer from its model", "", 9),
    ("opencode/auth-failure", "is not signed in, or its key was refused", "", 1),
    ("opencode/rate-limit", "is being rate limited", "", 9),
    ("opencode/server-error", "could not get an answer from its model", "", 9),
    ("opencode/unknown-model", "cannot use this model: ProviderModelNotFoundError", "", 1),
];

/// A sample that exits 0; then the exit code of a negative case, and what skillgate says.
const EXIT_WELL: &[(&str, i32, &str)] = &[
    ("copilot/broken-sandbox", 2, "could not start the sandbox"),
    ("copilot/denied-path", 2, "denied a call"),
    ("copilot/dropped-skill", 2, "never offered the skill"),
    ("copilot/not-loaded", 0, r#""answer": "4""#),
    ("copilot/skill-loaded", 1, r#""trigger": "loaded""#),
    ("gemini/skill-loaded", 2, "wrote no log that shows how its call to run_shell_command ended"),
    ("opencode/no-ripgrep", 2, "install ripgrep"),
    ("opencode/refused-permission", 2, "needed a person's approval"),
];

fn sample(name: &str) -> String {
    fs::read_to_string(format!("{SAMPLES}/{name}.jsonl")).unwrap()
}

fn agent_of(sample: &str) -> &str {
    sample.split('/').next().unwrap()
}

/// A project whose agent prints `stream`, and then runs `ending`.
fn replaying(agent: &str, stream: impl AsRef<[u8]>, ending: &str, cases: &str) -> Project {
    let project = Project::new().with_stand_in(agent, &format!("cat \"$here/stream\"\n{ending}"));
    project.pack("greeter", cases).write("../stream", stream);
    let way_to_a_model = [
        ("COPILOT_GITHUB_TOKEN", "made-up-key"),
        ("GEMINI_API_KEY", "made-up-key"),
        ("OPENCODE_API_KEY", "made-up-key"),
        ("OPENCODE_MODEL", "opencode/m"),
    ];
    let project =
        way_to_a_model.into_iter().fold(project, |project, (name, value)| project.with(name, value));
    project.with("SKILLGATE_HARNESS", agent)
}

fn calls(evidence: &Value) -> String {
    let word = |call: &Value| {
        let state = call["ok"].as_bool().map_or(":open", |ok| if ok { "" } else { ":failed" });
        format!("{}{state}", call["tool"].as_str().unwrap())
    };
    evidence["tool_calls"].as_array().unwrap().iter().map(word).collect::<Vec<_>>().join(" ")
}

#[test]
fn every_sample_has_an_expectation() {
    let mut found = BTreeSet::new();
    for file in walkdir::WalkDir::new(SAMPLES) {
        let path = file.unwrap().path().strip_prefix(SAMPLES).unwrap().display().to_string();
        found.extend(path.strip_suffix(".jsonl").map(str::to_owned));
    }
    let expected = FINISHED.iter().map(|row| row.0).chain(BROKEN.iter().map(|row| row.0));
    let expected = expected.chain(EXIT_WELL.iter().map(|row| row.0));
    assert_eq!(found, expected.map(str::to_owned).collect());
}

#[test]
fn finished_samples_are_read_in_full() {
    for (name, answer, tools, loaded, [input, output], cost) in FINISHED {
        let project = replaying(agent_of(name), sample(name), "", NEGATIVE);
        let ran = project.run(CHECK).exits(loaded.into());
        let evidence = &ran.trial(0)["evidence"];
        assert_eq!(evidence["ending"]["kind"], "finished", "{name}");
        assert_eq!(evidence["answer"], answer, "{name}");
        assert_eq!(calls(evidence), tools, "{name}");
        assert_eq!(evidence["trigger"], if loaded { "loaded" } else { "not_loaded" }, "{name}");
        let usage = json!({"input_tokens": input, "output_tokens": output, "cost_usd": cost});
        assert_eq!(evidence["usage"], usage, "{name}");
    }
}

#[test]
fn an_exit_code_of_0_does_not_make_a_sample_scored() {
    for (name, code, message) in EXIT_WELL {
        replaying(agent_of(name), sample(name), "", NEGATIVE).run(CHECK).exits(*code).says(message);
    }
}

#[test]
fn copilots_log_has_the_list_of_skills_that_its_stream_missed() {
    let whole = sample("copilot/not-loaded");
    let (_, without_list) = whole.split_once('\n').unwrap();
    let keep_log = r#"mkdir -p "$COPILOT_HOME/session-state/a"; cp "$here/log" "$COPILOT_HOME/session-state/a/events.jsonl""#;
    for (name, code) in [("greeter", 0), ("other", 2)] {
        let project = replaying("copilot", without_list, keep_log, NEGATIVE);
        let content = format!("<available_skills>\n<skill>\n  <name>{name}</name>\n</skill>");
        project.write("../log", json!({"type": "system.message", "data": {"content": content}}).to_string());
        project.run(CHECK).exits(code);
    }
}

#[test]
fn broken_samples_are_not_scored_and_stop_or_retry_by_their_cause() {
    let replay = |(name, message, tools, runs): (&str, &str, &str, usize)| {
        let ending = format!(
            "cat '{SAMPLES}/{name}.stderr' >&2 2>/dev/null; exit $(cat '{SAMPLES}/{name}.exit' 2>/dev/null || echo 1)"
        );
        let project = replaying(agent_of(name), sample(name), &ending, THREE);
        let ran = project.run(&format!("{CHECK} --jobs {}", runs.min(3))).exits(2);
        ran.says(&format!("{} {message}", agent_of(name)));
        assert_eq!(ran.outcomes(), ["not scored"; 3], "{name}");
        assert_eq!(ran.json()["error"]["kind"], "agent_unavailable", "{name}");
        let evidence = &ran.trial(0)["evidence"];
        assert_eq!([&evidence["ending"]["kind"], &evidence["answer"]], ["broken", ""], "{name}");
        assert_eq!(calls(evidence), tools, "{name}");
        assert_eq!(project.agent_calls().len(), runs, "{name}");
    };
    // Side by side, since retries spend their time waiting.
    std::thread::scope(|scope| {
        for row in BROKEN {
            scope.spawn(move || replay(row));
        }
    });
}

#[test]
fn a_forced_sample_is_scored_though_it_shows_no_loading() {
    for (name, prompt) in
        [("claude/skill-forced", "/greeter Greet."), ("codex/skill-forced", "SKILL.md) Greet.")]
    {
        let cases = "cases: [{id: a, prompt: Greet., contains: [Wrote]}]";
        let project = replaying(agent_of(name), sample(name), "cat > \"$here/prompt\"", cases);
        project.run(CHECK).exits(1).says("the skill did not load;");
        assert_eq!(project.read("../prompt"), "Greet.");
        project.run(&format!("{CHECK} --activation forced")).exits(0);
        assert!(project.read("../prompt").ends_with(prompt));
    }
}

#[test]
fn a_prompt_that_invokes_the_skill_itself_counts_as_loading_it() {
    let [claude, codex, cursor] = QUIET;
    for (name, invoking, other) in [
        (claude, "/greeter Ada", "What is /greeter for?"),
        (codex, "Use $greeter.", "Use $greeter-two."),
        (cursor, "/greeter", "/greeters"),
        ("copilot/not-loaded", "/greeter Ada", "/greeters"),
    ] {
        let cases = json!({"cases": [
            {"id": "a", "prompt": invoking, "should_trigger": false},
            {"id": "b", "prompt": other, "should_trigger": false},
        ]});
        let ran = replaying(agent_of(name), sample(name), "", &cases.to_string()).run(CHECK);
        assert_eq!(ran.outcomes(), ["failed", "passed"], "{name}");
    }
}

#[test]
fn a_stream_that_cannot_be_read_is_not_scored() {
    for name in QUIET {
        let whole = sample(name);
        let (head, last) = whole.trim_end().rsplit_once('\n').unwrap();
        let unreadable: [Vec<u8>; 6] = [
            Vec::new(),
            head.into(),
            whole[..whole.len() - 20].into(),
            format!("{head}\n{{\"type\": \"assist\n{last}\n").into(),
            b"\xff\xfe\x00 garbage\n[1]\nnull\n{}\n{\"type\": 7, \"message\": []}\n".into(),
            format!("{{\"a\": {}\n", "[".repeat(100_000)).into(),
        ];
        let project = replaying(agent_of(name), "", "", NEGATIVE);
        for stream in unreadable {
            project.write("../stream", stream);
            project.run(CHECK).exits(2).says("did not finish normally");
        }
    }
}

#[test]
fn noise_and_stray_bytes_do_not_spoil_a_good_stream() {
    for name in QUIET {
        let stream = format!("A new version is out.\n{}", sample(name).trim_end()).replace('\n', "\r\n");
        // Half of an emoji, and then a byte that is not UTF-8.
        let stream = stream.replace("\"4\"", "\"4\\ud83d\u{1}\"");
        let bytes: Vec<u8> = stream.bytes().map(|byte| if byte == 1 { 0xff } else { byte }).collect();
        let ran = replaying(agent_of(name), bytes, "printf 'ERROR \\377 rate limit' >&2", NEGATIVE)
            .run(CHECK)
            .exits(0);
        assert_eq!(ran.trial(0)["evidence"]["answer"], "4\u{fffd}\u{fffd}", "{name}");
    }
}

#[test]
fn an_answer_about_outages_is_no_outage() {
    for name in QUIET {
        let stream =
            sample(name).replace("\"4\"", "\"API Error: status 429, rate limit, quota, not logged in\"");
        let project = replaying(agent_of(name), stream, "", NEGATIVE);
        project.run(CHECK).exits(0).says("status 429");
        assert_eq!(project.agent_calls().len(), 1);
    }
}

#[test]
fn a_short_rate_limit_is_retried() {
    let trial = format!(
        "mkdir \"$here/once\" || exec cat '{SAMPLES}/codex/not-triggered.jsonl'
        touch output/stale; cat '{SAMPLES}/codex/rate-limit.jsonl'; exit 1"
    );
    let project = Project::new().with_stand_in("codex", &trial);
    project.pack("greeter", NEGATIVE).run(CHECK).exits(0).says("retrying cat").never_says("output/stale");
    assert_eq!(project.agent_calls().len(), 2);
}

#[test]
fn a_spent_plan_stops_the_run_without_waiting_for_the_agent() {
    let limit = |more| json!({"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "isUsingOverage": more}});
    let failed = json!({"type": "turn.failed", "error": {"message": "You’ve hit your usage limit."}});
    for (agent, event) in [("claude", limit(false)), ("codex", failed)] {
        let project = replaying(agent, format!("{event}\n"), "sleep 600", THREE);
        project.run(&format!("{CHECK} --jobs 1")).exits(2).says("has used up its quota");
        assert_eq!(project.agent_calls().len(), 1);
    }
    replaying("claude", format!("{}\n{}", limit(true), sample(QUIET[0])), "", NEGATIVE).run(CHECK).exits(0);
}

#[test]
fn an_unknown_model_stops_the_run() {
    let failed = json!({"type": "turn.failed", "error": {"message": "The model `x` does not exist"}});
    let project = replaying("codex", format!("{failed}\n"), "exit 1", THREE);
    project.run(&format!("{CHECK} --jobs 1")).exits(2).says("make sure that --model");
    assert_eq!(project.agent_calls().len(), 1);
}

#[test]
fn a_crash_on_a_negative_case_is_not_scored_and_not_reused() {
    let judge = Judge::lenient();
    for name in QUIET {
        for crash in ["exit 3", "kill -KILL $$"] {
            let project = replaying(agent_of(name), sample(name), crash, NEGATIVE).judged_by(&judge);
            for flag in ["", "--expect-fail"] {
                project
                    .run(&format!("check skills/greeter --sandbox off {flag}"))
                    .exits(2)
                    .says("did not finish");
            }
            assert_eq!(project.agent_calls().len(), 2);
        }
    }
    assert!(judge.requests().is_empty());
}

#[test]
fn a_skill_that_was_never_on_offer_is_not_scored() {
    let unlisted = sample(QUIET[0]).replace("\"greeter\"", "\"other\"");
    let project = replaying("claude", unlisted, "", NEGATIVE);
    project.run(CHECK).exits(2).says("never offered the skill `greeter`");
    // Claude Code lists only what a user can invoke.
    project.edit("skills/greeter/SKILL.md", "name:", "user-invocable: false\nname:");
    project.run(CHECK).exits(0);
    let complaint = "echo \"ERROR failed to load skill $PWD/.agents/skills/greeter/SKILL.md: bad name\" >&2";
    replaying("codex", sample(QUIET[1]), complaint, NEGATIVE).run(CHECK).exits(2).says("its model: bad name");
}

#[test]
fn a_sandbox_that_fails_each_command_is_not_scored() {
    for failure in
        ["bwrap: No permissions", "Exit code 1\\nbwrap: No permissions", "Sandbox is required but failed"]
    {
        let stream =
            sample("codex/tool-error").replace("cat: missing.txt: No such file or directory", failure);
        let ran = replaying("codex", stream, "", NEGATIVE).run("check skills/greeter --no-judge").exits(2);
        ran.says("could not start its sandbox");
    }
}

#[test]
fn auto_picks_the_first_agent_that_is_signed_in_and_says_which() {
    let mut project = Project::new();
    let check = |project: &Project| -> Ran { project.pack("greeter", NEGATIVE).run(CHECK) };
    check(&project).exits(2).says("no agent is installed");
    for name in QUIET {
        project = project.with_stand_in(agent_of(name), &format!("cat '{SAMPLES}/{name}.jsonl'"));
    }
    for agent in QUIET.map(agent_of) {
        assert_eq!(
            check(&project).exits(0).says(&format!("Using {agent} ")).json()["setup"]["harness"],
            agent
        );
        assert_eq!(project.agent_calls(), [agent]);
        project.sign_out(agent);
    }
    check(&project).exits(2).says("skillgate login claude").says("SKILLGATE_ANTHROPIC_API_KEY");
    check(&project.with("CODEX_API_KEY", "made-up-key")).exits(0).says("Using codex ");
}

const WANTS_FIVE: &str = "cases: [{id: a, prompt: Add., contains: ['5']}]";

#[test]
fn an_empty_reply_does_not_pass_a_negative_case() {
    for name in QUIET {
        let stream = sample(name).replace("\"4\"", "\"\"");
        replaying(agent_of(name), stream, "", NEGATIVE).run(CHECK).exits(2).says("reply was empty");
    }
}

#[test]
fn a_fault_that_every_trial_would_meet_stops_the_run() {
    let claude = |code| json!({"type": "assistant", "error": code, "message": {"content": "No."}});
    let codex = |said| json!({"type": "turn.failed", "error": {"message": said}});
    let unstarted = json!({"type": "result", "subtype": "error_during_execution", "is_error": true, "startup_failure_reason": "proxy_invalid"});
    for (agent, event, said) in [
        ("claude", claude("oauth_org_not_allowed"), "its key was refused"),
        ("claude", claude("verification_required"), "its key was refused"),
        ("claude", claude("cloud_credential_error"), "its key was refused"),
        ("claude", claude("account_on_hold"), "quota or credit"),
        ("claude", unstarted, "refused to start"),
        ("codex", codex("Your workspace is out of credits."), "quota or credit"),
        ("codex", codex("You hit your spend cap."), "quota or credit"),
        ("codex", codex("Fatal error: failed to resolve Amazon Bedrock auth"), "its key was refused"),
    ] {
        let project = replaying(agent, format!("{event}\n"), "exit 1", THREE);
        project.run(&format!("{CHECK} --jobs 1")).exits(2).says(said);
        assert_eq!(project.agent_calls().len(), 1, "{event}");
    }
}

#[test]
fn a_call_gets_the_arguments_that_come_with_its_end() {
    let search =
        |event, query| json!({"type": event, "item": {"id": "1", "type": "web_search", "query": query}});
    let stream =
        format!("{}\n{}\n{}", search("item.started", ""), search("item.completed", "cats"), sample(QUIET[1]));
    let ran = replaying("codex", stream, "", NEGATIVE).run(CHECK).exits(0);
    let calls = &ran.trial(0)["evidence"]["tool_calls"];
    assert_eq!((calls.as_array().unwrap().len(), &calls[0]["target"]), (1, &json!("cats")));
}

#[test]
fn cursor_is_not_said_to_have_a_sandbox() {
    let project = replaying("cursor", sample(QUIET[2]), "", NEGATIVE);
    let ran = project.run("check skills/greeter --no-judge --json").exits(0);
    assert_eq!(ran.says("without a sandbox").json()["setup"]["sandbox"], false);
    project.run("check skills/greeter --no-judge --sandbox on").exits(2).says("with --force");
}

#[test]
fn cursor_refuses_what_its_stream_would_hide() {
    let project = replaying("cursor", sample(QUIET[2]), "", WANTS_FIVE);
    project.edit("skills/greeter/SKILL.md", "name:", "user-invocable: false\nname:");
    project.write("skills/greeter/evals/cases.yaml", "cases: [{id: a, prompt: /greeter Hi.}]");
    project.run(CHECK).exits(2).says("cursor cannot invoke");
    project.write("../home/.cursor/skills/manners/greeter/SKILL.md", "installed");
    project.run(CHECK).exits(2).says("would see the installed copy");
    assert!(project.agent_calls().is_empty());
}

#[test]
fn an_agent_gets_the_variables_of_its_way_to_a_model_and_none_of_a_session() {
    let seen = |agent: &str, variables: &[(&str, &str)]| {
        let project = replaying(agent, "", "env > \"$here/seen\"", NEGATIVE).with("AWS_REGION", "here");
        project.write("../home/.codex/config.toml", "model_provider = 'amazon-bedrock'");
        let project = variables.iter().fold(project, |project, (name, value)| project.with(name, value));
        project.run(CHECK).exits(2);
        project.read("../seen")
    };
    for (switch, value) in [("MANTLE", "1"), ("ANTHROPIC_AWS", "TRUE"), ("BEDROCK", "0")] {
        let seen = seen("claude", &[(&format!("CLAUDE_CODE_USE_{switch}"), value)]);
        assert_eq!(seen.contains("AWS_REGION=here"), value != "0", "{switch}");
    }
    let codex = seen("codex", &[("CODEX_TOOL_CALL_ID", "7"), ("OPENAI_PROJECT", "mine")]);
    assert!(
        codex.contains("AWS_REGION=") && codex.contains("OPENAI_PROJECT=") && !codex.contains("TOOL_CALL")
    );
    let codex = seen("codex", &[("SKILLGATE_CODEX_ACCESS_TOKEN", "made-up-token")]);
    assert!(codex.lines().any(|line| line == "CODEX_ACCESS_TOKEN=made-up-token"));
    let cursor = seen("cursor", &[("DBUS_SESSION_BUS_ADDRESS", "none"), ("CURSOR_SANDBOX", "native")]);
    assert!(
        cursor.contains("DBUS_") && cursor.contains("LOGIN_SHELL=0") && !cursor.contains("CURSOR_SANDBOX")
    );
}

#[test]
fn a_session_log_is_read_to_its_end_or_the_trial_is_not_scored() {
    let whole = sample("copilot/not-loaded");
    let (_, without_list) = whole.split_once('\n').unwrap();
    let content = "<skill><name>other</name></skill>";
    let list = json!({"type": "system.message", "data": {"content": content}}).to_string();
    let keep_log = r#"to=$COPILOT_HOME/session-state/a; mkdir -p "$to"; cp "$here/log" "$to/events.jsonl""#;
    let project = replaying("copilot", without_list, keep_log, NEGATIVE);
    project.write("../log", [b"\"caf\xe9\"\n", list.as_bytes()].concat());
    project.run(CHECK).exits(2);

    let grow_log = format!(r#"{keep_log}; dd if=/dev/null of="$to/events.jsonl" bs=1048576 seek=257"#);
    let project = replaying("copilot", &whole, &grow_log, NEGATIVE);
    project.write("../log", "");
    project.run(CHECK).exits(2).says("session log is over the limit of 256 MiB");
}
