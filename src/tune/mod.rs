//! Looks for a better description. The writer sees the failures in one part of the cases, a second part
//! picks the winner, and a third part, which was not used before, measures the gain.

mod candidates;
mod result;
mod split;

use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::pack::{self, Skill};
use crate::record::{self, CaseResult, Conclusion, Experiment, LeftOut, Outcome, Run};
use crate::runner::{
    ConfiguredPack, Observer, Options, Plan, Selection, Totals, Variant, Writer, WriterChoice, WriterForecast,
};
use crate::settings::Settings;
use crate::{gate, scaffold};

pub use result::{Tuning, Verdict};
pub use split::PARTS;
use split::Parts;

const CURRENT: &str = "current";
/// A smaller lead is only a floating-point rounding error.
const LEAST_LEAD: f64 = 1e-9;

#[derive(Debug, Clone)]
pub struct Request {
    /// How many descriptions to ask for.
    pub candidates: usize,
    pub seed: u64,
    /// Only its cases and tags are used.
    pub selection: Selection,
    /// Without this, and without `Options::neighbours`, the skills beside this one are staged.
    pub no_neighbours: bool,
    /// Write the winner into SKILL.md, if it shows a gain.
    pub write: bool,
    pub writer: WriterChoice,
}

/// A request that has been checked as far as it can be without spending.
pub struct Tuner {
    /// With only the cases that can test a description.
    configured: ConfiguredPack,
    left_out: Vec<LeftOut>,
    parts: Parts,
    request: Request,
    options: Options,
    writer: Writer,
}

/// How the trials of a tuning are run and shown.
struct Runner<'a> {
    config: &'a Config,
    observer: Observer,
    cancel: &'a CancellationToken,
}

impl Tuner {
    pub async fn new(
        config: &Config,
        folder: &Path,
        request: Request,
        mut options: Options,
    ) -> Result<Tuner> {
        let mut configured = ConfiguredPack::read(config, &pack::folder(folder)?)?;
        let name = configured.pack.skill.name.clone();
        if configured.pack.skill.manual_only {
            return Err(Error::invalid(format!(
                "{name} loads only when a user calls it by name, so its description has no effect"
            ))
            .hint("to let a model choose it, remove `disable-model-invocation` from SKILL.md"));
        }
        placeholder(&configured.pack.skill, 0)?;
        request.selection.check_names_in(std::slice::from_ref(&configured).iter())?;
        let selected = configured.select(&request.selection.cases, &request.selection.tags);
        let (cases, left_out) = split::usable(&configured, &selected);
        split::check_enough(&cases, &left_out, &name)?;
        configured.pack.cases = cases;

        options.no_judge = true;
        if options.neighbours.is_none() && !request.no_neighbours {
            options.neighbours = library_of(config, &configured.pack.root);
        }
        let writer = Writer::choose(config, &configured, &options.flags, &request.writer).await?;
        let mut tuner = Tuner { configured, left_out, parts: Parts::default(), request, options, writer };
        tuner.leave_out_unrunnable(config).await?;
        split::check_enough(&tuner.configured.pack.cases, &tuner.left_out, &name)?;
        tuner.parts = Parts::of(&tuner.configured.pack.cases, tuner.request.seed);
        Ok(tuner)
    }

    /// Leaves out the cases that cannot run on this machine, because they would make the result not scored.
    /// This also finds a missing agent.
    async fn leave_out_unrunnable(&mut self, config: &Config) -> Result<()> {
        let plan = self.plan(config, vec![self.current(&self.all_ids())], &Totals::default()).await?;
        for task in plan.outline().runs.iter().flat_map(|run| &run.tasks) {
            if let Some(error) = task.trials.first().and_then(|trial| trial.error.as_ref()) {
                let id = task.id.clone();
                self.configured.pack.cases.retain(|case| case.id != id);
                self.left_out.push(LeftOut { id, reason: error.message.clone() });
            }
        }
        Ok(())
    }

