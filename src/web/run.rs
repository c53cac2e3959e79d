//! A stored run: the report's own markup, and a reviewer's notes.

use std::path::PathBuf;

use askama::Template;
use axum::extract::State;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};

use super::form::{ById, Query};
use super::page;
use super::scenario::Scenarios;
use super::{App, Shared};
use crate::deploy;
use crate::error::{Error, Result};
use crate::pack::Pack;
use crate::record::{CaseResult, Run};
use crate::report::html::PageContent;
use crate::report::html::parts::Look;
use crate::report::{self, Format, workspace};
use crate::store::Notes;

#[derive(Template)]
#[template(path = "stored-run.html")]
struct RunPage<'a> {
    run: &'a Run,
    content: PageContent,
    notes: Notes,
    /// The turns and mocks of its cases, from the current version of the pack.
    scenarios: Scenarios,
    /// The pack is still there.
    has_pack: bool,
    /// The run is green and complete, and its pack may be deployed now.
    can_deploy: bool,
}

impl RunPage<'_> {
    fn note(&self, task: &CaseResult) -> &str {
        self.notes.get(&task.id).map_or("", String::as_str)
    }
}

pub fn load(app: &App, id: &str) -> Result<Run> {
    app.stored(|store| store.run(id).map(Some))?
        .ok_or_else(|| Error::invalid("no run is stored yet").hint("run a pack from the Skills page"))
}

pub async fn show(State(app): Shared, Query(ById { id }): Query<ById>) -> Result<Response> {
    let mut library = report::alone(load(&app, &id)?);
    library.runs[0].use_ui_hints();
    let run = &library.runs[0];
    let is_deployable = |folder: PathBuf| matches!(deploy::refusal(&app.config, &folder), Ok(None));
    let pack = app.pack(&run.pack).and_then(|folder| Pack::read(&folder));
    let mut scenarios = pack.as_ref().map(Scenarios::of).unwrap_or_default();
    scenarios.keep_cases_of(run);
    let mut content = PageContent::of(&library)?;
    content.verdict.sentence = report::words::verdict_in_ui(&library);
    let page = RunPage {
        scenarios,
        can_deploy: run.passed && run.shortfall().is_none() && app.pack(&run.pack).is_ok_and(is_deployable),
        run,
        content,
        notes: app.stored(|store| store.notes(&run.run_id))?,
        has_pack: app.pack(&run.pack).is_ok(),
    };
    app.page("History", &format!("{} is {}", run.skill, run.gate.name()), &page)
}

pub async fn feedback(State(app): Shared, Query(ById { id }): Query<ById>) -> Result<Response> {
    let run = load(&app, &id)?;
    let notes = app.stored(|store| store.notes(&run.run_id))?;
    Ok(download("application/json", report::json(&workspace::feedback(&run, &notes))?))
}

pub async fn report(State(app): Shared, Query(ById { id }): Query<ById>) -> Result<Response> {
    Ok(download("text/html; charset=utf-8", report::render(&report::alone(load(&app, &id)?), Format::Html)?))
}

fn download(kind: &'static str, text: String) -> Response {
    ([(CONTENT_TYPE, kind), (CONTENT_DISPOSITION, "attachment")], text).into_response()
}
