//! Which judge is selected: by variables, by the user's own file, or by skillgate-ai's file in the project.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use reqwest::Url;
use serde::{Deserialize, Serialize};

use super::{Config, Origin, Preset, Wire, variable};
use crate::diagnostic::Source;
use crate::error::{Error, Result};
use crate::files::{self, Access};
use crate::harness::{self, Ability, Description, Harness};
use crate::{text, yaml};

fn judge_names() -> Vec<&'static str> {
    harness::judges().map(Description::name).collect()
}

/// The first judge answers every question. A second judge, if there is one, gets the questions that are asked again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JudgeRole {
    First,
    Second,
}

impl JudgeRole {
    fn file(self, config: &Config) -> PathBuf {
        config.user.join(if self == JudgeRole::First { "judge" } else { "second-judge" })
    }

    /// The full name of one of this role's variables.
    pub fn variable(self, name: &str) -> String {
        format!("SKILLGATE_{}JUDGE_{name}", if self == JudgeRole::First { "" } else { "SECOND_" })
    }

    /// The flag that makes a `skillgate judge` command apply to this judge.
    pub fn flag(self) -> &'static str {
        if self == JudgeRole::First { "" } else { " --second" }
    }

    pub fn clear(self, config: &Config) -> Result<()> {
        let file = self.file(config);
        if file.exists() { std::fs::remove_file(&file).map_err(Error::writing(&file)) } else { Ok(()) }
    }
}

/// A judge as the user chose it. Saved as JSON.
#[derive(Debug, Clone, Default, Args, Serialize, Deserialize)]
#[serde(default)]
pub struct JudgeChoice {
    /// The provider, or `auto` to clear the choice
    #[arg(value_name = "ID")]
    pub provider: String,
    /// The model [default: the provider's]
    #[arg(long)]
    pub model: Option<String>,
    /// The server's address for custom and chat, or a gateway's address for the other providers
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// The Cloudflare account, for clef
    #[arg(long, value_name = "ID")]
    pub account_id: Option<String>,
    /// The agent to use as the judge, for the provider agent [default: the first that is signed in]
    #[arg(long, value_parser = judge_names())]
    pub(super) agent: Option<String>,
    /// The request format, for custom [default: systemone]
    #[arg(long)]
    pub(super) wire: Option<Wire>,
    /// How many tokens the model can read [default: the provider's, or 32000]
    #[arg(long, value_name = "TOKENS")]
    pub(super) window: Option<u64>,
    /// The name of the key, if it is not the provider's default name
    #[arg(long, value_name = "NAME")]
    pub key_env: Vec<String>,
}

impl JudgeChoice {
    pub fn clears(&self) -> bool {
        self.provider.eq_ignore_ascii_case("auto")
    }

    /// Whether it asks for an agent as the judge, and does not say which.
    pub fn needs_agent(&self) -> bool {
        self.agent.is_none()
            && Preset::named(self.provider.trim()).is_ok_and(|preset| preset.wire == Wire::Agent)
    }

    pub fn with_agent(self, agent: Harness) -> JudgeChoice {
        JudgeChoice { agent: Some(agent.name().to_owned()), ..self }
    }

    pub(super) fn harness(&self) -> Result<Option<Harness>> {
        let Some(name) = &self.agent else { return Ok(None) };
        match Harness::from_str(name, true) {
            Ok(agent) if agent.has(Ability::Judge) => Ok(Some(agent)),
            _ => Err(Error::invalid(format!("`{name}` is not an agent that can judge"))
                .hint(format!("use {}", text::or_list(&judge_names())))),
        }
    }

    /// Whether it names no provider.
    fn is_none(&self) -> bool {
        self.clears() || ["", "null"].contains(&self.provider.as_str())
    }

    /// What the user last chose, whatever the variables say.
    pub fn saved(config: &Config, role: JudgeRole) -> Result<Option<JudgeChoice>> {
        read(&role.file(config))
    }

    /// The saved choice, if it is for this provider. An unreadable file is ignored, since it is about to be replaced.
    pub fn saved_for(config: &Config, role: JudgeRole, preset: &Preset) -> JudgeChoice {
        let is_same =
            |saved: &JudgeChoice| Preset::named(&saved.provider).is_ok_and(|its| its.id == preset.id);
        let saved = JudgeChoice::saved(config, role).ok().flatten().filter(is_same);
        JudgeChoice { provider: preset.id.clone(), ..saved.unwrap_or_default() }
    }

    /// The choice that applies, and where it comes from.
    pub(super) fn load(config: &Config, role: JudgeRole) -> Result<Option<(JudgeChoice, Origin)>> {
        let (variables, file) = (JudgeChoice::from_variables(role)?, role.file(config));
        let saved = read(&file)?;
        if !variables.is_none() {
            // A model or an account that was saved for one provider means nothing to another.
            let id = &Preset::named(&variables.provider)?.id;
            let same = saved.filter(|saved| Preset::named(&saved.provider).is_ok_and(|its| its.id == *id));
            let origin = Origin::Variable(role.variable("PROVIDER"));
            return Ok(Some((variables.or(same.unwrap_or_default()), origin)));
        }
        if let Some(saved) = saved {
            return Ok(Some((variables.or(saved), Origin::User(file))));
        }
        let file = config.state().join("judge");
        let in_project = if role == JudgeRole::First { read(&file)? } else { None };
        Ok(in_project
            .map(|choice| (variables.or(choice.converted_from_skillgate_ai()), Origin::Project(file))))
    }

