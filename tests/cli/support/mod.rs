//! A scratch project in which skillgate sees nothing of the machine's own keys, home or agents.

pub mod agents;
pub mod ballot;
mod judge;
#[cfg(unix)]
pub mod machine;
pub mod model;
#[cfg(unix)]
pub mod processes;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use regex::Regex;
use serde_json::Value;

pub use judge::{Judge, Reply, Request};
pub use system::{interrupt, set_mode};

pub struct Project {
    _folder: tempfile::TempDir,
    /// Holds project/, home/, tmp/ and the stand-in agent.
    pub scratch: PathBuf,
    pub root: PathBuf,
    pub home: PathBuf,
    variables: BTreeMap<String, String>,
}

impl Project {
    pub fn new() -> Project {
        let folder = tempfile::tempdir().unwrap();
        let scratch = dunce::canonicalize(folder.path()).unwrap();
        for name in ["project/skills", "home", "tmp"] {
            fs::create_dir_all(scratch.join(name)).unwrap();
        }
        let (root, home) = (scratch.join("project"), scratch.join("home"));
        let project = Project {
            _folder: folder,
            scratch: scratch.clone(),
            root,
            home: home.clone(),
            variables: BTreeMap::new(),
        };
        project.write("skillgate.yaml", "");
        agents::program_variables()
            .fold(system::set_up(project), |project, (agent, variable)| {
                project.with(variable, format!("/absent/{agent}"))
            })
            .with("HOME", home.display())
            .with("TMPDIR", scratch.join("tmp").display())
            // A request that is not for loopback goes nowhere.
            .with("HTTPS_PROXY", "http://127.0.0.1:1")
    }

    /// A project whose checks use the stand-in agent, and reuse its trials.
    pub fn with_agent() -> Project {
        let project = Project::new();
        let agent = system::write_agent(&project);
        // Its prompts are scripts that spell out the answer, and most packs here have one case.
        let quiet =
            "lint: {rules: {answer-in-prompt: off, risky-without-negative: off, no-safe-editing: off}}";
        project.write("../home/.config/skillgate/skillgate.yaml", quiet);
        project
            .with("SKILLGATE_HARNESS", "command")
            .with("SKILLGATE_COMMAND", agent)
            .with("SKILLGATE_COMMAND_VERSION", "1")
    }

    /// Sets a variable. skillgate takes an empty one as unset.
    pub fn with(mut self, name: &str, value: impl std::fmt::Display) -> Project {
        self.variables.insert(name.to_owned(), value.to_string());
        self
    }

