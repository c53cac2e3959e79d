//! Claude Code: how it reaches a model, and how it is started.

mod front_matter;
mod history;
mod input;
mod judging;
mod managed;
mod mocks;
mod plugin;
mod requests;
mod sandbox;
mod services;
mod stream;
mod user_settings;
mod workflows;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use tokio::process::Command;

use super::answering::Judging;
use super::cli::{self, Cli, Pending};
use super::sandbox::SandboxProbe;
use super::self_test::Redirect;
use super::{Adapter, Agent, NextTurn, Outage, Trace, TrialInput, outage};
use crate::config::{Config, Keys};
use crate::error::{Error, Result};
use crate::harness::{CLAUDE, Harness};
use crate::pack::Skill;
use crate::process::{Finished, StopSignal};
use crate::record::Ending;
use crate::secrets::Secrets;
use crate::workspace::{Environment, Home, Workspace};
use crate::{files, text};
use user_settings::{CREDENTIALS, EFFORT, MODEL_SETTINGS, UserSettings, cloud_variables};

/// Without Git for Windows, Claude Code has only PowerShell.
const SHELLS: &str = if cfg!(windows) { "Bash,PowerShell" } else { "Bash" };

#[derive(Clone, Default)]
pub struct Claude {
    carried: Map<String, Value>,
}

impl Claude {
    pub fn new(
        config: &Config,
        keys: &Keys,
        environment: &mut Environment,
        secrets: &mut Secrets,
    ) -> Result<Claude> {
        let folder = cli::user_folder(config, &CLAUDE);
        let settings = UserSettings::read(&folder.join("settings.json"))?;
        settings.carry_variables(keys, environment);
        let carried = settings.carried();
        // These logins are kept in the real home, so the trial must use it.
        // Only the flags then isolate the trial.
        let uses_cloud = !cloud_variables(environment).is_empty();
        let has_key = CREDENTIALS.iter().any(|name| environment.get(name).is_some());
        if uses_cloud || carried.contains_key("apiKeyHelper") || !has_key {
            environment.home = Home::Real;
            environment.allow(&["CLAUDE_CONFIG_DIR"]);
        }
        secrets.add_from_json(&folder.join(".credentials.json"));
        Ok(Claude { carried })
    }

    /// A headless run that sees none of the user's own skills, hooks or MCP servers.
    fn command(program: &Path, environment: &Environment, workspace: &Workspace) -> Command {
        let mut command = workspace.command(program, environment);
        // By default it retries a refused key for three minutes.
        command.env("CLAUDE_CODE_MAX_RETRIES", "2");
        // On macOS it ignores TMPDIR, and all trials would share one folder in /tmp.
        command.env("CLAUDE_CODE_TMPDIR", workspace.temp());
        for name in
            ["CLAUDE_CODE_DISABLE_AUTO_MEMORY", "CLAUDE_CODE_DISABLE_BUNDLED_SKILLS", "DISABLE_AUTOUPDATER"]
        {
            command.env(name, "1");
        }
        command
            .args(["-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"])
            .args(["--setting-sources", "project"])
            .args(managed::without_mcp_servers());
        command
    }

    fn carried_settings(&self) -> Value {
        Value::Object(self.carried.clone())
    }

    fn settings(&self, agent: &Agent, trial: &TrialInput, workspace: &Workspace) -> Value {
        let memories = ["CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/CLAUDE.md", ".claude/rules/**"];
        let above =
            workspace.path.ancestors().skip(1).flat_map(|folder| memories.map(|name| folder.join(name)));
        let mut settings = self.carried_settings();
        settings["claudeMdExcludes"] = above.map(|path| files::with_slashes(&path)).collect();
        // Without this, its file tools could not open the files that its commands write in TMPDIR.
        let mut folders = vec![workspace.temp()];
        if !trial.case.surroundings.home.is_empty() {
            folders.push(workspace.home());
        }
        // Its sandbox lets commands write in these folders too.
        folders.extend_from_slice(&workspace.setup_folders);
        let folders: Vec<_> = folders.iter().map(|folder| folder.to_string_lossy()).collect();
        settings["permissions"] = json!({"additionalDirectories": folders});
        // The home has links to the staged skills, and reading through a link needs a rule for both ends.
        let readable = [&workspace.home(), &workspace.path].map(|folder| rule_to_read(folder));
        settings["permissions"]["allow"] = json!(readable);
        if agent.sandbox {
            let hidden: Vec<Value> =
                agent.environment.hidden().iter().map(|name| json!({"name": name, "mode": "deny"})).collect();
            settings["sandbox"] = json!({
                "enabled": true,
                "failIfUnavailable": true,
                "allowUnsandboxedCommands": false,
                "credentials": {"envVars": hidden},
                // Most build tools keep a cache in the home.
                "filesystem": {"allowWrite": [workspace.home().to_string_lossy()]},
            });
            if trial.network {
                // Without `allowLocalBinding`, a command on macOS cannot start a server of its own.
                settings["sandbox"]["network"] = json!({"allowedDomains": ["*"], "allowLocalBinding": true});
            }
            services::allow(&mut settings["sandbox"], workspace);
        }
        settings
    }
}

