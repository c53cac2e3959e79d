//! OpenCode. The trial's empty home hides the user's skills, memory, plugins and MCP servers from it.

mod provider;
mod stream;
mod subagents;
mod user_config;

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::{Value, json};
use tokio::process::Command;

use super::cli::Cli;
use super::sandbox::SandboxProbe;
use super::self_test::Redirect;
use super::{
    Adapter, Agent, NextTurn, Outage, Trace, TrialInput, agent_files, by_name, hidden_variables, mocks,
    outage,
};
use crate::config::{Config, Keys};
use crate::error::{Error, Result};
use crate::files::{self, Access};
use crate::harness::{Harness, OPENCODE};
use crate::mock::ServerCommand;
use crate::pack::Pack;
use crate::process::Finished;
use crate::record::Ending;
use crate::secrets::Secrets;
use crate::workspace::{Environment, Workspace};
use provider::Provider;
use user_config::UserConfig;

/// The folder below the home that holds the stored logins and the sessions.
const DATA: &str = ".local/share/opencode";
const BUNDLED_SKILL: &str = "customize-opencode";
/// It writes this file into a workspace that has the folder.
const GENERATED_GITIGNORE: &str = ".opencode/.gitignore";

#[derive(Default)]
pub struct Opencode {
    user: UserConfig,
    /// This is set by `use_model`.
    provider: Provider,
    /// The copy of ripgrep that OpenCode has downloaded for the user.
    ripgrep: Option<PathBuf>,
}

impl Opencode {
    pub fn new(
        config: &Config,
        keys: &Keys,
        environment: &mut Environment,
        secrets: &mut Secrets,
    ) -> Result<Opencode> {
        // If `env` listed these, it would find the user's own skills and sessions.
        environment.remove(&["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"]);
        let user = UserConfig::read(config, keys, secrets)?;
        let ripgrep = which::which_in("rg", Some(user.cache.join("bin")), &user.cache).ok();
        Ok(Opencode { user, provider: Provider::default(), ripgrep })
    }

    fn settings(&self, agent: &Agent, trial: &TrialInput, workspace: &Workspace) -> Result<Value> {
        let mut settings = self.provider.settings();
        settings["share"] = "disabled".into();
        // It would keep a git repository of its own, to undo each step.
        settings["snapshot"] = false.into();
        if hidden_variables::can_hide(agent) {
            settings["shell"] = "bash".into();
        }
        let mut permission = json!({});
        if !by_name::is_staged(BUNDLED_SKILL, workspace) {
            permission["skill"][BUNDLED_SKILL] = "deny".into();
        }
        if !trial.network {
            permission["webfetch"] = "deny".into();
            permission["websearch"] = "deny".into();
        }
        if !trial.subagents {
            permission["task"] = "deny".into();
        }
        settings["permission"] = permission;
        for name in trial.case.surroundings.mocks.servers.keys() {
            let ServerCommand { command, args } = ServerCommand::new(name, workspace)?;
            let words: Vec<String> = [command].into_iter().chain(args).collect();
            settings["mcp"][name] = json!({"type": "local", "command": words});
        }
        Ok(settings)
    }

    fn fill_home(&self, home: &Path) -> io::Result<()> {
        // With these files it assumes that its plugin package is installed, and does not install it at
        // each start.
        let folder = home.join(OPENCODE.user_folder);
        fs::create_dir_all(folder.join("node_modules"))?;
        let lock = json!({"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}});
        fs::write(folder.join("package-lock.json"), lock.to_string())?;
        if let Some(login) = &self.provider.login {
            fs::create_dir_all(home.join(DATA))?;
            agent_files::link_login(login, &home.join(DATA).join("auth.json"))?;
        }
        if let Some(ripgrep) = &self.ripgrep {
            let programs = home.join(".cache/opencode/bin");
            fs::create_dir_all(&programs)?;
            let place = programs.join(ripgrep.file_name().unwrap_or_default());
            files::symlink(ripgrep, &place).or_else(|_| fs::copy(ripgrep, &place).map(drop))?;
        }
        Ok(())
    }

    /// The command for one turn of a trial.
    fn command(&self, agent: &Agent, trial: &TrialInput, workspace: &Workspace) -> Result<Command> {
        let mut own = switches();
        // These settings override those among the fixtures.
        own.push(("OPENCODE_CONFIG_CONTENT", self.settings(agent, trial, workspace)?.to_string()));
        if let Some(catalogue) = &self.provider.catalogue {
            let file = workspace.own("models.json");
            files::write_atomic(&file, catalogue.as_bytes(), Access::OwnerOnly)?;
            own.push(("OPENCODE_MODELS_PATH", file.to_string_lossy().into_owned()));
        }
        if !self.provider.needs_package() {
            // It would install packages into a fixture's `.opencode`.
            own.push(("npm_config_offline", "true".to_owned()));
        }
        let mut command = workspace.command(&agent.program, &agent.environment);
        hidden_variables::set_for_agent_only(&mut command, &own, agent, trial, workspace)?;
        // Without `--auto` it ends at the first question and exits 0. Without a title it asks its model
        // for one.
        command
            .args(["run", "--format", "json", "--auto", "--title", "Trial"])
            .args(["--print-logs", "--log-level", "ERROR"])
            .args(agent.effort.iter().flat_map(|effort| ["--variant", effort]));
        Ok(command)
    }
}

/// Of two skills with one name it keeps the one that it reads last, and the order is random.
fn check_for_other_copy(trial: &TrialInput, workspace: &Workspace) -> Result<()> {
    let others = OPENCODE.skill_folders.iter().filter(|folder| **folder != OPENCODE.project_skills);
    let mut copies = others.map(|folder| format!("{folder}/{}", trial.pack.skill.name));
    match copies.find(|copy| workspace.path.join(copy).join("SKILL.md").exists()) {
        Some(copy) => Err(Error::invalid(format!("opencode would also find the skill in {copy}"))
            .hint("remove that copy from the case's fixtures")),
        None => Ok(()),
    }
}

fn switches() -> Vec<(&'static str, String)> {
    let names = [
        "OPENCODE_DISABLE_AUTOUPDATE",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_LSP_DOWNLOAD",
        // The file of its sessions then has the same name in every build.
        "OPENCODE_DISABLE_CHANNEL_DB",
    ];
    names.map(|name| (name, "1".to_owned())).into()
}

impl Redirect for Opencode {
    fn to(&self, url: &str, _: &mut Environment) -> Box<dyn Cli> {
        Box::new(Opencode { provider: Provider::scripted(url), ..Opencode::default() })
    }

    fn probe_arguments(&self) -> &'static [&'static str] {
        &["--help"]
    }

    fn is_confirmed_by(&self, stdout: &str, stderr: &str) -> bool {
        [stdout, stderr].iter().any(|help| help.contains("opencode run [message"))
    }
}

impl Cli for Opencode {
    fn has_credentials(&self, _: &Environment) -> bool {
        self.user.has_provider
    }

