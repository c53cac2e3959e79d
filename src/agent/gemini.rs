//! Gemini CLI. A `GEMINI_CLI_HOME` of its own hides the user's skills, memory and extensions from it.
//!
//! A key or a login in the system keyring does not reach a trial.

mod log;
mod stream;
mod telemetry;
mod user_settings;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tokio::process::Command;

use super::cli::Cli;
use super::outage::{self, Cause};
use super::sandbox::SandboxProbe;
use super::self_test::Redirect;
use super::{
    Adapter, Agent, NextTurn, Outage, Recovery, Trace, TrialInput, by_name, hidden_variables, mocks,
};
use crate::config::{Config, Keys};
use crate::error::{Error, Result};
use crate::files::{self, Access};
use crate::harness::{GEMINI, Harness};
use crate::mock::ServerCommand;
use crate::process::{Exit, Finished};
use crate::record::Ending;
use crate::secrets::Secrets;
use crate::workspace::{Environment, Workspace};
use user_settings::UserSettings;

const BUNDLED_SKILLS: [&str; 2] = ["skill-creator", "antigravity-support"];

#[derive(Default)]
pub struct Gemini {
    user: UserSettings,
}

impl Gemini {
    pub fn new(
        config: &Config,
        keys: &Keys,
        environment: &mut Environment,
        secrets: &mut Secrets,
    ) -> Result<Gemini> {
        Ok(Gemini { user: UserSettings::read(config, keys, environment, secrets)? })
    }

    fn settings(&self, trial: &TrialInput, workspace: &Workspace) -> Result<Value> {
        let mut withheld = Vec::new();
        if !trial.network {
            withheld.extend(["web_fetch", "google_web_search"]);
        }
        if !trial.subagents {
            withheld.push("invoke_agent");
        }
        // It disables by name, which would also hide a staged skill of that name.
        let bundled: Vec<&str> =
            BUNDLED_SKILLS.into_iter().filter(|name| !by_name::is_staged(name, workspace)).collect();
        let mut settings = self.user.carried();
        settings["general"] = json!({"enableAutoUpdate": false, "maxAttempts": self.user.attempts});
        settings["privacy"] = json!({"usageStatisticsEnabled": false});
        settings["telemetry"] = telemetry::settings(&own_folder(workspace));
        settings["skills"] = json!({"disabled": bundled});
        settings["tools"] = json!({"exclude": withheld});
        for name in trial.case.surroundings.mocks.servers.keys() {
            settings["mcpServers"][name] = json!(ServerCommand::new(name, workspace)?);
        }
        Ok(settings)
    }

    fn create_home(&self, trial: &TrialInput, workspace: &Workspace) -> Result<()> {
        let folder = own_folder(workspace);
        let settings = self.settings(trial, workspace)?.to_string();
        files::write_atomic(&folder.join("settings.json"), settings.as_bytes(), Access::OwnerOnly)?;
        // Copies are safe, because a renewal does not replace Google's refresh token.
        for file in &self.user.login_files {
            let login = fs::read(file).map_err(Error::reading(file))?;
            files::write_atomic(
                &folder.join(file.file_name().unwrap_or_default()),
                &login,
                Access::OwnerOnly,
            )?;
        }
        // It loads the first `.env` between the workspace and the root of the disk.
        // This empty one ends the search.
        files::write_atomic(&workspace.scratch.join(".gemini/.env"), b"", Access::OwnerOnly)
    }
}

/// The trial's own `~/.gemini`.
fn own_folder(workspace: &Workspace) -> PathBuf {
    workspace.own("gemini").join(GEMINI.user_folder)
}

fn own_variables(workspace: &Workspace) -> Vec<(&'static str, String)> {
    let switches = [
        // It would otherwise load all its code twice, only to start again with a larger heap.
        "GEMINI_CLI_NO_RELAUNCH",
        "GEMINI_CLI_TRUST_WORKSPACE",
        // On macOS a scratch home has no Keychain, and a dialog would open.
        "GEMINI_FORCE_FILE_STORAGE",
        "NO_BROWSER",
    ];
    let mut variables = Vec::from(switches.map(|name| (name, "true".to_owned())));
    variables.push(("GEMINI_CLI_HOME", workspace.own("gemini").to_string_lossy().into_owned()));
    variables
}

/// The command for one turn of a trial.
fn command(agent: &Agent, trial: &TrialInput, workspace: &Workspace) -> Result<Command> {
    let mut command = workspace.command(&agent.program, &agent.environment);
    // Its own redaction would also hide a case's variables, such as `GH_TOKEN` and `DATABASE_URL`.
    hidden_variables::set_for_agent_only(&mut command, &own_variables(workspace), agent, trial, workspace)?;
    // In any other mode it has no tool to load a skill, and still exits 0.
    command
        .args(["--output-format", "stream-json", "--approval-mode", "yolo"])
        .args(agent.model.iter().flat_map(|model| ["--model", model]));
    Ok(command)
}

/// It attaches a file that the prompt names after an `@`.
fn prompt_with((skill, prompt): (Option<&str>, &str)) -> String {
    match skill {
        Some(name) => format!("Use the skill in @{}/{name}/SKILL.md\n\n{prompt}", GEMINI.project_skills),
        None => prompt.to_owned(),
    }
}

