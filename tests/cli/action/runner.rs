//! As much of a GitHub runner as the action needs.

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

pub const ACTION: &str = env!("CARGO_MANIFEST_DIR");
pub const BINARY: &str = env!("CARGO_BIN_EXE_skillgate");
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const TARGET: &str = "x86_64-unknown-linux-gnu";
pub const KEY: &str = "dummy-key-0123456789abcdef";

/// All that is on PATH besides the stand-ins, so that no agent of this machine can be found.
pub const TOOLS: &str = "awk bash cat chmod cp curl cut dirname env git grep gzip head mkdir mktemp od rm sed sh tail tar tee tr wc";

pub const CARGO: &str = r#"
echo "cargo $*" >>"$HOME/calls"
env >>"$HOME/installer-env"
while [ "$1" != --root ]; do shift; done
mkdir "$2/bin" && cp "$HOME/skillgate" "$2/bin/"
"#;

pub const NPM: &str = r#"
echo "npm $*" >>"$HOME/calls"
env >>"$HOME/installer-env"
for name in claude codex copilot gemini opencode; do case $6 in *$name*) break ;; esac; done
mkdir -p "$3/node_modules/.bin" && cp "$HOME/agent" "$3/node_modules/.bin/$name"
"#;

/// Starts, and is signed out.
pub const AGENT: &str = r#"
if [ "$1" = --version ]; then echo 1.0.0; else echo '{"loggedIn": false}'; exit 1; fi
"#;

pub struct Runner {
    _scratch: TempDir,
    pub root: PathBuf,
    pub variables: BTreeMap<String, String>,
}

#[derive(Debug, Default)]
pub struct Job {
    pub code: i32,
    pub log: String,
    pub summary: String,
    pub outputs: BTreeMap<String, String>,
}

impl Runner {
    /// A workspace with one pack that passes, and a step that checks it offline.
    pub fn new() -> Runner {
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
        for input in ["VERSION", "JUDGE", "MODEL", "BASE_URL", "ACCOUNT_ID", "HARNESS", "COMPARE_TO"] {
            runner.set(&format!("INPUT_{input}"), "");
        }
        runner.set("INPUT_PATH", "skills").set("INPUT_ARGS", "--offline").set("INPUT_CHANGED_ONLY", "false");
        runner
    }

    pub fn set(&mut self, name: &str, value: &str) -> &mut Runner {
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_default()
    }

    pub fn script(&self, path: &str, body: &str) {
        self.write(path, &format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.root.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// A pack whose one case, on line 4, passes if the script says hello.
    pub fn pack(&self, name: &str, script: &str) {
        let folder = format!("workspace/skills/{name}");
        let skill = format!(
            "---\nname: {name}\ndescription: Greets people. Use when asked for a greeting.\n---\nSay hello.\n"
        );
        let case = "id: greets\n    prompt: Greet me.\n    entry: sh scripts/greet.sh\n    contains: [hello]";
        self.write(&format!("{folder}/SKILL.md"), &skill);
        self.write(&format!("{folder}/scripts/greet.sh"), script);
        self.write(
            &format!("{folder}/evals/cases.yaml"),
            &format!("schema: 1\nskill: {name}\ncases:\n  - {case}\n"),
        );
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.root.join("bin").join(program));
        command.env_clear().envs(&self.variables).current_dir(self.root.join("workspace"));
        command
    }

    pub fn succeed(&self, program: &str, arguments: &[&str]) -> String {
        let output = self.command(program).args(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// Commits the workspace as the tip of origin/main, and gives the commit's id.
    pub fn commit(&self) -> String {
        self.write("home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
        self.succeed("git", &["init"]);
        self.succeed("git", &["add", "--force", "."]);
        self.succeed("git", &["commit", "--message", "Add skills"]);
        self.succeed("git", &["update-ref", "refs/remotes/origin/main", "HEAD"]);
        self.succeed("git", &["rev-parse", "HEAD"])
    }

    /// Serves the folder `server`. A file that is not there gets the status `otherwise`.
    pub fn serve(&mut self, otherwise: u16) {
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
    pub fn release(&mut self, address: &str) -> PathBuf {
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

    pub fn run(&self) -> Job {
        self.steps(&["install", "check"])
    }

    pub fn steps(&self, steps: &[&str]) -> Job {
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
    pub fn before_check(&self, script: &str) {
        self.script(
            "home/skillgate",
            &format!("if [ \"$1\" = check ]; then\n{script}\nfi\nexec '{BINARY}' \"$@\""),
        );
    }
}

impl Job {
    #[track_caller]
    pub fn ends(&self, code: i32, gate: &str) -> &Job {
        assert_eq!(
            (self.code, self.outputs.get("gate").map(String::as_str)),
            (code, Some(gate)),
            "{self:#?}"
        );
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Job {
        assert!(self.summary.to_lowercase().contains(&text.to_lowercase()), "no `{text}` in {self:#?}");
        self
    }

    pub fn result(&self) -> Value {
        serde_json::from_slice(&fs::read(Path::new(&self.outputs["report"]).join("summary.json")).unwrap())
            .unwrap()
    }

    /// The lines that the runner would take for commands.
    pub fn commands(&self) -> Vec<&str> {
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
