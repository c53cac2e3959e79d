//! Starting a comparison, and reading one.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::response::{Html, Response};
use serde::Deserialize;

use super::check::{Mode, end_of_run};
use super::chooser::{PackChoice, RunChoice, Search};
use super::cost::{self, Cost};
use super::form::{ById, Form, Query, link};
use super::job::{self, End};
use super::page;
use super::{App, Shared, run};
use crate::agent::AGENTS;
use crate::compare::{self, ModelArm};
use crate::error::{Error, Result};
use crate::record::{Comparison, Experiment};
use crate::report::comparison::words;
use crate::report::html::PageContent;
use crate::report::html::parts::Look;
use crate::runner::{Options, Plan, Selection};
use crate::workspace::Scratch;

/// Each kind of comparison, with its name in a URL and the title of its tab.
const KINDS: [(Experiment, &str, &str); 4] = [
    (Experiment::Versions, "versions", "Versions"),
    (Experiment::Baseline, "baseline", "Baseline"),
    (Experiment::Models, "models", "Models"),
    (Experiment::Runs, "runs", "Stored runs"),
];
const LISTED: u32 = 50;

/// The form. `old` and `new` are refs, agents or runs, depending on `kind`.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Choice {
    kind: Option<Experiment>,
    pack: String,
    old: String,
    new: String,
    old_model: String,
    new_model: String,
    mode: Mode,
}

impl Choice {
    fn kind(&self) -> Experiment {
        self.kind.unwrap_or(Experiment::Versions)
    }

    /// Fills in what a new form starts with.
    fn with_defaults(mut self) -> Choice {
        let agent = |at: usize| AGENTS.get(at).map_or("", |agent| agent.name());
        let (old, new) = match self.kind() {
            Experiment::Versions => ("HEAD", ""),
            Experiment::Models => (agent(0), agent(1)),
            Experiment::Baseline | Experiment::Runs => ("", ""),
        };
        for (field, usual) in [(&mut self.old, old), (&mut self.new, new)] {
            if field.is_empty() {
                field.push_str(usual);
            }
        }
        self
    }

    /// The page with this form as it was filled in.
    fn link(&self) -> String {
        let mode = match self.mode {
            Mode::Full => "full",
            Mode::NoJudge => "no-judge",
            Mode::Offline => "offline",
        };
        let fields = [
            ("kind", name_of(self.kind())),
            ("pack", self.pack.as_str()),
            ("mode", mode),
            ("old", self.old.as_str()),
            ("new", self.new.as_str()),
            ("old_model", self.old_model.as_str()),
            ("new_model", self.new_model.as_str()),
        ];
        format!("compare?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish())
    }
}

#[derive(Template)]
#[template(path = "compare.html")]
struct ComparePage {
    kind: Experiment,
    typed: Choice,
    has_packs: bool,
    /// Exactly one of `packs` and `runs` is set, depending on `kind`.
    packs: Option<PackChoice>,
    runs: Option<RunChoice>,
    comparisons: Vec<Comparison>,
}

impl ComparePage {
    fn has_too_few_runs(&self) -> bool {
        self.runs.as_ref().is_some_and(RunChoice::are_too_few)
    }
}

pub async fn choose(
    State(app): Shared,
    Query(choice): Query<Choice>,
    Query(search): Query<Search>,
) -> Result<Response> {
    let kind = choice.kind();
    let address = format!("{}&kind={}", link("compare", "pack", &choice.pack), name_of(kind));
    let (mut packs, mut runs) = (None, None);
    if kind == Experiment::Runs {
        runs = Some(RunChoice::of(&app, &search, &choice.old, &choice.new, &address)?);
    } else {
        packs = Some(PackChoice::of(&app, &search, &choice.pack, &address)?);
    }
    let page = ComparePage {
        kind,
        typed: choice.with_defaults(),
        has_packs: !app.packs()?.is_empty(),
        packs,
        runs,
        comparisons: app.stored(|store| store.comparisons(LISTED))?,
    };
    app.page("Compare", "Compare", &page)
}

fn name_of(kind: Experiment) -> &'static str {
    KINDS.iter().find(|(own, ..)| *own == kind).map_or("", |(_, name, _)| name)
}

