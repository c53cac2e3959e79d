//! One pack, and running it.

use std::path::Path;
use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::response::{Html, Response};
use serde::{Deserialize, Serialize};

use super::form::{ByPack, Form, Query, link};
use super::job::End;
use super::page;
use super::scenario::Scenarios;
use super::skills::Card;
use super::{App, Shared, markdown};
use crate::diagnostic::{Diagnostic, Severity};
use crate::error::{Error, ErrorKind, Result};
use crate::pack::{self, Pack};
use crate::record::{Library, Run};
use crate::report::html::PageContent;
use crate::report::html::parts::{DiagnosticList, Look};
use crate::report::{mutation, words};
use crate::runner::{self, Options, Plan, Selection};
use crate::scaffold::{self, CaseRow};
use crate::settings::{Harness, Policy, Settings};
use crate::store::Store;
use crate::{lint, text};

#[derive(Template)]
#[template(path = "pack.html")]
struct PackPage<'a> {
    card: Card,
    cases: Vec<CaseRow>,
    /// The fault that keeps cases out of that list.
    unreadable: Option<Diagnostic>,
    scenarios: Scenarios,
    findings: DiagnosticList<'a>,
    policy: Policy,
    front_matter: &'a str,
    instructions: String,
    /// The verdict of its latest `mutate`.
    mutants: Option<String>,
}

pub async fn show(State(app): Shared, Query(query): Query<ByPack>) -> Result<Response> {
    let folder = app.pack(&query.pack)?;
    let pack = Pack::read(&folder)?;
    let settings = pack.settings.clone().or(&app.config.settings(&folder)?.0);
    let (skill, review) =
        (&pack.skill, lint::review(&app.config, &pack::Target::of_one_pack(folder.clone()), &[], false)?);
    // Where it cannot be read, there is no body, and all of the file is shown as it is.
    let front_matter = skill.text.trim_end().strip_suffix(&skill.body).unwrap_or_default();
    // The faults that leave it none are among the findings.
    let mut cases = scaffold::list_cases(&folder).unwrap_or_default();
    let mut findings: Vec<Diagnostic> = review.all().cloned().collect();
    // This page cuts prompts, marks up faults and renders Markdown, and a key is not to be known after that.
    let secrets = app.secrets();
    secrets.mask_record(&mut findings)?;
    for case in &mut cases {
        secrets.mask_record(&mut case.fields.prompt)?;
    }
    let mut unreadable = pack.diagnostics.iter().find(|diagnostic| hides_cases(diagnostic, &pack)).cloned();
    secrets.mask_record(&mut unreadable)?;
    let page = PackPage {
        unreadable,
        card: Card::of(&app, Store::existing(&app.config.state())?.as_ref(), &folder)?,
        cases,
        scenarios: Scenarios::of(&pack),
        findings: DiagnosticList::of(findings.iter().collect()),
        policy: settings.judge.policy(true, &[]).for_trial(true),
        front_matter: front_matter.trim().trim_matches('-').trim(),
        mutants: app
            .stored(|store| store.latest_mutation(&query.pack))?
            .as_ref()
            .map(mutation::words::verdict),
        instructions: markdown::render(&secrets.mask(&skill.body)),
    };
    app.page("Skills", &page.card.name, &page)
}

fn hides_cases(diagnostic: &Diagnostic, pack: &Pack) -> bool {
    let is_in_evals = diagnostic.severity == Severity::Error && !diagnostic.file.ends_with("SKILL.md");
    is_in_evals && (pack.cases.is_empty() || diagnostic.code == "syntax")
}

/// How much of a check is params.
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
    /// What a full check would do, or what stops it.
    full: Result<RunEstimate>,
    /// The cases that a check with no judge runs, if that can start.
    unjudged: Option<usize>,
    /// The cases that scripts alone can run.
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

/// From the very plan that the button would run.
async fn forecast(app: &App, folder: &Path, mode: Mode) -> Result<RunEstimate> {
    let plan = Box::pin(Plan::check(&app.config, folder, &Selection::default(), mode.options(app))).await?;
    plan.outline().error.clone().map_or(Ok(()), Err)?;
    let forecast = plan.forecast(&app.config)?;
    let (mut cases, mut how) = (0, Vec::new());
    for pack in forecast.packs {
        pack.error.map_or(Ok(()), Err)?;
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
        fresh_cost.push(format!("It runs {all}, and takes none from earlier runs."));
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

pub async fn check(
    State(app): Shared,
    Query(query): Query<ByPack>,
    Form(params): Form<Params>,
) -> Result<Response> {
    start_check(&app, &query.pack, Options { fresh: params.fresh.is_some(), ..params.mode.options(&app) })
}

pub fn start_check(app: &Arc<App>, path: &str, options: Options) -> Result<Response> {
    let (folder, job_app) = (app.pack(path)?, Arc::clone(app));
    let title = format!("Checking {}", pack::folder_name(&folder));
    Ok(app.start(title, link("pack", "pack", path), async move |job| {
        let selection = Selection::default();
        let library =
            job.run(&job_app, Box::pin(Plan::check(&job_app.config, &folder, &selection, options))).await?;
        end_of_run(&job_app, library)
    }))
}

/// Where a finished check is shown.
pub fn end_of_run(app: &App, mut library: Library) -> Result<End> {
    if let Some(run) = library.pack().filter(|run| app.has_run(&run.run_id)) {
        return Ok(End::Stored(link("run", "id", &run.run_id)));
    }
    library.runs.iter_mut().for_each(Run::use_ui_hints);
    PageContent::of(&library).map(End::Unstored)
}

/// What a button that leads to Settings says, if that is where the error is put right.
fn set_up_step(error: &Error) -> Option<&'static str> {
    match error.kind {
        ErrorKind::JudgeUnavailable => Some("Set up a judge"),
        ErrorKind::AgentUnavailable => Some("Set up an agent"),
        _ => None,
    }
}
