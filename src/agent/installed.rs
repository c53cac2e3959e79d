//! Which agents are on this machine, and whether they are signed in.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::cli::{Standalone, not_an_agent};
use super::outage::unavailable;
use super::{sandbox, setup};
use crate::config::{self, Config, Keys};
use crate::error::{Error, ErrorKind, Result};
use crate::harness::{self, Ability, Description, Harness, LoginProbe};
use crate::process::{self, Exit, Finished};
use crate::settings::Settings;
use crate::text;
use crate::tree::Tree;
use crate::workspace::Workspace;

/// The harnesses that are agents, in the order that `auto` tries them.
pub static AGENTS: LazyLock<Vec<Harness>> =
    LazyLock::new(|| harness::agents().map(|agent| agent.harness).collect());
pub const PROBE_TIME: Duration = Duration::from_secs(20);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Login {
    /// A key or a provider of the user's own. Only a trial can tell whether it is accepted.
    Key,
    SignedIn,
    SignedOut,
    /// The agent's answer could not be read.
    Unknown,
}

#[derive(Debug)]
pub struct Installed {
    pub harness: Harness,
    description: &'static Description,
    pub program: PathBuf,
    pub version: Option<String>,
    pub login: Login,
    sandbox_obstacle: OnceCell<Option<String>>,
}

/// Finds the installed agents. Each is probed only once, for all packs.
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
        if harness == Harness::Auto {
            return self.first_ready(harness::agents().collect()).await;
        }
        let installed = self.find(harness).await?;
        if installed.login == Login::SignedOut {
            return Err(signed_out(installed.description));
        }
        Ok(installed)
    }

    /// Like `choose`, but `auto` tries the agents with this ability before the others.
    pub async fn choose_with(&mut self, harness: Harness, ability: Ability) -> Result<Arc<Installed>> {
        if harness != Harness::Auto {
            return self.choose(harness).await;
        }
        let mut candidates: Vec<_> = harness::agents().collect();
        candidates.sort_by_key(|agent| !agent.harness.has(ability));
        self.first_ready(candidates).await
    }

    /// An error if the agent cannot run until it is told which model to use.
    pub fn check_model(&self, harness: Harness, settings: &Settings) -> Result<()> {
        let mut agent = Standalone::new(harness, self.config, self.keys)?;
        let model = setup::setting_or_variable(settings.model.as_deref(), harness, "MODEL");
        agent.cli.use_model(model.as_deref(), self.keys, &mut agent.environment, &mut self.keys.secrets())
    }

    async fn first_ready(&mut self, candidates: Vec<&Description>) -> Result<Arc<Installed>> {
        // The first agent that is installed is the one that the user most likely meant.
        let mut first_error = None;
        for agent in candidates {
            let error = match self.find(agent.harness).await {
                Ok(installed) if installed.is_ready() => return Ok(installed),
                Ok(_) => signed_out(agent),
                Err(error) if error.kind != ErrorKind::AgentUnavailable => return Err(error),
                Err(error) => error,
            };
            if locate(agent).is_ok() {
                first_error.get_or_insert(error);
            }
        }
        Err(first_error.unwrap_or_else(none_installed))
    }
}

fn none_installed() -> Error {
    let programs: Vec<&str> = harness::agents().map(|agent| agent.programs[0]).collect();
    let install = harness::agents().next().map_or("", |agent| agent.install_command);
    unavailable(
        format!("no agent is installed: there is no {} on PATH", text::or_list(&programs)),
        format!(
            "install one with `{install}`, use a model's server with --harness llm, \
             or run only the skill's scripts with --offline"
        ),
    )
    .ui_hint(format!(
        "install one with `{install}`, or choose an offline run, which runs only the skill's scripts"
    ))
}

fn signed_out(agent: &Description) -> Error {
    let name = agent.name();
    let mut hint = match agent.keys.first().map(|key| key.name) {
        Some(key) => {
            format!("run `skillgate login {name}` or `skillgate keys set {key}`, or set SKILLGATE_{key}")
        }
        None => format!("run `skillgate login {name}`"),
    };
    if let Some(other_way) = agent.login_hint {
        hint = format!("{hint}, or {other_way}");
    }
    unavailable(format!("{name} is not signed in"), hint)
}