pub async fn start(State(app): Shared, Form(choice): Form<Choice>) -> Result<Response> {
    let (kind, back) = (choice.kind(), choice.link());
    if app.jobs.running().is_some() {
        return Ok(app.redirect_with_notice(Err(job::another_is_running()), &back));
    }
    if kind == Experiment::Baseline {
        app.pack(&choice.pack)?;
    }
    let job_app = Arc::clone(&app);
    Ok(app.start(format!("Comparing {}", name_of(kind)), back, async move |job| {
        let runs = if kind == Experiment::Runs {
            vec![run::load(&job_app, &choice.old)?, run::load(&job_app, &choice.new)?]
        } else {
            let exports = Scratch::new()?;
            let library = job.run(&job_app, Box::pin(plan(&job_app, &choice, &exports))).await?;
            // A baseline is one run, which holds its comparison.
            if kind == Experiment::Baseline {
                return end_of_run(&job_app, library);
            }
            library.runs
        };
        let comparison = compare::conclude(&job_app.config, kind, &runs)?;
        match load(&job_app, &comparison.comparison_id) {
            Ok(_) => Ok(End::Stored(link("comparison", "id", &comparison.comparison_id))),
            Err(_) => PageContent::of_comparison(&comparison).map(End::Unstored),
        }
    }))
}

/// What the form would run and cost, or why it would be refused. It is fetched again as the form changes.
pub async fn cost(State(app): Shared, Query(choice): Query<Choice>) -> Result<Html<String>> {
    cost::panel(&app, Box::pin(forecast_of(&app, &choice)).await, "Compare")
}

/// Uses the same plan that the button would run.
async fn forecast_of(app: &App, choice: &Choice) -> Result<Cost> {
    let exports = Scratch::new()?;
    let plan = plan(app, choice, &exports).await?;
    Cost::of(&plan.forecast(&app.config)?)
}

async fn plan(app: &App, choice: &Choice, exports: &Scratch) -> Result<Plan> {
    let (folder, kind) = (app.pack(&choice.pack)?, choice.kind());
    if kind == Experiment::Baseline {
        let options = Options { baseline: true, ..choice.mode.options(app) };
        return Box::pin(Plan::check(&app.config, &folder, &Selection::default(), options)).await;
    }
    let variants = if kind == Experiment::Models {
        if choice.mode == Mode::Offline {
            return Err(Error::invalid("an offline run uses no model, so it cannot compare models")
                .hint("under “Run with”, choose an agent"));
        }
        let arms = [contender(&choice.old, &choice.old_model)?, contender(&choice.new, &choice.new_model)?];
        compare::models(&app.config, &folder, &arms)?
    } else {
        let mut references = vec![choice.old.trim().to_owned()];
        let new = choice.new.trim();
        if !new.is_empty() {
            references.push(new.to_owned());
        }
        compare::versions(&app.config, &folder, &references, exports).await?
    };
    Box::pin(Plan::experiment(&app.config, variants, &Selection::default(), choice.mode.options(app))).await
}

fn contender(agent: &str, model: &str) -> Result<ModelArm> {
    let label = format!("{agent} {model}").replace(':', " ");
    format!("{label}:{agent}:{model}").parse().map_err(Error::invalid)
}

fn load(app: &App, id: &str) -> Result<Comparison> {
    app.stored(|store| store.listed_comparison(id))?.ok_or_else(|| {
        Error::invalid(format!("there is no comparison `{id}`")).hint("the Compare page lists them")
    })
}

#[derive(Template)]
#[template(path = "stored-comparison.html")]
struct ComparisonPage<'a> {
    app: &'a App,
    comparison: &'a Comparison,
    content: PageContent,
}

pub async fn show(State(app): Shared, Query(ById { id }): Query<ById>) -> Result<Response> {
    let mut comparison = load(&app, &id)?;
    comparison.error.iter_mut().for_each(Error::use_ui_hint);
    let page = ComparisonPage {
        app: &app,
        content: PageContent::of_comparison(&comparison)?,
        comparison: &comparison,
    };
    app.page("Compare", &words::title(&comparison), &page)
}
