//! The models and variables of a shard. Shards merge only if these agree, even when they share no pack.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;

use super::Plan;
use super::arm::{Arm, Source};
use crate::config::{Keys, Origin};
use crate::error::{Error, Result};
use crate::files;
use crate::record::Run;
use crate::secrets::{self, Secrets};
use crate::settings::{Harness, Settings};

/// A short digest of each condition, by its name. The names are stored in runs, so they must not change.
type Conditions = BTreeMap<String, String>;

/// These digits are enough to notice a difference, and too few to reveal the value.
const DIGEST_DIGITS: usize = 4;

fn short_digest(value: &impl Serialize) -> Result<String> {
    Ok(files::digest_of(value)?.chars().take(DIGEST_DIGITS).collect())
}

impl Plan {
    /// `packs` has the settings of every pack that was split, including those that went to other shards.
    pub(super) fn record_conditions(&mut self, packs: &[Settings], keys: &Keys) -> Result<()> {
        if packs.is_empty() {
            return Ok(());
        }
        let packs: Vec<Settings> = packs.iter().map(|pack| self.options.flags.clone().or(pack)).collect();
        let shared = of_settings(&packs, keys)?;
        for (at, arm) in &self.arms {
            let run = &mut self.library.runs[*at];
            run.scope.conditions = shared.clone();
            run.scope.conditions.extend(of_agent(arm, keys)?);
            if let Some(judge) = run.setup.as_ref().and_then(|setup| setup.judge.as_ref()) {
                run.scope.conditions.insert("the judge".to_owned(), short_digest(judge)?);
            }
        }
        Ok(())
    }
}

fn of_settings(packs: &[Settings], keys: &Keys) -> Result<Conditions> {
    let names = |pack: &Settings| pack.env.iter().cloned().collect::<BTreeSet<String>>();
    let each =
        |setting: fn(&Settings) -> Option<&str>| short_digest(&packs.iter().map(setting).collect::<Vec<_>>());
    let mut conditions = Conditions::from([
        ("`harness`".to_owned(), each(|pack| Some(pack.harness.unwrap_or_default().name()))?),
        ("`model`".to_owned(), each(|pack| pack.model.as_deref())?),
        ("`user_harness`".to_owned(), each(|pack| pack.user_harness.map(Harness::name))?),
        ("`user_model`".to_owned(), each(|pack| pack.user_model.as_deref())?),
        ("`command`".to_owned(), each(|pack| pack.command.as_deref())?),
        ("`command_version`".to_owned(), each(|pack| pack.command_version.as_deref())?),
        ("`reasoning_effort`".to_owned(), each(|pack| pack.reasoning_effort.as_deref())?),
        ("the names under `env`".to_owned(), short_digest(&packs.iter().map(names).collect::<Vec<_>>())?),
    ]);
    let known = keys.secrets();
    for name in packs.iter().flat_map(names).collect::<BTreeSet<String>>() {
        conditions.insert(format!("the variable {name}"), of_variable(&name, keys, &known)?);
    }
    Ok(conditions)
}

/// What this machine chose for the settings that are not set.
fn of_agent(arm: &Arm, keys: &Keys) -> Result<Conditions> {
    let mut conditions = Conditions::new();
    let Source::Agent(agent) = &arm.source else { return Ok(conditions) };
    let settings = arm.pack_settings();
    let name = agent.harness.name();
    if settings.harness.unwrap_or_default() == Harness::Auto {
        conditions.insert("the agent that was found".to_owned(), short_digest(&name)?);
    }
    if settings.model.is_none() {
        conditions.insert(format!("the default model of {name}"), short_digest(&agent.model)?);
    }
    // Variables such as ANTHROPIC_MODEL reach the agent without being listed.
    let mut models = Conditions::new();
    for variable in std::env::vars_os().filter_map(|(variable, _)| variable.into_string().ok()) {
        if variable.ends_with("_MODEL") && agent.uses_variable(&variable) && keys.get(&variable).is_some() {
            let value = of_variable(&variable, keys, &keys.secrets())?;
            models.insert(variable, value);
        }
    }
    conditions.insert(format!("the variables that choose a model for {name}"), short_digest(&models)?);
    Ok(conditions)
}

/// For a credential, this records only that it is set, because a report is often public. The same holds for a
/// path, which differs between machines.
fn of_variable(name: &str, keys: &Keys, known: &Secrets) -> Result<String> {
    let Some(value) = keys.get(name) else { return Ok("not set".to_owned()) };
    let is_saved = !matches!(keys.origin(name), Some(Origin::Variable(_)));
    let has_login = value.contains("://") && value.contains(['@', '?']);
    let is_secret =
        is_saved || has_login || secrets::is_listed_secret(name, &value) || known.mask(&value) != value;
    if is_secret || name == "PATH" || Path::new(&value).is_absolute() {
        return Ok("set".to_owned());
    }
    short_digest(&(name, value))
}

/// Refuses shards that disagree on a condition. A result from an earlier release has none, and so agrees.
pub fn check_same<'a>(runs: impl Iterator<Item = &'a Run>) -> Result<()> {
    let mut first = BTreeMap::new();
    let mut differing = BTreeSet::new();
    for (name, digest) in runs.flat_map(|run| &run.scope.conditions) {
        if *first.entry(name).or_insert(digest) != digest {
            differing.insert(name.as_str());
        }
    }
    if differing.is_empty() {
        return Ok(());
    }
    let differing = crate::text::one_line(&differing.into_iter().collect::<Vec<_>>().join(", "), 300);
    Err(Error::invalid(format!("the shards were run with different settings: {differing}"))
        .hint("run every shard with the same flags and variables"))
}

/// Refuses two shards of a pack whose agents say that they used different models. An agent may take its
/// model from a file of its own.
pub fn check_same_model(one: &Run, other: &Run) -> Result<()> {
    if one.scope.conditions.is_empty() || other.scope.conditions.is_empty() {
        return Ok(());
    }
    let [ours, theirs] = [one, other].map(|run| {
        run.trials().filter_map(|trial| trial.evidence.as_ref()?.model.as_deref()).collect::<BTreeSet<&str>>()
    });
    match (ours.first(), theirs.first()) {
        (Some(first), Some(second)) if ours.is_disjoint(&theirs) => {
            let message = format!("the shards of {} ran on different models: {first} and {second}", one.pack);
            Err(Error::invalid(message).hint("give every shard the same --model"))
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(conditions: &[(&str, &str)]) -> Run {
        let mut run = Run::default();
        for (name, digest) in conditions {
            run.scope.conditions.insert((*name).to_owned(), (*digest).to_owned());
        }
        run
    }

    #[test]
    fn shards_must_agree_on_each_condition_that_both_have() {
        let first = run(&[("model", "1"), ("judge", "1")]);
        for (second, differing) in [
            (run(&[("model", "1"), ("judge", "1")]), None),
            (run(&[]), None),
            (run(&[("model", "1"), ("other", "2")]), None),
            (run(&[("model", "2"), ("judge", "1")]), Some("model")),
            (run(&[("model", "2"), ("judge", "2")]), Some("judge, model")),
        ] {
            let message = check_same([&first, &second].into_iter()).err().map(|error| error.message);
            assert_eq!(
                message,
                differing.map(|names| format!("the shards were run with different settings: {names}"))
            );
        }
    }
}
