//! Runs an agent through the turns of a trial. Most trials have only one turn.
//!
//! An agent either keeps running and reads each turn from its stdin, or is started again for each.

use std::time::{Duration, Instant};

use tokio::process::Command;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::cli::Pending;
use super::outage::{self, Cause};
use super::watcher::Watcher;
use super::{Agent, Outage, Trace, TrialInput, trigger};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Observed;
use crate::mock;
use crate::process::{Exit, Finished, Running};
use crate::record::{Ending, Evidence, Limit, LimitKind, Trigger, TurnState};
use crate::workspace::{MissingPrograms, Workspace, Wrapper};

/// The longest value that Windows and Linux take in one variable.
const MAX_VARIABLE: usize = if cfg!(windows) { 32_000 } else { 120 << 10 };

/// How an agent is given the next turn.
pub enum NextTurn {
    /// It is still running, and reads this.
    Write(String),
    /// It is started again by this command, with this on its stdin.
    Start(Box<Command>, String),
}

/// The other side of a conversation.
pub trait User: Send {
    /// The user's next message, after a turn has ended normally. `None` ends the conversation.
    fn reply<'a>(&'a mut self, turn: EndedTurn<'a>) -> Pending<'a, Option<Reply>>;
}

pub struct EndedTurn<'a> {
    /// What the stream has shown so far. It is not masked.
    pub evidence: Evidence,
    pub observed: &'a Observed,
    pub workspace: &'a Workspace,
}

pub struct Reply {
    pub prompt: String,
    pub simulated: bool,
    /// To be recorded with the turn that has ended.
    pub state: Option<TurnState>,
}

pub struct Conversation<'a> {
    agent: &'a Agent,
    trial: &'a TrialInput<'a>,
    workspace: &'a Workspace,
    mocks: &'a mock::Host,
    cancel: &'a CancellationToken,
    watcher: Watcher<'a>,
    /// The agent's own time, in all its turns.
    pub duration: Duration,
    /// The agent asked a question after the last turn, and was stopped.
    pub has_open_question: bool,
}

pub struct Process {
    running: Running,
    missing: MissingPrograms,
}

/// The state of an agent when a turn has ended.
enum TurnEnd {
    Waiting(Box<Process>),
    Ended(Ending),
}

