//! Codex. Only a scratch HOME and a scratch CODEX_HOME together keep the user's skills from it.

mod refused;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tokio::process::Command;
use toml::Table;

use super::outage::{self, Cause};
use super::trace::{first_of, items, string, total, words};
use super::{Adapter, Agent, Job, Outage, Trace};
use crate::config::{self, Config, Keys};
use crate::error::{Error, ErrorKind, Result};
use crate::process::Finished;
use crate::record::{Ending, Tool, Usage};
use crate::secrets::Secrets;
use crate::settings::Harness;
use crate::workspace::{Environment, Workspace};
use crate::{files, text};

/// A trial's `CODEX_HOME`, in its scratch folder.
const HOME: &str = "codex";

/// The keys of the user's config.toml that say which model to use and how to reach it.
const CARRIED: [&str; 9] = [
    "model",
    "model_provider",
    "model_reasoning_effort",
    "model_context_window",
    "model_catalog_json",
    "openai_base_url",
    "chatgpt_base_url",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
];

#[derive(Default)]
pub struct Codex {
    carried: Table,
    /// Unless the user says otherwise, the model is shown descriptions, since they are under test.
    omit_descriptions: bool,
    /// There is a way to a model that `codex login status` would not know of.
    pub has_credentials: bool,
    login: PathBuf,
}

impl Codex {
    pub fn new(
        config: &Config,
        keys: &Keys,
        environment: &mut Environment,
        secrets: &mut Secrets,
    ) -> Result<Codex> {
        let folder = config::variable("CODEX_HOME").map_or_else(|| config.home.join(".codex"), PathBuf::from);
        let path = folder.join("config.toml");
        let text = files::read_optional(&path)?.and_then(|bytes| text::decode(&bytes)).unwrap_or_default();
        let mut user: Table = text.parse().map_err(|cause: toml::de::Error| {
            let line = text[..cause.span().map_or(0, |span| text.floor_char_boundary(span.start))]
                .split('\n')
                .count();
            Error::invalid(format!("{}:{line}: {}", path.display(), cause.message()))
                .hint("correct that file")
        })?;
        let chosen = |table: &Table, key, within| {
            table.get(within)?.get(table.get(key)?.as_str()?)?.as_table().cloned()
        };
        user.extend(chosen(&user, "profile", "profiles").unwrap_or_default());
        let mut carried: Table =
            CARRIED.iter().filter_map(|key| Some(((*key).to_owned(), user.get(*key)?.clone()))).collect();

        let mut credentials = vec!["CODEX_API_KEY".to_owned()];
        let mut needs_login = user.get("model_provider").is_none_or(|name| name.as_str() == Some("openai"));
        if let Some(provider) = chosen(&user, "model_provider", "model_providers") {
            needs_login |= provider.get("requires_openai_auth").and_then(toml::Value::as_bool) == Some(true);
            let variable = provider.get("env_key").and_then(toml::Value::as_str);
            needs_login &= variable.is_none();
            if let Some(name) = variable.filter(|name| keys.get(name).is_none()) {
                let message = format!("the provider in {} needs {name}, which is not set", path.display());
                return Err(Error::new(ErrorKind::AgentUnavailable, message).hint(format!("set {name}")));
            }
            let values =
                |key| provider.get(key).and_then(toml::Value::as_table).into_iter().flat_map(Table::values);
            let names = provider.get("env_key").into_iter().chain(values("env_http_headers"));
            credentials.extend(names.filter_map(toml::Value::as_str).map(str::to_owned));
            let written = provider.get("experimental_bearer_token").into_iter().chain(values("http_headers"));
            written
                .filter_map(toml::Value::as_str)
                .filter(|value| value.len() >= 20)
                .for_each(|value| secrets.add(value));
            let name = user.get("model_provider").and_then(toml::Value::as_str).unwrap_or_default();
            carried.insert(
                "model_providers".to_owned(),
                Table::from_iter([(name.to_owned(), provider.into())]).into(),
            );
        }
        let not_ours = [
            "CODEX_HOME",
            "CODEX_BIN",
            "CODEX_SANDBOX*",
            "CODEX_THREAD_ID",
            "CODEX_SQLITE_HOME",
            "CODEX_MANAGED_*",
        ];
        environment.allow_family(&["CODEX_*", "OPENAI_BASE_URL"], &not_ours);
        for name in &credentials {
            environment.allow_key(keys, name);
        }
        let has_credentials = !needs_login || environment.get("CODEX_API_KEY").is_some();
        let login = folder.join("auth.json");
        secrets.add_from_json(&login);
        let omit =
            user.get("features").and_then(|features| features.get("omit_skill_descriptions")?.as_bool());
        Ok(Codex { carried, omit_descriptions: omit.unwrap_or(false), has_credentials, login })
    }

    /// A command with a CODEX_HOME of its own, and these settings added to the ones that isolate it.
    pub fn command(
        &self,
        program: &Path,
        environment: &Environment,
        workspace: &Workspace,
        more: Table,
    ) -> Result<Command> {
        let (omit, hidden) = (self.omit_descriptions, environment.hidden());
        let mut settings = self.carried.clone();
        // In the file, a feature that this version lacks is a warning. As a flag it would be fatal.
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
            // A copy would lose the token that a refresh replaces, and sign the user out.
            if self.login.exists() {
                link(&files::real(&self.login)?, home.join("auth.json"))
            } else {
                Ok(())
            }
        };
        write().map_err(Error::writing(&home))?;
        let mut command = workspace.command(program, environment);
        command.env("CODEX_HOME", home);
        Ok(command)
    }
}

