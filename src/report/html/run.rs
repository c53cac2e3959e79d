//! A run's figures and its grid, and which of its trials the page has room for.

use std::ptr;

use askama::Template;

use super::comparison::ComparisonView;
use super::parts::{self, Interval, Look};
use super::trial::TrialView;
use crate::record::{CaseResult, Outcome, Run, Trial};
use crate::report::words;
use crate::text;

// How much of a page the trials may fill. With two limits, passed trials never use the space of a failed one.
const MIB_FOR_PASSED: usize = 4;
const MIB_FOR_OTHERS: usize = 16;

// The labels of the figures that get a drawing.
const PASS_RATE: &str = "Pass rate";
const REPEATS: &str = "Repeats";

#[derive(Template)]
#[template(path = "run.html")]
pub struct RunView<'a> {
    pub run: &'a Run,
    pub anchor: String,
    pub look: Look,
    pub interval: Option<Interval>,
    pub cases: Vec<CaseView<'a>>,
}

impl<'a> RunView<'a> {
    pub fn of(run: &'a Run, number: usize) -> RunView<'a> {
        let anchor = format!("r{number}");
        RunView {
            run,
            look: Look::of_gate(run.gate),
            interval: run.summary.pass_rate.map(|rate| Interval::of(rate, run.rules.threshold)),
            cases: (1..)
                .zip(&run.tasks)
                .map(|(number, task)| CaseView::of(run, task, &anchor, number))
                .collect(),
            anchor,
        }
    }

    pub fn verdict(&self) -> String {
        words::run_verdict(self.run)
    }

    /// Its line in the list of packs.
    pub fn summary(&self) -> String {
        match &self.run.error {
            Some(error) if self.run.tasks.is_empty() => text::one_line(&error.message, 200),
            _ => words::tally(&self.run.tasks.iter()),
        }
    }

    pub fn baseline(&self) -> Option<ComparisonView<'_>> {
        let comparison = self.run.baseline.as_ref()?;
        let rows = self.cases.iter().map(|case| (&*case.task.id, &*case.anchor)).collect();
        Some(ComparisonView { comparison, rows, alone: false })
    }

    fn figures(&self) -> Vec<(&'static str, String)> {
        let run = self.run;
        let mut figures = words::figures(run);
        figures.extend(run.setup.iter().map(|setup| ("Set-up", words::setup(setup))));
        let started = run.started_at.strftime("%Y-%m-%d %H:%M UTC");
        figures.push(("Run", format!("{}, {}, {started}", run.run_id, text::duration(run.duration_ms))));
        figures
    }

    /// The points of pass@k and of pass^k, over k.
    fn curves(&self) -> (String, String) {
        let curve = |chances: &[f64]| {
            let steps = chances.len().saturating_sub(1).max(1) as f64;
            let point = |(at, chance): (usize, &f64)| {
                format!("{},{}", parts::place(at as f64 / steps), parts::place(1.0 - chance))
            };
            chances.iter().enumerate().map(point).collect::<Vec<_>>().join(" ")
        };
        (curve(&self.run.summary.pass_at_k), curve(&self.run.summary.pass_all_k))
    }

    fn cells(&self) -> impl Iterator<Item = &Cell<'a>> {
        self.cases.iter().flat_map(CaseView::all_cells)
    }

    /// The signs that the grid uses.
    fn legend(&self) -> Vec<Look> {
        let all = [Outcome::Passed, Outcome::Failed, Outcome::NotScored, Outcome::Skipped].map(Look::of);
        let is_used = |look: &Look| self.cells().any(|cell| cell.look.word == look.word);
        all.into_iter().chain([Look::DROPPED]).filter(is_used).collect()
    }

    fn left_out(&self) -> Option<String> {
        let absent = self.cells().filter(|cell| cell.html.is_none() && !cell.trial.dropped);
        let (passed, others): (Vec<_>, Vec<_>) =
            absent.partition(|cell| cell.trial.outcome == Outcome::Passed);
        (passed.len() + others.len() > 0).then(|| {
            format!(
                "This page leaves out the findings and transcripts of {} that passed and {} that did not. \
                 Its size is limited to {MIB_FOR_PASSED} MiB for trials that passed and {MIB_FOR_OTHERS} MiB for the others.",
                text::count(passed.len(), "trial"),
                others.len()
            )
        })
    }
}

