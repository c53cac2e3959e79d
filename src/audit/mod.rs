//! Measures a judge on results that are known to be right or wrong.
//!
//! Each item is graded in the same way as a trial. Its blocking questions are then asked twice more, once in
//! other words and once with their options reversed.

mod built_in;
mod controls;
mod figures;
mod item;
mod labelled;
mod result;
mod verdict;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use encoding_rs::Encoding;
use tokio::task::JoinSet;

use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::files;
use crate::judge::{Judge, MAX_ROUNDS, State};
use crate::record::{self, SCHEMA};
use crate::runner::ConfiguredPack;
use crate::secrets::Secrets;
use crate::settings::JudgeRules;

use item::{Item, Judged};
pub use result::{Audit, Figures, Forecast, Graded, Kind, Share, Source, Verdict};
pub use verdict::{FALSE_FAILS, FALSE_PASSES, FLIPS};

/// Each item gets two requests besides its votes: one reworded, and one reordered.
const VARIED_REQUESTS: usize = 2;

/// The items of one audit.
pub struct Set {
    source: Source,
    path: Option<String>,
    items: Vec<Item>,
    sampled: bool,
    /// What was left out, and why.
    notes: Vec<String>,
}

impl Set {
    /// Loads the labelled file, with the pack's instructions and rules if there is a pack. Without a file it
    /// loads the pack's controls, and without either the built-in set.
    pub async fn load(
        config: &Config,
        pack: Option<&Path>,
        labelled: Option<&Path>,
        encoding: Option<&'static Encoding>,
        flags: &JudgeRules,
    ) -> Result<Set> {
        let configured =
            pack.map(|pack| ConfiguredPack::load(config, &crate::pack::folder(pack)?)).transpose()?;
        let below = match &configured {
            Some(configured) => configured.settings.judge.clone(),
            None => config.settings(&config.root)?.0.judge,
        };
        let rules = flags.clone().or(below);
        let mut notes = Vec::new();
        let (source, path, items) = match (labelled, configured) {
            (Some(file), configured) => {
                let instructions = configured.map(|configured| configured.pack.skill.body.into());
                let items = labelled::items(file, encoding, instructions.as_ref(), &rules, &mut notes)?;
                (Source::Labelled, Some(files::shown(file)), items)
            }
            (None, Some(configured)) => {
                let items = controls::items(&configured, flags, &mut notes).await?;
                (Source::Pack, Some(configured.path), items)
            }
            (None, None) => (Source::BuiltIn, None, built_in::items(&rules)?),
        };
        Ok(Set { source, path, items, sampled: false, notes })
    }

    /// Keeps half right items and half wrong ones, as far as there are enough. It picks the same items every
    /// time.
    pub fn sample(&mut self, most: usize) {
        let all = self.items.len();
        if all <= most {
            return;
        }
        let mut order: Vec<usize> = (0..all).collect();
        order.sort_by_cached_key(|at| files::digest(self.items[*at].id.as_bytes()));
        let (right, wrong): (Vec<_>, Vec<_>) =
            order.into_iter().partition(|at| self.items[*at].kind.is_right());
        let of_right = (most / 2).max(most.saturating_sub(wrong.len())).min(right.len());
        let mut kept = vec![false; all];
        for at in right.into_iter().take(of_right).chain(wrong).take(most) {
            kept[at] = true;
        }
        let items = std::mem::take(&mut self.items).into_iter().zip(kept);
        self.items = items.filter_map(|(item, kept)| kept.then_some(item)).collect();
        self.sampled = true;
        self.notes.push(format!("--max-items kept {most} of {all} items"));
    }

    pub fn size(&self) -> usize {
        self.items.len()
    }

    /// What an audit would send. Without a judge there is no window to fit the states to.
    pub async fn forecast(mut self, judge: Option<&Judge>, secrets: &Secrets) -> Forecast {
        let (mut kinds, mut tokens) = (BTreeMap::new(), 0);
        for item in &self.items {
            *kinds.entry(item.kind).or_default() += 1;
            let Some(judge) = judge else { continue };
            match item.state(judge, secrets).await {
                Ok(State { tokens: once, .. }) => tokens += once * (1 + VARIED_REQUESTS) as u64,
                Err(error) => self.notes.push(format!("{} would not be scored: {}", item.id, error.message)),
            }
        }
        Forecast {
            schema: SCHEMA,
            dry_run: true,
            judge: judge.map(|judge| judge.first.label()),
            source: self.source,
            path: self.path,
            items: self.items.len(),
            kinds,
            least_asks: self.items.len() * (1 + VARIED_REQUESTS),
            most_asks: self.items.len() * (MAX_ROUNDS + VARIED_REQUESTS),
            input_tokens: judge.map(|_| tokens),
            notes: self.notes,
        }
    }

    /// Grades `jobs` items at a time, and calls `tick` as each is done.
    pub async fn audit(self, judge: Judge, secrets: Secrets, jobs: usize, tick: impl Fn()) -> Result<Audit> {
        let (start, shared) = (Instant::now(), Arc::new((judge, secrets)));
        let (mut waiting, mut running) = (self.items.into_iter().enumerate(), JoinSet::new());
        let mut done = BTreeMap::new();
        loop {
            for (at, item) in waiting.by_ref().take(jobs - running.len()) {
                let shared = Arc::clone(&shared);
                running.spawn(async move { (at, item.judge(&shared.0, &shared.1).await) });
            }
            let Some(next) = running.join_next().await else { break };
            let (at, judged) =
                next.map_err(|cause| Error::new(ErrorKind::Internal, format!("an item was lost: {cause}")))?;
            done.insert(at, judged);
            tick();
        }
        let (judge, secrets) = &*shared;
        let judged: Vec<Judged> = done.into_values().collect();
        let mut audit = Audit {
            schema: SCHEMA,
            judge: judge.first.label(),
            second_judge: judge.second.as_ref().map(crate::config::Provider::label),
            uncalibrated: judge.is_uncalibrated(),
            source: self.source,
            path: self.path,
            notes: self.notes,
            sampled: self.sampled,
            duration_ms: record::millis(start.elapsed()),
            ..figures::measure(judged)
        };
        verdict::decide(&mut audit, judge.down());
        secrets.mask_record(&mut audit)?;
        Ok(audit)
    }
}
