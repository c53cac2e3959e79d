//! Which keys the setting `env` may pass to a pack's code.

use super::{Config, JudgeRole, Keys, Layer, Origin, Provider, SETTINGS_FILE};
use crate::error::{Error, Result};
use crate::settings::Settings;

impl Config {
    /// Refuses a judge's key, and a saved key that only the repository asks for.
    /// `settings` are all layers merged. Only `flags` and the user's own file count as the user's consent.
    pub fn check_listed(&self, keys: &Keys, flags: &Settings, settings: &Settings) -> Result<()> {
        if settings.env.is_empty() {
            return Ok(());
        }
        // `Settings` already refuses the default key names, but it does not know a name given by `--key-env`.
        let judges =
            [JudgeRole::First, JudgeRole::Second].map(|role| Provider::load(self, keys, role).ok().flatten());
        let own_file = self.user.join(SETTINGS_FILE);
        let granted = flags.clone().or(&Layer::read(&own_file)?.settings).env;
        for name in &settings.env {
            if judges.iter().flatten().any(|judge| judge.key_name == name.trim_start_matches("SKILLGATE_")) {
                let message =
                    format!("`env` lists {name}, but that is a judge's key and no agent may see it");
                return Err(Error::invalid(message)
                    .hint("if the skill needs such a key, give it a separate key under another name"));
            }
            if matches!(keys.origin(name), Some(Origin::User(_) | Origin::Project(_)))
                && !granted.contains(name)
            {
                let message =
                    format!("`env` in the pack or its {SETTINGS_FILE} asks for your saved key {name}");
                return Err(Error::invalid(message).hint(format!(
                    "if you trust the pack with it, list it under `env` in {}, or add `--env {name}` to the command",
                    own_file.display()
                )));
            }
        }
        Ok(())
    }
}
