//! The stored runs.

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;

use super::chooser::{Chooser, Search};
use super::form::{Query, link};
use super::{Shared, page};
use crate::error::Result;
use crate::report::html::parts::Look;
use crate::store::Heading;

/// The query of a page about all packs, or about one.
#[derive(Deserialize)]
pub struct Filter {
    pub pack: Option<String>,
}

impl Filter {
    pub fn address(&self, page: &str) -> String {
        self.pack.as_ref().map_or_else(|| page.to_owned(), |pack| link(page, "pack", pack))
    }
}

#[derive(Template)]
#[template(path = "history.html")]
struct HistoryPage {
    pack: Option<String>,
    runs: Vec<Heading>,
    chooser: Chooser,
}

pub async fn list(
    State(app): Shared,
    Query(filter): Query<Filter>,
    Query(search): Query<Search>,
) -> Result<Response> {
    let mut runs = search.runs(&app, filter.pack.as_deref())?;
    let chooser = search.cut(&mut runs, &filter.address("history"));
    app.page("History", "History", &HistoryPage { pack: filter.pack, runs, chooser })
}