fn locate(agent: &Description) -> Result<PathBuf> {
    let variable = agent.program_variable;
    let program = match config::variable(variable) {
        Some(given) => which::which(&given).map_err(|_| {
            unavailable(
                format!("{variable} is `{given}`, which is not a program"),
                "set it to the path of the program, or unset it",
            )
        })?,
        None => agent.programs.iter().find_map(|name| which::which(name).ok()).ok_or_else(|| {
            unavailable(
                format!("{} is not installed, or is not on PATH", agent.name()),
                format!("install it with `{}`, or set {variable}", agent.install_command),
            )
        })?,
    };
    std::path::absolute(&program).map_err(Error::reading(&program))
}

impl Installed {
    async fn probe(harness: Harness, config: &Config, keys: &Keys) -> Result<Installed> {
        let description = harness.description().ok_or_else(|| not_an_agent(harness))?;
        let mut installed = Installed {
            harness,
            description,
            program: locate(description)?,
            version: None,
            login: Login::Unknown,
            sandbox_obstacle: OnceCell::new(),
        };
        let agent = Standalone::new(harness, config, keys)?;
        installed.version = installed.ask_version(&agent).await?;
        installed.login = installed.ask_login(&agent).await?;
        Ok(installed)
    }

    async fn ask_version(&self, agent: &Standalone) -> Result<Option<String>> {
        let Some((finished, said)) = self.ask(agent, &["--version"]).await? else { return Ok(None) };
        // A launcher without Node would otherwise look like an agent that is signed out.
        // 9009 is from cmd.exe.
        if matches!(finished.exit, Exit::Status(status) if matches!(status.code(), Some(126 | 127 | 9009))) {
            let Description { install_command, program_variable, .. } = self.description;
            let details = agent.excerpt(&finished.stderr, 200);
            return Err(unavailable(
                format!("{} is installed, but does not start: {details}", self.harness.name()),
                format!("install it again with `{install_command}`, or set {program_variable}"),
            ));
        }
        if !finished.exit.success() || said.trim().is_empty() {
            return Ok(None);
        }
        // It may say "2.1.358 (Claude Code)" or "codex-cli 0.177.3".
        let number = said.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        let number = number.map(|number| number.trim_end_matches('.'));
        Ok(Some(number.map_or_else(|| agent.excerpt(&said, 60), str::to_owned)))
    }

    async fn ask_login(&self, agent: &Standalone) -> Result<Login> {
        if agent.cli.has_credentials(&agent.environment) {
            return Ok(Login::Key);
        }
        let signed_in = match self.description.login_probe {
            LoginProbe::ExitCode { arguments } => {
                self.ask(agent, arguments).await?.map(|(finished, _)| finished.exit.success())
            }
            LoginProbe::JsonField { arguments, field } => {
                let said = self.ask(agent, arguments).await?.map(|(_, said)| said).unwrap_or_default();
                serde_json::from_str::<Value>(&said).unwrap_or_default()[field].as_bool()
            }
            LoginProbe::Files => Some(agent.cli.has_stored_login()),
        };
        Ok(match signed_in {
            Some(true) => Login::SignedIn,
            Some(false) => Login::SignedOut,
            None => Login::Unknown,
        })
    }

    /// Runs the agent as a trial would, so that the answer is also true in trials.
    /// `None` if it cannot be started.
    pub(super) async fn ask(
        &self,
        agent: &Standalone,
        arguments: &[&str],
    ) -> Result<Option<(Finished, String)>> {
        let workspace = Workspace::new(&Tree::default())?;
        let mut command = agent.cli.bare_command(&self.program, &agent.environment, &workspace)?;
        command.args(arguments);
        Ok(process::capture(command, b"", PROBE_TIME).await.ok())
    }

    pub fn is_ready(&self) -> bool {
        matches!(self.login, Login::Key | Login::SignedIn)
    }

    /// The agent's own interactive sign-in.
    pub fn login_command(&self) -> std::process::Command {
        let mut command = std::process::Command::new(&self.program);
        command.args(self.description.login_arguments);
        command
    }

    /// Why its sandbox would not work here.
    pub async fn sandbox_obstacle(&self, config: &Config, keys: &Keys) -> Option<String> {
        let probe = || async {
            match Standalone::new(self.harness, config, keys) {
                Ok(agent) => sandbox::obstacle(self, &agent).await,
                Err(error) => Some(error.message),
            }
        };
        self.sandbox_obstacle.get_or_init(probe).await.clone()
    }
}
