//! Starting `case suggest`, and pinning its drafts.

use std::collections::BTreeMap;
use std::sync::Arc;

use askama::Template;
use axum::extract::State;
use axum::response::{Html, Response};
use serde::Deserialize;

use super::check::Mode;
use super::cost::{self, Cost, Obstacle};
use super::form::{ByPack, Form, Query, link};
use super::job::End;
use super::{App, Shared, cases};
use crate::error::{Error, Result};
use crate::report::html::parts::{DiagnosticList, ErrorView, Look};
use crate::report::{suggestions, writing};
use crate::runner::WriterChoice;
use crate::settings::Harness;
use crate::suggest::{MAX_COUNT, Proof, Request, Suggester, Suggestions, USUAL_COUNT};
use crate::{pack, scaffold, text};

/// Whether and how the drafts are run after they are written.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Proving {
    #[default]
    None,
    Full,
    NoJudge,
}

#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Params {
    pack: String,
    count: String,
    prove: Proving,
    writer: Harness,
    writer_model: String,
    max_spend: String,
}

#[derive(Template)]
#[template(path = "suggest.html")]
struct SuggestPage {
    name: String,
    pack: String,
}

pub async fn show(State(app): Shared, Query(ByPack { pack: path }): Query<ByPack>) -> Result<Response> {
    let page = SuggestPage { name: pack::folder_name(&app.pack(&path)?), pack: path };
    app.page("Skills", &format!("Suggest cases for {}", page.name), &page)
}

pub async fn cost(State(app): Shared, Query(params): Query<Params>) -> Result<Html<String>> {
    cost::panel(&app, Box::pin(forecast(&app, &params)).await, "Suggest cases")
}

async fn forecast(app: &App, params: &Params) -> Result<Cost> {
    let expected = prepare(app, params).await?.forecast(&app.config).await?;
    let obstacles = expected.trials.as_ref().map(Obstacle::all).unwrap_or_default();
    Ok(Cost { total: writing::forecast_total(&expected), notes: expected.notes, obstacles })
}

async fn prepare(app: &App, params: &Params) -> Result<Suggester> {
    let folder = app.pack(&params.pack)?;
    let writer_harness = (params.writer != Harness::Auto).then_some(params.writer);
    let model = params.writer_model.trim();
    let prove = params.prove != Proving::None;
    // A count of 0 is allowed when the drafts are run: it runs the existing drafts.
    let least = usize::from(!prove);
    let request = Request {
        count: cost::count(&params.count, "cases", least..=usize::from(MAX_COUNT))?,
        prove,
        writer: WriterChoice { writer_harness, writer_model: (!model.is_empty()).then(|| model.to_owned()) },
    };
    let mode = if params.prove == Proving::NoJudge { Mode::NoJudge } else { Mode::Full };
    let options = cost::limited(mode.options(app), &params.max_spend)?;
    Box::pin(Suggester::new(&app.config, &folder, request, options)).await
}

pub async fn start(State(app): Shared, Form(params): Form<Params>) -> Result<Response> {
    let title = format!("Suggesting cases for {}", pack::folder_name(&app.pack(&params.pack)?));
    let (back, job_app) = (link("suggest", "pack", &params.pack), Arc::clone(&app));
    Ok(app.start(title, back, async move |job| {
        let suggester = job.prepare(Box::pin(prepare(&job_app, &params))).await?;
        let result = Box::pin(suggester.run(&job_app.config, job.observer(), &job.cancel)).await;
        Ok(End::Shown(ResultView::of(&result).render()?))
    }))
}

#[derive(Template)]
#[template(path = "suggestions.html")]
struct ResultView<'a> {
    result: &'a Suggestions,
    drafts: Vec<Draft<'a>>,
    warnings: DiagnosticList<'a>,
}

struct Draft<'a> {
    id: &'a str,
    prompt: &'a str,
    /// `None` if it was not run.
    proof: Option<ProofView<'a>>,
}

struct ProofView<'a> {
    look: Look,
    worth: String,
    reasons: Vec<(String, &'a str)>,
    is_useful: bool,
}

impl<'a> ResultView<'a> {
    fn of(result: &'a Suggestions) -> ResultView<'a> {
        let mut drafts = Vec::new();
        for proof in &result.proofs {
            drafts.push(Draft { id: &proof.id, prompt: &proof.prompt, proof: Some(ProofView::of(proof)) });
        }
        for case in &result.added {
            if drafts.iter().all(|draft| draft.id != case.id) {
                drafts.push(Draft { id: &case.id, prompt: &case.prompt, proof: None });
            }
        }
        ResultView { result, drafts, warnings: DiagnosticList::of(result.warnings.iter().collect()) }
    }

    fn tally(&self) -> String {
        suggestions::tally(self.result)
    }

    fn figures(&self) -> Vec<(&'static str, String)> {
        let writer = self.result.writer.clone().map(|writer| ("Writer", writer));
        writer.into_iter().chain(writing::figures(&self.result.totals)).collect()
    }
}

impl ProofView<'_> {
    fn of(proof: &Proof) -> ProofView<'_> {
        ProofView {
            look: Look::of(suggestions::outcome(proof.result)),
            worth: suggestions::worth(proof),
            reasons: suggestions::reasons(proof),
            is_useful: proof.is_useful(),
        }
    }
}

/// The form has a field for each ticked draft, named by its id.
pub async fn pin(
    State(app): Shared,
    Query(query): Query<ByPack>,
    Form(ticked): Form<BTreeMap<String, String>>,
) -> Result<Response> {
    let (folder, ids) = (app.pack(&query.pack)?, ticked.into_keys().collect::<Vec<_>>());
    // No ids would mean every draft.
    if ids.is_empty() {
        return Err(Error::invalid("no draft is selected")
            .hint("go back and select the drafts that you want to keep"));
    }
    let pinned = scaffold::pin_cases(&folder, &ids);
    let edit =
        pinned.map(|(pinned, saved)| (format!("Pinned {}.", text::count(pinned.len(), "case")), saved));
    cases::redirect_after_edit(&app, edit, &query.pack)
}
