//! Splits a run into shards, and merges their results.

use std::collections::BTreeSet;

use super::{ConfiguredPack, conditions};
use crate::error::{Error, Result};
use crate::record::{Gate, Library, Run, SCHEMA, Shard};
use crate::settings::Settings;
use crate::{files, gate, text};

/// Assigns the runnable cases of all packs to the shards in turn.
pub struct Split {
    shard: Option<Shard>,
    position: usize,
    /// The packs and cases that were split. They must be the same on every machine.
    members: Vec<(String, Vec<usize>, Vec<bool>)>,
    /// The settings of each pack that was split, with the variables that its cases name.
    pub settings: Vec<Settings>,
}

impl Split {
    pub fn new(shard: Option<Shard>) -> Split {
        Split { shard, position: 0, members: Vec::new(), settings: Vec::new() }
    }

    pub fn digest(&self) -> Result<Option<String>> {
        self.shard.map(|_| files::digest_of(&self.members)).transpose()
    }

    /// Adds something else that all shards must have in common.
    pub fn include(&mut self, fact: String) {
        self.members.push((fact, Vec::new(), Vec::new()));
    }

    /// Whether this shard gets the next pack's first case. That shard also gets its skipped and removed
    /// cases.
    pub fn owns_next(&self) -> bool {
        self.shard.is_none_or(|shard| shard.owns(self.position))
    }

    /// Keeps this shard's cases, and says whether it has any part in the pack.
    /// Skipped cases go with the pack's first runnable one, so that they are counted once.
    pub fn keep(
        &mut self,
        configured: &ConfiguredPack,
        cases: &mut Vec<usize>,
        runnable: impl Fn(&usize) -> bool,
    ) -> Result<bool> {
        let Some(shard) = self.shard else { return Ok(true) };
        self.members.push((configured.digest()?, cases.clone(), cases.iter().map(&runnable).collect()));
        self.settings.push(configured.with_all_listed(&configured.settings));
        let has_first = shard.owns(self.position);
        cases.retain(|case| {
            let owned = if runnable(case) { shard.owns(self.position) } else { has_first };
            self.position += usize::from(runnable(case));
            owned
        });
        Ok(has_first || !cases.is_empty())
    }
}

/// Merges several results into one, and decides its gate again. The shards of a pack become one run. If a
/// shard is missing, the result is not scored, unless `one_shard` asks about a single shard.
pub fn merge(parts: Vec<Library>, one_shard: bool) -> Result<Library> {
    let Some(first) = parts.first() else { return Err(Error::invalid("no result was given")) };
    if one_shard && parts.iter().any(|part| part.shard != first.shard) {
        return Err(Error::invalid("--partial shows only one shard, but several were given")
            .hint("leave out --partial to merge them"));
    }
    let missing = if one_shard { None } else { missing_shards(&parts)? };
    conditions::check_same(parts.iter().flat_map(|part| &part.runs))?;
    let has_same_path = parts.iter().all(|part| part.path == first.path);
    let mut whole = Library {
        schema: SCHEMA,
        path: if has_same_path { first.path.clone() } else { String::new() },
        shard: if one_shard { first.shard } else { None },
        split_digest: if one_shard { first.split_digest.clone() } else { None },
        changed_skills: parts.iter().flat_map(|part| part.changed_skills.clone()).collect(),
        lacking_evals: parts.iter().flat_map(|part| part.lacking_evals.clone()).collect(),
        nothing_selected: parts.iter().all(|part| part.nothing_selected),
        ..Library::default()
    };
    for part in parts {
        for run in part.runs {
            let sharded = part.shard.is_some();
            let is_same = |known: &Run| known.run_id == run.run_id || (sharded && known.pack == run.pack);
            match whole.runs.iter_mut().find(|known| is_same(known)) {
                Some(known) if known.run_id == run.run_id => {}
                Some(known) => merge_run(known, run)?,
                None => whole.runs.push(run),
            }
        }
        whole.error = whole.error.or(part.error);
        whole.selection = whole.selection.or(part.selection);
        whole.without_evals.extend(part.without_evals);
        whole.not_selected.extend(part.not_selected);
        whole.unrun_evals.extend(part.unrun_evals);
    }
    whole.unrun_evals.sort();
    whole.unrun_evals.dedup();
    for names in [&mut whole.without_evals, &mut whole.not_selected] {
        names.sort();
        names.dedup();
        names.retain(|name| whole.runs.iter().all(|run| run.pack != *name));
    }
    whole.lacking_evals.sort();
    whole.lacking_evals.dedup();
    whole.changed_skills.sort_by(|a, b| a.pack.cmp(&b.pack));
    whole.changed_skills.dedup_by(|a, b| a.pack == b.pack);
    whole.runs.sort_by(|a, b| a.pack.cmp(&b.pack));
    for run in &mut whole.runs {
        run.tasks.sort_by_key(|task| task.line);
        if missing.is_none() && !one_shard {
            (run.scope.shard, run.scope.split_digest) = (None, None);
            run.scope.conditions.clear();
        }
        gate::conclude(run);
    }
    gate::conclude_library(&mut whole);
    // What the missing cases did is unknown, so no verdict on the whole is given.
    if let Some(error) = missing {
        whole = Library {
            gate: Gate::NotScored,
            passed: false,
            nothing_selected: false,
            error: Some(error),
            ..whole
        };
    }
    Ok(whole)
}

