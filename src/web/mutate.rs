//! Starting `mutate`.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::response::{Html, Response};
use serde::Deserialize;

use super::check::Mode;
use super::cost::{self, Cost};
use super::form::{ByPack, Form, Query, link};
use super::job::End;
use super::{App, Shared, mutation};
use crate::error::{Error, Result};
use crate::mutate::{self, DEFAULT_MUTANTS, MAX_MUTANTS, MutantSet};
use crate::record::Mutation;
use crate::report::html::PageContent;
use crate::report::mutation::words;
use crate::runner::{Plan, Selection};
use crate::{pack, text};

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Params {
    pack: String,
    mode: Mode,
    count: String,
    max_spend: String,
}

#[derive(Template)]
#[template(path = "mutate.html")]
struct MutatePage {
    name: String,
    pack: String,
}

pub async fn show(State(app): Shared, Query(ByPack { pack: path }): Query<ByPack>) -> Result<Response> {
    let page = MutatePage { name: pack::folder_name(&app.pack(&path)?), pack: path };
    app.page("Skills", &format!("Mutate {}", page.name), &page)
}

pub async fn cost(State(app): Shared, Query(params): Query<Params>) -> Result<Html<String>> {
    cost::panel(&app, Box::pin(forecast(&app, &params)).await, "Mutate")
}

async fn forecast(app: &App, params: &Params) -> Result<Cost> {
    let (outline, plan) = plan(app, params).await?;
    let mut expected = plan.forecast(&app.config)?;
    // Only errors of the first pack, the unchanged skill, stop the run. A mutant that no case can test is a result.
    expected.packs.truncate(1);
    let mut cost = Cost::of(&expected)?;
    let mutants = text::count(outline.mutants.len(), "mutant");
    cost.total = format!("{mutants}: {} {}", cost.total, words::FORECAST);
    if outline.untried.count() > 0 {
        let left_out = text::count(outline.untried.count(), "more mutant");
        cost.notes.push(format!("This leaves out {left_out}, so the result will be partial."));
    }
    Ok(cost)
}

pub async fn start(State(app): Shared, Form(params): Form<Params>) -> Result<Response> {
    let title = format!("Mutating {}", pack::folder_name(&app.pack(&params.pack)?));
    let (back, job_app) = (link("mutate", "pack", &params.pack), Arc::clone(&app));
    Ok(app.start(title, back, async move |job| {
        let (outline, plan) = job.prepare(Box::pin(plan(&job_app, &params))).await?;
        let secrets = plan.secrets().clone();
        let library = Box::pin(plan.run(&job_app.config, job.observer(), &job.cancel)).await;
        let mut result = mutate::conclude(&job_app.config, outline, &library.runs, &secrets)?;
        if let Ok(Some(_)) = job_app.stored(|store| store.mutation(&result.mutation_id)) {
            return Ok(End::Stored(mutation::link_to(&result)));
        }
        result.error.iter_mut().for_each(Error::use_ui_hint);
        PageContent::of_mutation(&result).map(End::Unstored)
    }))
}

async fn plan(app: &App, params: &Params) -> Result<(Mutation, Plan)> {
    let (folder, selection) = (app.pack(&params.pack)?, Selection::default());
    let most = cost::count(&params.count, "mutants", 1..=usize::from(MAX_MUTANTS))?;
    let options = cost::limited(params.mode.options(app), &params.max_spend)?;
    let mutant_set = Box::pin(MutantSet::of(&app.config, &folder, &selection, &options.flags, most)).await?;
    if let Some(error) = &mutant_set.mutation.error {
        return Err(error.clone());
    }
    Box::pin(mutant_set.plan(&app.config, &selection, options)).await
}
