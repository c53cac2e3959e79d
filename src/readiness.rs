//! What a check needs, and how much of it this machine has.

use serde::Serialize;

use crate::agent::{Agents, Llm, Login};
use crate::config::{Config, Keys, Provider, Seat};
use crate::error::{Error, Result};
use crate::judge::Judge;
use crate::record::Outcome;
use crate::settings::{Harness, Settings};
use crate::store::Store;
use crate::{files, pack, text};

/// How an agent stands on this machine.
#[derive(Debug, Serialize)]
pub struct Presence {
    pub agent: Harness,
    pub installed: bool,
    pub ready: bool,
    version: Option<String>,
    pub login: Option<Login>,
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

    /// "2.1.0, signed in"
    pub fn said(&self) -> String {
        let said = match self.login {
            Some(Login::Key) => "has a key, which only a check can try",
            Some(Login::SignedIn) => "signed in",
            Some(Login::SignedOut) => "not signed in",
            Some(Login::Unknown) => "did not say whether it is signed in",
            None => self.error.as_ref().map_or("", |error| &error.message),
        };
        self.version.as_ref().map_or_else(|| said.to_owned(), |version| format!("{version}, {said}"))
    }
}

/// One thing that a check needs.
pub struct Part {
    pub name: &'static str,
    /// A live, judged check cannot run without it.
    pub needed: bool,
    pub state: Result<String>,
}

impl Part {
    pub fn outcome(&self) -> Outcome {
        if self.state.is_err() && !self.needed { Outcome::NotScored } else { Outcome::of(self.state.is_ok()) }
    }

    pub fn said(&self) -> &str {
        self.state.as_ref().unwrap_or_else(|error| &error.message)
    }
}

/// In the order in which to put them right. `flags` outrank the settings.
pub async fn parts(config: &Config, keys: &Keys, agents: &mut Agents<'_>, flags: &Settings) -> Vec<Part> {
    let part = |name, needed, state| Part { name, needed, state };
    let mut parts = Vec::new();
    let settings = config.settings(&config.root).map(|(settings, _)| settings);
    if let Err(error) = &settings {
        parts.push(part("settings", true, Err(error.clone())));
    }
    let settings = flags.clone().or(&settings.unwrap_or_default());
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
