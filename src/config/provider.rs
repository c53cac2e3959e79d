//! Which judge is selected, and the slips in selecting one that can be caught without a request.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clap::{Args, ValueEnum};
use reqwest::Url;
use serde::{Deserialize, Serialize};

use super::{Config, Keys, variable};
use crate::diagnostic::Source;
use crate::error::{Error, ErrorKind, Result};
use crate::files::{self, Access};
use crate::yaml;

/// The two request formats that decision models speak.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[value(rename_all = "lower")]
pub enum Wire {
    #[default]
    SystemOne,
    Decisions,
}

/// An entry of judges/providers.yaml.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Preset {
    pub id: String,
    alias: Option<String>,
    pub name: String,
    base_url: Option<String>,
    wire: Wire,
    model: Option<String>,
    pub keys: Vec<String>,
    key_starts: Vec<String>,
    model_starts: Vec<String>,
    window: u64,
    image_bytes: u64,
}

static PRESETS: LazyLock<Vec<Preset>> = LazyLock::new(|| {
    let mut source = Source::new("providers.yaml", include_str!("../../judges/providers.yaml"));
    yaml::load(&mut source).filter(|_| source.finish().is_empty()).expect("the built-in providers are valid")
});

impl Preset {
    pub fn all() -> &'static [Preset] {
        &PRESETS
    }

    fn named(id: &str) -> Result<&'static Preset> {
        let id = id.to_lowercase();
        PRESETS.iter().find(|preset| preset.id == id || preset.alias.as_ref() == Some(&id)).ok_or_else(|| {
            Error::invalid(format!("`{id}` is not a judge provider"))
                .hint("use jev (OpenRouter), openai, clef (Cloudflare) or custom")
        })
    }

    fn is_custom(&self) -> bool {
        self.base_url.is_none()
    }

    /// The other provider whose keys or models start like `text`.
    fn rival(&self, text: &str, starts: fn(&Preset) -> &[String]) -> Option<&'static Preset> {
        let claims = |preset: &Preset| starts(preset).iter().any(|start| text.starts_with(start));
        PRESETS.iter().find(|other| !self.is_custom() && other.id != self.id && claims(other))
    }

    pub(super) fn check_key(&self, name: &str, key: &str) -> Result<()> {
        let owner = match self.rival(key, |preset| &preset.key_starts) {
            Some(other) => &other.name,
            None if key.starts_with("sk-ant-") && !self.is_custom() => "Anthropic",
            None => return Ok(()),
        };
        Err(Error::invalid(format!("the key for {name} looks like one from {owner}, not from {}", self.name))
            .hint(format!(
                "run `skillgate keys set {name}` with a key from {}, or select another judge",
                self.name
            )))
    }
}

/// A first judge is asked everything. A second one, if there is one, gets the re-asks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Seat {
    First,
    Second,
}

impl Seat {
    fn file(self, config: &Config) -> PathBuf {
        config.user.join(if self == Seat::First { "judge" } else { "second-judge" })
    }

    fn variable(self, name: &str) -> String {
        format!("SKILLGATE_{}JUDGE_{name}", if self == Seat::First { "" } else { "SECOND_" })
    }
}

/// A judge as the user chose it. Saved as JSON.
#[derive(Debug, Clone, Default, Args, Serialize, Deserialize)]
#[serde(default)]
pub struct JudgeChoice {
    /// jev (OpenRouter), openai, clef (Cloudflare) or custom; auto clears the choice
    #[arg(value_name = "ID")]
    pub provider: String,
    /// The decision model [default: the provider's]
    #[arg(long)]
    model: Option<String>,
    /// Where the provider is: needed for custom, and lets the others go through a gateway
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The Cloudflare account, for clef
    #[arg(long, value_name = "ID")]
    account_id: Option<String>,
    /// The request format, for custom [default: systemone]
    #[arg(long)]
    wire: Option<Wire>,
    /// How many tokens the model can read [default: the provider's, or 32000]
    #[arg(long, value_name = "TOKENS")]
    window: Option<u64>,
    /// The name of the key, if it is not the provider's usual one
    #[arg(long, value_name = "NAME")]
    key_env: Vec<String>,
}

