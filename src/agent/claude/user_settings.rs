//! What a trial keeps of the user's variables and `settings.json`, which `--setting-sources project` drops.

use std::path::Path;

use serde_json::{Map, Value};

use crate::agent::agent_files;
use crate::config::Keys;
use crate::error::{Error, Result};
use crate::settings::{JUDGE_KEYS, fits};
use crate::workspace::{self, Environment};

pub const EFFORT: &str = "CLAUDE_CODE_EFFORT_LEVEL";

/// What is taken from the shell. Not all of `CLAUDE_*`: when Claude Code itself runs skillgate, many of
/// those describe its session.
const OWN_VARIABLES: &[&str] = &[
    "ANTHROPIC_*",
    "CLAUDE_CODE_USE_*",
    "CLAUDE_CODE_SKIP_*",
    "CLAUDE_CODE_CLIENT_*",
    "CLAUDE_CODE_DISABLE_*",
    "CLAUDE_CODE_MAX_*",
    "CLAUDE_CODE_API_KEY_HELPER_TTL_MS",
    "CLAUDE_CODE_CERT_STORE",
    "CLAUDE_CODE_PROXY_RESOLVES_HOSTS",
    "CLAUDE_CODE_EXTRA_BODY",
    "CLAUDE_CODE_SUBAGENT_MODEL",
    EFFORT,
    "CLAUDE_CODE_GIT_BASH_PATH",
    "API_TIMEOUT_MS",
    "BASH_DEFAULT_TIMEOUT_MS",
    "BASH_MAX_*",
    "MAX_THINKING_TOKENS",
    "DO_NOT_TRACK",
    "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_INTERLEAVED_THINKING",
    "DISABLE_PROMPT_CACHING*",
];

const NEVER_CARRIED: &[&str] = &[
    // A trial sets these itself.
    "HOME",
    "USERPROFILE",
    "PATH",
    "PWD",
    "TMPDIR",
    "TMPPREFIX",
    "TEMP",
    "TMP",
    "GIT_*",
    "SKILLGATE_*",
    "CLAUDE_CODE_TMPDIR",
    "CLAUDE_CODE_SHELL*",
    // These would load the user's own skills, plugins or start-up files.
    "BASH_ENV",
    "CLAUDE_ENV_FILE",
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_CODE_PLUGIN_*",
    "CLAUDE_CODE_SYNC_*",
    // These would hide the skill, the fixtures' memory files or the tools.
    "CLAUDE_CODE_SIMPLE",
    "CLAUDE_CODE_SAFE_MODE",
    "CLAUDE_CODE_DISABLE_ATTACHMENTS",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS",
    "CLAUDE_CODE_SUBPROCESS_ENV_SCRUB",
];

/// Each switch for a cloud provider, and the variables that the provider then needs.
const CLOUDS: [(&str, &[&str]); 6] = [
    ("CLAUDE_CODE_USE_BEDROCK", &["AWS_*"]),
    ("CLAUDE_CODE_USE_MANTLE", &["AWS_*"]),
    ("CLAUDE_CODE_USE_ANTHROPIC_AWS", &["AWS_*"]),
    ("CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", &["GOOGLE_*", "GCLOUD_*"]),
    ("CLAUDE_CODE_USE_VERTEX", &["GOOGLE_*", "GCLOUD_*", "CLOUD_ML_REGION", "VERTEX_*"]),
    ("CLAUDE_CODE_USE_FOUNDRY", &["AZURE_*"]),
];

pub const CREDENTIALS: [&str; 3] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];

/// This variable often holds a gateway's key.
const HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";

/// The settings that say how to reach a model.
const HELPERS: [&str; 5] =
    ["apiKeyHelper", "proxyAuthHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"];

/// The settings that say which model to use, and how.
pub const MODEL_SETTINGS: [&str; 4] = ["model", "modelOverrides", "effortLevel", "alwaysThinkingEnabled"];

pub struct UserSettings(Value);

impl UserSettings {
    pub fn read(path: &Path) -> Result<UserSettings> {
        let text = agent_files::read_text(path)?;
        if text.trim().is_empty() {
            return Ok(UserSettings(Value::Null));
        }
        let settings = serde_json::from_str(&text);
        settings
            .map(UserSettings)
            .map_err(|cause| Error::reading(path)(cause).hint("fix the JSON in that file"))
    }

    /// The settings for `--settings`.
    pub fn carried(&self) -> Map<String, Value> {
        let keys = HELPERS.into_iter().chain(MODEL_SETTINGS);
        keys.filter_map(|key| Some((key.to_owned(), self.0.get(key)?.clone()))).collect()
    }

    /// As in Claude Code, the file overrides the shell, and an empty value there unsets a variable.
    pub fn carry_variables(&self, keys: &Keys, environment: &mut Environment) {
        environment.allow_family(OWN_VARIABLES, NEVER_CARRIED);
        for name in CREDENTIALS.into_iter().chain([HEADERS]) {
            environment.allow_key(keys, name);
        }
        let (own, others): (Vec<_>, Vec<_>) = self.variables(keys).partition(|(name, _)| is_own(name));
        for (name, value) in own {
            set(environment, name, value);
        }
        // Only now is it known which providers are switched on.
        let cloud = cloud_variables(environment);
        environment.allow(&cloud);
        for (name, value) in others {
            if !fits(&cloud, name) {
                // A helper may need it, or Claude Code itself. A skill gets only what `env` lists.
                environment.keep_from_commands(name);
            }
            set(environment, name, value);
        }
    }

    /// The variables under `env` that a trial may have.
    fn variables(&self, keys: &Keys) -> impl Iterator<Item = (&str, String)> {
        let all = self.0["env"].as_object().into_iter().flatten();
        all.filter(|(name, _)| may_be_carried(name) && !is_given_to_skillgate(keys, name))
            .map(|(name, value)| (name.as_str(), as_text(value)))
    }
}

fn is_own(name: &str) -> bool {
    fits(OWN_VARIABLES, name) || CREDENTIALS.contains(&name)
}

fn may_be_carried(name: &str) -> bool {
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_withheld = fits(NEVER_CARRIED, name) || JUDGE_KEYS.contains(&name);
    is_name && (!is_withheld || fits(workspace::NETWORK, name))
}

fn is_given_to_skillgate(keys: &Keys, name: &str) -> bool {
    keys.is_for_skillgate(name) && (CREDENTIALS.contains(&name) || name == HEADERS)
}

fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

fn set(environment: &mut Environment, name: &str, value: String) {
    if value.trim().is_empty() {
        environment.remove(&[&name.to_uppercase()]);
    } else {
        environment.set(name, value);
    }
}

/// The variables of the cloud providers that are switched on. A switch set to `0` or `false` is off.
pub fn cloud_variables(environment: &Environment) -> Vec<&'static str> {
    let is_on = |value: &str| ["1", "true", "yes", "on"].contains(&&*value.trim().to_lowercase());
    let chosen = CLOUDS.iter().filter(|(switch, _)| environment.get(switch).is_some_and(is_on));
    chosen.flat_map(|(_, names)| names.iter().copied()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_that_would_change_a_trial_are_not_carried() {
        for (name, expected) in [
            ("ANTHROPIC_BASE_URL", true),
            ("MY_TOOL", true),
            ("PATH", false),
            ("GIT_DIR", false),
            ("CLAUDE_CONFIG_DIR", false),
            ("A B", false),
            ("1A", false),
            ("", false),
        ] {
            assert_eq!(may_be_carried(name), expected, "{name}");
        }
    }
}