    pub async fn forecast(&self, config: &Config) -> Result<WriterForecast> {
        let (skill, Parts { pick, test, .. }) = (&self.configured.pack.skill, &self.parts);
        let mut variants = vec![self.current(&self.all_ids())];
        for number in 1..=self.request.candidates {
            variants.push(self.variant(&format!("candidate {number}"), &placeholder(skill, number)?, pick));
        }
        variants.push(self.variant("winner", &placeholder(skill, 0)?, test));
        let trials = self.plan(config, variants, &Totals::default()).await?.forecast(config)?;
        let commission = candidates::commission(&self.configured, &self.writer, &[], self.request.candidates);
        Ok(self.writer.forecast(&commission, Some(trials)))
    }

    /// An error is part of the result, so that what was spent before it is still reported.
    pub async fn run(self, config: &Config, observer: Observer, cancel: &CancellationToken) -> Tuning {
        let mut result = Tuning {
            left_out: self.left_out.clone(),
            ..Tuning::new(&self.configured, self.writer.label(), self.request.seed, self.parts.clone())
        };
        let runner = Runner { config, observer, cancel };
        result.error = Box::pin(self.tune(&runner, &mut result)).await.err();
        let secrets = self.writer.secrets();
        let _ = secrets.mask_record(&mut result.error);
        let _ = secrets.mask_record(&mut result.left_out);
        secrets.mask_name(&mut result.current);
        result
    }

    async fn tune(&self, runner: &Runner<'_>, result: &mut Tuning) -> Result<()> {
        let Parts { learn, pick, test } = &self.parts;
        let skill = &self.configured.pack.skill;

        let runs = self.run_arms(runner, vec![self.current(learn)], result).await?;
        let tasks = runs.iter().flat_map(|run| &run.tasks);
        let failures: Vec<&CaseResult> = tasks.filter(|task| task.count(Outcome::Failed) > 0).collect();
        result.failures = failures.iter().map(|task| task.id.clone()).collect();
        if failures.is_empty() {
            return conclude(result, &runs, Verdict::NoEvidence);
        }

        let commission =
            candidates::commission(&self.configured, &self.writer, &failures, self.request.candidates);
        let items = self.writer.ask(&commission, &mut result.totals, runner.cancel).await?;
        result.candidates = candidates::read(&items, self.request.candidates, skill);
        let mut variants = vec![self.current(pick)];
        for candidate in &result.candidates {
            if let Some(skill) = &candidate.skill {
                variants.push(self.variant(&candidate.label, skill, pick));
            }
        }
        if variants.len() == 1 {
            return Err(self.writer.unusable("every description was refused"));
        }

        let runs = self.run_arms(runner, variants, result).await?;
        check_not_stopped(&runs)?;
        let Some((label, winner)) = pick_winner(result, &runs) else {
            return conclude(result, &runs, Verdict::NoEvidence);
        };
        result.winner = Some(label.clone());

        let runs = self
            .run_arms(runner, vec![self.current(test), self.variant(&label, &winner, test)], result)
            .await?;
        check_not_stopped(&runs)?;
        result.comparison = gate::compare(Experiment::Versions, record::new_id(), &runs);
        let mut differences = result.comparison.iter().flat_map(|comparison| &comparison.differences);
        let is_better = differences.any(|difference| difference.conclusion == Conclusion::Better);
        conclude(result, &runs, if is_better { Verdict::Gain } else { Verdict::NoEvidence })?;
        if is_better && self.request.write {
            scaffold::replace_skill_text(&self.configured.pack.root, &skill.text, &winner.text)?;
            result.written = true;
        }
        Ok(())
    }

    async fn run_arms(
        &self,
        runner: &Runner<'_>,
        variants: Vec<Variant>,
        result: &mut Tuning,
    ) -> Result<Vec<Run>> {
        let plan = self.plan(runner.config, variants, &result.totals).await?;
        let runs = Box::pin(plan.run(runner.config, runner.observer.clone(), runner.cancel)).await.runs;
        result.add_runs(&runs);
        Ok(runs)
    }