    fn has_stored_login(&self) -> bool {
        !self.user.signed_in_to.is_empty()
    }

    fn use_model(
        &mut self,
        model: Option<&str>,
        keys: &Keys,
        environment: &mut Environment,
        secrets: &mut Secrets,
    ) -> Result<()> {
        self.provider = Provider::choose(model, &self.user, keys, environment, secrets)?;
        Ok(())
    }

    fn bare_command(
        &self,
        program: &Path,
        environment: &Environment,
        workspace: &Workspace,
    ) -> Result<Command> {
        let mut command = workspace.command(program, environment);
        command.envs(switches());
        Ok(command)
    }

    fn sandbox_probe(&self) -> SandboxProbe {
        SandboxProbe::Obstacle("OpenCode has no sandbox".to_owned())
    }

    fn check_isolation(&self, _: &Config, _: &Pack, environment: &Environment) -> Result<Option<String>> {
        let is_missing = self.ripgrep.is_none() && !environment.finds("rg");
        let note = "OpenCode needs ripgrep (rg) to load a skill, and will download it in each trial unless you install it.";
        Ok(is_missing.then(|| note.to_owned()))
    }
}

impl Adapter for Opencode {
    fn harness(&self) -> Harness {
        Harness::Opencode
    }

    fn skills_folder(&self) -> &'static str {
        OPENCODE.project_skills
    }

    fn launch(&self, agent: &Agent, trial: &TrialInput, workspace: &Workspace) -> Result<(Command, String)> {
        check_for_other_copy(trial, workspace)?;
        let home = workspace.home();
        self.fill_home(&home).map_err(Error::writing(&home))?;
        if workspace.path.join(GENERATED_GITIGNORE).symlink_metadata().is_err() {
            files::write_atomic(&workspace.own("had-no-gitignore"), b"", Access::OwnerOnly)?;
        }
        let mut command = self.command(agent, trial, workspace)?;
        for file in agent_files::write_images(&trial.case.surroundings.images, workspace)? {
            command.arg(format!("--file={}", file.display()));
        }
        // Its `--command` would treat SKILL.md as a template, in which `$6` takes words from the prompt.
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
        let mut command = self.command(agent, trial, workspace)?;
        command.args(["--session", super::session_id(Harness::Opencode, trace)?]);
        Ok(NextTurn::Start(Box::new(command), by_name::with_instructions(prompt, agent, trial, workspace)))
    }

    fn refusal(&self, trial: &TrialInput) -> Option<Error> {
        by_name::refusal(Harness::Opencode, trial)
            .or_else(|| hidden_variables::unsupported_mock(Harness::Opencode, trial))
    }

    fn is_invoked_by(&self, prompt: &str, skill: &str) -> bool {
        super::is_slash_command(prompt, skill)
    }

    fn read(&self, line: &str, trace: &mut Trace) {
        stream::read(line, trace);
    }

    fn complete(&self, _: &Agent, workspace: &Workspace, trace: &mut Trace) {
        // Its stream does not name the model, and it never moves to another.
        trace.model = Some(self.provider.full_model());
        subagents::add(&workspace.home().join(DATA).join("opencode.db"), trace);
        let leftover = workspace.path.join(GENERATED_GITIGNORE);
        let is_its_own =
            || fs::read(&leftover).is_ok_and(|text| text.starts_with(b"node_modules\npackage.json\n"));
        if workspace.own("had-no-gitignore").exists() && leftover.is_file() && is_its_own() {
            // If it stays, it shows among the agent's files.
            let _ = fs::remove_file(&leftover);
        }
    }

    fn conclude(
        &self,
        _: &Agent,
        trial: &TrialInput,
        finished: &Finished,
        trace: &mut Trace,
    ) -> Result<Ending, Outage> {
        mocks::use_common_names(trial, trace, "");
        stream::explain_error(&finished.stderr, trace);
        outage::conclude(Harness::Opencode, finished, trace)
    }

    fn redirect(&self) -> Option<&dyn Redirect> {
        Some(self)
    }

    fn carried(&self) -> Value {
        self.provider.without_key()
    }
}

#[cfg(any(test, fuzzing))]
pub fn ends_normally(events: &[Value]) -> bool {
    let end = events.iter().rfind(|event| event["part"]["type"] == "step-finish");
    end.is_some_and(|end| end["part"]["reason"] == "stop")
        && !events.iter().any(|event| event["type"] == "error")
}