    pub fn judged_by(self, judge: &Judge) -> Project {
        self.with("SKILLGATE_JUDGE_PROVIDER", "custom").with("SKILLGATE_JUDGE_BASE_URL", &judge.url)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path =
            path.strip_prefix("../").map_or_else(|| self.root.join(path), |path| self.scratch.join(path));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Writes an executable shell script.
    pub fn program(&self, path: &str, script: &str) -> PathBuf {
        let path = self.write(path, format!("#!/bin/sh\n{script}"));
        system::make_program(self, &path);
        path
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_else(|cause| panic!("{path}: {cause}"))
    }

    /// Replaces text that must be there.
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} lacks {old:?}");
        self.write(path, text.replace(old, new));
    }

    /// Writes skills/NAME, with this as its cases.yaml.
    pub fn pack(&self, name: &str, cases: &str) -> &Project {
        let skill = format!(
            "---\nname: {name}\ndescription: Greets people. Use when asked for a greeting.\n---\n\nGreet the person by name, warmly.\n"
        );
        self.write(&format!("skills/{name}/SKILL.md"), skill);
        self.write(&format!("skills/{name}/evals/cases.yaml"), cases);
        self
    }

    /// "CASE TRIAL" for each time that the stand-in agent has run since this was last called, sorted.
    pub fn agent_calls(&self) -> Vec<String> {
        let mut calls: Vec<String> = fs::read_to_string(self.scratch.join("calls"))
            .unwrap_or_default()
            .lines()
            .map(String::from)
            .collect();
        self.write("../calls", "");
        calls.sort();
        calls
    }

    /// What is left in the temporary folder.
    pub fn leftovers(&self) -> Vec<PathBuf> {
        fs::read_dir(self.scratch.join("tmp")).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    /// Any program, with this project's folder and variables.
    pub fn other(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .current_dir(&self.root)
            .env_clear()
            .envs(self.variables.iter().filter(|(_, value)| !value.is_empty()));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs git, which must succeed. The arguments are split at spaces.
    pub fn git(&self, arguments: &str) -> &Project {
        let mut command = self.other("git");
        command
            .args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
            .args(arguments.split(' '));
        self.ran(command.output().unwrap()).exits(0);
        self
    }

    /// Commits all that is in the project, without the git program. The first call makes the repository.
    pub fn commit(&self, message: &str) -> &Project {
        let mut options = git2::RepositoryInitOptions::new();
        let repository = git2::Repository::open(&self.root)
            .or_else(|_| git2::Repository::init_opts(&self.root, options.initial_head("main")))
            .unwrap();
        let mut index = repository.index().unwrap();
        index.add_all(["*"], git2::IndexAddOption::DEFAULT, None).and_then(|()| index.write()).unwrap();
        let tree = repository.find_tree(index.write_tree().unwrap()).unwrap();
        let parent = repository.head().and_then(|head| head.peel_to_commit()).ok();
        let author = git2::Signature::now("Test", "test@example.com").unwrap();
        repository.commit(Some("HEAD"), &author, &author, message, &tree, &Vec::from_iter(&parent)).unwrap();
        self
    }

    /// skillgate, with arguments that are split as a shell would.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.other(env!("CARGO_BIN_EXE_skillgate"));
        command.args(shlex::split(arguments).unwrap());
        command
    }

    /// skillgate, started by another program such as `nohup`.
    pub fn command_under(&self, starter: &[&str], arguments: &str) -> Command {
        let mut command = self.other(starter[0]);
        command
            .args(&starter[1..])
            .arg(env!("CARGO_BIN_EXE_skillgate"))
            .args(shlex::split(arguments).unwrap());
        command
    }

    pub fn run_under(&self, starter: &[&str], arguments: &str) -> Ran {
        self.ran(self.command_under(starter, arguments).output().unwrap())
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.ran(self.command(arguments).output().unwrap())
    }

    pub fn run_with_input(&self, arguments: &str, input: &str) -> Ran {
        let mut child = self.command(arguments).stdin(Stdio::piped()).spawn().unwrap();
        // It may refuse its arguments without reading.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        self.ran(child.wait_with_output().unwrap())
    }

    pub fn ran(&self, output: Output) -> Ran {
        let text = |bytes| system::hide_scratch(&String::from_utf8(bytes).unwrap(), &self.scratch);
        let ran =
            Ran { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) };
        assert!(!ran.stderr.contains("panicked"), "{}", ran.stderr);
        ran
    }
}

/// What a command printed, with `[SCRATCH]` for the scratch folder's path.
pub struct Ran {
    code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Ran {
        assert_eq!(self.code, Some(code), "\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Ran {
        assert!(self.all().contains(text), "{text:?} is not in:\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn never_says(&self, text: &str) -> &Ran {
        assert!(!self.all().contains(text), "{text:?} is in:\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("{cause}:\n{}", self.all()))
    }

    /// Each case's outcome in a run's JSON.
    #[track_caller]
    pub fn outcomes(&self) -> Vec<String> {
        self.json()["tasks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|task| task["outcome"].as_str().unwrap().to_owned())
            .collect()
    }

    fn all(&self) -> String {
        format!("{}{}", self.stderr, self.stdout)
    }
}

/// Text for a snapshot: without what differs from one run to the next.
pub fn steady(text: &str) -> String {
    let unsteady = [
        (r"\b[0-9a-f]{12}\b", "[RUN]"),
        (r"[+-]?\b[0-9.]+ (ms|s)\b", "[TIME]"),
        (r#"time="[0-9.]+""#, r#"time="[TIME]""#),
        (r"127\.0\.0\.1:[0-9]+", "[LOOPBACK]"),
    ];
    unsteady.iter().fold(text.to_owned(), |text, (pattern, stand_in)| {
        Regex::new(pattern).unwrap().replace_all(&text, *stand_in).into_owned()
    })
}

/// The limit only ends a test that would hang; nothing is timed.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_mins(2), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[expect(deprecated, reason = "it is the one that skillgate is built with")]
pub fn tls_provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}
