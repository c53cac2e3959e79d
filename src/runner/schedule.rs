//! The scheduler, which alone changes a run's state. It starts trials, records their results, and decides
//! when to stop.

mod against;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, UNIX_EPOCH};

use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::against::BaseArms;
use super::arm::{Arm, Role, Source};
use super::mutants::{self, Next};
use super::trial::{Finished, TrialTask};
use super::{Observer, Plan, RunContext, Totals};
use crate::agent::SelfTests;
use crate::config::Config;
use crate::error::{Error, ErrorKind};
use crate::record::{self, AS_IT_WAS, AT_BASE, Event, Gate, Library, Mutator, Outcome, Run, Time, Trial};
use crate::settings::Settings;
use crate::store::Store;
use crate::{gate, process, text, workspace};

/// Where a trial belongs: its arm, its task, and its place among the task's trials.
#[derive(Debug, Clone, Copy)]
struct TrialIndex {
    arm: usize,
    task: usize,
    trial: usize,
}

#[derive(Clone)]
struct ScheduledArm {
    arm: Arc<Arm>,
    /// The position of the run that it fills.
    run: usize,
    /// The lowest `min_pass_rate` among its cases.
    lowest_floor: f64,
}

struct Scheduler {
    context: Arc<RunContext>,
    arms: Vec<ScheduledArm>,
    runs: Vec<Run>,
    waiting: VecDeque<TrialIndex>,
    settings: Settings,
    totals: Totals,
    /// Why everything was stopped.
    halted: Option<Error>,
    /// Trials may use what is stored, and spend nothing.
    is_reuse_only: bool,
}

impl Plan {
    /// Runs the plan to its end or until `cancel`, and stores the runs.
    pub async fn run(self, config: &Config, observer: Observer, cancel: &CancellationToken) -> Library {
        workspace::sweep();
        // Holding this makes all trials share one cleanup process.
        let _reaper = process::Reaper::shared();
        let store = Store::open(&config.state());
        let _objects = store.as_ref().ok().and_then(Store::hold_objects);
        let context = Arc::new(RunContext {
            judge: self.judge,
            store_error: store.as_ref().err().cloned().map_or_else(OnceLock::new, OnceLock::from),
            store: store.ok(),
            secrets: self.secrets,
            packs: workspace::PackCopies::default(),
            self_tests: SelfTests::default(),
            options: self.options,
            halt: cancel.child_token(),
            observer,
        });
        context.stored(|store| {
            self.arms.iter().try_for_each(|(_, arm)| arm.configured.update_stored_digests(store))
        });
        if context.options.fresh {
            context
                .stored(|store| super::fresh::stop_reusing_old_evidence(store, &self.arms, &self.base_arms));
        }
        let mut library = self.library;
        let mut arms = Vec::new();
        for (run, arm) in self.arms {
            let lowest_floor = lowest_floor(&library.runs[run], &arm);
            arms.push(ScheduledArm { arm: Arc::new(arm), run, lowest_floor });
        }
        let mut scheduler = Scheduler {
            context: Arc::clone(&context),
            arms,
            runs: std::mem::take(&mut library.runs),
            waiting: VecDeque::new(),
            settings: self.settings,
            totals: context.options.earlier.unwrap_or_default(),
            halted: None,
            is_reuse_only: false,
        };
        scheduler.run_all(&self.base_arms).await;
        scheduler.note_edits();
        scheduler.note_unfinished(cancel.is_cancelled());
        let outline = library.clone();
        library.runs =
            scheduler.runs.into_iter().map(|run| finish(run, &context, self.stores_runs)).collect();
        gate::conclude_library(&mut library);
        if library.pack().is_none() && library.runs.iter().all(|run| run.scope.arm.is_none()) {
            context.stored(|store| store.save_library(&outline, &library.runs));
        }
        library
    }
}

/// A shard counts all its pack's cases, since one in another shard may need this one's passes.
fn lowest_floor(run: &Run, arm: &Arm) -> f64 {
    let mut floors: Vec<f64> = run.tasks.iter().map(|task| task.min_pass_rate).collect();
    if run.scope.shard.is_some() {
        let default = arm.pack_settings().floor();
        floors.extend(arm.configured.pack.cases.iter().map(|case| case.min_pass_rate.unwrap_or(default)));
    }
    floors.into_iter().fold(1.0, f64::min)
}

