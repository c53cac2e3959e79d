//! Tests a pack's cases by breaking its skill. Each broken copy is an arm of one plan.

mod choice;
mod flaw;
mod markdown;

use std::path::Path;

use crate::config::{Config, Keys};
use crate::error::{Error, Result};
use crate::record::{self, Mutation, Mutator, Outcome, Run, SCHEMA, Time, Untried};
use crate::runner::{ConfiguredPack, MutantSkill, Options, Plan, Selection};
use crate::secrets::Secrets;
use crate::settings::{Harness, Settings};
use crate::store::Store;
use crate::{gate, git, pack, text};

use choice::Vocabulary;
pub use flaw::flaws;

pub const DEFAULT_MUTANTS: u16 = 100;
pub const MAX_MUTANTS: u16 = 2000;

/// The mutants of a pack, made and not yet run.
pub struct MutantSet {
    /// The result, in which no mutant is scored yet.
    pub mutation: Mutation,
    configured: ConfiguredPack,
    /// One for each of `mutation.mutants`.
    broken: Vec<MutantSkill>,
}

impl MutantSet {
    /// At most `most` mutants of the pack at `path`.
    pub async fn of(
        config: &Config,
        path: &Path,
        selection: &Selection,
        flags: &Settings,
        most: usize,
    ) -> Result<MutantSet> {
        let configured = ConfiguredPack::load(config, &pack::folder(path)?)?;
        let (skill, secrets) = (&configured.pack.skill, Keys::load(config)?.secrets());
        let lines: Vec<&str> = skill.text.lines().collect();
        let source = |flaw: &flaw::Flaw| {
            if flaw.kind == Mutator::StubScript {
                return String::new();
            }
            let range = flaw.lines.start() - 1..*flaw.lines.end();
            lines.get(range).unwrap_or_default().join("\n")
        };
        let mut flaws = flaws(skill)?;
        // A key with one word changed would get past the mask.
        if secrets.mask(&skill.text) != skill.text {
            let holds_key = |text: &str| secrets.mask(text) != text;
            flaws.retain(|flaw| {
                ![Mutator::ChangeLiteral, Mutator::ChangeNumber].contains(&flaw.kind)
                    || !holds_key(&source(flaw))
            });
        }

        // The llm harness runs no scripts, so no case could catch a changed script.
        let harness = flags.harness.or(configured.settings.harness);
        let with_scripts = flaws.len();
        flaws.retain(|flaw| harness != Some(Harness::Llm) || flaw.kind != Mutator::StubScript);

        let all = flaws.len();
        if let Some(since) = &selection.changed_since {
            let changes = git::changes(&config.root, &configured.pack.root, Some(since)).await?;
            choice::keep_edited(&mut flaws, skill, &changes).await?;
        }
        let edited = flaws.len();
        flaws.retain(|flaw| harness != Some(Harness::Script) || flaw.kind == Mutator::StubScript);
        let runnable = flaws.len();
        choice::sample(&mut flaws, skill, most);
        let untried = Untried {
            unchanged: all - edited,
            need_model: edited - runnable,
            over_limit: runnable - flaws.len(),
            need_scripts: with_scripts - all,
        };

        let vocabulary = Vocabulary::of(&configured.pack.cases)?;
        let (mut mutants, mut broken) = (Vec::new(), Vec::new());
        for flaw in &flaws {
            let Some((copy, mutant)) = flaw.apply(skill)? else { continue };
            // A negation or a number says little without its line.
            let is_word =
                [Mutator::Negate, Mutator::ChangeNumber, Mutator::ChangeLiteral].contains(&flaw.kind);
            let cases = vocabulary.cases_by_relevance(&if is_word {
                source(flaw)
            } else {
                flaw.subject(skill).to_owned()
            });
            let label = format!("{} {}", mutant.place(), mutant.kind.name());
            broken.push(MutantSkill { label, kind: mutant.kind, skill: copy, cases });
            mutants.push(mutant);
        }
        let mut mutation = Mutation {
            schema: SCHEMA,
            mutation_id: record::new_id(),
            skill: skill.name.clone(),
            pack: configured.path.clone(),
            started_at: Time::now(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            cases: selection.cases.clone(),
            tags: selection.tags.clone(),
            changed_since: selection.changed_since.clone(),
            untried,
            digest: configured.digest()?,
            skill_text: skill.text.clone(),
            mutants,
            ..Mutation::default()
        };
        mutation.error = nothing_to_try(&mutation);
        secrets.mask_record(&mut mutation)?;
        Ok(MutantSet { mutation, configured, broken })
    }

    pub async fn plan(
        self,
        config: &Config,
        selection: &Selection,
        options: Options,
    ) -> Result<(Mutation, Plan)> {
        let plan = Box::pin(Plan::mutation(config, self.configured, self.broken, selection, options)).await?;
        Ok((self.mutation, plan))
    }
}

/// Having no mutant is an error, unless it is because nothing was edited.
fn nothing_to_try(mutation: &Mutation) -> Option<Error> {
    if !mutation.mutants.is_empty() {
        None
    } else if mutation.untried.need_model > 0 {
        Some(
            Error::invalid("every mutant changes text that only a model reads, but this run uses no model")
                .hint("leave out --offline and --harness script")
                .ui_hint("choose a run with an agent"),
        )
    } else {
        let error =
            Error::invalid("the skill has nothing to mutate").hint("write its instructions in SKILL.md");
        mutation.changed_since.is_none().then_some(error)
    }
}

/// Fills in the result from the runs of the control and the mutants. It is stored if any mutant was scored.
pub fn conclude(
    config: &Config,
    mut mutation: Mutation,
    runs: &[Run],
    secrets: &Secrets,
) -> Result<Mutation> {
    let Some((control, mutants)) = runs.split_first() else { return Ok(mutation) };
    gate::mutation::conclude(&mut mutation, control, mutants);
    let spent = runs.iter().flat_map(|run| [run.summary.agent.spent_usd, run.summary.judge.spent_usd]);
    (mutation.trials, mutation.reused_trials) = record::count_trials(runs);
    mutation.spent = runs.iter().map(Run::spent).sum();
    mutation.spent_usd = spent.flatten().reduce(|sum, one| sum + one);
    mutation.duration_ms = record::millis_between(mutation.started_at, Time::now());
    (mutation.setup, mutation.notes) = (control.setup.clone(), control.notes.clone());
    if control.passed {
        mutation.notes.extend(notes(control));
    }
    secrets.mask_record(&mut mutation)?;
    if mutation.score.is_some()
        && let Err(error) = Store::open(&config.state()).and_then(|store| store.save_mutation(&mutation))
    {
        mutation.notes.push(format!("This result is not stored: {error}."));
    }
    Ok(mutation)
}

/// Names the cases that were not fully used, because one of them might catch a mutant that is shown as
/// missed.
fn notes(control: &Run) -> Vec<String> {
    let named = |lead: &str, is: fn(&record::CaseResult) -> bool| {
        let ids: Vec<&str> = control.tasks.iter().filter(|task| is(task)).map(|task| &*task.id).collect();
        (!ids.is_empty()).then(|| format!("{lead}: {}.", text::one_line(&ids.join(", "), 300)))
    };
    let notes = [
        named("Skipped, so not tried on any mutant", |task| task.trials.is_empty()),
        named("Flaky or allowed to fail on the unchanged skill, so not tried on any mutant", |task| {
            !task.trials.is_empty() && !gate::mutation::is_reliable(task)
        }),
        named("Only a judge could assess the content of", |task| task.count(Outcome::Skipped) > 0),
    ];
    notes.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests;
