//! Adds what a subagent did to the trace of the agent whose stream left that out.

use super::Trace;
use crate::agent::outage::unavailable;
use crate::harness::Harness;
use crate::record::ToolCall;

impl Trace {
    /// Puts the calls of `inner` after the call at `start`, which started that subagent and names it.
    pub fn add_subagent(&mut self, start: usize, inner: Trace) {
        let Some(name) = self.calls.get(start).map(|call| call.target.clone()) else { return };
        let (first, added) = (start + 1, inner.calls.len());
        let starts = self.subagents.iter_mut().filter_map(|subagent| subagent.call.as_mut());
        for place in self.by_id.values_mut().chain(starts).filter(|place| **place >= first) {
            *place += added;
        }
        for limit in self.observed.limits.iter_mut().filter(|limit| limit.calls > first) {
            limit.calls += added;
        }
        for (place, call) in (first..).zip(inner.calls) {
            let subagent = call.subagent.clone().or_else(|| Some(name.clone()));
            self.insert(place, ToolCall { subagent, ..call });
        }
        for mut limit in inner.observed.limits {
            limit.calls += first;
            self.observed.limits.push(limit);
        }
        self.skill_folders.extend(inner.skill_folders);
        self.usage = self.usage.plus(inner.usage);
        self.outage = self.outage.take().or(inner.outage);
    }

    /// Without its calls, no check could say that something was never done.
    pub fn note_hidden_subagent(&mut self, harness: Harness) {
        let message = format!(
            "{} started a subagent, but wrote no log that shows what the subagent did",
            harness.name()
        );
        self.note_outage(unavailable(message, "upgrade the agent, or set `subagents: false`").into());
    }
}
