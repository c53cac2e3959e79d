//! The variables that a trial may see: an allow-list, so that nothing leaks by default.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

use crate::config::{Config, Keys};
use crate::pack::Variables;
use crate::secrets::{self, Secrets};
use crate::settings::fits;

/// A name that ends in `*` matches every name with that start.
const BASICS: &[&str] = &[
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "LANG",
    "LANGUAGE",
    "LC_*",
    "TZ",
    "TERM",
    "JAVA_HOME",
    "GOROOT",
    "PYTHONUSERBASE",
    // Windows programs do not start without these.
    "SYSTEMROOT",
    "SYSTEMDRIVE",
    "WINDIR",
    "COMSPEC",
    "PATHEXT",
    "USERPROFILE",
    "APPDATA",
    "LOCALAPPDATA",
    "PROGRAMFILES*",
    "PROGRAMW6432",
    "COMMONPROGRAM*",
    "PROGRAMDATA",
    "ALLUSERSPROFILE",
    "PSMODULEPATH",
    "USERNAME",
    "USERDOMAIN",
    "COMPUTERNAME",
    "OS",
    "NUMBER_OF_PROCESSORS",
    "PROCESSOR_ARCHITECTURE",
];

pub const NETWORK: &[&str] = &[
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
];

/// Version managers look under HOME unless they are told where they are, and HOME is replaced.
const TOOL_HOMES: [(&str, &str); 5] = [
    ("RUSTUP_HOME", ".rustup"),
    ("PYENV_ROOT", ".pyenv"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("VOLTA_HOME", ".volta"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Scratch,
    /// For an agent whose login lives in the user's home and cannot be carried out of it.
    Real,
}

/// Has no `Debug`, since it holds the agent's key.
#[derive(Clone)]
pub struct Environment {
    variables: BTreeMap<String, OsString>,
    pub home: Home,
    project: Option<PathBuf>,
    /// Folders of the project that were taken off PATH.
    pub off_path: Vec<PathBuf>,
    /// The names under `env`.
    listed: Vec<String>,
    /// The variables that the agent needs to reach its model, whatever they are called.
    keys: Vec<String>,
    /// Other variables that are for the agent, and not for its commands.
    agent_only: Vec<String>,
    /// The names that the agent asked for, set or not.
    allowed: Vec<String>,
}

impl Environment {
    /// The basics, proxies and certificates, and the names that the user listed.
    pub fn new(config: &Config, keys: &Keys, listed: &[String]) -> Environment {
        let mut environment = Environment {
            variables: BTreeMap::new(),
            home: Home::Scratch,
            project: super::scratch::project(config).map(Path::to_owned),
            off_path: Vec::new(),
            listed: listed.to_vec(),
            keys: Vec::new(),
            agent_only: Vec::new(),
            allowed: Vec::new(),
        };
        environment.variables.extend(matching(BASICS));
        environment.variables.extend(matching(NETWORK));
        for (name, folder) in TOOL_HOMES {
            let usual = Some(config.home.join(folder)).filter(|folder| folder.is_dir());
            if let Some(value) = env::var_os(name).or(usual.map(OsString::from)) {
                environment.set(name, value);
            }
        }
        let path = env::var_os("PATH").unwrap_or_default();
        let (inside, outside): (Vec<_>, Vec<_>) =
            env::split_paths(&path).partition(|folder| environment.is_in_project(folder));
        environment.set("PATH", env::join_paths(outside).unwrap_or_default());
        environment.off_path = if listed.iter().any(|name| name == "PATH") { Vec::new() } else { inside };
        for name in listed {
            if let Some(value) = keys.get(name) {
                environment.set(name, value);
            }
        }
        environment
    }

    /// A copy with a case's own variables added. They replace those of the same name.
    pub fn with(&self, own: &Variables) -> Environment {
        let mut environment = self.clone();
        for (name, value) in own {
            environment.listed.push(name.clone());
            if let Some(value) = value {
                environment.set(name, value);
            }
        }
        environment
    }

    /// Whether a line can start a program of this name.
    pub fn finds(&self, program: &str) -> bool {
        self.find(program).is_some()
    }

    /// The program that a line gets for this name.
    pub fn find(&self, program: &str) -> Option<PathBuf> {
        super::platform::find(program, self)
    }

    pub(super) fn on_path(&self, program: &str) -> Option<PathBuf> {
        which::which_in_global(program, self.get("PATH")).ok()?.next()
    }

    /// Whether a program is in a folder that was taken off PATH.
    pub fn took_off_path(&self, program: &str) -> bool {
        let path = env::join_paths(&self.off_path).ok();
        which::which_in_global(program, path).is_ok_and(|mut found| found.next().is_some())
    }

    /// Whether the agent reads this variable for itself.
    pub fn is_agents(&self, name: &str) -> bool {
        fits(&self.allowed, name) || self.keys.iter().chain(&self.agent_only).any(|own| own == name)
    }

    fn is_in_project(&self, path: &Path) -> bool {
        self.project.as_ref().is_some_and(|project| path.starts_with(project))
    }

    /// Passes on these of skillgate's own variables.
    pub fn allow(&mut self, names: &[&str]) {
        self.allowed.extend(names.iter().map(ToString::to_string));
        self.variables.extend(matching(names));
    }

    /// Passes on an agent's family of variables, except those that point at the project.
    pub fn allow_family(&mut self, names: &[&str], except: &[&str]) {
        self.allowed.extend(names.iter().map(ToString::to_string));
        for (name, value) in matching(names) {
            if !fits(except, &name) && !self.is_in_project(Path::new(&value)) {
                self.variables.insert(name, value);
            }
        }
    }

    /// Passes on a key from wherever the user keeps it.
    pub fn allow_key(&mut self, keys: &Keys, name: &str) {
        self.keys.push(name.to_owned());
        if let Some(key) = keys.get(name) {
            self.set(name, key);
        }
    }

    /// Keeps a variable from the agent's commands, unless every trial may have it.
    pub fn keep_from_commands(&mut self, name: &str) {
        if !is_usual(name) {
            self.agent_only.push(name.to_owned());
        }
    }

    pub fn remove(&mut self, names: &[&str]) {
        self.variables.retain(|name, _| !fits(names, name));
    }

    pub fn remove_secrets(&mut self) {
        let secret: Vec<String> =
            self.variables.keys().filter(|name| self.is_secret(name)).cloned().collect();
        self.variables.retain(|name, _| !secret.contains(name));
    }

    fn is_secret(&self, name: &String) -> bool {
        secrets::is_secret_name(name) || self.keys.contains(name)
    }

    /// Adds the values that must be masked.
    pub fn add_secrets_to(&self, secrets: &mut Secrets) {
        for (name, value) in &self.variables {
            let value = value.to_string_lossy();
            let is_agents_secret = self.agent_only.contains(name) && secrets::is_listed_secret(name, &value);
            if self.is_secret(name) || is_agents_secret || self.is_listed_secret(name, &value) {
                secrets.add(&value);
            }
            secrets.add_from_url(&value);
        }
    }

    /// Adds the credentials that are listed under `env`, even those that are ordinary words.
    pub fn add_listed_to(&self, secrets: &mut Secrets) {
        for (name, value) in &self.variables {
            let value = value.to_string_lossy();
            if self.is_listed_secret(name, &value) {
                secrets.add_given(name, &value);
            }
        }
    }

    fn is_listed_secret(&self, name: &String, value: &str) -> bool {
        self.listed.contains(name) && secrets::is_listed_secret(name, value)
    }

    /// The agent's own credentials and settings, which its shell commands must not see.
    pub fn hidden(&self) -> Vec<String> {
        let names =
            self.variables.keys().filter(|name| self.is_secret(name) || self.agent_only.contains(name));
        names.filter(|name| !self.listed.contains(name)).cloned().collect()
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.to_owned(), value.into());
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name)?.to_str()
    }

    pub fn variables(&self) -> impl Iterator<Item = (&String, &OsString)> {
        self.variables.iter()
    }

    /// Whether a variable could change what a program does, and not only where it finds its tools.
    fn affects_result(&self, name: &String) -> bool {
        // The agent's own login is renewed all the time, and any valid one gives the same trial.
        if name == "PATH" || self.keys.contains(name) {
            return false;
        }
        self.listed.contains(name) || !(is_usual(name) || self.is_secret(name))
    }
}

/// The variables that decide a result. Listed credentials are among them, so this is only for salted digests.
impl Serialize for Environment {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let named =
            self.variables().filter(|(name, _)| self.affects_result(name) || self.listed.contains(name));
        let entries = named.map(|(name, value)| {
            let value = self.affects_result(name).then(|| value.to_string_lossy());
            (name, value)
        });
        serializer.collect_map(entries)
    }
}

/// Whether every trial gets this variable.
fn is_usual(name: &str) -> bool {
    fits(BASICS, name) || fits(NETWORK, name) || TOOL_HOMES.iter().any(|(home, _)| *home == name)
}

fn matching(names: &[&str]) -> impl Iterator<Item = (String, OsString)> {
    let set = env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    set.filter(|(name, value)| !value.is_empty() && fits(names, name))
}
