//! The parts of the user's config.toml that depend on the real home, which a trial does not have.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::agent::outage::unavailable;
use crate::config::Config;
use crate::error::Result;

const CATALOGUE: &str = "model_catalog_json";

/// Makes the path of the models' catalogue absolute. `folder` holds config.toml.
pub fn resolve_catalogue(settings: &mut Table, config: &Config, folder: &Path) -> Result<()> {
    let Some(Value::String(written)) = settings.get_mut(CATALOGUE) else { return Ok(()) };
    let path = resolve(written, config, folder);
    if !path.is_file() {
        let (file, path) = (folder.join("config.toml"), path.display());
        let message = format!("`{CATALOGUE}` in {} names {path}, which is not a file", file.display());
        return Err(unavailable(message, "fix that path, or remove the setting"));
    }
    *written = path.to_string_lossy().into_owned();
    Ok(())
}

/// Makes the command that prints a provider's token run as it does for the user: in the real home, where its
/// own login is, and not in the workspace, where a fixture could replace it.
pub fn resolve_auth_command(provider: &mut Table, config: &Config, folder: &Path) {
    let Some(Value::Table(auth)) = provider.get_mut("auth") else { return };
    let working_folder = match auth.get("cwd").and_then(Value::as_str) {
        Some(written) => resolve(written, config, folder),
        None => config.root.clone(),
    };
    auth.insert("cwd".to_owned(), working_folder.to_string_lossy().as_ref().into());
    // Codex has no setting for the command's variables, and Windows has no `env`.
    if cfg!(windows) {
        return;
    }
    let Some(command) = auth.get("command").cloned() else { return };
    let mut arguments: Vec<Value> = vec![
        format!("HOME={}", config.home.display()).into(),
        format!("CODEX_HOME={}", resolve(".", config, folder).display()).into(),
        command,
    ];
    arguments.extend(auth.get("args").and_then(Value::as_array).cloned().unwrap_or_default());
    auth.insert("command".to_owned(), "env".into());
    auth.insert("args".to_owned(), arguments.into());
}

/// As Codex does: `~` is the home, and a relative path starts at the folder of config.toml.
fn resolve(written: &str, config: &Config, folder: &Path) -> PathBuf {
    let path = match Path::new(written).strip_prefix("~") {
        Ok(rest) => config.home.join(rest),
        Err(_) => folder.join(written),
    };
    std::path::absolute(&path).unwrap_or(path)
}