fn finish(mut run: Run, context: &RunContext, store_it: bool) -> Run {
    run.duration_ms = record::millis_between(run.started_at, Time::now());
    // Trials were masked as they came in. This covers the pack's own text.
    let mut tasks = std::mem::take(&mut run.tasks);
    for task in &mut tasks {
        for prompt in [&mut task.prompt].into_iter().chain(&mut task.later_prompts) {
            context.secrets.mask_name(prompt);
        }
    }
    let masked = context.secrets.mask_record(&mut run);
    run.tasks = tasks;
    gate::conclude(&mut run);
    context.stored(|store| super::earlier_runs::note_earlier_failures(&mut run, store));
    context.stored(|store| {
        // A run that could not be masked must not be stored.
        masked?;
        if store_it { store.save_run(&mut run) } else { Ok(()) }
    });
    if let Some(error) = context.store_error.get() {
        run.notes.push(format!("This run may not be stored: {error}."));
    }
    run
}

impl Scheduler {
    async fn run_all(&mut self, base_arms: &[BaseArms]) {
        self.waiting = self.indices(|role| matches!(role, Role::Own | Role::Baseline)).into();
        self.announce(self.waiting.iter());
        self.drain().await;
        gate::control::apply_controls(&mut self.runs);
        self.queue_mutants();
        self.drain().await;
        Box::pin(self.run_against(base_arms)).await;
        self.diagnose().await;
    }

    /// Notes files that were edited during the run, because the trials did not see those edits.
    fn note_edits(&mut self) {
        for ScheduledArm { run, arm, .. } in self.arms.iter().filter(|one| one.arm.role == Role::Own) {
            let (run, pack) = (&mut self.runs[*run], &arm.configured.pack);
            if run.all_trials().all(|trial| trial.reused) {
                continue;
            }
            let start = UNIX_EPOCH + Duration::from_secs(run.started_at.as_second().unsigned_abs());
            let edited: Vec<&str> = pack.files.edited_since(start).collect();
            if !edited.is_empty() {
                let edited = text::one_line(&edited.join(", "), 200);
                run.notes.push(format!(
                    "The pack changed during the run ({edited}). The verdict is for the pack as it was at the start."
                ));
            }
        }
    }

    /// Marks the runs that the user cancelled, and says how to go on with a fresh run after an outage.
    fn note_unfinished(&mut self, is_cancelled: bool) {
        let is_fresh = self.is_fresh();
        for run in &mut self.runs {
            let errors = run.all_trials().filter_map(|trial| trial.error.as_ref());
            let kinds: Vec<ErrorKind> = errors.map(|error| error.kind).collect();
            run.cancelled = is_cancelled && kinds.contains(&ErrorKind::Cancelled);
            let outages = [ErrorKind::AgentUnavailable, ErrorKind::JudgeUnavailable];
            if is_fresh && outages.iter().any(|outage| kinds.contains(outage)) {
                run.notes.push(
                    "This was a fresh run. Another fresh run would pay for the finished trials again, so continue with a normal run."
                        .to_owned(),
                );
            }
        }
    }

    /// Whether the same command would pay again for the trials that this run has finished.
    fn is_fresh(&self) -> bool {
        let is_reusable = |arm: &Arm| matches!(&arm.source, Source::Agent(agent) if agent.version.is_some());
        self.context.options.fresh && self.arms.iter().any(|one| is_reusable(&one.arm))
    }

    /// This runs after the verdict is known, so that neither its cost nor its outages can change the verdict.
    async fn diagnose(&mut self) {
        let forced: Vec<_> = self.arms.iter().filter(|one| one.arm.role == Role::Forced).cloned().collect();
        if forced.is_empty() {
            return;
        }
        for ScheduledArm { run, arm, .. } in &forced {
            arm.open_forced(&mut self.runs[*run]);
        }
        self.waiting = self.indices(|role| role == Role::Forced).into();
        self.announce(self.waiting.iter());
        self.drain().await;
        for ScheduledArm { run, .. } in forced {
            for task in self.runs[run].tasks.iter_mut().filter(|task| gate::needs_diagnosis(task)) {
                task.diagnosis = Some(gate::diagnose(task));
            }
        }
    }

