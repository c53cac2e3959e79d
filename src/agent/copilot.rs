//! GitHub Copilot CLI. Each trial has a `COPILOT_HOME` of its own, which hides the user's set-up from it.

mod judging;
mod log;
mod stream;
mod user_setup;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tokio::process::Command;

use super::answering::Judging;
use super::cli::{Cli, Pending};
use super::outage::{self, Cause};
use super::sandbox::SandboxProbe;
use super::self_test::Redirect;
use super::{Adapter, Agent, NextTurn, Outage, Trace, TrialInput, agent_files, by_name, mocks};
use crate::config::{Config, Keys};
use crate::error::{Error, Result};
use crate::files::{self, Access};
use crate::harness::{COPILOT, Harness, SHARED_SKILLS};
use crate::mock::OWN_CALLS;
use crate::pack::{Pack, Skill};
use crate::process::{Exit, Finished};
use crate::record::Ending;
use crate::secrets::Secrets;
use crate::workspace::{Environment, Home, Workspace};
use user_setup::{PROVIDER_URL, UserSetup};

/// They come with the program, and would compete with the skill under test.
const BUNDLED_SKILLS: [&str; 3] = ["customize-cloud-agent", "discover-resources", "github-pr-media"];
const WEB_TOOLS: [&str; 3] = ["web_fetch", "web_search", "fetch_copilot_cli_documentation"];
const SUBAGENT_TOOLS: [&str; 4] = ["task", "read_agent", "write_agent", "list_agents"];
/// These search the user's earlier sessions and repositories on GitHub.
const ACCOUNT_TOOLS: [&str; 2] = ["session_store_sql", "semantic_code_search"];

#[derive(Clone, Default)]
pub struct Copilot {
    user: UserSetup,
}

/// A trial's `COPILOT_HOME`.
fn own_home(workspace: &Workspace) -> PathBuf {
    workspace.scratch.join("copilot")
}

impl Copilot {
    pub fn new(
        config: &Config,
        keys: &Keys,
        environment: &mut Environment,
        secrets: &mut Secrets,
    ) -> Result<Copilot> {
        Ok(Copilot { user: UserSetup::read(config, keys, environment, secrets)? })
    }

    /// A command with a `COPILOT_HOME` of its own, in which these skills are switched off.
    fn command(
        &self,
        program: &Path,
        environment: &Environment,
        workspace: &Workspace,
        disabled_skills: &[String],
    ) -> Result<Command> {
        let mut settings = Value::Object(self.user.settings.clone());
        settings["disabledSkills"] = json!(disabled_skills);
        settings["memory"] = false.into();
        settings["remoteExport"] = false.into();
        settings["ide"] = json!({"autoConnect": false});
        let home = own_home(workspace);
        files::create_folder(&home, Access::OwnerOnly).map_err(Error::writing(&home))?;
        let login = Value::Object(self.user.login.clone());
        for (name, content) in [("settings.json", settings), ("config.json", login)] {
            // A later turn keeps the files as the first turn left them.
            if !home.join(name).exists() {
                files::write_atomic(&home.join(name), content.to_string().as_bytes(), Access::OwnerOnly)?;
            }
        }
        let mut command = workspace.command(program, environment);
        command.env("COPILOT_HOME", home).env("COPILOT_AUTO_UPDATE", "false");
        // It would otherwise unpack itself into each new home, which is 235 MB.
        command.env("COPILOT_PKG_CACHE_HOME", &self.user.cache);
        if let Some(file) = &self.user.providers {
            command.env("COPILOT_PROVIDERS_CONFIG", file);
        }
        Ok(command)
    }

