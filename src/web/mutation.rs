//! A pack's results of `mutate`.

use askama::Template;
use axum::extract::State;
use axum::response::Response;
use serde::Deserialize;

use super::form::{Query, link};
use super::{Shared, page};
use crate::error::{Error, Result};
use crate::record::Mutation;
use crate::report::html::PageContent;
use crate::report::html::parts::Look;
use crate::report::mutation::words;
use crate::runner::ConfiguredPack;

/// How many of the newest results the page lists.
const LISTED: u32 = 10;

#[derive(Deserialize)]
pub struct Params {
    pack: String,
    /// `None` means the most complete result.
    id: Option<String>,
}

#[derive(Template)]
#[template(path = "stored-mutation.html")]
struct MutationPage<'a> {
    mutation: &'a Mutation,
    /// The pack has changed since it was mutated.
    stale: bool,
    content: PageContent,
    /// The most complete result, if that is not the one shown.
    fuller: Option<Mutation>,
    others: Vec<Mutation>,
}

pub async fn show(State(app): Shared, Query(query): Query<Params>) -> Result<Response> {
    let folder = app.pack(&query.pack)?;
    let main = app.stored(|store| store.latest_mutation(&query.pack))?.ok_or_else(|| {
        Error::invalid("this pack has not been mutated").hint("choose Mutate on the pack's page")
    })?;
    let mut mutation = match &query.id {
        None => main.clone(),
        Some(id) => {
            let found = app.stored(|store| store.mutation(id))?.filter(|found| found.pack == query.pack);
            found.ok_or_else(|| {
                Error::invalid(format!("this pack has no result `{id}`"))
                    .hint("it may have been pruned; choose “Defended lines” on the pack's page")
            })?
        }
    };
    mutation.error.iter_mut().for_each(Error::use_ui_hint);
    let digests = ConfiguredPack::load(&app.config, &folder).and_then(|configured| configured.digests());
    let stale = !digests.is_ok_and(|digests| digests.contains(&mutation.digest));
    let mut others = app.stored(|store| store.mutations(&query.pack, LISTED))?;
    others.retain(|other| other.mutation_id != mutation.mutation_id);
    let has_fuller_result =
        main.mutation_id != mutation.mutation_id && main.digest == mutation.digest && !mutation.is_whole();
    let page = MutationPage {
        content: PageContent::of_mutation(&mutation)?,
        stale,
        mutation: &mutation,
        fuller: has_fuller_result.then_some(main),
        others,
    };
    app.page("Skills", &format!("Mutants of {}", mutation.skill), &page)
}

pub fn link_to(mutation: &Mutation) -> String {
    format!("{}&id={}", link("mutants", "pack", &mutation.pack), mutation.mutation_id)
}

fn look_of(mutation: &Mutation) -> Look {
    let (word, outcome) = words::headline(mutation);
    Look { word, ..Look::of(outcome) }
}
