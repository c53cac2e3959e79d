//! A judge that is ready to be called, and the set-up mistakes that can be found without a request.

use std::time::Duration;

use reqwest::Url;

use super::endpoint::endpoint;
use super::keys::{self, Key};
use super::{Config, JudgeChoice, JudgeRole, Keys, Origin, Preset, Wire, variable};
use crate::error::{Error, ErrorKind, Result};
use crate::settings::Harness;
use crate::{git, http};

/// The questions do not fit in a smaller window. A user who gives such a number means thousands.
const MIN_WINDOW: u64 = 1000;
const DEADLINE_VARIABLE: &str = "SKILLGATE_JUDGE_TIMEOUT_SEC";
const DEADLINE_SECONDS: u64 = 30;

/// Has no `Debug`, since it holds the key.
#[derive(Clone)]
pub struct Provider {
    pub preset: &'static Preset,
    pub role: JudgeRole,
    pub selected_by: Origin,
    pub model: Option<String>,
    /// An agent has no URL.
    pub url: Option<Url>,
    /// The agent that judges, for the provider `agent`, once it is known.
    pub agent: Option<Harness>,
    pub wire: Wire,
    pub key_name: String,
    pub key: Option<Key>,
    /// The address is the project's choice, so the user's own keys do not go there.
    untrusted: bool,
    pub window: u64,
    pub image_bytes: u64,
}

impl Provider {
    /// The selected judge, ready to be called.
    pub fn selected(config: &Config, keys: &Keys, role: JudgeRole) -> Result<Option<Provider>> {
        let provider = Provider::load(config, keys, role)?;
        if let Some(provider) = &provider {
            provider.check_key()?;
        }
        Ok(provider)
    }

    /// The selected judge. Everything except its key is validated.
    pub fn load(config: &Config, keys: &Keys, role: JudgeRole) -> Result<Option<Provider>> {
        let Some((choice, selected_by)) = JudgeChoice::load(config, role)? else { return Ok(None) };
        let mut provider = Provider::new(&choice, role, selected_by.clone()).map_err(|error| Error {
            message: format!("{}; the judge is selected by {selected_by}", error.message),
            ..error
        })?;
        provider.find_key(&choice, config, keys);
        Ok(Some(provider))
    }

    /// Saves a choice if it is valid. Its key may be set later.
    pub fn select(config: &Config, keys: &Keys, role: JudgeRole, choice: JudgeChoice) -> Result<Provider> {
        let provider = Provider::unsaved(config, keys, role, &choice)?;
        Ok(Provider { selected_by: choice.trimmed().save(config, role)?, ..provider })
    }

    /// The judge that a choice would give, with its key.
    pub fn unsaved(config: &Config, keys: &Keys, role: JudgeRole, choice: &JudgeChoice) -> Result<Provider> {
        let (mut provider, whole) = Provider::validate(config, role, choice)?;
        provider.find_key(&whole, config, keys);
        Ok(provider)
    }

    /// Whether it is on another server than the one saved for its provider, or else than the provider's own.
    pub fn has_new_address(&self, config: &Config) -> bool {
        let saved = JudgeChoice::saved_for(config, self.role, self.preset);
        let earlier = Provider::validate(config, self.role, &saved);
        self.url.is_some() && !earlier.is_ok_and(|(earlier, _)| earlier.origin() == self.origin())
    }

    /// For a judge that was just saved: why runs will not use it. `None` if they will.
    pub fn why_not_in_use(&self, config: &Config, keys: &Keys) -> Option<String> {
        let used = match Provider::load(config, keys, self.role) {
            Ok(used) => used?,
            Err(error) => return Some(error.to_string()),
        };
        if used.label() == self.label() && used.url == self.url {
            return None;
        }
        let names = ["PROVIDER", "MODEL", "BASE_URL", "ACCOUNT_ID", "AGENT", "WIRE"];
        let names = names.map(|name| self.role.variable(name));
        let set: Vec<String> = names.into_iter().filter(|name| variable(name).is_some()).collect();
        Some(used.in_use_because_of(&set.join(" and ")))
    }

    /// Says that this judge is used, and which variables or file selected it.
    pub fn in_use_because_of(&self, cause: &str) -> String {
        format!("because of {cause}, the judge here is {} at {}", self.label(), self.address())
    }

