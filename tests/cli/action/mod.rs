//! Runs action/run.sh as a GitHub runner would, around the real binary.
//!
//! npm, cargo and the agents are stand-ins, and releases come from a server on loopback.

mod against;
mod compare;
mod runner;

use std::fs;
use std::path::Path;

use runner::{ACTION, AGENT, BINARY, Job, KEY, Runner, VERSION};
use serde_json::Value;

#[test]
fn a_green_gate_gives_a_summary_and_a_report() {
    let runner = Runner::new();
    let job = runner.run();
    job.ends(0, "green").says("green").says("greeter");
    assert_eq!(job.commands(), [""; 0]);
    for file in ["summary.json", "report.html", "junit.xml"] {
        assert!(Path::new(&job.outputs["report"]).join(file).is_file(), "{file}");
    }
}

#[test]
fn a_red_gate_annotates_the_line_of_the_case() {
    let runner = Runner::new();
    runner.pack("rude", "echo go away");
    let job = runner.run();
    job.ends(1, "red").says("red").says("greets");
    let commands = job.commands();
    assert_eq!(commands.len(), 1, "{job:#?}");
    assert!(commands[0].starts_with("::error file=skills/rude/evals/cases.yaml,line=4"), "{job:#?}");
}

#[test]
fn an_agent_that_crashes_is_not_scored() {
    let mut runner = Runner::new();
    let job = runner.set("INPUT_HARNESS", "command").set("INPUT_ARGS", "--no-judge --command 'exit 3'").run();
    job.ends(2, "not scored").says("not scored");
    assert_eq!(job.result()["runs"][0]["setup"]["harness"], "command");
    assert!(!job.summary.contains("fork"));
}

#[test]
fn expect_fail_changes_the_exit_code_and_not_the_gate() {
    let mut runner = Runner::new();
    runner.set("INPUT_ARGS", "--offline --expect-fail").run().ends(1, "green").says("exit 1");
    runner.pack("greeter", "echo go away");
    assert_eq!(runner.run().ends(0, "red").says("exit 0").commands(), [""; 0]);
}

#[test]
fn a_fork_without_secrets_is_not_scored_and_is_told_why() {
    let mut runner = Runner::new();
    runner.set("FROM_FORK", "true").set("SKILLGATE_ANTHROPIC_API_KEY", "").set("SKILLGATE_JEV_API_KEY", "");
    runner.run().ends(0, "green");
    runner.set("INPUT_ARGS", "").set("INPUT_JUDGE", "jev").set("INPUT_BASE_URL", "http://127.0.0.1:1");
    for harness in ["", "claude"] {
        runner
            .set("INPUT_HARNESS", harness)
            .run()
            .ends(2, "not scored")
            .says("comes from a fork")
            .says("no secrets");
    }
}

#[test]
fn a_judge_without_its_key_is_not_replaced_by_one_that_has_a_key() {
    let mut runner = Runner::new();
    runner
        .set("INPUT_JUDGE", "openai")
        .set("INPUT_BASE_URL", "http://127.0.0.1:1")
        .set("SKILLGATE_JEV_API_KEY", KEY);
    let job = runner.set("INPUT_ARGS", "--harness command --command 'echo hello'").run();
    job.ends(2, "not scored");
    assert!(job.result().to_string().contains("OPENAI_API_KEY"), "{job:#?}");
}

#[test]
fn flags_that_leave_no_result_are_never_green() {
    for (flags, said) in [
        ("--offline --no-such-flag", "--no-such-flag"),
        ("--offline --dry-run", "no result"),
        ("--help", "no result"),
        ("--tag 'open", "not closed"),
    ] {
        let job = Runner::new().set("INPUT_ARGS", flags).run();
        job.ends(2, "not scored").says("not scored").says(said);
        assert!(!job.outputs.contains_key("report"));
    }
    Runner::new().set("INPUT_CHANGED_ONLY", "maybe").run().ends(2, "not scored").says("true or false");
}

#[test]
fn a_crash_after_a_green_result_is_not_scored() {
    let runner = Runner::new();
    runner.before_check(&format!("'{BINARY}' \"$@\"; exit 101"));
    runner.run().ends(2, "not scored").says("status 101");
}