/// A path as one word of a shell script.
fn quoted(path: &Path) -> String {
    text::shell_word(&path.to_string_lossy()).to_string()
}

/// `//` starts an absolute path in a rule.
fn rule_to_read(folder: &Path) -> String {
    format!("Read(/{}/**)", files::in_unix_form(&folder.to_string_lossy()))
}

/// Writes the shell that its commands run in. Its usual one sees its key and, where a stored login
/// needs the real home, runs the user's start-up files, which may export a judge's key.
fn write_shell(agent: &Agent, workspace: &Workspace) -> Result<PathBuf> {
    let hidden: Vec<_> =
        agent.environment.hidden().iter().map(|name| text::shell_word(name).to_string()).collect();
    let script = format!(
        r#"#!/usr/bin/env bash
unset -v {hidden} 2>/dev/null
export HOME={home}
{hide_placeholders}
{use_proxy}
startup='source "'{bashrc}'"'
exec "$BASH" --noprofile --norc "${{@/"$startup"/:}}"
"#,
        hidden = hidden.join(" "),
        home = quoted(&workspace.home()),
        hide_placeholders = sandbox::hide_placeholders(workspace),
        use_proxy = services::use_proxy(agent, workspace),
        bashrc = quoted(&agent.home.join(".bashrc")),
    );
    let path = workspace.scratch.join("bash");
    fs::write(&path, script).and_then(|()| files::set_mode(&path, 0o700)).map_err(Error::writing(&path))?;
    Ok(path)
}

impl Redirect for Claude {
    fn to(&self, url: &str, environment: &mut Environment) -> Box<dyn Cli> {
        environment.remove(&[
            "ANTHROPIC_*",
            "CLAUDE_CODE_USE_*",
            "CLAUDE_CODE_CLIENT_*",
            "CLAUDE_CONFIG_DIR",
        ]);
        environment.set("ANTHROPIC_BASE_URL", url);
        environment.set("ANTHROPIC_API_KEY", "no-key-is-needed");
        // A gateway or a key in the machine's managed settings would otherwise override these two.
        environment.set("CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST", "1");
        environment.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        Box::new(Claude::default())
    }

    fn probe_arguments(&self) -> &'static [&'static str] {
        &["auth", "status"]
    }

    fn is_confirmed_by(&self, stdout: &str, _: &str) -> bool {
        let status: Value = serde_json::from_str(stdout).unwrap_or_default();
        status["authMethod"] == "api_key" && status["apiProvider"] == "firstParty"
    }
}

impl Cli for Claude {
    fn has_credentials(&self, environment: &Environment) -> bool {
        CREDENTIALS.iter().any(|name| environment.get(name).is_some())
            || !cloud_variables(environment).is_empty()
            || self.carried.contains_key("apiKeyHelper")
    }

    fn sandbox_probe(&self) -> SandboxProbe {
        sandbox::probe()
    }

    fn judging<'a>(&'a self, _: &'a Path, _: &'a Environment) -> Pending<'a, Box<dyn Judging>> {
        Box::pin(async { Ok(Box::new(self.clone()) as Box<dyn Judging>) })
    }
}

impl Adapter for Claude {
    fn harness(&self) -> Harness {
        Harness::Claude
    }