    pub(super) fn from_variables(role: JudgeRole) -> Result<JudgeChoice> {
        let get = |name| variable(&role.variable(name));
        let invalid =
            |name, hint| Error::invalid(format!("{} has an invalid value", role.variable(name))).hint(hint);
        let wire = get("WIRE").map(|wire| Wire::from_str(&wire, true)).transpose();
        let window = get("WINDOW").map(|window| window.parse()).transpose();
        Ok(JudgeChoice {
            provider: get("PROVIDER").unwrap_or_default(),
            model: get("MODEL"),
            base_url: get("BASE_URL"),
            account_id: get("ACCOUNT_ID"),
            agent: get("AGENT"),
            wire: wire.map_err(|_| invalid("WIRE", "use systemone or decisions"))?,
            window: window.map_err(|_| invalid("WINDOW", "give a number of tokens"))?,
            key_env: Vec::new(),
        })
    }

    /// Fills the values that this choice does not have from `below`.
    pub(super) fn or(self, below: JudgeChoice) -> JudgeChoice {
        JudgeChoice {
            provider: if self.is_none() { below.provider } else { self.provider },
            model: self.model.or(below.model),
            base_url: self.base_url.or(below.base_url),
            account_id: self.account_id.or(below.account_id),
            agent: self.agent.or(below.agent),
            wire: self.wire.or(below.wire),
            window: self.window.or(below.window),
            key_env: [self.key_env, below.key_env].concat(),
        }
    }

    /// Trims each value, and drops blank ones. A script passes a blank value when its variable is not set.
    pub(super) fn trimmed(self) -> JudgeChoice {
        let trim = |text: String| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        JudgeChoice {
            provider: self.provider.trim().to_lowercase(),
            model: self.model.and_then(trim),
            base_url: self.base_url.and_then(trim),
            account_id: self.account_id.and_then(trim),
            key_env: self.key_env.into_iter().filter_map(trim).collect(),
            ..self
        }
    }

    /// Converts a choice saved by skillgate-ai, which used other routes on the same hosts.
    fn converted_from_skillgate_ai(mut self) -> JudgeChoice {
        let (Ok(preset), Some(base)) = (Preset::named(&self.provider), &self.base_url) else { return self };
        let base = base.trim_end_matches('/');
        if Url::parse(base).is_ok_and(|url| preset.is_own_host(&url)) {
            self.base_url = None;
        } else if preset.id == "custom"
            && self.wire.is_none()
            && !["/decisions", "/evaluate", "/systemone"].iter().any(|route| base.ends_with(route))
        {
            self.base_url = Some(format!("{base}/evaluate"));
        }
        self
    }

    /// Refuses a flag of another provider. Variables are not checked, since they may be set for another project.
    pub(super) fn check_flags(&self) -> Result<()> {
        let id = &Preset::named(&self.provider)?.id;
        for (flag, given, owner) in [
            ("--account-id", self.account_id.is_some(), "clef"),
            ("--wire", self.wire.is_some(), "custom"),
            ("--agent", self.agent.is_some(), "agent"),
        ] {
            if given && id != owner {
                return Err(Error::invalid(format!("{flag} belongs to the provider {owner}, not to {id}"))
                    .hint(format!("remove {flag}, or select {owner}")));
            }
        }
        if id == "agent" && (self.base_url.is_some() || !self.key_env.is_empty()) {
            return Err(Error::invalid("the agent judge uses the agent's own address and login")
                .hint("remove --base-url and --key-env, or select chat"));
        }
        Ok(())
    }

    pub(super) fn save(&self, config: &Config, role: JudgeRole) -> Result<Origin> {
        let file = role.file(config);
        files::write_atomic(&file, &serde_json::to_vec_pretty(self)?, Access::OwnerOnly)?;
        Ok(Origin::User(file))
    }
}

fn read(path: &Path) -> Result<Option<JudgeChoice>> {
    let Some(bytes) = files::read_optional(path)? else { return Ok(None) };
    let mut source = Source::decode(files::shown(path), &bytes);
    let choice: Option<JudgeChoice> = yaml::load(&mut source);
    if source.has_errors() {
        let error = Error::faults(&files::shown(path), source.finish());
        return Err(error
            .hint("fix the file, or replace it with `skillgate judge provider set ID`")
            .ui_hint("fix the file, or save a judge on the Settings page"));
    }
    Ok(choice.map(JudgeChoice::trimmed).filter(|choice| !choice.is_none()))
}
