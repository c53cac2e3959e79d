//! The interface that each harness implements.

use std::path::PathBuf;

use serde::{Serialize, Serializer};
use serde_json::Value;
use tokio::process::Command;

use super::self_test::Redirect;
use super::{Agent, NextTurn, Outage, Trace, TrialInput, outage};
use crate::error::{Error, Result};
use crate::harness::Harness;
use crate::pack::{Plugin, Skill};
use crate::process::{Finished, StopSignal};
use crate::record::Ending;
use crate::workspace::Workspace;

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
    /// set `session.is_waiting` when a turn has ended, even with an error.
    fn reads_turns(&self) -> bool {
        false
    }

    /// How it is given a later turn, which `trace` has begun.
    /// This is called only if it supports conversations.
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

    /// The programs that the command of `launch` may start, if the user wrote that command line.
    fn programs(&self, _trial: &TrialInput) -> Vec<String> {
        Vec::new()
    }

    /// A program that the user's command line started by a path, and that does not exist.
    /// It is asked after the line has ended with status 0.
    fn absent_program(&self, _agent: &Agent, _trial: &TrialInput, _workspace: &Workspace) -> Option<String> {
        None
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

    /// Reads one line of its stdout into the trace.
    fn read(&self, line: &str, trace: &mut Trace);

    /// The signal on which it best reports what it has used.
    fn stop_signal(&self) -> StopSignal {
        StopSignal::Terminate
    }

    /// Adds what its stream leaves out, each time that a turn or its process has ended.
    fn complete(&self, _agent: &Agent, _workspace: &Workspace, _trace: &mut Trace) {}

    /// Decides how the trial ended, for a process that exited by itself.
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

impl Serialize for dyn Adapter {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.carried().serialize(serializer)
    }
}
