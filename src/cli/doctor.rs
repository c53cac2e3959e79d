//! `skillgate doctor`

use serde_json::json;

use super::login::Presence;
use super::{GREEN, Status, console};
use crate::agent::{AGENTS, Agents, Llm};
use crate::config::{Config, Keys, Provider, Seat};
use crate::error::{Error, Result};
use crate::judge::Judge;
use crate::record::{Outcome, SCHEMA};
use crate::report::screen::{self, BOLD, PLAIN, Screen};
use crate::settings::Harness;
use crate::store::Store;
use crate::{files, pack, text};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

/// One thing that a check needs.
struct Part {
    name: &'static str,
    /// A live, judged check cannot run without it.
    needed: bool,
    state: Result<String>,
}

impl Args {
    pub async fn run(self, config: &Config) -> Result<Status> {
        let keys = Keys::load(config)?;
        let mut agents = Agents::new(config, &keys);
        let presences = Presence::of(&mut agents, &AGENTS).await;
        let parts = parts(config, &keys, &mut agents).await;
        let missing = parts.iter().filter(|part| part.needed).find_map(|part| part.state.as_ref().err());
        let next = missing.map_or("run `skillgate check`".to_owned(), |error| {
            error.hint.clone().unwrap_or(error.message.clone())
        });
        let secrets = keys.secrets();
        let said = |part: &Part| {
            secrets.mask(part.state.as_ref().unwrap_or_else(|error| &error.message)).into_owned()
        };
        if self.json {
            let parts: Vec<_> = parts
                .iter()
                .map(|part| json!({"name": part.name, "ready": part.state.is_ok(), "detail": said(part)}))
                .collect();
            console::json(
                &json!({"schema": SCHEMA, "ready": missing.is_none(), "next": next, "agents": presences, "parts": parts}),
            )?;
        } else {
            let rows = parts.iter().map(|part| {
                let (style, sign) = screen::mark(if part.state.is_err() && !part.needed {
                    Outcome::NotScored
                } else {
                    Outcome::of(part.state.is_ok())
                });
                vec![(style, sign.to_owned()), (PLAIN, part.name.to_owned()), (PLAIN, said(part))]
            });
            let mut screen = Screen::default();
            screen.table(0, &presences.iter().map(Presence::row).chain(rows).collect::<Vec<_>>());
            console::out(&screen.gap().put(BOLD, "next: ").line(PLAIN, next).finish())?;
        }
        Ok(GREEN)
    }
}

/// In the order in which to put them right.
async fn parts(config: &Config, keys: &Keys, agents: &mut Agents<'_>) -> Vec<Part> {
    let part = |name, needed, state| Part { name, needed, state };
    let mut parts = Vec::new();
    let settings = config.settings(&config.root).map(|(settings, _)| settings);
    if let Err(error) = &settings {
        parts.push(part("settings", true, Err(error.clone())));
    }
    let settings = settings.unwrap_or_default();
    match settings.harness.unwrap_or_default() {
        Harness::Llm => parts.push(part("agent", true, Llm::describe(agents, &settings))),
        own @ (Harness::Command | Harness::Script) => {
            parts.push(part("agent", true, Ok(format!("checks use the {} harness", own.name()))))
        }
        wanted => {
            let chosen = agents.choose(wanted).await;
            parts.push(part(
                "agent",
                true,
                chosen.clone().map(|agent| format!("checks use {}", agent.harness.name())),
            ));
            if let Ok(agent) = chosen {
                let obstacle = agent.sandbox_obstacle(config, keys).await;
                parts.push(part(
                    "sandbox",
                    false,
                    obstacle.map_or(Ok("available".to_owned()), |cause| {
                        Err(Error::invalid(format!("none: {cause}")))
                    }),
                ));
            }
        }
    }
    parts.push(part("judge", true, judge(agents).await));
    let stored = Store::existing(&config.state()).map(|_| files::shown(&config.state()));
    parts.push(part("store", true, stored));
    let python =
        which::which("python3").map_err(|_| Error::invalid("not on PATH; the examples' scripts need it"));
    parts.push(part("python3", false, python.map(|path| path.display().to_string())));
    let library = config.root.join("skills");
    let packs =
        pack::find_packs(&library).unwrap_or_default().iter().filter(|pack| pack::has_evals(pack)).count();
    let none = Error::invalid(format!("none with evals in {}", files::shown(&library)))
        .hint("run `skillgate examples install`, or name a pack to `skillgate check`");
    parts.push(part(
        "packs",
        true,
        if packs == 0 {
            Err(none)
        } else {
            Ok(format!("{} in {}", text::count(packs, "pack"), files::shown(&library)))
        },
    ));
    parts
}

async fn judge(agents: &mut Agents<'_>) -> Result<String> {
    let provider =
        Provider::selected(agents.config, agents.keys, Seat::First)?.ok_or_else(Provider::none_selected)?;
    let judge = Judge::new(provider, None, false, agents).await?;
    let caveat = if judge.is_uncalibrated() { ", uncalibrated" } else { "" };
    Ok(format!("{}{caveat}; `skillgate judge test` tries it", judge.first.label()))
}
