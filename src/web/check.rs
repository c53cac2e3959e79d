//! The Run button of a pack: what it would run and cost, and starting the run.

use std::path::Path;
use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::response::{Html, Response};
use serde::{Deserialize, Serialize};

use super::form::{ByPack, Form, Query, link};
use super::job::End;
use super::{App, Shared};
use crate::error::{Error, ErrorKind, Result};
use crate::pack::{self, Pack};
use crate::record::{Library, Run};
use crate::report::html::PageContent;
use crate::report::words;
use crate::runner::{self, Options, Plan, Selection};
use crate::settings::{Harness, Settings};
use crate::text;

/// Whether a run uses an agent and a judge.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    #[default]
    Full,
    NoJudge,
    Offline,
}

impl Mode {
    pub fn options(self, app: &App) -> Options {
        let harness = (self == Mode::Offline).then_some(Harness::Script);
        Options {
            flags: Settings { harness, ..Settings::default() }.or(&app.flags),
            no_judge: self != Mode::Full,
            ..Options::default()
        }
    }
}

#[derive(Template)]
#[template(path = "plan.html")]
struct PlanPanel {
    pack: String,
    /// What a full run would do, or what stops it.
    full: Result<RunEstimate>,
    /// The number of cases that can run with no judge, if such a run can start.
    unjudged: Option<usize>,
    /// The number of cases that can run offline.
    offline: usize,
}

/// What the Run button says.
#[derive(Serialize, Deserialize)]
struct RunEstimate {
    cases: usize,
    /// The agent and the judge.
    how: String,
    /// What it reuses and costs.
    cost: String,
    /// The same with "Reuse nothing" ticked.
    fresh_cost: String,
}

/// The Run button. It is fetched after its page, because asking an agent whether it is ready takes a moment.
pub async fn plan(State(app): Shared, Query(query): Query<ByPack>) -> Result<Html<String>> {
    let folder = app.pack(&query.pack)?;
    let mut full = forecast(&app, &folder, Mode::Full).await;
    app.secrets().mask_record(&mut full)?;
    let unjudged = match &full {
        Ok(estimate) => Some(estimate.cases),
        Err(_) => forecast(&app, &folder, Mode::NoJudge).await.ok().map(|estimate| estimate.cases),
    };
    let cases = Pack::load(&folder, None).map(|pack| pack.cases).unwrap_or_default();
    let offline = cases.iter().filter(|case| runner::skip_cause(case, Harness::Script).is_none()).count();
    Ok(Html(PlanPanel { pack: query.pack, full, unjudged, offline }.render()?))
}

/// Uses the same plan that the button would run.
async fn forecast(app: &App, folder: &Path, mode: Mode) -> Result<RunEstimate> {
    let plan = Box::pin(Plan::check(&app.config, folder, &Selection::default(), mode.options(app))).await?;
    if let Some(error) = &plan.outline().error {
        return Err(error.clone());
    }
    let forecast = plan.forecast(&app.config)?;
    let (mut cases, mut how) = (0, Vec::new());
    for pack in forecast.packs {
        if let Some(error) = pack.error {
            return Err(error);
        }
        cases += pack.cases.iter().filter(|case| case.run + case.reuse > 0).count();
        how.extend(pack.setup.as_ref().map(|setup| format!("With {}.", words::setup(setup))));
        if pack.rules.confirm > 0 {
            how.push(format!("A case that fails gets up to {} more trials.", pack.rules.confirm));
        }
    }
    let about =
        |usd: Option<f64>| usd.filter(|usd| *usd > 0.0).map(|usd| format!("About {}.", text::dollars(usd)));
    let (mut cost, mut fresh_cost) = (Vec::new(), Vec::new());
    if forecast.trials_to_reuse > 0 {
        let all = text::count(forecast.trials_to_run + forecast.trials_to_reuse, "trial");
        cost.push(format!("It reuses {} from earlier runs.", text::count(forecast.trials_to_reuse, "trial")));
        fresh_cost.push(format!("It runs {all}, and reuses none from earlier runs."));
    }
    cost.extend(about(forecast.cost_usd));
    fresh_cost.extend(about(forecast.fresh_cost_usd));
    Ok(RunEstimate { cases, how: how.join(" "), cost: cost.join(" "), fresh_cost: fresh_cost.join(" ") })
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Params {
    mode: Mode,
    fresh: Option<String>,
}

pub async fn start(
    State(app): Shared,
    Query(query): Query<ByPack>,
    Form(params): Form<Params>,
) -> Result<Response> {
    let options = Options { fresh: params.fresh.is_some(), ..params.mode.options(&app) };
    let (folder, job_app) = (app.pack(&query.pack)?, Arc::clone(&app));
    let title = format!("Checking {}", pack::folder_name(&folder));
    Ok(app.start(title, link("pack", "pack", &query.pack), async move |job| {
        let selection = Selection::default();
        let library =
            job.run(&job_app, Box::pin(Plan::check(&job_app.config, &folder, &selection, options))).await?;
        end_of_run(&job_app, library)
    }))
}

/// Where a finished run is shown.
pub fn end_of_run(app: &App, mut library: Library) -> Result<End> {
    if let Some(run) = library.pack().filter(|run| app.has_run(&run.run_id)) {
        return Ok(End::Stored(link("run", "id", &run.run_id)));
    }
    library.runs.iter_mut().for_each(Run::use_ui_hints);
    PageContent::of(&library).map(End::Unstored)
}

/// The label of a button that leads to Settings, if the user can fix the error there.
fn set_up_step(error: &Error) -> Option<&'static str> {
    match error.kind {
        ErrorKind::JudgeUnavailable => Some("Set up a judge"),
        ErrorKind::AgentUnavailable => Some("Set up an agent"),
        _ => None,
    }
}
