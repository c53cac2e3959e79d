//! Runs action/run.sh as a GitHub runner would, around the real binary.
//!
//! npm, cargo and the agents are stand-ins, and releases come from a server on loopback.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

const ACTION: &str = env!("CARGO_MANIFEST_DIR");
const BINARY: &str = env!("CARGO_BIN_EXE_skillgate");
const VERSION: &str = env!("CARGO_PKG_VERSION");
const TARGET: &str = "x86_64-unknown-linux-gnu";
const KEY: &str = "dummy-key-0123456789abcdef";

/// All that is on PATH besides the stand-ins, so that no agent of this machine can be found.
const TOOLS: &str = "awk bash cat chmod cp curl cut dirname env git grep gzip head mkdir mktemp od rm sed sh tail tar tee tr wc";

const CARGO: &str = r#"
echo "cargo $*" >>"$HOME/calls"
env >>"$HOME/installer-env"
while [ "$1" != --root ]; do shift; done
mkdir "$2/bin" && cp "$HOME/skillgate" "$2/bin/"
"#;

const NPM: &str = r#"
echo "npm $*" >>"$HOME/calls"
env >>"$HOME/installer-env"
case $* in *claude-code@*) name=claude ;; *) name=codex ;; esac
mkdir -p "$3/node_modules/.bin" && cp "$HOME/agent" "$3/node_modules/.bin/$name"
"#;

/// Starts, and is signed out.
const AGENT: &str = r#"
if [ "$1" = --version ]; then echo 1.0.0; else echo '{"loggedIn": false}'; exit 1; fi
"#;

struct Runner {
    _scratch: TempDir,
    root: PathBuf,
    variables: BTreeMap<String, String>,
}

#[derive(Debug, Default)]
struct Job {
    code: i32,
    log: String,
    summary: String,
    outputs: BTreeMap<String, String>,
}

impl Runner {
    /// A workspace with one pack that passes, and a step that checks it offline.
    fn new() -> Runner {
        let scratch = TempDir::new().unwrap();
        let root = scratch.path().canonicalize().unwrap().join("a runner");
        let mut runner = Runner { _scratch: scratch, root, variables: BTreeMap::new() };
        for folder in ["bin", "home", "temp", "workspace"] {
            fs::create_dir_all(runner.root.join(folder)).unwrap();
        }
        let hasher = if which::which("sha256sum").is_ok() { "sha256sum" } else { "shasum" };
        for tool in TOOLS.split(' ').chain([hasher]) {
            let program = which::which(tool).unwrap_or_else(|_| panic!("these tests need {tool}"));
            symlink(program, runner.root.join("bin").join(tool)).unwrap();
        }
        runner.script("bin/cargo", CARGO);
        runner.script("bin/npm", NPM);
        runner.script("home/agent", AGENT);
        // A small file to copy and pack, in place of the binary itself.
        runner.script("home/skillgate", &format!("exec '{BINARY}' \"$@\""));
        runner.pack("greeter", "echo hello");
        for (name, folder) in [
            ("PATH", "bin"),
            ("HOME", "home"),
            ("TMPDIR", "temp"),
            ("RUNNER_TEMP", "temp"),
            ("GITHUB_WORKSPACE", "workspace"),
            ("GITHUB_OUTPUT", "output"),
            ("GITHUB_PATH", "path"),
            ("GITHUB_STEP_SUMMARY", "summary"),
        ] {
            runner.set(name, runner.root.join(folder).to_str().unwrap());
        }
        runner.set("GITHUB_ACTION_PATH", ACTION).set("GITHUB_EVENT_NAME", "pull_request");
        runner.set("RUNNER_OS", "Linux").set("RUNNER_ARCH", "X64").set("GITHUB_ACTIONS", "true");
        // The runner sets an input that was not given to the empty string.
        for input in ["VERSION", "JUDGE", "MODEL", "BASE_URL", "ACCOUNT_ID", "HARNESS"] {
            runner.set(&format!("INPUT_{input}"), "");
        }
        runner.set("INPUT_PATH", "skills").set("INPUT_ARGS", "--offline").set("INPUT_CHANGED_ONLY", "false");
        runner
    }

    fn set(&mut self, name: &str, value: &str) -> &mut Runner {
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_default()
    }

