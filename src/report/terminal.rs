//! The report for a person at a terminal. It ends with the verdict, where the eye comes to rest.

use super::screen::{self, BOLD, DIM, PLAIN, Screen, YELLOW};
use super::{comparison, words};
use crate::record::{CaseResult, Grader, Library, Outcome, Run, Trial};
use crate::text;

/// A longer id pushes its own line out, and not every line.
const MAX_ID_WIDTH: usize = 40;

pub fn render(library: &Library) -> String {
    let mut screen = Screen::default();
    for section in words::against::sections(library) {
        screen.gap().line(screen::mark(section.outcome).0.bold(), &section.title);
        for line in &section.lines {
            screen.line(PLAIN, format!("  {line}"));
        }
    }
    match library.pack() {
        Some(run) => details(&mut screen, library, run),
        None => packs(&mut screen, library),
    }
    screen.gap();
    for note in words::unrun_notes(library.all_unrun_evals()) {
        screen.note(note);
    }
    if let Some(step) = words::against::next_step(library) {
        screen.gap().next_step(step);
    }
    screen.gap().finish() + &verdict(library)
}

pub fn verdict(library: &Library) -> String {
    let headline = words::headline(library).to_uppercase();
    Screen::default()
        .put(screen::gate_style(library.gate).bold(), headline)
        .line(PLAIN, format!("  {}", words::verdict(library)))
        .finish()
}

fn packs(screen: &mut Screen, library: &Library) {
    for run in library.runs.iter().filter(|run| {
        !run.passed
            || run.baseline.is_some()
            || run.tasks.iter().any(|task| task.flaky || words::neighbours_that_loaded(task).is_some())
    }) {
        details(screen, library, run);
    }
    let mut notes: Vec<&String> =
        library.runs.iter().filter(|run| run.passed).flat_map(|run| &run.notes).collect();
    notes.sort();
    notes.dedup();
    screen.gap();
    for note in notes {
        screen.note(note);
    }
    let row = |run: &Run| {
        let said = match &run.error {
            Some(error) if run.tasks.is_empty() => error.message.clone(),
            None if run.tasks.is_empty() => "it has no case left".to_owned(),
            _ => [words::tally(&run.tasks.iter())]
                .into_iter()
                .chain(words::reuse(run, run.all_trials()))
                .collect::<Vec<_>>()
                .join("; "),
        };
        vec![
            (screen::gate_style(run.gate), run.gate.name().to_owned()),
            (BOLD, run.pack.clone()),
            (PLAIN, said),
        ]
    };
    let unchecked =
        library.without_evals.iter().map(|pack| vec![(DIM, "no evals".to_owned()), (PLAIN, pack.clone())]);
    screen.gap().table(2, &library.runs.iter().map(row).chain(unchecked).collect::<Vec<_>>());
    if let Some(spent) = words::spent(library.spent()) {
        screen.gap().put(DIM, "  Spent  ").line(PLAIN, spent);
    }
}

