//! Codex. To hide the user's skills from it, a trial needs both a scratch HOME and a scratch CODEX_HOME.
//!
//! Of the stored logins, only `auth.json` reaches a trial. A login in the system keyring does not.

mod judging;
mod log;
mod mocks;
mod omitted_commands;
mod patches;
mod plugin;
mod policy;
mod rejected_calls;
mod services;
mod stream;
mod subagents;
mod user_paths;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tokio::process::Command;
use toml::Table;

use super::answering::Judging;
use super::cli::{self, Cli, Pending};
use super::outage::{self, unavailable};
use super::sandbox::SandboxProbe;
use super::self_test::Redirect;
use super::{Adapter, Agent, NextTurn, Outage, Trace, TrialInput, agent_files};
use crate::config::{Config, Keys};
use crate::error::{Error, Result};
use crate::harness::{CODEX, Harness};
use crate::pack::{Plugin, Skill};
use crate::process::Finished;
use crate::record::Ending;
use crate::secrets::Secrets;
use crate::workspace::{Environment, Workspace};
use judging::CodexJudge;
use log::Log;

/// A trial's `CODEX_HOME`, in its scratch folder.
const HOME: &str = "codex";
/// Its sandbox mounts these in the workspace. `git stash -u` and `git clean` fail if they try to remove them.
const MOUNTED_FOLDERS: [&str; 3] = [".agents", ".aws", ".codex"];

/// The variables that a trial keeps. When Codex itself runs skillgate, the other `CODEX_*` variables name
/// its session, and no trial would be reused.
const OWN_VARIABLES: &[&str] = &[
    "CODEX_AGENT_IDENTITY_*",
    "CODEX_AUTHAPI_BASE_URL",
    "CODEX_CA_CERTIFICATE",
    "CODEX_OSS_*",
    "CODEX_REFRESH_TOKEN_URL_OVERRIDE",
    "OPENAI_BASE_URL",
    "OPENAI_ORGANIZATION",
    "OPENAI_PROJECT",
];

/// The keys of the user's config.toml, beside `model_*`, that say which model to use and how to reach it.
const CARRIED: [&str; 5] =
    ["model", "openai_base_url", "chatgpt_base_url", "forced_login_method", "forced_chatgpt_workspace_id"];

/// Only the selected provider is needed, and the user's own instructions would be mixed with the skill's.
const NOT_CARRIED: [&str; 2] = ["model_providers", "model_instructions_file"];

#[derive(Clone, Default)]
pub struct Codex {
    carried: Table,
    /// Unless the user says otherwise, the model is shown descriptions, since they are under test.
    omit_descriptions: bool,
    /// It has a key or a provider that `codex login status` does not report.
    has_credentials: bool,
    login: PathBuf,
}

impl Codex {
    pub fn new(
        config: &Config,
        keys: &Keys,
        environment: &mut Environment,
        secrets: &mut Secrets,
    ) -> Result<Codex> {
        let folder = cli::user_folder(config, &CODEX);
        let path = folder.join("config.toml");
        let mut user = read_config(&path)?;
        // Only older versions have profiles in this file. A profile in `NAME.config.toml` is not read.
        user.extend(selected_table(&user, "profile", "profiles").unwrap_or_default());
        let mut carried = user.clone();
        carried.retain(|key, _| is_carried(key));
        user_paths::resolve_catalogue(&mut carried, config, &folder)?;

        let mut credentials: Vec<String> = CODEX.key_names().map(str::to_owned).collect();
        let provider_name = user.get("model_provider").and_then(toml::Value::as_str).unwrap_or("openai");
        let mut needs_login = provider_name == "openai";
        if let Some(mut provider) = selected_table(&user, "model_provider", "model_providers") {
            user_paths::resolve_auth_command(&mut provider, config, &folder);
            needs_login |= provider.get("requires_openai_auth").and_then(toml::Value::as_bool) == Some(true);
            let variable = provider.get("env_key").and_then(toml::Value::as_str);
            needs_login &= variable.is_none();
            if let Some(name) = variable
                && keys.get(name).is_none()
            {
                let message = format!("the provider in {} needs {name}, which is not set", path.display());
                return Err(unavailable(message, format!("set {name}")));
            }
            let names = value_and_headers(&provider, "env_key", "env_http_headers");
            credentials.extend(names.into_iter().map(str::to_owned));
            for value in value_and_headers(&provider, "experimental_bearer_token", "http_headers") {
                // A short header is an ordinary word, which must not be masked.
                if value.len() >= 20 {
                    secrets.add(value);
                }
            }
            carried.insert(
                "model_providers".to_owned(),
                Table::from_iter([(provider_name.to_owned(), provider.into())]).into(),
            );
        }
        environment.allow_family(OWN_VARIABLES, &[]);
        if provider_name.starts_with("amazon-bedrock") {
            environment.allow(&["AWS_*"]);
        }
        for name in &credentials {
            environment.allow_key(keys, name);
        }
        let has_credentials = !needs_login || CODEX.key_names().any(|name| environment.get(name).is_some());
        let login = folder.join("auth.json");
        secrets.add_from_json(&login);
        let omit =
            user.get("features").and_then(|features| features.get("omit_skill_descriptions")?.as_bool());
        Ok(Codex { carried, omit_descriptions: omit.unwrap_or(false), has_credentials, login })
    }