/// A row of the grid, with its trials below it.
#[derive(Template)]
#[template(path = "case.html")]
pub struct CaseView<'a> {
    pub task: &'a CaseResult,
    anchor: String,
    run_anchor: String,
    look: Look,
    prompt: String,
    remarks: String,
    interval: Option<Interval>,
    cells: Vec<Cell<'a>>,
    baseline: Vec<Cell<'a>>,
    forced: Vec<Cell<'a>>,
}

struct Cell<'a> {
    trial: &'a Trial,
    /// The words after its number, if it belongs to the baseline or the diagnosis.
    arm: &'static str,
    anchor: String,
    look: Look,
    /// It is the trial that best explains its case's outcome.
    is_main: bool,
    /// The whole trial, if the page has room for it.
    html: Option<String>,
}

impl<'a> CaseView<'a> {
    fn of(run: &Run, task: &'a CaseResult, run_anchor: &str, number: usize) -> CaseView<'a> {
        let anchor = format!("{run_anchor}-c{number}");
        let main = task.representative_trial();
        let cell = |(number, trial): (usize, &'a Trial)| Cell {
            trial,
            arm: "",
            anchor: format!("{anchor}-t{number}"),
            look: if trial.dropped { Look::DROPPED } else { Look::of(trial.outcome) },
            is_main: main.is_some_and(|main| ptr::eq(main, trial)),
            html: None,
        };
        let without = |(number, trial)| Cell {
            arm: " without the skill",
            anchor: format!("{anchor}-b{number}"),
            ..cell((number, trial))
        };
        let forced = |(number, trial)| Cell {
            arm: " with the skill forced",
            anchor: format!("{anchor}-f{number}"),
            ..cell((number, trial))
        };
        let mut remarks = words::remarks_with_skip_cause(task);
        remarks.extend(words::reuse(run, task.trials.iter()));
        if let warnings @ 1.. = task.trials.iter().flat_map(Trial::warnings).count() {
            remarks.push(text::count(warnings, "warning"));
        }
        let rate = if task.planned_trials().len() > 1 { task.pass_rate } else { None };
        CaseView {
            task,
            run_anchor: run_anchor.to_owned(),
            look: Look::of(task.outcome),
            prompt: text::one_line(&task.prompt, 120),
            remarks: remarks.join("; "),
            interval: rate.map(|rate| Interval::of(rate, task.min_pass_rate)),
            cells: (1..).zip(&task.trials).map(cell).collect(),
            baseline: (1..).zip(&task.baseline).map(without).collect(),
            forced: (1..).zip(&task.forced).map(forced).collect(),
            anchor,
        }
    }

    fn all_cells(&self) -> impl Iterator<Item = &Cell<'a>> {
        self.cells.iter().chain(&self.baseline).chain(&self.forced)
    }

    /// The trial that best explains the outcome, or the row if the page does not have it.
    pub fn main_anchor(&self) -> &str {
        let main = self.cells.iter().find(|cell| cell.is_main && cell.html.is_some());
        main.map_or(&self.anchor, |cell| &cell.anchor)
    }
}

/// Renders trials until the size limits are reached. Every case gets its main trial before any case gets a
/// second one. Failed trials come before others, and the trials of the baseline come last.
pub fn write_trials(runs: &mut [RunView]) -> askama::Result<()> {
    let mut queue = Vec::new();
    for view in runs {
        for case in &mut view.cases {
            let cells = case.cells.iter_mut().chain(&mut case.baseline).chain(&mut case.forced);
            for cell in cells.filter(|cell| !cell.trial.dropped) {
                queue.push((view.run, case.task, &case.anchor, cell));
            }
        }
    }
    queue.sort_by_key(|(.., cell)| {
        (!cell.arm.is_empty(), !cell.is_main, cell.trial.outcome != Outcome::Failed)
    });
    let (mut for_passed, mut for_others) = (MIB_FOR_PASSED << 20, MIB_FOR_OTHERS << 20);
    for (run, task, case_anchor, cell) in queue {
        let trial = cell.trial;
        let room = if trial.outcome == Outcome::Passed { &mut for_passed } else { &mut for_others };
        if *room > 0 {
            let html =
                TrialView { run, task, trial, arm: cell.arm, anchor: &cell.anchor, case_anchor }.render()?;
            *room = room.saturating_sub(html.len());
            cell.html = Some(html);
        }
    }
    Ok(())
}
