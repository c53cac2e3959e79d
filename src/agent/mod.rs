//! Runs one case through an agent and turns what it did into evidence.

mod agent_files;
mod by_name;
mod claude;
mod cli;
mod codex;
mod command;
mod commands;
mod consult;
mod conversation;
mod copilot;
mod cursor;
mod gemini;
mod installed;
mod llm;
mod meter;
mod mocks;
mod opencode;
mod outage;
mod patch;
mod path_scope;
mod plugin;
mod sandbox;
mod script;
mod self_test;
mod staging;
mod trace;
mod trigger;
mod watcher;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Serialize, Serializer};
use serde_json::Value;
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use crate::error::{Error, Result};
use crate::harness::{Ability, HarnessKind};
use crate::limits::{Access, Observed};
use crate::pack::{Case, Pack, Plugin, Skill, Variables};
use crate::process::{Finished, StopSignal};
use crate::record::{self, Ending, Evidence, Paid, Time, Trigger};
use crate::secrets::Secrets;
use crate::settings::{Harness, Sandbox, Settings};
use crate::workspace::{Environment, Home, Workspace};
use crate::{files, mock, text};

pub use cli::{Pending, not_an_agent, user_folder};
pub use consult::{Consultant, Query};
use conversation::{Conversation, NextTurn};
pub use conversation::{EndedTurn, Reply, User};
pub use installed::{AGENTS, Agents, Login};
pub use llm::{Llm, SUBCOMMAND as LLM_LOOP, converse};
pub use mocks::lack_of_mocks;
use outage::unavailable;
pub use outage::{Outage, Recourse, blank};
pub use path_scope::no_matching_fixture;
pub use plugin::{lack_of_plugin, staged_plugin};
use self_test::Redirect;
pub use self_test::{SelfTest, SelfTests};
pub use trace::Trace;
#[cfg(any(test, fuzzing))]
pub use {cli::readers, command::Program, outage::conclude};

/// What differs from one harness to the next.
pub trait Adapter: Send + Sync {
    fn harness(&self) -> Harness;

    /// Where it looks for a project's skills.
    fn skills_folder(&self) -> &'static str;

    /// Where it looks for the user's skills, if a trial moves that out of the home.
    fn moved_skills_folder(&self, _workspace: &Workspace) -> Option<PathBuf> {
        None
    }

    /// Where a plugin is staged. That is outside the workspace, as it is for a user.
    fn plugin_folder(&self, plugin: &Plugin, workspace: &Workspace) -> PathBuf {
        workspace.scratch.join("plugins").join(&plugin.name)
    }

    /// The command for one trial, and what goes to its stdin.
    fn launch(&self, agent: &Agent, trial: &TrialInput, workspace: &Workspace) -> Result<(Command, String)>;

    /// Whether, in a conversation, it keeps running and reads each turn from its stdin. `read` must then
    /// set `session.is_waiting` when a turn has ended, well or not.
    fn reads_turns(&self) -> bool {
        false
    }

    /// How it is given a later turn, which `trace` has begun. Only a harness that holds conversations is asked.
    fn next_turn(
        &self,
        _agent: &Agent,
        _trial: &TrialInput,
        _workspace: &Workspace,
        _trace: &Trace,
        _prompt: &str,
    ) -> Result<NextTurn> {
        Err(Error::bug(format!("{} was given a second turn", self.harness().name())))
    }

    /// The programs that the command of `launch` may start, where that is a line which the user wrote.
    fn programs(&self, _trial: &TrialInput) -> Vec<String> {
        Vec::new()
    }

    /// Why it would never give the skill to its model in this trial.
    fn refusal(&self, _trial: &TrialInput) -> Option<Error> {
        None
    }

    /// What the user should know about how it treats this skill in a trial.
    fn skill_notes(&self, _skill: &Skill) -> Vec<String> {
        Vec::new()
    }

    /// Whether a prompt itself invokes the skill, which the agent's stream would not show.
    fn is_invoked_by(&self, _prompt: &str, _skill: &str) -> bool {
        false
    }

    /// Takes in one line of its stdout.
    fn read(&self, line: &str, trace: &mut Trace);

    /// The signal on which it best reports what it has used.
    fn stop_signal(&self) -> StopSignal {
        StopSignal::Terminate
    }

    /// Adds what its stream leaves out, each time that a turn or its process has ended.
    fn complete(&self, _agent: &Agent, _workspace: &Workspace, _trace: &mut Trace) {}

    /// Says how a process that exited by itself went.
    fn conclude(
        &self,
        _agent: &Agent,
        _trial: &TrialInput,
        finished: &Finished,
        trace: &mut Trace,
    ) -> Result<Ending, Outage> {
        outage::conclude(self.harness(), finished, trace)
    }

