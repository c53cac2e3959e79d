//! Sets up an [`Agent`] from the settings of a run.

use std::path::PathBuf;

use super::outage::unavailable;
use super::{Adapter, Agent, Agents, Llm, cli, command, llm, script, staged_plugin};
use crate::error::Result;
use crate::harness::{Ability, Harness, HarnessKind};
use crate::pack::Pack;
use crate::secrets::Secrets;
use crate::settings::{Sandbox, Settings};
use crate::workspace::Environment;
use crate::{config, files, text};

impl Agent {
    /// Sets up the harness that `settings` name, and adds its credentials to `secrets`.
    pub async fn new(
        agents: &mut Agents<'_>,
        pack: &Pack,
        settings: &Settings,
        secrets: &mut Secrets,
    ) -> Result<Agent> {
        let (config, keys) = (agents.config, agents.keys);
        let wanted = settings.sandbox.unwrap_or_default();
        let mut notes = Vec::new();
        let named = settings.harness.unwrap_or_default();
        let no_sandbox = Some(format!("the {} harness has no sandbox", named.name()));
        let (harness, program, version, obstacle) = match named.kind() {
            HarnessKind::Command => (named, PathBuf::new(), settings.command_version.clone(), no_sandbox),
            HarnessKind::Script => (named, PathBuf::new(), None, no_sandbox),
            // It runs no commands, and its tools cannot leave the workspace.
            HarnessKind::Llm => {
                notes.extend(llm::scripts_note(&pack.skill));
                (named, PathBuf::new(), Some(env!("CARGO_PKG_VERSION").to_owned()), None)
            }
            HarnessKind::Auto | HarnessKind::Agent(_) => {
                let installed = agents.choose(named).await?;
                let obstacle = if wanted == Sandbox::Off {
                    None
                } else {
                    installed.sandbox_obstacle(config, keys).await
                };
                if let Some(cause) = &obstacle {
                    notes.push(format!("The agent runs without a sandbox: {cause}."));
                }
                (installed.harness, installed.program.clone(), installed.version.clone(), obstacle)
            }
        };
        if wanted == Sandbox::On
            && let Some(cause) = &obstacle
        {
            return Err(unavailable(
                format!("the sandbox cannot be used: {cause}"),
                "fix the sandbox, or pass --sandbox off if you trust the pack's code with this machine",
            ));
        }
        let sandbox = wanted != Sandbox::Off && obstacle.is_none();
        let model = if harness == Harness::Script {
            None
        } else {
            setting_or_variable(settings.model.as_deref(), harness, "MODEL")
        };
        let mut environment = Environment::new(config, keys, &settings.env);
        let adapter: Box<dyn Adapter> = match harness.kind() {
            HarnessKind::Llm => Box::new(Llm::new(keys, settings, &mut environment)?),
            HarnessKind::Command => Box::new(command::Program::new(config, settings)?),
            HarnessKind::Script => Box::new(script::Script),
            HarnessKind::Auto | HarnessKind::Agent(_) => {
                let mut cli = cli::configure(harness, config, keys, &mut environment, secrets)?;
                cli.use_model(model.as_deref(), keys, &mut environment, secrets)?;
                notes.extend(cli.check_isolation(config, pack, &environment)?);
                cli
            }
        };
        environment.add_secrets_to(secrets);
        notes.extend(adapter.skill_notes(&pack.skill));
        notes.extend(staged_plugin(harness, pack).iter().flat_map(|plugin| plugin.notes.clone()));
        notes.extend(notes_on_settings(harness, settings, &environment));
        let takes_seed = matches!(harness, Harness::Command | Harness::Script);
        Ok(Agent {
            harness,
            version,
            model,
            effort: setting_or_variable(settings.reasoning_effort.as_deref(), harness, "REASONING_EFFORT"),
            sandbox,
            notes,
            seed: takes_seed.then(|| settings.seed.unwrap_or(0)),
            program,
            home: config.home.clone(),
            environment,
            adapter,
        })
    }
}

/// The setting, or else the harness's own variable, such as `CLAUDE_MODEL` for the suffix `MODEL`.
pub(super) fn setting_or_variable(setting: Option<&str>, harness: Harness, suffix: &str) -> Option<String> {
    let value = match setting {
        Some(value) => value.to_owned(),
        None => config::variable(&format!("{}_{suffix}", harness.name().to_uppercase()))?,
    };
    // An empty flag asks for the agent's default, even if a settings file has a value.
    if value.is_empty() { None } else { Some(value) }
}

/// Notes on the settings that do not have their full effect with this harness.
fn notes_on_settings(harness: Harness, settings: &Settings, environment: &Environment) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(agent) = harness.description() {
        if settings.reasoning_effort.is_some() && !harness.has(Ability::TakesEffort) {
            let title = agent.title;
            notes.push(format!("{title} has no option for reasoning effort, so that setting is ignored."));
        }
        if settings.subagents == Some(false) && !harness.has(Ability::FixedTools) {
            notes
                .push(format!("{} cannot disable subagents, so `subagents: false` is ignored.", agent.title));
        }
        if settings.max_spend_usd.is_some() && !harness.has(Ability::ReportsCost) {
            let name = agent.name();
            notes.push(format!("{name} reports no cost, so the spending limit counts only the judge. --max-tokens counts both."));
        }
    }
    if harness == Harness::Llm && settings.max_spend_usd.is_some() {
        notes.push("The spending limit counts the llm harness only if its server reports a cost.".to_owned());
    }
    for name in settings.env.iter().filter(|name| environment.get(name).is_none()) {
        notes.push(format!("{name} is listed under `env`, but is not set."));
    }
    if let [first, ..] = &environment.off_path[..] {
        let folders = text::count(environment.off_path.len(), "folder");
        notes.push(format!(
            "Trials run without {folders} of the project on PATH ({}). Pass `--env PATH` to keep the whole PATH.",
            files::shown(first)
        ));
    }
    notes
}
