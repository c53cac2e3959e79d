//! Asks an agent one question. The agent is isolated as in a trial, and has no tool that can act.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use super::cli::Standalone;
use super::installed::Installed;
use super::outage;
use super::{Agents, Outage, Trace};
use crate::error::{Error, ErrorKind, Result};
use crate::harness::{self, Ability, Harness};
use crate::process::{self, Exit};
use crate::record::{Evidence, ToolCall};
use crate::tree::Tree;
use crate::workspace::{Environment, Workspace};
use crate::{files, text};

/// The characters kept of an error, which may end with a long text from the agent.
const MAX_ERROR: usize = 360;

/// One agent's way of being asked a question.
pub trait Judging: Send + Sync {
    /// The command that answers `query`, whose prompt it reads from its stdin. `--model` may be added to it.
    fn command(
        &self,
        program: &Path,
        environment: &Environment,
        workspace: &Workspace,
        query: &Query,
    ) -> Result<Command>;

    /// Whether this call in its stream means that it did use a tool.
    fn is_action(&self, _call: &ToolCall) -> bool {
        true
    }

    /// Adds what its stream leaves out, once it has ended.
    fn complete(&self, _workspace: &Workspace, _trace: &mut Trace) {}
}

pub struct AnsweringAgent {
    installed: Arc<Installed>,
    model: Option<String>,
    agent: Standalone,
    judging: Box<dyn Judging>,
}

pub struct Query<'a> {
    /// Replaces the agent's own instructions.
    pub role: &'a str,
    pub prompt: &'a str,
    pub schema: &'a Value,
    pub limit: Duration,
}

impl AnsweringAgent {
    /// The named agent, or else the first that can judge and is signed in.
    pub async fn choose(agents: &mut Agents<'_>, named: Option<Harness>) -> Result<Arc<Installed>> {
        let error = match agents.choose_with(named.unwrap_or_default(), Ability::Judge).await {
            Ok(installed) if installed.harness.has(Ability::Judge) => return Ok(installed),
            Ok(installed) => {
                let name = installed.harness.name();
                let usual = harness::judges().next().map_or("", |agent| agent.name());
                Error::invalid(format!("only {name} is signed in, and its tools cannot be disabled"))
                    .hint(format!("run `skillgate login {usual}`, or select another judge"))
            }
            Err(error) => error,
        };
        let titles: Vec<&str> = harness::judges().map(|agent| agent.title).collect();
        Err(Error {
            kind: ErrorKind::JudgeUnavailable,
            message: format!("{} is needed: {}", text::or_list(&titles), error.message),
            ..error
        })
    }

    pub async fn new(
        agents: &mut Agents<'_>,
        named: Option<Harness>,
        model: Option<String>,
    ) -> Result<AnsweringAgent> {
        let installed = AnsweringAgent::choose(agents, named).await?;
        let agent = Standalone::new(installed.harness, agents.config, agents.keys)?;
        let judging = agent.cli.judging(&installed.program, &agent.environment).await;
        let judging =
            judging.map_err(|error| Error { message: agent.excerpt(&error.message, MAX_ERROR), ..error })?;
        Ok(AnsweringAgent { installed, model, agent, judging })
    }

    pub fn harness(&self) -> Harness {
        self.installed.harness
    }

    /// A digest of everything about the agent that could change an answer.
    pub fn fingerprint(&self) -> Result<String> {
        let variables = &self.agent.environment;
        files::digest_of(&(self.harness(), &self.installed.version, variables, self.agent.cli.carried()))
    }

    /// The answer is JSON text. Dropping the future ends the agent and removes its folder.
    pub async fn ask(&self, query: &Query<'_>) -> Result<Evidence, Outage> {
        self.run(query).await.map_err(|mut outage| {
            outage.error.message = self.agent.excerpt(&outage.error.message, MAX_ERROR);
            outage
        })
    }

    async fn run(&self, query: &Query<'_>) -> Result<Evidence, Outage> {
        let harness = self.harness();
        let workspace = Workspace::new(&Tree::default())?;
        let mut command =
            self.judging.command(&self.installed.program, &self.agent.environment, &workspace, query)?;
        command.args(self.model.iter().flat_map(|model| ["--model", model]));
        let mut trace = Trace::default();
        let acted = |trace: &Trace| trace.calls.iter().any(|call| self.judging.is_action(call));
        let mut on_line = |line: &[u8]| {
            self.agent.cli.read(&String::from_utf8_lossy(line), &mut trace);
            !acted(&trace) && !trace.has_fatal_outage()
        };
        let never = CancellationToken::new();
        let finished =
            process::supervise(command, query.prompt.as_bytes(), query.limit, &never, &mut on_line)
                .await
                .map_err(|cause| Outage::fatal(outage::cannot_start(harness, &cause)))?;
        self.judging.complete(&workspace, &mut trace);
        if acted(&trace) {
            let message = format!("{} used a tool, although it was given none", harness.name());
            return Err(Outage::fatal(outage::unavailable(message, "select another judge")));
        }
        match finished.exit {
            Exit::TimedOut => Err(outage::timeout(harness, query.limit)),
            Exit::Flooded => Err(outage::too_much_output(harness)),
            Exit::Status(_) | Exit::Stopped | Exit::Cancelled => {
                outage::conclude(harness, &finished, &mut trace).map(|_| trace.into_evidence())
            }
        }
    }
}