    /// One turn of a trial, without its prompt.
    fn turn(&self, agent: &Agent, trial: &TrialInput, workspace: &Workspace) -> Result<Command> {
        let disabled = foreign_skills(agent, trial, workspace);
        let mut command = self.command(&agent.program, &agent.environment, workspace, &disabled)?;
        let mut withheld = ACCOUNT_TOOLS.to_vec();
        if !trial.network {
            withheld.extend(WEB_TOOLS);
        }
        if !trial.subagents {
            withheld.extend(SUBAGENT_TOOLS);
        }
        command
            .args(["--output-format", "json", "--no-ask-user", "--disable-builtin-mcps"])
            // With narrower permissions, it refuses any command whose text names a path outside the
            // workspace.
            .arg("--allow-all")
            .arg(format!("--excluded-tools={}", withheld.join(",")))
            .args(agent.effort.iter().flat_map(|effort| ["--reasoning-effort", effort]));
        choose_model(&mut command, agent.model.as_deref(), &agent.environment);
        // After its answer it waits for its background commands, and a server never ends.
        let wait = (trial.timeout.as_secs() / 3).max(1);
        command.env("COPILOT_TASK_WAIT_TIMEOUT_SECONDS", wait.to_string());
        if let Some(plugin) = trial.plugin {
            command.arg("--plugin-dir").arg(self.plugin_folder(plugin, workspace));
        }

        // Its commands do not get these.
        let mut hidden = agent.environment.hidden();
        let mocked = &trial.case.surroundings.mocks;
        if !mocked.commands.is_empty() {
            // It hides the value wherever that appears, so the value must be unusual.
            command.env(OWN_CALLS, "started-by-copilot-itself").arg("--bash-env=on");
            hidden.push(OWN_CALLS.to_owned());
        }
        if !hidden.is_empty() {
            command.arg(format!("--secret-env-vars={}", hidden.join(",")));
        }
        if !mocked.servers.is_empty() {
            let file = own_home(workspace).join("mocked-servers.json");
            mocks::write_servers(&file, trial, workspace, str::to_owned)?;
            command.arg(format!("--additional-mcp-config=@{}", file.display()));
        }
        Ok(command)
    }
}

/// The skills that it would find and that are not part of this trial.
fn foreign_skills(agent: &Agent, trial: &TrialInput, workspace: &Workspace) -> Vec<String> {
    let mut names = BUNDLED_SKILLS.map(str::to_owned).to_vec();
    if agent.environment.home == Home::Real {
        let installed = fs::read_dir(agent.home.join(SHARED_SKILLS)).into_iter().flatten().flatten();
        names.extend(installed.map(|folder| Skill::name_in(&folder.path())));
    }
    // A staged skill overrides another of its name, and would be switched off with it.
    let staged = workspace.path.join(COPILOT.project_skills);
    names.retain(|name| !staged.join(name).exists());
    if let Some(skill) = trial.skill {
        names.retain(|name| *name != skill.name);
    }
    names
}

fn choose_model(command: &mut Command, model: Option<&str>, environment: &Environment) {
    let Some(model) = model else { return };
    command.args(["--model", model]);
    // These describe the user's usual model. They would override the flag, and two arms would be the same.
    if environment.get("COPILOT_MODEL") != Some(model) {
        command.env_remove("COPILOT_PROVIDER_WIRE_MODEL").env_remove("COPILOT_PROVIDER_MODEL_ID");
    }
}

fn failed_start(stderr: &str) -> Outage {
    let lines: Vec<&str> = stderr.lines().map(str::trim).filter(|line| !line.is_empty()).take(2).collect();
    let said = lines.join(" ");
    let cause = if said.contains("network fetch failed") {
        Cause::Unreachable
    } else if said.to_lowercase().contains("authenticat") {
        Cause::Login
    } else {
        Cause::Start
    };
    cause.outage(Harness::Copilot, &said)
}

impl Redirect for Copilot {
    fn to(&self, url: &str, environment: &mut Environment) -> Box<dyn Cli> {
        environment.remove(&["COPILOT_*"]);
        environment.set(PROVIDER_URL, format!("{url}/v1"));
        environment.set("COPILOT_OFFLINE", "true");
        Box::new(Copilot { user: UserSetup { cache: self.user.cache.clone(), ..UserSetup::default() } })
    }

    fn probe_arguments(&self) -> &'static [&'static str] {
        &["--version"]
    }

    fn is_confirmed_by(&self, stdout: &str, _: &str) -> bool {
        stdout.starts_with("GitHub Copilot CLI")
    }
}

impl Cli for Copilot {
    fn has_credentials(&self, environment: &Environment) -> bool {
        self.user.has_key_or_provider(environment)
    }

    fn has_stored_login(&self) -> bool {
        !self.user.login.is_empty()
    }