impl JudgeChoice {
    /// The choice in force and where it comes from.
    pub fn load(config: &Config, seat: Seat) -> Result<Option<(JudgeChoice, String)>> {
        let in_project = config.state().join("judge");
        let saved = match read(&seat.file(config))? {
            Some(choice) => Some((choice, seat.file(config).display().to_string())),
            None if seat == Seat::First => {
                read(&in_project)?.map(|choice| (choice.translated(), files::shown(&in_project)))
            }
            None => None,
        };
        let get = |name| variable(&seat.variable(name));
        let (mut choice, origin) = match (get("PROVIDER"), saved) {
            // A model or an account that was saved for one provider means nothing to another.
            (Some(provider), saved) => {
                let id = &Preset::named(&provider)?.id;
                let same = saved
                    .filter(|(saved, _)| Preset::named(&saved.provider).is_ok_and(|preset| preset.id == *id));
                (JudgeChoice { provider, ..same.unwrap_or_default().0 }, seat.variable("PROVIDER"))
            }
            (None, Some(saved)) => saved,
            (None, None) => return Ok(None),
        };
        let unusable =
            |name| Error::invalid(format!("{} has a value that cannot be used", seat.variable(name)));
        choice.model = get("MODEL").or(choice.model);
        choice.base_url = get("BASE_URL").or(choice.base_url);
        choice.account_id = get("ACCOUNT_ID").or(choice.account_id);
        if let Some(wire) = get("WIRE") {
            choice.wire = Some(
                Wire::from_str(&wire, true)
                    .map_err(|_| unusable("WIRE").hint("use systemone or decisions"))?,
            );
        }
        if let Some(window) = get("WINDOW") {
            choice.window =
                Some(window.parse().map_err(|_| unusable("WINDOW").hint("give a number of tokens"))?);
        }
        Ok(Some((choice, origin)))
    }

    /// skillgate-ai used other routes on the same hosts.
    fn translated(mut self) -> JudgeChoice {
        match (self.provider.as_str(), &mut self.base_url) {
            ("custom", Some(base)) if !base.ends_with("/decisions") && !base.ends_with("/evaluate") => {
                *base = format!("{}/evaluate", base.trim_end_matches('/'));
            }
            ("custom", _) | (_, None) => {}
            (_, Some(base)) => {
                let host = Url::parse(base)
                    .ok()
                    .and_then(|url| url.host_str().map(str::to_owned))
                    .unwrap_or_default();
                if ["openrouter.ai", "api.openai.com", "api.cloudflare.com"].contains(&&*host) {
                    self.base_url = None;
                }
            }
        }
        self
    }

    pub fn save(&self, config: &Config, seat: Seat) -> Result<()> {
        let preset = Preset::named(&self.provider)?;
        for (flag, given, owner) in
            [("--account-id", self.account_id.is_some(), "clef"), ("--wire", self.wire.is_some(), "custom")]
        {
            if given && preset.id != owner {
                return Err(Error::invalid(format!(
                    "{flag} belongs to the provider {owner}, not to {}",
                    preset.id
                ))
                .hint(format!("leave it out, or select {owner}")));
            }
        }
        let choice = JudgeChoice { provider: preset.id.clone(), ..self.clone() };
        files::write_atomic(&seat.file(config), &serde_json::to_vec_pretty(&choice)?, Access::OwnerOnly)
    }

    pub fn clear(config: &Config, seat: Seat) -> Result<()> {
        let file = seat.file(config);
        if file.exists() { std::fs::remove_file(&file).map_err(Error::writing(&file)) } else { Ok(()) }
    }

    /// Checks everything but the key, which may be set later.
    pub fn resolve(&self, keys: &Keys) -> Result<Provider> {
        let preset = Preset::named(&self.provider)?;
        let model = self.model.clone().or(preset.model.clone());
        if let Some((model, other)) = model
            .as_ref()
            .and_then(|model| Some((model, preset.rival(model, |preset| &preset.model_starts)?)))
        {
            return Err(Error::invalid(format!(
                "`{model}` is a model of {}, not of {}",
                other.name, preset.name
            ))
            .hint(format!("select the provider {}, or leave the model out", other.id)));
        }
        let model = model.map(|model| model.trim_start_matches("@cf/cloudflare/").to_owned());
        let (url, wire) = self.endpoint(preset, model.as_deref().unwrap_or_default())?;
        let mut names = self.key_env.iter().chain(&preset.keys);
        let first = names.clone().next().cloned().unwrap_or_default();
        let key_name = names.find(|name| keys.get(name).is_some()).cloned().unwrap_or(first);
        let small = model.as_ref().is_some_and(|model| model.ends_with("clef-flash"));
        let window = self.window.unwrap_or(if small { 24_000 } else { preset.window });
        let image_bytes =
            if preset.is_custom() && wire == Wire::Decisions { 8_000_000 } else { preset.image_bytes };
        Ok(Provider { preset, model, url, wire, key: keys.get(&key_name), key_name, window, image_bytes })
    }