    /// A command with a CODEX_HOME of its own, and these settings added to the ones that isolate it.
    fn command(
        &self,
        program: &Path,
        environment: &Environment,
        workspace: &Workspace,
        more: Table,
    ) -> Result<Command> {
        let (omit, hidden) = (self.omit_descriptions, environment.hidden());
        let mut settings = self.carried.clone();
        // An unknown feature is only a warning in the file, but an error as a flag.
        settings.extend(toml::toml! {
            approval_policy = "never"
            // A login shell takes its PATH from /etc/profile, and so loses the user's tools.
            allow_login_shell = false
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            skills.bundled.enabled = false
            shell_environment_policy.exclude = hidden
            [features]
            omit_skill_descriptions = omit
            unbounded_connection_retries = false
            plugins = false
            apps = false
        });
        for (key, value) in more {
            match (settings.get_mut(&key), value) {
                (Some(toml::Value::Table(own)), toml::Value::Table(more)) => own.extend(more),
                (_, value) => drop(settings.insert(key, value)),
            }
        }
        let home = workspace.scratch.join(HOME);
        let write = || {
            fs::create_dir_all(&home)?;
            fs::write(home.join("config.toml"), settings.to_string())?;
            agent_files::link_login(&self.login, &home.join("auth.json"))
        };
        write().map_err(Error::writing(&home))?;
        let mut command = workspace.command(program, environment);
        command.env("CODEX_HOME", home);
        Ok(command)
    }

    /// `codex exec` for one turn of a trial, without its prompt.
    fn exec(&self, agent: &Agent, trial: &TrialInput, workspace: &Workspace) -> Result<Command> {
        let (network, subagents) = (trial.network, trial.subagents);
        // Its sandbox would otherwise keep `.git` read-only, and `git commit` would fail.
        let mut writable = workspace.git_folders();
        // Most build tools keep a cache in the home.
        writable.push(workspace.home());
        writable.extend_from_slice(&workspace.setup_folders);
        let writable: Vec<_> = writable.iter().map(|folder| folder.to_string_lossy().into_owned()).collect();
        let mut more = toml::toml! {
            agents.enabled = subagents
            [sandbox_workspace_write]
            // Other trials' workspaces are in /tmp too.
            exclude_slash_tmp = true
            network_access = network
            writable_roots = writable
        };
        if !network {
            more.insert("web_search".to_owned(), "disabled".into());
        }
        if let Some(effort) = &agent.effort {
            more.insert("model_reasoning_effort".to_owned(), effort.clone().into());
        }
        more.extend(trial.plugin.into_iter().flat_map(plugin::settings));
        let mut mode = Some(if agent.sandbox { "workspace-write" } else { "danger-full-access" });
        if services::need_profile(agent, trial, workspace) {
            services::add_profile(&mut more);
            mode = None;
        }
        if agent.sandbox {
            workspace.hide_absent_from_git(&MOUNTED_FOLDERS)?;
        }
        let mut command = self.command(&agent.program, &agent.environment, workspace, more)?;
        mocks::attach(&mut command, trial, workspace)?;
        // A script that reads Codex's own data follows this variable, and must find the case's files.
        if trial.case.surroundings.home.within(".codex").next().is_some() {
            let folder = toml::Value::from(&*workspace.home().join(".codex").to_string_lossy());
            command.args(["-c", &format!("shell_environment_policy.set.CODEX_HOME={folder}")]);
        }
        command
            .args(["exec", "--json", "--skip-git-repo-check"])
            .args(mode.iter().flat_map(|mode| ["-s", mode]))
            .args(agent.model.iter().flat_map(|model| ["-m", model]))
            .args(trial.plugin.and_then(plugin::arguments));
        Ok(command)
    }
}

