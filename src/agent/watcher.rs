//! Reads an agent's stream during a trial, and says when to stop the agent.

use super::{Agent, Outage, Trace, TrialInput, outage, plugin, trigger};
use crate::process::{Listener, MAX_OUTPUT, StopSignal};

/// No model makes this many calls, but a program in a loop would fill the memory with them.
const MAX_CALLS: usize = 10_000;

pub struct Watcher<'a> {
    agent: &'a Agent,
    trial: &'a TrialInput<'a>,
    pub trace: Trace,
    /// The bytes of stdout in all turns.
    printed: usize,
}

impl<'a> Watcher<'a> {
    pub fn new(agent: &'a Agent, trial: &'a TrialInput<'a>) -> Watcher<'a> {
        Watcher { agent, trial, trace: Trace::default(), printed: 0 }
    }

    /// Whether one process is to serve several turns.
    pub fn keeps_running(&self) -> bool {
        self.trial.case.is_conversation() && self.agent.adapter.reads_turns()
    }

    /// The skill has loaded, which is all that the case asks.
    pub fn can_stop_early(&self) -> bool {
        trigger::can_stop_early(self.agent, self.trial, &self.trace)
    }

    /// The outage of an agent that has done more than a trial can hold.
    pub fn size_limit_outage(&self) -> Option<Outage> {
        if self.trace.calls.len() > MAX_CALLS {
            return Some(outage::too_many_calls(self.agent.harness));
        }
        (self.printed > MAX_OUTPUT).then(|| outage::too_much_output(self.agent.harness))
    }

    fn is_over_budget(&self) -> bool {
        self.trial.max_steps.is_some_and(|most| self.trace.calls.len() as u64 > most)
    }
}

impl Listener for Watcher<'_> {
    fn line(&mut self, line: &[u8]) -> bool {
        self.printed += line.len();
        let line = String::from_utf8_lossy(line);
        tracing::trace!(line = %line.trim_end(), "the agent printed");
        let known = self.trace.calls.len();
        self.agent.adapter.read(&line, &mut self.trace);
        plugin::use_plain_names(self.trial, &mut self.trace, known);
        !(self.is_over_budget()
            || self.can_stop_early()
            || self.trace.has_fatal_outage()
            || self.size_limit_outage().is_some())
    }

    /// What the agent says once it is being stopped is not part of the trial, but it is still paid for.
    fn late_line(&mut self, line: &[u8]) {
        let mut late = Trace::default();
        late.swap_usage(&mut self.trace);
        self.agent.adapter.read(&String::from_utf8_lossy(line), &mut late);
        late.swap_usage(&mut self.trace);
    }

    fn wants_input(&self) -> bool {
        let session = &self.trace.session;
        self.keeps_running() && (session.is_waiting || !session.to_stdin.is_empty())
    }

    fn stop_signal(&self) -> StopSignal {
        self.agent.adapter.stop_signal()
    }
}
