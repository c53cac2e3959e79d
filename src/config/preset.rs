//! The judge providers that skillgate knows, and how to tell what belongs to another one.

use std::sync::LazyLock;

use clap::ValueEnum;
use reqwest::Url;
use serde::{Deserialize, Serialize};

use crate::diagnostic::Source;
use crate::error::{Error, Result};
use crate::yaml;

/// A judge's request format. Decision models use the first two. The others belong to the providers of that name.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[value(rename_all = "lower")]
pub enum Wire {
    #[default]
    SystemOne,
    Decisions,
    #[value(skip)]
    Chat,
    #[value(skip)]
    Agent,
}

/// An entry of judges/providers.yaml.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Preset {
    pub id: String,
    alias: Option<String>,
    pub name: String,
    pub base_url: Option<String>,
    pub wire: Wire,
    pub model: Option<String>,
    pub keys: Vec<String>,
    key_starts: Vec<String>,
    model_starts: Vec<String>,
    pub(super) window: u64,
    pub(super) image_bytes: u64,
    pub(super) seconds: Option<u64>,
}

static PRESETS: LazyLock<Vec<Preset>> = LazyLock::new(|| {
    let mut source = Source::new("providers.yaml", include_str!("../../judges/providers.yaml"));
    let presets = yaml::load(&mut source);
    assert!(source.finish().is_empty(), "judges/providers.yaml has errors");
    presets.expect("the built-in providers are valid")
});

impl Preset {
    pub fn all() -> &'static [Preset] {
        &PRESETS
    }

    pub fn named(id: &str) -> Result<&'static Preset> {
        let id = id.to_lowercase();
        PRESETS.iter().find(|preset| preset.id == id || preset.alias.as_ref() == Some(&id)).ok_or_else(|| {
            Error::invalid(format!("`{id}` is not a judge provider"))
                .hint("use jev (OpenRouter), openai, clef (Cloudflare), custom, chat or agent")
        })
    }

    pub(super) fn with_key(name: &str) -> Option<&'static Preset> {
        PRESETS.iter().find(|preset| preset.keys.iter().any(|own| own == name))
    }

    /// Whether it has no address of its own, and so may be any server with any model.
    pub fn is_custom(&self) -> bool {
        self.base_url.is_none()
    }

    pub fn is_cloudflare(&self) -> bool {
        self.id == "clef"
    }

    /// Whether `text` has the form of a Cloudflare account id.
    pub fn is_account_id(text: &str) -> bool {
        text.len() == 32 && text.chars().all(|c| c.is_ascii_hexdigit())
    }

    /// Whether `url` is on this provider's own host.
    pub(super) fn is_own_host(&self, url: &Url) -> bool {
        let own = self.base_url.as_ref().and_then(|base| Url::parse(base).ok());
        own.is_some_and(|own| own.host() == url.host())
    }

    /// Finds another provider that `matches`. A custom judge may use any key, model or host, so it has no conflicts.
    fn conflicting_provider(&self, matches: impl Fn(&Preset) -> bool) -> Option<&'static Preset> {
        PRESETS.iter().find(|other| !self.is_custom() && other.id != self.id && matches(other))
    }

    pub(super) fn check_key(&self, name: &str, key: &str) -> Result<()> {
        let owner = match self.conflicting_provider(|other| starts_with_any(key, &other.key_starts)) {
            Some(other) => &other.name,
            None if key.starts_with("sk-ant-") && !self.is_custom() => "Anthropic",
            None => return Ok(()),
        };
        let own = &self.name;
        Err(Error::invalid(format!("the key for {name} looks like one from {owner}, not from {own}"))
            .hint(format!("run `skillgate keys set {name}` with a key from {own}, or select another judge"))
            .ui_hint(format!(
                "paste a key from {own} on the Settings page, or choose another provider there"
            )))
    }

    pub(super) fn check_model(&self, model: &str) -> Result<()> {
        let Some(other) = self.conflicting_provider(|other| starts_with_any(model, &other.model_starts))
        else {
            return Ok(());
        };
        Err(Error::invalid(format!("`{model}` is a model of {}, not of {}", other.name, self.name))
            .hint(format!("select the provider {}, or do not give a model", other.id)))
    }

    pub(super) fn check_host(&self, url: &Url) -> Result<()> {
        let Some(other) = self.conflicting_provider(|other| other.is_own_host(url)) else { return Ok(()) };
        Err(Error::invalid(format!("that base URL belongs to {}, not to {}", other.name, self.name))
            .hint(format!("select the provider {}, or do not give a base URL", other.id))
            .ui_hint(format!("choose {} on the Settings page, or leave “Address” empty", other.name)))
    }
}

fn starts_with_any(text: &str, starts: &[String]) -> bool {
    starts.iter().any(|start| text.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_providers_key_is_kept_from_agents() {
        let keys: Vec<&String> = PRESETS.iter().flat_map(|preset| &preset.keys).collect();
        assert_eq!(keys, crate::settings::JUDGE_KEYS);
    }
}