    fn skills_folder(&self) -> &'static str {
        CLAUDE.project_skills
    }

    fn launch(&self, agent: &Agent, trial: &TrialInput, workspace: &Workspace) -> Result<(Command, String)> {
        let mut command = Claude::command(&agent.program, &agent.environment, workspace);
        // After its answer it would wait for a background command, such as a server, until the timeout.
        command.env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
        if cfg!(unix) && which::which("bash").is_ok() {
            command.env("CLAUDE_CODE_SHELL", write_shell(agent, workspace)?);
        }
        if agent.sandbox && agent.environment.get(sandbox::ENV_FILE).is_none() {
            command.env(sandbox::ENV_FILE, sandbox::write_env_file(workspace)?);
        }
        if agent.effort.is_some() {
            // The variable would override `--effort`.
            command.env_remove(EFFORT);
        }
        let web = if trial.network { ",WebFetch,WebSearch" } else { "" };
        let subagents = if trial.subagents { ",Agent" } else { "" };
        let mut questions = String::new();
        if trial.case.is_conversation() {
            // It offers its question tool only if a caller can answer the questions.
            command.args(["--permission-prompt-tool", "stdio"]);
            questions = format!(",{}", requests::QUESTION_TOOL);
        }
        command
            .args(["--permission-mode", "acceptEdits"])
            .args(["--allowedTools", &format!("{SHELLS},Skill{web}")])
            .args([
                "--tools",
                &format!("{SHELLS},Read,Write,Edit,Glob,Grep,Skill{subagents}{web}{questions}"),
            ])
            .args(["--settings", &self.settings(agent, trial, workspace).to_string()])
            .args(agent.model.iter().flat_map(|model| ["--model", model]))
            .args(agent.effort.iter().flat_map(|effort| ["--effort", effort]));
        history::attach(&mut command, trial.case, workspace)?;
        if let Some(staged) = trial.plugin {
            let (folder, mocks) = (self.plugin_folder(staged, workspace), &trial.case.surroundings.mocks);
            plugin::load(&mut command, staged, &folder, mocks, workspace)?;
        }
        mocks::attach(&mut command, trial, workspace)?;
        let input = input::first(&mut command, super::slash_prompt(trial)?, trial.case)?;
        Ok((command, input))
    }

    fn reads_turns(&self) -> bool {
        true
    }

    fn next_turn(
        &self,
        _: &Agent,
        _: &TrialInput,
        _: &Workspace,
        trace: &Trace,
        prompt: &str,
    ) -> Result<NextTurn> {
        let questions = &trace.session.questions;
        if questions.is_empty() {
            return input::message(prompt, &[]).map(NextTurn::Write);
        }
        Ok(NextTurn::Write(questions.iter().map(|request| requests::answer(request, prompt)).collect()))
    }

    fn complete(&self, _: &Agent, workspace: &Workspace, _: &mut Trace) {
        sandbox::remove_leftovers(&workspace.path);
    }

    fn conclude(
        &self,
        _: &Agent,
        trial: &TrialInput,
        finished: &Finished,
        trace: &mut Trace,
    ) -> Result<Ending, Outage> {
        workflows::note_limit(trial, trace);
        outage::conclude(Harness::Claude, finished, trace)
    }

    fn skill_notes(&self, skill: &Skill) -> Vec<String> {
        front_matter::notes(skill)
    }

    fn is_invoked_by(&self, prompt: &str, skill: &str) -> bool {
        super::is_slash_command(prompt, skill)
    }

    fn read(&self, line: &str, trace: &mut Trace) {
        stream::read(line, trace);
    }

    /// On SIGINT it prints its result, with the cost so far. On SIGTERM it prints nothing.
    fn stop_signal(&self) -> StopSignal {
        StopSignal::Interrupt
    }

    fn redirect(&self) -> Option<&dyn Redirect> {
        Some(self)
    }

    fn carried(&self) -> Value {
        json!(MODEL_SETTINGS.map(|key| self.carried.get(key)))
    }
}

#[cfg(any(test, fuzzing))]
pub fn ends_normally(events: &[Value]) -> bool {
    let end = events.iter().rfind(|event| event["type"] == "result");
    end.is_some_and(|end| end["subtype"] == "success" && end["is_error"] != true)
}
