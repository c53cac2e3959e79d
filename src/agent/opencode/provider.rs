//! The one provider that OpenCode gets in a trial. It never sees the keys of the others.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::user_config::UserConfig;
use crate::agent::json::{items, string};
use crate::agent::outage::unavailable;
use crate::agent::self_test;
use crate::config::Keys;
use crate::error::Result;
use crate::secrets::{self, Secrets};
use crate::workspace::Environment;

/// A key for one of these means that OpenCode is ready, even before the model is known.
pub const WELL_KNOWN: [&str; 10] = [
    "opencode",
    "anthropic",
    "openai",
    "google",
    "openrouter",
    "amazon-bedrock",
    "deepseek",
    "groq",
    "mistral",
    "xai",
];

/// The providers whose variable is not `NAME_API_KEY`. A name that ends in `*` matches any ending.
const VARIABLES: [(&str, &[&str]); 9] = [
    ("google", &["GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"]),
    ("google-vertex", &["GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_*", "GOOGLE_VERTEX_*", "VERTEX_*"]),
    ("amazon-bedrock", &["AWS_ACCESS_KEY_ID", "AWS_BEARER_TOKEN_BEDROCK", "AWS_*"]),
    ("azure", &["AZURE_API_KEY", "AZURE_*"]),
    ("github-copilot", &["GITHUB_TOKEN"]),
    ("huggingface", &["HF_TOKEN"]),
    ("opencode-go", &["OPENCODE_API_KEY"]),
    ("togetherai", &["TOGETHER_API_KEY"]),
    ("vercel", &["AI_GATEWAY_API_KEY"]),
];

#[derive(Default)]
pub struct Provider {
    name: String,
    model: String,
    /// What the user's configuration says of it, keys included.
    described: Value,
    /// Takes the place of OpenCode's list of all providers, which takes it seconds to read.
    pub catalogue: Option<String>,
    /// The file of the stored login, if this provider is to use that.
    pub login: Option<PathBuf>,
}

impl Provider {
    /// A `wanted` model with no provider in its name is from the provider of the user's own model.
    pub fn choose(
        wanted: Option<&str>,
        user: &UserConfig,
        keys: &Keys,
        environment: &mut Environment,
        secrets: &mut Secrets,
    ) -> Result<Provider> {
        let own = user.model(keys, secrets)?;
        let own = own.as_deref().and_then(|model| model.split_once('/'));
        let chosen = match wanted {
            Some(wanted) => wanted.split_once('/').or(own.map(|(provider, _)| (provider, wanted))),
            None => own,
        };
        // Without a model, it would send the skill to any provider whose key it finds, or to a free one.
        let (name, model) = chosen.ok_or_else(|| {
            let hint = "set `model` in ~/.config/opencode/opencode.json (a project's opencode.json is not read), \
                        or run the check with --model PROVIDER/MODEL";
            unavailable("opencode has not been told which provider and model to use", hint)
        })?;
        let described = user.provider(name, keys, secrets)?;
        let listed = listed_in(&user.cache.join("models.json"), name);

        let mut variables = usual_variables(name);
        for source in [&described, &listed] {
            variables.extend(items(&source["env"]).iter().map(|variable| string(variable).to_owned()));
        }
        for variable in &variables {
            if secrets::is_secret_name(variable) {
                environment.allow_key(keys, variable);
            } else {
                environment.allow(&[variable.as_str()]);
            }
        }
        // In OpenCode the stored login overrides a variable, but a key for skillgate is meant to be used.
        let has_given_key = variables.iter().any(|variable| keys.is_for_skillgate(variable));
        let uses_login = !has_given_key && user.signed_in_to.iter().any(|provider| provider == name);

        let is_fully_described = described["npm"].is_string() && described["models"][model].is_object();
        let catalogue = if listed["models"][model].is_object() {
            Some(json!({name: listed}).to_string())
        } else {
            is_fully_described.then(|| "{}".to_owned())
        };
        let (name, model) = (name.to_owned(), model.to_owned());
        Ok(Provider { name, model, described, catalogue, login: uses_login.then(|| user.login.clone()) })
    }

    pub fn scripted(url: &str) -> Provider {
        let model = self_test::MODEL;
        let described = json!({
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": format!("{url}/v1")},
            "models": {model: {}},
        });
        let (name, model) = ("scripted".to_owned(), model.to_owned());
        Provider { name, model, described, catalogue: Some("{}".to_owned()), login: None }
    }

    pub fn full_model(&self) -> String {
        format!("{}/{}", self.name, self.model)
    }

    pub fn settings(&self) -> Value {
        let mut settings = json!({"model": self.full_model(), "enabled_providers": [self.name]});
        if self.described.is_object() {
            settings["provider"][&self.name] = self.described.clone();
        }
        settings
    }

    /// The part that can change a trial's result.
    /// The key is left out, because any valid key gives the same result.
    pub fn without_key(&self) -> Value {
        let mut described = self.described.clone();
        if let Some(options) = described.get_mut("options").and_then(Value::as_object_mut) {
            options.remove("apiKey");
        }
        json!([self.full_model(), described])
    }

    /// Whether OpenCode may have to install the client package for this provider.
    pub fn needs_package(&self) -> bool {
        self.described["npm"].as_str().is_some_and(|package| !package.starts_with("@ai-sdk/"))
    }
}

pub fn has_key(provider: &str, keys: &Keys) -> bool {
    let is_key = |variable: &str| secrets::is_secret_name(variable) || variable.ends_with("_CREDENTIALS");
    usual_variables(provider).iter().any(|variable| is_key(variable) && keys.get(variable).is_some())
}

fn usual_variables(provider: &str) -> Vec<String> {
    if let Some((_, variables)) = VARIABLES.iter().find(|(name, _)| *name == provider) {
        return variables.iter().map(ToString::to_string).collect();
    }
    let name = provider.to_uppercase().replace('-', "_");
    vec![format!("{name}_API_KEY"), format!("{name}_BASE_URL")]
}

/// The provider's entry in the list that OpenCode last downloaded.
/// That list has newer models than the built-in one.
fn listed_in(catalogue: &Path, provider: &str) -> Value {
    let text = fs::read_to_string(catalogue).unwrap_or_default();
    let all: HashMap<String, &RawValue> = serde_json::from_str(&text).unwrap_or_default();
    all.get(provider).and_then(|entry| serde_json::from_str(entry.get()).ok()).unwrap_or_default()
}
