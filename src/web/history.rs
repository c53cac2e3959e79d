//! The stored runs.

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;

use super::form::Query;
use super::{Shared, page};
use crate::error::Result;
use crate::report::html::parts::Look;
use crate::store::Heading;

const PAGE: u32 = 50;

#[derive(Deserialize)]
pub struct Filter {
    pack: Option<String>,
    limit: Option<String>,
}

#[derive(Template)]
#[template(path = "history.html")]
struct HistoryPage {
    pack: Option<String>,
    runs: Vec<Heading>,
    /// The limit that shows older runs, if there are any.
    more: Option<u32>,
}

pub async fn list(State(app): Shared, Query(Filter { pack, limit }): Query<Filter>) -> Result<Response> {
    let limit = limit.and_then(|limit| limit.parse().ok()).unwrap_or(PAGE).max(1);
    let mut runs =
        app.stored(|store| store.headings(pack.as_deref().map(|pack| (pack, "")), limit.saturating_add(1)))?;
    let more = (runs.len() > limit as usize).then(|| limit.saturating_add(PAGE));
    runs.truncate(limit as usize);
    app.page("History", "History", &HistoryPage { pack, runs, more })
}