    /// How to give it the self-test's scripted model, if that can be done.
    fn redirect(&self) -> Option<&dyn Redirect> {
        None
    }

    /// The user's own configuration that it carries into each trial.
    fn carried(&self) -> Value {
        Value::Null
    }
}

/// A harness, ready to run one pack's cases. A field that is not skipped goes into the key of its trials.
#[derive(Serialize)]
pub struct Agent {
    pub harness: Harness,
    /// Trials are reused only when this is known.
    pub version: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub sandbox: bool,
    /// Things that the user should know about how it runs.
    #[serde(skip)]
    pub notes: Vec<String>,
    /// Only for the harnesses that pass it on.
    seed: Option<u64>,
    /// These two differ from one machine to the next. The version and the adapter stand for them.
    #[serde(skip)]
    program: PathBuf,
    #[serde(skip)]
    home: PathBuf,
    environment: Environment,
    adapter: Box<dyn Adapter>,
}

/// One trial, as an agent sees it. A field that is not skipped goes into the key of its evidence.
#[derive(Serialize)]
pub struct TrialInput<'a> {
    /// Of the pack, the agent gets only `skill` and `case`.
    #[serde(skip)]
    pub pack: &'a Pack,
    /// `None` in a baseline, which is so paid for once however the skill changes.
    pub skill: Option<&'a Skill>,
    #[serde(serialize_with = "Case::serialize_input")]
    pub case: &'a Case,
    pub number: u32,
    pub forced: bool,
    /// The skill is withheld.
    pub baseline: bool,
    /// Other skills to stage.
    pub neighbours: &'a [Arc<Skill>],
    /// A setting that a case can give for itself is here, and not in [`Agent`], which serves the whole pack.
    pub network: bool,
    /// The case's own, with the values that they have here.
    pub variables: Variables,
    /// The plugin that the skill is staged in. A baseline has the rest of it.
    pub plugin: Option<&'a Plugin>,
    /// The agent may start subagents.
    pub subagents: bool,
    /// What tells apart the models that could play the user. Only for a case with a simulated user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_model: Option<&'a str>,
    /// These two only cut a trial short. Stored evidence is held against them when it is reused.
    #[serde(skip)]
    pub timeout: Duration,
    #[serde(skip)]
    pub max_steps: Option<u64>,
}

impl Serialize for dyn Adapter {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.carried().serialize(serializer)
    }
}

