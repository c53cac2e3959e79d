//! The page of one pack.

use askama::Template;
use axum::extract::State;
use axum::response::Response;

use super::form::{ByPack, Query};
use super::page;
use super::scenario::Scenarios;
use super::skills::Card;
use super::{Shared, markdown};
use crate::diagnostic::{Diagnostic, Severity};
use crate::error::Result;
use crate::pack::{self, Pack};
use crate::report::html::parts::{DiagnosticList, Look};
use crate::report::mutation;
use crate::scaffold::{self, CaseRow};
use crate::settings::Policy;
use crate::store::Store;
use crate::{lint, text};

#[derive(Template)]
#[template(path = "pack.html")]
struct PackPage<'a> {
    card: Card,
    cases: Vec<CaseRow>,
    /// The error that keeps cases out of that list.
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
    let skill = &pack.skill;
    let review = lint::review(&app.config, &pack::Target::of_one_pack(folder.clone()), &[], false)?;
    // If the front matter cannot be read, the body is empty and the whole file is shown as plain text.
    let front_matter = skill.text.trim_end().strip_suffix(&skill.body).unwrap_or_default();
    // If the cases cannot be listed, the lint findings say why.
    let mut cases = scaffold::list_cases(&folder).unwrap_or_default();
    let mut findings: Vec<Diagnostic> = review.all().cloned().collect();
    // Keys are masked first. After a prompt is shortened or markup is added, the mask may no longer find them.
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