#[test]
fn args_are_split_like_shell_words_and_never_expanded() {
    let mut runner = Runner::new();
    runner.before_check(r#"shift 3; printf '%s\0' "$@" >"$HOME/words""#);
    let flags =
        [r#"a  'b "c' "d 'e" f\ g '' h"i"'j' "k\"\\\l" 'm\n'"#, "o\\\np\t$HOME * ~ $(>ran) `>ran` ;>ran é"];
    runner
        .set("INPUT_ARGS", &flags.join("\n"))
        .set("INPUT_PATH", "--help $(>ran)")
        .run()
        .ends(2, "not scored");
    let quoted = ["a", "b \"c", "d 'e", "f g", "", "hij", r#"k"\\l"#, r"m\n", "op"];
    let literal = ["$HOME", "*", "~", "$(>ran)", "`>ran`", ";>ran", "é", "--", "--help $(>ran)"];
    assert_eq!(
        runner.read("home/words").split_terminator('\0').collect::<Vec<_>>(),
        [quoted, literal].concat()
    );
    assert!(!runner.root.join("workspace/ran").exists());
}

#[test]
fn no_input_can_run_code_or_command_the_runner() {
    let hostile = "x\"'$(>\"$HOME/ran\")'\"`>$HOME/ran`\n::add-mask::x\r::add-mask::y\ngate=green\n";
    for input in
        ["PATH", "VERSION", "JUDGE", "MODEL", "BASE_URL", "ACCOUNT_ID", "HARNESS", "ARGS", "CHANGED_ONLY"]
    {
        let mut runner = Runner::new();
        let job = runner.set("INPUT_ARGS", "").set(&format!("INPUT_{input}"), hostile).run();
        job.ends(2, "not scored").says("not scored");
        assert!(job.commands().iter().all(|line| line.starts_with("::error ")), "{input}: {job:#?}");
        assert!(!runner.read("output").contains("gate=green"), "{input}");
        assert!(!runner.root.join("home/ran").exists(), "{input}");
    }
}

#[test]
fn what_a_check_prints_cannot_command_the_runner() {
    let runner = Runner::new();
    runner.pack("greeter", r"printf '::add-mask::a\n\r::add-mask::b' | tee /dev/stderr; exit 1");
    runner.before_check(&format!(
        r"'{BINARY}' {}; printf '::add-mask::c\n##[add-mask]d' >&2; exit 1",
        "\"$@\""
    ));
    let job = runner.run();
    assert!(job.ends(1, "red").log.contains("::add-mask::c"));
    assert!(matches!(job.commands()[..], [line] if line.starts_with("::error file=")), "{job:#?}");
}

#[test]
fn only_inputs_that_are_given_become_variables() {
    let mut runner = Runner::new();
    runner.before_check(r#"env | grep -E '^SKILLGATE_(JUDGE|HARNESS|MODEL)' >"$HOME/seen"; exit 2"#);
    let seen = |runner: &Runner| {
        runner.run();
        let mut lines: Vec<String> = runner.read("home/seen").lines().map(str::to_owned).collect();
        lines.sort();
        lines
    };
    runner.set("INPUT_ARGS", "").set("SKILLGATE_JUDGE_MODEL", "from-env");
    assert_eq!(seen(&runner), ["SKILLGATE_JUDGE_MODEL=from-env"]);
    runner.set("INPUT_JUDGE", "clef").set("INPUT_MODEL", "m").set("INPUT_BASE_URL", "u");
    runner.set("INPUT_ACCOUNT_ID", "a").set("INPUT_HARNESS", "script");
    let given =
        ["HARNESS=script", "JUDGE_ACCOUNT_ID=a", "JUDGE_BASE_URL=u", "JUDGE_MODEL=m", "JUDGE_PROVIDER=clef"];
    assert_eq!(seen(&runner), given.map(|variable| format!("SKILLGATE_{variable}")));
}

#[test]
fn keys_are_never_printed() {
    let mut runner = Runner::new();
    runner.set("SKILLGATE_ANTHROPIC_API_KEY", KEY).pack("greeter", &format!("echo said {KEY} >&2; exit 1"));
    let leaked_by_a_script = runner.run();
    leaked_by_a_script.ends(1, "red");
    assert!(leaked_by_a_script.result().to_string().contains("said "));
    runner.before_check("echo crashed with $SKILLGATE_ANTHROPIC_API_KEY >&2; exit 101");
    let leaked_by_a_crash = runner.run();
    leaked_by_a_crash.ends(2, "not scored").says("crashed with ***");
    let all = format!("{leaked_by_a_script:?} {} {leaked_by_a_crash:?}", leaked_by_a_script.result());
    assert!(!all.contains(KEY), "{all}");
}

#[test]
fn changed_only_narrows_a_pull_request_and_nothing_else() {
    let mut runner = Runner::new();
    runner.pack("rude", "echo go away");
    runner.commit();
    runner.set("INPUT_CHANGED_ONLY", "true").set("GITHUB_BASE_REF", "main");
    assert_eq!(runner.run().ends(0, "not scored").says("nothing").result()["nothing_selected"], true);
    runner.pack("greeter", "echo hello again");
    runner.run().ends(0, "green");
    runner.set("GITHUB_EVENT_NAME", "push").set("GITHUB_BASE_REF", "").run().ends(1, "red");
}

#[test]
fn shards_have_their_own_verdicts_and_merge_into_the_whole() {
    let mut runner = Runner::new();
    runner.pack("rude", "echo go away");
    let first = runner.set("INPUT_ARGS", "--offline --shard 1/2").run();
    let second = runner.set("INPUT_ARGS", "--offline --shard 2/2").run();
    assert_eq!(first.ends(0, "green").says("one shard").commands(), [""; 0]);
    assert!(matches!(second.ends(1, "red").commands()[..], [line] if line.contains("file=")), "{second:#?}");
    assert_ne!(first.outputs["cache-prefix"], second.outputs["cache-prefix"]);
    let merge = |jobs: &[&Job]| {
        let files = jobs.iter().map(|job| format!("{}/summary.json", job.outputs["report"]));
        let mut command = runner.command("sh");
        command.arg("../home/skillgate").args(["report", "--format", "markdown"]).args(files);
        command.output().unwrap().status.code()
    };
    assert_eq!((merge(&[&first, &second]), merge(&[&first])), (Some(1), Some(2)));
    runner.set("INPUT_ARGS", "--offline --shard 3/3").run().ends(0, "not scored").says("nothing");
}

#[test]
fn the_cache_holds_the_store_alone_under_a_new_key_each_time() {
    let runner = Runner::new();
    runner.write("workspace/.skillgate/keys", &format!("JEV_API_KEY={KEY}\n"));
    let (first, second) = (runner.run(), runner.run());
    let cached = runner.succeed("bash", &["-c", r"IFS=; printf '%s\n' $0", &first.outputs["cache-path"]]);
    assert!(cached.lines().all(|file| file.contains("/.skillgate/runs.sqlite") && Path::new(file).exists()));
    assert!(cached.contains("runs.sqlite-files"));
    assert!(!cached.is_empty());
    assert_ne!(first.outputs["cache-key"], second.outputs["cache-key"]);
    assert!(first.outputs["cache-key"].starts_with(&second.outputs["cache-prefix"]));
}

#[test]
fn a_branch_caches_only_what_its_own_code_produced() {
    let mut runner = Runner::new();
    let head = runner.commit();
    for (event, commit, saves) in [
        ("pull_request", "other", "true"),
        ("push", head.as_str(), "true"),
        ("workflow_dispatch", "other", "false"),
        ("pull_request_target", &head, "false"),
        ("workflow_run", &head, "false"),
    ] {
        let job = runner.set("GITHUB_EVENT_NAME", event).set("GITHUB_SHA", commit).steps(&["install"]);
        assert_eq!(job.outputs["cache-save"], saves, "{event}");
    }
}

#[test]
fn a_committed_store_is_refused() {
    let runner = Runner::new();
    runner.run().ends(0, "green");
    runner.commit();
    runner.run().ends(2, "not scored").says("committed");
}

#[test]
fn a_release_is_installed_without_a_build() {
    let own = format!("download/v{VERSION}");
    for (version, address) in
        [("", own.as_str()), ("v9.8.7", "download/v9.8.7"), ("latest", "latest/download")]
    {
        let mut runner = Runner::new();
        runner.release(address);
        runner.set("INPUT_VERSION", version).run().ends(0, "green");
        assert_eq!(runner.read("home/calls"), "");
    }
}

#[test]
fn a_release_that_cannot_be_verified_is_neither_run_nor_replaced_by_a_build() {
    let mut runner = Runner::new();
    let archive = runner.release(&format!("download/v{VERSION}"));
    let refused = |runner: &Runner, reason: &str| {
        runner.run().ends(2, "not scored").says(reason);
        assert_eq!(runner.read("home/calls") + &runner.read("path"), "");
    };
    // With padding at its end, it would still unpack.
    fs::write(&archive, [fs::read(&archive).unwrap(), vec![0; 8]].concat()).unwrap();
    refused(&runner, "does not match its checksum");
    fs::remove_file(&archive).unwrap();
    refused(&runner, "could not be downloaded (HTTP 404)");
    fs::write(archive.with_file_name("SHA256SUMS"), "").unwrap();
    refused(&runner, "no checksum");
    fs::remove_file(archive.with_file_name("SHA256SUMS")).unwrap();
    runner.serve(403);
    refused(&runner, "HTTP 403");
}

#[test]
fn with_no_release_it_builds_its_own_version_and_no_other() {
    let mut runner = Runner::new();
    runner.serve(404);
    runner.run().ends(0, "green");
    assert!(runner.read("home/calls").starts_with(&format!("cargo install --locked --path {ACTION} ")));
    runner.set("INPUT_VERSION", "9.8.7").run().ends(2, "not scored").says("no release 9.8.7");
    assert_eq!(runner.read("home/calls"), "");
}

#[test]
fn a_failed_install_is_not_scored_and_shows_why() {
    let mut runner = Runner::new();
    runner.script("bin/npm", "echo the registry is down >&2; exit 1");
    runner.set("INPUT_ARGS", "--harness codex").run().ends(2, "not scored").says("the registry is down");
    runner.script("bin/cargo", "echo rustc is too old >&2; exit 1");
    runner.run().ends(2, "not scored").says("rustc is too old");
}

#[test]
fn the_chosen_agent_is_installed_at_its_pinned_version_and_without_keys() {
    let (claude, codex) = (Some("@anthropic-ai/claude-code@2.1.358"), Some("@openai/codex@0.177.3"));
    for (harness, flags, key, package) in [
        ("claude", "", "CODEX_API_KEY", claude),
        ("claude", "--harness=codex", "JEV_API_KEY", codex),
        ("auto", "", "CLAUDE_CODE_OAUTH_TOKEN", claude),
        ("", "", "ANTHROPIC_API_KEY", claude),
        ("", "", "ANTHROPIC_AUTH_TOKEN", claude),
        ("", "", "CODEX_API_KEY", codex),
        ("", "", "CODEX_ACCESS_TOKEN", codex),
        ("", "", "COPILOT_GITHUB_TOKEN", Some("@github/copilot@1.0.102")),
        ("", "", "OPENAI_API_KEY", None),
        ("claude", "--offline", "ANTHROPIC_API_KEY", None),
    ] {
        let mut runner = Runner::new();
        runner.set("INPUT_HARNESS", harness).set("INPUT_ARGS", flags).set(&format!("SKILLGATE_{key}"), KEY);
        runner.set("GROQ_API_KEY", KEY);
        assert_eq!(runner.steps(&["install"]).code, 0);
        let calls = runner.read("home/calls");
        let installed =
            calls.lines().find(|call| call.starts_with("npm ")).and_then(|call| call.rsplit(' ').next());
        assert_eq!(installed, package, "{harness} {flags} {key}");
        assert_eq!(runner.read("path").contains("node_modules/.bin"), package.is_some());
        let given = runner.read("home/installer-env");
        assert!(given.contains("PATH=") && !given.contains(KEY));
    }
}

#[test]
fn an_agent_that_is_there_is_left_alone() {
    let mut runner = Runner::new();
    runner.script("bin/codex", AGENT);
    runner.set("INPUT_ARGS", "").set("SKILLGATE_ANTHROPIC_API_KEY", KEY);
    for harness in ["codex", "auto"] {
        assert_eq!(runner.set("INPUT_HARNESS", harness).steps(&["install"]).code, 0);
        assert!(!runner.read("home/calls").contains("npm"), "{harness}");
    }
}

#[test]
fn cursor_comes_from_its_own_installer() {
    let mut runner = Runner::new();
    let agent = runner.root.join("home/agent");
    let installer = format!("mkdir -p ~/.local/bin && cp '{}' ~/.local/bin/cursor-agent", agent.display());
    runner.write("home/installer", &installer);
    fs::remove_file(runner.root.join("bin/curl")).unwrap();
    runner.script("bin/curl", r#"cp "$HOME/installer" "$4""#);
    assert_eq!(runner.set("INPUT_ARGS", "--harness cursor").steps(&["install"]).code, 0);
    assert!(runner.read("path").lines().any(|folder| Path::new(folder).join("cursor-agent").is_file()));
}

#[test]
fn action_yml_hands_every_input_to_the_script_through_the_environment() {
    let read = |file: &str| fs::read_to_string(Path::new(ACTION).join(file)).unwrap();
    let (action, script): (Value, _) =
        (serde_saphyr::from_str(&read("action.yml")).unwrap(), read("action/run.sh"));
    let steps = action["runs"]["steps"].as_array().unwrap();
    assert!(steps.iter().filter_map(|step| step["run"].as_str()).all(|line| !line.contains("${{")));
    for input in action["inputs"].as_object().unwrap().keys() {
        let name = format!("INPUT_{}", input.to_uppercase().replace('-', "_"));
        assert!(
            steps.iter().any(|step| step["env"][&name] == format!("${{{{ inputs.{input} }}}}")),
            "{input}"
        );
        assert!(script.contains(&name), "{input}");
    }
    // The image has agents at the versions that the action installs.
    let image = read("Dockerfile");
    let packages = image.lines().find_map(|line| line.strip_prefix("ARG AGENTS=")).unwrap();
    for package in packages.trim_matches('"').split(' ') {
        assert!(read("action/agents.txt").contains(&format!(" {package} ")), "{package}");
    }
}
