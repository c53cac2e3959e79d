//! What a run needs, and whether this machine has it.

use serde::Serialize;

use crate::agent::{Agents, Llm, Login, SelfTest};
use crate::config::{Config, JudgeRole, Keys, Provider};
use crate::error::{Error, Result};
use crate::harness::{Harness, HarnessKind};
use crate::judge::Judge;
use crate::record::Outcome;
use crate::settings::Settings;
use crate::store::Store;
use crate::workspace::Environment;
use crate::{files, pack, text};

/// Whether an agent is installed and signed in on this machine.
#[derive(Debug, Serialize)]
pub struct AgentStatus {
    pub agent: Harness,
    pub installed: bool,
    pub ready: bool,
    version: Option<String>,
    pub login: Option<Login>,
    error: Option<Error>,
}

impl AgentStatus {
    pub async fn of(agents: &mut Agents<'_>, wanted: &[Harness]) -> Vec<AgentStatus> {
        let mut all = Vec::new();
        for &agent in wanted {
            let found = agents.find(agent).await;
            let installed = found.as_ref().ok();
            all.push(AgentStatus {
                agent,
                installed: installed.is_some(),
                ready: installed.is_some_and(|installed| installed.is_ready()),
                version: installed.and_then(|installed| installed.version.clone()),
                login: installed.map(|installed| installed.login),
                error: found.err(),
            });
        }
        all
    }

    /// A short description, such as "2.1.0, signed in".
    pub fn description(&self) -> String {
        let login = match self.login {
            Some(Login::Key) => "API key found (not tested)",
            Some(Login::SignedIn) => "signed in",
            Some(Login::SignedOut) => "not signed in",
            Some(Login::Unknown) => "login status unknown",
            None => self.error.as_ref().map_or("", |error| &error.message),
        };
        self.version.as_ref().map_or_else(|| login.to_owned(), |version| format!("{version}, {login}"))
    }
}

/// One thing that a run needs.
pub struct Part {
    pub name: &'static str,
    /// A run with an agent and a judge cannot start without it.
    pub needed: bool,
    pub state: Result<String>,
}

impl Part {
    pub fn outcome(&self) -> Outcome {
        if self.state.is_err() && !self.needed { Outcome::NotScored } else { Outcome::of(self.state.is_ok()) }
    }

    pub fn description(&self) -> &str {
        self.state.as_ref().unwrap_or_else(|error| &error.message)
    }
}

/// The parts, in the order in which the user should fix them. `flags` override the settings.
pub async fn parts(config: &Config, keys: &Keys, agents: &mut Agents<'_>, flags: &Settings) -> Vec<Part> {
    let mut parts = Vec::new();
    let settings = config.settings(&config.root).map(|(settings, _)| settings);
    if let Err(error) = &settings {
        parts.push(part("settings", true, Err(error.clone())));
    }
    let settings = flags.clone().or(&settings.unwrap_or_default());
    parts.extend(agent(config, keys, agents, &settings).await);
    parts.push(part("judge", true, judge(agents).await));
    let stored = Store::existing(&config.state()).map(|_| files::shown(&config.state()));
    parts.push(part("store", true, stored));
    let python = Environment::new(config, keys, &[]).find("python3");
    let python = python.ok_or_else(|| Error::invalid("not on PATH; the examples' scripts need it"));
    parts.push(part("python3", false, python.map(|path| path.display().to_string())));
    parts.push(part("packs", true, packs(config)));
    parts
}

/// Whether commands work in a trial of the agent that runs will use. It starts that agent, so it is
/// not among [`parts`], which a page shows each time that it loads.
pub async fn self_test(agents: &mut Agents<'_>, flags: &Settings) -> Part {
    let settings = agents.config.settings(&agents.config.root).map(|(settings, _)| settings);
    let settings = flags.clone().or(&settings.unwrap_or_default());
    let (needed, state) = match SelfTest::for_settings(agents, &settings).await {
        SelfTest::Passed(steps) => (true, Ok(format!("passed: {}", steps.join(", ")))),
        SelfTest::Failed(error) => (true, Err(error)),
        SelfTest::Skipped(reason) => (false, Err(Error::invalid(format!("skipped: {reason}")))),
    };
    part("self-test", needed, state)
}

fn part(name: &'static str, needed: bool, state: Result<String>) -> Part {
    Part { name, needed, state }
}

/// What runs the cases and, for an installed agent, its sandbox.
async fn agent(config: &Config, keys: &Keys, agents: &mut Agents<'_>, settings: &Settings) -> Vec<Part> {
    let wanted = settings.harness.unwrap_or_default();
    let installed = match wanted.kind() {
        HarnessKind::Llm => return vec![part("agent", true, Llm::describe(agents, settings))],
        HarnessKind::Command | HarnessKind::Script => {
            return vec![part("agent", true, Ok(format!("runs will use the {} harness", wanted.name())))];
        }
        HarnessKind::Auto | HarnessKind::Agent(_) => match agents.choose(wanted).await {
            Ok(installed) => installed,
            Err(error) => return vec![part("agent", true, Err(error))],
        },
    };
    if let Err(error) = agents.check_model(installed.harness, settings) {
        return vec![part("agent", true, Err(error))];
    }
    let obstacle = installed.sandbox_obstacle(config, keys).await;
    let sandbox =
        obstacle.map_or(Ok("available".to_owned()), |cause| Err(Error::invalid(format!("none: {cause}"))));
    vec![
        part("agent", true, Ok(format!("runs will use {}", installed.harness.name()))),
        part("sandbox", false, sandbox),
    ]
}

fn packs(config: &Config) -> Result<String> {
    let library = config.root.join("skills");
    let shown = files::shown(&library);
    let packs = pack::find_packs(&library).unwrap_or_default();
    match packs.iter().filter(|pack| pack::has_evals(pack)).count() {
        0 => Err(Error::invalid(format!("none with evals in {shown}"))
            .hint("run `skillgate examples install`, or give `skillgate check` the path of a pack")),
        found => Ok(format!("{} in {shown}", text::count(found, "pack"))),
    }
}

async fn judge(agents: &mut Agents<'_>) -> Result<String> {
    let provider = Provider::selected(agents.config, agents.keys, JudgeRole::First)?
        .ok_or_else(Provider::none_selected)?;
    let judge = Judge::new(provider, None, false, agents).await?;
    let caveat = if judge.is_uncalibrated() { ", uncalibrated" } else { "" };
    Ok(format!("{}{caveat}; test it with `skillgate judge test`", judge.first.label()))
}
