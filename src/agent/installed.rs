//! Which agents are on this machine, and whether they are signed in.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::claude::Claude;
use super::codex::Codex;
use super::cursor::{self, Cursor};
use super::outage::unavailable;
use super::sandbox;
use crate::config::{self, Config, Keys};
use crate::error::{Error, ErrorKind, Result};
use crate::process::{self, Exit, Finished};
use crate::secrets::Secrets;
use crate::settings::Harness;
use crate::text;
use crate::tree::Tree;
use crate::workspace::{Environment, Workspace};

/// In the order that `auto` tries them.
pub const AGENTS: [Harness; 3] = [Harness::Claude, Harness::Codex, Harness::Cursor];
pub const PROBE_TIME: Duration = Duration::from_secs(20);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Login {
    /// A key or a provider of the user's own. Only a trial can tell whether it is accepted.
    Key,
    SignedIn,
    SignedOut,
    /// The agent gave no answer that we could read.
    Unknown,
}

#[derive(Debug)]
pub struct Installed {
    pub harness: Harness,
    pub program: PathBuf,
    pub version: Option<String>,
    pub login: Login,
    sandbox_obstacle: OnceCell<Option<String>>,
}

/// Looks at each agent once, however many packs ask.
pub struct Agents<'a> {
    pub config: &'a Config,
    pub keys: &'a Keys,
    seen: Vec<(Harness, Result<Arc<Installed>>)>,
}

impl<'a> Agents<'a> {
    pub fn new(config: &'a Config, keys: &'a Keys) -> Agents<'a> {
        Agents { config, keys, seen: Vec::new() }
    }

    pub async fn find(&mut self, harness: Harness) -> Result<Arc<Installed>> {
        if let Some((_, found)) = self.seen.iter().find(|(seen, _)| *seen == harness) {
            return found.clone();
        }
        let found = Installed::probe(harness, self.config, self.keys).await.map(Arc::new);
        self.seen.push((harness, found.clone()));
        found
    }

    /// The named agent unless it is known to be signed out, or for `auto` the first that is signed in.
    pub async fn choose(&mut self, harness: Harness) -> Result<Arc<Installed>> {
        if harness != Harness::Auto {
            let installed = self.find(harness).await?;
            return if installed.login == Login::SignedOut {
                Err(signed_out(harness))
            } else {
                Ok(installed)
            };
        }
        let mut nearest = None;
        for harness in AGENTS {
            match self.find(harness).await {
                Ok(installed) if installed.is_ready() => return Ok(installed),
                Ok(_) => drop(nearest.get_or_insert(signed_out(harness))),
                Err(error) if error.kind != ErrorKind::AgentUnavailable => return Err(error),
                Err(error) if locate(harness).is_ok() => drop(nearest.get_or_insert(error)),
                Err(_) => {}
            }
        }
        Err(nearest.unwrap_or_else(|| {
            unavailable("no agent is installed: claude, codex and cursor-agent are not on PATH", format!(
                "install one with `{}`, use a model's server with --harness llm, or run the skill's scripts alone with --offline",
                Names::of(Harness::Claude).install
            ))
        }))
    }
}

fn signed_out(harness: Harness) -> Error {
    let (name, key) = (harness.name(), Names::of(harness).key);
    unavailable(
        format!("{name} is not signed in"),
        format!("run `skillgate login {name}` or `skillgate keys set {key}`, or set SKILLGATE_{key}"),
    )
}

struct Names {
    variable: &'static str,
    programs: &'static [&'static str],
    key: &'static str,
    install: &'static str,
    login: &'static [&'static str],
    status: &'static [&'static str],
}

impl Names {
    fn of(harness: Harness) -> Names {
        match harness {
            Harness::Codex => Names {
                variable: "CODEX_BIN",
                programs: &["codex"],
                key: "CODEX_API_KEY",
                install: "npm install -g @openai/codex",
                login: &["login"],
                status: &["login", "status"],
            },
            Harness::Cursor => Names {
                variable: "CURSOR_AGENT_BIN",
                programs: &["cursor-agent", "agent"],
                key: cursor::KEY,
                install: "curl https://cursor.com/install -fsS | bash",
                login: &["login"],
                status: &["status", "--format", "json"],
            },
            _ => Names {
                variable: "CLAUDE_BIN",
                programs: &["claude"],
                key: "ANTHROPIC_API_KEY",
                install: "npm install -g @anthropic-ai/claude-code",
                login: &["auth", "login"],
                status: &["auth", "status"],
            },
        }
    }
}

