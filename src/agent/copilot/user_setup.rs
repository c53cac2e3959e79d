//! How the user's own Copilot reaches a model: its variables, its settings and its stored login.

use std::path::PathBuf;

use serde_json::{Map, Value};

use crate::agent::{agent_files, cli};
use crate::config::{self, Config, Keys};
use crate::error::Result;
use crate::files;
use crate::harness::COPILOT;
use crate::secrets::Secrets;
use crate::workspace::{Environment, Home};

pub const PROVIDER_URL: &str = "COPILOT_PROVIDER_BASE_URL";
const TOKEN: &str = COPILOT.keys[0].name;
const KEY_COMMAND: &str = "COPILOT_PROVIDER_API_KEY_COMMAND";
const HEADERS: &str = "COPILOT_PROVIDER_HEADERS";

/// It also takes its token from these, which skills use for `gh`.
const GITHUB_TOKENS: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];

/// The variables that a trial keeps.
/// Other `COPILOT_*` variables add the user's skills and instructions, or name a running session.
const OWN_VARIABLES: &[&str] = &[
    "COPILOT_PROVIDER_*",
    "COPILOT_MODEL",
    "COPILOT_AUTO_TIER",
    "COPILOT_OFFLINE",
    "COPILOT_API_URL",
    "COPILOT_DEBUG_GITHUB_API_URL",
    "COPILOT_PROXY_KERBEROS_SPN",
];

/// The settings that say which model to use and how to reach it.
const CARRIED: [&str; 7] = [
    "model",
    "effortLevel",
    "contextTier",
    "autoTier",
    "subagents",
    "proxyUrl",
    "proxyKerberosServicePrincipal",
];

/// The keys of config.json that hold a token, where there is no keyring for it.
const STORED_TOKENS: [&str; 2] = ["authTokens", "copilotTokens"];
const ACCOUNTS: [&str; 2] = ["lastLoggedInUser", "loggedInUsers"];

#[derive(Clone, Default)]
pub struct UserSetup {
    pub settings: Map<String, Value>,
    /// The part of config.json that a sign-in wrote. Empty if there was none, or if a key overrides it.
    pub login: Map<String, Value>,
    /// The user's providers.json.
    pub providers: Option<PathBuf>,
    pub providers_digest: Option<String>,
    /// Where the program unpacks itself.
    pub cache: PathBuf,
}

impl UserSetup {
    pub fn read(
        config: &Config,
        keys: &Keys,
        environment: &mut Environment,
        secrets: &mut Secrets,
    ) -> Result<UserSetup> {
        let folder = cli::user_folder(config, &COPILOT);
        let state = agent_files::read_settings(&folder.join("config.json"))?;
        // Older versions kept the settings in config.json.
        let mut settings = state.clone();
        settings.extend(agent_files::read_settings(&folder.join("settings.json"))?);
        settings.retain(|key, _| CARRIED.contains(&key.as_str()));
        let mut setup = UserSetup { settings, cache: cache(config), ..UserSetup::default() };

        let named = config::variable("COPILOT_PROVIDERS_CONFIG").map(PathBuf::from);
        let file = named.unwrap_or_else(|| folder.join("providers.json"));
        let providers = Value::Object(agent_files::read_settings(&file)?);
        if providers != Value::Object(Map::new()) {
            setup.providers_digest = Some(files::digest_of(&providers)?);
            setup.providers = std::path::absolute(file).ok();
            secrets.add_from_value(providers);
        }

        carry_variables(keys, environment, secrets);
        let has_login = state.get(ACCOUNTS[0]).is_some_and(Value::is_object);
        if has_login && environment.get(TOKEN).is_none() && environment.get(PROVIDER_URL).is_none() {
            setup.login = state;
            setup.login.retain(|key, _| ACCOUNTS.iter().chain(&STORED_TOKENS).any(|kept| key == kept));
            setup.allow_access_to_login(environment, secrets);
        }
        setup.pin_host(environment);
        Ok(setup)
    }

    pub fn has_key_or_provider(&self, environment: &Environment) -> bool {
        let has_provider = environment.get(PROVIDER_URL).is_some() || self.providers.is_some();
        has_provider || environment.get(TOKEN).is_some()
    }

    fn allow_access_to_login(&self, environment: &mut Environment, secrets: &mut Secrets) {
        // A case's own value would override the login.
        environment.allow_family(&GITHUB_TOKENS, &GITHUB_TOKENS);
        let stored = STORED_TOKENS.iter().filter_map(|key| self.login.get(*key)?.as_object());
        let entries: Vec<&Value> = stored.flat_map(Map::values).collect();
        for token in entries.iter().filter_map(|entry| entry["token"].as_str().or(entry.as_str())) {
            secrets.add(token);
        }
        if entries.is_empty() {
            // The keyring is reached over D-Bus on Linux, and through the home on macOS.
            environment.allow(&["DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"]);
            if cfg!(target_os = "macos") {
                environment.home = Home::Real;
            }
        }
    }

    /// A case may set `GH_HOST` for `gh`. Copilot would then send the user's token to that host.
    fn pin_host(&self, environment: &mut Environment) {
        let of_login = self.login.get(ACCOUNTS[0]).and_then(|account| account["host"].as_str());
        let named = config::variable("COPILOT_GH_HOST").or_else(|| config::variable("GH_HOST"));
        let host = named.as_deref().or(of_login).unwrap_or("github.com");
        environment.set("COPILOT_GH_HOST", host.trim_start_matches("https://"));
    }
}

fn carry_variables(keys: &Keys, environment: &mut Environment, secrets: &mut Secrets) {
    environment.allow_family(OWN_VARIABLES, &[]);
    for name in COPILOT.key_names() {
        environment.allow_key(keys, name);
    }
    if environment.get(TOKEN).is_none() && environment.get(PROVIDER_URL).is_none() {
        // The token moves to Copilot's own variable, so that a case can set the other two.
        // Copilot refuses classic tokens.
        let mut tokens = GITHUB_TOKENS.into_iter().filter_map(config::variable);
        if let Some(token) = tokens.find(|token| !token.starts_with("ghp_")) {
            environment.set(TOKEN, token);
        }
    }
    let headers = environment.get(HEADERS).unwrap_or_default().replace("\\n", "\n");
    for (_, value) in headers.lines().filter_map(|line| line.split_once(':')) {
        if value.trim().len() >= 20 {
            secrets.add(value.trim());
        }
    }
    environment.keep_from_commands(HEADERS);
    // Such a command is often a cloud's own, whose login is in the home.
    if environment.get(KEY_COMMAND).is_some() {
        environment.home = Home::Real;
    }
}

/// The folder that the user's own Copilot uses, so that no second copy is unpacked.
fn cache(config: &Config) -> PathBuf {
    let folder = |name: &str| config::variable(name).and_then(|path| std::path::absolute(path).ok());
    let caches = match std::env::consts::OS {
        "macos" => Some(config.home.join("Library/Caches")),
        "windows" => folder("LOCALAPPDATA"),
        _ => folder("XDG_CACHE_HOME"),
    };
    let usual = caches.unwrap_or_else(|| config.home.join(".cache")).join("copilot");
    folder("COPILOT_PKG_CACHE_HOME").or_else(|| folder("COPILOT_CACHE_HOME")).unwrap_or(usual)
}