fn merge_run(whole: &mut Run, part: Run) -> Result<()> {
    let both_ran = whole.digest.is_some() && part.digest.is_some();
    // The agent's version and its sandbox may differ from one machine to the next.
    let asked = |run: &Run| {
        let setup = run.setup.clone().map(|setup| {
            (setup.harness, setup.model, setup.reasoning_effort, setup.seed, setup.judge, setup.second_judge)
        });
        (run.rules, run.scope.lowered.clone(), run.scope.neighbours.clone(), setup)
    };
    if both_ran && asked(whole) != asked(&part) {
        return Err(Error::invalid(format!("the shards of {} were run with different settings", part.pack))
            .hint("run every shard with the same flags"));
    }
    conditions::check_same_model(whole, &part)?;
    // A shard that could not start ran none of its cases, so the pack keeps that shard's error.
    if !both_ran {
        if whole.digest.is_some() {
            *whole = part;
        }
        return Ok(());
    }
    whole.started_at = whole.started_at.min(part.started_at);
    whole.duration_ms = whole.duration_ms.max(part.duration_ms);
    whole.error = None;
    whole.cancelled |= part.cancelled;
    let mut new_notes = part.notes;
    new_notes.retain(|note| !whole.notes.contains(note));
    whole.notes.extend(new_notes);
    whole.passed_over.merge(part.passed_over);
    whole.tasks.extend(part.tasks);
    if let (Some(whole), Some(part)) = (&mut whole.against, part.against) {
        whole.cases.extend(part.cases);
    }
    Ok(())
}

fn missing_shards(parts: &[Library]) -> Result<Option<Error>> {
    let Some((first, count)) = parts.iter().find_map(|part| Some((part, part.shard?.count))) else {
        return Ok(None);
    };
    if let Some(shard) = parts.iter().filter_map(|part| part.shard).find(|shard| !shard.is_valid()) {
        return Err(Error::invalid(format!("{shard} is not a valid shard number"))
            .hint("use the summary.json that skillgate wrote, without editing it"));
    }
    let mut seen = BTreeSet::new();
    // A shard that failed before it had a plan names no split. Its error keeps the whole from being green.
    for part in parts.iter().filter(|part| part.error.is_none()) {
        let same_split =
            (part.split_digest == first.split_digest && part.path == first.path) || first.error.is_some();
        let Some(shard) = part.shard.filter(|shard| shard.count == count && same_split) else {
            return Err(Error::invalid("these results are not shards of the same run").hint(
                "give shards that were run on the same commit, with the same selection and the same N",
            ));
        };
        if !seen.insert(shard.index) {
            return Err(Error::invalid(format!("shard {shard} is given twice")).hint("give each shard once"));
        }
    }
    let absent: Vec<String> =
        (1..=count).filter(|index| !seen.contains(index)).map(|index| format!("{index}/{count}")).collect();
    if absent.is_empty() {
        return Ok(None);
    }
    let subject = if absent.len() == 1 { "a shard is" } else { "shards are" };
    let message = format!("{subject} missing: {}", text::one_line(&absent.join(", "), 200));
    Ok(Some(Error::invalid(message).hint("give the summary.json of every shard")))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An empty result of one shard. `split` names what was split.
    fn part(index: usize, count: usize, split: &str) -> Library {
        Library {
            shard: Some(Shard { index, count }),
            split_digest: Some(split.to_owned()),
            ..Library::default()
        }
    }

    #[test]
    fn a_missing_shard_is_named() {
        for (parts, expected) in [
            (vec![Library::default()], None),
            (vec![part(2, 2, "a"), part(1, 2, "a")], None),
            (vec![part(1, 2, "a")], Some("a shard is missing: 2/2")),
            (vec![part(2, 3, "a")], Some("shards are missing: 1/3, 3/3")),
        ] {
            let message = missing_shards(&parts).unwrap().map(|error| error.message);
            assert_eq!(message.as_deref(), expected);
        }
    }

    #[test]
    fn shards_that_do_not_belong_together_are_refused() {
        let different = "these results are not shards of the same run";
        for (second, expected) in [
            (part(1, 2, "a"), "shard 1/2 is given twice"),
            (part(2, 2, "b"), different),
            (part(2, 3, "a"), different),
            (Library::default(), different),
            (part(3, 2, "a"), "3/2 is not a valid shard number"),
        ] {
            assert_eq!(merge(vec![part(1, 2, "a"), second], false).unwrap_err().message, expected);
        }
    }
}