impl Redirect for Codex {
    fn to(&self, url: &str, _: &mut Environment) -> Box<dyn Cli> {
        let base_url = format!("{url}/v1");
        let carried = toml::toml! {
            model_provider = "scripted"
            [model_providers.scripted]
            name = "scripted"
            base_url = base_url
            request_max_retries = 0
            stream_max_retries = 0
        };
        Box::new(Codex { carried, ..Codex::default() })
    }

    fn probe_arguments(&self) -> &'static [&'static str] {
        &["login", "status"]
    }

    fn is_confirmed_by(&self, _: &str, stderr: &str) -> bool {
        stderr.contains("Not logged in")
    }
}

impl Cli for Codex {
    fn has_credentials(&self, _: &Environment) -> bool {
        self.has_credentials
    }

    fn bare_command(
        &self,
        program: &Path,
        environment: &Environment,
        workspace: &Workspace,
    ) -> Result<Command> {
        self.command(program, environment, workspace, Table::new())
    }

    /// With a sandbox that does not work, it would fail every tool and still exit 0.
    fn sandbox_probe(&self) -> SandboxProbe {
        SandboxProbe::AskAgent(&["sandbox", "--", "true"])
    }

    fn judging<'a>(
        &'a self,
        program: &'a Path,
        environment: &'a Environment,
    ) -> Pending<'a, Box<dyn Judging>> {
        Box::pin(async move {
            let judge = CodexJudge::new(self.clone(), program, environment).await?;
            Ok(Box::new(judge) as Box<dyn Judging>)
        })
    }
}

impl Adapter for Codex {
    fn harness(&self) -> Harness {
        Harness::Codex
    }

    fn skills_folder(&self) -> &'static str {
        CODEX.project_skills
    }

    fn moved_skills_folder(&self, workspace: &Workspace) -> Option<PathBuf> {
        Some(workspace.scratch.join(HOME).join("skills"))
    }

    fn plugin_folder(&self, staged: &Plugin, workspace: &Workspace) -> PathBuf {
        plugin::folder(staged, &workspace.scratch.join(HOME))
    }

    fn launch(&self, agent: &Agent, trial: &TrialInput, workspace: &Workspace) -> Result<(Command, String)> {
        let mut command = self.exec(agent, trial, workspace)?;
        for file in agent_files::write_images(&trial.case.surroundings.images, workspace)? {
            command.arg(format!("--image={}", file.display()));
        }
        command.arg("-");
        let name = super::plugin::full_name(trial);
        let prompt = plugin::with_full_names(&trial.case.prompt, trial);
        if !trial.forced {
            return Ok((command, prompt));
        }
        // The path picks the skill, whatever its name. Codex ignores a mention that it cannot parse.
        let file = agent.skill_folder(trial, workspace).unwrap_or_default().join("SKILL.md");
        if file.to_string_lossy().contains(')') {
            return Err(Error::invalid(format!("codex cannot invoke {}", file.display()))
                .hint("the path must not contain `)`; remove it from TMPDIR or from the skill's name"));
        }
        let label = name.replace(|c| !is_in_mention(c), "-");
        Ok((command, format!("[${label}]({}) {prompt}", file.display())))
    }

    fn next_turn(
        &self,
        agent: &Agent,
        trial: &TrialInput,
        workspace: &Workspace,
        trace: &Trace,
        prompt: &str,
    ) -> Result<NextTurn> {
        let mut command = self.exec(agent, trial, workspace)?;
        command.args(["resume", super::session_id(Harness::Codex, trace)?, "-"]);
        Ok(NextTurn::Start(Box::new(command), plugin::with_full_names(prompt, trial)))
    }

    fn refusal(&self, trial: &TrialInput) -> Option<Error> {
        let prompts: Vec<&str> = trial.case.prompts().collect();
        policy::refusal(trial, super::plugin::is_invoked(self, trial, &prompts, &trial.pack.skill.name))
    }

    fn skill_notes(&self, skill: &Skill) -> Vec<String> {
        policy::dependency_note(skill).into_iter().collect()
    }

    fn is_invoked_by(&self, prompt: &str, skill: &str) -> bool {
        prompt.split('$').skip(1).any(|rest| rest.split(|c| !is_in_mention(c)).next() == Some(skill))
    }

    fn read(&self, line: &str, trace: &mut Trace) {
        stream::read(line, trace);
    }

    fn complete(&self, agent: &Agent, workspace: &Workspace, trace: &mut Trace) {
        let logs = log::read(&workspace.scratch.join(HOME), trace);
        // The stream's figure and the logs' are both for the whole session.
        if (!trace.completed || trace.usage.tokens().is_none())
            && let Some(usage) = logs.iter().find(|log| log.subagent.is_none()).and_then(Log::usage)
        {
            trace.usage = usage;
        }
        subagents::add(&logs, trace);
        for log in &logs {
            if agent.sandbox {
                omitted_commands::recover(log, trace);
            }
            patches::complete(log, trace);
            rejected_calls::note(log, trace);
        }
    }

    fn conclude(
        &self,
        _: &Agent,
        trial: &TrialInput,
        finished: &Finished,
        trace: &mut Trace,
    ) -> Result<Ending, Outage> {
        // It goes on without a skill that it cannot read, and reports that only on stderr.
        let folder = trial.plugin.map_or(&trial.pack.skill.name, |plugin| &plugin.folder);
        let file = format!("{folder}/SKILL.md: ");
        let refusals = finished.stderr.lines().filter(|line| line.contains("failed to load skill"));
        trace.refused = refusals
            .map(|line| line.replace('\\', "/"))
            .find_map(|line| Some(line.split_once(&file)?.1.to_owned()));
        outage::conclude(Harness::Codex, finished, trace)
    }

    fn redirect(&self) -> Option<&dyn Redirect> {
        Some(self)
    }

    fn carried(&self) -> Value {
        format!("{}{}", self.carried, self.omit_descriptions).into()
    }
}