    fn script(&self, path: &str, body: &str) {
        self.write(path, &format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.root.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// A pack whose one case, on line 4, passes if the script says hello.
    fn pack(&self, name: &str, script: &str) {
        let folder = format!("workspace/skills/{name}");
        let skill = format!("---\nname: {name}\ndescription: Greets people.\n---\nSay hello.\n");
        let case = "id: greets\n    prompt: Greet me.\n    entry: sh scripts/greet.sh\n    contains: [hello]";
        self.write(&format!("{folder}/SKILL.md"), &skill);
        self.write(&format!("{folder}/scripts/greet.sh"), script);
        self.write(
            &format!("{folder}/evals/cases.yaml"),
            &format!("schema: 1\nskill: {name}\ncases:\n  - {case}\n"),
        );
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.root.join("bin").join(program));
        command.env_clear().envs(&self.variables).current_dir(self.root.join("workspace"));
        command
    }

    fn succeed(&self, program: &str, arguments: &[&str]) -> String {
        let output = self.command(program).args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// Commits the workspace as the tip of origin/main, and gives the commit's id.
    fn commit(&self) -> String {
        self.write("home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
        self.succeed("git", &["init"]);
        self.succeed("git", &["add", "--force", "."]);
        self.succeed("git", &["commit", "--message", "Add skills"]);
        self.succeed("git", &["update-ref", "refs/remotes/origin/main", "HEAD"]);
        self.succeed("git", &["rev-parse", "HEAD"])
    }

    /// Serves the folder `server`. A file that is not there gets the status `otherwise`.
    fn serve(&mut self, otherwise: u16) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        self.set("ACTION_SERVER", &format!("http://{}", listener.local_addr().unwrap()));
        self.set("ACTION_REPOSITORY", "owner/skillgate");
        let folder = self.root.join("server");
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                let file = fs::read(folder.join(&request[0].split(' ').nth(1).unwrap()[1..]));
                let (status, body) = file.map_or((otherwise, Vec::new()), |body| (200, body));
                let head = format!("HTTP/1.0 {status} Status\r\nContent-Length: {}\r\n\r\n", body.len());
                stream.write_all(&[head.into_bytes(), body].concat()).unwrap();
            }
        });
    }

    /// Publishes an archive made by the release workflow's own script, and gives its path.
    fn release(&mut self, address: &str) -> PathBuf {
        self.serve(404);
        let folder = self.root.join("server/owner/skillgate/releases").join(address);
        let (script, binary) = (format!("{ACTION}/.ci/archive"), self.root.join("home/skillgate"));
        self.succeed("bash", &[&script, TARGET, binary.to_str().unwrap(), folder.to_str().unwrap()]);
        let name = format!("skillgate-{TARGET}.tar.gz");
        let digest = Sha256::digest(fs::read(folder.join(&name)).unwrap());
        let hex: Vec<String> = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        let sums = format!("{}  skillgate-other.zip\n{}  {name}\n", "0".repeat(64), hex.concat());
        fs::write(folder.join("SHA256SUMS"), sums).unwrap();
        folder.join(name)
    }

    fn run(&self) -> Job {
        self.steps(&["install", "check"])
    }

    fn steps(&self, steps: &[&str]) -> Job {
        for file in ["output", "path", "summary", "home/calls"] {
            self.write(file, "");
        }
        let mut job = Job::default();
        for step in steps {
            let added = self.read("path");
            let path: Vec<&str> = added.lines().rev().chain([self.variables["PATH"].as_str()]).collect();
            let mut command = self.command("bash");
            command.arg(format!("{ACTION}/action/run.sh")).arg(step).env("PATH", path.join(":"));
            let output = command.output().unwrap();
            job.log += &String::from_utf8_lossy(&[output.stdout, output.stderr].concat());
            job.code = output.status.code().unwrap();
            if job.code != 0 {
                break;
            }
        }
        job.summary = self.read("summary");
        for line in self.read("output").lines() {
            let (name, value) = line.split_once('=').unwrap();
            job.outputs.insert(name.to_owned(), value.to_owned());
        }
        job
    }

    /// Puts a script in front of the binary for `skillgate check`.
    fn before_check(&self, script: &str) {
        self.script(
            "home/skillgate",
            &format!("if [ \"$1\" = check ]; then\n{script}\nfi\nexec '{BINARY}' \"$@\""),
        );
    }
}

impl Job {
    #[track_caller]
    fn ends(&self, code: i32, gate: &str) -> &Job {
        assert_eq!(
            (self.code, self.outputs.get("gate").map(String::as_str)),
            (code, Some(gate)),
            "{self:#?}"
        );
        self
    }

    #[track_caller]
    fn says(&self, text: &str) -> &Job {
        assert!(self.summary.to_lowercase().contains(&text.to_lowercase()), "no `{text}` in {self:#?}");
        self
    }

    fn result(&self) -> Value {
        serde_json::from_slice(&fs::read(Path::new(&self.outputs["report"]).join("summary.json")).unwrap())
            .unwrap()
    }

    /// The lines that the runner would take for commands.
    fn commands(&self) -> Vec<&str> {
        let (mut resume, mut commands) = (None, Vec::new());
        for line in self.log.split(['\n', '\r']).map(str::trim_start) {
            if resume.is_some() {
                resume.take_if(|token| *token == line);
            } else if let Some(token) = line.strip_prefix("::stop-commands::") {
                resume = Some(format!("::{token}::"));
            } else if line.starts_with("::") || line.contains("##[") {
                commands.push(line);
            }
        }
        assert_eq!(resume, None, "commands were never resumed: {self:#?}");
        commands
    }
}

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
    assert!(cached.lines().all(|file| file.contains("/.skillgate/runs.sqlite") && Path::new(file).is_file()));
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
        ("", "", "CODEX_API_KEY", codex),
        ("", "", "OPENAI_API_KEY", None),
        ("claude", "--offline", "ANTHROPIC_API_KEY", None),
    ] {
        let mut runner = Runner::new();
        runner.set("INPUT_HARNESS", harness).set("INPUT_ARGS", flags).set(&format!("SKILLGATE_{key}"), KEY);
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
    // The image and the docs name the agents that the action installs.
    for (_, package) in script.lines().filter_map(|line| line.split_once("_PACKAGE=")) {
        assert!(
            read("Dockerfile").contains(package) && read("docs/github-action.md").contains(package),
            "{package}"
        );
    }
}
