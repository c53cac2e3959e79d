//! Makes Codex load a staged plugin. It has no flag for that, so the plugin goes where it would install one.

use std::path::{Path, PathBuf};

use toml::Table;

use super::is_in_mention;
use crate::agent::TrialInput;
use crate::pack::Plugin;

/// This is the name of both the marketplace and the version.
const LOCAL: &str = "local";

pub fn folder(plugin: &Plugin, codex_home: &Path) -> PathBuf {
    codex_home.join("plugins/cache").join(LOCAL).join(&plugin.name).join(LOCAL)
}

/// What config.toml needs.
pub fn settings(plugin: &Plugin) -> Table {
    let mut servers = Table::new();
    for (name, _) in plugin.servers.iter().flatten() {
        // Nobody is there to approve a call.
        servers.insert(name.clone(), toml::toml! { default_tools_approval_mode = "approve" }.into());
    }
    let mut entry = toml::toml! { enabled = true };
    entry.insert("mcp_servers".to_owned(), servers.into());
    let mut settings = toml::toml! {
        [features]
        plugins = true
        remote_plugin = false
    };
    let id = format!("{}@{LOCAL}", plugin.name);
    settings.insert("plugins".to_owned(), Table::from_iter([(id, entry.into())]).into());
    settings
}

/// Without this flag it skips a hook that no person has reviewed.
pub fn arguments(plugin: &Plugin) -> Option<&'static str> {
    plugin.runs_hooks.then_some("--dangerously-bypass-hook-trust")
}

/// Codex knows a plugin's skill only as `$PLUGIN:NAME`. A prompt with `$NAME` must mean the same whether or
/// not the skill is staged in its plugin.
pub fn with_full_names(prompt: &str, trial: &TrialInput) -> String {
    let Some(plugin) = trial.plugin else { return prompt.to_owned() };
    let mut parts = prompt.split('$');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        text.push('$');
        let name = part.split(|c| !is_in_mention(c)).next().unwrap_or_default();
        if trial.skill.into_iter().chain(trial.skills_in_plugin()).any(|skill| skill.name == name) {
            text.push_str(&plugin.name);
            text.push(':');
        }
        text.push_str(part);
    }
    text
}