    fn endpoint(&self, preset: &Preset, model: &str) -> Result<(Url, Wire)> {
        let base = self.base_url.as_ref().or(preset.base_url.as_ref()).ok_or_else(|| {
            Error::invalid("the custom judge has no address")
                .hint("pass --base-url, or set SKILLGATE_JUDGE_BASE_URL")
        })?;
        let mut url = Url::parse(base)
            .ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()))
            .ok_or_else(|| {
                Error::invalid("the judge's base URL is not a web address")
                    .hint("write it like http://127.0.0.1:11434/v1")
            })?;
        let path = url.path().trim_end_matches('/').to_owned();
        let wire = self.wire.filter(|_| preset.is_custom()).unwrap_or(preset.wire);
        let (route, wire) = match path.rsplit('/').next().unwrap_or_default() {
            "completions" | "responses" | "messages" | "chat" => {
                return Err(Error::invalid(
                    "the judge's base URL is a chat endpoint, and a judge must be a decision model",
                )
                .hint("give the base of a server that answers /systemone or /decisions"));
            }
            _ if preset.id == "clef" => {
                (format!("/accounts/{}/ai/run/@cf/cloudflare/{model}", self.account()?), wire)
            }
            "systemone" => (String::new(), Wire::SystemOne),
            "decisions" | "evaluate" if preset.id != "jev" => (String::new(), Wire::Decisions),
            "decisions" => (String::new(), wire),
            _ if wire == Wire::Decisions => ("/decisions".to_owned(), wire),
            _ => ("/systemone".to_owned(), wire),
        };
        url.set_path(&format!("{path}{route}"));
        Ok((url, wire))
    }

    /// A wrong value is not repeated, since it is often the token.
    fn account(&self) -> Result<&str> {
        let hint = "pass --account-id, or set SKILLGATE_JUDGE_ACCOUNT_ID, with the 32 hex digits from Cloudflare's dashboard";
        match &self.account_id {
            Some(id) if id.len() == 32 && id.chars().all(|c| c.is_ascii_hexdigit()) => Ok(id),
            Some(_) => Err(Error::invalid("that is not a Cloudflare account id").hint(hint)),
            None => Err(Error::invalid("Cloudflare needs an account id").hint(hint)),
        }
    }
}

fn read(path: &Path) -> Result<Option<JudgeChoice>> {
    let Some(bytes) = files::read_optional(path)? else { return Ok(None) };
    let mut source = Source::decode(files::shown(path), &bytes);
    let choice: Option<JudgeChoice> = yaml::load(&mut source);
    if source.has_errors() {
        let error = Error::faults(&files::shown(path), source.finish());
        return Err(error.hint("correct the file, or replace it with `skillgate judge provider set ID`"));
    }
    Ok(choice.filter(|choice| !["", "auto", "null"].contains(&choice.provider.as_str())))
}

/// A judge with all that is needed to call it. Has no `Debug`, since it holds the key.
#[derive(Clone)]
pub struct Provider {
    pub preset: &'static Preset,
    pub model: Option<String>,
    pub url: Url,
    pub wire: Wire,
    pub key_name: String,
    pub key: Option<String>,
    pub window: u64,
    pub image_bytes: u64,
}

impl Provider {
    /// The judge in a seat, ready to be called.
    pub fn selected(config: &Config, keys: &Keys, seat: Seat) -> Result<Option<Provider>> {
        let Some((choice, _)) = JudgeChoice::load(config, seat)? else { return Ok(None) };
        let provider = choice.resolve(keys)?;
        provider.check_key()?;
        Ok(Some(provider))
    }

    pub fn none_selected() -> Error {
        Error::new(ErrorKind::JudgeUnavailable, "no judge is selected")
            .hint("select one with `skillgate judge provider set jev|openai|clef|custom`, or check by code alone with --no-judge")
    }

    pub fn check_key(&self) -> Result<()> {
        let name = &self.key_name;
        let hint = format!("run `skillgate keys set {name}`, or set SKILLGATE_{name}");
        match &self.key {
            Some(key) if key.chars().all(|c| c.is_ascii_graphic()) => self.preset.check_key(name, key),
            Some(_) => {
                Err(Error::invalid(format!("the key for {name} holds a space or a special character"))
                    .hint(hint))
            }
            None if self.preset.is_custom() && self.is_loopback() => Ok(()),
            None => Err(Error::new(
                ErrorKind::JudgeUnavailable,
                format!("the judge {} has no key", self.preset.id),
            )
            .hint(hint)),
        }
    }

    pub fn is_loopback(&self) -> bool {
        let host = self.url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        host == "localhost" || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback())
    }

    /// Its address without any password or query, which may be secret.
    pub fn address(&self) -> String {
        format!("{}{}", self.url.origin().ascii_serialization(), self.url.path())
    }

    pub fn label(&self) -> String {
        match &self.model {
            Some(model) => format!("{} ({model})", self.preset.id),
            None => self.preset.id.clone(),
        }
    }
}
