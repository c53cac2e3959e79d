//! What a trial keeps of the user's variables, `.env` file, `settings.json` and login.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use crate::agent::{agent_files, cli};
use crate::config::{Config, Keys};
use crate::error::Result;
use crate::harness::GEMINI;
use crate::secrets::Secrets;
use crate::settings::fits;
use crate::workspace::Environment;

const KEY: &str = GEMINI.keys[0].name;
const ACCESS_TOKEN: &str = "GOOGLE_CLOUD_ACCESS_TOKEN";
const CLOUD_LOGIN: &str = "GOOGLE_APPLICATION_CREDENTIALS";
/// This variable often holds a gateway's key, as `Name: value, Name: value`.
const HEADERS: &str = "GEMINI_CLI_CUSTOM_HEADERS";
const CREDENTIALS: [&str; 4] = [KEY, "GOOGLE_API_KEY", ACCESS_TOKEN, HEADERS];

const OWN_VARIABLES: &[&str] = &[
    "GOOGLE_GEMINI_BASE_URL",
    "GOOGLE_VERTEX_BASE_URL",
    "GOOGLE_GENAI_*",
    "GOOGLE_CLOUD_PROJECT*",
    "GOOGLE_CLOUD_QUOTA_PROJECT",
    "GOOGLE_CLOUD_LOCATION",
    CLOUD_LOGIN,
    "GEMINI_MODEL",
    "GEMINI_API_KEY_AUTH_MECHANISM",
    "GEMINI_API_HEADERS_TIMEOUT_MS",
    "GEMINI_CLI_USE_COMPUTE_ADC",
    "CODE_ASSIST_*",
];

/// The settings that say which model to use, and how.
const MODEL_SETTINGS: [&str; 3] = ["model", "modelConfigs", "billing"];

/// Its names for the ways to sign in.
const WITH_KEY: &str = "gemini-api-key";
const WITH_GOOGLE: &str = "oauth-personal";
const WITH_VERTEX: &str = "vertex-ai";
const WITH_MACHINE: &str = "compute-default-credentials";

pub struct UserSettings {
    method: String,
    model: Map<String, Value>,
    /// How many times it tries a request that fails.
    pub attempts: u64,
    /// The stored login that goes with the method.
    pub login_files: Vec<PathBuf>,
}

impl Default for UserSettings {
    fn default() -> UserSettings {
        // Its own ten attempts take nearly four minutes.
        UserSettings { method: WITH_KEY.to_owned(), model: Map::new(), attempts: 3, login_files: Vec::new() }
    }
}

impl UserSettings {
    pub fn read(
        config: &Config,
        keys: &Keys,
        environment: &mut Environment,
        secrets: &mut Secrets,
    ) -> Result<UserSettings> {
        let folder = cli::user_folder(config, &GEMINI);
        let settings = Value::Object(agent_files::read_settings(&folder.join("settings.json"))?);
        carry_variables(&folder, keys, environment)?;
        for header in environment.get(HEADERS).unwrap_or_default().split(',') {
            secrets.add(header.trim().rsplit([':', ' ']).next().unwrap_or_default());
        }

        let mut user = UserSettings::default();
        for key in MODEL_SETTINGS.into_iter().filter(|key| settings[*key].is_object()) {
            user.model.insert(key.to_owned(), settings[key].clone());
        }
        user.attempts = settings["general"]["maxAttempts"].as_u64().unwrap_or(user.attempts);
        if !keys.is_for_skillgate(KEY) {
            let selected = settings["security"]["auth"]["selectedType"].as_str();
            selected.unwrap_or_else(|| method_of_variables(environment)).clone_into(&mut user.method);
        }
        let stored = match user.method.as_str() {
            WITH_GOOGLE => Some("oauth_creds.json"),
            WITH_KEY if environment.get(KEY).is_none() => Some("gemini-credentials.json"),
            _ => None,
        };
        user.login_files.extend(stored.map(|name| folder.join(name)).filter(|file| file.is_file()));
        secrets.add_from_json(&folder.join("oauth_creds.json"));
        if user.method == WITH_VERTEX {
            find_cloud_login(config, environment);
        }
        environment.keep_from_commands(CLOUD_LOGIN);
        if let Some(file) = environment.get(CLOUD_LOGIN) {
            secrets.add_from_json(Path::new(file));
        }
        Ok(user)
    }

    /// The part of `settings.json` that is the user's.
    pub fn carried(&self) -> Value {
        let mut settings = Value::Object(self.model.clone());
        settings["security"] = json!({"auth": {"selectedType": self.method}});
        settings
    }

    pub fn has_credentials(&self, environment: &Environment) -> bool {
        match self.method.as_str() {
            WITH_KEY => environment.get(KEY).is_some(),
            WITH_GOOGLE => environment.get(ACCESS_TOKEN).is_some(),
            // The others use the credentials of the cloud, which only a request can test.
            _ => true,
        }
    }
}

/// As in Gemini CLI, the shell overrides the `.env` file, and only the first such file counts.
fn carry_variables(folder: &Path, keys: &Keys, environment: &mut Environment) -> Result<()> {
    environment.allow(OWN_VARIABLES);
    for name in CREDENTIALS {
        environment.allow_key(keys, name);
    }
    let candidates = [folder.join(".env"), folder.with_file_name(".env")];
    let Some(file) = candidates.iter().find(|file| file.is_file()) else { return Ok(()) };
    let text = agent_files::read_text(file)?;
    // Of two lines for one name, the last counts.
    for (name, value) in text.lines().rev().filter_map(assignment) {
        let is_own = fits(OWN_VARIABLES, name) || CREDENTIALS.contains(&name);
        if is_own && !value.is_empty() && environment.get(name).is_none() {
            environment.set(name, value);
        }
    }
    Ok(())
}

/// The name and the value in a line of a `.env` file.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
    let value = value.trim();
    let end = |quote: char| value.strip_prefix(quote)?.split(quote).next();
    let unquoted = end('"').or_else(|| end('\'')).or_else(|| value.split('#').next().map(str::trim))?;
    Some((name.trim(), unquoted))
}

/// What it chooses when its settings name no method. With a base URL, it would choose none and exit.
fn method_of_variables(environment: &Environment) -> &'static str {
    let is_on = |name: &str| environment.get(name) == Some("true");
    if is_on("GOOGLE_GENAI_USE_GCA") {
        WITH_GOOGLE
    } else if is_on("GOOGLE_GENAI_USE_VERTEXAI") {
        WITH_VERTEX
    } else if is_on("GEMINI_CLI_USE_COMPUTE_ADC") && environment.get(KEY).is_none() {
        WITH_MACHINE
    } else {
        WITH_KEY
    }
}

/// Google's libraries look for the login of `gcloud` in the home, and a trial has another.
fn find_cloud_login(config: &Config, environment: &mut Environment) {
    let usual = config.home.join(".config/gcloud/application_default_credentials.json");
    if environment.get(CLOUD_LOGIN).is_none() && usual.is_file() {
        environment.set(CLOUD_LOGIN, usual);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_of_an_env_file_may_have_quotes_or_a_comment() {
        for (line, parsed) in [
            ("A=b=c", Some(("A", "b=c"))),
            (" export A = b # c", Some(("A", "b"))),
            ("A=\"b # c\" # d", Some(("A", "b # c"))),
            ("A='b'", Some(("A", "b"))),
            ("A", None),
        ] {
            assert_eq!(assignment(line), parsed, "{line}");
        }
    }
}
