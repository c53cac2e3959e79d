//! Keys, from the environment and from owner-only files of `NAME=value` lines.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Config, Origin, Preset, variable};
use crate::error::{Error, Result};
use crate::files::{self, Access};
use crate::harness::{self, AgentKey};
use crate::secrets::{self, Secrets};
use crate::settings::JUDGE_KEYS;
use crate::text;

/// The llm harness may reach any provider, so this may hold any provider's key.
pub const LLM_KEY: &str = "LLM_API_KEY";

/// Has no `Debug`, so that it cannot reach a log by accident.
#[derive(Clone)]
pub struct Key {
    pub value: String,
    pub origin: Origin,
}

#[derive(Clone)]
pub struct Keys {
    file: PathBuf,
    saved: BTreeMap<String, String>,
    /// skillgate-ai's file in the project, which is only ever read.
    project_file: PathBuf,
    project: BTreeMap<String, String>,
}

impl Keys {
    pub fn load(config: &Config) -> Result<Keys> {
        let (keys, loaded) = Keys::load_what_is_readable(config);
        loaded.map(|()| keys)
    }

    /// The keys to mask. An error in a file of keys does not uncover those that can still be read.
    pub fn secrets_of(config: &Config) -> Secrets {
        let (keys, _) = Keys::load_what_is_readable(config);
        keys.secrets()
    }

    fn load_what_is_readable(config: &Config) -> (Keys, Result<()>) {
        let (file, project_file) = (config.user.join("keys"), config.state().join("keys"));
        let (mut saved, mut project) = (BTreeMap::new(), BTreeMap::new());
        let saved_result = read_into(&file, &mut saved);
        let project_result = read_into(&project_file, &mut project);
        (Keys { file, saved, project_file, project }, saved_result.and(project_result))
    }

    pub fn get(&self, name: &str) -> Option<String> {
        self.find(name).map(|key| key.value)
    }

    /// Where the key that is used comes from.
    pub fn origin(&self, name: &str) -> Option<Origin> {
        self.find(name).map(|key| key.origin)
    }

    /// A saved key or `SKILLGATE_NAME` is meant for skillgate, so it overrides an agent's own configuration.
    pub fn is_for_skillgate(&self, name: &str) -> bool {
        match self.origin(name) {
            Some(Origin::Variable(variable)) => variable != name,
            Some(Origin::User(_) | Origin::Project(_)) => true,
            None => false,
        }
    }

    pub(super) fn find(&self, name: &str) -> Option<Key> {
        let from_variable =
            |name: String| Some(Key { value: variable(&name)?, origin: Origin::Variable(name) });
        let saved =
            || Some(Key { value: self.saved.get(name)?.clone(), origin: Origin::User(self.file.clone()) });
        from_variable(format!("SKILLGATE_{name}"))
            .or_else(saved)
            .or_else(|| self.project_key(name))
            .or_else(|| from_variable(name.to_owned()))
    }

    fn project_key(&self, name: &str) -> Option<Key> {
        Some(Key {
            value: self.project.get(name)?.clone(),
            origin: Origin::Project(self.project_file.clone()),
        })
    }

    /// A key from the project's own file. A link there is refused, because it may point to the user's keys.
    pub(super) fn in_project(&self, name: &str) -> Option<Key> {
        let key = self.project_key(name)?;
        let is_real_file = files::real(&self.project_file).is_ok_and(|real| real == self.project_file);
        is_real_file.then_some(key)
    }

    /// The keys that skillgate uses, and any others that were saved.
    pub fn names(&self) -> Vec<&str> {
        let mut names = JUDGE_KEYS.to_vec();
        names.extend(agent_keys().map(|key| key.name));
        names.push(LLM_KEY);
        for name in self.saved.keys().chain(self.project.keys()) {
            if !names.contains(&name.as_str()) {
                names.push(name);
            }
        }
        names
    }