#[cfg(not(unix))]
use std::fs::hard_link as link;
#[cfg(unix)]
use std::os::unix::fs::symlink as link;

impl Adapter for Codex {
    fn skills_folder(&self) -> &'static str {
        ".agents/skills"
    }

    fn launch(&self, agent: &Agent, job: &Job, workspace: &Workspace) -> Result<(Command, String)> {
        let network = agent.network;
        // Other trials' workspaces are in /tmp too.
        let mut more = toml::toml! {
            [sandbox_workspace_write]
            network_access = network
            exclude_slash_tmp = true
        };
        if !network {
            more.insert("web_search".to_owned(), "disabled".into());
        }
        more.extend(
            agent.effort.iter().map(|effort| ("model_reasoning_effort".to_owned(), effort.clone().into())),
        );
        let mut command = self.command(&agent.program, &agent.environment, workspace, more)?;
        command
            .args(["exec", "--json", "--skip-git-repo-check"])
            .args(["-s", if agent.sandbox { "workspace-write" } else { "danger-full-access" }])
            .args(agent.model.iter().flat_map(|model| ["-m", model]))
            .arg("-");
        let (name, prompt) = (&job.pack.skill.name, &job.case.prompt);
        if !job.forced {
            return Ok((command, prompt.clone()));
        }
        // The path picks the skill, whatever its name. Codex passes over a mention that it cannot parse.
        let file = workspace.path.join(self.skills_folder()).join(name).join("SKILL.md");
        if file.to_string_lossy().contains(')') {
            return Err(Error::invalid(format!("codex cannot invoke {}", file.display()))
                .hint("take the `)` out of TMPDIR, or out of the skill's name"));
        }
        let label = name.replace(|c| !is_in_mention(c), "-");
        Ok((command, format!("[${label}]({}) {prompt}", file.display())))
    }

    fn is_invoked_by(&self, prompt: &str, skill: &str) -> bool {
        prompt.split('$').skip(1).any(|rest| rest.split(|c| !is_in_mention(c)).next() == Some(skill))
    }

    fn read(&self, line: &str, trace: &mut Trace) {
        let Some(event) = trace.event(line) else { return };
        match string(&event["type"]) {
            "item.started" => read_item(&event["item"], false, trace),
            "item.completed" => read_item(&event["item"], true, trace),
            "turn.completed" => {
                let usage = &event["usage"];
                trace.usage = Usage {
                    input_tokens: total(usage, &["input_tokens"]),
                    output_tokens: total(usage, &["output_tokens"]),
                    cost_usd: None,
                };
                trace.completed = true;
            }
            // Events of the type "error" include retries. Only this one is final.
            "turn.failed" => {
                let said = string(&event["error"]["message"]);
                trace.outage = Some(Cause::of_message(said).outage(Harness::Codex, said));
            }
            _ => {}
        }
    }

    fn complete(&self, agent: &Agent, workspace: &Workspace, trace: &mut Trace) {
        if agent.sandbox {
            refused::recover(&workspace.scratch.join(HOME), trace);
        }
    }

    fn conclude(
        &self,
        _: &Agent,
        job: &Job,
        finished: &Finished,
        trace: &mut Trace,
    ) -> Result<Ending, Outage> {
        // It goes on without a skill that it cannot read, and says so on stderr alone.
        let file = format!("{}/SKILL.md: ", job.pack.skill.name);
        let refusals = finished.stderr.lines().filter(|line| line.contains("failed to load skill"));
        trace.refused = refusals
            .map(|line| line.replace('\\', "/"))
            .find_map(|line| Some(line.split_once(&file)?.1.to_owned()));
        outage::conclude(Harness::Codex, finished, trace)
    }

    fn carried(&self) -> Value {
        format!("{}{}", self.carried, self.omit_descriptions).into()
    }
}

fn is_in_mention(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-:".contains(c)
}

fn read_item(item: &Value, completed: bool, trace: &mut Trace) {
    let (id, kind) = (string(&item["id"]), string(&item["type"]));
    match kind {
        "agent_message" if completed => return trace.say(string(&item["text"])),
        "command_execution" => {
            let input = serde_json::json!({"command": item["command"]});
            trace.start(id, Tool::Shell, kind, string(&item["command"]), &input);
        }
        "file_change" => {
            let paths: Vec<&str> =
                items(&item["changes"]).iter().map(|change| string(&change["path"])).collect();
            trace.start(id, Tool::Write, kind, &paths.join(" "), &item["changes"]);
        }
        "mcp_tool_call" | "web_search" | "collab_tool_call" => {
            trace.start(id, Tool::Other, kind, first_of(item, &["tool", "query"]), &item["arguments"]);
        }
        _ => return,
    }
    if completed {
        let output = item["aggregated_output"]
            .as_str()
            .map_or_else(|| words(&item["result"]["content"]), str::to_owned);
        let failed = matches!(string(&item["status"]), "failed" | "declined")
            || item["exit_code"].as_i64().is_some_and(|code| code != 0);
        trace.finish(id, output, !failed);
    }
}
