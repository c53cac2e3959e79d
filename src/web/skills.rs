//! The front page: the state of each pack.

use std::path::{Path, PathBuf};

use askama::Template;
use axum::extract::State;
use axum::response::Response;

use super::chooser::{Chooser, Search};
use super::form::Query;
use super::{App, Shared, page};
use crate::error::Result;
use crate::record::Gate;
use crate::report::html::parts::Look;
use crate::scaffold::{self, EXAMPLES, Example, GateState, PackStatus};
use crate::store::{Heading, Store};
use crate::{files, pack, text};

/// The runs in a trend.
const TREND: u32 = 12;
const MAX_SUMMARY: usize = 300;

/// A pack, as its lists show it.
pub struct Card {
    pub name: String,
    pub path: String,
    pub look: Look,
    pub summary: String,
    /// Its latest runs, newest first.
    pub runs: Vec<Heading>,
    /// The run that its state is based on.
    pub basis: Option<Heading>,
    cases: usize,
}

impl Card {
    pub fn all(app: &App, folders: &[PathBuf]) -> Result<Vec<Card>> {
        let store = Store::existing(&app.config.state())?;
        folders.iter().map(|folder| Card::of(app, store.as_ref(), folder)).collect()
    }

    pub fn of(app: &App, store: Option<&Store>, folder: &Path) -> Result<Card> {
        let PackStatus { pack: path, state, reason, cases, run: basis, .. } =
            scaffold::pack_status(&app.config, folder)?;
        let runs = store.map(|store| store.checks(&path, TREND)).transpose()?.unwrap_or_default();
        let look = match state {
            GateState::Green => Look::of_gate(Gate::Green),
            GateState::Red => Look::of_gate(Gate::Red),
            GateState::NotScored => Look::of_gate(Gate::NotScored),
            GateState::Stale => Look::WARNING,
            GateState::NeverChecked => Look::DROPPED,
        };
        let summary = match reason.chars().count() {
            0 => text::count(cases, "case"),
            1..=MAX_SUMMARY => reason,
            // The text is masked before it is shortened, because the page's mask does not find half a key.
            _ => text::one_line(&app.secrets().mask(&reason), MAX_SUMMARY),
        };
        Ok(Card {
            name: pack::folder_name(folder),
            path,
            look: Look { word: state.name(), ..look },
            summary,
            runs,
            basis,
            cases,
        })
    }

    pub fn case_count(&self) -> String {
        text::count(self.cases, "case")
    }

    /// A bar for each run, oldest first: its x position, its height (at most 24) and the run.
    /// A run with no pass rate is drawn as an empty frame of the full height, so that it does not look like 0%.
    pub fn trend(&self) -> Vec<(usize, f64, &Heading)> {
        let height = |run: &Heading| (4.0 + 20.0 * run.pass_rate.unwrap_or(1.0)).round();
        self.runs.iter().rev().enumerate().map(|(at, run)| (at * 9, height(run), run)).collect()
    }
}

#[derive(Template)]
#[template(path = "skills.html")]
struct SkillsPage {
    library: String,
    /// How many packs it has, shown or not.
    total: usize,
    cards: Vec<Card>,
    chooser: Chooser,
    /// The starter packs that could be installed.
    examples: Vec<&'static Example>,
}

pub async fn list(State(app): Shared, Query(search): Query<Search>) -> Result<Response> {
    let mut folders = search.packs(&app)?;
    let total = if search.is_empty() { folders.len() } else { app.packs()?.len() };
    let chooser = search.cut(&mut folders, "./");
    let page = SkillsPage {
        library: files::shown(&app.library),
        total,
        cards: Card::all(&app, &folders)?,
        chooser,
        examples: missing_examples(&app),
    };
    app.page("Skills", "Skills", &page)
}

fn missing_examples(app: &App) -> Vec<&'static Example> {
    let can_install =
        |example: &Example| !pack::is_pack(&app.library) && !app.library.join(example.name).exists();
    EXAMPLES.iter().filter(|example| example.default && can_install(example)).collect()
}

pub async fn install_examples(State(app): Shared) -> Response {
    let installed = missing_examples(&app)
        .into_iter()
        .try_fold(0, |count, example| Ok(count + usize::from(example.install(&app.library)?)));
    let notice = |count| {
        format!("Installed {}. json-response is a good one to start with.", text::count(count, "example"))
    };
    app.redirect_with_notice(installed.map(notice), "./")
}