    /// Validates a choice and saves nothing. Also gives the choice as the variables complete it.
    pub fn validate(
        config: &Config,
        role: JudgeRole,
        choice: &JudgeChoice,
    ) -> Result<(Provider, JudgeChoice)> {
        let choice = choice.clone().trimmed();
        choice.check_flags()?;
        let whole = choice.or(JudgeChoice::from_variables(role)?);
        Ok((Provider::new(&whole, role, Origin::User(config.user.clone()))?, whole))
    }

    pub fn new(choice: &JudgeChoice, role: JudgeRole, selected_by: Origin) -> Result<Provider> {
        let preset = Preset::named(&choice.provider)?;
        let model = choice.model.as_ref().or(preset.model.as_ref());
        if let Some(model) = model {
            preset.check_model(model)?;
        }
        let model = model.map(|model| model.trim_start_matches("@cf/cloudflare/").to_owned());
        let (url, agent, wire) = if preset.wire == Wire::Agent {
            (None, choice.harness()?, Wire::Agent)
        } else {
            let (url, wire) = endpoint(choice, preset, role, model.as_deref().unwrap_or_default())?;
            (Some(url), None, wire)
        };
        let small = model.as_ref().is_some_and(|model| model.ends_with("clef-flash"));
        let window = choice.window.unwrap_or(if small { 24_000 } else { preset.window });
        if window < MIN_WINDOW {
            return Err(Error::invalid(format!("a window of {window} tokens is too small for a judge"))
                .hint("write the number in full, such as 32000"));
        }
        // Only such a name can be saved and is masked. A wrong name is often the key itself, so it is not printed.
        if !choice.key_env.iter().all(|name| keys::is_key_name(name)) {
            return Err(Error::invalid("--key-env needs the name of a key, not the key itself")
                .hint("give a name in capitals with KEY or TOKEN in it, such as GATEWAY_API_KEY"));
        }
        let untrusted = matches!(selected_by, Origin::Project(_))
            && choice.base_url.is_some()
            && variable(&role.variable("BASE_URL")).is_none();
        // Each System One server has its own image format, or takes no images.
        let own_form = preset.is_custom() && wire == Wire::SystemOne;
        // On OpenRouter, only Jev can read an image inside a state that has named parts.
        let not_jev = preset.id == "jev" && model.as_ref().is_some_and(|model| !model.contains("jev"));
        let image_bytes = if own_form || not_jev { 0 } else { preset.image_bytes };
        let key_name = choice.key_env.iter().chain(&preset.keys).next().cloned().unwrap_or_default();
        Ok(Provider {
            preset,
            role,
            selected_by,
            model,
            url,
            agent,
            wire,
            key_name,
            key: None,
            untrusted,
            window,
            image_bytes,
        })
    }

    /// A repository can commit `.skillgate/judge`. So an address or a key's name that comes from there
    /// gets only a key from `.skillgate/keys`, and no key at all if git tracks that folder.
    fn find_key(&mut self, choice: &JudgeChoice, config: &Config, keys: &Keys) {
        let by_project = matches!(self.selected_by, Origin::Project(_));
        let find = |name: &String| {
            if self.untrusted || (by_project && !self.preset.keys.contains(name)) {
                let key = keys.in_project(name)?;
                if git::may_track(&config.root, ".skillgate") { None } else { Some(key) }
            } else {
                keys.find(name)
            }
        };
        let mut names = choice.key_env.iter().chain(&self.preset.keys);
        match names.find_map(|name| Some((name.clone(), find(name)?))) {
            Some((name, key)) => (self.key_name, self.key) = (name, Some(key)),
            None if by_project => self.key_name = self.preset.keys.first().cloned().unwrap_or_default(),
            None => {}
        }
    }

    pub fn none_selected() -> Error {
        Error::new(ErrorKind::JudgeUnavailable, "no judge is selected")
            .hint("select one with `skillgate judge provider set jev|openai|clef|custom`; without a key, select `agent` (your login for Claude Code, Codex or Copilot CLI) or `chat` (a local model), which are both uncalibrated; or add --no-judge to use only the code checks")
            .ui_hint("choose a provider on the Settings page, or run with no judge")
    }

