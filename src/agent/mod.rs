//! Runs one case through an agent and turns what it did into evidence.

mod adapter;
mod agent_files;
mod answering;
mod by_name;
mod claude;
mod cli;
mod codex;
mod command;
mod conversation;
mod copilot;
mod cursor;
mod gemini;
mod hidden_variables;
mod installed;
mod json;
mod leaks;
mod llm;
mod mocks;
mod opencode;
mod outage;
mod patch;
mod path_scope;
mod plugin;
mod reply_usage;
mod sandbox;
mod script;
mod self_test;
mod setup;
mod staging;
mod trace;
mod trigger;
mod watcher;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::error::{Error, Result};
use crate::harness::{Ability, Harness};
use crate::limits::{Access, Observed};
use crate::pack::{Case, Pack, Plugin, Skill, Variables};
use crate::record::{self, Ending, Evidence, Paid, Time, Trigger};
use crate::workspace::{Environment, Home, Workspace};
use crate::{files, mock};

pub use adapter::Adapter;
pub use answering::{AnsweringAgent, Query};
pub use cli::{Pending, not_an_agent, user_folder};
use conversation::{Conversation, NextTurn};
pub use conversation::{EndedTurn, Reply, User};
pub use installed::{AGENTS, Agents, Login};
pub use llm::{Llm, SUBCOMMAND as LLM_LOOP, converse};
pub use mocks::unsupported_mocks;
use outage::unavailable;
pub use outage::{Outage, Recovery, no_output};
pub use path_scope::no_matching_fixture;
pub use plugin::{missing_plugin_part, staged_plugin};
pub use self_test::{SelfTest, SelfTests};
pub use trace::Trace;
#[cfg(any(test, fuzzing))]
pub use {cli::readers, command::Program, outage::conclude};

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
    /// This is set only for the harnesses that pass it to their program.
    seed: Option<u64>,
    /// The two paths differ between machines, so the key has the version and the adapter instead.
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
    /// The agent sees only the parts of the pack that are in `skill` and `case`.
    #[serde(skip)]
    pub pack: &'a Pack,
    /// This is `None` in a baseline, so that its trials are reused when the skill changes.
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
    /// The case's variables, with their values on this machine.
    pub variables: Variables,
    /// The plugin that the skill is staged in. A baseline has the rest of it.
    pub plugin: Option<&'a Plugin>,
    /// The agent may start subagents.
    pub subagents: bool,
    /// Identifies the model that plays the user, if the case has a simulated user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_model: Option<&'a str>,
    /// The two limits can only stop a trial early. Stored evidence is compared with them when it is reused.
    #[serde(skip)]
    pub timeout: Duration,
    #[serde(skip)]
    pub max_steps: Option<u64>,
}

pub struct Attempt {
    pub evidence: Evidence,
    /// What to do about it, if the agent did not finish normally.
    pub recovery: Option<Recovery>,
    pub workspace: Workspace,
    pub observed: Observed,
    pub paid: Paid,
}

impl Agent {
    /// A digest of everything that could change a trial. `None` if that cannot be known.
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
        mut workspace: Workspace,
        user: Option<&mut dyn User>,
        cancel: &CancellationToken,
    ) -> Result<Attempt> {
        let siblings = workspace.siblings();
        workspace.note_setup_folders();
        let mut workspace = tokio::task::block_in_place(|| self.stage(trial, workspace))?;
        let (command, input) = self.adapter.launch(self, trial, &workspace)?;
        workspace.reserve_all_but(&siblings);
        let mut mocks = mock::Host::start(&trial.case.surroundings.mocks, &workspace, &self.environment)?;
        let mut conversation = Conversation::new(self, trial, &workspace, &mocks, cancel);
        let home_before = workspace.home_entries();
        let started_at = Time::now();
        let process = conversation.start(command, &input, &trial.case.prompt)?;
        let ending = Box::pin(conversation.run(process, user)).await;
        let (duration_ms, has_open_question) =
            (record::millis(conversation.duration), conversation.has_open_question);
        let mut trace = conversation.into_trace();
        let has_finished = matches!(ending, Ok(Ending::Finished)) && !has_open_question;
        let paid = if self.harness == Harness::Script {
            Paid::default()
        } else if has_finished {
            // Budgets are compared with this, so it must be the complete figure or none.
            Paid::of(trace.usage)
        } else {
            trace.reply_usage.so_far(trace.usage)
        };
        trace.usage = paid.usage;
        let ending = mocks::finish(&mut mocks, ending, &trace, &workspace).await;
        let ended =
            ending.and_then(|ending| Ok((ending, trigger::trigger(self, trial, &workspace, &trace)?)));
        let (ending, trigger, recovery) = match ended {
            Ok((ending, trigger)) => (ending, trigger, None),
            Err(outage) => {
                (Ending::Broken { error: *outage.error }, Trigger::Unobserved, Some(outage.recovery))
            }
        };
        let neighbours = trigger::neighbours(self, trial, &trace);
        let observed = std::mem::take(&mut trace.observed);
        let mock_calls = mocks.calls();
        trace.count_mock_calls(mock_calls.len());
        let mut home_changes = workspace.home_changes(home_before);
        home_changes.append(&mut workspace.setup_home_changes);
        let evidence = Evidence {
            started_at,
            duration_ms,
            ending,
            trigger,
            neighbours,
            mock_calls,
            home_changes,
            ..trace.into_evidence()
        };
        Ok(Attempt { evidence, recovery, workspace, observed, paid })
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
        Err(Error::invalid(format!(
            "the skill `{name}` cannot be invoked, because its name contains a space"
        ))
        .hint("give it a `name` of lower-case letters, digits and hyphens"))
    } else {
        Ok(format!("/{name} {prompt}"))
    }
}

/// The id of the session that an agent is to resume.
fn session_id(harness: Harness, trace: &Trace) -> Result<&str> {
    let id = trace.session.id.as_deref().filter(|id| !id.is_empty());
    let message =
        format!("{} did not report a session id, so the conversation cannot continue", harness.name());
    id.ok_or_else(|| unavailable(message, "upgrade the agent, or run this case with another --harness"))
}

/// Whether a prompt starts with `/NAME`.
fn is_slash_command(prompt: &str, skill: &str) -> bool {
    prompt.split_whitespace().next().and_then(|word| word.strip_prefix('/')) == Some(skill)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slash_command_is_the_whole_first_word() {
        for (prompt, is_command) in [
            ("/greet Ada", true),
            (" /greet", true),
            ("/greeter Ada", false),
            ("use /greet", false),
            ("greet", false),
        ] {
            assert_eq!(is_slash_command(prompt, "greet"), is_command, "{prompt}");
        }
    }
}
