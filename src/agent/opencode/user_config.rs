//! Reads the user's own configuration of OpenCode. A project's `opencode.json` is not read.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::provider;
use crate::agent::json::string;
use crate::agent::outage::unavailable;
use crate::agent::{agent_files, cli};
use crate::config::{self, Config, Keys};
use crate::error::Result;
use crate::harness::OPENCODE;
use crate::secrets::{self, Secrets};
use crate::{files, text};

const FILES: [&str; 2] = ["opencode.json", "opencode.jsonc"];
const INLINE: &str = "OPENCODE_CONFIG_CONTENT";

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{(env|file):([^}]+)\}").expect("the pattern is valid"));

#[derive(Default)]
pub struct UserConfig {
    /// Each configuration, with the folder that its paths start from. A later one overrides an earlier one.
    layers: Vec<(PathBuf, Value)>,
    /// The model that the user last chose in OpenCode.
    recent_model: Option<String>,
    home: PathBuf,
    pub cache: PathBuf,
    pub login: PathBuf,
    /// The providers that the stored login is for.
    pub signed_in_to: Vec<String>,
    /// The user has described a provider, or has the key of one.
    pub has_provider: bool,
}

impl UserConfig {
    pub fn read(config: &Config, keys: &Keys, secrets: &mut Secrets) -> Result<UserConfig> {
        let folder = |variable: &str, usual: &str| {
            config::variable(variable).map_or_else(|| config.home.join(usual), PathBuf::from).join("opencode")
        };
        let mut user = UserConfig {
            layers: layers(config)?,
            home: config.home.clone(),
            cache: folder("XDG_CACHE_HOME", ".cache"),
            login: folder("XDG_DATA_HOME", ".local/share").join("auth.json"),
            ..UserConfig::default()
        };
        // OpenCode also ignores these two files if it cannot read them.
        let state = read(&folder("XDG_STATE_HOME", ".local/state").join("model.json")).unwrap_or_default();
        let recent = &state["recent"][0];
        user.recent_model =
            recent["modelID"].as_str().map(|model| format!("{}/{model}", string(&recent["providerID"])));
        let logins = read(&user.login).unwrap_or_default();
        for (name, login) in logins.as_object().into_iter().flatten() {
            user.signed_in_to.push(name.clone());
            for field in ["key", "token", "access", "refresh"] {
                secrets.add(string(&login[field]));
            }
        }
        let is_described = user.layers.iter().any(|(_, layer)| layer["provider"].is_object());
        let own = user.model(keys, secrets).ok().flatten();
        let named = [config::variable("OPENCODE_MODEL"), own];
        let mut providers = named.iter().flatten().filter_map(|model| model.split('/').next());
        user.has_provider = is_described
            || providers.any(|name| provider::has_key(name, keys))
            || provider::WELL_KNOWN.iter().any(|name| provider::has_key(name, keys));
        Ok(user)
    }

    /// `PROVIDER/MODEL`
    pub fn model(&self, keys: &Keys, secrets: &mut Secrets) -> Result<Option<String>> {
        let named = self.merged(|layer| &layer["model"], keys, secrets)?;
        Ok(named.as_str().filter(|model| !model.is_empty()).map(str::to_owned).or(self.recent_model.clone()))
    }

    /// What the user wrote about one provider, with its placeholders filled in. Null if there is nothing.
    pub fn provider(&self, name: &str, keys: &Keys, secrets: &mut Secrets) -> Result<Value> {
        self.merged(|layer| &layer["provider"][name], keys, secrets)
    }

    fn merged(&self, part: impl Fn(&Value) -> &Value, keys: &Keys, secrets: &mut Secrets) -> Result<Value> {
        let mut merged = Value::Null;
        for (folder, layer) in &self.layers {
            let mut value = part(layer).clone();
            self.fill_in("", &mut value, folder, keys, secrets)?;
            merge(&mut merged, value);
        }
        Ok(merged)
    }

    /// A trial has neither the user's variables nor their home, so OpenCode could not do this itself.
    fn fill_in(
        &self,
        key: &str,
        value: &mut Value,
        folder: &Path,
        keys: &Keys,
        secrets: &mut Secrets,
    ) -> Result<()> {
        if let Value::Object(fields) = value {
            return fields
                .iter_mut()
                .try_for_each(|(key, field)| self.fill_in(key, field, folder, keys, secrets));
        }
        let Value::String(written) = value else { return Ok(()) };
        let mut filled = written.clone();
        for found in PLACEHOLDER.captures_iter(written) {
            let (kind, name) = (&found[1], &found[2]);
            let part =
                if kind == "env" { keys.get(name).unwrap_or_default() } else { self.file(name, folder)? };
            if part.is_empty() && key == "apiKey" && kind == "env" && self.signed_in_to.is_empty() {
                let message =
                    format!("the provider in OpenCode's configuration needs {name}, which is not set");
                return Err(unavailable(message, format!("set {name}")));
            }
            filled = filled.replace(&found[0], &part);
        }
        if secrets::is_listed_secret(&key.replace('-', "_"), &filled) {
            // A header has a word such as "Bearer" before its key.
            secrets.add(filled.rsplit(' ').next().unwrap_or_default());
        }
        secrets.add_from_url(&filled);
        *written = filled;
        Ok(())
    }

    fn file(&self, written: &str, folder: &Path) -> Result<String> {
        let path =
            written.strip_prefix("~/").map_or_else(|| folder.join(written), |rest| self.home.join(rest));
        let content = files::read_optional(&path)?.and_then(|bytes| text::decode(&bytes));
        let missing = || {
            let message = format!("OpenCode's configuration names {}, which cannot be read", path.display());
            unavailable(message, "create that file, or fix its name in the configuration")
        };
        Ok(content.ok_or_else(missing)?.trim().to_owned())
    }
}

fn layers(config: &Config) -> Result<Vec<(PathBuf, Value)>> {
    let own = cli::user_folder(config, &OPENCODE);
    let mut paths = vec![own.join("config.json")];
    paths.extend(FILES.map(|name| own.join(name)));
    paths.extend(config::variable("OPENCODE_CONFIG").map(PathBuf::from));
    let added = config::variable("OPENCODE_CONFIG_DIR").map(PathBuf::from);
    for folder in [config.home.join(".opencode")].into_iter().chain(added) {
        paths.extend(FILES.map(|name| folder.join(name)));
    }
    let mut layers = Vec::new();
    for path in paths {
        layers.push((path.parent().unwrap_or(&own).to_owned(), read(&path)?));
    }
    if let Some(text) = config::variable(INLINE) {
        layers.push((config.root.clone(), agent_files::parse_settings(&text, INLINE)?.into()));
    }
    Ok(layers)
}

fn read(path: &Path) -> Result<Value> {
    agent_files::read_settings(path).map(Value::Object)
}

fn merge(merged: &mut Value, later: Value) {
    match (merged, later) {
        (_, Value::Null) => {}
        (Value::Object(merged), Value::Object(later)) => {
            for (key, value) in later {
                merge(merged.entry(key).or_insert(Value::Null), value);
            }
        }
        (merged, later) => *merged = later,
    }
}
