//! Accepting a trial's output as the golden file of its case.

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;

use super::form::{Confirmation, Form, Query};
use super::{App, Shared, cases, run};
use crate::error::{Error, Result};
use crate::report::html::parts::{ErrorView, Look, Quote};
use crate::scaffold::{self, OutputChoice, Proposal};

#[derive(Deserialize)]
pub struct Output {
    pack: String,
    case: String,
    run: String,
    trial: Option<String>,
}

/// A trial that the user may take the output from.
struct TrialChoice {
    number: u32,
    look: Look,
    is_chosen: bool,
}

impl Output {
    fn pick(&self) -> Result<OutputChoice> {
        let Ok(trial) = self.trial.as_deref().map(str::parse::<u32>).transpose() else {
            return Err(Error::invalid("the trial is not a number")
                .hint("open the page of the run, and choose a trial there"));
        };
        Ok(OutputChoice { case: self.case.clone(), run: Some(self.run.clone()), trial })
    }

    /// The trials come from the run, so that the user can choose another one when this trial's output is refused.
    fn trials(&self, app: &App, chosen: Option<u32>) -> Vec<TrialChoice> {
        let tasks = run::load(app, &self.run).map(|run| run.tasks).unwrap_or_default();
        let trials = tasks.iter().filter(|task| task.id == self.case).flat_map(|task| &task.trials);
        trials
            .filter(|trial| trial.evidence.is_some())
            .map(|trial| TrialChoice {
                number: trial.number,
                look: Look::of(trial.outcome),
                is_chosen: chosen == Some(trial.number),
            })
            .collect()
    }
}

#[derive(Template)]
#[template(path = "accept.html")]
struct AcceptPage<'a> {
    output: &'a Output,
    proposal: Result<Proposal>,
    trials: Vec<TrialChoice>,
}

pub async fn propose(State(app): Shared, Query(output): Query<Output>) -> Result<Response> {
    let pick = output.pick()?;
    // The page links to the run, which may have been pruned.
    run::load(&app, &output.run)?;
    let proposal = scaffold::propose_golden(&app.config, &app.pack(&output.pack)?, &pick);
    let chosen = proposal.as_ref().ok().map(|proposal| proposal.trial).or(pick.trial);
    let trials = output.trials(&app, chosen);
    app.page("History", "Accept as the golden file", &AcceptPage { output: &output, proposal, trials })
}

pub async fn accept(
    State(app): Shared,
    Query(output): Query<Output>,
    Form(Confirmation { shown }): Form<Confirmation>,
) -> Result<Response> {
    let saved = scaffold::accept_golden(&app.config, &app.pack(&output.pack)?, &output.pick()?, &shown);
    cases::redirect_after_save(&app, saved, &output.pack)
}