impl<'a> Conversation<'a> {
    pub fn new(
        agent: &'a Agent,
        trial: &'a TrialInput<'a>,
        workspace: &'a Workspace,
        mocks: &'a mock::Host,
        cancel: &'a CancellationToken,
    ) -> Conversation<'a> {
        let mut watcher = Watcher::new(agent, trial);
        watcher.trace.prompts.push(trial.case.prompt.clone());
        if trial.case.is_conversation() {
            watcher.trace.begin_turn(&trial.case.prompt, false);
        }
        Conversation {
            agent,
            trial,
            workspace,
            mocks,
            cancel,
            watcher,
            duration: Duration::ZERO,
            has_open_question: false,
        }
    }

    pub fn into_trace(self) -> Trace {
        self.watcher.trace
    }

    /// Starts the agent for the turn that has this prompt.
    pub fn start(&self, mut command: Command, input: &str, prompt: &str) -> Result<Box<Process>> {
        let Conversation { agent, trial, workspace, .. } = *self;
        if agent.sandbox && cfg!(target_os = "macos") {
            Wrapper::Mktemp.apply(&mut command, workspace)?;
        }
        command.envs(trial.variables.iter().filter_map(|(name, value)| Some((name, value.as_ref()?))));
        if prompt.len() <= MAX_VARIABLE && !prompt.contains('\0') {
            command.env("SKILLGATE_TASK", prompt);
        }
        let programs = agent.adapter.programs(trial);
        let missing = MissingPrograms::watch(programs, &mut command, workspace, &agent.environment)?;
        self.mocks.apply(&mut command, workspace)?;
        let mut running =
            Running::start(command).map_err(|cause| outage::cannot_start(agent.harness, &cause))?;
        running.write(input.as_bytes());
        if !self.watcher.keeps_running() {
            running.close_input();
        }
        Ok(Box::new(Process { running, missing }))
    }

    /// Runs until the user has no more to say, or until a turn does not end normally.
    pub async fn run(
        &mut self,
        mut process: Box<Process>,
        mut user: Option<&mut dyn User>,
    ) -> Result<Ending, Outage> {
        loop {
            let waiting = match self.watch(process).await? {
                TurnEnd::Waiting(process) => Some(process),
                TurnEnd::Ended(Ending::Finished) => None,
                TurnEnd::Ended(cut_short) => return Ok(cut_short),
            };
            let mut reply = None;
            if self.trial.case.is_conversation()
                && let Some(user) = user.as_mut()
            {
                reply = user.reply(self.end_turn()).await?;
            }
            match (reply, waiting) {
                (Some(reply), waiting) => process = self.next_turn(reply, waiting)?,
                (None, Some(process)) => return self.close(process).await,
                (None, None) => return Ok(Ending::Finished),
            }
        }
    }

    fn end_turn(&mut self) -> EndedTurn<'_> {
        let Conversation { agent, trial, workspace, .. } = *self;
        let mock_calls = self.mocks.calls();
        self.watcher.trace.end_turn();
        self.watcher.trace.count_mock_calls(mock_calls.len());
        let trace = &self.watcher.trace;
        // An error is ignored here. It is reported at the end of the trial, unless a later turn resolves it.
        let trigger = trigger::trigger(agent, trial, workspace, trace).unwrap_or(Trigger::Unobserved);
        let neighbours = trigger::neighbours(agent, trial, trace);
        let evidence = Evidence { trigger, neighbours, mock_calls, ..trace.evidence_so_far() };
        EndedTurn { evidence, observed: &trace.observed, workspace }
    }

    fn next_turn(&mut self, reply: Reply, waiting: Option<Box<Process>>) -> Result<Box<Process>, Outage> {
        let Conversation { agent, trial, workspace, .. } = *self;
        let trace = &mut self.watcher.trace;
        if let Some(ended) = trace.turns.last_mut() {
            ended.state = reply.state;
        }
        trace.begin_turn(&reply.prompt, reply.simulated);
        let next = agent.adapter.next_turn(agent, trial, workspace, trace, &reply.prompt)?;
        if std::mem::take(&mut trace.session.questions).is_empty() {
            trace.prompts.push(reply.prompt.clone());
        }
        match (next, waiting) {
            (NextTurn::Write(input), Some(mut process)) => {
                process.running.write(input.as_bytes());
                Ok(process)
            }
            (NextTurn::Write(_), None) => {
                Err(Cause::Other.outage(agent.harness, "it exited before the conversation had ended"))
            }
            (NextTurn::Start(command, input), _) => {
                trace.forget_ids();
                Ok(self.start(*command, &input, &reply.prompt)?)
            }
        }
    }

    /// Ends an agent that waits for a turn that will not come.
    async fn close(&mut self, mut process: Box<Process>) -> Result<Ending, Outage> {
        // If its input were closed, it might act without an answer, and the case did not ask for that.
        if !self.watcher.trace.session.questions.is_empty() {
            self.has_open_question = true;
            return self.end(process, Exit::Stopped).await;
        }
        process.running.close_input();
        loop {
            match self.watch(process).await? {
                TurnEnd::Waiting(still) => process = still,
                TurnEnd::Ended(ending) => return Ok(ending),
            }
        }
    }

    async fn watch(&mut self, mut process: Box<Process>) -> Result<TurnEnd, Outage> {
        loop {
            let (start, left) = (Instant::now(), self.trial.timeout.saturating_sub(self.duration));
            let exit = process.running.watch(left, self.cancel, &mut self.watcher).await;
            self.duration += start.elapsed();
            if let Some(exit) = exit.map_err(|cause| outage::cannot_start(self.agent.harness, &cause))? {
                return self.end(process, exit).await.map(TurnEnd::Ended);
            }
            let trace = &mut self.watcher.trace;
            process.running.write(std::mem::take(&mut trace.session.to_stdin).as_bytes());
            if !std::mem::take(&mut trace.session.is_waiting) {
                continue;
            }
            if trace.has_ended_normally() {
                block_in_place(|| self.agent.adapter.complete(self.agent, self.workspace, trace));
                return Ok(TurnEnd::Waiting(process));
            }
            // It exits when its input closes, and the error is then reported as for a single turn.
            process.running.close_input();
        }
    }

    async fn end(&mut self, process: Box<Process>, exit: Exit) -> Result<Ending, Outage> {
        let start = Instant::now();
        let finished = process.running.end(exit, &mut self.watcher).await;
        self.duration += start.elapsed();
        let mut absent = process.missing.called().map(str::to_owned);
        if absent.is_none() && finished.exit.success() {
            absent = self.agent.adapter.absent_program(self.agent, self.trial, self.workspace);
        }
        let trace = &mut self.watcher.trace;
        trace.observed.limits.extend(absent.map(|name| Limit::new(LimitKind::Program, name, 0)));
        self.conclude(&finished)
    }

    fn conclude(&mut self, finished: &Finished) -> Result<Ending, Outage> {
        let Conversation { agent, trial, workspace, has_open_question, .. } = *self;
        let (can_stop_early, over_limit) = (self.watcher.can_stop_early(), self.watcher.size_limit_outage());
        let trace = &mut self.watcher.trace;
        block_in_place(|| agent.adapter.complete(agent, workspace, trace));
        match finished.exit {
            Exit::Status(_) => agent.adapter.conclude(agent, trial, finished, trace),
            Exit::Stopped => {
                let ending = if has_open_question {
                    Ending::Finished
                } else if can_stop_early {
                    Ending::Triggered
                } else {
                    Ending::OverBudget
                };
                match over_limit.or(trace.outage.take()) {
                    Some(outage) => Err(outage),
                    None => Ok(ending),
                }
            }
            Exit::TimedOut => Err(outage::timeout(agent.harness, trial.timeout)),
            Exit::Cancelled => {
                Err(Error::new(ErrorKind::Cancelled, "the trial was stopped before it finished").into())
            }
            Exit::Flooded => Err(outage::too_much_output(agent.harness)),
        }
    }
}
