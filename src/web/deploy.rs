//! What may be deployed and why the rest may not, and what is installed. Nothing here forces a deploy.

use std::path::{Path, PathBuf};

use askama::Template;
use axum::extract::State as Extract;
use axum::response::Response;
use serde::Deserialize;

use super::chooser::{Chooser, Search};
use super::form::Query;
use super::skills::Card;
use super::{App, Shared, page};
use crate::agent::{self, AGENTS};
use crate::deploy::{self, Deployment, Refusal, Request, SkillStatus, State};
use crate::error::Result;
use crate::record::Outcome;
use crate::report::html::parts::{ErrorView, Look};
use crate::settings::Harness;
use crate::store::Store;
use crate::{files, pack};

#[derive(Deserialize)]
pub struct Destination {
    #[serde(default)]
    pack: String,
    /// For a rollback, an installed skill in place of a pack, which may be gone or in another project.
    skill: Option<String>,
    /// `None` means the agent that the green run used.
    target: Option<Harness>,
}

impl Destination {
    fn request(&self, dry_run: bool) -> Result<Request> {
        if let Some(target) = self.target
            && !AGENTS.contains(&target)
        {
            return Err(agent::not_an_agent(target));
        }
        Ok(Request { agents: self.target.into_iter().collect(), dry_run, ..Request::default() })
    }

    async fn deploy(&self, app: &App, dry_run: bool) -> Result<Vec<Deployment>> {
        let (folder, request) = (app.pack(&self.pack)?, self.request(dry_run)?);
        deploy::deploy(&app.config, &folder, &request).await?.map_err(|refusal| refusal.error)
    }

    fn roll_back(&self, app: &App, dry_run: bool) -> Result<Vec<Deployment>> {
        let request = self.request(dry_run)?;
        match &self.skill {
            Some(skill) => deploy::roll_back_skill(&app.config, skill, &request),
            None => deploy::roll_back(&app.config, Some(&app.pack(&self.pack)?), &request),
        }
    }
}

struct Candidate {
    name: String,
    path: String,
    look: Look,
    obstacle: Option<String>,
}

#[derive(Template)]
#[template(path = "deploy.html")]
struct DeployPage<'a> {
    app: &'a App,
    candidates: Vec<(Candidate, Card)>,
    chooser: Chooser,
    installed: Vec<SkillStatus>,
}

pub async fn list(Extract(app): Shared, Query(search): Query<Search>) -> Result<Response> {
    let candidate = |folder: &Path| {
        let refusal = deploy::refusal(&app.config, folder).unwrap_or_else(|error| Some(Refusal::from(error)));
        let look = match &refusal {
            None => Look { word: "ready", ..Look::of(Outcome::Passed) },
            Some(refusal) => Look {
                word: "blocked",
                ..Look::of(if refusal.red { Outcome::Failed } else { Outcome::Skipped })
            },
        };
        // The hint is shown only for a red run, because the pack's page does not say how to clear a red.
        let obstacle =
            refusal.map(|Refusal { red, error }| if red { error.in_ui().to_string() } else { error.message });
        Candidate { name: pack::folder_name(folder), path: app.config.pack_path(folder), look, obstacle }
    };
    // Loading a pack is slow, so only those that are shown are loaded.
    let mut folders = passed_first(&app, search.packs(&app)?)?;
    let chooser = search.cut(&mut folders, "deploy");
    let cards = Card::all(&app, &folders)?;
    let mut candidates: Vec<_> = folders.iter().map(|folder| candidate(folder)).zip(cards).collect();
    candidates.sort_by_key(|(candidate, _)| candidate.obstacle.is_some());
    let installed = deploy::status(&app.config, None, &Request::default())?;
    app.page("Deploy", "Deploy", &DeployPage { app: &app, candidates, chooser, installed })
}

/// Puts first the packs that are likely to be ready: those whose latest run passed.
fn passed_first(app: &App, folders: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let Some(store) = Store::existing(&app.config.state())? else { return Ok(folders) };
    let (mut passed, mut others) = (Vec::new(), Vec::new());
    for folder in folders {
        if store.checks(&app.config.pack_path(&folder), 1)?.iter().any(|run| run.passed) {
            passed.push(folder);
        } else {
            others.push(folder);
        }
    }
    passed.append(&mut others);
    Ok(passed)
}

fn look_of(standing: &SkillStatus) -> Look {
    let (outcome, word) = match standing.state {
        State::Current => (Outcome::Passed, "current"),
        State::Stale => (Outcome::NotScored, "stale"),
        State::Edited => (Outcome::Failed, "edited"),
        State::Missing => (Outcome::Failed, "missing"),
        State::Unmanaged => (Outcome::Skipped, "unmanaged"),
    };
    Look { word, ..Look::of(outcome) }
}

#[derive(Template)]
#[template(path = "install.html")]
struct InstallPage<'a> {
    app: &'a App,
    name: String,
    pack: &'a str,
    target: Option<Harness>,
    plan: Result<Vec<Deployment>>,
    can_roll_back: bool,
}

/// What a deploy would change.
pub async fn preview(Extract(app): Shared, Query(mut to): Query<Destination>) -> Result<Response> {
    let name = pack::folder_name(&app.pack(&to.pack)?);
    let plan = to.deploy(&app, true).await;
    to.target = to.target.or_else(|| plan.as_ref().ok()?.first()?.target);
    let can_roll_back = to.roll_back(&app, true).is_ok();
    let page = InstallPage { app: &app, name, pack: &to.pack, target: to.target, plan, can_roll_back };
    app.page("Deploy", &format!("Deploy {}", page.name), &page)
}

pub async fn install(Extract(app): Shared, Query(to): Query<Destination>) -> Response {
    let done = to.deploy(&app, false).await;
    app.redirect_with_notice(done.map(|done| notice(&app, "Deployed", &done)), "deploy")
}

#[derive(Template)]
#[template(path = "restore.html")]
struct RestorePage<'a> {
    app: &'a App,
    plan: Vec<Deployment>,
}

/// What a rollback would put back.
pub async fn preview_roll_back(Extract(app): Shared, Query(to): Query<Destination>) -> Result<Response> {
    let plan = to.roll_back(&app, true)?;
    app.page("Deploy", "Restore", &RestorePage { app: &app, plan })
}

pub async fn roll_back(Extract(app): Shared, Query(to): Query<Destination>) -> Response {
    app.redirect_with_notice(to.roll_back(&app, false).map(|done| notice(&app, "Restored", &done)), "deploy")
}

fn notice(app: &App, verb: &str, done: &[Deployment]) -> String {
    let sentence = |one: &Deployment| {
        let done = format!("{verb} {} in {}.", one.skill, app.place(&one.path));
        match &one.kept {
            Some(kept) => format!("{done} The copy that was there is kept in {}.", app.place(kept)),
            None => done,
        }
    };
    done.iter().map(sentence).collect::<Vec<_>>().join(" ")
}

impl App {
    /// Shows a path, with `~/` for the user's home.
    fn place(&self, path: &Path) -> String {
        files::relative(path, &self.config.home)
            .map_or_else(|| files::shown(path), |rest| format!("~/{rest}"))
    }
}