fn locate(harness: Harness) -> Result<PathBuf> {
    let names = Names::of(harness);
    let program = match config::variable(names.variable) {
        Some(given) => which::which(&given).map_err(|_| {
            unavailable(
                format!("{} is `{given}`, which is not a program", names.variable),
                "correct it, or unset it",
            )
        })?,
        None => names.programs.iter().find_map(|name| which::which(name).ok()).ok_or_else(|| {
            unavailable(
                format!("{} is not installed, or is not on PATH", harness.name()),
                format!("install it with `{}`, or set {}", names.install, names.variable),
            )
        })?,
    };
    std::path::absolute(&program).map_err(Error::reading(&program))
}

impl Installed {
    async fn probe(harness: Harness, config: &Config, keys: &Keys) -> Result<Installed> {
        let names = Names::of(harness);
        let program = locate(harness)?;
        let mut installed = Installed {
            harness,
            program,
            version: None,
            login: Login::Key,
            sandbox_obstacle: OnceCell::new(),
        };
        let (version, has_credentials) = installed.ask(config, keys, &["--version"]).await?;
        // A launcher that lacks Node would otherwise pass for an agent that is signed out.
        if let Some((finished, _)) = &version
            && matches!(finished.exit, Exit::Status(status) if matches!(status.code(), Some(126 | 127)))
        {
            let said = text::one_line(&finished.stderr, 200);
            return Err(unavailable(
                format!("{} is installed, but does not start: {said}", harness.name()),
                format!("install it again with `{}`, or set {}", names.install, names.variable),
            ));
        }
        let version = version.filter(|(finished, _)| finished.exit.success());
        // "2.1.358 (Claude Code)", "codex-cli 0.177.3"
        let is_number = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit());
        installed.version = version.map(|(_, said)| {
            said.split_whitespace().find(is_number).map_or_else(|| text::one_line(&said, 60), str::to_owned)
        });
        installed.version.take_if(|version| version.is_empty());
        if !has_credentials {
            let (status, _) = installed.ask(config, keys, names.status).await?;
            installed.login =
                status.map_or(Login::Unknown, |(finished, said)| read_login(harness, &finished, &said));
        }
        Ok(installed)
    }

    /// Runs the agent as a trial would, so that the answer holds for trials. Also says whether
    /// it has credentials that are not a stored login.
    pub(super) async fn ask(
        &self,
        config: &Config,
        keys: &Keys,
        arguments: &[&str],
    ) -> Result<(Option<(Finished, String)>, bool)> {
        let workspace = Workspace::new(&Tree::default())?;
        let (mut environment, mut secrets) = (Environment::new(config, keys, &[]), Secrets::default());
        let (mut command, has_credentials) = match self.harness {
            Harness::Codex => {
                let codex = Codex::new(config, keys, &mut environment, &mut secrets)?;
                (
                    codex.command(&self.program, &environment, &workspace, toml::Table::new())?,
                    codex.has_credentials,
                )
            }
            Harness::Cursor => {
                Cursor::new(keys, &mut environment);
                (workspace.command(&self.program, &environment), environment.get(cursor::KEY).is_some())
            }
            _ => {
                let claude = Claude::new(config, keys, &mut environment, &mut secrets)?;
                (workspace.command(&self.program, &environment), claude.has_credentials(&environment))
            }
        };
        command.args(arguments);
        Ok((process::capture(command, b"", PROBE_TIME).await.ok(), has_credentials))
    }

    pub fn is_ready(&self) -> bool {
        matches!(self.login, Login::Key | Login::SignedIn)
    }

    /// The agent's own interactive sign-in.
    pub fn login_command(&self) -> std::process::Command {
        let mut command = std::process::Command::new(&self.program);
        command.args(Names::of(self.harness).login);
        command
    }

    /// Why its sandbox would not work here.
    pub async fn sandbox_obstacle(&self, config: &Config, keys: &Keys) -> Option<String> {
        self.sandbox_obstacle.get_or_init(|| sandbox::obstacle(self, config, keys)).await.clone()
    }
}

fn read_login(harness: Harness, finished: &Finished, stdout: &str) -> Login {
    let status: Value = serde_json::from_str(stdout).unwrap_or_default();
    let signed_in = match harness {
        Harness::Codex => Some(finished.exit.success()),
        // It exits 0 when it is signed out too.
        Harness::Cursor => status["isAuthenticated"].as_bool(),
        _ => status["loggedIn"].as_bool(),
    };
    signed_in.map_or(Login::Unknown, |yes| if yes { Login::SignedIn } else { Login::SignedOut })
}