/// Its exit code is one of its own, or the HTTP status of a failed request minus 256. It is never a signal.
fn cause_of_exit(finished: &Finished) -> Cause {
    let Exit::Status(status) = finished.exit else { return Cause::Other };
    match status.code().and_then(|code| u64::try_from(code).ok()) {
        Some(41) => Cause::Login,
        Some(44) => Cause::Sandbox,
        Some(52 | 55) => Cause::Start,
        Some(code @ 144..=255) => Cause::of_status(code + 256),
        // Windows keeps the whole number.
        Some(status @ 400..=599) => Cause::of_status(status),
        _ => Cause::Other,
    }
}

impl Redirect for Gemini {
    fn to(&self, url: &str, environment: &mut Environment) -> Box<dyn Cli> {
        environment.remove(&["GEMINI_*", "GOOGLE_*", "CODE_ASSIST_*"]);
        environment.set("GOOGLE_GEMINI_BASE_URL", url);
        environment.set("GEMINI_API_KEY", "no-key-is-needed");
        Box::new(Gemini::default())
    }

    fn probe_arguments(&self) -> &'static [&'static str] {
        &["--help"]
    }

    fn is_confirmed_by(&self, stdout: &str, _: &str) -> bool {
        stdout.contains("Gemini CLI") && stdout.contains("--approval-mode")
    }
}

impl Cli for Gemini {
    fn has_credentials(&self, environment: &Environment) -> bool {
        self.user.has_credentials(environment)
    }

    fn has_stored_login(&self) -> bool {
        !self.user.login_files.is_empty()
    }

    fn bare_command(
        &self,
        program: &Path,
        environment: &Environment,
        workspace: &Workspace,
    ) -> Result<Command> {
        let mut command = workspace.command(program, environment);
        command.envs(own_variables(workspace));
        Ok(command)
    }

    fn sandbox_probe(&self) -> SandboxProbe {
        SandboxProbe::Obstacle("skillgate does not use Gemini CLI's sandbox".to_owned())
    }
}

impl Adapter for Gemini {
    fn harness(&self) -> Harness {
        Harness::Gemini
    }

    fn skills_folder(&self) -> &'static str {
        GEMINI.project_skills
    }

    fn launch(&self, agent: &Agent, trial: &TrialInput, workspace: &Workspace) -> Result<(Command, String)> {
        self.create_home(trial, workspace)?;
        Ok((command(agent, trial, workspace)?, prompt_with(by_name::first_turn(trial, workspace))))
    }

    fn next_turn(
        &self,
        agent: &Agent,
        trial: &TrialInput,
        workspace: &Workspace,
        trace: &Trace,
        prompt: &str,
    ) -> Result<NextTurn> {
        let mut command = command(agent, trial, workspace)?;
        command.args(["--resume", super::session_id(Harness::Gemini, trace)?]);
        Ok(NextTurn::Start(Box::new(command), prompt_with(by_name::split(prompt, workspace))))
    }

    fn refusal(&self, trial: &TrialInput) -> Option<Error> {
        by_name::refusal(Harness::Gemini, trial)
            .or_else(|| hidden_variables::unsupported_mock(Harness::Gemini, trial))
    }

    fn is_invoked_by(&self, prompt: &str, skill: &str) -> bool {
        let mention = format!("@{}/{skill}/SKILL.md", GEMINI.project_skills);
        super::is_slash_command(prompt, skill) || prompt.contains(&mention)
    }

    fn read(&self, line: &str, trace: &mut Trace) {
        stream::read(line, trace);
    }

    fn complete(&self, _: &Agent, workspace: &Workspace, trace: &mut Trace) {
        log::complete(&own_folder(workspace), trace);
        telemetry::note_cut_reply(&own_folder(workspace), trace);
    }

    fn conclude(
        &self,
        _: &Agent,
        trial: &TrialInput,
        finished: &Finished,
        trace: &mut Trace,
    ) -> Result<Ending, Outage> {
        mocks::use_common_names(trial, trace, "mcp_");
        let name = &trial.pack.skill.name;
        let is_invoked = trial.forced || trace.prompts.iter().any(|prompt| self.is_invoked_by(prompt, name));
        let is_attached = trace.skill_folders.iter().any(|folder| Path::new(folder).ends_with(name));
        if is_invoked && !is_attached && !trial.baseline {
            trace.refused =
                Some("it did not attach SKILL.md, possibly because a .gitignore hides that file".to_owned());
        }
        let cause = cause_of_exit(finished);
        let is_explained = trace.outage.as_ref().is_some_and(|outage| outage.recovery != Recovery::Continue);
        if cause == Cause::Other || is_explained {
            return outage::conclude(Harness::Gemini, finished, trace);
        }
        // Its stream gives an error's text but not its status. An error during start-up is only on stderr.
        let reported = trace.outage.take().map(|outage| outage.error.message).unwrap_or_default();
        let details = match reported.split_once(": ") {
            Some((_, details)) => details.to_owned(),
            None => outage::exit_details(finished),
        };
        Err(cause.outage(Harness::Gemini, &details))
    }

    fn redirect(&self) -> Option<&dyn Redirect> {
        Some(self)
    }

    fn carried(&self) -> Value {
        self.user.carried()
    }
}

#[cfg(any(test, fuzzing))]
pub fn ends_normally(events: &[Value]) -> bool {
    events.iter().rfind(|event| event["type"] == "result").is_some_and(|end| end["status"] == "success")
}
