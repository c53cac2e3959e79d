//! A grid of cases by recent runs, with the cases that need attention first.
//!
//! It reads only a small record of each run and loads no pack, so that it stays quick in a large library.

use askama::Template;
use axum::extract::State;
use axum::response::Response;

use super::chooser::{Chooser, Search};
use super::form::{Query, link};
use super::history::Filter;
use super::{Shared, page};
use crate::error::Result;
use crate::gate::trend::{self, Concern, Trend};
use crate::record::{CaseOutcome, Outcome, RunOutcomes};
use crate::report::html::parts::Look;
use crate::store::{Heading, Store};
use crate::{pack, text};

/// ui.css has a column for each.
const RUNS: usize = 12;
/// The cases of each pack on the page of the whole library.
const MAX_ROWS: usize = 8;

const MIXED: &str = "±";

#[derive(Template)]
#[template(path = "trends.html")]
struct TrendsPage {
    pack: Option<String>,
    /// For each concern, how many cases of all the packs have it.
    totals: Vec<(Look, usize)>,
    grids: Vec<Grid>,
    chooser: Chooser,
}

impl TrendsPage {
    fn legend() -> Vec<Look> {
        let mixed = Look { sign: MIXED, word: "passed, but not every trial", ..Look::of(Outcome::Passed) };
        let outcomes = [Outcome::Passed, Outcome::Failed, Outcome::NotScored, Outcome::Skipped];
        outcomes.map(Look::of).into_iter().chain([mixed]).collect()
    }
}

/// One pack.
struct Grid {
    name: String,
    path: String,
    /// Oldest first.
    runs: Vec<Heading>,
    rows: Vec<Row>,
    /// How many rows there is no room for.
    left_out: usize,
}

struct Row {
    id: String,
    concerns: Vec<Concern>,
    /// For each run that has the case, its position in that run and its sign.
    results: Vec<Option<(usize, Look)>>,
}

/// A square of the grid.
struct Cell {
    look: Look,
    link: String,
    title: String,
}

pub async fn show(
    State(app): Shared,
    Query(filter): Query<Filter>,
    Query(search): Query<Search>,
) -> Result<Response> {
    let folders = match &filter.pack {
        Some(path) => vec![app.pack(path)?],
        None => app.packs()?,
    };
    let mut grids = Vec::new();
    if let Some(store) = Store::existing(&app.config.state())? {
        for folder in &folders {
            grids.push(Grid::of(&store, pack::folder_name(folder), app.config.pack_path(folder))?);
        }
    }
    let total = |concern: Concern| {
        let rows = grids.iter().flat_map(|grid| &grid.rows);
        // A newly failing case also counts as failing, because a search for "failing" finds it too.
        let has =
            |own: &Concern| *own == concern || (*own, concern) == (Concern::NewlyFailing, Concern::Failing);
        let count = rows.filter(|row| row.concerns.iter().any(has)).count();
        let look = look_of(concern);
        (if count == 0 { Look { class: "idle", ..look } } else { look }, count)
    };
    let totals = [Concern::NewlyFailing, Concern::Flaky, Concern::Failing].map(total).to_vec();
    for grid in &mut grids {
        grid.rows.retain(|row| search.matches(&format!("{} {}", grid.path, row.words())));
    }
    grids.retain(|grid| !grid.rows.is_empty());
    grids.sort_by_key(|grid| grid.rows[0].urgency());
    let chooser = search.cut(&mut grids, &filter.address("trends"));
    if filter.pack.is_none() {
        for grid in &mut grids {
            grid.left_out = grid.rows.len().saturating_sub(MAX_ROWS);
            grid.rows.truncate(MAX_ROWS);
        }
    }
    app.page("Trends", "Trends", &TrendsPage { pack: filter.pack, totals, grids, chooser })
}

impl Grid {
    fn of(store: &Store, name: String, path: String) -> Result<Grid> {
        let (runs, outcomes): (Vec<Heading>, Vec<RunOutcomes>) =
            store.recent_outcomes(&path, RUNS)?.into_iter().unzip();
        let outcomes: Vec<&RunOutcomes> = outcomes.iter().collect();
        let mut rows: Vec<Row> = trend::of(&outcomes).into_iter().map(Row::of).collect();
        rows.sort_by_key(Row::urgency);
        Ok(Grid { name, path, runs, rows, left_out: 0 })
    }

    /// One for each column. The newest run is in the last, however few there are.
    fn cells(&self, row: &Row) -> Vec<Option<Cell>> {
        let mut cells: Vec<Option<Cell>> = (self.runs.len()..RUNS).map(|_| None).collect();
        for (run, result) in self.runs.iter().zip(&row.results) {
            cells.push(result.map(|(at, look)| Cell {
                look,
                link: format!("{}#r1-c{}", link("run", "id", &run.run_id), at + 1),
                title: format!("{}, {}, on {}", look.word, page::ago(&run.started_at), run.how()),
            }));
        }
        cells
    }

    /// "12 runs, the newest 3 h ago"
    fn span(&self) -> String {
        let newest = self.runs.last().map(|run| page::ago(&run.started_at)).unwrap_or_default();
        format!("{}, the newest {newest}", text::count(self.runs.len(), "run"))
    }

    fn more(&self) -> Option<String> {
        (self.left_out > 0).then(|| text::count(self.left_out, "more case"))
    }
}

impl Row {
    fn of(trend: Trend) -> Row {
        let results =
            trend.results.iter().map(|result| result.map(|(at, case)| (at, sign_of(case)))).collect();
        Row { id: trend.id.to_owned(), concerns: trend.concerns, results }
    }

    /// Rows sort by this, and those with no concern come last.
    fn urgency(&self) -> (bool, Option<Concern>) {
        (self.concerns.is_empty(), self.concerns.first().copied())
    }

    fn looks(&self) -> Vec<Look> {
        self.concerns.iter().copied().map(look_of).collect()
    }

    /// The text in which a search looks.
    fn words(&self) -> String {
        let concerns: Vec<&str> = self.looks().iter().map(|look| look.word).collect();
        format!("{} {}", self.id, concerns.join(" "))
    }
}

fn look_of(concern: Concern) -> Look {
    match concern {
        Concern::NewlyFailing => Look { class: "bad", sign: "↓", word: "newly failing" },
        Concern::Flaky => Look { class: "open", sign: MIXED, word: "flaky" },
        Concern::Failing => Look { word: "failing", ..Look::of(Outcome::Failed) },
    }
}

fn sign_of(case: &CaseOutcome) -> Look {
    let look = Look::of(case.outcome);
    match (case.outcome, case.flaky) {
        (Outcome::Passed, true) => Look { sign: MIXED, word: "passed, though a trial failed", ..look },
        (Outcome::Failed, true) => Look { word: "failed, though a trial passed", ..look },
        _ => look,
    }
}
