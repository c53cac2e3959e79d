//! Running a stored run again, with the settings that it records.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::response::{Html, Response};
use serde::Deserialize;

use super::check::{Mode, end_of_run};
use super::cost::{self, Cost};
use super::form::{ById, Form, Query, link};
use super::{App, Shared, page, run};
use crate::error::{Error, Result};
use crate::record::{Partial, Run};
use crate::report::html::parts::Look;
use crate::report::words;
use crate::runner::{Options, Plan, Selection};
use crate::settings::{Activation, Settings};
use crate::text;

#[derive(Deserialize)]
pub struct Params {
    id: String,
    fresh: Option<String>,
}

#[derive(Template)]
#[template(path = "again.html")]
struct AgainPage<'a> {
    run: &'a Run,
    look: Look,
    /// Each setting has a label and a value.
    settings: Vec<(&'static str, String)>,
}

pub async fn show(State(app): Shared, Query(ById { id }): Query<ById>) -> Result<Response> {
    let earlier = load(&app, &id)?;
    let page = AgainPage { run: &earlier, look: Look::of_gate(earlier.gate), settings: listed(&earlier) };
    app.page("History", &format!("Run {} again", earlier.skill), &page)
}

pub async fn cost(State(app): Shared, Query(params): Query<Params>) -> Result<Html<String>> {
    cost::panel(&app, Box::pin(forecast(&app, &params)).await, "Run again")
}

async fn forecast(app: &App, params: &Params) -> Result<Cost> {
    let earlier = load(app, &params.id)?;
    let plan = plan(app, &earlier, params).await?;
    let notes = plan.outline().pack().map(|next| differences(&earlier, next)).unwrap_or_default();
    Ok(Cost { notes, ..Cost::of(&plan.forecast(&app.config)?)? })
}

pub async fn start(State(app): Shared, Form(params): Form<Params>) -> Result<Response> {
    let (earlier, job_app) = (load(&app, &params.id)?, Arc::clone(&app));
    let (title, back) = (format!("Checking {}", earlier.skill), link("again", "id", &earlier.run_id));
    Ok(app.start(title, back, async move |job| {
        let library = job.run(&job_app, Box::pin(plan(&job_app, &earlier, &params))).await?;
        end_of_run(&job_app, library)
    }))
}

fn load(app: &App, id: &str) -> Result<Run> {
    let earlier = run::load(app, id)?;
    if earlier.scope.arm.is_some() {
        return Err(Error::invalid("that run is one side of a comparison, and cannot be run alone")
            .hint("start the comparison again on the Compare page"));
    }
    app.pack(&earlier.pack)?;
    Ok(earlier)
}

async fn plan(app: &App, earlier: &Run, params: &Params) -> Result<Plan> {
    let (folder, scope) = (app.pack(&earlier.pack)?, &earlier.scope);
    let mut selection = Selection {
        cases: scope.cases.clone(),
        tags: scope.tags.clone(),
        eval_file: scope.eval_file.as_ref().map(|file| app.config.root.join(file)),
        ..Selection::default()
    };
    // Which cases belong to a shard depends on the other packs that were checked with it.
    if scope.shard.is_some() {
        selection.cases = earlier.tasks.iter().map(|task| task.id.clone()).collect();
    }
    let options = Options { fresh: params.fresh.is_some(), ..options(app, earlier) };
    Box::pin(Plan::check(&app.config, &folder, &selection, options)).await
}

/// The settings of the earlier run. The sandbox setting is not copied, because an old run must never turn it off.
fn options(app: &App, earlier: &Run) -> Options {
    // A run that could not start records no settings.
    let Some(setup) = &earlier.setup else { return Mode::Full.options(app) };
    let was_forced = earlier.scope.lowered.iter().any(|flag| flag == "--activation");
    let flags = Settings {
        harness: Some(setup.harness),
        model: setup.model.clone(),
        reasoning_effort: setup.reasoning_effort.clone(),
        seed: Some(setup.seed),
        runs: Some(earlier.rules.runs),
        confirm: Some(earlier.rules.confirm),
        threshold: Some(earlier.rules.threshold),
        max_flaky_rate: earlier.rules.max_flaky_rate,
        activation: was_forced.then_some(Activation::Forced),
        ..app.flags.clone()
    };
    Options {
        flags,
        no_judge: setup.judge.is_none(),
        baseline: earlier.rules.baseline,
        min_lift: earlier.rules.min_lift,
        diagnose: earlier.tasks.iter().any(|task| task.diagnosis.is_some()),
        ..Options::default()
    }
}

fn listed(earlier: &Run) -> Vec<(&'static str, String)> {
    let Some(setup) = &earlier.setup else {
        return vec![(
            "Set-up",
            "That run could not start, so this run uses all cases and the current settings.".to_owned(),
        )];
    };
    let rules = earlier.rules;
    let mut trials = vec![format!("{} of each case", text::count(rules.runs as usize, "trial"))];
    trials.extend((rules.confirm > 0).then(|| format!("up to {} more for one that fails", rules.confirm)));
    trials.extend(rules.baseline.then(|| "also without the skill".to_owned()));
    let mut cases = Vec::new();
    for way in earlier.partial() {
        if matches!(way, Partial::EvalFile(_) | Partial::Cases(_) | Partial::Tags(_) | Partial::Shard(_)) {
            cases.push(way.in_verdict());
        }
    }
    vec![
        ("Set-up", words::setup(setup)),
        ("Cases", if cases.is_empty() { "all".to_owned() } else { cases.join("; ") }),
        ("Trials", trials.join(", ")),
        ("Needed for green", format!("a pass rate of {}", text::percent(rules.threshold))),
    ]
}

/// A sentence for each way in which the next run will differ from the earlier one.
fn differences(earlier: &Run, next: &Run) -> Vec<String> {
    let mut notes = Vec::new();
    if earlier.digest.is_some() && earlier.digest != next.digest {
        notes.push(
            "The pack or its settings have changed since that run. The current version will run.".to_owned(),
        );
    }
    if let Some((was, is)) = earlier.setup.as_ref().zip(next.setup.as_ref()) {
        if words::setup(was) != words::setup(is) {
            notes.push(format!("The set-up is now {}.", words::setup(is)));
        }
        if !was.agent().may_be_command(is.command_digest.as_deref()) {
            notes.push(
                "That run used a different command. This run uses the command from the current settings."
                    .to_owned(),
            );
        }
    }
    let mut lost: Vec<&str> = earlier.scope.lowered.iter().map(String::as_str).collect();
    lost.retain(|flag| !next.scope.lowered.iter().any(|kept| kept == flag));
    lost.extend((!earlier.scope.neighbours.is_empty()).then_some("--neighbours"));
    lost.extend(earlier.against.is_some().then_some("--against"));
    if !lost.is_empty() {
        notes.push(format!("That run used {}, and this run does not.", lost.join(" and ")));
    }
    if !next.scope.lowered.is_empty() {
        notes.push(
            "These settings are less strict than the pack's own, so this run will not count for deploy."
                .to_owned(),
        );
    }
    notes
}
