//! The judge that the form on the Settings page describes. Save and Test both start from this.

use serde::Deserialize;

use super::App;
use crate::config::{JudgeChoice, JudgeRole, Keys, Origin, Preset, Provider, Wire};
use crate::error::{Error, Result};
use crate::harness::{self, Harness};
use crate::http;

/// This does not derive `Debug`, because it holds a key.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct Fields {
    pub provider: String,
    pub model: String,
    pub base_url: String,
    pub account_id: String,
    /// The agent that judges, for the provider `agent`.
    pub agent: Option<Harness>,
    pub key: String,
    /// The id of a key that was typed into this form before. The key itself is never sent back.
    pub held_key: String,
    pub remove_key: Option<String>,
    /// The server to which the user allows the old key to go.
    pub send_key_to: String,
    pub remove_login: Option<String>,
    /// Test the judge that runs use now, and not the one in the form.
    pub in_use: Option<String>,
}

impl Fields {
    pub fn of_saved(app: &App, preset: &Preset) -> Fields {
        let choice = JudgeChoice::saved_for(&app.config, JudgeRole::First, preset);
        let vetted = Provider::validate(&app.config, JudgeRole::First, &choice);
        Fields {
            agent: vetted.ok().and_then(|(provider, _)| provider.agent),
            base_url: shown_address(&choice),
            model: choice.model.unwrap_or_default(),
            account_id: choice.account_id.unwrap_or_default(),
            ..Fields::default()
        }
    }

    /// The key that was typed, now or before the form came back.
    fn new_key(&self, app: &App) -> Result<Option<String>> {
        if !self.key.trim().is_empty() {
            return Ok(Some(self.key.clone()));
        }
        if self.held_key.is_empty() {
            return Ok(None);
        }
        let lost = || Error::invalid("the key that you typed is no longer in memory").hint("paste it again");
        app.typed_keys.get(&self.held_key).map(Some).ok_or_else(lost)
    }

    /// Prepares the form to be shown again. A usable key is kept in memory, so the user need not paste it again.
    pub fn keep_typed(&mut self, app: &App, preset: &Preset) -> Result<()> {
        if !self.key.trim().is_empty() {
            let choice = JudgeChoice::saved_for(&app.config, JudgeRole::First, preset);
            let is_usable = Keys::load(&app.config)?.put(&key_name(&choice, preset), &self.key).is_ok();
            self.held_key = if is_usable { app.typed_keys.add(self.key.clone()) } else { String::new() };
        } else if app.typed_keys.get(&self.held_key).is_none() {
            self.held_key.clear();
        }
        // A token is often pasted there by mistake.
        if !Preset::is_account_id(self.account_id.trim()) {
            self.account_id.clear();
        }
        Ok(())
    }
}

/// The name under which a new key is saved.
pub fn key_name(choice: &JudgeChoice, preset: &Preset) -> String {
    choice.key_env.iter().chain(&preset.keys).next().cloned().unwrap_or_default()
}

/// The key that this provider has now, by its name.
pub fn old_key(keys: &Keys, choice: &JudgeChoice, preset: &Preset) -> Option<(String, Origin)> {
    choice.key_env.iter().chain(&preset.keys).find_map(|name| Some((name.clone(), keys.origin(name)?)))
}

/// The saved address without any password or query, which may be secret.
fn shown_address(choice: &JudgeChoice) -> String {
    choice.base_url.as_deref().and_then(http::web_address).map(|url| http::shown(&url)).unwrap_or_default()
}

/// Whether the saved address has parts that the form does not show.
pub fn has_login(choice: &JudgeChoice) -> bool {
    let url = choice.base_url.as_deref().and_then(http::web_address);
    url.is_some_and(|url| !url.username().is_empty() || url.password().is_some() || url.query().is_some())
}

/// The judge and the keys as a form would leave them. Nothing is written until `save`.
pub struct Proposal {
    pub provider: Provider,
    pub keys: Keys,
    choice: JudgeChoice,
    has_new_key: bool,
    removes_key: bool,
}

impl Proposal {
    /// What the form has no field for stays as it was saved.
    pub fn of(app: &App, preset: &Preset, fields: &Fields) -> Result<Proposal> {
        let mut keys = Keys::load(&app.config)?;
        let mut choice = JudgeChoice::saved_for(&app.config, JudgeRole::First, preset);
        let mut removes_key = false;
        if fields.remove_key.is_some()
            && let Some((name, _)) = old_key(&keys, &choice, preset)
        {
            removes_key = keys.remove(&name);
        }
        let mut has_new_key = false;
        if preset.wire != Wire::Agent
            && let Some(key) = fields.new_key(app)?
        {
            keys.put(&key_name(&choice, preset), &key)?;
            has_new_key = true;
        }
        if fields.base_url != shown_address(&choice) || fields.remove_login.is_some() {
            choice.base_url = Some(fields.base_url.clone());
        }
        (choice.model, choice.account_id) = (Some(fields.model.clone()), Some(fields.account_id.clone()));
        let usual_agent = harness::judges().next().map(|agent| agent.harness);
        if preset.wire == Wire::Agent
            && let Some(agent) = fields.agent.or(usual_agent)
        {
            choice = choice.with_agent(agent);
        }
        let provider = Provider::unsaved(&app.config, &keys, JudgeRole::First, &choice)?;
        Ok(Proposal { provider, keys, choice, has_new_key, removes_key })
    }

    /// Where the key that the judge would send comes from, unless it is the one that was just typed.
    fn old_key_origin(&self) -> Option<&Origin> {
        let origin = &self.provider.key.as_ref()?.origin;
        let is_typed = self.has_new_key && matches!(origin, Origin::User(_));
        (!is_typed).then_some(origin)
    }

    /// The new server, if a key from before would be sent there.
    pub fn moves_key_to(&self, app: &App) -> Option<String> {
        let moves = self.old_key_origin().is_some() && self.provider.has_new_address(&app.config);
        moves.then(|| self.provider.origin())
    }

    /// Refuses to send an old key to a new server, unless the form allows exactly that server.
    pub fn check_key_stays(&self, app: &App, fields: &Fields) -> Result<()> {
        let (Some(server), Some(origin)) = (self.moves_key_to(app), self.old_key_origin()) else {
            return Ok(());
        };
        if server == fields.send_key_to {
            return Ok(());
        }
        let name = &self.provider.key_name;
        let message = format!("the key {name}, from {origin}, would be sent to a new address, {server}");
        let hint = match origin {
            Origin::User(_) => "paste the key for that address, remove the saved key, or allow this below",
            Origin::Variable(variable) if variable != name => "change that variable, or allow this below",
            Origin::Variable(_) | Origin::Project(_) => "paste the key for that address, or allow this below",
        };
        Err(Error::invalid(message).hint(hint))
    }

    pub fn save(&self, app: &App) -> Result<()> {
        if self.has_new_key || self.removes_key {
            self.keys.save()?;
        }
        Provider::select(&app.config, &self.keys, JudgeRole::First, self.choice.clone()).map(drop)
    }

    /// A sentence that says which key the judge uses.
    pub fn about_key(&self) -> String {
        match self.old_key_origin() {
            Some(Origin::User(_)) => "It uses the key that was saved before.".to_owned(),
            Some(origin) if self.has_new_key => format!("The new key is not used, because {origin} is set."),
            Some(origin) => format!("It uses the key from {origin}."),
            None if self.has_new_key => "It uses the new key.".to_owned(),
            None if self.provider.check_key().is_err() => "It still needs a key.".to_owned(),
            None => "It uses no key.".to_owned(),
        }
    }
}
