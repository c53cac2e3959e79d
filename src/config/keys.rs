//! Keys, from the environment and from owner-only files of `NAME=value` lines.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Config, Preset, variable};
use crate::error::{Error, Result};
use crate::files::{self, Access};
use crate::secrets::{self, Secrets};
use crate::settings::JUDGE_KEYS;
use crate::text;

const AGENT_KEYS: [&str; 4] =
    ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "CODEX_API_KEY", "CURSOR_API_KEY"];

/// Has no `Debug`, so that a key cannot reach a log by accident.
#[derive(Clone)]
pub struct Keys {
    file: PathBuf,
    saved: BTreeMap<String, String>,
    /// From skillgate-ai's file in the project, which is only ever read.
    project: BTreeMap<String, String>,
}

impl Keys {
    pub fn load(config: &Config) -> Result<Keys> {
        let file = config.user.join("keys");
        Ok(Keys { saved: read(&file)?, project: read(&config.state().join("keys"))?, file })
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.find(name).map(|(key, _)| key)
    }

    /// Where the key in force comes from, in words.
    pub fn origin(&self, name: &str) -> Option<String> {
        self.find(name).map(|(_, origin)| origin)
    }

    fn find(&self, name: &str) -> Option<(String, String)> {
        let from_variable = |name: &str| variable(name).map(|key| (key, format!("the variable {name}")));
        from_variable(&format!("SKILLGATE_{name}"))
            .or_else(|| Some((self.saved.get(name)?.clone(), self.file.display().to_string())))
            .or_else(|| Some((self.project.get(name)?.clone(), ".skillgate/keys".to_owned())))
            .or_else(|| from_variable(name))
    }

    /// The keys that skillgate uses, and any others that were saved.
    pub fn names(&self) -> Vec<&str> {
        let mut names = [&JUDGE_KEYS[..], &AGENT_KEYS[..]].concat();
        for name in self.saved.keys().chain(self.project.keys()) {
            if !names.contains(&name.as_str()) {
                names.push(name);
            }
        }
        names
    }

    /// Every key that skillgate can see, in force or not.
    pub fn secrets(&self) -> Secrets {
        let mut known = Secrets::default();
        for (name, value) in self.saved.iter().chain(&self.project) {
            // skillgate-ai keeps a region among its keys.
            if !name.ends_with("_REGION") {
                known.add(value);
            }
        }
        for (name, value) in std::env::vars_os() {
            if secrets::is_secret_name(&name.to_string_lossy()) {
                known.add(&value.to_string_lossy());
            }
        }
        known
    }

    /// Refuses a name that is no key's, without repeating it: it may be the key itself.
    pub fn check_name(&self, name: &str) -> Result<()> {
        let names = self.names();
        if names.contains(&name) {
            return Ok(());
        }
        if let Some(meant) = text::near_miss(name.trim_start_matches("SKILLGATE_"), names.iter().copied()) {
            return Err(
                Error::invalid("that is not the name of a key").hint(format!("did you mean {meant}?"))
            );
        }
        let plain = name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        if plain && secrets::is_secret_name(name) {
            return Ok(());
        }
        Err(Error::invalid("that is not the name of a key").hint(format!("use one of {}", names.join(", "))))
    }

    pub fn set(&mut self, name: &str, key: &str) -> Result<()> {
        let key = key.trim();
        if key.is_empty() || !key.chars().all(|c| c.is_ascii_graphic()) {
            let message = if key.is_empty() {
                "no key was given"
            } else {
                "that key holds a space or a special character"
            };
            return Err(Error::invalid(message).hint("paste the key alone, without quotes or `Bearer`"));
        }
        if let Some(preset) = Preset::all().iter().find(|preset| preset.keys.iter().any(|own| own == name)) {
            preset.check_key(name, key)?;
        }
        self.saved.insert(name.to_owned(), key.to_owned());
        self.save()
    }

    /// False if no such key was saved.
    pub fn clear(&mut self, name: &str) -> Result<bool> {
        let removed = self.saved.remove(name).is_some();
        if removed {
            self.save()?;
        }
        Ok(removed)
    }

    fn save(&self) -> Result<()> {
        let lines: Vec<String> = self.saved.iter().map(|(name, key)| format!("{name}={key}\n")).collect();
        files::write_atomic(&self.file, lines.concat().as_bytes(), Access::OwnerOnly)
    }
}

fn read(path: &Path) -> Result<BTreeMap<String, String>> {
    let bytes = files::read_optional(path)?.unwrap_or_default();
    let text = text::decode(&bytes).ok_or_else(|| Error::reading(path)("it is not UTF-8 text"))?;
    let mut keys = BTreeMap::new();
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        match line.trim_start_matches("export ").split_once('=') {
            _ if line.is_empty() || line.starts_with('#') => {}
            Some((name, key)) => {
                let key = key.trim().trim_matches(['"', '\'']);
                keys.extend((!key.is_empty()).then(|| (name.trim().to_owned(), key.to_owned())));
            }
            None => {
                let message = format!("{}:{number}: this line is not NAME=value", path.display());
                return Err(Error::invalid(message).hint("correct the line, or remove it"));
            }
        }
    }
    Ok(keys)
}