pub struct Attempt {
    pub evidence: Evidence,
    /// What to do about it, if the agent did not finish normally.
    pub recourse: Option<Recourse>,
    pub workspace: Workspace,
    pub observed: Observed,
    pub paid: Paid,
}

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
            // It runs no commands, and its tools keep to the workspace.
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
        if let (Sandbox::On, Some(cause)) = (wanted, &obstacle) {
            return Err(unavailable(
                format!("the sandbox cannot be used: {cause}"),
                "put that right, or pass --sandbox off on a machine where the pack's code may do anything",
            ));
        }
        let sandbox = wanted != Sandbox::Off && obstacle.is_none();
        let own = |name: &str| crate::config::variable(&format!("{}_{name}", harness.name().to_uppercase()));
        // An empty flag asks for the agent's default, over what a settings file names.
        let chosen =
            |set: &Option<String>, name| set.clone().or_else(|| own(name)).filter(|it| !it.is_empty());
        let model = chosen(&settings.model, "MODEL").filter(|_| harness != Harness::Script);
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
        notes.extend(unmet(harness, settings, &environment));
        Ok(Agent {
            harness,
            version,
            model,
            effort: chosen(&settings.reasoning_effort, "REASONING_EFFORT"),
            sandbox,
            notes,
            seed: [Harness::Command, Harness::Script].contains(&harness).then(|| settings.seed.unwrap_or(0)),
            program,
            home: config.home.clone(),
            environment,
            adapter,
        })
    }

    /// A digest of all that could change a trial. `None` if that cannot be known.
    /// It covers the values of listed credentials, so `salt` must not be public.
    pub fn key(&self, trial: &TrialInput, salt: &str) -> Result<Option<String>> {
        if self.version.is_none() {
            return Ok(None);
        }
        files::digest_of(&(salt, self, trial)).map(Some)
    }

    /// Whether it reads this variable for itself, so that a case must not set it.
    pub fn uses_variable(&self, name: &str) -> bool {
        self.environment.is_agents(name)
    }

    /// Whether `~` in its commands is the trial's home, and not the user's.
    pub fn commands_have_scratch_home(&self) -> bool {
        self.environment.home == Home::Scratch || (cfg!(unix) && self.harness.has(Ability::SeparateShellHome))
    }

    /// Why it would never give the skill to its model in this trial.
    pub fn refusal(&self, trial: &TrialInput) -> Option<Error> {
        self.adapter.refusal(trial)
    }

    /// `workspace` holds the case's files. The skill is added here.
    /// `user` gives the later turns, if the case is a conversation.
    pub async fn attempt(
        &self,
        trial: &TrialInput<'_>,
        workspace: Workspace,
        user: Option<&mut dyn User>,
        cancel: &CancellationToken,
    ) -> Result<Attempt> {
        let siblings = workspace.siblings();
        let mut workspace = tokio::task::block_in_place(|| self.stage(trial, workspace))?;
        let (command, input) = self.adapter.launch(self, trial, &workspace)?;
        workspace.reserve_all_but(&siblings);
        let mut mocks = mock::Host::start(&trial.case.surroundings.mocks, &workspace, &self.environment)?;
        let mut conversation = Conversation::new(self, trial, &workspace, &mocks, cancel);
        let started_at = Time::now();
        let process = conversation.start(command, &input, &trial.case.prompt)?;
        let ending = Box::pin(conversation.run(process, user)).await;
        let (duration_ms, left_asking) = (record::millis(conversation.duration), conversation.left_asking);
        let mut trace = conversation.into_trace();
        let paid = match ending {
            _ if self.harness == Harness::Script => Paid::default(),
            // Budgets are checked on this, so it must be the whole figure or none.
            Ok(Ending::Finished) if !left_asking => Paid::of(trace.usage),
            _ => trace.meter.so_far(trace.usage),
        };
        trace.usage = paid.usage;
        let ending = mocks::finish(&mut mocks, ending, &trace, &workspace).await;
        let ended =
            ending.and_then(|ending| Ok((ending, trigger::trigger(self, trial, &workspace, &trace)?)));
        let (ending, trigger, recourse) = match ended {
            Ok((ending, trigger)) => (ending, trigger, None),
            Err(outage) => {
                (Ending::Broken { error: *outage.error }, Trigger::Unobserved, Some(outage.recourse))
            }
        };
        let neighbours = trigger::neighbours(self, trial, &trace);
        let observed = std::mem::take(&mut trace.observed);
        let mock_calls = mocks.calls();
        trace.count_mock_calls(mock_calls.len());
        let evidence = Evidence {
            started_at,
            duration_ms,
            ending,
            trigger,
            neighbours,
            mock_calls,
            ..trace.into_evidence()
        };
        Ok(Attempt { evidence, recourse, workspace, observed, paid })
    }

    pub fn access(&self, trial: &TrialInput) -> Access {
        let services = !trial.case.surroundings.services.is_empty();
        Access { harness: self.harness, sandbox: self.sandbox, network: trial.network, services }
    }
}

/// The prompt, for an agent that invokes a skill as `/NAME`.
fn slash_prompt(trial: &TrialInput) -> Result<String> {
    let (name, prompt) = (plugin::full_name(trial), &trial.case.prompt);
    if !trial.forced {
        Ok(prompt.clone())
    } else if name.contains(char::is_whitespace) {
        // The agent would pass it on as plain text, and its stream would not show that.
        Err(Error::invalid(format!("the skill `{name}` cannot be invoked by a name with a space"))
            .hint("give it a `name` of lower-case letters, digits and hyphens"))
    } else {
        Ok(format!("/{name} {prompt}"))
    }
}

/// The id of the session that an agent is to resume.
fn session_id(harness: Harness, trace: &Trace) -> Result<&str> {
    let id = trace.session.id.as_deref().filter(|id| !id.is_empty());
    let message = format!("{} did not name its session, so it cannot be given another turn", harness.name());
    id.ok_or_else(|| unavailable(message, "upgrade it, or use another harness for this case"))
}

/// Whether a prompt starts with `/NAME`.
fn is_slash_command(prompt: &str, skill: &str) -> bool {
    prompt.split_whitespace().next().and_then(|word| word.strip_prefix('/')) == Some(skill)
}

/// The settings that this harness cannot honour, in words.
fn unmet(harness: Harness, settings: &Settings, environment: &Environment) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(agent) = harness.description() {
        if settings.reasoning_effort.is_some() && !harness.has(Ability::TakesEffort) {
            let title = agent.title;
            notes.push(format!("{title} has no switch for reasoning effort, so that setting does nothing."));
        }
        if settings.subagents == Some(false) && !harness.has(Ability::FixedTools) {
            notes.push(format!("{} has no switch for subagents, so that setting does nothing.", agent.title));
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
            "Trials run without {folders} of the project on PATH ({}); `--env PATH` keeps them.",
            files::shown(first)
        ));
    }
    notes
}
