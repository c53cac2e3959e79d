//! A pack's latest result of `mutate`.

use askama::Template;
use axum::extract::State;
use axum::response::Response;

use super::form::{ByPack, Query};
use super::{Shared, page};
use crate::error::{Error, Result};
use crate::record::Mutation;
use crate::report::html::Sheet;
use crate::runner::ConfiguredPack;
use crate::text;

#[derive(Template)]
#[template(path = "stored-mutation.html")]
struct MutationPage<'a> {
    mutation: &'a Mutation,
    /// The pack is no longer what was mutated.
    stale: bool,
    sheet: Sheet,
}

pub async fn show(State(app): Shared, Query(query): Query<ByPack>) -> Result<Response> {
    let folder = app.pack(&query.pack)?;
    let mut mutation = app.stored(|store| store.latest_mutation(&query.pack))?.ok_or_else(|| {
        Error::invalid("this pack has not been mutated")
            .hint(format!("run `skillgate mutate {}`", text::shell_word(&query.pack)))
    })?;
    mutation.error.iter_mut().for_each(Error::use_ui_hint);
    let digests = ConfiguredPack::load(&app.config, &folder).and_then(|configured| configured.digests());
    let stale = !digests.is_ok_and(|digests| digests.contains(&mutation.digest));
    let page = MutationPage { sheet: Sheet::of_mutation(&mutation)?, stale, mutation: &mutation };
    app.page("Skills", &format!("Mutants of {}", mutation.skill), &page)
}