    pub fn check_key(&self) -> Result<()> {
        let name = &self.key_name;
        let with_hints = |error: Error| Error { ui_hint: self.key_ui_hint(), ..error.hint(self.key_hint()) };
        let unavailable = |message: String| with_hints(Error::new(ErrorKind::JudgeUnavailable, message));
        match &self.key {
            Some(key) if keys::is_header_safe(&key.value) => self.preset.check_key(name, &key.value),
            Some(_) => {
                let message = format!("the key for {name} contains a space or a special character");
                Err(with_hints(Error::invalid(message)))
            }
            None if self.preset.is_custom() && self.url.as_ref().is_none_or(http::is_loopback) => Ok(()),
            None if self.untrusted => Err(unavailable(format!(
                "{} sets the judge's address to {}, but your keys are sent only to an address that you chose",
                self.selected_by,
                self.address()
            ))),
            // A server on the user's own network often needs no key. One that needs a key returns an error.
            None if self.wire == Wire::Chat => Ok(()),
            None => Err(unavailable(format!("the judge {} has no key", self.preset.id))),
        }
    }

    /// The step that would give this judge another key.
    pub fn key_hint(&self) -> String {
        let name = &self.key_name;
        if self.untrusted {
            return format!(
                "if you trust that address, select it yourself with `{} --base-url URL`",
                self.set_command()
            );
        }
        match self.key.as_ref().map(|key| &key.origin) {
            // This variable overrides a saved key, so saving one would not help.
            Some(Origin::Variable(variable)) if variable != name => format!("put a valid key in {variable}"),
            _ => format!("run `skillgate keys set {name}`, or set SKILLGATE_{name}"),
        }
    }

    /// The same step in the UI. `None` where its Settings page cannot help.
    pub fn key_ui_hint(&self) -> Option<Box<str>> {
        if self.role == JudgeRole::Second {
            return None;
        }
        if self.untrusted {
            return Some("if you trust that address, save it yourself on the Settings page".into());
        }
        match self.key.as_ref().map(|key| &key.origin) {
            // This variable overrides a saved key, so saving one would not help.
            Some(Origin::Variable(variable)) if *variable != self.key_name => None,
            _ => Some("paste a valid key under “API key” on the Settings page".into()),
        }
    }

    /// The step in the UI that corrects one of its values. `None` where a variable gives that value.
    pub fn field_ui_hint(&self, field: &str, variable_name: &str) -> Option<Box<str>> {
        let is_on_page =
            self.role == JudgeRole::First && variable(&self.role.variable(variable_name)).is_none();
        is_on_page.then(|| format!("fix “{field}” on the Settings page").into())
    }

    pub fn set_command(&self) -> String {
        format!("skillgate judge provider set {}{}", self.preset.id, self.role.flag())
    }

    /// Whether it is a text model. The confidence of such a model says little about how often it is right.
    pub fn is_uncalibrated(&self) -> bool {
        !matches!(self.wire, Wire::SystemOne | Wire::Decisions)
    }

    /// Whether this kind of server is known to cut off a long input and still answer.
    pub fn may_cut(&self) -> bool {
        let is_clef = self.model.as_ref().is_some_and(|model| model.contains("clef"));
        is_clef || self.preset.is_cloudflare() || self.wire == Wire::Chat
    }

    /// How long one request may take, with all its retries.
    pub fn deadline(&self) -> Result<Duration> {
        let Some(text) = variable(DEADLINE_VARIABLE) else {
            return Ok(Duration::from_secs(self.preset.seconds.unwrap_or(DEADLINE_SECONDS)));
        };
        let seconds = text.parse().ok().filter(|seconds| (0.1..=86_400.0).contains(seconds));
        seconds.map(Duration::from_secs_f64).ok_or_else(|| {
            Error::invalid(format!("{DEADLINE_VARIABLE} is `{text}`, not a number of seconds"))
                .hint("set it to a number such as 60")
        })
    }

    pub fn address(&self) -> String {
        let agent = || format!("the {} CLI", self.agent.map_or("signed-in agent's", Harness::name));
        self.url.as_ref().map_or_else(agent, http::shown)
    }

    pub fn origin(&self) -> String {
        self.url.as_ref().map_or_else(|| self.address(), |url| url.origin().ascii_serialization())
    }

    pub fn label(&self) -> String {
        let details: Vec<&str> =
            self.agent.map(Harness::name).into_iter().chain(self.model.as_deref()).collect();
        if details.is_empty() {
            return self.preset.id.clone();
        }
        format!("{} ({})", self.preset.id, details.join(", "))
    }
}