    fn bare_command(
        &self,
        program: &Path,
        environment: &Environment,
        workspace: &Workspace,
    ) -> Result<Command> {
        self.command(program, environment, workspace, &[])
    }

    fn sandbox_probe(&self) -> SandboxProbe {
        SandboxProbe::Obstacle("skillgate does not use Copilot's sandbox".to_owned())
    }

    fn check_isolation(&self, _: &Config, _: &Pack, environment: &Environment) -> Result<Option<String>> {
        let note = "Copilot needs your real home folder for its login or its key command, so its commands also use that folder.";
        Ok((environment.home == Home::Real).then(|| note.to_owned()))
    }

    fn judging<'a>(&'a self, _: &'a Path, _: &'a Environment) -> Pending<'a, Box<dyn Judging>> {
        Box::pin(async { Ok(Box::new(self.clone()) as Box<dyn Judging>) })
    }
}

impl Adapter for Copilot {
    fn harness(&self) -> Harness {
        Harness::Copilot
    }

    fn skills_folder(&self) -> &'static str {
        COPILOT.project_skills
    }

    fn launch(&self, agent: &Agent, trial: &TrialInput, workspace: &Workspace) -> Result<(Command, String)> {
        let mut command = self.turn(agent, trial, workspace)?;
        for file in agent_files::write_images(&trial.case.surroundings.images, workspace)? {
            command.arg("--attachment").arg(file);
        }
        Ok((command, by_name::first_with_instructions(agent, trial, workspace)))
    }

    fn next_turn(
        &self,
        agent: &Agent,
        trial: &TrialInput,
        workspace: &Workspace,
        trace: &Trace,
        prompt: &str,
    ) -> Result<NextTurn> {
        let mut command = self.turn(agent, trial, workspace)?;
        command.arg(format!("--resume={}", super::session_id(Harness::Copilot, trace)?));
        Ok(NextTurn::Start(Box::new(command), by_name::with_instructions(prompt, agent, trial, workspace)))
    }

    fn is_invoked_by(&self, prompt: &str, skill: &str) -> bool {
        super::is_slash_command(prompt, skill)
    }

    fn read(&self, line: &str, trace: &mut Trace) {
        if let Some(event) = trace.event(line) {
            stream::read(&event, trace);
        }
    }

    fn complete(&self, _: &Agent, workspace: &Workspace, trace: &mut Trace) {
        log::complete(&own_home(workspace), trace);
    }

    fn conclude(
        &self,
        _: &Agent,
        trial: &TrialInput,
        finished: &Finished,
        trace: &mut Trace,
    ) -> Result<Ending, Outage> {
        // Without a login or a model it prints no event, and every trial would end in the same way.
        if !trace.traced && matches!(finished.exit, Exit::Status(status) if status.code() == Some(1)) {
            return Err(failed_start(&finished.stderr));
        }
        // It drops a skill that it cannot read, and only its list shows that.
        let listed = trace.listed.get_or_insert_default();
        // A list from the log has no folders, and leaves out a skill that only a person may invoke.
        if let Some(skill) = trial.skill
            && trace.skill_folders.is_empty()
            && skill.manual_only
            && skill.has_valid_yaml()
        {
            listed.push(skill.name.clone());
        }
        // A fixture in another of its folders for skills can override the staged skill.
        let name = &trial.pack.skill.name;
        let staged = Path::new(COPILOT.project_skills).join(name);
        let mut folders = trace.skill_folders.iter().map(Path::new);
        if trial.plugin.is_none() && !trial.baseline {
            let other = folders.find(|folder| folder.ends_with(name) && !folder.ends_with(&staged));
            trace.refused = other.map(|folder| format!("it used the other copy in {}", folder.display()));
        }
        outage::conclude(Harness::Copilot, finished, trace)
    }

    fn redirect(&self) -> Option<&dyn Redirect> {
        Some(self)
    }

    fn carried(&self) -> Value {
        json!([self.user.settings, self.user.providers_digest])
    }
}

#[cfg(any(test, fuzzing))]
pub fn ends_normally(events: &[Value]) -> bool {
    let end = events.iter().rfind(|event| event["type"] == "result");
    end.is_some_and(|end| end["exitCode"] == 0)
        && !events.iter().any(|event| event["type"] == "session.error")
}