    fn announce<'s>(&self, indices: impl Iterator<Item = &'s TrialIndex>) {
        let names: Vec<String> = indices.map(|index| self.name(*index)).collect();
        (self.context.observer)(Event::Planned { names: &names });
    }

    /// Queues each mutant's first trial, if the control is green. That trial's result queues the next.
    fn queue_mutants(&mut self) {
        let is_mutant = |role| matches!(role, Role::Mutant(_));
        let [control, others @ ..] = &mut self.runs[..] else { return };
        let has_mutants = self.arms.iter().any(|one| is_mutant(one.arm.role));
        if !has_mutants || gate::decide(&control.tasks, control.rules).0 != Gate::Green {
            return;
        }
        for run in others {
            mutants::keep_reliable_cases(run, control);
        }
        self.announce(self.indices(is_mutant).iter());
        let arms = (0..self.arms.len()).filter(|arm| is_mutant(self.arms[*arm].arm.role));
        self.waiting = arms.filter_map(|arm| self.first_trials(arm, 0).next()).collect();
    }

    /// The first trials of an arm's tasks that have not run, from the task at `from` on.
    fn first_trials(&self, arm: usize, from: usize) -> impl Iterator<Item = TrialIndex> {
        let tasks = self.runs[self.arms[arm].run].tasks.iter().enumerate().skip(from);
        let open = tasks.filter(|(_, task)| task.trials.first().is_some_and(|trial| trial.error.is_none()));
        open.map(move |(task, _)| TrialIndex { arm, task, trial: 0 })
    }

    /// Queues the next trial of a case or a mutant at the front, so that a stop leaves complete results.
    fn follow_up(&mut self, index: TrialIndex) {
        let next = match self.arms[index.arm].arm.role {
            Role::Own | Role::AsItWas | Role::AtBase => self.open_extra_trial(index),
            Role::Mutant(kind) => self.next_of_mutant(index, kind),
            Role::Baseline | Role::Forced => None,
        };
        if let Some(next) = next {
            self.waiting.push_front(next);
        }
    }

    /// Adds an extra trial under `confirm`. These run one at a time, because each may decide the case.
    fn open_extra_trial(&mut self, index: TrialIndex) -> Option<TrialIndex> {
        let number = self.number(index) + 1;
        let task = &mut self.runs[self.arms[index.arm].run].tasks[index.task];
        if !gate::needs_another_trial(task) {
            return None;
        }
        let extra = TrialIndex { trial: task.trials.len(), ..index };
        task.trials.push(Trial::pending(number));
        self.announce([extra].iter());
        Some(extra)
    }

    fn next_of_mutant(&mut self, index: TrialIndex, kind: Mutator) -> Option<TrialIndex> {
        let run = self.arms[index.arm].run;
        match mutants::next(&mut self.runs[run].tasks[index.task], kind) {
            Next::Confirm => {
                let second = TrialIndex { trial: 1, ..index };
                self.announce([second].iter());
                Some(second)
            }
            Next::Continue => self.first_trials(index.arm, index.task + 1).next(),
            Next::Stop => {
                for unneeded in self.first_trials(index.arm, index.task + 1).collect::<Vec<_>>() {
                    self.record(unneeded, Trial { number: 1, dropped: true, ..Trial::default() });
                }
                None
            }
        }
    }

    async fn drain(&mut self) {
        let (mut running, mut owners) = (JoinSet::new(), HashMap::new());
        loop {
            while running.len() < self.settings.jobs()
                && let Some(index) = self.waiting.pop_front()
            {
                match self.task_for(index) {
                    Ok(task) => {
                        let handle = running.spawn(task.run());
                        owners.insert(handle.id(), index);
                    }
                    Err(trial) => {
                        self.record(index, *trial);
                        self.follow_up(index);
                    }
                }
            }
            let (id, finished) = match running.join_next_with_id().await {
                None => break,
                Some(Ok((id, finished))) => (id, Ok(finished)),
                Some(Err(panic)) => (panic.id(), Err(panic)),
            };
            let Some(index) = owners.remove(&id) else { continue };
            let finished = finished.unwrap_or_else(|panic| {
                let error = Error::bug(panic.to_string());
                Finished::from(Trial::unscored(self.number(index), error))
            });
            self.accept_result(index, finished);
            self.follow_up(index);
        }
    }

    /// The trials to run, in order. Every case's first trial comes before any second, and the arms of a case
    /// stay together, so that a run that stops early covers as many cases as it can.
    fn indices(&self, wanted: fn(Role) -> bool) -> Vec<TrialIndex> {
        let mut indices = Vec::new();
        for (arm, ScheduledArm { run, arm: own, .. }) in self.arms.iter().enumerate() {
            if !wanted(own.role) {
                continue;
            }
            for (task, record) in self.runs[*run].tasks.iter().enumerate() {
                let open = own.trials(record).iter().enumerate().filter(|(_, trial)| trial.error.is_none());
                indices.extend(open.map(|(trial, _)| TrialIndex { arm, task, trial }));
            }
        }
        indices.sort_by_key(|index| (index.trial, &self.run(*index).pack, index.task));
        indices
    }

    fn run(&self, index: TrialIndex) -> &Run {
        &self.runs[self.arms[index.arm].run]
    }

    fn number(&self, index: TrialIndex) -> u32 {
        self.arms[index.arm].arm.trials(&self.run(index).tasks[index.task])[index.trial].number
    }

    fn name(&self, index: TrialIndex) -> String {
        let run = self.run(index);
        let pack = if self.runs.len() > 1 {
            format!("{}/", run.scope.arm.as_ref().unwrap_or(&run.skill))
        } else {
            String::new()
        };
        let how = match self.arms[index.arm].arm.role {
            Role::Own | Role::Mutant(_) => "",
            Role::Baseline => " without the skill",
            Role::Forced => " with the skill forced",
            Role::AsItWas => AS_IT_WAS,
            Role::AtBase => AT_BASE,
        };
        let is_repeated = run.rules.runs > 1 || index.trial > 0;
        let number = if is_repeated { format!(" #{}", self.number(index)) } else { String::new() };
        format!("{pack}{}{number}{how}", run.tasks[index.task].id)
    }

    /// The task that runs a trial, or the record of why it is not run.
    fn task_for(&self, index: TrialIndex) -> Result<TrialTask, Box<Trial>> {
        let (run, number) = (self.run(index), self.number(index));
        let ScheduledArm { arm, lowest_floor, .. } = &self.arms[index.arm];
        if self.context.halt.is_cancelled() {
            return Err(Box::new(Trial::unscored(number, self.halt_reason())));
        }
        if self.context.options.early_stop
            && arm.role == Role::Own
            && gate::is_settled(&run.tasks[index.task], run.rules, *lowest_floor)
        {
            return Err(Box::new(Trial { number, dropped: true, ..Trial::default() }));
        }
        Ok(TrialTask {
            context: Arc::clone(&self.context),
            arm: Arc::clone(arm),
            task: index.task,
            number,
            name: self.name(index),
            stop_reason: self.stop_reason(),
        })
    }

    /// Why nothing more may be spent. What is already stored can still be used.
    fn stop_reason(&self) -> Option<Error> {
        if self.is_reuse_only {
            return Some(Error::new(ErrorKind::Cancelled, "not run: the verdict does not need it"));
        }
        if let Some(error) = self.context.judge.as_ref().and_then(|judge| judge.down()) {
            return Some(error.clone());
        }
        let (kind, limit) = self.totals.limit_reached(&self.settings)?;
        let error = Error::new(kind, format!("not run: the {limit} was reached"));
        Some(self.with_resume_hint(error, ", or raise the limit"))
    }

    fn halt_reason(&self) -> Error {
        let cancelled =
            || self.with_resume_hint(Error::new(ErrorKind::Cancelled, "the run was cancelled"), "");
        self.halted.clone().unwrap_or_else(cancelled)
    }

    fn with_resume_hint(&self, error: Error, other_way: &str) -> Error {
        if self.is_fresh() {
            error
                .hint(format!("run this again without --fresh to continue{other_way}"))
                .ui_hint(format!("run it again without “Reuse nothing” to continue{other_way}"))
        } else {
            error.hint(format!("run this again to continue{other_way}"))
        }
    }

    fn halt(&mut self, error: Error) {
        if !self.context.halt.is_cancelled() {
            self.halted = Some(error);
            self.context.halt.cancel();
        }
    }

    fn accept_result(&mut self, index: TrialIndex, Finished { mut trial, stop }: Finished) {
        self.totals.spent = self.totals.spent.plus(trial.spent);
        if let Some(error) = &mut trial.error {
            if error.kind == ErrorKind::Cancelled && self.context.halt.is_cancelled() {
                *error = self.halt_reason();
            }
            if stop {
                self.halt(error.clone());
            }
        }
        let failed = trial.outcome == Outcome::Failed;
        self.record(index, trial);
        let run = self.run(index);
        if failed && self.context.options.fail_fast && gate::decide(&run.tasks, run.rules).0 == Gate::Red {
            self.halt(Error::new(ErrorKind::Cancelled, "not run: --fail-fast stopped at the first red"));
        }
    }

    fn record(&mut self, index: TrialIndex, trial: Trial) {
        (self.context.observer)(Event::TrialFinished { name: &self.name(index), trial: &trial });
        let ScheduledArm { run, arm, .. } = &self.arms[index.arm];
        arm.trials_mut(&mut self.runs[*run].tasks[index.task])[index.trial] = trial;
    }
}