    async fn plan(&self, config: &Config, variants: Vec<Variant>, earlier: &Totals) -> Result<Plan> {
        let options = Options { earlier: Some(*earlier), ..self.options.clone() };
        let selection = Selection::default();
        Ok(Box::pin(Plan::experiment(config, variants, &selection, options)).await?.apart_from_gate())
    }

    fn all_ids(&self) -> Vec<String> {
        self.configured.pack.cases.iter().map(|case| case.id.clone()).collect()
    }

    fn current(&self, ids: &[String]) -> Variant {
        self.variant(CURRENT, &self.configured.pack.skill, ids)
    }

    fn variant(&self, label: &str, skill: &Skill, ids: &[String]) -> Variant {
        let mut configured = self.configured.clone();
        let cases = self.configured.pack.cases.iter().filter(|case| ids.contains(&case.id));
        configured.pack.cases = cases.map(split::for_trial).collect();
        configured.pack.skill = skill.clone();
        Variant { label: label.to_owned(), configured, flags: Settings::default(), notes: Vec::new() }
    }
}

/// Fails if a limit or the user kept a trial from running, because the few that ran would decide alone.
fn check_not_stopped(runs: &[Run]) -> Result<()> {
    let not_run = runs.iter().flat_map(Run::trials).filter(|trial| trial.evidence.is_none());
    let mut errors = not_run.filter_map(|trial| trial.error.as_ref());
    match errors.find(|error| matches!(error.kind, ErrorKind::Cancelled | ErrorKind::Timeout)) {
        Some(stop) => Err(gate::root_error(runs.iter().flat_map(Run::trials)).unwrap_or(stop.clone())),
        None => Ok(()),
    }
}

/// Sets the verdict, unless one of the trials behind it is not scored.
fn conclude(result: &mut Tuning, runs: &[Run], verdict: Verdict) -> Result<()> {
    let trials = || runs.iter().flat_map(Run::trials);
    if trials().all(|trial| matches!(trial.outcome, Outcome::Passed | Outcome::Failed)) {
        result.result = verdict;
        return Ok(());
    }
    let unknown = || Error::invalid("a trial did not show whether the skill loaded");
    Err(gate::root_error(trials()).unwrap_or_else(unknown))
}

/// Records each candidate's lead, and returns the first with the largest, if that is above zero.
/// The leads are over the cases that are scored in every arm.
fn pick_winner(result: &mut Tuning, runs: &[Run]) -> Option<(String, Skill)> {
    let comparison = gate::compare(Experiment::Versions, record::new_id(), runs)?;
    let (mut best, mut winner) = (0.0, None);
    for candidate in &mut result.candidates {
        let difference = comparison.differences.iter().find(|difference| difference.label == candidate.label);
        candidate.lead = difference.and_then(|difference| difference.pass_rate).map(|rate| rate.value);
        if let (Some(lead), Some(skill)) = (candidate.lead, &candidate.skill)
            && lead > best + LEAST_LEAD
        {
            (best, winner) = (lead, Some((candidate.label.clone(), skill.clone())));
        }
    }
    winner
}

/// The skill with a description that has no stored trials.
fn placeholder(skill: &Skill, number: usize) -> Result<Skill> {
    skill.with_description(&format!("Description {number}, not written yet.")).ok_or_else(|| {
        let name = &skill.name;
        Error::invalid(format!(
            "the description of {name} cannot be replaced without changing more of SKILL.md"
        ))
        .hint("write `description:` on a line of its own, with no anchor")
    })
}

/// The folder that holds this pack, if it is in the project and holds other packs too.
fn library_of(config: &Config, root: &Path) -> Option<PathBuf> {
    let folder = root.parent().filter(|folder| folder.starts_with(&config.root))?;
    (pack::find_packs(folder).ok()?.len() > 1).then(|| folder.to_owned())
}
