//! What one command has run and paid for, and the limits on that.

use std::time::{Duration, Instant};

use serde::Serialize;

use crate::error::ErrorKind;
use crate::record::{self, Paid, Run, Spent};
use crate::settings::Settings;
use crate::text;

/// A command with several plans carries this from each to the next, so that one limit covers them all.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Totals {
    pub trials: usize,
    pub reused_trials: usize,
    pub spent: Spent,
    /// What was spent on the model that writes cases or descriptions.
    pub writer_spent: Paid,
    #[serde(skip)]
    start: Instant,
}

impl Default for Totals {
    fn default() -> Totals {
        Totals {
            trials: 0,
            reused_trials: 0,
            spent: Spent::default(),
            writer_spent: Paid::default(),
            start: Instant::now(),
        }
    }
}

impl Totals {
    pub fn add_runs(&mut self, runs: &[Run]) {
        let (trials, reused) = record::count_trials(runs);
        self.trials += trials;
        self.reused_trials += reused;
        self.spent = self.spent.plus(runs.iter().map(Run::spent).sum());
    }

    /// The first limit of these settings that has been reached.
    pub fn limit_reached(&self, settings: &Settings) -> Option<(ErrorKind, String)> {
        let used = self.spent.usage().plus(self.writer_spent.usage);
        if let Some(limit) = settings.max_spend_usd
            && used.cost_usd.unwrap_or(0.0) >= limit
        {
            return Some((ErrorKind::Cancelled, format!("spending limit of {}", text::dollars(limit))));
        }
        if let Some(limit) = settings.max_tokens
            && used.tokens().unwrap_or(0) >= limit
        {
            return Some((ErrorKind::Cancelled, format!("token limit of {limit}")));
        }
        if let Some(limit) = settings.time_limit
            && self.start.elapsed() >= Duration::from_secs(limit)
        {
            return Some((ErrorKind::Timeout, format!("time limit of {limit} s")));
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::Usage;

    #[test]
    fn a_limit_covers_the_agent_the_judge_and_the_writer_together() {
        let paid = Paid::of(Usage { input_tokens: Some(90), output_tokens: Some(10), cost_usd: Some(0.5) });
        let spent = Spent { agent: paid, judge: paid, ..Spent::default() };
        let totals = Totals { spent, writer_spent: paid, ..Totals::default() };
        let default = Settings::default;
        for (settings, expected) in [
            (default(), None),
            (Settings { max_spend_usd: Some(1.5), ..default() }, Some(ErrorKind::Cancelled)),
            (Settings { max_spend_usd: Some(1.51), ..default() }, None),
            (Settings { max_tokens: Some(300), ..default() }, Some(ErrorKind::Cancelled)),
            (Settings { max_tokens: Some(301), ..default() }, None),
            (Settings { time_limit: Some(0), ..default() }, Some(ErrorKind::Timeout)),
            (Settings { time_limit: Some(3600), ..default() }, None),
        ] {
            assert_eq!(totals.limit_reached(&settings).map(|(kind, _)| kind), expected, "{settings:?}");
        }
    }
}
