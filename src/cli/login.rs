//! `skillgate login`

use super::status::{GREEN, NOT_SCORED, Status};
use super::{console, values};
use crate::agent::{AGENTS, Agents, Login};
use crate::config::{Config, Keys};
use crate::error::{Error, ErrorKind, Result};
use crate::readiness::AgentStatus;
use crate::report::screen::{self, DIM, PLAIN, Screen, YELLOW};
use crate::settings::Harness;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The agent to sign in to [default: the first that is installed]
    #[arg(value_parser = values::agent())]
    agent: Option<Harness>,
    /// Only show which agents are signed in; exit 2 if none is
    #[arg(long)]
    status: bool,
    /// Sign in even if already signed in
    #[arg(long, conflicts_with = "status")]
    force: bool,
    /// Print the result as JSON, also when the command fails
    #[arg(long, requires = "status")]
    json: bool,
}

pub fn row(status: &AgentStatus) -> Vec<(anstyle::Style, String)> {
    let (style, sign) = match status.login {
        Some(Login::Key | Login::SignedIn) => (screen::GREEN, "✓"),
        Some(Login::SignedOut) => (YELLOW, "✗"),
        Some(Login::Unknown) => (YELLOW, "?"),
        None => (DIM, "-"),
    };
    vec![(style, sign.to_owned()), (PLAIN, status.agent.name().to_owned()), (PLAIN, status.description())]
}

impl Args {
    pub async fn run(self, config: &Config) -> Result<Status> {
        let keys = Keys::load(config)?;
        let mut agents = Agents::new(config, &keys);
        let wanted = self.agent.as_ref().map_or(&AGENTS[..], std::slice::from_ref);
        let all = AgentStatus::of(&mut agents, wanted).await;
        let ready = all.iter().find(|status| status.ready);
        if self.status || (ready.is_some() && !self.force) {
            if self.json {
                console::json(&all)?;
            } else {
                console::out(&Screen::default().table(0, &all.iter().map(row).collect::<Vec<_>>()).finish())?;
            }
            return Ok(if ready.is_some() { GREEN } else { NOT_SCORED });
        }
        let agent = all.iter().find(|status| status.installed).unwrap_or(&all[0]).agent;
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