fn details(screen: &mut Screen, library: &Library, run: &Run) {
    if run.tasks.is_empty() {
        return;
    }
    let setup = run.setup.as_ref().map(|setup| format!("  {}", words::setup(setup))).unwrap_or_default();
    screen.gap().put(BOLD, &run.skill).line(DIM, setup);
    let width = run.tasks.iter().map(|task| task.id.chars().count()).max().unwrap_or(0).min(MAX_ID_WIDTH);
    let mut last_cause = None;
    for task in &run.tasks {
        case(screen, run, task, width);
        // An outage is usually the same for every case that it struck.
        if let Some(error) = task
            .telling_trial()
            .and_then(|trial| trial.error.as_ref())
            .filter(|_| task.outcome == Outcome::NotScored)
        {
            let repeated = last_cause.replace(&error.message) == Some(&error.message);
            screen.line(
                if repeated { DIM } else { PLAIN },
                format!("      {}", if repeated { "likewise" } else { &error.message }),
            );
            if let Some(upstream) = error.upstream.as_ref().filter(|_| !repeated) {
                screen.quote(6, upstream);
            }
        }
    }
    let mut figures = words::figures(run);
    if let Some(earlier) = &run.scope.rescored_from {
        let changed = run
            .tasks
            .iter()
            .filter_map(|task| Some((task, task.earlier_outcome.filter(|was| *was != task.outcome)?)));
        let changed: Vec<String> = changed
            .map(|(task, was)| format!("{} ({} → {})", task.id, was.name(), task.outcome.name()))
            .collect();
        figures.push((
            "Changed",
            if changed.is_empty() {
                format!("no verdict differs from run {earlier}")
            } else {
                changed.join(", ")
            },
        ));
    }
    figures.push(("Run", format!("{}, {}", run.run_id, text::duration(run.duration_ms))));
    let rows: Vec<_> =
        figures.into_iter().map(|(label, figure)| vec![(DIM, label.to_owned()), (PLAIN, figure)]).collect();
    screen.gap().table(2, &rows).gap();
    if let Some(baseline) = &run.baseline {
        screen.put(BOLD, "Baseline").line(DIM, format!("  {}", comparison::words::tally(baseline)));
        comparison::terminal::details(screen, baseline);
        // Where the lift alone is in doubt, no case above gives the cause.
        if let Some(error) = run.error.as_ref().filter(|_| run.trials().all(|trial| trial.error.is_none())) {
            screen.put(YELLOW, "not scored: ").line(PLAIN, &error.message);
        }
    }
    for note in &run.notes {
        screen.note(note);
    }
    if let Some(hint) = run.error.as_ref().and_then(|error| error.hint.as_ref()) {
        screen.next_step(hint);
    }
    if let Some(id) = run.failed_task_ids.first() {
        let source = library.sources.as_ref().unwrap_or(&run.run_id);
        screen.next_step(format!("see what happened with `skillgate replay {source} --case {id}`"));
    }
}

fn case(screen: &mut Screen, run: &Run, task: &CaseResult, width: usize) {
    let (style, sign) = screen::mark(task.outcome);
    screen
        .put(style, format!("  {sign} "))
        .put(PLAIN, format!("{:width$}  ", task.id))
        .put(style, task.outcome.name());
    let mut remarks = words::remarks(task);
    remarks.extend(task.cause.clone().filter(|_| task.outcome == Outcome::Skipped));
    remarks.extend(words::reuse(run, task.trials.iter()));
    screen.line(DIM, if remarks.is_empty() { String::new() } else { format!("  {}", remarks.join("; ")) });
    if let Some(trial) = task.telling_trial() {
        findings(screen, task, trial);
    }
    for explanation in words::explanations(task) {
        screen.line(YELLOW, format!("      {explanation}"));
    }
    for workspace in task.trials.iter().filter_map(|trial| trial.workspace.as_ref()) {
        screen.line(DIM, format!("      workspace kept in {workspace}"));
    }
}

fn findings(screen: &mut Screen, task: &CaseResult, trial: &Trial) {
    let number = if task.trials.len() > 1 { format!("trial {}: ", trial.number) } else { String::new() };
    let mut shown = Vec::new();
    for finding in trial.failures() {
        screen.line(PLAIN, format!("      {number}{}", finding.message));
        // Several questions often fail on the same evidence.
        if let Some(detail) = finding.detail.as_ref().filter(|detail| !shown.contains(detail)) {
            screen.quote(6, detail);
            shown.push(detail);
        }
    }
    for other in task
        .failures
        .iter()
        .filter(|message| trial.failures().all(|finding| finding.message != **message))
        .take(5)
    {
        screen.line(PLAIN, format!("      in another trial: {other}"));
    }
    let unanswered = trial.findings.iter().filter(|finding| {
        !finding.blocking && finding.outcome == Outcome::NotScored && trial.error.is_none()
    });
    for finding in trial.warnings().chain(unanswered) {
        screen.put(YELLOW, "      warning: ").line(PLAIN, &finding.message);
    }
    let unasked = trial
        .findings
        .iter()
        .filter(|finding| finding.by == Grader::Judge && finding.outcome == Outcome::Skipped)
        .count();
    if unasked > 0 {
        screen.line(DIM, format!("      {} not judged", text::count(unasked, "assertion")));
    }
}
