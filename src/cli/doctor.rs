//! `skillgate doctor`

use serde_json::json;

use super::status::{GREEN, Status};
use super::{console, login};
use crate::agent::{AGENTS, Agents};
use crate::config::{Config, Keys};
use crate::error::Result;
use crate::readiness::{self, AgentStatus, Part};
use crate::record::SCHEMA;
use crate::report::screen::{self, PLAIN, Screen};
use crate::settings::{Harness, Settings};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The harness that `skillgate check` will use
    #[arg(long, env = "SKILLGATE_HARNESS", value_name = "NAME")]
    harness: Option<Harness>,
    /// Print the result as JSON, also when the command fails
    #[arg(long)]
    json: bool,
}

impl Args {
    pub async fn run(self, config: &Config) -> Result<Status> {
        let keys = Keys::load(config)?;
        let mut agents = Agents::new(config, &keys);
        let statuses = AgentStatus::of(&mut agents, &AGENTS).await;
        let flags = Settings { harness: self.harness, ..Settings::default() };
        let mut parts = readiness::parts(config, &keys, &mut agents, &flags).await;
        // Only an installed agent that is ready has a row for its sandbox.
        if let Some(sandbox) = parts.iter().position(|part| part.name == "sandbox") {
            parts.insert(sandbox + 1, readiness::self_test(&mut agents, &flags).await);
        }
        let missing = parts.iter().filter(|part| part.needed).find_map(|part| part.state.as_ref().err());
        let next = match missing {
            Some(error) => error.hint.as_ref().unwrap_or(&error.message).clone(),
            None => "run `skillgate check`".to_owned(),
        };
        let secrets = keys.secrets();
        let detail = |part: &Part| secrets.mask(part.description()).into_owned();
        if self.json {
            let parts: Vec<_> = parts
                .iter()
                .map(|part| json!({"name": part.name, "ready": part.state.is_ok(), "detail": detail(part)}))
                .collect();
            console::json(
                &json!({"schema": SCHEMA, "ready": missing.is_none(), "next": next, "agents": statuses, "parts": parts}),
            )?;
        } else {
            let rows = parts.iter().map(|part| {
                let (style, sign) = screen::mark(part.outcome());
                vec![(style, sign.to_owned()), (PLAIN, part.name.to_owned()), (PLAIN, detail(part))]
            });
            let mut screen = Screen::default();
            screen.table(0, &statuses.iter().map(login::row).chain(rows).collect::<Vec<_>>());
            console::out(&screen.gap().next_step(next).finish())?;
        }
        Ok(GREEN)
    }
}
