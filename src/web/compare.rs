//! Starting a comparison, and reading one.

use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;

use super::chooser::{PackChoice, RunChoice, Search};
use super::form::{ById, Form, Query, link};
use super::job::End;
use super::pack::{Mode, start_check};
use super::page;
use super::{App, Shared, run};
use crate::agent::AGENTS;
use crate::compare::{self, Contender};
use crate::error::{Error, Result};
use crate::record::{Comparison, Experiment};
use crate::report::comparison::words;
use crate::report::html::Sheet;
use crate::report::html::parts::Look;
use crate::runner::{Options, Plan, Selection};
use crate::workspace::Scratch;

/// Each with its name in an address, and its tab.
const KINDS: [(Experiment, &str, &str); 4] = [
    (Experiment::Versions, "versions", "Versions"),
    (Experiment::Baseline, "baseline", "Baseline"),
    (Experiment::Models, "models", "Models"),
    (Experiment::Runs, "runs", "Stored runs"),
];
const LISTED: u32 = 50;

/// The form. `old` and `new` are refs, agents or runs, as its kind has it.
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

#[derive(Template)]
#[template(path = "compare.html")]
struct ComparePage {
    kind: Experiment,
    pack: String,
    has_packs: bool,
    /// One of these two is there, as the kind needs.
    packs: Option<PackChoice>,
    runs: Option<RunChoice>,
    comparisons: Vec<Comparison>,
}

impl ComparePage {
    fn lacks_runs(&self) -> bool {
        self.runs.as_ref().is_some_and(RunChoice::are_too_few)
    }
}

pub async fn choose(
    State(app): Shared,
    Query(choice): Query<Choice>,
    Query(search): Query<Search>,
) -> Result<Response> {
    let kind = choice.kind.unwrap_or(Experiment::Versions);
    let address = format!("{}&kind={}", link("compare", "pack", &choice.pack), name_of(kind));
    let (mut packs, mut runs) = (None, None);
    if kind == Experiment::Runs {
        runs = Some(RunChoice::of(&app, &search, &choice.old, &choice.new, &address)?);
    } else {
        packs = Some(PackChoice::of(&app, &search, &choice.pack, &address)?);
    }
    let page = ComparePage {
        kind,
        pack: choice.pack,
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
    let kind = choice.kind.unwrap_or(Experiment::Versions);
    if kind == Experiment::Baseline {
        return start_check(&app, &choice.pack, Options { baseline: true, ..choice.mode.options(&app) });
    }
    let name = name_of(kind);
    let back = format!("{}&kind={name}", link("compare", "pack", &choice.pack));
    let own = Arc::clone(&app);
    Ok(app.start(format!("Comparing {name}"), back, async move |job| {
        let runs = if kind == Experiment::Runs {
            vec![run::load(&own, &choice.old)?, run::load(&own, &choice.new)?]
        } else {
            let exports = Scratch::new()?;
            job.run(&own, Box::pin(plan(&own, &choice, kind, &exports))).await?.runs
        };
        let comparison = compare::conclude(&own.config, kind, &runs)?;
        match load(&own, &comparison.comparison_id) {
            Ok(_) => Ok(End::Stored(link("comparison", "id", &comparison.comparison_id))),
            Err(_) => Sheet::of_comparison(&comparison).map(End::Unstored),
        }
    }))
}

async fn plan(app: &App, choice: &Choice, kind: Experiment, exports: &Scratch) -> Result<Plan> {
    let folder = app.pack(&choice.pack)?;
    let variants = if kind == Experiment::Models {
        if choice.mode == Mode::Offline {
            return Err(Error::invalid("scripts alone use no model").hint("choose a check with an agent"));
        }
        let arms = [contender(&choice.old, &choice.old_model)?, contender(&choice.new, &choice.new_model)?];
        compare::models(&app.config, &folder, &arms)?
    } else {
        let mut references = vec![choice.old.trim().to_owned()];
        references.extend(Some(choice.new.trim().to_owned()).filter(|new| !new.is_empty()));
        compare::versions(&app.config, &folder, &references, exports).await?
    };
    Box::pin(Plan::experiment(&app.config, variants, &Selection::default(), choice.mode.options(app))).await
}

fn contender(agent: &str, model: &str) -> Result<Contender> {
    let label = format!("{agent} {model}").replace(':', " ");
    format!("{label}:{agent}:{model}").parse().map_err(Error::invalid)
}

fn load(app: &App, id: &str) -> Result<Comparison> {
    app.stored(|store| store.comparison(id))?.ok_or_else(|| {
        Error::invalid(format!("there is no comparison `{id}`")).hint("the Compare page lists them")
    })
}

#[derive(Template)]
#[template(path = "stored-comparison.html")]
struct ComparisonPage<'a> {
    comparison: &'a Comparison,
    sheet: Sheet,
}

pub async fn show(State(app): Shared, Query(ById { id }): Query<ById>) -> Result<Response> {
    let mut comparison = load(&app, &id)?;
    comparison.error.iter_mut().for_each(Error::use_ui_hint);
    let page = ComparisonPage { sheet: Sheet::of_comparison(&comparison)?, comparison: &comparison };
    app.page("Compare", &words::title(&comparison), &page)
}