/// The table below `within` whose name is the value of `key`.
fn selected_table(settings: &Table, key: &str, within: &str) -> Option<Table> {
    let name = settings.get(key)?.as_str()?;
    settings.get(within)?.get(name)?.as_table().cloned()
}

/// A provider's text under `key`, and the texts in its table of headers.
fn value_and_headers<'a>(provider: &'a Table, key: &str, headers: &str) -> Vec<&'a str> {
    let headers = provider.get(headers).and_then(toml::Value::as_table);
    let values = provider.get(key).into_iter().chain(headers.into_iter().flat_map(Table::values));
    values.filter_map(toml::Value::as_str).collect()
}

fn is_carried(key: &str) -> bool {
    (CARRIED.contains(&key) || key.starts_with("model_")) && !NOT_CARRIED.contains(&key)
}

fn read_config(path: &Path) -> Result<Table> {
    let text = agent_files::read_text(path)?;
    text.parse().map_err(|cause: toml::de::Error| {
        let before = &text[..cause.span().map_or(0, |span| text.floor_char_boundary(span.start))];
        let line = before.split('\n').count();
        Error::invalid(format!("{}:{line}: {}", path.display(), cause.message()))
            .hint("fix the TOML at that line")
    })
}

fn is_in_mention(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-:".contains(c)
}

#[cfg(any(test, fuzzing))]
pub fn ends_normally(events: &[Value]) -> bool {
    let has = |kind: &str| events.iter().any(|event| event["type"] == kind);
    has("turn.completed") && !has("turn.failed")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_settings_of_the_model_are_carried() {
        for (key, expected) in [
            ("model", true),
            ("model_verbosity", true),
            ("openai_base_url", true),
            ("model_instructions_file", false),
            ("model_providers", false),
            ("mcp_servers", false),
        ] {
            assert_eq!(is_carried(key), expected, "{key}");
        }
    }

    #[test]
    fn a_mention_anywhere_in_the_prompt_invokes_the_skill() {
        for (prompt, is_invoked) in [("Use $greet.", true), ("$greet-all", false), ("/greet", false)] {
            assert_eq!(Codex::default().is_invoked_by(prompt, "greet"), is_invoked, "{prompt}");
        }
    }
}