    /// Every key that skillgate can see, even one that another key overrides.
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
            known.add_from_url(&value.to_string_lossy());
        }
        known
    }

    /// Refuses an invalid key name. The error does not repeat the name, because it may be the key itself.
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
        if is_key_name(name) {
            return Ok(());
        }
        Err(Error::invalid("that is not the name of a key").hint(format!("use one of {}", names.join(", "))))
    }

    pub fn set(&mut self, name: &str, key: &str) -> Result<()> {
        self.put(name, key)?;
        self.save()
    }

    /// Like `set`, but the file stays as it is until `save`.
    pub fn put(&mut self, name: &str, key: &str) -> Result<()> {
        // Users often paste a whole `NAME=value` line from a `.env` file.
        let key = unquoted(key.trim().strip_prefix(&format!("{name}=")).unwrap_or(key));
        if key.is_empty() || !is_header_safe(key) {
            let message = if key.is_empty() {
                "no key was given"
            } else {
                "that key contains a space or a special character"
            };
            return Err(Error::invalid(message).hint("paste only the key, without `Bearer`"));
        }
        if let Some(preset) = Preset::with_key(name) {
            preset.check_key(name, key)?;
        }
        check_agent_key(name, key)?;
        self.saved.insert(name.to_owned(), key.to_owned());
        Ok(())
    }

    /// False if no such key was saved.
    pub fn clear(&mut self, name: &str) -> Result<bool> {
        let removed = self.remove(name);
        if removed {
            self.save()?;
        }
        Ok(removed)
    }

    /// Like `clear`, but the file stays as it is until `save`.
    pub fn remove(&mut self, name: &str) -> bool {
        self.saved.remove(name).is_some()
    }

    pub fn save(&self) -> Result<()> {
        let lines: Vec<String> = self.saved.iter().map(|(name, key)| format!("{name}={key}\n")).collect();
        files::write_atomic(&self.file, lines.concat().as_bytes(), Access::OwnerOnly)
    }
}

fn agent_keys() -> impl Iterator<Item = &'static AgentKey> {
    harness::agents().flat_map(|agent| agent.keys)
}

/// Refuses to save one agent's key under the name of another key, where it could not work.
fn check_agent_key(name: &str, key: &str) -> Result<()> {
    let owner = agent_keys().find(|known| known.prefix.is_some_and(|prefix| key.starts_with(prefix)));
    let Some(AgentKey { name: owner, .. }) = owner else { return Ok(()) };
    if *owner != name && agent_keys().any(|known| known.name == name) {
        return Err(Error::invalid(format!("that looks like a key for {owner}, not for {name}"))
            .hint(format!("run `skillgate keys set {owner}`")));
    }
    Ok(())
}

/// Whether the user may save a key under this name.
pub(super) fn is_key_name(name: &str) -> bool {
    is_name(name) && secrets::is_secret_name(name)
}

fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
}

/// Whether a key can be sent in an HTTP header unchanged.
pub(super) fn is_header_safe(key: &str) -> bool {
    key.chars().all(|c| c.is_ascii_graphic())
}

fn unquoted(key: &str) -> &str {
    key.trim().trim_matches(['"', '\''])
}

/// Reads every valid line, and returns the error of the first invalid one.
fn read_into(path: &Path, keys: &mut BTreeMap<String, String>) -> Result<()> {
    let bytes = files::read_optional(path)?.unwrap_or_default();
    let text = text::decode(&bytes).ok_or_else(|| {
        Error::invalid(format!("{} is not UTF-8 text", path.display())).hint("save it as UTF-8")
    })?;
    let mut first_error = None;
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        let (name, key) = line.trim_start_matches("export ").split_once('=').unwrap_or_default();
        // No key contains a space, so what follows one can only be a comment.
        let key = unquoted(key.split_once(" #").map_or(key, |(key, _)| key));
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        if !is_name(name.trim()) || key.contains('\r') {
            // The line is not repeated, since it may be a key without its name.
            let message = format!("{}:{number}: this line is not NAME=value", path.display());
            let hint = "write one key on each line, with its name in capitals";
            first_error.get_or_insert(Error::invalid(message).hint(hint));
        } else if !key.is_empty() {
            keys.insert(name.trim().to_owned(), key.to_owned());
        }
    }
    first_error.map_or(Ok(()), Err)
}
