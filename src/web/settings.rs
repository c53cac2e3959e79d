//! The agents and the judge. A key can be saved here, but no page ever shows it.

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};

use super::form::{Form, Query};
use super::judge_form::{self, Fields, Proposal};
use super::{App, Shared};
use crate::agent::{AGENTS, Agents};
use crate::config::{JudgeChoice, JudgeRole, Keys, Origin, Preset, Provider, Wire};
use crate::error::{Error, Result};
use crate::harness;
use crate::judge::Judge;
use crate::readiness::{self, AgentStatus, Part};
use crate::record::Outcome;
use crate::report::html::parts::{ErrorView, Look};

#[derive(Template)]
#[template(path = "settings.html")]
struct SettingsPage<'a> {
    /// The judge that runs use now.
    current: Result<Option<Provider>>,
    preset: &'static Preset,
    fields: &'a Fields,
    key_name: String,
    key_origin: Option<Origin>,
    has_login: bool,
    /// The new server, if the old key would go there.
    moves_key_to: Option<String>,
    /// The result of a test, or of a save that was refused.
    outcome: Option<Result<String>>,
}

impl SettingsPage<'_> {
    fn has_saved_key(&self) -> bool {
        matches!(self.key_origin, Some(Origin::User(_)))
    }

    fn allows_the_move(&self) -> bool {
        self.moves_key_to.as_ref() == Some(&self.fields.send_key_to)
    }
}

pub async fn show(State(app): Shared, Query(Fields { provider, .. }): Query<Fields>) -> Result<Response> {
    let last = JudgeChoice::saved(&app.config, JudgeRole::First).ok().flatten().map(|saved| saved.provider);
    let wanted = [provider, last.unwrap_or_default()]
        .into_iter()
        .find_map(|id| Preset::all().iter().find(|preset| preset.id == id));
    let preset = wanted.unwrap_or(&Preset::all()[0]);
    form(&app, preset, &Fields::of_saved(&app, preset), None)
}

fn form(
    app: &App,
    preset: &'static Preset,
    fields: &Fields,
    outcome: Option<Result<String>>,
) -> Result<Response> {
    let keys = Keys::load(&app.config)?;
    let saved = JudgeChoice::saved_for(&app.config, JudgeRole::First, preset);
    let (key_name, key_origin) = match judge_form::old_key(&keys, &saved, preset) {
        Some((name, origin)) => (name, Some(origin)),
        None => (judge_form::key_name(&saved, preset), None),
    };
    let page = SettingsPage {
        current: Provider::load(&app.config, &keys, JudgeRole::First),
        preset,
        fields,
        key_name,
        key_origin,
        has_login: judge_form::has_login(&saved),
        moves_key_to: Proposal::of(app, preset, fields).ok().and_then(|proposal| proposal.moves_key_to(app)),
        outcome,
    };
    app.page("Settings", "Settings", &page)
}

fn checked_proposal(app: &App, preset: &Preset, fields: &Fields) -> Result<Proposal> {
    let proposal = Proposal::of(app, preset, fields)?;
    proposal.check_key_stays(app, fields)?;
    Ok(proposal)
}

pub async fn save(State(app): Shared, Form(mut fields): Form<Fields>) -> Result<Response> {
    let preset = Preset::named(&fields.provider)?;
    let saved =
        checked_proposal(&app, preset, &fields).and_then(|proposal| proposal.save(&app).map(|()| proposal));
    match saved {
        Ok(proposal) => {
            app.typed_keys.take(&fields.held_key);
            Ok(app.redirect_with_notice(saved_notice(&app, &proposal), "settings"))
        }
        Err(error) => {
            fields.keep_typed(&app, preset)?;
            Ok((StatusCode::BAD_REQUEST, form(&app, preset, &fields, Some(Err(error)))?).into_response())
        }
    }
}

/// An error if the judge that was saved is not the one that runs use.
fn saved_notice(app: &App, proposal: &Proposal) -> Result<String> {
    let (provider, label) = (&proposal.provider, proposal.provider.label());
    if let Some(cause) = provider.why_not_in_use(&app.config, &proposal.keys) {
        let error = Error::invalid(format!("{label} is saved, but is not in use: {cause}"));
        return Err(error.hint("stop the UI, change or unset the variable, and start the UI again"));
    }
    let next =
        if provider.check_key().is_ok() { " Choose “Test the judge in use” to try it." } else { "" };
    Ok(format!("Saved {label} as the judge. {}{next}", proposal.about_key()))
}

/// Tests the judge in the form, and saves nothing. With no form, it tests the judge in use.
pub async fn test(State(app): Shared, Form(mut fields): Form<Fields>) -> Result<Response> {
    if fields.provider.is_empty() {
        return Ok(app.redirect_with_notice(test_in_use(&app).await, "settings"));
    }
    let preset = Preset::named(&fields.provider)?;
    let outcome = if fields.in_use.is_some() {
        test_in_use(&app).await
    } else {
        test_form(&app, preset, &fields).await
    };
    fields.keep_typed(&app, preset)?;
    form(&app, preset, &fields, Some(outcome))
}

async fn test_in_use(app: &App) -> Result<String> {
    let keys = Keys::load(&app.config)?;
    let provider =
        Provider::selected(&app.config, &keys, JudgeRole::First)?.ok_or_else(Provider::none_selected)?;
    Ok(format!("The judge in use works: {}", probe(app, &keys, provider).await?))
}

async fn test_form(app: &App, preset: &Preset, fields: &Fields) -> Result<String> {
    let proposal = checked_proposal(app, preset, fields)?;
    proposal.provider.check_key()?;
    let answered = probe(app, &proposal.keys, proposal.provider.clone()).await?;
    Ok(format!("The judge in this form works: {answered} {} A test saves nothing.", proposal.about_key()))
}

async fn probe(app: &App, keys: &Keys, provider: Provider) -> Result<String> {
    let judge = Judge::new(provider, None, false, &mut Agents::new(&app.config, keys)).await?;
    let answered = judge.probe(keys.secrets()).await?;
    Ok(format!(
        "{} at {} answered all {answered} test questions correctly.",
        judge.first.label(),
        judge.first.address()
    ))
}

#[derive(Template)]
#[template(path = "readiness.html")]
struct ReadinessPanel {
    agents: Vec<AgentStatus>,
    needs: Vec<Part>,
}

/// What `doctor` says. It is fetched after its page, because asking the agents takes a moment.
pub async fn readiness(State(app): Shared) -> Result<Html<String>> {
    let keys = Keys::load(&app.config)?;
    let mut found = Agents::new(&app.config, &keys);
    let agents = AgentStatus::of(&mut found, &AGENTS).await;
    let mut needs = readiness::parts(&app.config, &keys, &mut found, &app.flags).await;
    // These have pages and sections of their own.
    needs.retain(|part| !["judge", "packs"].contains(&part.name));
    needs.iter_mut().filter_map(|part| part.state.as_mut().err()).for_each(Error::use_ui_hint);
    Ok(Html(ReadinessPanel { agents, needs }.render()?))
}

fn look_of(agent: &AgentStatus) -> Look {
    match (agent.ready, agent.installed) {
        (true, _) => Look { word: "ready", ..Look::of(Outcome::Passed) },
        (false, true) => Look { word: "not ready", ..Look::WARNING },
        (false, false) => Look { word: "missing", ..Look::of(Outcome::Skipped) },
    }
}
