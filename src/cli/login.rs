//! `skillgate login`

use serde::Serialize;

use super::deploy::agent_name;
use super::{GREEN, NOT_SCORED, Status, console};
use crate::agent::{AGENTS, Agents, Login};
use crate::config::{Config, Keys};
use crate::error::{Error, ErrorKind, Result};
use crate::report::screen::{self, DIM, PLAIN, Screen, YELLOW};
use crate::settings::Harness;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// [default: the first that is installed]
    #[arg(value_parser = agent_name())]
    agent: Option<Harness>,
    /// Only say who is signed in; exit 2 if nobody is
    #[arg(long)]
    status: bool,
    /// Sign in even if already signed in
    #[arg(long, conflicts_with = "status")]
    force: bool,
    /// Print the status as JSON
    #[arg(long, requires = "status")]
    json: bool,
}

/// How an agent stands on this machine.
#[derive(Debug, Serialize)]
pub struct Presence {
    pub agent: Harness,
    pub installed: bool,
    pub ready: bool,
    version: Option<String>,
    login: Option<Login>,
    error: Option<Error>,
}

impl Presence {
    pub async fn of(agents: &mut Agents<'_>, wanted: &[Harness]) -> Vec<Presence> {
        let mut all = Vec::new();
        for &agent in wanted {
            let found = agents.find(agent).await;
            let installed = found.as_ref().ok();
            all.push(Presence {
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

    pub fn row(&self) -> Vec<(anstyle::Style, String)> {
        let (style, sign, said) = match self.login {
            Some(Login::Key) => (screen::GREEN, "✓", "has a key, which only a check can try"),
            Some(Login::SignedIn) => (screen::GREEN, "✓", "signed in"),
            Some(Login::SignedOut) => (YELLOW, "✗", "not signed in"),
            Some(Login::Unknown) => (YELLOW, "?", "did not say whether it is signed in"),
            None => (DIM, "-", self.error.as_ref().map_or("", |error| &error.message)),
        };
        let version = self.version.as_ref().map(|version| format!("{version}, ")).unwrap_or_default();
        vec![
            (style, sign.to_owned()),
            (PLAIN, self.agent.name().to_owned()),
            (PLAIN, format!("{version}{said}")),
        ]
    }
}

impl Args {
    pub async fn run(self, config: &Config) -> Result<Status> {
        let keys = Keys::load(config)?;
        let mut agents = Agents::new(config, &keys);
        let all = Presence::of(&mut agents, self.agent.as_ref().map_or(&AGENTS, std::slice::from_ref)).await;
        let ready = all.iter().find(|presence| presence.ready);
        if self.status || (ready.is_some() && !self.force) {
            if self.json {
                console::json(&all)?;
            } else {
                console::out(
                    &Screen::default().table(0, &all.iter().map(Presence::row).collect::<Vec<_>>()).finish(),
                )?;
            }
            return Ok(if ready.is_some() { GREEN } else { NOT_SCORED });
        }
        let agent = all.iter().find(|presence| presence.installed).unwrap_or(&all[0]).agent;
        let mut command = agents.find(agent).await?.login_command();
        let name = agent.name();
        let failed = |what: String| {
            Error::new(ErrorKind::AgentUnavailable, what)
                .hint(format!("try again, or run {name} yourself and sign in there"))
        };
        let finished = command.status().map_err(|cause| failed(format!("cannot start {name}: {cause}")))?;
        if !finished.success() || !Agents::new(config, &keys).find(agent).await?.is_ready() {
            return Err(failed(format!("the sign-in to {name} did not finish")));
        }
        console::out(&format!("Signed in to {name}.\n")).map(|()| GREEN)
    }
}
